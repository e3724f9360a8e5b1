"""The numbers that criteria set limits on, and what the incumbent alone says of each.

Criteria on the same measure share its tally.
"""

from collections.abc import Callable
from typing import ClassVar

import numpy as np
import polars as pl

from requal_tui import text
from requal_tui.comparison import (
    AVOIDED,
    RESULT,
    Column,
    Estimate,
    Measurements,
    Outcomes,
    Scores,
    Tally,
    estimates,
    happened,
    increase,
    numbers,
    tally_one,
)
from requal_tui.frozen import Frozen, replace
from requal_tui.gate.evidence import by_group
from requal_tui.stats.arrays import Floats, Interval, critical_z, divide
from requal_tui.stats.power import PHI

Shown = Callable[[Floats, Interval], Column]
"""From each group's mean or change, and its interval, to what people read."""


class Facts(Frozen):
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
    dearest: float = 0.0
    """For a cost: that of the dearest request."""
    tilt: float = 0.0
    """How fast the interval's variance grows as the supposed mean falls below `rate`."""


class Likeness(Frozen):
    """How closely an equal model's results would follow the incumbent's."""

    phi: float
    discordance: float | None
    """The variance of one unit's change; for pass or fail, the share of items that differ."""
    measured: bool


class Measure(Frozen):
    """One number per item, from 0 to 1, of which more is better. The defaults suit a score."""

    is_score: ClassVar[bool] = False
    prefix: ClassVar[str] = RESULT
    """Of its column among a run's results."""
    usual_phi: ClassVar[float] = PHI

    metric: str
    level_shown: Shown = estimates
    change_shown: Shown = estimates

    def values(self, run: Outcomes) -> pl.Series:
        """Return each item's value in one run; null where it has none."""
        return run.values(self.prefix + self.metric)

    def tally(self, measured: Measurements) -> Tally:
        """Return both runs' values, tallied for every group."""
        return measured.scores(self.metric)

    def own(self, measured: Measurements) -> Scores:
        """Return the candidate's values, tallied for every group."""
        return self.tally(measured).new

    def shown(self, scores: Scores, measured: Measurements, alpha: float, *, exact: bool) -> Column:
        """Return each group's value for the candidate, as people read it."""
        return self.level_shown(scores.mean, scores.interval(alpha, exact=exact))

    def show(self, value: float) -> str:
        return text.percent(value)

    def show_interval(self, estimate: Estimate) -> str:
        return text.interval(estimate, self.show)

    def facts(self, measured: Measurements, alpha: float) -> list[Facts]:
        """Return those of every group. `measured` has the incumbent on both sides."""
        scores = tally_one(measured.cut, self.values(measured.old))
        rates = np.clip(scores.mean, 0, 1)
        of_mean = divide(scores.units.variance(), scores.units.size)
        # Where the heavy items are also the noisy ones, they say less than their weights suggest.
        as_precise = np.maximum(1, np.floor(divide(rates * (1 - rates), of_mean) + 1e-6))
        units = np.where(scores.plain, scores.n, np.fmin(scores.effective_n, as_precise))
        variances = of_mean * units
        reach = rates - scores.interval(alpha, exact=False).low
        return by_group(
            Facts,
            scores.n,
            np.nan_to_num(units).astype(int),
            self.shown(scores, measured, alpha, exact=False),
            numbers(scores.detection_floor(alpha)),
            rate=rates,
            variance=variances,
            plain=scores.plain,
            heaviest=np.fmin(units, np.floor(scores.units.size_at_heaviest() + 1e-6)),
            tilt=np.nan_to_num(divide(units * (reach / critical_z(alpha)) ** 2 - variances, reach)),
        )

    def in_pilot(self, pilot: Measurements) -> tuple[Floats, Floats]:
        """Return each group's pairs in a pilot, and what `likeness` takes as `seen`."""
        tally = self.tally(pilot)
        per_unit = divide(tally.new.effective_n, tally.new.units.size)
        return tally.new.n, np.minimum(1, tally.variance() * per_unit + tally.delta**2)

    def likeness(self, variance: float, seen: float | None, *, format_rule: bool) -> Likeness:
        """Return that of paired runs, given the `variance` of a change between independent ones."""
        if seen is not None:
            return Likeness(max(-1, 1 - seen / variance) if variance else 0, seen, measured=True)
        phi = 0 if format_rule else self.usual_phi
        return Likeness(phi, variance * (1 - phi), measured=False)


