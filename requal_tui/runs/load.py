"""Reading a location: its run, its items, its models, its fields, or a batch of it at a time.

A location is a file, a folder or a glob, relative to `folder`, with an optional `::MODEL` or
`::SHEET`. An `InMemory` is a location too. Whatever cannot be read raises BadInputError.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from requal_tui.config import Reading, Settings
from requal_tui.doubts import merged
from requal_tui.errors import BadInputError
from requal_tui.frozen import Frozen, replace
from requal_tui.runs.containers.formats import EmptyFileError, sheet_names, tables
from requal_tui.runs.containers.source import Source
from requal_tui.runs.files.combine import COUNTERS, FILE, combine, from_one, run_of
from requal_tui.runs.files.locations import (
    check_sheet,
    locate,
    skipped_files,
    sources_of,
    split_location,
    unchanged_while_read,
)
from requal_tui.runs.files.selection import RunFiles, choose, names_in, offered, rows_of
from requal_tui.runs.frame import CHECK, ROLES, Run, blanks
from requal_tui.runs.roles.assign import EXAMPLE_ROWS, plain_roles
from requal_tui.runs.roles.build import build
from requal_tui.runs.roles.draft import RunDraft
from requal_tui.runs.roles.hints import MappingError
from requal_tui.runs.roles.plausibility import directed, error_doubts, examined
from requal_tui.runs.roles.settle import Precedent, settle
from requal_tui.runs.rows.exported import as_items
from requal_tui.runs.rows.totals import without_totals
from requal_tui.runs.sources import read_source
from requal_tui.runs.spellings import RESULT_ROLES, SPELLINGS
from requal_tui.runs.steps import with_api_fields, with_steps
from requal_tui.runs.table import Layout, Records, Table, column_of, concat, filled
from requal_tui.runs.values.conditions import meeting, rule_doubts, tested_fields, with_own_rules

EXAMPLES = 3
BATCH_ROWS = 100_000


def read_run(
    location: str, reading: Reading, folder: Path = Path(), *, like: Run | None = None
) -> Run:
    """Return one model's results. With `::MODEL`, other models' rows affect nothing in them.

    A candidate is read `like` the incumbent, and raises a doubt wherever it does not fit.
    """
    with unchanged_while_read(location, folder):
        try:
            run = _read_whole(location, reading, folder, like)
        except EmptyFileError as error:
            try:  # a --where rule may be about a field that only the items have
                unfiltered = RunFiles(location, replace(reading, where=()), folder)
                files = unfiltered.records(any_model=True)
                own = with_own_rules([file.table for file in files.values()], reading)
                run = _read_whole(location, own, folder, like)
            except BadInputError:
                raise error from None
    return with_steps(run.with_doubts(*rule_doubts(run, reading)), reading)


def _read_whole(location: str, reading: Reading, folder: Path, like: Run | None) -> Run:
    """Return the run as `read_run` does, but with no steps, and no doubts about --where."""
    selection = RunFiles(location, reading, folder)
    run = run_of(selection.records(), location, reading, like)
    frame, model = run.frame, selection.model
    if "model" in frame and model:
        frame = frame.with_columns(frame["model"].fill_null(model))
    doubts = merged([*run.doubts, *selection.doubts, *skipped_files(location, folder)])
    return examined(replace(run, frame=frame, model=model, doubts=doubts), reading, like)


def read_items(location: str, reading: Reading, folder: Path = Path()) -> Run:
    """Return inputs, labels and axes, a row for each id."""
    files, unfiltered = {}, replace(reading, where=())
    with unchanged_while_read(location, folder):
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


def models_in(location: str, reading: Reading, folder: Path = Path()) -> tuple[str, ...]:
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
    from requal_tui.runs.sources import providers

    return providers.read_reply(body)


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
            found = filled(column.drop_nulls()[:EXAMPLE_ROWS]).drop_nulls()
            examples = found.unique(maintain_order=True)[:EXAMPLES]
            fields.setdefault(name, () if is_mixed else tuple(examples))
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


def table_and_roles(
    location: str, reading: Reading, folder: Path
) -> tuple[Table, dict[str, str], list[str]]:
    """Return a run's records as text, the field found for each role, and the models they name.

    Unlike `read_run`, it does not mind ids or results that cannot be used.
    """
    selection = RunFiles(location, reading, folder)
    first, *others = selection.records(any_model=True).values()
    table = concat(file.table for file in (*others, first)) if others else first.table
    records = replace(first, table=table)
    try:
        draft = RunDraft(records, settle(records, reading)[0], reading, Precedent())
    except BadInputError:
        return table, plain_roles(table), selection.models
    return draft.table, draft.paths, selection.models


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


def stream_records(location: str, reading: Reading, folder: Path = Path()) -> Iterator[Batch]:
    """Yield the rows of logs that may be larger than memory: all, unless `::MODEL` names one.

    A JSON document is read whole. So is a harness's file, whose records are the frame's rows.
    """
    sources, model = locate(location, folder, reading)
    if read_source(sources[0], model):
        run = _read_whole(location, reading, folder, None)
        numbers = pl.int_range(run.frame.height, eager=True)
        table = Table({}, numbers, location, "", original=partial(run.frame.row, named=True))
        yield Batch(run.with_doubts(*rule_doubts(run, reading)), table)
        return
    skipped = skipped_files(location, folder)

    def pieces(source: Source) -> Iterator[Table]:
        with suppress(EmptyFileError) if sources[1:] else nullcontext():
            for piece in tables(source, reading, most_rows=BATCH_ROWS):
                yield piece.with_doubts(*source.doubts, *skipped)

    named = {s: names_in(pieces(s), reading) for s in sources if model}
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
    """Yield each piece of one file as a run, beside the piece itself.

    The layout is settled on the first piece. A later one only adds the roles of new fields.
    """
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
        for name in (name for name in COUNTERS if name in frame):
            zero = frame[name].index_of(0)
            if not from_zero.setdefault(name, zero is not None) and zero is not None:
                raise BadInputError(
                    f"{piece.place(zero)}: this {name} is 0, but the rows before it count from 1"
                )
            frame = frame.with_columns(from_one(frame[name], from_zero=from_zero[name]))
        found = frozenset(role for role in run.mapped if reading.columns[role] not in absent)
        run = replace(run, frame=frame, mapped=found).with_doubts(*doubts, *error_doubts(run))
        yield directed(run, reading), piece
