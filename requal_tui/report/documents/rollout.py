"""A rollout in sentences, which the app shares, as a document and as JSON."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from typing import Literal

from msgspec import Struct

from requal_tui import text
from requal_tui.comparison import OVERALL, WHOLE, Estimate, Slice
from requal_tui.config import CANDIDATE
from requal_tui.frozen import replace
from requal_tui.gate import Ruling, Verdict, gravity, shows_harm
from requal_tui.report.document import (
    Bullets,
    Cell,
    Cells,
    Document,
    Paragraph,
    Part,
    ShellLine,
    Tone,
    left_out,
    remark,
    section,
    table_of,
    title_of,
)
from requal_tui.report.json import Float, Json, MaybeInt, MaybeStr, Strings, document, filled
from requal_tui.report.json.result import ResultJson, result_json
from requal_tui.report.outline.answers import cause_in_items
from requal_tui.report.outline.steps import SIGNED, on_study
from requal_tui.report.tables import changes_table, limit_tables
from requal_tui.report.wording import record, sentences
from requal_tui.result import Result
from requal_tui.rollout.plan import Placement, Rollout
from requal_tui.rollout.stages import Bill, Stage, bill_of, task_of
from requal_tui.triage.failures.causes import Cause

NAMED = 6
LIMITS_EXPLAINED = 8
"""Of each entry of the work list, since finding a cause reads the outputs."""


def rollout_document(plan: Rollout) -> Document:
    """Return what can move, each stage, the bill, the work list and the deadline."""
    rows: Iterator[Cells] = (
        {
            "slice": place.slice.name,
            "share": share_words(place.share),
            "action": action_cell(place),
            "held back by": blockers_words(place),
        }
        for place in plan.placements
    )
    whole = plan.lead.whole
    sections = [
        section(
            "What can move now?",
            *moving_sentences(plan),
            table_of(rows, left=["action", "held back by"]),
            remark(basis_sentence(plan)),
            remark(f"All of it to {whole.comparison.models[1]}: {sentences.verdict_line(whole)}."),
            *_signing(plan),
        ),
        *(section(stage_title(stage), *_stage_tables(stage)) for stage in plan.stages),
        section("What does it do to the bill?", cost_sentence(plan)),
        section("What to mend first?", *_work(plan)),
        section("If time runs out", " ".join(deadline_sentences(plan))),
    ]
    title = title_of(whole.settings.name, f"rollout by {plan.axis}")
    return Document(title, [], sections, Paragraph(verdict_line(plan), plan.verdict))


def share_words(share: float) -> str:
    """Return it as a percentage, never rounded to none or to all.

    >>> [share_words(share) for share in (0.74, 0.004, 0.999, 1)]
    ['74%', '0.4%', '99.9%', '100%']
    """
    return f"{share:.0%}" if share in (0, 1) or 0.01 <= share <= 0.99 else text.percent(share)


def names_of(slices: Sequence[Slice]) -> str:
    """Return the first few slices as a phrase."""
    return text.listed((piece.name for piece in slices), NAMED)


def verdict_line(plan: Rollout) -> str:
    """Return how much can move, or that nothing can, with a sign."""
    if plan.verdict is Verdict.PASS:
        does = "can move now" if plan.proved else "is signed to move"
        unproved = "on a signature" if any(entry.unproved for entry in plan.signed) else ""
        each = (stage.result.qualification for stage in plan.moving)
        caveats = dict.fromkeys(filter(None, [unproved, *each]))
        return ", ".join([f"✓ {share_words(plan.share)} of the traffic {does}", *caveats])
    if plan.verdict is Verdict.INCONCLUSIVE:
        return "? No stage is proved"
    if plan.by_hand and not plan.proposed:
        return "✗ Every slice is held"
    return "✗ This stage fails" if plan.proposed else "✗ Nothing can move yet"


def moving_sentences(plan: Rollout) -> Iterator[str]:
    """Yield what moves and on what evidence, then the best that is not proved."""
    for names, cause in plan.withdrawn:
        yield f"Move {text.listed(names, NAMED)} back: {cause}."
    for entry in plan.signed:
        if slices := [piece for piece in plan.slices_of(entry) if plan.moved[piece].signed]:
            lack = f' without proof: "{entry.reason}"' if entry.unproved else ""
            moved = _traffic(plan, slices)
            yield f"{moved} to {entry.model or entry.candidate}: signed by {entry.signer}{lack}."
        yield from (_on_that_traffic(s) for s, its in plan.signed_stages.items() if its is entry)
    for stage in plan.proved:
        yield f"{_traffic(plan, stage.slices)} can move to {stage.judged.comparison.models[1]}."
        yield _on_that_traffic(stage)
    if plan.proposed:
        yield from _unproved(plan, plan.proposed)
    elif not (plan.share or plan.by_hand):
        yield "No set of these slices is within the gate's limits."


def _on_that_traffic(stage: Stage) -> str:
    return f"On that traffic: {sentences.verdict_line(stage.result)}."


def _traffic(plan: Rollout, slices: Sequence[Slice]) -> str:
    """Return the names of some slices, with their share of the traffic."""
    names = "Every slice" if len(slices) == len(plan.lead.shares) else names_of(slices)
    return f"{names} ({share_words(plan.lead.share_of(slices))})"


def _unproved(plan: Rollout, stage: Stage) -> Iterator[str]:
    """Yield why the best stage cannot move: what it fails, or what is undecided."""
    move = f"{_traffic(plan, stage.slices)} to {stage.judged.comparison.models[1]}"
    if stage.has_failed:
        yield f"{move}: a FAIL on {_failures(stage.result)}."
        return
    barring = stage.result.barring
    yield f"{move}: not proved, with {tasks_name(barring)} undecided."
    if harms := tasks_name(filter(shows_harm, barring)):
        yield f"It shows signs of harm: {harms}."
    if evidence := sentences.evidence_sentence(stage.result):
        yield evidence


def _failures(result: Result) -> str:
    """Return what the failed limits are on, as a phrase."""
    return tasks_name(r for r in result.rulings if r.failed)


def task_name(ruling: Ruling) -> str:
    """Return what a limit is on, in a word or three."""
    criterion = ruling.criterion
    if criterion.is_built_in:
        return criterion.harm or criterion.subject
    if not criterion.is_test:
        return f"the size of {criterion.slice.words}"
    if criterion.metric == OVERALL:
        return "the total" if criterion.slice is WHOLE else criterion.slice.name
    where = "" if criterion.slice is WHOLE else f" in {criterion.slice.name}"
    return criterion.measured_name + where


def tasks_name(rulings: Iterable[Ruling]) -> str:
    """Return what the first few limits are on, each once."""
    slices = {task_name(ruling): ruling.criterion.slice for ruling in rulings}
    # Beside "cost in billing", a bare "billing" would puzzle.
    shared = {piece.name for piece, limits in Counter(slices.values()).items() if limits > 1}
    return text.listed((f"the score in {name}" if name in shared else name for name in slices), 4)


def work_sentence(plan: Rollout) -> str | None:
    """Return what holds back the most, and what the first few tasks would free; None with none."""
    if not plan.unlocks:
        return None
    first, *later = plan.unlocks
    gravest = [r for r in first.rulings if gravity(r) == gravity(first.rulings[0])]
    names = {*map(task_of, gravest)}
    held = [p for p, own in plan.work.blockers.items() if names & {*map(task_of, own)}]
    share = share_words(plan.lead.share_of(held))
    done = "mended" if shows_harm(gravest[0]) else "settled"
    # A drop drags down the slices that cross it, until it is mended.
    apart = (r for r in first.rulings[len(gravest) :] if not all(map(_is_drop, (r, gravest[0]))))
    if others := tasks_name(apart):
        done += f", and {others} dealt with"
    frees = f"{share_words(first.share)}{' more' if plan.share else ''} can move"
    if set(held) == set(first.slices):
        frees = "it can move"
    rest = [f"{tasks_name(u.rulings)} would free {share_words(u.share)} more" for u in later[:2]]
    then = "; ".join([frees, *rest])
    return (
        f"{share} of the traffic is held back by {tasks_name(gravest)}. "
        f"Once that is {done}, {then}."
    )


def _is_drop(ruling: Ruling) -> bool:
    """Return whether a ruling shows harm to a score."""
    return shows_harm(ruling) and ruling.criterion.on_scores


def deadline_sentences(plan: Rollout) -> Iterator[str]:
    """Yield the days left, and what the held traffic would suffer if it had to move as it is."""
    if not plan.held:
        return
    if left := record.time_left(plan.lead.whole):
        yield f"The deadline is {plan.lead.whole.settings.deadline}: {left}."
    row, held = plan.held_score, f"the held traffic ({share_words(1 - plan.share)})"
    if row and row.delta:
        change = text.change(row.delta)
        said = f"If {held} had to move as it is, its score would change by {change} points"
        failed = _failures(plan.held_as_it_is)
        broken = f", and judged alone it would fail on {failed}" if failed else ""
        yield f"{said} (n={row.n:,}){broken}."


def basis_sentence(plan: Rollout) -> str:
    """Return where the shares come from, and why a stage's intervals are wider."""
    source = f"the mix {plan.mix}" if plan.mix else "the items, as no traffic mix is set"
    said = f"Shares are those of {source}."
    if any(stage.level < stage.staging.level for stage in plan.stages):
        said += " A stage needs more evidence than the whole set, as it is chosen from the results."
    return said


