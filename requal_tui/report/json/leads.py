"""The slice finder's leads as JSON."""

from requal_tui.report.json import Json
from requal_tui.report.json.result import row_json
from requal_tui.triage.finder.search import CAVEAT, Leads

LABEL_KEYS = ("adjusted_p", "finding", "suspect", "to_settle")


def leads_json(found: Leads, notes: list[str]) -> Json:
    return {
        "requirement": found.requirement,
        "seed": found.seed,
        "n": found.n,
        "held_back": found.held_back,
        "fields": list(found.fields),
        "candidates": found.candidates,
        "leads": [
            {
                **{key: v for key, v in row_json(lead.row).items() if key not in LABEL_KEYS},
                "p": lead.p_value,
                "explained_by": dict(lead.explained_by.parts) if lead.explained_by else None,
                "folded": [dict(piece.parts) for piece in lead.folded],
            }
            for lead in found.leads
        ],
        "caveat": CAVEAT,
        "notes": notes,
    }
