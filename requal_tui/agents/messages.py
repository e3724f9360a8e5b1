"""The one reader of messages and tool calls.

It knows the shapes of OpenAI, Anthropic, Gemini, Bedrock, LangChain, OpenTelemetry GenAI and the
Vercel AI SDK. Keys, roles and types count in any case, with or without `_` and `-`. A part that
it does not know is listed in `Transcript.unread`, and never skipped.
"""

import json
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from requal_tui.agents.transcript import MODEL, SYSTEM, TOOL, USER, Step, Transcript
from requal_tui.literals import parsed

Fields = dict[str, Any]
"""An object without its nulls, and with each key in its `_plain` spelling."""

CALL_MARKUP = r"""<(tool_call>|function=|invoke )|["']type\W+(tool.use|tool.call|function.call)"""
"""Finds a call that is written out among words, in a text or in the JSON of one."""

_SPEAKERS = {
    **dict.fromkeys((MODEL, "model", "ai"), MODEL),
    **dict.fromkeys((USER, "human"), USER),
    **dict.fromkeys((SYSTEM, "developer"), SYSTEM),
    **dict.fromkeys((TOOL, "function", "ipython", "observation"), TOOL),
}
_CONTENTS = ("content", "parts", "refusal")
_CALL_LISTS = ("toolcalls", "invalidtoolcalls", "functioncall", "toolinvocations")
_CALL_WRAPPERS = ("function", "custom", "functioncall", "tooluse", "toolinvocation")
_RESULT_WRAPPERS = ("functionresponse", "toolresult")
_NAMES = ("name", "function", "tool", "toolname")
_ARGUMENTS = (
    "arguments",
    "input",
    "args",
    "parameters",
    "params",
    "inputparameters",
    "servertoolcall",
)
_RESULTS = ("output", "response", "result", "servertoolcallresponse", "error", "errortext")
_CALL_IDS = ("toolcallid", "tooluseid", "callid")

_CALL_TYPE = re.compile(r"function|dynamictool|toolinvocation|.*(call|tooluse)")
_RESULT_TYPE = re.compile(r".*(tool|call|function)(result|response|output|error)")
_PROVIDERS_TOOL = re.compile(
    r"(\w+_search|computer|code_interpreter|image_generation|(local_)?shell|apply_patch)_call"
)
_TEXT_TYPE = re.compile(r"(input|output)?text|refusal|citationscontent")
_PRIVATE_TYPE = re.compile(
    r"(redacted)?(thinking|reasoning)(content)?|thoughtsignature|compaction|cachepoint"
    r"|mcplisttools|source(url|document)?|toolapproval(request|response)"
)
_MEDIA_TYPE = re.compile(
    r"(input|output)?(image|audio|video|file|document)(url|file|data)?|inlinedata|blob|uri"
    r"|textplain|searchresult"
)
_TOOL_KEY = re.compile(r"(tool|function|action)s?(call|use|name|invocation)?(s|d|ed)?")
_ERROR = re.compile(
    r"""\s*(?:(?:tool[ _]?|\w+(?-i:(?=E)))?(?:error|exception)
          (?:\s*[:!(\[]|\s+(?:\d+|\w+ing|in|while|code|from)\b|\s*$)
        |traceback\ \(most|<(?:tool_use_)?error>)""",
    re.IGNORECASE | re.VERBOSE,
)
_OPENS_VALUE = re.compile(r"\s*([\[{]|[A-Z]\w+\()")


class Call(NamedTuple):
    name: str
    arguments: Any


def read_messages(value: Any) -> Transcript:
    """The steps of a message, a call or a list of those, given as a value or saved as text.

    >>> read_messages('[{"role": "model", "parts": [{"text": "Done."}]}]').answer
    'Done.'
    >>> read_messages([{"role": "assistant", "content": [{"type": "spell"}]}]).unread
    ('a part of type "spell"',)
    """
    reader = _Reader()
    try:
        reader.read(_listed(value))
    except RecursionError:
        return Transcript(unread=("a part that is nested too deeply",))
    return Transcript(tuple(reader.steps), tuple(reader.unread))


