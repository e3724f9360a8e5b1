"""What `monitor` finds, as a document and as JSON."""

from collections.abc import Iterator

from msgspec import Struct

from requal_tui import text
from requal_tui.comparison import OVERALL, WHOLE, Shift
from requal_tui.doubts import notes
from requal_tui.frozen import replace
from requal_tui.gate import Verdict
from requal_tui.monitoring.rollback import Monitoring
from requal_tui.monitoring.stages import Misrouted, StagedMonitoring
from requal_tui.report import tables
from requal_tui.report.document import (
    Bullets,
    Document,
    Paragraph,
    Part,
    Tone,
    remark,
    section,
    title_of,
    warnings,
)
from requal_tui.report.json import (
    CriterionJson,
    Json,
    MaybeStr,
    Parts,
    RowJson,
    Strings,
    criterion_of,
    document,
    filled,
)
from requal_tui.report.wording import record, sentences
from requal_tui.result import Result
from requal_tui.triage.movements import falls

MOST_MISROUTED = 8
NO_DROP = "No score got clearly worse. Cost and latency are not judged here."
SIDES = ("qualified", "live")
ADVICE = {
    Verdict.PASS: "live traffic is above its rollback levels",
    Verdict.FAIL: "roll back",
    Verdict.INCONCLUSIVE: "these logs do not show that live traffic is sound",
}
CAVEATS = (
    "Error rates hold for this one check. Checking again and again raises the chance of a "
    "false fail, and of a false pass.",
    "The whole set is weighted to the mix that the gate judged, so that only a change within "
    "the slices moves it.",
)


class Qualified(Struct):
    """The run that the logs are compared with."""

    candidate: str
    model: MaybeStr
    verdict: Verdict | None
    original_verdict: Verdict | None


class Unscored(Struct):
    slice: Parts
    n: int


class LogsJson(Struct, rename={"origins": "fields"}):
    """Counts of requests. The `matched` replay an item; the `unplaced` have no value on an axis."""

    model: MaybeStr
    origins: dict[str, str]
    requests: int
    errors: int
    retries: int
    matched: int
    unscored: list[Unscored]
    unplaced: dict[str, int]
    unknown_slices: dict[str, int]


class LiveJson(Struct):
    """What `monitor` gives: the qualified run is `incumbent`, and the logs are `candidate`."""

    verdict: Verdict
    qualification: MaybeStr
    unpaired: bool
    qualified: Qualified
    live: LogsJson
    mix_shift: Shift | None
    rows: list[RowJson]
    criteria: list[CriterionJson]
    notes: Strings


class LiveStage(LiveJson):
    """The traffic of the slices that moved to one run."""

    slices: Strings


class StagedLiveJson(LiveJson):
    """What `monitor` gives once a stage is signed. The verdict is that on all the traffic, and
    the keys that `stages` also have are those of the gravest, with the criterion `routing`."""

    axis: str
    stages: list[LiveStage]
    misrouted: list[Misrouted]
    held: int


def live_report(found: Monitoring) -> tuple[Json, Document]:
    """Return the JSON and the document on one model's logs."""
    judgement, qualified, live = found.judgement, found.qualified, found.live
    comparison, verdict = judgement.comparison, judgement.verdict
    result, qualification = Result(comparison, judgement), judgement.qualification
    line = f"{verdict.sign} {verdict.upper()}{qualification and ', '}{qualification}"
    fallen = text.listed(sentences.fall_words(row, result) for row in falls(result))
    warning, shift = _warning(qualified), _shift(live.shift)
    gaps, said = Bullets(_gaps(found)), Bullets(_notes(found))
    # The live total is weighted. Gaps has the slices with no score.
    rows = [replace(r, mix=comparison.weights.name) for r in comparison.rows if r.slice is WHOLE]
    rows += (row for row in comparison.rows if row.candidate and row.slice is not WHOLE)
    title = f"{qualified.comparison.models[1]}, qualified → live"
    shown = Document(
        title_of(result.settings.name, title, "UNPAIRED"),
        [
            Paragraph(f"{fallen}." if fallen else NO_DROP, Tone.STRONG),
            shift,
            *warnings([warning, *(f"{doubt}." for doubt in result.open_doubts)]),
            remark(_traffic(found)),
        ],
        [
            section("Slices, worst first", *tables.slice_tables(rows, result, SIDES)),
            section("Requirements", *tables.requirement_tables(rows, result, SIDES)),
            tables.criteria_section(result),
            section("Gaps", gaps),
            section("Notes", said),
        ],
        Paragraph(f"{line}: {ADVICE[verdict]}", verdict),
    )
    return document(
        LiveJson,
        result,
        comparison,
        unpaired=True,
        qualified=Qualified(*qualified.identity, qualified.verdict, qualified.original_verdict),
        live=filled(
            LogsJson,
            found,
            live,
            **live.tallies,
            unscored=[filled(Unscored, slice=piece, n=n) for piece, n in found.unscored.items()],
            unknown_slices=dict(live.strangers.most_common()),
        ),
        mix_shift=live.shift,
        criteria=[*map(criterion_of, judgement.rulings)],
        notes=[*filter(None, (warning, shift, *gaps, *said))],
    ), shown


