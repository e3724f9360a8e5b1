"""Both runs' values counted in every group at once, with the method that suits those counts.

Every array has an entry per group, NaN where the group has no items.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np
import polars as pl

from requal_tui.comparison.outcomes import AVOIDED, Outcomes, on_equal_repeats
from requal_tui.comparison.results import (
    COST,
    ERRORS_OR_TIMEOUTS,
    LATENCY,
    RESULT,
    TIE,
    TIMEOUTS,
)
from requal_tui.frozen import Frozen
from requal_tui.stats.arrays import (
    Bools,
    Floats,
    Interval,
    Tails,
    critical_z,
    divide,
    floats,
    z_tails,
)
from requal_tui.stats.bounded import Units, bounded, bounded_z, newcombe, newcombe_z
from requal_tui.stats.paired import mcnemar, sign_flip
from requal_tui.stats.rates import clopper_pearson, floor_tails, percentile_ranks, wilson
from requal_tui.stats.ratio import CostGuard, Moments, moments_of, ratio_tails

SMALLEST_CHANGE = 0.001
"""For a finding, an item that changed by less is a tie."""


class Cut(Frozen):
    """Items in groups: `group`, `item`, and where they apply a positive `weight` and `cluster`."""

    members: pl.DataFrame
    groups: int

    def values(self, **columns: pl.Series) -> pl.DataFrame:
        """Return the members that have all of these per-item values, with them and a `weight`."""
        return _weighted(self._having(columns).collect())

    def _having(self, columns: Mapping[str, pl.Series]) -> pl.LazyFrame:
        gathered = {name: pl.lit(column).gather(pl.col("item")) for name, column in columns.items()}
        return self.members.lazy().with_columns(**gathered).drop_nulls(["item", *columns])

    def total(self, frame: pl.DataFrame, value: pl.Expr) -> Floats:
        """Return an aggregate of `frame` for each group; 0 where it has no rows."""
        found = frame.group_by("group").agg(value=value)
        return floats(np.bincount(found["group"], found["value"], self.groups))

    def scores(self, **columns: pl.Series) -> list["Scores"]:
        """Return each column's values on the members that have all of them.

        Their entries are in step, so one column's can be subtracted from another's.
        """
        alike = self._having(columns).group_by("^(group|weight|cluster)$", *columns).len("count")
        return _scores(alike.collect(), self.groups, *columns)


class Scores(Frozen):
    """One run's values. It is a `Method` for their mean."""

    items: Units
    units: Units
    """The independent units: each cluster's items are averaged by weight."""

    @property
    def n(self) -> Floats:
        return self.items.size

    @property
    def passes(self) -> Floats:
        """The sum of the items' values, unweighted."""
        return self.items.total(self.items.value).round(9)

    @cached_property
    def plain(self) -> Bools:
        """Which groups have one 0/1 outcome per item, equal weights and no clusters."""
        return self.items.is_plain() & np.isclose(self.units.size, self.n, rtol=0)

    @property
    def mean(self) -> Floats:
        return self.units.mean

    @property
    def effective_n(self) -> Floats:
        """The whole number of equally weighted units that would say as much."""
        return np.floor(self.units.effective_size() + 1e-6)

    def estimate(self) -> Floats:
        return self.mean

    def interval(self, alpha: float, *, exact: bool = True) -> Interval:
        """Return the bounded score interval. That of a plain group is Clopper-Pearson's if
        `exact`, and else Wilson's."""
        method = clopper_pearson if exact else wilson
        counted = method(k=self.passes * self.plain, n=self.n, alpha=alpha)
        if self.plain.all():
            return counted
        others = bounded(self.units, low=0, high=1, alpha=alpha)
        return Interval(*np.where(self.plain, counted, others))

    def tails(self, limit: Floats) -> Tails:
        """Return the tests of a floor, which are exact in plain groups."""
        counted = floor_tails(k=self.passes * self.plain, n=self.n, floor=limit)
        others = z_tails(bounded_z(self.units, low=0, high=1, limit=limit))
        return Tails(*np.where(self.plain, counted, others))

    def detection_floor(self, alpha: float) -> Floats:
        """Return the margin of error: Wald's for a plain group whose results vary, and else half
        of the interval's width."""
        low, high = self.interval(alpha, exact=False)
        margin = critical_z(alpha) * np.sqrt(divide(self.units.variance(), self.n))
        return np.where(self.plain & (margin > 0), margin, (high - low) / 2)


