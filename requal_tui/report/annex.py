"""What the migration document says beyond a result, as plain data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date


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
    monitored: bool
    """The gate has a rollback level."""
    failures: Sequence[FailureKind]
    notes: Sequence[TriageNote]
    additions: Mapping[str, int]
    """The items to add, by slice."""
    labelling: Sequence[str]
    """What adding them comes to, in sentences."""
