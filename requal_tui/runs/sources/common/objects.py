"""The objects in a tool's file: typed access to them, and those that an export has in its cells.

A value of the wrong type is an error that gives its path. A cell reads alike as JSON, as a Python
repr and as dotted columns.
"""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any

import polars as pl

from requal_tui.agents.messages import as_json, chat, read_messages, role_of, text_of
from requal_tui.agents.transcript import MODEL
from requal_tui.config import Reading
from requal_tui.errors import BadInputError
from requal_tui.literals import loads, parsed, sorted_json
from requal_tui.runs.containers.formats import tables
from requal_tui.runs.containers.source import Source, parse_json
from requal_tui.runs.frame import blanks
from requal_tui.runs.table import Table, as_text, filled, strings, texts_of
from requal_tui.runs.values.cells import labels
from requal_tui.text import one_line

DAMAGED = "the file is damaged or edited"


class Node(dict[str, Any]):
    """A JSON object that knows where it is in its file.

    `node[path]` and the methods take a dotted path, in which `0` is a list's first member. A key
    in camelCase also finds its snake_case, as SDKs dump it. What is absent or null reads as
    nothing, and a value of another type raises BadInputError.
    """

    __slots__ = ("path", "place")

    def __init__(self, value: Any, place: str, path: str = "") -> None:
        self.place, self.path = place, path
        if not isinstance(value, dict):
            raise self._wrong("", "an object")
        self.update(value)

    def __missing__(self, path: str) -> Any:
        value: Any = self
        for key, snake_case in _steps(path):
            if isinstance(value, dict):
                value = value.get(key if key in value else snake_case)
            elif key == "0" and isinstance(value, list):
                value = value[0] if value else None
            else:
                raise self._wrong(path, "inside an object")
            if value is None:
                break
        return value

    def need(self, path: str) -> str:
        """Return a name or an id, which may be written as a number and must be there."""
        value = self._typed(path, (str, int, float), "text")
        if value in (None, ""):
            raise self.fault(f"{self._at(path)} is missing")
        return str(value)

    def text(self, path: str) -> Any:
        """Return a string, or None."""
        return self._typed(path, str, "text")

    def flag(self, path: str) -> Any:
        """Return a bool, or None."""
        return self._typed(path, bool, "true or false")

    def number(self, path: str) -> float | None:
        """Return a finite number, or None."""
        return finite(self._typed(path, (int, float), "a number"))

    def listed(self, path: str) -> list[Any]:
        """Return a list, which may be empty."""
        return self._typed(path, list, "a list") or []

    def child(self, path: str) -> "Node":
        """Return an object, which may be empty."""
        return Node(self._typed(path, dict, "an object") or {}, self.place, self._at(path))

    def children(self, path: str) -> list["Node"]:
        """Return the objects in a list."""
        members = enumerate(self.listed(path))
        return [Node(v, self.place, f"{self._at(path)}[{n}]") for n, v in members if v is not None]

    def named(self, path: str) -> dict[str, "Node"]:
        """Return the objects in an object, by key."""
        holder = self.child(path)
        return {name: holder.child(name) for name in holder}

    def fault(self, cause: str, *values: str) -> BadInputError:
        """Return an error at this place. `values` are what its cause quotes from the file."""
        return BadInputError(f"{self.place}: {cause}", values=values)

    def _typed(self, path: str, kind: Any, wanted: str) -> Any:
        value = self[path]
        if value is None or isinstance(value, kind):
            return value
        raise self._wrong(path, wanted)

    def _at(self, path: str) -> str:
        return f"{self.path}.{path}".strip(".")

    def _wrong(self, path: str, wanted: str) -> BadInputError:
        name = one_line(self._at(path), 80) or "the record"
        return self.fault(f"{name} should be {wanted}; {DAMAGED}")


@lru_cache(maxsize=512)
def _steps(path: str) -> list[tuple[str, str]]:
    """Return each key of a dotted path, as it is and in snake_case."""
    return [(key, re.sub("([A-Z])", r"_\1", key).lower()) for key in path.split(".")]


def finite(value: Any) -> float | None:
    """Return a JSON number or boolean as a float; None for NaN, infinity and all else."""
    return float(value) if isinstance(value, (int, float)) and -1e300 < value < 1e300 else None


def single(value: Any) -> Any:
    """Return the member of a list of one, and any other value as it is."""
    return value[0] if isinstance(value, list) and len(value) == 1 else value


def first_of(value: Any) -> Any:
    """Return the first member of a list that has one, and any other value as it is."""
    return value[0] if isinstance(value, list) and value else value


def sum_of(counts: Iterable[float | None]) -> float | None:
    """Return the sum of the counts that are known; None if none is."""
    known = [count for count in counts if count is not None]
    return sum(known) if known else None


def has_keys(value: Any, *keys: str) -> bool:
    """Return whether a value is an object with all of these keys."""
    return isinstance(value, dict) and value.keys() >= set(keys)


def nodes(source: Source) -> Iterator[Node]:
    """Yield each line of JSON Lines, each member of an array, or else the one document."""
    name = source.name
    if source.first_record is not None:
        for number, line in source.lines():
            yield Node(parse_json(line, name, number), f"{name}:{number}")
    elif isinstance(source.json_document, list):
        yield from Node({"": source.json_document}, name).children("")
    else:
        yield Node(source.json_document, name)


def records_in(source: Source, key: str, nested: Collection[str]) -> tuple[list[Node], list[Node]]:
    """Return an API's pages, and the records that they list under `key`.

    A bare record is its own page. In a table of text, the `nested` columns hold objects.
    """
    document = source.json_document
    is_page = has_keys(document, key) and not document.keys() & {"columns", "schema"}
    is_listed = is_page or source.is_json_lines or isinstance(document, list)
    pages = list(nodes(source) if is_listed else _table_rows(source, nested))
    return pages, [
        each for page in pages for each in (page.children(key) if key in page else [page])
    ]


def _table_rows(source: Source, nested: Collection[str]) -> Iterator[Node]:
    """Yield each row of a table as an object, with its `nested` cells parsed."""
    for table in tables(source, Reading()):
        for row, number in enumerate(table.numbers):
            if table.format in ("json", "parquet") and table.original:  # which keep their objects
                record = table.original(number)
            else:
                record = {name: column[row] or None for name, column in table.columns.items()}
            yield _unpacked(Node(record, table.place(row)), nested)


def cell_nodes(table: Table, name: str) -> list[list[Node]]:
    """Return for each row the objects that its cell in a column lists."""
    return [
        _unpacked(Node({name: text}, table.place(row)), [name]).children(name)
        for row, text in enumerate(filled(table[name]))
    ]


def _unpacked(node: Node, names: Collection[str]) -> Node:
    """Return the node with these cells parsed. Raises BadInputError if one cannot be."""
    for name in names:
        cell = node[name]
        if isinstance(cell, str) and cell.startswith(("{", "[")):
            node[name] = parsed(cell)
            if node[name] is None:
                raise node.fault(
                    f"{name} is neither JSON nor Python data, and may have been cut short; "
                    "save the export as JSON Lines"
                )
    return node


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
    """Return the messages in what a model's API or SDK returned."""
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
