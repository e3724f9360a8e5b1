"""What a result's limits are about, and how its rows stand against them."""

from collections.abc import Iterable

from requal_tui.comparison import Estimate, Gap, OperationalRow, Row
from requal_tui.frozen import Frozen
from requal_tui.gate import COMPLETENESS, Ruling, gravity
from requal_tui.grouping import grouped
from requal_tui.result import AnyRow, Result
from requal_tui.triage.movements import has_moved

_BARS_NOTHING = 3


def rests_on_labels(result: Result, ruling: Ruling) -> bool:
    """Whether people's labels decide it, and not the judge's scores."""
    return result.on_labels and ruling.criterion.on_overall


def own_ruling(result: Result | None, row: Row) -> Ruling | None:
    """Return the gravest ruling on a row's own scores, if there is one."""
    ruling = result.ruling_on_row(row) if result else None
    return None if result and ruling and rests_on_labels(result, ruling) else ruling


def against_limit(row: Row, ruling: Ruling | None) -> tuple[Estimate | None, float | None]:
    """Return the interval that the row's limit judged, and that limit, both as a change.

    A least score, and the candidate's interval, are measured from the incumbent's score.
    """
    found = ruling.evidence.estimate if ruling and ruling.criterion.is_test else None
    if not (ruling and found):
        return row.delta, None
    if ruling.criterion.compares:
        return found, -ruling.criterion.limit
    old = found.value - row.change
    low, high = (None if end is None else end - old for end in (found.low, found.high))
    return Estimate(row.change, low, high), ruling.criterion.limit - old


def by_axis(result: Result | None, rows: Iterable[Row]) -> dict[str, list[Row]]:
    """Return the rows by axis. Those that bar a pass come first, and so do their axes."""

    def rank(row: Row) -> int:
        ruling = own_ruling(result, row)
        return gravity(ruling) if ruling and ruling.bars_pass else _BARS_NOTHING

    return grouped(sorted(rows, key=rank), lambda row: row.slice.axis)


class Concern(Frozen):
    source: AnyRow | Gap | None
    """Whose items it is about."""
    ruling: Ruling | None = None
    got_worse: bool = False

    @property
    def is_built_in(self) -> bool:
        return self.ruling is not None and self.ruling.criterion.is_built_in


def concern_of(result: Result, ruling: Ruling) -> Concern:
    """Return what a ruling is about: for a built-in one, the first gap or the worst row."""
    criterion = ruling.criterion
    if criterion.name == COMPLETENESS:
        return Concern(next(iter(result.comparison.gaps), None), ruling)
    if criterion.is_built_in:
        return Concern(min(criterion.fallen, key=lambda row: row.change, default=None), ruling)
    return Concern(result.row_under(ruling), ruling)


def moved_beside(result: Result, row: Row) -> tuple[list[Row], list[OperationalRow]]:
    """Return the slice's other scores that fell, worst first, and its measures that moved."""
    comparison = result.comparison
    fell = (r for r in comparison.rows if r.slice == row.slice and (r.fell or r.suspect))
    moved = [r for r in comparison.operational if r.slice == row.slice and has_moved(r)]
    return sorted((r for r in fell if r.metric != row.metric), key=lambda r: r.change), moved
