"""JSON Schema's keywords, and the parts of a valid schema that check nothing.

A validator skips what it does not know, so a slip would pass outputs.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from difflib import get_close_matches
from functools import cache
from graphlib import CycleError, TopologicalSorter
from typing import Any

import jsonschema_rs

from requal_tui.requirements.requirement import as_list
from requal_tui.text import one_line

REFERENCES = ("$ref", "$dynamicRef", "$recursiveRef")
_SAME_VALUE = (
    "allOf",
    "anyOf",
    "oneOf",
    "not",
    "if",
    "then",
    "else",
    "dependentSchemas",
    "dependencies",
)
"""The keywords whose schemas apply to the value itself."""
_INNER_VALUE = (
    "properties",
    "patternProperties",
    "additionalProperties",
    "unevaluatedProperties",
    "propertyNames",
    "items",
    "prefixItems",
    "additionalItems",
    "unevaluatedItems",
    "contains",
)
_DEFINITIONS = ("$defs", "definitions")
_BY_NAME = ("properties", "patternProperties", "dependentSchemas", "dependencies", *_DEFINITIONS)
_ONLY_FOR = {
    "string": ("minLength", "maxLength", "pattern"),
    "number": ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
    "array": ("items", "prefixItems", "contains", "minItems", "maxItems", "uniqueItems"),
    "object": ("properties", "patternProperties", "required", "minProperties", "maxProperties"),
}
_TYPE_OF = {keyword: kind for kind in _ONLY_FOR for keyword in _ONLY_FOR[kind]}
CONSTRAINTS = {
    *(*REFERENCES, *_SAME_VALUE, *_INNER_VALUE, *_TYPE_OF),
    *("type", "enum", "const", "dependentRequired", "format", "minContains", "maxContains"),
}
_INSTANCES = ("default", "example", "examples")
"""The annotations that hold a value, which may be anything."""
_EXTENSIONS = r"x-.*|format(?:Exclusive)?M(?:in|ax)imum|.*(?:Order|Ordering|Names)"

_DRAFTS = ("draft-04", "draft-06", "draft-07", "draft/2019-09", "draft/2020-12")
_DIALECT = r"https?://json-schema\.org/(?:(draft-0[467]|draft/20\d\d-\d\d)/)?schema#?"
_READ_ONLY_BY = {
    _DRAFTS[1:]: ("const", "contains", "propertyNames"),
    _DRAFTS[2:]: ("if", "then", "else"),
    _DRAFTS[3:]: (
        "dependentRequired",
        "dependentSchemas",
        "unevaluatedProperties",
        "unevaluatedItems",
        "minContains",
        "maxContains",
    ),
    _DRAFTS[4:]: ("prefixItems", "$dynamicRef"),
    _DRAFTS[1:3]: ("contentEncoding", "contentMediaType"),
    _DRAFTS[:4]: ("additionalItems",),
    _DRAFTS[3:4]: ("$recursiveRef",),
}
_READ_BY_NONE = (
    "divisibleBy",
    "disallow",
    "extends",
    "contentSchema",
    "nullable",
    "formatMinimum",
    "formatMaximum",
    "formatExclusiveMinimum",
    "formatExclusiveMaximum",
)
_NEEDS = {
    "if": ["then", "else"],
    "then": ["if"],
    "else": ["if"],
    "minContains": ["contains"],
    "maxContains": ["contains"],
}
_HINTS = {"password": "string", "binary": "string", "float": "number", "double": "number"}
"""OpenAPI's formats that every value of their type meets."""
_FITS_NO_FORMAT = "( {\\"

_Target = tuple[str, str]
"""A base URI, and a reference from there."""


def with_known_dialect(schema: Any) -> Any:
    """Return the schema with its `$schema` spelled the one way that names a draft."""
    draft = _draft_named(schema)
    return schema | {"$schema": _address(draft)} if draft else schema


