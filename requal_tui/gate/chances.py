"""Formulas for the chance that a model exactly as good as the incumbent passes a criterion.

Each returns the chances of many criteria at once. Those named `mean_` are normal approximations,
for values that are not just 0 or 1.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

from requal_tui.frozen import Frozen, astuple, replace
from requal_tui.stats.arrays import (
    POWER,
    Bools,
    Floats,
    Ints,
    critical_t,
    critical_z,
    divide,
    first_true,
    floats,
)
from requal_tui.stats.power import floor_power, margin_power, unpaired_margin_power

ALARM = 0.0125
"""A watched limit blocks a pass when its `p_fail` is below this. It is the same in every round,
since otherwise a later round, or another rival, would silence an alarm."""
_SUMMED_UP_TO = 100
"""Past this variance of a count, the normal curve is close enough for a forecast."""
_SIZES = np.ceil(np.geomspace(1, 1e9, 8193))
"""Those that a search tries, which are a quarter of a percent apart."""


Formula = Callable[["Odds", float, int], Floats]
"""From the odds, alpha and a side: the chance that the whole interval is on the allowed side of
the limit (1) or on the forbidden one (-1)."""


class Case(NamedTuple):
    """One criterion's entry in `Odds`, where the fields are explained."""

    formula: Formula
    n: float
    rate: float
    variance: float
    bar: float
    alarm: float = 0
    handicap: float = 0
    tilt: float = 0
    cap: float = 0
    heaviest: float = 0


class Odds(Frozen):
    """All that the chances depend on, with an entry per criterion."""

    formula: NDArray[np.object_]
    n: Floats
    """Equally weighted, independent units."""
    rate: Floats
    """The incumbent's mean; for a cost, its correlation with the candidate's."""
    variance: Floats
    """Of one unit's value, or of its change; for a cost, over the squared mean."""
    bar: Floats
    """The margin, floor, count or relative rise to clear."""
    alarm: Floats
    """1 where it need only stay quiet."""
    handicap: Floats
    """The share of items that may be counted against the candidate, as gaps are."""
    tilt: Floats
    """For a floor: what the interval adds to `variance` for each unit that it reaches down."""
    cap: Floats
    """For a cost: the most that one request can cost, over the mean."""
    heaviest: Floats
    """For a cost: the largest weight of a unit, over the mean weight."""

    @classmethod
    def of(cls, cases: Sequence[Case]) -> "Odds":
        formulas, *numbers = np.array(cases, object).reshape(-1, len(Case._fields)).T
        return cls(formulas, *map(floats, numbers))

    def uses(self, *formulas: Formula) -> Bools:
        return np.array([formula in formulas for formula in self.formula], dtype=bool)

    def take(self, which: Bools | Ints) -> "Odds":
        return Odds(*(values[which] for values in astuple(self)))

    def grown(self, factor: float) -> "Odds":
        return replace(self, n=np.floor(self.n * factor + 1e-9))


def chances(odds: Odds, alpha: float) -> Floats:
    """Return each criterion's chance of being no bar to a pass.

    That is the chance of passing or, if it is only watched, of showing no sign of a failure.
    """
    alarm = odds.alarm > 0
    found = np.empty(len(alarm))
    found[~alarm] = _decided(odds.take(~alarm), alpha, 1)
    found[alarm] = 1 - failing(odds.take(alarm), 2 * ALARM)
    return found


def failing(odds: Odds, alpha: float) -> Floats:
    """Return each criterion's chance of a `p_fail` below alpha / 2."""
    return _decided(odds, alpha, -1)


def units_needed(odds: Odds, alpha: float) -> Floats:
    """Return about how many units make a pass as likely as `POWER`; infinity if none do."""

    def enough(step: Floats) -> Bools:
        return _decided(replace(odds, n=_SIZES[step.astype(int)]), alpha, 1) >= POWER

    last = np.full(len(odds.n), len(_SIZES) - 1)
    steps = first_true(enough, guess=last, low=1, high=last, step=len(_SIZES)).astype(int)
    return np.where(odds.uses(count), np.ceil(odds.bar), np.append(_SIZES, np.inf)[steps])


def _decided(odds: Odds, alpha: float, side: int) -> Floats:
    found = np.zeros(len(odds.n))
    for formula in set(odds.formula):
        rows = odds.uses(formula) & ((odds.n > 0) | (formula is count))
        if rows.any():
            found[rows] = formula(odds.take(rows), alpha, side)
    return np.clip(found, 0, 1)


