import json

import pytest

from requal_tui.errors import BadInputError
from requal_tui.runs import matching
from tests.requirements.building import load, verdicts, why, write

TABLE = {"kind": "schema", "schema": "s.json"}
INVOICE = {
    "type": "object",
    "required": ["total"],
    "additionalProperties": False,
    "properties": {
        "total": {"type": "number", "minimum": 0},
        "date": {"anyOf": [{"type": "string", "format": "date"}, {"type": "null"}]},
        "lines": {"items": {"properties": {"qty": {"type": "integer"}}}},
        "notes": {"additionalProperties": {"enum": ["a"]}},
    },
}


@pytest.mark.parametrize(
    ("output", "reason", "signature", "public", "marked"),
    [
        ("{}", 'required "total" is missing', 'required "total" is missing', None, None),
        (
            '{"total": 1, "lines": [{"qty": 1}, {"qty": "2"}]}',
            'lines[1].qty: "2" is not of type integer',
            "lines[].qty: type string, not integer",
            None,
            '"2"',
        ),
        ('{"total": -1}', "total: -1 is less than the minimum of 0", "total: minimum", None, "-1"),
        (
            '{"total": 1, "date": "03.11.2026"}',
            'date: "03.11.2026" is not a "date"',
            "date: format, DD.MM.YYYY",
            None,
            '"03.11.2026"',
        ),
        (
            '{"total": 1, "Ada": 2}',
            'unexpected field "Ada"',
            'unexpected field "Ada"',
            "unexpected field",
            "2",
        ),
        ('{"total": 1, "notes": {"Ada": "b"}}', "notes.Ada: ", "notes.*: enum", None, '"b"'),
        ('{"total": 1', "not JSON", "truncated JSON", None, "1"),
    ],
)
def test_a_violation_is_located(tmp_path, output, reason, signature, public, marked):
    write(tmp_path, "s.json", INVOICE)
    found = why(TABLE, output, tmp_path)
    assert found["reason"].startswith(reason)
    assert (found["signature"], found["marked"]) == (signature, marked)
    assert found["public_signature"] == (public or signature)


def test_formats_can_be_left_unchecked(tmp_path):
    write(tmp_path, "s.json", {"format": "date"})
    assert verdicts(TABLE, ['"x"'], tmp_path) == [False]
    assert verdicts(TABLE | {"formats": False}, ['"x"'], tmp_path) == [True]


@pytest.mark.parametrize(
    "schema",
    [
        {"type": "json_schema", "json_schema": {"name": "n", "schema": {"required": ["a"]}}},
        {"name": "n", "strict": True, "schema": {"required": ["a"]}},
        {"$schema": "https://json-schema.org/draft-07/schema", "dependencies": {"b": ["a"]}},
        {"$schema": "http://json-schema.org/schema#", "required": ["a"], "x-items": 1},
        '\ufeff{"required": ["a"]}\r\n',
    ],
)
def test_a_schema_is_read_as_people_save_it(tmp_path, schema):
    write(tmp_path, "s.json", schema)
    assert verdicts(TABLE, ['{"a": 1, "b": 1}', '{"b": 1}'], tmp_path) == [True, False]


@pytest.mark.parametrize(
    ("schema", "message"),
    [
        (None, "s.json: no such file"),
        ('{\n"type": }', "s.json:2: not JSON"),
        ([1], "not a JSON Schema"),
        ({"type": "strng"}, "not a valid JSON Schema at type"),
        ({"pattern": "("}, "not a valid"),
        ({"vendor": "Acme"}, "anything would pass"),
        ({"$ref": "#/$defs/none"}, "not a valid JSON Schema"),
        ({"$ref": "gone.json"}, "gone.json: no such file"),
    ],
)
def test_an_unusable_schema_is_refused_on_load(tmp_path, schema, message):
    if schema is not None:
        write(tmp_path, "s.json", schema)
    with pytest.raises(BadInputError, match=rf"^requal.toml: requirements.r.schema: .*{message}"):
        load(TABLE, tmp_path)


