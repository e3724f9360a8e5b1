"""Platforms' exports, against counts that were worked out apart from requal."""

import json
from collections import Counter

import pytest

from requal_tui.config.reading import Reading
from requal_tui.doubts import Fate
from requal_tui.runs.fields import find_column
from requal_tui.runs.load import read_run
from tests.shared_data import SHARED, needs_shared

pytestmark = needs_shared
COMPARISONS = [
    pytest.param(path.parent, case, id=f"{path.parent.name}-{number}")
    for path in sorted((SHARED / "data" / "platforms").glob("*/expected.json"))
    if path.parent.name != "xlsx"
    for number, case in enumerate(json.loads(path.read_text())["comparisons"])
]
CELLS = {(1, 1): "both", (1, 0): "regressed", (0, 1): "fixed", (0, 0): "neither"}


def result(row, check, items):
    if row.get("error"):
        return 0
    if items:
        return int(row["output"].strip() == items[row["id"]]["expected"])
    if check or "score" in row:
        return row[f"checks.{check}" if check else "score"]
    return min(value for name, value in row.items() if name.startswith("checks."))


@pytest.mark.parametrize(("folder", "case"), COMPARISONS)
def test_counts_match_the_reference(folder, case):
    old = read_run(case["old"], Reading(), folder=folder)
    new = read_run(case["new"], Reading(), folder=folder, like=old)
    assert [d for d in old.doubts + new.doubts if d.fate is Fate.ASKS] == []
    lines = (folder / case["items"]).read_text().splitlines() if case["items"] else []
    items = {item["custom_id"]: item for item in map(json.loads, lines)}
    if "repeats" in case:
        for frame, mean in ((old.frame, case["old_mean"]), (new.frame, case["new_mean"])):
            results = [result(row, case["check"], items) for row in frame.to_dicts()]
            assert (frame["id"].n_unique(), frame["repeat"].max()) == (case["n"], case["repeats"])
            assert sum(results) / len(results) == pytest.approx(mean, abs=1e-6)
        return
    before, after = ({row["id"]: row for row in run.frame.to_dicts()} for run in (old, new))
    assert len(before.keys() - after.keys()) == case["incumbent_only"]
    assert len(after.keys() - before.keys()) == case["candidate_only"]
    axis = case["by"] and find_column(case["by"], old.frame.columns)
    counts = Counter(
        (
            items[key][case["by"]] if items else before[key].get(axis),
            CELLS.get(tuple(result(run[key], case["check"], items) for run in (before, after))),
        )
        for key in before.keys() & after.keys()
    )
    for cell in CELLS.values():
        assert sum(n for (_, found), n in counts.items() if found == cell) == case[cell]
    for name, expected in case["slices"].items():
        assert [counts[name, cell] for cell in CELLS.values()] == expected
