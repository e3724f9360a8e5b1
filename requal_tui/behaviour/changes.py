"""How the candidate's outputs differ from the incumbent's, trait by trait and slice by slice."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from requal_tui.behaviour import learning, significance
from requal_tui.behaviour.folding import folded, standing_out
from requal_tui.behaviour.outputs import Outputs, outputs_of
from requal_tui.behaviour.results import Behaviour, Change, LabelTable
from requal_tui.behaviour.suggest.privacy import may_name_labels
from requal_tui.behaviour.traits import LENGTH, TRAITS, Family, Trait, measure
from requal_tui.comparison.comparison import Comparison
from requal_tui.comparison.results import Estimate
from requal_tui.comparison.rows.scores import estimates, rates
from requal_tui.comparison.rows.tally import Cut, tally
from requal_tui.stats.percentiles import percentile_ranks

SMALLEST_LENGTH_CHANGE = 0.1
"""Of the longer median. Among many pairs, a steady character more would otherwise be a finding."""
LABELS_SHOWN = 8
_WEIGHTS = {Family.PHRASE: 0.5, Family.LABEL: 0.9, Family.KEY: 0.95, Family.SHAPE: 0.95}
"""A trait with a name of its own tells the reader more than a learned one of the same size."""
Test = tuple[Trait, int, float]
"""A trait, a group and the adjusted p-value."""


def behaviour_of(comparison: Comparison, extra: Sequence[Trait] = ()) -> Behaviour | None:
    """None unless both runs have outputs. `extra` are further traits, chosen without a look at
    which run has them."""
    outputs = outputs_of(comparison)
    if outputs is None:
        return None
    structure, labels = learning.structure(outputs)
    phrases = learning.Learned((), 0) if labels else learning.phrases(outputs)
    traits = [*TRAITS, *extra, *structure.traits, *phrases.traits]
    both = measure(outputs.both, [*traits, LENGTH])
    seen = [t for t in traits if both[t.name].any()]
    both = both.select(LENGTH.name, *(trait.name for trait in seen))
    old, new = both[: outputs.old.height], both[outputs.old.height :]

    tested = (old, new)
    if not outputs.paired:  # Mood's median test
        longer = pl.col(LENGTH.name) > both[LENGTH.name].median()
        tested = (old.with_columns(longer), new.with_columns(longer))
    slices = comparison.baseline.slicing.slices
    of_answers = [g for g, piece in enumerate(slices) if piece.axis in comparison.answer_axes]
    tests = significance.adjusted(
        significance.p_values(outputs, *tested).filter(~pl.col("group").is_in(of_answers)),
        {t.name: found.tried for found in (structure, phrases) for t in found.traits},
        len(slices) - 1,
        comparison.alpha,
    ).filter((pl.col("group") == 0) | (pl.col("adjusted_p") < comparison.alpha))
    p_values = {(trait.name, 0): 1.0 for trait in (LENGTH, *seen)}
    for name, group, p in tests.select("name", "group", "adjusted_p").iter_rows():
        p_values[name, group] = p
    named = {trait.name: trait for trait in (LENGTH, *seen)}
    wanted = [(named[name], group, p) for (name, group), p in sorted(p_values.items())]

    rows = [
        *_shares(comparison, outputs, old, new, [t for t in wanted if t[0] is not LENGTH]),
        *_lengths(comparison, outputs, old, new, [t for t in wanted if t[0] is LENGTH]),
    ]
    rows = [row for row in rows if row.changed or not (row.group or row.trait.quoted)]
    order = {trait: position for position, trait in enumerate(named.values())}
    rows.sort(key=lambda row: (not row.changed, -round(row.size, 9), order[row.trait]))
    rows = folded(rows, outputs, old, new)
    table = _label_table(outputs, labels) if labels and outputs.paired else None
    return Behaviour(tuple(rows), tuple(standing_out(rows)), table, outputs, old, new)


def _slice_weight(outputs: Outputs, group: int, n: int) -> float:
    """A change in a small slice ranks below one of the same size in the whole set."""
    return 1.0 if group == 0 else 0.9 * min(1.0, n / outputs.new.height) ** 0.25


def _shares(
    comparison: Comparison,
    outputs: Outputs,
    old: pl.DataFrame,
    new: pl.DataFrame,
    tests: list[Test],
) -> Iterator[Change]:
    """All in one tally, in which each trait on each slice is a group of its own items."""
    if not tests:
        return
    names = [name for name in old.columns if name != LENGTH.name]
    wanted = pl.DataFrame(
        [(names.index(trait.name), group) for trait, group, _ in tests],
        {"column": pl.UInt32, "group": outputs.members["group"].dtype},
        orient="row",
    ).with_row_index("test")
    cells = wanted.join(outputs.members, on="group")
    sides = (
        _cell_values(cells, old[names], outputs.old),
        _cell_values(cells, new[names], outputs.new),
    )
    members = cells.select(group="test", item=pl.int_range(pl.len(), dtype=pl.UInt32))
    if (clusters := comparison.baseline.clusters) is not None:
        members = members.with_columns(cluster=clusters.gather(cells["item"]))
    counted = tally(Cut(members, len(tests)), *sides, paired=outputs.paired)
    alpha, slices = comparison.alpha, comparison.baseline.slicing.slices
    deltas = estimates(counted.delta, counted.interval(alpha))
    found = zip(tests, rates(counted.old, alpha), rates(counted.new, alpha), deltas, strict=True)
    is_census = outputs.paired and not outputs.sampled
    for (trait, group, p), before, after, delta in found:
        if before and after and delta:
            weight = _WEIGHTS.get(trait.family, 1) * _slice_weight(outputs, group, after.n)
            changed = p < alpha and delta.value != 0
            size = abs(delta.value) * weight
            are_counts = (
                is_census and before.n == after.n and not (before.passes % 1 or after.passes % 1)
            )
            yield Change(
                trait,
                slices[group],
                group,
                after.n,
                before,
                after,
                delta,
                p,
                changed,
                size,
                are_counts,
            )


def _cell_values(cells: pl.DataFrame, values: pl.DataFrame, rows: pl.DataFrame) -> pl.Series:
    """The mean of each cell's `column` over its `item`'s rows; null where it has none."""
    by_item = values.with_columns(rows["item"])
    if not rows["item"].is_unique().all():
        by_item = by_item.group_by("item").mean()
    positions = pl.int_range(by_item.height, dtype=pl.UInt32, eager=True)
    row = cells["item"].replace_strict(by_item["item"], positions, default=None)
    end_to_end = pl.concat((by_item[name] for name in values.columns), rechunk=True)
    return end_to_end.gather(cells["column"] * by_item.height + row).cast(pl.Float64)


def _lengths(
    comparison: Comparison,
    outputs: Outputs,
    old: pl.DataFrame,
    new: pl.DataFrame,
    tests: list[Test],
) -> Iterator[Change]:
    alpha, slices = comparison.alpha, comparison.baseline.slicing.slices
    for trait, group, p in tests:
        inside = pl.col("item").is_in(outputs.members.filter(group=group)["item"].implode())
        sides = [
            rows.select("item", "unit", values[LENGTH.name]).filter(inside)
            for rows, values in ((outputs.old, old), (outputs.new, new))
        ]
        if any(side.is_empty() for side in sides):
            continue
        before, after = (_median(side, alpha) for side in sides)
        delta, n = after.value - before.value, sides[1]["item"].n_unique()
        size = abs(delta) / max(before.value, after.value, 1)
        changed = p < alpha and size >= SMALLEST_LENGTH_CHANGE
        # Squared, so that a quarter more text ranks below a new habit in one answer of ten.
        size = size**2 * _slice_weight(outputs, group, n)
        change = Estimate(delta, None, None)
        yield Change(trait, slices[group], group, n, before, after, change, p, changed, size)


def _median(rows: pl.DataFrame, alpha: float) -> Estimate:
    """With an interval only where the outputs are independent."""
    lengths = np.sort(rows[LENGTH.name].to_numpy())
    n = len(lengths) if rows["unit"].is_unique().all() else 0
    ranks = (float(rank) for rank in percentile_ranks(n=n, q=0.5, alpha=alpha))
    low, high = (None if np.isnan(rank) else float(lengths[int(rank) - 1]) for rank in ranks)
    return Estimate(float(np.median(lengths)), low, high)


def _label_table(outputs: Outputs, labels: list[str]) -> LabelTable:
    shown = labels[:LABELS_SHOWN]
    place = learning.LABEL.replace_strict(shown, range(len(shown)), default=len(shown))
    old, new = (
        rows.filter(~pl.col("held_out")).select(place).to_series().to_numpy()
        for rows in (outputs.old, outputs.new)
    )
    counts = np.zeros((len(shown) + 1,) * 2, dtype=np.int64)
    np.add.at(counts, (old, new), 1)
    return LabelTable(tuple(shown), tuple(map(tuple, counts.tolist())), may_name_labels(shown))
