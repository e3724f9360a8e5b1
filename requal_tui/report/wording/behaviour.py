"""The headline that weighs changes in behaviour against score and cost."""

from collections.abc import Iterator

from requal_tui import text
from requal_tui.behaviour.results import Behaviour, Change
from requal_tui.comparison.results import WHOLE, Finding, OperationalRow, Unit
from requal_tui.comparison.rows.operational import latency_metric
from requal_tui.comparison.scores.requests import COST, ERRORS, REFUSALS, TIMEOUTS
from requal_tui.comparison.scores.unscored import COULD_SCORE
from requal_tui.report.behaviour import NO_CHANGE, change_sentence
from requal_tui.report.wording.measures import measure_label, measure_value
from requal_tui.result import Result

NOT_MEASURED = "Quality was not measured"
NO_PAIR = "No item has an output in both runs."
NOTABLE, GRAVE = 0.1, 1 / 3
"""Weights that earn a place in the headline: beside a steady score, and beside one that fell."""
Weighed = tuple[float, str]


def with_what_else_matters(result: Result, score: str, *, quote: bool = False) -> str:
    """The headline, from its sentence on the `score`, which is ignored if nothing was scored."""
    comparison = result.comparison
    running = [found for row in comparison.operational if (found := _rise(row))]
    fell = any(row.finding is Finding.REGRESSION for row in comparison.rows)
    # After a regression no habit is named, so none need be measured.
    behaviour = None if fell else result.behaviour
    quote |= result.quotes
    habits = [(c.size, change_sentence(c, quote=quote)) for c in _largest(behaviour)]
    if not comparison.baseline.rubric.scores:
        notable = sorted(found for found in running if found[0] >= NOTABLE)
        ranked = sorted([*habits, *notable[-1:]], reverse=True)
        said = [sentence for _, sentence in ranked] or [NO_CHANGE if behaviour else NO_PAIR]
        return " ".join(said if _is_labelled(result) else [*said, f"{NOT_MEASURED}."])
    weight, other = max(running + habits, default=(0, ""))
    if weight < (GRAVE if fell else NOTABLE):
        return score
    steady = not fell and comparison.rows[0].finding is not Finding.IMPROVEMENT
    return f"{other} {score}" if steady else f"{score} {other}"


def _largest(behaviour: Behaviour | None) -> tuple[Change, ...]:
    return behaviour.moved[:1] if behaviour else ()


def _rise(row: OperationalRow) -> Weighed | None:
    """A clear rise on the whole set, weighed from 0 to 1 like the size of a change."""
    old, new, delta = row.incumbent, row.candidate, row.delta
    if row.slice is not WHOLE or not (old and new and delta) or delta.value <= 0:
        return None
    name = text.capital(measure_label(row.metric))
    span = f"from {measure_value(old, row.unit)} to {measure_value(new, row.unit)}"
    clear = delta.low is not None and delta.low > 0
    if row.metric == COST and clear:
        return delta.value / (1 + delta.value), f"Cost per request rose {delta.value:,.0%}."
    if row.metric in (REFUSALS, ERRORS, TIMEOUTS) and clear:
        return min(1, 0.05 + 5 * delta.value), f"{name} rose {span}."
    apart = new.low is not None and old.high is not None and new.low > old.high
    if row.unit is Unit.MILLISECONDS and row.metric == latency_metric(50) and apart:
        return delta.value / new.value / 2, f"Median latency rose {span}."
    return None


def _is_labelled(result: Result) -> bool:
    return bool(result.reviewed and result.reviewed.whole.delta)


def unscored_sentences(result: Result) -> Iterator[str]:
    """Why there is no score, and each way to one that the files suggest."""
    if not (result.comparison.baseline.rubric.scores or _is_labelled(result)):
        yield "No result is recorded and no requirement given, so either model may be the better."
        yield from ways_to_score(result)


def ways_to_score(result: Result) -> list[str]:
    return [f"{doubt}." for doubt in result.comparison.doubts if doubt.kind == COULD_SCORE]
