"""Production logs as a stream of requests, counted by slice, and how well a set covers them."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from datetime import date, datetime, time, timedelta
from enum import StrEnum
from pathlib import Path

import polars as pl

from requal_tui import text
from requal_tui.comparison import (
    WHOLE,
    Axis,
    Baseline,
    Slice,
    axis_cells,
    check_slice_count,
    parse_axis,
    window_of,
)
from requal_tui.config import Reading
from requal_tui.doubts import QuestionError, ask, merged
from requal_tui.errors import BadInputError, suggest
from requal_tui.frozen import Frozen, replace
from requal_tui.runs import COUNTERS, Batch, Table, skipped_files, stream_records, timestamps
from requal_tui.runs.frame import FIELD, find_column
from requal_tui.runs.spellings import TOTALS
from requal_tui.runs.values.cells import UnreadableError

TIMESTAMP = "timestamp"
NAMING_ROLES = ("id", "input", TIMESTAMP)


Period = tuple[pl.Expr, ...]
"""The conditions that a request's timestamp must meet. With none, it needs no timestamp."""


def period_of(first: str | date | None, last: str | date | None) -> Period:
    """Return the period, with both ends included. A day with no time is the whole day, in UTC."""
    start, period = None, []
    if first is not None:
        start = _moment(str(first), "--since")
        period.append(pl.col(TIMESTAMP) >= start)
    if last is not None:
        end = _moment(str(last), "--until")
        is_a_day = ":" not in str(last) and end.time() == time()
        end += timedelta(days=1) if is_a_day else timedelta(microseconds=1)
        if start and start >= end:
            raise BadInputError(f"--since {first} is after --until {last}")
        period.append(pl.col(TIMESTAMP) < end)
    return tuple(period)


def _moment(written: str, option: str) -> datetime:
    """Return an option's date or time. Raise BadInputError if it is neither."""
    try:
        moment: datetime | None = timestamps(pl.Series([written]))[0]
    except UnreadableError as error:
        raise BadInputError(f'{option}: "{text.one_line(written, 40)}" {error}') from None
    if moment is None or moment.year == datetime.max.year:
        raise BadInputError(f"{option}: give a date such as 2026-11-03")
    return moment


class Logs(Frozen):
    location: str
    reading: Reading
    period: Period = ()
    study_columns: Mapping[str, str] = {}
    """How a study maps its runs. What names an item applies here too, where the field exists."""

    def batches(self) -> Iterator[Batch]:
        """Yield every row, whether or not it is within the period."""
        borrowed = {r: path for r, path in self.study_columns.items() if r in NAMING_ROLES}
        columns = borrowed | dict(self.reading.columns)
        if skipped := skipped_files(self.location, Path()):  # they would skew the traffic's mix
            raise QuestionError(merged(skipped))
        for batch in stream_records(self.location, replace(self.reading, columns=columns)):
            ask(doubt for doubt in batch.run.doubts if doubt.kind == "totals")
            if self.period and (stamp := columns.get(TIMESTAMP)):
                _require_dates(batch.table, stamp)
            yield batch


def _require_dates(table: Table, path: str) -> None:
    """Raise BadInputError for a date that cannot be read. It may be within the period, so it cannot
    just be left out."""
    table, name = table.reach(path)
    if name is None:
        return
    try:
        timestamps(table.columns[name])
    except UnreadableError as error:
        value = text.one_line(table.columns[name][error.row] or "", 40)
        place = f"{table.place(error.row)}: {text.one_line(name)}"
        raise BadInputError(f'{place}: "{value}" {error}', values=[f'"{value}"']) from None


def _resolved(logs: Logs, specs: Sequence[str]) -> tuple[Logs, list[Axis]]:
    """Return the logs with their timestamp's field fixed, and the axes that `specs` spell.

    It reads until every field has turned up, which is nearly always in the first batch.
    """
    columns, origins, mapped = dict[str, None](), dict[str, str](), {TOTALS}
    problem = "no records"
    for batch in logs.batches():
        columns |= dict.fromkeys(batch.frame.columns)
        origins = {**batch.run.origins, **origins}
        mapped |= batch.run.mapped
        try:
            for role, path in logs.reading.columns.items():
                if role not in mapped:
                    choices = suggest(path, batch.table.columns)
                    raise BadInputError(f'no field "{path}" for {role}; {choices}')
            axes = [parse_axis(spec, columns) for spec in specs]
        except BadInputError as error:
            problem = str(error)
            continue
        if not logs.period:
            return logs, axes
        if TIMESTAMP in origins:
            # Once it is named, a date that cannot be read is an error and not a gap.
            named = {TIMESTAMP: origins[TIMESTAMP], **logs.reading.columns}
            return replace(logs, reading=replace(logs.reading, columns=named)), axes
        problem = (
            "--since and --until need a timestamp; name its field with --column timestamp=FIELD"
        )
        problem += next((f"\n{d}" for d in batch.run.doubts if d.kind == "unreadable"), "")
    raise BadInputError(f"{logs.location}: {problem}")


