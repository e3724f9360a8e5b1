"""What the data say of a criterion: an interval, `p_pass` and `p_fail`."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from requal_tui.comparison.results import Estimate
from requal_tui.comparison.rows.scores import estimates
from requal_tui.comparison.rows.tally import Scores, Tally
from requal_tui.gate.cost_cap import CostCap
from requal_tui.stats.arrays import Floats, Tails, critical_z, divide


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
class EvidenceByGroup:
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


def scores_above(scores: Scores, floors: Floats, alpha: float) -> EvidenceByGroup:
    return above(scores, floors, estimates(scores.mean, scores.interval(alpha, exact=True)), alpha)


def above(
    scores: Scores, floors: Floats, shown: Sequence[Estimate | None], alpha: float
) -> EvidenceByGroup:
    """That each group's share is above its floor. `shown` is the estimate to report."""
    with np.errstate(divide="ignore"):
        flawless = np.abs(math.log(alpha / 2) / np.log(floors))
    clearance = scores.mean - floors
    return EvidenceByGroup(
        scores.n,
        shown,
        scores.floor_tails(floors),
        scores.units.effective_size(),
        clearance,
        scores.units.variance(),
        np.where(scores.plain, flawless, divide(critical_z(alpha) ** 2 * floors, clearance)),
        1 - floors,
    )


def no_worse(
    tally: Tally, margins: Floats, shown: Sequence[Estimate | None], alpha: float
) -> EvidenceByGroup:
    """That each group's share fell by less than its margin."""
    clearance = tally.delta + margins
    return EvidenceByGroup(
        np.where(tally.old.n > 0, tally.new.n, 0),
        shown,
        tally.tails(-margins),
        tally.new.units.effective_size(),
        clearance,
        tally.variance(),
        divide(critical_z(alpha) ** 2 * (1 - margins), clearance),
        1 + margins,
    )
