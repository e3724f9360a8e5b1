"""The objects in an export's cells: arguments, conversations and replies.

A cell reads alike as JSON, as a Python repr and as dotted columns.
"""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import polars as pl

from requal_tui.agents.messages import as_json, chat, read_messages, role_of, text_of
from requal_tui.agents.transcript import MODEL
from requal_tui.literals import loads, parsed, sorted_json
from requal_tui.runs.frame import blanks
from requal_tui.runs.sources.common.node import has_keys
from requal_tui.runs.table import as_text, strings, texts_of
from requal_tui.runs.values.cells import labels


def each_object(texts: pl.Series, convert: Callable[[Any], Any] = as_text) -> pl.Series:
    """Return `convert` of each cell that holds a list or an object, as text; else null."""
    distinct = texts.filter(texts.str.contains(r"^\s*[\[{]")).unique()
    found = [None if (value := parsed(text)) is None else convert(value) for text in distinct]
    return texts.replace_strict(distinct, texts_of(found), default=None)


def joined(parts: Mapping[str, pl.Series], height: int) -> pl.Series:
    """Return the only part, or all of them as a JSON object."""
    if len(parts) < 2:
        return next(iter(parts.values()), blanks(height))
    entries = []
    for key, texts in sorted(parts.items()):
        plain = strings([text and as_json(text) for text in labels(texts)])
        entries.append(f"{as_json(key)}: " + each_object(texts).fill_null(plain))
    body = pl.select(pl.concat_str(map(pl.lit, entries), separator=", ", ignore_nulls=True))
    return ("{" + body.to_series() + "}").replace("{}", None)


def question(value: Any) -> Any:
    """Return a function's arguments, spelled one way and without the settings of a chat request."""
    if has_keys(value, "messages") and value.keys() & {"model", "temperature"}:
        value = value["messages"]
    if isinstance(value, dict):  # Parquet gives every row the keys of all the others
        value = {key: inner for key, inner in value.items() if inner is not None}
    value = only_value(value)
    if not isinstance(value, dict | list):
        return value
    return sorted_json(loads(as_json(value)))


def only_value(value: Any) -> Any:
    """Return the value of an object with one key, and any other value as it is."""
    return next(iter(value.values())) if isinstance(value, dict) and len(value) == 1 else value


def conversation(value: Any) -> list[Any] | None:
    """Return the messages, if the model wrote any of them; else None."""
    messages = chat(value) or []
    return messages if MODEL in map(role_of, messages) else None


def last_words(value: Any) -> Any:
    """Return what the model said last, in a conversation or a reply; None for any other value."""
    said = [m for m in conversation(value) or _reply(value) if role_of(m) == MODEL]
    if not said:
        return None
    # A content that is no words, such as an object, is the answer as it stands.
    is_data = has_keys(said[-1], "content") and read_messages(said[-1]).unread
    return text_of(said[-1], "") or (said[-1]["content"] if is_data else "")


def longest_exchange(calls: Iterable[Any]) -> list[Any] | None:
    """Return the transcript of traced requests and responses. Each sends all that went before."""
    found = []
    for request, response in calls:
        if isinstance(response, str):
            response = {"role": MODEL, "content": response}
        if sent := chat(request.get("input", request) if isinstance(request, dict) else request):
            found.append(conversation([*sent, *(chat(response) or _reply(response))]) or [])
    return max(found, key=len, default=None) or None


def _reply(value: Any) -> list[Any]:
    """The messages in what a model's API or SDK returned."""
    match value:
        case {"choices": [{"message": dict() as reply}, *_]} | [{"message": dict() as reply}, *_]:
            return [reply if "role" in reply else {"role": MODEL} | reply]
        case {"content": content} if role_of(value) == MODEL:
            return [value if value.get("tool_calls") else {"role": MODEL, "content": content}]
        case [{"type": "text", "text": _} | {"type": "thinking" | "reasoning"}, *_]:
            return [{"role": MODEL, "content": value}]
        case {"output": list() as items}:
            return items
    return []
