"""The change between two runs on the same items: its interval, and the tests that there is one."""

import math

import numpy as np
from numpy.typing import ArrayLike

from requal_tui.stats.arrays import (
    Floats,
    Interval,
    Ints,
    Tails,
    broadcast,
)
from requal_tui.stats.bounded import Units, bounded
from requal_tui.stats.rates import at_least


def tango(*, regressed: ArrayLike, fixed: ArrayLike, n: ArrayLike, alpha: float) -> Interval:
    """Return the score interval for candidate minus incumbent. Its width is never zero.

    It is the bounded score interval of the items' changes, which are -1, 0 and 1.
    Raises ValueError if more items changed than there are.

    Reference: Tango (1998), Statistics in Medicine 17(8), 891-908.

    >>> [f"{end:.4f}" for end in tango(regressed=0, fixed=0, n=20, alpha=0.05)]
    ['-0.1611', '0.1611']
    """
    regressed, fixed, n = broadcast(regressed, fixed, n)
    counts = np.ravel([regressed, n - (regressed + fixed), fixed])
    kind, group = np.divmod(np.arange(len(counts)), n.size)
    changes = Units(group, kind - 1.0, np.ones(len(counts)), counts, n.size)
    return Interval(
        *(end.reshape(n.shape) for end in bounded(changes, low=-1, high=1, alpha=alpha))
    )


def tango_spread(*, regressed: Floats, fixed: Floats, n: Floats, delta: Floats | float) -> Floats:
    """Return the standard deviation of fixed minus regressed, at the best fit whose change is
    `delta`."""
    # The expected count of regressions at that fit is the larger root of a quadratic.
    linear = regressed + fixed - delta * (2 * n + regressed - fixed)
    bend = n * delta * (1 - delta)
    expected = (linear + np.sqrt(np.maximum(0, linear * linear + 8 * regressed * bend))) / 4
    return np.sqrt(np.maximum(0, 2 * expected + bend))


def mcnemar(*, regressed: ArrayLike, fixed: ArrayLike) -> Tails:
    """Return the exact one-sided p-values of a rise and of a drop; (1, 1) when no pair disagrees.

    Reference: McNemar (1947), Psychometrika 12(2), 153-157.

    >>> f"{2 * min(mcnemar(regressed=18, fixed=4)):.4f}"
    '0.0043'
    """
    moved = broadcast(fixed, regressed)
    return Tails(*at_least(k=moved, n=sum(moved), p=0.5))


MOST_ENUMERATED = 24
"""Units, tied or not. More than this are rounded to a grid."""
STEPS = 600
"""The grid, in which halves to sixths, eighths, twelfths and hundredths are all whole."""
MOST_CONVOLVED = 150
"""Changed units. With more, inverting the Fourier transform is quicker."""
SMALLEST_INVERTED = 1e-10
"""Below this, the inversion's rounding would show, so its p-values are upper bounds."""
_ROUNDING = 1e-12


def sign_flip(changes: Units) -> Tails:
    """Return each group's one-sided p-values of a rise and of a drop; (1, 1) where nothing changed.

    The test asks how rare a sum of changes is, if each could as well have had the other sign.
    The changes are from -1 to 1, and their counts are whole.

    Every step keeps two properties. Rounding treats gains and losses alike, so the test keeps its
    level. It depends on the weights and the number of units but never on the changes, and the sums
    that follow are exact, so lowering a change never raises the p-value of a drop.

    Reference: Fisher (1935), The Design of Experiments, section 21.

    >>> one = np.ones(1)
    >>> fifteen = Units(np.zeros(1, int), value=-one / 4, weight=one, count=15 * one, groups=1)
    >>> sign_flip(fifteen).p_fail.tolist() == [2**-15]
    True
    """
    tails = np.ones((2, changes.groups))
    order = np.argsort(changes.group, kind="stable")
    groups, starts = np.unique(changes.group[order], return_index=True)
    for group, own in zip(groups, np.split(order, starts)[1:], strict=True):
        tails[:, group] = _one_group(changes.value[own], changes.weight[own], changes.count[own])
    return Tails(*tails)


