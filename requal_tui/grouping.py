"""Grouping Python objects, which `itertools.groupby` does only for neighbours."""

from collections.abc import Callable, Iterable
from typing import TypeVar

K = TypeVar("K")
T = TypeVar("T")


def grouped(items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    """Return the items that have each key. Keys and items keep the order in which they came.

    >>> grouped(["de", "fra", "en"], len)
    {2: ['de', 'en'], 3: ['fra']}
    """
    groups: dict[K, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups
