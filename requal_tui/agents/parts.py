"""How each library spells the parts of a message: roles, calls, results and errors."""

import re
from functools import lru_cache
from typing import Any

from requal_tui.agents.transcript import MODEL, SYSTEM, TOOL, USER
from requal_tui.literals import parsed

Fields = dict[Any, Any]
"""An object without its nulls. Its `PartForm` says where to find what."""

_CONTENTS = ("content", "parts", "refusal")
_CALL_LISTS = ("toolcalls", "invalidtoolcalls", "functioncall", "toolinvocations")
_CALL_WRAPPERS = ("function", "custom", "functioncall", "tooluse", "toolinvocation")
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
_NAMES = ("name", "function", "tool", "toolname")
_NAMING = {*_NAMES, *_CALL_WRAPPERS, "type"}
_READ = (*_CONTENTS, *_CALL_LISTS, "text", "role", "type")
_SPEAKERS = {
    MODEL: MODEL,
    "model": MODEL,
    "ai": MODEL,
    USER: USER,
    "human": USER,
    SYSTEM: SYSTEM,
    "developer": SYSTEM,
    TOOL: TOOL,
    "function": TOOL,
    "ipython": TOOL,
    "observation": TOOL,
}
_KINDS = {
    "text": r"(input|output)?text|refusal|citationscontent",
    "call": r"function|dynamictool|toolinvocation|.*(call|tooluse)",
    "result": r".*(tool|call|function)(result|response|output|error)",
    "step": "stepstart",
    "private": r"(redacted)?(thinking|reasoning)(content)?|thoughtsignature|compaction|cachepoint"
    r"|mcplisttools|source(url|document)?|toolapproval(request|response)",
    "media": r"(input|output)?(image|audio|video|file|document)(url|file|data)?|inlinedata"
    r"|blob|uri|textplain|searchresult",
}
"""The types of each kind of part."""
_PROVIDERS_TOOL = (
    r"(\w+_search|computer|code_interpreter|image_generation|(local_)?shell|apply_patch)_call"
)
_is_tool_key = re.compile(r"(tool|function|action)s?(call|use|name|invocation)?(s|d|ed)?").fullmatch
_ABOUT_WORDS = (
    r"annotation|citation|reference|source|logprob|token|reasoning|thinking|thought|rating"
    r"|attachment|image|file|context|document|chunk|score|grade|metric|usage"
)
"""Finds the keys that list what is known about a message's words, and no deed."""
_ERROR = re.compile(
    r"""(?ix)\s*(?:(?:tool[ _]?|\w+(?-i:(?=E)))?(?:error|exception)
                  (?:\s*[:!(\[]|\s+(?:\d+|\w+ing|in|while|code|from)\b|\s*$)
                |traceback\ \(most|<(?:tool_use_)?error>)"""
)
_OPENS_VALUE = re.compile(r"\s*([\[{]|[A-Z]\w+\()")


def unpacked(value: Any) -> Any:
    """Return the list or object that a text spells, in JSON or as Python does; else the value."""
    if isinstance(value, str) and _OPENS_VALUE.match(value):
        found = parsed(value)
        return found if isinstance(found, list | dict) else value
    return value


def entries_of(value: Any) -> list[Any]:
    """Return the `unpacked` entries of a list or of its text; another value is a list of one."""
    value = unpacked(value)
    if isinstance(value, list):
        return [*map(unpacked, value)] if str in map(type, value) else value
    return [] if value is None else [value]


@lru_cache(maxsize=1024)
def plain(name: Any) -> str:
    """Return the one spelling of a key, a role or a type."""
    return str(name).strip().lower().replace("_", "").replace("-", "")


@lru_cache(maxsize=1024)
def _kind_named(name: str) -> str | None:
    return next((kind for kind in _KINDS if re.fullmatch(_KINDS[kind], plain(name))), None)


