"""A list of items that requal exported, read back as an items file."""

import polars as pl

from requal_tui.errors import BadInputError
from requal_tui.runs.table import Table

FORMAT = 1
RESULTS = "triage."
"""Prefix of the columns that describe the runs. They must never slice a later comparison."""
VERSION = RESULTS + "format"
_NEEDS_GUARD = r"^(\s*[=+\-@]|['\t\r\n])"


def as_cell(text: pl.Expr) -> pl.Expr:
    """Return the text with an apostrophe before whatever a spreadsheet would take for a formula."""
    return text.str.replace(_NEEDS_GUARD, "'${1}")


def as_items(table: Table) -> Table:
    """Return an export without its results and its apostrophes; any other table as it is."""
    if VERSION not in table:
        return table
    if (table[VERSION].cast(pl.Int64, strict=False) > FORMAT).any():
        raise BadInputError(f"{table.name}: exported in a later format; upgrade requal")
    columns = {name: c for name, c in table.columns.items() if not name.startswith(RESULTS)}
    if table.separator:
        guarded = "^'" + _NEEDS_GUARD.removeprefix("^")
        columns = {
            name.removeprefix("'"): column.str.replace(guarded, "${1}")
            for name, column in columns.items()
        }
    return table.having(columns)
