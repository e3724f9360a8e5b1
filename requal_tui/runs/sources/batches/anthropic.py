"""The results file of Anthropic's Message Batches API."""

from typing import Any

from requal_tui.doubts import resolved
from requal_tui.runs.containers.source import Source
from requal_tui.runs.frame import Run
from requal_tui.runs.sources.batches.lines import (
    UNFINISHED,
    error_text,
    name_models,
    read_stop,
    start_row,
)
from requal_tui.runs.sources.common.harness import Harness
from requal_tui.runs.sources.common.node import Node, has_keys, line_nodes, text_parts
from requal_tui.runs.sources.common.rows import Row, build_run, counted_in

FORMAT = "Anthropic Message Batches"
UNSENT = ("expired", "canceled")
ORIGINS = {
    "id": "custom_id",
    "output": "result.message.content: the text blocks",
    "error": "result.error, result.type, an unfinished stop_reason",
    "refused": "result.message.stop_reason",
    "tool_calls": "result.message.content: the tool_use blocks",
    "input_tokens": "result.message.usage: input, cache reads and cache writes",
    "cached_tokens": "result.message.usage.cache_read_input_tokens",
    "output_tokens": "result.message.usage.output_tokens",
    "reasoning_tokens": "result.message.usage.output_tokens_details.thinking_tokens",
    "model": "result.message.model",
}


def read(source: Source, model: str | None) -> Run | None:
    if not _recognises(source.first_record):
        return None
    lines = [_row(line) for line in line_nodes(source)]
    rows, doubts = name_models(lines)
    if unsent := sum(row.error in UNSENT for row in lines):
        cause = "requests that expired or were cancelled count as errors"
        doubts.append(resolved("unsent", cause, at=counted_in(source, unsent, "request")))
    if unfinished := sum((row.error or "").startswith(UNFINISHED) for row in lines):
        cause = "answers that were paused, timed out or failed their schema count as errors"
        place = counted_in(source, unfinished, "request")
        doubts.append(resolved("unfinished", cause, at=place, rereads=True))
    return build_run(rows, source, FORMAT, ORIGINS, doubts)


def _recognises(line: Any) -> bool:
    if not has_keys(line, "custom_id", "result") or not has_keys(result := line["result"], "type"):
        return False
    return (
        result["type"] in UNSENT
        or (result["type"] == "errored" and "error" in result)
        or (result["type"] == "succeeded" and has_keys(result.get("message"), "content"))
    )


def _row(line: Node) -> Row:
    row = start_row(line, ("custom_id", "result"))
    result = line.child("result")
    kind = result.need("type")
    if kind != "succeeded":
        outer = result.get("error")
        row.error = error_text(outer["error"] if has_keys(outer, "error") else outer) or kind
        return row
    message = result.child("message")
    if not message:
        raise line.fault("the request succeeded, but result.message is missing")
    read_message(row, message)
    return row


def read_message(row: Row, message: Node) -> None:
    blocks = message.children("content")
    row.output = text_parts(blocks)
    row.tool_calls = [
        {"name": block.text("name"), "arguments": block.get("input")}
        for block in blocks
        if block.get("type") == "tool_use"
    ]
    row.model = message.text("model")
    reason = message.text("stop_reason")
    read_stop(row, reason)
    row.results = {"stop_reason": reason}
    usage = message.child("usage")
    row.cached_tokens = usage.number("cache_read_input_tokens")
    if (fresh := usage.number("input_tokens")) is not None:
        written = usage.number("cache_creation_input_tokens")
        row.input_tokens = fresh + (row.cached_tokens or 0) + (written or 0)
    row.output_tokens = usage.number("output_tokens")
    row.reasoning_tokens = usage.child("output_tokens_details").number("thinking_tokens")


def _holds_requests(source: Source) -> bool:
    return set(source.first_record or ()) == {"custom_id", "params"}


HARNESS = Harness(FORMAT, read, is_sidecar=_holds_requests)
