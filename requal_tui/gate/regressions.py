"""What got worse: the harms that a gate must answer for, and the rule of `--fail-on`."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from requal_tui import text
from requal_tui.comparison import (
    COST,
    MEDIAN,
    OVERALL,
    REFUSALS,
    UNANSWERED,
    WHOLE,
    Comparison,
    Estimate,
    Row,
    Slice,
    doubled,
    shows_signs,
    with_errors_offset,
)
from requal_tui.frozen import replace
from requal_tui.gate.criterion import (
    BY_LABELS,
    COMPLETENESS,
    REGRESSION,
    UNCOVERED,
    BuiltIn,
    Criterion,
)
from requal_tui.gate.labelled import objections
from requal_tui.gate.verdicts import Ruling, Verdict, built_in
from requal_tui.grouping import grouped
from requal_tui.review.labels import Labels

_DOUBLED = {COST: ("cost", "the mean cost"), MEDIAN: ("latency", "the median latency")}
FEW_REFUSALS, FEW_IN_A_SLICE = 0.01, 0.1
"""A rise in their rate that must be shown, before it counts as a harm. Slices are many."""
MORE_REFUSALS = built_in(
    f"{UNCOVERED}.{REFUSALS}",
    "Refusals have risen, and have no limit; rules on form do not judge them",
    "a rise in refusals",
)


def best_rows(rows: Iterable[Row], labels: Sequence[Labels]) -> list[Row]:
    """Return the judge's rows, without the overall scores on which people's labels outweigh it."""
    return [
        row
        for row in rows
        if row.requirement != OVERALL or not any(each.outweigh_judge(row.slice) for each in labels)
    ]


def _parts(comparison: Comparison, labels: Sequence[Labels]) -> tuple[str, ...]:
    """Return the requirements that are not the overall score over again.

    Where labels are that score, a lone rule on form is not, since people may not look at it.
    """
    rubric = comparison.baseline.rubric
    on_form = tuple(each.name for each in rubric.declared if each.only_form)
    return rubric.distinct_parts or (on_form if any(each.decides for each in labels) else ())


class Harms:
    """The regressions, and any doubling of cost or latency, beside the limits that might allow
    for them. Rows that hold the same results under two names count as one."""

    def __init__(
        self, comparison: Comparison, labels: Sequence[Labels], criteria: Sequence[Criterion]
    ) -> None:
        self._parts, self._doubled = _parts(comparison, labels), doubled(comparison)
        self._refuses_more = refuses_more(comparison, labels)
        self._wholes = {(row.slice, row.requirement) for row in comparison.rows if row.share == 1}
        deciding = (row for each in labels if each.decides for row in each.rows())
        rows = (*best_rows(comparison.like_rows, labels), *deciding)
        harms = (row for row in rows if row.is_harm and row.requirement in (OVERALL, *self._parts))
        self._fallen = {self._score(row.slice, row.requirement): row for row in harms}
        self._limits = grouped(
            filter(_on_a_score, criteria), lambda c: self._score(c.slice, c.metric)
        )
        self._limited = {c.metric for c in criteria if c.slice is WHOLE and not c.on_scores}

    def _score(self, piece: Slice, requirement: str) -> tuple[Slice, str]:
        piece = WHOLE if (piece, requirement) in self._wholes else piece
        return piece, requirement if self._parts else OVERALL

    def touch(self, criterion: Criterion) -> bool:
        """Return whether the very thing that the criterion limits has got worse."""
        if _on_a_score(criterion):
            return self._score(criterion.slice, criterion.metric) in self._fallen
        is_refused = criterion.metric == REFUSALS and self._refuses_more
        return criterion.slice is WHOLE and (criterion.metric in self._doubled or is_refused)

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
        """Yield the ruling on `uncovered`, and one more for each other harm that has no limit."""
        fallen = [row for key, row in self._fallen.items() if not self._is_allowed(*key, row)]
        names = list(dict.fromkeys(map(self._name, fallen)))
        lack = f"{text.listed(names)} fell and {'have' if names[1:] else 'has'} no {limit}"
        yield built_in(
            UNCOVERED, lack if names else None, f"a drop in {text.listed(names)}", *fallen
        )
        yield from _doublings(self._doubled, self._limited)
        if self._refuses_more and REFUSALS not in self._limited:
            yield MORE_REFUSALS


def _on_a_score(criterion: Criterion) -> bool:
    return criterion.on_scores or not criterion.in_gate


def _is_within(row: Row, criterion: Criterion) -> bool:
    if criterion.compares:
        return row.delta is not None and row.delta.value >= -criterion.limit
    return row.candidate is not None and row.candidate.rate >= criterion.limit


def _doublings(found: Mapping[str, bool], limited: Collection[str] = ()) -> Iterator[Ruling]:
    for metric in sorted(found.keys() - limited):
        (name, words), how = _DOUBLED[metric], " when weighted" * found[metric]
        objection = f"{words.capitalize()} has more than doubled{how}, and has no limit"
        yield built_in(f"{UNCOVERED}.{name}", objection, f"a doubling of {words}")


def refuses_more(comparison: Comparison, labels: Sequence[Labels]) -> bool:
    """Return whether refusals clearly rose anywhere, with nothing to judge them."""
    if any(each.decides for each in labels) or comparison.baseline.rubric.judges_refusals:
        return False
    return any(
        (rise.low or 0) > (FEW_REFUSALS if piece is WHOLE else FEW_IN_A_SLICE)
        for piece, rise in _rises_in_refusals(comparison).items()
    )


def _rises_in_refusals(comparison: Comparison) -> dict[Slice, Estimate]:
    rows = comparison.operational if comparison.new.records(REFUSALS) else ()
    return {row.slice: row.delta for row in rows if row.metric == REFUSALS and row.delta}


def still_harmed(
    part: Comparison, labels: Sequence[Labels], on_all: Iterable[Ruling]
) -> Iterator[Ruling]:
    """Yield each harm that shows on all the items, if a part has much of its drop too.

    Else it could be split until no part had items enough to show it, and then all would move.
    """
    sizes = part.baseline.slicing.sums(part.baseline.scope)

    def is_kept(row: Row) -> bool:
        # A slice has few items in the part, and so a noisier estimate.
        much = row.change * (0.5 if row.slice is WHOLE else 0.8)
        if row.incumbent:
            own = (r for r in part.like_rows if (r.slice, r.metric) == (row.slice, row.metric))
            return any(each.change <= much for each in own)
        changes = [r.change for each in labels for r in each.rows() if r.slice == row.slice]
        has_items = bool(sizes[part.baseline.slicing.groups[row.slice]])
        return has_items and min(changes, default=-1) <= much

    for criterion in (ruling.criterion for ruling in on_all if ruling.bars_pass):
        if criterion == MORE_REFUSALS.criterion:
            rise = _rises_in_refusals(part).get(WHOLE)
            if rise and rise.value > FEW_REFUSALS:
                yield MORE_REFUSALS
        elif kept := [*filter(is_kept, criterion.fallen)]:
            name = f"{UNCOVERED}.{BY_LABELS}" if criterion.by_labels else criterion.name
            harm = f"a drop in {text.listed(row.words for row in kept)}"
            if criterion.by_labels:
                harm = criterion.harm or "a drop in people's labels"
            objection = f"all the items show {harm}, and these are not free of it"
            yield built_in(name, objection, harm, *kept)


def search(comparison: Comparison, labels: Sequence[Labels]) -> Iterator[Ruling]:
    """Yield the rulings of `--fail-on regression`. They are the same with a gate as without."""
    if not comparison.paired:
        comparison = replace(comparison, weights=comparison.baseline.like_shares)
    graded = (row for each in labels if each.are_grades for row in each.rows())
    names = (OVERALL, *_parts(comparison, labels))

    def drops(rows: Iterable[Row]) -> list[Row]:
        kept = best_rows(comparison.as_one_family(rows), labels)
        return _drops(row for row in kept if row.requirement in names)

    found = drops(comparison.rows if comparison.paired else comparison.like_rows) + _drops(graded)
    yield _regression(found, comparison)
    gaps, doublings = comparison.gap_items, doubled(comparison)
    hidden = bool(gaps.keys() & UNANSWERED)
    if gaps and not hidden and not found:
        views = (comparison.rows_of(measured) for measured in with_errors_offset(comparison))
        hidden = any(map(drops, views)) or doubled(comparison.at_worst).keys() > doublings.keys()
        if not hidden and any(gap.kind == f"missing_{REFUSALS}" for gap in comparison.gaps):
            hidden = refuses_more(comparison.at_worst, labels)
    yield built_in(
        COMPLETENESS, f"a regression could hide in {gap_words(comparison)}" if hidden else None
    )
    yield from _doublings(doublings)
    if refuses_more(comparison, labels):
        yield MORE_REFUSALS
    for each in (each for each in labels if not each.are_grades):
        yield from objections(each, (), {}, comparison.weights, comparison.alpha)


def _drops(rows: Iterable[Row]) -> list[Row]:
    """Return the regressions, and the whole set if it shows signs of one. Pools do not count."""
    return [row for row in rows if not row.slice.merged and (row.is_harm or shows_signs(row))]


def _regression(drops: Sequence[Row], comparison: Comparison) -> Ruling:
    """Return the ruling on `regression`.

    A FAIL is wrong at most `alpha` of the time over all rows. Where there are requirements, the
    overall score keeps half of that error and they share the rest.
    """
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
