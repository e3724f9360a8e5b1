"""The tables of scores: by slice, by requirement, by traffic mix and by prompt."""

from collections.abc import Callable, Sequence

from requal_tui import text
from requal_tui.comparison.results import OVERALL, WHOLE, Estimate, Finding, Rate, Row, Slice
from requal_tui.comparison.scores.scoring import Rubric
from requal_tui.gate.verdicts import Ruling, Verdict, gravity
from requal_tui.report.document import VERDICT_TONES, Block, Paragraph, Section, remark
from requal_tui.report.tables import Cell, Column, Line, Table, Tone, number
from requal_tui.report.wording.sentences import finding_word, row_name, unsettled, worst_first
from requal_tui.result import Result

RulingOf = Callable[[Row], Ruling | None]
Sides = tuple[str, str]
SIDES = ("old", "new")
CHANGE = "change [95% CI]"
SLICES_SHOWN = 25
"""Of the slices that raise no concern. Those that do are all shown."""


def rate_cell(rate: Rate | None) -> Cell:
    if rate is None:
        return Cell(text.ABSENT)
    return Cell(text.points(rate.rate), aside=text.interval(rate.low, rate.high))


def change_cell(delta: Estimate | None) -> Cell:
    return Cell(text.change(delta.value, delta.low, delta.high) if delta else text.ABSENT)


def finding_tone(row: Row) -> Tone:
    if row.suspect or row.delta is None:
        return Tone.OPEN
    tones = {Finding.REGRESSION: Tone.BAD, Finding.IMPROVEMENT: Tone.GOOD}
    return tones.get(row.finding or Finding.INCONCLUSIVE, Tone.PLAIN)


def standing_cell(ruling: Ruling | None) -> Cell:
    return Cell(ruling.standing, VERDICT_TONES[ruling.verdict]) if ruling else Cell("")


def is_drop(row: Row) -> bool:
    return row.finding is Finding.REGRESSION or row.suspect


def score_table(
    subject: str,
    rows: Sequence[Row],
    name: Callable[[Row], str],
    ruling: RulingOf = lambda row: None,
    sides: Sides = SIDES,
    *,
    name_criteria: bool = True,
) -> Table:
    """A row that has no ruling shows its finding in the ruling's place."""
    rulings = [ruling(row) for row in rows]
    clustered = any(row.units < row.n for row in rows)
    columns = [
        Column(subject),
        number("n"),
        *([number("clusters")] if clustered else []),
        *map(number, (*sides, CHANGE)),
        Column("gate" if all(rulings) else "gate or finding" if any(rulings) else "finding"),
    ]
    lines = []
    for row, ruled in zip(rows, rulings, strict=True):
        tone = finding_tone(row)
        standing = standing_cell(ruled) if ruled else Cell(finding_word(row), tone)
        cells: list[Cell | str] = [
            name(row),
            row.shown_n,
            *([f"{row.units:,}"] if clustered else []),
            rate_cell(row.incumbent),
            rate_cell(row.candidate),
            change_cell(row.delta),
            standing,
        ]
        note = _note(row, ruled, name_criteria=name_criteria)
        lines.append(Line(cells, note, row.delta, tone, needs_asides=not row.delta))
    return Table(columns, lines)


def _note(row: Row, ruling: Ruling | None, *, name_criteria: bool) -> str:
    """What a row's standing leaves unsaid."""
    if ruling is None:
        return ""
    on_score = ruling.criterion.metric == row.requirement and ruling.criterion.is_test
    said = [f"gate: {ruling.criterion.asks}"] if name_criteria and not on_score else []
    if row.finding is Finding.REGRESSION and not (on_score and ruling.verdict is Verdict.FAIL):
        within = on_score and ruling.verdict is Verdict.PASS
        said.append("a regression, though within its limit" if within else "a regression")
    return "; ".join(said)


def _chosen(
    rows: Sequence[Row], concerning: Callable[[Row], bool], most: int = SLICES_SHOWN
) -> tuple[list[Row], list[Block]]:
    """The first of `rows` and every one of concern, with a word on the rest."""
    shown = [row for place, row in enumerate(rows) if place <= most or concerning(row)]
    if len(shown) == len(rows):
        return shown, []
    rest = text.counted(len(rows) - len(shown), "more slice")
    return shown, [remark(f"Left out: {rest}, none a regression.")]


def gravest_on_slice(result: Result) -> RulingOf:
    """A slice stands as its gravest criterion does, be that on its score or on anything else."""
    gravest: dict[Slice, Ruling] = {}
    for ruling in unsettled(result):
        gravest.setdefault(ruling.criterion.slice, ruling)

    def standing(row: Row) -> Ruling | None:
        other = None if row.slice is WHOLE else gravest.get(row.slice)
        return min(filter(None, (result.ruling_on_row(row), other)), key=gravity, default=None)

    return standing


