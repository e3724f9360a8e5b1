"""Item weights that bring the set back to a traffic mix, or to its shares at the freeze."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np
import polars as pl

from requal_tui import text
from requal_tui.comparison.slicing import NO_VALUE, Axis, axis_cells
from requal_tui.frozen import Frozen, replace
from requal_tui.stats.arrays import divide

SIDE = "side"
"""Where runs are unpaired, the item table's column that tells each run's items apart."""
FROZEN_SHARES = "frozen shares"
RAKING_ROUNDS = 200
RAKING_TOLERANCE = 1e-6
FROZEN_TOLERANCE = 0.005
"""The frozen items fit their own shares, but raking is slow to near a fit that is unique."""


class Weights(Frozen):
    values: pl.Series | None = None
    """One per item; None when all weigh the same."""
    problem: str | None = None
    """Why these items cannot stand for the mix. Nothing passes on such weights."""
    unweighted: tuple[str, ...] = ()
    """Slices with items that the mix leaves out."""
    shares: "Shares | None" = None

    @property
    def name(self) -> str | None:
        """The mix's, or FROZEN_SHARES."""
        return self.shares.name if self.shares else None

    def are_even(self, scope: pl.Series) -> bool:
        """Return whether they are sound, and all the items in `scope` weigh the same."""
        counted = np.ones(1) if self.values is None else self.values.filter(scope).to_numpy()
        return not self.problem and np.allclose(counted, counted[:1], atol=0)


EVEN = Weights()
"""Every item weighs the same."""


class Shares(Frozen):
    """The share of the traffic that each slice should have, on one axis or several."""

    name: str
    axes: Sequence[Axis]
    targets: Sequence[Mapping[str, float]]
    """For each axis, by a slice's folded name. They need not add up to 1."""

    @classmethod
    def among(cls, items: pl.DataFrame, axes: Sequence[Axis], counted: pl.Series) -> "Shares":
        """Return the shares that the slices have among the `counted` items."""
        names = (_tag_set(items, axis).filter(counted) for axis in axes)
        return cls(FROZEN_SHARES, axes, [dict(each.value_counts().iter_rows()) for each in names])

    def strata(self, items: pl.DataFrame) -> pl.DataFrame:
        """Return a column for each axis, with every item's slice as `targets` names it."""
        return pl.DataFrame(_tag_set(items, a).alias(f"axis{i}") for i, a in enumerate(self.axes))

    def fit(self, cells: pl.DataFrame) -> Weights:
        """Return a weight for each row of `cells`, which has the columns of `strata` and a `count`.

        Several axes are raked together. The weighted counts add up to 1.
        """
        frozen = self.name == FROZEN_SHARES
        source = "the incumbent's mix" if frozen else "the mix"
        margins, problem, left_out = [], None, set[str]()
        for position, target in enumerate(self.targets):
            held = cells[f"axis{position}"]
            left_out |= set(held) - target.keys()
            if absent := sorted({name for name, s in target.items() if s} - set(held)):
                problem = f"{source} gives weight to {text.listed(absent)}, with no items"
            names, index = np.unique(held.to_numpy(), return_inverse=True)
            wanted = np.array([target.get(name, 0.0) for name in names])
            margins.append((index, wanted / (wanted.sum() or 1.0)))
        weights, counts = np.ones(cells.height), cells["count"].to_numpy()
        for _ in range(RAKING_ROUNDS):
            miss = 0
            for index, wanted in margins:
                shares = np.bincount(index, weights * counts, len(wanted))
                miss = max(miss, abs(shares - wanted).max())
                weights *= np.nan_to_num(divide(wanted, shares))[index]
            if miss < RAKING_TOLERANCE:
                break
        if miss >= (FROZEN_TOLERANCE if frozen else RAKING_TOLERANCE):
            problem = problem or f"these items cannot be weighted to all of {source}'s axes at once"
        return Weights(pl.Series(weights), problem, tuple(sorted(left_out)), self)

    def weights(self, items: pl.DataFrame, scope: pl.Series, unplaced: pl.Series) -> Weights:
        """Return the weights of the items in `scope`. Unpaired runs are each weighted alone.

        An `unplaced` item has the mean weight of the others.
        """
        table = self.strata(items).with_columns(
            scope=scope & ~unplaced, side=items.get_column(SIDE, default=0)
        )
        cells, problem, left_out = [], None, set[str]()
        for side in table.filter("scope").partition_by(SIDE):
            counted = side.group_by(pl.all()).len("count").sort(pl.all())
            fitted = self.fit(counted)
            problem = fitted.problem or problem
            left_out.update(fitted.unweighted)
            cells.append(counted.with_columns(weight=fitted.values))
        if not cells:
            return Weights(problem="there are no items", shares=self)
        weighted = table.join(pl.concat(cells), on=table.columns, how="left", maintain_order="left")
        mean = pl.lit(unplaced) / pl.sum("scope").over(SIDE).clip(1)
        values = weighted.select(pl.col("weight").fill_null(mean)).to_series()
        return Weights(values, problem, tuple(sorted(left_out)), self)


