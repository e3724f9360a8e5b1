"""A model's reply, in the shape of each provider's API."""

import re
from functools import cache
from typing import Any

from requal_tui.agents.messages import has_only, plain_words, text_of
from requal_tui.doubts import resolved
from requal_tui.runs.sources.common import Node, Row, camel_cased

ANSWERED = re.compile(
    r"(?i)|stop(_sequence|_criteria_met)?|end_turn|eos(_token)?|finish(ed|_reason_unspecified)?"
    r"|(in)?completed?|tool_(use|calls)|function_call"
    # What is cut off is the whole answer under the request's limits, and is scored as it stands.
    r"|(model_)?length|max_(output_)?tokens|model_context_window_exceeded"
)
FILTERED = re.compile(
    r"(?i)refusal|content_filter(ed)?|guardrail_intervened|blocklist|spii|model_armor|escalation"
    r"|(image_)?(safety|recitation|prohibited_content)"
)
UNFINISHED = resolved("unfinished", "answers that the provider did not finish count as errors")
COMMENTARY = resolved("commentary", "commentary is no part of the output")


def read_completion(row: Row, body: Node) -> None:
    """OpenAI's Chat Completions and Completions, which many others follow."""
    choice = body.first("choices")
    message = choice.child("message")
    if not _read_plain(row, message.data):
        row.output = text_of(message.get("content") or choice.text("text"), "")
        row.read_calls([message.data | {"role": "assistant"}])
    _read_stop(row, "finish_reason", choice.text("finish_reason"), message.text("refusal"))
    row.timestamp = body.number("created")
    _read_usage(row, body, "prompt_tokens", "completion_tokens")


def read_response(row: Row, body: Node) -> None:
    """OpenAI's Responses."""
    items, refusal = body.values("output"), ""
    if not (len(items) == 1 and _is_reply(items[0]) and _read_plain(row, items[0])):
        refusal = _read_items(row, body)
    row.timestamp = body.number("created_at")
    reason = body.text("incomplete_details", "reason") or body.text("status")
    _read_stop(row, "finish_reason", reason, refusal)
    _read_usage(row, body, "input_tokens", "output_tokens")


def _is_reply(item: Any) -> bool:
    return type(item) is dict and (item.get("type"), item.get("role")) == ("message", "assistant")


def _read_items(row: Row, body: Node) -> str:
    """Read the output and calls of a response, and return the words of any refusal."""
    answer, refusal = [], ""
    for item in body.children("output"):
        for part in item.children("content") if item.get("type") == "message" else ():
            if part.get("type") == "refusal":
                row.refused, refusal = True, refusal + text_of(part.data)
            elif item.get("phase") == "commentary":
                row.doubts = (COMMENTARY,)
            else:
                answer.append(part.data)
    row.output = text_of(answer, "")
    row.read_calls(body.values("output"))
    return refusal


def _read_usage(row: Row, body: Node, read: str, written: str) -> None:
    _count(
        row,
        body.child("usage"),
        input_tokens=read,
        cached_tokens=f"{read}_details.cached_tokens",
        output_tokens=written,
        reasoning_tokens=f"{written}_details.reasoning_tokens",
    )


def read_message(row: Row, body: Node) -> None:
    """Anthropic's Messages."""
    _read_parts(row, body.values("content"))
    _read_stop(row, "stop_reason", body.text("stop_reason"))
    _count(
        row,
        body.child("usage"),
        input_tokens="input_tokens + cache_read_input_tokens + cache_creation_input_tokens",
        cached_tokens="cache_read_input_tokens",
        output_tokens="output_tokens",
        reasoning_tokens="output_tokens_details.thinking_tokens",
    )


def read_generated(row: Row, body: Node) -> None:
    """Gemini's generateContent."""
    candidate = camel_cased(body.first("candidates"))
    blocked = camel_cased(body.child("promptFeedback")).text("blockReason")
    if not candidate and not blocked:
        row.error = "no response"
        return
    _read_parts(row, candidate.values("content", "parts"))
    row.refused, row.model = bool(blocked), body.text("modelVersion")
    _read_stop(row, "finish_reason", candidate.text("finishReason") or blocked)
    if usage := camel_cased(body.child("usageMetadata")):
        _count(
            row,
            usage,
            input_tokens="promptTokenCount + toolUsePromptTokenCount",
            cached_tokens="cachedContentTokenCount",
            output_tokens="candidatesTokenCount + thoughtsTokenCount",
            reasoning_tokens="thoughtsTokenCount",
        )
        row.output_tokens = row.output_tokens or 0


def read_converse(row: Row, body: Node) -> None:
    """Bedrock's Converse."""
    _read_parts(row, body.values("output", "message", "content"))
    _read_stop(row, "stop_reason", body.text("stopReason"))
    # Nova has a second spelling of the cache's counts, and may give both.
    usage = {k.replace("TokenCount", "Tokens"): v for k, v in body.child("usage").data.items()}
    _count(
        row,
        Node(usage, body.place, "usage"),
        input_tokens="inputTokens + cacheReadInputTokens + cacheWriteInputTokens",
        cached_tokens="cacheReadInputTokens",
        output_tokens="outputTokens",
    )


def read_text(row: Row, body: Node) -> None:
    """Titan, Llama and Mistral on Bedrock, which answer with text alone."""
    answer = body.first("results") or body.first("outputs") or body
    if answer is body and "generation" not in body.data:
        raise body.fault(
            "modelOutput is in no shape that requal knows; it reads Converse, Anthropic, "
            "chat completion, Titan, Llama and Mistral bodies"
        )
    row.output = answer.text("outputText") or answer.text("text") or answer.text("generation") or ""
    _read_stop(row, "stop_reason", answer.text("completionReason") or answer.text("stop_reason"))
    _count(row, body, input_tokens="inputTextTokenCount + prompt_token_count")
    _count(row, answer, output_tokens="tokenCount + generation_token_count")


def _read_parts(row: Row, parts: list[Any]) -> None:
    message = {"role": "assistant", "content": parts}
    if not _read_plain(row, message):
        row.output = text_of(parts, "")
        row.read_calls([message])


def _read_plain(row: Row, message: dict[str, Any]) -> bool:
    """Read a message that is one text and nothing else, or return False."""
    words = plain_words(message.get("content"))
    if not words or not has_only(message, "role", "content", "id", "type", "status"):
        return False
    row.output, row.tool_calls = words, "[]"
    return True


def _read_stop(row: Row, field: str, reason: str | None, refusal: str | None = None) -> None:
    """Providers keep adding reasons to stop, so one that is not known here is an error."""
    row.results = {field: reason, "refusal": refusal}
    row.refused |= bool(refusal or FILTERED.fullmatch(reason or ""))
    if not row.refused and not ANSWERED.fullmatch(reason or ""):
        row.error, row.doubts = f"unfinished answer: {reason}", (UNFINISHED,)


def _count(row: Row, usage: Node, **sums: str) -> None:
    """Set each role to the sum of the numbers at its paths, if there are any."""
    for role, paths in sums.items():
        total = None
        for path in _split(paths):
            count = usage.data.get(path[0])
            if count is not None and (path[1:] or type(count) is not int or abs(count) > 1e18):
                count = usage.number(*path)  # which is slower, and names any fault
            if count is not None:
                total = (total or 0) + count
        if total is not None:
            setattr(row, role, total)


@cache
def _split(paths: str) -> list[list[str]]:
    return [path.split(".") for path in paths.split(" + ")]
