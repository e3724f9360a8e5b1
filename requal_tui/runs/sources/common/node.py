"""Typed access to a harness's JSON. A value of the wrong type is an error that gives its path."""

import json
import re
from collections.abc import Iterator
from typing import Any

import msgspec

from requal_tui.errors import BadInputError
from requal_tui.runs.containers.source import Source, parse_json
from requal_tui.text import one_line

NOT_STRICT_JSON = (ValueError, msgspec.DecodeError, RecursionError)
"""Then `parse_json` has a turn: it takes NaN and half an emoji, or else names the fault."""


class Node:
    """An absent or null key reads as nothing; a value of another type is bad input."""

    __slots__ = ("data", "path", "place")

    def __init__(self, value: Any, place: str, path: str = "") -> None:
        self.place, self.path = place, path
        if not isinstance(value, dict):
            raise self._wrong("", value, "an object")
        self.data: dict[str, Any] = value

    def __bool__(self) -> bool:
        return bool(self.data)

    def get(self, key: str) -> Any:
        return self.data.get(key)

    def need(self, key: str) -> str:
        """A name or an id, which may be written as a number."""
        value = self.data.get(key)
        if value is None or value == "":
            raise self.fault(f"{self._at(key)} is missing")
        if not isinstance(value, (str, int, float)):
            raise self._wrong(key, value, "text")
        return str(value)

    def text(self, key: str) -> str | None:
        value = self.data.get(key)
        if value is None or isinstance(value, str):
            return value
        raise self._wrong(key, value, "text")

    def flag(self, key: str) -> bool:
        value = self.data.get(key)
        if isinstance(value, bool):
            return value
        raise self._wrong(key, value, "true or false")

    def number(self, key: str) -> float | None:
        value = self.data.get(key)
        if value is None or isinstance(value, (int, float)):
            return finite(value)
        raise self._wrong(key, value, "a number")

    def values(self, key: str) -> list[Any]:
        value = self.data.get(key)
        if value is None or isinstance(value, list):
            return value or []
        raise self._wrong(key, value, "a list")

    def child(self, key: str) -> "Node":
        value = self.data.get(key)
        return Node({} if value is None else value, self.place, self._at(key))

    def children(self, key: str) -> list["Node"]:
        path = self._at(key)
        return [
            Node(value, self.place, f"{path}[{index}]")
            for index, value in enumerate(self.values(key))
            if value is not None
        ]

    def first(self, key: str) -> "Node":
        return next(iter(self.children(key)), None) or Node({}, self.place, self._at(key))

    def named(self, key: str) -> dict[str, "Node"]:
        group = self.child(key)
        return {name: group.child(name) for name in group.data}

    def fault(self, cause: str, *values: str) -> BadInputError:
        return BadInputError(f"{self.place}: {cause}", values=values)

    def _at(self, key: str) -> str:
        return f"{self.path}.{key}" if self.path and key else self.path or key

    def _wrong(self, key: str, value: Any, wanted: str) -> BadInputError:
        return wrong_type(self.place, self._at(key), value, wanted)


def wrong_type(place: str, path: str, value: Any, wanted: str) -> BadInputError:
    name = one_line(path, 80) or "the record"
    shown = one_line(json.dumps(value, ensure_ascii=False), 40)
    cause = f"{name} should be {wanted}, not {shown}; the file is damaged or edited"
    return BadInputError(f"{place}: {cause}", values=(shown,))


def finite(value: Any) -> float | None:
    """A JSON number or boolean as a float; None for NaN, infinity and all else."""
    return float(value) if isinstance(value, (int, float)) and -1e300 < value < 1e300 else None


def line_nodes(source: Source) -> Iterator[Node]:
    for number, line in source.lines():
        try:
            value = msgspec.json.decode(line)
        except NOT_STRICT_JSON:
            value = parse_json(line, source.name, number)
        yield Node(value, f"{source.name}:{number}")


def has_keys(value: Any, *keys: str) -> bool:
    return isinstance(value, dict) and all(key in value for key in keys)


def text_parts(parts: list[Node], kind: str = "text", separator: str = "") -> str:
    """What a message says, without its reasoning, images or tool calls."""
    return separator.join(part.text("text") or "" for part in parts if part.get("type") == kind)


def camel_cased(node: Node) -> Node:
    """An SDK's dump spells in snake_case the keys that its API spells in camelCase."""
    data = {re.sub("_([a-z])", lambda m: m[1].upper(), str(k)): v for k, v in node.data.items()}
    return Node(data, node.place, node.path)