class Tally(Frozen):
    """Both runs' values. It is a `Method` for the change between them.

    Paired runs get the bounded score interval of their differences, which on plain groups is
    Tango's. Unpaired runs get Newcombe's.
    """

    old: Scores
    new: Scores
    tested: Callable[[], Units] | None
    """Gives the changes whose signs a finding flips. None where the runs are unpaired."""

    @cached_property
    def differences(self) -> Units:
        """For paired runs."""
        return self.new.units.having(self.new.units.value - self.old.units.value)

    @cached_property
    def cells(self) -> list[Floats]:
        """For paired runs: how many items are in each cell of `in_cells`."""
        old = self.old.items
        return [*map(old.total, in_cells(old.value, self.new.items.value))]

    @property
    def plain(self) -> Bools:
        return self.old.plain & self.new.plain

    @property
    def delta(self) -> Floats:
        return self.differences.mean if self.tested else self.new.mean - self.old.mean

    def estimate(self) -> Floats:
        return self.delta

    def variance(self) -> Floats:
        """Return the variance of the change, times the candidate's number of units."""
        if self.tested:
            return self.differences.variance()
        old, new = self.old.units, self.new.units
        return old.variance() * divide(new.size, old.size) + new.variance()

    def interval(self, alpha: float) -> Interval:
        if self.tested:
            return bounded(self.differences, low=-1, high=1, alpha=alpha)
        return newcombe(self.old.units, self.new.units, alpha)

    def tails(self, limit: Floats) -> Tails:
        if self.tested:
            return z_tails(bounded_z(self.differences, low=-1, high=1, limit=limit))
        return z_tails(newcombe_z(self.old.units, self.new.units, limit=limit))

    @cached_property
    def against_zero(self) -> Tails:
        """The one-sided p-values of a rise and of a drop, uncorrected; 1 without items.

        Paired runs get the sign-flip test, which on plain groups is McNemar's.
        """
        if not self.tested:
            return self.tails(np.zeros(1))
        _, regressed, fixed, _ = self.cells
        tails = mcnemar(regressed=regressed, fixed=fixed)
        if self.plain.all():
            return tails
        return Tails(*np.where(self.plain, tails, sign_flip(self.tested().select(~self.plain))))

    def p_values(self) -> Floats:
        """Return the two-sided p-value of no change."""
        return floats(np.fmin(1, 2 * np.minimum(*self.against_zero)))


def in_cells(old: Any, new: Any) -> tuple[Any, ...]:
    """Return masks of the scores that pass in both runs, regressed, were fixed, and tie below.

    They may be arrays or series. With fractional scores, any drop regresses.
    """
    change, is_full = new - old, old >= 1 - TIE
    tied = abs(change) <= TIE
    return tied & is_full, change < -TIE, change > TIE, tied & ~is_full


def tally_one(cut: Cut, values: pl.Series) -> Scores:
    """Return one run's per-item values, counted in each group."""
    return cut.scores(value=values)[0]


def tally_counted(counts: pl.DataFrame, groups: int) -> Scores:
    """Return the scores of rows that have a `group`, a `value`, the `count` of such items, a
    `cluster` or null, and perhaps the `weight` of each."""
    return _scores(counts, groups, "value")[0]


def tally_both(
    cut: Cut,
    old: pl.Series,
    new: pl.Series,
    *,
    paired: bool,
    matched: Callable[[], list[pl.Series]] | None = None,
) -> Tally:
    """Return both runs' per-item values, counted in each group: if `paired`, on the items that
    have both. `matched` gives the values that findings test, where the runs' repeats may differ."""
    if not paired:
        return Tally(tally_one(cut, old), tally_one(cut, new), None)

    def tested() -> Units:
        before, after = matched() if matched else (old, new)
        change = after - before
        return tally_one(cut, change * (change.abs() >= SMALLEST_CHANGE - TIE)).units

    before, after = cut.scores(old=old, new=new)
    return Tally(before, after, tested)


def _weighted(frame: pl.DataFrame) -> pl.DataFrame:
    return frame if "weight" in frame else frame.with_columns(weight=1.0)


def _scores(counts: pl.DataFrame, groups: int, *columns: str) -> list[Scores]:
    """Return the scores of each column, from rows that each count some alike items."""

    def ordered(entries: pl.DataFrame) -> pl.DataFrame:
        """So that no sum depends on the order of a file's rows, or of polars' threads."""
        return entries.sort("group", *columns, "weight", "count")

    def each_column(entries: pl.DataFrame) -> list[Units]:
        group, weight, count = (entries[name].to_numpy() for name in ("group", "weight", "count"))
        return [Units(group, entries[c].to_numpy(), weight, count, groups) for c in columns]

    counts = ordered(_weighted(counts))
    items = units = each_column(counts)
    if "cluster" in counts:
        mass = pl.col("weight") * pl.col("count")
        means = (pl.col(columns) * mass).sum() / mass.sum()
        clusters = counts.drop_nulls("cluster").group_by("group", "cluster")
        averaged = clusters.agg(means, weight=mass.sum(), count=1)
        alone = counts.filter(pl.col("cluster").is_null())
        units = each_column(ordered(pl.concat([alone, averaged], how="diagonal_relaxed")))
    return [*map(Scores, items, units)]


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
        return tally_one(self.cut, self.new.share_within(limit_ms))

    def _requests(self, side: Outcomes, column: str) -> pl.DataFrame:
        """Return each group's requests that have a `value`. An item's repeats share its weight."""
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
        latencies = np.append(ordered["value"], np.nan)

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
