"""Documents as one HTML file, with no script and nothing to fetch."""

import html
from collections.abc import Iterator
from importlib.resources import files

from requal_tui import text
from requal_tui.report.document import (
    Block,
    Bullets,
    Cell,
    Document,
    Figures,
    Line,
    Paragraph,
    Plot,
    Scatter,
    ShellLine,
    TextTable,
    blocks_of,
)
from requal_tui.report.plot import Scale, scale_of, scatter_text

POLICY = "default-src 'none'; style-src 'unsafe-inline'"
STEPS = (0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1)
MOST_TICKS = 6


def as_html(document: Document) -> str:
    """Return the document as one page, with its styles."""
    style = files(__package__).joinpath("report.css").read_text(encoding="utf-8")
    parts = [
        '<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">',
        f'<meta http-equiv="Content-Security-Policy" content="{POLICY}">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{_escaped(document.title)}</title>\n<style>\n{style}</style>\n</head>\n<body>",
        *_body(document),
        "</body>\n</html>",
    ]
    return "\n".join(parts)


def for_a_notebook(document: Document) -> str:
    """Return the body alone, unstyled. The classes stop MathJax from reading `$` as a formula."""
    return "\n".join(['<div class="tex2jax_ignore mathjax_ignore">', *_body(document), "</div>"])


def _body(document: Document) -> Iterator[str]:
    """Yield the header, and then each section that has blocks."""
    yield f"<header>\n<h1>{_escaped(document.title)}</h1>"
    if verdict := document.verdict:
        yield f'<p class="verdict {verdict.tone}">{_escaped(verdict.text)}</p>'
    yield from map(_block, blocks_of(document.summary))
    yield "</header>"
    for section in document.sections:
        if section.blocks:
            yield f'<section class="{section.role.name.lower()}">'
            yield f"<h2>{_escaped(section.title)}</h2>"
            yield from map(_block, section.blocks)
            yield "</section>"


def _escaped(raw: str) -> str:
    return html.escape(text.one_line(raw))


def _block(block: Block) -> str:
    match block:
        case ShellLine():
            return f"<pre>{_escaped(block.text)}</pre>"
        case Paragraph():
            lead = f"<b>{_escaped(block.lead.strip())}</b> " if block.lead.strip() else ""
            return f'<p class="{block.tone}">{lead}{_escaped(block.text)}</p>'
        case Bullets():
            return f"<ul>{''.join(f'<li>{_escaped(item)}</li>' for item in block)}</ul>"
        case Figures():
            tiles = "".join(
                f'<div><dt>{_escaped(title)}</dt><dd class="{cell.tone}">{_cell(cell)}</dd></div>'
                for title, cell in block.items()
            )
            return f'<dl class="figures">{tiles}</dl>'
        case Plot() if scale := scale_of(block):
            return "\n".join(_plot(block, scale))
        case TextTable():
            return "\n".join(_table(block))
        case Scatter():
            return f'<pre class="scatter">{scatter_text(block)}</pre>'


def _table(table: TextTable) -> Iterator[str]:
    sides, titles = table.sides, [*map(_escaped, table.titles)]
    heads = "".join(map('<th scope="col" class="{}">{}</th>'.format, sides, titles))
    yield f'<div class="scroll"><table><thead><tr>{heads}</tr></thead>'
    for line in table.lines:
        cells = "".join(
            f'<td class="{side} {cell.tone}" data-title="{title}">{_cell(cell)}</td>'
            for cell, side, title in zip(line.full_cells, sides, titles, strict=True)
        )
        note = f'<tr><td class="note" colspan="{len(sides)}">↳ {_escaped(line.note)}</td></tr>'
        yield f"<tbody><tr>{cells}</tr>{note if line.note else ''}</tbody>"
    yield "</table></div>"


def _cell(cell: Cell) -> str:
    return _escaped(cell.text) + (f" <small>{_escaped(cell.aside)}</small>" if cell.aside else "")


def _plot(plot: Plot, scale: Scale) -> Iterator[str]:
    """Yield a row for each change, and then the axis."""
    yield '<div class="plot">'
    for line in plot.lines:
        name, change, n, bound, standing = map(_cell, line.full_cells)
        against = "" if line.limit is None else f"limit {bound}, "
        yield (
            f'<div class="row {line.tone}"><span class="name">{name}</span>'
            f"{_track(line, scale)}"
            f'<span class="found">{change} <small>{against}n={n}</small></span>'
            f'<span class="standing">{standing}</span></div>'
        )
    key = "shaded: past the limit" if any(line.limit is not None for line in plot.lines) else ""
    labels = "".join(
        f'<text class="tick" x="{_x(tick, scale)}" y="13">{text.signed_points(tick)}</text>'
        for tick in _ticks(scale)
    )
    yield (
        f'<div class="row"><div class="axis"><svg aria-hidden="true">{labels}</svg><small>'
        f"<span>← worse</span><span>{key}</span><span>better →</span></small></div></div></div>"
    )


def _track(line: Line, scale: Scale) -> str:
    """Return one row: the shaded ground beyond its limit, the grid, and the interval."""
    marks = [_upright("grid" if tick else "zero", _x(tick, scale)) for tick in _ticks(scale)]
    if line.limit is not None:
        edge = _x(line.limit, scale)
        marks += [f'<rect y="12%" width="{edge}" height="76%"/>', _upright("limit", edge, 12)]
    if change := line.change:
        low, high = (_x(end, scale) for end in scale.ends(change))
        marks.append(
            f'<g><line x1="{low}" x2="{high}" y1="50%" y2="50%"/>'
            f'<circle cx="{_x(change.value, scale)}" cy="50%" r="4"/></g>'
        )
    return f'<svg class="track" aria-hidden="true">{"".join(marks)}</svg>'


def _upright(kind: str, x: str, inset: int = 0) -> str:
    return f'<line class="{kind}" x1="{x}" x2="{x}" y1="{inset}%" y2="{100 - inset}%"/>'


def _x(value: float, scale: Scale) -> str:
    """Return its place across as a percentage, so that the plot fits any page."""
    return f"{6 + 89 * scale.place(value):.2f}%"


def _ticks(scale: Scale) -> Iterator[float]:
    """Return round values along the scale, with 0 among them."""
    span = scale.high - scale.low
    step = next((step for step in STEPS if span <= MOST_TICKS * step), span)
    ticks = (round(step * k, 9) for k in range(-MOST_TICKS, MOST_TICKS + 1))
    return (tick for tick in ticks if scale.low <= tick <= scale.high)
