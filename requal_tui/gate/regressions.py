"""What got worse: the harms that a gate must answer for, and the rule of `--fail-on`."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from scipy import special

from requal_tui import text
from requal_tui.comparison import (
    COST,
    MEDIAN,
    OVERALL,
    SIGNS,
    UNANSWERED,
    WHOLE,
    Comparison,
    Row,
    Slice,
    Weights,
    doubled,
    with_errors_offset,
)
from requal_tui.frozen import replace
from requal_tui.gate.criterion import COMPLETENESS, REGRESSION, UNCOVERED, BuiltIn, Criterion
from requal_tui.gate.labelled import objections
from requal_tui.gate.measures import sum_by_slice
from requal_tui.gate.verdicts import Ruling, Verdict, built_in
from requal_tui.grouping import grouped
from requal_tui.review.labels import Labels
from requal_tui.stats.arrays import critical_z, divide

_DOUBLED = {COST: ("cost", "the mean cost"), MEDIAN: ("latency", "the median latency")}

OTHER_SHARES = 0.01
"""The level at which unpaired runs are taken to differ in their slices' shares."""
FEW_UNITS = 10


def best_rows(rows: Iterable[Row], labels: Sequence[Labels]) -> list[Row]:
    """Return the judge's rows, without the overall scores on which people's labels outweigh it."""
    return [
        row
        for row in rows
        if row.requirement != OVERALL or not any(each.outweigh_judge(row.slice) for each in labels)
    ]


class Harms:
    """The regressions, and any doubling of cost or latency, beside the limits that might allow
    for them. Rows that hold the same results under two names count as one."""

    def __init__(
        self, comparison: Comparison, labels: Sequence[Labels], criteria: Sequence[Criterion]
    ) -> None:
        self._parts, self._doubled = comparison.baseline.rubric.distinct_parts, doubled(comparison)
        self._wholes = {(row.slice, row.requirement) for row in comparison.rows if row.share == 1}
        deciding = (row for each in labels if each.decides for row in each.rows())
        rows = (*best_rows(comparison.rows, labels), *deciding)
        self._fallen = {self._score(row.slice, row.requirement): row for row in rows if row.is_harm}
        self._limits = grouped(
            filter(_on_a_score, criteria), lambda c: self._score(c.slice, c.metric)
        )
        self._limited = {c.metric for c in criteria if c.slice is WHOLE and not c.on_scores}

    def _score(self, piece: Slice, requirement: str) -> tuple[Slice, str]:
        piece = WHOLE if (piece, requirement) in self._wholes else piece
        return piece, requirement if self._parts else OVERALL

    def touch(self, criterion: Criterion) -> bool:
        """Whether the very thing that the criterion limits has got worse."""
        if _on_a_score(criterion):
            return self._score(criterion.slice, criterion.metric) in self._fallen
        return criterion.slice is WHOLE and criterion.metric in self._doubled

    def _is_allowed(self, piece: Slice, requirement: str, row: Row) -> bool:
        """Whether a limit answers for it. A requirement within a slice may borrow those of the
        two, if both have some and its estimate is within all of either's."""
        if (piece, requirement) in self._limits:
            return True
        borrowed = [self._limits.get(key) for key in ((piece, OVERALL), (WHOLE, requirement))]
        meets = (all(_is_within(row, each) for each in limits or ()) for limits in borrowed)
        return all(borrowed) and any(meets)

    def _name(self, row: Row) -> str:
        """A requirement that has no limit at all is named once, and not for each slice."""
        has_limit = row.requirement == OVERALL or (WHOLE, row.requirement) in self._limits
        return row.words if has_limit else row.requirement

    def rulings(self, limit: str) -> Iterator[Ruling]:
        """`uncovered`, and one more for each doubling that has no limit."""
        fallen = [row for key, row in self._fallen.items() if not self._is_allowed(*key, row)]
        names = list(dict.fromkeys(map(self._name, fallen)))
        lack = f"{text.listed(names)} fell and {'have' if names[1:] else 'has'} no {limit}"
        yield built_in(
            UNCOVERED, lack if names else None, f"a drop in {text.listed(names)}", *fallen
        )
        yield from _doublings(self._doubled - self._limited)


def _on_a_score(criterion: Criterion) -> bool:
    return criterion.on_scores or not criterion.in_gate


def _is_within(row: Row, criterion: Criterion) -> bool:
    if criterion.compares:
        return row.delta is not None and row.delta.value >= -criterion.limit
    return row.candidate is not None and row.candidate.rate >= criterion.limit


