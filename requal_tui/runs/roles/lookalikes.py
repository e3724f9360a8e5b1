"""Fields that have a role's name, and values that say otherwise. Each check raises a question.

`given` are the roles that the user named, or that another file settled.
"""

from collections.abc import Mapping

import polars as pl

from requal_tui.runs.roles.hints import column
from requal_tui.runs.roles.mapping import MappingError
from requal_tui.runs.spellings import bare
from requal_tui.runs.table import Table
from requal_tui.runs.values import cells

EXAMPLE_ROWS = 2000
Fields = Mapping[str, str]
FAILURE = (
    r"(?i)error|exception|time.?d?.?out|fail|limit|refus|invalid|exceed|\b[45]\d\d\b|^(true|1)$"
)


def has_answers(table: Table, fields: Fields, name: str) -> bool:
    """Most outputs are among the field's values."""
    columns = table.columns
    outputs = cells.words(columns[fields["output"]].head(EXAMPLE_ROWS)).drop_nulls()
    said = cells.words(columns[name].head(EXAMPLE_ROWS))
    return 2 * outputs.is_in(said.implode()).sum() > len(outputs)


def check_result(table: Table, fields: Fields, given: set[str]) -> None:
    """Ask if `correct` or `label` may be the expected answer to a yes-or-no task."""
    name = fields.get("passed", "")
    settled = "expected" in fields or {"passed", "expected"} & given
    if settled or "output" not in fields or bare(name) not in ("correct", "label"):
        return
    if has_answers(table, fields, name):
        raise MappingError(
            f'{table.name}: "{name}" has the same values as the outputs, so it may be the '
            "expected answer",
            role="expected",
            fields=table.columns,
            hints=[column("expected", name, "it is"), column("passed", name, "it is the result")],
        )


def check_score(table: Table, fields: Fields, given: set[str]) -> None:
    """Ask if `score` is high for wrong answers, as a classifier's confidence is."""
    columns = table.columns
    if "score" in given or not {"score", "output", "expected"} <= fields.keys():
        return
    if not has_answers(table, fields, fields["expected"]):
        return
    wrong = cells.words(columns[fields["output"]]) != cells.words(columns[fields["expected"]])
    scores = columns[fields["score"]].filter(wrong).cast(pl.Float64, strict=False)
    confident = scores.is_between(0.5, 1, closed="none").sum()
    if confident > 2 and 2 * confident > len(scores):
        raise MappingError(
            f'{table.name}: "{fields["score"]}" is high for most wrong answers, so it may be '
            "a confidence",
            role="score",
            fields=columns,
            hints=[
                column("score", "", "it is"),
                column("score", fields["score"], "it is the result"),
            ],
        )


def is_category(table: Table, fields: Fields) -> bool:
    """Whether `error_type` is the kind of error that each item is about, passed or not."""
    if bare(fields.get("error", "")) != "errortype" or "passed" not in fields:
        return False
    kinds = cells.errors(table.columns[fields["error"]])
    of_passes = kinds.filter(cells.truths(table.columns[fields["passed"]]) == 1)
    is_common = of_passes.count() > max(2, len(of_passes) / 2)
    return is_common and not kinds.str.contains(FAILURE).any()