@pytest.mark.parametrize("own_id", [{}, {"$id": "app://schemas/v1/s.json"}])
def test_referenced_files_are_followed_listed_and_pinned(tmp_path, own_id):
    def study(name, least):
        folder = tmp_path / name
        write(folder, "s.json", {**own_id, "items": {"$ref": "parts/a%20b.json#/$defs/n"}})
        write(folder, "parts/a b.json", {"$defs": {"n": {"$ref": "n.json"}}})
        write(folder, "parts/n.json", least)
        return load(TABLE, folder)

    first = study("first", '{"type": "number", "minimum": 1}')
    assert verdicts(TABLE, ["[1]", "[0]"], tmp_path / "first") == [True, False]
    assert [path.name for path in first.files] == ["s.json", "a b.json", "n.json"]
    assert study("moved", '{\r\n "minimum": 1.0,\r\n "type": "number"}').pinned == first.pinned
    assert study("looser", '{"type": "number", "minimum": 0}').pinned != first.pinned


def test_a_reference_never_leaves_the_folder(tmp_path):
    outside = write(tmp_path, "outside.json", {"type": "string"})
    folder = tmp_path / "study"
    folder.mkdir()
    (folder / "link.json").symlink_to(outside)
    for reference in (
        "../outside.json",
        "..%2Foutside.json",
        "link.json",
        outside.as_uri(),
        "urn:x:y",
    ):
        write(folder, "s.json", {"$ref": reference})
        with pytest.raises(BadInputError, match="outside the study's folder"):
            load(TABLE, folder)


def test_nested_repeats_and_look_arounds_in_a_pattern_are_decided(tmp_path):
    write(tmp_path, "s.json", {"prefixItems": [{"pattern": "^(a+)+$"}, {"pattern": "^(?!0)."}]})
    outputs = ['["aa", "1"]', json.dumps(["a" * 60 + "b"]), '["a", "0"]']
    assert verdicts(TABLE, outputs, tmp_path) == [True, False, False]
    assert why(TABLE, outputs[2], tmp_path)["reason"] == '[1]: "0" does not match ^(?!0).'


def test_a_pattern_that_backtracks_for_ever_is_an_error_and_not_a_verdict(tmp_path, monkeypatch):
    monkeypatch.setattr(matching, "PATTERN_SECONDS", 0.05)
    write(tmp_path, "s.json", {"not": {"pattern": r"^(?=a)(a|aa)+\1$"}})
    with pytest.raises(BadInputError, match=r"requirements\.r: .*backtracks"):
        verdicts(TABLE, [json.dumps("a" * 80 + "b")], tmp_path)


def test_a_deep_output_under_a_recursive_schema_is_scored_and_explained(tmp_path):
    branch = {"items": {"$ref": "#"}}
    write(tmp_path, "s.json", {"type": "array", "anyOf": [branch, branch | {"minItems": 1}]})
    assert verdicts(TABLE, ["[" * 200 + "]" * 200], tmp_path) == [True]
    assert "too deep" in why(TABLE, "[" * 199 + "1" + "]" * 199, tmp_path)["reason"]
    assert why(TABLE, "[[1]]", tmp_path)["signature"] == "anyOf"


def test_many_recursive_alternatives_are_explained_only_near_the_top(tmp_path):
    node = {"$ref": "#"}
    kinds = [{"properties": {"op": {"const": n}, "left": node, "right": node}} for n in range(10)]
    write(tmp_path, "s.json", {"type": "object", "anyOf": kinds})
    assert why(TABLE, '{"op": 11}', tmp_path)["signature"] == "anyOf"
    assert "too deep" in why(TABLE, '{"op": 0, "left": ' * 9 + "1" + "}" * 9, tmp_path)["reason"]
