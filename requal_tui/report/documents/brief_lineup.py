"""Several candidates on one screen: what `compare` and `check` print without `--full`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from requal_tui.candidates.lineup import Candidate, Lineup
from requal_tui.report.document import Block, Document, Paragraph, Section, remark
from requal_tui.report.documents.candidates import PLOT_TITLE, lineup_document
from requal_tui.report.sections.four_answers import answer, blocker_blocks, way_blocks
from requal_tui.report.tables import Tone
from requal_tui.report.wording import candidates as words
from requal_tui.report.wording import sentences
from requal_tui.report.wording.answers import SWITCH, WHY, WORSE, answers_of
from requal_tui.triage.failures.main_cause import main_cause


def printed_lineup(lineup: Lineup, *, full: bool) -> Document:
    document = lineup_document(lineup)
    if full:
        return document
    each, *rest = (section for section in document.sections if section.title != PLOT_TITLE)
    table = each.blocks[0]  # the sentences below it are among the answers
    sections = [Section("", [table]), *(replace(section, title="") for section in rest)]
    best = words.nearest(lineup)
    sections.insert(1, Section(f"Not shown for {best.name}", [*blocker_blocks(best.result)]))
    foot = Section(
        "", [remark("--full prints the rest; judge one candidate alone for its tables.")]
    )
    return replace(document, summary=[*_answers(lineup)], sections=[*sections, foot])


def _answers(lineup: Lineup) -> Iterator[Block]:
    best = answers_of(words.nearest(lineup).result)
    yield answer(SWITCH, words.recommendation(lineup), Tone.STRONG)
    provisos = sentences.provisos(lineup.recommended.result) if lineup.recommended else ()
    said = [words.caveat(lineup), *provisos, words.contenders_sentence(lineup)]
    yield from (answer("", sentence) for sentence in said if sentence)
    yield from (answer("", doubt, Tone.OPEN) for doubt in words.doubt_sentences(lineup))
    yield from _each(WORSE, [_what_happened(c, lineup) for c in lineup.ranked])
    causes = ((c.name, main_cause(c.result.comparison)) for c in lineup.ranked)
    yield from _each(WHY, [f"{name}: {cause.finding}" for name, cause in causes if cause])
    yield from way_blocks(best.ways)


def _what_happened(candidate: Candidate, lineup: Lineup) -> str:
    said = words.candidate_sentences(candidate)
    verdict_is_above = candidate is lineup.recommended and lineup.verdict is not None
    return f"{candidate.name}: {' '.join(said[verdict_is_above:])}"


def _each(question: str, said: Sequence[str]) -> Iterator[Paragraph]:
    return (answer("" if place else question, sentence) for place, sentence in enumerate(said))
