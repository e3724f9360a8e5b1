"""A platform's grades, which may be booleans, numbers on any scale, or words."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import polars as pl

from requal_tui.runs import limits
from requal_tui.runs.shape import strings
from requal_tui.runs.sources.common.rows import as_text
from requal_tui.runs.values import cells as values

NO_GRADE = [*values.BLANK_WORDS, "error", "(failed)", "not applicable", "not_applicable"]
"""What a grader leaves when it failed or stood aside."""


class Grade(NamedTuple):
    """One entry in an item's list of grades."""

    name: str
    value: Any
    reason: Any = None


@dataclass(frozen=True, slots=True)
class Graded:
    """One check's grades as the file has them, a row for each item."""

    field: str
    texts: pl.Series
    reasons: pl.Series | None = None
    lower: bool | None = None
    """Whether lower is better, where the tool says."""
    averaged: bool = False


def as_numbers(texts: pl.Series, *, comma_is_decimal: bool = False) -> pl.Series | None:
    """Yes is 1 and no is 0. None if any grade is some other label."""
    absent = values.words(texts).is_in(NO_GRADE) | values.formula_errors(texts)
    known = values.truths(texts)
    rest = values.either(absent | known.is_not_null(), None, texts)
    try:
        return known.fill_null(values.numbers(rest, comma_is_decimal=comma_is_decimal))
    except values.UnreadableError:
        return None


def by_check(rows: Iterable[Iterable[Grade]], group: str, place: str) -> dict[str, Graded]:
    """Each row's list of grades as columns. Several grades of one name count as their mean."""
    lists = [list(grades) for grades in rows]
    found: defaultdict[str, list[tuple[int, str | None, str | None]]] = defaultdict(list)
    for row, grades in enumerate(lists):
        for name, value, reason in grades:
            found[name].append((row, as_text(value), as_text(reason)))
    if len(found) > limits.MAX_KEYS:
        raise limits.too_many_checks(place)
    return {
        name: _graded(f"{group}.{name}", entries, len(lists))
        for name, entries in zip(strings([*found]), found.values(), strict=True)
    }


def _graded(field: str, entries: list[tuple[int, str | None, str | None]], height: int) -> Graded:
    rows, texts, reasons = zip(*entries, strict=True)
    frame = pl.DataFrame({"row": rows, "text": strings([*texts]), "reason": strings([*reasons])})
    averaged, text = frame["row"].n_unique() < frame.height, pl.col("text").str.join("; ")
    if averaged and (numbers := as_numbers(frame["text"])) is not None:
        frame = frame.with_columns(text=numbers)
        text = pl.when(~pl.col("text").has_nulls()).then(pl.col("text").mean()).cast(pl.String)
    grouped = frame.group_by("row").agg(text.alias("text"), pl.col("reason").str.join("\n"))
    every = pl.DataFrame({"row": pl.int_range(height, eager=True)})
    wide = every.join(grouped, on="row", how="left", maintain_order="left")
    return Graded(field, wide["text"], wide["reason"], averaged=averaged)
