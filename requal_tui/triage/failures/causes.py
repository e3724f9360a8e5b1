"""Why one thing got worse, from its own items."""

from dataclasses import dataclass

from requal_tui.comparison.comparison import Comparison
from requal_tui.comparison.results import Slice
from requal_tui.triage.failures.groups import listable
from requal_tui.triage.failures.main_cause import diagnosis
from requal_tui.triage.failures.rises import why_it_rose


@dataclass(frozen=True, slots=True)
class Cause:
    sentence: str
    """One plain sentence with its counts, which does not repeat the name of what got worse."""
    to_read: tuple[str, ...] = ()
    """Where the failures have no pattern: the ids of three that differ. None is held out."""


def cause_of_drop(
    comparison: Comparison, piece: Slice, requirement: str, *, quote: bool = False
) -> Cause | None:
    """Return None where no item got worse. Only with `quote` may it hold a row's text."""
    if found := diagnosis(comparison, piece, requirement):
        return Cause(found.quoted if quote else found.sentence, found.to_read)
    return None


def cause_of_rise(
    comparison: Comparison, piece: Slice, metric: str, *, quote: bool = False
) -> Cause | None:
    """The same for the cost, a latency or a rate, by the `metric` of its row."""
    shown = listable(comparison, comparison.baseline.slicing.items_in(piece))
    sentence = why_it_rose(comparison, shown, metric)
    return Cause(sentence) if sentence else None
