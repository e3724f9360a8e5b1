"""What `monitor` finds, as a document."""

from collections.abc import Iterator

from requal_tui import text
from requal_tui.comparison.results import OVERALL, WHOLE, Row
from requal_tui.doubts import notes, unresolved
from requal_tui.gate.verdicts import Ruling, Verdict
from requal_tui.monitoring.rollback import Monitoring
from requal_tui.report.document import (
    VERDICT_TONES,
    Block,
    Document,
    Paragraph,
    Section,
    bullets,
    remark,
)
from requal_tui.report.sections.gate_tables import criteria_section
from requal_tui.report.sections.score_tables import requirement_blocks, slice_blocks
from requal_tui.report.tables import Tone
from requal_tui.report.wording import sentences

SIDES = ("qualified", "live")
ADVICE = {
    Verdict.PASS: "live traffic is above its rollback levels",
    Verdict.FAIL: "roll back",
    Verdict.INCONCLUSIVE: "these logs do not show that live traffic is sound",
}
CAVEATS = (
    "Error rates hold for this one check. Checking again and again raises the chance of a "
    "false fail, and of a false pass.",
    "The whole set is weighted to the mix that the gate judged, so that only a change within "
    "the slices moves it.",
)


def live_document(found: Monitoring) -> Document:
    qualified, verdict = found.qualified, found.judgement.verdict
    rulings = {r.criterion.slice: r for r in found.judgement.rulings if not r.criterion.is_built_in}
    model = qualified.comparison.models[1]
    qualification = found.judgement.qualification
    line = f"{verdict.sign} {verdict.upper()}{qualification and ', '}{qualification}"
    turned = qualified.comparison.baseline.rubric.lower_is_better
    summary: list[Block] = [
        Paragraph(
            sentences.rows_headline(
                found.judgement.comparison.rows, "No live row has an overall score.", turned
            ),
            Tone.STRONG,
        ),
        *map(Paragraph, _shift_sentence(found)),
        Paragraph(sentences.tally_sentence(found.judgement)),
        *(Paragraph(warning, Tone.OPEN) for warning in _qualified_warnings(found)),
        *(
            Paragraph(f"{doubt}.", Tone.OPEN)
            for doubt in unresolved(found.judgement.comparison.doubts)
        ),
        remark(_traffic_sentence(found)),
    ]

    def ruling(row: Row) -> Ruling | None:
        return rulings.get(row.slice) if row.requirement == OVERALL else None

    rows = [
        row for row in found.judgement.comparison.rows if row.candidate or row.slice is WHOLE
    ]  # Gaps has the rest
    rubric = qualified.comparison.baseline.rubric
    title = [qualified.settings.name, f"{model}, qualified → live", "UNPAIRED"]
    return Document(
        " · ".join(filter(None, title)),
        Paragraph(f"{line}: {ADVICE[verdict]}", VERDICT_TONES[verdict]),
        summary,
        [
            Section("Slices, worst first", slice_blocks(rows, ruling, SIDES)),
            Section(
                "Requirements",
                requirement_blocks(found.judgement.comparison.rows, rubric, ruling, SIDES),
            ),
            criteria_section(found.judgement),
            Section("Gaps", bullets(list(_gap_sentences(found)))),
            Section("Notes", bullets(_notes(found))),
        ],
    )


def live_notes(found: Monitoring) -> list[str]:
    """Return all that the document says beside its numbers."""
    return [
        *_qualified_warnings(found),
        *_shift_sentence(found),
        *_gap_sentences(found),
        *_notes(found),
    ]


def _qualified_warnings(found: Monitoring) -> list[str]:
    qualified = found.qualified
    line = sentences.verdict_line(qualified)
    if qualified.verdict is not Verdict.PASS:
        return [f"The run that this is compared with did not pass its gate: {line}."]
    return [f"The qualified run's verdict was {line}."] if qualified.original_verdict else []


def _shift_sentence(found: Monitoring) -> Iterator[str]:
    if shift := found.live.shift:
        now, then = (f"{100 * share:.0f}%" for share in (shift.found, shift.expected))
        yield (
            f"The traffic mix has shifted: {shift.axis}={shift.slice} is {now} of live requests, "
            f"and {then} of the mix that was judged. The total is weighted back to that mix."
        )


def _traffic_sentence(found: Monitoring) -> str:
    tallies = found.live.tallies
    parts = [text.counted(tallies["requests"], "live request")]
    parts += [f"{tallies['errors']:,} ended in an error"] * bool(tallies["errors"])
    parts += [f"{text.counted(tallies['retries'], 'later attempt')} left out"] * bool(
        tallies["retries"]
    )
    overall = found.qualified.comparison.baseline.rubric.overall
    return f"{'; '.join(parts)}. Overall: {overall}."


def _gap_sentences(found: Monitoring) -> Iterator[str]:
    if total := found.unscored.get(WHOLE):
        parts = sorted(found.unscored.items(), key=lambda part: -part[1])
        where = text.listed([f"{n:,} in {s.name}" for s, n in parts if s is not WHOLE])
        counts = found.live.counts
        lacking = [name for name in counts if name != OVERALL and counts[name].sizes(unscored=True)]
        cause = f", for want of a result on {text.listed(lacking)}" if lacking else ""
        yield f"{text.counted(total, 'request')} had no overall score{cause}" + (
            f" ({where})." if where else "."
        )
    for axis, count in found.live.unplaced.items():
        yield f"{text.counted(count, 'request')} had no value for {axis}."
    if strangers := found.live.strangers.most_common():
        named = text.listed([f"{count:,} in {name}" for name, count in strangers])
        yield f"Never qualified, so counted in the whole set only: {named}."
    rows = (
        row
        for row in found.judgement.comparison.rows
        if row.requirement == OVERALL and row.slice is not WHOLE
    )
    if silent := [row.slice.name for row in rows if row.candidate is None]:
        yield f"No live score for {text.listed(silent)}."
    gates = (found.judgement.gate, found.qualified.judgement and found.qualified.judgement.gate)
    if gates[0] != gates[1]:
        yield "The total's level is lowered, by as much as the slices with no score raised it."


def _notes(found: Monitoring) -> list[str]:
    replays = []
    if matched := found.live.tallies["matched"]:
        replays.append(
            f"{text.counted(matched, 'request')} replayed an item of the study, going by the id. "
            "An item's replays count as one unit."
        )
    roles = sentences.roles_phrase(found.live.origins) or "no role"
    reading = f"Found in the logs: {roles}. --column ROLE=PATH maps a field."
    return [*notes(found.judgement.comparison.doubts), *replays, reading, *CAVEATS]