def _tag_set(items: pl.DataFrame, axis: Axis) -> pl.Series:
    """Return each item's slice on the axis, folded; with tags, all of its slices as one name."""
    cells = axis_cells(items, axis, [])
    names = cells.select(pl.concat_str(pl.exclude("item"), separator="/")).to_series()
    cells = cells.select("item", name=names.replace({n: text.fold(n) for n in names.unique()}))
    if cells.height > items.height:
        joined = pl.col("name").sort().str.join("\n")
        cells = cells.group_by("item", maintain_order=True).agg(joined)
    return cells["name"]


SHIFT = 0.05
"""A slice's share has shifted if it moved this far, and by more than three standard errors."""
_JOINT = "\x1f"


class Shift(Frozen):
    axis: str
    slice: str
    expected: float
    found: float


class Traffic(Frozen):
    """Other traffic, such as production's, weighted to the mix that a run was judged on.

    A row's `stratum` names its slice on each axis of the mix. It is null where the row is in a
    slice that the items lack, and such rows keep the share that they have."""

    shares: Shares
    items: pl.DataFrame
    weights: Weights
    """The items' own."""
    part: pl.Series | None = None
    """A mask of the items that the traffic is like, if not all."""

    @cached_property
    def _strata(self) -> pl.DataFrame:
        return self.shares.strata(self.items)

    def within(self, part: pl.Series) -> "Traffic":
        """Return the traffic with the shares that the slices have among these items, under
        their weights if any has one."""
        values = self.weights.values
        own = 1.0 if values is None or not values.filter(part).sum() else values
        cells = self._strata.with_columns(weight=own).filter(part)
        totals = (cells.group_by(axis).agg(pl.sum("weight")) for axis in self._strata.columns)
        targets = [dict(each.iter_rows()) for each in totals]
        return replace(self, shares=replace(self.shares, targets=targets), part=part)

    def stratum_of(self, rows: pl.DataFrame, unanswered: pl.Series) -> pl.Series:
        """Return the stratum of each of `rows`, which have the columns of the items.

        A request that failed has none where it lacks a label, which it may lack for that reason.
        """
        if not self.shares.axes:
            return pl.Series(dtype=pl.String).clear(rows.height)
        strata = self._strata if self.part is None else self._strata.filter(self.part)
        known = (pl.when(pl.col(c.name).is_in(c.implode())).then(c.name) for c in strata)
        names = self.shares.strata(rows).select(pl.concat_str(known, separator=_JOINT)).to_series()
        return names.set(unanswered & names.str.contains(NO_VALUE, literal=True), None)

    def _split(self, counts: pl.DataFrame) -> pl.DataFrame:
        """Return the total `count` of each stratum, with a column for each axis."""
        cells = counts.drop_nulls("stratum").group_by("stratum").agg(pl.sum("count"))
        names = pl.col("stratum").str.split(_JOINT).list
        axes = {name: names.get(i) for i, name in enumerate(self._strata.columns)}
        return cells.sort("stratum").with_columns(**axes)

    def like(self, counts: pl.DataFrame) -> Weights:
        """Return the items' weights, with none for those in slices that `counts` has no row in."""
        cells = self._split(counts)
        if cells.is_empty():
            return self.weights
        seen = pl.all_horizontal(c.is_in(cells[c.name].implode()) for c in self._strata)
        own = 1.0 if self.weights.values is None else self.weights.values
        return Weights(pl.select(seen * own).to_series())

    def weighted(self, counts: pl.DataFrame) -> pl.DataFrame:
        """Return `counts`, with the `weight` of each row that gives the strata the mix's shares."""
        cells = self._split(counts)
        fitted = self.shares.fit(cells).values if cells.height else None
        if fitted is None:
            return counts.with_columns(weight=1.0)
        weights = cells.select("stratum", weight=fitted * cells["count"].sum())
        joined = counts.join(weights, on="stratum", how="left", maintain_order="left")
        return joined.with_columns(pl.col("weight").fill_null(1.0)).filter(pl.col("weight") > 0)

    def shift(self, counts: pl.DataFrame) -> Shift | None:
        """Return the slice whose share of `counts` is furthest above the mix's, if that is a
        shift."""
        cells, found = self._split(counts), []
        total = int(cells["count"].sum())
        for axis, target, column in zip(
            self.shares.axes, self.shares.targets, self._strata, strict=True
        ):
            for name, count in cells.group_by(column.name).agg(pl.sum("count")).iter_rows():
                expected = target.get(name, 0) / sum(target.values())
                noise = 3 * math.sqrt(expected * (1 - expected) / total)
                if count / total - expected >= max(SHIFT, noise):
                    found.append(Shift(axis.name, name, expected, count / total))
        return max(found, key=lambda each: (each.found - each.expected, each.slice), default=None)
