"""What the providers' APIs return, which is answers and no grades: replies, and batches of them.

A batch job's results have a line for each request, around a reply in the shape of that API.
"""

import re
from collections.abc import Iterator
from typing import Any

from requal_tui.agents.messages import role_of, text_of
from requal_tui.doubts import Doubt, blocks, resolved
from requal_tui.frozen import Frozen, replace
from requal_tui.runs.sources.common import (
    LogRow,
    Node,
    Records,
    Source,
    has_keys,
    nodes,
    records_of,
    sum_of,
)
from requal_tui.runs.spellings import rank
from requal_tui.text import listed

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
NO_ERRORS = resolved(
    "error_file",
    "OpenAI writes failed requests to a separate error file; unless that is in the folder too, "
    "they count as missing items and not as errors",
)
UNSENT = resolved("unsent", "requests that expired or were cancelled count as errors")
REASONING = r"(?s)\A(\s*<(reasoning|think)>.*?(</\2>\s*|\Z))+"
"""Bedrock puts an open model's reasoning before its answer, where others keep it apart."""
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
            _read_generated(row, node)
        case (
            {"choices": list()}
            | {"output": {"message": _}}
            | {"object": "response"}
            | {"content": list(), "role": "assistant"}
            | {"content": list(), "stop_reason": _}
        ):
            _read_body(row, node)
        case _:
            return None
    roles = {role: getattr(row, role) for role in (*FROM_BODY, "error")}
    roles |= {name: body.get(name) for name in ("cost", "latency_ms")}
    return {name: value for name, value in roles.items() if value is not None}


def _read_body(row: LogRow, body: Node) -> None:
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


def _read_generated(row: LogRow, body: Node) -> None:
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
    """Fill in a row from a reply whose content is a list of parts, which may be calls."""
    _read(row, body, api)
    row.read_calls([{"role": "assistant", "content": body.listed(*api.content)}])


def _read_response(row: LogRow, body: Node) -> None:
    """Fill in a row from a reply of OpenAI's Responses API."""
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
    """Return the value at the first of these paths that has one."""
    return next((body[path] for path in paths if body[path]), None)


def read_openai(source: Source) -> Records:
    """Return the records of OpenAI's output file or error file."""
    rows: list[LogRow] = []
    for row, line in _lines(source, rows, "custom_id", "id", "response", "error"):
        status, body = line.number("response.status_code"), line["response.body"]
        if said := line["error"] or (has_keys(body, "error") and body["error"]):
            row.error = _error_text(said)
        elif status is not None and not 200 <= status < 300:
            row.error = f"HTTP status {status:g}"
        elif not body:
            row.error = "no response"
        elif (state := line["response.body.status"]) in (None, "completed", "incomplete"):
            _read_body(row, line.child("response.body"))
        else:
            row.error = f"response status: {state}"
    doubts = [] if any(row.error for row in rows) else [NO_ERRORS]
    return _records(rows, source, doubts, "response.body", id="custom_id")


def read_anthropic(source: Source) -> Records:
    """Return the records of Anthropic's results."""
    rows: list[LogRow] = []
    for row, line in _lines(source, rows, "custom_id", "result"):
        kind, error = line.need("result.type"), line["result.error"]
        if kind == "succeeded":
            _read_body(row, line.child("result.message"))
        else:
            row.error = _error_text(error["error"] if has_keys(error, "error") else error, kind)
            row.doubts = () if kind == "errored" else (UNSENT,)
    return _records(rows, source, [], "result.message", id="custom_id")


def read_gemini(source: Source) -> Records:
    """Return the records of a Gemini or Vertex job."""
    rows: list[LogRow] = []
    own_keys = ("request", "response", "error", "status", "processed_time")
    for row, line in _lines(source, rows, "", *own_keys):
        row.input = _prompt(line.children("request.contents"))
        row.timestamp = line["processed_time"]
        row.fields |= {f"labels.{k}": v for k, v in line.child("request.labels").items()}
        if said := line["error"] or line["status"] or line["response.error"]:
            row.error = _error_text(said)
        else:
            _read_generated(row, line.child("response"))
    name = _id_field(rows)
    for row in rows:
        row.id = row.fields.pop(name, None)
    origin = name.replace("labels.", "request.labels.")
    return _records(rows, source, [], "response", id=origin, input="request.contents")


