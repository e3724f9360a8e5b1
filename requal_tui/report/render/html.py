"""Documents as one HTML file, with no script and nothing to fetch."""

import html
from collections.abc import Iterator
from importlib.resources import files

from requal_tui import text
from requal_tui.comparison.results import Estimate
from requal_tui.report.document import Block, Bullets, Command, Document, Paragraph, Section
from requal_tui.report.plot import Scale
from requal_tui.report.render.html_plot import axis, track
from requal_tui.report.scatter import Scatter, scatter_svg
from requal_tui.report.tables import Cell, Figures, Plot, Table

POLICY = "default-src 'none'; style-src 'unsafe-inline'"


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
    opening = f'<section class="{section.role}">'
    heading = f"<h2>{_escaped(section.title)}</h2>"
    return "\n".join([opening, heading, *map(_block, section.blocks), "</section>"])


def _block(block: Block) -> str:
    match block:
        case Paragraph():
            lead = f"<b>{_escaped(block.lead.strip())}</b> " if block.lead.strip() else ""
            return f'<p class="{block.tone}">{lead}{_escaped(block.text)}</p>'
        case Bullets():
            return f"<ul>{''.join(f'<li>{_escaped(item)}</li>' for item in block.items)}</ul>"
        case Command():
            return f"<pre>{_escaped(block.line)}</pre>"
        case Figures():
            return _figures(block)
        case Plot():
            return "\n".join(_plot(block))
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
    return f'<td class="{side} {cell.tone}" data-title="{title}">{_with_aside(cell)}</td>'


def _with_aside(cell: Cell) -> str:
    return _escaped(cell.text) + (f" <small>{_escaped(cell.aside)}</small>" if cell.aside else "")


def _figures(figures: Figures) -> str:
    tiles = (
        f"<div><dt>{_escaped(column.title)}</dt>"
        f'<dd class="{cell.tone}">{_with_aside(cell)}</dd></div>'
        for column, cell in zip(figures.columns, figures.lines[0].full_cells, strict=True)
    )
    return f'<dl class="figures">{"".join(tiles)}</dl>'


def _plot(plot: Plot) -> Iterator[str]:
    limits = [Estimate(limit, limit, limit) for limit in plot.limits if limit is not None]
    scale = Scale.of([*(line.change for line in plot.lines), *limits])
    yield '<div class="plot">'
    for line, limit in zip(plot.lines, plot.limits, strict=True):
        name, change, n, bound, standing = map(_with_aside, line.full_cells)
        against = "" if limit is None else f"limit {bound}, "
        yield (
            f'<div class="row {line.tone}"><span class="name">{name}</span>'
            f"{track(line.change, limit, scale)}"
            f'<span class="found">{change} <small>{against}n={n}</small></span>'
            f'<span class="standing">{standing}</span></div>'
        )
    yield f'<div class="row">{axis(scale, limited=bool(limits))}</div></div>'
