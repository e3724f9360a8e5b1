"""The output of an Amazon Bedrock batch job, whose bodies are in each model's own shape."""

import re

from requal_tui.doubts import Doubt, blocks
from requal_tui.runs.containers.source import Source
from requal_tui.runs.frame import Run
from requal_tui.runs.sources.batches.anthropic import read_message
from requal_tui.runs.sources.batches.lines import error_text, name_models, prompt_of, read_stop
from requal_tui.runs.sources.batches.openai import read_completion
from requal_tui.runs.sources.common.harness import Harness
from requal_tui.runs.sources.common.node import Node, has_keys, line_nodes
from requal_tui.runs.sources.common.rows import Row, build_run, read_as

FORMAT = "Bedrock batch"
KEYS = ("recordId", "modelInput", "modelOutput", "error")
MANIFEST = "manifest.json.out"
REASONING = re.compile(r"\A(\s*<(reasoning|think)>.*?(</\2>\s*|\Z))+", re.DOTALL)
"""Bedrock puts an open model's reasoning before its answer, where others keep it apart."""
FROM_BODY = ("output", "refused", "tool_calls", "model", "timestamp")
TOKENS = ("input_tokens", "cached_tokens", "output_tokens", "reasoning_tokens")
ORIGINS = {"id": "recordId", "input": "modelInput.messages", "error": "error"} | dict.fromkeys(
    FROM_BODY + TOKENS, "modelOutput"
)


def read(source: Source, model: str | None) -> Run | None:
    first = source.first_record or {}
    if not has_keys(first, "recordId", "modelInput") or not first.keys() & {"modelOutput", "error"}:
        return None
    rows, doubts = name_models([_row(line) for line in line_nodes(source)])
    return build_run(rows, source, FORMAT, ORIGINS, [read_as(FORMAT), *doubts, *_stopped(source)])


def _stopped(source: Source) -> list[Doubt]:
    path = source.path.with_name(MANIFEST)
    totals = Node(Source(path).json_document if path.is_file() else {}, str(path))
    planned, done = totals.number("totalRecordCount"), totals.number("processedRecordCount")
    if planned is None or done is None or done >= planned:
        return []
    place = f"{source.name} ({done:,.0f} of {planned:,.0f} records)"
    return [blocks("partial", "the job stopped early", "run the other records", at=place)]


def _row(line: Node) -> Row:
    added = {key: value for key, value in line.data.items() if key not in KEYS}
    row, body = Row(line.need("recordId"), fields=added), line.child("modelOutput")
    # A bare prompt is in its model's own template, so it would differ between any two models.
    row.input = prompt_of(line.child("modelInput").children("messages"))
    if line.get("error") or not body:
        row.error = error_text(line.get("error")) or "no response"
    elif "choices" in body.data:
        read_completion(row, body)
        row.output = REASONING.sub("", row.output)
    elif "content" in body.data:
        read_message(row, body)
    elif "output" in body.data:
        _read_converse(row, body)
    else:
        _read_text(row, body)
    row.model = body.text("model")
    return row


def _read_converse(row: Row, body: Node) -> None:
    parts = body.child("output").child("message").children("content")
    said = (
        p for part in parts for p in (part, *part.child("citationsContent").children("content"))
    )
    row.output = "".join(part.text("text") or "" for part in said)
    calls = [call for part in parts if (call := part.child("toolUse"))]
    row.tool_calls = [{"name": call.get("name"), "arguments": call.get("input")} for call in calls]
    _read_stop(row, body.text("stopReason"))
    usage = body.child("usage")
    cached, written = (
        usage.number(f"cache{kind}InputTokens") or usage.number(f"cache{kind}InputTokenCount")
        for kind in ("Read", "Write")
    )
    if (fresh := usage.number("inputTokens")) is not None:
        row.input_tokens = fresh + (cached or 0) + (written or 0)
    row.cached_tokens, row.output_tokens = cached, usage.number("outputTokens")


def _read_text(row: Row, body: Node) -> None:
    """Titan, Llama and Mistral answer with text alone."""
    if titan := body.first("results"):
        row.output, reason = titan.text("outputText"), titan.text("completionReason")
        row.input_tokens = body.number("inputTextTokenCount")
        row.output_tokens = titan.number("tokenCount")
    elif "generation" in body.data:
        row.output, reason = body.text("generation"), body.text("stop_reason")
        row.input_tokens = body.number("prompt_token_count")
        row.output_tokens = body.number("generation_token_count")
    elif mistral := body.first("outputs"):
        row.output, reason = mistral.text("text"), mistral.text("stop_reason")
    else:
        raise body.fault(
            "modelOutput is in no shape that requal knows; it reads Converse, Anthropic, "
            "chat completion, Titan, Llama and Mistral bodies"
        )
    row.output = row.output or ""
    _read_stop(row, reason)


def _read_stop(row: Row, reason: str | None) -> None:
    read_stop(row, reason)
    row.results = {"stop_reason": reason}


def _is_sidecar(source: Source) -> bool:
    if source.path.name == MANIFEST:
        return has_keys(source.json_document, "totalRecordCount")
    return set(source.first_record or ()) == {"recordId", "modelInput"}


HARNESS = Harness(FORMAT, read, is_sidecar=_is_sidecar, suffixes=(".jsonl.out",))
