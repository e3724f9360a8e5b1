"""The numbers that criteria set limits on, and what the incumbent alone says of each.

Criteria on the same measure share its tally.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from requal_tui import text
from requal_tui.comparison.results import Estimate
from requal_tui.comparison.rows.measurements import Measurements
from requal_tui.comparison.rows.operational import happened
from requal_tui.comparison.rows.scores import estimates, numbers
from requal_tui.comparison.rows.tally import Scores, Tally, tally_one
from requal_tui.comparison.scores.outcomes import Outcomes
from requal_tui.comparison.scores.requests import ERRORS, ERRORS_OR_TIMEOUTS, REFUSALS, RETRIES
from requal_tui.comparison.scores.scoring import RESULT
from requal_tui.stats.arrays import Floats, Interval, critical_z, divide
from requal_tui.stats.power import PHI

RATE_TABLES = {ERRORS: ERRORS_OR_TIMEOUTS, REFUSALS: REFUSALS, RETRIES: RETRIES}
"""The metric that each of a gate's tables of rates limits."""


@dataclass(frozen=True, slots=True)
class Facts:
    """The incumbent's results for one measure on one slice."""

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
    discordance: float | None
    """The variance of one unit's change; for pass or fail, the share of items that differ."""
    measured: bool


@dataclass(frozen=True)
class Measure:
    """One number per item. The defaults suit a share, from 0 to 1, of which more is better."""

    metric: str

    def values(self, run: Outcomes) -> pl.Series:
        raise NotImplementedError

    def shown(
        self, scores: Scores, measured: Measurements, alpha: float
    ) -> Sequence[Estimate | None]:
        """Per group, the incumbent's value as people read it."""
        return estimates(scores.mean, scores.interval(alpha))

    def show(self, value: float) -> str:
        return text.percent(value)

    def show_interval(self, estimate: Estimate) -> str:
        return text.interval(estimate.low, estimate.high, self.show)

    def facts(self, measured: Measurements, alpha: float) -> list[Facts]:
        """For every group, from the incumbent's side of `measured`."""
        scores = tally_one(measured.cut, self.values(measured.old))
        shown, floors = self.shown(scores, measured, alpha), numbers(scores.detection_floor(alpha))
        rates = np.clip(scores.mean, 0, 1)
        of_mean = divide(scores.units.variance(), scores.units.size())
        # Where the heavy items are also the noisy ones, they say less than their weights suggest.
        as_precise = np.maximum(1, np.floor(divide(rates * (1 - rates), of_mean) + 1e-6))
        units = np.where(scores.plain, scores.n, np.fmin(scores.effective_n, as_precise))
        variances = of_mean * units
        heaviest = np.fmin(units, np.floor(np.nan_to_num(scores.units.size_at_heaviest()) + 1e-6))
        reach = rates - scores.interval(alpha).low
        tilts = np.nan_to_num(divide(units * (reach / critical_z(alpha)) ** 2 - variances, reach))
        columns = (scores.n, units, rates, variances, scores.plain, heaviest, tilts)
        return [
            Facts(int(n), int(size), shown[g], floors[g], *rest) if n else Facts()
            for g, (n, size, *rest) in enumerate(zip(*(c.tolist() for c in columns), strict=True))
        ]

    def in_pilot(self, pilot: Measurements) -> tuple[Floats, Floats]:
        """Per group: the pilot's pairs, and the number that `likeness` is given as `seen`."""
        return np.zeros(pilot.cut.groups), np.zeros(pilot.cut.groups)

    def likeness(self, variance: float, seen: float | None, *, format_rule: bool) -> Likeness:
        """For paired runs. `variance` is that of a change between two independent runs."""
        if seen is not None:
            return Likeness(max(-1, 1 - seen / variance) if variance else 0, seen, measured=True)
        phi = 0 if format_rule else PHI
        return Likeness(phi, variance * (1 - phi), measured=False)


class Score(Measure):
    """A requirement's score, or the overall one."""

    def values(self, run: Outcomes) -> pl.Series:
        return run.values(RESULT + self.metric)

    def in_pilot(self, pilot: Measurements) -> tuple[Floats, Floats]:
        return _discordance(pilot.scores(self.metric))


class Rate(Measure):
    """Errors, refusals or retries, with "did not happen" as the pass."""

    def values(self, run: Outcomes) -> pl.Series:
        return 1 - run.values(self.metric)

    def shown(
        self, scores: Scores, measured: Measurements, alpha: float
    ) -> Sequence[Estimate | None]:
        return happened(scores.mean, scores.interval(alpha))

    def in_pilot(self, pilot: Measurements) -> tuple[Floats, Floats]:
        return _discordance(pilot.avoided(self.metric))

    def likeness(self, variance: float, seen: float | None, *, format_rule: bool) -> Likeness:
        return super().likeness(variance, seen, format_rule=False)


class Mean(Measure):
    """A positive amount per request, such as its cost or its tokens."""

    def values(self, run: Outcomes) -> pl.Series:
        return 1 - run.values(self.metric)  # reversed, as less is better

    def show(self, value: float) -> str:
        return f"{value:,.0f}"

    def show_interval(self, estimate: Estimate) -> str:
        high = estimate.high
        return "" if high is None else f"±{text.percent(high / estimate.value - 1)}"

    def facts(self, measured: Measurements, alpha: float) -> list[Facts]:
        """`rate` is the share of the weighted amounts' variance that the weights alone cause."""
        amounts = tally_one(measured.cut, measured.old.values(self.metric))
        mean, units, own = amounts.mean, amounts.units.size(), amounts.units.variance()
        reach = critical_z(alpha) * np.sqrt(divide(own, units - 1))
        shown = estimates(mean, Interval(np.maximum(0, mean - reach), mean + reach))
        of_weights = np.maximum(0, divide(units, amounts.units.effective_size()) - 1)
        spreads = np.nan_to_num(divide(own, mean * mean) + of_weights)
        shared = np.nan_to_num(divide(of_weights, spreads))
        columns = (shared, spreads, units == amounts.n, amounts.units.size_at_heaviest())
        # No ratio can be taken to a mean of 0.
        return [
            Facts(int(amounts.n[g]), int(units[g]), shown[g], None, *rest)
            if mean[g] > 0
            else Facts()
            for g, rest in enumerate(zip(*(c.tolist() for c in columns), strict=True))
        ]

    def in_pilot(self, pilot: Measurements) -> tuple[Floats, Floats]:
        moments = pilot.moments(self.metric)
        return moments.n_new, divide(moments.cov, np.sqrt(moments.var_old * moments.var_new))

    def likeness(self, variance: float, seen: float | None, *, format_rule: bool) -> Likeness:
        return Likeness(seen or 0, None, measured=seen is not None)


def _discordance(tally: Tally) -> tuple[Floats, Floats]:
    per_unit = divide(tally.new.effective_n, tally.new.units.size())
    return tally.new.n, np.minimum(1, tally.variance() * per_unit + tally.delta**2)
