"""A result as a document: what `compare` and `check` print."""

from requal_tui.doubts import unresolved
from requal_tui.report.behaviour import behaviour_section
from requal_tui.report.document import (
    VERDICT_TONES,
    Block,
    Document,
    Paragraph,
    Section,
    bullets,
    remark,
)
from requal_tui.report.documents.review import reviewed_section
from requal_tui.report.sections.gate_tables import criteria_section, operational_section
from requal_tui.report.sections.score_tables import (
    prompt_section,
    requirements_section,
    slices_section,
    weighted_section,
)
from requal_tui.report.sections.ways_on import ways_on
from requal_tui.report.tables import Tone
from requal_tui.report.wording import sentences
from requal_tui.report.wording.behaviour import unscored_sentences
from requal_tui.result import Result
from requal_tui.triage.failures.main_cause import main_cause

NOTES_SHOWN = 30


def summary_document(result: Result) -> Document:
    """Fit for a pull request: it quotes no input or output."""
    return Document(
        title(result),
        verdict_paragraph(result),
        opening(result),
        [
            Section("Ways on, cheapest first", ways_on(result)),
            *evidence_sections(result),
            Section("Record", bullets(sentences.record_sentences(result))),
            notes_section(result),
        ],
    )


def evidence_sections(result: Result) -> list[Section]:
    scores = (slices_section, weighted_section, requirements_section)
    return [
        reviewed_section(result),
        *(section(result) for section in scores if result.comparison.baseline.rubric.scores),
        behaviour_section(result),
        operational_section(result),
        prompt_section(result),
        criteria_section(result.judgement),
        Section("Gaps", bullets(sentences.gap_sentences(result))),
    ]


def notes_section(result: Result) -> Section:
    said = set(unscored_sentences(result))
    notes = [note for note in result.notes if f"{note}." not in said]
    more = [f"The JSON has {len(notes) - NOTES_SHOWN:,} more notes."] if notes[NOTES_SHOWN:] else []
    reading = sentences.reading_sentences(result)
    return Section("Notes", bullets([*notes[:NOTES_SHOWN], *more, *reading]))


def title(result: Result) -> str:
    parts = [result.settings.name, " → ".join(result.comparison.models)]
    return " · ".join(filter(None, [*parts, None if result.comparison.paired else "UNPAIRED"]))


def verdict_paragraph(result: Result) -> Paragraph | None:
    if result.verdict is None:
        return None
    dry = " · dry run" if result.dry_run else ""
    return Paragraph(sentences.verdict_line(result) + dry, VERDICT_TONES[result.verdict])


def opening(result: Result) -> list[Block]:
    blocks: list[Block] = [Paragraph(sentences.headline(result), Tone.STRONG)]
    if cause := main_cause(result.comparison):
        blocks.append(Paragraph(str(cause)))
    if result.judgement:
        blocks.append(Paragraph(sentences.tally_sentence(result.judgement)))
    blocks += map(Paragraph, sentences.unfrozen_sentences(result))
    blocks += [Paragraph(f"{d}.", Tone.OPEN) for d in unresolved(result.comparison.doubts)]
    blocks += map(Paragraph, unscored_sentences(result))
    if result.comparison.gaps:
        blocks.append(Paragraph("Some evidence is missing; see Gaps.", Tone.OPEN))
    return [*blocks, remark(sentences.pairing_sentence(result))]
