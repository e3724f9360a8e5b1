"""Labels that stand for their cells: the corrected rows, and the judge's agreement."""

import json
from functools import cached_property
from hashlib import sha256

import numpy as np
import polars as pl

from requal_tui.comparison import WHOLE, Slice, Weights, numbers, tally_both, tally_one
from requal_tui.config import CANDIDATE, INCUMBENT
from requal_tui.frozen import Frozen, replace
from requal_tui.review.pairs import FEWEST_LABELS, IS_TIED, JudgeCell, Pairs
from requal_tui.review.results import Agreement, Corrected, Mode, Reviewed, ReviewedRow
from requal_tui.stats.arrays import Bools, Floats, Method, Tails
from requal_tui.stats.paired import mcnemar
from requal_tui.stats.reviewed import Labelled, LabelledRate

ANSWERS = pl.Schema({"item": pl.UInt32, "change": pl.Int64, "old": pl.Boolean, "new": pl.Boolean})
"""People's word on some items. A skip is all null, and a preference has only `change`."""


class Sample(Frozen, eq=False):
    pairs: Pairs
    mode: Mode
    members: pl.DataFrame
    """`group`, `item` and `cell` of every item."""
    answers: pl.DataFrame
    """The members that were drawn at random, with the columns of `ANSWERS`."""

    @property
    def groups(self) -> dict[Slice, int]:
        return self.pairs.baseline.slicing.groups

    def size(self, piece: Slice) -> int:
        """Return the number of items that the slice's labels stand for."""
        return int(self._sizes[self.groups[piece]].sum())

    def ties(self, piece: Slice) -> int:
        """Return the number of the slice's items whose outputs are identical."""
        return int(self._sizes[self.groups[piece], JudgeCell.IDENTICAL])

    def found_worse(self, piece: Slice) -> pl.Series:
        """Return the ids of the slice's items that people found worse; null where hidden."""
        worse = self.answers.filter(pl.col("group") == self.groups[piece], pl.col("change") < 0)
        return self.pairs.baseline.shown_ids.gather(worse["item"].sort())

    def change(self) -> Labelled:
        """Return the labels of every group, as changes. Identical outputs are ties."""
        labels = self._labels(self.answers.filter(~IS_TIED), pl.col("change"))
        labels.same[:, JudgeCell.IDENTICAL] = labels.sizes[:, JudgeCell.IDENTICAL]
        return labels

    def against_zero(self) -> Tails:
        """Return the tests of no change, which are exact where every pair has an answer."""
        change = self.change()
        worse, better = (np.rint(each.sum(axis=1)) for each in (change.worse, change.better))
        exact = mcnemar(regressed=worse, fixed=better)
        is_known = self.complete & ~change.skipped.any(axis=1)
        return Tails(*np.where(is_known, exact, change.tails(np.zeros(1))))

    def _rate(self, side: str) -> LabelledRate:
        """Return the pass rate of "old" or "new". A tie with no label could go either way."""
        return LabelledRate(self._labels(self.answers, 2 * pl.col(side).cast(int) - 1))

    def method(self, weights: Weights, *, of_change: bool) -> Method | None:
        """Return the method for the change or else the candidate's rate, under `weights`.

        There is none for uneven weights, unless every item has the labels that it needs.
        """
        baseline = self.pairs.baseline
        if weights.are_even(baseline.scope):
            return self.change() if of_change else self._rate("new")
        whole = self.members.filter(group=0)
        known = whole.join(self.answers, on=("group", "item", "cell"), how="left")
        value = pl.when(IS_TIED).then(0).otherwise("change") if of_change else pl.col("new")
        given = known.select(value.cast(float)).to_series()
        if given.has_nulls():
            return None
        values = given.clear(baseline.items.height).scatter(known["item"], given)
        cut = baseline.cut(weights)
        if of_change:
            return tally_both(cut, (-values).clip(0), values.clip(0), paired=True)
        return tally_one(cut, values)

    @staticmethod
    def middle(method: Method) -> Floats:
        """Return the estimate or, while some cell has no labels, the middle of its bounds."""
        low, high = method.interval(0.5)
        return np.where(np.isnan(method.estimate()), (low + high) / 2, method.estimate())

    def digest(self) -> str:
        """Return a digest of the answers by id, however a file spelled or ordered them."""
        ids = self.pairs.baseline.ids
        answers = self.answers.filter(group=0)
        rows = answers.select(ids.gather(answers["item"]), "old", "new").sort("id").rows()
        return sha256(json.dumps(rows).encode()).hexdigest()

    def within(self, items: pl.Series) -> "Sample":
        """Return the part that is in this mask, which is a random sample of those items too."""
        members, answers = (f.filter(items.gather(f["item"])) for f in (self.members, self.answers))
        return replace(self, members=members, answers=answers)

    def at_worst(self) -> "Sample":
        """Return it with every gap counted as a pair that got worse."""
        gaps, every = self.pairs.gaps, self.pairs.baseline.slicing.members
        lost = every.filter(gaps.gather(every["item"])).with_columns(cell=JudgeCell.GAP)
        worse, kept = lost.with_columns(change=-1, old=True, new=False), self.within(~gaps)
        members = pl.concat([kept.members, lost], how="diagonal_relaxed")
        answers = pl.concat([kept.answers, worse], how="diagonal_relaxed")
        return replace(self, members=members, answers=answers)

    @cached_property
    def complete(self) -> Bools:
        """The groups in which every pair that differs has a label."""
        unlabelled = (self._sizes - self._count(self.answers))[:, : JudgeCell.IDENTICAL]
        return np.asarray(self._sizes.any(axis=1) & ~unlabelled.any(axis=1))

    @cached_property
    def enough(self) -> Bools:
        """The groups with labels enough for an interval."""
        labels = self._count(self.answers)[:, : JudgeCell.IDENTICAL].sum(axis=1)
        return np.asarray(self.complete | (labels >= FEWEST_LABELS))

    @cached_property
    def finds_nothing_acceptable(self) -> Bools:
        """The groups in which people graded answers, and found none of them acceptable."""
        graded = self.answers.drop_nulls()
        accepted = self._count(graded.filter(pl.col("old") | pl.col("new")))
        return np.asarray(self._count(graded).any(axis=1) & ~accepted.any(axis=1))

    def rows(self, alpha: float) -> list[ReviewedRow]:
        """Return the whole set's row, and then each slice's."""
        methods: list[Method] = [self.change()]
        if self.mode is Mode.GRADE:
            methods += [self._rate("old"), self._rate("new")]
        found = [_corrected(method, alpha, self.enough) for method in methods]
        labelled = self._count(self.answers.drop_nulls("change")).sum(axis=1).astype(int).tolist()
        skipped = self._count(self.answers.filter(pl.col("change").is_null())).sum(axis=1)
        return [
            ReviewedRow(
                piece, self.size(piece), labelled[g], int(skipped[g]), alpha, *(f[g] for f in found)
            )
            for piece, g in self.groups.items()
        ]

    def reviewed(
        self, alpha: float, given: pl.DataFrame, lack: str, *, fair: bool = True
    ) -> Reviewed:
        """Return all that the labels show. Where they are too few or not `fair`, `lack` says why
        nothing is corrected, and the judge is held against every answer that was `given`."""
        whole, *slices = self.rows(alpha)
        if not fair:
            whole, slices = replace(whole, delta=None, incumbent=None, candidate=None), []
        weighted = given.with_columns(weight=1.0)
        if whole.delta:  # each answer stands for its share of its cell
            drawn = self.answers.filter(group=0)
            sizes = pl.lit(self._sizes[0]).gather("cell")
            weighted = drawn.select(*ANSWERS, weight=sizes / pl.len().over("cell"))
        return Reviewed(
            self.mode,
            whole,
            tuple(row for row in slices if row.labelled or row.skipped or row.delta),
            _agreement(self.pairs, weighted),
            None if whole.delta else lack,
            self.ties(WHOLE),
            int(self.pairs.left_out.sum()),
        )

    @cached_property
    def _sizes(self) -> Floats:
        return self._count(self.members)

    def _labels(self, answers: pl.DataFrame, sign: pl.Expr) -> Labelled:
        kinds = (sign < 0, sign == 0, sign > 0, sign.is_null())
        counts = (self._sizes, *(self._count(answers.filter(kind)) for kind in kinds))
        return Labelled(*(count / self.pairs.copies[:, None] for count in counts))

    def _count(self, rows: pl.DataFrame) -> Floats:
        counts = np.zeros((len(self.groups), len(JudgeCell)))
        np.add.at(counts, (rows["group"].to_numpy(), rows["cell"].to_numpy()), 1)
        return counts


