"""What a comparison of behaviour finds."""

from functools import cached_property

import polars as pl

from requal_tui.behaviour.outputs import BothOutputs
from requal_tui.behaviour.traits import LENGTH, Trait
from requal_tui.comparison import Estimate, Rate, Slice
from requal_tui.frozen import Frozen
from requal_tui.stats.arrays import Floats, floats

COLLAPSE = 10
"""Answers that are this many times shorter have collapsed."""


class Change(Frozen, eq=False):
    """One trait on one slice. It sets no verdict."""

    trait: Trait
    slice: Slice
    group: int
    cases: pl.DataFrame
    """The slice's pairs that were read, or its unpaired outputs: `item`, `unit`, the trait in `old`
    and in `new`, and the `step` between them. Every trait has the same rows for one slice."""
    n: int
    incumbent: Rate | Estimate
    """The share of items with the trait or, for length, the median characters."""
    candidate: Rate | Estimate
    delta: Estimate
    adjusted_p: float
    changed: bool
    size: float
    """From 0 to 1, for putting the largest first."""
    are_counts: bool
    """Whether both sides count all the same answers, and not a sample or a mean of repeats."""
    same_as: Trait | None = None
    """Another change that already says this."""
    instead: "Change | None" = None
    """For a trait that fell, one that rose in its place."""

    @property
    def values(self) -> list[float]:
        """The incumbent's and the candidate's."""
        sides = self.incumbent, self.candidate
        return [side.rate if isinstance(side, Rate) else side.value for side in sides]

    @property
    def rose(self) -> bool:
        return self.delta.value > 0

    @cached_property
    def steps(self) -> Floats:
        """How far each of `cases` went the way of the change."""
        return floats(self.cases["step"].fill_null(0)) * (1 if self.rose else -1)

    @property
    def items(self) -> pl.Series:
        """Those that went its way, the furthest first. Held-out items are among them."""
        rows = self.cases.with_columns(step=-self.steps).filter(pl.col("step") < 0)
        return rows.sort("step", "item")["item"].unique(maintain_order=True)

    @property
    def collapsed(self) -> bool:
        """Whether answers have lost nearly all their length."""
        before, after = self.values
        return self.trait is LENGTH and COLLAPSE * after <= before

    @property
    def is_harm(self) -> bool:
        """Whether it is worse for any task, as more declines are. Other changes are neutral."""
        return self.changed and (self.trait.harm * self.delta.value > 0 or self.collapsed)


class LabelTable(Frozen):
    """How a closed set of answers shifts. The last row and column hold all other answers."""

    labels: list[str]
    """The user's text."""
    counts: list[list[int]]
    """A row for each of the incumbent's answers, and a column for each of the candidate's."""
    public: bool
    """Whether any report may name the labels."""

    @property
    def names(self) -> list[str]:
        """A name for each row and column."""
        return [*self.labels, "(other)"]

    def moves(self) -> list[str]:
        """Return a line for each way in which items changed their label, the commonest first."""
        found = [
            (count, f"{old} → {new}: {count:,} of {sum(row):,}")
            for old, row in zip(self.names, self.counts, strict=True)
            for new, count in zip(self.names, row, strict=True)
            if count and old != new
        ]
        return [line for _, line in sorted(found, reverse=True)]


class Behaviour(Frozen, eq=False):
    rows: list[Change]
    """Each trait that either run shows, and each slice where one changed; the largest first."""
    moved: list[Change]
    """The changes to show: one row for each."""
    labels: LabelTable | None
    outputs: BothOutputs

    def folded_into(self, change: Change) -> list[Change]:
        """Return the changes that this one stands for."""
        return [r for r in self.rows if r.same_as is change.trait and r.group == change.group]

    def slices_of(self, change: Change) -> list[Change]:
        """Return the whole set's change on each slice where it was found."""
        alike = (r for r in self.rows if r.trait is change.trait and r.rose == change.rose)
        return [] if change.group else [row for row in alike if row.group]
