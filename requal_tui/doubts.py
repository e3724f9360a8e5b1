"""Whatever requal dropped, guessed or could not read, and what became of it."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from functools import partial

from requal_tui.errors import Hint, ReadingError, in_step, typed
from requal_tui.frozen import replace
from requal_tui.text import listed

DOUBT = "doubt."
PLACES_SHOWN = 3


class Fate(StrEnum):
    RESOLVED = "resolved"
    """It cannot change a verdict, or it is counted as a gap. It is listed with the notes."""
    ASKS = "asks"
    """The command stops and names the option that settles it."""
    BLOCKS = "blocks"
    """No gate passes until it is mended or signed for. It is shown beside the verdict."""


@dataclass(frozen=True, slots=True)
class Doubt:
    """One thing that was dropped or guessed. It is stored, so it quotes no id, input or output."""

    fate: Fate
    kind: str
    """A stable name."""
    cause: str
    """With no file's name in it, so that the same doubt in many files is said once. One that
    blocks reads the same in the app, since a signature holds only for the causes that it saw."""
    remedy: str = ""
    places: tuple[str, ...] = ()
    """Files, each perhaps with a line."""
    hints: tuple[Hint, ...] = ()
    """The ways to settle it with options, best first. With no `remedy`, they are the remedy.

    The app offers them as choices, in place of the remedy.
    """

    def __str__(self) -> str:
        place = f"{listed(self.places, PLACES_SHOWN)}: " if self.places else ""
        remedy = self.remedy
        if self.hints:
            remedy = typed(remedy or f"pass {' or '.join(map(str, self.hints))}")
        return f"{place}{self.cause}" + (f"; {remedy}" if remedy else "")

    @property
    def criterion(self) -> str:
        """The name of the criterion that it is, if it blocks."""
        return DOUBT + self.kind

    def at(self, place: str) -> "Doubt":
        """Return the doubt with `place`, unless it already says where it is."""
        return self if self.places else replace(self, places=(place,))


def _doubt(
    fate: Fate, kind: str, cause: str, remedy: str = "", *, at: str = "", hints: Iterable[Hint] = ()
) -> Doubt:
    return Doubt(fate, kind, cause, remedy, (at,) if at else (), tuple(hints))


resolved = partial(_doubt, Fate.RESOLVED)
"""Returns a doubt that is only a note."""
asks = partial(_doubt, Fate.ASKS)
"""Returns a doubt that stops the command with a question."""
blocks = partial(_doubt, Fate.BLOCKS)
"""Returns a doubt that bars a pass."""


def merged(doubts: Iterable[Doubt]) -> tuple[Doubt, ...]:
    """Return each doubt once, with all of its places.

    >>> [str(d) for d in merged(resolved("empty", "no records", at=name) for name in "ab")]
    ['a and b: no records']
    """
    places: dict[Doubt, dict[str, None]] = {}
    for doubt in doubts:
        places.setdefault(replace(doubt, places=()), {}).update(dict.fromkeys(doubt.places))
    return tuple(replace(doubt, places=tuple(found)) for doubt, found in places.items())


def notes(doubts: Iterable[Doubt]) -> tuple[str, ...]:
    """Return the resolved ones, as sentences."""
    return tuple(str(doubt) for doubt in doubts if doubt.fate is Fate.RESOLVED)


def unresolved(doubts: Iterable[Doubt]) -> tuple[Doubt, ...]:
    """Return those that bar a pass. A question does, where a frozen study could not ask it."""
    return tuple(doubt for doubt in doubts if doubt.fate is not Fate.RESOLVED)


class QuestionError(ReadingError):
    """Doubts that only the user can settle."""

    def __init__(self, doubts: Iterable[Doubt]) -> None:
        self.doubts = tuple(doubts)
        hints = in_step(*(doubt.hints for doubt in self.doubts))
        super().__init__("\n".join(map(str, self.doubts)), hints=hints)
        self.problem = "\n".join(str(replace(d, remedy="", hints=())) for d in self.doubts)


def ask(doubts: Iterable[Doubt]) -> None:
    """Raise QuestionError if any of these doubts is a question."""
    if questions := [doubt for doubt in merged(doubts) if doubt.fate is Fate.ASKS]:
        raise QuestionError(questions)
