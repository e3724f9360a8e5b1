import shutil
import stat

import pytest

from requal_tui import sample_runs
from requal_tui.errors import BadInputError
from requal_tui.sample_runs import SAMPLES, copy_sample

from .shipped import ROOT, RUNS, rows, settings


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_every_shipped_study_is_listed():
    assert {path.parent.name for path in ROOT.glob("*/requal.toml")} == set(SAMPLES)


@pytest.mark.parametrize("name", SAMPLES)
def test_a_copy_is_the_whole_study_with_a_draft_gate(name, tmp_path):
    study = copy_sample(name, tmp_path / "new" / "place")
    assert study == tmp_path / "new" / "place" / name
    assert contents(study) == contents(ROOT / name)
    assert {"gate.toml", *settings(name)["runs"].values()} <= set(contents(study))


@pytest.mark.parametrize("name", SAMPLES)
def test_both_runs_answer_every_item(name):
    for run in RUNS:
        assert list(rows(name, run)) == list(rows(name, "items"))


def test_a_copy_of_a_read_only_frozen_install_is_a_writable_draft(tmp_path, monkeypatch):
    installed = shutil.copytree(ROOT / "formatting", tmp_path / "site" / "formatting")
    (installed / "requal.ledger").write_text("{}\n")
    for path in installed.iterdir():
        path.chmod(0o444)
    monkeypatch.setattr(sample_runs, "__file__", str(tmp_path / "site" / "__init__.py"))
    study = copy_sample("formatting", tmp_path)
    assert contents(study) == contents(ROOT / "formatting")
    assert all(path.stat().st_mode & stat.S_IWUSR for path in study.iterdir())


def test_an_unknown_name_suggests_the_nearest(tmp_path):
    with pytest.raises(BadInputError, match='did you mean "invoices"'):
        copy_sample("invoice", tmp_path)
    assert not contents(tmp_path)


def test_an_earlier_copy_is_not_overwritten(tmp_path):
    gate = copy_sample("formatting", tmp_path) / "gate.toml"
    gate.write_text("looks = 3\n")
    with pytest.raises(BadInputError, match="formatting: file exists"):
        copy_sample("formatting", tmp_path)
    assert gate.read_text() == "looks = 3\n"
