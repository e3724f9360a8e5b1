"""The tables of criteria and of operational measures."""

from collections.abc import Sequence

from requal_tui import text
from requal_tui.comparison.results import WHOLE, Estimate, OperationalRow, Unit
from requal_tui.gate.judge import Judgement
from requal_tui.gate.verdicts import Ruling, Verdict, gravity
from requal_tui.report.document import Block, Paragraph, Section, remark
from requal_tui.report.sections.score_tables import CHANGE, standing_cell
from requal_tui.report.tables import Cell, Column, Line, Table, Tone, number
from requal_tui.report.wording.measures import (
    bill_sentence,
    measure_change,
    measure_interval,
    measure_label,
    measure_value,
)
from requal_tui.report.wording.sentences import proviso_sentence
from requal_tui.result import Result

MEASURES_SHOWN = 10
FEW_CRITERIA, CRITERIA_SHOWN = 60, 20
"""With more than a few, those on slices that pass or merely lack items are mostly just counted."""


def criteria_section(judgement: Judgement | None, *, keys: bool = False) -> Section:
    """With `keys`, those that can be accepted give the name that `--criterion` takes."""
    if judgement is None:
        return Section("Criteria", [])
    rulings = sorted(judgement.rulings, key=gravity)
    most = FEW_CRITERIA if len(rulings) <= FEW_CRITERIA else CRITERIA_SHOWN
    shown, rest = rulings[:most], list[Ruling]()
    for ruling in rulings[most:]:
        grave = ruling.verdict is Verdict.FAIL or ruling.suspect or ruling.accepted
        (shown if grave or ruling.criterion.slice is WHOLE else rest).append(ruling)
    columns = [
        Column("criterion"),
        number(f"found [{text.level(judgement.confidence)} CI]"),
        number("n"),
        Column("gate"),
    ]
    table = Table(columns, [_criterion_line(r, keys=keys) for r in shown], "why, and what next")
    if all(ruling.criterion.is_built_in for ruling in rulings):
        lines = [Line([str(r.criterion), standing_cell(r)], r.way_out or "") for r in rulings]
        table = Table([columns[0], columns[-1]], lines)
    blocks: list[Block] = [table, *_unlisted(rest)]
    blocks += _provisos(shown)
    if judgement.is_stricter:
        blocks.append(remark("These intervals are wider, as looks and candidates share the error."))
    if judgement.weighting:
        blocks.append(remark(f"The whole set's criteria are weighted: {judgement.weighting}."))
    return Section("Criteria", blocks)


def _criterion_line(ruling: Ruling, *, keys: bool) -> Line:
    criterion = ruling.criterion
    note = "; ".join(filter(None, (ruling.cause, ruling.way_out)))
    if keys and ruling.holds_open:
        note += f" (--criterion {criterion.name})"
    found = ("", "") if criterion.is_built_in else (ruling.measured, f"{ruling.evidence.n:,}")
    return Line([str(criterion), *found, standing_cell(ruling)], note)


def _provisos(rulings: Sequence[Ruling]) -> list[Block]:
    return [Paragraph(proviso_sentence(r)) for r in rulings if r.proviso]


def _unlisted(rulings: Sequence[Ruling]) -> list[Block]:
    if not rulings:
        return []
    counts = {
        "inconclusive and barring a pass": sum(r.holds_open for r in rulings),
        "inconclusive but watched only": sum(r.waived for r in rulings),
        "passing": sum(r.verdict is Verdict.PASS for r in rulings),
    }
    kinds = "; ".join(f"{n:,} {kind}" for kind, n in counts.items() if n)
    tone = Tone.OPEN if any(r.holds_open for r in rulings) else Tone.QUIET
    return [Paragraph(f"Per-slice criteria left out: {kinds}.", tone)]


def operational_section(result: Result) -> Section:
    """The whole set's rows; a slice's where the gate rules on it or it is clearly worse
    than the whole set."""
    rows, most = result.comparison.operational, MEASURES_SHOWN
    whole = {row.metric: row for row in rows if row.slice is WHOLE}

    def is_ruled(row: OperationalRow) -> bool:
        ruling = None if row.slice is WHOLE else result.ruling_on_measure(row)
        return bool(
            ruling and (ruling.verdict is Verdict.FAIL or not ruling.criterion.default_keys)
        )

    worse = [row for row in slices_standing_out(result) if not is_ruled(row)]
    shown = [*whole.values(), *filter(is_ruled, rows), *worse[:most]]
    title = "Latency, cost and reliability"
    if not shown:
        return Section(title, [])
    standings = [standing_cell(result.ruling_on_measure(row)) for row in shown]
    gated = any(cell.text for cell in standings)
    columns = [Column("measure"), *map(number, ("n", "old", "new", CHANGE))]
    lines = [
        Line(
            [*operational_cells(row), *([standing] if gated else [])],
            needs_asides=row.delta is None or row.delta.low is None,
        )
        for row, standing in zip(shown, standings, strict=True)
    ]
    blocks: list[Block] = [Table([*columns, *([Column("gate")] if gated else [])], lines)]
    blocks += [Paragraph(bill) for row in whole.values() if (bill := bill_sentence(row))]
    if rest := len(worse[most:]):
        blocks.append(remark(f"Left out: {rest:,} more where a slice is worse than the whole set."))
    return Section(title, blocks)


def slices_standing_out(result: Result) -> list[OperationalRow]:
    """The largest slices first."""
    rows = result.comparison.operational
    whole = {row.metric: row for row in rows if row.slice is WHOLE}
    worse = (r for r in rows if r.slice is not WHOLE and _stands_out(r, whole.get(r.metric)))
    return sorted(worse, key=lambda row: -row.n)


def _stands_out(row: OperationalRow, whole: OperationalRow | None) -> bool:
    """It clearly rose, and by clearly more than on the whole set."""
    if row.delta is None or whole is None or whole.delta is None:
        return False
    low = row.delta.low
    if row.unit is Unit.MILLISECONDS and row.candidate and row.incumbent:
        ends = row.candidate.low, row.incumbent.high
        low = None if ends[0] is None or ends[1] is None else ends[0] - ends[1]
    return low is not None and low > max(0.0, whole.delta.value) + 1e-9


def operational_cells(row: OperationalRow) -> list[Cell]:
    def side(estimate: Estimate | None) -> Cell:
        return Cell(measure_value(estimate, row.unit), aside=measure_interval(estimate, row.unit))

    where = "" if row.slice is WHOLE else f" in {row.slice.name}"
    return [
        Cell(measure_label(row.metric) + where),
        Cell(f"{row.n:,}"),
        side(row.incumbent),
        side(row.candidate),
        Cell(measure_change(row)),
    ]
