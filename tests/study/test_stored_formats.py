"""A study that was stored in a released format opens, whole, in every later release."""

import shutil
from pathlib import Path

import pytest

from requal_tui.triage.notes import Notebook
from tests.studies import SIGNED, check, edit, frozen, requal, write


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


def released(name, tmp_path):
    """A synthetic study that the first release froze and judged, with its only look."""
    return shutil.copytree(Path(__file__).with_name("released") / name, tmp_path / name)


def test_utf_16_that_was_detected_still_opens(tmp_path):
    study = released("code_page", tmp_path)
    for path in study.glob("*.csv"):
        path.write_bytes(path.read_bytes().decode("cp1251").encode("utf-16"))
    ran = check(study)
    assert (ran.code, ran.cells()) == (0, [22, 1, 1, 0])


def test_a_code_page_that_was_guessed_still_opens(tmp_path):
    study = released("code_page", tmp_path)
    ledger = (study / "requal.ledger").read_bytes()
    ran = check(study)
    assert (ran.code, ran.json["recorded_verdict"], ran.cells()) == (0, None, [22, 1, 1, 0])
    assert (study / "requal.ledger").read_bytes() == ledger
    edit(study / "gate.toml", "0.3", "0.4")
    assert requal("amend", study, *SIGNED).code == 0
    assert check(study).code == 0


def test_a_corrected_method_shows_both_verdicts(tmp_path):
    study = released("shared_inputs", tmp_path)
    for _ in range(2):
        ran = check(study)
        assert (ran.code, ran.json["recorded_verdict"], ran.json["record"]["look"]) == (
            3,
            "pass",
            1,
        )
    assert "an earlier requal recorded PASS" in requal("check", study).out


def test_any_mismatch_under_an_earlier_reading_holds_the_study_open(tmp_path):
    study = released("shared_inputs", tmp_path)
    edit(study / "old.csv", "False", "True")
    ran = check(study)
    assert (ran.code, ran.verdicts["doubt.reread"]) == (3, "inconclusive")


@pytest.mark.parametrize(
    ("name", "recorded", "passes"),
    [("reread_candidate", "fail", True), ("reread_incumbent", "pass", False)],
)
def test_a_corrected_reading_blocks_a_pass_until_it_is_signed(tmp_path, name, recorded, passes):
    study = released(name, tmp_path)
    for _ in range(2):
        ran = check(study)
        assert (ran.code, ran.verdicts["doubt.reread"]) == (3, "inconclusive")
        assert (ran.json["recorded_verdict"], ran.json["record"]["look"]) == (recorded, 1)
    assert requal("amend", study, *SIGNED).code == 0
    ran = check(study)
    assert (ran.code == 0, "doubt.reread" in ran.verdicts) == (passes, False)
    assert (ran.json["recorded_verdict"], ran.json["record"]["look"]) == (recorded, 1)
    edit(study / "old.csv", "q23,old,caf", "q23,old,tea")
    assert check(study).code == 4


def test_a_study_completed_in_format_2_still_verifies(tmp_path):
    study = shutil.copytree(Path(__file__).with_name("format_2"), tmp_path / "study")
    ledger = (study / "requal.ledger").read_bytes()
    assert (check(study).code, (study / "requal.ledger").read_bytes()) == (3, ledger)
    with (study / "new.csv").open("a") as file:
        file.writelines(f"q{i},new,true\n" for i in range(12, 24))
    ran = check(study)
    assert (ran.code, ran.json["record"]["look"]) == (0, 1)


def test_a_corrected_reading_gives_changed_results_no_free_look(tmp_path):
    study = released("reread_incumbent", tmp_path)
    *kept, _ = (study / "new.csv").read_bytes().splitlines(keepends=True)
    (study / "new.csv").write_bytes(b"".join(kept))
    ran = check(study)
    assert (ran.code, "already spent" in ran.err) == (4, True)


def test_a_signed_pass_on_a_table_of_labels_in_format_3_still_verifies(tmp_path):
    study = shutil.copytree(Path(__file__).with_name("format_3"), tmp_path / "study")
    ledger = (study / "requal.ledger").read_bytes()
    ran = check(study)
    assert (ran.code, ran.json["accepted"]) == (0, ["aggregate.max_regression"])
    assert ran.criterion("aggregate.max_regression")["value"] == pytest.approx(-1 / 24)
    assert (study / "requal.ledger").read_bytes() == ledger


def test_a_signed_stage_in_format_3_still_routes_and_is_monitored(tmp_path):
    study = shutil.copytree(Path(__file__).with_name("format_3_staged"), tmp_path / "study")
    ledger = (study / "requal.ledger").read_bytes()
    assert check(study).code == 1
    plan = requal("rollout", study, "--format", "json").json
    assert plan["routes"] == {"default": "old", "de": "old", "en": "new"}
    assert [stage["status"] for stage in plan["stages"]] == ["signed"]
    rows = [{"lang": "en", "model": "new", "passed": True}] * 40
    live = write(tmp_path / "live.jsonl", [*rows, {"lang": "de", "model": "old", "passed": False}])
    ran = requal("monitor", study, "--live", live, "--format", "json")
    assert (ran.code, ran.json["held"]) == (0, 1)
    assert (study / "requal.ledger").read_bytes() == ledger


def test_a_run_that_was_stopped_in_format_3_still_fails_and_is_finished_as_one_look(tmp_path):
    study = shutil.copytree(Path(__file__).with_name("format_3_run"), tmp_path / "study")
    ledger = (study / "requal.ledger").read_bytes()
    log = requal("log", study, "--format", "json").json
    kinds = [entry["kind"] for entry in log["entries"]]
    assert kinds == ["freeze", "start", "begun", "pause", "judged"]
    ran = check(study)
    assert (ran.code, ran.json["gaps"]) == (1, [])
    assert (study / "requal.ledger").read_bytes() == ledger
    rest = requal("run", study, "--all", "--format", "json", "--", "cat")
    assert (rest.code, rest.json["calls"], rest.json["record"]["look"]) == (1, 10, 1)
    assert rest.cells() == [30, 30, 0, 0]


def test_an_amount_that_was_frozen_as_a_percentage_keeps_its_number(tmp_path):
    rows = [{"id": n, "lang": "en", "expected": "10", "output": "10.005"} for n in range(80)]
    new = [row | {"output": "10.05" if row["id"] < 7 else "10"} for row in rows]
    rule = '[requirements.near]\nkind = "equals_expected"\ntolerance = 0.01\n'
    frozen(tmp_path, rows, new, "[aggregate]\nmax_regression = 0.3\n", rule)
    edit(tmp_path / "requal.toml", "0.01", '"1%"')  # as a release let it be written
    assert check(tmp_path).cells() == [73, 7, 0, 0]


def test_an_amendment_follows_the_pass_that_a_signature_in_format_1_gave(tmp_path):
    study = shutil.copytree(Path(__file__).with_name("format_1"), tmp_path / "study")
    edit(study / "gate.toml", "max_regression = 0.05", "max_regression = 0.01")
    assert "verdict before: PASS" in requal("amend", study, "--trust", *SIGNED).out


def test_a_signature_of_today_is_not_put_down_to_the_release(tmp_path):
    study = shutil.copytree(Path(__file__).with_name("format_2"), tmp_path / "study")
    assert check(study).code == 3
    requal("accept", study, "--all-open", *SIGNED)
    assert (check(study).code, check(study).json["recorded_verdict"]) == (0, None)
