"""The rows that Azure AI Evaluation's `evaluate()` writes."""

import re
from typing import Any

from requal_tui.runs.sources.common import (
    Export,
    Node,
    Records,
    Source,
    each_object,
    export_of,
    grading_digest,
    has_keys,
    table_export,
)
from requal_tui.runs.spellings import rank
from requal_tui.runs.table import filled
from requal_tui.runs.values.cells import grades, labels

EVALUATED = r"outputs\.([^.]+)\.(.+)"
DECIDED = r"outputs\.([^.]+)\.([^.]+)_result$"
ABOUT_A_GRADE = r"(threshold|tokens|reason|status|properties|details)$|per_turn"
CONVERSATION = "inputs.conversation"


def read_report(source: Source) -> Records | None:
    """Return the records of the JSON file; None if its rows are not Azure's."""
    report = source.json_document
    match report["rows"]:
        case [dict(first), *_] if "studio_url" in report or "inputs." in " ".join(first):
            return _read(export_of(Node(report, source.name).children("rows"), source))
    return None


def read_table(source: Source) -> Records | None:
    """Return the records of the rows saved as a table; None if they are not Azure's."""
    export = table_export(source, r"inputs\.", DECIDED)
    return _read(export) if export else None


def _read(export: Export) -> Records:
    export.ignore("(inputs.)?line_number")
    given = export.members("inputs")
    given.pop("line_number", None)
    for role, usual in (("output", "response"), ("expected", "ground_truth"), ("input", "query")):
        ranks = {k: order for k in given if "conversation" not in k and (order := rank(role, k))}
        key = usual if usual in given else min(ranks, key=ranks.__getitem__, default="")
        if key:
            export.take(**{role: f"inputs.{key}"})
            del given[key]
    # The model's turns are among a conversation's, and are no part of the item.
    said = export[CONVERSATION].fill_null(export[f"{CONVERSATION}.messages"])
    if "input" not in export.roles and export.take_conversation(said, CONVERSATION, _asked):
        export.ignore(CONVERSATION)
    if "input" not in export.roles:
        export.take_parts("input", "inputs", given)
    # A target's answers outrank any response in the data.
    if answers := {k: c for k, c in export.members("outputs").items() if "." not in k}:
        export.take_parts("output", "outputs", answers)
        failed = export.roles["output"].replace_strict(
            "(Failed)", "the target failed", default=None
        )
        export.put("error", failed, "outputs")
    _read_grades(export)
    # Only the evaluators that ask a model give reasons.
    return export.finish(model_graded=any(role.startswith("reasons.") for role in export.roles))


def _asked(messages: list[Any]) -> list[Any]:
    return [m["content"] for m in messages if has_keys(m, "content") and m.get("role") == "user"]


def _read_grades(export: Export) -> None:
    """Add the checks. Scales and directions vary, so a metric's pass or fail is what counts."""
    decided = [found.groups() for name in export.columns if (found := re.match(DECIDED, name))]
    for field, texts in export.columns.items():
        found = re.fullmatch(EVALUATED, field)
        if not found:
            continue
        alias, key = found.groups()
        # Some spell the metric in short: bleu_result is the verdict on bleu_score.
        is_decided = any(alias == owner and metric in key for owner, metric in decided)
        is_number = filled(texts).count() and grades(texts) is not None
        export.keep(field, texts)
        if is_number and not is_decided and not re.search(ABOUT_A_GRADE, key):
            # The safety evaluators' labels are true where they found a defect.
            lower = key.endswith("_label") or None
            export.grade_column(f"{alias}.{key}", field, f"{field}_reason", lower)
    metrics, thresholds = [metric for _, metric in decided], {}
    for alias, metric in decided:
        name = metric if metrics.count(metric) == 1 else f"{alias}.{metric}"
        stem = f"outputs.{alias}.{metric}_"
        results = export[stem + "result"]
        per_turn = export.members(f"outputs.{alias}.evaluation_per_turn").get(f"{metric}_result")
        if per_turn is not None:  # a conversation's own result is only its last turn's
            results = each_object(per_turn, _worst_turn).fill_null(results)
        export.grade(name, stem + "result", results, export[stem + "reason"], False)
        thresholds[name] = sorted(labels(export[stem + "threshold"]).drop_nulls().unique())
    if any(thresholds.values()):
        expected = filled(export.roles.get("expected", export[""])).fill_null("")
        export.put("assertions", grading_digest(thresholds) + expected, "the thresholds")


def _worst_turn(results: Any) -> Any:
    """Return a failure if any turn has one, else what is no verdict, else a pass."""
    judged = [r or "error" for r in results if r not in ("not applicable", "not_applicable")]
    return min(judged, key=lambda result: (result != "fail", result == "pass"), default=None)
