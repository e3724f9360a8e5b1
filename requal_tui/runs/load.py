"""Reading runs and items.

A location is a file, a folder or a glob, relative to `folder`, with an optional `::MODEL` or
`::SHEET`.
An `InMemory` is a location too.
"""

from dataclasses import replace
from pathlib import Path

from requal_tui.config.reading import Reading
from requal_tui.runs.containers.document import RecordsNotFoundError
from requal_tui.runs.containers.formats import spoken_of, tables
from requal_tui.runs.containers.side_by_side import offered
from requal_tui.runs.containers.source import Source
from requal_tui.runs.containers.workbook import sheet_names, sheets_with_records
from requal_tui.runs.files.combine import Part, combine
from requal_tui.runs.files.locations import (
    skipped_files,
    sources_of,
    split_location,
    unchanged_while_read,
)
from requal_tui.runs.files.selection import no_such_sheet, open_files, read_whole_run
from requal_tui.runs.frame import Run
from requal_tui.runs.roles.assign import check_keys, find_roles
from requal_tui.runs.roles.build import build
from requal_tui.runs.rows.exported import as_items
from requal_tui.runs.rows.models import names_in
from requal_tui.runs.rows.totals import without_totals
from requal_tui.runs.steps import with_steps
from requal_tui.runs.table import Table, concat
from requal_tui.runs.values.where import for_items


def read_run(
    location: str, reading: Reading, *, folder: Path = Path(), like: Run | None = None
) -> Run:
    """One model's results. With `::MODEL`, other models' rows affect nothing that is returned.

    A candidate is read `like` the incumbent, and raises a doubt wherever it does not fit.
    """
    with unchanged_while_read(location, folder=folder):
        return with_steps(read_whole_run(location, reading, folder, like), reading)


def read_items(location: str, reading: Reading, *, folder: Path = Path()) -> Run:
    """Inputs, labels and axes, a row for each id."""
    check_keys(reading)
    parts = []
    with unchanged_while_read(location, folder=folder):
        for source in sources_of(location, folder, reading.encoding):
            path, wanted = split_location(location)
            if wanted and not source.sheet and (sheets := sheet_names(source)):
                raise no_such_sheet(path, wanted, sheets)
            table = as_items(_items_table(source, replace(reading, where=())))
            table = for_items(without_totals(table, reading), reading)
            run = build(find_roles(table, reading, items=True), reading, items=True)
            parts.append(Part(source, replace(run, doubts=(*run.doubts, *source.doubts)), table))
    run = combine(parts, location, repeats=False, items=True)
    return replace(run, doubts=(*run.doubts, *skipped_files(location, folder)))


def _items_table(source: Source, reading: Reading) -> Table:
    try:
        return concat(tables(source, reading, items=True))
    except RecordsNotFoundError:  # --records is about the runs
        return concat(tables(source, replace(reading, records=None), items=True))


def models_in(location: str, reading: Reading, *, folder: Path = Path()) -> tuple[str, ...]:
    """Every model that the rows, columns or sheets name, in order, whatever `::MODEL` says."""
    sources = sources_of(location, folder, reading.encoding)
    if len(sources) == 1 and len(sheet_names(sources[0])) > 1:
        whole = Source(sources[0].path, sources[0].name)
        if len(sheets := sheets_with_records(whole, spoken_of(reading))) > 1:
            return tuple(sheets)
    files, _ = open_files(sources, reading, None, labels_only=True)
    names = names_in(file.labels for file in files)
    if names or isinstance(files[0].content, Run):
        return tuple(names)
    opening = next(filter(len, tables(files[0].source, reading)))
    return tuple(offered(without_totals(opening, reading), reading))
