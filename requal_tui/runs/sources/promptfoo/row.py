"""One of promptfoo's results: a test, a prompt and a provider."""

import re
from collections.abc import Iterator
from typing import Any

from requal_tui.runs.sources.common.node import Node, finite, has_keys
from requal_tui.runs.sources.common.objects import conversation
from requal_tui.runs.sources.common.rows import Row, as_text, grading_digest

REQUEST_FAILED = 2  # of failureReason; 1 is an assertion that failed
TEMPLATE = re.compile(r"\{\{\s*(\w+)\s*\}\}")
NOT_LITERAL = re.compile(r"\{[{%]|^file://|^package:")
TRANSFORM_FAILED = re.compile(r"(\w*Error: )?Transform (failed \(|function did not return)")
JUDGED = re.compile(
    r"(not-)?(llm-rubric|g-eval|factuality|model-graded-|answer-relevance|context-|select-best)"
)
SCRIPTS = ("javascript", "python", "ruby")
MEASURES = (
    "answer-relevance",
    "context-faithfulness",
    "context-recall",
    "context-relevance",
    "perplexity-score",
)
"""Assertions that always pass unless they are given a threshold."""
GRADING_KEYS = (
    "type",
    "value",
    "threshold",
    "weight",
    "config",
    "transform",
    "postprocess",
    "contextTransform",
    "rubricPrompt",
    "assertScoringFunction",
)


def variables_of(result: Node) -> dict[str, Any]:
    """The test's variables, without those that promptfoo adds afresh in each run."""
    variables = result.child("testCase").child("vars") or result.child("vars")
    return {k: v for k, v in variables.data.items() if not k.startswith("_") and k != "sessionId"}


def conversation_of(result: Node) -> str | None:
    """promptfoo also numbers each scenario as one, whether or not the prompt has a history."""
    name = result.child("testCase").child("metadata").get("conversationId")
    history = "_conversation" in str(result.child("prompt").get("label"))
    return None if name is None or (str(name).startswith("__") and not history) else str(name)


def transform_failed(result: Node) -> bool:
    """The model answered, and the user's transform could not make sense of the answer."""
    return TRANSFORM_FAILED.match(_error(result) or "") is not None


def has_measures(result: Node) -> bool:
    """Whether some assertion's score says other than its verdict, and is read in its place."""
    parts = result.child("gradingResult").children("componentResults")
    return any(_measure(part) not in (None, part.get("pass")) for part in parts)


def is_model_graded(test: Node) -> bool:
    """Whether a model decides any of the assertions of a test or of a set."""
    entries = test.children("assert")
    return any(JUDGED.match(str(entry.get("type"))) or is_model_graded(entry) for entry in entries)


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
    row.untemplated = _loaded(variables, result) or None
    if test.values("assert"):
        row.assertions = grading_digest(
            _told(test, variables), _told(test.child("options"), variables)
        )
    if transform_failed(result):
        row.score = 0.0
        row.checks = {_name(entry, variables): 0.0 for entry in test.children("assert")}
    elif error := _error(result):
        row.error = error
    else:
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


def _loaded(variables: dict[str, Any], result: Node) -> dict[str, Any]:
    """The variables in order, with a file's content for its name where the row has that."""
    loaded = result.child("vars").data
    return {
        name: loaded.get(name, value) if str(value).startswith("file://") else value
        for name, value in sorted(variables.items())
    }


def _told(entry: Node, variables: dict[str, Any]) -> str:
    """A digest of what decides a grade: not names, order, or the provider under test."""
    told = {key: entry.get(key) for key in GRADING_KEYS if entry.get(key) is not None}
    if isinstance(told.get("value"), str):
        told["value"] = _rendered(told["value"], variables)
    grader = None if "assert" in entry.data else entry.get("provider")
    members = sorted(_told(member, variables) for member in entry.children("assert"))
    return grading_digest(told, grader.get("id") if isinstance(grader, dict) else grader, members)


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
    row.transcript = conversation(response.get("metadata")) or conversation(output)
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
    row.reason = as_text(grading.get("reason") or None)
    # Of the assertions that share a name, one that failed explains the check.
    for part in sorted(nested + top, key=lambda part: not part.get("pass")):
        row.reasons[_name(_assertion_of(part), variables)] = part.get("reason")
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


def _assertion_of(part: Node) -> Node:
    return part.child("assertion") or part.child("metadata").child("assertionSet")


def _grader_failed(part: Node) -> bool:
    return part.child("metadata").get("graderError") is True


def _name(assertion: Node, variables: dict[str, Any]) -> str:
    return _rendered(assertion.text("metric") or assertion.text("type") or "assert-set", variables)


def _measure(part: Node) -> float | None:
    """The score, where `pass` says next to nothing.

    A weight of 0 always passes, and with no threshold so does any number above 0 from a script.
    """
    assertion = part.child("assertion")
    kind = assertion.get("type")
    numeric = kind in MEASURES or (kind in SCRIPTS and part.get("reason") == "Assertion passed")
    if assertion.get("weight") == 0 or (numeric and assertion.get("threshold") is None):
        return finite(part.get("score"))
    return None


def _verdicts(parts: list[Node], variables: dict[str, Any]) -> dict[str, float | None]:
    """By metric, else by type: the worst result among the assertions of that name."""
    found: dict[str, list[float | None]] = {}
    for part in parts:
        verdict = _measure(part)
        if _grader_failed(part):
            verdict = None
        elif verdict is None:
            verdict = float(part.flag("pass"))
        found.setdefault(_name(_assertion_of(part), variables), []).append(verdict)
    return {
        name: None if None in held and 0.0 not in held else min(v for v in held if v is not None)
        for name, held in found.items()
    }
