"""Unpaired runs that hold the slices in different shares."""

from collections.abc import Iterator, Mapping

import numpy as np
import polars as pl
from scipy import special

from requal_tui import text
from requal_tui.comparison.baseline import Baseline
from requal_tui.comparison.results import Slice
from requal_tui.comparison.weights import SIDE, Weights
from requal_tui.doubts import Doubt, blocks
from requal_tui.errors import typed
from requal_tui.frozen import replace
from requal_tui.grouping import grouped
from requal_tui.stats.arrays import divide

LEVEL = 0.01
MOST_STRAYS = 0.02
"""The share of either run that may lie in slices which the other lacks."""


def like_shares(baseline: Baseline) -> Weights:
    """Return the weights that give the candidate the incumbent's shares of the slices.

    More of the easy slices would else hide a drop in every one. Weights cost power, so there are
    none unless the shares differ. An axis that nobody declared may describe the answer, and
    weighting on that would hide the very drop.
    """
    if baseline.settings.picked:
        return Weights()
    counts, in_new = _counts(baseline), baseline.items[SIDE] == 1
    if not _shifted(counts):
        return Weights()
    lone = [piece for piece in counts if not counts[piece].all()]
    strays = baseline.slicing.mask_of(lone) & ~baseline.unplaced
    if all(_are_few(strays, side) for side in (~in_new, in_new)):
        return baseline.mix(None, ~in_new & ~strays)
    problem = f"only one of the runs has items in {text.listed(piece.name for piece in lone)}"
    return replace(baseline.mix(None, ~in_new), problem=problem)


def unweighted_shifts(baseline: Baseline) -> Iterator[Doubt]:
    """Yield a doubt for each axis whose shares differ, unless weights put all of that right.

    They do not for an axis that requal picked, nor within the slices of another axis.
    """
    for axis in _shifted(_counts(baseline)):
        others = [each.name for each in baseline.all_axes if each.name != axis]
        cause = f"the runs have other shares of {axis}, which could hide a drop"
        if axis in baseline.settings.picked:
            way = typed("name it with --by", "slice by it")
            if not baseline.picked:
                way = "take it out of `picked` in requal.toml, and amend the study"
            other_way = "if it describes the answers, ignore it" + typed(f" (--ignore {axis})")
            yield blocks("picked_axis", cause, f"if it describes the items, {way}; {other_way}")
        elif others:
            cause = f"{cause} within the slices of {text.listed(others)}"
            yield blocks("unlike_shares", cause, f"make {'*'.join([axis, *others])} the only axis")


def _counts(baseline: Baseline) -> dict[Slice, np.ndarray]:
    """Each slice's items in either run, but for the unplaced."""
    slicing, in_new = baseline.slicing, baseline.items[SIDE] == 1
    counts = np.transpose([slicing.sums(side & ~baseline.unplaced) for side in (~in_new, in_new)])
    found = zip(slicing.slices[1:], counts[1:], strict=True)
    return {piece: own for piece, own in found if own.any() and not piece.merged}


def _shifted(counts: Mapping[Slice, np.ndarray]) -> list[str]:
    """The axes on which a chi-squared test tells the two runs' shares apart."""
    axes = grouped(counts, lambda piece: piece.axis)
    return [axis for axis in axes if _differ(np.transpose([counts[p] for p in axes[axis]]))]


def _differ(counts: np.ndarray) -> bool:
    even = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    distance = np.nansum(divide((counts - even) ** 2, even))
    return bool(special.chdtrc(counts.shape[1] - 1, distance) < LEVEL)


def _are_few(strays: pl.Series, among: pl.Series) -> bool:
    return (strays & among).sum() <= MOST_STRAYS * int(among.sum())
