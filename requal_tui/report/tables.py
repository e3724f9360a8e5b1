"""The tables of scores by slice, requirement, mix and prompt, of measures and of criteria."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from requal_tui import text
from requal_tui.comparison import OVERALL, WHOLE, Finding, Rate, Row
from requal_tui.config import CANDIDATE
from requal_tui.gate import Ruling, Verdict
from requal_tui.report.document import (
    Cell,
    Line,
    Paragraph,
    Part,
    Role,
    Section,
    TextTable,
    Tone,
    Value,
    left_out,
    remark,
    section,
)
from requal_tui.report.wording import sentences
from requal_tui.result import AnyRow, Result
from requal_tui.triage.movements import slices_standing_out

SIDES = ("old", "new")
SLICES_SHOWN = 25
"""Of the rows that raise no concern. Those that do are all shown."""
CRITERIA_SHOWN = 60
"""Past so many, those on slices that pass or merely lack items are just counted."""
_FINDING_TONES = {Finding.REGRESSION: Tone.BAD, Finding.IMPROVEMENT: Tone.GOOD}
_FELL = {
    Verdict.PASS: "a regression, though within its limit",
    Verdict.INCONCLUSIVE: "a regression at 95%",
}


def rate_cell(rate: Rate | None) -> Cell:
    """Return a score in points, with its interval beside it."""
    return Cell(text.points(rate.rate if rate else None), aside=text.interval(rate))


def change_title(result: Result, noun: str = "change") -> str:
    """Return a column's title, which names a level only where every interval has that one."""
    return f"{noun} [{'interval' if result.is_stricter or result.on_labels else '95% CI'}]"


def finding_tone(row: Row) -> Tone:
    """Return the colour of what a row shows, whatever any limit says."""
    if row.suspect or not (row.delta and row.finding):
        return Tone.OPEN
    return _FINDING_TONES.get(row.finding, Tone.PLAIN)


def finding_cell(row: Row) -> Cell:
    """Return what a row shows, as a word in its colour."""
    return Cell(sentences.finding_word(row), finding_tone(row))


def is_drop(row: Row) -> bool:
    """Return whether it fell, or shows signs of it."""
    return row.fell or row.suspect


def changes_table(
    subject: str, rows: Sequence[AnyRow], result: Result, sides: Sequence[str] = SIDES
) -> TextTable:
    """Return a line for each row, which ends in its ruling or else in its finding."""
    scores = [row for row in rows if isinstance(row, Row)]
    clustered = any(row.units < row.n for row in scores)
    barring = (ruling.criterion for ruling in reversed(result.barring))
    barred = {each.slice: each for each in barring if each.slice.parts and subject == "slice"}
    lines, rulings = [], [*map(result.ruling_on_row, rows)]
    for row, ruling in zip(map(result.as_judged, rows), rulings, strict=True):
        note, change = "", None
        if isinstance(row, Row):
            cells: list[Value] = [sentences.row_name(row), row.shown_n, *[row.units] * clustered]
            cells += rate_cell(row.incumbent), rate_cell(row.candidate), text.change(row.delta)
            standing = finding_cell(row)
            change = row.delta if len(scores) == len(rows) else None
            if ruling and ruling.evidence.wanting:
                note = "the gate goes by people's labels, not by these grades"
            elif ruling and row.fell:
                note = _FELL.get(ruling.verdict, "")
        else:
            cells = [sentences.measure_title(row), row.n, *[""] * clustered]
            cells += *sentences.side_cells(row), sentences.measure_change(row)
            standing = Cell("")
        tone = standing.tone
        if ruling:
            standing = Cell(ruling.standing, ruling.verdict)
            if row.slice in barred and not ruling.bars_pass:
                note = f"but not on “{barred[row.slice].asks}”"
        is_bare = row.delta is None or row.delta.low is None
        lines.append(Line([*cells, standing], note, change, tone, needs_asides=is_bare))
    last = "finding" if scores else ""
    if any(rulings):
        last = "gate" if all(rulings) else "gate or finding"
    titles = [subject, "n", *["clusters"] * clustered, *sides, change_title(result), last]
    return TextTable(titles, lines, [last])


def slice_tables(
    rows: Iterable[Row], result: Result, sides: Sequence[str] = SIDES, most: int = SLICES_SHOWN
) -> Iterator[Part]:
    """Yield the whole set, under each mix too, then the worst slices and every one of concern."""
    every = sentences.worst_first(rows)
    shown = sorted((row for row in every if row.slice is WHOLE), key=lambda row: bool(row.mix))
    for place, row in enumerate(every[len(shown) :]):
        if place < most or is_drop(row) or _is_grave(result.ruling_on_row(row)):
            shown.append(row)
    yield changes_table("slice", shown, result, sides)
    findings = (sentences.finding_word(row) for row in shown if not result.ruling_on_row(row))
    if sentences.COULD_BE_CHANCE in findings:
        yield remark("“could be chance”: too few items changed, for the number of slices tested.")
    yield left_out(every[len(shown) :], "slice", ", none a regression")


