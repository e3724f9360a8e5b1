import math

import pytest
from pytest import approx

from requal_tui.planning.forecast.forecast import forecast
from requal_tui.study.study import Study
from tests.studies import draft, judged, requal, runs

LIMIT = "[cost]\nmax_increase_per_request = 0.1\n"
Z_SQUARED = 1.959964**2


def costing(n, old=2.0, new=2.0):
    both = runs(en=(n - 1, 0, 1, 0))
    return [[r | {"cost": cost} for r in rows] for rows, cost in zip(both, (old, new), strict=True)]


@pytest.mark.parametrize(("cap", "line"), [(20, ""), (6, "cap = 6")])
def test_equal_costs_pass_with_the_items_that_the_cap_asks_for(tmp_path, cap, line):
    needed = math.ceil(Z_SQUARED * cap / 0.2)
    folders = [tmp_path / name for name in ("short", "enough", "draft")]
    for folder in folders:
        folder.mkdir()
    short = judged(folders[0], *costing(100), LIMIT + line)
    found = short.json["criteria"][0]
    assert (short.code, found["to_settle"]["more_items"]) == (3, needed - 100)
    assert "holds unless one request can cost more than 5.21, but" in found["reason"]
    assert ("ten times the incumbent's mean" in found["reason"]) == (not line)
    assert judged(folders[1], *costing(needed), LIMIT + line).code == 0
    study = Study(draft(folders[2], *costing(100), LIMIT + line))
    (row,) = forecast(study.baseline(), study.gate()).rows
    assert (row.chance, row.needed) == (0, approx(needed, abs=1))


def test_a_pass_says_how_dear_a_request_it_allows_for_and_the_cap_is_pinned(tmp_path):
    ran = judged(tmp_path, *costing(100, new=1.0), LIMIT + "cap = 25")
    assert ran.code == 0 and "cost.cap" not in ran.verdicts
    said = " ".join(requal("check", tmp_path).out.split())
    assert "holds unless one request can cost more than 31.24" in said
    gate = tmp_path / "gate.toml"
    gate.write_text(gate.read_text().replace("cap = 25", "cap = 5"))
    changed = requal("check", tmp_path)
    assert changed.code == 4 and "cost.cap was 25 and is now 5" in changed.err


@pytest.mark.parametrize(("line", "code"), [("", 3), ("cost.cap = 4", 0)])
def test_the_cap_governs_a_slices_limit(tmp_path, line, code):
    gate = f"{line}\nper_slice.default.cost.max_increase_per_request = 0.1"
    assert judged(tmp_path, *costing(100), gate).code == code


def test_one_dear_repeat_raises_a_cap_that_it_disproves(tmp_path):
    old, new = (
        [row | {"repeat": repeat} for row in rows for repeat in range(4)] for rows in costing(100)
    )
    new[0]["cost"] = 9.0
    ran = judged(tmp_path, old, new, LIMIT + "cap = 3")
    assert ran.code == 3
    assert "9.00 (the dearest request seen)" in ran.json["criteria"][0]["reason"]


@pytest.mark.parametrize(("clusters", "code"), [(20, 3), (200, 0)])
def test_the_guard_counts_clusters_and_not_their_items(tmp_path, clusters, code):
    old, new = (
        [row | {"cluster": str(i % clusters)} for i, row in enumerate(rows)]
        for rows in costing(400, new=1.0)
    )
    assert judged(tmp_path, old, new, LIMIT).code == code
