"""Several candidates' results side by side, and the one to take.

References, for who is shown worse than the best: Gupta (1965), Technometrics 7(2); Hsu (1984),
Annals of Statistics 12(3).
"""

import math
from collections.abc import Mapping, Sequence
from enum import StrEnum
from itertools import permutations

import polars as pl

from requal_tui.comparison import (
    COST,
    MOST_GAPS,
    OVERALL,
    RESULT,
    SIGNS,
    UNANSWERED,
    WHOLE,
    Comparison,
    Outcomes,
    Row,
    Slice,
    Tally,
    latency_metric,
    may_lack_a_price,
)
from requal_tui.frozen import replace
from requal_tui.gate import Verdict
from requal_tui.gate.regressions import refuses_more
from requal_tui.result import Result
from requal_tui.runs import split_location
from requal_tui.stats.arrays import critical_z, z_tails

LEVEL = 0.025
"""The chance of leaving the truly best candidate out of the contenders."""
SAME_PRICE = 1.05
"""A candidate that costs at most this many times the cheapest counts as costing the same."""
MANY_TIMES = 3
TAIL = latency_metric(95)
_BEST_FIRST = Verdict.PASS, Verdict.INCONCLUSIVE, Verdict.FAIL, None
Trailing = Mapping[tuple[str, str], float]
"""For a candidate and a rival, the one-sided p-value that the rival scores higher."""


class Bar(StrEnum):
    """Why a candidate cannot be recommended."""

    NOT_PASSED = "not passed"
    REGRESSION = "regression"
    DOUBT = "in doubt"
    MISSING_ITEMS = "items missing"
    NOT_SCORED = "not scored"


class Flaw(StrEnum):
    """How one that could be recommended is worse than another that could."""

    LOWER_SCORE = "is shown to score lower"
    SIGNS_OF_A_DROP = "shows signs of a drop"
    LENIENT_JUDGE = "rests on a judge that people's labels show to be lenient"
    DEARER = f"is {MANY_TIMES} or more times as dear"
    SLOWER = f"is {MANY_TIMES} or more times as slow"


class Candidate:
    """One line of the table."""

    def __init__(self, result: Result) -> None:
        self.result = result
        self.comparison = comparison = result.comparison
        self.name, scored = comparison.name, result.rubric.scores
        fair = (each for each in result.labels if each.are_grades or each.decides or not scored)
        labelled = next((row for each in fair for row in each.rows() if row.slice is WHOLE), None)
        self.is_labelled = labelled is not None
        """People's labels are a fair sample of the whole set, and so outrank a judge."""
        n = comparison.new.requests["item"].n_unique()
        blank = Row(WHOLE, OVERALL, n, n, n, False, None, None, comparison.alpha, None)
        self.whole = whole = labelled or result.total or blank
        """The overall score by the best evidence, weighted as the gate weights it."""
        self.shows_signs = whole.p_drop is not None and whole.p_drop < SIGNS
        self.slices = [row for row in comparison.rows[1:] if row.requirement == OVERALL]
        changed = (row for row in self.slices if row.delta)
        self.worst_slice = min(changed, key=_gravity, default=None)
        rows = comparison.operational
        if comparison.weights.values is not None:
            rows = comparison.measures(weighted=True)
        self._measures = {row.metric: row for row in rows if row.slice is WHOLE}
        self.cost, self.latency = map(self._measures.get, (COST, TAIL))
        self._priced = 1.0
        if may_lack_a_price(comparison) and comparison.old.values(COST).sum():
            # A cost of 0 then says nothing, so those requests are taken to be like the others.
            self._priced = pl.select((pl.lit(comparison.new.values(COST)) > 0).mean()).item()
        self.price = self.amount(COST)
        """The mean cost of a request, weighted as the gate weights it."""

    def amount(self, metric: str, *, or_incumbents: bool = False) -> float | None:
        """Return the candidate's value of a measure, or None if it records none."""
        row, share = self._measures.get(metric), self._priced if metric == COST else 1
        if row and row.candidate and share:
            return row.candidate.value / share
        return row.incumbent.value if row and row.incumbent and or_incumbents else None

    @property
    def bar(self) -> Bar | None:
        """Why it cannot be recommended; None if it can."""
        result, comparison = self.result, self.comparison
        if result.verdict:
            return None if result.passed else Bar.NOT_PASSED
        if result.regressions or (result.rubric.scores and refuses_more(comparison, result.labels)):
            return Bar.REGRESSION
        if not result.rubric.scores:
            return Bar.NOT_SCORED
        lacking = (*UNANSWERED, "different_item", "incumbent_unscored")
        missing = sum(g.n for g in comparison.gaps if g.slice is WHOLE and g.kind in lacking)
        missing += max(0, int(comparison.excess_errors.sum()))  # the incumbent's
        is_short = missing >= MOST_GAPS * int(comparison.in_old.sum())
        if is_short or comparison.weights.problem or comparison.rows[0].delta is None:
            return Bar.MISSING_ITEMS
        return Bar.DOUBT if result.open_doubts else None


