"""A DeepEval test run."""

import re
from collections.abc import Iterator
from typing import Any

from requal_tui.runs.sources.common import (
    Node,
    Records,
    Source,
    export_of,
    grading_digest,
)
from requal_tui.runs.values.cells import told_apart

POSITIONAL = r"^(conversational_)?test_case_\d+$|\[(test_?case|golden|case)\d+\]$"
PLACES = {
    "id": "name",
    "input": "input",
    "output": "actualOutput",
    "expected": "expectedOutput",
    "score": "success",
    "tool_calls": "toolsCalled",
    "transcript": "turns",
    "latency_s": "completionTime",
    "input_tokens": "inputTokenCount",
    "output_tokens": "outputTokenCount",
    "cost": "tokenCost",
    "model": "hyperparameters.model",
    "assertions": "threshold",
}


def read(source: Source) -> Records:
    """Return the records of a test run, with a row for each case."""
    document = Node(source.json_document, source.name)
    report = document.child("testRunData") or document
    cases = report.children("testCases") + report.children("conversationalTestCases")
    settings = {key.lower(): value for key, value in report.child("hyperparameters").items()}
    named = {PLACES["model"]: settings.get("model")}
    export = export_of([_record(case) | named for case in cases], source, **PLACES)
    # Under pytest, every case of a test function has that function's name.
    export.put("id", told_apart(export["name"], export["input"]), "name")
    export.describe("metadata")
    metrics = list(map(_metrics, cases))
    scores = export.by_name([(m.need("name"), m["score"], None) for m in row] for row in metrics)
    for name, (texts, _) in scores.items():
        export.keep(f"scores.{name}", texts)
    # The score's direction has changed between versions for some metrics, so `success` counts.
    verdicts = (
        [(m.need("name"), _held(m), m["reason"] or m["error"]) for m in row] for row in metrics
    )
    export.grade_lists(verdicts, "metricsData", lower=dict.fromkeys(scores, False))
    judged = any(metric["evaluationModel"] for row in metrics for metric in row)
    return export.finish(model_graded=judged, has_answers=False)


def _metrics(case: Node) -> list[Node]:
    """Return all that graded a case: its metrics, classifications and expectations."""
    checked = [entry for entry in case.children("classifications") if entry["expectedLabel"]]
    if expectations := case.child("expectationsData"):
        expectations.setdefault("name", "expectations")
        checked.append(expectations)
    return case.children("metricsData") + checked


def _held(metric: Node) -> Any:
    return None if metric["error"] else metric.flag("success")


def _success(case: Node) -> Any:
    """Return whether a case passed; None if nothing was checked or a metric raised.

    DeepEval fails a case whose metric raised, which says nothing about the model.
    """
    deciding = [metric for metric in _metrics(case) if not metric["flaky"]]
    if False in map(_held, deciding):
        return False
    # A case passes when nothing was checked. One that failed was checked, if not in these lists.
    is_unchecked = _held(case) and not deciding
    return None if is_unchecked or any(metric["error"] for metric in deciding) else _held(case)


def _record(case: Node) -> dict[str, Any]:
    record = {key: case.get(key) for key in (*PLACES.values(), "tags")}
    turns = case.children("turns")
    if turns:
        said = [turn["content"] for turn in turns if turn["role"] == "assistant"]
        record |= {
            "input": case["scenario"] or turns[0]["content"],
            "actualOutput": said[-1] if said else None,
            "expectedOutput": case["expectedOutcome"],
        }
    calls = [_call(call) for each in turns or [case] for call in each.children("toolsCalled")]
    limits = {(m.need("name"), m.number("threshold") or 0) for m in case.children("metricsData")}
    return record | {
        "name": None if re.search(POSITIONAL, case.text("name") or "") else case["name"],
        "success": _success(case),
        "metadata": case["metadata"] or case["additionalMetadata"],
        "toolsCalled": calls or None,
        "turns": list(_messages(turns)) or None,
        "threshold": grading_digest(sorted(limits), record["expectedOutput"]) if limits else None,
    }


def _call(call: Node) -> dict[str, Any]:
    return {"name": call.need("name"), "arguments": call["inputParameters"] or {}}


def _messages(turns: list[Node]) -> Iterator[dict[str, Any]]:
    """Yield the turns in OpenAI's shape: each call and its result, and then what was said."""
    for number, turn in enumerate(turns):
        for position, call in enumerate(turn.children("toolsCalled")):
            key = f"call_{number}_{position}"
            made = {"id": key, "type": "function", "function": _call(call)}
            yield {"role": "assistant", "content": None, "tool_calls": [made]}
            yield {"role": "tool", "tool_call_id": key, "content": call["output"]}
        yield {"role": turn["role"], "content": turn["content"]}
