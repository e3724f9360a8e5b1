"""JSON Schema's keywords. A validator ignores unknown ones, so a slip would pass outputs."""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from typing import Any

from requal_tui.runs.matching.unicode_form import composed, composed_pattern, composed_value

REFERENCES = ("$ref", "$dynamicRef", "$recursiveRef")
SAME_VALUE = (
    *("allOf", "anyOf", "oneOf", "not", "if", "then", "else"),
    *("dependentSchemas", "dependencies"),
)
INNER_VALUE = (
    *("properties", "patternProperties", "additionalProperties", "unevaluatedProperties"),
    *("propertyNames", "items", "prefixItems", "additionalItems", "unevaluatedItems", "contains"),
)
DEFINITIONS = ("$defs", "definitions")
_BY_NAME = ("properties", "patternProperties", "dependentSchemas", "dependencies", *DEFINITIONS)
CONSTRAINTS = (
    *(*REFERENCES, *SAME_VALUE, *INNER_VALUE),
    *("type", "enum", "const", "required", "dependentRequired", "pattern", "format", "multipleOf"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "minLength", "maxLength"),
    *("minItems", "maxItems", "uniqueItems", "minContains", "maxContains"),
    *("minProperties", "maxProperties"),
)
_BY_FOLDED = {keyword.lower(): keyword for keyword in CONSTRAINTS}
_EXTENSIONS = re.compile(r"x-.*|format(?:Exclusive)?M(?:in|ax)imum|.*(?:Order|Ordering|Names)")
_DIALECT = re.compile(r"https?://json-schema\.org/(?:(draft-0[467]|draft/20\d\d-\d\d)/)?schema#?")


def subschemas(schema: dict[str, Any], keywords: tuple[str, ...]) -> Iterator[Any]:
    for keyword in keywords:
        part = schema.get(keyword)
        if isinstance(part, list):
            yield from part
        elif isinstance(part, dict):
            yield from part.values() if keyword in _BY_NAME else [part]


def has_constraint(schema: dict[str, Any]) -> bool:
    return any(key in CONSTRAINTS for key in schema)


def near_miss(key: str) -> str | None:
    """The keyword that an unknown key was probably meant to be."""
    if key in CONSTRAINTS or _EXTENSIONS.fullmatch(key):
        return None
    near = get_close_matches(key.lower(), _BY_FOLDED, n=1, cutoff=0.85)
    return _BY_FOLDED[near[0]] if near else None


def composed_schema(schema: Any) -> Any:
    """The schema with its names, constants and patterns in NFC, like the values that it checks."""
    if isinstance(schema, list):
        return list(map(composed_schema, schema))
    if not isinstance(schema, dict):
        return composed_value(schema)
    result: dict[str, Any] = {}
    for key, value in schema.items():
        if key in REFERENCES and isinstance(value, str):
            file, mark, pointer = value.partition("#")  # a file's name stays as the disk has it
            result[key] = file + mark + composed(pointer)
        elif key == "pattern" and isinstance(value, str):
            result[key] = composed_pattern(value)
        elif key == "patternProperties" and isinstance(value, dict):
            result[key] = {composed_pattern(k): composed_schema(v) for k, v in value.items()}
        else:
            result[composed(key)] = composed_schema(value)
    return result


def with_known_dialect(schema: Any) -> Any:
    """The schema with its `$schema` spelled the one way that names a draft."""
    named = schema.get("$schema") if isinstance(schema, dict) else None
    if not isinstance(named, str) or not (match := _DIALECT.fullmatch(named)):
        return schema
    return schema | {"$schema": draft_address(match[1] or "draft/2020-12")}


def draft_address(draft: str) -> str:
    return f"http{'' if draft.startswith('draft-') else 's'}://json-schema.org/{draft}/schema"