def read_calls(value: Any) -> list[Call] | None:
    """The calls in what `read_messages` takes; None if some of it is not understood.

    Arguments that were saved as text stay text.

    >>> read_calls({"role": "assistant", "content": [{"name": "pay", "input": {"sum": 5}}]})
    [Call(name='pay', arguments={'sum': 5})]
    """
    found = read_messages(value)
    if found.unread or value is None:
        return None
    return [Call(step.tool, step.written) for step in found.steps if step.tool]


def chat(value: Any) -> list[Any] | None:
    """The messages in a list, an object's `messages` or their text; None for any other value."""
    entries = unpacked(value)
    if isinstance(entries, dict):
        entries = entries.get("messages")
    if not isinstance(entries, list):
        return None
    objects = [_message_fields(each) for each in map(unpacked, entries) if isinstance(each, dict)]
    # OpenAI's Responses API lists calls and their results by type, with no role.
    known = sum("role" in each or "type" in each for each in objects)
    return entries if 2 * known >= len(entries) and any("role" in o for o in objects) else None


def role_of(message: Any) -> str | None:
    """`MODEL`, `USER`, `SYSTEM`, `TOOL` or a name of the log's own; None if it is no message."""
    message = unpacked(message)
    return _speaker(_message_fields(message)) if isinstance(message, dict) else None


def text_of(content: Any, separator: str = "\n") -> str:
    """The words of a message or its content, without reasoning, calls or media.

    >>> text_of([{"type": "thinking", "text": "Hm"}, {"type": "text", "text": "Yes"}])
    'Yes'
    """
    if isinstance(content, list):
        return separator.join(filter(None, (text_of(part, separator) for part in content)))
    if isinstance(content, dict):
        part = _fields(content)
        kind = _plain(str(part.get("type")))
        if part.get("thought") is True or _PRIVATE_TYPE.fullmatch(kind):
            return ""
        if "text" not in part and (kind in ("text", "none") or role_of(content)):
            return text_of(_first(part, *_CONTENTS, "citationscontent"), separator)
        content = _first(part, "text", "refusal")
    return content if isinstance(content, str) else ""


def unpacked(value: Any) -> Any:
    """The list or object that a text spells, in JSON or as Python does; anything else as it is."""
    if isinstance(value, str) and _OPENS_VALUE.match(value):
        found = parsed(value)
        return found if isinstance(found, list | dict) else value
    return value


