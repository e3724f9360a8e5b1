"""The changes that a report's first page plots, each with the limit that it was judged against."""

from collections.abc import Mapping, Sequence

from requal_tui import text
from requal_tui.comparison.results import OVERALL, WHOLE, Row
from requal_tui.gate.kinds import DROP
from requal_tui.gate.verdicts import Ruling, gravity
from requal_tui.report.document import Block, remark
from requal_tui.report.outline.entries import Urgency
from requal_tui.report.sections.score_tables import (
    change_cell,
    finding_tone,
    is_drop,
    standing_cell,
)
from requal_tui.report.tables import Cell, Column, Line, Plot, number
from requal_tui.report.wording.sentences import finding_word
from requal_tui.result import Result

Change = tuple[Row, Ruling | None]


def changes_of(result: Result) -> list[Change]:
    """The total, then the gravest: by people's labels, where those are the best evidence."""
    drops = (ruling for ruling in result.rulings if ruling.criterion.kind is DROP)
    limits = {(ruling.criterion.slice, ruling.criterion.metric): ruling for ruling in drops}
    changes = []
    for row in result.labels[0].rows() if _on_labels(result) else result.comparison.rows:
        ruling = limits.get((row.slice, row.requirement))
        fell = row.slice is WHOLE and is_drop(row) and not limits
        if ruling or fell or row.requirement == OVERALL:
            changes.append((row, ruling))

    def order(change: Change) -> tuple[int, float]:
        row, ruling = change
        unruled = Urgency.HARM if is_drop(row) else len(Urgency)
        return gravity(ruling) if ruling else unruled, row.change

    return [*changes[:1], *sorted(changes[1:], key=order)]


def _on_labels(result: Result) -> bool:
    return result.on_labels if result.judgement else bool(result.labels and result.labels[0].rows())


def plot_blocks(results: Mapping[str, Result], most: int) -> tuple[list[Block], Sequence[Ruling]]:
    """The plot of each one's first changes with its key, and the rulings that it shows.

    Each result's key goes before its rows' names.
    """
    lines, limits, drawn = [], [], []
    for whose, result in results.items():
        for row, ruling in changes_of(result)[:most]:
            found = ruling.evidence.estimate if ruling else row.delta
            limit = -ruling.criterion.limit if ruling else None
            is_weighted = ruling and row.slice is WHOLE and result.comparison.weights.name
            name = whose + row.words + (", weighted" if is_weighted else "")
            standing = Cell(finding_word(row), finding_tone(row))
            standing = standing_cell(ruling, result) if ruling else standing
            bound = "none" if limit is None else text.signed_points(limit)
            cells = name, change_cell(found), f"{row.n:,}", bound, standing
            lines.append(Line(cells, change=found, tone=standing.tone))
            limits.append(limit)
            drawn += [ruling] if ruling else []
    if not any(line.change for line in lines):
        return [], []
    columns = [Column("score on"), *map(number, ("change", "n", "limit")), Column("result")]
    by = ", by people's labels" if any(map(_on_labels, results.values())) else ""
    key = f"The gravest changes, in points{by}, each with its interval."
    if drawn:
        key += " To pass, the whole interval must be better than the limit."
    return [Plot(columns, lines, limits=limits), remark(key)], drawn
