"""Two answers compared, at a bounded cost whatever their size."""

import json
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

from requal_tui.frozen import Frozen
from requal_tui.progress import Progress, silent
from requal_tui.requirements.failure import shown
from requal_tui.requirements.json_values import ABSENT, join_path, parse, reach
from requal_tui.triage.diff.lines import DiffLine, LinePair, Passage, Remark, folded
from requal_tui.triage.diff.structure import output_pairs
from requal_tui.triage.diff.transcripts import transcript_rows
from requal_tui.triage.diff.values import calls_by_name, changes, find_json
from requal_tui.triage.items.details import Answer, Detail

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
    steps = [answer.transcript.steps if answer.transcript else () for answer in answers]
    calls = [{} if any(steps) else calls_by_name(answer.tool_calls) for answer in answers]

    def pairs() -> Iterator[LinePair]:
        for number, pair in enumerate(output_pairs(old, new)):
            if number % 256 == 0:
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
        fields = chain(fields, _fields(calls[0], calls[1], calls_by_name(detail.expected) or None))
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
    """The text around each fault that lies past the cut."""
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
    against_expected = ((steps, reach(old, map(str, steps)), after) for steps, _, after in wrong)
    for steps, before, after in chain(changes(old, new), against_expected):
        if not any(steps[:length] in seen for length in range(len(steps) + 1)):
            seen.add(steps)
            wanted = shown_value(reach(expected, map(str, steps))) if is_comparable else None
            path = join_path(steps) or "(whole)"
            yield FieldChange(path, shown_value(before), shown_value(after), wanted)
