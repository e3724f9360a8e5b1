"""One of promptfoo's results: a test, a prompt and a provider."""

import re
from typing import Any

from msgspec.structs import astuple

from requal_tui.doubts import resolved
from requal_tui.runs.sources.common import LogRow, as_text, conversation, finite, grading_digest
from requal_tui.runs.sources.promptfoo.shapes import (
    Assertion,
    EvalRequest,
    EvalResult,
    Grading,
    GradingResult,
    TokenUsage,
)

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
GRADING_KEYS = Grading.__struct_encode_fields__
NO_ASSERTION, NO_GRADE = Assertion(), GradingResult()
NO_OPTIONS = grading_digest({}, None, [])
CALL = re.compile(r'"(function|functionCall|toolUse)": \{|"arguments":|"tool_use"')
"""Tells tool calls, which promptfoo passes on in each provider's own shape, from other objects."""
CACHED = resolved(
    "cached",
    "latency, tokens and cost are unknown where promptfoo's cache answered; turn the cache off",
)
UNSCORED = resolved("unscored", "tests where no assertion ran or the grader failed are unscored")
THINKING = resolved(
    "thinking",
    'outputs start with "Thinking:", which requirements see just as the assertions did; '
    "set showThinking: false on the provider",
)
TRANSFORM = resolved(
    "transform", "an answer that broke the transform fails, and is no request error"
)
MEASURED = resolved("measures", "an assertion with no weight or no threshold counts by its score")


def variables_of(result: EvalRequest) -> dict[str, Any]:
    """Return the test's variables, without those that promptfoo adds afresh in each run."""
    variables = result.test_case.vars or result.vars
    return {k: v for k, v in variables.items() if k[:1] != "_" and k != "sessionId"}


def conversation_of(result: EvalRequest) -> str | None:
    """Return the name of the test's conversation, if it is in one.

    promptfoo also numbers each scenario as one, whether or not the prompt has a history.
    """
    if (name := result.test_case.metadata.get("conversationId")) is None:
        return None
    history = "_conversation" in str(result.prompt.label)
    return None if str(name).startswith("__") and not history else str(name)


def is_model_graded(test: Assertion) -> bool:
    """Return whether a model decides any of the assertions of a test or of a set."""
    return any(
        JUDGED.match(str(entry.type)) or (entry.members and is_model_graded(entry))
        for entry in test.members or ()
    )


def read_result(result: EvalResult, item_id: str) -> LogRow:
    """Return a result's row, but for its model and its repeat."""
    test, response, variables = result.test_case, result.response, variables_of(result)
    metadata = test.metadata
    # A name in both places would leave `--by` with two fields to choose from.
    own = {k: v for k, v in variables.items() if k not in metadata or metadata[k] != v}
    row = LogRow(
        item_id, fields={"metadata": metadata, "vars": own}, cluster=conversation_of(result)
    )
    row.results["metadata.conversationId"] = metadata.get("conversationId")  # which is no axis
    prompt = result.prompt.raw
    row.input = (variables or None) if prompt in (None, "[prompt stripped]") else prompt
    row.untemplated = as_text(_loaded(variables, result) or None)
    if test.members:
        row.expected = _expected(test.members, variables)
        options = NO_OPTIONS if test.options == NO_ASSERTION else _told(test.options, variables)
        row.assertions = grading_digest(_told(test, variables), options)
    error = _error(result)
    if error and TRANSFORM_FAILED.match(error):
        row.score, row.doubts = 0.0, (TRANSFORM,)
        row.checks = {_name(entry, variables): 0.0 for entry in test.members or ()}
    elif error:
        row.error = error
    else:
        _read_answer(row, result)
        _read_grades(row, result, variables)
    if response.cached is True:
        row.doubts += (CACHED,)
    else:
        row.latency_ms = finite(result.latency_ms)
        row.cost = finite(result.cost) or finite(response.cost)
        _read_usage(row, response.token_usage)
    return row


def _read_usage(row: LogRow, usage: TokenUsage) -> None:
    sent, said = finite(usage.prompt), finite(usage.completion)
    if sent or said:  # promptfoo writes zeros for what a provider did not report
        row.input_tokens, row.output_tokens = sent, said
        row.cached_tokens = finite(usage.completion_details.cache_read_input_tokens)
        thought = row.reasoning_tokens = finite(usage.completion_details.reasoning)
        # Gemini and xAI count reasoning beside the completion, and the others within it.
        sent, said = sent or 0, said or 0
        if thought and (thought > said or usage.total == sent + said + thought):
            row.output_tokens = said + thought


def _rendered(template: Any, variables: dict[str, Any]) -> Any:
    """Return a text with its variables filled in, and any other value as it is."""
    if not isinstance(template, str) or "{{" not in template:
        return template
    return TEMPLATE.sub(lambda match: str(variables.get(match[1], match[0])), template)


def _loaded(variables: dict[str, Any], result: EvalResult) -> dict[str, Any]:
    """Return the variables in order, with a file's content for its name where the row has that."""
    return {
        name: result.vars.get(name, value) if str(value).startswith("file://") else value
        for name, value in sorted(variables.items())
    }


