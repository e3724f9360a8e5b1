"""A result's limits, gaps and measures, grouped by what they mean for the verdict."""

from collections.abc import Callable, Iterable, Sequence
from typing import Protocol

from requal_tui.comparison import WHOLE, Estimate, Gap, OperationalRow, Row
from requal_tui.frozen import Frozen
from requal_tui.gate import COMPLETENESS, Ruling, gravity
from requal_tui.grouping import grouped
from requal_tui.result import AnyRow, Result
from requal_tui.triage.movements import has_moved, slices_standing_out

_BARS_NOTHING = 3
RulingOf = Callable[[Row], Ruling | None]


def rests_on_labels(result: Result, ruling: Ruling) -> bool:
    """Whether people's labels decide it, and not the judge's scores."""
    return result.on_labels and ruling.criterion.on_overall


def own_rulings(result: Result | None) -> RulingOf:
    """Return a function that gives the gravest ruling on a row's own scores, if there is one."""

    def ruling_of(row: Row) -> Ruling | None:
        ruling = result.ruling_on_row(row) if result else None
        return None if result and ruling and rests_on_labels(result, ruling) else ruling

    return ruling_of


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


def by_axis(rows: Iterable[Row], ruling_of: RulingOf) -> dict[str, list[Row]]:
    """Return the rows by axis. Those that bar a pass come first, and so do their axes."""

    def rank(row: Row) -> int:
        ruling = ruling_of(row)
        return gravity(ruling) if ruling and ruling.bars_pass else _BARS_NOTHING

    return grouped(sorted(rows, key=rank), lambda row: row.slice.axis)


class Listed(Protocol):
    """An entry of the outline."""

    @property
    def row(self) -> AnyRow | None: ...
    @property
    def ruling(self) -> Ruling | None: ...
    @property
    def got_worse(self) -> bool: ...


class Concern(Frozen):
    source: AnyRow | Gap | None
    """Whose items it is about."""
    ruling: Ruling | None = None
    got_worse: bool = False

    @property
    def is_built_in(self) -> bool:
        return self.ruling is not None and self.ruling.criterion.is_built_in


class Concerns(Frozen):
    broken: Sequence[Concern]
    undecided: Sequence[Concern]
    worse: Sequence[Concern]
    """What got worse and bars no pass. Beside a broken limit, those are among the `others`."""
    gaps: Sequence[Concern]
    others: Sequence[Concern]
    """All else that no slice's own row shows."""


def concern_of(result: Result, ruling: Ruling) -> Concern:
    """Return what a ruling is about: for a built-in one, the first gap or the worst row."""
    criterion = ruling.criterion
    if criterion.name == COMPLETENESS:
        return Concern(next(iter(result.comparison.gaps), None), ruling)
    if criterion.is_built_in:
        return Concern(min(criterion.fallen, key=lambda row: row.change, default=None), ruling)
    return Concern(result.row_under(ruling), ruling)


def concerns_of(result: Result, blockers: Iterable[Listed], allowed: Iterable[Listed]) -> Concerns:
    """Return the groups. `blockers` and `allowed` are the outline's, and keep their order."""
    first = [_as_judged(result, entry) for entry in blockers]
    broken = [c for c in first if c.ruling and c.ruling.failed]
    undecided = [c for c in first if c.ruling and c.ruling.holds_open]
    worse = [c for c in first if not (c.ruling and c.ruling.bars_pass)]
    worse += [_as_judged(result, entry) for entry in allowed]

    # A slice's own row shows its gravest limit on a score.
    above = {id(each.ruling) for each in (*first, *worse)}
    rulings = (r for r in result.rulings if not (id(r) in above or r.criterion.is_built_in))
    limits = [
        concern_of(result, ruling)
        for ruling in sorted(rulings, key=gravity)
        if ruling is not result.ruling_on(ruling.criterion.slice) or rests_on_labels(result, ruling)
    ]
    signed = (r for r in result.rulings if r.accepted and r.criterion.is_built_in)
    listed = {each.source for each in (*first, *worse, *limits)}
    measures = [row for row in result.comparison.operational if row.slice is WHOLE]
    measures += slices_standing_out(result)
    gaps = result.comparison.gaps
    others = [concern_of(result, ruling) for ruling in signed]
    others += [*(worse if broken else ()), *limits]
    others += [Concern(gap) for gap in gaps if gap.slice is not WHOLE]
    others += [Concern(row) for row in measures if row not in listed]
    on_whole = [Concern(gap) for gap in gaps if gap.slice is WHOLE]
    return Concerns(broken, undecided, [] if broken else worse, on_whole, others)


def _as_judged(result: Result, entry: Listed) -> Concern:
    """A limit on the whole set goes with the row that has its weighting."""
    row = entry.row
    if entry.ruling and row is None:
        return concern_of(result, entry.ruling)
    if isinstance(row, Row) and entry.ruling and row.slice is WHOLE and not result.on_labels:
        judged = row.requirement, result.comparison.weights.name
        row = next((r for r in result.comparison.weighted if (r.requirement, r.mix) == judged), row)
    return Concern(row, entry.ruling, entry.got_worse)


def moved_beside(result: Result, row: Row) -> tuple[list[Row], list[OperationalRow]]:
    """Return the slice's other scores that fell, worst first, and its measures that moved."""
    comparison = result.comparison
    fell = (r for r in comparison.rows if r.slice == row.slice and (r.fell or r.suspect))
    moved = [r for r in comparison.operational if r.slice == row.slice and has_moved(r)]
    return sorted((r for r in fell if r.metric != row.metric), key=lambda r: r.change), moved