def _draft_named(schema: Any) -> str | None:
    """Return the draft that a schema's `$schema` names, or None."""
    match = isinstance(schema, dict) and re.fullmatch(_DIALECT, str(schema.get("$schema")))
    return match[1] or _DRAFTS[-1] if match else None


def _address(draft: str) -> str:
    scheme = "http" if draft.startswith("draft-") else "https"
    return f"{scheme}://json-schema.org/{draft}/schema"


class Audit:
    """Visits every part of a schema, and all that it refers to."""

    def __init__(self, resolver: Any, *, formats: bool) -> None:
        self._formats = formats
        self.ignored: dict[str, str] = {}
        """Each thing that is ignored, with its remedy."""
        self._in_place = defaultdict[_Target, set[_Target]](set)
        """The references that each target follows without moving into the value."""
        self._anywhere: dict[_Target, list[_Target]] = {}
        """All the references inside each target."""
        self._has_alternatives = False
        self._pending = [("#", resolver, _DRAFTS[-1])]
        while self._pending:
            self._follow(*self._pending.pop())
        self.circle = min((reference for _, reference in _cycle(self._in_place)), default=None)
        """A reference that comes back to itself on the same value, if there is one."""

    @property
    def branching(self) -> int:
        """About how many times over a recursive schema's alternatives visit each level."""
        if not self._has_alternatives or not _cycle(self._anywhere):
            return 1
        return max(max(Counter(each).values(), default=1) for each in self._anywhere.values())

    def _follow(self, reference: str, resolver: Any, draft: str) -> None:
        self._target = resolver.base_uri, reference
        if self._target in self._anywhere:
            return
        self._anywhere[self._target] = []
        if found := _lookup(resolver, reference):
            root = _lookup(found.resolver, "#") or found
            draft = _draft_named(root.contents) or draft
            self._visit(found.contents, found.resolver, draft, in_place=True)

    def _visit(self, schema: Any, resolver: Any, draft: str, *, in_place: bool) -> None:
        if not isinstance(schema, dict):
            return
        draft = _draft_named(schema) or draft
        self._has_alternatives |= "anyOf" in schema or "oneOf" in schema
        self.ignored.update(_ignored_keywords(schema, draft))
        self.ignored.update(_ignored_beside_reference(schema, resolver, draft))
        if self._formats:
            self.ignored.update(_ignored_format(schema, draft))
        for keyword, value in schema.items():
            if keyword in REFERENCES and isinstance(value, str):
                target = resolver.base_uri, value
                self._anywhere[self._target].append(target)
                if in_place:
                    self._in_place[self._target].add(target)
                self._pending.append((value, resolver, draft))
            elif keyword in _SAME_VALUE + _INNER_VALUE + _DEFINITIONS:
                is_named = keyword in _BY_NAME and isinstance(value, dict)
                for part in value.values() if is_named else as_list(value):
                    within = _within(part, resolver, draft)
                    self._visit(part, within, draft, in_place=in_place and keyword in _SAME_VALUE)


def _cycle(graph: Mapping[_Target, Any]) -> Any:
    """Return the targets that lie on some circle, or an empty list if there is no circle."""
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        return error.args[1]
    return []


def _lookup(resolver: Any, reference: Any) -> Any:
    """Return what a reference points to, or None if it points nowhere."""
    with suppress(jsonschema_rs.ReferencingError, ValueError, TypeError):
        return resolver.lookup(reference)
    return None


def _within(schema: Any, resolver: Any, draft: str) -> Any:
    """Return the resolver for a part's references. A part with its own id is their base."""
    key = "id" if draft == _DRAFTS[0] else "$id"
    target = isinstance(schema, dict) and _lookup(resolver, schema.get(key))
    return target.resolver if target else resolver


def _types(schema: dict[str, Any]) -> str:
    """Return the types that a schema allows, in words, or "". An integer counts as a number."""
    return " or ".join(map(str, as_list(schema.get("type", [])))).replace("integer", "number")


