"""The ledger and what was just signed into it, in sentences.

The sentences hold users' own words, so whoever shows them makes them inert.
"""

from collections.abc import Iterator, Sequence

from requal_tui import text
from requal_tui.gate.verdicts import Ruling
from requal_tui.ledger.history import Event, manner_of
from requal_tui.report.wording.record import in_plain_words
from requal_tui.report.wording.sentences import verdict_line
from requal_tui.result import Signed

FLIPS_SHOWN = 20


def log_sentences(events: Sequence[Event]) -> list[str]:
    if not events:
        return ["The ledger is empty: the gate is not frozen yet."]
    entries = (line for event in events for line in _event_lines(in_plain_words(event)))
    return [*entries, f"The chain is whole; it ends at {events[-1].digest[:12]}."]


def signed_sentences(signed: Signed) -> Iterator[str]:
    yield from _event_lines(in_plain_words(signed.event, signed.result))
    for flip in signed.flips:
        yield f"Rescored: {flip}" + (f": {text.listed(flip.ids, FLIPS_SHOWN)}" if flip.ids else "")
    if signed.result:
        yield f"The verdict is now {verdict_line(signed.result)}."


def open_sentences(rulings: Sequence[Ruling]) -> Iterator[str]:
    """What one signature for all that is open would accept."""
    yield "One signature accepts all of these, for these results only:"
    for ruling in rulings:
        criterion = ruling.criterion
        found = ruling.reason or ruling.way_out
        if ruling.evidence.estimate and not criterion.is_built_in:
            found = f"found {ruling.measured}, n={ruling.evidence.n:,}"
        yield f"  {criterion}, {manner_of(criterion.name, suspect=ruling.suspect)}"
        if found:
            yield f"    {found}"


def all_accepted_sentences(accepted: Sequence[Signed]) -> Iterator[str]:
    event, result = accepted[-1].event, accepted[-1].result
    yield f'Accepted by {event.signer}, {event.when}: "{event.reason}"'
    if result:
        yield f"The verdict is now {verdict_line(result)}."


def _event_lines(event: Event) -> list[str]:
    details = [f"signed by {event.signer}"] if event.signer else []
    details += [f"reason: {event.reason}"] if event.reason else []
    details += event.changes
    details += [f"verdict before: {event.verdict_before.upper()}"] if event.verdict_before else []
    return [f"{event.when}  {event.act:<6}  {event.summary}", *(f"    {d}" for d in details)]
