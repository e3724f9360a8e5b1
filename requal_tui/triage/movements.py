"""The scores that fell and the measures that moved, each once and the largest first."""

from collections.abc import Iterator

from requal_tui.comparison import MEDIAN, OVERALL, TIE, WHOLE, OperationalRow, Row, Unit
from requal_tui.frozen import replace
from requal_tui.grouping import grouped
from requal_tui.result import Result
from requal_tui.triage.requests import lost_with, mask_of

NOTABLE = 0.1
"""The size from which a change that has no limit is worth a place in the answers."""

FEWEST_FOR_A_MEDIAN = 20


def falls(result: Result) -> list[Row]:
    """Return the total and the slices that fell, then each requirement that fell elsewhere."""
    fallen = result.regressions
    rows = [row for row in fallen if row.requirement == OVERALL and not result.has_no_total]
    explained = {row.slice for row in rows} - {WHOLE}
    parts = grouped((row for row in fallen if row.requirement != OVERALL), lambda r: r.requirement)
    named = (_where_it_fell(own, result) for own in parts.values() if result.rubric.distinct_parts)
    rows.sort(key=lambda row: row.slice is not WHOLE)
    apart = (row for row in named if not (row.slice in explained and _fell_with_total(row, result)))
    return [*rows, *apart]


def _fell_with_total(row: Row, result: Result) -> bool:
    """Whether a requirement's drop is mostly on items whose overall score fell."""
    if not result.rubric.recorded_overall:
        return True
    items = mask_of(result.comparison, row.slice)
    return 2 * lost_with(result.comparison, items, row.requirement, OVERALL) >= -row.change * row.n


def _where_it_fell(rows: list[Row], result: Result) -> Row:
    """Return one requirement's worst slice if the rest fell far less, and else the whole set."""
    whole = next((row for row in rows if row.slice is WHOLE), None)
    worst = next((row for row in rows if row is not whole), rows[0])
    if whole is None:
        return worst
    own = worst.n * worst.change
    elsewhere = whole.n * whole.change - own
    is_spread = elsewhere < max(own, (whole.n - worst.n) * worst.change / 2) - TIE
    return whole if is_spread or result.has_no_total else worst


def _least_rise(row: OperationalRow) -> float:
    """Return the low end of its change, or else the gap between the runs' intervals."""
    old, new = row.incumbent, row.candidate
    if row.delta and row.delta.low is not None:
        return row.delta.low
    if not (old and new):
        return 0
    if new.low and old.high:
        return new.low - old.high
    # With clusters or repeats a percentile has no interval, but a doubled median is no accident.
    is_steady = row.metric == MEDIAN and row.n >= FEWEST_FOR_A_MEDIAN
    return max(0, new.value - 2 * old.value) if is_steady else 0


def has_moved(row: OperationalRow) -> bool:
    """Whether it moved by more than noise, either way."""
    high = row.delta.high if row.delta else None
    turned = replace(row, incumbent=row.candidate, candidate=row.incumbent, delta=None)
    return _least_rise(row) > 0 or (_least_rise(turned) > 0 if high is None else high < 0)


def rise(row: OperationalRow) -> float:
    """Return how much a measure clearly rose, from 0 to 1."""
    if not (row.delta and row.candidate and _least_rise(row) > 0):
        return 0
    if row.unit is Unit.MILLISECONDS:
        return row.delta.value / row.candidate.value / 2
    if row.unit is Unit.RATE:
        return min(1, 0.05 + 5 * row.delta.value)
    return row.delta.value / (1 + row.delta.value)


def moved_measures(result: Result) -> Iterator[OperationalRow]:
    """Return the whole set's measures that moved, the largest rise first.

    One percentile stands for latency. A weighted one has no interval, so a slice's may.
    """
    every = result.comparison.operational
    weighted = {row.metric for row in every if row.mix and row.unit is Unit.MILLISECONDS}
    whole = (row for row in every if row.slice is WHOLE or row.metric in weighted)
    rows = sorted(filter(has_moved, whole), key=rise, reverse=True)
    latencies = [row for row in rows if row.unit is Unit.MILLISECONDS]
    return (row for row in rows if row not in latencies[1:])


def notable_rises(result: Result) -> list[OperationalRow]:
    """Return the rises worth naming. More tokens, turns or calls are no harm in themselves."""
    harms = (row for row in moved_measures(result) if row.unit not in (Unit.TOKENS, Unit.COUNT))
    return [row for row in harms if rise(row) >= NOTABLE]


def slices_standing_out(result: Result) -> list[OperationalRow]:
    """Return the slices' measures that clearly rose more than the whole set's, by size."""
    rows = result.comparison.operational
    usual = {row.metric: row.delta.value for row in rows if row.slice is WHOLE and row.delta}
    worse = (r for r in rows if _least_rise(r) > max(0, usual.get(r.metric, 0)) + 1e-9)
    return sorted(worse, key=lambda row: -row.n)
