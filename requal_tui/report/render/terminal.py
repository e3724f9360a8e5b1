"""Documents, tables and sentences as lines for a terminal."""

import os
import shutil
import sys
import textwrap
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from requal_tui import text
from requal_tui.report.columns import Fit
from requal_tui.report.document import Block, Bullets, Command, Document, Paragraph
from requal_tui.report.plot import interval_plot, plot_heading
from requal_tui.report.scatter import Scatter, scatter_rows
from requal_tui.report.tables import Cell, Table, Tone

GAP = "  "
PIPED_WIDTH = 110
WIDEST_PROSE = 100
NARROWEST_PLOT, WIDEST_PLOT = 11, 31
_CODES = {Tone.GOOD: "32", Tone.BAD: "1;31", Tone.OPEN: "33", Tone.STRONG: "1", Tone.QUIET: "2"}


@dataclass(frozen=True, slots=True)
class Page:
    """Where text is going."""

    width: int = PIPED_WIDTH
    colour: bool = False
    wraps: bool = False
    """Piped sentences and rows stay whole, for grep and for logs that wrap by themselves."""

    @classmethod
    def of_stdout(cls) -> "Page":
        terminal = sys.stdout.isatty()
        if not terminal and not os.environ.get("COLUMNS"):
            return cls()
        plain = os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
        return cls(max(20, shutil.get_terminal_size().columns), terminal and not plain, wraps=True)

    def paint(self, shown: str, tone: Tone) -> str:
        if not self.colour or tone is Tone.PLAIN or not shown.strip():
            return shown
        return f"\x1b[{_CODES[tone]}m{shown}\x1b[0m"

    def prose(self, raw: str, tone: Tone = Tone.PLAIN, lead: str = "") -> list[str]:
        """Inert lines that hang after `lead`. No name or number is split."""
        line = text.one_line(raw)
        room = max(10, min(self.width, WIDEST_PROSE) - len(lead))
        parts = [line]
        if self.wraps:
            parts = textwrap.wrap(line, room, break_long_words=False, break_on_hyphens=False)
        hang = " " * len(lead)
        return [(hang if i else lead) + self.paint(part, tone) for i, part in enumerate(parts)]


def document_lines(document: Document, page: Page) -> Iterator[str]:
    yield from page.prose(document.title, Tone.STRONG)
    verdict = [document.verdict] if document.verdict else []
    yield from _blocks([*verdict, *document.summary], page)
    for section in document.sections:
        if section.blocks:
            yield ""
            yield from page.prose(section.title, Tone.STRONG) if section.title else ()
            yield from _blocks(section.blocks, page)


def _blocks(blocks: Sequence[Block], page: Page) -> Iterator[str]:
    for position, block in enumerate(blocks):
        footnote = isinstance(block, Paragraph) and not block.text.endswith(":")
        if position and isinstance(blocks[position - 1], Table) and not footnote:
            yield ""
        match block:
            case Paragraph():
                yield from page.prose(block.text, block.tone, block.lead)
            case Bullets():
                yield from (line for item in block.items for line in page.prose(item, lead="- "))
            case Command():
                yield (
                    " " * (block.indent if block.indent + len(block.line) <= page.width else 2)
                    + text.one_line(block.line)
                )
            case Table():
                yield from table_lines(block, page)
            case Scatter():
                for row in scatter_rows(block, min(page.width, 56), 10):
                    yield "".join(page.paint(piece, tone) for piece, tone in row).rstrip()


def table_lines(table: Table, page: Page) -> Iterator[str]:
    """Nothing is cut: a narrow page loses the plot, optional columns and asides, and then a long
    name in the first column takes a line of its own.

    >>> from requal_tui.report.tables import Column, Line, number
    >>> table = Table([Column("slice"), number("n")], [Line(["de", "240"]), Line(["all", "2,400"])])
    >>> print(*table_lines(table, Page()), sep="\\n")
    slice      n
    de       240
    all    2,400
    """
    titles = [Cell(text.one_line(column.title), Tone.QUIET) for column in table.columns]
    grid = [
        [Cell(text.one_line(c.text), c.tone, text.one_line(c.aside)) for c in line.full_cells]
        for line in table.lines
    ]
    slots = _fit(table, titles, grid, page.width if page.wraps else sys.maxsize)
    scale = table.scale
    plot_width = min(WIDEST_PLOT, _beside_name(slots, page.width).room - slots[0].span - len(GAP))
    if plot_width < NARROWEST_PLOT:
        scale = None

    def drawn(cells: Sequence[Cell], plot: str, *, title: bool = False) -> Iterator[str]:
        parts = [slot.draw(cells[slot.position], page, title=title) for slot in slots]
        if not title and _width(cells[0].text) > slots[0].span:
            yield parts[0].rstrip()
            parts[0] = " " * slots[0].span
        yield GAP.join([*parts, plot]).rstrip()

    heading = plot_heading(scale, plot_width).rstrip() if scale else ""
    yield from drawn(titles, page.paint(heading, Tone.QUIET), title=True)
    for line, cells in zip(table.lines, grid, strict=True):
        plot = interval_plot(line.change, scale, plot_width).rstrip() if scale else ""
        yield from drawn(cells, page.paint(plot, line.tone))
        if line.needs_asides and not any(slot.aside for slot in slots):
            asides = [f"{t.text} {c.aside}" for t, c in zip(titles, cells, strict=True) if c.aside]
            yield from page.prose(", ".join(asides), Tone.QUIET, lead="  ↳ ") if asides else ()
        if line.note:
            yield from page.prose(line.note, Tone.QUIET, lead="  ↳ ")


@dataclass(slots=True)
class _Slot:
    position: int
    right: bool
    title: int
    text: int
    aside: int

    @property
    def span(self) -> int:
        return max(self.title, self.text + self.aside)

    def draw(self, cell: Cell, page: Page, *, title: bool) -> str:
        aside = 0 if title else self.aside
        padding = " " * (self.span - aside - _width(cell.text))
        shown = page.paint(cell.text, cell.tone)
        after = page.paint(f" {cell.aside}", Tone.QUIET) if aside else ""
        after += " " * (aside - 1 - _width(cell.aside))
        return padding + shown + after if self.right else shown + after + padding


def _fit(table: Table, titles: list[Cell], grid: list[list[Cell]], width: int) -> list[_Slot]:
    slots = []
    for i, column in enumerate(table.columns):
        longest = max((_width(cells[i].text) for cells in grid), default=0)
        aside = max((_width(cells[i].aside) + 1 for cells in grid if cells[i].aside), default=0)
        slots.append(_Slot(i, column.right, _width(titles[i].text), longest, aside))
    optional = [i for i, column in enumerate(table.columns) if column.optional]
    kept = _beside_name(slots, width).dropping(reversed(optional), name=slots[0].span)
    slots = [slots[0], *(slots[i] for i in kept.spans)]
    if kept.room < slots[0].span:
        for slot in slots:
            slot.aside = 0
    if (room := _beside_name(slots, width).room) < slots[0].span:
        lengths = (_width(cells[0].text) for cells in grid)
        slots[0].text = max((length for length in lengths if length <= room), default=0)
    return slots


def _beside_name(slots: Sequence[_Slot], width: int) -> Fit[int]:
    return Fit({slot.position: slot.span for slot in slots[1:]}, width, len(GAP))


def _width(shown: str) -> int:
    """In terminal cells."""
    if shown.isascii():
        return len(shown)
    return sum(
        2 if unicodedata.east_asian_width(c) in "WF" else 0 if unicodedata.combining(c) else 1
        for c in shown
    )
