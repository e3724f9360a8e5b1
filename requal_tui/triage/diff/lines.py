"""The rows of a diff, the alignment that every kind of diff shares, and the diff of prose."""

import re
from collections.abc import Hashable, Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import groupby, zip_longest
from typing import NamedTuple

from requal_tui.frozen import Frozen
from requal_tui.requirements.json_values import Span

_FEWEST_FOLDED = 2
_WINDOW = 120


class Passage(NamedTuple):
    """Text, and the characters of it that broke a requirement."""

    text: str
    fault: Span | None = None

    def part(self, start: int, end: int) -> "Passage":
        """Return these characters, with what they hold of the fault."""
        first, last = self.fault or (0, 0)
        fault = max(first, start) - start, min(last, end) - start
        return Passage(self.text[start:end], fault if first < end and start < last else None)

    def stripped(self) -> "Passage":
        """Return it without the white space at its ends."""
        return self.part(len(self.text) - len(self.text.lstrip()), len(self.text.rstrip()))


class DiffLine(NamedTuple):
    text: str
    fault: Span | None = None
    changed: tuple[Span, ...] = ()
    indent: int = 0


class LinePair(NamedTuple):
    old: DiffLine | None
    new: DiffLine | None
    differs: bool = False

    @property
    def telling(self) -> bool:
        return self.differs or any(line and line.fault for line in (self.old, self.new))


class Remark(Frozen):
    """Stands across both sides, in place of what is left out. As a pair, it has no lines."""

    text: str

    old = new = None
    differs = telling = False


class Stretch(NamedTuple):
    equal: bool
    old: slice
    new: slice


def align(old: Sequence[Hashable], new: Sequence[Hashable]) -> Iterator[Stretch]:
    """Yield equal and differing stretches, in order.

    It looks only a window ahead, so its cost grows with the length and not with its square. A move
    further than that shows as a removal and an addition.
    """
    i = j = 0
    while i < len(old) or j < len(new):
        same, most = 0, min(len(old) - i, len(new) - j)
        while same < most and old[i + same] == new[j + same]:
            same += 1
        if same:
            yield Stretch(True, slice(i, i + same), slice(j, j + same))
            i, j = i + same, j + same
            continue
        ahead = old[i : i + _WINDOW], new[j : j + _WINDOW]
        steps = SequenceMatcher(None, *ahead, autojunk=False).get_opcodes()
        more = i + _WINDOW < len(old) or j + _WINDOW < len(new)
        if more and len(steps) > 1 and steps[-1][0] != "equal":
            steps.pop()  # its match may lie just past the window
        for tag, i1, i2, j1, j2 in steps:
            yield Stretch(tag == "equal", slice(i + i1, i + i2), slice(j + j1, j + j2))
        i, j = i + steps[-1][2], j + steps[-1][4]


def unified(rows: Iterable[LinePair | Remark]) -> Iterator[tuple[int | None, DiffLine | Remark]]:
    """Yield, for one column, each line with its side: 0 for old, 1 for new, and None for both."""
    for is_twice, run in groupby(rows, _is_shown_twice):
        if is_twice:
            pairs = list(run)
            yield from ((0, pair.old) for pair in pairs if pair.old)
            yield from ((1, pair.new) for pair in pairs if pair.new)
            continue
        for row in run:
            if line := row if isinstance(row, Remark) else row.new or row.old:
                yield None, line


def _is_shown_twice(row: LinePair | Remark) -> bool:
    """Whether one column needs both lines. It needs both of two equal lines where the new one
    would hide the old one's fault or misplace its comma."""
    old, new = row.old, row.new
    if row.differs or not (old and new):
        return row.differs
    hides_fault = old.fault is not None and new.fault is None
    return hides_fault or old.text.endswith(",") != new.text.endswith(",")


def folded(pairs: Iterable[LinePair], context: int) -> Iterator[LinePair | Remark]:
    """Yield the rows with a long run of equal lines as a count, but for `context` at its ends."""
    run, head = list[LinePair](), 0

    def shortened(tail: int) -> Sequence[LinePair | Remark]:
        hidden = len(run) - head - tail
        if hidden < _FEWEST_FOLDED:
            return run
        return [*run[:head], Remark(f"{hidden:,} equal lines"), *run[head + hidden :]]

    for pair in pairs:
        if pair.telling:
            yield from [*shortened(context), pair]
            run, head = [], context
        else:
            run.append(pair)
    yield from shortened(0)


# A very long line is cut at its sentences, which stay the same wherever an edit shifts them.
_LINE = (
    r"([^\n]{0,600}+)\n|([^\n]{1,600}+\Z|(?<=\n)\Z"
    r"|[^\n]{1,600}?(?:[.!?] |。)|[^\n]{1,600} |[^\n]{600})"
)
_WORD = "([^\\W\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]+|\\s+|\\S) ?"
"""In Thai, Japanese and Chinese, which have no spaces, it is one character."""
_LINES_AT_ONCE = 12
_LEAST_ALIKE = 0.35
"""Lines that share less than this have no words marked, since nearly all of them would be."""


def prose_pairs(old: Passage | None, new: Passage | None) -> Iterator[LinePair]:
    """Yield the texts' lines in pairs, with the changed words marked."""
    olds, news = _lines(old), _lines(new)
    for stretch in align([line.text for line in olds], [line.text for line in news]):
        before, after = olds[stretch.old], news[stretch.new]
        if stretch.equal:
            yield from map(LinePair, before, after)
            continue
        for at in range(0, max(len(before), len(after)), _LINES_AT_ONCE):
            some = slice(at, at + _LINES_AT_ONCE)
            for left, right in zip_longest(*with_changed_words(before[some], after[some])):
                yield LinePair(left, right, differs=True)


def _lines(passage: Passage | None) -> list[DiffLine]:
    if passage is None:
        return []
    lines = re.finditer(_LINE, passage.text)
    return [DiffLine(*passage.part(*line.span(line.lastindex or 0))) for line in lines]


def with_changed_words(old: list[DiffLine], new: list[DiffLine]) -> list[list[DiffLine]]:
    """Return the same lines, with the words that the other side lacks marked."""
    sides = [[*old], [*new]]
    words = [
        [(n, word) for n, line in enumerate(lines) for word in re.finditer(_WORD, line.text)]
        for lines in sides
    ]
    texts, shared = [[word[1] for _, word in side] for side in words], 0
    for equal, *places in align(*texts):
        if equal:
            shared += sum(map(len, texts[0][places[0]]))
            continue
        for lines, own, place in zip(sides, words, places, strict=True):
            for n, in_line in groupby(own[place], lambda found: found[0]):
                run = [word for _, word in in_line]
                span = run[0].start(), run[-1].end(1)
                lines[n] = lines[n]._replace(changed=(*lines[n].changed, span))
    longest = max(len("".join(side)) for side in texts)
    return sides if shared >= _LEAST_ALIKE * longest else [old, new]
