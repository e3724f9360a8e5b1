"""The slice finder's leads as JSON."""

from msgspec import Struct

from requal_tui.report.json import Float, Json, MaybeFloat, Parts, Strings, document, filled
from requal_tui.report.json.rows import Scores
from requal_tui.triage.finder.search import CAVEAT, Leads


class LeadJson(Scores, kw_only=True, rename={"p_value": "p"}):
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


def leads_json(found: Leads, notes: Strings) -> Json:
    leads = [filled(LeadJson, lead, lead.row) for lead in found.leads]
    return document(LeadsJson, found, leads=leads, caveat=CAVEAT, notes=notes)
