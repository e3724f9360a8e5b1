"""Reading runs and items. This is all that the rest of requal needs of the package's readers.

A location is a file, a folder or a glob, relative to `folder`, with an optional `::MODEL`.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from requal_tui.config.reading import Reading
from requal_tui.errors import BadInputError
from requal_tui.runs.build import build, override, table_of
from requal_tui.runs.combine import Part, combine
from requal_tui.runs.document import RecordsNotFoundError
from requal_tui.runs.exported import as_items
from requal_tui.runs.formats import tables
from requal_tui.runs.frame import Run
from requal_tui.runs.locations import at_rest, run_files, sources_of
from requal_tui.runs.mapping import MappingError, examples, nothing_to_score
from requal_tui.runs.models import names_in
from requal_tui.runs.roles import check_keys, find_roles, plain_roles
from requal_tui.runs.selection import open_files, select, whole_run
from requal_tui.runs.source import Source
from requal_tui.runs.stream import Batch, stream_records
from requal_tui.runs.table import Table, concat

__all__ = [
    "Batch",
    "MappingError",
    "Survey",
    "models_in",
    "nothing_to_score",
    "read_items",
    "read_run",
    "run_files",
    "stream_records",
    "survey",
]

EXAMPLES = 3


@dataclass(frozen=True, slots=True)
class Survey:
    fields: Mapping[str, tuple[str, ...]]
    """A few different values of each field, by the name that --column takes."""
    roles: Mapping[str, str]
    """The field found for each role, by the key that --column takes."""
    models: tuple[str, ...]
    rows: int
    problem: str | None
    """Why the file cannot be read with these options; None if it can."""


def read_run(location: str, reading: Reading, *, folder: Path = Path()) -> Run:
    """One model's results. With `::MODEL`, other models' rows affect nothing that is returned."""
    with at_rest(location, folder=folder):
        return whole_run(location, reading, folder)


def read_items(location: str, reading: Reading, *, folder: Path = Path()) -> Run:
    """Inputs, labels and axes, a row for each id."""
    check_keys(reading)
    parts = []
    with at_rest(location, folder=folder):
        for source in sources_of(location, folder):
            table = as_items(_items_table(source, reading))
            run = build(find_roles(table, reading, items=True), reading, items=True)
            parts.append(Part(source, run, table))
    return combine(parts, location, repeats=False, items=True)


def _items_table(source: Source, reading: Reading) -> Table:
    try:
        return concat(tables(source, reading))
    except RecordsNotFoundError:  # --records is about the runs
        return concat(tables(source, replace(reading, records=None)))


def models_in(location: str, reading: Reading, *, folder: Path = Path()) -> tuple[str, ...]:
    """Every model that the files name, in order, whatever `::MODEL` says."""
    files, _ = open_files(location, reading, folder, None, labels_only=True)
    return tuple(names_in(file.labels for file in files))


def survey(location: str, reading: Reading, *, folder: Path = Path()) -> Survey:
    """The first file's fields and roles. It raises only if the records cannot be had at all."""
    selection = select(location, reading, folder, any_model=True)
    content = selection.files[0].content
    roles: Mapping[str, str] = {}
    problem = None
    table = content if isinstance(content, Table) else table_of(content)
    try:
        if isinstance(content, Table):
            found = find_roles(table, reading)
            roles = found.fields
            build(found, reading)
        else:
            roles = override(content, reading).origins
    except BadInputError as error:
        problem = error.problem if isinstance(error, MappingError) else str(error)
        roles = roles or plain_roles(table)
    return Survey(
        {name: examples(column, EXAMPLES) for name, column in table.columns.items()},
        roles,
        selection.models,
        len(table),
        problem,
    )
