"""Documents as GitHub-flavoured Markdown."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import IntEnum, auto

from requal_tui import text
from requal_tui.report.document import Block, Bullets, Command, Document, Paragraph, Role, Section
from requal_tui.report.scatter import Scatter, scatter_rows
from requal_tui.report.tables import Cell, Figures, Table, Tone

_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})
_MARKUP = re.compile(
    r"[\\`*|~$#]"
    r"|(?<![^\W_])_|_(?![^\W_])"  # within a word, an underscore is plain
    r"|\[(?![−+?\d][−+?\d.,% ms]*(, [−+?\d.,% ms]+| CI)\](?![(\[:]))"  # so is an interval
    r"|(?<=\])[(\[:]"
    r"|:(?=//)|(?<=www)\."  # a bare address would be a link
    r"|^[-+=](?=[-=]* |[-=]*$)|(?<=^\d)[.)](?= |$)|(?<=^\d\d)[.)](?= |$)",
    re.IGNORECASE,
)
WORD_JOINER = "&#8288;"
"""After an @, it keeps a name from notifying somebody or becoming an address."""
LIMIT = 65_536
"""The characters that GitHub takes in a comment."""
CUT = "**Cut to fit a GitHub comment.** The JSON result has everything."
LONGEST_CELL, LONGEST_SENTENCE = 200, 1000
"""Of a document that has to be cut."""
FIRST_ROWS = 12
GRAVE = (Tone.BAD, Tone.OPEN)


class _Need(IntEnum):
    """The order in which rows get room."""

    SUMMARY = auto()
    BARS_A_PASS = auto()
    OPENS_A_BLOCK = auto()
    BAD_NEWS = auto()
    REST = auto()


@dataclass(frozen=True, slots=True)
class _Part:
    """A block as Markdown. Its heading and its head are drawn only with a row."""

    heading: str
    head: list[str]
    rows: list[tuple[_Need, str]]


def as_markdown(document: Document) -> str:
    """Within `LIMIT`, with room for a final line break."""
    whole = _joined((part, [row for _, row in part.rows]) for part in _parts(document, cut=False))
    return whole if _size(whole) < LIMIT else _fitted(list(_parts(document, cut=True)))


def _size(markdown: str) -> int:
    """In UTF-16 units, of which an emoji is two."""
    return len(markdown.encode("utf-16-le", "replace")) // 2


def _fitted(parts: list[_Part]) -> str:
    room = LIMIT - len(CUT) - 3
    kept: list[dict[int, str]] = [{} for _ in parts]
    for _, position, number, row in sorted(
        (need, position, number, row)
        for number, part in enumerate(parts)
        for position, (need, row) in enumerate(part.rows)
    ):
        part = parts[number]
        frame = [] if kept[number] else [part.heading, *part.head, _left_out(len(part.rows))]
        room -= _size(row) + 1 + sum(_size(line) + 3 for line in frame)
        if room < 0:
            break
        kept[number][position] = row
    shown = [[rows[position] for position in sorted(rows)] for rows in kept]
    return _joined(zip(parts, shown, strict=True)) + f"\n\n{CUT}"


def _joined(shown: Iterable[tuple[_Part, list[str]]]) -> str:
    blocks, heading = [], ""
    for part, rows in shown:
        if not rows and part.rows:
            continue
        if part.heading != heading:
            blocks.append(heading := part.heading)
        blocks.append("\n".join([*part.head, *rows]))
        if len(rows) < len(part.rows):
            blocks.append(_left_out(len(part.rows) - len(rows)))
    return "\n\n".join(blocks)


def _left_out(rows: int) -> str:
    return f"*And {rows:,} more, for which there is no room.*"


def _parts(document: Document, *, cut: bool) -> Iterator[_Part]:
    longest = LONGEST_SENTENCE if cut else None
    yield _Part("", [], [(_Need.SUMMARY, f"# {escaped(document.title, longest)}")])
    if document.verdict:
        yield _Part("", [], [(_Need.SUMMARY, f"**{escaped(document.verdict.text, longest)}**")])
    for block in document.summary:
        head, rows = _block(block, cut=cut)
        yield _Part("", head, [(_Need.SUMMARY, row) for _, row in rows])
    for section in document.sections:
        for block in section.blocks:
            head, rows = _block(block, cut=cut)
            needs = [(_need(section, n, grave=grave), row) for n, (grave, row) in enumerate(rows)]
            yield _Part(f"## {escaped(section.title, longest)}", head, needs)


def _need(section: Section, position: int, *, grave: bool) -> _Need:
    if section.role is Role.ANSWER:
        return _Need.SUMMARY
    if grave and section.role is Role.CRITERIA:
        return _Need.BARS_A_PASS
    if position < FIRST_ROWS:
        return _Need.OPENS_A_BLOCK
    return _Need.BAD_NEWS if grave else _Need.REST


def escaped(raw: str, longest: int | None = None) -> str:
    r"""Text that Markdown shows as it is.

    >>> print(escaped("a|b <i> [x](y) de_invoices"))
    a\|b &lt;i&gt; \[x]\(y) de_invoices
    """
    plain = _MARKUP.sub(r"\\\g<0>", text.one_line(raw, longest).strip()).translate(_ENTITIES)
    return plain.replace("@", f"@{WORD_JOINER}")


def _block(block: Block, *, cut: bool) -> tuple[list[str], list[tuple[bool, str]]]:
    """Its head, and each row with whether it is bad news."""
    longest = LONGEST_SENTENCE if cut else None
    match block:
        case Paragraph():
            lead = f"**{escaped(block.lead, longest)}** " if block.lead.strip() else ""
            return [], [(block.tone in GRAVE, lead + escaped(block.text, longest))]
        case Bullets():
            return [], [(False, f"- {escaped(item, longest)}") for item in block.items]
        case Command():
            if longest and len(block.line) > longest:  # a part of a command could do harm
                return [], [(False, "*A command that is too long to show.*")]
            return [], [(False, f"```sh\n{text.one_line(block.line)}\n```")]
        case Figures():
            figures = zip(block.columns, block.lines[0].full_cells, strict=True)
            return [], [(False, _figure(column.title, cell, longest)) for column, cell in figures]
        case Table():
            return _table(block, LONGEST_CELL if cut else None)
        case Scatter():  # letters and numbers only, so there is nothing to escape
            rows = ("".join(piece for piece, _ in row) for row in scatter_rows(block, 56, 12))
            return [], [(False, "\n".join(["```text", *map(str.rstrip, rows), "```"]))]


def _figure(title: str, cell: Cell, longest: int | None) -> str:
    aside = f" · {escaped(cell.aside, longest)}" if cell.aside else ""
    return f"- {escaped(title, longest)}: **{escaped(cell.text, longest)}**{aside}"


def _table(table: Table, longest: int | None) -> tuple[list[str], list[tuple[bool, str]]]:
    noted = any(line.note for line in table.lines)
    titles = [column.title for column in table.columns] + ["note"] * noted
    rules = ["--:" if column.right else ":--" for column in table.columns] + [":--"] * noted
    rows = []
    for line in table.lines:
        cells = [*line.full_cells, *[Cell(line.note)] * noted]
        grave = any(cell.tone in GRAVE for cell in cells)
        rows.append((grave, _row(_cell(cell, longest) for cell in cells)))
    return [_row(escaped(title, longest) for title in titles), _row(rules)], rows


def _cell(cell: Cell, longest: int | None) -> str:
    aside = f"({cell.aside})" if cell.aside[:1].isalpha() else cell.aside
    shown = escaped(f"{cell.text} {aside}", longest)
    return f"**{shown}**" if cell.tone is Tone.BAD else shown


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"