def cost_sentence(plan: Rollout) -> str | None:
    """Return what the moves, or else the best stage, do to the bill; None with no costs."""
    stage = None if plan.share else plan.proposed
    bill = bill_of([stage]) if stage else plan.bill
    if bill is None:
        return None
    change, month, currency = bill.change, bill.per_month, plan.lead.whole.settings.currency
    way, low, high = "rises", change.low, change.high
    if change.value < 0:  # the interval is of the fall
        way, change = "falls", Estimate(-change.value, high and -high, low and -low)
    amount = f", or {text.money(abs(month.value), currency)} a month" if month else ""
    said = f"The whole bill {way} by {text.percent(change.value)} {text.interval(change)}{amount}."
    return f"If that stage moved: {said}" if stage else said


def action_cell(place: Placement) -> Cell:
    """Return "hold", or the model that a slice moves to."""
    if place.candidate is None:
        return Cell("hold", Tone.BAD if any(map(shows_harm, place.blockers)) else Tone.OPEN)
    run = "" if place.candidate in (CANDIDATE, place.model) else f" ({place.candidate})"
    return Cell(f"{'signed' if place.signed else 'move'} → {place.model}{run}", Tone.GOOD)


def blockers_words(place: Placement) -> str:
    """Return the first few limits that hold a slice back, each with its sign."""
    names = []
    for ruling in place.blockers:
        criterion = ruling.criterion
        is_own = criterion.slice == place.slice and criterion.is_test
        name = f"its {criterion.measured_name}" if is_own else task_name(ruling)
        names.append(f"{ruling.verdict.sign} {name}")
    return text.listed(names, 3)


