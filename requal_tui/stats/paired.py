"""The change between two runs on the same items: its interval, and tests in one slice or many."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from requal_tui.frozen import Frozen
from requal_tui.stats.arrays import (
    Floats,
    Interval,
    Ints,
    Tails,
    broadcast,
    floats,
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


DRAWS = 999

_TIE = 1e-6
# Units unpacked at a time: the block stays in cache, and a count of its bits fits one byte.
_BLOCK = 255


class FlipTest(Frozen):
    """Every candidate's T and search-wide p-value, and the leads from the worst down."""

    statistics: tuple[float, ...]
    p_values: tuple[float, ...]
    leads: dict[int, list[int]]
    """Each listed lead, with those that are folded under it. All are candidates' positions."""


def find_leads(
    *,
    change: Floats,
    members: Sequence[NDArray[np.integer]],
    unit: Ints,
    seed: int = 0,
    alpha: float,
) -> FlipTest:
    """Return the test of every candidate slice for a drop, with a chance of `alpha` of any
    false lead.

    If the models are alike, each unit's change is as likely to have the other sign. Flipping signs
    at random shows how bad the worst of all candidates looks by luck, and a lead must beat that.

    `change[i]` is item i's weight times its difference; unchanged items may be left out.
    `members[j]` holds the positions of candidate j's items, each once. `unit[i]` numbers item
    i's cluster, or the item if it has none. Signs are drawn in the order of the changed
    units, so sort by id for a result that the order of a file cannot alter. Candidates of equal
    T keep the order given. A lead is folded when it is none without the listed leads' items.

    Reference: Westfall and Young (1993), Resampling-Based Multiple Testing (single-step max-T).

    >>> change = floats([-1] * 12 + [1, -1] * 6)
    >>> members = [np.arange(12), np.arange(12, 24), np.arange(16)]
    >>> find_leads(change=change, members=members, unit=np.arange(24), alpha=0.05).leads
    {0: [2]}
    """
    if not np.isfinite(change).all():
        raise ValueError("every change must be a finite number")
    changed = change != 0
    distinct = np.unique(unit[changed])
    unit_of = np.searchsorted(distinct, unit)

    def by_unit(items: NDArray[np.integer]) -> tuple[Ints, Floats]:
        """Return the units that changed among these items, and the sum of each one's changes."""
        items = items[changed[items]]
        units, places = np.unique(unit_of[items], return_inverse=True)
        sums, sizes = (np.bincount(places, each) for each in (change[items], abs(change[items])))
        # T has no scale, so what rounding leaves of changes that cancel would count in full.
        real = abs(sums) > 1e-12 * sizes
        return units[real], floats(sums[real])

    # The raw stream of a bit generator, unlike a Generator's methods, is fixed across versions.
    words = np.random.PCG64(seed).random_raw((len(distinct), -(-DRAWS // 64)))
    signs = words.astype("<u8").view(np.uint8)
    statistics, maxima = np.zeros(len(members)), np.full(DRAWS, -np.inf)
    for candidate, items in enumerate(members):
        units, sums = by_unit(items)
        statistics[candidate] = _statistic(sums)
        maxima = np.maximum(maxima, _flipped_statistics(sums, signs[units]))

    def p_value(statistic: float) -> float:
        return (1 + int((maxima >= statistic - _TIE).sum())) / (1 + DRAWS)

    p_values = tuple(map(p_value, statistics))
    owner, leads = np.full(len(change), -1), dict[int, list[int]]()
    for candidate in np.argsort(-statistics.round(9), kind="stable").tolist():
        if p_values[candidate] > alpha:
            break
        items = members[candidate]
        rest, shared = items[owner[items] < 0], items[owner[items] >= 0]
        if p_value(_statistic(by_unit(rest)[1])) <= alpha:
            owner[rest] = candidate
            leads[candidate] = []
        else:  # under the listed lead that holds most of its drop
            owners, places = np.unique(owner[shared], return_inverse=True)
            leads[owners[np.bincount(places, change[shared]).argmin()]].append(candidate)
    return FlipTest(tuple(statistics.tolist()), p_values, leads)


def _statistic(sums: Floats) -> float:
    """Return T: the drop in the sum of the units' changes, over its standard deviation by luck."""
    return float(-sums.sum() / np.linalg.norm(sums)) if len(sums) else 0.0


def _flipped_statistics(sums: Floats, signs: NDArray[np.uint8]) -> Floats:
    """Return one candidate's T under each pattern.

    `signs` has a row of bits for each unit, in which a set bit flips it.
    """
    flipped, order = np.zeros(DRAWS), np.argsort(sums)
    for start in range(0, len(sums), _BLOCK):
        units = order[start : start + _BLOCK]
        block, bits = sums[units], np.unpackbits(signs[units], axis=1, count=DRAWS)
        if block[0] == block[-1]:  # counting bits is several times quicker than multiplying
            flipped += block[0] * bits.sum(axis=0, dtype=np.uint8)
        else:
            flipped += np.einsum("u,ud->d", block, bits)
    return floats((2 * flipped - sums.sum()) / (np.linalg.norm(sums) or 1))
