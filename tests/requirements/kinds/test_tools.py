import json

import polars as pl
import pytest

from requal_tui.errors import BadInputError
from requal_tui.requirements import assess
from requal_tui.runs.steps import tool_calls
from tests.requirements.building import frame, load, score, verdicts, why, write

TABLE = {"kind": "tool_schema", "tools": "t.json"}
SUM = {"type": "object", "required": ["sum"], "properties": {"sum": {"type": "number"}}}
LISTINGS = [
    [{"type": "function", "function": {"name": "pay", "parameters": SUM}}],
    [{"type": "function", "name": "pay", "parameters": SUM}, {"type": "web_search"}],
    {"tools": [{"name": "pay", "description": "Pays.", "input_schema": SUM}]},
]


def call(name="pay", **arguments):
    return {"name": name, "arguments": arguments}


@pytest.mark.parametrize("listing", LISTINGS)
def test_each_form_of_tool_list_means_the_same(tmp_path, listing):
    write(tmp_path, "t.json", LISTINGS[0])
    pinned = load(TABLE, tmp_path).pinned
    write(tmp_path, "t.json", listing)
    calls = [json.dumps([call(sum=1)]), json.dumps([call(sum=1), call(sum="1")])]
    assert verdicts(TABLE, [None, None], tmp_path, tool_calls=calls) == [True, False]
    assert load(TABLE, tmp_path).pinned == pinned


@pytest.mark.parametrize(
    "output",
    [
        call(sum=1),
        [{"function": {"name": "pay", "arguments": '{"sum": 1}'}}],
        [
            {"type": "text", "text": "Paying."},
            {"type": "tool_use", "name": "pay", "input": {"sum": 1}},
        ],
        {"role": "assistant", "tool_calls": [{"function": "pay", "arguments": {"sum": 1}}]},
    ],
)
def test_an_output_that_is_a_call_stands_in_for_recorded_calls(tmp_path, output):
    write(tmp_path, "t.json", LISTINGS[0])
    assert verdicts(TABLE, [json.dumps(output)], tmp_path) == [True]


@pytest.mark.parametrize(
    ("calls", "signature", "public"),
    [
        (None, "no call", "no call"),
        ([call("wire")], 'unknown tool "wire"', "unknown tool"),
        ([{"name": "pay", "arguments": '{"sum": 1'}], "pay: arguments are not JSON", None),
        ([{"name": "pay", "arguments": [1]}], "pay: arguments are not an object", None),
        ([call(sum="1")], "pay: sum: type string, not number", None),
    ],
)
def test_an_invalid_call_says_how(tmp_path, calls, signature, public):
    write(tmp_path, "t.json", LISTINGS[0])
    found = why(TABLE, "Done.", tmp_path, tool_calls=calls and json.dumps(calls))
    assert (found["signature"], found["public_signature"]) == (signature, public or signature)


@pytest.mark.parametrize(
    ("listing", "message"),
    [
        ([], "holds no tool"),
        (SUM, "has no name"),
        ([{"name": "a"}, {"name": "a"}], "listed twice"),
        ([{"name": "a", "paramters": SUM}], 'goes in "parameters"'),
        ([{"name": "a", "parameters": {"type": "dict"}}], 'in the tool "a"'),
    ],
)
def test_an_unusable_tool_list_is_refused(tmp_path, listing, message):
    write(tmp_path, "t.json", listing)
    with pytest.raises(BadInputError, match=message):
        load(TABLE, tmp_path)


def test_calls_need_no_output_column_but_one_of_the_two_is_needed(tmp_path):
    write(tmp_path, "t.json", LISTINGS[0])
    rows = pl.DataFrame({"id": ["a"], "tool_calls": [json.dumps([call(sum=1)])]})
    assert score([load(TABLE, tmp_path)], rows)["r"].to_list() == [True]
    with pytest.raises(BadInputError, match="--column tool_calls="):
        score([load(TABLE, tmp_path)], rows.select("id"))


@pytest.mark.parametrize(
    ("keys", "calls", "expected", "outcome"),
    [
        ({}, [call(sum=1.0)], call(sum=1), True),
        ({}, [call(sum=True)], call(sum=1), "pay: sum differs"),
        ({}, [call()], call(sum=1), "pay: sum is missing"),
        ({"arguments": False}, [call(sum=2)], call(sum=1), True),
        ({}, [call(sum=2)], ["pay"], True),
        ({}, [call("wire")], "pay", 'expected "pay", called "wire"'),
        ({}, [call("a"), call("b")], [call("b"), call("a")], "calls in another order"),
        ({"any_order": True}, [call("a"), call("b")], [call("b"), call("a")], True),
        ({"any_order": True}, [call("a"), call("a")], [call("a")], "too many calls"),
        ({}, None, [], True),
        ({}, [call()], [], "too many calls"),
        ({}, None, call(), "no call"),
        ({}, [call()], {"total": 1}, None),
    ],
)
def test_tool_call_compares_with_the_expected_calls(keys, calls, expected, outcome):
    table, calls = {"kind": "tool_call", **keys}, calls and json.dumps(calls)
    expected = expected if isinstance(expected, str) else json.dumps(expected)
    if isinstance(outcome, str):
        assert why(table, "Done.", tool_calls=calls, expected=expected)["signature"] == outcome
    else:
        assert verdicts(table, ["Done."], tool_calls=[calls], expected=[expected]) == [outcome]


USE = {"type": "tool_use", "id": "t1", "name": "pay", "input": {"sum": 5}}
FUNCTION = {"name": "pay", "arguments": '{"sum": 5}'}


@pytest.mark.parametrize(
    "spelling",
    [
        [{"type": "text", "text": "Paying."}, USE],
        {"role": "assistant", "content": None, "tool_calls": [{"function": FUNCTION}]},
        {"tool": "pay", "args": {"sum": 5}},
        {"name": "pay", "params": {"sum": 5}},
        {"type": "message", "role": "assistant", "content": [{"type": "text"}, USE]},
        {"role": "assistant", "function_call": FUNCTION},
        {"type": "tool-call", "toolCallId": "c", "toolName": "pay", "input": {"sum": 5}},
        {"type": "ai", "content": "", "tool_calls": [{"name": "pay", "args": {"sum": 5}}]},
    ],
)
def test_a_call_reads_the_same_in_a_column_and_in_an_output(spelling):
    text, call = json.dumps(spelling), '{"name": "pay", "arguments": {"sum": 5}}'
    assert tool_calls(pl.Series([text])).item() == f"[{call}]"
    results, _ = assess([load({"kind": "tool_call"})], frame([text] * 2, expected=[call, "[]"]))
    assert results["r"].to_list() == [True, False]
