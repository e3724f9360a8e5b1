"""Tool calls and answers in the shapes that the providers' APIs give them."""

import json
from contextlib import suppress
from dataclasses import replace
from typing import Any

import polars as pl

from requal_tui.runs import values
from requal_tui.runs.shape import strings
from requal_tui.runs.spellings import bare
from requal_tui.runs.table import Table, descend

ARGUMENTS = ("arguments", "input", "args", "parameters", "params")


def tool_calls(texts: pl.Series) -> pl.Series:
    """JSON text of [{"name": …, "arguments": …}], or null where there were no calls."""
    texts = values.errors(texts)
    distinct = texts.drop_nulls().unique(maintain_order=True)
    normal = []
    for text in distinct:
        found = values.parsed(text)
        calls = [_call(call) for call in (found if isinstance(found, list) else [found])]
        if None in calls:
            values.refuse(texts == text, "is not a list of tool calls")
        normal.append(json.dumps(calls, ensure_ascii=False, default=str) if calls else None)
    return texts.replace(distinct, strings(normal))


def _call(call: Any) -> dict[str, Any] | None:
    if not isinstance(call, dict):
        return None
    if isinstance(call.get("function"), dict):
        call = call["function"]
    name = call.get("name") or call.get("function") or call.get("tool")
    if not isinstance(name, str):
        return None
    arguments: Any = next((call[key] for key in ARGUMENTS if call.get(key) is not None), {})
    if isinstance(arguments, str):
        # Arguments that are not JSON are the model's own fault, and stay as it wrote them.
        with suppress(ValueError, RecursionError):
            arguments = json.loads(arguments)
    return {"name": name, "arguments": arguments}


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
