"""A run's fields, and its first rows as they would be read, for trying out a mapping."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from requal_tui.config.reading import Reading
from requal_tui.doubts import Fate, merged
from requal_tui.errors import BadInputError
from requal_tui.runs.files.selection import select
from requal_tui.runs.load import read_run
from requal_tui.runs.roles.assign import plain_roles, reach
from requal_tui.runs.roles.settle import settle
from requal_tui.runs.table import Table, concat, filled

SHOWN_ROLES = ("id", "score", "output", "expected", "input")
LONGEST_VALUE = 200
EXAMPLES, EXAMPLE_ROWS, ROWS = 3, 2000, 3


@dataclass(frozen=True, slots=True)
class Survey:
    fields: Mapping[str, tuple[str, ...]]
    """A few different values of each field, by the name that --column takes."""
    roles: Mapping[str, str]
    """The field found for each role, by the key that --column takes."""
    models: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Preview:
    survey: Survey
    roles: tuple[str, ...] = ()
    rows: tuple[tuple[str, ...], ...] = ()
    problem: str | None = None
    """Why there are no rows, or what must still be answered."""


def preview(location: str, reading: Reading, *, folder: Path = Path()) -> Preview:
    """It raises only if the records cannot be had at all."""
    table, taken, models = table_and_roles(location, reading, folder)
    found = Survey(
        {name: _examples(column) for name, column in table.columns.items()}, taken, models
    )
    try:
        run = read_run(location, reading, folder=folder)
    except BadInputError as error:
        return Preview(found, problem=error.problem)
    others = (role for role in run.frame.columns if role in run.origins)
    roles = tuple(role for role in dict.fromkeys((*SHOWN_ROLES, *others)) if role in run.frame)
    shown = pl.col(roles).cast(pl.String).str.head(LONGEST_VALUE).fill_null("")
    question = next((str(d) for d in merged(run.doubts) if d.fate is Fate.ASKS), None)
    return Preview(found, roles, tuple(run.frame.head(ROWS).select(shown).rows()), question)


def _examples(column: pl.Series) -> tuple[str, ...]:
    found = filled(column.drop_nulls().head(EXAMPLE_ROWS)).drop_nulls()
    return tuple(found.unique(maintain_order=True).head(EXAMPLES))


def table_and_roles(
    location: str, reading: Reading, folder: Path
) -> tuple[Table, dict[str, str], tuple[str, ...]]:
    """Return a run's records as text, the field found for each role, and the models they name.

    Unlike `read_run`, it does not mind ids or results that cannot be used.
    """
    selection = select(location, reading, folder, any_model=True)
    first, *others = selection.files.values()
    table = concat(file.table for file in (*others, first)) if others else first.table
    try:
        layout = settle(replace(first, table=table), reading)[0]
        roles = {role: column.path for role, column in layout.items() if column.path}
    except BadInputError:
        roles = plain_roles(table)
    for path in set(roles.values()) - table.columns.keys():
        table = reach(table, path)[0]
    return table, roles, selection.models
