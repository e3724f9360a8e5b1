"""A run's fields, with their roles and a few of their values, for trying out a mapping."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import polars as pl

from requal_tui.config import Reading, Settings
from requal_tui.errors import BadInputError
from requal_tui.frozen import Frozen, replace
from requal_tui.runs.files.locations import split_location
from requal_tui.runs.files.selection import RunFiles
from requal_tui.runs.roles.assign import EXAMPLE_ROWS, plain_roles, reach
from requal_tui.runs.roles.settle import settle
from requal_tui.runs.spellings import SPELLINGS
from requal_tui.runs.table import Table, column_of, concat, filled

EXAMPLES = 3


class Survey(Frozen):
    fields: Mapping[str, tuple[str, ...]]
    """A few different values of each field, by the name that --column takes."""
    roles: Mapping[str, str]
    """The field found for each role, by the key that --column takes."""


def survey(locations: Sequence[str], settings: Settings) -> Survey:
    """Return the fields of these runs. The first run that has a field gives its values.

    Values are left out where rows of several models are mixed, since some are a candidate's.
    Raises BadInputError only if the records cannot be had at all.
    """
    fields, roles = dict[str, tuple[str, ...]](), dict[str, str]()
    for location in locations:
        table, taken, models = table_and_roles(location, settings.reading, settings.folder)
        is_mixed = len(models) > 1 and not split_location(location)[1]
        for name, column in table.columns.items():
            fields.setdefault(name, () if is_mixed else _examples(column))
        roles = taken | roles
    return Survey(fields, roles)


def with_role(reading: Reading, role: str, path: str | None) -> Reading:
    """Return the reading with a field for the role. With None, it is found by its usual names.

    A field for `passed` takes the place of one for `score`, and of a rule for passing.
    """
    rivals = [each for each in SPELLINGS if path and column_of(each) == column_of(role)] or [role]
    columns = {each: field for each, field in reading.columns.items() if each not in rivals}
    if path is not None:
        columns[role] = path
    rule = None if path and "passed" in rivals else reading.pass_when
    return replace(reading, columns=columns, pass_when=rule)


def _examples(column: pl.Series) -> tuple[str, ...]:
    found = filled(column.drop_nulls().head(EXAMPLE_ROWS)).drop_nulls()
    return tuple(found.unique(maintain_order=True).head(EXAMPLES))


def table_and_roles(
    location: str, reading: Reading, folder: Path
) -> tuple[Table, dict[str, str], list[str]]:
    """Return a run's records as text, the field found for each role, and the models they name.

    Unlike `read_run`, it does not mind ids or results that cannot be used.
    """
    selection = RunFiles(location, reading, folder)
    first, *others = selection.records(any_model=True).values()
    table = concat(file.table for file in (*others, first)) if others else first.table
    try:
        layout = settle(replace(first, table=table), reading)[0]
        roles = {role: column.path for role, column in layout.items() if column.path}
    except BadInputError:
        roles = plain_roles(table)
    for path in roles.values():
        table = reach(table, path)[0]
    return table, roles, selection.models
