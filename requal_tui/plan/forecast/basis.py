"""What the incumbent's results say of each criterion, whatever its limit."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property, lru_cache

import numpy as np
import polars as pl

from requal_tui.comparison.baseline import Baseline
from requal_tui.comparison.comparison import Comparison
from requal_tui.comparison.results import OVERALL, WHOLE, Estimate, Slice
from requal_tui.comparison.rows.operational import happened
from requal_tui.comparison.rows.scores import estimates, numbers
from requal_tui.comparison.rows.tally import Tally, tally_one
from requal_tui.comparison.scores.requests import LATENCY
from requal_tui.comparison.scores.scoring import RESULT
from requal_tui.comparison.slices.weights import Weights
from requal_tui.gate.chances import Method, Odds
from requal_tui.gate.cost_cap import CostCap
from requal_tui.gate.criteria import Criterion, Kind
from requal_tui.stats.arrays import ALPHA, Floats, Interval, critical_z, divide, floats
from requal_tui.stats.cost_guard import cap_in_force
from requal_tui.stats.power import PHI

CONTENT_KINDS = ("equals_expected", "tool_call", "python")
"""Requirements whose failures follow the item. Those of a format rule follow the model."""
FEWEST_TO_MEASURE = 30
"""A pilot's slice with fewer pairs says less of the discordance than the assumption does."""
MARGINS = (Kind.DROP, Kind.RATE_INCREASE)
RATES = (Kind.RATE_INCREASE, Kind.RATE_CEILING)
_NEARLY_BINARY = 0.6


@dataclass(frozen=True, slots=True)
class Facts:
    """One metric on one slice."""

    n: int = 0
    """Items with a value."""
    units: int = 0
    """The independent, equally weighted units that would say as much."""
    value: Estimate | None = None
    floor: float | None = None
    rate: float = 0.0
    variance: float = 0.0
    plain: bool = True
    heaviest: float = 0.0
    """The units there would be if each weighed as much as the heaviest."""
    tilt: float = 0.0
    """How fast the interval's variance grows as the supposed mean falls below `rate`."""
    dearest: float = 0.0
    """For a cost: that of the dearest request."""


@dataclass(frozen=True, slots=True)
class Likeness:
    """How closely an equal model's results would follow the incumbent's."""

    phi: float
    discordance: float
    """The variance of one unit's change; for pass or fail, the share of items that differ."""
    measured: bool


