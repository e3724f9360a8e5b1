"""The fast validators against plain Python ones, on seeded random outputs."""

import json
import random
import re

import jsonschema
import pytest

from requal_tui.requirements import diagnose
from tests.requirements.building import frame, load, score, write

SECRET = "Zq"
WORDS = [
    "a",
    "A b",
    "## x",
    "\n## y",
    "é",
    "日本",
    "```",
    '"',
    "\\",
    " ",
    "2026-11-03",
    "7",
    SECRET,
]
KEYS = ["a", "b", "date", SECRET]
DAMAGE = ["", ",", "}", "]", '"', "NaN", " x", "```", "\n", "-", "0", "e", "\t", "Sure: ", "{"]
MISSING = object()


def random_value(rng, levels=3):
    roll = rng.random()
    if levels and roll < 0.45:
        return {key: random_value(rng, levels - 1) for key in rng.sample(KEYS, rng.randint(0, 3))}
    if levels and roll < 0.6:
        return [random_value(rng, levels - 1) for _ in range(rng.randint(0, 3))]
    if roll < 0.85:
        return "".join(rng.choices(WORDS, k=rng.randint(0, 3)))
    return rng.choice([None, True, False, 0, 1, 1.0, -2.5, 10**25])


def random_output(rng, value):
    text = json.dumps(value, ensure_ascii=rng.random() < 0.5, indent=rng.choice([None, 1]))
    if rng.random() < 0.3:
        at = rng.choice([0, len(text), rng.randint(0, len(text))])
        text = text[:at] + rng.choice(DAMAGE) + text[at + rng.choice([0, 1, 99]) :]
    return text


RNG = random.Random(7)
VALUES = [random_value(RNG) for _ in range(1_500)]
OUTPUTS = [random_output(RNG, value) for value in VALUES]
EXPECTED = [
    RNG.choice([text, text.replace("true", "1"), text.replace("1.0", "1"), '{"a": "a"}'])
    for text in (json.dumps(value, sort_keys=True) for value in VALUES)
]
ROWS = frame(OUTPUTS, expected=EXPECTED)


def strict(text):
    def finite(number):
        if abs(value := float(number)) < float("inf"):
            return value
        raise ValueError(number)

    try:
        return json.loads(text, parse_constant=finite, parse_float=finite)
    except ValueError:
        return MISSING


def field_a(text):
    value = strict(text)
    if not isinstance(value, dict) or value.get("a") is None:
        return None
    compact = json.dumps(value["a"], separators=(",", ":"), ensure_ascii=False)
    return value["a"] if isinstance(value["a"], str) else compact


def extracted(text):
    match = re.search(r': "([^"]*)"', text)
    return match and match[1]


def typed(value):
    if isinstance(value, dict):
        return {key: typed(inner) for key, inner in value.items()}
    return (
        [typed(v) for v in value] if isinstance(value, list) else (isinstance(value, bool), value)
    )


def check(requirement, wanted):
    scored = score([requirement], ROWS)["r"]
    assert scored.to_list() == wanted
    assert {True, False} <= set(wanted)
    failed = ROWS.filter(~scored)
    for output, failure in zip(failed["output"], diagnose(requirement, failed), strict=True):
        assert failure.public not in ("", "other"), output
        assert SECRET.lower() not in failure.public.lower()
        assert failure.span is None or 0 <= failure.span[0] <= failure.span[1] <= len(output)


@pytest.mark.parametrize(
    ("part", "subject"),
    [({}, str), ({"field": "a"}, field_a), ({"extract": r': "([^"]*)"'}, extracted)],
)
@pytest.mark.parametrize(
    ("table", "plain"),
    [
        ({"kind": "starts_with", "text": ["{", "a"]}, lambda t: t.lstrip()[:1] in ("{", "a")),
        ({"kind": "ends_with", "text": ["}", "b"]}, lambda t: t.rstrip().endswith(("}", "b"))),
        ({"kind": "contains", "text": "a B", "ignore_case": True}, lambda t: "a b" in t.lower()),
        ({"kind": "not_contains", "text": "```"}, lambda t: "```" not in t),
        ({"kind": "regex", "pattern": r"\d\d$|é"}, lambda t: bool(re.search(r"\d\d$|é", t))),
        ({"kind": "not_regex", "pattern": r"#(?= x)"}, lambda t: not re.search(r"#(?= x)", t)),
        ({"kind": "count", "pattern": "## ", "equals": 1}, lambda t: t.count("## ") == 1),
        ({"kind": "length", "min": 2, "max": 9}, lambda t: 2 <= len(t.strip()) <= 9),
        ({"kind": "length", "unit": "words", "max": 2}, lambda t: len(t.split()) <= 2),
    ],
)
def test_text_kinds_agree_with_plain_python(table, plain, part, subject):
    texts = map(subject, OUTPUTS)
    check(load(table | part), [text is not None and plain(text) for text in texts])


def test_json_agrees_with_the_standard_library():
    check(load({"kind": "json"}), [strict(text) is not MISSING for text in OUTPUTS])


def test_equals_expected_agrees_with_plain_python():
    def plain(output, expected):
        if isinstance(strict(expected), dict | list):
            return typed(strict(output)) == typed(strict(expected))
        return output.strip() == expected

    check(load({"kind": "equals_expected"}), list(map(plain, OUTPUTS, EXPECTED)))


@pytest.mark.parametrize(
    "schema",
    [
        {"type": "object", "required": ["a"], "properties": {"date": {"pattern": "^[0-9]{4}-"}}},
        {"properties": {"a": {"type": "integer"}, "b": True}, "additionalProperties": False},
        {"additionalProperties": {"enum": [1, None, "a"]}, "items": {"const": 0}, "minLength": 2},
        {"anyOf": [{"type": "string"}, {"type": "object", "additionalProperties": {"$ref": "#"}}]},
        {"oneOf": [{"maxProperties": 1}, {"required": ["b"]}], "propertyNames": {"maxLength": 1}},
        {
            "uniqueItems": True,
            "contains": {"minimum": 1},
            "not": {"pattern": "^(?!a)", "type": "string"},
        },
        {
            "if": {"required": ["a"]},
            "then": {"properties": {"a": {}}},
            "unevaluatedProperties": False,
        },
        {"additionalProperties": False, "prefixItems": [{}], "items": False},
        {"dependentRequired": {"a": ["b"]}, "patternProperties": {"^Z": {"maxLength": 1}}},
    ],
)
def test_schemas_agree_with_jsonschema(tmp_path, schema):
    write(tmp_path, "s.json", schema)
    is_valid = jsonschema.Draft202012Validator(schema).is_valid
    wanted = [value is not MISSING and is_valid(value) for value in map(strict, OUTPUTS)]
    check(load({"kind": "schema", "schema": "s.json"}, tmp_path), wanted)
