"""Tool calls and tool lists, in the forms that OpenAI, Anthropic and the harnesses write."""

from difflib import get_close_matches
from typing import Any, NamedTuple

from requal_tui.errors import BadInputError
from requal_tui.requirements.documents import parse

_ARGUMENT_KEYS = ("arguments", "input", "args", "parameters")
_SCHEMA_KEYS = ("parameters", "input_schema", "inputSchema")
_OTHER_BLOCKS = ("text", "thinking", "redacted_thinking", "reasoning", "message")


class Call(NamedTuple):
    name: str
    arguments: Any
    """ABSENT where they are text that is not JSON."""


def read_calls(value: Any) -> list[Call] | None:
    """The calls in a call, a list of calls or a message; None if it is none of these.

    >>> read_calls({"function": {"name": "pay", "arguments": '{"sum": 5}'}})
    [Call(name='pay', arguments={'sum': 5})]
    """
    if type(value) is dict:
        value = value.get("tool_calls", [value])
    if type(value) is not list:
        return None
    calls = []
    for entry in value:
        if type(entry) is not dict:
            return None
        if entry.get("type") in _OTHER_BLOCKS:
            continue
        function = entry.get("function")
        call = function if type(function) is dict else entry
        name = call.get("name", function)
        if type(name) is not str:
            return None
        given = (call[key] for key in _ARGUMENT_KEYS if call.get(key) is not None)
        arguments: Any = next(given, {})
        calls.append(Call(name, parse(arguments) if type(arguments) is str else arguments))
    return calls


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
