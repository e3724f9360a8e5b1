"""Saying each change once."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl

from requal_tui.behaviour.outputs import Outputs
from requal_tui.behaviour.results import COLLAPSE, Change
from requal_tui.behaviour.traits import LENGTH, Family, Trait
from requal_tui.stats.arrays import Bools

OVERLAP = 0.8
STANDS_OUT = 1.5
MOST_SLICES = 3
_MAY_FOLD = (Family.PHRASE, Family.LABEL, Family.JSON, Family.TOOL)


def folded(
    rows: Sequence[Change], outputs: Outputs, old: pl.DataFrame, new: pl.DataFrame
) -> list[Change]:
    """`rows`, largest first, with `same_as` set where a larger one is about the same pairs.

    A known trait, such as a decline, is never hidden behind another.
    """

    @cache
    def moved(trait: Trait, rose: bool) -> Bools:
        before, after = (side[trait.name].cast(pl.Float64) for side in (old, new))
        return (after > before if rose else after < before).fill_null(False).to_numpy()

    # Parted once, as a wide file has thousands of slices.
    wanted = outputs.members.filter(pl.col("group").is_in({row.group for row in rows}))
    members = wanted.partition_by("group", as_dict=True)

    @cache
    def inside(group: int) -> Bools:
        return np.isin(outputs.old["item"].to_numpy(), members[group,]["item"].to_numpy())

    def says(larger: Change, row: Change) -> bool:
        if larger.trait is LENGTH:
            collapsed = max(larger.values) >= COLLAPSE * min(larger.values)
            follows = row.trait.family in (Family.PHRASE, Family.FORM) and row.rose == larger.rose
            return collapsed and follows
        if not outputs.paired or row.trait.family not in _MAY_FOLD:
            return False
        theirs, own = (moved(c.trait, c.rose) & inside(row.group) for c in (larger, row))
        if row.trait.family is Family.PHRASE:
            among = own
        elif row.trait.family is larger.trait.family:
            among = own | theirs
        else:
            return False
        return bool(np.sum(own & theirs) >= OVERLAP * np.sum(among))

    leaders: dict[int, list[Change]] = {}
    same: dict[int, Trait] = {}
    # A phrase gives way to a named trait even where it is the larger change.
    for position, row in sorted(enumerate(rows), key=lambda r: r[1].trait.family is Family.PHRASE):
        if row.changed:
            here = leaders.setdefault(row.group, [])
            if larger := next((other for other in here if says(other, row)), None):
                same[position] = larger.trait
            else:
                here.append(row)
    return [replace(row, same_as=same.get(position)) for position, row in enumerate(rows)]


def standing_out(rows: Sequence[Change]) -> Iterator[Change]:
    """The changes of the whole set, and a slice's only where the whole set's would mislead."""
    whole = {row.trait: row for row in rows if row.group == 0 and row.changed}
    axes: dict[Trait, list[str]] = {}
    for row in rows:
        if not row.changed or row.same_as:
            continue
        if row.group and (overall := whole.get(row.trait)):
            alike = row.rose == overall.rose and _extent(row) < STANDS_OUT * _extent(overall)
            if alike or overall.same_as:
                continue
        if row.group:
            # Another axis would show the same items again.
            shown = axes.setdefault(row.trait, [])
            if len(shown) == MOST_SLICES or set(shown) - {row.slice.axis}:
                continue
            shown.append(row.slice.axis)
        yield row


def _extent(row: Change) -> float:
    return abs(row.delta.value) / (max(row.values) if row.trait is LENGTH else 1)
