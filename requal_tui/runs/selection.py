"""From a location to the rows of one model in each of its files, and on to a run."""

from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from requal_tui.config.reading import Reading
from requal_tui.runs.build import build, override, table_of
from requal_tui.runs.calls import with_api_fields
from requal_tui.runs.combine import Part, combine
from requal_tui.runs.formats import EmptyFileError, tables
from requal_tui.runs.frame import FIELD, Run
from requal_tui.runs.harness import read_harness
from requal_tui.runs.locations import sources_of, split_location
from requal_tui.runs.models import Labels, choose, labels_of, names_in, scan_labels
from requal_tui.runs.roles import check_keys, find_roles
from requal_tui.runs.source import Source
from requal_tui.runs.strays import is_summary, without_stray_lines
from requal_tui.runs.table import Table, concat


@dataclass(frozen=True, slots=True)
class File:
    source: Source
    labels: Labels
    content: Run | Table
    """A harness's run, or a home-made file's table: an empty one if only labels were read."""


@dataclass(frozen=True, slots=True)
class Selection:
    files: list[File]
    model: str | None
    models: tuple[str, ...]
    notes: list[str]


def open_files(
    location: str, reading: Reading, folder: Path, model: str | None, *, labels_only: bool
) -> tuple[list[File], list[str]]:
    """The files that have records, and a note on each that has none."""
    check_keys(reading)
    files, empty = [], []
    for source in sources_of(location, folder):
        try:
            files.append(_open(source, reading, model, labels_only=labels_only))
        except EmptyFileError as error:
            empty.append(error)
    if not files:
        raise empty[0]
    return files, [str(error) for error in empty]


def _open(source: Source, reading: Reading, model: str | None, *, labels_only: bool) -> File:
    if (run := read_harness(source, model)) is not None:
        return File(source, labels_of(table_of(run), reading), run)
    if labels_only:
        labels = scan_labels(tables(source, reading), reading)
        return File(source, labels, labels.rows)
    table = concat(tables(source, reading))
    return File(source, labels_of(table, reading), table)


def select(location: str, reading: Reading, folder: Path, *, any_model: bool = False) -> Selection:
    """With `any_model`, several models and no `::MODEL` is not an error."""
    path, wanted = split_location(location)
    files, notes = open_files(location, reading, folder, wanted, labels_only=wanted is not None)
    names = names_in(file.labels for file in files)
    model = None if any_model and wanted is None else choose(wanted, names, path)
    if model is not None and wanted is not None:
        if model != wanted:  # the harness readers must be given the exact name
            return select(f"{path}::{model}", reading, folder)
        kept = [(file, file.labels.of(model, file.labels.names or names)) for file in files]
        files = [_narrowed(file, keep, reading) for file, keep in kept if keep.any()]
    files = [
        replace(file, content=with_api_fields(file.content))
        if isinstance(file.content, Table)
        else file
        for file in files
    ]
    return Selection(files, model, tuple(names), notes)


def _narrowed(file: File, keep: pl.Series, reading: Reading) -> File:
    labels = Labels(file.labels.rows.filter(keep), file.labels.models.filter(keep))
    if isinstance(file.content, Table):
        only = None if keep.all() else labels.rows.numbers
        return File(file.source, labels, concat(tables(file.source, reading, only)))
    frame = file.content.frame.filter(keep)
    blank = [
        column.name for column in frame if column.name.startswith(FIELD) and not column.count()
    ]
    return File(file.source, labels, replace(file.content, frame=frame.drop(blank)))


def whole_run(location: str, reading: Reading, folder: Path) -> Run:
    selection = select(location, reading, folder)
    files, notes = [], list(selection.notes)
    for file in selection.files:
        if isinstance(file.content, Table) and is_summary(file.content, reading):
            notes.append(f"{file.source.name} was left out, as it is about no item")
        else:
            files.append(file)
    if not files:
        files, notes = selection.files, selection.notes
    parts = [_part(file, reading) for file in files]
    run = combine(parts, location, repeats=reading.repeats)
    frame = run.frame
    if "model" in frame.columns and frame["model"].has_nulls():
        frame = frame.with_columns(pl.col("model").fill_null(selection.model))
    return replace(run, frame=frame, model=selection.model, notes=(*run.notes, *notes))


def _part(file: File, reading: Reading) -> Part:
    if isinstance(file.content, Run):
        return Part(file.source, override(file.content, reading), file.labels.rows)
    table = without_stray_lines(file.content)
    return Part(file.source, build(find_roles(table, reading), reading), table)
