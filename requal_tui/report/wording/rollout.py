"""A rollout in sentences, the same in every view."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from requal_tui import text
from requal_tui.comparison import OVERALL, WHOLE, Slice
from requal_tui.gate import Ruling, Verdict, gravity
from requal_tui.report.wording import record, sentences
from requal_tui.result import Result
from requal_tui.rollout.plan import Rollout
from requal_tui.rollout.search import shows_harm, task_of
from requal_tui.rollout.stages import Stage

NAMED = 6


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
        judged = filter(None, (stage.result.judgement for stage in plan.moving))
        caveats = dict.fromkeys(filter(None, [unproved, *(each.qualification for each in judged)]))
        return ", ".join([f"✓ {share_words(plan.share)} of the traffic {does}", *caveats])
    if plan.verdict is Verdict.INCONCLUSIVE:
        return "? No stage is proved"
    if plan.by_hand and not plan.proposed:
        return "✗ Every slice is held"
    return "✗ This stage fails" if plan.proposed else "✗ Nothing can move yet"


def moving_sentences(plan: Rollout) -> Iterator[str]:
    """Yield what moves and on what evidence, then the best that is not proved."""
    for stage in plan.withdrawn:
        yield f"Move {names_of(stage.slices)} back: the present results fail that signed stage."
    for entry in plan.signed:
        if slices := [piece for piece in plan.slices_of(entry) if plan.is_signed(piece)]:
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
    names = "Every slice" if len(slices) == len(plan.lead.shares) else names_of(slices)
    return f"{names} ({share_words(plan.lead.share_of(slices))})"


def _unproved(plan: Rollout, stage: Stage) -> Iterator[str]:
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
    return shows_harm(ruling) and ruling.criterion.on_scores


def deadline_sentences(plan: Rollout) -> Iterator[str]:
    """Yield the days left, and what the held traffic would suffer if it had to move as it is."""
    if not plan.held:
        return
    days, deadline = record.days_left(plan.lead.whole), plan.lead.whole.settings.deadline
    if days is not None:
        left = f"{text.counted(abs(days), 'day')} {'left until' if days >= 0 else 'past'}"
        yield f"{left} the deadline, {deadline}."
    row, held = plan.held_score, f"the held traffic ({share_words(1 - plan.share)})"
    if row and row.delta:
        change = text.change(row.delta.value, row.delta.low, row.delta.high)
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