class PartForm:
    """All that follows from an object's role, type and keys. A log has only a few forms.

    An attribute that tells where something is holds a key as it is spelled there, or None.
    """

    def __init__(self, role: str, given_type: str, *keys: Any) -> None:
        self.keys = spelled = {plain(key): key for key in keys}
        """By their `plain` spellings."""

        def each(*names: str) -> list[str]:
            return [*filter(None, map(spelled.get, names))]

        def first(*names: str) -> str | None:
            return next(filter(None, map(spelled.get, names)), None)

        self.is_misspelled = not {"role", "type"}.issuperset(each("role", "type"))
        """The key of its role or type is in another spelling, so `opened` has not found that."""
        self.has_role, self.has_type = "role" in spelled, "type" in spelled
        # Gemini and Bedrock give a part no type, and name its key for it.
        named = (name for name in spelled if name != "thought")
        implied = "text" if "text" in spelled else next(named, "reasoning")
        self.type = given_type if self.has_type else implied
        self.kind = _kind_named(self.type)
        self.is_private = self.has_type and self.kind == "private"

        # As a message
        is_tools = _kind_named(role) == "result"
        self.speaker = _SPEAKERS.get(plain(role), TOOL if is_tools else role or None)
        self.speaks_a_call = self.speaker not in _SPEAKERS and _kind_named(role) == "call"
        self.said = first(*_CONTENTS, "text")
        self.parts_beside = first("content") and first("parts")
        self.call_lists = each(*_CALL_LISTS)
        self.recipient = first("recipient", "to")
        self.unknown = [name for name in spelled if name not in _READ]
        # LangChain's wrappers
        self.classes, self.extras = first("lc") and first("id"), first("additionalkwargs")
        self.inner = first("data", "kwargs", "message")

        # As words
        self.thought, self.words = first("thought"), first("text", "refusal")
        self.inner_words = None if first("text") else first(*_CONTENTS, "citationscontent")

        # As a call
        self.wrappers = each(*_CALL_WRAPPERS)
        self.names = each(*_NAMES)
        self.arguments = first(*_ARGUMENTS)
        self.own_id = first("toolcallid", "tooluseid", "callid")
        self.id = self.own_id or first("id")
        self.shows_call = bool(each(*_ARGUMENTS, "state") or (self.wrappers and not self.has_role))
        built_in = re.fullmatch(_PROVIDERS_TOOL, given_type)
        self.providers_tool = built_in[1] if built_in else None
        # A Vercel part of type `tool-NAME` holds both the call and its result.
        is_named = given_type.startswith("tool-") and first("state") and not first("toolinvocation")
        self.tool_by_type = given_type.removeprefix("tool-") if is_named else self.providers_tool
        self.outcomes = each(*_RESULTS)
        self.has_result = self.outcomes or (built_in and "callid" not in spelled)

        # As a result
        self.is_result = self.kind == "result" and not is_named
        self.inner_result = first("functionresponse", "toolresult")
        self.result = first("content", "parts", *_RESULTS, "text")
        self.caller = first("toolname", "name")
        self.status, self.is_error = first("status"), first("iserror")
        self.error = first("error", "errortext")


_form = lru_cache(maxsize=1024)(PartForm)


def opened(entry: Any) -> tuple[Fields, PartForm]:
    """Return an object's fields and its form. Any other value has no fields."""
    if not isinstance(entry, dict):
        entry = {}
    elif not all(entry.values()):
        entry = {key: value for key, value in entry.items() if value is not None}
    form = _form(f"{entry.get('role') or ''}", f"{entry.get('type', '')}", *entry)
    return opened(plainly(entry)) if form.is_misspelled else (entry, form)


def plainly(entry: dict[Any, Any]) -> Fields:
    """Return an object's fields under the `plain` spellings of their keys."""
    return {plain(key): value for key, value in entry.items() if value is not None}


