"""Tool calls and answers in the shapes that the providers' APIs give them."""

import json
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import polars as pl

from requal_tui.runs.shape import strings
from requal_tui.runs.spellings import bare
from requal_tui.runs.table import Table, descend
from requal_tui.runs.values import cells as values

ARGUMENTS = ("arguments", "input", "args", "parameters", "params")
_OTHER_BLOCKS = ("text", "thinking", "redacted_thinking", "reasoning", "message")
_MESSAGE_WORDS = f"""["'](?:tool_calls|function_call|assistant|{"|".join(_OTHER_BLOCKS)})["']"""


class Call(NamedTuple):
    name: str
    arguments: Any


def find_calls(value: Any, *, format_1: bool = False) -> list[Call] | None:
    """The calls in a call, a message or a list of those; None if it is none of these.

    Arguments that are given as text stay text. `format_1` knows only the spellings that
    requirements knew in that format.

    >>> find_calls({"role": "assistant", "content": [{"name": "pay", "input": {"sum": 5}}]})
    [Call(name='pay', arguments={'sum': 5})]
    """
    if isinstance(value, dict) and format_1:
        value = value.get("tool_calls", [value])
    elif isinstance(value, dict):
        value = [value]
    if not isinstance(value, list):
        return None
    calls = []
    for entry in value:
        if not isinstance(entry, dict):
            return None
        call = _call(entry, format_1=format_1)
        if entry.get("type") in _OTHER_BLOCKS and format_1:
            continue
        if not format_1 and (parts := _message_parts(entry, is_named=call is not None)) is not None:
            if (inner := find_calls(parts)) is None:
                return None
            calls += inner
        elif call:
            calls.append(call)
        elif entry.get("type") not in _OTHER_BLOCKS:
            return None
    return calls


def _message_parts(entry: dict[str, Any], *, is_named: bool) -> Any:
    """Where a message keeps its calls; None if it is no message."""
    if parts := entry.get("tool_calls") or entry.get("function_call"):
        return parts
    is_message = entry.get("role") == "assistant" or entry.get("type") == "message"
    if "tool_calls" not in entry and (not is_message or (is_named and "content" not in entry)):
        return None
    blocks = entry["content"] if isinstance(entry.get("content"), list) else []
    return [block for block in blocks if isinstance(block, dict) and "name" in block]


def tool_calls(texts: pl.Series) -> pl.Series:
    """JSON text of [{"name": …, "arguments": …}], or null where there were no calls."""
    texts = values.errors(texts)
    distinct = texts.drop_nulls().unique(maintain_order=True)
    normal = []
    for text in distinct:
        found = find_calls(values.parsed(text))
        if found is None:
            values.refuse(texts == text, "is not a list of tool calls")
        calls = [{"name": name, "arguments": _decoded(given)} for name, given in found or ()]
        normal.append(json.dumps(calls, ensure_ascii=False, default=str) if calls else None)
    return texts.replace(distinct, strings(normal))


def holds_messages(texts: pl.Series) -> bool:
    """Whether some cell has more than bare calls, which were all that format 1 read in a column."""
    suspects = texts.filter(texts.str.contains(_MESSAGE_WORDS)).unique()
    for value in map(values.parsed, suspects):
        entries = value if isinstance(value, list) else [value]
        bare_calls = [isinstance(e, dict) and _call(e, format_1=False) for e in entries]
        if find_calls(value) not in (None, bare_calls):
            return True
    return False


def _call(entry: dict[str, Any], *, format_1: bool) -> Call | None:
    call = entry["function"] if isinstance(entry.get("function"), dict) else entry
    name = call.get("name") or call.get("function") or (None if format_1 else call.get("tool"))
    if not isinstance(name, str):
        return None
    keys = ARGUMENTS[:-1] if format_1 else ARGUMENTS
    return Call(name, next((call[key] for key in keys if call.get(key) is not None), {}))


def _decoded(arguments: Any) -> Any:
    """Arguments that are not JSON are the model's own fault, and stay as it wrote them."""
    if isinstance(arguments, str):
        with suppress(ValueError, RecursionError):
            return json.loads(arguments)
    return arguments


def with_api_fields(table: Table) -> Table:
    """Adds the text and tool calls of a logged API response as fields of their own."""
    added = {}
    for name, column in table.columns.items():
        if bare(name) in ("choices", "responsechoices"):
            for part in ("content", "tool_calls"):
                added[f"{name}.0.message.{part}"] = descend(column, ["0", "message", part])
        elif bare(name) in ("content", "responsecontent") and column.str.starts_with("[{").any():
            blocks = [_blocks(text) for text in column]
            added[f"{name}.text"] = strings([_text(found) for found in blocks])
            added[f"{name}.tool_calls"] = strings([_tool_uses(found) for found in blocks])
    added = {name: column for name, column in added.items() if column.count()}
    return replace(table, columns={**table.columns, **added}) if added else table


def _blocks(text: str | None) -> list[dict[str, Any]] | None:
    found = values.parsed(text or "")
    if not isinstance(found, list):
        return None
    return [block for block in found if isinstance(block, dict) and "type" in block] or None


def _text(blocks: list[dict[str, Any]] | None) -> str | None:
    if blocks is None:
        return None
    return "".join(str(block.get("text", "")) for block in blocks if block["type"] == "text")


def _tool_uses(blocks: list[dict[str, Any]] | None) -> str | None:
    uses = [block for block in blocks or () if block["type"] == "tool_use"]
    return json.dumps(uses, default=str) if uses else None
