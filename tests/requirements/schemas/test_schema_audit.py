import json

import pytest

from requal_tui.doubts import Fate
from requal_tui.requirements import assess
from tests.requirements.building import frame, load, verdicts, write

TABLE = {"kind": "schema", "schema": "s.json"}
DRAFT_4 = {"$schema": "http://json-schema.org/draft-04/schema#"}
DRAFT_7 = {"$schema": "http://json-schema.org/draft-07/schema#"}
A, B = {"$ref": "#/$defs/a"}, {"$ref": "#/$defs/b"}
TEXT = {"definitions": {"t": {"type": "string"}}}


def questions(folder, schema, table=TABLE):
    write(folder, "s.json", schema)
    write(folder, "back.json", {"allOf": [{"$ref": "s.json#/$defs/a"}]})
    write(folder, "old.json", DRAFT_4 | {"const": 1})
    _, doubts = assess([load(table, folder)], frame(["{}"]))
    return [doubt.cause for doubt in doubts if doubt.fate is Fate.ASKS]


@pytest.mark.parametrize(
    ("schema", "cause"),
    [
        ({"$ref": "#"}, "circle"),
        (A | {"$defs": {"a": {"not": A}}}, "circle"),
        ({"properties": {"x": A}, "$defs": {"a": B, "b": A}}, "circle"),
        ({"items": A, "$defs": {"a": {"anyOf": [{"type": "null"}, A]}}}, "circle"),
        ({"properties": {"x": {"$ref": "#/properties/x"}}}, "circle"),
        ({"type": "object", "$defs": {"a": A}}, "circle"),
        ({"items": A, "$defs": {"a": {"$ref": "back.json"}}}, "circle"),
        ({"items": {"$anchor": "x", "$ref": "#x"}}, "circle"),
        ({"items": {"$dynamicAnchor": "x", "$dynamicRef": "#x"}}, "circle"),
        ({"items": {"$id": "app://x/y", "items": A, "$defs": {"a": A}}}, "circle"),
        ({"items": {"$ref": "#/parts/a"}, "parts": {"a": {"$ref": "#/parts/a"}}}, "circle"),
        ({"items": {"$ref": "#/parts/a"}, "parts": {"a": {"requried": []}}}, "not a keyword"),
        ({"items": {"requried": ["a"]}}, '"requried" is not a keyword'),
        ({"items": {"format": "datetime"}}, 'ignores the format "datetime"'),
        ({"type": "integer", "format": "date"}, "ignored for the type number"),
        (DRAFT_7 | {"items": {"format": "uuid"}}, 'draft-07 ignores the format "uuid"'),
        (DRAFT_4 | {"items": {"const": 1}}, 'draft-04 ignores "const"'),
        ({"items": {"$ref": "old.json"}}, 'draft-04 ignores "const"'),
        (DRAFT_7 | {"prefixItems": [{"type": "null"}]}, 'ignores "prefixItems"'),
        (DRAFT_7 | {"unevaluatedProperties": False}, 'ignores "unevaluatedProperties"'),
        (DRAFT_7 | TEXT | {"items": {"$ref": "#/definitions/t", "minLength": 1}}, "beside"),
        ({"prefixItems": [{}], "additionalItems": False}, 'ignores "additionalItems"'),
        ({"then": {"type": "null"}}, 'without "if"'),
        ({"type": "array", "maxLength": 3}, "ignored for the type array"),
        ({"format": "date", "formatMinimum": "2020-01-01"}, 'ignores "formatMinimum"'),
    ],
)
def test_a_part_that_checks_nothing_asks(tmp_path, schema, cause):
    [found] = questions(tmp_path, schema)
    assert cause in found


@pytest.mark.parametrize(
    "schema",
    [
        {"properties": {"children": {"items": {"$ref": "#"}}}},
        {"allOf": [A, B], "$defs": {"a": B, "b": {"items": A}}},
        {"properties": {"format": {"const": {"format": "x"}}, "if": {"x-note": 1}}},
        {"items": {"type": ["number", "null"], "format": "double", "minimum": 0}},
        {"format": "uuid", "examples": [{"$ref": "#"}]},
        DRAFT_7 | TEXT | {"items": {"$ref": "#/definitions/t", "type": "string", "title": "T"}},
    ],
)
def test_a_sound_schema_asks_nothing(tmp_path, schema):
    assert questions(tmp_path, schema) == []


def test_formats_that_are_switched_off_ask_nothing(tmp_path):
    assert questions(tmp_path, {"format": "datetime"}, TABLE | {"formats": False}) == []


def test_a_tools_schema_is_audited_too(tmp_path):
    tools = [{"name": "pay", "parameters": {"properties": {"x": A}, "$defs": {"a": A}}}]
    [found] = questions(tmp_path, tools, {"kind": "tool_schema", "tools": "s.json"})
    assert "circle" in found


@pytest.mark.parametrize(
    ("pattern", "fits", "misfits"),
    [
        (r"^(?!-)\p{L}+$", ["Zoë", "名"], ["-a", "a1", "a\n"]),
        (r"^(?!0)[\d$]\d$", ["12", "$1"], ["01", "1\u0662", "12\n"]),
        (r"^(?<x>[\p{Lu}])\k<x>\u{21}", ["ÉÉ!"], ["ÉE!", "éé!"]),
    ],
)
def test_a_pattern_that_backtracks_is_still_ecma(tmp_path, pattern, fits, misfits):
    write(tmp_path, "s.json", {"pattern": pattern})
    found = verdicts(TABLE, list(map(json.dumps, fits + misfits)), tmp_path)
    assert found == [True] * len(fits) + [False] * len(misfits)
