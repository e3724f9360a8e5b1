"""Why one thing got worse, from its own items."""

from dataclasses import dataclass

from requal_tui.comparison.comparison import Comparison
from requal_tui.comparison.results import Slice
from requal_tui.triage.failures.groups import listable
from requal_tui.triage.failures.main_cause import MainCause, diagnosis
from requal_tui.triage.failures.rises import why_it_rose


@dataclass(frozen=True, slots=True, eq=False)
class Cause:
    sentence: str
    """One plain sentence with its counts, which does not repeat the name of what got worse."""
    to_read: tuple[str, ...] = ()
    """Where the failures have no pattern: the ids of three that differ. None is held out."""
    found: MainCause | None = None
    """What the sentence of a drop says."""

    def __eq__(self, other: object) -> bool:
        """The overall score and its part may share a cause, which each words in its own way."""
        return isinstance(other, Cause) and self._identity == other._identity

    def __hash__(self) -> int:
        return hash(self._identity)

    @property
    def _identity(self) -> MainCause | str:
        return self.found or self.sentence


def cause_of_drop(
    comparison: Comparison, piece: Slice, requirement: str, *, quote: bool = False
) -> Cause | None:
    """Return None where no item got worse. Only with `quote` may it hold a row's text."""
    if found := diagnosis(comparison, piece, requirement):
        return Cause(found.quoted if quote else found.sentence, found.to_read, found.cause)
    return None


def cause_of_rise(
    comparison: Comparison, piece: Slice, metric: str, *, quote: bool = False
) -> Cause | None:
    """The same for the cost, a latency or a rate, by the `metric` of its row."""
    shown = listable(comparison, comparison.baseline.slicing.items_in(piece))
    sentence = why_it_rose(comparison, shown, metric)
    return Cause(sentence) if sentence else None