class _Reader:
    def __init__(self) -> None:
        self.steps: list[Step] = []
        self.unread: list[str] = []
        self.waiting: list[tuple[Any, Step]] = []
        """The calls that have no result yet, each with its id."""
        self.made: list[tuple[Any, str]] = []
        """The id and the tool of each call of the present message."""
        self.turn = 0
        self.speaker = USER
        self.has_roles = False
        self.is_last = False

    def read(self, entries: list[Any]) -> None:
        for number, entry in enumerate(map(unpacked, entries), 1):
            self.is_last = number == len(entries)
            self.made = []
            if not isinstance(entry, dict):
                self.unread.append("an entry that is no message")
                continue
            fields = _message_fields(entry)
            if role := _speaker(fields):
                self.has_roles = True
                self._message(fields, role)
            elif "toolcalls" in fields or fields.get("type") == "message":
                self._message(fields, MODEL)
            else:
                self._item(fields)

    def _begin(self, speaker: str) -> None:
        self.turn += speaker == MODEL
        self.speaker = speaker

    def _item(self, item: Fields) -> None:
        """Read a call, a result or another part of a turn that is listed with no role."""
        is_result, is_private = _result_in(item) is not None, _PRIVATE_TYPE.fullmatch(_kind(item))
        if is_result:
            self.speaker = TOOL
        elif self.speaker != MODEL and not is_private:
            self._begin(MODEL)
        # In a list of calls alone, a name is enough.
        if not (is_result or self.has_roles) and _name(item):
            self._call(_unwrapped(item))
        else:
            self._object(item)

    def _message(self, message: Fields, speaker: str) -> None:
        if _PRIVATE_TYPE.fullmatch(_plain(str(message.get("type")))):
            return
        self._begin(speaker)
        before = len(self.steps)
        content = _first(message, *_CONTENTS)
        parts = content if isinstance(content, list) else [content]
        holds_results = any(
            isinstance(p, dict) and _result_in(_fields(p)) for p in parts if speaker == TOOL
        )
        if speaker == TOOL and not holds_results and (self.waiting or not _is_call(message)):
            self._answer(message)
        elif _is_call(message):
            self._call(message)
        else:
            for part in parts:
                self._part(part)
        for key in _CALL_LISTS:
            self._calls_beside(message.get(key))
        self._check_other_keys(message)
        if speaker == MODEL and len(self.steps) == before:
            self.steps.append(Step(MODEL, self.turn))

    def _calls_beside(self, calls: Any) -> None:
        """Read a list of calls, less those already read: LangChain saves a call twice."""
        earlier = list(self.made)
        for entry in map(unpacked, _listed(calls or None)):
            call = _unwrapped(_fields(entry)) if isinstance(entry, dict) else {}
            key, name = _first(call, *_CALL_IDS, "id"), _name(call)
            if twin := next((t for t in ((key, name), (None, name)) if t in earlier), None):
                earlier.remove(twin)
            else:
                self._call(call)

    def _check_other_keys(self, fields: Fields) -> None:
        """Note each key with no known meaning that names a tool which was not read as called."""
        if self.speaker in (USER, SYSTEM, TOOL):
            return
        for key, value in fields.items():
            if key in (*_CONTENTS, *_CALL_LISTS, "role", "type", "text"):
                continue
            if set(_tools_named(value, key)) - {name for _, name in self.made}:
                self.unread.append(f'calls under the key "{key}"')

    def _part(self, part: Any) -> None:
        if isinstance(part, dict):
            self._object(_fields(part))
        elif isinstance(part, list):
            for inner in part:
                self._part(inner)
        elif isinstance(part, str):
            self._words(part)

    def _object(self, part: Fields) -> None:
        kind = _kind(part)
        if (result := _result_in(part)) is not None:
            self._answer(result)
        elif _is_call(call := _unwrapped(part)) or _CALL_TYPE.fullmatch(kind):
            self._call(call)
        elif kind == "stepstart":
            self.turn += bool(self.steps) and self.steps[-1].turn == self.turn
        elif _TEXT_TYPE.fullmatch(kind):
            self._words(text_of(part))
            self._check_other_keys(part)
        elif _MEDIA_TYPE.fullmatch(kind):
            if self.speaker != MODEL:
                self._say(f"({part.get('type', kind)})")
        elif part and "type" not in part and self.speaker in (USER, SYSTEM):
            self._say(as_json(part))
        elif part and not _PRIVATE_TYPE.fullmatch(kind):
            self._say(text_of(part))
            self.unread.append(f'a part of type "{part.get("type", kind)}"')

    def _words(self, words: str) -> None:
        """Read a text, and the calls that it may be. The last message's text is the answer."""
        self._say(words)
        if self.speaker in (USER, SYSTEM):
            return
        saved = words if self.is_last else unpacked(words)
        entries = [] if saved is words else _listed(saved)
        objects = [_fields(entry) for entry in entries if isinstance(entry, dict)]
        calls = [call for call in map(_unwrapped, objects) if _is_call(call)]
        for call in calls:
            self._call(call)
        if not calls and re.search(CALL_MARKUP, words):
            self.unread.append("a call that is written out among words")

    def _say(self, words: str) -> None:
        if not words:
            return
        last = self.steps[-1] if self.steps else None
        if last and not last.tool and (last.speaker, last.turn) == (self.speaker, self.turn):
            last.text += f"\n{words}"
        else:
            self.steps.append(Step(self.speaker, self.turn, words))

    def _call(self, call: Fields) -> None:
        if not (name := _name(call)):
            self.unread.append("a call with no name")
            return
        if self.speaker not in (MODEL, USER):  # one of several agents, under its own name
            self._begin(MODEL)
        written = _first(call, *_ARGUMENTS)
        if written is None or written == "":
            written = {}
            self._check_no_arguments(call)
        step = Step(MODEL, self.turn, tool=name, arguments=_arguments(written), written=written)
        if self.speaker == MODEL:  # a simulated user may have tools of its own
            self.steps.append(step)
        key = _first(call, *_CALL_IDS, "id")
        self.made.append((key, name))
        is_providers = "callid" not in call and _PROVIDERS_TOOL.fullmatch(str(call.get("type")))
        if is_providers or _first(call, *_RESULTS) is not None:
            _set_result(step, call)
        self.waiting.append((key, step))

    def _check_no_arguments(self, call: Fields) -> None:
        """Note an object that may be a call's arguments under a key with no known meaning."""
        if self.has_roles and not _PROVIDERS_TOOL.fullmatch(str(call.get("type"))):
            for key, value in call.items():
                if key not in (*_CALL_WRAPPERS, *_RESULTS) and isinstance(unpacked(value), dict):
                    self.unread.append(f'arguments under the key "{key}"')

    def _answer(self, result: Fields) -> None:
        """Give a result to its call: by id if the log has ids, and else in the latest turn."""
        stated, name = _first(result, *_CALL_IDS), _first(result, "toolname", "name")
        key = result.get("id") if stated is None else stated

        def fit(position: int) -> tuple[bool, bool, int, bool]:
            call_id, call = self.waiting[position]
            return (
                key is not None and call_id == key,
                call.result is None,
                call.turn,
                call.tool == name,
            )

        if not self.waiting:
            self.unread.append("a tool's result with no call")
            return
        call_id, step = self.waiting.pop(max(range(len(self.waiting)), key=fit))
        if stated is not None and call_id is not None:
            is_anothers = call_id != stated
        else:
            is_anothers = name is not None and name != step.tool
        if is_anothers:
            self.unread.append("a tool's result with no call")
        _set_result(step, result)