class Score(Measure):
    """A requirement's score, or the overall one."""

    is_score = True


class Incidence(Measure):
    """Errors, refusals or retries, with "did not happen" as the pass."""

    prefix = AVOIDED

    level_shown: Shown = happened
    change_shown: Shown = increase

    def tally(self, measured: Measurements) -> Tally:
        return measured.avoided(self.metric)

    def own(self, measured: Measurements) -> Scores:
        return measured.avoided_by_candidate(self.metric)


class Within(Measure):
    """The share of requests that take at most `limit_ms`, shown as the percentile."""

    usual_phi = 0

    quantile: float = 0
    limit_ms: float = 0

    def values(self, run: Outcomes) -> pl.Series:
        return run.share_within(self.limit_ms)

    def own(self, measured: Measurements) -> Scores:
        return measured.within(self.limit_ms)

    def shown(self, scores: Scores, measured: Measurements, alpha: float, *, exact: bool) -> Column:
        percentile = measured.percentile(measured.new, self.quantile, alpha)
        return estimates(percentile.value, percentile.interval)

    def show(self, value: float) -> str:
        return text.duration(value)

    def facts(self, measured: Measurements, alpha: float) -> list[Facts]:
        return [replace(facts, floor=None) for facts in super().facts(measured, alpha)]

    def in_pilot(self, pilot: Measurements) -> tuple[Floats, Floats]:
        none = np.zeros(pilot.cut.groups)
        return none, none


class Mean(Measure):
    """A positive amount per request, such as its tokens. A blank in it is a gap."""

    prefix = AVOIDED  # reversed, as less is better

    def show(self, value: float) -> str:
        return f"{value:,.0f}"

    def show_interval(self, estimate: Estimate) -> str:
        high = estimate.high
        return "" if high is None else f"±{text.percent(high / estimate.value - 1)}"

    def facts(self, measured: Measurements, alpha: float) -> list[Facts]:
        """`rate` is the share of the weighted amounts' variance that the weights alone cause."""
        amounts = tally_one(measured.cut, measured.old.values(self.metric))
        mean, units, own = amounts.mean, amounts.units.size, amounts.units.variance()
        reach = critical_z(alpha) * np.sqrt(divide(own, units - 1))
        of_weights = np.maximum(0, divide(units, amounts.units.effective_size()) - 1)
        spreads = np.nan_to_num(divide(own, mean * mean) + of_weights)
        return by_group(
            Facts,
            np.where(mean > 0, amounts.n, 0),  # no ratio can be taken to a mean of 0
            units.astype(int),
            estimates(mean, Interval(np.maximum(0, mean - reach), mean + reach)),
            rate=np.nan_to_num(divide(of_weights, spreads)),
            variance=spreads,
            plain=units == amounts.n,
            heaviest=amounts.units.size_at_heaviest(),
            dearest=measured.dearest(measured.old),
        )

    def in_pilot(self, pilot: Measurements) -> tuple[Floats, Floats]:
        moments = pilot.moments(self.metric)
        return moments.n_new, divide(moments.cov, np.sqrt(moments.var_old * moments.var_new))

    def likeness(self, variance: float, seen: float | None, *, format_rule: bool) -> Likeness:
        return Likeness(seen or 0, None, measured=seen is not None)


class Costs(Mean):
    def show(self, value: float) -> str:
        return f"{text.per_thousand(value)} per 1,000"
