"""Two transcripts turn by turn, aligned on their tool calls."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

from requal_tui import text
from requal_tui.agents.transcript import MODEL, TranscriptStep
from requal_tui.triage.diff.lines import DiffLine, LinePair, Remark, align, with_changed_words

_FOLDED, _UNFOLDED = 160, 4_000
"""Characters shown of one message or result."""


class _Move(NamedTuple):
    """A call and the talk that led to it; or the talk after the last call."""

    talk: Sequence[DiffLine] = ()
    call: TranscriptStep | None = None
    is_at_fault: bool = False

    @property
    def action(self) -> tuple[str, bool] | None:
        return (self.call.call, self.call.failed) if self.call else None


def transcript_rows(
    steps: Sequence[Sequence[TranscriptStep]],
    at_fault: Sequence[TranscriptStep | None],
    fold: bool,
    from_fault: bool,
) -> Iterator[LinePair | Remark]:
    """Yield the rows of the incumbent's and the candidate's steps, but for their final answers.

    Folded, it opens at the first action that differs, or at the fault, and leaves out the talk
    between calls, which no two runs word alike.
    """
    pairs = [*_aligned(*map(_moves, steps, at_fault))]
    fold &= len(pairs) > 1
    differing = [n for n, (old, new) in enumerate(pairs) if old.action != new.action]
    faults = [n for side in (1, 0) for n, pair in enumerate(pairs) if pair[side].is_at_fault]
    start = faults[0] if from_fault and faults else min([*faults, *differing, len(pairs) - 1])
    if fold and start:
        calls = "earlier call" if differing and differing[0] < start else "equal call"
        yield Remark(f"{text.counted(start, calls)} and the talk (z unfolds)")
    for number, (old, new) in enumerate(pairs[start:] if fold else pairs):
        if not fold:
            yield from (LinePair(a, b, a != b) for a, b in zip_longest(old.talk, new.talk))
        elif (old.talk or new.talk) and (number or not start):
            yield Remark(f"talk: {len(old.talk)} old and {len(new.talk)} new messages")
        if old.call or new.call:
            yield from _call_rows(old, new, fold)


def _moves(steps: Sequence[TranscriptStep], at_fault: TranscriptStep | None) -> list[_Move]:
    steps = [step for step in steps if step.tool or step.text]
    if steps and not steps[-1].tool and steps[-1].speaker == MODEL:
        steps.pop()
    moves, talk = [], list[DiffLine]()
    for step in steps:
        if step.tool:
            moves.append(_Move(talk, step, step is at_fault))
            talk = []
        else:
            talk.append(DiffLine(f"{step.speaker}: {text.one_line(step.text, _UNFOLDED)}"))
    return [*moves, _Move(talk)]


def _aligned(old: list[_Move], new: list[_Move]) -> Iterator[tuple[_Move, _Move]]:
    """Yield the moves in pairs. Equal calls are matched first, and then calls to the same tool."""
    for outer in align(*([move.call.call for move in side if move.call] for side in (old, new))):
        olds, news = old[outer.old], new[outer.new]
        for inner in align(*([m.call and m.call.tool for m in side] for side in (olds, news))):
            yield from zip_longest(olds[inner.old], news[inner.new], fillvalue=_Move())
    yield old[-1], new[-1]


def _call_rows(old: _Move, new: _Move, fold: bool) -> Iterator[LinePair]:
    differs, steps = old.action != new.action, (old.call, new.call)
    calls = ([DiffLine(text.one_line(step.call, _UNFOLDED))] if step else [] for step in steps)
    before, after = map(_labelled, (old, new), with_changed_words(*calls))
    yield LinePair(before, after, differs)
    differs |= len({step and step.result for step in steps}) > 1
    before, after = (_result(step, _FOLDED if fold else _UNFOLDED) for step in steps)
    if (before or after) and (differs or not fold or any(step and step.failed for step in steps)):
        yield LinePair(before, after, differs)


def _labelled(move: _Move, lines: list[DiffLine]) -> DiffLine | None:
    if move.call is None:
        return None
    label = f"turn {move.call.turn}: "
    at = len(label)
    changed = tuple((at + start, at + end) for start, end in lines[0].changed)
    span = (at, at + len(move.call.tool or "")) if move.is_at_fault else None
    return DiffLine(label + lines[0].text, span, changed)


def _result(step: TranscriptStep | None, longest: int) -> DiffLine | None:
    if step is None or step.result is None:
        return None
    return DiffLine(
        f"→ {text.one_line(step.result, longest if step.failed else longest // 5)}", indent=2
    )
