"""What people's labels show, as a section of a report."""

from requal_tui import text
from requal_tui.comparison.results import OVERALL
from requal_tui.report.document import Block, Bullets, Section, remark
from requal_tui.report.sections.score_tables import SLICES_SHOWN
from requal_tui.report.tables import Cell, Column, Line, Table, number
from requal_tui.report.wording.review import corrected_change, label_sentences
from requal_tui.result import Result
from requal_tui.review.results import Corrected, ReviewedRow
from requal_tui.review.store import Mode

NET_PREFERENCE = "Net preference is the candidate's wins less its losses, in % of all the items."


def reviewed_section(result: Result) -> Section:
    if (reviewed := result.reviewed) is None:
        return Section("People's labels", [])
    blocks: list[Block] = []
    ends = [(row.delta.high, n, row) for n, row in enumerate(reviewed.by_slice) if row.delta]
    rows = [row for *_, row in sorted(ends)[:SLICES_SHOWN]]
    if rows := [reviewed.whole, *rows] if reviewed.whole.delta else rows:
        blocks.append(_table(result, rows, reviewed.mode))
        blocks += [remark(NET_PREFERENCE)] if reviewed.mode is Mode.PREFER else []
    return Section("People's labels", [*blocks, Bullets(label_sentences(reviewed))])


def _table(result: Result, rows: list[ReviewedRow], mode: Mode) -> Table:
    judged = {r.slice: r.delta for r in result.comparison.rows if r.requirement == OVERALL}
    graded = mode is Mode.GRADE
    beside = graded and any(judged.values())
    level = text.level(1 - rows[0].alpha)
    titles = ["old", "new", f"change [{level} CI]"] if graded else [f"net preference [{level} CI]"]
    lines = []
    for row in rows:
        assert row.delta
        rates = [_rate_cell(row.incumbent), _rate_cell(row.candidate)] if graded else []
        judge = judged.get(row.slice)
        cells: list[Cell | str] = [row.slice.name, f"{row.labelled:,}", *rates]
        cells += [
            corrected_change(row.delta),
            *[text.signed_points(judge.value if judge else None)] * beside,
        ]
        lines.append(Line(cells))
    columns = map(number, ["labels", *titles, *["judge"] * beside])
    return Table([Column("slice"), *columns], lines)


def _rate_cell(rate: Corrected | None) -> Cell:
    assert rate
    return Cell(text.points(rate.value), aside=text.interval(rate.low, rate.high))
