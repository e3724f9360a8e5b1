"""A DeepEval test run."""

import re
from dataclasses import replace
from typing import Any

from requal_tui.runs.containers.source import Source
from requal_tui.runs.frame import Run
from requal_tui.runs.ids import told_apart
from requal_tui.runs.sources.common.export import Export
from requal_tui.runs.sources.common.finding import table_of_records
from requal_tui.runs.sources.common.grades import Grade, by_check
from requal_tui.runs.sources.common.harness import Harness
from requal_tui.runs.sources.common.node import Node, has_keys
from requal_tui.runs.sources.common.rows import grading_digest

FORMAT = "DeepEval"
KINDS = ("testCases", "conversationalTestCases")
POSITIONAL = re.compile(r"^(conversational_)?test_case_\d+$|\[(test_?case|golden|case)\d+\]$")
PLACES = {
    "id": "name",
    "input": "input",
    "output": "actualOutput",
    "expected": "expectedOutput",
    "passed": "success",
    "tool_calls": "toolsCalled",
    "transcript": "turns",
    "latency_s": "completionTime",
    "input_tokens": "inputTokenCount",
    "output_tokens": "outputTokenCount",
    "cost": "tokenCost",
    "model": "hyperparameters.model",
    "assertions": "threshold",
}
AS_THEY_ARE = ("input", "actualOutput", "expectedOutput", "tags", "completionTime", "tokenCost")


def read(source: Source, model: str | None) -> Run | None:
    document = source.json_document
    document = document["testRunData"] if has_keys(document, "testRunData") else document
    if not _recognises(document):
        return None
    report = Node(document, source.name)
    cases = [case for kind in KINDS for case in report.children(kind)]
    settings = {key.lower(): value for key, value in report.child("hyperparameters").data.items()}
    named = {PLACES["model"]: settings.get("model")}
    export = Export(table_of_records([_record(case) | named for case in cases], source), FORMAT)
    export.take(**PLACES)
    # Under pytest, every case of a test function has that function's name.
    export.roles["id"] = told_apart(export.roles["id"], export.table.column("input"))
    export.describe("metadata")
    metrics = [_metrics(case) for case in cases]
    export.model_graded = any(m.get("evaluationModel") for found in metrics for m in found)
    # The score's direction has changed between versions for some metrics, so `success` counts.
    verdicts = ([Grade(m.need("name"), _held(m), _reason(m)) for m in found] for found in metrics)
    for name, graded in by_check(verdicts, "metricsData", source.name).items():
        export.grades[name] = replace(graded, lower=False)
    scores = ([Grade(m.need("name"), m.get("score")) for m in found] for found in metrics)
    export.results |= {g.field: g.texts for g in by_check(scores, "scores", source.name).values()}
    return export.run(output_is_optional=True)


def _recognises(report: Any) -> bool:
    lists = [report[k] for k in KINDS if has_keys(report, k) and isinstance(report[k], list)]
    graded = any(has_keys(case, "metricsData") for cases in lists for case in cases[:100])
    return graded or (bool(lists) and has_keys(report, "metricsScores"))


def _metrics(case: Node) -> list[Node]:
    checked = [entry for entry in case.children("classifications") if entry.get("expectedLabel")]
    if expectations := case.child("expectationsData"):
        checked.append(Node({"name": "expectations"} | expectations.data, case.place))
    return case.children("metricsData") + checked


def _held(metric: Node) -> bool | None:
    return None if metric.get("error") or metric.get("success") is None else metric.flag("success")


def _reason(metric: Node) -> Any:
    return metric.get("reason") or metric.get("error")


def _success(case: Node) -> bool | None:
    """DeepEval fails a case whose metric raised, which says nothing about the model."""
    deciding = [metric for metric in _metrics(case) if not metric.get("flaky")]
    if any(_held(metric) is False for metric in deciding):
        return False
    if any(metric.get("error") for metric in deciding):
        return None
    # A case passes when nothing was checked. One that failed was checked, if not in these lists.
    held = _held(case)
    return None if held and not deciding else held


def _record(case: Node) -> dict[str, Any]:
    record = {key: case.get(key) for key in (*AS_THEY_ARE, "inputTokenCount", "outputTokenCount")}
    calls = case.children("toolsCalled")
    if turns := case.children("turns"):
        said = [turn for turn in turns if turn.get("role") == "assistant"]
        calls = [call for turn in turns for call in turn.children("toolsCalled")]
        record |= {
            "input": case.get("scenario") or turns[0].get("content"),
            "actualOutput": said[-1].get("content") if said else None,
            "expectedOutput": case.get("expectedOutcome"),
            "turns": [message for n, turn in enumerate(turns) for message in _messages(turn, n)],
        }
    name = case.text("name") or ""
    limits = {(m.need("name"), m.number("threshold") or 0) for m in case.children("metricsData")}
    return record | {
        "name": None if POSITIONAL.search(name) else name,
        "success": _success(case),
        "metadata": case.get("metadata") or case.get("additionalMetadata"),
        "toolsCalled": [_call(call) for call in calls],
        "threshold": grading_digest(sorted(limits), record["expectedOutput"]) if limits else None,
    }


def _call(call: Node) -> dict[str, Any]:
    arguments = call.get("inputParameters") or call.get("input_parameters") or {}
    return {"name": call.need("name"), "arguments": arguments}


def _messages(turn: Node, number: int) -> list[dict[str, Any]]:
    """A turn in OpenAI's shape: each call and its result, and then what was said."""
    messages: list[dict[str, Any]] = []
    for position, call in enumerate(turn.children("toolsCalled")):
        key = f"call_{number}_{position}"
        made = {"id": key, "type": "function", "function": _call(call)}
        messages.append({"role": "assistant", "content": None, "tool_calls": [made]})
        messages.append({"role": "tool", "tool_call_id": key, "content": call.get("output")})
    return [*messages, {"role": turn.get("role"), "content": turn.get("content")}]


HARNESS = Harness(FORMAT, read, binary_is_verdict=True)
