"""The one reader of messages and tool calls.

It knows the shapes of OpenAI, Anthropic, Gemini, Bedrock, LangChain, OpenTelemetry GenAI and the
Vercel AI SDK. Keys, roles and types count in any case, with or without `_` and `-`. A part that
it does not know is listed in `Transcript.unread`, and never skipped.
"""

import re
from typing import Any

from requal_tui.agents.parts import (
    Fields,
    PartForm,
    as_message,
    entries_of,
    is_call,
    is_flagged,
    lists_unknown_objects,
    opened,
    plain,
    plainly,
    reads_as_error,
    result_in,
    tool_of,
    tools_named,
    unwrapped,
)
from requal_tui.agents.parts import unpacked as unpacked
from requal_tui.agents.transcript import MODEL, SYSTEM, TOOL, USER, Transcript, TranscriptStep
from requal_tui.literals import json_writer

CALL_MARKUP = (
    r"<(?i:[|｜]?(tool.?(call|use)|function.?(call|=)|invoke |python_tag))|\[(?i:tool.?calls?[\]:])"
    r"""|"(?i:type\W+(tool.use|tool.call|function.call))"""
    r"|'(?i:type\W+(tool.use|tool.call|function.call))"
    r"|=(?i:functions\.)[\w-]+(?:[^\w.(-]|$)|```(?i:tool_)|Action Input:"
)
"""Finds a call that is written out among words, in a text or in the JSON of one.

Each alternative opens with one plain character, which lets `re` pass quickly over other text.
"""
_has_markup = re.compile(CALL_MARKUP).search
_PEOPLE = {USER, SYSTEM}
_NO_CALLERS = {USER, SYSTEM, TOOL}
_READERS = ("none", "", "all", USER, MODEL)
"""A message to any other recipient is for a tool."""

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
            forms = [as_message(entry)[1] for entry in entries_of(entries)]
            # OpenAI's Responses API lists calls and their results by type, with no role.
            known = sum(form.has_role or form.has_type for form in forms)
            if 2 * known >= len(entries) and any(form.has_role for form in forms):
                return entries
    return None


def role_of(message: Any) -> str | None:
    """Return `MODEL`, `USER`, `SYSTEM`, `TOOL` or a log's own role; None if it is no message."""
    return as_message(unpacked(message))[1].speaker


def text_of(content: Any, separator: str = "\n") -> str:
    """Return the words of a message or its content, without reasoning, calls or media.

    >>> text_of([{"type": "thinking", "text": "Hm"}, {"type": "text", "text": "Yes"}])
    'Yes'
    """
    if isinstance(content, str):
        return content
    if isinstance(content, list):
        return separator.join(filter(None, (text_of(part, separator) for part in content)))
    return _words_in(*opened(content), separator)


def _words_in(part: Fields, form: PartForm, separator: str = "\n") -> str:
    if form.is_private or part.get(form.thought) is True:
        return ""
    if form.inner_words and (plain(str(part.get("type", "text"))) == "text" or role_of(part)):
        return text_of(part[form.inner_words], separator)
    words = part.get(form.words)
    return words if isinstance(words, str) else ""


