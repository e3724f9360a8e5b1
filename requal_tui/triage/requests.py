"""Picking out items, their requests, and the texts of those."""

import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import compress
from typing import NamedTuple, TypeVar

import polars as pl

from requal_tui.behaviour.traits import OUTPUT, READ, Trait, measure, readable
from requal_tui.comparison import (
    OVERALL,
    REFUSALS,
    RESULT,
    TIE,
    WHOLE,
    Comparison,
    Outcomes,
    Slice,
    outputs_of,
)
from requal_tui.runs.frame import REASON

T = TypeVar("T")
Where = Slice | pl.Series
"""A slice, or the positions of some items."""
TEXTS = ("output", "tool_calls", "error")


def remember(comparison: Comparison, work: Callable[..., T], *key: Hashable) -> T:
    """Return `work(comparison, *key)`, which is done only once for this comparison."""
    if (work, *key) not in comparison.remembered:
        comparison.remembered[work, *key] = work(comparison, *key)
    known: T = comparison.remembered[work, *key]
    return known


def remember_each(
    comparison: Comparison,
    work: Callable[..., Iterable[tuple[int, T]]],
    side: Outcomes,
    requirement: str,
    requests: pl.DataFrame,
) -> list[T]:
    """Return what `work` finds in each of a run's requests, none of which it reads twice.

    It takes the other arguments, and yields each request's `row` with what it found there.
    """
    known = comparison.remembered.setdefault((work, side is comparison.new, requirement), {})
    rows = requests["row"].to_list()
    if unknown := [at for at, row in enumerate(rows) if row not in known]:
        known.update(work(comparison, side, requirement, requests[unknown]))
    return [known[row] for row in rows]


def other_than(comparison: Comparison, side: Outcomes) -> Outcomes:
    """Return the other run."""
    return comparison.old if side is comparison.new else comparison.new


def mask_of(comparison: Comparison, where: Where) -> pl.Series:
    """Return a mask over all the items."""
    baseline = comparison.baseline
    items = baseline.slicing.items_in(where) if isinstance(where, Slice) else where
    return pl.zeros(baseline.items.height, pl.Boolean, eager=True).scatter(items, True)


def listable(comparison: Comparison, where: Where = WHOLE) -> pl.Series:
    """Return a mask of those of the items that count and are not held out."""
    return mask_of(comparison, where) & comparison.baseline.scope & ~comparison.baseline.hidden


def scores_of(comparison: Comparison, shown: pl.Series, requirement: str) -> list[pl.Series]:
    """Return each run's score by item: null outside the mask, or where a pair lacks one."""
    old, new = comparison.values(RESULT + requirement)
    if comparison.paired:
        shown = shown & (new - old).is_not_null()
    return [old.set(~shown, None), new.set(~shown, None)]


def lost_with(comparison: Comparison, shown: pl.Series, part: str, whole: str) -> float:
    """Return the score that `part` lost on the items where `whole` fell too.

    A total that the runs record need not follow its checks. Unpaired runs set no such bound.
    """
    if not comparison.paired:
        return math.inf
    (old, new), (was, now) = (comparison.values(RESULT + name) for name in (part, whole))
    return float((old - new).filter(shown & (now < was)).clip(0).sum())


def fails(requirement: str) -> pl.Expr:
    """Return the test for anything short of full marks, on a frame of requests or items."""
    return pl.col(RESULT + requirement) < 1 - TIE


def requests_in(side: Outcomes, mask: pl.Series) -> pl.DataFrame:
    """Return the run's requests for the items of a mask."""
    return side.requests.filter(mask[side.requests["item"]])


def requests_for(side: Outcomes, items: pl.Series) -> pl.DataFrame:
    """Return the run's requests for the items at these positions."""
    return side.requests.filter(pl.col("item").is_in(items.implode()))


def one_each(requests: pl.DataFrame, *order: pl.Expr | str) -> pl.DataFrame:
    """Return each item's first request in this order, and then in the file's."""
    return requests.sort(*order, "row", nulls_last=True).filter(pl.col("item").is_first_distinct())


def with_texts(
    side: Outcomes, requests: pl.DataFrame, roles: Sequence[str] = TEXTS
) -> pl.DataFrame:
    """Return the requests with these columns of their run; nulls where it lacks one."""
    return requests.with_columns(readable(side.run.frame, roles)[requests["row"], roles])


class Reply(NamedTuple):
    item: int
    row: int
    output: str
    tool_calls: str | None
    error: str | None
    expected: str | None
    graded: str
    """The grader's reason; empty if it gave none."""
    score: float | None
    refused: bool
    empty: bool
    traits: set[str]
    """The names of those that it has, among those that were looked for."""


def reason_column(requirement: str) -> str:
    """Return where a run keeps its grader's explanation of a recorded result."""
    return "reason" if requirement == OVERALL else REASON + requirement


def reply_rows(
    comparison: Comparison, side: Outcomes, requirement: str, requests: pl.DataFrame
) -> pl.DataFrame:
    """Return these rows of `side.requests` with all that a `Reply` is made of."""
    column, items = reason_column(requirement), comparison.baseline.items
    outputs = outputs_of(side.run, requests, items.select("^(id|input|expected)$"))
    rows = with_texts(side, requests, ("error", column))
    return rows.with_columns(readable(outputs, (*READ, "expected"))).select(
        OUTPUT.fill_null(""),
        pl.col("item", "row", "input", "tool_calls", "error", "expected", "empty"),
        graded=pl.col(column).str.strip_chars().fill_null(""),
        score=RESULT + requirement,
        refused=pl.col(REFUSALS) > 0 if REFUSALS in requests else False,
    )


def replies(rows: pl.DataFrame, traits: Sequence[Trait]) -> list[Reply]:
    """Return some `reply_rows`, each with those of the traits that it has."""
    found = measure(rows, traits)
    names = found.columns
    shown = ({*compress(names, has)} for has in found.rows())
    return [*map(Reply, *rows[Reply._fields[:-1]], shown)]
