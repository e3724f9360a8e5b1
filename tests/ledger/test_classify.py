"""What a candidate's file means to the ledger, after one look at 38 of 40 items."""

import shutil

import pytest

from requal_tui.ledger.looks import Meaning
from requal_tui.progress import silent
from requal_tui.study.candidates import evaluate
from requal_tui.study.study import Study
from tests.studies import SIGNED, draft, edit, read, requal, write

SAME, COMPLETED, RESCORED, NEW = Meaning
OLD = [{"id": f"q{n}", "model": "old", "output": "yes", "passed": n > 2} for n in range(40)]
FULL = [row | {"model": "new", "output": "sure" if n % 2 else "ok"} for n, row in enumerate(OLD)]
JUDGED = FULL[:38]
RULE = '[requirements.polite]\nkind = "python"\nfunction = "rule.py:polite"\n'
CHECK = """from pathlib import Path
def polite(output, item):
    return output not in Path(__file__).with_name("rude.txt").read_text().split()
"""


def candidate(rows):
    return lambda folder: write(folder / "new.jsonl", rows)


def first_changed(**fields):
    return [JUDGED[0] | fields, *JUDGED[1:]]


def forbid_a_word(folder):
    (folder / "rude.txt").write_text("sure")


def amend(folder):
    edit(folder / "gate.toml", "0.3", "0.35")
    assert requal("amend", folder, "--trust", *SIGNED).code == 0


def check(folder):
    assert requal("check", folder, "--trust").code in (0, 1, 3)


def add_an_item(folder):
    for name in ("old.jsonl", "new.jsonl"):
        rows = read(folder / name)
        write(folder / name, [*rows, rows[0] | {"id": "added"}])


def regrade_both(folder):
    write(folder / "old.jsonl", [OLD[0] | {"passed": True}, *OLD[1:]])
    write(folder / "new.jsonl", first_changed(passed=True))


TABLE = {
    "untouched": ([], SAME, 1),
    "in another order": ([candidate(JUDGED[::-1])], SAME, 1),
    "with a field that is not judged": ([candidate(first_changed(note="x"))], SAME, 1),
    "under an amended gate": ([amend], SAME, 1),
    "regraded with the incumbent, under an amendment": ([regrade_both, amend], SAME, 1),
    "with its gaps filled": ([candidate(FULL)], COMPLETED, 1),
    "filled, and judged so": ([candidate(FULL), check], SAME, 1),
    "filled, then emptied again": ([candidate(FULL), check, candidate(JUDGED)], NEW, 2),
    "scored differently": ([forbid_a_word], RESCORED, 1),
    "filled, and scored differently": ([candidate(FULL), forbid_a_word], RESCORED, 1),
    "with another grade": ([candidate(first_changed(passed=True))], NEW, 2),
    "with another answer": ([candidate(first_changed(output="fine"))], NEW, 2),
    "regraded alone, under an amendment": ([amend, candidate(first_changed(passed=True))], NEW, 2),
    "with an item left out": ([candidate(JUDGED[1:])], NEW, 2),
    "with an item added to both": ([add_an_item], NEW, 2),
    "of another model": ([candidate([row | {"model": "other"} for row in JUDGED])], NEW, 1),
    "put back after a re-run": ([candidate(JUDGED[1:]), check, candidate(JUDGED)], SAME, 1),
}


@pytest.fixture(scope="module")
def judged_once(tmp_path_factory):
    folder = tmp_path_factory.mktemp("judged")
    draft(folder, OLD, JUDGED, 'looks = "any"\n[aggregate]\nmax_regression = 0.3\n', RULE, "[]")
    (folder / "rule.py").write_text(CHECK)
    (folder / "rude.txt").write_text("never")
    study = Study(folder, trust=True)
    study.freeze("release-owner")
    study.check()
    return folder


@pytest.mark.parametrize("name", TABLE)
def test_what_a_file_means(name, judged_once, tmp_path):
    steps, meaning, look = TABLE[name]
    folder = shutil.copytree(judged_once, tmp_path / "study")
    for step in steps:
        step(folder)
    study = Study(folder, trust=True).require_unchanged()
    (found,) = evaluate(study, [("candidate", "new.jsonl")], silent)
    assert (found.match.meaning, found.match.look) == (meaning, look)
