"""The requirement that calls fit the list of tools that is sent to OpenAI or Anthropic."""

import re
from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from typing import Any

from requal_tui.doubts import blocks
from requal_tui.errors import BadInputError
from requal_tui.requirements.failure import Failure, shown
from requal_tui.requirements.json_values import ABSENT, Call
from requal_tui.requirements.kinds.schema import WithSchemas
from requal_tui.requirements.kinds.tools import NO_CALL, OnCalls
from requal_tui.requirements.requirement import as_list
from requal_tui.requirements.schemas.audit import CONSTRAINTS
from requal_tui.requirements.schemas.schema import Schema, read_json
from requal_tui.runs.matching.unicode_form import composed
from requal_tui.text import listed

_SCHEMA_KEYS = ("parameters", "input_schema", "inputSchema")
_REMARK = r"title|description|default|examples|\$.*|x-.*"


class ToolSchema(WithSchemas, OnCalls):
    tools: str

    def prepare(self) -> None:
        self.path = path = self.origin.path(self.tools)
        file = self.origin.relative(path)
        self.schemas: dict[str, Schema] = {}
        contents, unchecked = {}, []
        with self.blame("tools"):
            for name, declared, is_misplaced in _tools_in(read_json(path, self.origin), file):
                if name in contents:
                    raise BadInputError(f'{file}: the tool "{name}" is listed twice; keep one')
                try:
                    schema = Schema(declared, path, self.origin, formats=self.formats)
                except BadInputError as error:
                    raise BadInputError(f'{error} (in the tool "{name}")') from error
                self.schemas[composed(name)], contents[name] = schema, schema.contents
                if is_misplaced:
                    unchecked.append(name)
            if not contents:
                raise BadInputError(
                    f"{file}: holds no tool; it should be the list that the API takes"
                )
        self.adopt("tools", path, contents, self.schemas.values())
        if unchecked:
            cause = f"any arguments would fit {listed(unchecked)}"
            remedy = 'give each a JSON Schema with "type" and "properties", in its "parameters"'
            self.doubts += (blocks("tool_schema", cause, remedy, at=file),)

    def describe(self) -> str:
        phrase = f"calls tools as {self.path.name} declares them"
        return f"{phrase}, if at all" if self.optional else phrase

    def fault(self, calls: list[Call]) -> Failure | None:
        for name, arguments in calls:
            if name not in self.schemas:
                unknown = f"unknown tool {shown(name)}"
                return Failure(unknown, "unknown tool", private=unknown)
            if type(arguments) is not dict:
                wanted = "JSON" if arguments is ABSENT else "an object"
                return Failure.of(f"{name}: arguments are not {wanted}")
            if not all(self.schemas[name].accepts([arguments])):
                return self.schemas[name].violation(arguments, f"{name}: ")[1]
        return None if calls or self.optional else NO_CALL


def _tools_in(listing: Any, file: str) -> Iterator[tuple[str, Any, bool]]:
    """Each tool's name, the schema of its arguments, and whether that seems to be elsewhere."""
    if isinstance(listing, dict):
        listing = listing.get("tools", listing)
    for number, entry in enumerate(as_list(listing), 1):
        match entry:
            case {"function": {"name": str(name)} as tool} | ({"name": str(name)} as tool):
                schema = _schema_of(tool, f'{file}: the tool "{name}"')
                parts = (part for part in (entry | tool).values() if part is not tool)
                yield name, schema, isinstance(schema, dict) and _is_misplaced(schema, parts)
            case {"type": kind} if kind not in ("function", "object"):
                pass  # one of the provider's own tools, which the model does not call by name
            case _:
                raise BadInputError(
                    f"{file}: tool {number} has no name; list tools as the API takes them"
                )


def _schema_of(tool: Any, place: str) -> Any:
    """A tool with no schema takes any arguments, which a misspelt key must not bring about."""
    for key in _SCHEMA_KEYS:
        if key in tool:
            return {} if tool[key] is None else tool[key]
    for key in tool:
        if key == "properties" or get_close_matches(key, _SCHEMA_KEYS):
            raise BadInputError(f'{place} has "{key}"; its schema goes in "parameters"')
    return {}


def _is_misplaced(schema: dict[str, Any], parts: Iterable[Any]) -> bool:
    """Whether it checks no argument, though it or another part of the tool describes some."""
    checks = schema.keys() & CONSTRAINTS
    has_strays = any(not re.fullmatch(_REMARK, key) for key in schema.keys() - checks)
    return (has_strays and checks <= {"type"}) or (not checks and any(map(_holds_objects, parts)))


def _holds_objects(value: Any) -> bool:
    """As a schema's `properties` do, and a tool's settings do not."""
    return isinstance(value, dict) and any(isinstance(each, dict) for each in value.values())
