"""One item on screen: its input, why it failed, and both answers compared. A job lays it out."""

import asyncio
import re
from collections.abc import Iterator, Sequence
from itertools import groupby, zip_longest

from rich.cells import cell_len
from rich.text import Text
from textual.geometry import Size
from textual.message import Message
from textual.reactive import var
from textual.scroll_view import ScrollView
from textual.strip import Strip

from requal_tui import text
from requal_tui.comparison import OVERALL
from requal_tui.frozen import Frozen
from requal_tui.triage.diff.lines import DiffLine, Passage, Remark, unified
from requal_tui.triage.items.details import (
    MOST_SHOWN,
    Answer,
    Detail,
    Diff,
    FieldChange,
    Turn,
    detail_of,
    diff,
)
from requal_tui.triage.items.tree import Branch, BranchKind

from ..jobs import in_thread, job, progress
from ..theme import cell, flat
from ..widgets.lists import Cells, Tabulated, strip_of
from .characters import result_sign, revealed, wrapped

_PATIENCE_SECONDS = 0.3
SIDE_BY_SIDE = 120
"""The terminal's columns, from which the diff has two."""
_LABEL = 11
_FAR_DOWN = 250
_SMALL = 4_000
"""Characters of two answers that are quick to lay out several times over."""
_LOW = 10
"""In fewer rows, the outputs come first."""
SIDES = "accent", "open"
"""Neither red nor green, since a line that differs need not be wrong."""


def _before(requirement: str) -> str:
    return "" if requirement == OVERALL else f"{requirement}: "


class Caption(Frozen):
    models: tuple[str, str]
    tag: str | None = None
    place: str = ""
    """In its branch, such as "worse: 1 of 38"."""
    marks: str = "fault"
    """What the answers' spans mark, and so their style: a "fault" or a "trait"."""
    has_id: bool = True
    """False where the id is only a digest of the input."""