def _signing(plan: Rollout) -> Iterator[Part]:
    """Yield the command that signs the stage, if there is one to sign. It names any slices that
    were chosen by hand, so that it signs for the stage that was shown."""
    whole, stage = plan.lead.whole, plan.proposed
    is_plain_pass = whole.passed and not (plan.signed or plan.by_hand)
    if is_plain_pass or not (plan.proved or (stage and not stage.has_failed)):
        return
    flags = ["--by", plan.axis] if plan.lead.axes > 1 else []
    if plan.by_hand:
        chosen = plan.stages[-1]
        flags = ["--candidate", chosen.candidate] if plan.searches[1:] else []
        flags += [part for piece in chosen.slices for part in ("--move", piece.key)]
    flags += ("--signer", "NAME") if plan.proved else SIGNED
    yield "To record this stage:" if plan.proved else "To move it without that evidence:"
    yield ShellLine(on_study(whole, "rollout", *flags))


def stage_title(stage: Stage) -> str:
    """Return the heading of a stage's own results."""
    return f"The traffic of {names_of(stage.slices)}"


def stage_limits(stage: Stage) -> list[Ruling]:
    """Return each limit on the stage as a whole, and each that it does not meet."""
    shown = []
    for ruling in stage.result.rulings:
        criterion = ruling.criterion
        on_whole = criterion.slice is WHOLE and criterion.is_test
        is_detail = criterion.on_scores and not criterion.on_overall
        if not ruling.passed or (on_whole and not is_detail):
            shown.append(ruling)
    return shown


def _stage_tables(stage: Stage) -> Iterator[Part]:
    """Yield a stage's score and its limits."""
    result, shown = stage.result, stage_limits(stage)
    if result.total:
        # The row's own name is "all", which would pass for the whole set.
        table = changes_table("score", [result.total], result)
        (line,) = table.lines
        yield replace(table, lines=[replace(line, cells=["these slices", *line.cells[1:]])])
    yield from limit_tables(shown, result)
    rest = [ruling for ruling in result.rulings if ruling.criterion.is_test and ruling not in shown]
    yield left_out(rest, "limit", " that it meets")
    yield from map(remark, [*record.level_sentences(result), *sentences.provisos(result.rulings)])


