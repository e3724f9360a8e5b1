"""Fitting a table's columns to a width, for the terminal and the screens alike.

A table is a name at the left, which can be cut, and other columns, each with a gap before it.
All widths are in terminal cells.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

K = TypeVar("K")


@dataclass(frozen=True)
class Fit(Generic[K]):
    spans: Mapping[K, int]
    """The width of each column that is shown after the name, from left to right."""
    width: int
    gap: int

    @property
    def room(self) -> int:
        """What the other columns leave for the name; negative if they overflow the line."""
        return self.width - sum(self.spans.values()) - self.gap * len(self.spans)

    def dropping(self, columns: Iterable[K], *, name: int) -> "Fit[K]":
        """Leave out `columns`, one at a time in that order, until the name has `name` cells.

        >>> fit = Fit({"n": 5, "change": 20, "floor": 5}, width=40, gap=2)
        >>> narrow = fit.dropping(["floor", "n"], name=10)
        >>> narrow.spans, narrow.room
        ({'n': 5, 'change': 20}, 11)
        """
        fit = self
        for unwanted in columns:
            if fit.room < name:
                fit = replace(fit, spans={k: n for k, n in fit.spans.items() if k != unwanted})
        return fit

    def spaced(self, gap: int, *, name: int) -> "Fit[K]":
        """Take this wider gap, if the name would still have `name` cells.

        >>> [Fit({"n": 5, "floor": 5}, width, 1).spaced(2, name=10).gap for width in (23, 24)]
        [1, 2]
        """
        wider = replace(self, gap=gap)
        return wider if wider.room >= name else self


def narrowed(spans: Sequence[int], width: int, *, gap: int, least: int) -> list[int]:
    """For columns that can all be cut: the widest give way, to no fewer than `least` cells.

    >>> narrowed([4, 30, 12], width=28, gap=2, least=3)
    [4, 10, 10]
    """
    spans = list(spans)
    while sum(spans) + gap * (len(spans) - 1) > width and max(spans) > least:
        spans[spans.index(max(spans))] -= 1
    return spans
