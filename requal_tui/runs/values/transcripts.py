"""Recognising a conversation in OpenAI's, Anthropic's or Gemini's shape."""

import json
from typing import Any

import polars as pl

from requal_tui.runs.shape import strings
from requal_tui.runs.table import filled
from requal_tui.runs.values import cells as values

Messages = list[dict[str, Any]]

MODEL_ROLES = ("assistant", "model")
TOOL_USE = (
    r"""["'](tool_calls|function_call|functionCall)["']\s*:\s*[\[{]\s*[{"']"""
    r"""|["']type["']\s*:\s*["'](tool_use|function_call)["']"""
)


def messages_in(text: str | None) -> Messages | None:
    """The messages that a cell lists; None if it holds anything else."""
    found = values.parsed(text) if text and text.lstrip().startswith("[") else None
    if not isinstance(found, list) or not all(isinstance(entry, dict) for entry in found):
        return None
    # OpenAI's Responses API lists calls and their results by type, with no role.
    is_chat = all("role" in entry or "type" in entry for entry in found)
    return found if is_chat and any("role" in entry for entry in found) else None


def is_models(message: dict[str, Any]) -> bool:
    return message.get("role") in MODEL_ROLES


def as_json(texts: pl.Series) -> pl.Series:
    """Each list as JSON text, though the file had Python's spelling; null for other cells."""
    texts = filled(texts)
    texts = values.either(texts.str.contains(r"^\[\s*\{"), texts, texts.clear(len(texts)))
    python = texts.filter(texts.str.contains(r"^\[\s*\{\s*'")).unique()
    if python.is_empty():
        return texts
    return texts.replace(python, strings([_json(messages_in(text)) for text in python]))


def openings(texts: pl.Series) -> pl.Series:
    """What was said before the model first spoke."""
    found = []
    for text in texts:
        messages = messages_in(text) or []
        first = next((n for n, message in enumerate(messages) if is_models(message)), None)
        found.append(_json(messages[:first]) or text)
    return strings(found)


def _json(messages: Messages | None) -> str | None:
    if not messages:
        return None
    return json.dumps(messages, ensure_ascii=False, default=str, skipkeys=True)
