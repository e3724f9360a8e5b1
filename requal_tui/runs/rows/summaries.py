"""The settings and totals that a script writes beside its records."""

import re
from dataclasses import replace

import polars as pl

from requal_tui.config.reading import Reading
from requal_tui.doubts import Doubt, blocks, resolved
from requal_tui.runs.containers.id_lists import FAILING, PASSING, stated_total
from requal_tui.runs.frame import Listing
from requal_tui.runs.spellings import (
    IDENTITY_ROLES,
    RESULT_ROLES,
    bare,
    names_item,
    rank,
    roles_in,
    roles_named,
)
from requal_tui.runs.table import Table
from requal_tui.runs.values import cells
from requal_tui.runs.values.conditions import named_fields

MOST_STRAY_LINES = 4


def without_settings_lines(table: Table) -> Table:
    """Drop JSONL lines of settings: those with fields of their own, and no id or result."""
    columns = table.columns
    if table.format != "jsonl" or table.files:
        return table
    ids = [c for name, c in columns.items() if roles_named(name) & IDENTITY_ROLES]
    # A line of settings may have a `prompt`, where the items have a `question`.
    ids = [column for column in ids if 2 * column.count() >= len(table)]
    if not ids or not all(column.has_nulls() for column in ids):
        return table
    stray = pl.select(pl.all_horizontal(pl.lit(c.is_null()) for c in ids)).to_series()
    if not 0 < stray.sum() <= min(MOST_STRAY_LINES, len(table) / 2):
        return table
    theirs = {name for name, column in columns.items() if column.filter(stray).count()}
    shared = {name for name in theirs if columns[name].filter(~stray).count()}
    own = theirs - shared
    if (shared and not own) or roles_in(shared) & RESULT_ROLES:
        return table
    if any(_is_an_outcome(name, columns[name]) for name in own):
        return table
    cause = "left out, as a line that is no item's"
    doubts = [resolved("stray_line", cause, at=table.place(row)) for row in stray.arg_true()]
    kept = {name: column for name, column in columns.items() if name not in own}
    stated = {name: columns[name].drop_nulls()[0] for name in own}
    table = replace(table, columns=kept, header=stated).with_doubts(*doubts).filter(~stray)
    return replace(table, listing=_failures_listed(stated, len(table)))


def _failures_listed(stated: dict[str, str], rows: int) -> Listing | None:
    """Whether the totals say that there are just as many failures as there are rows."""
    total = stated_total(stated)
    if total is None or total <= rows:
        return None
    for name, value in stated.items():
        word = re.sub("^(num|n|total)|count$", "", bare(name))
        if (word in PASSING and value == str(total - rows)) or (
            word in FAILING and value == str(rows)
        ):
            return Listing(others_pass=True, total=total)
    return None


def _is_an_outcome(name: str, column: pl.Series) -> bool:
    """An error, or a pass or fail, belongs to some item. A number may be a total."""
    if rank("error", name):
        return cells.errors(column).count() > 0
    return rank("passed", name) is not None and cells.truths(column).count() > 0


def summary_doubt(table: Table) -> Doubt:
    """The doubt for a summary file that is left out of a run with other files."""
    columns, marks = table.columns, cells.as_numbers(table.column("value"))
    lists_results = MOST_STRAY_LINES < marks.count() == len(table) and cells.is_binary(marks)
    if lists_results or any(_is_an_outcome(*field) for field in columns.items()):
        cause = "left out, as it names no item in a field, but it seems to hold results"
        remedy = "give each result an id, or move the file"
        return blocks("skipped_results", cause, remedy, at=table.name)
    return resolved("summary", "left out, as it is about no item", at=table.name)


def stated_in(summary: Table) -> dict[str, str]:
    """A summary's values by name."""
    if list(summary.columns) == ["id", "value"]:
        return {name: value for name, value in zip(*summary.columns.values(), strict=True) if value}
    return {
        name: column[0]
        for name, column in summary.columns.items()
        if column[0] and len(column) == 1
    }


def is_summary(table: Table, reading: Reading) -> bool:
    """Whether a file is a table of metrics, or one JSON object that names no item."""
    if table.files:
        return False
    if table.format == "json" and list(table.columns) == ["id", "value"]:  # plain keys and values
        return "value" not in named_fields(reading)
    if [*map(bare, table.columns)] == ["metric", "value"]:
        return table.find(reading.columns.get("id", "")) is None
    return table.format == "json" and is_about_no_item(table, reading)


def is_about_no_item(table: Table, reading: Reading) -> bool:
    """Whether a table is one JSON object of settings or totals."""
    if table.separator or table.aliases or len(table) != 1:
        return False
    if any(f".{n}".endswith(".results") and c[0] == "[]" for n, c in table.columns.items()):
        return True
    named = (reading.columns.get(role, "").partition("+")[0] for role in IDENTITY_ROLES)
    return not names_item(table.columns) and not any(p and table.reach(p)[1] for p in named)
