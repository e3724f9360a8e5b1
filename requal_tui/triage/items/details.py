"""One item in full, and its two answers compared.

Its texts are fetched only here, when it is shown, and compared at a bounded cost whatever their
size.
"""

import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

import polars as pl

from requal_tui.agents.messages import chat, read_messages
from requal_tui.agents.transcript import TOOL, TranscriptStep, as_plain_text
from requal_tui.behaviour.traits import Trait
from requal_tui.comparison import (
    COST,
    LATENCY,
    OUTPUT_TOKENS,
    OVERALL,
    REFUSALS,
    RESULT,
    RETRIES,
    TIE,
    Comparison,
    Outcomes,
    described,
)
from requal_tui.frozen import Frozen, replace
from requal_tui.progress import Progress, silent
from requal_tui.requirements.failure import shown
from requal_tui.requirements.json_values import ABSENT, Span, join_path, parse, reach
from requal_tui.runs.frame import FIELD
from requal_tui.runs.steps import is_agents, transcript_at
from requal_tui.triage.diff.lines import DiffLine, LinePair, Passage, Remark, folded
from requal_tui.triage.diff.structure import (
    calls_by_name,
    changes,
    expected_calls,
    find_json,
    output_pairs,
)
from requal_tui.triage.diff.transcripts import transcript_rows
from requal_tui.triage.failures.reasons import faults
from requal_tui.triage.notes import OnItem
from requal_tui.triage.requests import reason_column, with_texts


class Turn(Frozen):
    role: str | None
    """None for an input that is no chat."""
    text: str


class Fault(Frozen):
    requirements: list[str]
    """All that failed in this one way."""
    reason: str


class Answer(Frozen):
    """One request's first attempt."""

    score: float | None
    output: str | None
    tool_calls: str | None = None
    error: str | None = None
    faults: Sequence[Fault] = ()
    span: Span | None = None
    """The characters of `output` behind the first fault that has any; None if it passes."""
    scores: Sequence[float | None] = ()
    """Of each of the item's repeats."""
    refused: bool = False
    retried: bool = False
    latency_ms: float | None = None
    cost: float | None = None
    output_tokens: float | None = None
    steps: Sequence[TranscriptStep] = ()
    """Only in an agent's run."""
    at_fault: TranscriptStep | None = None
    graded: Sequence[Fault] = ()
    """The grader's reasons, other than those that are among the faults."""
    repeat: int = 0

    @property
    def text(self) -> str:
        """All of it, as a pager shows it, without the output or calls that its steps have."""
        steps = as_plain_text(self.steps)
        output = None if steps.endswith(self.output or "") else self.output
        calls = None if steps else self.tool_calls
        error = self.error and f"error: {self.error}"
        return "\n".join(filter(None, (steps, output, calls, error)))


class Detail(Frozen):
    subject: OnItem
    old: Answer | None
    new: Answer | None
    turns: Sequence[Turn] = ()
    expected: str | None = None
    slices: Sequence[str] = ()
    gaps: Sequence[str] = ()
    repeat: int = 0
    repeats: int = 1
    from_fault: bool = False
    """Transcripts open at the step at fault, and not at the first that differs."""

    def marking(self, trait: Trait) -> "Detail":
        """Return it with each answer's span where the trait first shows, and not on a fault."""
        old, new = (a and replace(a, span=trait.span(a.output or "")) for a in (self.old, self.new))
        return replace(self, old=old, new=new)

    def as_json(self) -> str:
        """Return the item and both answers, for a clipboard or a ticket."""

        def side(answer: Answer) -> dict[str, object]:
            failed, reasons = (
                {name: fault.reason for fault in found for name in fault.requirements}
                for found in (answer.faults, answer.graded)
            )
            more = {
                "tool_calls": answer.tool_calls,
                "error": answer.error,
                "failed": failed,
                "reasons": reasons,
            }
            known = {key: value for key, value in more.items() if value}
            return {"score": answer.score, "output": answer.output, **known}

        asked = "\n".join(f"{t.role}: {t.text}" if t.role else t.text for t in self.turns)
        item = {
            "id": self.subject.id,
            "input": asked or None,
            "expected": self.expected,
            "incumbent": self.old and side(self.old),
            "candidate": self.new and side(self.new),
        }
        return json.dumps(item, ensure_ascii=False, indent=2)


