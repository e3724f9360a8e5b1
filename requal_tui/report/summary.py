"""A result as a document: what `compare` and `check` print."""

from collections.abc import Sequence

from requal_tui import text
from requal_tui.gate.result import Result
from requal_tui.report import sentences
from requal_tui.report.document import (
    VERDICT_TONES,
    Block,
    Document,
    Paragraph,
    Section,
    bullets,
    remark,
)
from requal_tui.report.gate_tables import criteria_section, operational_section
from requal_tui.report.score_tables import (
    fair_section,
    requirements_section,
    slices_section,
    weighted_section,
)
from requal_tui.report.tables import Tone

MEASURES_SHOWN = 10


def summary_document(result: Result, notes: Sequence[str]) -> Document:
    return Document(
        title(result),
        verdict_paragraph(result),
        opening(result),
        [
            slices_section(result),
            weighted_section(result),
            requirements_section(result),
            operational_section(result, MEASURES_SHOWN),
            fair_section(result),
            criteria_section(result.judgement),
            Section("Gaps", bullets(sentences.gap_sentences(result))),
            Section("Record", bullets(sentences.record_sentences(result))),
            Section("Notes", bullets([*notes, *sentences.reading_sentences(result)])),
        ],
    )


def title(result: Result) -> str:
    parts = [result.settings.name, " → ".join(result.comparison.models)]
    return " · ".join(filter(None, [*parts, None if result.comparison.paired else "UNPAIRED"]))


def verdict_paragraph(result: Result) -> Paragraph | None:
    if result.verdict is None:
        return None
    dry = " · dry run" if result.record and result.record.dry_run else ""
    return Paragraph(sentences.verdict_line(result) + dry, VERDICT_TONES[result.verdict])


def opening(result: Result) -> list[Block]:
    blocks: list[Block] = [Paragraph(sentences.headline(result), Tone.STRONG)]
    if result.judgement:
        blocks.append(Paragraph(sentences.tally_sentence(result.judgement)))
    if gaps := len(sentences.gap_sentences(result)):
        kinds = text.counted(gaps, "kind")
        blocks.append(Paragraph(f"Some evidence is missing: {kinds} of gap, below.", Tone.OPEN))
    return [*blocks, remark(sentences.pairing_sentence(result))]