class Lineup:
    """Results that share an incumbent, and a gate if they have one.

    Of those with no flaw beside a rival it recommends the cheapest, or at one price the best.
    """

    def __init__(self, results: Sequence[Result]) -> None:
        self.results = tuple(results)
        self.candidates = candidates = tuple(map(Candidate, results))
        """In the order given."""
        self.scored = results[0].rubric.scores
        """False where the runs have outputs alone, so that none is shown worse than another."""
        self.verdict = min((result.verdict for result in results), key=_BEST_FIRST.index)
        """The best of the candidates' verdicts; None with no gate."""
        measured = [each for each in candidates if each.whole.delta]
        # One judge grades them all, so what labels show of it holds for those with no labels too.
        is_lenient = any(each.discredit_judge for result in results for each in result.labels)
        self.flattered = flattered = [c for c in measured if is_lenient and not c.is_labelled]
        trusted = [each for each in measured if each not in flattered]
        behind = {(a.name, b.name): _p_behind(a, b) for a, b in permutations(trusted, 2)}
        self.contenders = unbeaten([each.name for each in measured], behind)
        """Those whose overall score is not shown worse than the best. That is no pass."""
        eligible = [each for each in candidates if each.bar is None]
        self.flaws = _flaws(eligible, behind, flattered)
        """Those of each candidate that has no bar. If all have some, the choice is a trade-off."""
        changes = _on_common_items(measured, eligible or measured)

        def rank(each: Candidate) -> tuple[float, ...]:
            change = round(changes.get(each, each.whole.change), 9)
            return -change, -each.whole.n, each.price or math.inf

        ranked = sorted(candidates, key=rank)
        sound = [each for each in ranked if self.flaws.get(each) == []]
        least = min((each.price for each in sound if each.price is not None), default=0)
        cheap = (each for each in sound if (each.price or 0) <= SAME_PRICE * least)
        self.recommended = next(cheap, None)
        self.ranked = sorted(ranked, key=lambda each: each is not self.recommended)
        """The recommended one, then the rest from the highest score."""
        self.nearest = next(each for each in self.ranked if each.result.verdict is self.verdict)
        """The one to act on: the recommended, or else the top scorer with the best verdict."""
        self.exit_code = self.nearest.result.exit_code

    @property
    def absent(self) -> tuple[str, ...]:
        """The study's candidates whose results are not in place yet."""
        settings = self.results[0].settings
        read = {split_location(each.comparison.new.run.source)[0] for each in self.results}
        present = {candidate.name for candidate in self.candidates}
        return tuple(
            n for n in settings.candidates if n not in present and settings.runs[n] not in read
        )


def outcome_of(results: Sequence[Result]) -> Result | Lineup:
    """Return a lone result as it is, and several as a lineup."""
    return Lineup(results) if results[1:] else results[0]


