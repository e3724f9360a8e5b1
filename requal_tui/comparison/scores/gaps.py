"""Missing evidence, and the runs as they would be if it all went against the candidate."""

from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from requal_tui.comparison.scores.outcomes import Outcomes
from requal_tui.comparison.scores.requests import COST, LATENCY, RATES, TIMEOUTS
from requal_tui.comparison.scores.scoring import RESULT

DESCRIPTIONS = {
    "missing": "not in the candidate's run",
    "different_item": "with another input, answer key or assertion for the candidate",
    "no_first_attempt": "with no first attempt by the candidate",
    "unscored": "left unscored for the candidate",
    "missing_repeats": "with fewer repeats by the candidate",
    "missing_latency": "with no latency for the candidate",
    "missing_cost": "with no cost for the candidate",
    "incumbent_errors": "where the incumbent ended in an error",
    "incumbent_unscored": "left unscored for the incumbent",
    "incumbent_missing_latency": "with no latency for the incumbent",
    "incumbent_missing_cost": "with no cost for the incumbent",
}


def gap_masks(
    old: Outcomes, new: Outcomes, applies: pl.DataFrame, in_old: pl.Series, in_new: pl.Series
) -> Iterator[tuple[str, pl.Series]]:
    """Each kind of gap, with the items that have it. `in_new` marks those the candidate ran."""
    old_count, new_count = old.per_item["requests"], new.per_item["requests"]
    paired = bool((in_old & in_new).any())
    if paired:
        yield "missing", ~in_new
        yield "missing_repeats", (new_count > 0) & (new_count < _repeats_due(old, new))
    yield "no_first_attempt", in_new & (new_count == 0)
    yield "unscored", _unscored(new, applies)
    for kind, column in (("missing_latency", LATENCY), ("missing_cost", COST)):
        if new.records(column):
            yield kind, _items_with(new, pl.col(column).is_null())
    for kind, column in (("incumbent_missing_latency", TIMEOUTS), ("incumbent_missing_cost", COST)):
        # A pair that lacks one side is left out, and takes the candidate's side with it.
        if paired and old.records(column) and new.records(column):
            yield kind, _items_with(old, _answered_without(column))
    yield "incumbent_errors", _items_with(old, pl.col("errored"))
    yield "incumbent_unscored", _unscored(old, applies) | (in_old & (old_count == 0))


def _repeats_due(old: Outcomes, new: Outcomes) -> pl.Series:
    """The incumbent's count for each item or, if the candidate was repeated more, its highest.

    Else leaving out the repeats that failed, or repeating only failures, would raise its score.
    """
    olds = old.per_item["requests"].clip(lower_bound=1)
    most = new.per_item["requests"].to_numpy().max()
    return olds.clip(lower_bound=most) if most > olds.to_numpy().max() else olds


def _answered_without(column: str) -> pl.Expr:
    return pl.col(column).is_null() & ~pl.col("errored")


def _items_with(side: Outcomes, condition: pl.Expr) -> pl.Series:
    found = side.requests.filter(condition)["item"]
    return pl.repeat(False, side.items, eager=True).scatter(found, True)


def _unscored(side: Outcomes, applies: pl.DataFrame) -> pl.Series:
    here = applies[side.requests["item"]]
    return _items_with(side, pl.any_horizontal(pl.col(c.name).is_null() & c for c in here))


def at_worst(
    old: Outcomes, new: Outcomes, applies: pl.DataFrame, in_old: pl.Series, in_new: pl.Series
) -> tuple[Outcomes, Outcomes]:
    """The incumbent passes wherever it errored or is unscored; the candidate's blanks all fail.

    Its missing latency is endless, and its missing cost is that of the dearest request of either
    run. The incumbent's are in time, and that of the cheapest.
    """
    paired = bool((in_old & in_new).any())
    old_wanted = old.per_item["requests"].clip(lower_bound=1) * in_old
    new_wanted = _repeats_due(old, new) * in_old if paired else in_new.cast(pl.Int64)
    olds, news = _padded(old, old_wanted), _padded(new, new_wanted)

    def filled(requests: pl.DataFrame, blank: pl.Expr, value: float) -> list[pl.Expr]:
        here = applies[requests["item"]]
        return [
            pl.when(c & (blank | pl.col(c.name).is_null()))
            .then(value)
            .otherwise(c.name)
            .alias(c.name)
            for c in here
            if c.name.startswith(RESULT)
        ]

    worst: dict[str, float] = dict.fromkeys(RATES, 1.0) | {LATENCY: float("inf")}
    best = {TIMEOUTS: 0.0}
    if COST in news:
        costs = pl.concat(side[COST] for side in (olds, news) if COST in side)
        worst[COST], best[COST] = costs.top_k(1).item(), costs.bottom_k(1).item()
    olds = olds.with_columns(
        *filled(olds, pl.col("errored"), 1.0),
        *(
            pl.when(_answered_without(column)).then(value).otherwise(column).alias(column)
            for column, value in best.items()
            if paired and column in olds
        ),
    )
    news = news.with_columns(
        *filled(news, pl.lit(False), 0.0),
        *(pl.col(column).fill_null(value) for column, value in worst.items() if column in news),
        pl.col("errored").fill_null(True),
    )
    return replace(old, requests=olds), replace(new, requests=news)


def _padded(side: Outcomes, wanted: pl.Series) -> pl.DataFrame:
    """The requests, and a blank one for each that an item lacks."""
    lacking = side.per_item.select("item", count=wanted - pl.col("requests"))
    blanks = lacking.filter(pl.col("count") > 0).select(
        pl.col("item").repeat_by("count").explode(empty_as_null=False)
    )
    return pl.concat([side.requests, blanks], how="diagonal")
