"""Objects in an export's cells, which read alike as JSON, as Python reprs and as dotted columns."""

import json
from collections.abc import Callable, Mapping
from typing import Any

import polars as pl

from requal_tui.runs.shape import Shape, strings
from requal_tui.runs.sources.common.node import has_keys
from requal_tui.runs.sources.common.rows import as_text
from requal_tui.runs.spellings import rank
from requal_tui.runs.table import Table, blanks, filled
from requal_tui.runs.values.cells import either, labels, parsed

NESTED = r"^\s*[\[{]"
SPEAKERS = {"human": "user", "ai": "assistant", "tool": "tool", "system": "system"}
"""The roles of LangChain's and Ragas's types of message."""


def each_object(texts: pl.Series, convert: Callable[[Any], Any]) -> pl.Series:
    """`convert` of each cell that holds a list or an object, as text; null for other cells."""
    distinct = texts.filter(texts.str.contains(NESTED)).unique()
    if distinct.is_empty():
        return blanks(len(texts))
    found = [None if (value := parsed(text)) is None else convert(value) for text in distinct]
    return texts.replace_strict(distinct, strings([*map(as_text, found)]), default=None)


def under(table: Table, group: str) -> dict[str, pl.Series]:
    """The columns `group.KEY` that hold anything, by key."""
    return {
        name.removeprefix(f"{group}."): column
        for name, column in table.columns.items()
        if name.startswith(f"{group}.") and filled(column).count()
    }


def members(table: Table, group: str) -> dict[str, pl.Series]:
    """An object's fields by key, whether it has one column or one for each key."""
    texts = table.column(group)
    distinct = texts.filter(texts.str.starts_with("{")).unique(maintain_order=True)
    if distinct.is_empty():
        return under(table, group)
    objects = [value if isinstance(value := parsed(text), dict) else {} for text in distinct]
    shape = Shape(table.name)
    columns = shape.columns({"_": json.loads(as_text(value) or "")} for value in objects)
    rows = texts.replace_strict(distinct, range(len(distinct)), default=None)
    return {} if "_" in shape.crowded else {k[2:]: c.gather(rows) for k, c in columns.items()}


def joined(parts: Mapping[str, pl.Series], height: int) -> pl.Series:
    """The only part, or all of them as a JSON object."""
    if len(parts) < 2:
        return next(iter(parts.values()), blanks(height))
    keys, cells = sorted(parts), []
    for key in keys:
        texts = parts[key]
        nested = each_object(texts, lambda value: value)
        quoted = pl.DataFrame({"_": labels(texts)}).to_struct().struct.json_encode()
        plain = either(filled(texts).is_null(), None, quoted.str.slice(5).str.strip_suffix("}"))
        cells.append(f"{json.dumps(key, ensure_ascii=False)}: " + nested.fill_null(plain))
    body = pl.select(pl.concat_str(map(pl.lit, cells), separator=", ", ignore_nulls=True))
    return ("{" + body.to_series() + "}").replace("{}", None)


def main_part(parts: Mapping[str, pl.Series], role: str) -> dict[str, pl.Series]:
    """The part whose name says that it is the output or the expected answer; else all of them."""
    ranks = {key: order for key in parts if (order := rank(role, key) or rank("output", key))}
    best = min(ranks, key=ranks.__getitem__, default="answer")
    return {best: parts[best]} if best in parts else dict(parts)


def question(value: Any) -> Any:
    """A function's arguments, spelled one way, and without the settings of a chat request."""
    if has_keys(value, "messages") and value.keys() & {"model", "temperature"}:
        value = value["messages"]
    if isinstance(value, dict):  # Parquet gives every row the keys of all the others
        value = {key: inner for key, inner in value.items() if inner is not None}
    value = only_value(value)
    if not isinstance(value, dict | list):
        return value
    return json.dumps(json.loads(as_text(value) or ""), sort_keys=True, ensure_ascii=False)


def only_value(value: Any) -> Any:
    return next(iter(value.values())) if isinstance(value, dict) and len(value) == 1 else value


def chat(value: Any) -> list[dict[str, Any]] | None:
    """The messages in a list, or in an object's `messages`, each with a role."""
    value = value.get("messages") if isinstance(value, dict) else value
    if not isinstance(value, list) or not all(isinstance(entry, dict) for entry in value):
        return None
    messages = [
        {"role": role} | entry if (role := SPEAKERS.get(str(entry.get("type")))) else entry
        for entry in value
    ]
    is_chat = all("role" in message or "type" in message for message in messages)
    return messages if is_chat and any("role" in message for message in messages) else None


def conversation(value: Any) -> list[dict[str, Any]] | None:
    """The messages, if the model wrote any of them."""
    messages = chat(value) or []
    return messages if any(m.get("role") in ("assistant", "model") for m in messages) else None


def last_words(value: Any) -> Any:
    """What the model said last, in a conversation or a chat completion."""
    match value:
        case {"choices": [{"message": {"content": content}}, *_]}:
            return content or ""
    said = [m for m in conversation(value) or () if m.get("role") == "assistant"]
    return _words(said[-1].get("content") or "") if said else None


def _words(content: Any) -> Any:
    if not isinstance(content, list):
        return content
    texts = (part.get("text") if has_keys(part, "text") else part for part in content)
    return "".join(text for text in texts if isinstance(text, str))


def exchange(request: Any, response: Any) -> list[dict[str, Any]] | None:
    """A traced call to a model as a transcript: the messages that were sent, and the reply."""
    sent = chat(request.get("input", request) if isinstance(request, dict) else request)
    match response:
        case {"choices": [{"message": dict() as reply}, *_]} | [{"message": dict() as reply}, *_]:
            replies = [reply]
        case {"role": _, "content": content}:
            replies = [{"role": "assistant", "content": content}]
        case str():
            replies = [{"role": "assistant", "content": response}]
        case {"output": list() as items}:
            replies = [item for item in items if isinstance(item, dict)]
        case _:
            replies = chat(response) or []
    return conversation([*sent, *replies]) if sent else None
