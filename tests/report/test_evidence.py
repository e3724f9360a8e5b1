"""Bounds are Tango's, from an independent implementation, rounded up to a tenth of a point."""

import shlex

import pytest

from tests.studies import SIGNED, check, compared, frozen, requal, runs, write

GATE = "looks = 2\n[aggregate]\nmax_regression = 0.05\n"
TIE = (76, 8, 8, 8)


def test_an_inconclusive_check_leads_with_the_bound_at_its_level(tmp_path):
    ran = check(frozen(tmp_path, *runs(en=TIE), GATE))
    assert ran.row()["rules_out"] == ran.row(lang="en")["rules_out"] == 0.098
    assert ran.json["headline"] == (
        "Nothing got clearly worse. "
        "These 100 items rule out a drop of more than 9.8 points: 8 got worse and 8 better."
    )


@pytest.mark.parametrize(("cells", "drop"), [((40, 0, 0, 10), 0.072), ((170, 2, 20, 8), 0)])
def test_with_no_gate_the_bound_is_that_of_the_table(cells, drop, tmp_path):
    ran = compared(tmp_path, *runs(en=cells))
    assert ran.row()["rules_out"] == drop
    assert ("rule out" in ran.json["headline"]) == bool(drop)


def test_a_bound_does_not_hide_the_gaps(tmp_path):
    old, new = runs(en=(86, 8, 8, 8))
    failed = [row | {"passed": False} for row in new[:10]]
    worst = compared(tmp_path, old, failed + new[10:]).row()["rules_out"]
    headline = compared(tmp_path, old, new[10:]).json["headline"]
    assert f"With the gaps at their worst, that is {100 * worst:.1f} points." in headline


def test_a_pass_carries_its_limit(tmp_path):
    study = frozen(tmp_path, *runs(en=TIE), GATE.replace("0.05", "0.1"))
    assert "PASS: at most 10 points worse" in requal("check", study).out


def test_the_ways_on_come_cheapest_first_and_signing_shows_the_real_bound(tmp_path):
    printed = requal("check", frozen(tmp_path, *runs(en=TIE), GATE)).out
    ways = [printed.index(way) for way in ("Read the items", "Add ", "three times", "--all-open")]
    assert ways == sorted(ways)
    command = next(line for line in printed.splitlines() if "--all-open" in line)
    assert requal(*shlex.split(command)[1:]).code == 0
    assert "PASS: at most 9.8 points worse, without evidence" in requal("check", tmp_path).out


def test_repeats_can_be_brought_in_as_the_way_on_says(tmp_path):
    old, new = runs(en=TIE)
    check(frozen(tmp_path, old, new, GATE))
    for name, both in (("old", (old, new, old)), ("new", (new, old, new))):
        rows = [r | {"repeat": i, "model": name} for i, run in enumerate(both) for r in run]
        write(tmp_path / f"{name}.jsonl", rows)
    assert requal("amend", tmp_path, *SIGNED).code == 0
    assert check(tmp_path).row()["rules_out"] < 0.098
    assert "three times" not in requal("check", tmp_path).out


def test_no_reading_or_repeats_are_offered_where_nothing_changed(tmp_path):
    printed = requal("check", frozen(tmp_path, *runs(en=(40, 0, 0, 10)), GATE)).out
    assert "Add " in printed
    assert "Read the" not in printed
    assert "three times" not in printed


@pytest.mark.parametrize(
    ("regressed", "fixed", "signs"), [(5, 0, True), (13, 5, True), (9, 5, False)]
)
def test_the_answer_names_the_signs_of_a_drop_that_fail_on_does(regressed, fixed, signs, tmp_path):
    """By the one-sided sign test, those splits have chances of 3.1%, 4.8% and 21%."""
    cells = (300, regressed, fixed, 20)
    ran = compared(tmp_path, *runs(en=cells), "--fail-on", "regression")
    assert ran.row()["finding"] == "inconclusive"
    assert ran.code == (3 if signs else 0)
    assert "could be noise" in ran.json["headline"]
    assert ("shows signs of a drop" in ran.json["headline"]) == signs
    assert compared(tmp_path, *runs(en=cells)).json["headline"] == ran.json["headline"]
