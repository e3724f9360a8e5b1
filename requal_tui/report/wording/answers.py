"""The four answers that open every view of a result: the commands, the app and the report.

They hold names from users' files, so whoever shows them makes them inert.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from requal_tui import text
from requal_tui.doubts import unresolved
from requal_tui.gate.criterion import COMPLETENESS
from requal_tui.gate.verdicts import Ruling, Verdict
from requal_tui.report.behaviour import change_sentence
from requal_tui.report.wording import sentences
from requal_tui.report.wording.evidence import weakest_slice_sentence
from requal_tui.report.wording.ways import Place, Way, ways_on
from requal_tui.result import Result
from requal_tui.triage.failures.main_cause import main_cause

SWITCH, WORSE, WHY, NOW = "Can we switch?", "What got worse?", "Why?", "What now?"


@dataclass(frozen=True, slots=True)
class Answers:
    verdict: Verdict | None
    verdict_line: str
    """The verdict with its limit and its qualifications. Empty with no gate."""
    switch: str
    caveats: tuple[str, ...]
    """What else the answer rests on. No view leaves them out."""
    blockers: tuple[Ruling, ...]
    """All that bars a pass, gravest first."""
    worse: str
    why: str
    """Empty where no cause is known."""
    ways: tuple[Way, ...]
    """Cheapest first."""

    @property
    def now(self) -> str:
        """The ways on in one sentence. Empty where nothing is left to do."""
        briefs = list(dict.fromkeys(way.brief for way in self.ways if way.brief))
        last = "; or ".join(filter(None, ["; ".join(briefs[:-1]), *briefs[-1:]]))
        return text.capital(f"{last}.") if last else ""


def answers_of(result: Result, place: Place | None = None) -> Answers:
    """It reads failed outputs once, so it is no work for a UI thread."""
    dry = " · dry run" if result.dry_run else ""
    blockers = tuple(ruling for ruling in sentences.unsettled(result) if not ruling.waived)
    return Answers(
        verdict=result.verdict,
        verdict_line=sentences.verdict_line(result) + dry if result.verdict else "",
        switch=_switch(result, blockers),
        caveats=tuple(_caveats(result, blockers)),
        blockers=blockers,
        worse=sentences.headline(result),
        why=_why(result),
        ways=tuple(ways_on(result, place)),
    )


def _switch(result: Result, blockers: tuple[Ruling, ...]) -> str:
    judgement, comparison = result.judgement, result.comparison
    if judgement is None:
        if result.regressions:
            return "Not as it stands: there is a regression. (No gate was judged.)"
        if result.reviewed:
            return "With no gate there is no verdict; see what people's labels show."
        if not comparison.baseline.rubric.scores:
            return "Unknown: nothing is scored, so either model may be the better."
        return "No score clearly fell, but with no gate that is not a pass."
    gated = not result.only_searched
    if judgement.verdict is Verdict.PASS:
        if not gated:
            return "Nothing found against it, though no limit was set."
        if signed := len(judgement.accepted):
            were = "was" if signed == 1 else "were"
            return f"Only on a signature: {_criteria(signed)} {were} accepted, not shown to hold."
        if any(ruling.waived for ruling in judgement.rulings):
            return "Yes, on those terms: every criterion passed, but for those watched only."
        return "Yes, on those terms: every criterion passed."
    failed = sum(ruling.verdict is Verdict.FAIL for ruling in blockers)
    unsure = len(blockers) - failed
    are = "is" if unsure == 1 else "are"
    if not gated:
        return "No." if failed else "Not yet: these results do not rule out a regression."
    if failed:
        more = f", and {unsure:,} more {are} inconclusive" if unsure else ""
        return f"No: {_criteria(failed)} failed{more}."
    return f"Not yet: nothing failed, but {_criteria(unsure)} {are} inconclusive."


def _criteria(count: int) -> str:
    return "1 criterion" if count == 1 else f"{count:,} criteria"


def _caveats(result: Result, blockers: tuple[Ruling, ...]) -> Iterator[str]:
    if result.judgement is None:  # a gate has these among its blockers
        yield from (f"{doubt}." for doubt in unresolved(result.comparison.doubts))
    yield from sentences.provisos(result)
    yield from sentences.unfrozen_sentences(result)
    if not any(ruling.criterion.name == COMPLETENESS for ruling in blockers):
        yield from sentences.gap_sentences(result)
    if result.dry_run:
        yield sentences.DRY_RUN


def _why(result: Result) -> str:
    if cause := main_cause(result.comparison):
        return cause.finding
    if result.regressions:
        baseline = result.comparison.baseline
        if not (baseline.scope & ~baseline.hidden).any():
            return "The items are held out, so their failures were not read."
        habits = result.behaviour.moved if result.behaviour else ()
        changed = f" {change_sentence(habits[0], quote=result.quotes)}" if habits else ""
        return f"No one kind of failure clearly grew.{changed}"
    if result.verdict is Verdict.INCONCLUSIVE:
        return weakest_slice_sentence(result) or ""
    return ""
