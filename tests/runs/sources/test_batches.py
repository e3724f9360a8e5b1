import pytest

from requal_tui.errors import BadInputError
from tests.runs.sources.fixtures import anthropic_line, chat_body, openai_line
from tests.runs.sources.saving import calls, column, noted, read, save_lines

TOKENS = ("input_tokens", "cached_tokens", "output_tokens", "reasoning_tokens")


@pytest.fixture
def opened(tmp_path):
    return lambda *lines: read(save_lines(tmp_path / "batch.jsonl", lines))


def test_a_chat_completion_is_read_whole(opened):
    run = opened(openai_line(body=chat_body(content="a\u2028b")) | {"grade": "good"})
    assert run.frame.select("output", "fields.grade", *TOKENS).row(0) == (
        "a\u2028b",
        "good",
        100,
        64,
        20,
        16,
    )
    assert column(run, "timestamp")[0].isoformat() == "2026-01-01T00:00:00+00:00"
    assert noted(run, "separate error file")


def test_every_shape_of_openai_error_is_the_models_error(opened):
    run = opened(
        {"custom_id": "a", "response": None, "error": {"code": "batch_expired", "message": "late"}},
        openai_line("b", {"error": {"message": "too long"}}, 400),
        openai_line("c", {}, 0),
        openai_line("d", {"object": "response", "status": "failed", "output": []}),
        openai_line("e"),
    )
    errors = ["batch_expired: late", "too long", "HTTP status 0", "response status: failed", None]
    assert (column(run, "error"), column(run, "model"), run.doubts) == (errors, ["m1"] * 5, ())


def test_chat_refusals_spent_budgets_and_broken_arguments(opened):
    call = {"type": "function", "function": {"name": "add", "arguments": '{"x": '}}
    bodies = [
        chat_body(content=None, refusal="No."),
        chat_body("content_filter"),
        chat_body("length", content=None),
        chat_body(content=None, tool_calls=[call]),
    ]
    run = opened(*(openai_line(n, body) for n, body in enumerate(bodies)))
    assert column(run, "refused") == [True, True, False, False]
    assert column(run, "output") == ["", "4", "", ""]
    assert calls(run) == [None, None, None, [{"name": "add", "arguments": '{"x": '}]]


def test_a_response_is_all_of_its_text_and_none_of_its_reasoning(opened):
    def message(**part):
        return {"type": "message", "content": [part]}

    items = [
        {"type": "reasoning", "content": [{"type": "reasoning_text", "text": "hm"}]},
        message(type="output_text", text="a"),
        {"type": "function_call", "name": "add", "arguments": "{}"},
        message(type="output_text", text="b"),
    ]
    filtered = {"status": "incomplete", "incomplete_details": {"reason": "content_filter"}}
    run = opened(
        openai_line("a", {"output": items}),
        openai_line("b", {"output": [message(type="refusal", refusal="No.")]}),
        openai_line("c", {"output": []} | filtered),
    )
    assert run.frame.select("output", "refused").rows() == [("ab", False), ("", True), ("", True)]
    assert calls(run)[0][0]["name"] == "add"


def test_a_batch_of_embeddings_is_refused(opened):
    with pytest.raises(BadInputError, match=r"jsonl:1: response\.body holds no model output"):
        opened(openai_line(body={"object": "list", "data": []}))


def test_anthropic_input_tokens_gain_the_cache(opened):
    usage = {"input_tokens": 10, "cache_read_input_tokens": 200, "cache_creation_input_tokens": 30}
    usage |= {"output_tokens": 9, "output_tokens_details": {"thinking_tokens": 5}}
    run = opened(anthropic_line(usage=usage), anthropic_line("b"))
    assert run.frame.select(TOKENS).rows() == [(240, 200, 9, 5), (10, None, 3, None)]


def test_anthropic_blocks_and_refusals(opened):
    content = [
        {"type": "thinking", "thinking": "hm"},
        {"type": "text", "text": "a"},
        {"type": "tool_use", "name": "add", "input": {"x": 2}},
        {"type": "text", "text": "b"},
    ]
    run = opened(
        anthropic_line(content=content), anthropic_line("b", content=[], stop_reason="refusal")
    )
    assert run.frame.select("output", "refused").rows() == [("ab", False), ("", True)]
    assert calls(run)[0] == [{"name": "add", "arguments": {"x": 2}}]


def test_anthropic_errors_and_unsent_requests(opened):
    error = {"type": "error", "error": {"type": "overloaded_error", "message": "Busy"}}
    run = opened(
        {"custom_id": "a", "result": {"type": "errored", "error": error}},
        {"custom_id": "b", "result": {"type": "expired"}},
        {"custom_id": "c", "result": {"type": "canceled"}},
    )
    assert column(run, "error") == ["overloaded_error: Busy", "expired", "canceled"]
    assert noted(run, "(2 rows): requests that expired")


def test_an_error_is_not_lost_between_two_models(opened):
    expired = {"custom_id": "c", "result": {"type": "expired"}}
    run = opened(anthropic_line("a"), anthropic_line("b", model="m2"), expired)
    assert run.frame.drop_nulls("error")["model"].to_list() == ["m1", "m2"]


@pytest.mark.parametrize(
    "reason", ["pause_turn", "server_timeout", "compaction", "schema_enforcement_failed"]
)
def test_an_unfinished_anthropic_answer_is_an_error_that_was_paid_for(opened, reason):
    run = opened(anthropic_line(stop_reason=reason))
    assert run.frame.select("error", "output_tokens").row(0) == (f"unfinished answer: {reason}", 3)
    assert noted(run, "did not finish")


def test_an_answer_cut_off_by_its_budget_stands(opened):
    run = opened(anthropic_line(stop_reason="max_tokens"))
    assert (column(run, "error"), run.doubts) == ([None], ())


def test_commentary_is_not_the_answer(opened):
    def said(text, phase):
        parts = [{"type": "output_text", "text": text}]
        return {"type": "message", "phase": phase, "content": parts}

    aside = said("One moment.", "commentary")
    run = opened(
        openai_line("a", {"output": [aside, said("4", "final_answer")]}),
        openai_line("b", {"output": [aside]}),
    )
    assert column(run, "output") == ["4", ""] and noted(run, "commentary")
    assert not noted(opened(openai_line("a", {"output": [said("4", None)]})), "no part")
