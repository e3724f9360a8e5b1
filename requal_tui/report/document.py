"""A document as the terminal, Markdown and HTML all draw it. Its text is raw until then."""

from collections.abc import Collection, Iterable, Mapping, Sequence, Sized
from enum import IntEnum, StrEnum

from requal_tui.comparison import Estimate, Rate
from requal_tui.frozen import Frozen
from requal_tui.gate import Verdict
from requal_tui.text import ABSENT, counted


class Tone(StrEnum):
    """A colour or weight. It always stands beside a word or sign that says the same."""

    PLAIN = "plain"
    GOOD = "pass"
    BAD = "fail"
    OPEN = "inconclusive"
    STRONG = "strong"
    QUIET = "quiet"


AnyTone = Tone | Verdict
"""Each verdict equals the tone that it is drawn in."""


class Paragraph(Frozen):
    text: str
    tone: AnyTone = Tone.PLAIN
    lead: str = ""
    """A label in a terminal's margin."""


class Bullets(tuple[str, ...]):
    """A list of sentences."""


class ShellLine(Paragraph):
    """A line to be copied into a shell, which is therefore never wrapped."""

    lead: str = "  "


class Cell(Frozen):
    text: str
    tone: AnyTone = Tone.PLAIN
    aside: str = ""
    """Follows the text, except in a terminal too narrow for it."""


Value = Cell | str | int
Cells = Mapping[str, Value]
"""One line of a table, by the titles of its columns."""
_BLANKS = "", ABSENT, Cell(ABSENT)


class Line(Frozen):
    cells: Sequence[Value]
    note: str = ""
    change: Estimate | None = None
    """For the interval plot."""
    tone: AnyTone = Tone.PLAIN
    """Of the plot."""
    limit: float | None = None
    """The lowest change that is allowed."""
    needs_asides: bool = False
    """They are its only intervals, so a narrow terminal puts them on the next line."""

    @property
    def full_cells(self) -> list[Cell]:
        written = (f"{each:,}" if isinstance(each, int) else each for each in self.cells)
        return [Cell(each) if isinstance(each, str) else each for each in written]


class TextTable(Frozen):
    titles: Sequence[str]
    lines: Sequence[Line]
    left: Collection[str] = ()
    """The columns that align left, besides the first and any with no title."""
    optional: Collection[str] = ()
    """Those left out of a terminal too narrow for them, the last one first."""

    def __bool__(self) -> bool:
        return bool(self.lines)

    @property
    def sides(self) -> list[str]:
        """How each column aligns."""
        left = "", self.titles[0], *self.left
        return ["left" if title in left else "right" for title in self.titles]


class Plot(TextTable):
    """Changes drawn against their limits. Its columns: name, change, n, limit and standing."""


class Figures(dict[str, Cell]):
    """One line of large figures, each under its title and above its aside."""


class Point(Frozen):
    mark: str
    """One character."""
    cost: float
    score: Rate
    tone: AnyTone


class Scatter(tuple[Point, ...]):
    """Score against cost, with a lettered point for each model."""


Block = Paragraph | Bullets | TextTable | Figures | Scatter
Part = Block | str | None
"""A string is a plain paragraph. None and any that is empty are left out."""


def blocks_of(parts: Iterable[Part]) -> list[Block]:
    """Return the parts that are drawn, with each string as a paragraph."""
    return [Paragraph(part) if isinstance(part, str) else part for part in parts if part]


class Role(IntEnum):
    """What a section is for. Where room is short, the earlier ones get it first.

    An `ANSWER` is on a report's first page, and an `ANNEX` opens the part on a candidate.
    """

    ANSWER, CRITERIA, ANNEX, EVIDENCE = range(4)


class Section(Frozen):
    """It is not drawn if it has no blocks."""

    title: str
    blocks: Sequence[Block]
    role: Role = Role.EVIDENCE


def section(title: str, *parts: Part, role: Role = Role.EVIDENCE) -> Section:
    """Return a section of those parts that are not empty."""
    return Section(title, blocks_of(parts), role)


class Document(Frozen):
    title: str
    summary: Sequence[Part]
    sections: Sequence[Section] = ()
    verdict: Paragraph | None = None
    """It stands between the title and the summary."""


def title_of(*parts: str | None) -> str:
    """Return those that are not empty, with a dot between them."""
    return " · ".join(filter(None, parts))


def remark(sentence: str) -> Paragraph:
    """Return a paragraph that is drawn quietly."""
    return Paragraph(sentence, Tone.QUIET)


def warnings(sentences: Iterable[str]) -> list[Paragraph]:
    """Return a paragraph in the colour of doubt for each that is not empty."""
    return [Paragraph(sentence, Tone.OPEN) for sentence in sentences if sentence]


def left_out(rest: Sized, noun: str, which: str = "") -> Paragraph | None:
    """Return what a shortened table says of the `rest`; None if there is none."""
    return remark(f"Left out: {counted(len(rest), f'more {noun}')}{which}.") if rest else None


def table_of(
    rows: Iterable[Cells], left: Collection[str] = (), optional: Collection[str] = ()
) -> TextTable:
    """Return a table whose titles are the rows' keys. A column with no value is left out."""
    listed = list(rows)
    every = listed[0] if listed else ()
    titles = [title for title in every if any(row[title] not in _BLANKS for row in listed)]
    lines = [Line([row[title] for title in titles]) for row in listed]
    return TextTable(titles, lines, left, optional)
