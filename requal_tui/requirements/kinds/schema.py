"""Requirements that the subject, or the arguments of tool calls, fit JSON Schemas from a file."""

import re
from collections.abc import Collection, Iterable, Iterator
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import polars as pl

from requal_tui.doubts import blocks, merged
from requal_tui.errors import BadInputError
from requal_tui.requirements.failure import Failure, not_json, shown
from requal_tui.requirements.json_values import ABSENT, Call, digest, reach, value_span
from requal_tui.requirements.kinds.subject import OnSubject, Subject
from requal_tui.requirements.kinds.tools import NO_CALL, OnCalls
from requal_tui.requirements.requirement import Outputs, Requirement, as_list
from requal_tui.requirements.schemas.audit import CONSTRAINTS
from requal_tui.requirements.schemas.schema import Schema, read_json
from requal_tui.runs.matching import composed
from requal_tui.text import listed

_SCHEMA_KEYS = ("parameters", "input_schema", "inputSchema")
_REMARK = r"title|description|default|examples|\$.*|x-.*"


class WithSchemas(Requirement):
    """A requirement that reads JSON Schemas from a file."""

    formats: bool = True

    def adopt(self, key: str, path: Path, contents: Any, schemas: Collection[Schema]) -> None:
        """Take the files, doubts and pins of the schemas in `path`, which `key` names.

        `contents` is the part of that file that a freeze digests.
        """
        referenced = {file: value for each in schemas for file, value in each.referenced.items()}
        self.files = (path, *sorted(referenced.keys() - {path}))
        self.doubts = merged(doubt for each in schemas for doubt in each.doubts)
        referenced[path] = contents
        relative = self.origin.relative
        digests = {relative(file): digest(value) for file, value in referenced.items()}
        self.pinned |= {key: relative(path), "digests": digests}


class FitsSchema(WithSchemas, OnSubject):
    schema: str

    def prepare(self) -> None:
        super().prepare()
        path = self.origin.path(self.schema)
        with self.blame("schema"):
            contents = _unwrapped(read_json(path, self.origin))
            if isinstance(contents, dict) and contents.keys().isdisjoint(CONSTRAINTS):
                raise BadInputError(
                    f"{self.origin.relative(path)}: has no JSON Schema keyword such as type or "
                    "properties, so anything would pass"
                )
            self.compiled = Schema(contents, path, self.origin, formats=self.formats)
        self.adopt("schema", path, self.compiled.contents, [self.compiled])
        self.phrase = f"fits {path.name}"

    def test(self, outputs: Outputs) -> pl.Series:
        return pl.Series(self.compiled.accepts(self.values(outputs)))

    def fault(self, subject: Subject) -> Failure | None:
        if subject.value is ABSENT:
            return not_json(subject.text)
        steps, failure = self.compiled.violation(subject.value)
        return failure._replace(span=value_span(subject.text, steps)) if steps else failure


def _unwrapped(contents: Any) -> Any:
    """Return a schema without the wrapping of an API's response format."""
    for wrapper in ("json_schema", "schema"):
        inner = reach(contents, (wrapper,))
        if isinstance(inner, dict) and "properties" not in contents:
            contents = inner
    return contents


class ToolSchema(WithSchemas, OnCalls):
    """The calls fit the list of tools that is sent to OpenAI or Anthropic."""

    tools: str

    def prepare(self) -> None:
        path = self.origin.path(self.tools)
        file = self.origin.relative(path)
        self.schemas: dict[str, Schema] = {}
        self.built_in = set[str]()
        contents, unchecked = {}, []
        with self.blame("tools"):
            for name, declared, is_misplaced in _tools_in(read_json(path, self.origin), file):
                if declared is None:
                    self.built_in.add(name)
                    continue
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
        phrase = f"calls tools as {Path(self.tools).name} declares them"
        return f"{phrase}, if at all" if self.optional else phrase

    def fault(self, calls: list[Call]) -> Failure | None:
        for name, arguments in calls:
            if name not in self.schemas:
                if name in self.built_in:
                    continue
                unknown = f"unknown tool {shown(name)}"
                return Failure(unknown, "unknown tool", private=unknown)
            if type(arguments) is not dict:
                wanted = "JSON" if arguments is ABSENT else "an object"
                return Failure.of(f"{name}: arguments are not {wanted}")
            if not all(self.schemas[name].accepts([arguments])):
                return self.schemas[name].violation(arguments, f"{name}: ")[1]
        return None if calls or self.optional else NO_CALL


def _tools_in(listing: Any, file: str) -> Iterator[tuple[str, Any, bool]]:
    """Yield each tool's name, its arguments' schema, and whether that schema `_is_misplaced`.

    A provider's own tool has None for a schema.
    """
    if isinstance(listing, dict):
        listing = listing.get("tools", listing)
    for number, entry in enumerate(as_list(listing), 1):
        match entry:
            case {"function": {"name": str(name)} as tool} | ({"name": str(name)} as tool):
                schema = _schema_of(tool, f'{file}: the tool "{name}"')
                parts = (part for part in (entry | tool).values() if part is not tool)
                yield name, schema, isinstance(schema, dict) and _is_misplaced(schema, parts)
            case {"type": kind} if kind not in ("function", "object"):
                # One of the provider's own tools, whose calls are named for its type.
                yield re.sub("(_use)?_preview.*", "", str(kind)), None, False
            case _:
                raise BadInputError(
                    f"{file}: tool {number} has no name; list tools as the API takes them"
                )


def _schema_of(tool: Any, place: str) -> Any:
    """Return a tool's schema, or {} if it has none.

    Raise BadInputError if its key seems misspelt, since any arguments would then pass.
    """
    for key in _SCHEMA_KEYS:
        if key in tool:
            return {} if tool[key] is None else tool[key]
    for key in tool:
        if key == "properties" or get_close_matches(key, _SCHEMA_KEYS):
            raise BadInputError(f'{place} has "{key}"; its schema goes in "parameters"')
    return {}


def _is_misplaced(schema: dict[str, Any], parts: Iterable[Any]) -> bool:
    """Return whether a schema checks no argument, though it or one of `parts` describes some."""
    checks = schema.keys() & CONSTRAINTS
    has_strays = any(not re.fullmatch(_REMARK, key) for key in schema.keys() - checks)
    return (has_strays and checks <= {"type"}) or (not checks and any(map(_holds_objects, parts)))


def _holds_objects(value: Any) -> bool:
    """Return whether it is an object of objects, as `properties` are and settings are not."""
    return isinstance(value, dict) and any(isinstance(each, dict) for each in value.values())
