"""What the data say of each criterion: an interval, `p_pass` and `p_fail`.

A kind of criterion is one function here. It answers for every group at once, given each
group's limit.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from requal_tui.comparison.results import Estimate
from requal_tui.comparison.rows.measurements import Measurements
from requal_tui.comparison.rows.operational import happened, increase, relative_change
from requal_tui.comparison.rows.scores import estimates, numbers
from requal_tui.comparison.rows.tally import Scores, Tally
from requal_tui.comparison.slices.slicing import Slicing
from requal_tui.gate.cost_cap import CostCap
from requal_tui.gate.criteria import Criterion, Kind
from requal_tui.stats.arrays import Floats, Interval, Tails, critical_z, divide
from requal_tui.stats.cost_guard import cap_in_force
from requal_tui.stats.ratio import ratio_tails


@dataclass(frozen=True, slots=True)
class Evidence:
    n: int = 0
    estimate: Estimate | None = None
    p_pass: float = 1.0
    p_fail: float = 1.0
    effective_n: float = 0.0
    clearance: float = 0.0
    """How far the estimate is on the allowed side of the limit, on the scale of `variance`."""
    variance: float = 0.0
    """Of one unit's value."""
    fewest_to_pass: float = 0.0
    """The units that a pass takes even with no spread at all."""
    headroom: float = 0.0
    """From the limit to the best value there could be, which a failure has to allow for."""
    cap: CostCap | None = None
    """For a cost limit: what it assumes of the dearest request."""


@dataclass(frozen=True, slots=True)
class _Columns:
    """`Evidence`'s fields, for every group."""

    n: Floats
    estimate: Sequence[Estimate | None]
    tails: Tails
    effective_n: Floats
    clearance: Floats
    variance: Floats
    fewest_to_pass: Floats
    headroom: Floats
    caps: Sequence[CostCap] = ()

    def at(self, group: int) -> Evidence:
        if not self.n[group]:
            return Evidence()
        columns = (
            *self.tails,
            self.effective_n,
            self.clearance,
            self.variance,
            self.fewest_to_pass,
            self.headroom,
        )
        cap = self.caps[group] if self.caps else None
        p_pass, p_fail, size, clearance, variance, fewest, headroom = (
            float(column[group]) for column in columns
        )
        n, estimate = int(self.n[group]), self.estimate[group]
        return Evidence(
            n, estimate, p_pass, p_fail, size, clearance, variance, fewest, headroom, cap
        )


def weigh(
    criteria: Sequence[Criterion], measured: Measurements, slicing: Slicing, alpha: float
) -> list[Evidence]:
    batches: dict[object, list[int]] = {}
    for position, criterion in enumerate(criteria):
        # A latency limit decides which requests count as passes, so each is tallied apart.
        own_limit = criterion.limit if criterion.kind is Kind.LATENCY else None
        twin = criterion.keys[2:] if criterion.keys[0] == "per_slice" else criterion.keys
        batches.setdefault((criterion.kind, criterion.metric, own_limit, twin), []).append(position)
    found = [Evidence()] * len(criteria)
    for positions in batches.values():
        groups = [slicing.groups[criteria[position].slice] for position in positions]
        limits = np.zeros(len(slicing.slices))
        limits[groups] = [criteria[position].limit for position in positions]
        first = criteria[positions[0]]
        columns = METHODS[first.kind](measured, first, limits, alpha)
        for position, group in zip(positions, groups, strict=True):
            found[position] = columns.at(group)
    return found


def weigh_floors(
    criteria: Sequence[Criterion], scores: Scores, slicing: Slicing, alpha: float
) -> list[Evidence]:
    """Floors on one run's `scores`, at most one for each slice."""
    groups = [slicing.groups[criterion.slice] for criterion in criteria]
    floors = np.zeros(len(slicing.slices))
    floors[groups] = [criterion.limit for criterion in criteria]
    return list(map(_scores_above(scores, floors, alpha).at, groups))


def _scores_above(scores: Scores, floors: Floats, alpha: float) -> _Columns:
    return _above(scores, floors, estimates(scores.mean, scores.interval(alpha, exact=True)), alpha)


def _above(
    scores: Scores, floors: Floats, shown: Sequence[Estimate | None], alpha: float
) -> _Columns:
    with np.errstate(divide="ignore"):
        flawless = np.abs(math.log(alpha / 2) / np.log(floors))
    clearance = scores.mean - floors
    return _Columns(
        scores.n,
        shown,
        scores.floor_tails(floors),
        scores.units.effective_size(),
        clearance,
        scores.units.variance(),
        np.where(scores.plain, flawless, divide(critical_z(alpha) ** 2 * floors, clearance)),
        1 - floors,
    )


