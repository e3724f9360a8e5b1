"""All that bars a pass or got worse, in order of urgency."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum

from requal_tui.comparison.results import OVERALL, WHOLE, OperationalRow, Row, Unit
from requal_tui.gate.verdicts import Ruling, Verdict, gravity
from requal_tui.report.wording.measures import has_moved, least_rise, measure_name
from requal_tui.result import AnyRow, Result
from requal_tui.triage.failures.causes import Cause

NOTABLE = 0.1
"""The size from which a change that has no limit is worth a place in the answers."""


class Urgency(IntEnum):
    """In step with `gravity`."""

    BROKEN = 0
    HARM = 1
    UNDECIDED = 2
    ALLOWED = 3


@dataclass(frozen=True, slots=True)
class Entry:
    """A score or a measure with any ruling on it, or else a ruling alone."""

    row: AnyRow | None
    ruling: Ruling | None
    urgency: Urgency
    got_worse: bool
    cause: Cause | None = None

    @property
    def name(self) -> str:
        if isinstance(self.row, OperationalRow):
            return measure_name(self.row)
        return self.row.words if self.row else self.ruling.criterion.subject if self.ruling else ""


def entries_of(result: Result) -> list[Entry]:
    """Slices, requirements and measures take turns, so that the first few are of every kind."""
    entries = [_barring(result, ruling) for ruling in result.unsettled if ruling.bars_pass]
    seen = {entry.row for entry in entries}
    harms: list[AnyRow] = [*falls(result), *notable_rises(result)]
    for row in harms:
        ruling = result.ruling_on_row(row)
        is_allowed = result.verdict is Verdict.PASS or ruling or isinstance(row, OperationalRow)
        if row not in seen:
            entries.append(
                Entry(row, ruling, Urgency.ALLOWED if is_allowed else Urgency.HARM, True)
            )
    entries.sort(key=lambda entry: entry.urgency)
    turns = Counter[object]()

    def turn(entry: Entry) -> tuple[int, int]:
        # With no verdict, a dearer or slower model is as much news as a second slice.
        urgency = entry.urgency if result.judgement else 0
        kind = urgency, type(entry.row), entry.row and entry.row.metric == OVERALL
        turns[kind] += 1
        return urgency, turns[kind]

    return sorted(entries, key=turn)


def _barring(result: Result, ruling: Ruling) -> Entry:
    row, urgency = result.row_under(ruling), Urgency(gravity(ruling))
    is_grave = urgency < Urgency.UNDECIDED
    if isinstance(row, Row):
        return Entry(row, ruling, urgency, row.fell or (is_grave and row.change < 0))
    return Entry(row, ruling, urgency, bool(row and is_grave and rise(row)))


def falls(result: Result) -> list[Row]:
    """The total and the slices that fell, then each requirement that fell elsewhere, once."""
    rubric, fallen = result.comparison.baseline.rubric, result.regressions
    rows = [row for row in fallen if row.requirement == OVERALL and not result.has_no_total]
    explained = {row.slice for row in rows} - {WHOLE}
    worst: dict[str, Row] = {}
    for row in sorted(fallen, key=lambda row: result.has_no_total and row.slice is not WHOLE):
        if row.requirement != OVERALL and rubric.distinct_parts:
            worst.setdefault(row.requirement, row)
    rows.sort(key=lambda row: row.slice is not WHOLE)
    return [*rows, *(row for row in worst.values() if row.slice not in explained)]


def rise(row: OperationalRow) -> float:
    """How much a measure clearly rose, from 0 to 1."""
    if not (row.delta and row.candidate and least_rise(row) > 0):
        return 0
    if row.unit is Unit.MILLISECONDS:
        return row.delta.value / row.candidate.value / 2
    if row.unit is Unit.RATE:
        return min(1, 0.05 + 5 * row.delta.value)
    return row.delta.value / (1 + row.delta.value)


def moved_measures(result: Result) -> Iterator[OperationalRow]:
    """The whole set's, the largest rise first. One percentile stands for latency."""
    whole = (row for row in result.comparison.operational if row.slice is WHOLE)
    rows = sorted(filter(has_moved, whole), key=rise, reverse=True)
    latencies = [row for row in rows if row.unit is Unit.MILLISECONDS]
    return (row for row in rows if row not in latencies[1:])


def notable_rises(result: Result) -> list[OperationalRow]:
    """More tokens, turns or calls are no harm in themselves."""
    harms = (row for row in moved_measures(result) if row.unit not in (Unit.TOKENS, Unit.COUNT))
    return [row for row in harms if rise(row) >= NOTABLE]
