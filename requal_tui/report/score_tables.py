"""The tables of scores: by slice, by requirement, by traffic mix and by prompt."""

from collections.abc import Callable, Sequence

from requal_tui import text
from requal_tui.compare.results import OVERALL, WHOLE, Estimate, Finding, Rate, Row
from requal_tui.gate.result import Result
from requal_tui.gate.verdicts import Ruling, Verdict
from requal_tui.report.document import VERDICT_TONES, Block, Paragraph, Section, remark
from requal_tui.report.sentences import finding_word, row_name, worst_first
from requal_tui.report.tables import Cell, Column, Line, Table, Tone, number

CHANGE = "change [95% CI]"
SLICES_SHOWN = 25
"""Of the slices that raise no concern. Those that do are all shown."""


def rate_cell(rate: Rate | None) -> Cell:
    if rate is None:
        return Cell(text.ABSENT)
    interval = f"[{text.points(rate.low)}, {text.points(rate.high)}]"
    return Cell(text.points(rate.rate), aside=interval)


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
    ruling: Callable[[Row], Ruling | None] = lambda row: None,
    sides: tuple[str, str] = ("old", "new"),
) -> Table:
    """A row that has no ruling shows its finding in the ruling's place."""
    rulings = [ruling(row) for row in rows]
    gated = any(rulings)
    clustered = any(row.units < row.n for row in rows)
    columns = [
        Column(subject),
        number("n"),
        *([number("clusters")] if clustered else []),
        *map(number, (*sides, CHANGE)),
        Column("gate" if gated else "finding"),
    ]
    lines = []
    for row, ruled in zip(rows, rulings, strict=True):
        tone = finding_tone(row)
        standing = standing_cell(ruled) if ruled else Cell(finding_word(row), tone)
        # A drop that is within its limit, or not yet past it, is still a drop.
        unsaid = ruled and ruled.verdict is not Verdict.FAIL and row.finding is Finding.REGRESSION
        cells = [
            name(row),
            _count(row),
            *([f"{row.units:,}"] if clustered else []),
            rate_cell(row.incumbent),
            rate_cell(row.candidate),
            change_cell(row.delta),
            Cell(f"{standing.text}, regression", Tone.OPEN) if unsaid else standing,
        ]
        lines.append(Line([*cells], change=row.delta, tone=tone))
    return Table(columns, lines)


def _count(row: Row) -> str:
    old, new = row.incumbent, row.candidate
    return f"{old.n:,}/{new.n:,}" if old and new and row.pairs is None else f"{row.n:,}"


def chosen_slices(
    rows: Sequence[Row], concerning: Callable[[Row], bool], most: int = SLICES_SHOWN
) -> tuple[list[Row], list[Block]]:
    """The first of `rows` and every one of concern, with a word on the rest."""
    shown = [row for place, row in enumerate(rows) if place <= most or concerning(row)]
    if len(shown) == len(rows):
        return shown, []
    rest = text.counted(len(rows) - len(shown), "more slice")
    return shown, [remark(f"Left out: {rest} with no sign of a drop. The JSON has every row.")]


def _ruling_of(result: Result) -> Callable[[Row], Ruling | None]:
    """The whole set's rulings go with the row that has the weighting they were judged on."""
    weighting = result.judgement.weighting if result.judgement else None

    def ruling(row: Row) -> Ruling | None:
        judged = row.slice is not WHOLE or row.mix == weighting
        return result.ruling_on(row.slice, row.requirement) if judged else None

    return ruling


def slices_section(result: Result, most: int = SLICES_SHOWN) -> Section:
    ruling = _ruling_of(result)

    def concerning(row: Row) -> bool:
        ruled = ruling(row)
        return is_drop(row) or bool(ruled and (ruled.suspect or ruled.verdict is Verdict.FAIL))

    rows, left_out = chosen_slices(worst_first(result.comparison.rows), concerning, most)
    table = score_table("slice", rows, lambda row: row.slice.name, ruling)
    return Section("Slices, worst first" if rows[1:] else "Score", [table, *left_out], plotted=True)


def requirements_section(result: Result) -> Section:
    rubric = result.comparison.baseline.rubric
    if len(rubric.parts) == 1 and not rubric.recorded_overall:
        return Section("Requirements", [])  # the one requirement is `overall` over again
    ruling = _ruling_of(result)
    rows = [row for row in result.comparison.rows if row.requirement != OVERALL]
    rows.sort(key=lambda row: row.delta.value if row.delta else -2)
    whole = [row for row in rows if row.slice is WHOLE]
    blocks: list[Block] = [score_table("requirement", whole, row_name, ruling)] if whole else []
    if drops := [row for row in rows if row.slice is not WHOLE and is_drop(row)]:
        blocks += [
            Paragraph("Within a slice, these fell:"),
            score_table("requirement", drops, row_name, ruling),
        ]
    return Section("Requirements", blocks)


def weighted_section(result: Result) -> Section:
    ruling = _ruling_of(result)
    rows = [r for r in result.weighted if r.requirement == OVERALL or is_drop(r) or ruling(r)]

    def name(row: Row) -> str:
        if row.mix is None:
            return "unweighted"
        return row.mix if row.requirement == OVERALL else f"{row.requirement} in {row.mix}"

    blocks: list[Block] = []
    if rows:
        blocks.append(score_table("mix", [result.comparison.rows[0], *rows], name, ruling))
    blocks += [
        Paragraph(f"The mix {mix} is inconclusive: {weights.problem}.", Tone.OPEN)
        for mix, weights in result.comparison.mixes.items()
        if weights.problem
    ]
    return Section("The whole set, weighted", blocks)


def fair_section(result: Result, most: int = SLICES_SHOWN) -> Section:
    title = "Fair comparison: the existing prompt and the re-tuned one"
    if not result.fair:
        return Section(title, [])
    by_slice = {fair.slice: fair for fair in result.fair}

    def concerning(row: Row) -> bool:
        fair = by_slice[row.slice]
        return any(map(is_drop, (fair.existing, fair.retuned, fair.gap)))

    rows, left_out = chosen_slices(worst_first(f.retuned for f in result.fair), concerning, most)
    shown = [by_slice[row.slice] for row in rows]

    def table(rows: list[Row], sides: tuple[str, str]) -> Table:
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
