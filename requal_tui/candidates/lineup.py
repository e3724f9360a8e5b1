"""Several candidates' results side by side, and the one to take."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

from requal_tui.candidates.contenders import Trailing, trailing, unbeaten
from requal_tui.comparison.items.pairing import MOST_GAPS
from requal_tui.comparison.results import OVERALL, WHOLE, Estimate, Finding, OperationalRow, Row
from requal_tui.comparison.rows.operational import latency_metric
from requal_tui.comparison.scores.requests import COST
from requal_tui.doubts import unresolved
from requal_tui.errors import Exit
from requal_tui.gate.verdicts import Verdict
from requal_tui.result import Result

SAME_PRICE = 1.05
"""A candidate that costs at most this many times the cheapest counts as costing the same."""


class Bar(Enum):
    """Why a candidate cannot be recommended."""

    NOT_PASSED = auto()
    REGRESSION = auto()
    DOUBT = auto()
    MISSING_ITEMS = auto()
    NOT_SCORED = auto()


class Ground(Enum):
    """Why one was preferred to the others that could be recommended."""

    ONLY_ONE = auto()
    BEATS_THE_REST = auto()
    CHEAPEST = auto()
    HIGHEST_SCORE = auto()


@dataclass(frozen=True, slots=True, eq=False)
class Candidate:
    """One line of the table."""

    name: str
    result: Result
    whole: Row
    """The overall score on the whole set, weighted as the gate weighted it; blank if unscored."""
    slices: tuple[Row, ...]
    """The overall score on each slice."""
    regressions: tuple[Row, ...]
    """On any requirement and slice, the largest first."""
    cost: OperationalRow | None
    latency: OperationalRow | None
    """The 95th percentile."""
    bar: Bar | None

    @property
    def score(self) -> float:
        """With nothing scored, the change that people's labels show, which ranks them alike."""
        return self.whole.candidate.rate if self.whole.candidate else _change(self.whole)

    @property
    def price(self) -> float | None:
        """The mean cost of a request."""
        return self.cost.candidate.value if self.cost and self.cost.candidate else None

    @property
    def worst_slice(self) -> Row | None:
        """The largest regression, or with none, the lowest change."""
        return min(
            (row for row in self.slices if row.delta),
            key=lambda row: (row.finding is not Finding.REGRESSION, _change(row)),
            default=None,
        )


@dataclass(frozen=True, slots=True, eq=False)
class Lineup:
    candidates: tuple[Candidate, ...]
    """In the order given."""
    contenders: tuple[str, ...]
    """Those whose overall score is not shown worse than the best. That is no pass."""
    recommended: Candidate | None
    ground: Ground | None
    rivals: tuple[Candidate, ...]
    """The others that could have been recommended, and were not shown worse."""

    @property
    def results(self) -> tuple[Result, ...]:
        return tuple(candidate.result for candidate in self.candidates)

    @property
    def scored(self) -> bool:
        """False where the runs have outputs alone, so that none is shown worse than another."""
        return self.results[0].comparison.baseline.rubric.scores

    @property
    def absent(self) -> tuple[str, ...]:
        """The study's candidates whose results are not in place yet."""
        present = {candidate.name for candidate in self.candidates}
        return tuple(name for name in self.results[0].settings.candidates if name not in present)

    @property
    def ranked(self) -> tuple[Candidate, ...]:
        """The recommended one, then the rest from the highest score."""
        return tuple(sorted(self.candidates, key=lambda c: (c is not self.recommended, -c.score)))

    @property
    def verdict(self) -> Verdict | None:
        """The best of the candidates' verdicts; None with no gate."""
        verdicts = {result.verdict for result in self.results}
        best_first = (Verdict.PASS, Verdict.INCONCLUSIVE, Verdict.FAIL)
        return next((verdict for verdict in best_first if verdict in verdicts), None)

    @property
    def exit_code(self) -> Exit:
        return self.verdict.exit_code if self.verdict else Exit.PASS


def outcome_of(results: Sequence[Result]) -> Result | Lineup:
    """A lone result as it is, and several as a lineup."""
    return results[0] if len(results) == 1 else line_up(results)


