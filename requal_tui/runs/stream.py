"""Logs larger than memory, a batch of rows at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from requal_tui.config.reading import Reading
from requal_tui.errors import BadInputError
from requal_tui.runs.containers.formats import EmptyFileError, tables
from requal_tui.runs.containers.source import Source
from requal_tui.runs.files.combine import COUNTERS, FILE, from_one
from requal_tui.runs.files.locations import model_of, skipped_files, sources_of, split_location
from requal_tui.runs.frame import CHECK, ROLES, Run
from requal_tui.runs.layout import Layout, Records
from requal_tui.runs.load import read_whole_run
from requal_tui.runs.messages import with_api_fields
from requal_tui.runs.roles.assign import check_keys, find_model
from requal_tui.runs.roles.build import build
from requal_tui.runs.roles.direction import directed
from requal_tui.runs.roles.plausibility import error_doubts
from requal_tui.runs.roles.settle import NO_PRECEDENT, settle
from requal_tui.runs.rows.models import choose, names_in, rows_of
from requal_tui.runs.rows.totals import without_totals
from requal_tui.runs.sources import read_source
from requal_tui.runs.spellings import RESULT_ROLES
from requal_tui.runs.table import Table, blanks, concat
from requal_tui.runs.values.conditions import conditions_of
from requal_tui.runs.values.where import for_items


@dataclass(frozen=True, slots=True)
class Batch:
    """Consecutive rows. Ids may repeat or be absent, and so may a field that these rows lack."""

    run: Run
    table: Table

    @property
    def frame(self) -> pl.DataFrame:
        return self.run.frame

    def rows(self, indices: Sequence[int]) -> list[str | dict[str, Any]]:
        """These rows of `frame` as the file has them: a line of JSONL, or else a record."""
        assert self.table.original
        return [self.table.original(self.table.numbers[index]) for index in indices]


def stream_records(location: str, reading: Reading, *, folder: Path = Path()) -> Iterator[Batch]:
    """All rows, of whatever model unless `::MODEL` names one.

    A JSON document is read whole. So is a harness's file, whose records are the frame's rows.
    """
    check_keys(reading)
    sources = sources_of(location, folder, reading.encoding)
    path, wanted = split_location(location)[0], model_of(location, sources)
    if read_source(sources[0], wanted) is not None:
        yield _whole(read_whole_run(location, reading, folder))
        return
    skipped = skipped_files(location, folder)
    models = [_models(source, reading) if wanted else [] for source in sources]
    everywhere = list(dict.fromkeys(name for names in models for name in names))
    model = choose(wanted, everywhere, path) if wanted else None
    for source, names in zip(sources, models, strict=True):
        pieces = _tables(source, reading, may_be_empty=len(sources) > 1)
        pieces = (for_items(piece, reading) for piece in pieces)
        if model is not None:
            owners = names or everywhere
            pieces = (p.filter(rows_of(p, reading, model, owners)) for p in pieces)
        for batch in _batches(pieces, reading):
            frame = batch.frame
            if len(sources) > 1 and FILE not in frame.columns:
                frame = frame.with_columns(pl.lit(source.plain_name.stem).alias(FILE))
            doubts = (*batch.run.doubts, *source.doubts, *skipped)
            yield replace(batch, run=replace(batch.run, frame=frame, model=model, doubts=doubts))


def _whole(run: Run) -> Batch:
    numbers = pl.int_range(run.frame.height, eager=True)
    table = Table({}, numbers, run.source, run.format, original=partial(run.frame.row, named=True))
    return Batch(run, table)


def _tables(source: Source, reading: Reading, *, may_be_empty: bool) -> Iterator[Table]:
    try:
        yield from tables(source, reading)
    except EmptyFileError:
        if not may_be_empty:
            raise


def _models(source: Source, reading: Reading) -> list[str]:
    pieces = _tables(source, reading, may_be_empty=True)
    return names_in(find_model(piece, reading) for piece in pieces)


def _batches(pieces: Iterator[Table], reading: Reading) -> Iterator[Batch]:
    """The layout is settled on the first batch. A later one only adds the roles of new fields."""
    from_zero: dict[str, bool] = {}
    like, known = NO_PRECEDENT, set[str]()
    layout: Layout = {}
    needed = unseen = _result_fields(reading)
    for piece in (without_totals(each, reading) for each in pieces if len(each)):
        table = with_api_fields(concat([piece]))
        absent = {path for path in needed if table.reach(path)[1] is None}
        records = Records(table.with_columns(dict.fromkeys(sorted(absent), blanks(len(table)))))
        said = {name for name, column in table.columns.items() if (column != "").any()}
        if not known or said - known or reading.columns.keys() - layout.keys():
            known |= said
            layout, doubts = settle(records, reading, like)
            like = like.extended({role: c for role, c in layout.items() if c.path in known})
        run = build(records, layout, reading, need_id=False)
        frame, unseen = run.frame, unseen & absent
        # A stretch of failed requests has no results, though the log as a whole does.
        # Likewise, a stretch of sound ones has no errors.
        has_answers = "error" not in frame or frame["error"].has_nulls()
        if has_answers and unseen - {reading.columns.get("error")}:
            whole = Records(table)  # which is refused for the field that it lacks
            build(whole, settle(whole, reading)[0], reading, need_id=False)
        for name in COUNTERS:
            if name not in frame.columns:
                continue
            zeros = frame[name] == 0
            if from_zero.setdefault(name, zeros.any()) < zeros.any():
                raise BadInputError(
                    f"{piece.place(zeros.arg_true()[0])}: this {name} is 0, "
                    "but the rows before it count from 1"
                )
            frame = frame.with_columns(from_one(frame[name], from_zero=from_zero[name]))
        mapped = frozenset(role for role in run.mapped if reading.columns[role] not in absent)
        raised = (*run.doubts, *doubts, *error_doubts(run))
        run = replace(run, frame=frame, mapped=mapped, doubts=raised)
        yield Batch(directed(run, reading), piece)


def _result_fields(reading: Reading) -> set[str]:
    """The fields without which a table is refused."""
    columns = reading.columns.items()
    mapped = {path for role, path in columns if role in RESULT_ROLES or role.startswith(CHECK)}
    tested = {condition.field for condition in conditions_of(reading).values()}
    return (mapped | (tested - set(ROLES))) - {""}
