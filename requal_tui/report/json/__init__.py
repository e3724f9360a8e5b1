"""How requal writes JSON, which is declared as Structs. `make schema` publishes them.

Here are the scores, criteria, labels and ledger entries that several commands share. `result` has
a result's JSON, and every other command's is beside its document.

A Struct's fields are the keys of an object, in order. Each is read from the attribute of the same
name on the engine's object, so a function here supplies only what has another name or is derived.
"""

import json
from types import SimpleNamespace
from typing import Annotated, Any, TypeVar

from msgspec import Meta, Struct, convert, to_builtins

from requal_tui.comparison import Cells, Estimate, Finding, ids_are_labels
from requal_tui.frozen import replace
from requal_tui.gate import Ruling, Verdict
from requal_tui.result import Result
from requal_tui.review.results import Agreement, Corrected, Overlap, Reviewed, ReviewedRow

FORMAT = 1
Json = dict[str, Any]
"""An object that `dumps` can write. Its values may be Structs."""
S = TypeVar("S", bound=Struct)

# As `float`, msgspec would refuse numpy's floats, and write a whole number as 3.0.
Float = Annotated[Any, Meta(extra_json_schema={"type": "number"})]
MaybeFloat = Annotated[Any, Meta(extra_json_schema={"type": ["number", "null"]})]
MaybeInt = int | None
MaybeStr = str | None
Strings = list[str]


class Parts(dict[str, str]):
    """A slice, as its value on each field. The whole set has none."""


class Name(str):
    """A criterion, a candidate or a trait, by its name."""


def converted(found: object, shape: Any) -> Any:
    """Return one of the engine's objects, or a sequence of them, as the declared type."""
    return convert(found, shape, from_attributes=True, dec_hook=_in_short)


def _in_short(shape: type, found: Any) -> Name | Parts:
    return Name(found.name) if shape is Name else Parts(found.parts)


def filled(shape: type[S], /, *sources: object, **given: object) -> S:
    """Return the Struct, with each field as given or else from the first source that has it.

    A source that is None, and so comes last, makes the remaining fields null.
    Raise ValidationError if a field is found nowhere, or has another type.
    """
    for source in sources:
        for name in shape.__struct_fields__:
            if name not in given and (source is None or hasattr(source, name)):
                given[name] = getattr(source, name, None)
    found: S = converted(SimpleNamespace(**given), shape)
    return found


def document(shape: type[Struct], /, *sources: object, **given: object) -> Json:
    """Return what `filled` does, as plain dicts and lists."""
    found: Json = plain(filled(shape, *sources, **given))
    return found


def plain(value: object) -> Any:
    """Return it as dicts, lists and Python's own numbers."""
    return to_builtins(value, enc_hook=lambda v: str(v) if isinstance(v, Name) else float(v))


def dumps(document: Json) -> str:
    """Return one line of ASCII. Raise ValueError rather than write NaN, which is not JSON."""
    return json.dumps(
        {"format": FORMAT, **document}, allow_nan=False, check_circular=False, default=plain
    )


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


class ScoresJson(Struct):
    """The keys that a row and a lead share."""

    slice: Parts
    requirement: str
    n: int
    units: int
    incumbent: RateJson | None
    candidate: RateJson | None
    delta: Estimate | None
    rules_out: MaybeFloat
    pairs: Cells | None
    mcnemar_p: MaybeFloat


class RowJson(ScoresJson, rename={"settling": "to_settle"}):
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
