"""The ways on from an inconclusive result, cheapest first, each only where it can help."""

import os
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from requal_tui import text
from requal_tui.comparison.results import OVERALL, WHOLE
from requal_tui.comparison.rows.tally import TIE
from requal_tui.comparison.scores.scoring import RESULT
from requal_tui.config.settings import CANDIDATE, INCUMBENT
from requal_tui.gate.judge import COMPLETENESS, HOLDOUT, UNCOVERED
from requal_tui.gate.verdicts import Ruling
from requal_tui.report.document import Command, Paragraph
from requal_tui.report.wording.evidence import drop_phrase, is_inconclusive, rules_out
from requal_tui.result import Result
from requal_tui.runs.containers.memory import InMemory

Step = Paragraph | Command
SIGNED = "--signer NAME --reason TEXT"


@dataclass(frozen=True, slots=True)
class Place:
    """A study and its candidate, as a command names them."""

    study: str
    target: str


def place_of(result: Result) -> Place | None:
    if result.record is None:
        return None
    settings, comparison = result.settings, result.comparison
    study, name = shlex.quote(str(settings.folder)), comparison.name
    if settings.runs.get(name) != comparison.new.run.source:
        name = os.path.normpath(settings.folder / comparison.new.run.source)
    return Place(study, study if name == CANDIDATE else f"{study} --candidate {shlex.quote(name)}")


def ways_on(result: Result, place: Place | None = None) -> list[Step]:
    """Nothing for a result that is settled. With no study, no step involves a ledger."""
    judgement = result.judgement
    still_open = [ruling for ruling in judgement.rulings if ruling.holds_open] if judgement else []
    if not is_inconclusive(result) or (judgement and not still_open):
        return []
    place = place or place_of(result)
    steps: list[Step] = []
    if place and result.settings.review:
        # Reading the items would unblind the review, and labels cannot take repeats.
        steps, worse, better = [*_label(still_open, place)], 0, 0
    else:
        steps += _weakest_slice(result, still_open)
        worse, better = _changed(result, still_open)
    steps += _remedies(still_open, place)
    if worse:
        steps += _read(result, worse, place)
    reruns = [*_repeat(result, worse + better, place), *_add(result, place)]
    record = result.record
    if reruns and place and record and record.look == record.looks:
        steps.append(Paragraph("New results need another look, and none is left. Raise looks:"))
        steps.append(Command(f"requal amend {place.study} {SIGNED}"))
    steps += reruns
    if place and any(ruling.criterion.name != HOLDOUT for ruling in still_open):
        steps.append(Paragraph("Or sign for all that is open, and go on without evidence on it:"))
        steps.append(Command(f"requal accept {place.target} --all-open {SIGNED}"))
    elif (
        judgement and judgement.unfrozen and any(r.criterion.limit is not None for r in still_open)
    ):
        steps.append(Paragraph(f"Or set looser limits in {judgement.unfrozen.gate}."))
    return steps


def _label(still_open: Sequence[Ruling], place: Place) -> Iterator[Step]:
    if wanting := [ruling.criterion.slice for ruling in still_open if ruling.more_labels]:
        aim = "" if WHOLE in wanting else f" --slice {shlex.quote(wanting[0].name)}"
        yield Paragraph("Label the pairs that are still needed. That spends no look:")
        yield Command(f"requal review {place.target}{aim}")


def _weakest_slice(result: Result, still_open: Sequence[Ruling]) -> Iterator[Step]:
    slices = {r.criterion.slice for r in still_open if r.criterion.on_scores} - {WHOLE}
    rows = [r for r in result.comparison.rows if r.requirement == OVERALL and r.slice in slices]
    drops = zip(rules_out(result, rows), rows, strict=True)
    drop, row = max(drops, key=lambda pair: pair[0] or 0, default=(None, None))
    if drop and row:
        known = f"n={row.n:,} rules out only {drop_phrase(drop)}"
        yield Paragraph(f"The weakest evidence is on {row.slice.name}, where {known}.")


def _remedies(still_open: Sequence[Ruling], place: Place | None) -> Iterator[Step]:
    names = {ruling.criterion.name for ruling in still_open}
    if COMPLETENESS in names:
        free = " That spends no look, if the results already judged stay as they are."
        retire = " One that is gone for good is retired by leaving it out of --items."
        yield Paragraph(f"Close the gaps: run or grade those items.{free if place else retire}")
    if UNCOVERED in names:
        then = ", and amend" if place else ""
        yield Paragraph(f"Give each regression that has no criterion a limit of its own{then}.")


def _changed(result: Result, still_open: Sequence[Ruling]) -> tuple[int, int]:
    """How many items got worse and better on the scores that are open, held-out ones aside."""
    comparison = result.comparison
    baseline = comparison.baseline
    scores = {(r.criterion.slice, r.criterion.metric) for r in still_open if r.criterion.on_scores}
    visible = baseline.scope & ~baseline.hidden
    worse = better = visible & False
    for piece, metric in scores if result.judgement else {(WHOLE, OVERALL)}:
        if piece not in baseline.slicing.groups:  # it has new items only
            continue
        inside = (visible & False).scatter(baseline.slicing.items_in(piece), True) & visible
        change = comparison.new.values(RESULT + metric) - comparison.old.values(RESULT + metric)
        worse, better = worse | (inside & (change < -TIE)), better | (inside & (change > TIE))
    return int(worse.sum()), int(better.sum())


def _read(result: Result, worse: int, place: Place | None) -> Iterator[Step]:
    lead = f"Read the {text.counted(worse, 'item')} that got worse; a label or grade may be wrong"
    runs = [result.settings.runs.get(name) for name in (INCUMBENT, result.comparison.name)]
    if place:
        yield from (Paragraph(f"{lead}:"), Command(f"requal {place.target}"))
    elif any(run is None or isinstance(run, InMemory) for run in runs):
        yield Paragraph(f"{lead}.")
    else:
        yield Paragraph(f"{lead}. With the same reading options:")
        yield Command(shlex.join(["requal", *map(str, runs)]))


def _repeat(result: Result, changed: int, place: Place | None) -> Iterator[Step]:
    """Repeats remove only the noise between runs, so they need items that changed."""
    if not changed or result.comparison.new.repeated:
        return
    lead = "If outputs vary between runs, run each item three times on both models"
    if place:
        yield Paragraph(f"{lead}, numbered in a repeat field. Sign for the new incumbent run:")
        yield Command(f"requal amend {place.study} {SIGNED} && requal check {place.target}")
    else:
        yield Paragraph(f"{lead}, and compare again with --repeats.")


def _add(result: Result, place: Place | None) -> Iterator[Step]:
    if result.judgement is None:
        settling = result.comparison.rows[0].settling
        if settling and settling.more:
            more = text.counted(settling.more, "item")
            yield Paragraph(f"Add about {more} to both runs, to tell this change from noise.")
        return
    if sentence := additions(result):
        yield Paragraph(sentence)
        if place and sentence.startswith("Add"):
            yield Command(f"requal check {place.target}")


def additions(result: Result) -> str:
    """The items that would settle the open criteria, by slice. Empty if none needs any."""
    from requal_tui.plan.sizing.labelling import plan_after  # `compare` starts faster without it

    plan = plan_after(result)
    if not plan.items:
        return " ".join(plan.sentences[1:])
    most = sorted(plan.on_axis(), key=lambda addition: -addition.more)
    parts = [f"{a.more:,} in {a.slice.name}" for a in most if a.more and a.slice is not WHOLE]
    where = [f"That is {text.listed(parts, 12)}."] if parts else []
    first, *rest = plan.sentences
    return " ".join([first, *where, *rest])