def as_message(entry: Any) -> tuple[Fields, PartForm]:
    """Return what `opened` does, less LangChain's wrappers and with its type as the role."""
    fields, form = opened(entry)
    if not form.has_role:
        classes, inner = fields.get(form.classes, ()), fields.get(form.inner)
        is_dumped = classes and isinstance(classes, list | tuple)
        kind = plain(str(classes[-1] if is_dumped else fields.get("type")))
        role = kind.removesuffix("chunk").removesuffix("message")
        if isinstance(inner, dict) and (role in _SPEAKERS or role == "chat"):
            fields, form = _joined({"role": role}, inner)
        elif role in _SPEAKERS and (_SPEAKERS[role] != TOOL or "content" in form.keys):
            fields, form = opened(fields | {"role": role})
    if form.extras and (extras := fields[form.extras]) and isinstance(extras, dict):
        return _joined(extras, fields)
    return fields, form


def _joined(under: dict[Any, Any], over: dict[Any, Any]) -> tuple[Fields, PartForm]:
    joined = under | over
    if len(joined) < len(under) + len(over):  # a null must not hide a value
        joined = plainly(under) | plainly(over)
    return opened(joined)


def unwrapped(part: Fields, form: PartForm) -> tuple[Fields, PartForm]:
    """Return a call's own fields, with those of the object around it."""
    for key in form.wrappers:
        if isinstance(part[key], dict):
            return _joined(part, part[key])
    return part, form


def result_in(part: Fields, form: PartForm) -> tuple[Fields, PartForm] | None:
    """Return the tool's result that a part is; else None."""
    if form.inner_result and isinstance(part[form.inner_result], dict):
        return opened(part[form.inner_result])
    return (part, form) if form.is_result else None


def tool_of(call: Fields, form: PartForm) -> str | None:
    """Return the name of a call's tool, if it has one."""
    for key in form.names:
        name = call[key]
        if name and isinstance(name, str):
            return name
    return form.tool_by_type


def is_call(fields: Fields, form: PartForm) -> bool:
    """Return whether more than a name shows an object to be a call."""
    return form.shows_call and tool_of(fields, form) is not None


def tools_named(value: Any, key: str) -> list[str]:
    """Return the name of whatever looks like a call, at any depth under `key`."""
    value, found = unpacked(value), []
    if isinstance(value, list):
        for entry in value:
            found += tools_named(entry, key)
    elif isinstance(value, dict):
        fields = plainly(value)
        if not _NAMING.isdisjoint(fields):  # other keys may be data, each with a form of its own
            call, form = unwrapped(*opened(fields))
            if (form.shows_call or _is_tool_key(key)) and (name := tool_of(call, form)):
                return [name]
            fields = plainly(call)
        for inner_key, inner in fields.items():
            found += tools_named(inner, inner_key)
    elif value and isinstance(value, str) and _is_tool_key(key):
        return [value]
    return found


def lists_unknown_objects(value: Any, key: str) -> bool:
    """Return whether a value lists objects, under a key that may hold deeds."""
    return isinstance(value, list) and dict in map(type, value) and not re.search(_ABOUT_WORDS, key)


def is_flagged(result: Fields, form: PartForm) -> bool:
    """Return whether a result's own fields say that its call failed."""
    return bool(
        result.get(form.status) in ("error", "failed")
        or form.type == "tool-error"
        or result.get(form.is_error) is True
        or result.get(form.error)
    )


def reads_as_error(text: str) -> bool:
    """Return whether a result's text opens like an error, or is JSON that holds one."""
    if text.startswith("{"):
        if "rror" not in text and "xception" not in text:
            return False
        found, form = opened(parsed(text))
        # Gemini wants an object, so a tool's plain text is wrapped in one.
        wrapped = [*form.keys] in (["result"], ["output"], ["content"]) and found[form.result]
        return is_flagged(found, form) or (isinstance(wrapped, str) and reads_as_error(wrapped))
    return bool(_ERROR.match(text, 0, 200))
