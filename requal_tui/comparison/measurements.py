"""Scores, latency, cost and rates for each group of items. Rows and criteria both read these."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import polars as pl

from requal_tui.comparison.findings import estimates
from requal_tui.comparison.outcomes import AVOIDED, Outcomes, on_equal_repeats
from requal_tui.comparison.results import (
    COST,
    ERRORS_OR_TIMEOUTS,
    LATENCY,
    OUTPUT_TOKENS,
    RATES,
    RESULT,
    TIE,
    TIMEOUTS,
    Estimate,
    OperationalRow,
    Slice,
    Unit,
    latency_metric,
)
from requal_tui.comparison.tally import Cut, Scores, Tally, tally_both, tally_one
from requal_tui.frozen import Frozen, astuple, replace
from requal_tui.runs.steps import COUNTS, is_agents
from requal_tui.stats.arrays import Floats, Interval, critical_t, divide
from requal_tui.stats.rates import percentile_ranks
from requal_tui.stats.ratio import CostGuard, Moments, fieller, moments_of, ratio_tails

PERCENTILES = (50, 95, 99)
DAYS_A_MONTH = 30
Column = list[Estimate | None]
Columns = tuple[Floats, Floats, Column, Column, Column]
"""For each group: both runs' counts, the incumbent, the candidate and the change."""


class Percentile(Frozen):
    """Per group. The interval is NaN where it is unbounded, or the group is not plain."""

    n: Floats
    value: Floats
    interval: Interval


@dataclass(frozen=True)
class Measurements:
    """Two runs on one cut of the items. Every method gives a value for each group."""

    cut: Cut
    old: Outcomes
    new: Outcomes
    paired: bool
    _tallies: dict[str, Tally] = field(default_factory=dict, init=False)
    _latencies: dict[bool, tuple[pl.DataFrame, Scores]] = field(default_factory=dict, init=False)

    def both_record(self, column: str) -> bool:
        """Return whether both runs have this result or measure."""
        return self.old.records(column) and self.new.records(column)

    def tally(self, column: str) -> Tally:
        """Return any column of the requests, tallied."""
        if column not in self._tallies:
            sides = self.old.values(column), self.new.values(column)
            matched = partial(on_equal_repeats, self.old, self.new, column)
            self._tallies[column] = tally_both(
                self.cut, *sides, paired=self.paired, matched=matched
            )
        return self._tallies[column]

    def scores(self, requirement: str) -> Tally:
        """Return a requirement's results, tallied."""
        return self.tally(RESULT + requirement)

    def avoided(self, rate: str) -> Tally:
        """Return a rate of errors, time-outs, refusals or retries, tallied with "did not happen"
        as the pass."""
        if rate == ERRORS_OR_TIMEOUTS and self.old.records(TIMEOUTS) != self.new.records(TIMEOUTS):
            # One run's slow requests would go uncounted, so no change can be measured.
            old = self.old.values(AVOIDED + rate)
            return tally_both(self.cut, old, old.clear(len(old)), paired=self.paired)
        return self.tally(AVOIDED + rate)

    def avoided_by_candidate(self, rate: str) -> Scores:
        """Return the candidate's side of `avoided`, even if the incumbent lacks the rate."""
        if self.old.records(rate):
            return self.avoided(rate).new
        return tally_one(self.cut, self.new.values(AVOIDED + rate))

    def within(self, limit_ms: float) -> Scores:
        """Return the share of the candidate's requests that take at most `limit_ms`."""
        return tally_one(self.cut, self.new.share_within(LATENCY, limit_ms))

    def _requests(self, side: Outcomes, column: str) -> pl.DataFrame:
        """Each group's requests that have a `value`. An item's repeats share its weight."""
        requests = side.column(column).with_columns(repeats=pl.len().over("item"))
        rows = self.cut.values().join(requests, on="item")
        return rows.select("group", "value", pl.col("weight") / pl.col("repeats"))

    def percentile(self, side: Outcomes, q: float, alpha: float) -> Percentile:
        """Return the quantile `q` of one run's latencies. One that never ended is NaN."""
        is_new = side is self.new
        if is_new not in self._latencies:
            timed = tally_one(self.cut, side.values(LATENCY).clip(0, 0))
            self._latencies[is_new] = self._requests(side, LATENCY).sort("group", "value"), timed
        ordered, timed = self._latencies[is_new]
        weight = pl.col("weight")
        n = self.cut.total(ordered, pl.len())
        below = self.cut.total(ordered, (weight.cum_sum() < weight.sum() * q * (1 - TIE)).sum())
        latencies = np.append(ordered["value"].to_numpy(), np.nan)

        def at(ranks: Floats) -> Floats:
            found = latencies[np.nan_to_num(np.cumsum(n) - n + ranks - 1, nan=-1).astype(int)]
            return np.where(np.isfinite(found) & (n > 0), found, np.nan)

        low, high = percentile_ranks(n=n * (timed.plain & (timed.n == n)), q=q, alpha=alpha)
        return Percentile(n, at(below + 1), Interval(at(low), at(high)))

    def moments(self, column: str) -> Moments:
        """Return the moments of an amount, such as cost or tokens."""
        return _moments(self.tally(column))

    def p_rise(self, column: str, ratio: Floats) -> Floats:
        """Return the one-sided p-value that the mean is over `ratio` times the incumbent's.

        One huge amount would drown Student's test in its own variance, so that being dearer still
        would help. Cutting amounts off only lowers their mean, so each of some ceilings is tried.
        """
        moments, old, new = self.moments(column), self.old.values(column), self.new.values(column)
        found = ratio_tails(moments, limit=ratio, alpha=0.05).p_fail
        allowed = ratio * moments.mean_old
        is_over = (moments.mean_new > allowed) & (allowed > 0)
        ceiling = 2 * allowed[is_over].min(initial=np.inf)
        while (new > ceiling).any():
            cut_off = _moments(
                tally_both(self.cut, old, new.clip(None, ceiling), paired=self.paired)
            )
            found = np.minimum(found, ratio_tails(cut_off, limit=ratio, alpha=0.05).p_fail)
            ceiling *= 4
        return found

    def dearest(self, side: Outcomes) -> Floats:
        """Return the highest cost of one of a run's requests."""
        return self.cut.total(self._requests(side, COST), pl.max("value"))

    def cost_guard(self, ratio: Floats, cap: Floats) -> CostGuard:
        """Return the test that the mean cost is at most `ratio` times the incumbent's."""
        costs = self.tally(COST)
        old, new = costs.old.units, costs.new.units
        allowed = ratio[old.group] * old.value
        if self.paired:
            return CostGuard(new.having(new.value - allowed), None, cap)
        return CostGuard(new, old.having(allowed), cap)


