"""How each library spells the parts of a message: roles, calls, results and errors."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from requal_tui.agents.transcript import MODEL, SYSTEM, TOOL, USER
from requal_tui.literals import parsed

Fields = dict[str, Any]
"""An object without its nulls, and with each key in its `plain` spelling."""

CONTENTS = ("content", "parts", "refusal")
CALL_LISTS = ("toolcalls", "invalidtoolcalls", "functioncall", "toolinvocations")
CALL_WRAPPERS = ("function", "custom", "functioncall", "tooluse", "toolinvocation")
ARGUMENTS = (
    "arguments",
    "input",
    "args",
    "parameters",
    "params",
    "inputparameters",
    "servertoolcall",
)
RESULTS = ("output", "response", "result", "servertoolcallresponse", "error", "errortext")
CALL_IDS = ("toolcallid", "tooluseid", "callid", "id")

_CALL_SIGNS = {*ARGUMENTS, "state"}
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
_TOOL_KEY = r"(tool|function|action)s?(call|use|name|invocation)?(s|d|ed)?"
_ABOUT_WORDS = (
    r"annotation|citation|reference|source|logprob|token|reasoning|thinking|thought|rating"
    r"|attachment|image|file|context|document|chunk|score|grade|metric|usage"
)
"""Finds the keys that list what is known about a message's words, and no deed."""
_ERROR = r"""(?ix)\s*(?:(?:tool[ _]?|\w+(?-i:(?=E)))?(?:error|exception)
                       (?:\s*[:!(\[]|\s+(?:\d+|\w+ing|in|while|code|from)\b|\s*$)
                     |traceback\ \(most|<(?:tool_use_)?error>)"""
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
        return [entry if isinstance(entry, dict) else unpacked(entry) for entry in value]
    return [] if value is None else [value]


@lru_cache(maxsize=1024)
def plain(name: Any) -> str:
    """Return the one spelling of a key, a role or a type."""
    return str(name).strip().lower().replace("_", "").replace("-", "")


def fields_of(entry: Any) -> Fields:
    """Return an object's `Fields`; none for any other value."""
    if not isinstance(entry, dict):
        return {}
    fields = {}
    for key, value in entry.items():  # a comprehension would cost a call for every object
        if value is not None:
            fields[plain(key)] = value
    return fields


def first(fields: Fields, keys: tuple[str, ...]) -> Any:
    """Return the value of the first of these keys that is there; else None."""
    for key in keys:
        if key in fields:
            return fields[key]
    return None


def message_fields(entry: Any) -> Fields:
    """Return a message's fields, with LangChain's wrappers opened and its type as the role."""
    fields = fields_of(entry)
    if "role" not in fields:
        match fields:
            case {"lc": _, "id": [*_, kind]} | {"type": kind}:  # the class, or else the type
                role = plain(str(kind)).removesuffix("chunk").removesuffix("message")
                inner = first(fields, ("data", "kwargs", "message"))
                if isinstance(inner, dict) and (role in _SPEAKERS or role == "chat"):
                    fields = {"role": role} | fields_of(inner)
                elif role in _SPEAKERS and (_SPEAKERS[role] != TOOL or "content" in fields):
                    fields["role"] = role
    if "additionalkwargs" in fields:
        return fields_of(fields["additionalkwargs"]) | fields
    return fields


def speaker_of(message: Fields) -> str | None:
    """Return `MODEL`, `USER`, `SYSTEM`, `TOOL` or a role of the log's own; else None."""
    return _speaker_named(str(message.get("role") or ""))


@lru_cache(maxsize=1024)
def _speaker_named(role: str) -> str | None:
    if known := _SPEAKERS.get(plain(role)):
        return known
    return TOOL if kind_named(role) == "result" else role or None


def type_of(part: Fields) -> str:
    """Return a part's type. Gemini and Bedrock give it none, and name its key for it."""
    if "type" in part:
        return str(part["type"])
    return "text" if "text" in part else next((k for k in part if k != "thought"), "reasoning")


@lru_cache(maxsize=1024)
def kind_named(name: str) -> str | None:
    """Return the key in `_KINDS` of a type or a role; None if it is not known."""
    return next((kind for kind in _KINDS if re.fullmatch(_KINDS[kind], plain(name))), None)


def unwrapped(part: Fields) -> Fields:
    """Return a call's own fields, with those of the object around it."""
    for key in CALL_WRAPPERS:
        if key in part and isinstance(part[key], dict):
            return part | fields_of(part[key])
    return part


def result_in(part: Fields) -> Fields | None:
    """Return the fields of the tool's result that a part is; else None."""
    inner = first(part, ("functionresponse", "toolresult"))
    if isinstance(inner, dict):
        return fields_of(inner)
    return part if kind_named(type_of(part)) == "result" and not _vercel_tool(part) else None


def _vercel_tool(part: Fields) -> str | None:
    """The tool of a part of type `tool-NAME`, which holds both the call and its result."""
    name = type_of(part)
    is_named = name.startswith("tool-") and "state" in part and "toolinvocation" not in part
    return name.removeprefix("tool-") if is_named else None


def providers_tool(call: Fields) -> str | None:
    """Return the provider's own tool that a call's type names, if it names one."""
    name = str(call.get("type"))
    found = name.endswith("_call") and re.fullmatch(_PROVIDERS_TOOL, name)
    return found[1] if found else None


def tool_of(call: Fields) -> str | None:
    """Return the name of a call's tool, if it has one."""
    for key in ("name", "function", "tool", "toolname"):
        name = call.get(key)
        if name and isinstance(name, str):
            return name
    return providers_tool(call) or _vercel_tool(call)


def is_call(fields: Fields) -> bool:
    """Return whether more than a name shows an object to be a call."""
    signs = _CALL_SIGNS if "role" in fields else _CALL_SIGNS.union(CALL_WRAPPERS)
    return not signs.isdisjoint(fields) and tool_of(fields) is not None


def tools_named(value: Any, key: str) -> Iterator[str]:
    """Yield the name of whatever looks like a call, at any depth under `key`."""
    for entry in entries_of(value):
        is_tool_key = re.fullmatch(_TOOL_KEY, key)
        fields = unwrapped(fields_of(entry))
        name = entry if isinstance(entry, str) else tool_of(fields)
        if name and (is_tool_key or is_call(fields)):
            yield name
        elif isinstance(entry, list):
            yield from tools_named(entry, key)
        else:
            for inner_key, inner in fields.items():
                yield from tools_named(inner, inner_key)


def lists_unknown_objects(value: Any, key: str) -> bool:
    """Return whether a value lists objects, under a key that may hold deeds."""
    return isinstance(value, list) and dict in map(type, value) and not re.search(_ABOUT_WORDS, key)


def is_flagged(result: Fields) -> bool:
    """Return whether a result's own fields say that its call failed."""
    has_failed = result.get("status") in ("error", "failed") or result.get("type") == "tool-error"
    return (
        has_failed or result.get("iserror") is True or bool(first(result, ("error", "errortext")))
    )


def reads_as_error(text: str) -> bool:
    """Return whether a result's text opens like an error, or is JSON that holds one."""
    if text.startswith("{"):
        if "rror" not in text and "xception" not in text:
            return False
        found = fields_of(parsed(text))
        # Gemini wants an object, so a tool's plain text is wrapped in one.
        wrapped = len(found) == 1 and first(found, ("result", "output", "content"))
        return is_flagged(found) or (isinstance(wrapped, str) and reads_as_error(wrapped))
    return bool(re.match(_ERROR, text[:200]))
