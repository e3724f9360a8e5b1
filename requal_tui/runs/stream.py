"""Reading logs that may be larger than memory, a batch of rows at a time."""

from collections.abc import Iterator
from contextlib import nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from requal_tui.config import Reading
from requal_tui.errors import BadInputError
from requal_tui.frozen import Frozen, replace
from requal_tui.runs.containers.formats import EmptyFileError, tables
from requal_tui.runs.containers.source import Source
from requal_tui.runs.files.combine import COUNTERS, FILE, from_one
from requal_tui.runs.files.locations import (
    locate,
    skipped_files,
    split_location,
)
from requal_tui.runs.frame import CHECK, ROLES, Run, blanks
from requal_tui.runs.load import read_whole
from requal_tui.runs.roles.assign import find_model
from requal_tui.runs.roles.build import build
from requal_tui.runs.roles.plausibility import directed, error_doubts
from requal_tui.runs.roles.settle import Precedent, settle
from requal_tui.runs.rows.models import choose, names_in, rows_of
from requal_tui.runs.rows.totals import without_totals
from requal_tui.runs.sources import read_source
from requal_tui.runs.spellings import RESULT_ROLES
from requal_tui.runs.steps import with_api_fields
from requal_tui.runs.table import Layout, Records, Table, concat
from requal_tui.runs.values.conditions import rule_doubts, tested_fields

BATCH_ROWS = 100_000


class Batch(Frozen):
    """Consecutive rows. Ids may repeat or be absent, and so may a field that these rows lack."""

    run: Run
    table: Table

    @property
    def frame(self) -> pl.DataFrame:
        """The run's frame."""
        return self.run.frame

    def rows(self, indices: list[int]) -> list[str | dict[str, Any]]:
        """Return these rows of `frame` as the file has them: a line of JSONL, or else a record."""
        assert self.table.original
        return list(map(self.table.original, self.table.numbers.gather(indices)))


def stream_records(location: str, reading: Reading, *, folder: Path = Path()) -> Iterator[Batch]:
    """Yield the rows of logs that may be larger than memory: all, unless `::MODEL` names one.

    A JSON document is read whole. So is a harness's file, whose records are the frame's rows.
    """
    sources, model = locate(location, folder, reading)
    if read_source(sources[0], model):
        run = read_whole(location, reading, folder)
        numbers = pl.int_range(run.frame.height, eager=True)
        table = Table({}, numbers, location, "", original=partial(run.frame.row, named=True))
        yield Batch(run.with_doubts(*rule_doubts(run, reading)), table)
        return
    skipped = skipped_files(location, folder)

    def pieces(source: Source) -> Iterator[Table]:
        with suppress(EmptyFileError) if sources[1:] else nullcontext():
            for piece in tables(source, reading, most_rows=BATCH_ROWS):
                yield piece.with_doubts(*source.doubts, *skipped)

    named = {s: names_in(find_model(p, reading) for p in pieces(s)) for s in sources if model}
    everywhere = list({name: None for names in named.values() for name in names})
    model = choose(model, everywhere, split_location(location)[0])
    for source in sources:
        own = pieces(source)
        if model:
            own = (rows_of(p, reading, model, named[source] or everywhere) for p in own)
        for run, piece in _batches(own, reading):
            frame = run.frame
            if sources[1:] and FILE not in frame:
                frame = frame.with_columns(pl.lit(source.plain_name.stem).alias(FILE))
            yield Batch(replace(run, frame=frame, model=model), piece)


def _batches(pieces: Iterator[Table], reading: Reading) -> Iterator[tuple[Run, Table]]:
    """The layout is settled on the first batch. A later one only adds the roles of new fields."""
    # The fields without which a table is refused.
    needed = set(tested_fields(reading)).difference(ROLES)
    for role, path in reading.columns.items():
        if path and (role in RESULT_ROLES or role.startswith(CHECK)):
            needed.add(path)
    unseen = needed
    like, known, from_zero = Precedent(), set[str](), dict[str, bool]()
    layout: Layout = {}
    for piece in filter(None, pieces):
        piece = without_totals(piece, reading)
        table = with_api_fields(concat([piece]))
        absent = {path for path in needed if table.reach(path)[1] is None}
        records = Records(table.with_columns(dict.fromkeys(sorted(absent), blanks(len(table)))))
        said = {name for name, column in table.columns.items() if (column != "").any()}
        if not known or said - known or reading.columns.keys() - layout:
            known |= said
            layout, doubts = settle(records, reading, like)
            like.extend({role: place for role, place in layout.items() if place.path in known})
        run = build(records, layout, reading, need_id=False)
        frame, unseen = run.frame, unseen & absent
        # A stretch of failed requests has no results, though the log as a whole does.
        # Likewise, a stretch of sound ones has no errors.
        if run.column("error").has_nulls() and unseen - {reading.columns.get("error")}:
            whole = Records(table)  # which is refused for the field that it lacks
            build(whole, settle(whole, reading)[0], reading, need_id=False)
        for name in (name for name in COUNTERS if name in run.frame):
            zero = frame[name].index_of(0)
            if not from_zero.setdefault(name, zero is not None) and zero is not None:
                raise BadInputError(
                    f"{piece.place(zero)}: this {name} is 0, but the rows before it count from 1"
                )
            frame = frame.with_columns(from_one(frame[name], from_zero=from_zero[name]))
        found = frozenset(role for role in run.mapped if reading.columns[role] not in absent)
        run = replace(run, frame=frame, mapped=found).with_doubts(*doubts, *error_doubts(run))
        yield directed(run, reading), piece
