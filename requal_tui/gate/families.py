"""How each family of limits is tested and forecast: a floor under a share, a margin on its change,
a ceiling on the rise of a mean, and a count."""

import math
import re
from collections.abc import Sequence

import numpy as np

from requal_tui.comparison import Measurements, Settling, estimates, latency_metric, relative_change
from requal_tui.frozen import replace
from requal_tui.gate import chances
from requal_tui.gate.chances import Case
from requal_tui.gate.criterion import Criterion, Kind
from requal_tui.gate.evidence import CapSource, CostCap, Evidence, by_group
from requal_tui.gate.measures import Facts, Likeness, Measure, Within
from requal_tui.stats.arrays import Floats, Interval, critical_z, divide, floats
from requal_tui.stats.paired import tango_spread
from requal_tui.stats.ratio import cap_in_force, ratio_tails

_NEARLY_BINARY = 0.6
_ROUND_NUMBERS = (*range(10, 17), 18, 20, 22, 25, 28, *range(30, 61, 5), 70, 80)


class Floor(Criterion):
    """The candidate's share of passes is at least `bar`. Under a ceiling on a rate, a request
    passes when the thing did not happen."""

    widest = 0.1

    @property
    def bar(self) -> float:
        return self.limit if self.kind.at_least else 1 - self.limit

    def evidence(self, measured: Measurements, bars: Floats, alpha: float) -> list[Evidence]:
        scores = self.measure.own(measured)
        with np.errstate(divide="ignore"):
            flawless = np.abs(math.log(alpha / 2) / np.log(bars))
        clearance = scores.mean - bars
        unvaried = divide(critical_z(alpha) ** 2 * bars, clearance)
        return by_group(
            Evidence,
            scores.n,
            self.measure.shown(scores, measured, alpha, exact=True),
            *scores.tails(bars),
            effective_n=scores.units.effective_size(),
            clearance=clearance,
            variance=scores.units.variance(),
            fewest_to_pass=np.where(scores.plain, flawless, unvaried),
            headroom=1 - bars,
        )

    def variance_at_limit(self, found: Evidence) -> float:
        rate = self.bar + found.clearance
        return found.variance * self.bar * (1 - self.bar) / max(rate * (1 - rate), 1e-12)

    def case(self, facts: Facts, likeness: Likeness, *, paired: bool) -> Case:
        formula = chances.floor if facts.plain else chances.mean_floor
        return Case(formula, facts.units, facts.rate, facts.variance, self.bar)

    def is_useful(self, facts: Facts) -> bool:
        return facts.rate - self.bar <= self.widest


class LatencyLimit(Floor):
    """p99 is within a limit exactly when 99% of the requests are, so that share is tested."""

    round_limits = tuple(k * 10.0**power for power in range(6) for k in _ROUND_NUMBERS)
    offered = ("p50", "p90", "p95", "p99")

    @staticmethod
    def metric_of(kind: Kind, table: str, key: str) -> str | None:
        if table not in kind.tables or not key.endswith(kind.key):
            return None
        # p99_9, p99.9 and p999 are the same percentile.
        digits = re.sub("^(99)(9+)$", r"\1.\2", key.removeprefix("p").removesuffix(kind.key))
        return latency_metric(float(digits.replace("_", ".")))

    @property
    def bar(self) -> float:
        return float(self.metric.rpartition("_p")[2]) / 100

    @property
    def measure(self) -> Measure:
        return Within(self.metric, quantile=self.bar, limit_ms=self.limit)

    @property
    def measured_name(self) -> str:
        return self.metric.replace("_", " ")

    @property
    def _topic(self) -> str:
        return self.metric.removeprefix("latency_")

    def is_useful(self, facts: Facts) -> bool:
        return facts.value is not None and self.limit <= 2 * facts.value.value


class Margin(Criterion):
    """The share of passes falls by no more than the limit."""

    compares = True
    widest = 0.05

    def evidence(self, measured: Measurements, bars: Floats, alpha: float) -> list[Evidence]:
        tally = self.measure.tally(measured)
        clearance = tally.delta + bars
        return by_group(
            Evidence,
            np.where(tally.old.n > 0, tally.new.n, 0),
            self.measure.change_shown(tally.delta, tally.interval(alpha)),
            *tally.tails(-bars),
            effective_n=tally.new.units.effective_size(),
            clearance=clearance,
            variance=tally.variance(),
            fewest_to_pass=divide(critical_z(alpha) ** 2 * (1 - bars), clearance),
            headroom=1 + bars,
        )

    def variance_at_limit(self, found: Evidence) -> float:
        change = found.clearance - self.bar
        changed = found.variance + change * change
        worse, better = (floats(max(0, changed + side * change) / 2) for side in (-1, 1))
        return float(tango_spread(regressed=worse, fixed=better, n=floats(1), delta=-self.bar)) ** 2

    def case(self, facts: Facts, likeness: Likeness, *, paired: bool) -> Case:
        n, variance = float(facts.units), likeness.discordance or 0
        binary = facts.variance >= _NEARLY_BINARY * facts.rate * (1 - facts.rate)
        apart = chances.unpaired if binary else chances.mean_drop
        together = chances.paired if binary else chances.mean_change
        if paired and n:
            # The interval allows for the heaviest unit flipping; the change's spread is kept.
            n, variance = facts.heaviest, variance * facts.heaviest / n
        return Case(together if paired else apart, n, facts.rate, variance, self.limit)


