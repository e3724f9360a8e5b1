"""The change between two independent samples of values from 0 to 1."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from requal_tui.stats.arrays import ALPHA, Bools, Floats, Interval, critical_z, floats
from requal_tui.stats.bounded import Units
from requal_tui.stats.rates import wilson_at
from requal_tui.stats.search import rising_root

# The normal tail underflows before this quantile.
_LARGEST_Z = 40.0

_Reach = Callable[[Floats | float], Floats]


def newcombe(old: Units, new: Units, alpha: float = ALPHA) -> Interval:
    """The hybrid score interval for each group's new mean minus its old mean.

    It joins Wilson's intervals for plain groups, and bounded score intervals for the others.

    Reference: Newcombe (1998), Statistics in Medicine 17(8), 873-890, method 10.

    >>> def rate(k, n):
    ...     return Units(np.array([0, 0]), floats([1, 0]), np.ones(2), floats([k, n - k]), 1)
    >>> [f"{end[0]:.4f}" for end in newcombe(rate(48, 80), rate(56, 70))]
    ['0.0524', '0.3339']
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
        high=np.full(old.groups, _LARGEST_Z),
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
    passes = np.where(plain, np.round(rate * n), 0)

    def reach(z: Floats | float) -> Floats:
        low, high = wilson_at(k=passes, n=n, z=z)
        return np.where(plain, np.abs(np.where(upward, high, low) - rate), others.reach(z))

    return reach