def line_up(results: Sequence[Result]) -> Lineup:
    """The results must share an incumbent, and a gate if they have one."""
    mixes = {_mix(result) for result in results}
    mix = mixes.pop() if len(mixes) == 1 else None
    candidates = tuple(_candidate(result, mix) for result in results)
    scored = results[0].comparison.baseline.rubric.scores
    behind = trailing([result.comparison for result in results], mix) if scored else {}
    contenders = unbeaten([candidate.name for candidate in candidates], behind) if scored else ()
    eligible = [candidate for candidate in candidates if candidate.bar is None]
    if not eligible:
        return Lineup(candidates, contenders, None, None, ())
    return Lineup(candidates, contenders, *_recommend(eligible, behind))


def _recommend(
    eligible: Sequence[Candidate], behind: Trailing
) -> tuple[Candidate, Ground, tuple[Candidate, ...]]:
    """Of those not shown worse than another, the cheapest; at the same price, the best score."""
    names = unbeaten([candidate.name for candidate in eligible], behind)
    # On different items, each can trail another.
    level = [candidate for candidate in eligible if candidate.name in names] or list(eligible)
    prices = [candidate.price for candidate in level if candidate.price is not None]
    cheap = level
    if len(prices) == len(level):
        cheap = [c for c, p in zip(level, prices, strict=True) if p <= SAME_PRICE * min(prices)]
    chosen = max(cheap, key=lambda candidate: (candidate.score, -(candidate.price or 0)))
    if len(level) == 1:
        return chosen, Ground.ONLY_ONE if len(eligible) == 1 else Ground.BEATS_THE_REST, ()
    ground = Ground.HIGHEST_SCORE if len(cheap) == len(level) else Ground.CHEAPEST
    return chosen, ground, tuple(candidate for candidate in level if candidate is not chosen)


def _mix(result: Result) -> str | None:
    """The traffic mix that the gate judged the whole set on."""
    mix = result.judgement.weighting if result.judgement else None
    weighted = any(row.mix == mix for row in result.weighted)
    return mix if weighted and mix in result.settings.mixes else None


def _change(row: Row) -> float:
    return row.delta.value if row.delta else 0.0


def _candidate(result: Result, mix: str | None) -> Candidate:
    comparison = result.comparison
    rows = [row for row in comparison.rows if row.requirement == OVERALL]
    whole, *slices = rows or [_blank(result)]
    if mix:
        whole = next(r for r in result.weighted if (r.mix, r.requirement) == (mix, OVERALL))
    fallen = (row for row in comparison.rows if row.finding is Finding.REGRESSION)
    regressions = tuple(sorted(fallen, key=_change))
    measures = {row.metric: row for row in comparison.operational if row.slice is WHOLE}
    return Candidate(
        comparison.name,
        result,
        whole,
        tuple(slices),
        regressions,
        measures.get(COST),
        measures.get(latency_metric(95)),
        _bar(result, regressed=bool(regressions)),
    )


def _blank(result: Result) -> Row:
    comparison = result.comparison
    n = int(comparison.new.requests["item"].n_unique())
    labelled = result.reviewed.whole.delta if result.reviewed else None
    delta = None
    if labelled and labelled.value is not None:
        delta = Estimate(labelled.value, labelled.low, labelled.high)
    return Row(WHOLE, OVERALL, n, n, n, False, None, None, comparison.alpha, None, delta=delta)


def _bar(result: Result, *, regressed: bool) -> Bar | None:
    if result.verdict is not None:
        return None if result.verdict is Verdict.PASS else Bar.NOT_PASSED
    if regressed:
        return Bar.REGRESSION
    comparison = result.comparison
    if not comparison.baseline.rubric.scores:
        return Bar.NOT_SCORED
    lacking = ("missing", "different_item", "no_first_attempt", "unscored")
    missing = sum(g.n for g in comparison.gaps if g.slice is WHOLE and g.kind in lacking)
    if missing >= MOST_GAPS * int(comparison.in_old.sum()) or comparison.rows[0].delta is None:
        return Bar.MISSING_ITEMS
    return Bar.DOUBT if unresolved(comparison.doubts) else None
