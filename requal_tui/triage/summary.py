"""A result's kinds of failure and triage notes, with only what a report may quote."""

from collections.abc import Mapping

from requal_tui.comparison import Comparison, ids_are_labels
from requal_tui.frozen import Frozen
from requal_tui.result import Result
from requal_tui.triage.failures.groups import FailureGroup, failure_groups
from requal_tui.triage.failures.reasons import reasons
from requal_tui.triage.notes import Notebook, OnItem
from requal_tui.triage.requests import requests_for

LONGEST_QUOTE = 300


class FailureKind(Frozen):
    requirement: str
    signature: str
    old: int
    new: int
    where: str
    example: Mapping[str, str]
    """Empty unless text was asked for."""


class TriageNote(Frozen):
    subject: str
    on_item: bool
    """The subject is an item's id, not a kind of failure."""
    tag: str
    time: str


def failure_kinds(result: Result) -> list[FailureKind]:
    """Return the groups of failures, the biggest rise first."""
    return [
        FailureKind(
            group.requirement,
            group.signature,
            *group.counts,
            group.where,
            _example(result.comparison, group) if result.quotes and group.new.len() else {},
        )
        for group in failure_groups(result.comparison, quote=result.quotes)
    ]


def _example(comparison: Comparison, group: FailureGroup) -> dict[str, str]:
    """The id, reason, input and output of the candidate's first such failure."""
    side = comparison.new
    found = reasons(comparison, side, [group.requirement], requests_for(side, group.new[:1]))
    why = min(found, key=lambda why: why.public != group.public_signature)
    labels = comparison.baseline.items.row(why.item, named=True)
    answer = side.run.frame.row(why.row, named=True)
    quotes = {
        "id": labels["id"],
        "reason": why.words,
        "input": labels.get("input"),
        "output": answer.get("output") or answer.get("tool_calls"),
    }
    return {
        role: quote if len(quote) <= LONGEST_QUOTE else quote[:LONGEST_QUOTE] + "…"
        for role, quote in quotes.items()
        if quote
    }


def triage_notes(result: Result) -> list[TriageNote]:
    """Return a study's notes, those on groups first, and none on an item that is held out."""
    notebook = Notebook(result.settings.folder if result.record else None)
    notebook.read()
    baseline, found = result.comparison.baseline, []
    hidden = {*baseline.ids.filter(baseline.hidden)}
    is_named = result.quotes or ids_are_labels(result.comparison)
    for subject, note in notebook.notes.items():
        name, on_item = str(subject), isinstance(subject, OnItem)
        if not (on_item and name in hidden):
            shown = "an item" if on_item and not is_named else name
            found.append(TriageNote(shown, on_item, note.tag, note.time))
    return found
