"""A transcript as one list of steps, whether it was in OpenAI's, Anthropic's or Gemini's shape."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import msgspec

MODEL, USER, SYSTEM, TOOL = "assistant", "user", "system", "tool"
_SPEAKERS = {"model": MODEL, "ai": MODEL, "human": USER, "developer": SYSTEM, "function": TOOL}
_CALL_TYPES = ("tool_use", "server_tool_use", "mcp_tool_use", "function_call", "custom_tool_call")
_CALL_KEYS = ("function", "custom", "functionCall", "function_call", "toolUse")
_RESULT_KEYS = ("functionResponse", "function_response", "toolResult")
_RESULT_TYPES = ("tool_result", "_call_output")
_IDS = ("tool_call_id", "tool_use_id", "toolUseId", "call_id", "id")
_PRIVATE = ("thinking", "redacted_thinking", "reasoning")
_ERROR = re.compile(
    r"""\s*(?:(?:tool[ _]?|\w+(?-i:(?=E)))?(?:error|exception)
          (?:\s*[:!(\[]|\s+(?:\d+|\w+ing|in|while|code|from)\b|\s*$)
        |traceback\ \(most|<(?:tool_use_)?error>)""",
    re.IGNORECASE | re.VERBOSE,
)


@dataclass(slots=True)
class Step:
    """Something said, or a call together with what came back."""

    speaker: str
    turn: int
    """How many messages the model had begun by then."""
    text: str = ""
    tool: str | None = None
    arguments: Any = None
    """Text, if the model wrote something that is not JSON."""
    result: str | None = None
    failed: bool = False

    @property
    def call(self) -> str:
        """The same text for the same call, whatever the order of its arguments."""
        return f"{self.tool} {json.dumps(self.arguments, ensure_ascii=False, sort_keys=True)}"


@dataclass(frozen=True, slots=True)
class Transcript:
    steps: tuple[Step, ...] = ()

    @property
    def calls(self) -> list[Step]:
        return [step for step in self.steps if step.tool is not None]

    @property
    def turns(self) -> int:
        return len({step.turn for step in self.steps if step.speaker == MODEL})

    @property
    def answer(self) -> str:
        """The last thing that the model said."""
        return next((s.text for s in reversed(self.steps) if s.speaker == MODEL and s.text), "")

    def after(self, prompt: "Transcript") -> "Transcript":
        """Without the model's turns that were part of its prompt, and so not its own doing."""
        given = len(prompt.steps)
        if prompt.turns and given < len(self.steps) and self.steps[:given] == prompt.steps:
            return Transcript(self.steps[given:])
        return self


def read_transcript(text: str | None) -> Transcript:
    """From JSON text. It has no steps if that is no list of messages.

    >>> read_transcript('[{"role": "model", "parts": [{"text": "Done."}]}]').answer
    'Done.'
    """
    messages, reader = _decoded(text), _Reader()
    try:
        for message in messages if isinstance(messages, list) else ():
            if isinstance(message, dict):
                reader.read(message)
    except RecursionError:
        return Transcript()
    return Transcript(tuple(reader.steps))


def as_plain_text(steps: Iterable[Step]) -> str:
    """With no reasoning and no ids of calls, so that it reads alike from every provider."""
    blocks = []
    for step in steps:
        blocks.append(f"calls {step.call}" if step.tool else f"{step.speaker}: {step.text}")
        if step.result is not None:
            blocks.append(f"{TOOL}: {step.result}")
    return "\n\n".join(blocks)


@dataclass(slots=True)
class _Reader:
    steps: list[Step] = field(default_factory=list)
    waiting: list[tuple[Any, Step]] = field(default_factory=list)
    """The calls that have no result yet, each with its id."""
    turn: int = 0
    speaker: str = USER

    def read(self, message: dict[str, Any]) -> None:
        role = str(message.get("role") or "")
        speaker = _SPEAKERS.get(role, role)
        if message.get("type") in _PRIVATE:
            return
        if not role:  # the Responses API lists a turn's calls and results one by one
            speaker = MODEL if message.get("type") in _CALL_TYPES else TOOL
        self.turn += speaker == MODEL and bool(role or self.speaker != MODEL)
        self.speaker = speaker
        content = _first(message, "content", "parts", "refusal")
        parts = content if isinstance(content, list) else [content]
        if not role:
            self._part(message)
        elif speaker == TOOL and not any(map(_result_in, parts)):
            self._answer(message)
        else:
            self._message(message, parts)

    def _message(self, message: dict[str, Any], parts: list[Any]) -> None:
        before = len(self.steps)
        for part in parts:
            self._part(part)
        # LangChain keeps a call both as a block of the content and beside it.
        if all(step.tool is None for step in self.steps[before:]):
            calls = message.get("tool_calls") or [message.get("function_call")]
            for call in calls if isinstance(calls, list) else ():
                if isinstance(call, dict):
                    self._call(call)
        if self.speaker == MODEL and len(self.steps) == before:
            self.steps.append(Step(MODEL, self.turn))

    def _part(self, part: Any) -> None:
        if result := _result_in(part):
            self._answer(result)
        elif isinstance(part, dict) and (part.get("type") in _CALL_TYPES or _inner(part)):
            self._call(part)
        elif words := _words(part):
            last = self.steps[-1] if self.steps else None
            if last and not last.tool and (last.speaker, last.turn) == (self.speaker, self.turn):
                last.text += f"\n{words}"
            else:
                self.steps.append(Step(self.speaker, self.turn, words))

    def _call(self, entry: dict[str, Any]) -> None:
        call = _inner(entry) or entry
        name = _first(call, "name", "function", "tool")
        if isinstance(name, str) and name and self.speaker == MODEL:
            given = _first(call, "arguments", "input", "args", "parameters")
            arguments = {} if given is None or given == "" else _decoded(given)
            self.steps.append(Step(MODEL, self.turn, tool=name, arguments=arguments))
            self.waiting.append((_first(entry, *_IDS) or _first(call, *_IDS), self.steps[-1]))

    def _answer(self, result: dict[str, Any]) -> None:
        """Some logs reuse ids and some have none, so the latest turn's calls come first."""
        if not self.waiting:
            return
        key, name = _first(result, *_IDS), result.get("name")

        def fit(position: int) -> tuple[bool, int, bool]:
            call_id, call = self.waiting[position]
            return key is not None and call_id == key, call.turn, call.tool == name

        _, step = self.waiting.pop(max(range(len(self.waiting)), key=fit))
        content = _first(result, "content", "output", "response", "error")
        said = _words(content) if isinstance(content, str | list) else ""
        step.result = said or (json.dumps(content, ensure_ascii=False) if content else "")
        step.failed = _flagged(result) or _reads_as_error(step.result)


def _first(entry: dict[str, Any], *keys: str) -> Any:
    return next((entry[key] for key in keys if entry.get(key) is not None), None)


def _inner(entry: dict[str, Any], keys: tuple[str, ...] = _CALL_KEYS) -> dict[str, Any] | None:
    return next((entry[key] for key in keys if isinstance(entry.get(key), dict)), None)


def _result_in(part: Any) -> dict[str, Any] | None:
    if not isinstance(part, dict):
        return None
    return part if str(part.get("type")).endswith(_RESULT_TYPES) else _inner(part, _RESULT_KEYS)


def _words(part: Any) -> str:
    match part:
        case {"thought": True}:
            return ""
        case {"type": kind} if kind in _PRIVATE:
            return ""
        case str(words) | {"text": str(words)} | {"refusal": str(words)}:
            return words
        case list():
            return "\n".join(filter(None, map(_words, part)))
    return ""


def _flagged(result: dict[str, Any]) -> bool:
    flag = _first(result, "is_error", "isError")
    return flag is True or result.get("status") == "error" or bool(result.get("error"))


def _reads_as_error(text: str) -> bool:
    if not text.startswith("{"):
        return bool(_ERROR.match(text[:200]))
    found = _decoded(text) if "rror" in text or "xception" in text else None
    if not isinstance(found, dict):
        return False
    # Gemini wants an object, so a tool's plain text is wrapped in one.
    wrapped = _first(found, "result", "output", "content") if len(found) == 1 else None
    return _flagged(found) or (isinstance(wrapped, str) and bool(_ERROR.match(wrapped[:200])))


def _decoded(text: Any) -> Any:
    """The value of JSON text; anything else as it is."""
    if not isinstance(text, str):
        return text
    try:
        try:
            return msgspec.json.decode(text)
        except msgspec.DecodeError:
            return json.loads(text)  # it also takes NaN, as Python writes it
    except (ValueError, RecursionError):
        return text
