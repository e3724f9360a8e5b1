"""What a comparison of behaviour finds, with each change said once."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

import polars as pl

from requal_tui.behaviour.traits import LENGTH, Family, Trait
from requal_tui.comparison import Estimate, Rate, Slice
from requal_tui.frozen import Frozen, replace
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

    @cached_property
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


# Saying each change once

MOST = 0.8
"""The share of a change that another must account for, to stand for it."""
MOST_SLICES = 3
_NO_ANSWER = ("decline", "empty")
_WRAPPERS = ("code_fence", "preamble")


def folded(rows: Sequence[Change], paired: bool) -> list[Change]:
    """Return `rows`, with `same_as` set where another is the same change, and `instead` on that."""
    found = {row: row for row in rows}
    leaders = defaultdict[int, list[Change]](list)
    for row in sorted((row for row in rows if row.changed), key=_precedence):
        leader = next((each for each in leaders[row.group] if _says(each, row, paired)), None)
        if leader is None:
            leaders[row.group].append(row)
            continue
        found[row] = replace(row, same_as=leader.trait)
        takes_its_place = row.rose and not leader.rose and row.trait.family is not Family.PHRASE
        if takes_its_place and not found[leader].instead:
            found[leader] = replace(leader, instead=row)
    return [*found.values()]


def _precedence(row: Change) -> tuple[bool, ...]:
    """Order causes first and then other harms, so that no harm hides behind a neutral change."""
    is_cause = row.rose and row.trait.name in (*_NO_ANSWER, "cut_off")
    return not is_cause, not row.is_harm, row.trait.family is Family.PHRASE


def _says(leader: Change, row: Change, paired: bool) -> bool:
    """Whether `leader` already says what `row` does."""

    def accounts_for(leader: Change, row: Change) -> bool:
        if paired:
            return bool(row.steps[leader.steps > 0].sum() >= MOST * row.steps.sum() > 0)
        return _is_within(leader, row)

    if leader.trait is LENGTH:
        # Much shorter answers lose their lists and phrases, and much longer ones gain them.
        is_vast = max(leader.values) >= COLLAPSE * min(leader.values)
        follows = row.trait.family in (Family.PHRASE, Family.FORM) and row.rose == leader.rose
        return is_vast and follows
    if (leader.trait.name, row.trait.name) == ("decline", "apology") and leader.rose:
        return _is_within(leader, row)
    if _may_follow(row, leader):
        return accounts_for(leader, row)
    families = {row.trait.family, leader.trait.family}
    is_kin = families == {Family.TOOL} or families <= {Family.KEY, Family.SHAPE}
    return is_kin and accounts_for(leader, row) and accounts_for(row, leader)


def _may_follow(row: Change, leader: Change) -> bool:
    """Whether `row` would come with `leader` as a matter of course."""
    cause, trait = leader.trait.name, row.trait
    if leader.rose and cause in _NO_ANSWER:
        return True
    if leader.rose and cause == "cut_off":
        return not row.rose
    if cause == "json" and trait.name in _WRAPPERS:
        return row.rose != leader.rose
    is_rival = trait.one_of is not None and trait.one_of == leader.trait.one_of
    is_displaced = leader.is_harm and trait.family is Family.LABEL
    return is_rival or is_displaced or trait.family is Family.PHRASE


def _is_within(leader: Change, row: Change) -> bool:
    """Whether little of `row` is left among the outputs that lack a trait that rose."""
    means = []
    for side in ("old", "new"):
        lacks = leader.cases[side].ne_missing(1)
        own = pl.col(side)
        means.append(
            row.cases.select(own.mean(), rest=own.filter(lacks).mean()).fill_null(0).row(0)
        )
    whole, rest = (new - old for old, new in zip(*means, strict=True))
    return leader.rose and abs(rest) <= (1 - MOST) * abs(whole)


def standing_out(rows: Sequence[Change]) -> list[Change]:
    """Return one row for each change: the whole set's, unless one slice holds most of it.

    What the whole set does not show has a row for each of a few slices.
    """
    alike = defaultdict(list)
    for row in rows:
        if row.changed:
            alike[row.trait, row.rose].append(row)
    shown = {row for same in alike.values() for row in _standing_for(same)}
    return [row for row in rows if row in shown and not row.same_as]


def _standing_for(rows: list[Change]) -> list[Change]:
    """Return those to show of one trait's changes in one direction, which come largest first."""
    whole = next((row for row in rows if row.group == 0), None)
    harms = [row for row in rows if row.is_harm]
    if whole and harms and not (whole.is_harm or whole.same_as):
        whole, rows = None, harms  # answers collapsed in some slices, which the median would hide
    if whole is None:
        # Another axis would show the same items again.
        return [row for row in rows if row.slice.axis == rows[0].slice.axis][:MOST_SLICES]
    if whole.same_as or whole.trait is LENGTH:
        return [whole]
    moved = MOST * abs(whole.delta.value) * whole.n
    holders = (row for row in rows if abs(row.delta.value) * row.n >= moved and not row.same_as)
    narrowest = min(holders, key=lambda row: row.n)
    return [narrowest if narrowest.n <= whole.n / 2 else whole]
