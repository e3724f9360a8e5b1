"""One run's first attempts, each with what it cost and how it ended, averaged into items."""

from collections.abc import Mapping
from functools import cached_property

import polars as pl

from requal_tui import text
from requal_tui.comparison.results import (
    COST,
    ERRORS,
    ERRORS_OR_TIMEOUTS,
    LATENCY,
    OUTPUT_TOKENS,
    RATES,
    REFUSALS,
    RETRIES,
    TIMEOUTS,
)
from requal_tui.config import Price, Settings
from requal_tui.frozen import Frozen, replace
from requal_tui.runs.frame import Run
from requal_tui.runs.steps import COUNTS, STEPS

AVOIDED = "avoided."
"""Prefix of a rate's column in which 1 means that it did not happen."""


def price_of(model: str | None, run_name: str, prices: Mapping[str, Price]) -> Price | None:
    """Return the price that is listed for the model, or else for the run's name."""
    known = {text.fold(name): price for name, price in prices.items()}
    return known.get(text.fold(model or "")) or known.get(text.fold(run_name))


def token_cost(price: Price) -> pl.Expr:
    """Return a request's cost. A count of cached or reasoning tokens is 0 where there is none."""
    cached = price.input if price.cached is None else price.cached
    reasoning = price.output if price.reasoning is None else price.reasoning
    return (
        pl.col("input_tokens") * price.input
        + pl.coalesce("^cached_tokens$", 0) * (cached - price.input)
        + pl.col(OUTPUT_TOKENS) * price.output
        + pl.coalesce("^reasoning_tokens$", 0) * (reasoning - price.output)
    ) / 1e6


def first_attempts(run: Run, name: str, ids: pl.DataFrame, settings: Settings) -> pl.DataFrame:
    """Return a row per item and repeat: `item`, `row` (in the run's frame), `errored`, and each
    measure that the run records.

    `ids` gives each id its `item`; the run's other ids are left out.
    """
    has = run.frame.schema
    errored, measures = pl.lit(False), {}
    if "error" in has:
        errored = measures[ERRORS] = pl.col("error").is_not_null()
    if "refused" in has:
        # A rule does not hold on a blank. In a recorded flag, a blank on an answer is a gap.
        is_no_refusal = errored | bool(settings.reading.refused_when)
        measures[REFUSALS] = pl.col("refused").fill_null(pl.when(is_no_refusal).then(False))
    if run.column(LATENCY).count():
        measures[LATENCY] = pl.col(LATENCY)
        if settings.timeout_ms:
            measures[TIMEOUTS] = pl.col(LATENCY) > settings.timeout_ms
    measures |= {count: pl.col(STEPS + count) for count in COUNTS if STEPS + count in has}
    billed = {amount: pl.col(amount) for amount in (OUTPUT_TOKENS, COST) if amount in has}
    price = price_of(run.model, name, settings.prices)
    if price and "input_tokens" in has and OUTPUT_TOKENS in has:
        # A harness logs 0 for a model whose price it does not know.
        logged = billed.get(COST, pl.lit(None, pl.Float64))
        billed[COST] = pl.coalesce(logged.replace(0, None), token_cost(price), logged)

    first = pl.lit(True)
    if "attempt" in has:
        first, request = pl.col("attempt") == 1, has.keys() & {"id", "repeat"}
        measures[RETRIES] = pl.max("attempt").over(request) > 1
        for amount, bill in billed.items():
            # The attempts are summed. A failed one that reports no usage is free.
            known = (bill.is_not_null() | errored).all() & bill.is_not_null().any()
            billed[amount] = pl.when(known).then(bill.sum()).over(request)
    requests = run.frame.with_row_index("row").select(
        "id", "row", first=first, errored=errored, **measures, **billed
    )
    requests = requests.filter("first")
    if requests["id"].equals(ids["id"]):
        requests = requests.with_columns(ids["item"])
    else:
        requests = requests.join(ids, on="id", maintain_order="left")
    unrecorded = [amount for amount in billed if not requests[amount].count()]
    rates = pl.col(measures.keys() & RATES).cast(float)
    return requests.drop("id", "first", *unrecorded).with_columns(rates)


