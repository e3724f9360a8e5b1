"""What lies behind a higher cost, latency, rate or count of steps."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl

from requal_tui import text
from requal_tui.behaviour.learning import TOOLS
from requal_tui.behaviour.privacy import FEWEST_SHARING, may_name
from requal_tui.comparison import (
    COST,
    ERRORS,
    ERRORS_OR_TIMEOUTS,
    LATENCY,
    OUTPUT_TOKENS,
    REFUSALS,
    RETRIES,
    TIMEOUTS,
    Comparison,
    Outcomes,
)
from requal_tui.runs.steps import TOOL_CALLS, TOOL_ERRORS, TURNS
from requal_tui.triage.failures.signs import ERROR_KINDS
from requal_tui.triage.requests import TEXTS, requests_in, with_texts

Why = tuple[str, str] | None
"""A sentence, and the same in a few words. None where the measure did not rise."""
_INPUT, _CACHED, _REASONING = _TOKENS = "input_tokens", "cached_tokens", "reasoning_tokens"
_MOST_READ = 2_000
_LEAST_RISE = 0.15
"""In length or turns, for that to explain a latency."""
_POSITIVE = {"longer": "long", "slower": "slow", "higher": "high", "more": "much"}
_EVENTS = {
    TIMEOUTS: "timed out",
    REFUSALS: "met a refusal",
    RETRIES: "needed a retry",
    TOOL_ERRORS: "got an error from a tool",
}


class _Runs(NamedTuple):
    """Both runs' requests, with the first attempt's tokens."""

    old: pl.DataFrame
    new: pl.DataFrame

    def each(self, value: pl.Expr) -> list[Any]:
        return [side.select(value).item() for side in self]

    def where(self, condition: pl.Expr) -> "_Runs":
        return _Runs(*(side.filter(condition) for side in self))

    def has(self, column: str) -> bool:
        return all(column in side and side[column].count() for side in self)

    def means(self, column: str) -> list[float]:
        """Return each run's mean; zeros unless both record the column."""
        return self.each(pl.mean(column)) if self.has(column) else [0, 0]

    def change(self, column: str) -> float:
        old, new = self.means(column)
        return new - old

    def rise(self, column: str) -> float:
        """Return the change as a share of the incumbent's mean."""
        old, new = self.means(column)
        return new / old - 1 if old else 0

    @property
    def length(self) -> str:
        return OUTPUT_TOKENS if self.has(OUTPUT_TOKENS) else "characters"


def why_it_rose(comparison: Comparison, shown: pl.Series, metric: str) -> Why:
    """Return why a measure rose on the items of the mask `shown`."""
    if comparison.paired:
        shown = shown & comparison.in_old & comparison.in_new
    runs = _Runs(_requests(comparison.old, shown), _requests(comparison.new, shown))
    if metric.startswith("latency"):
        return _of_latency(runs, float(metric.partition("_p")[2] or 50) / 100)
    if metric == COST:
        return _of_cost(runs)
    if metric == OUTPUT_TOKENS:
        return _longer(runs, runs.length)
    if metric in (TOOL_CALLS, TURNS):
        return _of_steps(runs, metric)
    if metric in (ERRORS, ERRORS_OR_TIMEOUTS):
        return _of_errors(runs, with_slow=metric != ERRORS)
    return _happened(runs, metric) if metric in _EVENTS else None


def _requests(side: Outcomes, shown: pl.Series) -> pl.DataFrame:
    requests = requests_in(side, shown)
    unrecorded = {event: 0 for event in _EVENTS if event not in requests}
    # A count of calls has the name of their text.
    texts = with_texts(side, requests["row",], (*TEXTS, *_TOKENS)).rename({TOOL_CALLS: "calls"})
    timed_out = pl.col("error").str.contains(ERROR_KINDS["timed out"]).fill_null(False)
    return requests.with_columns(*texts, **unrecorded).with_columns(
        pl.col(_INPUT).cast(float),
        pl.col(_CACHED, _REASONING).cast(float).fill_null(0),
        pl.max_horizontal(TIMEOUTS, timed_out),
        characters=pl.col("output").str.len_chars(),
    )


def _more(rise: float, comparative: str) -> str:
    if rise < 1.5:
        return f"{rise:.0%} {comparative}"
    return f"{rise + 1:,.1f} times as {_POSITIVE[comparative]}"


def _longer(runs: _Runs, column: str, whose: str = "") -> Why:
    if runs.rise(column) <= 0:
        return None

    subject, longer = (
        "inputs" if column == _INPUT else "outputs",
        _more(runs.rise(column), "longer"),
    )
    sentence = (
        f"{whose}{subject} are {longer}, at {runs.means(column)[1]:,.0f} {column.split('_')[-1]}"
    )
    if column == OUTPUT_TOKENS and 2 * runs.change(_REASONING) > runs.change(column):
        sentence += ", mostly from more reasoning"
    return text.capital(sentence), f"{subject} {longer}"


def _happened(runs: _Runs, column: str) -> Why:
    """Say how many requests met an event; None unless that is more of them than before."""
    words, hit = _EVENTS.get(column, column), pl.col(column) > 0
    old, new = runs.each(hit.sum())
    if new * runs.old.height <= old * runs.new.height:
        return None
    sentence = f"{text.counted(new, 'request')} {words}, up from {old:,}"
    if old >= new:
        sentence += f" of {runs.old.height:,}"
    apart = _Runs(runs.new.filter(~hit), runs.new.filter(hit))
    sizes = {_INPUT: "inputs"}
    if column == TIMEOUTS:
        sizes[runs.length] = "outputs"
    for size, name in sizes.items():
        if new >= 3 and apart.rise(size) >= 1:
            sentence += f"; their {name} are {apart.rise(size) + 1:,.1f} times as long as the rest"
            break
    return sentence, f"{new:,} {words}"