def unbeaten(names: Sequence[str], behind: Trailing) -> tuple[str, ...]:
    """Return those of `names` that are not shown worse than another of them.

    >>> unbeaten(["a", "b", "c"], {("b", "a"): 0.02, ("c", "a"): 0.01})
    ('a', 'b')
    """
    level = LEVEL / max(1, len(names) - 1)
    return tuple(n for n in names if all(behind.get((n, rival), 1) > level for rival in names))


def _flaws(
    eligible: Sequence[Candidate], behind: Trailing, flattered: Sequence[Candidate]
) -> dict[Candidate, list[Flaw]]:
    best = unbeaten([each.name for each in eligible], behind)
    all_allowed = all(each.shows_signs and each.result.verdict for each in eligible)

    def is_far_above(each: Candidate, metric: str) -> bool:
        # A rival that records none is taken to be like the incumbent.
        own, theirs = each.amount(metric), (r.amount(metric, or_incumbents=True) for r in eligible)
        return any(own >= MANY_TIMES * a for a in theirs if own and a is not None)

    flaws = {}
    for each in eligible:
        found = {
            Flaw.LOWER_SCORE: best and each.name not in best,
            Flaw.SIGNS_OF_A_DROP: each.shows_signs and not all_allowed,
            Flaw.LENIENT_JUDGE: each in flattered,
            Flaw.DEARER: is_far_above(each, COST),
            Flaw.SLOWER: is_far_above(each, latency_metric(50)) or is_far_above(each, TAIL),
        }
        flaws[each] = [flaw for flaw in Flaw if found[flaw]]
    return flaws


def _overall(on: Comparison, old: Outcomes, new: Outcomes) -> Tally:
    """Return two runs' overall scores on the whole set of `on`, under its gate's weights."""
    return replace(on.measured(on.weights, slices=False), old=old, new=new).scores(OVERALL)


def _on_common_items(
    measured: Sequence[Candidate], rivals: Sequence[Candidate]
) -> dict[Candidate, float]:
    """Return each one's change on the items that all `rivals` have a score on, so that leaving out
    hard items gains nothing. Those with labels or with no such items are left out."""
    if not (rivals and rivals[0].comparison.paired):
        return {}
    first = rivals[0].comparison
    scores = (each.comparison.candidate_on(first).values(RESULT + OVERALL) for each in rivals)
    common = first.within(pl.select(pl.all_horizontal(s.is_not_null() for s in scores)).to_series())
    changes = {
        each: _overall(common, first.old, each.comparison.candidate_on(first)).delta[0]
        for each in measured
        if not each.is_labelled
    }
    return {each: change for each, change in changes.items() if math.isfinite(change)}


def _p_behind(each: Candidate, rival: Candidate) -> float:
    """Return the one-sided p-value that the rival scores higher.

    They are paired on the items that both were scored on. With labels, they count as independent.
    """
    own, theirs = each.whole.delta, rival.whole.delta
    if own and theirs and (each.is_labelled or rival.is_labelled):
        reach = math.hypot((own.high or 0) - own.value, theirs.value - (theirs.low or 0))
        z = (own.value - theirs.value) / reach * critical_z(each.whole.alpha)
        return float(z_tails(z).p_fail)
    first, second = rival.comparison, each.comparison
    if first.paired:
        found = _overall(first, first.new, second.candidate_on(first))
    else:
        old, new = (_overall(c, c.old, c.new).new for c in (first, second))
        found = Tally(old, new, None)
    return float(found.against_zero.p_fail[0])


def _gravity(row: Row | None) -> tuple[bool, float]:
    """Sorts the largest regression first, then the lowest change."""
    return (not row.fell, row.change) if row and row.delta else (True, 1)


def slice_grid(lineup: Lineup) -> dict[Slice, list[Row | None]]:
    """Return each slice's row for each ranked candidate, from the largest regression."""
    rows = [{row.slice.parts: row for row in c.slices} for c in lineup.ranked]
    slices = {parts: row.slice for by_slice in rows for parts, row in by_slice.items()}
    grid = ((piece, [by_slice.get(parts) for by_slice in rows]) for parts, piece in slices.items())
    return dict(sorted(grid, key=lambda line: min(map(_gravity, line[1]))))
