"""What people's labels show, as a section of a report."""

from requal_tui import text
from requal_tui.comparison.results import OVERALL
from requal_tui.report.document import Bullets, Section, remark
from requal_tui.report.sections.score_tables import SLICES_SHOWN
from requal_tui.report.tables import Cell, Cells, table_of
from requal_tui.report.wording.review import corrected_change, label_sentences
from requal_tui.result import Result
from requal_tui.review.results import Corrected, ReviewedRow
from requal_tui.review.store import Mode

NET_PREFERENCE = "Net preference is the candidate's wins less its losses, in % of all the items."


def reviewed_section(result: Result) -> Section:
    if (reviewed := result.reviewed) is None:
        return Section("People's labels", [])
    worst = sorted(reviewed.by_slice, key=lambda row: row.delta.high if row.delta else 2)
    judged = {r.slice: r.change for r in result.comparison.rows if r.requirement == OVERALL}
    level = f"[{text.level(1 - reviewed.whole.alpha)} CI]"

    def cells(row: ReviewedRow, delta: Corrected) -> Cells:
        found: Cells = {"slice": row.slice.name, "labels": row.labelled}
        if not (row.incumbent and row.candidate):
            return {**found, f"net preference {level}": corrected_change(delta)}
        rates = {"old": _rate_cell(row.incumbent), "new": _rate_cell(row.candidate)}
        judge = {"judge": text.signed_points(judged.get(row.slice))} if judged else {}
        return {**found, **rates, f"change {level}": corrected_change(delta), **judge}

    table = table_of(cells(r, r.delta) for r in (reviewed.whole, *worst[:SLICES_SHOWN]) if r.delta)
    key = [remark(NET_PREFERENCE)] if table and reviewed.mode is Mode.PREFER else []
    return Section("People's labels", [*table, *key, Bullets(label_sentences(reviewed))])


def _rate_cell(rate: Corrected) -> Cell:
    return Cell(text.points(rate.value), aside=text.interval(rate.low, rate.high))
