"""The three sorts of limit that kinds of criterion are built on: a floor under a share, a margin
on its change, and a ceiling on the rise of a mean."""

from collections.abc import Sequence

import numpy as np

from requal_tui.comparison.results import Settling
from requal_tui.comparison.rows.measurements import Measurements
from requal_tui.comparison.rows.operational import relative_change
from requal_tui.gate import chances, units
from requal_tui.gate.chances import Case
from requal_tui.gate.criterion import Criterion
from requal_tui.gate.evidence import Evidence, EvidenceByGroup
from requal_tui.gate.measures import Facts, Likeness, Mean
from requal_tui.stats.arrays import Floats, divide
from requal_tui.stats.ratio import ratio_tails

_NEARLY_BINARY = 0.6
_WIDEST_MARGIN, _WIDEST_SLACK, _WIDEST_RISE = 0.05, 0.1, 0.25
_ROUND_RISES = [k / 100 for k in (*range(20), *range(20, 401, 5))]


class ShareFloor(Criterion):
    """The candidate's share of passes is at least `share_to_show`. See `evidence.above`."""

    def case(self, facts: Facts, likeness: Likeness, *, paired: bool) -> Case:
        formula = chances.floor if facts.plain else chances.mean_floor
        return Case(formula, facts.units, facts.rate, facts.variance, self.share_to_show)

    def is_useful(self, facts: Facts) -> bool:
        return facts.rate - self.share_to_show <= _WIDEST_SLACK


class ShareMargin(Criterion):
    """The share of passes falls by no more than the limit. See `evidence.no_worse`."""

    unit = units.POINTS
    compares = True

    def case(self, facts: Facts, likeness: Likeness, *, paired: bool) -> Case:
        n, variance = float(facts.units), likeness.discordance or 0
        binary = facts.variance >= _NEARLY_BINARY * facts.rate * (1 - facts.rate)
        apart = chances.unpaired if binary else chances.mean_drop
        together = chances.paired if binary else chances.mean_change
        if paired and n:
            # The interval allows for the heaviest unit flipping; the change's spread is kept.
            n, variance = facts.heaviest, variance * facts.heaviest / n
        return Case(together if paired else apart, n, facts.rate, variance, self.limit or 0)

    def is_useful(self, facts: Facts) -> bool:
        return (self.limit or 0) <= _WIDEST_MARGIN


class MeanRise(Criterion):
    """A mean per request rises by no more than a fraction of the incumbent's.

    The interval is Fieller's, which can miss rare huge values: `kinds/cost.py` guards against them.
    """

    unit = units.GROWTH
    phrase = "rise at most"
    measure_type = Mean
    compares = True

    def evidence(self, measured: Measurements, limits: Floats, alpha: float) -> EvidenceByGroup:
        moments, ratio = measured.moments(self.metric), 1 + limits
        of_old = ratio**2 * moments.var_old * divide(moments.n_new, moments.n_old)
        return EvidenceByGroup(
            n=np.where(moments.n_old > 0, moments.n_new, 0),
            estimate=relative_change(moments, alpha),
            tails=ratio_tails(moments, limit=ratio, alpha=alpha),
            effective_n=moments.n_new,
            clearance=ratio * moments.mean_old - moments.mean_new,
            variance=np.maximum(0, moments.var_new + of_old - 2 * ratio * moments.cov),
            fewest_to_pass=0 * limits,
            headroom=0 * limits,
        )

    def settling(self, found: Evidence, alpha: float, family: int) -> Settling | None:
        return super().settling(found, alpha, family) if found.estimate else None

    def case(self, facts: Facts, likeness: Likeness, *, paired: bool) -> Case:
        # Paired runs share their weights, so that part of the spread cancels in the ratio.
        shared = facts.rate if paired else 0
        correlation = shared + (1 - shared) * likeness.phi
        return Case(chances.ratio, facts.units, correlation, facts.variance, self.limit or 0)

    def looser_limits(self, facts: Facts) -> Sequence[float]:
        return [step for step in _ROUND_RISES if step > (self.limit or 0)]

    def is_useful(self, facts: Facts) -> bool:
        return (self.limit or 0) <= _WIDEST_RISE
