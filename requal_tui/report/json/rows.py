"""The scores, criteria, labels and ledger entries that several commands' JSON has."""

from msgspec import Struct

from requal_tui.comparison import Cells, Estimate, Finding, ids_are_labels, largest_drop
from requal_tui.frozen import replace
from requal_tui.gate import Ruling, Verdict
from requal_tui.report.json import (
    Float,
    MaybeFloat,
    MaybeInt,
    MaybeStr,
    Parts,
    Strings,
    filled,
)
from requal_tui.result import Result
from requal_tui.review.results import Agreement, Corrected, Overlap, Reviewed, ReviewedRow


class RateJson(Struct):
    """A score and its interval. `passes` is the sum of the items' scores, unweighted."""

    passes: Float
    n: int
    rate: Float
    low: Float
    high: Float


class SettlingJson(Struct, rename={"more": "more_items"}):
    """The items that would settle an inconclusive result, and how it would probably end."""

    more: MaybeInt
    heading: MaybeStr


class ScoresJson(Struct, kw_only=True):
    """The keys that a row and a lead share."""

    slice: Parts
    requirement: str
    n: int
    units: int
    incumbent: RateJson | None
    candidate: RateJson | None
    delta: Estimate | None
    rules_out: MaybeFloat = None
    pairs: Cells | None
    mcnemar_p: MaybeFloat

    def __post_init__(self) -> None:
        if self.delta:
            self.rules_out = largest_drop(self.delta.low)


class RowJson(ScoresJson, kw_only=True, rename={"settling": "to_settle"}):
    """One requirement on one slice. `units` counts clusters, and `suspect` is signs of a drop."""

    adjusted_p: MaybeFloat
    finding: Finding | None
    suspect: bool
    floor: MaybeFloat
    contribution: MaybeFloat
    settling: SettlingJson | None


class CriterionJson(Struct):
    """One criterion, judged. Views show its interval for that `slice` and `metric`."""

    name: str
    slice: Parts
    metric: MaybeStr
    limit: MaybeFloat
    value: MaybeFloat
    low: MaybeFloat
    high: MaybeFloat
    verdict: Verdict
    n: MaybeInt
    p_pass: MaybeFloat
    p_fail: MaybeFloat
    suspect: bool
    alarm_only: bool
    accepted: bool
    reason: MaybeStr
    cap: MaybeFloat
    cap_source: MaybeStr
    break_even_cap: MaybeFloat
    to_settle: SettlingJson | None


def criterion_of(ruling: Ruling) -> CriterionJson:
    """Return a ruling, with nulls for what its kind of criterion does not have."""
    criterion, evidence = ruling.criterion, ruling.evidence
    cap, tested = evidence.cap, criterion.is_statistical or evidence.p_fail < 1
    return filled(
        CriterionJson,
        ruling,
        criterion,
        evidence.estimate,
        limit=criterion.stated_limit,
        metric=None if criterion.is_built_in else criterion.metric,
        n=None if criterion.is_built_in else evidence.n,
        p_pass=evidence.p_pass if tested else None,
        p_fail=evidence.p_fail if tested else None,
        cap=cap and cap.amount,
        cap_source=cap and cap.source,
        break_even_cap=cap and cap.break_even,
        to_settle=ruling.settling,
    )


class CorrectedRate(Struct):
    """A score as the labels correct it."""

    n: int
    rate: MaybeFloat
    low: Float
    high: Float


class LabelledJson(Struct):
    """The keys that the whole set and a slice share."""

    n: int
    labelled: int
    skipped: int
    delta: Corrected | None
    incumbent: CorrectedRate | None
    candidate: CorrectedRate | None


class ReviewedSlice(LabelledJson):
    """What the labels show of one slice."""

    slice: Parts


class ReviewedJson(LabelledJson):
    """What the labels show of the whole set. Where `delta` is null, `uncorrected` says why."""

    mode: str
    confidence: Float
    uncorrected: MaybeStr
    agreement: Agreement | None
    by_slice: list[ReviewedSlice]
    ties: int
    held_out: int
    waiting: int
    void: int
    overlap: Overlap | None


def reviewed_json(reviewed: Reviewed, result: Result) -> ReviewedJson:
    """Return what the labels show. It has ids only if they are plainly labels."""
    agreement = reviewed.agreement
    if agreement and not ids_are_labels(result.comparison):
        agreement = replace(agreement, disagreements=())
    return filled(
        ReviewedJson,
        reviewed,
        _slice(reviewed.whole),
        confidence=1 - reviewed.whole.alpha,
        agreement=agreement,
        by_slice=[*map(_slice, reviewed.by_slice)],
    )


def _slice(row: ReviewedRow) -> ReviewedSlice:
    old, new = (
        side and filled(CorrectedRate, row, side, rate=side.value)
        for side in (row.incumbent, row.candidate)
    )
    return filled(ReviewedSlice, row, incumbent=old, candidate=new)


class EventJson(Struct):
    """An entry of the ledger."""

    kind: str
    time: str
    summary: str
    signer: MaybeStr
    reason: MaybeStr
    changes: Strings
    verdict_before: Verdict | None
    digest: str
    criterion: MaybeStr = None


class Verdicts(Struct):
    verdict: Verdict | None
    original_verdict: Verdict | None
    recorded_verdict: Verdict | None
