"""The rows that Azure AI Evaluation's `evaluate()` writes."""

import re
from dataclasses import replace
from typing import Any

import polars as pl

from requal_tui.runs.containers.source import Source
from requal_tui.runs.frame import Run
from requal_tui.runs.sources.common import objects
from requal_tui.runs.sources.common.export import Export
from requal_tui.runs.sources.common.finding import table_of_records, table_with
from requal_tui.runs.sources.common.grades import as_numbers
from requal_tui.runs.sources.common.harness import Harness
from requal_tui.runs.sources.common.node import Node, has_keys
from requal_tui.runs.sources.common.rows import grading_digest
from requal_tui.runs.spellings import rank
from requal_tui.runs.table import Table, filled
from requal_tui.runs.values.cells import either, labels

FORMAT = "Azure AI Evaluation"
NOT_APPLICABLE = ("not applicable", "not_applicable")
EVALUATED = re.compile(r"outputs\.([^.]+)\.(.+)")
ABOUT_A_GRADE = re.compile(r".*(threshold|tokens|reason|status|properties|details|per_turn.*)")
FAILED = "(Failed)"
PER_TURN = "evaluation_per_turn"


def read(source: Source, model: str | None) -> Run | None:
    if (table := _table(source)) is None:
        return None
    export = Export(table, FORMAT)
    export.ignore("(inputs.)?line_number")
    given = objects.under(table, "inputs")
    given.pop("line_number", None)
    answers = {k: c for k, c in objects.under(table, "outputs").items() if "." not in k}
    for role, usual in (("output", "response"), ("expected", "ground_truth"), ("input", "query")):
        ranks = {key: order for key in given if (order := rank(role, key))}
        key = usual if usual in given else min(ranks, key=ranks.__getitem__, default=None)
        if key is not None:
            export.take(**{role: f"inputs.{key}"})
            del given[key]
    if "conversation" in given and "input" not in export.roles:
        _read_conversation(export, given.pop("conversation"))
    if "input" not in export.roles:
        export.take_parts("input", "inputs", given)
    if answers:  # a target's, which outrank any response in the data
        export.take_parts("output", "outputs", answers)
        failed = export.roles["output"] == FAILED
        export.put("error", either(failed, "the target failed", failed.cast(pl.String)), "outputs")
    _read_grades(export, table)
    # Only the evaluators that ask a model give reasons.
    reasons = (graded.reasons for graded in export.grades.values() if graded.reasons is not None)
    export.model_graded = any(filled(texts).count() for texts in reasons)
    return export.run(inputs_in="inputs")


def _table(source: Source) -> Table | None:
    document = source.json_document
    if has_keys(document, "rows", "metrics") and isinstance(rows := document["rows"], list):
        first = rows[0] if rows and isinstance(rows[0], dict) else {}
        if "studio_url" in document or any(key.startswith("inputs.") for key in first):
            nodes = Node(document, source.name).children("rows")
            return table_of_records([row.data for row in nodes], source)
    return table_with(source, r"inputs\.", r"outputs\.[^.,]{1,200}\.[^.,]{1,200}_result$")


def _read_conversation(export: Export, texts: pl.Series) -> None:
    turns, origin = objects.each_object(texts, objects.conversation), "inputs.conversation"
    export.put("transcript", turns, origin)
    export.put("output", objects.each_object(turns, objects.last_words), origin)
    asked = objects.each_object(
        turns, lambda found: [m.get("content") for m in found if m.get("role") == "user"]
    )
    export.put("input", asked, origin)
    export.ignore(origin)


def _worst_turn(results: Any) -> Any:
    """A failure, else what is no verdict, such as a grader's error, else a pass."""
    judged = [result or "error" for result in results if result not in NOT_APPLICABLE]
    return min(judged, key=lambda result: (result != "fail", result == "pass"), default=None)


def _read_grades(export: Export, table: Table) -> None:
    """Scales and directions differ from metric to metric, so its pass or fail is what counts."""
    columns = {m[0]: (m[1], m[2]) for name in table.columns if (m := EVALUATED.fullmatch(name))}
    decided = [
        (a, key.removesuffix("_result"))
        for a, key in columns.values()
        if key.endswith("_result") and not key.startswith(PER_TURN)
    ]
    metrics, thresholds = [metric for _, metric in decided], {}
    for alias, metric in decided:
        name = metric if metrics.count(metric) == 1 else f"{alias}.{metric}"
        stem = f"outputs.{alias}.{metric}"
        export.grade(name, f"{stem}_result", reason=f"{stem}_reason", lower=False)
        if (
            turns := objects.members(table, f"outputs.{alias}.{PER_TURN}").get(f"{metric}_result")
        ) is not None:
            # A conversation's own result is only its last turn's.
            graded = export.grades[name]
            worst = objects.each_object(turns, _worst_turn).fill_null(graded.texts)
            export.grades[name] = replace(graded, texts=worst)
        thresholds[name] = sorted(labels(table.column(f"{stem}_threshold")).drop_nulls().unique())
    for field, (alias, key) in columns.items():
        texts = table.columns[field]
        # Some spell the metric in short: bleu_result is the verdict on bleu_score.
        if (
            any(alias == owner and metric in key for owner, metric in decided)
            or ABOUT_A_GRADE.fullmatch(key)
            or as_numbers(texts) is None
            or not filled(texts).count()
        ):
            export.results[field] = texts
        else:  # the safety evaluators' labels are true where they found a defect
            lower = key.endswith("_label") or None
            export.grade(f"{alias}.{key}", field, reason=f"{field}_reason", lower=lower)
    if any(thresholds.values()):
        expected = export.roles.get("expected", table.column("")).fill_null("")
        export.put("assertions", grading_digest(thresholds) + expected, "the thresholds")


HARNESS = Harness(FORMAT, read)
