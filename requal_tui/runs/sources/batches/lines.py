"""What the providers' batch files have in common."""

import re
from collections.abc import Collection
from dataclasses import replace
from typing import Any

from requal_tui.doubts import Doubt, resolved
from requal_tui.runs.sources.common.node import Node, camel_cased
from requal_tui.runs.sources.common.rows import Row
from requal_tui.text import listed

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
UNFINISHED = "unfinished answer: "


def read_stop(row: Row, reason: str | None) -> None:
    """Providers keep adding reasons to stop, so one that is not known here is an error."""
    row.refused = bool(FILTERED.fullmatch(reason or ""))
    if not row.refused and not ANSWERED.fullmatch(reason or ""):
        row.error = f"{UNFINISHED}{reason}"


def start_row(line: Node, own_keys: Collection[str]) -> Row:
    """A row with the line's id, and any labels or grades that were added to the line later."""
    added = {key: value for key, value in line.data.items() if key not in own_keys}
    return Row(line.need("custom_id"), fields=added)


def error_text(error: object) -> str:
    if isinstance(error, dict):
        code = error.get("code") or error.get("type") or error.get("errorCode")
        parts = [code, error.get("message") or error.get("errorMessage")]
        return ": ".join(str(part) for part in parts if part)
    return str(error or "")


def name_models(rows: list[Row]) -> tuple[list[Row], list[Doubt]]:
    """Give each failed request a model, so that it is kept when one model is picked."""
    answered = {(row.id, row.model) for row in rows if row.model}
    models = sorted({model for _, model in answered})
    unnamed = [row for row in rows if not row.model]
    if len(models) < 2:
        for row in unnamed:
            row.model = next(iter(models), None)
        return rows, []
    charged = [
        replace(row, model=model)
        for row in unnamed
        for model in models
        if (row.id, model) not in answered
    ]
    cause = f"a failed request names no model, so it counts against {listed(models)}"
    doubts = [resolved("unnamed_model", cause)] if unnamed else []
    return [row for row in rows if row.model] + charged, doubts


def prompt_of(messages: list[Node]) -> Any:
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
    parts = message.children("content") or message.children("parts")
    files = (camel_cased(camel_cased(part).child("fileData")).text("fileUri") for part in parts)
    said = (part.text("text") or file for part, file in zip(parts, files, strict=True))
    return "\n".join(filter(None, said))