def detail_of(
    comparison: Comparison,
    item: int,
    requirement: str = OVERALL,
    repeat: int | None = None,
    kind: str | None = None,
) -> Detail:
    """Return the item at this position. Raises ValueError if it is held out.

    `repeat` counts from 0 and wraps round. None picks one that shows the item's failure, of this
    `kind` (a group's signature) if there is one.
    """
    baseline, sides = comparison.baseline, comparison.sides
    if baseline.hidden[item]:
        raise ValueError("a held-out item cannot be shown")
    requests = [
        with_texts(side, side.requests.filter(item=item), ["repeat"]).sort("repeat", "row")
        for side in sides
    ]
    repeats = max(1, *map(len, requests))
    picks = [(repeat or 0) % repeats] * 2
    if repeat is None and repeats > 1:
        picks = _contrast(comparison, requirement, requests, kind)
    old, new = (
        _answer(comparison, side, requirement, own, min(pick, own.height - 1))
        if own.height
        else None
        for side, own, pick in zip(sides, requests, picks, strict=True)
    )
    labels, slicing = baseline.items.row(item, named=True), baseline.slicing
    groups = sorted(slicing.members.filter(item=item)["group"])
    return Detail(
        OnItem.at(comparison, item),
        old,
        new,
        turns_of(labels.get("input")) or _own_sentences(comparison, requests),
        labels.get("expected"),
        slices=[slicing.slices[group].name for group in groups if group],
        gaps=[described(gap) for gap, has in comparison.gap_items.items() if has[item]],
        repeat=picks[1],
        repeats=repeats,
        from_fault=kind is not None,
    )


def _own_sentences(comparison: Comparison, requests: list[pl.DataFrame]) -> list[Turn]:
    """Return the fields that hold one sentence in both runs, in place of a missing input."""
    old, new = (
        side.run.frame.row(own["row"][0], named=True) if own.height else {}
        for side, own in zip(comparison.sides, requests, strict=True)
    )
    return [
        Turn(name.removeprefix(FIELD), said)
        for name, said in old.items()
        if name.startswith(FIELD) and isinstance(said, str)
        if said == new.get(name) and said.count(" ") > 2
    ]


def _contrast(
    comparison: Comparison, requirement: str, requests: list[pl.DataFrame], kind: str | None
) -> list[int]:
    """Return the repeats to show: a failure of the run that did worse, and the other's best."""
    scores = [own[RESULT + requirement].fill_null(1).to_list() for own in requests]
    was_fixed = sum(scores[0]) * len(scores[1]) < sum(scores[1]) * len(scores[0])
    worse, failures = 0 if was_fixed else 1, []
    for at, side in enumerate(comparison.sides):
        for why in faults(comparison, side, requirement, requests[at]):
            nth = [*requests[at]["row"]].index(why.row)
            is_kind = kind in (why.signature, why.public)
            failures.append(((is_kind, at == worse, -scores[at][nth]), at, nth))
    _, failing, worst = max(failures, key=lambda failure: failure[0], default=((), 0, 0))
    # Of equal repeats, the one with the same number as the failure.
    picks = [max(range(len(own)), key=lambda n: (own[n], n == worst), default=0) for own in scores]
    picks[failing] = worst
    return picks


def _answer(
    comparison: Comparison, side: Outcomes, requirement: str, requests: pl.DataFrame, nth: int
) -> Answer:
    measures = requests.row(nth, named=True)
    texts, score = side.run.frame.row(measures["row"], named=True), measures[RESULT + requirement]
    found = faults(comparison, side, OVERALL, requests[nth])
    if requirement != OVERALL:
        found.sort(key=lambda why: why.requirement != requirement)
    alike: dict[str, Fault] = {}
    for why in found:
        alike.setdefault(why.signature, Fault([], why.words)).requirements.append(why.requirement)
    graded = [
        Fault([name], said)
        for name in (OVERALL, *side.run.checks)
        if (said := texts.get(reason_column(name))) and not any(why.words in said for why in found)
    ]
    spans = (why.span for why in found if why.span and score is not None and score < 1 - TIE)
    steps = transcript_at(side.run.frame, measures["row"]).steps if is_agents(side.run) else ()
    return Answer(
        score,
        texts.get("output"),
        texts.get("tool_calls"),
        texts.get("error"),
        faults=[*alike.values()],
        span=next(spans, None),
        scores=[*requests[RESULT + requirement]],
        refused=bool(measures.get(REFUSALS)),
        retried=bool(measures.get(RETRIES)),
        latency_ms=measures.get(LATENCY),
        cost=measures.get(COST),
        output_tokens=measures.get(OUTPUT_TOKENS),
        steps=steps,
        at_fault=next((steps[why.step] for why in found if why.step is not None), None),
        graded=graded,
        repeat=nth,
    )


def turns_of(asked: str | None) -> tuple[Turn, ...]:
    """Return a chat's messages as turns, and any other input as one turn with no role.

    >>> turns_of('[{"role": "user", "content": [{"type": "text", "text": "Hi"}]}]')
    (Turn(role='user', text='Hi'),)
    """
    if asked is None:
        return ()
    request = parse(asked)
    if not (messages := chat(request)):
        return (Turn(None, asked),)
    if type(request) is dict and "system" in request:
        messages = [{"role": "system", "content": request["system"]}, *messages]
    turns = []
    for step in read_messages(messages).steps:
        turns.append(Turn(step.speaker, step.call if step.tool else step.text))
        if step.result is not None:
            turns.append(Turn(TOOL, step.result))
    return tuple(turns) or (Turn(None, asked),)


