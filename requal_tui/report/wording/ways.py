"""The ways on from a result, cheapest first, each only where it can help."""

import os
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from requal_tui import text
from requal_tui.comparison.results import OVERALL, WHOLE
from requal_tui.comparison.rows.tally import TIE
from requal_tui.comparison.scores.scoring import RESULT
from requal_tui.config.settings import CANDIDATE, INCUMBENT
from requal_tui.gate.criterion import COMPLETENESS, HOLDOUT, REGRESSION, UNCOVERED
from requal_tui.gate.verdicts import Ruling, Verdict
from requal_tui.report.wording.behaviour import ways_to_score
from requal_tui.report.wording.commands import command_on
from requal_tui.report.wording.evidence import is_inconclusive
from requal_tui.result import Result

SIGNED = "--signer NAME --reason TEXT"


@dataclass(frozen=True, slots=True)
class Way:
    brief: str
    """A few words, to join with others. Empty where it only says what would not help."""
    sentence: str
    command: str = ""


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


def ways_on(result: Result, place: Place | None = None) -> list[Way]:
    """With no study, no way involves a ledger."""
    place = place or place_of(result)
    rulings = result.judgement.rulings if result.judgement else ()
    if result.verdict is Verdict.PASS and not is_inconclusive(result):
        return [*_after_pass(result, place)]
    if not result.comparison.baseline.rubric.scores and not (rulings or result.reviewed):
        return [*_get_a_score(result)]
    fell = result.verdict is Verdict.FAIL if rulings else bool(result.regressions)
    if fell or not is_inconclusive(result):
        return [*_after_finding(result, place)]
    still_open = [ruling for ruling in rulings if ruling.holds_open]
    if result.judgement and not still_open:
        return [*_after_pass(result, place)]
    ways = [*_to_settle(result, still_open, place)]
    if ways and ways[0].sentence.startswith("Or "):
        ways[0] = replace(ways[0], sentence=text.capital(ways[0].sentence.removeprefix("Or ")))
    return ways


def _after_pass(result: Result, place: Place | None) -> Iterator[Way]:
    if place and result.dry_run:
        yield Way("record the verdict", "Record this verdict.", f"requal check {place.target}")
    elif place and not result.can_be_monitored:
        add = "Commit the study, and switch. To monitor production, give the gate a rollback_below."
        yield Way("switch", add)
    elif place:
        watch = "Commit the study, switch, and hold production to the gate's rollback_below."
        yield Way(
            "switch, and watch production", watch, f"requal monitor {place.study} --live LOGS"
        )


def _get_a_score(result: Result) -> Iterator[Way]:
    for way in ways_to_score(result):
        yield Way("name the field to score", way)
    learn = "Learn rules on form from the incumbent, to give as --requirements."
    yield Way("learn requirements", learn, _on_runs(result, "suggest", runs=1))
    label = "Or have people judge pairs of outputs, blind."
    yield Way("have people judge pairs", label, _on_runs(result, "review"))


def _after_finding(result: Result, place: Place | None) -> Iterator[Way]:
    if result.regressions or result.verdict is Verdict.FAIL:
        read = "read what got worse, then mend the prompt or change model"
        yield _reading(read, "", result, place)
    elif result.judgement is None:
        limits = "To get a verdict, set limits in a study (requal init) or a --gate file."
        yield Way("set limits, to get a verdict", limits)


def _to_settle(result: Result, still_open: Sequence[Ruling], place: Place | None) -> Iterator[Way]:
    if place and result.settings.review:
        # Reading the items would unblind the review, and labels cannot take repeats.
        yield from _label(still_open, place)
        worse = better = 0
    else:
        worse, better = _changed(result, still_open)
    yield from _remedies(still_open, place, gated=not result.only_searched)
    if worse:
        read = f"read the {text.counted(worse, 'item')} that got worse"
        yield _reading(read, "; a label or grade may be wrong", result, place)
    reruns = [*_repeat(result, worse + better, place), *_add(result, place)]
    record, judgement = result.record, result.judgement
    if reruns and place and record and record.look == record.looks:
        looks = "New results need another look, and none is left. Raise looks."
        yield Way("allow another look", looks, f"requal amend {place.study} {SIGNED}")
    yield from reruns
    if place and any(ruling.criterion.name != HOLDOUT for ruling in still_open):
        sign = "Or sign for all that is inconclusive, and go on without evidence on it."
        yield Way("sign to go on", sign, f"requal accept {place.target} --all-open {SIGNED}")
    elif judgement and judgement.gate and not all(r.criterion.is_built_in for r in still_open):
        yield Way("loosen the limits", f"Or set looser limits in {judgement.gate.source}.")


