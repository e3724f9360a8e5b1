"""The settings and totals that a script writes beside its records."""

from dataclasses import replace

import polars as pl

from requal_tui.config.reading import Reading
from requal_tui.runs.conditions import conditions_of
from requal_tui.runs.spellings import LAST_IDS, bare, roles_named
from requal_tui.runs.table import Table

MOST_STRAY_LINES = 4


def without_stray_lines(table: Table) -> Table:
    """Less any line of JSONL that has no id and shares no field with the lines that have one."""
    columns = table.columns
    ids = [column for name, column in columns.items() if roles_named(name) & {"id", "input"}]
    if table.format != "jsonl" or not ids or not all(column.has_nulls() for column in ids):
        return table
    stray = pl.select(pl.all_horizontal(pl.lit(c.is_null()) for c in ids)).to_series()
    theirs = {name for name, column in columns.items() if column.filter(stray).count()}
    if not 0 < stray.sum() <= min(MOST_STRAY_LINES, len(table) / 2) or any(
        columns[name].filter(~stray).count() or "error" in roles_named(name) for name in theirs
    ):
        return table
    notes = [
        f"{table.place(row)}: this line is no item's and was left out" for row in stray.arg_true()
    ]
    kept = {name: column for name, column in columns.items() if name not in theirs}
    return replace(table, columns=kept, notes=(*table.notes, *notes)).filter(~stray)


def is_summary(table: Table, reading: Reading) -> bool:
    """Whether a file is one JSON object with nothing to say which item it might be."""
    tested = (condition.field for condition in conditions_of(reading).values())
    if table.format == "json" and list(table.columns) == ["id", "value"]:  # plain keys and values
        return "value" not in [*reading.columns.values(), *tested]
    named = (reading.columns.get(role, "").partition("+")[0] for role in ("id", "input"))
    return (
        table.format == "json"
        and len(table) == 1
        and not any(path and table.reach(path)[1] for path in named)
        and not any(roles_named(n) & {"id", "input"} or bare(n) in LAST_IDS for n in table.columns)
    )
