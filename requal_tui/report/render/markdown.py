"""Documents as GitHub-flavoured Markdown."""

import html
import re
from bisect import bisect_left
from collections import Counter

from requal_tui import text
from requal_tui.report.document import (
    Block,
    Bullets,
    Cell,
    Document,
    Figures,
    Paragraph,
    Role,
    Scatter,
    ShellLine,
    TextTable,
    Tone,
    section,
)
from requal_tui.report.plot import scatter_text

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
LIMIT = 65_400
"""GitHub takes 65,536 characters in a comment, and a job may put a line of its own before ours."""
CUT = "**Cut to fit a GitHub comment.** The JSON result has everything."
LONGEST = 2_000
"""Of a sentence or a cell, so that no one name takes all the room."""
_RULES = {"left": ":--", "right": "--:"}


def as_markdown(document: Document) -> str:
    """Return it within `LIMIT`, with room for a final line break.

    The answers get room first, and then the criteria. The other blocks take turns, a row at a
    time, and every table has its worst rows at the top.
    """
    opening = [f"# {escaped(document.title)}"]
    if document.verdict:
        opening.append(f"**{escaped(document.verdict.text)}**")
    sections = [section("", *document.summary, role=Role.ANSWER), *document.sections]
    blocks = [(each, *_block(block)) for each in sections for block in each.blocks]
    turns = sorted(
        (each.role, position, number)
        for number, (each, _, rows) in enumerate(blocks)
        for position in range(len(rows))
    )

    def page(most: int) -> str:
        """Return it with the `most` rows that matter most. A heading is drawn only with a row."""
        kept = Counter(number for *_, number in turns[:most])
        parts, title = [*opening], ""
        for number, count in sorted(kept.items()):
            each, head, rows = blocks[number]
            if each.title != title:
                title = each.title
                parts.append(f"## {escaped(title)}")
            parts.append("\n".join(head + rows[:count]))
            if more := len(rows) - count:
                parts.append(f"*And {more:,} more, for which there is no room.*")
        return "\n\n".join([*parts, CUT] if turns[most:] else parts)

    whole = page(len(turns))
    if _size(whole) < LIMIT:
        return whole
    return page(bisect_left(range(len(turns)), LIMIT, key=lambda most: _size(page(most))) - 1)


def _size(markdown: str) -> int:
    """Return it in UTF-16 units, of which an emoji is two."""
    return len(markdown.encode("utf-16-le", "replace")) // 2


def escaped(raw: str) -> str:
    r"""Return text that Markdown shows as it is.

    >>> print(escaped("a|b <i> [x](y) de_invoices"))
    a\|b &lt;i&gt; \[x]\(y) de_invoices
    """
    plain = _MARKUP.sub(r"\\\g<0>", text.one_line(raw, LONGEST).strip())
    return html.escape(plain, quote=False).replace("@", f"@{WORD_JOINER}")


def _block(block: Block) -> tuple[list[str], list[str]]:
    """Return its head and its rows."""
    match block:
        case ShellLine() if len(block.text) > LIMIT / 4:  # a part of a command could do harm
            rows = ["*A command that is too long to show.*"]
        case ShellLine():
            rows = [f"```sh\n{text.one_line(block.text)}\n```"]
        case Paragraph():
            lead = f"**{escaped(block.lead)}** " if block.lead.strip() else ""
            rows = [lead + escaped(block.text)]
        case Bullets():
            rows = [f"- {escaped(item)}" for item in block]
        case Figures():
            rows = [
                f"- {escaped(title)}: **{escaped(cell.text)}**"
                + (cell.aside and f" · {escaped(cell.aside)}")
                for title, cell in block.items()
            ]
        case Scatter():
            rows = [f"```text\n{scatter_text(block)}\n```"]
        case TextTable():
            return _table(block)
    return [], rows


def _table(table: TextTable) -> tuple[list[str], list[str]]:
    """Return the head and the rows of a table. Any notes are a last column."""
    titles, rules = [*map(escaped, table.titles)], [_RULES[side] for side in table.sides]
    rows = [[*map(_cell, line.full_cells), escaped(line.note)] for line in table.lines]
    if any(line.note for line in table.lines):
        titles.append("note")
        rules.append(":--")
    lines = [f"| {' | '.join(row[: len(titles)])} |" for row in (titles, rules, *rows)]
    return lines[:2], lines[2:]


def _cell(cell: Cell) -> str:
    aside = f"({cell.aside})" if cell.aside[:1].isalpha() else cell.aside
    shown = escaped(f"{cell.text} {aside}")
    return f"**{shown}**" if cell.tone == Tone.BAD else shown