def _label(still_open: Sequence[Ruling], place: Place) -> Iterator[Way]:
    if wanting := [ruling.criterion.slice for ruling in still_open if ruling.evidence.more_labels]:
        aim = "" if WHOLE in wanting else f" --slice {shlex.quote(wanting[0].name)}"
        label = "Label the pairs that are still needed. That spends no look."
        yield Way("label more pairs", label, f"requal review {place.target}{aim}")


def _remedies(still_open: Sequence[Ruling], place: Place | None, *, gated: bool) -> Iterator[Way]:
    names = {ruling.criterion.name for ruling in still_open}
    if COMPLETENESS in names:
        free = "That spends no look, if the results already judged stay as they are."
        retire = "One that is gone for good is retired by leaving it out of --items."
        close = f"Close the gaps: run or grade those items. {free if place else retire}"
        yield Way("close the gaps", close)
    if any(name.startswith("doubt.") for name in names):
        yield Way("settle the doubt", "Settle the doubt about the files, in the way that it says.")
    if names & {UNCOVERED, f"{UNCOVERED}.cost", f"{UNCOVERED}.latency"}:
        then = ", and amend" if place else "" if gated else ", in a --gate in place of --fail-on"
        yield Way("limit what got worse", f"Give what got worse a limit of its own{then}.")


def _changed(result: Result, still_open: Sequence[Ruling]) -> tuple[int, int]:
    """How many items got worse and better on the scores that are open, held-out ones aside."""
    comparison = result.comparison
    baseline = comparison.baseline
    scores = {(r.criterion.slice, r.criterion.metric) for r in still_open if r.criterion.on_scores}
    visible = baseline.scope & ~baseline.hidden
    worse = better = visible & False
    if result.judgement is None or REGRESSION in {r.criterion.name for r in still_open}:
        scores.add((WHOLE, OVERALL))
    for piece, metric in scores:
        if piece not in baseline.slicing.groups:  # it has new items only
            continue
        inside = (visible & False).scatter(baseline.slicing.items_in(piece), True) & visible
        change = comparison.new.values(RESULT + metric) - comparison.old.values(RESULT + metric)
        worse, better = worse | (inside & (change < -TIE)), better | (inside & (change > TIE))
    return int(worse.sum()), int(better.sum())


def _reading(brief: str, why: str, result: Result, place: Place | None) -> Way:
    command = f"requal {place.target}" if place else _on_runs(result)
    return Way(brief, f"{text.capital(brief)}{why}.", command)


def _on_runs(result: Result, *command: str, runs: int = 2) -> str:
    comparison = result.comparison
    settings = replace(result.settings, by=None) if comparison.baseline.picked else result.settings
    return command_on(settings, (INCUMBENT, comparison.name)[:runs], *command)


def _repeat(result: Result, changed: int, place: Place | None) -> Iterator[Way]:
    """Repeats remove only the noise between runs, so they need items that changed."""
    if not changed or result.comparison.new.repeated:
        return
    brief = "run each item three times"
    lead = f"If outputs vary between runs, {brief} on both models"
    if place:
        sign = f"{lead}, numbered in a repeat field. Sign for the new incumbent run."
        yield Way(
            brief, sign, f"requal amend {place.study} {SIGNED} && requal check {place.target}"
        )
    else:
        yield Way(brief, f"{lead}, and compare again with --repeats.")


def _add(result: Result, place: Place | None) -> Iterator[Way]:
    if result.judgement is None or result.only_searched:
        total = result.total
        settling = total.settling if total and (total.change < 0 or not result.judgement) else None
        if settling and settling.more:
            more = f"about {text.counted(settling.more, 'item')}"
            yield Way(f"add {more}", f"Add {more} to both runs, to tell this change from noise.")
    elif sentence := additions(result):
        adds = sentence.startswith("Add")
        brief = sentence.partition(":")[0].lower() if adds else ""
        yield Way(brief, sentence, f"requal check {place.target}" if place and adds else "")


def additions(result: Result) -> str:
    """The items that would settle the open criteria, by slice. Empty if none needs any."""
    from requal_tui.planning.sizing.labelling import (
        plan_after,  # `compare` starts faster without it
    )

    plan = plan_after(result)
    if not plan.items:
        return " ".join(plan.sentences[1:])
    most = sorted(plan.on_axis(), key=lambda addition: -addition.more)
    parts = [f"{a.more:,} in {a.slice.name}" for a in most if a.more and a.slice is not WHOLE]
    where = [f"That is {text.listed(parts, 12)}."] if parts else []
    first, *rest = plan.sentences
    return " ".join([first, *where, *rest])
