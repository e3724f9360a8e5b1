import json

import pytest

from requal_tui.errors import BadInputError
from tests.requirements.building import load, verdicts

DATE = r"^\d{4}-\d{2}-\d{2}$"


def nested(levels):
    return "[" * levels + "]" * levels


@pytest.mark.parametrize(
    ("table", "passing", "failing"),
    [
        (
            {"kind": "json"},
            [' {"a": 1}\n', "null", "0", '"x"', nested(200), json.dumps([[1]] * 300)],
            [
                "NaN",
                "[-Infinity]",
                "{} x",
                "```json\n{}\n```",
                "{'a': 1}",
                "[1,]",
                "01",
                "",
                '"\t"',
            ],
        ),
        ({"kind": "json"}, ["[]"], [nested(201), nested(100_000), "1e999", "{}{}"]),
        ({"kind": "json", "field": "a[1].b"}, ['{"a": [0, {"b": null}]}'], ['{"a": [0]}', "[]"]),
        (
            {"kind": "json", "extract": r"(?s)```json(.*?)```"},
            ["So:\n```json\n{}\n```"],
            ["{}", "```json\n{\n```"],
        ),
        ({"kind": "starts_with", "text": "{"}, [" \n{", "{x"], ["Sure: {", ""]),
        ({"kind": "starts_with", "text": ["{", "a.c"], "ignore_case": True}, ["A.C"], ["abc"]),
        ({"kind": "ends_with", "text": "}"}, ["{}\n\n"], ["}\nDone"]),
        ({"kind": "contains", "text": ["a b", "#c"]}, ["#c a b"], ["a b", "#c A B"]),
        ({"kind": "not_contains", "text": ["```", "sorry"]}, ["``", "Sorry"], ["a```", "sorry"]),
        (
            {"kind": "not_contains", "text": "x", "field": "a"},
            ['{"a": "y", "b": "x"}'],
            ['{"a": "x"}', '{"b": "y"}', '{"a": null}', "y"],
        ),
        (
            {"kind": "regex", "field": "date", "pattern": DATE},
            ['{"date": "2026-11-03"}'],
            ['{"date": "03.11.2026"}', '{"date": "2026-11-03"} ok', '["date"]'],
        ),
        (
            {"kind": "regex", "field": "n.-1", "pattern": r"^\d{23}$"},
            ['{"n": [1, 12345678901234567890123]}'],
            ['{"n": []}'],
        ),
        ({"kind": "regex", "pattern": r"(?<!no )yes"}, ["oh yes"], ["no yes"]),
        ({"kind": "not_regex", "pattern": r"\d", "extract": "<(.*)>"}, ["1<a>"], ["<1>", "a"]),
        (
            {"kind": "count", "pattern": "(?m)^## ", "equals": 2},
            ["## a\n## b"],
            ["## a ## b", "## a\n## b\n## c"],
        ),
        ({"kind": "count", "pattern": "a", "equals": 0}, ["b"], ["a"]),
        ({"kind": "count", "pattern": "a", "min": 1, "max": 2}, ["a", "aa"], ["b", "aaa"]),
        ({"kind": "length", "max": 2}, ["日本", " ab\n"], ["abc"]),
        ({"kind": "length", "unit": "words", "min": 2}, ["a\nb", "a b c"], [" one "]),
    ],
)
def test_each_kind_passes_and_fails_what_it_should(table, passing, failing):
    found = verdicts(table, [*passing, *failing, None])
    assert found == [True] * len(passing) + [False] * (len(failing) + 1)


