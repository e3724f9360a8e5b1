"""Two texts compared by line, and the lines that differ by word."""

import re
from collections.abc import Iterator
from itertools import accumulate, zip_longest

from requal_tui.requirements.documents.spans import Span
from requal_tui.triage.diff.lines import Line, LinePair, Passage, align

# A very long line is cut at its sentences, which stay the same wherever an edit shifts them.
_LINE = re.compile(r"[^\n]{0,600}+(?:\n|\Z)|[^\n]{1,600}?(?:[.!?] |。)|[^\n]{1,600} |[^\n]{600}")
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[^\W{_UNSPACED}]+ ?|\s+|\S ?")
_LINES_AT_ONCE = 12
_LEAST_ALIKE = 0.35
"""Lines that share less than this have no words marked, since nearly all of them would be."""


def prose_pairs(old: Passage | None, new: Passage | None) -> Iterator[LinePair]:
    olds, news = _Lines(old), _Lines(new)
    for stretch in align(olds.texts, news.texts):
        if stretch.equal:
            for i, j in zip(stretch.old, stretch.new, strict=True):
                yield LinePair(olds.line(i), news.line(j))
            continue
        for at in range(0, max(len(stretch.old), len(stretch.new)), _LINES_AT_ONCE):
            before = [olds.line(i) for i in stretch.old[at : at + _LINES_AT_ONCE]]
            after = [news.line(j) for j in stretch.new[at : at + _LINES_AT_ONCE]]
            for left, right in zip_longest(*with_changed_words(before, after)):
                yield LinePair(left, right, differs=True)


class _Lines:
    def __init__(self, passage: Passage | None) -> None:
        self._passage = passage or Passage("")
        whole = self._passage.text
        found = [match[0] for match in _LINE.finditer(whole) if match[0]]
        if whole.endswith("\n"):
            found.append("")
        self._starts = [0, *accumulate(map(len, found))]
        self.texts = [line.removesuffix("\n") for line in found]

    def line(self, index: int) -> Line:
        start = self._starts[index]
        return Line(*self._passage.part(start, start + len(self.texts[index])))


def with_changed_words(old: list[Line], new: list[Line]) -> tuple[list[Line], list[Line]]:
    """The same lines, with the words that the other side lacks marked."""
    words = [
        [(n, match) for n, line in enumerate(lines) for match in _WORD.finditer(line.text)]
        for lines in (old, new)
    ]
    keys = [[match[0].rstrip(" ") or match[0] for _, match in side] for side in words]
    marks: list[list[list[Span]]] = [[[] for _ in lines] for lines in (old, new)]
    shared = 0
    for stretch in align(*keys):
        if stretch.equal:
            shared += sum(len(keys[0][i]) for i in stretch.old)
            continue
        for side, indices in enumerate((stretch.old, stretch.new)):
            for index in indices:
                n, match = words[side][index]
                spans, start = marks[side][n], match.start()
                end = start + len(keys[side][index])
                joined = index > indices.start and spans
                spans.append((spans.pop()[0] if joined else start, end))
    if shared < _LEAST_ALIKE * max(sum(map(len, side)) for side in keys):
        return old, new
    before, after = (
        [line._replace(changed=tuple(spans)) for line, spans in zip(lines, found, strict=True)]
        for lines, found in zip((old, new), marks, strict=True)
    )
    return before, after