class Outcomes(Frozen):
    """One run, scored."""

    run: Run
    requests: pl.DataFrame
    """A row per item and repeat: `item`, `row`, `errored`, `empty`, results and measures."""
    items: int

    @cached_property
    def _values(self) -> pl.DataFrame:
        """The requests with numbers alone, and the rate that follows from two others."""
        values = self.requests.drop("row", "empty", strict=False).cast({pl.Boolean: pl.Float64})
        if TIMEOUTS in values or ERRORS in values:
            otherwise = TIMEOUTS if TIMEOUTS in values else ERRORS
            either = pl.when(errored=1).then(1.0).otherwise(otherwise)
            return values.with_columns(either.alias(ERRORS_OR_TIMEOUTS))
        return values

    @cached_property
    def per_item(self) -> pl.DataFrame:
        """In the item table's order: `requests` (a count) and the mean of each other column."""
        every = positions(self.items)
        if self.requests["item"].equals(every):
            return self._values.with_columns(requests=pl.lit(1, pl.Int64))
        means = self._values.group_by("item").agg(pl.all().mean(), requests=pl.len().cast(int))
        aligned = every.to_frame().join(means, on="item", how="left", maintain_order="left")
        return aligned.with_columns(pl.col("requests").fill_null(0))

    def records(self, column: str) -> bool:
        """Return whether the run has this result or measure."""
        return column in self.per_item

    def values(self, column: str) -> pl.Series:
        """Return a value per item; all null where the run does not record it."""
        return _read(self.per_item, column)

    def column(self, column: str) -> pl.DataFrame:
        """Return the `item` and `value` of each request that has one."""
        return self.requests.select("item", value=_read(self._values, column)).drop_nulls()

    @cached_property
    def answered(self) -> pl.DataFrame:
        """The requests that went through. One that failed often carries no fields at all."""
        return self.requests.filter(errored=False)

    @property
    def repeated(self) -> bool:
        return (self.per_item["requests"] > 1).any()

    def share_within(self, limit_ms: float) -> pl.Series:
        """Return, per item, the share of its requests that take at most `limit_ms`."""
        return self.mean_of(self.column(LATENCY), pl.col("value") <= limit_ms)

    def mean_of(self, requests: pl.DataFrame, value: pl.Series | pl.Expr) -> pl.Series:
        """Return, per item, the mean of a value that these requests have."""
        return replace(self, requests=requests.select("item", value=value)).values("value")


def _read(frame: pl.DataFrame, column: str) -> pl.Series:
    if column.startswith(AVOIDED):
        return 1 - _read(frame, column.removeprefix(AVOIDED))
    return frame[column] if column in frame else pl.Series(dtype=pl.Float64).clear(frame.height)


def on_equal_repeats(old: Outcomes, new: Outcomes, column: str) -> list[pl.Series]:
    """Return each run's mean per item, over as many of its first repeats with a value as both have.

    A mean of eight repeats is seldom far from the truth and one repeat often is, so between equal
    models such a change is not as likely to have one sign as the other.
    """
    if not (old.repeated or new.repeated):
        return [old.values(column), new.values(column)]

    def numbered(side: Outcomes) -> pl.DataFrame:
        requests = side.requests
        if "repeat" in side.run.frame:
            repeats = side.run.frame["repeat"].gather(requests["row"])
            requests = requests[repeats.arg_sort(nulls_last=True)]
        valued = replace(side, requests=requests).column(column)
        return valued.with_columns(nth=pl.int_range(pl.len()).over("item"))

    both = numbered(old).join(numbered(new), on=["item", "nth"], maintain_order="left")
    return [old.mean_of(both, both[side]) for side in ("value", "value_right")]


def positions(count: int) -> pl.Series:
    """Return `item`, the numbers from 0 up to `count`."""
    return pl.int_range(count, dtype=pl.UInt32, eager=True).alias("item")