def _moments(amounts: Tally) -> Moments:
    return moments_of(amounts.old.units, amounts.new.units, paired=bool(amounts.tested))


def operational_rows(
    measured: Measurements, slices: Sequence[Slice], alpha: float
) -> Iterator[OperationalRow]:
    """Yield a row for each measure that either run records, on each slice that has it."""
    for metric, unit, columns in _measures(measured, alpha):
        for piece, n_old, n_new, old, new, delta in zip(slices, *columns, strict=True):
            if old or new:
                yield OperationalRow(piece, metric, unit, int(n_new or n_old), old, new, delta)


def _measures(measured: Measurements, alpha: float) -> Iterator[tuple[str, Unit, Columns]]:
    old, new = measured.old, measured.new
    units = {COST: Unit.COST, OUTPUT_TOKENS: Unit.TOKENS}
    if is_agents(old.run) or is_agents(new.run):
        units |= dict.fromkeys(COUNTS, Unit.COUNT)
    units |= dict.fromkeys(RATES, Unit.RATE)
    if old.records(LATENCY) or new.records(LATENCY):
        for each in PERCENTILES:
            yield latency_metric(each), Unit.MILLISECONDS, _latency(measured, each / 100, alpha)
    for column, unit in units.items():
        if old.records(column) or new.records(column):
            method = _rate if unit is Unit.RATE else _means
            # If only one run records it there are no pairs, but its own values are still shown.
            shown = measured if measured.both_record(column) else replace(measured, paired=False)
            yield column, unit, method(shown, column, alpha)


def happened(avoided: Floats, interval: Interval) -> Column:
    """Return a rate, from the share of requests that avoided it."""
    return estimates(1 - avoided, Interval(1 - interval.high, 1 - interval.low))


def increase(change: Floats, interval: Interval) -> Column:
    """Return a rate's rise, from the change in the share that avoided it."""
    return estimates(0 - change, Interval(0 - interval.high, 0 - interval.low))


def relative_change(moments: Moments, alpha: float) -> Column:
    """Return the ratio of the means less 1, with Fieller's interval."""
    low, high = fieller(moments, alpha)
    return estimates(divide(moments.mean_new, moments.mean_old) - 1, Interval(low - 1, high - 1))


def _latency(measured: Measurements, q: float, alpha: float) -> Columns:
    old, new = (measured.percentile(side, q, alpha) for side in (measured.old, measured.new))
    unknown = old.n * np.nan
    return (
        old.n,
        new.n,
        estimates(old.value, old.interval),
        estimates(new.value, new.interval),
        estimates(new.value - old.value, Interval(unknown, unknown)),
    )


def _means(measured: Measurements, column: str, alpha: float) -> Columns:
    amounts, moments = measured.tally(column), measured.moments(column)

    def students(value: Floats, variance: Floats, n: Floats, least: float) -> Column:
        """`variance` is that of the estimate."""
        if column in COUNTS:
            # Counts that never varied give no interval, where one of no width would claim too much.
            variance = np.where(variance > TIE**2, variance, np.nan)
        margin = critical_t(n, alpha) * np.sqrt(variance)
        return estimates(value, Interval(np.maximum(least, value - margin), value + margin))

    old, new = (
        students(units.mean, divide(units.variance(), units.size - 1), units.size, 0)
        for units in (amounts.old.units, amounts.new.units)
    )
    if column in COUNTS:  # a ratio would be undefined where the incumbent never erred
        change = moments.mean_new - moments.mean_old
        delta = students(change, moments.variance_of_excess(1), moments.fewer, -np.inf)
    else:
        delta = relative_change(moments, alpha)
    return moments.n_old, moments.n_new, old, new, delta


def _rate(measured: Measurements, rate: str, alpha: float) -> Columns:
    found = measured.avoided(rate)
    old, new = (happened(s.mean, s.interval(alpha, exact=False)) for s in (found.old, found.new))
    return found.old.n, found.new.n, old, new, increase(found.delta, found.interval(alpha))


def billed(
    row: OperationalRow, traffic: Measurements, requests_per_day: float, alpha: float
) -> OperationalRow:
    """Return the whole set's cost, with the change in the bill for traffic that is weighted so."""
    moments = traffic.moments(COST)
    change = relative_change(moments, alpha)[0]
    if change is None:
        return row

    def over(days: int) -> Estimate:
        spent = float(moments.mean_old[0]) * requests_per_day * days
        return Estimate(*(end and end * spent for end in astuple(change)))

    return replace(row, per_day=over(1), per_month=over(DAYS_A_MONTH))
