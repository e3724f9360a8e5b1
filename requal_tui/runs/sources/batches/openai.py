"""The output and error files of OpenAI's Batch API."""

from typing import Any

from requal_tui.doubts import resolved
from requal_tui.runs.containers.source import Source
from requal_tui.runs.frame import Run
from requal_tui.runs.sources.batches.lines import error_text, name_models, read_stop, start_row
from requal_tui.runs.sources.common.harness import Harness
from requal_tui.runs.sources.common.node import Node, has_keys, line_nodes, text_parts
from requal_tui.runs.sources.common.rows import Row, build_run

FORMAT = "OpenAI Batch"
KEYS = frozenset({"id", "custom_id", "response", "error"})
ORIGINS = {
    "id": "custom_id",
    "output": "response.body: the message's text",
    "error": "error, response.status_code",
    "refused": "response.body: a refusal or content_filter",
    "tool_calls": "response.body: the function calls",
    "input_tokens": "response.body.usage",
    "cached_tokens": "response.body.usage",
    "output_tokens": "response.body.usage",
    "reasoning_tokens": "response.body.usage",
    "model": "response.body.model",
    "timestamp": "response.body: created or created_at",
}
NO_ERRORS = resolved(
    "error_file",
    "OpenAI writes failed requests to a separate error file; unless that is in the folder too, "
    "they count as missing items and not as errors",
)
COMMENTARY = resolved("commentary", "commentary is no part of the output", rereads=True)


def read(source: Source, model: str | None) -> Run | None:
    if not _recognises(source.first_record):
        return None
    rows, commented = [], False
    for line in line_nodes(source):
        rows.append(row := _row(line))
        if not row.error and not commented:
            commented = any(map(_is_commentary, _messages(line.child("response").child("body"))))
    rows, doubts = name_models(rows)
    if not any(row.error for row in rows):
        doubts.append(NO_ERRORS)
    if commented:
        doubts.append(COMMENTARY)
    return build_run(rows, source, FORMAT, ORIGINS, doubts)


def _recognises(line: Any) -> bool:
    if not has_keys(line, "custom_id", "response"):
        return False
    if has_keys(line["response"], "status_code", "body"):
        return True
    failed = line["response"] is None and has_keys(line.get("error"), "code", "message")
    return failed and line.keys() <= KEYS


def _row(line: Node) -> Row:
    row = start_row(line, KEYS)
    response = line.child("response")
    row.error = _error(line, response)
    if row.error:
        return row
    body = response.child("body")
    row.model = body.text("model")
    if "choices" in body.data:
        read_completion(row, body)
    elif "output" in body.data:
        _read_response(row, body)
    else:
        raise line.fault(
            "response.body holds no model output; "
            "requal reads batches of chat completions, completions and responses"
        )
    return row


def _error(line: Node, response: Node) -> str | None:
    status, body = response.number("status_code"), response.get("body")
    said = line.get("error") or (body.get("error") if isinstance(body, dict) else None)
    if said:
        return error_text(said) or "the request failed"
    if status is not None and not 200 <= status < 300:
        return f"HTTP status {status:g}"
    if not body:
        return "no response"
    state = response.child("body").text("status")
    return None if state in (None, "completed", "incomplete") else f"response status: {state}"


def read_completion(row: Row, body: Node) -> None:
    choice = body.first("choices")
    message = choice.child("message")
    if isinstance(message.get("content"), list):
        row.output = text_parts(message.children("content"))
    else:
        row.output = message.text("content") or choice.text("text") or ""
    reason, refusal = choice.text("finish_reason"), message.text("refusal")
    read_stop(row, reason)
    row.refused = row.refused or bool(refusal)
    calls = [c.child("function") or c.child("custom") for c in message.children("tool_calls")]
    row.tool_calls = [_call(call) for call in calls or [message.child("function_call")] if call]
    row.results = {"finish_reason": reason, "refusal": refusal}
    row.timestamp = body.number("created")
    _read_usage(row, body.child("usage"), "prompt_tokens", "completion_tokens")


def _messages(body: Node) -> list[Node]:
    return [item for item in body.children("output") if item.get("type") == "message"]


def _is_commentary(message: Node) -> bool:
    return bool(message.get("phase") == "commentary")


def _read_response(row: Row, body: Node) -> None:
    items, messages = body.children("output"), _messages(body)
    parts = [part for message in messages for part in message.children("content")]
    answer = [part for m in messages if not _is_commentary(m) for part in m.children("content")]
    refusals = [part.text("refusal") or "" for part in parts if part.get("type") == "refusal"]
    reason = body.child("incomplete_details").text("reason")
    row.output = text_parts(answer, "output_text")
    read_stop(row, reason)
    row.refused = row.refused or bool(refusals)
    row.tool_calls = [
        _call(item) for item in items if item.get("type") in ("function_call", "custom_tool_call")
    ]
    row.results = {"finish_reason": reason or body.text("status"), "refusal": "".join(refusals)}
    row.timestamp = body.number("created_at")
    _read_usage(row, body.child("usage"), "input_tokens", "output_tokens")


def _call(call: Node) -> dict[str, Any]:
    return {"name": call.get("name"), "arguments": call.data.get("arguments", call.get("input"))}


def _read_usage(row: Row, usage: Node, read: str, written: str) -> None:
    row.input_tokens, row.output_tokens = usage.number(read), usage.number(written)
    row.cached_tokens = usage.child(f"{read}_details").number("cached_tokens")
    row.reasoning_tokens = usage.child(f"{written}_details").number("reasoning_tokens")


def _holds_requests(source: Source) -> bool:
    return set(source.first_record or ()) == {"custom_id", "method", "url", "body"}


HARNESS = Harness(FORMAT, read, is_sidecar=_holds_requests)
