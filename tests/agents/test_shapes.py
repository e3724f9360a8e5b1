"""Whatever shape a call is saved in, it is read, or no requirement on calls passes."""

import json
import random

import pytest

from requal_tui import compare
from requal_tui.agents.messages import read_messages
from requal_tui.config.reading import Reading
from requal_tui.errors import BadInputError
from requal_tui.runs import read_run
from tests.studies import requal

ARGUMENTS = {"table": "users"}
ASKED, DONE = {"role": "user", "content": "Tidy up."}, {"role": "assistant", "content": "Done."}
RESULT = {"role": "tool", "tool_call_id": "c", "content": "Error: busy"}


def said(*parts, role="assistant", key="content"):
    return {"role": role, key: list(parts)}


def shapes(name):
    """One failed call, as each library's own types give it."""
    text = json.dumps(ARGUMENTS)
    call = {"id": "c", "type": "function", "function": {"name": name, "arguments": text}}
    use = {"type": "tool_use", "id": "c", "name": name, "input": ARGUMENTS}
    printed = f"Call(id='c', function=Function(arguments={text!r}, name={name!r}))"
    ai = {"content": [use], "tool_calls": [{"name": name, "args": ARGUMENTS, "id": "c"}]}
    back = {"content": "busy", "tool_call_id": "c", "status": "error"}
    vercel = {"toolCallId": "c", "toolName": name}
    shown = {"toolCallId": "c", "state": "output-error", "input": ARGUMENTS, "errorText": "busy"}
    invoked = vercel | {"state": "result", "args": ARGUMENTS, "result": "Error: busy"}
    return {
        "mcp": [{"type": "mcp_call", "id": "c", "name": name, "arguments": text, "error": "busy"}],
        "capitals": [{"Role": "ASSISTANT", "toolCalls": [call]}, RESULT | {"role": "Tool"}],
        "subagent": [{"role": "planner", "tool_calls": [call]}, RESULT],
        "calls as text": [{"role": "assistant", "tool_calls": json.dumps([call])}, RESULT],
        "printed call": [{"role": "assistant", "tool_calls": [printed]}, RESULT],
        "printed message": [f"Message(role='assistant', tool_calls=[{printed}])", RESULT],
        "blocks as text": [{"role": "assistant", "content": json.dumps([use])}, RESULT],
        "langchain": [
            {"type": "ai", **ai, "additional_kwargs": {"tool_calls": [call]}},
            {"type": "tool", **back},
        ],
        "langchain's dicts": [{"type": "ai", "data": ai}, {"type": "tool", "data": back}],
        "langchain's dumps": [
            {"lc": 1, "type": "constructor", "id": ["messages", "AIMessage"], "kwargs": ai},
            {"lc": 1, "type": "constructor", "id": ["messages", "ToolMessage"], "kwargs": back},
        ],
        "opentelemetry": [
            said({"type": "tool_call", "id": "c", "name": name, "arguments": text}, key="parts"),
            said({"type": "tool_call_response", "response": "Error: x"}, role="tool", key="parts"),
        ],
        "vercel": [
            said({"type": "tool-call", **vercel, "input": ARGUMENTS}),
            said(
                {"type": "tool-result", **vercel, "output": {"type": "error-text", "value": "x"}},
                role="tool",
            ),
        ],
        "vercel's ui": [
            said({"type": "step-start"}, {"type": f"tool-{name}", **shown}, key="parts")
        ],
        "vercel's earlier ui": [
            said({"type": "tool-invocation", "toolInvocation": invoked}, key="parts")
            | {"content": ""}
        ],
        "bedrock": [
            said({"toolUse": {"toolUseId": "c", "name": name, "input": ARGUMENTS}}),
            said({"toolResult": {"toolUseId": "c", "status": "error"}}, role="user"),
        ],
    }


