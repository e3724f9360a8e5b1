"""Platforms' exports, against counts that were worked out apart from requal."""

import json

import pytest

from tests.shared_data import SHARED, needs_shared
from tests.studies import requal

pytestmark = needs_shared
COMPARISONS = [
    pytest.param(path.parent, case, id=f"{path.parent.name}-{number}")
    for path in sorted((SHARED / "data" / "platforms").glob("*/expected.json"))
    for number, case in enumerate(json.loads(path.read_text())["comparisons"])
]


@pytest.mark.parametrize(("folder", "case"), COMPARISONS)
def test_counts_match_the_reference(folder, case, monkeypatch):
    monkeypatch.chdir(folder)
    options = [f"--{name}={case[name]}" for name in ("items", "by") if case[name]]
    ran = requal("compare", case["old"], case["new"], *options, "--format", "json")
    assert ran.code == 0, ran.err
    check = case["check"] or "overall"
    if "repeats" in case:
        row = ran.row(check)
        found = row["n"], row["incumbent"]["rate"], row["candidate"]["rate"]
        assert found == pytest.approx((case["n"], case["old_mean"], case["new_mean"]), abs=1e-6)
        return
    assert ran.cells(check) == [case[cell] for cell in ("both", "regressed", "fixed", "neither")]
    for side in ("incumbent_only", "candidate_only"):
        assert ran.json["pairing"][side] == case[side]
    for name, cells in case["slices"].items():
        assert ran.cells(check, **{case["by"]: name}) == cells
