"""From a location to the rows of one model in each of its files, and on to a run."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from requal_tui.config.reading import Reading
from requal_tui.doubts import Doubt, merged, resolved
from requal_tui.errors import BadInputError
from requal_tui.runs.containers.bundle import Bundle, bundled
from requal_tui.runs.containers.formats import EmptyFileError, tables
from requal_tui.runs.containers.side_by_side import one_side, sides_of
from requal_tui.runs.containers.source import Source
from requal_tui.runs.containers.workbook import NAMES_NO_MODEL, sheet_names
from requal_tui.runs.files.combine import combine
from requal_tui.runs.files.listings import with_listing
from requal_tui.runs.files.locations import model_of, skipped_files, sources_of, split_location
from requal_tui.runs.files.parts import read_parts
from requal_tui.runs.files.scans import remembered
from requal_tui.runs.frame import FIELD, Run
from requal_tui.runs.messages import with_api_fields
from requal_tui.runs.roles.assign import check_keys
from requal_tui.runs.roles.direction import check_names, directed
from requal_tui.runs.roles.override import table_of
from requal_tui.runs.roles.plausibility import spelled_like, with_value_doubts, without_empty_score
from requal_tui.runs.roles.precedent import precedent_of
from requal_tui.runs.rows.models import Labels, choose, labels_of, names_in, scan_labels
from requal_tui.runs.rows.summaries import is_summary, summary_doubt
from requal_tui.runs.rows.totals import without_totals, without_unowned_totals
from requal_tui.runs.sources import read_harness
from requal_tui.runs.table import Table, concat, sharing
from requal_tui.runs.values.where import meeting, rule_doubts
from requal_tui.text import listed, one_line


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
    sources: list[Source],
    reading: Reading,
    model: str | None,
    *,
    labels_only: bool,
    like: Run | None = None,
) -> tuple[list[File], list[Doubt]]:
    """The files that have records, and a doubt on each that has none."""
    check_keys(reading)
    files, empty = [], []
    for source in _together(sources, reading, model):
        try:
            files.append(_open(source, reading, model, like, labels_only=labels_only))
        except EmptyFileError as error:
            empty.append((source.name, error))
    if not files:
        raise empty[0][1]
    # Any item that belongs in an empty file shows as one that only the other run has.
    return files, [resolved("empty_file", "the file has no records", at=name) for name, _ in empty]


def _together(sources: list[Source], reading: Reading, model: str | None) -> Iterator[Source]:
    """A bundle's files have the same keys, so the first shows whether a harness wrote them."""
    for source in bundled(sources, reading):
        if isinstance(source, Bundle) and read_harness(source.members[0], model) is not None:
            yield from source.members
        else:
            yield source


def _open(
    source: Source, reading: Reading, model: str | None, like: Run | None, *, labels_only: bool
) -> File:
    if not isinstance(source, Bundle) and (run := read_harness(source, model)) is not None:
        if reading.where:
            keep, notes = meeting(table_of(run), reading)
            if not keep.any():
                raise EmptyFileError(f"{source.name}: no row meets --where")
            run = replace(run, frame=run.frame.filter(keep), doubts=(*run.doubts, *notes))
        return File(source, labels_of(table_of(run), reading), run)
    if labels_only:
        pieces = (without_unowned_totals(piece, reading) for piece in tables(source, reading))
        labels = remembered(source, reading, lambda: scan_labels(pieces, reading))
        return File(source, labels, labels.rows)
    table = without_totals(concat(sharing(tables(source, reading), like)), reading)
    return File(source, labels_of(table, reading), table)


def select(
    location: str,
    reading: Reading,
    folder: Path,
    *,
    any_model: bool = False,
    like: Run | None = None,
) -> Selection:
    """With `any_model`, several models and no `::MODEL` is not an error."""
    sources = sources_of(location, folder, reading.encoding)
    path, wanted = split_location(location)[0], model_of(location, sources)
    files, doubts = open_files(sources, reading, wanted, labels_only=wanted is not None, like=like)
    names = names_in(file.labels for file in files)
    if wanted is not None and not names:
        files, model, names = _one_side(files, reading, wanted, path)
        wanted = None
    else:
        model = None if any_model and wanted is None else choose(wanted, names, path)
    if model is None and (sheet := sources[0].sheet) and not NAMES_NO_MODEL.fullmatch(sheet):
        model = sheet
    if model is not None and wanted is not None:
        if model != wanted:  # the harness readers must be given the exact name
            files, doubts = open_files(sources, reading, model, labels_only=True)
        kept = [(file, file.labels.of(model, file.labels.names or names)) for file in files]
        files = [_narrowed(file, keep, reading) for file, keep in kept if keep.any()]
    files = [
        replace(file, content=with_api_fields(file.content))
        if isinstance(file.content, Table)
        else file
        for file in files
    ]
    return Selection(files, model, tuple(names), doubts)


def _whole_table(source: Source, reading: Reading, only: pl.Series | None = None) -> Table:
    return without_totals(concat(tables(source, reading, only)), reading)


def _one_side(
    files: list[File], reading: Reading, wanted: str, path: str
) -> tuple[list[File], str | None, list[str]]:
    """Where no row names a model, the columns may: that model's, its name, and all the names."""
    held = [(f, _whole_table(f.source, reading)) for f in files if isinstance(f.content, Table)]
    sides = [sides_of(table.columns, reading) for _, table in held]
    names = list(dict.fromkeys(name for side in sides for name in side))
    if not names and (sheets := sheet_names(files[0].source)) and not files[0].source.sheet:
        raise no_such_sheet(path, wanted, sheets)
    model = choose(wanted, names, path) or wanted
    kept = []
    for (file, table), side in zip(held, sides, strict=True):
        if model in side:
            kept.append(replace(file, content=one_side(table, side, model)))
        elif not is_summary(table, reading):
            raise BadInputError(f'{table.name}: has no columns for "{one_line(model)}"')
    return kept, model, names


def no_such_sheet(path: str, wanted: str, sheets: list[str]) -> BadInputError:
    names = listed([*map(one_line, sheets)], 20)
    return BadInputError(f'{path} has no sheet "{one_line(wanted)}", only {names}')


def _narrowed(file: File, keep: pl.Series, reading: Reading) -> File:
    labels = Labels(file.labels.rows.filter(keep), file.labels.models.filter(keep))
    if isinstance(file.content, Table):
        only = None if keep.all() else labels.rows.numbers
        table = _whole_table(file.source, reading, only)
        return File(file.source, labels, table)
    frame = file.content.frame.filter(keep)
    blank = [
        column.name for column in frame if column.name.startswith(FIELD) and not column.count()
    ]
    return File(file.source, labels, replace(file.content, frame=frame.drop(blank)))


def read_whole_run(location: str, reading: Reading, folder: Path, like: Run | None = None) -> Run:
    """With `like`, the incumbent, each role, scale and direction is as it was settled there."""
    selection = select(location, reading, folder, like=like)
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
    run = with_listing(run, parts, like, filtered=bool(reading.where))
    doubts += rule_doubts(run, reading)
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
