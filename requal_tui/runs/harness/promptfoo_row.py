"""One of promptfoo's results: a test, a prompt and a provider."""

import re
from collections.abc import Iterator
from typing import Any

from requal_tui.runs.harness.node import Node, finite, has_keys
from requal_tui.runs.harness.rows import Row

REQUEST_FAILED = 2  # of failureReason; 1 is an assertion that failed
TEMPLATE = re.compile(r"\{\{\s*(\w+)\s*\}\}")
NOT_LITERAL = re.compile(r"\{[{%]|^file://|^package:")


def variables_of(result: Node) -> dict[str, Any]:
    """The test's variables, without those that promptfoo adds afresh in each run."""
    variables = result.child("testCase").child("vars") or result.child("vars")
    return {k: v for k, v in variables.data.items() if not k.startswith("_") and k != "sessionId"}


def read_result(result: Node, item_id: str) -> Row:
    test, response, variables = (
        result.child("testCase"),
        result.child("response"),
        variables_of(result),
    )
    metadata = test.child("metadata").data
    # A name in both places would leave `--by` with two fields to choose from.
    own = {k: v for k, v in variables.items() if k not in metadata or metadata[k] != v}
    row = Row(item_id, fields={"metadata": metadata, "vars": own})
    prompt = result.child("prompt").get("raw")
    row.input = (variables or None) if prompt in (None, "[prompt stripped]") else prompt
    row.expected = _expected(test, variables)
    row.error = _error(result)
    if not row.error:
        _read_answer(row, response)
        _read_grades(row, result, variables)
    if response.get("cached") is not True:
        usage = response.child("tokenUsage")
        details = usage.child("completionDetails")
        row.latency_ms = finite(result.get("latencyMs"))
        # promptfoo writes zeros for what a provider did not report.
        if finite(usage.get("prompt")) or finite(usage.get("completion")):
            row.input_tokens = finite(usage.get("prompt"))
            row.output_tokens = finite(usage.get("completion"))
            row.cached_tokens = finite(details.get("cacheReadInputTokens"))
            row.reasoning_tokens = finite(details.get("reasoning"))
        row.cost = finite(result.get("cost")) or finite(response.get("cost"))
    return row


def _rendered(template: str, variables: dict[str, Any]) -> str:
    return TEMPLATE.sub(lambda match: str(variables.get(match[1], match[0])), template)


def _expected(test: Node, variables: dict[str, Any]) -> Any:
    values = [a.get("value") for a in test.children("assert") if a.get("type") == "equals"]
    if len(values) != 1:
        return None
    if not isinstance(values[0], str):
        return values[0]
    text = _rendered(values[0], variables)
    return None if NOT_LITERAL.search(text) else text


def _error(result: Node) -> str | None:
    said = result.child("response").get("error")
    if (reason := result.number("failureReason")) is not None:
        failed = reason == REQUEST_FAILED
    else:
        failed = bool(said or (result.get("error") and not result.get("gradingResult")))
    return str(result.get("error") or said or "the request failed") if failed else None


def _read_answer(row: Row, response: Node) -> None:
    output = response.get("output")
    if output != "[output stripped]":
        row.output = "" if output is None else output
    row.refused = response.get("isRefusal") is True or response.get("finishReason") in (
        "content_filter",
        "refusal",
    )
    row.tool_calls = list(_calls(output))
    row.results["finishReason"] = response.get("finishReason")


def _calls(output: Any) -> Iterator[dict[str, Any]]:
    """Tool calls, which promptfoo passes on in each provider's own shape."""
    if has_keys(output, "tool_calls"):
        output = output["tool_calls"]
    for call in output if isinstance(output, list) else [output]:
        if has_keys(call, "function") and _is_named(function := call["function"]):
            yield {"name": function["name"], "arguments": function.get("arguments")}
        elif has_keys(call, "functionCall") and _is_named(function := call["functionCall"]):
            yield {"name": function["name"], "arguments": function.get("args")}
        elif _is_named(call) and call.get("type") == "tool_use":
            yield {"name": call["name"], "arguments": call.get("input")}
        elif _is_named(call) and "arguments" in call:
            yield {"name": call["name"], "arguments": call["arguments"]}


def _is_named(call: Any) -> bool:
    return has_keys(call, "name") and isinstance(call["name"], str) and call["name"] != ""


def _read_grades(row: Row, result: Node, variables: dict[str, Any]) -> None:
    grading, success = result.child("gradingResult"), result.flag("success")
    top, nested = _components(grading)
    named = result.child("namedScores").data
    verdicts = _verdicts(top, variables)
    # A verdict outranks a score of the same name, and a set's verdict those of its members.
    row.checks = {name: finite(value) for name, value in named.items()}
    row.checks |= _verdicts(nested, variables) | verdicts
    row.results |= {"weighted_score": result.get("score"), "namedScores": named}
    if grading:
        ran = bool(top) or grading.get("reason") != "No assertions"
    else:  # stripped from the file, or there was no output to grade
        ran = bool(result.child("testCase").values("assert")) or not success
    undecided = any(_grader_failed(part) for part in top + nested) and not any(
        not part.flag("pass") and not _grader_failed(part) for part in top
    )
    if ran and not undecided:
        row.score = float(success)


def _components(grading: Node) -> tuple[list[Node], list[Node]]:
    """The test's own assertions, and those inside them, which the list also repeats flat."""
    top: list[Node] = []
    nested: list[Node] = []
    members: list[Node] = []
    for part in grading.children("componentResults"):
        if members and _is_copy(part, members[0]):
            members.pop(0)
        else:
            top.append(part)
            members = part.children("componentResults")
            nested += [
                member for member in members if member.get("assertion") and "pass" in member.data
            ]
    return top, nested


def _is_copy(part: Node, member: Node) -> bool:
    """The flat copy of a member that has no assertion is given its parent's."""
    return all(part.get(key) == value for key, value in member.data.items() if value is not None)


def _grader_failed(part: Node) -> bool:
    return part.child("metadata").get("graderError") is True


def _verdicts(parts: list[Node], variables: dict[str, Any]) -> dict[str, float | None]:
    """By metric, else by type: whether every assertion of that name held."""
    found: dict[str, list[float | None]] = {}
    for part in parts:
        assertion = part.child("assertion") or part.child("metadata").child("assertionSet")
        name = assertion.text("metric") or assertion.text("type") or "assert-set"
        verdict = None if _grader_failed(part) else float(part.flag("pass"))
        found.setdefault(_rendered(name, variables), []).append(verdict)
    return {
        name: 0.0 if 0.0 in held else None if None in held else 1.0 for name, held in found.items()
    }