def _no_worse(
    tally: Tally, margins: Floats, shown: Sequence[Estimate | None], alpha: float
) -> _Columns:
    clearance = tally.delta + margins
    return _Columns(
        np.where(tally.old.n > 0, tally.new.n, 0),
        shown,
        tally.tails(-margins),
        tally.new.units.effective_size(),
        clearance,
        tally.variance(),
        divide(critical_z(alpha) ** 2 * (1 - margins), clearance),
        1 + margins,
    )


def _floor(measured: Measurements, criterion: Criterion, limits: Floats, alpha: float) -> _Columns:
    return _scores_above(measured.scores(criterion.metric).new, limits, alpha)


def _drop(measured: Measurements, criterion: Criterion, limits: Floats, alpha: float) -> _Columns:
    tally = measured.scores(criterion.metric)
    return _no_worse(tally, limits, estimates(tally.delta, tally.interval(alpha)), alpha)


def _rate_ceiling(
    measured: Measurements, criterion: Criterion, limits: Floats, alpha: float
) -> _Columns:
    scores = measured.avoided_by_candidate(criterion.metric)
    shown = happened(scores.mean, scores.interval(alpha, exact=True))
    return _above(scores, 1 - limits, shown, alpha)


def _rate_increase(
    measured: Measurements, criterion: Criterion, limits: Floats, alpha: float
) -> _Columns:
    tally = measured.avoided(criterion.metric)
    return _no_worse(tally, limits, increase(tally.delta, tally.interval(alpha)), alpha)


def _latency(
    measured: Measurements, criterion: Criterion, limits: Floats, alpha: float
) -> _Columns:
    """p99 is within a limit exactly when 99% of the requests are, so that share is tested."""
    percentile = measured.percentile(measured.new, criterion.quantile, alpha)
    floors = np.full(len(limits), criterion.quantile)
    shown = estimates(percentile.value, percentile.interval)
    return _above(measured.within(float(limits.max())), floors, shown, alpha)


def _cost(measured: Measurements, criterion: Criterion, limits: Floats, alpha: float) -> _Columns:
    moments, ratio = measured.moments(criterion.metric), 1 + limits
    student = ratio_tails(moments, limit=ratio, alpha=alpha)
    dearest = measured.dearest(measured.new)
    caps = cap_in_force(criterion.cap, mean_old=moments.mean_old, dearest=dearest)
    guard = measured.cost_guard(ratio, caps)
    break_even = np.where(student.p_pass <= alpha / 2, guard.break_even_cap(alpha), np.nan)
    of_old = ratio**2 * moments.var_old * divide(moments.n_new, moments.n_old)
    return _Columns(
        np.where(moments.n_old > 0, moments.n_new, 0),
        relative_change(moments, alpha),
        Tails(np.maximum(student.p_pass, guard.p_pass()), student.p_fail),
        moments.n_new,
        ratio * moments.mean_old - moments.mean_new,
        np.maximum(0, moments.var_new + of_old - 2 * ratio * moments.cov),
        np.maximum(1, moments.n_new) * guard.growth_to_pass(alpha),
        np.zeros(len(limits)),
        [
            CostCap.of(cap, declared=criterion.cap, dearest=seen, break_even=even)
            for cap, seen, even in zip(
                caps.tolist(), dearest.tolist(), numbers(break_even), strict=True
            )
        ],
    )


def _min_n(measured: Measurements, criterion: Criterion, limits: Floats, alpha: float) -> _Columns:
    tally = measured.scores(criterion.metric)
    n = np.minimum(tally.old.n, tally.new.n)
    tails = Tails(np.where(n >= limits, 0.0, 1.0), np.ones(len(n)))
    return _Columns(n, estimates(n, Interval(n, n)), tails, n, n - limits, 0 * n, limits, 0 * n)


METHODS: dict[Kind, Callable[[Measurements, Criterion, Floats, float], _Columns]] = {
    Kind.FLOOR: _floor,
    Kind.ROLLBACK: _floor,
    Kind.DROP: _drop,
    Kind.MIN_N: _min_n,
    Kind.LATENCY: _latency,
    Kind.COST: _cost,
    Kind.RATE_INCREASE: _rate_increase,
    Kind.RATE_CEILING: _rate_ceiling,
}
