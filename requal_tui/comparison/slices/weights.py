"""Item weights that bring the set back to a traffic mix, or to its shares at the freeze."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from requal_tui import text
from requal_tui.comparison.slices.axes import Axis, parse_axis
from requal_tui.comparison.slices.slicing import axis_cells
from requal_tui.config.settings import Mix
from requal_tui.errors import BadInputError
from requal_tui.runs.fields import spelling

SIDE = "side"
"""Where runs are unpaired, the item table's column that tells each run's items apart."""
RAKING_ROUNDS = 200
RAKING_TOLERANCE = 1e-6
FROZEN_TOLERANCE = 0.005
"""The frozen items fit their own shares, but raking is slow to near a fit that is unique."""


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
    strata = [_stratum(items, axis) for axis in axes]
    targets = [{text.fold(name): s for name, s in shares.items()} for shares in mix.values()]
    return _fitted(items, scope, strata, targets, "the mix", RAKING_TOLERANCE)


def frozen_weights(
    items: pl.DataFrame, scope: pl.Series, axes: Sequence[Axis], frozen: pl.Series
) -> Weights:
    """Weights that keep each slice at its share among the `frozen` items in `scope`."""
    frozen = frozen & scope
    if not axes or frozen.sum() in (0, scope.sum()):
        return Weights()
    strata = [_tag_set(items, axis) for axis in axes]
    targets = [dict(names.filter(frozen).value_counts().iter_rows()) for names in strata]
    return _fitted(items, scope, strata, targets, "the frozen set", FROZEN_TOLERANCE)


def _fitted(
    items: pl.DataFrame,
    scope: pl.Series,
    strata: Sequence[pl.Series],
    targets: Sequence[Mapping[str, float]],
    source: str,
    tolerance: float,
) -> Weights:
    """For each axis, `strata` names every item's slice and `targets` gives the slices' shares."""
    table = pl.DataFrame([names.alias(f"axis{i}") for i, names in enumerate(strata)])
    table = table.with_columns(_sides(items), scope=scope)
    cells, problem, left_out = [], None, set[str]()
    for _, side in table.filter("scope").group_by(SIDE):
        counted = side.group_by(pl.all()).len("count").sort(pl.all())
        weights = np.ones(counted.height)
        margins = []
        for position, target in enumerate(targets):
            held = counted[f"axis{position}"]
            left_out |= set(held) - target.keys()
            if absent := sorted({name for name, s in target.items() if s} - set(held)):
                problem = f"{source} gives weight to {text.listed(absent)}, with no items"
            names, index = np.unique(held.to_numpy(), return_inverse=True)
            wanted = np.array([target.get(name, 0.0) for name in names])
            margins.append((index, wanted / (wanted.sum() or 1.0)))
        if _rake(weights, counted["count"].to_numpy(), margins) >= tolerance:
            problem = problem or f"these items cannot be weighted to all of {source}'s axes at once"
        cells.append(counted.drop("count").with_columns(weight=weights))
    if not cells:
        return Weights(problem="there are no items")
    weighted = table.join(pl.concat(cells), on=table.columns, how="left", maintain_order="left")
    return Weights(weighted["weight"].fill_null(0.0), problem, tuple(sorted(left_out)))


def _rake(
    weights: np.ndarray, counts: np.ndarray, margins: Sequence[tuple[np.ndarray, np.ndarray]]
) -> float:
    """Scale `weights` in place to each margin in turn; the largest miss of a share at the end."""
    for _ in range(RAKING_ROUNDS):
        worst = 0.0
        for index, wanted in margins:
            held = np.bincount(index, weights * counts, len(wanted))
            worst = max(worst, float(np.abs(held - wanted).max()))
            weights *= np.divide(wanted, held, out=np.zeros(len(wanted)), where=held > 0)[index]
        if worst < RAKING_TOLERANCE:
            break
    return worst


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
