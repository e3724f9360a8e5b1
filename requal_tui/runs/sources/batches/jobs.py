"""The result files of the providers' batch jobs: a line for each request, around its reply."""

import re
from collections.abc import Collection
from dataclasses import replace
from typing import Any

from requal_tui.doubts import Doubt, blocks, resolved
from requal_tui.runs.ids import DIGEST_OF, digests
from requal_tui.runs.sources.batches import bodies
from requal_tui.runs.sources.common import (
    Node,
    Records,
    Row,
    Source,
    camel_cased,
    has_keys,
    nodes,
    records_of,
    texts_of,
)
from requal_tui.runs.spellings import rank
from requal_tui.text import listed

FROM_BODY = (
    *("output", "refused", "tool_calls", "transcript", "model", "timestamp"),
    *("input_tokens", "cached_tokens", "output_tokens", "reasoning_tokens"),
)
OPENAI_KEYS = {"id", "custom_id", "response", "error"}
GEMINI_KEYS = {"key", "request", "response", "error", "status", "processed_time"}
GEMINI_BODY = ("candidates", "promptFeedback", "prompt_feedback", "usageMetadata", "usage_metadata")
NO_ERRORS = resolved(
    "error_file",
    "OpenAI writes failed requests to a separate error file; unless that is in the folder too, "
    "they count as missing items and not as errors",
)
UNSENT = resolved("unsent", "requests that expired or were cancelled count as errors")
REASONING = re.compile(r"\A(\s*<(reasoning|think)>.*?(</\2>\s*|\Z))+", re.DOTALL)
"""Bedrock puts an open model's reasoning before its answer, where others keep it apart."""


def read_openai(source: Source, model: str | None) -> Records | None:
    match source.first_record:
        case {"custom_id": _, "response": {"status_code": _, "body": _}}:
            pass
        case {"response": None, "error": {"code": _, "message": _}, **rest} if (
            rest.keys() <= OPENAI_KEYS
        ):
            pass
        case _:
            return None
    rows = [_openai_row(line) for line in nodes(source)]
    doubts = [] if any(row.error for row in rows) else [NO_ERRORS]
    return _records(rows, source, doubts, "response.body", id="custom_id")


def _openai_row(line: Node) -> Row:
    row = Row(line.need("custom_id"), fields=_added(line, OPENAI_KEYS), error=_openai_error(line))
    if row.error:
        return row
    body = line.child("response", "body")
    row.model = body.text("model")
    if "choices" in body.data:
        bodies.read_completion(row, body)
    elif "output" in body.data:
        bodies.read_response(row, body)
    else:
        raise line.fault(
            "response.body holds no model output; "
            "requal reads batches of chat completions, completions and responses"
        )
    return row


def _openai_error(line: Node) -> str | None:
    status, body = line.number("response", "status_code"), line.get("response", "body")
    if said := line.get("error") or (has_keys(body, "error") and body["error"]):
        return _error_text(said)
    if status is not None and not 200 <= status < 300:
        return f"HTTP status {status:g}"
    if not body:
        return "no response"
    state = line.text("response", "body", "status")
    return None if state in (None, "completed", "incomplete") else f"response status: {state}"


def read_anthropic(source: Source, model: str | None) -> Records | None:
    match (source.first_record or {}).get("result"):
        case (
            {"type": "expired" | "canceled"}
            | {"type": "errored", "error": _}
            | {"type": "succeeded", "message": {"content": _}}
        ):
            rows = [_anthropic_row(line) for line in nodes(source)]
            return _records(rows, source, [], "result.message", id="custom_id")
    return None


def _anthropic_row(line: Node) -> Row:
    row = Row(line.need("custom_id"), fields=_added(line, ("custom_id", "result")))
    kind, error = line.need("result", "type"), line.get("result", "error")
    if kind != "succeeded":
        row.error = _error_text(error["error"] if has_keys(error, "error") else error, kind)
        row.doubts = () if kind == "errored" else (UNSENT,)
    elif message := line.child("result", "message"):
        row.model = message.text("model")
        bodies.read_message(row, message)
    else:
        raise line.fault("the request succeeded, but result.message is missing")
    return row


def read_gemini(source: Source, model: str | None) -> Records | None:
    if not _is_geminis(source.first_record or {}):
        return None
    lines = list(nodes(source))
    rows = [_gemini_row(line) for line in lines]
    origin = _identify(rows, lines)
    return _records(rows, source, [], "response", id=origin, input="request.contents")


def _is_geminis(line: dict[str, Any]) -> bool:
    if "status" in line and has_keys(line.get("request"), "contents"):
        return "response" in line or "processed_time" in line
    answered = any(has_keys(line.get("response"), key) for key in GEMINI_BODY)
    failed = any(has_keys(line.get(key), "code", "message") for key in ("error", "status"))
    is_bare = line.keys() <= GEMINI_KEYS and not line.get("response")
    return "key" in line and (answered or (failed and is_bare))


