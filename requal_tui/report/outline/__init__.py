"""All that there is to say of a result. Every view only filters and draws it.

This module is the front, with `answers.cause_in_items` and `steps.Purpose` for the app.
"""

from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

from requal_tui.candidates.lineup import Lineup
from requal_tui.doubts import merged
from requal_tui.frozen import Frozen, replace
from requal_tui.gate import Ruling, Verdict
from requal_tui.report.document import Paragraph, ShellLine, Tone, title_of, warnings
from requal_tui.report.outline import answers
from requal_tui.report.outline.answers import Mention, Urgency
from requal_tui.report.outline.steps import NextStep, steps_of
from requal_tui.report.wording import record, sentences
from requal_tui.result import Result

SWITCH, WORSE, WHY, NOW = "Can we switch?", "What got worse?", "Why?", "What now?"
SINCE = "Since last time"


class Outline(Frozen):
    title: str
    verdict: Verdict | None
    verdict_line: str
    """With its limit and its qualifications."""
    headline: str
    """What got worse or, with no scores, what changed."""
    said: Mapping[str, Sequence[Paragraph]]
    """What changed since any previous attempt, and the answers to the four questions."""
    blockers: Sequence[Mention]
    """All that bars a pass or, with no gate, that fell. The most urgent is first."""
    allowed: Sequence[Mention]
    """What got worse, and bars no pass."""
    barring_limits: Sequence[Ruling]
    """The blockers' rulings, but for the ones that the answers have given in full."""
    steps: list[NextStep]
    """At most three, the cheapest first."""
    facts: Mapping[str, Sequence[str]]
    """The background, under its headings."""
    is_qualified: bool
    """Its pass, or any of its candidates' passes, is amended, signed for or the like."""
    candidates: "Mapping[str, Outline]"
    """Where there are several, each one's own."""

    @property
    def answers(self) -> dict[str, list[str]]:
        """Each question that has an answer, with its sentences."""
        every: dict[str, Sequence[Paragraph | NextStep]] = {**self.said, NOW: self.steps}
        return {question: [each.text for each in said] for question, said in every.items() if said}

    @property
    def heading(self) -> Paragraph | None:
        return Paragraph(self.verdict_line, self.verdict) if self.verdict else None


def outline(result: Result | Lineup) -> Outline:
    """Return the outline of a result or of several candidates.

    This reads failed outputs, so it is no work for a UI thread.
    """
    if isinstance(result, Lineup):
        return _of_several(result)
    with ThreadPoolExecutor(1) as pool:  # behaviour is mostly polars' work, and is remembered
        pool.submit(getattr, result, "behaviour")
        entries = answers.entries_of(result)
    changed, worse = [*answers.unscored_change(result)], answers.worse(result, entries)
    steps = steps_of(result)
    said = {
        SINCE: [*map(Paragraph, answers.since_sentences(result))],
        SWITCH: _answer(answers.switch(result), *changed) + warnings(answers.caveats(result)),
        WORSE: _answer(*worse),
        WHY: [*map(Paragraph, answers.why(result, entries))],
        NOW: _drawn(steps),
    }
    facts = {
        "Pairing": record.pairing_sentences(result),
        "Gaps": [*sentences.gap_sentences(result)],
        "Record": record.record_sentences(result),
        "Notes": record.notes_of(result) + record.reading_sentences(result),
    }
    blockers = [entry for entry in entries if entry.urgency < Urgency.ALLOWED]
    return Outline(
        _title(result, " → ".join(result.comparison.models)),
        result.verdict,
        sentences.verdict_line(result),
        " ".join(changed + worse),
        said,
        blockers,
        [entry for entry in entries if entry.urgency is Urgency.ALLOWED],
        [e.ruling for e in blockers if e.ruling and not answers.is_a_caveat(result, e.ruling)],
        steps,
        facts,
        sentences.is_qualified_pass(result),
        candidates={},
    )


def _of_several(lineup: Lineup) -> Outline:
    """Return the outline of several candidates. Its caveats, blockers and steps are those of the
    one to act on."""
    from requal_tui.report import candidates

    each = {candidate.name: outline(candidate.result) for candidate in lineup.ranked}
    name = lineup.nearest.name
    lead = each[name]
    choice = [candidates.recommendation(lineup), *candidates.caveats(lineup)]
    if lineup.verdict:
        choice.append(each_verdict(each))
    changed = [f"{c.name}: {s}" for c in lineup.ranked for s in answers.unscored_change(c.result)]
    placed = (doubt.at(c.name) for c in lineup.candidates for doubt in c.result.open_doubts)
    doubts = [f"{doubt}." for doubt in merged(placed)]
    own = (p.text for p in lead.said[SWITCH] if p.tone == Tone.OPEN)
    doubts += [f"{name}: {caveat}" for caveat in own if caveat not in doubts]
    since = [f"{n}: {' '.join(its.answers[SINCE])}" for n, its in each.items() if its.said[SINCE]]
    said = {SINCE: [*map(Paragraph, since)], SWITCH: _answer(*choice, *changed) + warnings(doubts)}
    worst_first = sorted(each, key=lambda n: not each[n].blockers)
    for question in WORSE, WHY:
        said[question] = [
            Paragraph(f"{n}: {first.text}")
            for n in worst_first
            for first in each[n].said[question][:1]
        ]
    steps = [replace(s, text=f"{name}: {s.text}") for s in lead.steps[:1]] + lead.steps[1:]
    said[NOW] = _drawn(steps)
    models = f"{lineup.nearest.comparison.incumbent_name} → {len(each):,} candidates"
    return replace(
        lead,
        title=_title(lineup.results[0], models),
        verdict_line=candidates.best_verdict(lineup),
        headline=" ".join(choice),
        said=said,
        steps=steps,
        facts={"Notes": record.notes_of(*lineup.results)},
        candidates=each,
        is_qualified=any(its.is_qualified for its in each.values()),
    )


def each_verdict(each: Mapping[str, Outline]) -> str:
    """Return one sentence with the verdict of each candidate."""
    return "; ".join(f"{name}: {its.verdict_line}" for name, its in each.items()) + "."


def _answer(first: str, *rest: str) -> list[Paragraph]:
    """Return a paragraph for each sentence, with the first in bold."""
    return [Paragraph(first, Tone.STRONG), *map(Paragraph, rest)]


def _drawn(steps: Iterable[NextStep]) -> list[Paragraph]:
    """Return the steps as paragraphs, each above its command."""
    drawn: list[Paragraph] = []
    for step in steps:
        if step.runs_on:
            drawn[-2] = Paragraph(f"{drawn[-2].text} {step.text}")
        else:
            drawn.append(Paragraph(step.text))
        if step.command:
            drawn.append(ShellLine(step.command))
    return drawn


def _title(result: Result, models: str) -> str:
    return title_of(result.settings.name, models, "" if result.comparison.paired else "UNPAIRED")
