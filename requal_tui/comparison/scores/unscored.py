"""Runs with outputs and nothing to score: what could score them, and the option for it."""

from collections.abc import Iterator

import polars as pl

from requal_tui.doubts import Doubt, resolved
from requal_tui.runs.frame import FIELD, Run
from requal_tui.runs.roles.hints import likely_result
from requal_tui.runs.roles.mapping import EXAMPLE_ROWS, as_text

COULD_SCORE = "could_score"
"""The kind of these doubts. They are shown beside "quality was not measured"."""


def has_outputs(run: Run, requests: pl.DataFrame) -> bool:
    rows = requests.filter(~pl.col("errored"))["row"]
    columns = {"output", "tool_calls"} & set(run.frame.columns)
    return any(run.frame[column].is_not_null().gather(rows).any() for column in columns)


def ways_to_score(run: Run, has_expected: bool) -> Iterator[Doubt]:
    fields = {
        c.name.removeprefix(FIELD): _examples(c) for c in run.frame if c.name.startswith(FIELD)
    }
    if found := likely_result(fields):
        field, hints = found
        options = " or ".join(map(str, hints)).replace("  (", " (")
        yield resolved(COULD_SCORE, f'"{field}" looks like a result; to read it, add {options}')
    if has_expected:
        yield resolved(
            COULD_SCORE,
            "An exact match with the expected answers would be a guess; if it is right, pass "
            '--requirements FILE with correct = { kind = "equals_expected" } under [requirements]',
        )


def _examples(column: pl.Series) -> pl.Series:
    """Of a long column, its start and its distinct values, so that a rare one is still seen."""
    values = as_text(column)
    if values.len() <= EXAMPLE_ROWS:
        return values
    distinct = values.unique(maintain_order=True)
    return pl.concat([values.head(EXAMPLE_ROWS), distinct.head(EXAMPLE_ROWS)])


def only_candidate_scored(run: Run) -> Iterator[Doubt]:
    if "score" in run.frame and run.frame["score"].count():
        cause = "Only the candidate records a result; grade the incumbent too, to compare scores"
        yield resolved(COULD_SCORE, cause)
