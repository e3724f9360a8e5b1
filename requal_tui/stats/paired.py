"""The change in a rate over n paired items, of which some regressed and some were fixed."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from requal_tui.stats.arrays import (
    Bools,
    Floats,
    Interval,
    Tails,
    broadcast,
    check_amounts,
    critical_z,
    divide,
    floats,
)
from requal_tui.stats.binomial import at_most
from requal_tui.stats.search import bisect


def tango(*, regressed: ArrayLike, fixed: ArrayLike, n: ArrayLike, alpha: float) -> Interval:
    """The score interval for candidate minus incumbent. Its width is never zero.

    Reference: Tango (1998), Statistics in Medicine 17(8), 891-908.

    >>> [f"{end:.4f}" for end in tango(regressed=0, fixed=0, n=20, alpha=0.05)]
    ['-0.1611', '0.1611']
    """
    regressed, fixed, n = _counts(regressed, fixed, n)
    both_ways = np.stack([regressed, fixed])
    low, mirrored = _low_end(both_ways, both_ways[::-1], n, critical_z(alpha))
    return Interval(floats(low), floats(-mirrored))


def tango_z(*, regressed: ArrayLike, fixed: ArrayLike, n: ArrayLike, delta: ArrayLike) -> Floats:
    """Tango's statistic against a true change of `delta`: positive when the data lie above it.

    Infinite when the data rule `delta` out, and NaN when n = 0.

    >>> f"{tango_z(regressed=18, fixed=7, n=200, delta=0):.1f}"
    '-2.2'
    """
    regressed, fixed, n = _counts(regressed, fixed, n)
    delta = floats(delta)
    excess = fixed - regressed - n * delta
    spread = tango_spread(regressed=regressed, fixed=fixed, n=n, delta=np.clip(delta, -1, 1))
    certain = (spread == 0) | (np.abs(delta) >= 1)
    z = np.where(certain, np.copysign(np.inf, excess), divide(excess, spread))
    return floats(np.where(n == 0, np.nan, np.where(excess == 0, 0.0, z)))


def tango_spread(*, regressed: Floats, fixed: Floats, n: Floats, delta: Floats | float) -> Floats:
    """The standard deviation of fixed minus regressed, at the best fit whose change is `delta`."""
    # The expected count of regressions at that fit is the larger root of a quadratic.
    linear = regressed + fixed - delta * (2 * n + regressed - fixed)
    bend = n * delta * (1 - delta)
    expected = (linear + np.sqrt(np.maximum(0, linear * linear + 8 * regressed * bend))) / 4
    return floats(np.sqrt(np.maximum(0, 2 * expected + bend)))


def mcnemar(*, regressed: ArrayLike, fixed: ArrayLike) -> Floats:
    """The exact two-sided p-value of "no change"; 1 when no pair disagrees.

    Reference: McNemar (1947), Psychometrika 12(2), 153-157.

    >>> f"{mcnemar(regressed=18, fixed=4):.4f}"
    '0.0043'
    """
    check_amounts(regressed=regressed, fixed=fixed)
    regressed, fixed = broadcast(regressed, fixed)
    tail = at_most(k=np.minimum(regressed, fixed), n=regressed + fixed, p=0.5)
    return floats(np.minimum(1, 2 * tail))


def z_tails(z: ArrayLike) -> Tails:
    """The tails of a normal statistic that is positive on the allowed side; (1, 1) for NaN.

    >>> [f"{p:.4f}" for p in z_tails(2)]
    ['0.0228', '0.9772']
    """
    z = floats(z)
    unknown = np.isnan(z)
    return Tails(np.where(unknown, 1.0, special.ndtr(-z)), np.where(unknown, 1.0, special.ndtr(z)))


def _low_end(regressed: Floats, fixed: Floats, n: Floats, z: float) -> Floats:
    def kept(delta: Floats) -> Bools:
        spread = tango_spread(regressed=regressed, fixed=fixed, n=n, delta=delta)
        return fixed - regressed - n * delta <= z * spread

    return bisect(kept, inside=divide(fixed - regressed, n), outside=floats(-1))


def _counts(regressed: ArrayLike, fixed: ArrayLike, n: ArrayLike) -> tuple[Floats, Floats, Floats]:
    regressed, fixed, n = broadcast(regressed, fixed, n)
    if not ((regressed >= 0) & (fixed >= 0) & (regressed + fixed <= n)).all():
        raise ValueError(f"impossible counts: {regressed=}, {fixed=}, {n=}")
    return regressed, fixed, n
