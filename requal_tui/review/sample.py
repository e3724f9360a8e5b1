"""Labels that stand for their cells: the corrected rows, and the judge's agreement."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from requal_tui.config.settings import CANDIDATE, INCUMBENT
from requal_tui.review.draw import FEWEST_LABELS
from requal_tui.review.pairs import Cell, Pairs
from requal_tui.review.results import Agreement, Corrected, ReviewedRow
from requal_tui.review.store import Mode
from requal_tui.stats.arrays import Bools, Floats
from requal_tui.stats.methods import Method
from requal_tui.stats.paired import mcnemar
from requal_tui.stats.reviewed import Labelled, LabelledRate

ANSWERS = pl.Schema({"item": pl.UInt32, "change": pl.Int64, "old": pl.Boolean, "new": pl.Boolean})
"""People's word on some items. A skip is all null, and a preference has only `change`."""


@dataclass(frozen=True, eq=False)
class Sample:
    pairs: Pairs
    mode: Mode
    members: pl.DataFrame
    """`group`, `item` and `cell` of every item."""
    answers: pl.DataFrame
    """The members that were drawn at random, with the columns of `ANSWERS`."""

    def change(self) -> Labelled:
        """For every group. Identical outputs are ties."""
        differing = self.answers.filter(pl.col("cell") != Cell.IDENTICAL.value)
        labels = self._labels(differing, pl.col("change"))
        labels.same[:, Cell.IDENTICAL] = self._sizes[:, Cell.IDENTICAL]
        return labels

    def rate(self, side: str) -> LabelledRate:
        """The pass rate of "old" or "new". An identical pair with no label could go either way."""
        return LabelledRate(self._labels(self.answers, 2 * pl.col(side).cast(pl.Int64) - 1))

    def at_worst(self) -> "Sample":
        """With every gap counted as a pair that got worse."""
        gaps, every = self.pairs.gaps, self.pairs.comparison.baseline.slicing.members
        lost = every.filter(gaps.gather(every["item"])).with_columns(
            cell=pl.lit(Cell.GAP.value, pl.Int64)
        )
        worse = lost.with_columns(change=pl.lit(-1, pl.Int64), old=True, new=False)
        members, answers = (
            pl.concat([kept.filter(~gaps.gather(kept["item"])), added], how="diagonal")
            for kept, added in ((self.members, lost), (self.answers, worse))
        )
        return Sample(self.pairs, self.mode, members, answers)

    @cached_property
    def enough(self) -> Bools:
        """The groups with labels enough for an interval."""
        drawn = self._count(self.answers)[:, : Cell.IDENTICAL].sum(axis=1)
        differing = self._sizes[:, : Cell.IDENTICAL].sum(axis=1)
        sound = self.pairs.obstacle is None
        many = drawn >= np.minimum(FEWEST_LABELS, differing)
        return np.asarray(many & self._sizes.any(axis=1) & sound)

    def rows(self, alpha: float) -> list[ReviewedRow]:
        """The whole set, then each slice."""
        methods: list[Method] = [self.change()]
        if self.mode is Mode.GRADE:
            methods += [self.rate("old"), self.rate("new")]
        found = [_corrected(method, alpha, self.enough) for method in methods]
        skips = pl.col("change").is_null()
        counts = (self._sizes, *(self._count(self.answers.filter(c)) for c in (~skips, skips)))
        n, labelled, skipped = (count.sum(axis=1).astype(int).tolist() for count in counts)
        return [
            ReviewedRow(piece, n[g], labelled[g], skipped[g], alpha, *(each[g] for each in found))
            for g, piece in enumerate(self.pairs.comparison.baseline.slicing.slices)
        ]

    def weights(self) -> pl.DataFrame:
        """The whole set's answers, each with the `weight` of the items that it stands for."""
        whole = self.answers.filter(pl.col("group") == 0)
        sizes = pl.Series(self._sizes[0]).gather(whole["cell"])
        return whole.select(*ANSWERS, weight=pl.lit(sizes) / pl.len().over("cell"))

    @cached_property
    def _sizes(self) -> Floats:
        return self._count(self.members)

    def _labels(self, answers: pl.DataFrame, sign: pl.Expr) -> Labelled:
        kinds = (sign < 0, sign == 0, sign > 0, sign.is_null())
        return Labelled(self._sizes, *(self._count(answers.filter(kind)) for kind in kinds))

    def _count(self, rows: pl.DataFrame) -> Floats:
        counts = np.zeros((len(self.pairs.comparison.baseline.slicing.slices), len(Cell)))
        np.add.at(counts, (rows["group"].to_numpy(), rows["cell"].to_numpy()), 1)
        return counts


def _corrected(method: Method, alpha: float, enough: Bools) -> list[Corrected | None]:
    if not enough.any():
        return [None] * len(enough)
    columns = (column.tolist() for column in (method.estimate(), *method.interval(alpha), enough))
    return [
        Corrected(None if math.isnan(value) else value, low, high) if shown else None
        for value, low, high, shown in zip(*columns, strict=True)
    ]


def agreement_of(pairs: Pairs, answers: pl.DataFrame, alpha: float) -> Agreement | None:
    """`answers` have the columns of `ANSWERS`, and a `weight`."""
    graded = answers.join(pairs.frame, on="item").drop_nulls().sort("item")
    if graded.is_empty():
        return None
    weight = pl.col("weight")
    old, new = (
        pl.col(f"judged_{side}").cast(pl.Int64) - pl.col(side).cast(pl.Int64)
        for side in ("old", "new")
    )
    lean = (new - old).sign()
    # A sign test, on as many equally weighted mistakes as would say as much.
    scale = ((weight * lean.abs()).sum() / (weight**2 * lean.abs()).sum()).fill_nan(0)
    incumbent, candidate, helped, harmed = graded.select(
        incumbent=weight.filter(old == 0).sum() / weight.sum(),
        candidate=weight.filter(new == 0).sum() / weight.sum(),
        helped=(weight.filter(lean > 0).sum() * scale).round(),
        harmed=(weight.filter(lean < 0).sum() * scale).round(),
    ).row(0)
    shown = mcnemar(regressed=harmed, fixed=helped) < alpha
    favours = (CANDIDATE if helped > harmed else INCUMBENT) if shown else None
    disputed = graded.filter((old != 0) | (new != 0))["id"]
    return Agreement(graded.height, incumbent, candidate, favours, tuple(disputed))
