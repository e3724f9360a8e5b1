"""One sample of an Inspect AI log: its item, its answer and what the model used."""

from string import ascii_uppercase
from typing import Any

from requal_tui.agents.messages import read_messages, text_of
from requal_tui.doubts import blocks, resolved
from requal_tui.runs.sources.common import (
    LogRow,
    Node,
    conversation,
    grading_digest,
    single,
)
from requal_tui.runs.sources.inspect_ai.scores import Task

ATTACHMENT = "attachment://"
WITH_ATTACHMENTS = ("input", "choices", "messages", "output", "scores")
CACHED = resolved("cached", "latency, tokens and cost are unknown where Inspect's cache answered")
ROLES = resolved("roles", "calls made in another role are not the model's usage")
REMARKS = {
    "error_retries": resolved(
        "retried", "where Inspect retried after an error, the first try is scored"
    ),
    "invalidation": resolved("invalidated", "invalidated samples are left unscored"),
    "limit": resolved("limit", "samples cut short by a limit are scored as they stand"),
    "choices": resolved("choices", "a question's choices are part of its input"),
    "model_fallbacks": blocks(
        "fallback", "a fallback model answered some calls", "run again with no fallback"
    ),
}
"""The doubt about a sample that has the key."""


def tries_of(sample: Node, task: Task) -> list[LogRow]:
    """Return a row for each try that failed, and then one for the last."""
    if attachments := sample.child("attachments"):
        sample |= {key: _resolved(sample[key], attachments) for key in WITH_ATTACHMENTS}
    failed = sample.children("error_retries")
    rows = [_item(sample, task, attempt + 1) for attempt in range(len(failed) + 1)]
    for row, error in zip(rows, failed, strict=False):
        row.error = _error(error)
    row = rows[-1]
    _read_answer(row, sample)
    solving, in_roles, scoring = _model_calls(sample, task.model)
    others = [call.child("output.usage") for call in in_roles + scoring if call["cache"] != "read"]
    if not solving and not scoring:  # the log has no events
        usages = sample.named("role_usage")
        others = in_roles = [usages[role] for role in usages if task.roles.get(role) == task.model]
    if any(call["cache"] == "read" for call in solving):
        row.doubts = (CACHED,)
    else:
        timed = sum(call.number("output.time") or 0 for call in solving)
        seconds = timed or sample.number("output.time") or sample.number("working_time")
        row.latency_ms = None if row.error or seconds is None else 1000 * seconds
        if usage := sample.child("model_usage").child(task.model):
            _read_usage(row, usage, others)
    if not sample["invalidation"]:
        task.read_scores(row, sample)
    row.doubts += tuple(doubt for key, doubt in REMARKS.items() if sample[key])
    if any(in_roles):
        row.doubts += (ROLES,)
    return rows


def _item(sample: Node, task: Task, attempt: int) -> LogRow:
    asked = sample["input"]
    if isinstance(asked, list):  # only the role and the words: a message's id is new in every run
        asked = list(map(_words, sample.children("input")))
    item = LogRow(
        sample.need("id"),
        asked,
        attempt=attempt,
        repeat=sample.number("epoch") or 1,
        expected=single(sample["target"]) or None,
        timestamp=sample["started_at"] or task.spec["created"],
        fields={"metadata": sample["metadata"]},
    )
    if task.cluster_key:
        cluster = sample.child("metadata").get(task.cluster_key)
        item.results[f"metadata.{task.cluster_key}"] = cluster  # which is no axis
        item.cluster = f"sample {item.id}" if cluster is None else str(cluster)
    targets = map(str, item.expected if isinstance(item.expected, list) else [item.expected])
    choices = list(map(str, sample.listed("choices")))
    # Choices may be shuffled afresh in each run, which changes the letters but not the item.
    lettered = dict(zip([*ascii_uppercase, *range(1, len(choices))], choices, strict=False))
    item.assertions = grading_digest(task.reduction, sorted(lettered.get(t, t) for t in targets))
    if choices:
        item.untemplated = [asked, sorted(choices)]
        shown = "\n".join(f"{letter}) {choice}" for letter, choice in lettered.items())
        is_chat = isinstance(asked, list)
        item.input = (
            [*asked, {"role": "user", "content": shown}] if is_chat else f"{asked}\n\n{shown}"
        )
    return item


