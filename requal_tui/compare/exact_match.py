"""Scoring by exact match with `expected`, where nothing else says what passes."""

import polars as pl

from requal_tui.doubts import Doubt, asks, resolved

EXACT_MATCH = {"correct": {"kind": "equals_expected"}}
MOST_LABELS = 200


def exact_match_doubt(answers: pl.DataFrame) -> Doubt | None:
    """Whether an exact match is sure to be what the suite means, as it is for a closed set of
    labels. None where it plainly is not. `answers` has the incumbent's `output` and `expected`.
    """
    answers = answers.select(pl.col("output", "expected").str.strip_chars()).drop_nulls()
    answers = answers.filter(pl.col("output") != "")
    labels = answers["expected"].unique()
    if 2 <= labels.len() <= min(MOST_LABELS, (answers.height + 1) // 2):
        strays = answers.filter(~pl.col("output").is_in(labels.implode()))
        output, expected = (pl.col(c).str.to_lowercase() for c in ("output", "expected"))
        nearly_right = strays.filter(output.str.contains(expected, literal=True))
        if 20 * strays.height < answers.height and nearly_right.is_empty():
            return resolved(
                "exact_match",
                f"The answers are one of {labels.len():,} labels, so an output must equal "
                "`expected`.",
            )
    if answers.is_empty() or 2 * (answers["output"] == answers["expected"]).sum() < answers.height:
        return None
    return asks(
        "exact_match",
        "nothing to score: no result is recorded, and the answers are not a closed set of labels, "
        "so one that differs from `expected` may still be right",
        "if only an exact match counts, pass --requirements FILE with\n"
        '  [requirements]\n  correct = { kind = "equals_expected" }',
    )
