"""Nested records as flat rows of text, and what has been learned of their keys."""

import json
import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

import polars as pl

from requal_tui.runs import limits
from requal_tui.runs.spellings import CHECK_GROUPS, ENVELOPES, SCORE_GROUPS, VALUES, bare


@dataclass(slots=True)
class Node:
    """One key in the tree of all the keys that the records have."""

    path: str
    whole: bool = False
    """An object here is kept as JSON text."""
    opened: bool = True
    """An object here is taken apart into fields."""
    holds_checks: bool = False
    has_nested_text: bool = False
    """Some record had a list here, or an object that is kept whole."""
    children: dict[str, "Node"] = field(default_factory=dict)
    """In the order in which the records have them."""


class Shape:
    """Flattens records, and learns their keys. Objects at `whole_paths` stay JSON text."""

    def __init__(self, name: str, whole_paths: Iterable[str] = ()) -> None:
        self.name = name
        self.root = Node("")
        self.paths: dict[str, None] = {}
        self.crowded: set[str] = set()
        self.revision = 0
        """Goes up whenever a record shows something new."""
        self._whole_paths = {bare(path) for path in whole_paths}

    def flatten(self, record: dict[str, Any]) -> dict[str, str | None]:
        row: dict[str, str | None] = {}
        self._flatten(record, self.root, row, 1)
        if not row.keys() <= self.paths.keys():
            self.paths |= dict.fromkeys(row)
            if len(self.paths) > limits.MAX_FIELDS:
                raise limits.too_wide(self.name)
        return row

    def columns(self, records: Iterable[dict[str, Any]]) -> dict[str, pl.Series]:
        rows = [self.flatten(record) for record in records]
        return {path: strings([row.get(path) for row in rows]) for path in self.paths}

    def _flatten(
        self, record: dict[str, Any], parent: Node, row: dict[str, str | None], depth: int
    ) -> None:
        if depth > limits.MAX_NESTING:
            raise limits.too_deep(self.name)
        before = None
        for key, value in record.items():
            node = parent.children.get(key) or self._add(parent, key, before)
            if node is None:
                return
            before = key
            if type(value) is str:  # most values, and much the quickest test
                row[node.path] = value
                continue
            if not isinstance(value, (dict, list)):
                row[node.path] = spell(value)
                continue
            if node.holds_checks and isinstance(value, list):
                value = _by_name(value)
            opened = node.opened and isinstance(value, dict)
            if node.whole or not opened:
                row[node.path] = self._json(value, depth)
            if opened:
                self._flatten(value, node, row, depth + 1)
            elif not node.has_nested_text:
                node.has_nested_text = True
                self.revision += 1

    def _add(self, parent: Node, key: str, before: str | None) -> Node | None:
        """A new child of `parent`, or None if it has no room for one."""
        self.revision += 1
        top = parent is self.root
        if len(parent.children) >= (limits.MAX_FIELDS if top else limits.MAX_KEYS):
            if top:
                raise limits.too_wide(self.name)
            if parent.holds_checks:
                raise limits.too_many_checks(self.name)
            self.crowded.add(parent.path)
            parent.opened, parent.children = False, {}
            return None
        word = bare(key)
        path = _encodable(key.strip() if top else f"{parent.path}.{key.strip()}")
        node = Node(path, holds_checks=top and word in CHECK_GROUPS | SCORE_GROUPS)
        if not parent.holds_checks and (word in VALUES or bare(path) in self._whole_paths):
            node.whole, node.opened = True, top and word in ENVELOPES
        siblings = list(parent.children.items())
        siblings.insert(0 if before is None else [*parent.children].index(before) + 1, (key, node))
        parent.children = dict(siblings)
        return node

    def _json(self, value: Any, depth: int) -> str:
        try:
            text = json.dumps(value, ensure_ascii=False, default=str)
        except RecursionError:
            raise limits.too_deep(self.name) from None
        room = limits.MAX_NESTING - depth
        if text.count("[") + text.count("{") > room and _deeper_than(value, room):
            raise limits.too_deep(self.name)
        return text


def _deeper_than(value: Any, levels: int) -> bool:
    if not isinstance(value, dict | list):
        return False
    inner = value.values() if isinstance(value, dict) else value
    return levels == 0 or any(_deeper_than(item, levels - 1) for item in inner)


def _by_name(checks: list[Any]) -> Any:
    """[{"name": "schema", "passed": true}] as {"schema": {"passed": true}}."""
    named: dict[str, Any] = {}
    for check in checks:
        if not isinstance(check, dict) or not isinstance(check.get("name"), str):
            return checks
        name, copies = check["name"], 1
        while name in named:
            copies += 1
            name = f"{check['name']}_{copies}"
        named[name] = {key: value for key, value in check.items() if key != "name"}
    return named


def spell(value: Any) -> str | None:
    """A single value as text: 7.0 is "7", there is no exponent, and NaN is nothing.

    >>> [spell(v) for v in (7.0, 1e-7, True, float("nan"))]
    ['7', '0.0000001', 'true', None]
    """
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float):
        if math.isnan(value):
            return None
        text = repr(value)
        return format(Decimal(text), "f") if "e" in text else text.removesuffix(".0")
    return str(value)


def strings(texts: list[str | None]) -> pl.Series:
    try:
        return pl.Series(texts, dtype=pl.String)
    except UnicodeEncodeError:
        return pl.Series([text and _encodable(text) for text in texts], dtype=pl.String)


def _encodable(text: str) -> str:
    """Half of an emoji, left where an output was cut off, becomes the replacement character."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
