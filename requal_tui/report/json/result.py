"""A result as JSON: unrounded numbers, and null where one does not apply."""

from collections.abc import Callable, Sequence
from typing import Any, Generic, Literal, TypeVar

from msgspec import UNSET, Struct, UnsetType

from requal_tui.behaviour.results import Change
from requal_tui.candidates.lineup import Lineup
from requal_tui.comparison import Estimate, Pairing, Rate, Row, Unit, rules_out
from requal_tui.doubts import Fate
from requal_tui.frozen import replace
from requal_tui.gate import Verdict
from requal_tui.ledger.frozen_settings import Flip
from requal_tui.report.json import (
    CriterionJson,
    EventJson,
    Float,
    Json,
    MaybeFloat,
    MaybeInt,
    MaybeStr,
    Name,
    Parts,
    RateJson,
    ReviewedJson,
    RowJson,
    Strings,
    Verdicts,
    converted,
    criterion_of,
    document,
    filled,
    reviewed_json,
)
from requal_tui.report.outline import Outline, outline
from requal_tui.report.outline.answers import Mention
from requal_tui.result import Result
from requal_tui.since import Attempt, Progression
from requal_tui.triage.failures.causes import MainCause, main_cause

T = TypeVar("T")


class RunJson(Struct, rename={"origins": "fields"}):
    """A file. `fields` gives the field that each role was read from."""

    source: str
    format: str
    model: MaybeStr
    origins: dict[str, str]


class Runs(Struct):
    incumbent: RunJson
    candidate: RunJson
    items: RunJson | None


class Items(Struct):
    """Some items. `ids` is empty unless they are plainly labels, or with --include-text."""

    n: int
    ids: Strings


class GapJson(Struct):
    """Items whose evidence is missing in one way. Only the whole set's gap lists `ids`."""

    kind: str
    slice: Parts
    n: int
    ids: Strings


class WeightedRow(RowJson):
    """One requirement on the whole set, weighted to a mix."""

    mix: str


class OperationalJson(Struct):
    """One measure on one slice. For cost and tokens, `delta` is the ratio of means less 1."""

    slice: Parts
    metric: str
    unit: Unit
    n: int
    incumbent: Estimate | None
    candidate: Estimate | None
    delta: Estimate | None
    per_day: Estimate | None
    per_month: Estimate | None
    mix: MaybeStr


class Level(Struct, kw_only=True):
    """A rate has `passes`, `n` and `rate`; a length has `value`."""

    passes: Float = UNSET
    n: int | UnsetType = UNSET
    rate: Float = UNSET
    value: Float = UNSET
    low: MaybeFloat
    high: MaybeFloat


class BehaviourRow(Struct):
    """One trait of the outputs on one slice. `same_as` is the trait that it is folded into."""

    name: str
    description: str
    slice: Parts
    unit: Literal["rate", "characters"]
    n: int
    incumbent: Level
    candidate: Level
    delta: Estimate
    adjusted_p: Float
    finding: Literal["changed", "inconclusive"]
    same_as: Name | None


class BehaviourSample(Struct):
    read: int
    of: int


class LabelShift(Struct):
    """`counts` is old × new, with other answers last. Private `labels` need --include-text."""

    labels: Strings | None
    counts: list[list[int]]


class FairRow(Struct):
    """One slice of the holdout, on each of the candidate's prompts."""

    slice: Parts
    existing: RowJson
    retuned: RowJson
    gap: Estimate | None


class SinceJson(Struct):
    """The criteria, by what became of them. In `rows`, `incumbent` is the previous attempt."""

    previous: Attempt
    fixed: Strings
    still_failing: Strings
    newly_failing: Strings
    unproved: Strings
    amended: Strings
    removed: Strings
    reopened: Strings
    settled: Strings
    rows: list[RowJson]


class FailedLook(Struct, rename={"failed": "criteria"}):
    candidate: str
    look: int
    failed: Strings


class RecordJson(Struct):
    """Where a verdict stands in its study's ledger."""

    freeze: EventJson
    amendments: list[EventJson]
    acceptances: list[EventJson]
    rescored: list[Flip]
    look: int
    looks: int | Literal["any"]
    round: int
    shared_by: int
    level: Float
    failures: list[FailedLook]
    candidates_tried: int


class DoubtJson(Struct):
    kind: str
    fate: Fate
    text: str


class Blocker(Struct):
    """What bars a pass or, with no gate, fell. `metric` is a requirement or a measure."""

    name: str
    slice: Parts
    metric: MaybeStr
    criterion: Name | None
    urgency: Literal["broken", "harm", "undecided"]
    cause: MaybeStr


class ResultJson(Verdicts):
    """What `compare`, `check` and `demo` give for one candidate."""

    since: SinceJson | None
    accepted: Strings
    basis: MaybeStr
    qualification: MaybeStr
    headline: str
    main_cause: MainCause | None
    name: MaybeStr
    candidate: str
    unpaired: bool
    holdout_only: bool
    overall: MaybeStr
    by: Strings
    runs: Runs
    pairing: Pairing
    frozen: bool | None
    new_items: Items | None
    new_items_score: RateJson | None
    retired_items: Items | None
    gaps: list[GapJson]
    rows: list[RowJson]
    weighted: list[WeightedRow]
    operational: list[OperationalJson]
    behaviour: list[BehaviourRow]
    identical: MaybeInt
    behaviour_sample: BehaviourSample | None
    label_shift: LabelShift | None
    criteria: list[CriterionJson]
    criteria_confidence: MaybeFloat
    criteria_mix: MaybeStr
    fair: list[FairRow]
    reviewed: ReviewedJson | None
    dry_run: bool
    record: RecordJson | None
    doubts: list[DoubtJson]
    notes: Strings
    currency: MaybeStr
    answers: dict[str, Strings]
    blockers: list[Blocker]
    next_steps: list[dict[str, str]]
    """Each has a `text` or a `command`."""


