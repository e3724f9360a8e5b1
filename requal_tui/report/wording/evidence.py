"""The largest drop that the evidence does not rule out, and the words for it."""

import math
from collections.abc import Sequence
from functools import cache

from requal_tui import text
from requal_tui.comparison.results import OVERALL, WHOLE, Finding, Row
from requal_tui.comparison.slices.weights import Weights
from requal_tui.doubts import unresolved
from requal_tui.gate.kinds import DROP
from requal_tui.gate.verdicts import Verdict
from requal_tui.result import Result


def largest_drop(low: float | None) -> float | None:
    """From the low end of a change's interval, rounded up to a tenth of a point.

    >>> largest_drop(-0.0971), largest_drop(0.02)
    (0.098, 0.0)
    """
    if low is None or not math.isfinite(low):
        return None
    return max(0, math.ceil(-low * 1000 - 1e-9)) / 1000


def rules_out(result: Result, rows: Sequence[Row]) -> list[float | None]:
    """For each of the result's rows, at the level that its gate was judged at."""
    comparison, alpha = result.comparison, _alpha(result)
    if math.isclose(alpha, comparison.alpha):
        return [largest_drop(row.delta.low if row.delta else None) for row in rows]

    @cache
    def lows(requirement: str, mix: str | None) -> list[float]:
        measured = comparison.measured(_weights(result, mix), slices=mix is None)
        return list(measured.scores(requirement).interval(alpha).low.tolist())

    groups = comparison.baseline.slicing.groups
    return [
        largest_drop(lows(row.requirement, row.mix)[groups[row.slice]]) if row.delta else None
        for row in rows
    ]


def _alpha(result: Result) -> float:
    return 1 - result.judgement.confidence if result.judgement else result.comparison.alpha


def _weights(result: Result, mix: str | None) -> Weights:
    comparison = result.comparison
    if mix == comparison.weights.name:
        return comparison.weights
    return comparison.mixes[mix] if mix else Weights()


def _with_gaps_at_worst(result: Result) -> float | None:
    if not result.comparison.gap_items:
        return None
    scores = result.comparison.at_worst.on_mix.scores(OVERALL)
    return largest_drop(float(scores.interval(_alpha(result)).low[0]))


def is_inconclusive(result: Result) -> bool:
    """By its gate or, where it has none, for want of any finding."""
    judgement = result.judgement
    if judgement and judgement.verdict is not Verdict.PASS:
        return judgement.verdict is Verdict.INCONCLUSIVE
    if judgement and not result.only_searched:
        return False
    rows = result.comparison.rows
    return bool(rows) and rows[0].finding is Finding.INCONCLUSIVE and not result.regressions


def evidence_sentence(result: Result) -> str | None:
    """What the whole set rules out; None where it has no interval, or labels decide."""
    total = None if result.on_labels else result.total
    drop = rules_out(result, [total])[0] if total else None
    if total is None or drop is None:
        return None
    items = "This item rules" if total.n == 1 else f"These {total.n:,} items rule"
    if total.mix:
        items = f"Weighted to {total.mix}, {items.lower()}"
    elif unresolved(result.comparison.doubts):
        items = f"As read, {items.lower()}"
    turned = OVERALL in result.comparison.baseline.rubric.lower_is_better
    sentence = f"{items} out {drop_phrase(drop, 'worsening' if turned else 'drop')}"
    if pairs := total.pairs:
        sentence += f": {pairs.regressed:,} got worse and {pairs.fixed:,} better"
    worst = _with_gaps_at_worst(result)
    if worst is not None and worst > drop:
        sentence += f". With the gaps at their worst, that is {text.points(worst)} points"
    return f"{sentence}."


def weakest_slice_sentence(result: Result) -> str | None:
    """Of the slices whose scores hold the verdict, the one that rules out least."""
    rulings = result.judgement.rulings if result.judgement and not result.on_labels else ()
    slices = {r.criterion.slice for r in rulings if r.holds_open and r.criterion.on_scores}
    rows = [r for r in result.comparison.rows[1:] if r.requirement == OVERALL and r.slice in slices]
    drops = zip(rules_out(result, rows), rows, strict=True)
    drop, row = max(drops, key=lambda pair: pair[0] or 0, default=(None, None))
    if not (drop and row):
        return None
    known = f"n={row.n:,} rules out only {drop_phrase(drop)}"
    return f"The weakest evidence is on {row.slice.name}, where {known}."


def drop_phrase(drop: float, noun: str = "drop") -> str:
    return f"a {noun} of more than {text.points(drop)} points" if drop else f"any {noun}"


def pass_limit(result: Result) -> str:
    """How much worse a passing candidate may be: the gate's limit on the total if that was shown
    to hold, and otherwise what the evidence leaves open."""
    rulings = result.judgement.rulings if result.judgement else ()
    signed = [ruling.criterion for ruling in rulings if ruling.accepted]
    signed_away = any(
        c.is_built_in or (c.kind is DROP and c.on_overall and c.slice is WHOLE) for c in signed
    )
    for ruling in rulings:
        asked = ruling.criterion
        on_total = asked.kind is DROP and asked.slice is WHOLE and asked.metric == OVERALL
        if on_total and ruling.verdict is Verdict.PASS and not signed_away:
            return _at_most(asked.limit)
    labelled = result.reviewed.whole.delta if result.reviewed and result.only_searched else None
    if labelled and result.on_labels:
        return _at_most(largest_drop(labelled.low) or 0)
    total = None if result.on_labels else result.total
    drop = rules_out(result, [total])[0] if total else None
    if total is None or drop is None:
        return "no limit on the drop was shown"
    return _at_most(max(drop, _with_gaps_at_worst(result) or 0))


def _at_most(drop: float) -> str:
    return f"at most {text.exact_points(drop)} worse" if drop else "no worse"
