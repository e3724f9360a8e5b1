import pytest

from requal_tui.config.reading import Reading
from requal_tui.config.settings import Holdout
from requal_tui.frozen import astuple
from requal_tui.triage.failures.reasons import first_faults
from requal_tui.triage.items.details import detail_of
from requal_tui.triage.items.sheet import SheetCell, listing_of, sheet_of
from tests.triage.runs import compared, ids


def scores(*values):
    return [{"score": value, "output": "some output"} for value in values]


def listed(sheet, cell):
    return ids(sheet.comparison, listing_of(sheet, sheet.items_in(cell)).items)


def test_each_item_is_in_the_cell_that_the_row_counts_it_in(tmp_path):
    old, new = scores(1, 1, 0.9, 0.2, 0.5, 1), scores(1, 0.75, 0.1, 0.3, 0.5)
    sheet = sheet_of(compared(tmp_path, old, new))
    assert {cell: listed(sheet, cell) for cell in (*sheet.table, SheetCell.GAPS)} == {
        "both": ["i0"],
        "regressed": ["i2", "i1"],
        "fixed": ["i3"],
        "neither": ["i4"],
        "gaps": ["i5"],
    }
    assert tuple(sheet.counts[cell] for cell in sheet.table) == astuple(sheet.row.pairs)
    assert detail_of(sheet.comparison, 5).gaps == ["not in the candidate's run"]


def test_the_items_of_a_gap_are_all_listed_whatever_their_cell(tmp_path):
    old = [{"passed": True, "cost": 1}] * 3
    comparison = compared(tmp_path, old, [{"passed": True}, {"passed": False}, old[0]])
    sheet = sheet_of(comparison, comparison.gap_items["missing_cost"].arg_true())
    assert listed(sheet, sheet.first_cell) == ["i1", "i0"]


def test_held_out_items_are_counted_but_never_listed(tmp_path):
    old = [{"passed": True, "split": split} for split in ("test", "dev", "test")]
    comparison = compared(tmp_path, old, [{"passed": False}] * 3, holdout=Holdout(split="test"))
    sheet = sheet_of(comparison)
    assert (sheet.counts[SheetCell.REGRESSED], sheet.held_back) == (3, 2)
    assert listed(sheet, SheetCell.ALL) == ["i1"]
    with pytest.raises(ValueError, match="held-out"):
        detail_of(comparison, 0)


def test_unpaired_items_are_listed_by_their_own_run(tmp_path):
    comparison = compared(tmp_path, scores(1, 0), scores(0, 0, 1), reading=Reading(unpaired=True))
    sheet = sheet_of(comparison)
    assert [sheet.counts[cell] for cell in sheet.table] == [1, 1, 1, 2]
    entry = listing_of(sheet, sheet.items_in(sheet.first_cell)).at(0)
    assert (entry.subject.id, entry.subject.candidate_only, entry.old) == ("i0", True, None)
    assert detail_of(comparison, entry.item).old is None


def test_operational_rows_list_the_slowest_the_dearest_and_the_newly_refused(tmp_path):
    old = [{"passed": True, "latency_ms": 5, "cost": 1, "refused": r} for r in (True, False, False)]
    new = [
        {"passed": True, "latency_ms": ms, "cost": cost, "refused": refused}
        for ms, cost, refused in ((20, 3, True), (10, 2, True), (30, 1, False))
    ]
    comparison = compared(tmp_path, old, new, timeout_ms=25)
    found = {}
    for metric in ("latency_p99", "cost", "refusals", "timeouts"):
        sheet = sheet_of(comparison, metric=metric)
        found[metric] = listed(sheet, sheet.first_cell)
    assert found == {
        "latency_p99": ["i2", "i0", "i1"],
        "cost": ["i0", "i1", "i2"],
        "refusals": ["i1"],
        "timeouts": ["i2"],
    }


def test_a_flaky_item_is_marked_and_opens_on_the_repeat_that_failed(tmp_path):
    def run(**items):
        return [
            {"id": name, "repeat": n, "passed": bool(passed), "output": f"try {n}"}
            for name, results in items.items()
            for n, passed in reversed(list(enumerate(results)))
        ]

    comparison = compared(tmp_path, run(a=[1, 1, 1], b=[1, 1, 1]), run(a=[1, 0, 1], b=[0, 0, 0]))
    sheet = sheet_of(comparison)
    listing = listing_of(sheet, sheet.items_in(SheetCell.REGRESSED))
    assert (listing.at(0).flaky, listing.at(1).flaky, listing.at(2)) == (False, True, None)
    detail = detail_of(comparison, 0)
    assert (detail.repeat, detail.new.output, detail.new.scores) == (1, "try 1", [1, 0, 1])
    assert detail_of(comparison, 0, repeat=-1).new.output == "try 2"


def test_an_items_cause_names_what_newly_broke(tmp_path):
    requirements = {name: {"kind": "not_contains", "text": name} for name in ("x", "y", "z")}
    old = [{"output": output} for output in ("ok", "ok", "x", "z")]
    new = [{"output": output} for output in ("x", "y", "x y", "ok")]
    sheet = sheet_of(compared(tmp_path, old, new, requirements))
    comparison, items = sheet.comparison, sheet.items_in(SheetCell.ALL)
    old, new = (
        {
            item: why.signature
            for item, why in first_faults(comparison, side, "overall", items).items()
        }
        for side in (comparison.old, comparison.new)
    )
    assert new == {0: 'contains "x"', 1: 'contains "y"', 2: 'contains "y"'}
    assert old == {2: 'contains "x"', 3: 'contains "z"'}
