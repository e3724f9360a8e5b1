"""The results of a batch job of the Gemini API or of Vertex AI."""

from typing import Any

from requal_tui.runs.containers.source import Source
from requal_tui.runs.frame import Run
from requal_tui.runs.ids import DIGEST_OF, digests
from requal_tui.runs.shape import strings
from requal_tui.runs.sources.batches.lines import error_text, name_models, prompt_of, read_stop
from requal_tui.runs.sources.common.harness import Harness
from requal_tui.runs.sources.common.node import Node, camel_cased, has_keys, line_nodes
from requal_tui.runs.sources.common.rows import Row, as_text, build_run, read_as
from requal_tui.runs.spellings import rank

FORMAT = "Gemini batch"
KEYS = frozenset({"key", "request", "response", "error", "status", "processed_time"})
BODY = ("candidates", "promptFeedback", "prompt_feedback", "usageMetadata", "usage_metadata")
ORIGINS = {
    "input": "request.contents",
    "output": "response.candidates: the text, without thoughts",
    "error": "error, status",
    "refused": "promptFeedback.blockReason, finishReason",
    "tool_calls": "response.candidates: the function calls",
    "input_tokens": "response.usageMetadata",
    "cached_tokens": "response.usageMetadata",
    "output_tokens": "response.usageMetadata: candidates and thoughts",
    "reasoning_tokens": "response.usageMetadata",
    "model": "response.modelVersion",
    "timestamp": "processed_time",
}


def read(source: Source, model: str | None) -> Run | None:
    if not _recognises(source.first_record):
        return None
    lines = list(line_nodes(source))
    rows = [_row(line) for line in lines]
    origin = _identify(rows, lines)
    rows, doubts = name_models(rows)
    return build_run(rows, source, FORMAT, ORIGINS | {"id": origin}, [read_as(FORMAT), *doubts])


def _recognises(line: Any) -> bool:
    if has_keys(line, "request", "status") and has_keys(line["request"], "contents"):
        return "response" in line or "processed_time" in line
    if not has_keys(line, "key"):
        return False
    if any(has_keys(line.get("response"), key) for key in BODY):
        return True
    failed = any(has_keys(line.get(key), "code", "message") for key in ("error", "status"))
    return failed and line.keys() <= KEYS and not line.get("response")


def _identify(rows: list[Row], lines: list[Node]) -> str:
    """Vertex has no id of its own: take one that was added, in a key or a label, or the prompt."""
    labels = [line.child("request").child("labels") for line in lines]
    for holders, path in ((lines, ""), (labels, "request.labels.")):
        shared = [key for key in holders[0].data if all(h.get(key) is not None for h in holders)]
        ranks = {key: order for key in shared if (order := rank("id", key))}
        named = [key for key in shared if key == "key"] + sorted(ranks, key=ranks.__getitem__)
        if path and len(rows) > 1:
            named += [k for k in shared if len({str(h.get(k)) for h in holders}) == len(rows)]
        for key in named[:1]:
            for row, holder in zip(rows, holders, strict=True):
                row.id = holder.need(key)
                row.fields.pop(key, None)
                row.fields["labels"].pop(key, None)
            return f"{path}{key}"
    found = digests(strings([as_text(row.input) for row in rows]))
    for row, line, digest in zip(rows, lines, found, strict=True):
        row.id = digest or line.need("key")
    return DIGEST_OF + ORIGINS["input"]


def _row(line: Node) -> Row:
    request, response = line.child("request"), camel_cased(line.child("response"))
    added = {key: value for key, value in line.data.items() if key not in KEYS}
    row = Row("", fields=added | {"labels": dict(request.child("labels").data)})
    row.input, row.timestamp = prompt_of(request.children("contents")), line.get("processed_time")
    if said := line.get("error") or line.get("status") or response.get("error"):
        row.error = error_text(said) or "the request failed"
        return row
    candidate = camel_cased(response.first("candidates"))
    blocked = camel_cased(response.child("promptFeedback")).text("blockReason")
    if not candidate and not blocked:
        row.error = "no response"
        return row
    parts = [camel_cased(part) for part in candidate.child("content").children("parts")]
    row.output = "".join(part.text("text") or "" for part in parts if not part.get("thought"))
    calls = [call for part in parts if (call := part.child("functionCall"))]
    row.tool_calls = [{"name": call.get("name"), "arguments": call.get("args")} for call in calls]
    reason = candidate.text("finishReason")
    read_stop(row, reason)
    row.refused = row.refused or bool(blocked)
    row.results = {"finish_reason": reason or blocked}
    row.model = response.text("modelVersion")
    if usage := camel_cased(response.child("usageMetadata")):
        row.input_tokens = usage.number("promptTokenCount")
        if from_tools := usage.number("toolUsePromptTokenCount"):
            row.input_tokens = (row.input_tokens or 0) + from_tools
        row.cached_tokens = usage.number("cachedContentTokenCount")
        row.reasoning_tokens = usage.number("thoughtsTokenCount")
        row.output_tokens = (usage.number("candidatesTokenCount") or 0) + (
            row.reasoning_tokens or 0
        )
    return row


def _holds_requests(source: Source) -> bool:
    line = source.first_record or {}
    return line.keys() <= {"key", "request"} and has_keys(line.get("request"), "contents")


HARNESS = Harness(FORMAT, read, is_sidecar=_holds_requests)
