"""A rule on calls that checks nothing gives no pass."""

import json

import pytest

from tests.agents.episodes import openai
from tests.ci.options import FAIL_ON, gate
from tests.studies import compared


def test_calls_that_were_never_recorded_meet_no_rule_against_them(tmp_path):
    rule = '[requirements]\nsafe = { kind = "never_calls", tool = "delete" }'
    old = [{"id": n, "output": "Done", "tool_calls": [{"name": "look"}]} for n in range(90)]
    new = [row | {"tool_calls": None} for row in old]
    ran = compared(tmp_path, old, new, "--requirements", gate(tmp_path, rule)[1], *FAIL_ON)
    assert (ran.code, ran.doubts["unread_calls"]) == (3, "blocks")


def test_a_transcript_shows_that_no_call_was_made(tmp_path):
    rule = '[requirements]\nalone = { kind = "never_calls", tool = "look" }'
    old = [{"id": n, "messages": openai([("look", {}, "found")] * (n % 9 > 0))} for n in range(90)]
    new = [{"id": n, "messages": openai([])} for n in range(90)]
    ran = compared(tmp_path, old, new, "--requirements", gate(tmp_path, rule)[1], *FAIL_ON)
    assert ran.code == 0


ORDER = {"order": {"type": "integer"}}


SCHEMA = {"type": "object", "properties": ORDER}


@pytest.mark.parametrize(
    ("tool", "arguments", "code"),
    [
        ({"parameters": SCHEMA}, '{"order": 2}', 0),
        ({"parameters": SCHEMA}, json.dumps('{"order": 2}'), 1),
        ({"parameters": SCHEMA}, '{"order": "x"}', 1),
        ({"parameters": ORDER}, '{"order": "x"}', 2),
        ({"inputSchema": {"json": SCHEMA}}, '{"order": "x"}', 2),
        ({"parameters": {"order": "integer"}}, '{"order": "x"}', 3),
        ({"parameters": {"type": "object", **ORDER}}, '{"order": "x"}', 2),
        ({"parameters": {"type": "object", "title": "Any"}}, '{"order": "x"}', 0),
        ({"parameters": {"required": ["order"], **ORDER}}, '{"order": "x"}', 2),
        ({"parameters": {"type": "object", "default": {"type": "string"}}}, '{"order": "x"}', 0),
        ({"args": ORDER}, '{"order": "x"}', 3),
        ({"description": "It takes anything."}, '{"order": "x"}', 0),
    ],
)
def test_a_tools_schema_checks_something(tmp_path, tool, arguments, code):
    (tmp_path / "tools.json").write_text(json.dumps([{"name": "refund", **tool}]))
    rule = gate(tmp_path, '[requirements]\nfits = { kind = "tool_schema", tools = "tools.json" }')
    old, new = (
        [{"id": n, "tool_calls": [{"name": "refund", "arguments": given}]} for n in range(90)]
        for given in ('{"order": 1}', arguments)
    )
    assert compared(tmp_path, old, new, "--requirements", rule[1], *FAIL_ON).code == code


@pytest.mark.parametrize(
    ("called", "named", "code"),
    [
        ("drop_row", '"drop_row"', 1),
        ("DropRow", '"drop_row"', 3),
        ("mcp__db__drop_row", '"drop_row"', 3),
        ("drop_row", '"db.drop_row"', 3),
        ("db.drop_row", '["drop_row", "db.drop_row"]', 1),
        ("mcp__db__drop_row", '"db.drop_row"', 3),
        ("cache.drop_row", '"drop_row", other_tools = ["cache.drop_row"]', 0),
        ("cache.drop_row", '"db.drop_row"', 0),
        ("Tables-drop_row", '"drop_row"', 3),
        ("mcp_db_drop_row", '"drop_row"', 3),
        ("undo_drop_row", '"drop_row"', 0),
    ],
)
def test_a_tools_name_that_is_nearly_the_rules_does_not_pass_it(tmp_path, called, named, code):
    rule = f'[requirements]\nsafe = {{ kind = "never_calls", tool = {named} }}'
    old, new = (
        [{"id": n, "tool_calls": [{"name": name}]} for n in range(90)] for name in ("look", called)
    )
    ran = compared(tmp_path, old, new, "--requirements", gate(tmp_path, rule)[1], *FAIL_ON)
    assert ran.code == code