def result_json(
    result: Result, said: Outline | None = None, shape: type[Struct] = ResultJson, **more: object
) -> Json:
    """Return it as `shape`, which may add the keys of `more`. `said` is its outline, if at hand."""
    said = said or outline(result)
    comparison, judgement, record = result.comparison, result.judgement, result.record
    baseline, turnover, behaviour = comparison.baseline, comparison.turnover, result.behaviour
    outputs, labels = behaviour and behaviour.outputs, behaviour and behaviour.labels
    if since := result.since:
        names = {key.value: [each.name for each in since.those(key)] for key in Progression}
        more["since"] = filled(SinceJson, since, **names)
    if record:
        more["record"] = filled(
            RecordJson,
            record,
            record.round,
            record.history,
            rescored=[
                replace(flip, ids=tuple(result.shown_ids(flip.ids))) for flip in record.flips
            ],
            round=record.round.number,
            shared_by=len(record.round.shared_by),
        )
    if labels and not (result.quotes or labels.public):
        labels = replace(labels, labels=None)
    sample = None
    if outputs and outputs.sampled:
        sample = BehaviourSample(outputs.new.height, outputs.total)
    return document(
        shape,
        result,
        said,
        result.settings,
        comparison,
        outputs,
        accepted=judgement.accepted if judgement else (),
        main_cause=main_cause(comparison),
        candidate=comparison.name,
        unpaired=not comparison.paired,
        holdout_only=baseline.on_holdout,
        overall=baseline.rubric.overall if baseline.rubric.scores else None,
        by=result.settings.by or (),
        runs=filled(
            Runs, incumbent=comparison.old.run, candidate=comparison.new.run, items=baseline.listed
        ),
        frozen=judgement and record is not None,
        new_items=turnover and _items(result, turnover.new),
        new_items_score=turnover and turnover.score,
        retired_items=turnover and _items(result, turnover.retired),
        behaviour_sample=sample,
        label_shift=labels,
        gaps=[filled(GapJson, gap, ids=result.shown_ids(gap.ids)) for gap in comparison.gaps],
        rows=rows_json(result, comparison.rows),
        weighted=rows_json(result, comparison.weighted, list[WeightedRow]),
        behaviour=[_trait(row, result.quotes) for row in behaviour.rows] if behaviour else (),
        criteria=[*map(criterion_of, result.rulings)],
        criteria_confidence=judgement and judgement.confidence,
        criteria_mix=judgement and comparison.weights.name,
        fair=[filled(FairRow, fair, gap=fair.gap.delta) for fair in result.prompts],
        reviewed=result.reviewed and reviewed_json(result.reviewed, result),
        doubts=[DoubtJson(doubt.kind, doubt.fate, str(doubt)) for doubt in comparison.doubts],
        blockers=[*map(_blocker, said.blockers)],
        next_steps=[
            {key: part}
            for step in said.steps
            for key, part in (("text", step.text), ("command", step.command))
            if part
        ],
        **more,
    )


def _items(result: Result, ids: Sequence[str]) -> Items:
    return Items(len(ids), result.shown_ids(ids))


def rows_json(result: Result, rows: Sequence[Row], shape: object = list[RowJson]) -> Any:
    """Return them as `shape`, with `rules_out` at the level of the result's round."""
    shown = converted(rows, shape)
    for row, drop in zip(shown, rules_out(result.comparison, rows, result.alpha), strict=True):
        row.rules_out = drop
    return shown


def _trait(row: Change, quote: bool) -> BehaviourRow:
    """Return a change in behaviour. Only with `quote` does it hold private text."""
    return filled(
        BehaviourRow,
        row,
        row.trait,
        description=row.trait.label(quote=quote),
        unit="rate" if isinstance(row.incumbent, Rate) else "characters",
        finding="changed" if row.changed else "inconclusive",
    )


def _blocker(entry: Mention) -> Blocker:
    criterion = entry.ruling and entry.ruling.criterion
    return filled(
        Blocker,
        entry,
        entry.row or criterion,
        metric=entry.row and entry.row.metric,
        criterion=criterion,
        urgency=entry.urgency.name.lower(),
        cause=entry.cause and entry.cause.sentence,
    )


class LineupJson(Struct, Generic[T]):
    """Several candidates. `verdict` is the best of theirs, and the `absent` have no results yet."""

    verdict: Verdict | None
    recommended: Name | None
    headline: str
    contenders: Strings
    absent: Strings
    candidates: list[T]
    answers: dict[str, Strings]


def lineup_json(lineup: Lineup, each: Callable[[Result, Outline], Json] = result_json) -> Json:
    """Return the choice, with the entry that `each` gives for each candidate."""
    said = outline(lineup)
    return document(
        LineupJson,
        lineup,
        said,
        candidates=[each(c.result, said.candidates[c.name]) for c in lineup.candidates],
    )