def _is_grave(ruling: Ruling | None) -> bool:
    """Return whether there is a ruling, and it fails or shows signs of failing."""
    return ruling is not None and (ruling.failed or ruling.suspect)


def requirement_tables(
    every: Iterable[Row], result: Result, sides: Sequence[str] = SIDES
) -> Iterator[Part]:
    """Yield each requirement on the whole set, and then in the slices where it fell."""
    if not result.rubric.distinct_parts:
        return
    rows = sorted((row for row in every if row.requirement != OVERALL), key=lambda row: row.change)
    yield changes_table("requirement", [row for row in rows if row.slice is WHOLE], result, sides)
    if drops := [row for row in rows if row.slice is not WHOLE and is_drop(row)]:
        yield "Within a slice, these fell:"
        yield changes_table("requirement", drops, result, sides)


def measure_tables(result: Result) -> Iterator[Part]:
    """Yield the whole set's measures, and a slice's where it has a limit or is clearly worse."""
    shown = []
    for row in sorted(result.comparison.operational, key=lambda row: row.slice is not WHOLE):
        ruling = result.ruling_on_row(row)
        is_ruled = ruling and (ruling.failed or not ruling.criterion.default_keys)
        if row.slice is WHOLE or is_ruled:
            shown.append(row)
    yield changes_table("measure", [*dict.fromkeys(shown + slices_standing_out(result))], result)
    yield from sentences.bill_sentences(shown, result.settings.currency)


def since_tables(result: Result) -> Iterator[Part]:
    """Yield the scores against the previous attempt, unless `prompt_tables` has that very table."""
    since = result.since
    if since and not (
        result.prompts and since.previous.candidate == CANDIDATE != result.comparison.name
    ):
        for tables in slice_tables, requirement_tables:
            yield from tables(since.rows, Result(result.comparison), ("previous", "new"))


def prompt_tables(result: Result) -> Iterator[Part]:
    """Yield the holdout's scores on the existing prompt and on the re-tuned one, and their gap."""
    prompts, unjudged = result.prompts, Result(result.comparison)
    if prompts:
        yield "The incumbent against the candidate on the existing prompt:"
        yield from slice_tables((each.existing for each in prompts), unjudged, ("old", "existing"))
        yield "The incumbent against the candidate on the re-tuned prompt:"
        yield from slice_tables((each.retuned for each in prompts), unjudged, ("old", "re-tuned"))
        yield "The gap between the two prompts:"
        yield from slice_tables((each.gap for each in prompts), unjudged, ("existing", "re-tuned"))


def limit_tables(rulings: Sequence[Ruling], result: Result, *, full: bool = False) -> list[Part]:
    """Return a table of the rulings. Unless it is `full`, a built-in one is a sentence below it.

    In full, each also says what would settle it, and the name that `--criterion` takes.
    """
    lines, below = [], []
    for ruling in rulings:
        criterion, verdict = ruling.criterion, ruling.verdict
        if criterion.is_built_in and not full:
            below.append(Paragraph(f"{verdict.sign} {ruling.reason}.", verdict))
            continue
        note = (ruling.way_out if full else ruling.reason) or ""
        if full and result.record and ruling.holds_open:
            note += f" (--criterion {criterion.name})"
        name = Cell(f"{verdict.sign} {criterion}", verdict)
        found = ("", "") if criterion.is_built_in else (ruling.measured, ruling.evidence.n)
        word = "FAIL" if ruling.failed else sentences.ruling_cause(ruling, result)
        lines.append(Line([name, *found, word or verdict], note))
    titles = ["criterion", change_title(result, "found"), "n", "gate"]
    return [TextTable(titles, lines, left=["gate"], optional=["gate"]), *below]


def criteria_section(result: Result) -> Section:
    """Return every ruling, the gravest first. Of many, the minor ones are only counted."""
    shown, rest = [], Counter[str]()
    for place, ruling in enumerate(result.gravest_first):
        is_major = _is_grave(ruling) or ruling.accepted or ruling.criterion.slice is WHOLE
        if is_major or place < CRITERIA_SHOWN:
            shown.append(ruling)
        else:
            rest[sentences.ruling_words(ruling, result)] += 1
    kinds = "; ".join(f"{count:,} {words}" for words, count in rest.items())
    mix = result.comparison.weights.name
    return section(
        "Criteria",
        *limit_tables(shown, result, full=True),
        kinds and f"Per-slice criteria left out: {kinds}.",
        *sentences.provisos(shown),
        mix and remark(f"The whole set's criteria are weighted: {mix}."),
        role=Role.CRITERIA,
    )