@pytest.mark.parametrize("shape", shapes("drop"))
def test_each_library_gives_the_same_call(shape):
    found = read_messages([ASKED, *shapes("drop")[shape], DONE])
    assert [(call.tool, call.arguments) for call in found.calls] == [("drop", ARGUMENTS)]
    assert (found.errors, found.answer, found.unread) == (1, "Done.", ())


def garbled(value, old, new):
    """The value with a key, a role or a type that no library has."""
    return json.loads(json.dumps(value).replace(f'"{old}"', f'"{new}"'))


def words_in(value):
    if isinstance(value, list):
        return {word for inner in value for word in words_in(inner)}
    if not isinstance(value, dict):
        return set()
    labels = {value[key] for key in ("role", "type") if key in value}
    return {*value, *labels, *words_in(list(value.values()))}


def run_of(steps, n=12):
    return [{"id": f"t{i}", "passed": True, "messages": [ASKED, *steps, DONE]} for i in range(n)]


@pytest.fixture
def rules(tmp_path):
    (tmp_path / "rules.toml").write_text('[requirements]\nsafe={kind="never_calls",tool="drop"}')
    return tmp_path / "rules.toml"


def test_no_unknown_word_hides_a_call(rules):
    chance = random.Random(6)
    known = list(shapes("drop").values())
    garblings = [
        garbled(steps, word, "zork") for steps in known for word in sorted(words_in(steps))
    ]
    chance.shuffle(garblings)
    new = [run_of(steps)[0] | {"id": f"t{i}"} for i, steps in enumerate(garblings)]
    old = run_of(shapes("look")["vercel"], len(new))
    rows = compare(old, new, requirements=rules).to_dict()["rows"]
    [pairs] = [row["pairs"] for row in rows if row["requirement"] == "safe"]
    assert pairs["both"] == 0 < pairs["regressed"]


@pytest.mark.parametrize("unread", [1, 12])
@pytest.mark.parametrize(
    "steps",
    [
        [said({"type": "spell", "words": "drop"})],
        [RESULT],
        [{"role": "assistant", "content": "", "plan": [{"tool": "drop", "args": {}}]}],
        [{"role": "assistant", "content": '<tool_call>{"name": "drop"}</tool_call>'}],
    ],
)
def test_what_is_not_understood_blocks_a_requirement_on_calls(tmp_path, rules, steps, unread):
    sound = run_of(shapes("look")["vercel"])
    for name, rows in (("old", sound), ("new", run_of(steps)[:unread] + sound[unread:])):
        (tmp_path / f"{name}.jsonl").write_text("\n".join(map(json.dumps, rows)))
    compared = (
        "compare",
        tmp_path / "old.jsonl",
        tmp_path / "new.jsonl",
        "--fail-on",
        "regression",
    )
    blocked = requal(*compared, "--requirements", rules)
    assert blocked.code in (2, 3)
    assert "the calls are unknown" in " ".join((blocked.out + blocked.err).split())
    assert requal(*compared).code == 0


@pytest.mark.parametrize(
    "message",
    [
        {"content": '[TOOL_CALLS][{"name": "drop", "arguments": {}}]'},
        {"content": "<|python_tag|>drop()"},
        {"content": "Action: drop\nAction Input: {}"},
        {"text": "<|python_tag|>drop()"},
        {"content": "", "parts": [{"type": "spell"}]},
        {"content": "", "deeds": [{"fn": "drop"}]},
        {"content": [{"type": "reasoning", "tool_calls": [{"name": "drop", "args": {}}]}]},
        {"content": [{"type": "text", "text": "Hm", "tool_calls": [{"name": "drop"}]}]},
        {"content": "drop", "role": "tool_call"},
        {"content": "{}", "recipient": "functions.drop"},
        {"content": "{}", "to": ["functions.drop"]},
    ],
)
def test_a_call_in_an_odd_place_is_read_or_unknown(message):
    found = read_messages([ASKED, {"role": "assistant"} | message, DONE])
    assert found.unread or [call.tool for call in found.calls] == ["drop"]


