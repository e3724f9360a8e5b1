"""Fitting a table's columns to a width, for the terminal and the screens alike.

All widths are in terminal cells.
"""

from collections.abc import Iterable, Mapping

from rich.cells import cell_len


def widest(texts: Iterable[str]) -> int:
    return max(map(cell_len, texts), default=0)


def fit(
    spans: Mapping[int, int], spare: Iterable[int], width: int, gap: int = 2
) -> tuple[dict[int, int], int]:
    """Return the columns to show, and the room that is left, which is negative if they overflow.

    `spans` has the width of each column, by its position. Those of `spare` are left out, in that
    order, until the rest fit.

    >>> fit({0: 5, 1: 20, 2: 5}, [2, 1], width=30)
    ({0: 5, 1: 20}, 3)
    """
    kept = dict(spans)
    room = width - sum(kept.values()) - gap * (len(kept) - 1)
    for position in spare:
        if room < 0:
            room += kept.pop(position) + gap
    return kept, room