def _gemini_row(line: Node) -> Row:
    row = Row("", fields=_added(line, GEMINI_KEYS) | {"labels": {}})
    if line.get("request"):
        row.input = _prompt(line.children("request", "contents"))
        row.fields["labels"] |= line.child("request", "labels").data
    row.timestamp = line.get("processed_time")
    if said := line.get("error") or line.get("status") or line.get("response", "error"):
        row.error = _error_text(said)
    else:
        bodies.read_generated(row, camel_cased(line.child("response")))
    return row


def _identify(rows: list[Row], lines: list[Node]) -> str:
    """Give each row its id, and return where that is from.

    Vertex has no id of its own: take one that was added, in a key or a label, or the prompt.
    """
    for path in ("", "request.labels."):
        holders = [line.child("request", "labels") for line in lines] if path else lines
        shared = [
            key for key in holders[0].data if all(h.data.get(key) is not None for h in holders)
        ]
        ranks = {key: order for key in shared if (order := rank("id", key))}
        named = [key for key in shared if key == "key"] + sorted(ranks, key=ranks.__getitem__)
        if path and len(rows) > 1:
            named += [k for k in shared if len({str(h.get(k)) for h in holders}) == len(rows)]
        for key in named[:1]:
            for row, holder in zip(rows, holders, strict=True):
                row.id = holder.need(key)
                row.fields.pop(key, None)
                row.fields["labels"].pop(key, None)
            return path + key
    found = digests(texts_of([row.input for row in rows]))
    for row, line, digest in zip(rows, lines, found, strict=True):
        row.id = digest or line.need("key")
    return DIGEST_OF + "request.contents"


def read_bedrock(source: Source, model: str | None) -> Records | None:
    if not any(has_keys(source.first_record, "modelInput", k) for k in ("modelOutput", "error")):
        return None
    rows, doubts = [_bedrock_row(line) for line in nodes(source)], []
    path = source.path.with_name("manifest.json.out")
    totals = Node(Source(path).json_document if path.is_file() else {}, str(path))
    planned, done = totals.number("totalRecordCount"), totals.number("processedRecordCount")
    if planned and done is not None and done < planned:
        place = f"{source.name} ({done:,.0f} of {planned:,.0f} records)"
        doubts.append(blocks("partial", "the job stopped early", "run the other records", at=place))
    return _records(rows, source, doubts, "modelOutput", id="recordId", input="modelInput.messages")


def is_manifest(source: Source) -> bool:
    return has_keys(source.json_document, "totalRecordCount")


def _bedrock_row(line: Node) -> Row:
    # A bare prompt is in its model's own template, so it would differ between any two models.
    row = Row(line.need("recordId"), _prompt(line.children("modelInput", "messages")))
    row.fields = _added(line, ("recordId", "modelInput", "modelOutput", "error"))
    body = line.child("modelOutput")
    row.model = body.text("model")
    if line.get("error") or not body:
        row.error = _error_text(line.get("error"), "no response")
    elif "choices" in body.data:
        bodies.read_completion(row, body)
        row.output = REASONING.sub("", row.output)
    elif "content" in body.data:
        bodies.read_message(row, body)
    elif "output" in body.data:
        bodies.read_converse(row, body)
    else:
        bodies.read_text(row, body)
    return row


def _added(line: Node, own_keys: Collection[str]) -> dict[str, Any]:
    """Any labels or grades that were added to the line later."""
    return {key: value for key, value in line.data.items() if key not in own_keys}


def _error_text(error: object, otherwise: str = "the request failed") -> str:
    if isinstance(error, dict):
        code = error.get("code") or error.get("type") or error.get("errorCode")
        parts = [code, error.get("message") or error.get("errorMessage")]
        error = ": ".join(str(part) for part in parts if part)
    return str(error or otherwise)


def _prompt(messages: list[Node]) -> Any:
    """A request's words, spelled alike for every provider: its one question, or else its turns."""
    turns = [
        {"role": "assistant" if role == "model" else role, "content": _words(message)}
        for message in messages
        if (role := message.text("role") or "user") not in ("system", "developer")
    ]
    return turns[0]["content"] if len(turns) == 1 else turns or None


def _words(message: Node) -> str:
    """A part that is not text, such as an image, is named by its address if it has one."""
    if isinstance(content := message.get("content"), str):
        return content
    parts = map(camel_cased, message.children("content") or message.children("parts"))
    said = (p.text("text") or camel_cased(p.child("fileData")).text("fileUri") for p in parts)
    return "\n".join(filter(None, said))


def _records(
    rows: list[Row], source: Source, doubts: list[Doubt], body: str, **origins: str
) -> Records:
    """A failed request is given each model, so that it is kept when one model is picked."""
    answered = {(row.id, row.model) for row in rows if row.model}
    models = sorted({model for _, model in answered})
    unnamed = [row for row in rows if not row.model]
    if len(models) < 2:
        for row in unnamed:
            row.model = next(iter(models), None)
    elif unnamed:
        charged = (replace(row, model=model) for row in unnamed for model in models)
        rows = [row for row in rows if row.model]
        rows += [row for row in charged if (row.id, row.model) not in answered]
        cause = f"a failed request names no model, so it counts against {listed(models)}"
        doubts.append(resolved("unnamed_model", cause))
    origins |= dict.fromkeys(FROM_BODY, body) | {"error": "error"}
    return records_of(rows, source, origins, doubts)
