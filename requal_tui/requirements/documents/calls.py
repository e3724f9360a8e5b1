"""Tool calls and tool lists, in the forms that OpenAI, Anthropic and the harnesses write."""

from difflib import get_close_matches
from typing import Any

from requal_tui.agents.messages import Call, chat, read_messages, role_of
from requal_tui.agents.transcript import MODEL
from requal_tui.errors import BadInputError
from requal_tui.requirements.documents.values import ABSENT, parse_composed

UNREADABLE = Call("", ABSENT)
"""In place of what may be a call."""
_SCHEMA_KEYS = ("parameters", "input_schema", "inputSchema")


def read_calls(value: Any) -> list[Call] | None:
    """The calls in a JSON value, or None. Arguments in text that is not strict JSON are ABSENT.

    >>> read_calls({"function": {"name": "pay", "arguments": '{"sum": 5}'}})
    [Call(name='pay', arguments={'sum': 5})]
    """
    if type(value) not in (dict, list):
        return None
    if type(value) is list and all(map(_is_plain_call, value)):  # as runs hold them
        return [Call(call["name"], call["arguments"]) for call in value]
    found = read_messages(value)
    calls = [
        Call(step.tool, parse_composed(step.written) if type(step.written) is str else step.written)
        for step in found.steps
        if step.tool
    ]
    if not found.unread:
        return calls
    may_hide_call = calls or role_of(value) == MODEL or chat(value)
    return [*calls, UNREADABLE] if may_hide_call else None


def _is_plain_call(value: Any) -> bool:
    if type(value) is not dict or len(value) != 2:
        return False
    return type(value.get("name")) is str and type(value.get("arguments")) is dict


def read_tools(listing: Any, file: str) -> dict[str, Any]:
    """Each tool's schema for its arguments, by name."""
    entries = listing.get("tools", [listing]) if isinstance(listing, dict) else listing
    schemas: dict[str, Any] = {}
    for number, entry in enumerate(entries if isinstance(entries, list) else [], 1):
        tool = entry.get("function", entry) if isinstance(entry, dict) else None
        if not isinstance(tool, dict) or not isinstance(name := tool.get("name"), str):
            if isinstance(tool, dict) and entry.get("type", "function") not in (
                "function",
                "object",
            ):
                continue  # one of the provider's own tools, which the model does not call by name
            raise BadInputError(
                f"{file}: tool {number} has no name; list tools as the API takes them"
            )
        if name in schemas:
            raise BadInputError(f'{file}: the tool "{name}" is listed twice; keep one')
        key = next((key for key in _SCHEMA_KEYS if key in tool), None)
        if key is None:
            _refuse_misplaced_schema(tool, f'{file}: the tool "{name}"')
        schemas[name] = {} if key is None or tool[key] is None else tool[key]
    if not schemas:
        raise BadInputError(f"{file}: holds no tool; it should be the list that the API takes")
    return schemas


def _refuse_misplaced_schema(tool: dict[str, Any], place: str) -> None:
    """A tool with no schema takes any arguments, which a misspelt key must not bring about."""
    for key in tool:
        if key == "properties" or get_close_matches(key, _SCHEMA_KEYS):
            raise BadInputError(f'{place} has "{key}"; its schema goes in "parameters"')
