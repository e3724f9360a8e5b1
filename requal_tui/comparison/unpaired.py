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
    strays = baseline.slicing.mask_of(lone)
    if all(_are_few(strays, side) for side in (~in_new, in_new)):
        return baseline.mix(None, ~in_new & ~strays)
    problem = f"only one of the runs has items in {text.listed(piece.name for piece in lone)}"
    return replace(baseline.mix(None, ~in_new), problem=problem)


def undeclared_shifts(baseline: Baseline) -> Iterator[Doubt]:
    """Yield a doubt for each axis that requal picked, if its shares differ."""
    for axis in _shifted(_counts(baseline)):
        if axis in baseline.settings.picked:
            cause = f"the runs have other shares of {axis}, which may describe the answers"
            way = typed(f"name it with --by, or else pass --ignore {axis}", "slice by it")
            in_a_study = "in a study, take it out of `picked`, or else of `by` too"
            yield blocks("picked_axis", cause, f"if it describes the items, {way} ({in_a_study})")


def _counts(baseline: Baseline) -> dict[Slice, np.ndarray]:
    """Each slice's items in either run."""
    slicing, in_new = baseline.slicing, baseline.items[SIDE] == 1
    counts = np.array([slicing.sums(~in_new), slicing.sums(in_new)])
    return {p: counts[:, slicing.groups[p]] for p in slicing.slices[1:] if not p.merged}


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
