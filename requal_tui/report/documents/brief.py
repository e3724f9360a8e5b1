"""A result on one screen: what `compare` and `check` print without `--full`."""

from collections.abc import Iterator
from dataclasses import replace

from requal_tui import text
from requal_tui.comparison.results import OVERALL, WHOLE, Finding, OperationalRow, Row, Unit
from requal_tui.doubts import unresolved
from requal_tui.gate.criterion import UNCOVERED
from requal_tui.gate.verdicts import Verdict
from requal_tui.report.behaviour import behaviour_section
from requal_tui.report.document import Block, Document, Paragraph, Section, bullets, remark
from requal_tui.report.documents.review import reviewed_section
from requal_tui.report.documents.summary import (
    shown_notes,
    summary_document,
    title,
    verdict_paragraph,
)
from requal_tui.report.sections.four_answers import answer_blocks, blocker_blocks
from requal_tui.report.sections.gate_tables import operational_cells, slices_standing_out
from requal_tui.report.sections.score_tables import (
    CHANGE,
    change_cell,
    chosen_slices,
    gravest_on_slice,
    mix_problems,
    prompt_section,
    rate_cell,
    requirement_blocks,
    score_table,
    standing_cell,
)
from requal_tui.report.tables import Cell, Column, Line, Table, Tone, number
from requal_tui.report.wording import sentences
from requal_tui.report.wording.answers import answers_of
from requal_tui.report.wording.measures import bill_sentence, has_moved
from requal_tui.report.wording.ways import Place
from requal_tui.result import Result

SLICES_SHOWN, REQUIREMENTS_SHOWN, SLICE_MEASURES_SHOWN = 10, 2, 2


def printed_document(result: Result, place: Place | None = None, *, full: bool) -> Document:
    """Even in brief, nothing that bars a pass, or that a pass rests on, is left out."""
    if full:
        return summary_document(result, place)
    scored = result.comparison.baseline.rubric.scores
    answers = answers_of(result, place)
    # The verdict's own line says "dry run" or "gate not frozen".
    caveats = tuple(c for c in answers.caveats if not c.endswith(sentences.NOT_OF_RECORD))
    return Document(
        title(result),
        verdict_paragraph(result),
        [*answer_blocks(result, replace(answers, caveats=caveats))],
        [
            Section("", [*blocker_blocks(result)]),
            reviewed_section(result),
            Section("", [*_slices(result)]) if scored else behaviour_section(result),
            Section("", [*_what_else(result)]),
            prompt_section(result),
            Section("", [*bullets(shown_notes(result)), *map(remark, _foot(result))]),
        ],
    )


def _has_outcomes(result: Result) -> bool:
    """With several recorded metrics and no overall result, each is shown by name."""
    rubric = result.comparison.baseline.rubric
    return len(rubric.checks) > 1 and not rubric.recorded_overall


def _slices(result: Result) -> Iterator[Block]:
    rubric = result.comparison.baseline.rubric
    if _has_outcomes(result):
        yield from requirement_blocks(result.comparison.rows, rubric, result.ruling_on_row)
    if sentences.has_no_total(result):
        return
    standing = gravest_on_slice(result)
    (whole, *rows), left_out = chosen_slices(result.comparison.rows, standing, SLICES_SHOWN)
    rows = [whole, *(row for row in result.weighted if row.requirement == OVERALL), *rows]

    def name(row: Row) -> str:
        return f"{row.slice.name} ({row.mix})" if row.mix else row.slice.name

    yield score_table("slice", rows, name, standing, name_criteria=False)
    yield from [*left_out, *mix_problems(result)]


def _what_else(result: Result) -> Iterator[Block]:
    """The requirements that fell, and the measures that moved or have a limit."""
    barred = [r.criterion for r in sentences.unsettled(result) if not r.waived]
    said = {(piece, c.metric) for c in barred for piece in (c.slice, WHOLE)}
    fallen = [row for row in _fallen(result) if (row.slice, row.requirement) not in said]
    uncovered = any(criterion.name == UNCOVERED for criterion in barred)
    if uncovered and result.verdict is Verdict.FAIL:
        fallen = []  # they are named below the failures, which come first
    rows = [(_requirement_cells(r), result.ruling_on_row(r)) for r in fallen[:REQUIREMENTS_SHOWN]]
    rows += [(operational_cells(r), result.ruling_on_measure(r)) for r in _measures(result)]
    columns = [Column("what else"), *map(number, ("n", "old", "new", CHANGE))]
    gated = any(ruling for _, ruling in rows)
    lines = [
        Line([*cells, *[standing_cell(ruling)] * gated], needs_asides="[" not in cells[-1].text)
        for cells, ruling in rows
    ]
    if lines:
        yield Table([*columns, *[Column("gate")] * gated], lines)
    rest = [sentences.row_name(row) for row in fallen[REQUIREMENTS_SHOWN:]]
    if rest and not uncovered:
        yield Paragraph(f"Also fell: {text.listed(rest)}.")
    whole = (row for row in result.comparison.operational if row.slice is WHOLE)
    yield from (Paragraph(bill) for row in whole if (bill := bill_sentence(row, daily=False)))


def _fallen(result: Result) -> list[Row]:
    """Each requirement's regression once, at its largest; none where it is the score itself."""
    rubric = result.comparison.baseline.rubric
    if _has_outcomes(result) or not rubric.distinct_parts:
        return []
    rows = [r for r in result.comparison.rows if r.finding is Finding.REGRESSION]
    rows.sort(key=lambda row: row.delta.value if row.delta else 0)
    worst: dict[str, Row] = {}
    for row in rows:
        worst.setdefault(row.requirement, row)
    return [row for name, row in worst.items() if name != OVERALL]


def _requirement_cells(row: Row) -> list[Cell]:
    name, change = Cell(sentences.row_name(row)), replace(change_cell(row.delta), tone=Tone.BAD)
    return [name, Cell(row.shown_n), rate_cell(row.incumbent), rate_cell(row.candidate), change]


def _measures(result: Result) -> list[OperationalRow]:
    """Those that bar a pass are shown with their limits instead. Unless more have a limit, one
    row stands for latency, and cost stands for tokens. A FAIL leaves out those that passed."""
    whole = [row for row in result.comparison.operational if row.slice is WHOLE]
    rulings = {row: result.ruling_on_measure(row) for row in whole}
    covered = {row.unit for row in whole if rulings[row]} - {Unit.RATE}
    if any(row.unit is Unit.COST for row in whole):
        covered.add(Unit.TOKENS)
    shown = []
    for row, ruling in rulings.items():
        if ruling and ruling.verdict is Verdict.PASS:
            shown += [row] * (result.verdict is not Verdict.FAIL)
        elif not ruling and row.unit not in covered and has_moved(row):
            shown.append(row)
            covered |= {row.unit} & {Unit.MILLISECONDS}
    others = (row for row in slices_standing_out(result) if row.unit is Unit.RATE)
    unruled = [row for row in others if not result.ruling_on_measure(row)]
    return [*shown, *unruled[:SLICE_MEASURES_SHOWN]]


def _foot(result: Result) -> Iterator[str]:
    yield sentences.pairing_sentence(result)
    yield from sentences.record_sentences(result, brief=True)
    if unresolved(result.comparison.doubts):
        yield from sentences.reading_sentences(result)
        yield "--full prints the rest."
    else:
        yield f"{sentences.reading_in_brief(result)} --full prints the rest."