def _doublings(metrics: Iterable[str]) -> Iterator[Ruling]:
    for name, words in map(_DOUBLED.__getitem__, sorted(metrics)):
        objection = f"{words.capitalize()} has more than doubled, and has no limit"
        yield built_in(f"{UNCOVERED}.{name}", objection, f"a doubling of {words}")


def at_like_shares(comparison: Comparison) -> Comparison:
    """Return unpaired runs at the incumbent's shares of the slices, if the candidate's are others.

    More of the easy slices would else hide a drop in every one. Weights cost power, so it takes
    a chi-squared test on some axis.
    """
    if comparison.paired:
        return comparison
    baseline, weights = comparison.baseline, Weights()
    sides = np.array([sum_by_slice(baseline, m) for m in (comparison.in_old, comparison.in_new)])
    for slices in grouped(baseline.slicing.slices[1:], lambda piece: piece.axis).values():
        counts = sides[:, [baseline.slicing.groups[piece] for piece in slices if not piece.merged]]
        even = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
        distance = np.nansum(divide((counts - even) ** 2, even))
        if special.chdtrc(counts.shape[1] - 1, distance) < OTHER_SHARES:
            weights = baseline.mix(None, comparison.in_old)
    return replace(comparison, weights=weights)


def search(comparison: Comparison, labels: Sequence[Labels]) -> Iterator[Ruling]:
    """Yield the rulings of `--fail-on regression`. They are the same with a gate as without."""
    comparison = at_like_shares(comparison)
    graded = (row for each in labels if each.are_grades for row in each.rows())
    names = (OVERALL, *comparison.baseline.rubric.distinct_parts)

    def drops(rows: Iterable[Row]) -> list[Row]:
        kept = best_rows(comparison.as_one_family(rows), labels)
        return _drops(row for row in kept if row.requirement in names)

    rows: Sequence[Row] = comparison.rows
    if not comparison.paired and comparison.weights.name:
        totals = (row for row in comparison.weighted if row.mix == comparison.weights.name)
        rows = [*totals, *(row for row in rows if row.slice is not WHOLE)]
    found = drops(rows) + _drops(graded)
    yield _regression(found, comparison)
    gaps, doublings = comparison.gap_items, doubled(comparison)
    hidden = bool(gaps.keys() & UNANSWERED)
    if gaps and not hidden and not found:
        views = (comparison.rows_of(measured) for measured in with_errors_offset(comparison))
        hidden = any(map(drops, views)) or doubled(comparison.at_worst) > doublings
    yield built_in(
        COMPLETENESS, f"a regression could hide in {gap_words(comparison)}" if hidden else None
    )
    yield from _doublings(doublings)
    for each in (each for each in labels if not each.are_grades):
        yield from objections(each, (), {}, comparison.weights, comparison.alpha)


def _drops(rows: Iterable[Row]) -> list[Row]:
    """The regressions, and the whole set if it shows signs of one. A gate's pools do not count."""

    def shows_signs(row: Row) -> bool:
        is_total = (row.slice, row.requirement) == (WHOLE, OVERALL)
        # So few clusters show next to nothing, so there the items' own word is enough.
        is_steep = row.units < FEW_UNITS and row.change * row.n**0.5 < -critical_z(2 * SIGNS)
        return is_total and row.p_drop is not None and (row.p_drop < SIGNS or is_steep)

    return [row for row in rows if not row.slice.merged and (row.is_harm or shows_signs(row))]


def _regression(drops: Sequence[Row], comparison: Comparison) -> Ruling:
    """A FAIL is wrong at most `alpha` of the time over all rows. Where there are requirements,
    the overall score keeps half of that error and they share the rest."""
    parts = len(comparison.baseline.rubric.distinct_parts)

    def level(row: Row) -> float:
        shared = 2 * (1 if row.requirement == OVERALL else parts)
        return row.alpha / shared if parts else row.alpha

    def named(rows: Iterable[Row]) -> str:
        return text.listed((row.words for row in rows), 8)

    if certain := [row for row in drops if row.fell and (row.adjusted_p or 0) < level(row)]:
        return Ruling(BuiltIn(REGRESSION), Verdict.FAIL, reason=f"a regression in {named(certain)}")
    unlike = None if comparison.paired else comparison.weights.problem
    return built_in(REGRESSION, f"signs of a drop in {named(drops)}" if drops else unlike)


def gap_words(comparison: Comparison) -> str:
    """Return the whole set's gaps as a phrase; "" if there are none."""
    gaps = (gap for gap in comparison.gaps if gap.slice is WHOLE)
    return text.listed([f"{text.counted(gap.n, 'item')} {gap.description}" for gap in gaps], 8)
