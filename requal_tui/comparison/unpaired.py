"""Unpaired runs that hold the slices in different shares."""

import numpy as np
import polars as pl
from scipy import special

from requal_tui import text
from requal_tui.comparison.baseline import Baseline
from requal_tui.comparison.weights import SIDE, Weights
from requal_tui.frozen import replace
from requal_tui.grouping import grouped
from requal_tui.stats.arrays import divide

LEVEL = 0.01
MOST_STRAYS = 0.02
"""The share of either run that may lie in slices which the other lacks."""


def like_shares(baseline: Baseline) -> Weights:
    """Return the weights that give the candidate the incumbent's shares of the slices.

    More of the easy slices would else hide a drop in every one. Weights cost power, so there are
    none unless a chi-squared test tells the shares apart on some axis.
    """
    slicing, in_new = baseline.slicing, baseline.items[SIDE] == 1
    group, item = (column.to_numpy() for column in slicing.members["group", "item"])
    counts = np.array([np.bincount(group, side.to_numpy()[item]) for side in (~in_new, in_new)])
    plain = [piece for piece in slicing.slices[1:] if not piece.merged]
    axes = grouped(plain, lambda piece: piece.axis).values()
    if not any(_differ(counts[:, [slicing.groups[p] for p in slices]]) for slices in axes):
        return Weights()
    lone = [piece for piece in plain if not counts[:, slicing.groups[piece]].all()]
    strays = slicing.mask_of(lone)
    if all(_are_few(strays, side) for side in (~in_new, in_new)):
        return baseline.mix(None, ~in_new & ~strays)
    problem = f"only one of the runs has items in {text.listed(piece.name for piece in lone)}"
    return replace(baseline.mix(None, ~in_new), problem=problem)


def _differ(counts: np.ndarray) -> bool:
    even = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    distance = np.nansum(divide((counts - even) ** 2, even))
    return bool(special.chdtrc(counts.shape[1] - 1, distance) < LEVEL)


def _are_few(strays: pl.Series, among: pl.Series) -> bool:
    return (strays & among).sum() <= MOST_STRAYS * int(among.sum())