class Layout(Frozen):
    detail: Detail
    caption: Caption
    width: int
    height: int
    fold: bool
    beside: bool
    """In two columns, and not unified."""

    def lines(self) -> list[Text]:
        """Return the lines. Answers are folded only as they must be; the input gets the rest."""
        least, reasons = max(self.height // 6, 2), list(self._why())
        shown = [answer for answer in (self.detail.old, self.detail.new) if answer]
        is_long = any(a.steps for a in shown) or sum(len(a.text) for a in shown) > _SMALL
        contexts = [2] if is_long else [None, 2, 1]
        for context in contexts if self.fold else [None]:
            compared = diff(self.detail, context, progress=progress)
            answers = list(self._answers(compared))
            if len(reasons) + len(answers) + least < self.height:
                break
        answers += self._fields(compared.fields)
        # The outputs keep at least two thirds of the height, if they need it.
        spare = max(
            self.height - len(reasons) - len(answers) - 1, self.height // 3 - len(reasons) - 1, 2
        )
        before = reasons + self._question(spare if self.fold else None)
        return [self._title(), *(answers + before if self.height < _LOW else before + answers)]

    @property
    def _halves(self) -> tuple[int, int]:
        left = (self.width - 1) // 2
        return (left, self.width - 1 - left) if self.beside else (self.width, self.width)

    def _rule(self, words: Text, width: int) -> Text:
        rule = Text.assemble(("─ ", "faint"), words)
        rule.truncate(max(width - 1, 1), overflow="ellipsis")
        rule.append(" " + "─" * (width - 1 - rule.cell_len), "faint")
        return rule

    def _title(self) -> Text:
        detail, caption = self.detail, self.caption
        old, new, repeat = detail.old, detail.new, ""
        if detail.repeats > 1:
            repeat = f"repeat {detail.repeat + 1} of {detail.repeats}"
            if old and new and old.repeat != new.repeat:
                repeat = f"old repeat {old.repeat + 1}, new repeat {new.repeat + 1}"
        name = detail.subject.id if caption.has_id else ""
        parts = [
            flat(text.one_line(name, self.width // 2), "bold"),
            flat(caption.place),
            flat(f"⚑ {caption.tag}" if caption.tag else "", "accent"),
            *(flat(each, "open") for each in (repeat, *detail.gaps)),
            *(flat(name[:40], "muted") for name in detail.slices[:12]),
        ]
        return self._rule(flat(" · ", "faint").join(filter(None, parts)), self.width)

    def _question(self, room: int | None) -> list[Text]:
        turns, expected = self.detail.turns, self.detail.expected
        answer: list[Text] = []
        if expected is not None:
            answer = self._labelled("expected", expected, room and max(room // 3, 1))
        room = room and max(room - len(answer), 1)
        if room and len(turns) > room:
            earlier = Turn("", f"({text.counted(len(turns) - room + 1, 'earlier turn')})")
            turns = (earlier, *turns[1 - room :]) if room > 1 else turns[-1:]
        drawn: list[Text] = []
        for position, turn in enumerate(turns):
            share = room and max((room - len(drawn)) // (len(turns) - position), 1)
            drawn += self._labelled("input" if turn.role is None else turn.role, turn.text, share)
            if len(drawn) * self.width > MOST_SHOWN:
                break
        return drawn + answer

    def _labelled(self, label: str, raw: str, room: int | None) -> list[Text]:
        """Return a text beside its label, run together if it needs more than `room` lines."""
        width = self.width - _LABEL - 1
        most = room or MOST_SHOWN // self.width
        head = raw[: (most + 1) * self.width]
        lines = [
            line for part in head.split("\n")[: most + 1] for line in wrapped(revealed(part), width)
        ]
        if len(lines) > most or len(head) < len(raw):
            lines = wrapped(revealed(re.sub(r"\n\s*", "\n", head)), width, most)
        return self._under(label, lines)

    def _under(self, label: str, lines: Sequence[Text]) -> list[Text]:
        return [
            Text.assemble(" ", cell("" if n else label, _LABEL - 1, "muted"), " ", line)
            for n, line in enumerate(lines)
        ]

    def _why(self) -> Iterator[Text]:
        for label, answer in (("new", self.detail.new), ("old", self.detail.old)):
            if answer:
                yield from self._under(f"{label} fails:", self._reasons(answer))
                yield from self._under(f"{label} grade", self._graded(answer))

    def _answers(self, compared: Diff) -> Iterator[Text]:
        heads = self._head(self.detail.old, 0), self._head(self.detail.new, 1)
        if not self.beside:
            # Under a rule of its own, the old output would seem to be empty.
            yield from (self._rule(heads[0], self.width), Text("  ") + heads[1])
            for side, run in groupby(unified(compared.rows), lambda row: row[0]):
                lines = [drawn for _, line in run for drawn in self._line(side, line)]
                # A long old output would push the new one out of sight.
                kept = max(self.height // 5, 2)
                if side == 0 and self.fold and (hidden := len(lines) - 2 * kept) > 1:
                    lines[kept:-kept] = self._line(None, Remark(f"{hidden:,} more lines (z)"))
                yield from lines
            return
        yield flat("┬", "faint").join(map(self._rule, heads, self._halves))
        for pair in compared.rows:
            if isinstance(pair, Remark):
                yield from self._line(None, pair)
                continue
            left, right = (
                self._line(side if pair.differs else None, line, side) if line else []
                for side, line in enumerate((pair.old, pair.new))
            )
            for old, new in zip_longest(left, right, fillvalue=Text(" " * self._halves[0])):
                yield Text.assemble(old, ("│", "faint"), new)

    def _head(self, answer: Answer | None, side: int) -> Text:
        width = self._halves[side]
        name, room = text.one_line(self.caption.models[side], 200), max(width - 11, 6)
        name = name if len(name) <= room else "…" + name[1 - room :]
        head = flat(f"{'−+'[side]} {name}", SIDES[side])
        head.stylize("bold")
        if answer is None:
            return head.append(" has no answer", "muted")
        if answer.score is not None:
            head += Text(" ") + result_sign(answer.score)
        facts = [
            answer.output is None and not answer.text and "no output: ! picks its field",
            len(answer.scores) > 1
            and "of " + " ".join(result_sign(s).plain for s in answer.scores[:20]),
            answer.refused and "refused",
            answer.retried and "retried",
            answer.latency_ms is not None and text.duration(answer.latency_ms),
            answer.output_tokens is not None and text.counted(int(answer.output_tokens), "token"),
            answer.cost is not None and f"cost {text.money(answer.cost)}",
        ]
        for fact in facts:
            if fact and head.cell_len + cell_len(fact) + 6 <= width:
                head.append(f"  {fact}", "muted")
        return head

    def _reasons(self, answer: Answer) -> list[Text]:
        """Return why the answer fails, quoting a fault that is far down an output of prose."""
        lines, width = [], self.width - _LABEL - 1
        passes = result_sign(answer.score).plain == "✓"
        brief = self.fold and self.height < 24
        for fault in answer.faults[: 1 if brief else None]:
            names = text.inert(text.listed(fault.requirements, 1 if brief else 6))
            reason = revealed(fault.reason.removeprefix(f"{fault.requirements[0]}: "))
            words = Text.assemble((_before(names), "bold"), reason)
            words.stylize_before("muted" if passes else "bad")
            lines += wrapped(words, width, 2 if brief else None)
        if answer.output and answer.span and answer.span[0] > _FAR_DOWN:
            if answer.output.lstrip().startswith(("{", "[")):
                return lines
            start, end = answer.span
            raw, span = Passage(answer.output, answer.span).part(
                max(start - width // 2, 0), end + width
            )
            marks = [(*span, self.caption.marks)] if span else []
            found = revealed(raw[: 2 * width], marks)
            lines += wrapped(Text.assemble("…", found), width, 2)
        return lines

    def _graded(self, answer: Answer) -> list[Text]:
        """Return the grader's reasons. Folded, there is a line each for the first few."""
        most, lines = max(self.height // 12, 1) if self.fold else None, []
        for each in answer.graded[:most]:
            words = revealed(_before(each.requirements[0]) + each.reason[:_SMALL])
            lines += wrapped(words, self.width - _LABEL - 1, 1 if self.fold else None)
        return lines

    def _line(self, side: int | None, line: DiffLine | Remark, column: int = 0) -> list[Text]:
        """Return a line of the diff, wrapped. `side` is None for one that both outputs have."""
        if isinstance(line, Remark):
            return [flat(f"⋯ {line.text} ⋯".center(self.width), "muted")]
        differs = side is not None
        sign, colour = (" ", "") if side is None else ("−+"[side], SIDES[side])
        marks = [(*span, "bold underline") for span in line.changed]
        if line.fault:
            marks.append((*line.fault, self.caption.marks))
        body = revealed(line.text, marks, ends_line=differs and not line.indent)
        body.stylize_before(colour)
        if not line.text and differs:
            body = flat("↵", "muted")
        cross = "✗" if line.fault and self.caption.marks == "fault" else " ", "fail"
        indent = min(line.indent, self._halves[column] // 3)
        return [
            Text.assemble((sign, colour), " " if n else cross, " " * (1 + indent), part)
            for n, part in enumerate(wrapped(body, self._halves[column] - 3 - indent))
        ]

    def _fields(self, fields: Sequence[FieldChange]) -> list[Text]:
        columns = 2 + any(each.expected for each in fields)
        longest = min(max((cell_len(each.path) for each in fields), default=0), self.width // 4)
        most = (self.width - max(longest, 5) - 1) // columns - 2

        def cells(each: FieldChange) -> Cells:
            path = text.one_line(each.path, longest)
            values = {
                " field": f" {path}",
                "old": each.old,
                "new": each.new,
                "expected": each.expected or "",
            }
            return {key: revealed(text.one_line(value, most)) for key, value in values.items()}

        table = Tabulated(fields, cells, self.width, left=["old", "new", "expected"])
        lines = [table.draw(cells(each)) for each in fields]
        return lines and [flat("─" * self.width, "faint"), table.heading, *lines]


class Wanted(Frozen, eq=False):
    """The item to show, which a job then fetches."""

    branch: Branch
    item: int
    caption: Caption
    repeat: int | None = None

    def detail(self) -> Detail:
        """Return the item, showing the failure or the trait for which its branch lists it."""
        branch, sheet = self.branch, self.branch.listing.sheet
        kind = branch.name if branch.kind is BranchKind.CAUSE else None
        found = detail_of(sheet.comparison, self.item, sheet.requirement, self.repeat, kind)
        return found.marking(branch.change.trait) if branch.change else found


class ItemView(ScrollView, can_focus=True):
    class Shown(Message):
        """An item has been drawn, or the view has been cleared."""

    fold = var(True, init=False)
    wanted = var[Wanted | None](None, init=False)
    detail: Detail | None = None
    _lines: Sequence[Text] = ()

    @job
    async def lay_out(self) -> None:
        wanted, size = self.wanted, self.size
        if not wanted:
            self._draw(None, [])
        if not (wanted and size.area):
            return
        # The scroll bar's column is always left free, so that its coming needs no new layout.
        width, fold = max(size.width - 1, 20), self.fold
        beside = self.app.size.width >= SIDE_BY_SIDE

        def work() -> tuple[Detail, list[Text]]:
            detail = wanted.detail()
            return detail, Layout(detail, wanted.caption, width, size.height, fold, beside).lines()

        # The previous item must not be mistaken for the one under the cursor.
        clearing = asyncio.get_running_loop().call_later(
            _PATIENCE_SECONDS, self._draw, None, [flat(" Comparing…", "muted")]
        )
        try:
            self._draw(*await in_thread(work, hold=False))
        finally:
            clearing.cancel()

    on_resize = watch_fold = watch_wanted = lay_out

    def _draw(self, detail: Detail | None, lines: list[Text]) -> None:
        before = self.detail
        if not (detail and before and detail.subject == before.subject):
            self.scroll_to(y=0, animate=False, immediate=True)
        if (detail and detail.repeats) != (before and before.repeats):
            self.screen.refresh_bindings()
        self.detail, self._lines = detail, lines
        self.virtual_size = Size(0, len(lines))
        self.refresh()
        self.post_message(self.Shown())

    def render_line(self, y: int) -> Strip:
        index = y + self.scroll_offset.y
        return strip_of(self, self._lines[index] if index < len(self._lines) else Text())