@pytest.mark.parametrize(
    ("keys", "output", "expected", "verdict"),
    [
        ({}, " yes\n", "yes ", True),
        ({}, "Yes", "yes", False),
        ({"ignore_case": True}, "Yes", "yES", True),
        ({}, "007", "7", False),
        ({}, "yes", None, None),
        ({}, " ", " ", None),
        ({}, None, "yes", False),
        ({}, '{"b": [1.0], "a": 2}', '{"a":2,"b":[1]}', True),
        ({}, '{"a": true}', '{"a": 1}', False),
        ({}, "[0]", "[false]", False),
        ({}, "[1, 2]", "[2, 1]", False),
        ({}, '{"a": 1, "b": null}', '{"a": 1}', False),
        ({}, "[123456789012345678901234567890]", "[123456789012345678901234567891]", False),
        ({"ignore_case": True}, '{"a": "X"}', '{"a": "x"}', True),
        ({}, "[Yes]", "[Yes]", True),
        ({}, "a", '["a", "b"]', False),
        ({"any_of": True}, "b", '["a", "b"]', True),
        ({"any_of": True}, "4", '["four", 4]', True),
        ({"any_of": True}, '["a", "b"]', '["a", "b"]', False),
        ({"any_of": True}, "a", "a", True),
        ({"any_of": True}, "a", "[]", None),
        ({"extract": r"\[(\w+)\]", "ignore_case": True}, "[No], or [Yes]", "no", True),
        ({"extract": r"\[(\w+)\]"}, "no", "no", False),
        ({"extract": r"is (.*)"}, "It is [1.0]", "[1]", True),
        ({"field": "a"}, '{"a": 1.0, "b": 1}', '{"a": 1, "b": 2}', True),
        ({"field": "a"}, '{"a": "1"}', '{"a": 1}', False),
        ({"field": "a"}, '{"a": null}', '{"a": null}', True),
        ({"field": "a"}, "{}", '{"a": null}', False),
        ({"field": "a"}, '{"a": 1}', '{"b": 1}', None),
        ({"field": "a"}, '{"a": "yes"}', "yes", True),
        ({"field": "a"}, '{"a": 12.50}', "12.5", True),
        ({"field": "a"}, '{"a": true}', "1", False),
        ({"field": "a"}, '{"a": [1]}', "[1]", True),
        ({"field": "a"}, "yes", "yes", False),
        ({"field": "a", "any_of": True}, '{"a": "y"}', '{"a": ["x", "y"]}', True),
        ({"field": "a", "any_of": True}, '{"a": "y"}', '[{"a": "x"}, {"a": "y"}]', True),
        ({"field": "a", "extract": r"\d+"}, '{"a": "EUR 12"}', '{"a": 12}', True),
    ],
)
def test_equals_expected_grades_a_row_the_same_whatever_its_neighbours(
    keys, output, expected, verdict
):
    table = {"kind": "equals_expected", **keys}
    assert verdicts(table, [output], expected=[expected]) == [verdict]
    assert verdicts(table, [output, "{}"], expected=[expected, "{}"])[0] is verdict


def test_a_run_without_the_needed_role_says_what_to_map():
    with pytest.raises(BadInputError, match=r"requal.toml: requirements.r: .*--column expected="):
        verdicts({"kind": "equals_expected"}, ["a"])


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"kind": "regex", "pattern": "("}, r"r\.pattern: .*not a valid pattern"),
        ({"kind": "json", "extract": "["}, r"r\.extract: .*not a valid pattern"),
        ({"kind": "json", "field": "a..b"}, r"r\.field: .*not a path"),
        ({"kind": "count", "pattern": "a"}, "r: sets no limit"),
        ({"kind": "length", "min": 0}, "r: sets no limit"),
        ({"kind": "length", "min": 3, "max": 2}, "r: min is 3 and max is 2"),
        ({"kind": "length", "equals": 3, "max": 4}, "r: has equals as well"),
    ],
)
def test_an_unusable_key_is_named(table, message):
    with pytest.raises(BadInputError, match=rf"^requal.toml: requirements\.{message}"):
        load(table)


def test_results_keep_their_rows_however_many_there_are():
    numbers = range(20_000)
    outputs = [json.dumps({"a": "yes" if n % 3 else "no"}) for n in numbers]
    # No row of the first 10,000 is in scope, and then every other one is.
    languages = ["de" if n >= 10_000 and n % 2 else "fr" for n in numbers]
    table = {"kind": "contains", "field": "a", "text": "yes", "only": {"language": "de"}}
    found = verdicts(table, outputs, **{"fields.language": languages})
    assert found == [n % 3 > 0 if n >= 10_000 and n % 2 else None for n in numbers]
