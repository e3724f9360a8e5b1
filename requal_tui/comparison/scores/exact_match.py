"""Scoring by exact match with `expected`, where nothing else says what passes."""

from collections.abc import Iterator

import polars as pl

from requal_tui import text
from requal_tui.doubts import Doubt, asks, resolved

EXACT_MATCH = {"correct": {"kind": "equals_expected"}}
GUESSED = "exact_match"
MOST_LABELS = 200
WHOLE_NUMBER = r"^(0|-?[1-9][0-9]*)$"
"""Each has one spelling, so they serve as labels however many there are."""


def exact_match_doubt(answers: pl.DataFrame) -> Doubt | None:
    """Whether an exact match is sure to be what the suite means, as it is for a closed set of
    labels. None where it plainly is not. `answers` has the incumbent's `output` and `expected`.
    """
    answers = answers.select(pl.col("output", "expected").str.strip_chars()).drop_nulls()
    answers = answers.filter(pl.col("output") != "")
    labels = answers["expected"].unique()
    output, expected = pl.col("output"), pl.col("expected")
    few = 2 <= labels.len() <= min(MOST_LABELS, (answers.height + 1) // 2)
    numbers = labels.len() > 1 and labels.str.contains(WHOLE_NUMBER).all()
    if few or numbers:
        is_label = output.str.contains(WHOLE_NUMBER) if numbers else output.is_in(labels.implode())
        strays = answers.filter(~is_label)
        nearly_right = output.str.to_lowercase().str.contains(
            expected.str.to_lowercase(), literal=True
        )
        if 20 * strays.height < answers.height and strays.filter(nearly_right).is_empty():
            kind = "whole numbers" if numbers else f"one of {labels.len():,} labels"
            cause = f"The answers are {kind}, so an output must equal `expected`."
            return resolved(GUESSED, cause)
    if answers.is_empty() or 2 * (answers["output"] == answers["expected"]).sum() < answers.height:
        return None
    return asks(
        GUESSED,
        "nothing to score: no result is recorded, and the answers are not a closed set of labels, "
        "so one that differs from `expected` may still be right",
        "if only an exact match counts, pass --requirements FILE with\n"
        '  [requirements]\n  correct = { kind = "equals_expected" }',
    )


def near_misses(answers: pl.DataFrame) -> Iterator[Doubt]:
    """Ask where a guessed exact match fails a candidate's "Yes." for "yes", or "7.0" for "7"."""
    if "output" not in answers or "expected" not in answers:
        return
    answers = answers.select(pl.col("output", "expected").str.strip_chars()).drop_nulls()
    output, expected = pl.col("output"), pl.col("expected")
    is_label = output.is_in(expected.unique().implode()) | output.str.contains(WHOLE_NUMBER)
    words = pl.all().str.to_lowercase().str.replace_all(r"^|\W+|$", " ")
    strays = answers.filter(~is_label).select(words)
    if count := strays.filter(output.str.contains(expected, literal=True)).height:
        yield asks(
            "near_miss",
            f"nothing says what passes, and the candidate has {text.counted(count, 'answer')} "
            "with `expected` in another case, format or wording, which an exact match would fail",
            "say what counts: pass --requirements FILE with\n  [requirements]\n"
            '  correct = { kind = "equals_expected", ignore_case = true }',
        )
