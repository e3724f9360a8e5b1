"""The bounded score interval, for a weighted mean of values in a known range, and Newcombe's for
the change between two such means.

Each trial mean gets the variance of the likeliest distribution that has it. That distribution can
include a value that no unit has shown, so the width is never zero. On 0/1 values with equal
weights it is Wilson's interval, and on their paired differences Tango's.

Reference: Owen (2001), Empirical Likelihood, chapter 2, for the fit under a supposed mean.
"""

import sys
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from requal_tui.frozen import Frozen
from requal_tui.stats.arrays import (
    LARGEST_Z,
    Bools,
    Floats,
    Interval,
    Ints,
    check_within,
    critical_z,
    divide,
    floats,
    rising_root,
)
from requal_tui.stats.rates import clopper_pearson_at

_ROUNDING = 1e-12


class Units:
    """The units of many table rows: entry i is `count[i]` alike units in row `group[i]`.

    Entries come in any order, and those of no weight are dropped. `size` (the number of units), the
    weighted `mean` and each method have a value for every group. A group without units has size 0,
    and NaN for its mean and variance.
    """

    def __init__(
        self, group: Ints, value: Floats, weight: Floats, count: Floats, groups: int
    ) -> None:
        check_within("each weight and count", np.append(weight, count), sys.float_info.max)
        kept = (weight > 0) & (count > 0)
        self.groups, self.group = groups, group[kept].astype(np.intp)
        self.value, self.weight, self.count = (floats(c[kept]) for c in (value, weight, count))
        self.size, mass = self.total(1), self.total(self.weight)
        self.mean = divide(self.total(self.weight * self.value), mass)
        self.relative = self.weight / divide(mass, self.size)[self.group]
        """Each entry's weight over the mean weight in its group."""
        self.residual = self.relative * (self.value - self.mean[self.group])

    def total(self, entries: Floats | Bools | int) -> Floats:
        """Return the sum over the units, of a value for each entry."""
        return floats(np.bincount(self.group, self.count * entries, self.groups))

    def largest(self, entries: Floats) -> Floats:
        """Return the largest of the entries, or 0 if that is larger."""
        most = np.zeros(self.groups)
        np.maximum.at(most, self.group, entries)
        return most

    def variance(self) -> Floats:
        """Return the mean squared weighted residual: over `size`, the variance of `mean`."""
        return divide(self.total(self.residual**2), self.size)

    def effective_size(self) -> Floats:
        """Return Kish's count of equally weighted units that would be as precise."""
        return np.nan_to_num(divide(self.size**2, self.total(self.relative**2)))

    def heaviest(self) -> Floats:
        """Return the largest weight over the mean weight."""
        return self.largest(self.relative)

    def size_at_heaviest(self) -> Floats:
        """Return the total weight over the largest."""
        return divide(self.size, self.heaviest())

    def is_plain(self) -> Bools:
        """Return which groups hold only zeros and ones, all of one weight."""
        uneven = np.abs(self.relative - 1) > 1e-9
        return np.asarray(self.total(uneven | ((self.value != 0) & (self.value != 1))) == 0)

    def having(self, value: Floats) -> "Units":
        """Return the same units with other values."""
        return Units(self.group, value, self.weight, self.count, self.groups)

    def select(self, mask: Bools) -> "Units":
        """Return the same groups, with those outside `mask` emptied."""
        return Units(
            self.group, self.value, self.weight * mask[self.group], self.count, self.groups
        )

    def side(self, upward: ArrayLike, bound: ArrayLike) -> "Side":
        """Return the view from the mean to a `bound`, which is above it where `upward`.

        Raises ValueError for a value past the bound.
        """
        sign, bounds = np.full(self.groups, np.where(upward, 1, -1)), np.full(self.groups, bound)
        past = sign[self.group] * (self.value - bounds[self.group])
        if not (past <= 1e-9 * np.maximum(1, np.abs(self.value))).all():
            raise ValueError(f"values must be within the bound of {bound!r}")
        residual = sign[self.group] * self.residual
        room = np.maximum(0, sign * (bounds - self.mean))
        extreme = np.maximum(self.heaviest() * room, self.largest(residual))
        return Side(self, residual, room, extreme)


class Side(Frozen):
    """One direction from each group's mean, in which residuals e count as positive.

    The fit that moves the mean this way reweights a unit by t / (t - e). The pole t may not
    come nearer than `extreme`, the residual of the heaviest unit were it at the bound. With
    S(t) = mean(e² / (t - e)), the fit at t has z² = size * S / t unless it is held there.
    """

    units: Units
    residual: Floats
    room: Floats
    extreme: Floats

    def reach(self, z: Floats | float) -> Floats:
        """Return how far the interval at normal quantile `z` extends from the mean."""
        k = divide(z * z, self.units.size)

        def solve(t: Floats, scale: Floats, pole: Floats) -> Floats:
            return (pole + np.sqrt(pole * pole + 4 * divide(scale, k))) / 2

        return np.minimum(self.room, self._pole(solve) * k / (1 + k))

    def z_at(self, distance: Floats) -> Floats:
        """Return the quantile at which the interval extends `distance`; infinite from the bound
        on."""

        def solve(t: Floats, scale: Floats, pole: Floats) -> Floats:
            middle = (pole + divide(scale, distance)) / 2
            short = scale * (t - distance) > distance * t * (t - pole)
            return np.where(short, middle + np.sqrt(np.maximum(0, middle * middle - scale)), t)

        beyond = np.maximum(0, self._pole(solve) - distance)
        z = np.sqrt(divide(self.units.size * distance, beyond))
        impossible = (beyond == 0) | (distance >= self.room)
        return np.where(distance < _ROUNDING, 0.0, np.where(impossible, np.inf, z))

    def largest_room(self, z: float, distance: Floats) -> Floats:
        """Return the farthest that the bound may be from the mean for a reach of at most
        `distance`.

        NaN where the values seen already take the interval further.
        """
        units = self.units
        seen = Side(units, self.residual, np.inf + self.room, units.largest(self.residual))
        pole = distance * (1 + units.size / (z * z))
        return np.where(seen.reach(z) < distance, divide(pole, units.heaviest()), np.nan)

    def _pole(self, solve: Callable[[Floats, Floats, Floats], Floats]) -> Floats:
        """Raise t from `extreme` until `solve` leaves it where it is.

        `solve` answers with S taken as scale / (t - pole), matched in value and slope at t.
        1 / S is concave, so each answer stays below the true one and they converge
        quadratically: a handful of passes over the entries, where bisection takes fifty.
        """
        units = self.units
        squares = self.residual**2
        t = self.extreme * (1 + 1e-14) + 1e-100
        for _ in range(100):
            gaps = t[units.group] - self.residual
            terms = squares / gaps
            level = units.total(terms)
            offset = divide(level, units.total(terms / gaps))
            # Where there is no spread, the answer is NaN and t stays.
            step = np.fmax(0, solve(t, divide(level, units.size) * offset, t - offset) - t)
            t = t + step
            if not (step > 1e-10 * t).any():
                break
        return t