class _Reader:
    """Gathers the steps of a list of messages, and gives each result to its call."""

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
            fields, form = as_message(entry)
            if form.speaker:
                self.has_roles = True
                self._message(fields, form, form.speaker)
            elif "toolcalls" in form.keys or fields.get("type") == "message":
                self._message(fields, form, MODEL)
            elif isinstance(entry, dict):
                self._item(fields, form)
            else:
                self.unread.append("an entry that is no message")

    def _begin_turn(self) -> None:
        self.turn += 1
        self.speaker = MODEL

    def _item(self, item: Fields, form: PartForm) -> None:
        """Read a call, a result or another part of a turn that is listed with no role."""
        is_result = result_in(item, form) is not None
        if is_result:
            self.speaker = TOOL
        elif self.speaker != MODEL and form.kind != "private":
            self._begin_turn()
        # In a list of calls alone, a name is enough.
        if not (is_result or self.has_roles) and tool_of(item, form):
            self._call(*unwrapped(item, form))
        else:
            self._object(item, form)

    def _message(self, message: Fields, form: PartForm, speaker: str) -> None:
        if form.is_private:
            self._calls_beside(message, form)
            return
        self.turn += speaker == MODEL
        self.speaker = speaker
        before, content = len(self.steps), message.get(form.said)
        is_result = speaker == TOOL and not _holds_results(content)
        is_a_call = form.shows_call and tool_of(message, form)
        if is_result and (self.waiting or not is_a_call):
            self._answer(message, form)
        elif is_a_call:
            self._call(message, form)
        else:
            if form.parts_beside:
                # The Vercel AI SDK's `content` repeats the words of the parts, and nothing else.
                parts = entries_of(message[form.parts_beside])
                self._part([part for part in parts if opened(part)[1].type != "text"])
            self._part(content)
        if form.call_lists:
            self._calls_beside(message, form)
        if self.speaker in _NO_CALLERS:
            return
        if not self.made and _is_addressed(message, form, speaker):
            self.unread.append("a call with no name")
        if form.unknown:
            self._check_other_keys(message, form)
        if speaker == MODEL and len(self.steps) == before:
            self.steps.append(TranscriptStep(MODEL, self.turn))

    def _calls_beside(self, fields: Fields, form: PartForm) -> None:
        """Read the lists of calls, less those already read: LangChain saves a call twice."""
        for listed in form.call_lists:
            earlier = self.made.copy()
            for entry in entries_of(fields[listed] or None):
                call, own = unwrapped(*opened(entry))
                for key, name in earlier:
                    if name == tool_of(call, own) and key in (None, call.get(own.id)):
                        earlier.remove((key, name))
                        break
                else:
                    self._call(call, own)

    def _check_other_keys(self, fields: Fields, form: PartForm) -> None:
        """Note each key with no known meaning that may hold a call which was not read.

        It names a tool, or it lists objects.
        """
        for name in form.unknown:
            if not (value := fields[form.keys[name]]):
                continue
            if tools := tools_named(value, name):
                if set(tools).difference(tool for _, tool in self.made):
                    self.unread.append(f'calls under the key "{name}"')
            elif lists_unknown_objects(value, name):
                self.unread.append(f'parts under the key "{name}"')

    def _part(self, content: Any) -> None:
        if isinstance(content, str):
            self._words(content)
        elif isinstance(content, list):
            for inner in content:
                self._part(inner)
        elif content:
            self._object(*opened(content))

    def _object(self, part: Fields, form: PartForm) -> None:
        if not part:
            return
        kind = form.kind
        call, own = unwrapped(part, form)
        if result := result_in(part, form):
            self._answer(*result)
        elif kind == "call" or is_call(call, own):
            self._call(call, own)
        elif kind == "step":
            self.turn += bool(self.steps) and self.steps[-1].turn == self.turn
        elif kind == "text":
            self._words(_words_in(part, form))
            self._calls_beside(part, form)
            if form.unknown and self.speaker not in _NO_CALLERS:
                self._check_other_keys(part, form)
        elif kind == "media":
            if self.speaker != MODEL:
                self._say(f"({form.type})")
        elif not form.has_type and self.speaker in _PEOPLE:
            self._say(as_json(plainly(part)))
        elif kind == "private":
            self._calls_beside(part, form)
        else:
            self._say(_words_in(part, form))
            self.unread.append(f'a part of type "{form.type}"')

    def _words(self, words: str) -> None:
        """Read a text, and the calls that it may be. The last message's text is the answer."""
        self._say(words)
        if self.speaker in _PEOPLE:
            return
        has_calls = False
        if self.entries_left and (saved := unpacked(words)) is not words:
            for entry in entries_of(saved):
                call = unwrapped(*opened(entry))
                if is_call(*call):
                    has_calls = True
                    self._call(*call)
        if not has_calls and _has_markup(words):
            self.unread.append("a call that is written out among words")

    def _say(self, words: str) -> None:
        if not words:
            return
        last = self.steps[-1] if self.steps else None
        if last and last.turn == self.turn and last.speaker == self.speaker and not last.tool:
            last.text += f"\n{words}"
        else:
            self.steps.append(TranscriptStep(self.speaker, self.turn, words))

    def _call(self, call: Fields, form: PartForm) -> None:
        name, written = tool_of(call, form), call.get(form.arguments, "")
        if not name:
            self.unread.append("a call with no name")
            return
        if self.speaker not in (MODEL, USER):  # one of several agents, under its own name
            self._begin_turn()
        if written == "":
            written = {}
            self._check_no_arguments(call, form)
        step, key = TranscriptStep(MODEL, self.turn, "", name, written), call.get(form.id)
        if self.speaker == MODEL:  # a simulated user may have tools of its own
            self.steps.append(step)
        self.made.append((key, name))
        self.waiting.append((key, step))
        if form.has_result:
            _set_result(step, call, form)

    def _check_no_arguments(self, call: Fields, form: PartForm) -> None:
        """Note an object that may be a call's arguments under a key with no known meaning."""
        if self.has_roles and not form.providers_tool:
            for name, key in form.keys.items():
                is_known = key in form.wrappers + form.outcomes
                if not is_known and isinstance(unpacked(call[key]), dict):
                    self.unread.append(f'arguments under the key "{name}"')

    def _answer(self, result: Fields, form: PartForm) -> None:
        """Give a result to its call: by id if the log has ids, and else in the latest turn."""
        is_anothers = True
        if self.waiting:
            position = self._likeliest(result, form) if len(self.waiting) > 1 else 0
            call_id, step = self.waiting.pop(position)
            if call_id is None or not form.own_id:
                is_anothers = result.get(form.caller) not in (None, step.tool)
            else:
                is_anothers = call_id != result[form.own_id]
            _set_result(step, result, form)
        if is_anothers:
            self.unread.append("a tool's result with no call")

    def _likeliest(self, result: Fields, form: PartForm) -> int:
        """Return the position among the waiting calls of the one that a result fits best."""
        key, name = result.get(form.id), result.get(form.caller)
        fits = [
            (key is not None and call_id == key, call.result is None, call.turn, call.tool == name)
            for call_id, call in self.waiting
        ]
        return fits.index(max(fits))


def _is_addressed(message: Fields, form: PartForm, speaker: str) -> bool:
    """Return whether a message is for a tool, by its recipient or its role."""
    if speaker == MODEL:
        return plain(str(message.get(form.recipient))) not in _READERS
    return form.speaks_a_call


def _holds_results(content: Any) -> bool:
    """Return whether a message's content is itself a tool's result, or lists one."""
    if isinstance(content, list):
        return any(map(_holds_results, content))
    result = isinstance(content, dict) and result_in(*opened(content))
    return bool(result and result[0])


def _set_result(step: TranscriptStep, result: Fields, form: PartForm) -> None:
    content, failed = result.get(form.result), is_flagged(result, form)
    if not isinstance(content, str):
        match content:
            case {"type": str(kind), "value": value}:  # the Vercel AI SDK's
                content, failed = value, failed or kind.startswith("error")
        said = "" if isinstance(content, dict) else text_of(content)
        content = said or (as_json(content) if content else "")
    step.result, step.failed = content, failed or reads_as_error(content)
