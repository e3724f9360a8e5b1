"""Which slices are too tiny to judge alone, and what to pool them with."""

from requal_tui.comparison.results import Slice
from requal_tui.comparison.slices.slicing import Slicing

TINY = 10
"""A slice with fewer items than this is pooled."""
FULL = 20
"""A pool takes no more slices than it needs for this many items, since each hides in the rest."""


def tiny_pools(slicing: Slicing) -> list[list[str]]:
    """Lists of slices of one axis. Where the tiny ones are too few, the next one joins them."""
    counts = dict(slicing.members["group"].value_counts().iter_rows())
    size = {piece: counts.get(group, 0) for piece, group in slicing.groups.items()}
    axes: dict[object, list[Slice]] = {}
    for piece in sorted(slicing.judged, key=size.__getitem__):
        axes.setdefault(piece.axis, []).append(piece)
    found = []
    for pieces in axes.values():
        pools: list[list[Slice]] = [[]]
        for piece in pieces:
            held = sum(size[each] for each in pools[-1])
            if size[piece] >= TINY and not (len(pools) == 1 and 0 < held < TINY):
                break
            if held >= FULL:
                pools.append([])
            pools[-1].append(piece)
        if len(pools) > 1 and sum(size[each] for each in pools[-1]) < TINY:
            pools[-2:] = [pools[-2] + pools[-1]]
        found += [pool for pool in pools if len(pool) > 1]
    return [[part.qualified for p in pool for part in p.merged or (p,)] for pool in found]
