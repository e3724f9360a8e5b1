"""The migration document as JSON."""

from dataclasses import asdict, replace

from requal_tui.report.document import (
    Command,
)
from requal_tui.report.json import Json
from requal_tui.report.json.result import result_json
from requal_tui.report.sections.annex import Annex, shown_triage_notes, versions_of
from requal_tui.report.sections.next_steps import next_steps
from requal_tui.result import Result


def migration_json(result: Result, annex: Annex) -> Json:
    """The keys of `check --format json`, and the rest of the document."""
    document = result_json(replace(result, quotes=result.quotes or annex.quote))
    settings = result.settings
    return document | {
        "written": annex.today.isoformat(),
        "deadline": settings.deadline and settings.deadline.isoformat(),
        "days_to_deadline": (settings.deadline - annex.today).days if settings.deadline else None,
        "window": settings.window,
        "validator_versions": versions_of(result),
        "includes_text": annex.quote,
        "failures": [asdict(failure) for failure in annex.failures],
        "triage_notes": [asdict(note) for note in shown_triage_notes(result, annex)],
        "items_to_add": dict(annex.additions),
        "next_steps": [
            {"command": step.line} if isinstance(step, Command) else {"text": step.text}
            for step in next_steps(result, annex)
        ],
    }