def staged_report(staged: StagedMonitoring) -> tuple[Json, Document]:
    """Return the JSON and the document, with a line for each stage and then its sections."""
    summary, sections, stages = list[Part](), [], []
    for route, found in staged.stages.items():
        facts, own = live_report(found)
        stages.append(facts | {"slices": [piece.key for piece in route.slices]})
        if found is staged.gravest:
            gravest = facts
        assert own.verdict
        names = text.listed(piece.name for piece in route.slices)
        moved = f"{names} on {route.qualified.comparison.models[1]}"
        summary += replace(own.verdict, text=f"{moved}: {own.verdict.text}."), *own.summary
        prefix = f"{moved}: " if len(staged.stages) > 1 else ""
        sections += [replace(each, title=prefix + each.title) for each in own.sections]
    verdict, advice, routing = staged.verdict, ADVICE[staged.verdict], [*_routing(staged)]
    if staged.routing.bars_pass and verdict is not Verdict.FAIL:
        advice = "some traffic is not where the signed stages put it"
    elif staged.misrouted:
        advice += f"; {text.counted(sum(m.n for m in staged.misrouted), 'request')} strayed"
    summary += warnings(routing) if staged.misrouted else map(remark, routing)
    name = staged.gravest.qualified.settings.name
    title = title_of(name, f"stages by {staged.axis}, live", "UNPAIRED")
    heading = Paragraph(f"{verdict.sign} {verdict.upper()}: {advice}", verdict)
    gravest |= {
        "verdict": verdict,
        "criteria": [*gravest["criteria"], criterion_of(staged.routing)],
        "notes": routing + gravest["notes"],
        "axis": staged.axis,
        "stages": stages,
        "misrouted": staged.misrouted,
        "held": staged.held,
    }
    return gravest, Document(title, summary, sections, heading)


def _routing(staged: StagedMonitoring) -> Iterator[str]:
    """Yield where the traffic went that was not judged, and what could not be seen."""
    for each in staged.misrouted[:MOST_MISROUTED]:
        went = f"went to {each.model}" if each.model else "named no model"
        sign = "? " if each.blocks else ""
        yield (
            f"{sign}{each.slice} {'has moved to' if each.moved else 'is held on'} {each.expected}, "
            f"but {each.n:,} of its {text.counted(each.requests, 'request')} {went}."
        )
    if rest := staged.misrouted[MOST_MISROUTED:]:
        yield f"{text.counted(sum(each.n for each in rest), 'more request')} strayed."
    if staged.held:
        held = text.counted(staged.held, "request")
        yield f"Held on {staged.incumbent}, and so not judged: {held}."
    for route in staged.stages:
        if text.fold(route.model) == text.fold(staged.incumbent):
            yield f"Both runs name {route.model}, so the logs cannot show which of them answered."
        if route.is_rerun:
            yield (
                f"The run of {route.model} that a stage was signed on has been replaced, "
                "so its later results are the qualified run."
            )


def _warning(qualified: Result) -> str:
    """Return a sentence if the qualified run has no clean pass; else ""."""
    line = sentences.verdict_line(qualified)
    if not qualified.passed:
        return f"The run that this is compared with did not pass its gate: {line}."
    return f"The qualified run's verdict was {line}." if qualified.original_verdict else ""


def _shift(shift: Shift | None) -> str:
    """Return a sentence on a shift in the traffic; "" with none."""
    if not shift:
        return ""
    return (
        f"The traffic mix has shifted: {shift.axis}={shift.slice} is {shift.found:.0%} of live "
        f"requests, and {shift.expected:.0%} of the mix that was judged. The total is weighted "
        "back to that mix."
    )


def _traffic(found: Monitoring) -> str:
    """Return how many requests were read, and what their score means."""
    tallies = found.live.tallies
    said = text.counted(tallies["requests"], "live request")
    if errors := tallies["errors"]:
        said += f"; {errors:,} ended in an error"
    if retries := tallies["retries"]:
        said += f"; {text.counted(retries, 'later attempt')} left out"
    return f"{said}. Overall means: {found.qualified.rubric.overall}."


def _gaps(found: Monitoring) -> Iterator[str]:
    """Yield what the logs lack: scores, values on an axis, or whole slices."""
    if total := found.unscored.get(WHOLE):
        where = sentences.in_slices({s.name: n for s, n in found.unscored.items() if s.parts})
        counts = found.live.counts
        lacking = [name for name in counts if name != OVERALL and counts[name].sizes(unscored=True)]
        cause = f", for want of a result on {text.listed(lacking)}" if lacking else ""
        requests = text.counted(total, "request")
        yield f"{requests} had no overall score{cause}{where and f' ({where})'}."
    for axis, count in found.live.unplaced.items():
        yield f"{text.counted(count, 'request')} had no value for {axis}."
    if strangers := sentences.in_slices(found.live.strangers):
        yield f"Never qualified, so with no level of their own: {strangers}."
    _, *rows = sentences.worst_first(found.judgement.comparison.rows)
    # A stage has no items in the held slices.
    if silent := text.listed(row.slice.name for row in rows if row.incumbent and not row.candidate):
        yield f"No live score for {silent}."
    if found.absence_shift:
        moved, cause = ("lowered", "raised") if found.absence_shift < 0 else ("raised", "lowered")
        yield f"The total's level is {moved}, by as much as the slices with no score {cause} it."


def _notes(found: Monitoring) -> Iterator[str]:
    """Yield how the logs were read, and the caveats of every check."""
    yield from notes(found.judgement.comparison.doubts)
    if shift := found.part_shift:
        way = "higher" if shift > 0 else "lower"
        yield (
            f"The total's level is {abs(shift) * 100:.1f} points {way} than the gate's, because "
            f"the incumbent scored that much {way} on these slices than on the whole set."
        )
    if matched := found.live.tallies["matched"]:
        yield (
            f"{text.counted(matched, 'request')} replayed an item of the study, going by the id. "
            "An item's replays count as one unit."
        )
    roles = record.roles_phrase(found.live.origins) or "no role"
    yield f"Found in the logs: {roles}. --column ROLE=PATH maps a field."
    yield from CAVEATS