@lru_cache(maxsize=1024)
def _plain(name: str) -> str:
    return name.strip().lower().replace("_", "").replace("-", "")


def _fields(entry: dict[Any, Any]) -> Fields:
    return {_plain(str(key)): value for key, value in entry.items() if value is not None}


def _first(fields: Fields, *keys: str) -> Any:
    for key in keys:
        if key in fields:
            return fields[key]
    return None


def _listed(value: Any) -> list[Any]:
    value = unpacked(value)
    if value is None:
        return []
    return value if isinstance(value, list) else [value]


def _message_fields(entry: dict[Any, Any]) -> Fields:
    """A message's fields, with LangChain's wrappers opened and its type given as the role."""
    fields = _fields(entry)
    if "role" not in fields:
        kind = fields.get("type")
        if "lc" in fields and isinstance(path := fields.get("id"), list) and path:
            kind = path[-1]  # the class
        role = _plain(str(kind)).removesuffix("chunk").removesuffix("message")
        inner = _first(fields, "data", "kwargs", "message")
        if (role in _SPEAKERS or role == "chat") and isinstance(inner, dict):
            fields = {"role": role} | _fields(inner)
        elif role in _SPEAKERS and (_SPEAKERS[role] != TOOL or "content" in fields):
            fields["role"] = role
    if isinstance(more := fields.get("additionalkwargs"), dict):
        return _fields(more) | fields
    return fields


def _speaker(message: Fields) -> str | None:
    role = str(message.get("role") or "")
    if _RESULT_TYPE.fullmatch(_plain(role)):
        return TOOL
    return _SPEAKERS.get(_plain(role), role) or None


