"""The parts of a valid schema that check nothing: circles, and whatever its draft ignores."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from graphlib import CycleError, TopologicalSorter
from typing import Any

import jsonschema_rs

from requal_tui.requirements.schemas.keywords import (
    CONSTRAINTS,
    DEFINITIONS,
    INNER_VALUE,
    REFERENCES,
    SAME_VALUE,
    draft_address,
    near_miss,
    subschemas,
    with_known_dialect,
)
from requal_tui.text import one_line

DRAFTS = ("draft-04", "draft-06", "draft-07", "draft/2019-09", "draft/2020-12")
_READ_BY = {
    **dict.fromkeys(("const", "contains", "propertyNames"), DRAFTS[1:]),
    **dict.fromkeys(("if", "then", "else"), DRAFTS[2:]),
    **dict.fromkeys(("contentEncoding", "contentMediaType"), DRAFTS[1:3]),
    **dict.fromkeys(("dependentRequired", "dependentSchemas"), DRAFTS[3:]),
    **dict.fromkeys(("unevaluatedProperties", "unevaluatedItems"), DRAFTS[3:]),
    **dict.fromkeys(("minContains", "maxContains"), DRAFTS[3:]),
    **dict.fromkeys(("prefixItems", "$dynamicRef"), DRAFTS[4:]),
    "additionalItems": DRAFTS[:4],
    "$recursiveRef": DRAFTS[3:4],
}
_READ_BY_NONE = (
    *("divisibleBy", "disallow", "extends", "contentSchema", "nullable"),
    *("formatMinimum", "formatMaximum", "formatExclusiveMinimum", "formatExclusiveMaximum"),
)
_NEEDS = {
    "if": ("then", "else"),
    **dict.fromkeys(("then", "else"), ("if",)),
    **dict.fromkeys(("minContains", "maxContains"), ("contains",)),
}
_ONLY_FOR = {
    keyword: kind
    for kind, keywords in {
        "string": ("minLength", "maxLength", "pattern"),
        "number": ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
        "array": ("items", "prefixItems", "contains", "minItems", "maxItems", "uniqueItems"),
        "object": ("properties", "patternProperties", "required", "minProperties", "maxProperties"),
    }.items()
    for keyword in keywords
}
# OpenAPI's hints that every value of their type meets.
_HINTS = {"string": ("password", "binary"), "number": ("float", "double")}
_FITS_NO_FORMAT = "( {\\"

_Target = tuple[str, str]
"""A base URI, and a reference from there."""


class Audit:
    """Visits every part of a schema, and all that it refers to."""

    def __init__(self, resolver: Any, *, formats: bool) -> None:
        self._formats = formats
        self.ignored: dict[str, str] = {}
        """Each thing that is ignored, with its remedy."""
        self._leads_to: dict[_Target, set[_Target]] = {}
        """The references that each target follows without moving into the value."""
        self._pending = [("#", resolver, DRAFTS[-1])]
        while self._pending:
            self._follow(*self._pending.pop())

    @property
    def circle(self) -> str | None:
        """A reference that comes back to itself on the same value."""
        try:
            TopologicalSorter(self._leads_to).prepare()
        except CycleError as error:
            return one_line(min(reference for _, reference in error.args[1]), 80)
        return None

    def _follow(self, reference: str, resolver: Any, draft: str) -> None:
        if (key := (resolver.base_uri, reference)) in self._leads_to:
            return
        leads_to = self._leads_to[key] = set()
        if target := _lookup(resolver, reference):
            root = _lookup(target.resolver, "#") or target
            self._visit(target.contents, target.resolver, _draft(root.contents, draft), leads_to)

    def _visit(self, schema: Any, resolver: Any, draft: str, leads_to: set[_Target]) -> None:
        if not isinstance(schema, dict):
            return
        draft = _draft(schema, draft)
        self.ignored.update(_ignored_keywords(schema, draft))
        self.ignored.update(_ignored_beside_reference(schema, resolver, draft))
        if self._formats:
            self.ignored.update(_ignored_format(schema, draft))
        for keyword in REFERENCES:
            if isinstance(reference := schema.get(keyword), str):
                leads_to.add((resolver.base_uri, reference))
                self._pending.append((reference, resolver, draft))
        for keywords, found in ((SAME_VALUE, leads_to), ((*INNER_VALUE, *DEFINITIONS), set())):
            for part in subschemas(schema, keywords):
                self._visit(part, _within(part, resolver, draft), draft, found)


def _lookup(resolver: Any, reference: str) -> Any:
    with suppress(jsonschema_rs.ReferencingError, ValueError):
        return resolver.lookup(reference)
    return None


def _within(schema: Any, resolver: Any, draft: str) -> Any:
    """A part with an id of its own is the base of the references inside it."""
    name = schema.get("id" if draft == DRAFTS[0] else "$id") if isinstance(schema, dict) else None
    target = _lookup(resolver, name) if isinstance(name, str) else None
    return target.resolver if target else resolver


def _draft(schema: Any, outer: str) -> str:
    named = str(with_known_dialect(schema).get("$schema")) if isinstance(schema, dict) else ""
    return next((draft for draft in DRAFTS if draft in named), outer)


def _types(schema: dict[str, Any]) -> list[str]:
    """The types that it allows, with integers as numbers; none if it does not say."""
    named = schema.get("type", [])
    listed = named if isinstance(named, list) else [named]
    return ["number" if name == "integer" else str(name) for name in listed]


def _ignored_keywords(schema: dict[str, Any], draft: str) -> Iterator[tuple[str, str]]:
    types = _types(schema)
    for key, value in schema.items():
        if key in _READ_BY_NONE and value is not False:
            yield f'JSON Schema ignores "{key}"', "say it with standard keywords, or remove it"
        elif draft not in _READ_BY.get(key, DRAFTS):
            remedy = f'set "$schema" to "{draft_address(_READ_BY[key][-1])}", or remove it'
            yield f'{draft} ignores "{key}"', remedy
        elif key in _NEEDS and schema.keys().isdisjoint(_NEEDS[key]):
            yield f'"{key}" is ignored without "{_NEEDS[key][0]}"', "add that, or remove it"
        elif key == "additionalItems" and not isinstance(schema.get("items"), list):
            if value is not True and "items" not in schema:
                yield f'"{key}" is ignored unless "items" is a list', 'use "items" in its place'
        elif key in _ONLY_FOR and types and _ONLY_FOR[key] not in types and value not in ({}, []):
            remedy = f"it is for {_ONLY_FOR[key]}s, so replace or remove it"
            yield f'"{key}" is ignored for the type {" or ".join(types)}', remedy
        elif meant := near_miss(key):
            yield f'"{one_line(key, 40)}" is not a keyword', f'did you mean "{meant}"?'


def _ignored_beside_reference(
    schema: dict[str, Any], resolver: Any, draft: str
) -> Iterator[tuple[str, str]]:
    if draft not in DRAFTS[:3] or not isinstance(schema.get("$ref"), str):
        return
    target = _lookup(resolver, schema["$ref"])
    said = target.contents if target and isinstance(target.contents, dict) else {}
    for key, value in schema.items():
        if key in CONSTRAINTS and key != "$ref" and (key, value) not in said.items():
            yield f'{draft} ignores "{key}" beside "$ref"', 'put the "$ref" inside an "allOf"'


def _ignored_format(schema: dict[str, Any], draft: str) -> Iterator[tuple[str, str]]:
    name, types = schema.get("format"), _types(schema)
    if not isinstance(name, str) or any(name in _HINTS.get(kind, ()) for kind in types):
        return
    shown = f'the format "{one_line(name, 40)}"'
    if not _checks_format(DRAFTS[-1], name):
        remedy = "correct it, use a pattern or limits in its place, or set formats = false"
        yield f"JSON Schema ignores {shown}", remedy
    elif not _checks_format(draft, name):
        yield f"{draft} ignores {shown}", f'set "$schema" to "{draft_address(DRAFTS[-1])}"'
    elif types and "string" not in types:
        yield f"{shown} is ignored for the type {' or '.join(types)}", "remove it"


@cache
def _checks_format(draft: str, name: str) -> bool:
    schema = {"$schema": draft_address(draft), "format": name}
    return not jsonschema_rs.validator_for(schema, validate_formats=True).is_valid(_FITS_NO_FORMAT)
