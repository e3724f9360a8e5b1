"""Which round new results are judged in, at what level, and where a run may stop early.

A round has a fixed error, split evenly among named seats, and each seat is used once. The first
round's seats are the candidates that were declared at the freeze. Only a FAIL stops a run, so no
PASS is changed.
"""

from collections import Counter
from collections.abc import Iterator, Sequence

import polars as pl

from requal_tui.config import ANY, Looks
from requal_tui.ledger.entries import Round
from requal_tui.ledger.fingerprints import hashes
from requal_tui.ledger.history import History, Look
from requal_tui.ledger.looks import Match
from requal_tui.stats.arrays import spending

FIRST_STOP = 50


def round_of(history: History, entry: Look, total: float) -> Round:
    """Return a look's round, as it is on record.

    Only amending one whole number of looks to another moves its level.
    """
    then, now = (each.signed.settings["gate"]["looks"] for each in (history.before(entry), history))
    held = entry.round
    if held is None:  # an earlier release gave each look 1/L of the error, and shared none
        own = history.judgements(entry.candidate, entry.model)
        first = next(other for other in own if other.look == entry.look)
        held = Round(len(history.before(first).looks_spent) + 1, (entry.candidate,), total / then)
    if then == now or ANY in (then, now):
        return held
    return Round(held.number, held.shared_by, min(total, held.level * then / now))


def allot(history: History, looks: Looks, total: float, matches: Sequence[Match]) -> list[Round]:
    """Return a round for each of those judged together. `total` is the study's one-sided error.

    A look keeps the level that it was given, whoever has been tried since.
    """
    own = [[entry for entry in match.spent if entry.look == match.look] for match in matches]
    entrants = [match for match, entries in zip(matches, own, strict=True) if not entries]
    fresh = _seated(history, looks, total, entrants)
    return [round_of(history, entries[-1], total) if entries else next(fresh) for entries in own]


def _seated(
    history: History, looks: Looks, total: float, entrants: Sequence[Match]
) -> Iterator[Round]:
    """Give each a free seat in a round that is open, or else one in a new round."""
    declared = history.freeze.candidates
    seats = {1: declared} if declared else {}
    taken = Counter[tuple[int, str]]()
    for entry in history.looks_spent:
        held = round_of(history, entry, total)
        seats[held.number] = held.shared_by
        taken[held.number, entry.candidate] += 1
    tried = Counter(entry.candidate for entry in history.looks_spent if entry.look == 1)
    opened = max(seats, default=0) + 1

    def round_for(entrant: Match) -> int:
        name = entrant.name
        if not entrant.spent and name in tried:
            return opened  # another model was swapped in under this name
        last = max((round_of(history, entry, total).number for entry in entrant.spent), default=0)
        free = (n for n, names in seats.items() if n > last and names.count(name) > taken[n, name])
        return min(free, default=opened)

    placed = [(entrant, round_for(entrant)) for entrant in entrants]
    waiting = [entrant for entrant, number in placed if number == opened]
    new_seats = Counter(entrant.name for entrant in waiting if not entrant.spent)
    if any(entrant.spent for entrant in waiting):
        # The results picked whom to judge again, so it could have been any of them.
        new_seats += tried | Counter(declared)
    seats[opened] = tuple(new_seats.elements())
    # The models of one file split the seat that it was declared with.
    splitting = Counter((entrant.name, number) for entrant, number in placed if number < opened)
    for entrant, number in placed:
        sharing = len(seats[number])
        if looks == ANY:
            level = spending(total, [1] * number)[-1] / sharing
        elif entrant.spent:
            level = min(total / looks / sharing, round_of(history, entrant.spent[0], total).level)
        elif number == 1:
            level = total / looks / sharing
        else:
            latecomers = (tried - Counter(seats[1])).total()
            level = total / looks / len(seats[1]) * 0.5 ** (latecomers + 1) / sharing
        yield Round(number, seats[number], level / (splitting[entrant.name, number] or 1))


def running_order(ids: pl.Series, history: History) -> pl.Series:
    """Return the items' positions, in a random order that the freeze fixes."""
    return hashes(history.freeze.digest + ids, 8).arg_sort()


def stops_within(items: int) -> list[int]:
    """Return the numbers of items after which a run is judged.

    >>> stops_within(400), stops_within(50)
    ([50, 100, 200], [])
    """
    return [FIRST_STOP << k for k in range(items.bit_length()) if FIRST_STOP << k < items]


def is_at_a_stop(ids: pl.Series, were_run: pl.Series, history: History) -> bool:
    """Return whether exactly the items up to a stop were run.

    Any other part of a run, such as its quickest answers, is no random sample.
    """
    count = int(were_run.sum())
    if count not in stops_within(ids.len()):
        return False
    return were_run.gather(running_order(ids, history).head(count)).all()
