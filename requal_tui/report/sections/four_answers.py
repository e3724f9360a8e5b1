"""The four answers and what blocks a pass, as blocks of a document."""

from collections.abc import Iterator, Sequence

from requal_tui import text
from requal_tui.gate.verdicts import Ruling, Verdict
from requal_tui.report.document import VERDICT_TONES, Block, Command, Paragraph
from requal_tui.report.tables import Cell, Column, Line, Table, Tone, number
from requal_tui.report.wording import sentences
from requal_tui.report.wording.answers import NOW, SWITCH, WHY, WORSE, Answers
from requal_tui.report.wording.behaviour import unscored_sentences
from requal_tui.report.wording.ways import Way
from requal_tui.result import Result

WATCHED_SHOWN = 5


def answer(question: str, sentence: str, tone: Tone = Tone.PLAIN) -> Paragraph:
    """With no question, it continues the answer above."""
    return Paragraph(sentence, tone, lead=question.ljust(len(WORSE) + 2))


def answer_blocks(result: Result, answers: Answers) -> Iterator[Block]:
    yield answer(SWITCH, answers.switch)
    doubts = map(sentences.ruling_sentence, filter(_is_blocking_doubt, answers.blockers))
    unscored = unscored_sentences(result) if result.judgement else ()
    yield from (answer("", said, Tone.OPEN) for said in (*doubts, *answers.caveats, *unscored))
    yield answer(WORSE, answers.worse, Tone.STRONG)
    if answers.why:
        yield answer(WHY, answers.why)
    yield from way_blocks(answers.ways)


def way_blocks(ways: Sequence[Way]) -> Iterator[Block]:
    for place, way in enumerate(ways):
        yield answer("" if place else NOW, way.sentence)
        if way.command:
            yield Command(way.command, indent=len(WORSE) + 4)


def blocker_blocks(result: Result) -> Iterator[Block]:
    """Every criterion that bars a pass or, beside a pass, those that were let by."""
    if result.judgement is None:
        return
    rulings = sentences.unsettled(result)
    watched = [ruling for ruling in rulings if ruling.waived and not ruling.accepted]
    folded = watched[WATCHED_SHOWN:] if result.verdict is Verdict.PASS else watched
    hidden = {ruling.criterion.name for ruling in folded}
    rulings = [ruling for ruling in rulings if ruling.criterion.name not in hidden]
    if limits := [ruling for ruling in rulings if not ruling.criterion.is_built_in]:
        yield _limits_table(limits, result.judgement.confidence, result)
    for ruling in rulings:
        if ruling.criterion.is_built_in and not _is_blocking_doubt(ruling):
            signed = f" {text.capital(sentences.ruling_cause(ruling, result))}." * ruling.accepted
            said = sentences.ruling_sentence(ruling) + signed
            yield Paragraph(said, VERDICT_TONES[ruling.verdict], lead=f"{ruling.verdict.sign} ")
    if folded and result.verdict is Verdict.PASS:
        yield Paragraph(f"{len(folded):,} more are watched only.", Tone.OPEN, lead="? ")


def _is_blocking_doubt(ruling: Ruling) -> bool:
    """It stands beside the verdict, and not among the limits."""
    return ruling.holds_open and ruling.criterion.name.startswith("doubt.")


def _limits_table(rulings: Sequence[Ruling], confidence: float, result: Result) -> Table:
    """Under a heading for each standing and its reason. The first is the table's own."""
    groups: dict[str, list[Ruling]] = {}
    for ruling in rulings:
        failed = ruling.verdict is Verdict.FAIL
        heading = "✗ failed" if failed else sentences.ruling_words(ruling, result)
        groups.setdefault(heading, []).append(ruling)
    columns = [Column(next(iter(groups))), number(f"found [{text.level(confidence)} CI]")]
    columns += [number("n"), *[number("to add", optional=True)] * any(map(_to_add, rulings))]
    lines: list[Line] = []
    for heading, members in groups.items():
        if lines:
            lines.append(Line([Cell(heading, Tone.QUIET), *[""] * (len(columns) - 1)]))
        for ruling in members:
            name = Cell(str(ruling.criterion), VERDICT_TONES[ruling.verdict])
            cells = [name, *map(Cell, (ruling.measured, f"{ruling.evidence.n:,}", _to_add(ruling)))]
            lines.append(Line(cells[: len(columns)], ruling.reason or ""))
    return Table(columns, lines)


def _to_add(ruling: Ruling) -> str:
    more = ruling.settling.more if ruling.settling and ruling.holds_open else None
    return f"{more:,}" if more else ""