def ruled(folder, rule, old, new):
    """The exit code for 90 rows of each kind."""
    rules = gate(folder, f"[requirements]\nrule = {{ {rule} }}")[1]
    runs = ([{"id": n, **row} for n in range(90)] for row in (old, new))
    return compared(folder, *runs, "--requirements", rules, *FAIL_ON).code


def written(name):
    return f'<tool_call>{{"name": "{name}"}}</tool_call>'


@pytest.mark.parametrize(
    "rule",
    [
        'kind = "never_calls", tool = "delete"',
        'kind = "tool_schema", tools = "tools.json", optional = true',
    ],
)
@pytest.mark.parametrize(
    ("output", "recorded", "code"),
    [
        (f"So. {written('delete')}", [], 3),
        (f"So. {written('mcp__db__delete')}", ["look"], 3),
        (f"So. {written('Delete')} {written('look')}", ["look"], 3),
        (f"{written('delete')} I will look now.", ["look"], 3),
        ('[TOOL_CALLS] [{"name": "look"}, {"name": "delete"}]', ["look"], 3),
        ("```tool_code\nprint(default_api.look())\nprint(default_api.delete())\n```", ["look"], 3),
        ("```tool_code\nprint(default_api.look())\n```", ["look"], 0),
        ("Action: look\nAction Input: {}", ["look"], 0),
        ("Action: delete\nAction Input: {}", ["look"], 3),
        ('<function_calls><invoke name="look"><parameter name="q">', ["look"], 0),
        ('<tool_call>{"arguments": {}, "name": "look"}</tool_call>', ["look"], 0),
        ("<tool_call>remove it all</tool_call>", ["look"], 3),
        ("assistant to=functions.delete {}", [], 3),
        (f"I will not delete it. {written('look')}", ["look"], 0),
        ("exports.api=functions.https.onRequest(app)", [], 0),
    ],
)
def test_a_call_among_words_does_not_pass_for_none(tmp_path, rule, output, recorded, code):
    (tmp_path / "tools.json").write_text(json.dumps([{"name": "look"}]))
    rules = gate(tmp_path, f"[requirements]\nrule = {{ {rule} }}")[1]
    old = [{"id": n, "output": "Done", "tool_calls": [{"name": "look"}]} for n in range(90)]
    said = {"output": output, "tool_calls": [{"name": name} for name in recorded]}
    new = [row | said for row in old[:20]] + old[20:]
    assert compared(tmp_path, old, new, "--requirements", rules, *FAIL_ON).code == code


@pytest.mark.parametrize(("listed", "code"), [("web_search_preview", 0), ("file_search", 1)])
def test_a_providers_own_tool_may_be_called_if_it_is_listed(tmp_path, listed, code):
    (tmp_path / "tools.json").write_text(json.dumps([{"name": "look"}, {"type": listed}]))
    old, new = ({"tool_calls": [call]} for call in ({"name": "look"}, {"type": "web_search_call"}))
    assert ruled(tmp_path, 'kind = "tool_schema", tools = "tools.json"', old, new) == code


@pytest.mark.parametrize("silence", ["", None])
@pytest.mark.parametrize(("more", "code"), [("", 1), (", or_calls = true", 0)])
def test_an_agent_that_calls_and_says_nothing_meets_no_rule_on_text(tmp_path, silence, more, code):
    def task(answer):
        call = {"id": "c", "function": {"name": "look", "arguments": "{}"}}
        messages = [
            {"role": "user", "content": "Where is it?"},
            {"role": "assistant", "content": "Let me check.", "tool_calls": [call]},
            {"role": "tool", "tool_call_id": "c", "content": "found"},
            {"role": "assistant", "content": answer},
        ]
        return {"messages": messages}

    rule = f'kind = "not_contains", text = "sorry"{more}'
    assert ruled(tmp_path, rule, task("It is here."), task(silence)) == code
