"""Inspect AI's logs and their samples: the .eval archive, and the same log as one JSON document."""

import re
from collections.abc import Iterator
from itertools import chain, starmap
from string import ascii_uppercase
from typing import Any

from requal_tui.agents.messages import read_messages, text_of
from requal_tui.doubts import blocks, resolved
from requal_tui.errors import BadInputError, typed
from requal_tui.runs.containers.archives import unpacking
from requal_tui.runs.containers.source import Source, parse_json
from requal_tui.runs.sources import INSPECT_LOG
from requal_tui.runs.sources.common import (
    LogRow,
    Node,
    Records,
    conversation,
    grading_digest,
    has_keys,
    records_of,
    single,
)
from requal_tui.runs.sources.inspect_ai.scores import Task
from requal_tui.text import one_line

HEADERS = ("header.json", "_journal/start.json")  # an unfinished log has only the second
ORIGINS = {
    "transcript": "messages",
    "reason": "the scorer's explanation",
    "id": "id",
    "repeat": "epoch",
    "attempt": "error_retries",
    "input": "input",
    "untemplated": "input, choices",
    "assertions": "target, eval.config.epochs_reducer",
    "cluster": "the metadata that a metric clusters by",
    "output": "output.completion",
    "expected": "target",
    "score": "the only scorer",
    "checks": "scores",
    "error": "error.message",
    "refused": "output.choices[0].stop_reason",
    "tool_calls": "messages[].tool_calls",
    "latency_ms": "output.time, over the solver's model calls",
    "input_tokens": "model_usage",
    "cached_tokens": "model_usage",
    "output_tokens": "model_usage",
    "reasoning_tokens": "model_usage",
    "cost": "model_usage",
    "timestamp": "started_at",
    "model": "eval.model",
    "validator_version": "eval.task_version, eval.scorers",
}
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


def read(source: Source) -> Records | None:
    """Return the records of a log, with a row for each try; None if the file is no log."""
    log = _header(source)
    if not log:
        return None
    task, latest = Task(log), {}
    packed = starmap(Node, _members(source, r"(?s)samples/.*\.json"))
    for sample in log.children("samples") or packed:
        tries = _tries_of(sample, task)
        latest[tries[0].id, tries[0].repeat] = tries
    status = one_line(log.text("status") or "started", 20)
    if not latest:
        raise log.fault(
            f"the log has no samples (its status is {status}); let the eval finish, "
            "and " + typed("run it without --no-log-samples", "have it log its samples")
        )
    rows = [row for tries in latest.values() for row in tries]
    if any(row.untemplated for row in rows):  # so some have choices
        for row in rows:
            row.untemplated = row.untemplated or row.input
    doubts = [*task.settle(rows)]
    found, planned = len(latest), len(log.listed("eval.dataset.sample_ids")) * task.epochs
    planned = planned or log.number("results.total_samples") or 0
    if found < planned or (not planned and status != "success"):
        count = f"{found:,} of {planned:,.0f} planned samples" if planned else f"{found:,} samples"
        cause = f'a partial log, whose status is "{status}"'
        remedy = "finish it with inspect eval-retry"
        doubts.append(blocks("partial", cause, remedy, at=f"{source.name} ({count})"))
    if any(name < source.path.name for name in _other_tries(source)):
        doubts.append(resolved("retry_log", "a retry's log replaces the task's earlier ones"))
    return records_of(
        rows,
        source,
        ORIGINS,
        doubts,
        {"model": task.model, "validator_version": task.validator_version},
        lower=task.lower,
        model_graded=bool(task.grader) or "model_graded" in " ".join(task.keys),
        task=log.text("eval.task"),
    )


def was_retried(source: Source) -> bool:
    """Return whether a later log is beside it, which holds all that this one has."""
    return any(name > source.path.name for name in _other_tries(source))


def _other_tries(source: Source) -> Iterator[str]:
    """Yield the names of the same task's other logs, among the files beside this one."""
    if parts := re.fullmatch(INSPECT_LOG, source.path.name):
        for path in source.path.parent.glob(f"*_{parts[1]}{source.path.suffix}"):
            is_other_log = path != source.path and re.fullmatch(INSPECT_LOG, path.name)
            both = (source, Source(path))
            if is_other_log and all(_header(each)["eval.task_id"] == parts[1] for each in both):
                yield path.name


def _header(source: Source) -> Node:
    """Return the log with its reductions, and perhaps its samples; empty if it is no log."""
    headers = chain(*(_members(source, name) for name in HEADERS))
    found, place = next(headers, (source.json_document, source.name))
    log = Node(found if has_keys(found, "eval") else {}, place)
    if log["eval.config.epochs_reducer"] or log["eval.headline_metric"]:
        for reductions, _ in _members(source, "reductions.json"):
            log["reductions"] = reductions
    return log


def _members(source: Source, pattern: str) -> Iterator[tuple[Any, str]]:
    """Yield the JSON and the place of each of an archive's members that has such a name."""
    archive = source.zip()
    if not archive:
        return
    with archive:
        # A sample that was written again has its name twice, and the archive gives the later one.
        for name in dict.fromkeys(filter(re.compile(pattern).fullmatch, archive.namelist())):
            place = f"{source.name}: {one_line(name, 80)}"
            if re.search(r"_epoch_\d+/", name):
                raise BadInputError(
                    f"{source.name}: its samples are stored in chunks, which requal does not "
                    "read; open the log that it was converted from"
                )
            with unpacking(place, RuntimeError, ValueError):
                data = archive.read(name)
            yield parse_json(data, place), place


def _tries_of(sample: Node, task: Task) -> list[LogRow]:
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
    """Return a row with what describes the sample's item, and nothing of its answer."""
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
    """Return the value with the text of each attachment in place of its reference."""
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
    """Return a message in OpenAI's shape. A call that the provider ran stays in its content."""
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
    """Return the calls to the model under test: to solve, in another role, and to grade."""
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
    """Fill in a row's tokens and cost, less those of the `others`, which are not the solver's."""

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