def slices_section(result: Result) -> Section:
    standing = gravest_on_slice(result)
    title = "Slices, worst first" if result.comparison.baseline.slicing.axes else "Score"
    return Section(title, slice_blocks(result.comparison.rows, standing))


def chosen_slices(
    rows: Sequence[Row], ruling: RulingOf, most: int = SLICES_SHOWN
) -> tuple[list[Row], list[Block]]:
    def concerning(row: Row) -> bool:
        ruled = ruling(row)
        return is_drop(row) or bool(ruled and (ruled.suspect or ruled.verdict is Verdict.FAIL))

    return _chosen(worst_first(rows), concerning, most)


def slice_blocks(rows: Sequence[Row], ruling: RulingOf, sides: Sides = SIDES) -> list[Block]:
    shown, left_out = chosen_slices(rows, ruling)
    return [score_table("slice", shown, lambda row: row.slice.name, ruling, sides), *left_out]


def requirements_section(result: Result) -> Section:
    rows, rubric = result.comparison.rows, result.comparison.baseline.rubric
    return Section("Requirements", requirement_blocks(rows, rubric, result.ruling_on_row))


def requirement_blocks(
    rows: Sequence[Row], rubric: Rubric, ruling: RulingOf, sides: Sides = SIDES
) -> list[Block]:
    if len(rubric.parts) == 1 and not rubric.recorded_overall:
        return []  # the one requirement is `overall` over again
    rows = [r for r in rows if r.requirement != OVERALL and (r.slice is WHOLE or is_drop(r))]
    rows.sort(key=lambda row: row.delta.value if row.delta else -2)
    whole = [row for row in rows if row.slice is WHOLE]
    blocks: list[Block] = []
    if whole:
        blocks.append(score_table("requirement", whole, row_name, ruling, sides))
    within = [row for row in rows if row.slice is not WHOLE]
    drops = [row for place, row in enumerate(within) if place < SLICES_SHOWN or not row.suspect]
    if drops:
        blocks.append(Paragraph("Within a slice, these fell:"))
        blocks.append(score_table("requirement", drops, row_name, ruling, sides))
    if more := len(within) - len(drops):
        blocks.append(remark(f"Left out: {more:,} more with only signs of a drop."))
    return blocks


def weighted_section(result: Result) -> Section:
    ruling = result.ruling_on_row
    fallen = {r.requirement for r in result.comparison.rows if r.slice is WHOLE and is_drop(r)}
    rows = [
        row
        for row in result.weighted
        if row.requirement == OVERALL
        or ruling(row)
        or (is_drop(row) and row.requirement not in fallen)
    ]

    def name(row: Row) -> str:
        if row.mix is None:
            return "unweighted"
        return row.mix if row.requirement == OVERALL else f"{row.requirement} in {row.mix}"

    blocks: list[Block] = []
    if rows:
        blocks.append(score_table("mix", [result.comparison.rows[0], *rows], name, ruling))
    return Section("The whole set, weighted", [*blocks, *mix_problems(result)])


def mix_problems(result: Result) -> list[Block]:
    return [
        Paragraph(f"The mix {mix} is inconclusive: {weights.problem}.", Tone.OPEN)
        for mix, weights in result.comparison.mixes.items()
        if weights.problem
    ]


def prompt_section(result: Result) -> Section:
    title = "Fair comparison: the existing prompt and the re-tuned one"
    if not result.prompts:
        return Section(title, [])
    by_slice = {fair.slice: fair for fair in result.prompts}

    def concerning(row: Row) -> bool:
        fair = by_slice[row.slice]
        return any(map(is_drop, (fair.existing, fair.retuned, fair.gap)))

    rows, left_out = _chosen(worst_first(f.retuned for f in result.prompts), concerning)
    shown = [by_slice[row.slice] for row in rows]

    def table(rows: list[Row], sides: Sides) -> Table:
        return score_table("slice", rows, lambda row: row.slice.name, sides=sides)

    return Section(
        title,
        [
            Paragraph("The incumbent against the candidate on the existing prompt:"),
            table([fair.existing for fair in shown], ("old", "existing")),
            Paragraph("The incumbent against the candidate on the re-tuned prompt:"),
            table([fair.retuned for fair in shown], ("old", "re-tuned")),
            Paragraph("The gap between the two prompts:"),
            table([fair.gap for fair in shown], ("existing", "re-tuned")),
            *left_out,
        ],
    )
