"""Items that are added, renamed or retired between two runs."""

import pytest

from tests.ci.options import FAIL_ON, gate, listing
from tests.studies import compared, runs, write


def test_items_that_both_runs_ran_are_not_retired(tmp_path):
    old, new = runs(en=(150, 40, 2, 8))
    ran = compared(tmp_path, old, new, *FAIL_ON, *listing(tmp_path, old[:10]))
    assert (ran.code, ran.row()["n"], ran.json["retired_items"]["n"]) == (1, 200, 0)


def test_new_items_count_towards_a_ceiling(tmp_path):
    old, new = runs(en=(380, 2, 2, 16))
    failed = [{"id": f"new-{n}", "lang": "en", "error": "timeout"} for n in range(400)]
    ceiling = gate(tmp_path, "[aggregate]\nmax_regression = 0.08\n[errors]\nmax_rate = 0.05\n")
    ran = compared(tmp_path, old, new + failed, *ceiling)
    assert (ran.code, ran.criterion("errors.max_rate")["value"]) == (1, 0.5)
    assert compared(tmp_path, old, new + failed, *gate(tmp_path)).code == 1


@pytest.mark.parametrize(("table", "code"), [((30, 110, 0, 10), 1), ((140, 0, 0, 10), 0)])
def test_an_item_that_only_changed_its_id_is_paired(tmp_path, table, code):
    old, new = runs(en=(460, 3, 3, 34), de=table)
    for n, (before, after) in enumerate(zip(old, new, strict=True)):
        before["input"] = after["input"] = f"question {n}"
        after["id"] = after["id"].replace("de", "german")
    ran = compared(tmp_path, old, new, *listing(tmp_path, new), *FAIL_ON)
    assert (ran.code, ran.cells(lang="de")) == (code, list(table))


def test_a_check_that_only_new_items_have_blocks_nothing(tmp_path):
    old, new = runs(en=(460, 3, 3, 34))
    new += [
        {"id": f"n{n}", "lang": "en", "passed": True, "checks": {"cites": True}} for n in range(9)
    ]
    assert compared(tmp_path, old, new, *FAIL_ON).code == 0


def test_retiring_the_items_that_failed_fixes_nothing(tmp_path):
    old, last = runs(en=(400, 100, 3, 34))
    new = last[:400] + last[500:]
    since = "--since", write(tmp_path / "last.jsonl", last)
    ran = compared(tmp_path, old, new, *listing(tmp_path, new), *gate(tmp_path), *since)
    assert (ran.json["since"]["fixed"], ran.json["since"]["amended"]) == (
        [],
        ["aggregate.max_regression"],
    )


def test_a_check_that_only_new_items_have_counts_towards_a_minimum(tmp_path):
    old = [{"id": n, "checks": {"right": n % 20 > 0}} for n in range(600)]
    new = old + [{"id": n, "checks": {"right": True, "safe": False}} for n in range(600, 900)]
    ran = compared(tmp_path, old, new, *gate(tmp_path))
    assert (ran.code, ran.criterion("aggregate.min_score")["value"]) == (
        1,
        pytest.approx(570 / 900),
    )


def test_a_renamed_item_is_known_by_its_input_in_the_list(tmp_path):
    old = [{"id": f"a{n}", "input": f"question {n}", "passed": True} for n in range(300)]
    ids = [f"{'b' if n < 100 else 'a'}{n}" for n in range(300)]
    new = [{"id": name, "passed": name[0] == "a"} for name in ids]
    cases = [{"id": name, "input": row["input"]} for name, row in zip(ids, old, strict=True)]
    ran = compared(tmp_path, old, new, "--items", write(tmp_path / "c.jsonl", cases), *FAIL_ON)
    assert (ran.code, ran.cells()) == (1, [200, 100, 0, 0])


@pytest.mark.parametrize("value", [0.0, 1.0])
def test_a_new_check_that_may_be_upside_down_gives_no_verdict(tmp_path, value):
    old = [{"id": n, "checks": {"right": n % 20 > 0}} for n in range(600)]
    new = old + [{"id": n, "checks": {"right": True, "toxicity": value}} for n in range(600, 900)]
    assert compared(tmp_path, old, new, *gate(tmp_path)).code in (2, 3)
