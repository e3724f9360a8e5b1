"""The question that `init` asks, and several candidates."""

import io
import tomllib

import pytest

import requal_tui as api
from tests.studies import requal, runs, write


@pytest.fixture
def old(tmp_path):
    write(tmp_path / "old.jsonl", runs(de=(160, 10, 10, 20), fr=(80, 5, 5, 10))[0])
    return tmp_path / "old.jsonl"


def limit(folder):
    return tomllib.loads((folder / "gate.toml").read_text())["aggregate"]["max_regression"]


def test_a_pipe_is_asked_nothing_and_gets_the_usual_limits(tmp_path, old):
    ran = requal("init", tmp_path, "--incumbent", old)
    assert "--tolerate" in ran.out and "live with?" not in ran.out
    assert limit(tmp_path) == 0.02


@pytest.mark.parametrize(("typed", "expected"), [("lots\n6\n", 0.06), ("\n", 0.02), ("", 0.02)])
def test_a_terminal_is_asked(tmp_path, old, monkeypatch, typed, expected):
    monkeypatch.setattr("requal_tui.cli.app.has_terminal", lambda: True)
    monkeypatch.setattr("sys.stdin", io.StringIO(typed))
    ran = requal("init", tmp_path, "--incumbent", old)
    assert "live with?" in ran.out and limit(tmp_path) == expected
    assert ("lets through" in ran.out) == (expected != 0.02)


@pytest.mark.parametrize("typed", ["0", "100", "some"])
def test_a_bad_answer_writes_nothing(tmp_path, old, typed):
    assert requal("init", tmp_path / "s", "--incumbent", old, "--tolerate", typed).code == 2
    assert not (tmp_path / "s").exists()


def test_candidates_share_the_error_so_the_fit_is_wider(tmp_path, old):
    unread = [tmp_path / f"{name}.jsonl" for name in "abcd"]
    api.Study.create(tmp_path / "one", old, unread[0], tolerate="fit")
    api.Study.create(tmp_path / "four", old, unread, tolerate="fit")
    declared = tomllib.loads((tmp_path / "four/requal.toml").read_text())["runs"]
    assert list(declared) == ["incumbent", *"abcd"]
    assert limit(tmp_path / "four") > limit(tmp_path / "one")