MOST_COMPARED = 2_000_000
"""Characters of each output."""
MOST_SHOWN = 40_000
"""Characters of both together."""
MOST_FIELDS = 50
_LINE_COST = 20
_EXCERPT = 200
Rows = list[LinePair | Remark]


class FieldChange(Frozen):
    """A path at which the candidate differs from the incumbent, or from the expected answer."""

    path: str
    old: str
    new: str
    expected: str | None


class Diff(Frozen):
    rows: Rows
    fields: tuple[FieldChange, ...]
    """At most `MOST_FIELDS`, and none unless both answers are JSON or tool calls."""


def diff(detail: Detail, context: int | None = 2, *, progress: Progress = silent) -> Diff:
    """Return an agent's steps, then the outputs, then any other model's tool calls.

    `context` equal lines are kept on each side of a change; None folds nothing.
    """
    answers = [answer or Answer(None, None) for answer in (detail.old, detail.new)]
    wholes = [Passage(answer.output or "", answer.span) for answer in answers]
    old, new = (whole.part(0, MOST_COMPARED) for whole in wholes)
    steps = [answer.steps for answer in answers]
    calls = [{} if any(steps) else calls_by_name(answer.tool_calls) for answer in answers]

    def pairs() -> Iterator[LinePair]:
        for pair in output_pairs(old, new):
            progress("Comparing")
            yield pair
        if any(calls):
            before, after = (
                DiffLine("tool calls:" if each else "no tool calls:") for each in calls
            )
            yield LinePair(before, after, differs=not all(calls))
            yield from output_pairs(*(Passage(json.dumps(c, ensure_ascii=False)) for c in calls))

    rows, cut = _within_limit(pairs() if context is None else folded(pairs(), context))
    if not any(row.telling for row in rows):
        rows, cut = _within_limit(pairs())
    if cut or any(len(whole.text) > MOST_COMPARED for whole in wholes):
        rows += [*_faults_left_out(wholes, rows), Remark("the rest is too long to show here")]
    elif not (detail.old and detail.new):
        rows = [row._replace(differs=False) if isinstance(row, LinePair) else row for row in rows]
    elif rows and not any(row.differs for row in rows):
        is_same = old.text == new.text
        rows.append(Remark("identical" if is_same else "the same but for key order or spacing"))
    if any(steps):
        at_fault = [answer.at_fault for answer in answers]
        turns = transcript_rows(steps, at_fault, context is not None, detail.from_fault)
        first, cut = _within_limit(turns)
        if cut:
            first.append(Remark("further steps are too long to show here"))
        rows = [*first, Remark("the final answers"), *rows]
    fields = _fields(find_json(old.text)[0], find_json(new.text)[0], parse(detail.expected))
    if all(calls):
        fields = chain(fields, _fields(calls[0], calls[1], expected_calls(detail.expected) or None))
    return Diff(rows, tuple(islice(fields, MOST_FIELDS)))


def shown_value(value: Any) -> str:
    """Return a JSON value, or its absence, in a few characters."""
    return "(absent)" if value is ABSENT else shown(value)


def _within_limit(rows: Iterable[LinePair | Remark]) -> tuple[Rows, bool]:
    """Return the first rows, and whether any were left out."""
    kept, room = Rows(), MOST_SHOWN
    for row in rows:
        if room < 0:
            return kept, True
        kept.append(row)
        lines = row.old, row.new
        room -= _LINE_COST + sum(len(line.text) + line.indent for line in lines if line)
    return kept, False


def _faults_left_out(outputs: list[Passage], rows: Rows) -> Rows:
    """Return the text around each fault that lies past the cut."""
    excerpts: list[DiffLine | None] = [None, None]
    for side, output in enumerate(outputs):
        lines = (row.new if side else row.old for row in rows)
        if output.fault and not any(line and line.fault for line in lines):
            at = output.fault[0]
            excerpts[side] = DiffLine(*output.part(max(0, at - _EXCERPT), at + _EXCERPT))
    old, new = excerpts
    return [Remark("further on, at the fault"), LinePair(old, new)] if old or new else []


def _fields(old: Any, new: Any, expected: Any) -> Iterator[FieldChange]:
    if old is None or new is None:
        return
    is_comparable, seen = type(expected) is type(new), set()
    wrong = changes(expected, new) if is_comparable else ()
    against_expected = ((steps, reach(old, steps), after) for steps, _, after in wrong)
    for steps, before, after in chain(changes(old, new), against_expected):
        if not any(steps[:length] in seen for length in range(len(steps) + 1)):
            seen.add(steps)
            wanted = shown_value(reach(expected, steps)) if is_comparable else None
            path = join_path(steps) or "(whole)"
            yield FieldChange(path, shown_value(before), shown_value(after), wanted)
