"""A model's reply, in the shape of each provider's API."""

import re
from typing import Any

from requal_tui.agents.messages import text_of
from requal_tui.doubts import resolved
from requal_tui.frozen import Frozen
from requal_tui.runs.sources.common import (
    LogRow,
    Node,
    sum_of,
)

COUNTS = ("input_tokens", "cached_tokens", "output_tokens", "reasoning_tokens")
FROM_BODY = ("output", "refused", "tool_calls", "transcript", "model", *COUNTS)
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
Paths = tuple[str, ...]


class Api(Frozen):
    """Where a reply has each thing. Of several paths, the first text counts and numbers add up."""

    content: Paths
    stop: Paths
    input_tokens: Paths
    output_tokens: Paths
    cached_tokens: Paths = ()
    reasoning_tokens: Paths = ()
    stop_field: str = "stop_reason"


CHAT = Api(
    ("choices.0.message.content", "choices.0.text"),
    ("choices.0.finish_reason",),
    ("usage.prompt_tokens",),
    ("usage.completion_tokens",),
    ("usage.prompt_tokens_details.cached_tokens",),
    ("usage.completion_tokens_details.reasoning_tokens",),
    "finish_reason",
)
"""OpenAI's Chat Completions and Completions, which many others follow."""
RESPONSES = Api(
    (),
    ("incomplete_details.reason", "status"),
    ("usage.input_tokens",),
    ("usage.output_tokens",),
    ("usage.input_tokens_details.cached_tokens",),
    ("usage.output_tokens_details.reasoning_tokens",),
    "finish_reason",
)
ANTHROPIC = Api(
    ("content",),
    ("stop_reason",),
    ("usage.input_tokens", "usage.cache_read_input_tokens", "usage.cache_creation_input_tokens"),
    ("usage.output_tokens",),
    ("usage.cache_read_input_tokens",),
    ("usage.output_tokens_details.thinking_tokens",),
)
GEMINI = Api(
    ("candidates.0.content.parts",),
    ("candidates.0.finishReason", "promptFeedback.blockReason"),
    ("usageMetadata.promptTokenCount", "usageMetadata.toolUsePromptTokenCount"),
    ("usageMetadata.candidatesTokenCount", "usageMetadata.thoughtsTokenCount"),
    ("usageMetadata.cachedContentTokenCount",),
    ("usageMetadata.thoughtsTokenCount",),
    "finish_reason",
)
CONVERSE = Api(
    ("output.message.content",),
    ("stopReason",),
    ("usage.inputTokens", "usage.cacheReadInputTokens", "usage.cacheWriteInputTokens"),
    ("usage.outputTokens",),
    ("usage.cacheReadInputTokens",),
)
TEXT = Api(
    ("results.0.outputText", "outputs.0.text", "generation"),
    ("results.0.completionReason", "outputs.0.stop_reason", "stop_reason"),
    ("inputTextTokenCount", "prompt_token_count"),
    ("results.0.tokenCount", "generation_token_count"),
)
"""Titan, Mistral and Llama on Bedrock, which answer with text alone."""


def read_reply(body: dict[str, Any]) -> dict[str, Any] | None:
    """Return a provider's raw response as a row with roles; None for any other object."""
    row, node = LogRow(""), Node(body, "the response")
    match body:
        case {"candidates": list()} | {"promptFeedback": _}:
            read_generated(row, node)
        case (
            {"choices": list()}
            | {"output": {"message": _}}
            | {"object": "response"}
            | {"content": list(), "role": "assistant"}
            | {"content": list(), "stop_reason": _}
        ):
            read_body(row, node)
        case _:
            return None
    roles = {role: getattr(row, role) for role in (*FROM_BODY, "error")}
    roles |= {name: body.get(name) for name in ("cost", "latency_ms")}
    return {name: value for name, value in roles.items() if value is not None}


def read_body(row: LogRow, body: Node) -> None:
    """Fill in a row from a reply of any API but Gemini's. Its keys tell which."""
    row.model = body.text("model")
    row.timestamp = body.number("created") or body.number("created_at")
    match body:
        case {"choices": _}:
            message = body.child("choices.0.message")
            _read(row, body, CHAT, message.text("refusal"))
            row.read_calls([message | {"role": "assistant", "content": _first(body, CHAT.content)}])
        case {"output": dict()}:
            # Nova has a second spelling of the cache's counts, and may give both.
            usage = body.child("usage")
            body["usage"] = {key.replace("TokenCount", "Tokens"): usage[key] for key in usage}
            _read_message(row, body, CONVERSE)
        case {"output": _}:
            _read_response(row, body)
        case {"content": _}:
            _read_message(row, body, ANTHROPIC)
        case {"results": [{"outputText": _}, *_]} | {"outputs": [_, *_]} | {"generation": _}:
            _read(row, body, TEXT)
        case _:
            raise body.fault(
                f"{body.path} holds no model output in a shape that requal knows; "
                "it reads OpenAI's, Anthropic's, Converse, Titan, Llama and Mistral bodies"
            )


def read_generated(row: LogRow, body: Node) -> None:
    """Fill in a row from a reply of Gemini's generateContent."""
    row.refused = bool(body["promptFeedback.blockReason"])
    if not body["candidates.0"] and not row.refused:
        row.error = "no response"
        return
    row.model = body.text("modelVersion")
    _read_message(row, body, GEMINI)
    if body["usageMetadata"]:  # which leaves out a count of none
        row.output_tokens = row.output_tokens or 0


def _read_message(row: LogRow, body: Node, api: Api) -> None:
    _read(row, body, api)
    row.read_calls([{"role": "assistant", "content": body.listed(*api.content)}])


def _read_response(row: LogRow, body: Node) -> None:
    answer, refusals = [], []
    for item in body.children("output"):
        for part in item.children("content") if item["type"] == "message" else ():
            if part["type"] == "refusal":
                refusals.append(part)
            elif item["phase"] == "commentary":
                row.doubts = (COMMENTARY,)
            else:
                answer.append(part)
    row.refused = bool(refusals)
    _read(row, body, RESPONSES, text_of(refusals, "") or None)
    row.output = text_of(answer, "")
    row.read_calls(body.listed("output"))


def _read(row: LogRow, body: Node, api: Api, refusal: str | None = None) -> None:
    """Read the words, the tokens and the reason to stop."""
    row.output = text_of(_first(body, api.content), "")
    for role in COUNTS:
        setattr(row, role, sum_of(map(body.number, getattr(api, role))))
    reason = next(filter(None, map(body.text, api.stop)), None)
    row.results = {api.stop_field: reason, "refusal": refusal}
    row.refused |= bool(refusal or FILTERED.fullmatch(reason or ""))
    # Providers keep adding reasons to stop, so one that is not known here is an error.
    if not row.refused and not ANSWERED.fullmatch(reason or ""):
        row.error, row.doubts = f"unfinished answer: {reason}", (UNFINISHED,)


def _first(body: Node, paths: Paths) -> Any:
    return next((body[path] for path in paths if body[path]), None)
