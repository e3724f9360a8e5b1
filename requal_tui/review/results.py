"""What a review finds. Screens, commands and reports all show these."""

from enum import StrEnum

from requal_tui.comparison import Slice
from requal_tui.frozen import Frozen


class Mode(StrEnum):
    GRADE = "grade"
    """Is each output acceptable?"""
    PREFER = "prefer"
    """Which is better?"""


class Corrected(Frozen):
    """A value and its interval. There is no value while some cell has no labels."""

    value: float | None
    low: float
    high: float


class ReviewedRow(Frozen):
    slice: Slice
    n: int
    """The items that the labels stand for."""
    labelled: int
    skipped: int
    alpha: float
    delta: Corrected | None
    """None where nothing is corrected. For preferences, the net share of items judged better."""
    incumbent: Corrected | None = None
    """None for preferences, which give no pass rate."""
    candidate: Corrected | None = None


class Agreement(Frozen):
    """The share of each model's answers on which the judge and people agree."""

    n: int
    incumbent: float
    candidate: float
    favours: str | None
    """The model that the judge's mistakes are shown to help: "incumbent" or "candidate"."""
    disputed: int
    """The pairs on which they differ."""
    disagreements: tuple[str, ...]
    """The ids of those that are not held out, which no report may quote."""


class Overlap(Frozen):
    """The pairs that several people labelled, and those on which they all agree."""

    pairs: int
    agreed: int


class Reviewed(Frozen):
    mode: Mode
    whole: ReviewedRow
    by_slice: tuple[ReviewedRow, ...]
    agreement: Agreement | None
    """None with no judge, and for preferences."""
    uncorrected: str | None = None
    """Why the whole set has no corrected result."""
    ties: int = 0
    """Items with identical outputs."""
    held_out: int = 0
    waiting: int = 0
    """Labels that do not count yet, because pairs before them in the order have none."""
    void: int = 0
    """Labels of outputs that have changed since, or of items that are not there."""
    overlap: Overlap | None = None


class LabelRound(Frozen):
    number: int
    """From 1."""
    size: int
    alpha: float
    """The two-sided error level that it spends."""


class Standing(Frozen):
    """How far the review of one slice, or of the whole set, has come."""

    slice: Slice
    mode: Mode
    limit: float
    """The drop that the plan is made to rule out."""
    answered: int
    """The pairs at the start of the order that all have a label or were skipped."""
    planned: int
    rounds: tuple[LabelRound, ...]

    @property
    def total(self) -> int:
        return self.rounds[-1].size

    @property
    def reached(self) -> LabelRound | None:
        return next((r for r in reversed(self.rounds) if r.size <= self.answered), None)

    @property
    def coming(self) -> LabelRound | None:
        return next((r for r in self.rounds if r.size > self.answered), None)


class RoundResult(Frozen):
    round: LabelRound
    row: ReviewedRow
    within_limit: bool | None
    """Whether the drop is shown to be smaller than the limit, or larger; None if neither."""


class Imported(Frozen):
    added: int
    unchanged: int
    """Imported before."""
    blank: int
    """Rows with no answer, or half of one."""
    outdated: int
    """Rows whose outputs are not those of the runs."""
