"""The providers' batch APIs, which give answers and no grades.

A job's results have a line for each request, around a reply in the shape of that provider's API.
"""

import re
from collections.abc import Iterator
from typing import Any

from requal_tui.agents.messages import role_of
from requal_tui.doubts import Doubt, blocks, resolved
from requal_tui.frozen import replace
from requal_tui.runs.sources.common import (
    LogRow,
    Node,
    Records,
    Source,
    has_keys,
    nodes,
    records_of,
)
from requal_tui.runs.sources.replies import FROM_BODY, read_body, read_generated
from requal_tui.runs.spellings import rank
from requal_tui.text import listed

NO_ERRORS = resolved(
    "error_file",
    "OpenAI writes failed requests to a separate error file; unless that is in the folder too, "
    "they count as missing items and not as errors",
)
UNSENT = resolved("unsent", "requests that expired or were cancelled count as errors")
REASONING = r"(?s)\A(\s*<(reasoning|think)>.*?(</\2>\s*|\Z))+"
"""Bedrock puts an open model's reasoning before its answer, where others keep it apart."""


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
            read_body(row, line.child("response.body"))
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
            read_body(row, line.child("result.message"))
        else:
            row.error = _error_text(error["error"] if has_keys(error, "error") else error, kind)
            row.doubts = () if kind == "errored" else (UNSENT,)
    return _records(rows, source, [], "result.message", id="custom_id")


def read_gemini(source: Source) -> Records:
    """Return the records of a Gemini or Vertex job."""
    rows: list[LogRow] = []
    own_keys = ("request", "response", "error", "status", "processed_time")
    for row, line in _lines(source, rows, "", *own_keys):
        row.input, row.timestamp = (
            _prompt(line.children("request.contents")),
            line["processed_time"],
        )
        row.fields |= {f"labels.{k}": v for k, v in line.child("request.labels").items()}
        if said := line["error"] or line["status"] or line["response.error"]:
            row.error = _error_text(said)
        else:
            read_generated(row, line.child("response"))
    name = _id_field(rows)
    for row in rows:
        row.id = row.fields.pop(name, None)
    origin = name.replace("labels.", "request.labels.")
    return _records(rows, source, [], "response", id=origin, input="request.contents")


def _id_field(rows: list[LogRow]) -> str:
    """Vertex has no id of its own: take one that was added, in a key or a label.

    Without one, the builder makes it from the prompt.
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
            read_body(row, body)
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
    if isinstance(error, dict):
        code = error.get("code") or error.get("type") or error.get("errorCode")
        parts = [code, error.get("message") or error.get("errorMessage")]
        error = ": ".join(str(part) for part in parts if part)
    return str(error or otherwise)


def _prompt(messages: list[Node]) -> Any:
    """A request's words, spelled alike for every provider: its one question, or else its turns."""
    turns = [{"role": role_of(each) or "user", "content": _words(each)} for each in messages]
    turns = [turn for turn in turns if turn["role"] != "system"]
    return turns[0]["content"] if len(turns) == 1 else turns or None


def _words(message: Node) -> Any:
    """A part that is not text, such as an image, is named by its address if it has one."""
    if isinstance(message["content"], str):
        return message["content"]
    parts = message.children("content") or message.children("parts")
    return "\n".join(filter(None, (p.text("text") or p.text("fileData.fileUri") for p in parts)))


def _records(
    rows: list[LogRow], source: Source, doubts: list[Doubt], body: str, **origins: str
) -> Records:
    """A failed request is given each model, so that it is kept when one model is picked."""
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
