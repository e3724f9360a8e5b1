"""A study that was stored in a released format opens, whole, in every later release."""

import shutil
from pathlib import Path

from requal_tui.triage.notes import Notebook
from tests.studies import check


def test_a_study_judged_in_format_1_still_verifies(tmp_path):
    study = shutil.copytree(Path(__file__).with_name("format_1"), tmp_path / "study")
    ledger = (study / "requal.ledger").read_bytes()
    ran = check(study, "--trust")
    assert (ran.code, ran.err) == (0, "")
    assert ran.json["original_verdict"] == "inconclusive"
    assert ran.json["accepted"] == ["per_slice.en.max_regression"]
    assert (ran.json["record"]["look"], len(ran.json["record"]["amendments"])) == (2, 3)
    assert ran.cells(lang="de+fr") == [10, 0, 1, 1]
    assert (study / "requal.ledger").read_bytes() == ledger

    notebook = Notebook(study)
    notebook.read()
    assert {str(subject): note.tag for subject, note in notebook.notes.items()} == {
        "en-9": "real regression",
        "right: a field differs": "bad label",
    }
