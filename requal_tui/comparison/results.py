"""What a comparison finds. Screens, commands and reports all show these."""

import math
from dataclasses import dataclass, field
from enum import StrEnum

import polars as pl

from requal_tui import text
from requal_tui.frozen import Frozen
from requal_tui.requirements import OVERALL as OVERALL

RESULT = "result."
"""Prefix of a requirement's column among a run's requests. The other columns follow."""
OVERALL_RESULT = RESULT + OVERALL
LATENCY, COST, OUTPUT_TOKENS = "latency_ms", "cost", "output_tokens"
ERRORS, TIMEOUTS, REFUSALS, RETRIES = "errors", "timeouts", "refusals", "retries"
RATES = ERRORS, TIMEOUTS, REFUSALS, RETRIES
ERRORS_OR_TIMEOUTS = "errors_or_timeouts"
SIGNS = 0.05
"""The one-sided level at which the whole set shows signs of a drop."""
TIE = 1e-9
"""Scores that are this close are equal."""

Positions = pl.Series
"""Some items, by their positions in the item table."""


@dataclass(frozen=True, slots=True)
class Slice:
    key: str
    """As gates, ledgers and JSON name it: the value alone unless two axes share it."""
    parts: tuple[tuple[str, str], ...] = ()
    """(field, value) pairs: one, several on a crossed axis, none for the whole set."""
    merged: tuple["Slice", ...] = ()
    shown: str | None = field(default=None, compare=False)
    """Its name with its field, where the key alone would puzzle."""

    @property
    def name(self) -> str:
        """As every view shows it."""
        return self.shown or self.key

    @property
    def axis(self) -> str:
        return "*".join(name for name, _ in self.parts)

    @property
    def value(self) -> str:
        """As a request's own fields give it."""
        return "/".join(value for _, value in self.parts)

    @property
    def members(self) -> tuple["Slice", ...]:
        """The slices that a pool holds, or else itself."""
        return self.merged or (self,)

    @property
    def words(self) -> str:
        """Its name in a sentence."""
        return self.name if self.parts else "the whole set"

    @property
    def qualified(self) -> str:
        return ",".join(f"{name}={value}" for name, value in self.parts)


WHOLE = Slice("all")


class Finding(StrEnum):
    REGRESSION = "regression"
    IMPROVEMENT = "improvement"
    INCONCLUSIVE = "inconclusive"


class Estimate(Frozen):
    """A value and its interval. An end is None where the data cannot bound it."""

    value: float
    low: float | None
    high: float | None


class Rate(Frozen):
    passes: float
    """The sum of the items' scores, unweighted."""
    n: int
    rate: float
    low: float
    high: float
    alpha: float

    def __str__(self) -> str:
        return text.score(self.rate, self.low, self.high, self.n, 1 - self.alpha)


class Cells(Frozen):
    """The 2×2 table. With fractional scores, `both` ties at full marks and `neither` below."""

    both: int
    regressed: int
    fixed: int
    neither: int


class Settling(Frozen):
    """What would settle an inconclusive result, were the observed rates true."""

    more: int | None
    """Items to add; None when no realistic sample would do."""
    heading: str | None = None
    """The verdict or finding that they would probably give."""

    def __str__(self) -> str:
        if self.more is None:
            return "no realistic sample would settle it"
        article = "an" if self.heading and self.heading[0] in "aeiou" else "a"
        heading = f", probably as {article} {self.heading}" if self.heading else ""
        return f"about {text.counted(self.more, 'more item')} would settle it{heading}"


