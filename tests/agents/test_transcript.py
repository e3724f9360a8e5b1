import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from requal_tui.agents.messages import read_messages
from requal_tui.agents.transcript import as_plain_text
from tests.agents.episodes import PAY, RENAMED, anthropic, gemini, openai, responses


def read(messages):
    return read_messages(json.dumps(messages))


@pytest.mark.parametrize("shape", [openai, responses, anthropic, gemini])
def test_every_shape_gives_the_same_steps(shape):
    found = read(shape([RENAMED, PAY]))
    assert [(c.turn, c.tool, c.arguments, c.failed) for c in found.calls] == [
        (1, "find", RENAMED[1], True),
        (2, "pay", PAY[1], False),
    ]
    assert (found.turns, found.answer) == (3, "Done.")
    assert as_plain_text(found.steps).startswith('user: Help me.\n\ncalls find {"userId": "secr')


def test_results_find_their_calls_in_any_order():
    calls = [{"id": key, "function": {"name": "find", "arguments": "{"}} for key in "ab"]
    results = [
        {"role": "tool", "tool_call_id": "b", "content": "none", "is_error": True},
        {"role": "tool", "tool_call_id": "a", "content": "one"},
    ]
    found = read([{"role": "assistant", "tool_calls": calls}, *results])
    assert [(c.arguments, c.result, c.failed) for c in found.calls] == [
        ("{", "one", False),
        ("{", "none", True),
    ]
    assert (found.turns, found.answer) == (1, "")


@pytest.mark.parametrize(
    ("result", "failed"),
    [
        ("Error: no seats", True),
        ("Error executing tool find", True),
        ("KeyError: 'id'", True),
        ("Traceback (most recent call last):", True),
        ('{"error": {"code": 404}}', True),
        ('{"status": "error"}', True),
        ('{"error": null, "rows": 3}', False),
        ("Error rate is 2%", False),
        ("Terror in the Aisles (1984)", False),
        ("No error: all is well", False),
    ],
)
def test_what_counts_as_a_tools_error(result, failed):
    assert read(openai([("find", {}, result)])).calls[0].failed is failed


KEYS = "role content parts type text tool_calls function name arguments id response error"
KINDS = "tool_use tool_result assistant tool user function_call functionCall functionResponse"
WORD = st.sampled_from(f"{KEYS} {KINDS}".split())
VALUES = st.recursive(
    st.none() | st.integers(0, 2) | WORD,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORD, inner, max_size=4),
    max_leaves=8,
)
MESSAGES = st.builds(lambda m, role: {"role": role} | m, st.dictionaries(WORD, VALUES), WORD)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(MESSAGES, max_size=3))
def test_malformed_messages_spoil_nothing_before_them(messages):
    found = read([*openai([PAY]), *messages])
    assert as_plain_text(found.steps).startswith(as_plain_text(read(openai([PAY])).steps))