def _resolved(value: Any, attachments: Node) -> Any:
    if isinstance(value, str) and value.startswith(ATTACHMENT):
        return attachments.text(value.removeprefix(ATTACHMENT)) or value
    if isinstance(value, dict):
        return {key: _resolved(inner, attachments) for key, inner in value.items()}
    return [_resolved(inner, attachments) for inner in value] if isinstance(value, list) else value


def _words(message: Node) -> dict[str, Any]:
    return {"role": message.text("role"), "content": text_of(message["content"])}


def _error(error: Node) -> str:
    message = error.text("message") or "the sample failed"
    if message.startswith("ModelGenerateError("):  # the whole request, and then the cause
        return message.rpartition("\\n\\n")[2].removesuffix("')").replace("\\'", "'") or message
    return message


def _read_answer(row: LogRow, sample: Node) -> None:
    stop = sample.text("output.choices.0.stop_reason")
    row.results |= {"stop_reason": stop, "limit": sample.text("limit.type")}
    row.refused = stop == "content_filter"
    if sample["error"] is not None:
        row.error = _error(sample.child("error"))
    elif not row.refused:
        row.error = sample.text("output.error") or None
    said = sample.text("output.completion") or text_of(sample["output.choices.0.message.content"])
    row.output = said if said or not row.error else None
    messages = [
        _message(message)
        for message in sample.children("messages")
        if message["source"] != "input" or message["role"] in ("system", "user")
    ]
    row.transcript = conversation(messages)
    row.read_calls(messages)


def _message(message: Node) -> dict[str, Any]:
    """A message in OpenAI's shape. A call that the provider ran stays in its content."""
    shaped, content = _words(message), message["content"]
    if isinstance(content, list) and read_messages({"role": "assistant", "content": content}).calls:
        shaped["content"] = content
    if calls := message.children("tool_calls"):
        shaped["tool_calls"] = [
            {
                "id": call["id"],
                "type": "function",
                "function": {"name": call.text("function"), "arguments": call["arguments"]},
            }
            for call in calls
        ]
    if key := message["tool_call_id"]:
        shaped["tool_call_id"] = key
    if message["error"]:
        shaped |= {"content": f"Error: {message['error.message']}", "is_error": True}
    return shaped


def _model_calls(sample: Node, model: str) -> tuple[list[Node], list[Node], list[Node]]:
    """The calls to the model under test: to solve the task, in another role, and to grade."""
    before, scoring = list[Node](), list[Node]()
    calls = before
    for event in sample.children("events"):
        if (event["event"], event["type"]) in (("span_begin", "scorers"), ("step", "scorer")):
            calls = scoring
        elif event["event"] == "model" and event["model"] == model:
            calls.append(event)
    if solving := [call for call in before if not call["role"]]:
        return solving, [call for call in before if call["role"]], scoring
    return before, [], scoring  # the solver itself goes by a role


def _read_usage(row: LogRow, usage: Node, others: list[Node]) -> None:
    def own(key: str) -> float:
        return max(0.0, (usage.number(key) or 0) - sum(each.number(key) or 0 for each in others))

    read, written, reasoning = own("input_tokens"), own("output_tokens"), own("reasoning_tokens")
    row.cached_tokens = own("input_tokens_cache_read")
    cache = row.cached_tokens + own("input_tokens_cache_write")
    # Providers and versions differ on what the two main counts include; the total tells.
    beyond = own("total_tokens") - read - written if own("total_tokens") else cache
    if beyond != cache and beyond in (reasoning, reasoning + cache):
        written += reasoning
        beyond -= reasoning
    row.input_tokens, row.output_tokens = read + cache if beyond >= cache else read, written
    row.reasoning_tokens = usage["reasoning_tokens"] and reasoning
    row.cost = usage["total_cost"] and own("total_cost")