def _one_group(value: Floats, weight: Floats, count: Floats) -> tuple[float, float]:
    """Return one group's p-values of a rise and of a drop."""
    # Near the typical weight, and a multiple of the least so that clusters' sizes stay whole.
    typical = math.sqrt(count @ weight**2 / count.sum())
    unit = weight.min() * np.rint(typical / weight.min())
    moved = np.abs(value) > _ROUNDING
    change, times = (value * weight / unit)[moved], count[moved].astype(np.int64)
    if not moved.any():
        return 1.0, 1.0
    if count.sum() <= MOST_ENUMERATED:
        return _enumerated(np.repeat(change, times))
    sizes = np.maximum(1, np.rint(np.abs(change) * STEPS)).astype(np.int64)
    sizes //= np.gcd.reduce(sizes)
    gained, lost = (int(sizes[side] @ times[side]) for side in (change > 0, change < 0))
    # The chance that a random half of the sizes adds up to no more than the lesser side.
    least = min(gained, lost)
    if times.sum() <= MOST_CONVOLVED:
        below, within = _convolved(np.repeat(sizes, times), least)
    else:
        below, within = _inverted(sizes, times, least)
    return (1 - below, within) if gained < lost else (within, 1 - below)


def _enumerated(changes: Floats) -> tuple[float, float]:
    """Return the shares of all subsets whose sum is at most 0, and at least 0."""
    first, second = (_subset_sums(half) for half in np.array_split(changes, 2))
    at_most = np.searchsorted(second, _ROUNDING - first).mean() / len(second)
    under = np.searchsorted(second, -_ROUNDING - first).mean() / len(second)
    return at_most, 1 - under


def _subset_sums(changes: Floats) -> Floats:
    sums = np.zeros(1)
    for change in changes:
        sums = np.concatenate([sums, sums + change])
    return np.sort(sums)


def _convolved(sizes: Ints, limit: int) -> tuple[float, float]:
    """Return the shares of all subsets of `sizes` whose sum is under `limit`, and at most that."""
    ways, reach = np.zeros(limit + 1), 1
    ways[0] = 1
    for size in np.sort(sizes[sizes <= limit]).tolist():
        reach = min(reach + size, limit + 1)
        ways[size:reach] += ways[: reach - size]
    subsets = 2.0 ** len(sizes)
    return ways[:-1].sum() / subsets, ways.sum() / subsets


def _inverted(sizes: Ints, times: Ints, limit: int) -> tuple[float, float]:
    """Return what `_convolved` does, for sizes with no common factor that come several `times`."""
    sizes, place = np.unique(sizes, return_inverse=True)
    counts = np.bincount(place, times)
    mean, spread = counts @ sizes / 2, math.sqrt(counts @ np.square(sizes, dtype=float)) / 2
    bound = math.exp(-(((mean - limit) / spread) ** 2) / 2)  # Hoeffding's
    if bound < SMALLEST_INVERTED:
        return 0.0, bound
    period = 2 ** math.ceil(math.log2(16 * spread))
    # As |cos x| <= exp((cos 2x - 1) / 4), one transform shows which few frequencies matter.
    cosines = np.fft.rfft(np.bincount(sizes % period, counts, period)).real
    frequencies = np.flatnonzero(counts.sum() - cosines < 4 * 30)[1:]
    angles = np.pi * frequencies / period
    transform = (np.cos(np.outer(angles, sizes)) ** counts).prod(axis=1)
    ends = limit - mean + np.array([-0.5, 0.5])
    waves = np.sin(2 * np.outer(ends, angles)) / np.sin(angles)
    below, within = 0.5 + (ends + waves @ transform) / period
    return max(0.0, below), max(SMALLEST_INVERTED, within)
