"""Conversations as plain text that reads the same whichever provider's shape they were in."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from requal_tui.runs.values.transcripts import Messages, is_models, messages_in

_CALLS = ("tool_use", "function_call", "function")
_RESULTS = ("tool_result", "function_call_output")
_PRIVATE = ("thinking", "redacted_thinking", "reasoning")
_SPEAKERS = {"model": "assistant", "developer": "system", "function": "tool"}


def readable_input(asked: str) -> str:
    """
    >>> readable_input('[{"role": "user", "parts": [{"text": "Hi"}]}]')
    'user: Hi'
    """
    return _joined(messages_in(asked) or []) or asked


def readable_answer(output: str, transcript: str | None) -> str:
    """A transcript from the model's first move, since the prompts before it may tell the runs
    apart; then the output, unless that is how the transcript ends."""
    messages = messages_in(transcript) or []
    moves = (n for n, each in enumerate(messages) if is_models(each) or each.get("type") in _CALLS)
    steps = _joined(messages[next(moves, len(messages)) :])
    return steps if steps and steps.endswith(output.strip()) else f"{steps}\n\n{output}".strip("\n")


def _joined(messages: Messages) -> str:
    with suppress(RecursionError):
        return "\n\n".join(line for message in messages for line in _lines(message, "assistant"))
    return ""


def _lines(part: Any, speaker: str) -> Iterator[str]:
    """Reasoning and the ids of calls are left out: only some providers have them."""
    match part:
        case None | "" | {"thought": True}:
            pass
        case list():
            for each in part:
                yield from _lines(each, speaker)
        case {"type": kind} if kind in _PRIVATE:
            pass
        case {"role": role}:
            said = [part.get(key) for key in ("content", "parts", "tool_calls")]
            yield from _lines(said, _SPEAKERS.get(str(role), str(role)))
            yield from _lines({"function": part.get("function_call")}, speaker)
        case {"function": dict(call)} | {"functionCall": dict(call)}:
            yield from _lines(call | {"type": "function"}, speaker)
        case {"type": kind, "name": name} if kind in _CALLS:
            given: Any = next(
                (part[key] for key in ("arguments", "input", "args") if key in part), {}
            )
            yield f"calls {name} {_as_json(given)}"
        case {"type": kind} if kind in _RESULTS:
            yield from _lines(part.get("content", part.get("output")), "tool")
        case {"functionResponse": {"response": response}}:
            yield f"tool: {_as_json(response)}"
        case str(words) | {"text": str(words)}:
            yield f"{speaker}: {_as_json(words) if speaker == 'tool' else words}"
        case {"function": None}:
            pass
        case _:
            yield f"{speaker}: (not text)"


def _as_json(value: Any) -> str:
    if isinstance(value, str):
        try:
            value = json.loads(value)
        except ValueError:
            return str(value)
    return json.dumps(value, ensure_ascii=False, default=str)