def _of_errors(runs: _Runs, *, with_slow: bool) -> Why:
    """Name the kind of error that rose most."""
    error = pl.col("error")
    kinds = [pl.when(error.str.contains(p)).then(pl.lit(words)) for words, p in ERROR_KINDS.items()]
    slow = pl.when(pl.col(TIMEOUTS) > 0, with_slow).then(pl.lit(_EVENTS[TIMEOUTS]))
    hits = [pl.col("kind").eq_missing(words).alias(words) for words in ERROR_KINDS]
    runs = _Runs(*(s.with_columns(kind=pl.coalesce(*kinds, slow)).with_columns(hits) for s in runs))
    return _happened(runs, max(ERROR_KINDS, key=runs.change))


def _of_steps(runs: _Runs, metric: str) -> Why:
    old, new = runs.means(metric)
    if new <= old:
        return None
    before, after = map(_calls_a_task, runs)
    tool = max(sorted(after), key=lambda name: after[name] - before.get(name, 0), default=None)
    deed = f"takes {new:.1f} {metric.replace('_', ' ')}"
    if tool and 2 * (after[tool] - before.get(tool, 0)) >= new - old:
        old, deed = before.get(tool, 0), f"calls {tool} {after[tool]:.1f} times"
    return f"A task {deed}, up from {old:.1f}", deed


def _calls_a_task(requests: pl.DataFrame) -> dict[str, float]:
    """Return the mean calls of a task to each tool that may be named."""
    read = requests.gather_every(1 + requests.height // _MOST_READ)
    calls = read.select("item", tool_calls="calls").select("item", tool=TOOLS)
    counts = calls.explode("tool", empty_as_null=False).drop_nulls().group_by("tool")
    return {
        name: count / read.height
        for name, count, items in counts.agg(pl.len(), pl.n_unique("item")).rows()
        if items >= FEWEST_SHARING and may_name(name)
    }


def _of_latency(runs: _Runs, quantile: float) -> Why:
    latency = pl.col(LATENCY)
    old, new = runs.each(latency.quantile(quantile)) if runs.has(LATENCY) else (0, 0)
    if not 0 < old < new:
        return None
    if runs.change(TIMEOUTS) >= (1 - quantile) / 2:
        return _happened(runs, TIMEOUTS)
    is_tail = quantile > 0.5
    slow = runs.where(latency >= latency.quantile(quantile)) if is_tail else runs
    enough = max(slow.rise(LATENCY) / 2, _LEAST_RISE)
    if slow.rise(TURNS) >= enough:
        return _of_steps(slow, TURNS)
    for column in (runs.length, _INPUT):
        if slow.rise(column) >= enough:
            return _longer(slow, column, "the slowest requests' " if is_tail else "")
    before, after = runs.each(latency.median())
    ruled_out = ", and longer outputs do not explain it" if runs.has(runs.length) else ""
    if before and after / before - 1 >= (new / old - 1) / 2:
        slower = _more(after / before - 1, "slower")
        return f"Most requests are {slower}{ruled_out}", f"most are {slower}"
    (before, after), over = runs.each((latency > old).sum()), f"took over {text.duration(old)}"
    return (
        f"{text.counted(after, 'request')} {over}, up from {before:,}{ruled_out}",
        f"{after:,} {over}",
    )


def _of_cost(runs: _Runs) -> Why:
    """Name the rise's largest part: retries, a kind of token at its old price, or the price."""
    if runs.rise(COST) <= 0:
        return None
    once = runs.where(pl.col(RETRIES) == 0)
    if not once.has(COST):
        once = runs
    prices, rise = _prices(once), runs.change(COST)
    parts = {column: price * once.change(column) for column, price in prices.items()}
    parts[RETRIES] = rise - once.change(COST)
    parts[COST] = rise - sum(parts.values())
    largest, costs = max(parts, key=parts.__getitem__), f"costs {_more(runs.rise(COST), 'more')}"
    if largest == RETRIES:
        return _happened(runs, RETRIES)
    if not prices:
        return f"A request {costs}; the runs hold no tokens to show why", costs
    if largest == COST and once.rise(runs.length) < -_LEAST_RISE:
        return f"The price is higher: a request {costs}, for less output", "a higher price"
    if largest == COST:
        higher = _more(parts[COST] / (runs.means(COST)[1] - parts[COST]), "higher")
        alike = "the same tokens" if runs.length == OUTPUT_TOKENS else "outputs of the same length"
        return f"The price is {higher} for {alike}", "a higher price"
    if 2 * once.rise(TURNS) >= runs.rise(COST):
        return _of_steps(once, TURNS)
    if largest == _CACHED:
        before, after = once.means(_CACHED)
        cached = f"Only {after:,.0f} input tokens a request are cached, down from {before:,.0f}"
        return cached, "less is cached"
    return _longer(once, largest)


def _prices(runs: _Runs) -> dict[str, float]:
    """Return what the incumbent paid for each kind of token, by least squares on its bills."""
    columns = [column for column in (_INPUT, runs.length, _CACHED) if runs.means(column)[0]]
    bills = runs.old.drop_nulls(COST).head(_MOST_READ)
    # Without its input's tokens, a bill has a part that the output does not account for.
    rest = pl.repeat(float(_INPUT not in columns), pl.len())
    fitted = np.linalg.lstsq(bills.select(*columns, rest=rest).fill_null(0), bills[COST])[0]
    # A cached token is also counted as input, so its own price is a discount.
    return {
        column: min(price, 0) if column == _CACHED else max(price, 0)
        for column, price in zip(columns, fitted, strict=False)
    }