class Basis:
    """The incumbent under one weighting. Each metric is tallied once, for all slices."""

    def __init__(self, baseline: Baseline, weights: Weights, pilot: Comparison | None) -> None:
        self.baseline, self.weights = baseline, weights
        self.paired = not baseline.settings.reading.unpaired
        self.measured = baseline.against_itself(weights)
        self._pilot = pilot if pilot and pilot.paired else None
        self._tallied: Callable[[str, str, float], list[Facts]] = lru_cache(64)(self._tally)
        self._piloted: Callable[[Kind, str], dict[Slice, float]] = lru_cache(64)(self._from_pilot)

    def facts(self, criterion: Criterion) -> Facts:
        return self._tallied(*_source(criterion))[self.baseline.slicing.groups[criterion.slice]]

    def items_scored(self, requirement: str) -> int:
        return self._tallied("score", requirement, 0)[0].n

    def values(self, criterion: Criterion) -> pl.Series:
        """Per item, the number that the criterion averages, with more being better."""
        return self._values(*_source(criterion))

    def likeness(self, criterion: Criterion) -> Likeness:
        variance = 2 * self.facts(criterion).variance
        if not self.paired or criterion.kind is Kind.LATENCY:
            return Likeness(0, variance, measured=False)
        seen = self._piloted(criterion.kind, criterion.metric).get(criterion.slice)
        if criterion.kind is Kind.COST:
            return Likeness(seen or 0, variance, measured=seen is not None)
        if seen is not None:
            return Likeness(max(-1, 1 - seen / variance) if variance else 0, seen, measured=True)
        phi = 0 if criterion.kind not in RATES and criterion.metric in self._format_rules else PHI
        return Likeness(phi, variance * (1 - phi), measured=False)

    def cap(self, criterion: Criterion) -> CostCap | None:
        """For a cost limit, the cap that an equal model would be judged with."""
        facts = self.facts(criterion)
        if criterion.kind is not Kind.COST or facts.value is None:
            return None
        mean, dearest = floats(facts.value.value), floats(facts.dearest)
        amount = float(cap_in_force(criterion.cap, mean_old=mean, dearest=dearest))
        return CostCap.of(amount, declared=criterion.cap, dearest=facts.dearest)

    def obstacle(self, criterion: Criterion) -> str | None:
        """Why no limit would let an equal model pass it, if that is so."""
        facts = self.facts(criterion)
        if criterion.kind is Kind.MIN_N:
            return None
        if criterion.slice is WHOLE and self.weights.problem:
            return self.weights.problem
        if not facts.n:
            return "the incumbent has no data for it"
        if criterion.on_scores and facts.rate == 0:
            return f"the incumbent never meets {criterion.metric} here; check the validator"
        return None

    def odds(self, criteria: Sequence[Criterion]) -> Odds:
        table = np.array([self._odds(criterion) for criterion in criteria], dtype=np.float64)
        return Odds(*table.reshape(len(criteria), len(fields(Odds))).T)

    def handicapped(self, criteria: Sequence[Criterion], odds: Odds) -> Odds:
        """With the incumbent's errors counted as its passes, as `completeness` counts them."""
        errors = self._tallied("avoided", "errored", 0)
        found = [errors[self.baseline.slicing.groups[c.slice]] for c in criteria]
        shares = [
            1 - facts.rate if facts.n and criterion.kind is Kind.DROP else 0
            for criterion, facts in zip(criteria, found, strict=True)
        ]
        return replace(odds, handicap=np.array(shares, dtype=np.float64))

    def _odds(self, criterion: Criterion) -> tuple[float, ...]:
        facts, kind, bar = self.facts(criterion), criterion.kind, criterion.limit or 0
        n, rate, variance = float(facts.units), facts.rate, facts.variance
        binary = variance >= _NEARLY_BINARY * rate * (1 - rate)
        if kind is Kind.MIN_N:
            method, n = Method.COUNT, facts.n
        elif kind is Kind.COST:
            # Paired runs share their weights, so that part of the spread cancels in the ratio.
            shared = rate if self.paired else 0
            method = Method.COST if self.paired else Method.UNPAIRED_COST
            rate = shared + (1 - shared) * self.likeness(criterion).phi
        elif kind in MARGINS:
            apart = Method.UNPAIRED if binary else Method.MEAN_DROP
            together = Method.PAIRED if binary else Method.MEAN_CHANGE
            method = together if self.paired else apart
            variance = self.likeness(criterion).discordance
            if self.paired and n:
                # The interval allows for the heaviest unit flipping; the change's spread is kept.
                n, variance = facts.heaviest, variance * facts.heaviest / n
        else:
            method = Method.FLOOR if facts.plain else Method.MEAN_FLOOR
            if kind is Kind.LATENCY:
                bar = criterion.quantile
            elif kind is Kind.RATE_CEILING:
                bar = 1 - bar
        # A floor that the incumbent never meets can still raise an alarm.
        if self.obstacle(criterion) and not (criterion.alarm_only and facts.n):
            method = Method.NO_EVIDENCE
        guard = 0.0, 0.0
        if (cap := self.cap(criterion)) and facts.value:
            guard = cap.amount / facts.value.value, facts.units / facts.heaviest
        return method, n, rate, variance, bar, criterion.alarm_only, 0, facts.tilt, *guard

    @cached_property
    def _format_rules(self) -> set[str]:
        rubric = self.baseline.rubric
        names = {r.name for r in rubric.declared if r.kind not in CONTENT_KINDS}
        only_format = not rubric.recorded_overall and names.issuperset(rubric.parts)
        return names | {OVERALL} if only_format else names

    def _values(self, how: str, metric: str, limit: float) -> pl.Series:
        incumbent = self.baseline.incumbent
        if how == "within":
            return incumbent.share_within(LATENCY, limit)
        values = incumbent.values(RESULT + metric if how == "score" else metric)
        return values if how == "score" else 1 - values

    def _tally(self, how: str, metric: str, limit: float) -> list[Facts]:
        if how == "cost":
            return self._costs(metric)
        scores = tally_one(self.measured.cut, self._values(how, metric, limit))
        floors = numbers(scores.detection_floor())
        if how == "within":
            quantile = Criterion("", Kind.LATENCY, metric).quantile
            percentile = self.measured.percentile(self.measured.old, quantile)
            shown, floors = estimates(percentile.value, percentile.interval), [None] * len(floors)
        else:
            shown = (estimates if how == "score" else happened)(scores.mean, scores.interval())
        rates = np.clip(scores.mean, 0, 1)
        of_mean = divide(scores.units.variance(), scores.units.size())
        # Where the heavy items are also the noisy ones, they say less than their weights suggest.
        as_precise = np.maximum(1, np.floor(divide(rates * (1 - rates), of_mean) + 1e-6))
        units = np.where(scores.plain, scores.n, np.fmin(scores.effective_n, as_precise))
        variances = of_mean * units
        heaviest = np.fmin(units, np.floor(np.nan_to_num(scores.units.size_at_heaviest()) + 1e-6))
        reach = rates - scores.interval().low
        tilts = np.nan_to_num(divide(units * (reach / critical_z(ALPHA)) ** 2 - variances, reach))
        columns = (scores.n, units, rates, variances, scores.plain, heaviest, tilts)
        return [
            Facts(int(n), int(size), shown[g], floors[g], *rest) if n else Facts()
            for g, (n, size, *rest) in enumerate(zip(*(c.tolist() for c in columns), strict=True))
        ]

    def _costs(self, metric: str) -> list[Facts]:
        """`rate` is the share of the weighted costs' variance that the weights alone cause."""
        costs = tally_one(self.measured.cut, self.baseline.incumbent.values(metric))
        mean, units, own = costs.mean, costs.units.size(), costs.units.variance()
        reach = critical_z(ALPHA) * np.sqrt(divide(own, units - 1))
        shown = estimates(mean, Interval(np.maximum(0, mean - reach), mean + reach))
        of_weights = np.maximum(0, divide(units, costs.units.effective_size()) - 1)
        spreads = np.nan_to_num(divide(own, mean * mean) + of_weights)
        shared = np.nan_to_num(divide(of_weights, spreads)).tolist()
        heaviest = costs.units.size_at_heaviest().tolist()
        dearest = self.measured.dearest(self.baseline.incumbent).tolist()
        # No ratio can be taken to a cost of nothing.
        return [
            Facts(
                int(n),
                int(units[g]),
                shown[g],
                None,
                shared[g],
                spreads[g],
                bool(units[g] == n),
                heaviest=heaviest[g],
                dearest=dearest[g],
            )
            if mean[g] > 0
            else Facts()
            for g, n in enumerate(costs.n.tolist())
        ]

    def _from_pilot(self, kind: Kind, metric: str) -> dict[Slice, float]:
        """Per slice: the discordance or, for a cost, the two runs' correlation."""
        if self._pilot is None:
            return {}
        pilot = self._pilot.measured()
        if kind is Kind.COST:
            moments = pilot.moments(metric)
            n, found = (
                moments.n_new,
                divide(moments.cov, np.sqrt(moments.var_old * moments.var_new)),
            )
        else:
            tally = pilot.avoided(metric) if kind in RATES else pilot.scores(metric)
            n, found = tally.new.n, _discordance(tally)
        slices = self._pilot.baseline.slicing.slices
        return {
            piece: value
            for piece, size, value in zip(slices, n.tolist(), numbers(found), strict=True)
            if size >= FEWEST_TO_MEASURE and value is not None
        }


def _source(criterion: Criterion) -> tuple[str, str, float]:
    """How a criterion's values are got, from which metric, and at which latency."""
    if criterion.kind is Kind.LATENCY:
        return "within", criterion.metric, criterion.limit or 0
    how = (
        "cost" if criterion.kind is Kind.COST else "avoided" if criterion.kind in RATES else "score"
    )
    return how, criterion.metric, 0


def _discordance(tally: Tally) -> Floats:
    per_unit = divide(tally.new.effective_n, tally.new.units.size())
    return np.minimum(1, tally.variance() * per_unit + tally.delta**2)
