"""The one reader of messages and tool calls.

It knows the shapes of OpenAI, Anthropic, Gemini, Bedrock, LangChain, OpenTelemetry GenAI and the
Vercel AI SDK. Keys, roles and types count in any case, with or without `_` and `-`. A part that
it does not know is listed in `Transcript.unread`, and never skipped.
"""

import re
from typing import Any

from requal_tui.agents.parts import (
    ARGUMENTS,
    CALL_IDS,
    CALL_LISTS,
    CALL_WRAPPERS,
    CONTENTS,
    RESULTS,
    Fields,
    entries_of,
    fields_of,
    first,
    is_call,
    is_flagged,
    kind_named,
    lists_unknown_objects,
    message_fields,
    plain,
    providers_tool,
    reads_as_error,
    result_in,
    speaker_of,
    tool_of,
    tools_named,
    type_of,
    unwrapped,
)
from requal_tui.agents.parts import unpacked as unpacked
from requal_tui.agents.transcript import MODEL, SYSTEM, TOOL, USER, Transcript, TranscriptStep
from requal_tui.literals import json_writer

CALL_MARKUP = (
    r"<(?i:[|｜]?(tool.?(call|use)|function.?(call|=)|invoke |python_tag))|\[(?i:tool.?calls?[\]:])"
    r"""|"(?i:type\W+(tool.use|tool.call|function.call))"""
    r"|'(?i:type\W+(tool.use|tool.call|function.call))"
    r"|=(?i:functions\.)|```(?i:tool_)|Action Input:"
)
"""Finds a call that is written out among words, in a text or in the JSON of one.

Each alternative opens with one plain character, which lets `re` pass quickly over other text.
"""
_has_markup = re.compile(CALL_MARKUP).search
_PEOPLE = (USER, SYSTEM)
_NO_CALLERS = (USER, SYSTEM, TOOL)
_READERS = ("none", "", "all", USER, MODEL)
"""A message to any other recipient is for a tool."""
_SAID = (*CONTENTS, "text")
_READ_KEYS = {*_SAID, *CALL_LISTS, "role", "type"}
_OWN_IDS = {*CALL_IDS[:-1]}
_OWN_NAMES = ("toolname", "name")
_RESULTS = {*RESULTS}
_RESULT_KEYS = ("content", "parts", *RESULTS, "text")

as_json = json_writer()
"""Returns JSON text, also of what only Python can spell."""


def read_messages(value: Any) -> Transcript:
    """Return the steps of a message, a call or a list of those, as a value or saved as text.

    >>> read_messages('[{"role": "model", "parts": [{"text": "Done."}]}]').answer
    'Done.'
    >>> read_messages([{"role": "assistant", "content": [{"type": "spell"}]}]).unread
    ('a part of type "spell"',)
    """
    reader = _Reader()
    try:
        reader.read(entries_of(value))
    except RecursionError:
        return Transcript(unread=("a part that is nested too deeply",))
    return Transcript(tuple(reader.steps), tuple(reader.unread))


def chat(value: Any) -> list[Any] | None:
    """Return the messages in a list, an object's `messages` or their text; else None."""
    match unpacked(value):
        case list(entries) | {"messages": list(entries)}:
            objects = list(map(message_fields, entries_of(entries)))
            # OpenAI's Responses API lists calls and their results by type, with no role.
            known = sum("role" in each or "type" in each for each in objects)
            if 2 * known >= len(entries) and any("role" in each for each in objects):
                return entries
    return None


def role_of(message: Any) -> str | None:
    """Return `MODEL`, `USER`, `SYSTEM`, `TOOL` or a log's own role; None if it is no message."""
    return speaker_of(message_fields(unpacked(message)))


def text_of(content: Any, separator: str = "\n") -> str:
    """Return the words of a message or its content, without reasoning, calls or media.

    >>> text_of([{"type": "thinking", "text": "Hm"}, {"type": "text", "text": "Yes"}])
    'Yes'
    """
    if isinstance(content, str):
        return content
    if isinstance(content, list):
        return separator.join(filter(None, (text_of(part, separator) for part in content)))
    if isinstance(content, dict):
        part = fields_of(content)
        name = str(part.get("type", "text"))
        if part.get("thought") is True or kind_named(name) == "private":
            return ""
        if "text" not in part and (plain(name) == "text" or role_of(content)):
            return text_of(first(part, (*CONTENTS, "citationscontent")), separator)
        content = first(part, ("text", "refusal"))
    return content if isinstance(content, str) else ""