def _ignored_keywords(schema: dict[str, Any], draft: str) -> Iterator[tuple[str, str]]:
    """Yield the cause and the remedy for each of a schema's keys that checks nothing."""
    types = _types(schema)
    for key, value in schema.items():
        readers = next((each for each in _READ_ONLY_BY if key in _READ_ONLY_BY[each]), _DRAFTS)
        if key in _READ_BY_NONE and value is not False:
            yield f'JSON Schema ignores "{key}"', "say it with standard keywords, or remove it"
        elif draft not in readers:
            remedy = f'set "$schema" to "{_address(readers[-1])}", or remove it'
            yield f'{draft} ignores "{key}"', remedy
        elif key in _NEEDS and schema.keys().isdisjoint(_NEEDS[key]):
            yield f'"{key}" is ignored without "{_NEEDS[key][0]}"', "add that, or remove it"
        elif key == "additionalItems" and value is not True and "items" not in schema:
            yield f'"{key}" is ignored unless "items" is a list', 'use "items" in its place'
        elif types and _TYPE_OF.get(key, "") not in types and value not in ({}, []):
            remedy = f"it is for {_TYPE_OF[key]}s, so replace or remove it"
            yield f'"{key}" is ignored for the type {types}', remedy
        elif "properties" not in schema and _is_property(key, value):
            yield f'"{one_line(key, 40)}" is not a keyword', 'put it under "properties"'
        elif meant := _near_miss(key):
            yield f'"{one_line(key, 40)}" is not a keyword', f'did you mean "{meant}"?'


def _is_property(key: str, value: Any) -> bool:
    """Whether a key that is no keyword holds what looks like a property's schema."""
    is_typed = isinstance(value, dict) and _types(value) in (*_ONLY_FOR, "boolean")
    is_known = key in CONSTRAINTS or key in _INSTANCES or re.fullmatch(_EXTENSIONS, key)
    return is_typed and not is_known


@cache
def _near_miss(key: str) -> str | None:
    """Return the keyword that an unknown key was probably meant to be, or None."""
    if key in CONSTRAINTS or re.fullmatch(_EXTENSIONS, key):
        return None
    by_folded = {keyword.lower(): keyword for keyword in CONSTRAINTS}
    near = get_close_matches(key.lower(), by_folded, cutoff=0.85)
    return by_folded[near[0]] if near else None


def _ignored_beside_reference(
    schema: dict[str, Any], resolver: Any, draft: str
) -> Iterator[tuple[str, str]]:
    """Yield the cause and the remedy for each keyword that an old draft skips beside a `$ref`."""
    target = draft in _DRAFTS[:3] and _lookup(resolver, schema.get("$ref"))
    if not target:
        return
    said = target.contents if isinstance(target.contents, dict) else {}
    for key, value in schema.items():
        if key in CONSTRAINTS and key != "$ref" and (key, value) not in said.items():
            yield f'{draft} ignores "{key}" beside "$ref"', 'put the "$ref" inside an "allOf"'


def _ignored_format(schema: dict[str, Any], draft: str) -> Iterator[tuple[str, str]]:
    """Yield the cause and the remedy if a schema's `format` checks nothing."""
    name, types = schema.get("format"), _types(schema)
    if not isinstance(name, str) or (name in _HINTS and _HINTS[name] in types):
        return
    shown = f'the format "{one_line(name, 40)}"'
    if not _checks_format(_DRAFTS[-1], name):
        remedy = "correct it, use a pattern or limits in its place, or set formats = false"
        yield f"JSON Schema ignores {shown}", remedy
    elif not _checks_format(draft, name):
        yield f"{draft} ignores {shown}", f'set "$schema" to "{_address(_DRAFTS[-1])}"'
    elif types and "string" not in types:
        yield f"{shown} is ignored for the type {types}", "remove it"


@cache
def _checks_format(draft: str, name: str) -> bool:
    """Return whether the validator checks this format under this draft."""
    schema = {"$schema": _address(draft), "format": name}
    return not jsonschema_rs.is_valid(schema, _FITS_NO_FORMAT, validate_formats=True)