def _corrected(method: Method, alpha: float, enough: Bools) -> list[Corrected | None]:
    if not enough.any():
        return [None] * len(enough)
    values, (low, high) = numbers(method.estimate()), method.interval(alpha)
    found = map(Corrected, values, low.tolist(), high.tolist())
    return [each if shown else None for each, shown in zip(found, enough, strict=True)]


def _agreement(pairs: Pairs, answers: pl.DataFrame) -> Agreement | None:
    """Return how the judge agrees with `answers`, which are `ANSWERS` with a `weight`."""
    graded = answers.join(pairs.frame, on="item").drop_nulls().sort("item")
    if graded.is_empty():
        return None
    weight = graded["weight"].to_numpy()
    old, new = (
        (graded[f"judged_{side}"].cast(int) - graded[side].cast(int)).to_numpy()
        for side in ("old", "new")
    )
    # A sign test, on as many equally weighted mistakes as would say as much.
    mistakes = weight[new != old]
    scale = mistakes.sum() / ((mistakes**2).sum() or 1)
    helped, harmed = (round(scale * weight[lean].sum()) for lean in (new > old, new < old))
    incumbent, candidate = (float(weight[each == 0].sum() / weight.sum()) for each in (old, new))
    favours = None
    if 2 * min(mcnemar(regressed=harmed, fixed=helped)) < pairs.comparison.alpha:
        favours = CANDIDATE if helped > harmed else INCUMBENT
    disputed = pairs.baseline.shown_ids.gather(graded.filter((old != 0) | (new != 0))["item"])
    shown = tuple(disputed.drop_nulls())
    return Agreement(graded.height, incumbent, candidate, favours, disputed.len(), shown)