class Row(Frozen):
    """One requirement on one slice. Before the freeze it has the incumbent's part only."""

    slice: Slice
    requirement: str
    n: int
    units: int
    """Independent units behind the intervals: clusters where there are any, else items."""
    effective_n: int
    """The equally weighted units that would say as much."""
    plain: bool
    """One 0/1 outcome per item, equal weights, no clusters."""
    share: float | None
    """Of the items that the requirement scores."""
    floor: float | None
    """The detection floor: the margin of the incumbent's score."""
    alpha: float
    """The two-sided error level of its intervals and its finding."""
    incumbent: Rate | None
    candidate: Rate | None = None
    delta: Estimate | None = None
    pairs: Cells | None = None
    mcnemar_p: float | None = None
    p_drop: float | None = None
    """The one-sided p-value of a drop, uncorrected. None where the row has no change."""
    adjusted_p: float | None = None
    finding: Finding | None = None
    suspect: bool = False
    settling: Settling | None = None
    mix: str | None = None
    fell_in_repeats: bool = False
    """Its interval shows a drop, even allowing for the other slices. The interval counts every
    repeat, where the test counts only those that both runs have."""

    @property
    def words(self) -> str:
        """Its name in a sentence."""
        if self.requirement == OVERALL:
            return self.slice.words
        return f"{self.requirement} in {self.slice.name}" if self.slice.parts else self.requirement

    @property
    def metric(self) -> str:
        return self.requirement

    @property
    def change(self) -> float:
        """For ordering rows: 0 where there is none."""
        return self.delta.value if self.delta else 0.0

    @property
    def fell(self) -> bool:
        return self.finding is Finding.REGRESSION

    @property
    def rules_out(self) -> float | None:
        """The largest drop that its interval leaves room for."""
        return largest_drop(self.delta.low) if self.delta else None

    @property
    def is_harm(self) -> bool:
        """A regression, or a drop that lies in repeats that the test had to leave out."""
        return self.fell or (self.suspect and self.fell_in_repeats)

    @property
    def contribution(self) -> float | None:
        """The part of the whole set's change that this slice accounts for."""
        if self.delta is None or self.share is None or self.slice.merged:
            return None
        return self.share * self.delta.value

    @property
    def shown_n(self) -> str:
        """Each run's count, where they are unpaired."""
        old, unpaired = self.incumbent, self.finding is not None and self.pairs is None
        return f"{old.n:,}/{self.n:,}" if old and unpaired else f"{self.n:,}"

    @property
    def detectable_drop(self) -> float | None:
        """The smallest drop that a comparison of this size finds four times in five."""
        from requal_tui.stats.power import detectable_drop

        if self.incumbent is None:
            return None
        return detectable_drop(self.incumbent.rate, self.effective_n, alpha=self.alpha)


def largest_drop(low: float | None) -> float | None:
    """Return the drop that the low end of a change allows, rounded up to a tenth of a point.

    >>> largest_drop(-0.0971), largest_drop(0.02)
    (0.098, 0.0)
    """
    if low is None or not math.isfinite(low):
        return None
    return max(0, math.ceil(-low * 1000 - 1e-9)) / 1000


def latency_metric(percentile: float) -> str:
    """Return the `metric` of a percentile's rows, such as `latency_p95`."""
    return f"latency_p{percentile:g}"


class Unit(StrEnum):
    RATE = "rate"
    MILLISECONDS = "ms"
    COST = "cost"
    TOKENS = "tokens"
    COUNT = "count"


class OperationalRow(Frozen):
    """Latency, cost, or the rate of errors, time-outs, refusals or retries, on one slice."""

    slice: Slice
    metric: str
    unit: Unit
    n: int
    incumbent: Estimate | None
    candidate: Estimate | None
    delta: Estimate | None
    """A difference, but for cost and tokens the ratio of means less 1."""
    per_day: Estimate | None = None
    """The change in cost for a day of the study's traffic."""
    per_month: Estimate | None = None
    billed_on: str | None = None
    """The mix that those two are weighted to."""
    mix: str | None = None
    """The one that all its values are weighted to."""


class Pairing(Frozen):
    paired: int
    incumbent_only: int
    candidate_only: int


class Gap(Frozen):
    """Items of one slice whose evidence is missing in one way."""

    kind: str
    description: str
    slice: Slice
    n: int
    ids: tuple[str, ...]
    """Listed on the whole set's gap only, and without held-out items."""
