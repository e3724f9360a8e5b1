"""Reading a location: its run, its items, its models, or its fields for trying out a mapping.

A location is a file, a folder or a glob, relative to `folder`, with an optional `::MODEL` or
`::SHEET`. An `InMemory` is a location too. Whatever cannot be read raises BadInputError.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from requal_tui.config import Reading, Settings
from requal_tui.doubts import merged
from requal_tui.errors import BadInputError
from requal_tui.frozen import Frozen, replace
from requal_tui.runs.containers.formats import EmptyFileError, sheet_names, tables
from requal_tui.runs.files.combine import combine, run_of
from requal_tui.runs.files.locations import (
    check_sheet,
    skipped_files,
    sources_of,
    split_location,
    unchanged_while_read,
)
from requal_tui.runs.files.selection import RunFiles
from requal_tui.runs.frame import Run
from requal_tui.runs.roles.assign import EXAMPLE_ROWS, plain_roles, reach
from requal_tui.runs.roles.build import build
from requal_tui.runs.roles.hints import MappingError
from requal_tui.runs.roles.plausibility import examined
from requal_tui.runs.roles.settle import settle
from requal_tui.runs.rows.exported import as_items
from requal_tui.runs.rows.models import offered
from requal_tui.runs.rows.totals import without_totals
from requal_tui.runs.spellings import SPELLINGS
from requal_tui.runs.steps import with_steps
from requal_tui.runs.table import Records, Table, column_of, concat, filled
from requal_tui.runs.values.conditions import meeting, rule_doubts, with_own_rules

EXAMPLES = 3


def read_run(
    location: str, reading: Reading, *, folder: Path = Path(), like: Run | None = None
) -> Run:
    """Return one model's results. With `::MODEL`, other models' rows affect nothing in them.

    A candidate is read `like` the incumbent, and raises a doubt wherever it does not fit.
    """
    with unchanged_while_read(location, folder=folder):
        try:
            run = read_whole(location, reading, folder, like)
        except EmptyFileError as error:
            try:  # a --where rule may be about a field that only the items have
                unfiltered = RunFiles(location, replace(reading, where=()), folder)
                files = unfiltered.records(any_model=True)
                own = with_own_rules([file.table for file in files.values()], reading)
                run = read_whole(location, own, folder, like)
            except BadInputError:
                raise error from None
    run = run.with_doubts(*rule_doubts(run, reading))
    return with_steps(run, reading)


def read_whole(location: str, reading: Reading, folder: Path, like: Run | None = None) -> Run:
    """Return the run as `read_run` does, but with no steps, and no doubts about --where."""
    selection = RunFiles(location, reading, folder)
    run = run_of(selection.records(), location, reading, like)
    frame, model = run.frame, selection.model
    if "model" in frame and model:
        frame = frame.with_columns(frame["model"].fill_null(model))
    doubts = merged([*run.doubts, *selection.doubts, *skipped_files(location, folder)])
    return examined(replace(run, frame=frame, model=model, doubts=doubts), reading, like)


def read_items(location: str, reading: Reading, *, folder: Path = Path()) -> Run:
    """Return inputs, labels and axes, a row for each id."""
    files, unfiltered = {}, replace(reading, where=())
    with unchanged_while_read(location, folder=folder):
        for source in sources_of(location, folder, reading):
            if wanted := split_location(location)[1]:
                check_sheet(source, wanted)
            try:
                table = concat(tables(source, unfiltered, items=True))
            except MappingError:  # --records may be about the runs
                table = concat(tables(source, replace(unfiltered, records=None), items=True))
            table = without_totals(as_items(table), reading)
            files[source] = Records(meeting(table, with_own_rules([table], reading)))
    runs = [
        build(f, settle(f, reading, items=True)[0], reading, items=True) for f in files.values()
    ]
    run = combine(files, runs, location, items=True)
    return run.with_doubts(*skipped_files(location, folder))


def models_in(location: str, reading: Reading, *, folder: Path = Path()) -> tuple[str, ...]:
    """Return every model that the rows, columns or sheets name, whatever `::MODEL` says."""
    first, *others = sources_of(location, folder, reading)
    if not others and len(sheet_names(first)) > 1:
        from requal_tui.runs.containers.workbook import likeliest_sheets

        first.sheet = None
        if len(sheets := likeliest_sheets(first, reading)) > 1:
            return tuple(sheets)
    selection = RunFiles(location, reading, folder, scan=True)
    source, file = next(iter(selection.files.items()))
    if selection.models or file.tool:
        return tuple(selection.models)
    opening = next(filter(None, tables(source, reading)))
    return tuple(offered(without_totals(opening, reading), reading))


def read_reply(body: dict[str, Any]) -> dict[str, Any] | None:
    """Return a provider's raw response as a row, or None if it is in no provider's shape."""
    from requal_tui.runs.sources import replies

    return replies.read_reply(body)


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
