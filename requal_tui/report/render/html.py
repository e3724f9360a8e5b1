"""Documents as one HTML file, with no script and nothing to fetch."""

import html
import math
from collections.abc import Iterator
from importlib.resources import files

from requal_tui import text
from requal_tui.report.document import Block, Bullets, Command, Document, Paragraph, Section
from requal_tui.report.plot import Scale
from requal_tui.report.scatter import Scatter, scatter_svg
from requal_tui.report.tables import Cell, Table

POLICY = "default-src 'none'; style-src 'unsafe-inline'"
PLOTTED_ROWS = 26
ROW_PIXELS, AXIS_PIXELS = 40, 44
LONGEST_LABEL = 22


def as_html(document: Document) -> str:
    title, verdict = _escaped(document.title), document.verdict
    style = files(__package__).joinpath("report.css").read_text(encoding="utf-8")
    parts = [
        '<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">',
        f'<meta http-equiv="Content-Security-Policy" content="{POLICY}">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{title}</title>\n<style>\n{style}</style>\n</head>\n<body>\n<header>",
        f"<h1>{title}</h1>",
        f'<p class="verdict {verdict.tone}">{_escaped(verdict.text)}</p>' if verdict else "",
        *map(_block, document.summary),
        "</header>",
        *(_section(section) for section in document.sections if section.blocks),
        "</body>\n</html>",
    ]
    return "\n".join(parts)


def _escaped(raw: str) -> str:
    return html.escape(text.one_line(raw))


def _section(section: Section) -> str:
    tables = [block for block in section.blocks if isinstance(block, Table) and section.plotted]
    parts = [*map(_plot, tables), *map(_block, section.blocks)]
    return "\n".join(["<section>", f"<h2>{_escaped(section.title)}</h2>", *parts, "</section>"])


def _block(block: Block) -> str:
    match block:
        case Paragraph():
            return f'<p class="{block.tone}">{_escaped(block.text)}</p>'
        case Bullets():
            return f"<ul>{''.join(f'<li>{_escaped(item)}</li>' for item in block.items)}</ul>"
        case Command():
            return f"<pre>{_escaped(block.line)}</pre>"
        case Table():
            return "\n".join(_table(block))
        case Scatter():
            return scatter_svg(block)


def _table(table: Table) -> Iterator[str]:
    sides = ["right" if column.right else "left" for column in table.columns]
    titles = [_escaped(column.title) for column in table.columns]
    heads = "".join(map('<th scope="col" class="{}">{}</th>'.format, sides, titles))
    yield f'<div class="scroll"><table><thead><tr>{heads}</tr></thead>'
    for line in table.lines:
        cells = "".join(map(_cell, line.full_cells, sides, titles))
        note = f'<tr><td class="note" colspan="{len(sides)}">↳ {_escaped(line.note)}</td></tr>'
        yield f"<tbody><tr>{cells}</tr>{note if line.note else ''}</tbody>"
    yield "</table></div>"


def _cell(cell: Cell, side: str, title: str) -> str:
    aside = f" <small>{_escaped(cell.aside)}</small>" if cell.aside else ""
    return f'<td class="{side} {cell.tone}" data-title="{title}">{_escaped(cell.text)}{aside}</td>'


def _plot(table: Table) -> str:
    """Positions across are percentages, so the plot fits any page while its text keeps its size."""
    plotted = [(line, line.change) for line in table.lines if line.change]
    shown = plotted[:PLOTTED_ROWS]
    if not shown:
        return ""
    scale = Scale.of(change for _, change in shown)
    bottom = ROW_PIXELS * len(shown)

    def x(value: float) -> str:
        return f"{4 + 92 * scale.place(value):.2f}%"

    marks = []
    for tick in _ticks(scale):
        label = f"{100 * tick:+.4g}".replace("-", text.MINUS) if tick else "0"
        marks += [
            f'<line class="{"grid" if tick else "zero"}" x1="{x(tick)}" x2="{x(tick)}" y1="0" '
            f'y2="{bottom}"/>',
            f'<text class="tick" x="{x(tick)}" y="{bottom + 16}">{label}</text>',
        ]
    for position, (line, change) in enumerate(shown):
        y, (low, high) = ROW_PIXELS * position + 28, scale.ends(change)
        name = html.escape(text.one_line(line.full_cells[0].text, LONGEST_LABEL))
        marks += [
            f'<line class="grid" x2="100%" y1="{y + 12}" y2="{y + 12}"/>',
            f'<g class="{line.tone}"><text y="{y - 11}">{name}</text>',
            f'<text class="figure" x="100%" y="{y - 11}">'
            f"{text.change(change.value, change.low, change.high)}</text>",
            f'<line x1="{x(low)}" x2="{x(high)}" y1="{y}" y2="{y}"/>',
            f'<circle cx="{x(change.value)}" cy="{y}" r="4.5"/></g>',
        ]
    cut = f"; the first {len(shown)} rows" if len(plotted) > len(shown) else ""
    caption = f"Change in points, with its 95% interval{cut}"
    marks.append(f'<text class="tick" x="50%" y="{bottom + 34}">{caption}</text>')
    opening = (
        f'<svg width="100%" height="{bottom + AXIS_PIXELS}" role="img" aria-label="{caption}">'
    )
    return "\n".join([opening, *marks, "</svg>"])


def _ticks(scale: Scale) -> list[float]:
    steps = (0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5)
    step = next(step for step in steps if scale.high - scale.low <= 8 * step)
    return [step * i for i in range(math.ceil(scale.low / step), math.floor(scale.high / step) + 1)]