def _id_field(rows: list[LogRow]) -> str:
    """Return the added key or label that serves as the id, which Vertex lacks.

    It is "" if there is none, and the builder then makes ids from the prompts.
    """
    ranks = {}
    for name in rows[0].fields:
        key, values = name.removeprefix("labels."), [row.fields.get(name) for row in rows]
        order = (0,) if key == "key" else rank("id", key)
        is_unique_label = key != name and 1 < len(rows) == len(set(map(str, values)))
        if None not in values and (order or is_unique_label):
            ranks[name] = key != name, not order, order or ()
    return min(ranks, key=ranks.__getitem__, default="")


def read_bedrock(source: Source) -> Records:
    """Return the records of a Bedrock job, with what the manifest beside them says."""
    rows: list[LogRow] = []
    for row, line in _lines(source, rows, "recordId", "modelInput", "modelOutput", "error"):
        # A bare prompt is in its model's own template, so it would differ between any two models.
        row.input, body = _prompt(line.children("modelInput.messages")), line.child("modelOutput")
        if line["error"] or not body:
            row.error = _error_text(line["error"], "no response")
        else:
            _read_body(row, body)
            if "choices" in body:
                row.output = re.sub(REASONING, "", row.output)
    path, doubts = source.path.with_name("manifest.json.out"), []
    totals = Node(Source(path).json_document if path.is_file() else {}, str(path))
    planned, done = totals.number("totalRecordCount"), totals.number("processedRecordCount")
    if planned and done is not None and done < planned:
        place = f"{source.name} ({done:,.0f} of {planned:,.0f} records)"
        doubts.append(blocks("partial", "the job stopped early", "run the other records", at=place))
    return _records(rows, source, doubts, "modelOutput", id="recordId", input="modelInput.messages")


def _lines(
    source: Source, rows: list[LogRow], id_key: str, *own: str
) -> Iterator[tuple[LogRow, Node]]:
    """Add a row for each line, whose fields are any labels or grades that were added later."""
    for line in nodes(source):
        added = {key: line[key] for key in line if key not in (id_key, *own)}
        rows.append(LogRow(id_key and line.need(id_key), fields=added))
        yield rows[-1], line


def _error_text(error: object, otherwise: str = "the request failed") -> str:
    """Return an error's code and message as one text."""
    if isinstance(error, dict):
        code = error.get("code") or error.get("type") or error.get("errorCode")
        parts = [code, error.get("message") or error.get("errorMessage")]
        error = ": ".join(str(part) for part in parts if part)
    return str(error or otherwise)


def _prompt(messages: list[Node]) -> Any:
    """Return a request's one question, or else its turns, spelled alike for every provider."""
    turns = [{"role": role_of(each) or "user", "content": _words(each)} for each in messages]
    turns = [turn for turn in turns if turn["role"] != "system"]
    return turns[0]["content"] if len(turns) == 1 else turns or None


def _words(message: Node) -> Any:
    """Return a message's text, with the address of any file that it holds."""
    if isinstance(message["content"], str):
        return message["content"]
    parts = message.children("content") or message.children("parts")
    return "\n".join(filter(None, (p.text("text") or p.text("fileData.fileUri") for p in parts)))


def _records(
    rows: list[LogRow], source: Source, doubts: list[Doubt], body: str, **origins: str
) -> Records:
    """Return the records of a job. `body` is the path of the reply in a line.

    A failed request is given each model, so that it is kept when one model is picked.
    """
    answered = {(row.id or str(row.input), row.model) for row in rows if row.model}
    models = sorted({model for _, model in answered})
    unnamed = [row for row in rows if not row.model]
    if len(models) == 1:
        for row in unnamed:
            row.model = models[0]
    elif models and unnamed:
        charged = (replace(row, model=model) for row in unnamed for model in models)
        rows = [row for row in rows if row.model]
        rows += [row for row in charged if (row.id or str(row.input), row.model) not in answered]
        cause = f"a failed request names no model, so it counts against {listed(models)}"
        doubts.append(resolved("unnamed_model", cause))
    origins |= dict.fromkeys((*FROM_BODY, "timestamp"), body)
    return records_of(rows, source, origins | {"error": "error"}, doubts)
