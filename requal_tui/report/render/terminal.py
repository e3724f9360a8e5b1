"""Documents, tables and sentences as lines for a terminal."""

import os
import shutil
import sys
import textwrap
from collections.abc import Iterable, Iterator
from itertools import pairwise, starmap

from rich.cells import cell_len, set_cell_size

from requal_tui.frozen import Frozen
from requal_tui.report.document import (
    AnyTone,
    Block,
    Bullets,
    Cell,
    Document,
    Paragraph,
    Scatter,
    ShellLine,
    TextTable,
    Tone,
    blocks_of,
)
from requal_tui.report.plot import interval_plot, scale_of, scatter_rows
from requal_tui.text import one_line

GAP = "  "
PIPED_WIDTH = 110
WIDEST_PROSE = 100
NARROWEST_PLOT, WIDEST_PLOT = 11, 31
_CODES = {Tone.GOOD: "32", Tone.BAD: "1;31", Tone.OPEN: "33", Tone.STRONG: "1", Tone.QUIET: "2"}


class Terminal(Frozen):
    """Where text is going."""

    width: int = PIPED_WIDTH
    colour: bool = False
    wraps: bool = False
    """Piped sentences and rows stay whole, for grep and for logs that wrap by themselves."""

    @classmethod
    def of_stdout(cls) -> "Terminal":
        """Return the terminal of standard output, going by COLUMNS, NO_COLOR and TERM too."""
        terminal = sys.stdout.isatty()
        if not terminal and not os.environ.get("COLUMNS"):
            return cls()
        plain = os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
        return cls(max(20, shutil.get_terminal_size().columns), terminal and not plain, wraps=True)

    def paint(self, shown: str, tone: AnyTone) -> str:
        """Return the text in its colour, if the terminal has any."""
        code = _CODES.get(Tone(tone))
        return f"\x1b[{code}m{shown}\x1b[0m" if self.colour and code and shown.strip() else shown

    def prose(self, raw: str, tone: AnyTone = Tone.PLAIN, lead: str = "") -> list[str]:
        """Return inert lines that hang after `lead`. No name or number is split."""
        room = max(10, min(self.width, WIDEST_PROSE) - len(lead)) if self.wraps else sys.maxsize
        parts = textwrap.wrap(one_line(raw), room, break_long_words=False, break_on_hyphens=False)
        hang = " " * len(lead)
        return [(hang if i else lead) + self.paint(part, tone) for i, part in enumerate(parts)]


def for_terminal(document: Document, page: Terminal) -> str:
    """Return the document as inert text, at the page's width."""
    lines = page.prose(document.title, Tone.STRONG)
    lines += _blocks(blocks_of([document.verdict, *document.summary]), page)
    for section in document.sections:
        if section.blocks:
            lines += ["", *page.prose(section.title, Tone.STRONG), *_blocks(section.blocks, page)]
    return "\n".join(lines)


def _blocks(blocks: Iterable[Block], page: Terminal) -> Iterator[str]:
    """Yield the lines of these blocks, with a blank one after a table unless a note follows."""
    for before, block in pairwise([None, *blocks]):
        is_footnote = isinstance(block, Paragraph) and block.tone != Tone.PLAIN
        if isinstance(before, TextTable) and not is_footnote:
            yield ""
        match block:
            case ShellLine(line, _, lead):
                is_tight = page.wraps and len(lead + line) > page.width
                yield ("  " if is_tight else lead) + one_line(line)
            case Paragraph():
                yield from page.prose(block.text, block.tone, block.lead)
            case Bullets():
                for item in block:
                    yield from page.prose(item, lead="- ")
            case TextTable():
                yield from table_lines(block, page)
            case Scatter():
                for row in scatter_rows(block, min(page.width, 56), 10):
                    yield "".join(starmap(page.paint, row)).rstrip()


def table_lines(table: TextTable, page: Terminal) -> Iterator[str]:
    """Yield its lines. Nothing is cut: a narrow page loses the plot, optional columns and asides,
    and then a long name in the first column takes a line of its own.

    >>> from requal_tui.report.document import table_of
    >>> table = table_of([{"slice": "de", "n": 240}, {"slice": "all", "n": 2400}])
    >>> print(*table_lines(table, Terminal()), sep="\\n")
    slice      n
    de       240
    all    2,400
    """
    titles, sides = [*map(one_line, table.titles)], table.sides
    rows = [
        [Cell(one_line(c.text), c.tone, one_line(c.aside)) for c in line.full_cells]
        for line in table.lines
    ]
    every = range(len(titles))
    texts = [_widest(row[i].text for row in rows) for i in every]
    asides = [_widest(f" {row[i].aside}" for row in rows if row[i].aside) for i in every]
    spans = {i: max(cell_len(titles[i]), texts[i] + asides[i]) for i in every}

    def room() -> int:
        return page.width - sum(spans.values()) - len(GAP) * (len(spans) - 1)

    for i in reversed(every):
        if titles[i] in table.optional and page.wraps and room() < 0:
            del spans[i]
    plot = min(WIDEST_PLOT, room() - len(GAP))
    scale = scale_of(table) if plot >= NARROWEST_PLOT else None
    is_tight = room() < 0 and page.wraps
    if is_tight:
        spans = {i: max(cell_len(titles[i]), texts[i]) for i in spans}
        fitting = (row[0].text for row in rows if cell_len(row[0].text) <= spans[0] + room())
        spans[0] = _widest([titles[0], *fitting])

    def drawn(cell: Cell, i: int, aside: int) -> str:
        shown = page.paint(cell.text, cell.tone)
        shown += page.paint(set_cell_size(f" {cell.aside}", aside), Tone.QUIET)
        padding = " " * (spans[i] - aside - cell_len(cell.text))
        return padding + shown if sides[i] == "right" else shown + padding

    parts = [drawn(Cell(titles[i]), i, 0) for i in spans]
    if scale:
        parts.append(" " * scale.cell(0, plot) + "0")
    yield page.paint(GAP.join(parts).rstrip(), Tone.QUIET)
    for line, cells in zip(table.lines, rows, strict=True):
        parts = [drawn(cells[i], i, 0 if is_tight else asides[i]) for i in spans]
        if cell_len(cells[0].text) > spans[0]:
            yield parts[0]
            parts[0] = " " * spans[0]
        if scale:
            parts.append(page.paint(interval_plot(line.change, scale, plot).rstrip(), line.tone))
        yield GAP.join(parts).rstrip()
        if is_tight and line.needs_asides:
            lost = (f"{titles[i]} {cells[i].aside}" for i in every if cells[i].aside)
            yield from page.prose(", ".join(lost), Tone.QUIET, "  ↳ ")
        yield from page.prose(line.note, Tone.QUIET, "  ↳ ")


def _widest(texts: Iterable[str]) -> int:
    return max(map(cell_len, texts), default=0)