def _told(entry: Assertion, variables: dict[str, Any]) -> str:
    """Return a digest of what decides a grade: not names, order, or the provider under test."""
    grader = entry.provider if entry.members is None else None
    if isinstance(grader, dict):
        grader = grader.get("id")
    members = sorted([_told(member, variables) for member in entry.members or ()])
    settings = zip(GRADING_KEYS, astuple(entry), strict=False)
    told = {key: value for key, value in settings if value is not None}
    if entry.value:
        told["value"] = _rendered(entry.value, variables)
    return grading_digest(told, grader, members)


def _expected(assertions: list[Assertion], variables: dict[str, Any]) -> Any:
    values = [entry.value for entry in assertions if entry.type == "equals"]
    if len(values) != 1:
        return None
    value = _rendered(values[0], variables)
    return None if isinstance(value, str) and NOT_LITERAL.search(value) else value


def _error(result: EvalResult) -> str | None:
    said = result.response.error
    if result.failure_reason is not None:
        failed = result.failure_reason == REQUEST_FAILED
    else:
        failed = bool(said or (result.error and result.grading_result in (None, NO_GRADE)))
    return str(result.error or said or "the request failed") if failed else None


def _read_answer(row: LogRow, result: EvalResult) -> None:
    response, output = result.response, result.response.output
    if output != "[output stripped]":
        row.output = "" if output is None else output
    finish = row.results["finishReason"] = response.finish_reason
    row.refused = response.is_refusal is True or finish in ("content_filter", "refusal")
    row.transcript = conversation(response.metadata)
    row.tool_calls = "[]"
    if not isinstance(output, str):
        row.transcript = row.transcript or conversation(output)
        if CALL.search(as_text(output) or ""):
            row.read_calls(output)
    elif output.startswith("Thinking: "):
        row.doubts += (THINKING,)


def _read_grades(row: LogRow, result: EvalResult, variables: dict[str, Any]) -> None:
    grading, success = result.grading_result or NO_GRADE, result.success
    top, nested = _components(grading)
    # A verdict outranks a score of the same name, and a set's verdict those of its members.
    row.checks = {name: finite(value) for name, value in result.named_scores.items()}
    failed: dict[str, Any] = {}
    grader_failed = False
    for parts in (nested, top):
        verdicts: dict[str, float | None] = {}
        for part in parts:
            name = _name(_assertion_of(part), variables)
            verdict = _verdict(part)
            verdicts[name] = _worse(verdicts[name], verdict) if name in verdicts else verdict
            grader_failed |= verdict is None
            if verdict not in (None, part.passed) and MEASURED not in row.doubts:
                row.doubts += (MEASURED,)
            (row.reasons if part.passed else failed)[name] = part.reason
        row.checks |= verdicts
    row.reasons |= failed  # of the assertions that share a name, one that failed explains the check
    row.results |= {"weighted_score": result.score, "namedScores": result.named_scores}
    row.reason = grading.reason or None
    if grading != NO_GRADE:
        ran = bool(top) or grading.reason != "No assertions"
    else:  # stripped from the file, or there was no output to grade
        ran = bool(result.test_case.members) or not success
    undecided = grader_failed and all(part.passed or _verdict(part) is None for part in top)
    if ran and not undecided:
        row.score = float(success)
    else:
        row.doubts += (UNSCORED,)


def _components(grading: GradingResult) -> tuple[list[GradingResult], list[GradingResult]]:
    """Return the test's own assertions, and those inside them, which the list also repeats."""
    top: list[GradingResult] = []
    nested: list[GradingResult] = []
    members: tuple[GradingResult, ...] = ()
    for part in grading.parts:
        if members and _is_copy(part, members[0]):
            members = members[1:]
            continue
        top.append(part)
        if members := part.parts:
            nested += [
                member
                for member in members
                if member.assertion not in (None, NO_ASSERTION) and member.passed is not None
            ]
    return top, nested


def _is_copy(part: GradingResult, member: GradingResult) -> bool:
    """Return whether a part repeats a set's member, perhaps with its parent's assertion added."""
    values = zip(astuple(member), astuple(part), astuple(NO_GRADE), strict=True)
    return all(own in (copied, absent, None) for own, copied, absent in values)


def _assertion_of(part: GradingResult) -> Assertion:
    own = part.assertion or NO_ASSERTION
    return part.metadata.assertion_set if own == NO_ASSERTION else own


def _name(assertion: Assertion, variables: dict[str, Any]) -> Any:
    return _rendered(assertion.metric or assertion.type or "assert-set", variables)


def _verdict(part: GradingResult) -> float | None:
    """Return an assertion's result: None if its grader failed, and its score if it cannot fail.

    A weight of 0 always passes, and with no threshold so does any number above 0 from a script.
    """
    if part.metadata.grader_error is True:
        return None
    assertion = part.assertion or NO_ASSERTION
    kind, score = assertion.type, finite(part.score)
    numeric = kind in MEASURES or (kind in SCRIPTS and part.reason == "Assertion passed")
    is_measure = assertion.weight == 0 or (numeric and assertion.threshold is None)
    return score if is_measure and score is not None else finite(part.passed)


def _worse(one: float | None, other: float | None) -> float | None:
    """Return the worse of two results that share a name. Only a 0 outweighs a grader's failure."""
    if one is None or other is None:
        return 0.0 if 0 in (one, other) else None
    return min(one, other)
