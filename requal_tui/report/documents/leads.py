"""The slice finder's leads, as a document and as JSON."""

from msgspec import Struct

from requal_tui import text
from requal_tui.frozen import replace
from requal_tui.report.document import Bullets, Cell, Document, TextTable, Tone, section
from requal_tui.report.json import (
    Float,
    Json,
    MaybeFloat,
    Parts,
    ScoresJson,
    Strings,
    document,
    filled,
)
from requal_tui.report.tables import changes_table
from requal_tui.report.wording.sentences import gap_sentences
from requal_tui.result import Result
from requal_tui.triage.finder import CAVEAT, Lead, Leads


class LeadJson(ScoresJson, rename={"p_value": "p"}):
    """A slice that fell. `p` is the chance of one this bad anywhere in the search."""

    floor: MaybeFloat
    contribution: MaybeFloat
    p_value: Float
    explained_by: Parts | None
    folded: list[Parts]


class LeadsJson(Struct):
    """What `find` gives. `candidates` counts the slices that it searched."""

    requirement: str
    seed: int
    n: int
    held_back: int
    fields: Strings
    candidates: int
    leads: list[LeadJson]
    caveat: str
    notes: Strings


def leads_report(result: Result, found: Leads) -> tuple[Json, Document]:
    """Return the JSON and the document of a search."""
    notes = [*found.notes, *gap_sentences(result), *result.notes]
    scores = changes_table("slice", [lead.row for lead in found.leads], Result(result.comparison))
    lines = []
    for line, lead in zip(scores.lines, found.leads, strict=True):
        tone = Tone.QUIET if lead.explained_by else Tone.OPEN
        cells = [*line.cells[:-1], text.p_value(lead.p_value), Cell(lead.standing, tone)]
        lines.append(replace(line, cells=cells, note=folded_sentence(lead), tone=tone))
    table = TextTable([*scores.titles[:-1], "p", "in the table"], lines, left=["in the table"])
    sections = [
        section("Leads, strongest first", table, CAVEAT if lines else None),
        section("Notes", Bullets([found.method, *notes])),
    ]
    leads = [filled(LeadJson, lead, lead.row) for lead in found.leads]
    return (
        document(LeadsJson, found, leads=leads, caveat=CAVEAT, notes=notes),
        Document(" → ".join(result.comparison.models), [found.headline], sections),
    )


def folded_sentence(lead: Lead) -> str:
    """Return the slices that a lead stands for too; empty if there are none."""
    names = text.listed((piece.name for piece in lead.folded), 2)
    return names and f"It also accounts for {names}."
