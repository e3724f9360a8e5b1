"""Reading runs and items.

A location is a file, a folder or a glob, relative to `folder`, with an optional `::MODEL` or
`::SHEET`. An `InMemory` is a location too. Whatever cannot be read raises BadInputError.
"""

from pathlib import Path
from typing import Any

from requal_tui.config import Reading
from requal_tui.doubts import merged
from requal_tui.errors import BadInputError
from requal_tui.frozen import replace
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
from requal_tui.runs.roles.assign import check_keys
from requal_tui.runs.roles.build import build
from requal_tui.runs.roles.hints import MappingError
from requal_tui.runs.roles.plausibility import examined
from requal_tui.runs.roles.settle import settle
from requal_tui.runs.rows.exported import as_items
from requal_tui.runs.rows.models import offered
from requal_tui.runs.rows.totals import without_totals
from requal_tui.runs.steps import with_steps
from requal_tui.runs.table import Records, concat
from requal_tui.runs.values.conditions import meeting, rule_doubts, with_own_rules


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
    check_keys(reading)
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
