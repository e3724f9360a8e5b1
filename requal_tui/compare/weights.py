"""Item weights that bring the set back to a traffic mix, or to its shares at the freeze."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from requal_tui import text
from requal_tui.compare.axes import Axis, parse_axis
from requal_tui.compare.slicing import axis_cells
from requal_tui.config.settings import Mix
from requal_tui.errors import BadInputError
from requal_tui.runs.fields import spelling

SIDE = "side"
"""Where runs are unpaired, the item table's column that tells each run's items apart."""
RAKING_ROUNDS = 200
RAKING_TOLERANCE = 1e-6


@dataclass(frozen=True, slots=True)
class Weights:
    values: pl.Series | None = None
    """One per item; None when all weigh the same."""
    problem: str | None = None
    """Why these items cannot stand for the mix. Nothing passes on such weights."""
    unweighted: tuple[str, ...] = ()
    """Slices with items that the mix leaves out."""


def mix_axes(mix: Mix, declared: Sequence[Axis], columns: Sequence[str]) -> list[Axis]:
    named = {spelling(axis.name): axis for axis in declared}
    return [named.get(spelling(name)) or parse_axis(name, columns) for name in mix]


def mix_weights(
    items: pl.DataFrame, scope: pl.Series, mix: Mix, declared: Sequence[Axis]
) -> Weights:
    """Weights under which each axis has the mix's shares. Several axes are raked together."""
    axes = mix_axes(mix, declared, items.columns)
    strata = pl.DataFrame([_stratum(items, a).alias(f"axis{i}") for i, a in enumerate(axes)])
    strata = strata.with_columns(_sides(items), scope=scope)
    targets = [{text.fold(name): s for name, s in shares.items()} for shares in mix.values()]
    cells, problem, left_out = [], None, set[str]()
    for _, side in strata.filter("scope").group_by(SIDE):
        counted = side.group_by(pl.all()).len("count")
        weights = np.ones(counted.height)
        margins = []
        for position, target in enumerate(targets):
            held = counted[f"axis{position}"]
            left_out |= set(held) - target.keys()
            if absent := sorted({name for name, s in target.items() if s} - set(held)):
                problem = f"the mix gives weight to {text.listed(absent)}, with no items"
            names, index = np.unique(held.to_numpy(), return_inverse=True)
            wanted = np.array([target.get(name, 0.0) for name in names])
            margins.append((index, wanted / (wanted.sum() or 1.0)))
        if not _rake(weights, counted["count"].to_numpy(), margins):
            problem = problem or "these items cannot be weighted to all of the mix's axes at once"
        cells.append(counted.drop("count").with_columns(weight=weights))
    if not cells:
        return Weights(problem="there are no items")
    weighted = strata.join(pl.concat(cells), on=strata.columns, how="left", maintain_order="left")
    return Weights(weighted["weight"].fill_null(0.0), problem, tuple(sorted(left_out)))


def _rake(
    weights: np.ndarray, counts: np.ndarray, margins: Sequence[tuple[np.ndarray, np.ndarray]]
) -> bool:
    """Scale `weights` in place to each margin in turn; whether they come to fit them all."""
    for _ in range(RAKING_ROUNDS):
        worst = 0.0
        for index, wanted in margins:
            held = np.bincount(index, weights * counts, len(wanted))
            worst = max(worst, float(np.abs(held - wanted).max()))
            weights *= np.divide(wanted, held, out=np.zeros(len(wanted)), where=held > 0)[index]
        if worst < RAKING_TOLERANCE:
            return True
    return False


def frozen_weights(items: pl.DataFrame, axes: Sequence[Axis], frozen: pl.Series) -> Weights:
    """Weights that keep every combination of slices at its share among the `frozen` items."""
    if not axes or frozen.all() or not frozen.any():
        return Weights()
    strata = pl.DataFrame([_tag_set(items, axis).alias(f"axis{i}") for i, axis in enumerate(axes)])
    keys = strata.columns
    strata = strata.with_columns(_sides(items), frozen=frozen)
    shares = strata.select(
        weight=pl.col("frozen").sum().over(keys) / pl.len().over(*keys, SIDE),
        lacking=pl.col("frozen") & (pl.col(SIDE).n_unique().over(keys) < pl.col(SIDE).n_unique()),
    )
    problem = "a slice of the frozen set has no items in the candidate's run"
    return Weights(shares["weight"], problem if shares["lacking"].any() else None)


def _sides(items: pl.DataFrame) -> pl.Series | pl.Expr:
    return items[SIDE] if SIDE in items.columns else pl.lit(0).alias(SIDE)


def _folded_cells(items: pl.DataFrame, axis: Axis) -> pl.DataFrame:
    cells = axis_cells(items, axis, [])
    names = cells.select(pl.concat_str(pl.exclude("item"), separator="/")).to_series()
    folded = {name: text.fold(name) for name in names.unique()}
    return cells.select("item", name=names.replace(folded))


def _stratum(items: pl.DataFrame, axis: Axis) -> pl.Series:
    cells = _folded_cells(items, axis)
    if cells.height > items.height:
        raise BadInputError(f"a mix cannot use {axis.name}: its slices overlap")
    return cells["name"]


def _tag_set(items: pl.DataFrame, axis: Axis) -> pl.Series:
    cells = _folded_cells(items, axis)
    if cells.height > items.height:
        cells = cells.group_by("item", maintain_order=True).agg(
            pl.col("name").sort().str.join("\n")
        )
    return cells["name"]
