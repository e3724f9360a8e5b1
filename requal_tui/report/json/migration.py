"""The migration document as JSON."""

from dataclasses import asdict

from requal_tui.candidates.lineup import Lineup
from requal_tui.planning.sizing.labelling import plan_after
from requal_tui.report.json import Json
from requal_tui.report.json.lineup import lineup_json
from requal_tui.report.json.result import result_json
from requal_tui.report.outline.steps import steps_of
from requal_tui.report.sections.annex import failure_kinds, today, triage_notes, versions_of
from requal_tui.result import Result


def migration_json(result: Result | Lineup) -> Json:
    """The keys of `check --format json`, and the rest of the document."""
    if isinstance(result, Lineup):
        return lineup_json(result, [*map(migration_json, result.results)])
    settings = result.settings
    return result_json(result) | {
        "written": today().isoformat(),
        "deadline": settings.deadline and settings.deadline.isoformat(),
        "days_to_deadline": (settings.deadline - today()).days if settings.deadline else None,
        "window": settings.window,
        "validator_versions": versions_of(result),
        "includes_text": result.quotes,
        "failures": [asdict(failure) for failure in failure_kinds(result)],
        "triage_notes": [asdict(note) for note in triage_notes(result)],
        "items_to_add": {a.slice.key: a.more for a in plan_after(result).on_axis() if a.more},
        "next_steps": [
            {key: said} for step in steps_of(result) for key, said in asdict(step).items() if said
        ],
    }