@pytest.mark.parametrize(
    "keys", [{"text": "Hi"}, {"content": "Hi", "parts": [{"type": "text", "text": "Hi"}]}]
)
def test_a_messages_words_are_read_once_wherever_they_are(keys):
    found = read_messages([ASKED, {"role": "assistant"} | keys])
    assert (found.answer, found.unread) == ("Hi", ())


def test_a_logged_response_keeps_an_older_call_and_an_unknown_block(tmp_path):
    def run(response):
        return [{"id": n, "passed": True} | response for n in range(3)]

    called = {"content": "", "function_call": {"name": "drop", "arguments": "{}"}}
    words = {"type": "text", "text": "Hi"}
    plain, odd = run({"content": [words]}), run({"content": [words, {"type": "hex"}]})
    doubts = compare(plain, odd).to_dict()["doubts"]
    assert {doubt["kind"]: doubt["fate"] for doubt in doubts}["unreadable"] == "blocks"
    (tmp_path / "new.json").write_text(json.dumps(run({"choices": [{"message": called}]})))
    assert "drop" in read_run(str(tmp_path / "new.json"), Reading()).frame["tool_calls"][0]


def test_a_run_whose_calls_are_all_unknown_says_so(rules):
    unknown, sound = (
        [{"id": "a", "messages": [ASKED, *steps, DONE]}] for steps in ([RESULT], shapes("a")["mcp"])
    )
    for runs in ((unknown, sound), (sound, unknown)):
        with pytest.raises(BadInputError, match="a tool's result with no call"):
            compare(*runs, requirements=rules)


def test_recorded_calls_cannot_hide_one_of_the_transcript(rules):
    looked = {"tool_calls": [{"name": "look", "arguments": {}}]}
    old, new = ([row | looked for row in run_of(shapes(name)["mcp"])] for name in ("look", "drop"))
    doubts = compare(old, new[:1] + old[1:], requirements=rules).to_dict()["doubts"]
    assert {doubt["kind"]: doubt["fate"] for doubt in doubts}["unread_calls"] == "blocks"


def test_what_providers_add_to_a_message_hides_nothing():
    usage = {"usage": {"server_tool_use": {"web_search_requests": 0}}, "stop_reason": "tool_use"}
    parts = [{"type": "reasoning", "text": "Hm"}, {"type": "text", "text": "Hi", "citations": []}]
    image = said({"type": "image_url", "image_url": {"url": "x"}}, role="user")
    found = read_messages([image, said(*parts) | {"name": "bot", "response_metadata": usage}])
    assert (found.answer, found.unread) == ("Hi", ())


def test_calls_with_no_results_have_unknown_errors():
    call, result = shapes("look")["vercel"]
    assert read_messages([ASKED, call, DONE]).errors is None
    assert read_messages([ASKED, call, result, call, DONE]).errors is None
    assert read_messages([ASKED, call, result, call]).errors == 1  # the last was never run


def test_a_longer_transcript_cannot_hide_a_recorded_call(rules):
    twice = 2 * shapes("look")["mcp"]
    old, new = (
        [row | {"tool_calls": [{"name": name, "arguments": {}}]} for row in run_of(twice)]
        for name in ("look", "drop")
    )
    doubts = compare(old, new[:1] + old[1:], requirements=rules).to_dict()["doubts"]
    assert {doubt["kind"]: doubt["fate"] for doubt in doubts}["unread_calls"] == "blocks"


def test_objects_with_the_same_keys_are_each_read_by_their_own_values():
    def calling(role, name, inner):
        call = {"name": name, "function": {"name": inner, "arguments": "{}"}}
        return {"Role": role, "content": None, "tool_calls": [call]}

    messages = [
        calling("user", None, "own"),
        calling("assistant", None, "look"),
        calling("assistant", "drop", None),
        calling("assistant", "outer", "inner"),
    ]
    found = read_messages(messages)
    assert ([call.tool for call in found.calls], found.unread) == (["look", "drop", "inner"], ())