class LogCounts:
    """The requests in some logs, counted by slice as they are read. Retries and repeats are not."""

    def __init__(self, logs: Logs, specs: Sequence[str]) -> None:
        self.logs, self.axes = _resolved(logs, specs)
        self.requests = self.outside = 0
        self.undated = 0
        """Left out, since they cannot be shown to be within the period."""
        self.days: set[date] = set()
        self._spelled = [Counter[str]() for _ in specs]

    @property
    def window(self) -> str | None:
        return f"{min(self.days)}/{max(self.days)}" if self.days else None

    def counts(self, axis: int) -> dict[str, int]:
        """Return the requests in each slice of the axis at this position, busiest first, each
        under its commonest spelling."""
        names: dict[str, str] = {}
        totals = Counter[str]()
        for name, count in sorted(self._spelled[axis].items(), key=_busiest):
            totals[names.setdefault(text.fold(name), name)] += count
        return dict(sorted(totals.items(), key=_busiest))

    def read(self) -> Iterator[tuple[Batch, pl.Series, list[pl.DataFrame]]]:
        """Yield each batch, the rows that count and, for each axis, the `row` and folded `slice`
        of each. Raise BadInputError after the last if none counted."""
        for batch in self.logs.batches():
            frame = batch.frame.with_row_index("row")
            frame = frame.filter(
                True, *(pl.col(c).fill_null(1) <= 1 for c in COUNTERS if c in frame)
            )
            if self.logs.period:
                frame = self._within_period(frame)
            self.requests += frame.height
            if TIMESTAMP in frame:
                self.days.update(frame[TIMESTAMP].drop_nulls().dt.date().unique())
            yield batch, frame["row"], [self._count(axis, frame) for axis in range(len(self.axes))]
        if not self.requests:
            cause = "is within --since and --until" if self.logs.period else "is a first attempt"
            raise BadInputError(f"{self.logs.location}: no request {cause}")

    def _within_period(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Return the rows within the period, and count those that are left out."""
        dated = frame.drop_nulls(TIMESTAMP) if TIMESTAMP in frame else frame.clear()
        kept = dated.filter(self.logs.period) if dated.height else dated
        self.undated += frame.height - dated.height
        self.outside += dated.height - kept.height
        return kept

    def _count(self, position: int, frame: pl.DataFrame) -> pl.DataFrame:
        """Count the rows on the axis at this position, and return the `row` and folded `slice` of
        each."""
        axis, spelled = self.axes[position], self._spelled[position]
        for column in (facet.column for facet in axis.facets if facet.column not in frame):
            # Some rows may lack a field, and another file may spell it another way.
            alike = find_column(column.removeprefix(FIELD), frame.columns)
            frame = frame.with_columns(**{column: alike or pl.lit(None, pl.String)})
        cells = axis_cells(frame, axis, [])
        names = cells.select(pl.concat_str(pl.exclude("item"), separator="/")).to_series()
        found = dict(names.value_counts().iter_rows())
        spelled.update(found)
        check_slice_count(len(spelled), axis.name)
        folded = names.replace({name: text.fold(name) for name in found})
        return pl.DataFrame({"row": frame["row"].gather(cells["item"]), "slice": folded})


def cell_names(piece: Slice) -> list[str]:
    """Return the folded names under which the logs count a slice: several, if it was merged."""
    return [text.fold(part.value) for part in piece.members]


def _busiest(entry: tuple[str, int]) -> tuple[int, str]:
    return -entry[1], entry[0]


class Cover(StrEnum):
    COVERED = "covered"
    MISSING = "missing"
    UNDER_SAMPLED = "under-sampled"
    NO_TRAFFIC = "no traffic"


class Share(Frozen):
    name: str
    items: int
    item_share: float
    requests: int
    traffic_share: float
    standing: Cover


class AxisCoverage(Frozen):
    axis: str
    missing_share: float
    under_sampled_share: float
    slices: list[Share]
    """Busiest first, with any traffic that no slice covers."""


class Coverage(Frozen):
    """How the items cover the traffic in the logs."""

    requests: int
    window: str | None
    """Of the traffic."""
    set_drawn: date | None
    """The last day of the set's own window."""
    age_days: int | None
    """From then to the traffic's last day or, if the traffic has no dates, to today."""
    axes: list[AxisCoverage]

    @property
    def traffic_shares(self) -> dict[str, float]:
        """Those of the set's slices, by key."""
        return {s.name: s.traffic_share for axis in self.axes for s in axis.slices if s.items}

    @property
    def sentences(self) -> list[str]:
        said = [
            f"By {axis.axis}, {text.percent(axis.missing_share)} of the traffic is in no slice of "
            f"the set, and {text.percent(axis.under_sampled_share)} in under-sampled ones."
            for axis in self.axes
        ] or ["The study has no slices to compare with the traffic."]
        if self.age_days is None:
            return [*said, "The set's age is not known: set `window` in requal.toml."]
        until = "at the end of this traffic" if self.window else "today"
        days = text.counted(self.age_days, "day")
        return [*said, f"The set is {days} old {until}; its window ends on {self.set_drawn}."]


def coverage(baseline: Baseline, logs: Logs) -> Coverage:
    """Return how the baseline's items cover the traffic in these logs."""
    slicing = baseline.slicing
    traffic = LogCounts(logs, [axis.spec for axis in slicing.axes])
    for _ in traffic.read():
        pass
    axes = [_on_axis(baseline, traffic, position) for position in range(len(slicing.axes))]
    drawn = _last_day(baseline)
    age = max(0, (max(traffic.days, default=date.today()) - drawn).days) if drawn else None
    return Coverage(traffic.requests, traffic.window, drawn, age, axes)


def _on_axis(baseline: Baseline, traffic: LogCounts, position: int) -> AxisCoverage:
    """Return the coverage of the axis at this position, with any traffic that it lacks."""
    slicing = baseline.slicing
    axis, sizes = slicing.axes[position].name, slicing.sizes
    left = {text.fold(name): (name, count) for name, count in traffic.counts(position).items()}
    rows = []
    for piece in slicing.judged:
        if piece.axis == axis:
            requests = sum(left.pop(cell, ("", 0))[1] for cell in cell_names(piece))
            rows.append((piece.key, sizes[piece], requests))
    rows += [(name, 0, count) for name, count in left.values()]
    return axis_coverage(axis, rows, sizes[WHOLE], traffic.requests)


def axis_coverage(
    axis: str, rows: Sequence[tuple[str, int, int]], items: int, requests: int
) -> AxisCoverage:
    """Return the coverage of slices with these names, items and requests. One is under-sampled
    with less than half its traffic's share of the items.

    Where slices overlap, their counts add up to more than all the `items` and `requests`.
    """
    _, sizes, counts = zip(*rows, strict=True)
    all_sizes, all_counts, shares, found = sum(sizes), sum(counts), [], Counter[Cover]()
    for name, n, count in sorted(rows, key=lambda row: (-row[2], row[0])):
        is_thin = 2 * n * all_counts < count * all_sizes
        standing = Cover.UNDER_SAMPLED if is_thin else Cover.COVERED
        if not (n and count):
            standing = Cover.NO_TRAFFIC if n else Cover.MISSING
        found[standing] += count
        shares.append(Share(name, n, n / items, count, count / requests, standing))
    missing, thin = found[Cover.MISSING], found[Cover.UNDER_SAMPLED]
    return AxisCoverage(axis, missing / all_counts, thin / all_counts, shares)


def _last_day(baseline: Baseline) -> date | None:
    """Return the last day of the set's window, by the study's word or else its runs' dates."""
    try:
        return date.fromisoformat((baseline.settings.window or "").rpartition("/")[2].strip()[:10])
    except ValueError:
        window = baseline.listed and window_of(baseline.listed)
        window = window or window_of(baseline.incumbent.run)
        return window.last if window else None
