"""A search of many overlapping slices for regressions, honest about how many it tried.

If the models are alike, each unit's change is as likely to have the other sign. Flipping signs
at random shows how bad the worst of all candidates looks by luck, and a lead must beat that.

Reference: Westfall and Young (1993), Resampling-Based Multiple Testing (single-step max-T).
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from requal_tui.frozen import Frozen
from requal_tui.stats.arrays import Floats, Ints, floats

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

    `change[i]` is item i's weight times its difference; unchanged items may be left out.
    `members[j]` holds the positions of candidate j's items, each once. `unit[i]` numbers item
    i's cluster, or the item if it has none. Signs are drawn in the order of the changed
    units, so sort by id for a result that the order of a file cannot alter. Candidates of equal
    T keep the order given. A lead is folded when it is none without the listed leads' items.

    >>> change = floats([-1] * 12 + [1, -1] * 6)
    >>> members = [np.arange(12), np.arange(12, 24), np.arange(16)]
    >>> find_leads(change=change, members=members, unit=np.arange(24), alpha=0.05).leads
    {0: [2]}
    """
    if not np.isfinite(change).all():
        raise ValueError("every change must be a finite number")
    changed = change != 0
    distinct, numbers = np.unique(unit[changed], return_inverse=True)
    unit_of = np.zeros(len(change), dtype=int)
    unit_of[changed] = numbers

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
