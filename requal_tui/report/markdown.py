"""Documents as GitHub-flavoured Markdown."""

import re
from collections.abc import Iterable

from requal_tui import text
from requal_tui.report.document import Block, Bullets, Command, Document, Paragraph
from requal_tui.report.tables import Cell, Table, Tone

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


def as_markdown(document: Document) -> str:
    parts = [f"# {escaped(document.title)}"]
    if document.verdict:
        parts.append(f"**{escaped(document.verdict.text)}**")
    parts += map(_block, document.summary)
    for section in document.sections:
        if section.blocks:
            parts += [f"## {escaped(section.title)}", *map(_block, section.blocks)]
    return "\n\n".join(parts)


def escaped(raw: str) -> str:
    r"""Text that Markdown shows as it is.

    >>> print(escaped("a|b <i> [x](y) de_invoices"))
    a\|b &lt;i&gt; \[x]\(y) de_invoices
    """
    plain = _MARKUP.sub(r"\\\g<0>", text.one_line(raw).strip()).translate(_ENTITIES)
    return plain.replace("@", f"@{WORD_JOINER}")


def _block(block: Block) -> str:
    match block:
        case Paragraph():
            return escaped(block.text)
        case Bullets():
            return "\n".join(f"- {escaped(item)}" for item in block.items)
        case Command():
            return f"```sh\n{text.one_line(block.line)}\n```"
        case Table():
            return _table(block)


def _table(table: Table) -> str:
    noted = any(line.note for line in table.lines)
    titles = [column.title for column in table.columns] + [table.note_title] * noted
    rules = ["--:" if column.right else ":--" for column in table.columns] + [":--"] * noted
    rows = ([*map(_cell, line.full_cells), *[escaped(line.note)] * noted] for line in table.lines)
    return "\n".join(map(_row, [list(map(escaped, titles)), rules, *rows]))


def _cell(cell: Cell) -> str:
    shown = escaped(f"{cell.text} {cell.aside}")
    return f"**{shown}**" if cell.tone is Tone.BAD else shown


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"
