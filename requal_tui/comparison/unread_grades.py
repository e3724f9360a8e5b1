"""Fields that seem to grade the answer, though no requirement reads them."""

import re
from collections.abc import Iterator

import polars as pl

from requal_tui.comparison.baseline import Baseline
from requal_tui.comparison.rows.tally import tally
from requal_tui.comparison.scores.outcomes import Outcomes
from requal_tui.doubts import Doubt, blocks, resolved
from requal_tui.runs.fields import find_column
from requal_tui.runs.frame import CHECK, FIELD
from requal_tui.runs.values.conditions import conditions_of
from requal_tui.stats.decisions import holm

_GRADE = re.compile(
    r"(^|\.)(metrics?|evals?|evaluations?|grades?|grading|ratings?)(\.|$)|faithful|relevanc|"
    r"accuracy|quality|correctness|grounded|coheren|helpful|fluency|toxic|hallucinat|similarity|"
    r"(^|[._])(f1|bleu|rouge[\dl]?|recall|precision)($|[._])"
)
_NO_GRADE = re.compile(
    r"confiden|logprob|length|token|latency|duration|elapsed|ttft|cost|price|retries|attempt|"
    r"(^|[._])(n|num|len|count|chars|words|size|ms|s|sec|seconds|time|timestamp|id|seed|version)"
    r"($|[._])"
)
_RESULTS = {
    "true": 1,
    "pass": 1,
    "passed": 1,
    "yes": 1,
    "false": 0,
    "fail": 0,
    "failed": 0,
    "no": 0,
}


def unread_grades(baseline: Baseline, old: Outcomes, new: Outcomes) -> Iterator[Doubt]:
    """A grade that moved blocks a pass in either direction, as the better one is not known."""
    paired = not baseline.settings.reading.unpaired
    p_values = {}
    for field in _graded_fields(baseline, old, new):
        olds, news = (_per_item(side, FIELD + field) for side in (old, new))
        if olds.count() and news.count():
            both = pl.concat([olds, news]).drop_nulls().to_numpy()
            low, span = float(both.min()), float(both.max() - both.min()) or 1.0
            cut = baseline.cut(slices=False)
            scaled = tally(cut, (olds - low) / span, (news - low) / span, paired=paired)
            p_values[field] = scaled.p_values()[0]
    for field, p in zip(p_values, holm(list(p_values.values())), strict=True):
        cause = f"{field} looks like a grade, and is not judged"
        option = f"--column {CHECK}{field.rpartition('.')[2]}="
        if p < baseline.alpha:
            remedy = f"judge it with {option}{field}, or leave it out with {option}"
            yield blocks("unread_grade", f"{cause}, though it changed between the runs", remedy)
        else:
            yield resolved("unread_grade", f"{cause}; it shows no change.")


def _graded_fields(baseline: Baseline, old: Outcomes, new: Outcomes) -> Iterator[str]:
    if not old.run.role_fields:  # a harness's reader knows which of its fields are results
        return
    columns = baseline.settings.reading.columns
    left_out = tuple(key.removeprefix(CHECK) for key, path in columns.items() if not path)
    rules = conditions_of(baseline.settings.reading).values()
    tested = {find_column(rule.field, old.run.frame.columns) for rule in rules}
    for column, dtype in old.run.frame.drop(*filter(None, tested)).schema.items():
        field = column.removeprefix(FIELD)
        shared = column != field and dtype == new.run.frame.schema.get(column) == pl.String
        if shared and field not in old.run.origins.values() and not field.endswith(left_out):
            name = re.sub(r"(?<=[a-z])(?=[A-Z])|[ -]", "_", field).lower()
            if _GRADE.search(name) and not _NO_GRADE.search(name):
                yield field


def _per_item(side: Outcomes, column: str) -> pl.Series:
    """The mean of each item's numbers, or of its passes and failures."""
    written = side.run.frame[column].gather(side.requests["row"]).str.to_lowercase()
    numbers = written.replace(_RESULTS).cast(pl.Float64, strict=False)
    grade = pl.when(numbers.is_finite()).then(numbers)
    requests = side.requests.select("item", "row", "empty", "errored", grade=grade)
    return Outcomes(side.run, requests, side.items).values("grade")
