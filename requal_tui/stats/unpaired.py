"""The change between two independent samples of values from 0 to 1."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from requal_tui.stats.arrays import Bools, Floats, Interval, critical_z, divide, floats
from requal_tui.stats.bounded import Units
from requal_tui.stats.rates import clopper_pearson_at
from requal_tui.stats.search import LARGEST_Z, rising_root

# The inverse beta function is unreliable further out, where no decision is in doubt.
_SMALLEST_LEVEL = 1e-100
# Past this effective size, the exact interval adds nothing to the bounded one.
_LARGEST_SIZE = 1e7

_Reach = Callable[[Floats | float], Floats]


def newcombe(old: Units, new: Units, alpha: float) -> Interval:
    """Newcombe's hybrid interval for each group's new mean minus its old mean, with exact arms.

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
    change, z = _change(old, new), critical_z(alpha)
    down, up = (_joint_reach(old, new, np.full(old.groups, upward))(z) for upward in (False, True))
    return Interval(np.maximum(-1, change - down), np.minimum(1, change + up))


def newcombe_z(old: Units, new: Units, *, limit: ArrayLike) -> Floats:
    """The quantile, up to 40, at which `newcombe` touches `limit`; positive above the limit.

    NaN where either group is empty.
    """
    excess = _change(old, new) - floats(limit)
    reach = _joint_reach(old, new, excess < 0)
    size = rising_root(
        lambda z: reach(z) - np.abs(excess),
        low=np.zeros(old.groups),
        high=np.full(old.groups, LARGEST_Z),
    )
    return floats(np.copysign(size, excess))


def _change(old: Units, new: Units) -> Floats:
    if old.groups != new.groups:
        raise ValueError(f"{old.groups} old groups against {new.groups} new ones")
    return new.mean() - old.mean()


def _joint_reach(old: Units, new: Units, upward: Bools) -> _Reach:
    """How far the interval of the change extends in one direction, as a function of z."""
    old_reach, new_reach = _reach(old, ~upward), _reach(new, upward)
    return lambda z: floats(np.hypot(old_reach(z), new_reach(z)))


def _reach(units: Units, upward: Bools) -> _Reach:
    plain, n, rate = units.is_plain(), units.size(), units.mean()
    others = (units.select(~plain) if plain.any() else units).side(upward, low=0, high=1)
    spread = rate * (1 - rate)
    as_precise = np.where(
        spread > 1e-12, n * divide(spread, units.variance()), units.effective_size()
    )
    size = np.where(plain, n, np.where(as_precise < _LARGEST_SIZE, as_precise, 0))
    passes = np.nan_to_num(np.where(plain, np.round(rate * n), np.clip(rate, 0, 1) * size))

    def reach(z: Floats | float) -> Floats:
        level = np.maximum(_SMALLEST_LEVEL, special.ndtr(-z))
        low, high = clopper_pearson_at(k=passes, n=size, level=level)
        return floats(np.fmax(np.where(upward, high - rate, rate - low), others.reach(z)))

    return reach
