"""Fields that have a role's name, and values that say otherwise. Each check raises a question.

`given` are the roles that the user named, or that another file settled.
"""

from collections.abc import Mapping

import polars as pl

from requal_tui.runs.roles.hints import column_option
from requal_tui.runs.roles.mapping import EXAMPLE_ROWS, MappingError
from requal_tui.runs.spellings import bare
from requal_tui.runs.table import Table
from requal_tui.runs.values import cells as values

Fields = Mapping[str, str]

FAILURE = (
    r"(?i)error|exception|time.?d?.?out|fail|limit|refus|invalid|exceed|\b[45]\d\d\b|^(true|1)$"
)


def has_answers(table: Table, fields: Fields, name: str) -> bool:
    """Most outputs are among the field's values."""
    columns = table.columns
    outputs = values.words(columns[fields["output"]].head(EXAMPLE_ROWS)).drop_nulls()
    said = values.words(columns[name].head(EXAMPLE_ROWS))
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
            f"expected answer; if it is the result, pass {column_option('passed', name)}",
            role="expected",
            columns=table.columns,
            field=name,
        )


def check_score(table: Table, fields: Fields, given: set[str]) -> None:
    """Ask if `score` is high for wrong answers, as a classifier's confidence is."""
    columns = table.columns
    if "score" in given or not {"score", "output", "expected"} <= fields.keys():
        return
    if not has_answers(table, fields, fields["expected"]):
        return
    wrong = values.words(columns[fields["output"]]) != values.words(columns[fields["expected"]])
    scores = columns[fields["score"]].filter(wrong).cast(pl.Float64, strict=False)
    confident = scores.is_between(0.5, 1, closed="none").sum()
    if confident > 2 and 2 * confident > len(scores):
        raise MappingError(
            f'{table.name}: "{fields["score"]}" is high for most wrong answers, so it may be '
            f"a confidence; if it is the result, pass {column_option('score', fields['score'])}",
            role="score",
            columns=columns,
            guess=column_option("score", ""),
        )


def is_category(table: Table, fields: Fields) -> bool:
    """Whether `error_type` is the kind of error that each item is about, passed or not."""
    if bare(fields.get("error", "")) != "errortype" or "passed" not in fields:
        return False
    kinds = values.errors(table.columns[fields["error"]])
    of_passes = kinds.filter(values.truths(table.columns[fields["passed"]]) == 1)
    labelled = (of_passes.is_not_null() & ~values.says_all_is_well(of_passes)).sum()
    is_common = labelled > 2 and 2 * labelled > len(of_passes)
    return is_common and not kinds.str.contains(FAILURE).any()


def check_errors(table: Table, fields: Fields, given: set[str]) -> None:
    """Ask if most rows that passed have an `error`: it may be a distance or a category."""
    columns = table.columns
    result = fields.get("passed") or fields.get("score")
    if "error" not in fields or "error" in given or result is None:
        return
    errors = columns[fields["error"]]
    failed = errors.is_not_null() & ~values.says_all_is_well(errors)
    said = values.words(columns[result].filter(failed))
    passing = [*values.TRUE_WORDS, "1", "1.0"]
    doubted = said.is_in(passing).sum()
    if doubted > 2 and 2 * doubted > values.words(columns[result]).is_in(passing).sum():
        raise MappingError(
            f'{table.name}: most rows that passed have a value in "{fields["error"]}", '
            "which would fail them; if those requests did fail, pass "
            + column_option("error", fields["error"]),
            role="error",
            columns=columns,
            guess=column_option("error", ""),
        )
