"""A run as its first attempts, each with what it cost and how it ended."""

from collections.abc import Mapping

import polars as pl

from requal_tui import text
from requal_tui.config.settings import Price, Settings
from requal_tui.runs.frame import Run
from requal_tui.runs.steps import COUNTS, STEPS

ERRORS, TIMEOUTS, REFUSALS, RETRIES = "errors", "timeouts", "refusals", "retries"
ERRORS_OR_TIMEOUTS = "errors_or_timeouts"
RATES = (ERRORS, TIMEOUTS, REFUSALS, RETRIES)
LATENCY, COST, OUTPUT_TOKENS = "latency_ms", "cost", "output_tokens"


def price_of(model: str | None, run_name: str, prices: Mapping[str, Price]) -> Price | None:
    known = {text.fold(name): price for name, price in prices.items()}
    return known.get(text.fold(model or "")) or known.get(text.fold(run_name))


def token_cost(price: Price, columns: Mapping[str, object]) -> pl.Expr:
    def part(name: str) -> pl.Expr:
        return pl.col(name).fill_null(0) if name in columns else pl.lit(0.0)

    cached = price.input if price.cached is None else price.cached
    reasoning = price.output if price.reasoning is None else price.reasoning
    return (
        pl.col("input_tokens") * price.input
        + part("cached_tokens") * (cached - price.input)
        + pl.col(OUTPUT_TOKENS) * price.output
        + part("reasoning_tokens") * (reasoning - price.output)
    ) / 1e6


def first_attempts(run: Run, name: str, ids: pl.DataFrame, settings: Settings) -> pl.DataFrame:
    """A row per item and repeat: `item`, `row` (in the run's frame) and each measure it records.

    `ids` gives each id its `item`; the run's other ids are left out.
    """
    frame, has = run.frame, run.frame.schema
    errored = pl.col("error").is_not_null() if "error" in has else pl.lit(False)
    measures = {"errored": errored}
    if "error" in has:
        measures[ERRORS] = errored
    if "refused" in has:
        measures[REFUSALS] = pl.col("refused").fill_null(False)
    if LATENCY in has and frame[LATENCY].count():
        measures[LATENCY] = pl.col(LATENCY)
        if settings.timeout_ms:
            measures[TIMEOUTS] = pl.col(LATENCY) > settings.timeout_ms
    measures |= {count: pl.col(STEPS + count) for count in COUNTS if STEPS + count in has}
    billed = {OUTPUT_TOKENS: pl.col(OUTPUT_TOKENS)} if OUTPUT_TOKENS in has else {}
    costs = [pl.col(COST)] if COST in has else []
    price = price_of(run.model, name, settings.prices)
    if price and "input_tokens" in has and OUTPUT_TOKENS in has:
        costs.append(token_cost(price, has))
    if costs:
        billed[COST] = pl.coalesce(costs)

    if "attempt" in has:
        request = ["id", "repeat"] if "repeat" in has else ["id"]
        measures[RETRIES] = pl.col("attempt").max().over(request) > 1
        billed = {key: _every_attempt(bill, errored).over(request) for key, bill in billed.items()}
    first = pl.col("attempt") == 1 if "attempt" in has else pl.lit(True)
    requests = (
        frame.with_row_index("row")
        .select("id", "row", first=first, **measures, **billed)
        .filter("first")
        .drop("first")
    )
    if requests["id"].equals(ids["id"]):
        requests = requests.with_columns(ids["item"])
    else:
        requests = requests.join(ids, on="id", maintain_order="left")
    unrecorded = [key for key in billed if not requests[key].count()]
    rates = pl.col([key for key in RATES if key in measures]).cast(pl.Float64)
    return requests.drop("id", *unrecorded).with_columns(rates)


def _every_attempt(bill: pl.Expr, errored: pl.Expr) -> pl.Expr:
    """The sum over a request's attempts. A failed attempt that reports no usage is free."""
    known = (bill.is_not_null() | errored).all() & bill.is_not_null().any()
    return pl.when(known).then(bill.sum())
