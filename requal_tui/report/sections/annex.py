"""What the migration document says beyond a result, as plain data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime
from pathlib import Path

from requal_tui.comparison.items.pairing import validator_versions
from requal_tui.planning.sizing.labelling import plan_after
from requal_tui.report.wording.privacy import ids_are_labels
from requal_tui.result import Result
from requal_tui.triage.failures.examples import example_of
from requal_tui.triage.failures.groups import failure_groups
from requal_tui.triage.notes import OnItem, study_notes


@dataclass(frozen=True, slots=True)
class FailureKind:
    requirement: str
    signature: str
    old: int
    new: int
    where: str
    example: Mapping[str, str]
    """Empty unless text was asked for."""


@dataclass(frozen=True, slots=True)
class TriageNote:
    subject: str
    on_item: bool
    """The subject is an item's id, not a kind of failure."""
    tag: str
    time: str


@dataclass(frozen=True, slots=True)
class Annex:
    study: str
    candidate: str | None
    """Both as they were given, for the commands that the document suggests."""
    today: date
    quote: bool
    """Text from inputs and outputs was asked for."""
    failures: Sequence[FailureKind]
    notes: Sequence[TriageNote]
    additions: Mapping[str, int]
    """The items to add, by slice."""


def annex_of(
    result: Result,
    folder: Path,
    candidate: str | None,
    *,
    quote: bool,
) -> Annex:
    comparison, plan = result.comparison, plan_after(result)
    return Annex(
        study=str(folder),
        candidate=candidate,
        today=datetime.now(UTC).date(),
        quote=quote,
        failures=[
            FailureKind(
                group.requirement,
                group.signature,
                group.old,
                group.new,
                group.where,
                example_of(comparison, group) if quote else {},
            )
            for group in failure_groups(comparison, quote=quote)
        ],
        notes=[
            TriageNote(str(note.subject), isinstance(note.subject, OnItem), note.tag, note.time)
            for note in (study_notes(folder, comparison) if result.record else ())
        ],
        additions={added.slice.name: added.more for added in plan.on_axis() if added.more},
    )


def versions_of(result: Result) -> list[str]:
    runs = result.comparison.old.run, result.comparison.new.run
    return sorted({version for run in runs for version in validator_versions(run)})


def shown_triage_notes(result: Result, annex: Annex) -> list[TriageNote]:
    named = annex.quote or ids_are_labels(result)
    return [n if named or not n.on_item else replace(n, subject="an item") for n in annex.notes]
