"""The table of criteria."""

from collections import Counter
from collections.abc import Sequence

from requal_tui.comparison.results import WHOLE
from requal_tui.gate.verdicts import Ruling, Verdict, gravity
from requal_tui.report.document import VERDICT_TONES, Block, Paragraph, Role, Section, remark
from requal_tui.report.sections.score_tables import change_title
from requal_tui.report.tables import Cell, Column, Line, Table, Tone, number
from requal_tui.report.wording.sentences import provisos, ruling_cause, ruling_words
from requal_tui.result import Result

FEW_CRITERIA, CRITERIA_SHOWN = 60, 20
"""With more than a few, those on slices that pass or merely lack items are mostly just counted."""


def limits_blocks(rulings: Sequence[Ruling], result: Result, *, full: bool = False) -> list[Block]:
    """In `full`, each also says what would settle it, and the name that `--criterion` takes."""
    lines = []
    apart = [ruling for ruling in rulings if ruling.criterion.is_built_in and not full]
    for ruling in (ruling for ruling in rulings if ruling not in apart):
        criterion = ruling.criterion
        note = (ruling.way_out if full else ruling.reason) or ""
        if full and result.record and ruling.holds_open:
            note += f" (--criterion {criterion.name})"
        name = Cell(f"{ruling.verdict.sign} {criterion}", VERDICT_TONES[ruling.verdict])
        found = ("", "") if criterion.is_built_in else (ruling.measured, f"{ruling.evidence.n:,}")
        word = ruling_cause(ruling, result) or _WORDS[ruling.verdict]
        lines.append(Line([name, *found, word], note))
    columns = [Column("criterion"), number(change_title(result, "found")), number("n")]
    table = [Table([*columns, Column("gate", optional=True)], lines)] if lines else []
    said = (Paragraph(f"{r.verdict.sign} {r.reason}.", VERDICT_TONES[r.verdict]) for r in apart)
    return [*table, *said]


_WORDS = {Verdict.PASS: "pass", Verdict.FAIL: "FAIL", Verdict.INCONCLUSIVE: "inconclusive"}


def criteria_section(result: Result) -> Section:
    rulings = sorted(result.rulings, key=gravity)
    most = FEW_CRITERIA if len(rulings) <= FEW_CRITERIA else CRITERIA_SHOWN
    shown, rest = rulings[:most], list[Ruling]()
    for ruling in rulings[most:]:
        grave = ruling.verdict is Verdict.FAIL or ruling.suspect or ruling.accepted
        (shown if grave or ruling.criterion.slice is WHOLE else rest).append(ruling)
    blocks = limits_blocks(shown, result, full=True)
    if rest:
        kinds = "; ".join(f"{n:,} {words}" for words, n in Counter(map(ruling_words, rest)).items())
        tone = Tone.OPEN if any(ruling.holds_open for ruling in rest) else Tone.QUIET
        blocks.append(Paragraph(f"Per-slice criteria left out: {kinds}.", tone))
    blocks += map(Paragraph, provisos(shown))
    if mix := result.comparison.weights.name:
        blocks.append(remark(f"The whole set's criteria are weighted: {mix}."))
    return Section("Criteria", blocks, Role.CRITERIA)
