"""Reading runs and items.

A location is a file, a folder or a glob, relative to `folder`, with an optional `::MODEL`.
An `InMemory` is a location too.
"""

from dataclasses import replace
from pathlib import Path

from requal_tui.config.reading import Reading
from requal_tui.runs.containers.document import RecordsNotFoundError
from requal_tui.runs.containers.formats import tables
from requal_tui.runs.containers.source import Source
from requal_tui.runs.files.combine import Part, combine
from requal_tui.runs.files.locations import skipped_files, sources_of, unchanged_while_read
from requal_tui.runs.files.selection import open_files, read_whole_run
from requal_tui.runs.frame import Run
from requal_tui.runs.roles.assign import check_keys, find_roles
from requal_tui.runs.roles.build import build
from requal_tui.runs.rows.exported import as_items
from requal_tui.runs.rows.models import names_in
from requal_tui.runs.rows.totals import without_totals
from requal_tui.runs.table import Table, concat


def read_run(
    location: str, reading: Reading, *, folder: Path = Path(), like: Run | None = None
) -> Run:
    """One model's results. With `::MODEL`, other models' rows affect nothing that is returned.

    A candidate is read `like` the incumbent, and raises a doubt wherever it does not fit.
    """
    with unchanged_while_read(location, folder=folder):
        return read_whole_run(location, reading, folder, like)


def read_items(location: str, reading: Reading, *, folder: Path = Path()) -> Run:
    """Inputs, labels and axes, a row for each id."""
    check_keys(reading)
    parts = []
    with unchanged_while_read(location, folder=folder):
        for source in sources_of(location, folder, reading.encoding):
            table = without_totals(as_items(_items_table(source, reading)), reading)
            run = build(find_roles(table, reading, items=True), reading, items=True)
            parts.append(Part(source, replace(run, doubts=(*run.doubts, *source.doubts)), table))
    run = combine(parts, location, repeats=False, items=True)
    return replace(run, doubts=(*run.doubts, *skipped_files(location, folder)))


def _items_table(source: Source, reading: Reading) -> Table:
    try:
        return concat(tables(source, reading))
    except RecordsNotFoundError:  # --records is about the runs
        return concat(tables(source, replace(reading, records=None)))


def models_in(location: str, reading: Reading, *, folder: Path = Path()) -> tuple[str, ...]:
    """Every model that the files name, in order, whatever `::MODEL` says."""
    files, _ = open_files(location, reading, folder, None, labels_only=True)
    return tuple(names_in(file.labels for file in files))