class _Reader:
    def __init__(self) -> None:
        self.steps: list[TranscriptStep] = []
        self.unread: list[str] = []
        self.waiting: list[tuple[Any, TranscriptStep]] = []
        """The calls that have no result yet, each with its id."""
        self.turn = 0
        self.speaker = USER
        self.has_roles = False

    def read(self, entries: list[Any]) -> None:
        self.entries_left = len(entries)
        for entry in entries:
            self.entries_left -= 1
            self.made: list[tuple[Any, str | None]] = []
            """The id and the tool of each call of the present message."""
            fields = message_fields(entry)
            if role := speaker_of(fields):
                self.has_roles = True
                self._message(fields, role)
            elif "toolcalls" in fields or fields.get("type") == "message":
                self._message(fields, MODEL)
            elif isinstance(entry, dict):
                self._item(fields)
            else:
                self.unread.append("an entry that is no message")

    def _begin(self, speaker: str) -> None:
        self.turn += speaker == MODEL
        self.speaker = speaker

    def _item(self, item: Fields) -> None:
        """Read a call, a result or another part of a turn that is listed with no role."""
        is_result = result_in(item) is not None
        if is_result:
            self.speaker = TOOL
        elif self.speaker != MODEL and kind_named(type_of(item)) != "private":
            self._begin(MODEL)
        # In a list of calls alone, a name is enough.
        if not (is_result or self.has_roles) and tool_of(item):
            self._call(unwrapped(item))
        else:
            self._part(item)

    def _message(self, message: Fields, speaker: str) -> None:
        if "type" in message and kind_named(type_of(message)) == "private":
            self._calls_beside(message)
            return
        self._begin(speaker)
        before, content = len(self.steps), first(message, _SAID)
        is_result = speaker == TOOL and not _holds_results(content)
        if is_result and (self.waiting or not is_call(message)):
            self._answer(message)
        elif is_call(message):
            self._call(message)
        else:
            if "parts" in message and "content" in message:
                # The Vercel AI SDK's `content` repeats the words of the parts, and nothing else.
                parts = entries_of(message["parts"])
                self._part([part for part in parts if type_of(fields_of(part)) != "text"])
            self._part(content)
        self._calls_beside(message)
        if self.speaker in _NO_CALLERS:
            return
        if not self.made and _is_addressed(message, speaker):
            self.unread.append("a call with no name")
        self._check_other_keys(message)
        if speaker == MODEL and len(self.steps) == before:
            self.steps.append(TranscriptStep(MODEL, self.turn))

    def _calls_beside(self, fields: Fields) -> None:
        """Read the lists of calls, less those already read: LangChain saves a call twice."""
        for listed in CALL_LISTS:
            if listed not in fields:
                continue
            earlier = list(self.made)
            for entry in entries_of(fields[listed] or None):
                call = unwrapped(fields_of(entry))
                for key, name in earlier:
                    if name == tool_of(call) and key in (None, first(call, CALL_IDS)):
                        earlier.remove((key, name))
                        break
                else:
                    self._call(call)

    def _check_other_keys(self, fields: Fields) -> None:
        """Note each key with no known meaning that may hold a call which was not read.

        It names a tool, or it lists objects.
        """
        for key, value in fields.items():
            if key in _READ_KEYS:
                continue
            named = set(tools_named(value, key))
            if named - {name for _, name in self.made}:
                self.unread.append(f'calls under the key "{key}"')
            elif not named and lists_unknown_objects(value, key):
                self.unread.append(f'parts under the key "{key}"')

    def _part(self, content: Any) -> None:
        if isinstance(content, str):
            self._words(content)
        elif isinstance(content, list):
            for inner in content:
                self._part(inner)
        elif part := fields_of(content):
            self._object(part)

    def _object(self, part: Fields) -> None:
        name = type_of(part)
        kind, result, call = kind_named(name), result_in(part), unwrapped(part)
        if result is not None:
            self._answer(result)
        elif kind == "call" or is_call(call):
            self._call(call)
        elif kind == "step":
            self.turn += bool(self.steps) and self.steps[-1].turn == self.turn
        elif kind == "text":
            self._words(text_of(part))
            self._calls_beside(part)
            if self.speaker not in _NO_CALLERS:
                self._check_other_keys(part)
        elif kind == "media":
            if self.speaker != MODEL:
                self._say(f"({name})")
        elif "type" not in part and self.speaker in _PEOPLE:
            self._say(as_json(part))
        elif kind == "private":
            self._calls_beside(part)
        else:
            self._say(text_of(part))
            self.unread.append(f'a part of type "{name}"')

    def _words(self, words: str) -> None:
        """Read a text, and the calls that it may be. The last message's text is the answer."""
        self._say(words)
        if self.speaker in _PEOPLE:
            return
        has_calls = False
        if self.entries_left and (saved := unpacked(words)) is not words:
            for call in map(unwrapped, map(fields_of, entries_of(saved))):
                if is_call(call):
                    has_calls = True
                    self._call(call)
        if not has_calls and _has_markup(words):
            self.unread.append("a call that is written out among words")

    def _say(self, words: str) -> None:
        if not words:
            return
        last = self.steps[-1] if self.steps else None
        if last and not last.tool and (last.speaker, last.turn) == (self.speaker, self.turn):
            last.text += f"\n{words}"
        else:
            self.steps.append(TranscriptStep(self.speaker, self.turn, words))

    def _call(self, call: Fields) -> None:
        name, written = tool_of(call), first(call, ARGUMENTS)
        if not name:
            self.unread.append("a call with no name")
            return
        if self.speaker not in (MODEL, USER):  # one of several agents, under its own name
            self._begin(MODEL)
        if written in (None, ""):
            written = {}
            self._check_no_arguments(call)
        step, key = TranscriptStep(MODEL, self.turn, "", name, written), first(call, CALL_IDS)
        if self.speaker == MODEL:  # a simulated user may have tools of its own
            self.steps.append(step)
        self.made.append((key, name))
        self.waiting.append((key, step))
        if not _RESULTS.isdisjoint(call) or ("callid" not in call and providers_tool(call)):
            _set_result(step, call)

    def _check_no_arguments(self, call: Fields) -> None:
        """Note an object that may be a call's arguments under a key with no known meaning."""
        if self.has_roles and not providers_tool(call):
            for key, value in call.items():
                if key not in CALL_WRAPPERS + RESULTS and isinstance(unpacked(value), dict):
                    self.unread.append(f'arguments under the key "{key}"')

    def _answer(self, result: Fields) -> None:
        """Give a result to its call: by id if the log has ids, and else in the latest turn."""
        is_anothers = True
        if self.waiting:
            position = self._likeliest(result) if len(self.waiting) > 1 else 0
            call_id, step = self.waiting.pop(position)
            if call_id is None or _OWN_IDS.isdisjoint(result):
                is_anothers = first(result, _OWN_NAMES) not in (None, step.tool)
            else:
                is_anothers = call_id != first(result, CALL_IDS)
            _set_result(step, result)
        if is_anothers:
            self.unread.append("a tool's result with no call")

    def _likeliest(self, result: Fields) -> int:
        """The position among the waiting calls of the one that a result fits best."""
        key, name = first(result, CALL_IDS), first(result, _OWN_NAMES)
        fits = [
            (key is not None and call_id == key, call.result is None, call.turn, call.tool == name)
            for call_id, call in self.waiting
        ]
        return fits.index(max(fits))


def _is_addressed(message: Fields, speaker: str) -> bool:
    """Whether a message is for a tool, by its recipient or its role."""
    if speaker == MODEL:
        return plain(str(first(message, ("recipient", "to")))) not in _READERS
    return kind_named(speaker) == "call"


def _holds_results(content: Any) -> bool:
    if isinstance(content, list):
        return any(map(_holds_results, content))
    return isinstance(content, dict) and bool(result_in(fields_of(content)))


def _set_result(step: TranscriptStep, result: Fields) -> None:
    content, failed = first(result, _RESULT_KEYS), is_flagged(result)
    if not isinstance(content, str):
        match content:
            case {"type": str(kind), "value": value}:  # the Vercel AI SDK's
                content, failed = value, failed or kind.startswith("error")
        said = "" if isinstance(content, dict) else text_of(content)
        content = said or (as_json(content) if content else "")
    step.result, step.failed = content, failed or reads_as_error(content)