class MeanRise(Criterion):
    """A mean per request rises by no more than a fraction of the incumbent's.

    The interval is Fieller's, which can miss rare huge values: `CappedRise` guards against them.
    """

    compares = True
    widest = 0.25
    round_limits = tuple(k / 100 for k in (*range(20), *range(20, 401, 5)))

    def evidence(self, measured: Measurements, bars: Floats, alpha: float) -> list[Evidence]:
        moments, ratio = measured.moments(self.metric), 1 + bars
        of_old = ratio**2 * moments.var_old * divide(moments.n_new, moments.n_old)
        return by_group(
            Evidence,
            np.where(moments.n_old > 0, moments.n_new, 0),
            relative_change(moments, alpha),
            *ratio_tails(moments, limit=ratio, alpha=alpha),
            p_alarm=measured.p_rise(self.metric, ratio),
            effective_n=moments.n_new,
            clearance=ratio * moments.mean_old - moments.mean_new,
            variance=np.maximum(0, moments.var_new + of_old - 2 * ratio * moments.cov),
        )

    def case(self, facts: Facts, likeness: Likeness, *, paired: bool) -> Case:
        # Paired runs share their weights, so that part of the spread cancels in the ratio.
        shared = facts.rate if paired else 0
        correlation = shared + (1 - shared) * likeness.phi
        return Case(chances.ratio, facts.units, correlation, facts.variance, self.limit)


class CappedRise(MeanRise):
    """A pass must also hold if a rare request, absent from the sample, costs as much as the cap."""

    def evidence(self, measured: Measurements, bars: Floats, alpha: float) -> list[Evidence]:
        found, dearest = super().evidence(measured, bars, alpha), measured.dearest(measured.new)
        if self.cap is None:  # a declared cap may be that of a cheaper model
            dearest = np.fmax(dearest, measured.dearest(measured.old))
        caps = cap_in_force(
            self.cap, mean_old=measured.moments(self.metric).mean_old, dearest=dearest
        )
        guard = measured.cost_guard(1 + bars, caps)
        break_evens = guard.break_even_cap(alpha)
        rows = np.transpose(
            [caps, dearest, break_evens, guard.p_pass(), guard.growth_to_pass(alpha)]
        )
        for group, (amount, most, break_even, p_pass, growth) in enumerate(rows.tolist()):
            own = found[group]
            holds = own.p_pass <= alpha / 2 and most <= break_even < math.inf
            found[group] = replace(
                own,
                p_pass=max(own.p_pass, p_pass),
                fewest_to_pass=max(1, own.effective_n) * growth,
                cap=self._cap(amount, most, break_even if holds else None) if own.n else None,
            )
        return found

    def _cap(self, amount: float, dearest: float, break_even: float | None = None) -> CostCap:
        source = CapSource.DEFAULT if self.cap is None else CapSource.DECLARED
        was_raised = amount == dearest and amount != self.cap
        return CostCap(amount, CapSource.OBSERVED if was_raised else source, break_even)

    def why_open(self, found: Evidence) -> str | None:
        if not found.n:
            return super().why_open(found)
        if found.estimate is None:
            return "the incumbent costs nothing here, so a rise is no share of it"
        high = found.estimate.high
        return str(found.cap) if high is not None and high <= self.limit + 1e-12 else None

    def assumed_cap(self, facts: Facts) -> CostCap | None:
        if facts.value is None:
            return None
        mean, dearest = floats(facts.value.value), floats(facts.dearest)
        return self._cap(
            float(cap_in_force(self.cap, mean_old=mean, dearest=dearest)), facts.dearest
        )

    def case(self, facts: Facts, likeness: Likeness, *, paired: bool) -> Case:
        case, cap = super().case(facts, likeness, paired=paired), self.assumed_cap(facts)
        if cap is None or facts.value is None:
            return case
        return case._replace(
            formula=chances.capped_pairs if paired else chances.capped_runs,
            cap=cap.amount / facts.value.value,
            heaviest=facts.units / facts.heaviest,
        )


class ItemCount(Criterion):
    """Enough items are scored in both runs."""

    is_test = False
    round_limits = LatencyLimit.round_limits

    def evidence(self, measured: Measurements, bars: Floats, alpha: float) -> list[Evidence]:
        tally = measured.scores(self.metric)
        n = np.minimum(tally.old.n, tally.new.n)
        return by_group(Evidence, n, estimates(n, Interval(n, n)), floats(n < bars))

    def settling(self, found: Evidence, alpha: float, family: int, suite: int) -> Settling:
        return Settling(math.ceil(self.limit) - found.n, "pass")

    def case(self, facts: Facts, likeness: Likeness, *, paired: bool) -> Case:
        return Case(chances.count, facts.n, facts.rate, facts.variance, self.limit)

    def looser_limits(self, facts: Facts) -> Sequence[float]:
        return [facts.n] if 0 < facts.n < self.limit else []