def bounded(units: Units, *, low: float, high: float, alpha: float) -> Interval:
    """Return the interval for each group's weighted mean, given that values lie in [low, high].

    >>> ten_halves = Units(np.array([0]), floats([0.5]), floats([1]), floats([10]), groups=1)
    >>> [f"{end[0]:.4f}" for end in bounded(ten_halves, low=0, high=1, alpha=0.05)]
    ['0.3612', '0.6388']
    """
    z = critical_z(alpha)
    down, up = units.side(False, low).reach(z), units.side(True, high).reach(z)
    return Interval(*np.clip([units.mean - down, units.mean + up], low, high))


def bounded_z(units: Units, *, low: float, high: float, limit: ArrayLike) -> Floats:
    """Return the statistic that goes with `bounded`: positive when the mean is above `limit`.

    0 when the mean is on the limit; otherwise infinite for a limit on or past `low` or `high`,
    which the data rule out. NaN for an empty group.
    """
    excess = units.mean - floats(limit)
    size = units.side(excess < 0, np.where(excess < 0, high, low)).z_at(np.abs(excess))
    return np.where(np.isnan(excess), np.nan, np.copysign(size, excess))


# The inverse beta function is unreliable further out, where no decision is in doubt.
_SMALLEST_LEVEL = 1e-100
# Past this effective size, the exact interval adds nothing to the bounded one.
_LARGEST_SIZE = 1e7

_Reach = Callable[[Floats | float], Floats]


def newcombe(old: Units, new: Units, alpha: float) -> Interval:
    """Return Newcombe's hybrid interval for each group's new mean minus its old mean, with
    exact arms.

    A plain group's arm is Clopper-Pearson's, since Wilson's is too short on a small sample near
    100%. Any other arm is the longer of the bounded score interval's and Clopper-Pearson's at
    the number of plain items that would be as precise.

    References: Newcombe (1998), Statistics in Medicine 17(8), 873-890, method 10; Korn and
    Graubard (1998), Survey Methodology 24(2), 193-201, for the effective size.

    >>> def rate(k, n):
    ...     return Units(np.array([0, 0]), floats([1, 0]), np.ones(2), floats([k, n - k]), 1)
    >>> [f"{end[0]:.4f}" for end in newcombe(rate(48, 80), rate(56, 70), alpha=0.05)]
    ['0.0439', '0.3442']
    """
    change, z = new.mean - old.mean, critical_z(alpha)
    down, up = (_joint_reach(old, new, np.full(old.groups, upward))(z) for upward in (False, True))
    return Interval(np.maximum(-1, change - down), np.minimum(1, change + up))


def newcombe_z(old: Units, new: Units, *, limit: ArrayLike) -> Floats:
    """Return the quantile, up to 40, at which `newcombe` touches `limit`; positive above the limit.

    NaN where either group is empty.
    """
    excess = new.mean - old.mean - floats(limit)
    reach = _joint_reach(old, new, excess < 0)
    size = rising_root(lambda z: reach(z) - np.abs(excess), LARGEST_Z)
    return np.copysign(size, excess)


def _joint_reach(old: Units, new: Units, upward: Bools) -> _Reach:
    """Return how far the interval of the change extends in one direction, as a function of z."""
    old_reach, new_reach = _reach(old, ~upward), _reach(new, upward)
    return lambda z: np.hypot(old_reach(z), new_reach(z))


def _reach(units: Units, upward: Bools) -> _Reach:
    """Return how far one run's arm of that interval extends, as a function of z."""
    plain, n, rate = units.is_plain(), units.size, units.mean
    others = units.select(~plain).side(upward, floats(upward))
    spread = rate * (1 - rate)
    as_precise = np.where(
        spread > 1e-12, n * divide(spread, units.variance()), units.effective_size()
    )
    size = np.where(plain, n, np.where(as_precise < _LARGEST_SIZE, as_precise, 0))
    passes = np.nan_to_num(np.where(plain, np.round(rate * n), np.clip(rate, 0, 1) * size))

    def reach(z: Floats | float) -> Floats:
        level = np.maximum(_SMALLEST_LEVEL, special.ndtr(-z))
        low, high = clopper_pearson_at(k=passes, n=size, level=level)
        return np.fmax(np.where(upward, high - rate, rate - low), others.reach(z))

    return reach
