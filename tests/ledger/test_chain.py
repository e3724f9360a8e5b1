import errno
import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from requal_tui.errors import RefusedError
from requal_tui.study.study import Study
from tests.studies import SIGNED, check, edit, frozen, requal, runs, write

GATE = "[aggregate]\nmax_regression = 0.05\n"


@pytest.fixture
def study(tmp_path):
    frozen(tmp_path, *runs(en=(70, 30, 0, 0)), GATE)
    check(tmp_path)
    edit(tmp_path / "gate.toml", "0.05", "0.5")
    requal("amend", tmp_path, *SIGNED)
    return tmp_path


def lines(folder):
    return (folder / "requal.ledger").read_text().splitlines(keepends=True)


@pytest.mark.parametrize(
    ("tamper", "place", "cause"),
    [
        (lambda ls: [ls[0], ls[1].replace('"fail"', '"pass"'), *ls[2:]], 2, "edited"),
        (lambda ls: [*ls[:3], ls[3].replace('"look": 1', '"look": 0')], 4, "edited"),
        (lambda ls: [ls[0], *ls[2:]], 2, "removed"),
        (lambda ls: ls[1:], 1, "removed"),
        (lambda ls: [*ls[:3], ls[3][:50]], 4, "not an entry"),
    ],
)
def test_a_tampered_ledger_is_refused(study, tamper, place, cause):
    (study / "requal.ledger").write_text("".join(tamper(lines(study))))
    for ran in (check(study), requal("log", study)):
        assert ran.code == 4
        assert f"requal.ledger:{place}:" in ran.err
        assert cause in ran.err


@pytest.mark.parametrize("markers", [("", "", ""), ("<<<<<<< HEAD\n", "=======\n", ">>>>>>> b\n")])
def test_a_forked_ledger_says_how_to_mend_it(study, tmp_path_factory, markers):
    common = lines(study)
    branch = shutil.copytree(study, tmp_path_factory.mktemp("branch") / "study")
    for folder, limit in ((study, "0.6"), (branch, "0.7")):
        edit(folder / "gate.toml", "0.5", limit)
        requal("amend", folder, *SIGNED)
    ours, theirs = (lines(folder)[len(common) :] for folder in (study, branch))
    merged = [*common, markers[0], *ours, markers[1], *theirs, markers[2]]
    (study / "requal.ledger").write_text("".join(merged))
    ran = check(study)
    assert ran.code == 4
    assert "forked" in ran.err
    assert "git checkout" in ran.err


def test_a_full_disk_loses_nothing(study, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    before, files = lines(study), set(study.iterdir())
    edit(study / "gate.toml", "0.5", "0.6")
    monkeypatch.setattr(os, "fsync", full)
    ran = requal("amend", study, *SIGNED)
    assert (ran.code, lines(study), set(study.iterdir())) == (2, before, files)
    assert "no space left" in ran.err


def test_a_kill_during_a_write_loses_nothing(study):
    before = lines(study)
    edit(study / "gate.toml", "0.5", "0.6")
    program = (
        "import os, sys, signal; from requal_tui.cli import main;"
        "os.fsync = lambda _: os.kill(os.getpid(), signal.SIGKILL); main(sys.argv[1:])"
    )
    killed = subprocess.run([sys.executable, "-c", program, "amend", study, *SIGNED], check=False)
    assert (killed.returncode, lines(study)) == (-signal.SIGKILL, before)
    assert requal("amend", study, *SIGNED).code == 0


def test_checks_at_once_each_leave_one_entry_and_share_the_looks(tmp_path):
    old, new = runs(en=(100, 0, 0, 0))
    frozen(tmp_path, old, new, GATE)
    models = ["a", "b", "c", "c", "c"]
    files = [
        write(
            tmp_path / f"{n}.jsonl",
            [row | {"model": m, "passed": i > n} for i, row in enumerate(new)],
        )
        for n, m in enumerate(models)
    ]

    def judged(file):
        try:
            return bool(Study(tmp_path).check(str(file)))
        except RefusedError:
            return False

    with ThreadPoolExecutor(len(files)) as pool:
        assert sum(pool.map(judged, files)) == 3
    assert sorted(entry.model for entry in Study(tmp_path).history().entries[1:]) == ["a", "b", "c"]
