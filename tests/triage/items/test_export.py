import csv
import json

import pytest

from requal_tui.config.reading import Reading
from requal_tui.errors import BadInputError
from requal_tui.frozen import replace
from requal_tui.runs.load import read_items
from requal_tui.study.comparing import compare_runs
from requal_tui.triage.items.export import export
from requal_tui.triage.items.sheet import SheetCell, listing_of, sheet_of
from requal_tui.triage.notes import Notebook, OnItem
from tests.triage.runs import written

AWKWARD = [
    "=1+1",
    "+49 30",
    "-5",
    "@SUM(A1)",
    "\tx",
    "\rx",
    "\n=x",
    " =x",
    "'=x",
    "'tis",
    'a,"ü"\nb',
]


def everything(settings):
    sheet = sheet_of(compare_runs(settings).comparison)
    return listing_of(sheet, sheet.items_in(SheetCell.ALL))


@pytest.fixture
def settings(tmp_path):
    old = [
        {"id": f"-{n}", "input": text, "expected": text, "=kind": "=a", "labels": ["x", "y"]}
        | {"output": text, "passed": True}
        for n, text in enumerate(AWKWARD)
    ]
    return written(tmp_path, old, [row | {"passed": False} for row in old])


@pytest.mark.parametrize("name", ["cases.jsonl", "cases.CSV"])
def test_items_reads_an_export_back_unchanged_and_without_its_results(settings, tmp_path, name):
    listing = everything(settings)
    export(listing, Notebook(), tmp_path / name)
    back = read_items(name, Reading(), folder=tmp_path).frame
    line_end = "\n" if name.endswith("CSV") else "\r"  # as for any line end in a CSV file
    texts = [text.replace("\r", line_end) for text in AWKWARD]
    assert back["input"].to_list() == back["expected"].to_list() == texts
    others = (
        items.drop("input", "expected") for items in (back, listing.sheet.comparison.baseline.items)
    )
    assert next(others).to_dicts() == next(others).to_dicts()


def test_no_cell_of_a_csv_is_a_formula(settings, tmp_path):
    notebook = Notebook()
    notebook.put(OnItem("-0"), "=HYPERLINK(1)")
    export(everything(settings), notebook, tmp_path / "cases.csv")
    with (tmp_path / "cases.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.reader(file))
    assert len(rows) == 1 + len(AWKWARD)
    assert [c for row in rows for c in row if c.lstrip(" ").startswith(tuple("=+-@\t\r"))] == []
    assert {"'=1+1", "'=HYPERLINK(1)"} <= set(rows[1])


def test_an_export_has_both_outputs_the_reason_and_the_note(tmp_path):
    old, new = [{"output": "{}"}], [{"output": "```\n{}\n```"}]
    notebook = Notebook()
    notebook.put(OnItem("i0"), "real regression")
    settings = written(tmp_path, old, new, {"parses": {"kind": "json"}})
    export(everything(settings), notebook, tmp_path / "cases.jsonl")
    assert json.loads((tmp_path / "cases.jsonl").read_text()) == {
        "id": "i0",
        "triage.requirement": "overall",
        "triage.cause": "parses: code fence",
        "triage.reason": "parses: not JSON: it opens with a code fence",
        "triage.tag": "real regression",
        "triage.incumbent_score": 1,
        "triage.incumbent_output": "{}",
        "triage.candidate_score": 0,
        "triage.candidate_output": "```\n{}\n```",
        "triage.format": 1,
    }


def test_a_run_is_never_replaced(settings, tmp_path):
    later = {"retuned": "later.jsonl", "candidate-2": "shards/*.jsonl"}
    comparison = compare_runs(settings).comparison
    awaited = replace(settings, runs={**settings.runs, **later})
    sheet = sheet_of(replace(comparison, baseline=replace(comparison.baseline, settings=awaited)))
    listing = listing_of(sheet, sheet.items_in(SheetCell.ALL))
    (tmp_path / "shards").mkdir()
    (tmp_path / "link.jsonl").symlink_to("old.jsonl")
    for name in ("new.jsonl", "link.jsonl", "later.jsonl", "shards/a.jsonl"):
        with pytest.raises(BadInputError, match=r"one of the inputs|read it as a run"):
            export(listing, Notebook(), tmp_path / name)
    mine = tmp_path / "mine.csv"
    mine.write_text("precious")
    export(listing, Notebook(), mine)
    assert "triage.format" in mine.read_text(encoding="utf-8")
