"""The items and the incumbent's results: all that can be known before the candidate is opened."""

from collections.abc import Iterable, Sequence
from functools import cached_property, reduce
from operator import or_

import polars as pl

from requal_tui.comparison.axes import Axis
from requal_tui.comparison.findings import incumbent_rows
from requal_tui.comparison.item_table import unseen
from requal_tui.comparison.measurements import Measurements
from requal_tui.comparison.outcomes import Outcomes
from requal_tui.comparison.results import RESULT, Row
from requal_tui.comparison.scoring import Rubric
from requal_tui.comparison.slicing import Slicing
from requal_tui.comparison.tally import Cut, tally_one
from requal_tui.comparison.weights import Shares, Weights, mix_axes
from requal_tui.config import Settings
from requal_tui.doubts import Doubt, notes
from requal_tui.errors import BadInputError, suggest
from requal_tui.frozen import Frozen, replace
from requal_tui.runs.frame import Run

DEFAULT_ALPHA = 0.05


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
        """Those of the slices, and any others that a mix has."""
        declared, mixes = self.slicing.axes, self.settings.mixes.values()
        of_mixes = (axis for mix in mixes for axis in mix_axes(mix, declared, self.items.columns))
        return list({axis.name: axis for axis in (*declared, *of_mixes)}.values())

    @cached_property
    def unplaced(self) -> pl.Series:
        """The items in scope that may lack a label only because their request failed.

        Weights leave them at their own share, or more errors would only weigh less each.
        """
        none = self.scope & False
        if self.unanswered is None:
            return none
        blanks = (f.values(self.items).is_null() for axis in self.all_axes for f in axis.facets)
        return self.scope & self.unanswered & reduce(or_, blanks, none)

    @property
    def hidden(self) -> pl.Series:
        """The items that no list or export may show."""
        return self.holdout & (not self.revealed)

    @property
    def shown_ids(self) -> pl.Series:
        """Each item's id, or null where it is hidden."""
        return pl.select(pl.when(~self.hidden).then(self.ids)).to_series()

    def merged(self, merges: Iterable[Sequence[str]]) -> "Baseline":
        """Return the baseline with a pool of each list of slices."""
        slicing = self.slicing.merged(merges)
        return self if slicing is self.slicing else replace(self, slicing=slicing)

    @property
    def size(self) -> int:
        """The items in scope."""
        return int(self.scope.sum())

    def cut(self, whole: Weights | None = None, *, slices: bool = True) -> Cut:
        """Return the slices as groups. `whole` weights the whole set; slices are never weighted."""
        members = self.slicing.members
        if not slices:
            members = members.filter(group=0)
        return self.cut_of(members, len(self.slicing.slices) if slices else 1, whole)

    def cut_of(self, members: pl.DataFrame, groups: int, whole: Weights | None = None) -> Cut:
        """Return any `members` (`group`, `item`) with this study's scope and clusters."""
        if not self.scope.all():
            members = members.filter(self.scope.gather(members["item"]))
        if whole and whole.values is not None:
            given = whole.values.gather(members["item"])
            weight = pl.when(group=0).then(given).otherwise(1.0)
            members = members.with_columns(weight=weight).filter(pl.col("weight") > 0)
        if self.clusters is not None:
            members = members.with_columns(cluster=self.clusters.gather(members["item"]))
        return Cut(members, groups)

    def shares(self, mix: str | None, frozen: pl.Series | None = None) -> Shares:
        """Return a mix's shares or, with none, those among the `frozen` items, by default all.

        Raises BadInputError for a mix that the study lacks, or that does not suit the items.
        """
        mixes, axes = self.settings.mixes, self.slicing.axes
        if mix is None:
            counted = self.scope if frozen is None else self.scope & frozen
            return Shares.among(self.items, axes, counted & ~self.unplaced)
        if mix not in mixes:
            raise BadInputError(f'no mix "{mix}" in requal.toml; {suggest(mix, mixes)}')
        try:
            return Shares.of_mix(mix, mixes[mix], axes, self.items)
        except BadInputError as error:
            raise BadInputError(f"mixes.{mix}: {error}") from error

    def mix(self, name: str | None, frozen: pl.Series | None = None) -> Weights:
        """Return the weights that give the items those `shares`."""
        if name is None:
            kept = 0 if frozen is None else (frozen & self.scope).sum()
            if not self.slicing.axes or kept in (0, self.scope.sum()):
                return Weights()
        return self.shares(name, frozen).weights(self.items, self.scope, self.unplaced)

    def against_itself(self, whole: Weights | None = None) -> Measurements:
        """Return the incumbent in both places, for what it alone can say of a gate."""
        return Measurements(self.cut(whole), self.incumbent, self.incumbent, paired=True)

    @cached_property
    def rows(self) -> tuple[Row, ...]:
        """The incumbent's part of every row."""
        cut, rows = self.cut(), []
        for name in self.rubric.names:
            scores = tally_one(cut, self.incumbent.values(RESULT + name))
            rows += incumbent_rows(name, scores, self.slicing.slices, self.alpha)
        return tuple(rows)
