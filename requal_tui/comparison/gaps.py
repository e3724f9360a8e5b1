"""Missing evidence, and the runs as they would be if it all went against the candidate."""

from collections.abc import Iterable, Iterator

import numpy as np
import polars as pl

from requal_tui.comparison.outcomes import Outcomes, positions
from requal_tui.comparison.results import LATENCY, RATES, REFUSALS, TIMEOUTS
from requal_tui.frozen import replace
from requal_tui.stats.ratio import DEFAULT_CAP_IN_MEANS

INCUMBENT_ERRORS = "incumbent_errors"
UNANSWERED = ("missing", "no_first_attempt", "unscored", "missing_repeats")
"""The kinds in which the candidate left a result out."""
_DESCRIPTIONS = {
    "missing": "not in the candidate's run",
    "different_item": "with another input, answer key or assertion for the candidate",
    "no_first_attempt": "with no first attempt by the candidate",
    "unscored": "left unscored for the candidate",
    "missing_repeats": "with fewer repeats by the candidate",
    "missing_refusals": "with no word on whether the candidate refused",
    INCUMBENT_ERRORS: "where the incumbent ended in an error",
    "incumbent_unscored": "left unscored for the incumbent",
}


def described(kind: str) -> str:
    """Return what the items with this kind of gap lack.

    >>> described("incumbent_missing_output_tokens")
    'with no output tokens for the incumbent'
    """
    side, _, amount = kind.partition("missing_")
    blank = f"with no {amount.replace('_', ' ')} for the {'incumbent' if side else 'candidate'}"
    return _DESCRIPTIONS.get(kind, blank)


def gap_masks(
    old: Outcomes,
    new: Outcomes,
    applies: pl.DataFrame,
    in_old: pl.Series,
    in_new: pl.Series,
    amounts: Iterable[str],
) -> Iterator[tuple[str, pl.Series]]:
    """Yield each kind of gap, with a mask of its items. `in_new` marks those the candidate ran.

    A blank is a gap in latency, in refusals, and in each of `amounts`, such as the cost.
    """
    old_count, new_count = old.per_item["requests"], new.per_item["requests"]
    paired = (in_old & in_new).any()
    if paired:
        yield "missing", ~in_new
        yield "missing_repeats", (new_count > 0) & (new_count < _repeats_due(old, new))
    yield "no_first_attempt", in_new & (new_count == 0)
    yield "unscored", _unscored(new, applies)
    names = {LATENCY: "latency", TIMEOUTS: "latency"}
    for column in filter(new.records, (LATENCY, REFUSALS, *amounts)):
        yield f"missing_{names.get(column, column)}", _items_with(new, pl.col(column).is_null())
    for column in filter(new.records, (TIMEOUTS, *amounts)):
        # A pair that lacks one side is left out, and takes the candidate's side with it.
        if paired and old.records(column):
            kind = f"incumbent_missing_{names.get(column, column)}"
            yield kind, _items_with(old, _answered_without(column))
    yield INCUMBENT_ERRORS, excess_errors(old, new) > 0
    yield "incumbent_unscored", _unscored(old, applies) | (in_old & (old_count == 0))


def excess_errors(old: Outcomes, new: Outcomes) -> pl.Series:
    """Return, for each item, the incumbent's share of errors less the candidate's.

    Where both ended in an error, as under one content filter, the error is the item's own.
    """
    return old.values("errored").fill_null(0) - new.values("errored").fill_null(0)


def _repeats_due(old: Outcomes, new: Outcomes) -> pl.Series:
    """The incumbent's count for each item or, if the candidate was repeated more, its highest.

    Else leaving out the repeats that failed, or repeating only failures, would raise its score.
    """
    olds, most = old.per_item["requests"], new.per_item["requests"].to_numpy().max()
    return olds.clip(most if (olds < most).all() else 1)


def _answered_without(column: str) -> pl.Expr:
    return pl.col(column).is_null() & ~pl.col("errored")


def _items_with(side: Outcomes, condition: pl.Expr) -> pl.Series:
    return positions(side.items).is_in(side.requests.filter(condition)["item"].implode())


def _unscored(side: Outcomes, applies: pl.DataFrame) -> pl.Series:
    requests = side.requests
    blanks = (
        requests[wanted.name].is_null() & wanted[requests["item"]]
        for wanted in applies
        if requests[wanted.name].has_nulls()
    )
    return _items_with(side, pl.any_horizontal(False, *blanks))


def at_worst(
    old: Outcomes,
    new: Outcomes,
    applies: pl.DataFrame,
    in_old: pl.Series,
    in_new: pl.Series,
    amounts: Iterable[str],
) -> tuple[Outcomes, Outcomes]:
    """Return both runs with every gap filled in against the candidate.

    The incumbent passes where it alone errored or is unscored; the candidate's blanks all fail.

    The candidate's missing latency is endless. Its missing amount is the largest of either run,
    and for an answer at least the default cap, since the dear ones may be those left out. The
    incumbent's are in time, and the smallest.
    """
    paired = (in_old & in_new).any()
    old_wanted = old.per_item["requests"].clip(1) * in_old
    new_wanted = _repeats_due(old, new) * in_old if paired else in_new.cast(int)
    olds, news = _padded(old, old_wanted), _padded(new, new_wanted)

    def filled(requests: pl.DataFrame, blank: pl.Expr, value: float) -> list[pl.Expr]:
        return [
            pl.when(c & (blank | pl.col(c.name).is_null()))
            .then(value)
            .otherwise(c.name)
            .alias(c.name)
            for c in applies[requests["item"]]
        ]

    worst: dict[str, float | pl.Expr] = {**dict.fromkeys(RATES, 1.0), LATENCY: np.inf}
    best = {TIMEOUTS: 0.0}
    for amount in filter(new.records, amounts):
        seen = np.concatenate([side.column(amount)["value"] for side in (old, new)])
        largest, best[amount] = seen.max(), seen.min()
        usual = old.values(amount).to_frame().mean().item() or 0
        cap = max(largest, DEFAULT_CAP_IN_MEANS * usual)
        worst[amount] = pl.when("errored").then(largest).otherwise(cap)
    errored_alone = (excess_errors(old, new) > 0).gather(olds["item"])
    olds = olds.with_columns(
        *filled(olds, pl.col("errored") & errored_alone, 1.0),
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
    lacking = (wanted - side.per_item["requests"]).clip(0)
    blanks = positions(side.items).repeat_by(lacking).explode(empty_as_null=False)
    return pl.concat([side.requests, blanks.to_frame()], how="diagonal")
