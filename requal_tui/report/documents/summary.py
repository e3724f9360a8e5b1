"""All of a result as a document: what `compare` and `check` print with `--full`."""

from requal_tui.report.behaviour import behaviour_section
from requal_tui.report.document import (
    VERDICT_TONES,
    Document,
    Paragraph,
    Section,
    bullets,
    remark,
)
from requal_tui.report.documents.review import reviewed_section
from requal_tui.report.sections.four_answers import answer_blocks
from requal_tui.report.sections.gate_tables import criteria_section, operational_section
from requal_tui.report.sections.score_tables import (
    prompt_section,
    requirements_section,
    slices_section,
    weighted_section,
)
from requal_tui.report.wording import sentences
from requal_tui.report.wording.answers import answers_of
from requal_tui.report.wording.behaviour import unscored_sentences
from requal_tui.report.wording.ways import Place
from requal_tui.result import Result

NOTES_SHOWN = 30


def summary_document(result: Result, place: Place | None = None) -> Document:
    """Fit for a pull request: it quotes no input or output."""
    answers = answers_of(result, place)
    record = [said for said in sentences.record_sentences(result) if said not in answers.caveats]
    said = any(gap in answers.caveats for gap in sentences.gap_sentences(result))
    evidence = [s for s in evidence_sections(result) if not (said and s.title == "Gaps")]
    return Document(
        title(result),
        verdict_paragraph(result),
        [*answer_blocks(result, answers), remark(sentences.pairing_sentence(result))],
        [*evidence, Section("Record", bullets(record)), notes_section(result)],
    )


def evidence_sections(result: Result) -> list[Section]:
    scores = (slices_section, weighted_section, requirements_section)
    return [
        reviewed_section(result),
        *(section(result) for section in scores if result.comparison.baseline.rubric.scores),
        behaviour_section(result),
        operational_section(result),
        prompt_section(result),
        criteria_section(result.judgement, keys=result.record is not None),
        Section("Gaps", bullets(sentences.gap_sentences(result))),
    ]


def shown_notes(result: Result) -> list[str]:
    said = set(unscored_sentences(result))
    notes = [note for note in result.notes if f"{note}." not in said]
    more = f"--format json lists {len(notes) - NOTES_SHOWN:,} more notes."
    return [*notes[:NOTES_SHOWN], *[more] * (len(notes) > NOTES_SHOWN)]


def notes_section(result: Result) -> Section:
    return Section("Notes", bullets([*shown_notes(result), *sentences.reading_sentences(result)]))


def title(result: Result) -> str:
    parts = [result.settings.name, " → ".join(result.comparison.models)]
    return " · ".join(filter(None, [*parts, None if result.comparison.paired else "UNPAIRED"]))


def verdict_paragraph(result: Result) -> Paragraph | None:
    if result.verdict is None:
        return None
    dry = " · dry run" if result.dry_run else ""
    return Paragraph(sentences.verdict_line(result) + dry, VERDICT_TONES[result.verdict])
