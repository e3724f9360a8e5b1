"""The items and the incumbent's results: all that can be known before the candidate is opened."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np
import polars as pl
from scipy import special

from requal_tui.comparison.findings import incumbent_rows
from requal_tui.comparison.item_table import unseen
from requal_tui.comparison.outcomes import Outcomes
from requal_tui.comparison.results import OVERALL, RESULT, WHOLE, Row, Slice
from requal_tui.comparison.scoring import Rubric
from requal_tui.comparison.slicing import Axis, Slicing, axis_cells, parse_axis
from requal_tui.comparison.tally import Cut, Measurements, tally_one
from requal_tui.comparison.weights import EVEN, SIDE, Shares, Weights
from requal_tui.config import Settings
from requal_tui.doubts import Doubt, notes
from requal_tui.errors import BadInputError, suggest
from requal_tui.frozen import Frozen, replace
from requal_tui.grouping import grouped
from requal_tui.runs.frame import Run, spelling
from requal_tui.stats.arrays import divide
from requal_tui.text import fold, listed

DEFAULT_ALPHA = 0.05
UNLIKE_ALPHA = 0.01
"""The level at which unpaired runs are found to hold the slices in different shares."""
MOST_STRAYS = 0.02
"""The share of either unpaired run that may lie in slices which the other lacks."""


class Baseline(Frozen):
    settings: Settings
    items: pl.DataFrame
    """A row per item; everywhere else, an item is its position here."""
    listed: Run | None
    """The items file."""
    slicing: Slicing
    clusters: pl.Series | None
    """A number for each item's cluster; None where every item stands alone."""
    rubric: Rubric
    incumbent: Outcomes
    graded: pl.DataFrame
    """The incumbent's requests before the rules on errors and blanks."""
    applies: pl.DataFrame
    holdout: pl.Series
    doubts: tuple[Doubt, ...]
    picked: bool
    """requal chose the axes, and no freeze has pinned them."""
    many_valued: tuple[str, ...]
    """Fields that would be axes if they had fewer values, or values that may be shown."""
    revealed: bool = False
    on_holdout: bool = False
    """Only the held-out items count."""
    only: pl.Series | None = None
    """A mask that narrows the items that count."""
    alpha: float = DEFAULT_ALPHA
    """The two-sided error level of every interval and finding. A gate divides it among looks."""
    needs_scores: bool = True
    """False for two runs with no gate, which can be compared on their outputs alone."""
    unanswered: pl.Series | None = None
    """Where the runs are unpaired: the items that ended in an error or an empty answer."""

    @property
    def notes(self) -> tuple[str, ...]:
        return notes(self.doubts)

    @property
    def ids(self) -> pl.Series:
        """Each item's id, whether or not it may be shown."""
        return self.items["id"]

    @cached_property
    def scope(self) -> pl.Series:
        """A mask of the items that count."""
        counted = self.holdout.is_not_null()
        if self.on_holdout:
            counted = unseen(self.items, self.holdout, self.settings.reading)
        return counted if self.only is None else counted & self.only

    @property
    def all_axes(self) -> list[Axis]:
        """The axes of the slices, and any others that a mix has."""
        of_mixes = (axis for mix in self.settings.mixes for axis in self._axes_of(mix))
        return list({axis.name: axis for axis in (*self.slicing.axes, *of_mixes)}.values())

    def _axes_of(self, mix: str) -> list[Axis]:
        """Return a mix's axes: the declared one of each name, or else the field's own."""
        declared = {spelling(axis.name): axis for axis in self.slicing.axes}
        return [
            declared.get(spelling(name)) or parse_axis(name, self.items.columns)
            for name in self.settings.mixes[mix]
        ]

    @cached_property
    def unplaced(self) -> pl.Series:
        """The items in scope that may lack a label only because their request failed.

        Weights leave them at their own share, or more errors would only weigh less each.
        """
        is_blank = self.scope & False
        if self.unanswered is None:
            return is_blank
        for axis in self.all_axes:
            for facet in axis.facets:
                is_blank |= facet.values(self.items).is_null()
        return self.scope & self.unanswered & is_blank

    @property
    def hidden(self) -> pl.Series:
        """The items that no list or export may show."""
        return self.holdout & (not self.revealed)

    @property
    def shown_ids(self) -> pl.Series:
        """Each item's id, or null where it is hidden."""
        return self.ids.set(self.hidden, None)

    def merged(self, merges: Iterable[Sequence[str]]) -> "Baseline":
        """Return the baseline with a pool of each list of slices."""
        slicing = self.slicing.merged(merges)
        return self if slicing is self.slicing else replace(self, slicing=slicing)

    @property
    def size(self) -> int:
        """The items in scope."""
        return int(self.scope.sum())

    def cut(self, whole: Weights = EVEN, *, slices: bool = True) -> Cut:
        """Return the slices as groups. `whole` weights the whole set; slices are never weighted."""
        members = self.slicing.members
        if not slices:
            members = members.filter(group=0)
        return self.cut_of(members, len(self.slicing.slices) if slices else 1, whole)

    def cut_of(self, members: pl.DataFrame, groups: int, whole: Weights = EVEN) -> Cut:
        """Return any `members` (`group`, `item`) with this study's scope and clusters."""
        if not self.scope.all():
            members = members.filter(self.scope.gather(members["item"]))
        if whole.values is not None:
            given = whole.values.gather(members["item"])
            weight = pl.when(group=0).then(given).otherwise(1.0)
            members = members.with_columns(weight=weight).filter(pl.col("weight") > 0)
        if self.clusters is not None:
            members = members.with_columns(cluster=self.clusters.gather(members["item"]))
        return Cut(members, groups)

    def shares(self, mix: str | None, frozen: pl.Series | bool = True) -> Shares:
        """Return a mix's shares or, with none, those among the `frozen` items, by default all.

        Raises BadInputError for a mix that the study lacks, or that does not suit the items.
        """
        items, mixes = self.items, self.settings.mixes
        if mix is None:
            return Shares.among(items, self.slicing.axes, self.scope & frozen & ~self.unplaced)
        if mix not in mixes:
            raise BadInputError(f'no mix "{mix}" in requal.toml; {suggest(mix, mixes)}')
        try:
            axes = self._axes_of(mix)
            for axis in axes:
                if axis_cells(items, axis, []).height > items.height:
                    raise BadInputError(f"a mix cannot use {axis.name}: its slices overlap")
        except BadInputError as error:
            raise BadInputError(f"mixes.{mix}: {error}") from error
        targets = [{fold(value): s for value, s in each.items()} for each in mixes[mix].values()]
        return Shares(mix, axes, targets)

    def mix(self, name: str | None, frozen: pl.Series | bool = True) -> Weights:
        """Return the weights that give the items those `shares`."""
        has_shifted = self.slicing.axes and 0 < (self.scope & frozen).sum() < self.size
        if name is None and not has_shifted:
            return EVEN
        return self.shares(name, frozen).weights(self.items, self.scope, self.unplaced)

    @cached_property
    def _by_run(self) -> dict[Slice, np.ndarray]:
        """For unpaired runs: how many items each has in each slice, but for the unplaced."""
        sides = (self.slicing.sums((self.items[SIDE] == side) & ~self.unplaced) for side in (0, 1))
        found = zip(self.slicing.slices, np.transpose([*sides]), strict=True)
        return {
            piece: own for piece, own in found if own.any() and piece.parts and not piece.merged
        }

    @cached_property
    def unlike_axes(self) -> list[str]:
        """The axes on which a chi-squared test tells the shares of unpaired runs apart."""
        unlike = []
        for axis, pieces in grouped(self._by_run, lambda piece: piece.axis).items():
            counts = np.array([self._by_run[piece] for piece in pieces])
            even = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
            distance = np.nansum(divide((counts - even) ** 2, even))
            if special.chdtrc(len(pieces) - 1, distance) < UNLIKE_ALPHA:
                unlike.append(axis)
        return unlike

    @cached_property
    def like_shares(self) -> Weights:
        """The weights that give an unpaired candidate the incumbent's shares of the slices.

        More of the easy slices would else hide a drop in every one. Weights cost power, so there
        are none unless the shares differ. An axis that nobody declared may describe the answer,
        and weighting on that would hide the very drop.
        """
        if self.settings.picked or not self.unlike_axes:
            return EVEN
        lone = [piece for piece, counts in self._by_run.items() if not counts.all()]
        in_old, strays = self.items[SIDE] == 0, self.slicing.mask_of(lone) & ~self.unplaced
        by_run = strays.filter(in_old), strays.filter(~in_old)
        if all(each.sum() <= MOST_STRAYS * len(each) for each in by_run):
            return self.mix(None, in_old & ~strays)
        problem = f"only one of the runs has items in {listed(piece.name for piece in lone)}"
        return replace(self.mix(None, in_old), problem=problem)

    def against_itself(self, whole: Weights = EVEN) -> Measurements:
        """Return the incumbent in both places, for what it alone can say of a gate."""
        return Measurements(self.cut(whole), self.incumbent, self.incumbent, paired=True)

    @cached_property
    def rows(self) -> tuple[Row, ...]:
        """The incumbent's part of the rows: the whole set, then each slice that has items."""
        cut, rows = self.cut(), list[Row]()
        for name in self.rubric.names:
            scores = tally_one(cut, self.incumbent.values(RESULT + name))
            rows += incumbent_rows(name, scores, scores, self.slicing.slices, self.alpha)
        return tuple(r for r in rows if r.incumbent or r.requirement == OVERALL or r.slice is WHOLE)