def _kind(part: Fields) -> str:
    """A part's type. Gemini and Bedrock give it none, and name its key for it."""
    if "type" in part:
        return _plain(str(part["type"]))
    if "text" in part:
        return "text"
    return next((key for key in part if key != "thought"), "reasoning")


def _unwrapped(part: Fields) -> Fields:
    """A call's own fields, with those of the object around it."""
    for key in _CALL_WRAPPERS:
        if isinstance(inner := part.get(key), dict):
            return part | _fields(inner)
    return part


def _result_in(part: Fields) -> Fields | None:
    for key in _RESULT_WRAPPERS:
        if isinstance(inner := part.get(key), dict):
            return _fields(inner)
    return part if _RESULT_TYPE.fullmatch(_kind(part)) and not _vercel_tool(part) else None


def _vercel_tool(part: Fields) -> str | None:
    """The tool of a part of type `tool-NAME`, which holds both the call and its result."""
    kind = str(part.get("type"))
    return kind.removeprefix("tool-") if kind.startswith("tool-") and "state" in part else None


def _name(call: Fields) -> str | None:
    for key in _NAMES:
        if isinstance(name := call.get(key), str) and name:
            return name
    if found := _PROVIDERS_TOOL.fullmatch(str(call.get("type"))):
        return found[1]
    return _vercel_tool(call)


def _is_call(fields: Fields) -> bool:
    """Whether more than a name shows an object to be a call."""
    has_arguments = _first(fields, *_ARGUMENTS) is not None
    is_wrapped = any(key in fields for key in _CALL_WRAPPERS) and "role" not in fields
    return (has_arguments or is_wrapped or "state" in fields) and _name(fields) is not None


def _tools_named(value: Any, key: str) -> Iterator[str]:
    """The names of whatever looks like a call, at any depth."""
    value = unpacked(value)
    if isinstance(value, list):
        for inner in value:
            yield from _tools_named(inner, key)
    elif isinstance(value, dict):
        fields = _unwrapped(_fields(value))
        if (name := _name(fields)) and (_is_call(fields) or _TOOL_KEY.fullmatch(key)):
            yield name
        else:
            for inner_key, inner in fields.items():
                yield from _tools_named(inner, inner_key)
    elif value and isinstance(value, str) and _TOOL_KEY.fullmatch(key):
        yield value


def _arguments(written: Any) -> Any:
    """Arguments that are not JSON are the model's own fault, and stay as it wrote them."""
    if not isinstance(written, str):
        return written
    try:
        return json.loads(written)
    except (ValueError, RecursionError):
        return written


def _set_result(step: Step, result: Fields) -> None:
    content = _first(result, "content", "parts", *_RESULTS)
    failed = _flagged(result)
    match content:
        case {"type": str(kind), "value": value}:  # the Vercel AI SDK's
            content, failed = value, failed or kind.startswith("error")
    said = text_of(content) if isinstance(content, str | list) else ""
    step.result = said or (as_json(content) if content else "")
    step.failed = failed or _reads_as_error(step.result)


def _flagged(result: Fields) -> bool:
    has_failed = result.get("status") in ("error", "failed") or result.get("type") == "tool-error"
    return has_failed or result.get("iserror") is True or bool(_first(result, "error", "errortext"))


def _reads_as_error(text: str) -> bool:
    if not text.startswith("{"):
        return bool(_ERROR.match(text[:200]))
    found = parsed(text) if "rror" in text or "xception" in text else None
    if not isinstance(found, dict):
        return False
    # Gemini wants an object, so a tool's plain text is wrapped in one.
    wrapped = _first(found, "result", "output", "content") if len(found) == 1 else None
    return _flagged(_fields(found)) or (
        isinstance(wrapped, str) and bool(_ERROR.match(wrapped[:200]))
    )


def as_json(value: Any) -> str:
    """JSON text, also of what only Python can spell."""
    return json.dumps(value, ensure_ascii=False, default=str, skipkeys=True)
