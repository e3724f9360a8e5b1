"""Both runs' outputs side by side: all of them, or a seeded sample where there are many."""

from functools import cached_property

import numpy as np
import polars as pl

from requal_tui.behaviour.traits import HAS_CALLS, OUTPUT, READ, readable
from requal_tui.comparison import Baseline, Comparison, Outcomes, outputs_of
from requal_tui.frozen import Frozen

MOST_PAIRS = 3_000
FOR_SMALL_SLICES = 1_000
"""Further pairs, shared among the slices that the sample would barely touch."""


class BothOutputs(Frozen):
    """`old` and `new` have `item`, `unit`, `held_out` and the columns that traits read.

    Where the runs are paired, their rows correspond; otherwise a unit has one row.
    """

    old: pl.DataFrame
    new: pl.DataFrame
    members: pl.DataFrame
    """The `group` and `item` of each item that is read for that group."""
    total: int
    """The pairs that there are, or the outputs of unpaired runs."""
    identical: int | None
    """Of `total`, the pairs that are equal. None for unpaired runs."""
    sampled: bool

    @cached_property
    def both(self) -> pl.DataFrame:
        """One run above the other, with `side` −1 for the incumbent and 1 for the candidate."""
        sides = self.old.with_columns(side=-1), self.new.with_columns(side=1)
        return pl.concat(sides, rechunk=True)


def both_outputs(comparison: Comparison) -> BothOutputs | None:
    """Return the outputs to read; None unless both runs have some. An error leaves no output."""
    baseline = comparison.baseline
    old, new = _answered(baseline, comparison.old), _answered(baseline, comparison.new)
    if comparison.paired:
        old, new = _paired(old, new)
        same = (old["output"] == new["output"]) & old["tool_calls"].eq_missing(new["tool_calls"])
        total, identical = old.height, int(same.sum())
    else:
        old, new = (side.filter(pl.col("unit").is_first_distinct()) for side in (old, new))
        total, identical = old.height + new.height, None
    if old.is_empty() or new.is_empty():
        return None
    members, share = baseline.slicing.members, MOST_PAIRS / max(old.height, new.height)
    if share < 1:
        members = _drawn(members, baseline.items.height, share)
        is_read = pl.col("item").is_in(members["item"].implode())
        old, new = old.filter(is_read), new.filter(is_read)
    return BothOutputs(old, new, members, total, identical, sampled=share < 1)


def with_units(rows: pl.DataFrame, baseline: Baseline) -> pl.DataFrame:
    """Return the rows with the `unit` of each `item`: its cluster, or else itself."""
    item = rows["item"]
    return rows.with_columns(unit=item if baseline.clusters is None else baseline.clusters[item])


def _answered(baseline: Baseline, side: Outcomes) -> pl.DataFrame:
    item = side.requests["item"]
    texts = readable(outputs_of(side.run, side.requests, baseline.items))
    rows = texts.select(*READ, item, held_out=baseline.holdout[item]).filter(
        OUTPUT.is_not_null() | HAS_CALLS, baseline.scope[item], ~side.requests["errored"]
    )
    return with_units(rows.with_columns(OUTPUT.fill_null("")), baseline)


def _paired(old: pl.DataFrame, new: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Pair each item's first repeat with the other run's first, and so on.

    Repeats left over are dropped: a mean of five against a single output would differ one way more
    often by chance.
    """
    if old["item"].equals(new["item"]):
        return old, new
    item, keys = pl.col("item"), ["item", "nth"]
    old, new = (
        side.with_columns(nth=item.rank("ordinal") - item.rank("min")) for side in (old, new)
    )
    return old.join(new, keys, "semi").sort(keys), new.join(old, keys, "semi").sort(keys)


def _drawn(members: pl.DataFrame, items: int, share: float) -> pl.DataFrame:
    """Return that share of each group's members, and more of a small slice's."""
    groups = members["group"].to_numpy()
    sizes = np.bincount(groups)
    shares = np.maximum(share, FOR_SMALL_SLICES / len(sizes) / np.maximum(sizes, 1))
    shares[0] = share
    draws = np.random.default_rng(0).random(items)[members["item"].to_numpy()]
    # As a list, since polars imports numpy's masked arrays when it is given any array.
    return members[np.flatnonzero(draws < shares[groups]).tolist()]