def tasks_of(plan: Rollout, rulings: Sequence[Ruling]) -> Iterator[tuple[str, list[Ruling]]]:
    """Yield what there is to say of each task, with its limits. Those with one cause are one."""
    whole = plan.lead.whole
    alike: dict[Cause | int, list[Ruling]] = {}
    for place, ruling in enumerate(rulings):
        row = shows_harm(ruling) and whole.row_under(ruling)
        alike.setdefault((row and cause_in_items(whole, row)) or place, []).append(ruling)
    for cause, limits in alike.items():
        said = sentences.ruling_sentence(limits[0])
        if isinstance(cause, Cause):
            said += f" {text.capital(cause.sentence).removesuffix('.')}."
        if others := tasks_name(limits[1:]):
            said += f" That is also behind {others}."
        yield said, limits


def _work(plan: Rollout) -> Iterator[Part]:
    """Yield the work list: a summary, and then the tasks of each entry."""
    if summary := work_sentence(plan):
        yield Paragraph(summary, Tone.STRONG)
    for place, unlock in enumerate(plan.unlocks, 1):
        if plan.unlocks[1:]:
            share, names = share_words(unlock.share), names_of(unlock.slices)
            yield f"{place}. To free {share} ({names}):"
        tasks = tasks_of(plan, unlock.rulings[:LIMITS_EXPLAINED])
        yield Bullets(f"{limits[0].verdict.sign} {said}" for said, limits in tasks)
        yield left_out(unlock.rulings[LIMITS_EXPLAINED:], "limit")


class PlacementJson(Struct):
    """Where one slice goes. `candidate` is null where it is held, and `blockers` are criteria."""

    slice: str
    share: Float
    action: Literal["move", "hold"]
    candidate: MaybeStr
    signed: bool
    blockers: Strings


class UnlockJson(Struct):
    """The `share` that these criteria hold back, once those of the earlier entries are met."""

    criteria: Strings
    share: Float
    slices: Strings
    items_to_add: dict[str, MaybeInt]
    """For each criterion that only lacks evidence; null where no realistic number would do."""


class StageJson(ResultJson):
    """A result on some slices' items alone, at a one-sided `level`."""

    level: Float
    slices: Strings
    share: Float
    status: Literal["proved", "signed", "unproved", "failed"]
    bill: Bill | None


class PlanOfStages(Struct):
    """What moves. `mix` gave the shares, or is null where the items did."""

    verdict: Verdict
    axis: str
    mix: MaybeStr
    share: Float
    slices: list[PlacementJson]
    unlocks: list[UnlockJson]
    bill: Bill | None
    routes: dict[str, str]
    deadline: date | None
    days_to_deadline: MaybeInt
    held_change: Estimate | None


class RolloutJson(PlanOfStages):
    """The plan, with the stages that move traffic and, if no new one is proved, the best."""

    stages: list[StageJson]


def plan_of_stages(plan: Rollout) -> Json:
    """Return the plan without its stages' results."""
    whole, held = plan.lead.whole, plan.held_score
    return document(
        PlanOfStages,
        plan,
        whole.settings,
        slices=[
            filled(PlacementJson, each, slice=each.slice.key, blockers=_names(each.blockers))
            for each in plan.placements
        ],
        unlocks=[
            UnlockJson(
                _names(each.rulings),
                each.share,
                [piece.key for piece in each.slices],
                {r.criterion.name: r.settling.more for r in each.rulings if r.settling},
            )
            for each in plan.unlocks
        ],
        days_to_deadline=record.days_left(whole),
        held_change=held and held.delta,
    )


def rollout_json(plan: Rollout) -> Json:
    """Return the plan, with a result for each stage."""
    stages = [
        result_json(
            stage.result,
            shape=StageJson,
            level=stage.staging.level if stage.has_failed else stage.level,
            slices=[piece.key for piece in stage.slices],
            share=stage.share,
            status=plan.status_of(stage),
            bill=bill_of([stage]),
        )
        for stage in plan.stages
    ]
    return plan_of_stages(plan) | {"stages": stages}


def _names(rulings: Sequence[Ruling]) -> Strings:
    return [*dict.fromkeys(ruling.criterion.name for ruling in rulings)]