def count(odds: Odds, alpha: float, side: int) -> Floats:
    """For a least number of items, which is met or not."""
    return floats((odds.n >= odds.bar) & (side > 0))


def floor(odds: Odds, alpha: float, side: int) -> Floats:
    """For a floor under a share of passes, by the exact binomial test."""
    if side > 0:
        return floor_power(odds.n, odds.bar, odds.rate, alpha)
    # To fail is to pass a floor under the failures, which is never one that any data meets.
    return floor_power(odds.n, 1 - odds.bar + 1e-300, 1 - odds.rate, alpha)


def paired(odds: Odds, alpha: float, side: int) -> Floats:
    """For a margin on paired passes, by Tango's test."""
    margin = np.minimum(odds.bar, 1 - 1e-9)
    psi = np.clip(np.maximum(odds.variance, odds.handicap), 0, 1)
    return margin_power(odds.n, side * margin, psi, alpha, -side * odds.handicap, _SUMMED_UP_TO)


def unpaired(odds: Odds, alpha: float, side: int) -> Floats:
    """For a margin on two separate samples of passes, by Newcombe's interval."""
    # Counting failures in place of passes turns the forbidden side into the allowed one.
    rate = odds.rate if side > 0 else 1 - odds.rate
    margin = side * (odds.bar - odds.handicap)
    return unpaired_margin_power(odds.n, margin, rate, alpha, _SUMMED_UP_TO)


def _normal(lead: Floats, error: Floats) -> Floats:
    return np.where(error > 0, special.ndtr(divide(lead, error)), lead >= 0)


def bounded_reach(n: Floats, variance: Floats, room: ArrayLike, alpha: float) -> Floats:
    """Return how far an interval reaches from the mean.

    However little the values vary, it allows for an unseen extreme that is `room` away.
    """
    z = critical_z(alpha)
    return np.maximum(z * np.sqrt(variance / n), floats(room) * z * z / (n + z * z))


def mean_floor(odds: Odds, alpha: float, side: int) -> Floats:
    """For a floor under a mean."""
    room = odds.rate if side > 0 else 1 - odds.rate
    tilted = odds.variance + (side > 0) * odds.tilt * np.abs(odds.rate - odds.bar)
    reach = bounded_reach(odds.n, np.maximum(0, tilted), room, alpha)
    return _normal(side * (odds.rate - odds.bar) - reach, np.sqrt(odds.variance / odds.n))


def mean_drop(odds: Odds, alpha: float, side: int) -> Floats:
    """For a margin on the means of two separate samples."""
    reach = np.hypot(*bounded_reach(odds.n, odds.variance / 2, [odds.rate, 1 - odds.rate], alpha))
    return _normal(side * (odds.bar - odds.handicap) - reach, np.sqrt(odds.variance / odds.n))


def mean_change(odds: Odds, alpha: float, side: int) -> Floats:
    """For a margin on the mean of paired changes."""
    reach = bounded_reach(odds.n, odds.variance, 1, alpha)
    return _normal(side * (odds.bar - odds.handicap) - reach, np.sqrt(odds.variance / odds.n))


def ratio(odds: Odds, alpha: float, side: int, guard: Floats | float = 0) -> Floats:
    """For the rise of a mean. A pass must also be found `guard` or more under the limit."""
    allowed = 1 + odds.bar
    variance = odds.variance * np.maximum(0, 1 + allowed * allowed - 2 * allowed * odds.rate)
    error = np.sqrt(variance / odds.n)
    reach = critical_t(odds.n, alpha) * error
    if side > 0:
        reach = np.maximum(reach, guard)
    return np.nan_to_num(_normal(side * odds.bar - reach - 1e-12, error))


def capped_pairs(odds: Odds, alpha: float, side: int) -> Floats:
    """For the rise in paired costs, allowing for a rare request at the cap."""
    k = critical_z(alpha) ** 2 / odds.n
    guard = k * odds.heaviest * odds.cap / np.maximum(1e-9, 1 - k * (odds.heaviest - 1))
    return ratio(odds, alpha, side, guard)


def capped_runs(odds: Odds, alpha: float, side: int) -> Floats:
    """For the rise in the costs of two separate samples, allowing for the same."""
    new = bounded_reach(odds.n, odds.variance, odds.heaviest * (odds.cap - 1), alpha)
    old = bounded_reach(odds.n, odds.variance, odds.heaviest, alpha)
    return ratio(odds, alpha, side, np.hypot(new, (1 + odds.bar) * old))
