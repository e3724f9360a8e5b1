"""From a location to the rows of one model in each of its files, and on to a run."""

from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from requal_tui.config.reading import Reading
from requal_tui.doubts import Doubt, merged, resolved
from requal_tui.runs.containers.formats import EmptyFileError, tables
from requal_tui.runs.containers.source import Source
from requal_tui.runs.files.combine import combine
from requal_tui.runs.files.locations import skipped_files, sources_of, split_location
from requal_tui.runs.files.parts import read_parts
from requal_tui.runs.frame import FIELD, Run
from requal_tui.runs.roles.assign import check_keys
from requal_tui.runs.roles.direction import check_names, directed
from requal_tui.runs.roles.override import table_of
from requal_tui.runs.roles.plausibility import spelled_like, with_value_doubts, without_empty_score
from requal_tui.runs.roles.precedent import precedent_of
from requal_tui.runs.rows.models import Labels, choose, labels_of, names_in, scan_labels
from requal_tui.runs.rows.summaries import is_summary, summary_doubt
from requal_tui.runs.rows.totals import without_totals, without_unowned_totals
from requal_tui.runs.sources import read_harness
from requal_tui.runs.table import Table, concat
from requal_tui.runs.values.calls import with_api_fields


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
    doubts: list[Doubt]


def open_files(
    location: str, reading: Reading, folder: Path, model: str | None, *, labels_only: bool
) -> tuple[list[File], list[Doubt]]:
    """The files that have records, and a doubt on each that has none."""
    check_keys(reading)
    files, empty = [], []
    for source in sources_of(location, folder, reading.encoding):
        try:
            files.append(_open(source, reading, model, labels_only=labels_only))
        except EmptyFileError as error:
            empty.append((source.name, error))
    if not files:
        raise empty[0][1]
    # Any item that belongs in an empty file shows as one that only the other run has.
    return files, [resolved("empty_file", "the file has no records", at=name) for name, _ in empty]


def _open(source: Source, reading: Reading, model: str | None, *, labels_only: bool) -> File:
    if (run := read_harness(source, model)) is not None:
        return File(source, labels_of(table_of(run), reading), run)
    if labels_only:
        pieces = (without_unowned_totals(piece, reading) for piece in tables(source, reading))
        labels = scan_labels(pieces, reading)
        return File(source, labels, labels.rows)
    table = without_totals(concat(tables(source, reading)), reading)
    return File(source, labels_of(table, reading), table)


def select(location: str, reading: Reading, folder: Path, *, any_model: bool = False) -> Selection:
    """With `any_model`, several models and no `::MODEL` is not an error."""
    path, wanted = split_location(location)
    files, doubts = open_files(location, reading, folder, wanted, labels_only=wanted is not None)
    names = names_in(file.labels for file in files)
    model = None if any_model and wanted is None else choose(wanted, names, path)
    if model is not None and wanted is not None:
        if model != wanted:  # the harness readers must be given the exact name
            files, doubts = open_files(location, reading, folder, model, labels_only=True)
        kept = [(file, file.labels.of(model, file.labels.names or names)) for file in files]
        files = [_narrowed(file, keep, reading) for file, keep in kept if keep.any()]
    files = [
        replace(file, content=with_api_fields(file.content))
        if isinstance(file.content, Table)
        else file
        for file in files
    ]
    return Selection(files, model, tuple(names), doubts)


def _narrowed(file: File, keep: pl.Series, reading: Reading) -> File:
    labels = Labels(file.labels.rows.filter(keep), file.labels.models.filter(keep))
    if isinstance(file.content, Table):
        only = None if keep.all() else labels.rows.numbers
        table = without_totals(concat(tables(file.source, reading, only)), reading)
        return File(file.source, labels, table)
    frame = file.content.frame.filter(keep)
    blank = [
        column.name for column in frame if column.name.startswith(FIELD) and not column.count()
    ]
    return File(file.source, labels, replace(file.content, frame=frame.drop(blank)))


def read_whole_run(location: str, reading: Reading, folder: Path, like: Run | None = None) -> Run:
    """With `like`, the incumbent, each role, scale and direction is as it was settled there."""
    selection = select(location, reading, folder)
    files, doubts = [], []
    for file in selection.files:
        if isinstance(file.content, Table) and is_summary(file.content, reading):
            doubts.append(summary_doubt(file.content))
        else:
            files.append(file)
    if not files:
        files, doubts = selection.files, []
    contents = [(file.source, file.content, file.labels.rows) for file in files]
    parts = read_parts(contents, reading, precedent_of(like, reading))
    run = combine(parts, location, repeats=reading.repeats)
    frame = run.frame
    if "model" in frame.columns and frame["model"].has_nulls():
        frame = frame.with_columns(pl.col("model").fill_null(selection.model))
    doubts += [*selection.doubts, *skipped_files(location, folder)]
    doubts += [doubt for file in files for doubt in file.source.doubts]
    run = replace(run, frame=frame, model=selection.model, doubts=merged([*run.doubts, *doubts]))
    if like is None:
        run = without_empty_score(run)
        check_names(run, reading)
    else:
        run = spelled_like(run, like)
    return with_value_doubts(directed(run, reading, like), reading, like)
