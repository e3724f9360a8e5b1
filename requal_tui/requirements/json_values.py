"""Text read as strict JSON: parsing it, reaching into it, comparing it and finding its calls."""

import hashlib
import json
import re
from collections.abc import Callable
from typing import Any, NamedTuple

import msgspec
import polars as pl

from requal_tui.agents.messages import chat, read_messages, role_of
from requal_tui.agents.transcript import MODEL
from requal_tui.errors import BadInputError
from requal_tui.literals import depth
from requal_tui.runs.matching import composed, composed_value, escapes_decomposed

MAX_DEPTH = 200
"""Deeper nesting does not count as JSON, so nothing that walks a document can run out of stack."""


class Call(NamedTuple):
    name: str
    arguments: Any


ABSENT: Any = object()
"""In place of a value: the text is not JSON, or has no such field. JSON's null is None."""
UNREADABLE = Call("", ABSENT)
"""In place of what may be a call."""

Steps = tuple[str | int, ...]
Span = tuple[int, int]

_STEP = r"""(?:^|\.)([^.\[\]]+)|\[(-?[0-9]+)\]|\["([^"]*)"\]"""
_NOT_JSON = (msgspec.DecodeError, RecursionError)
_decode = msgspec.json.Decoder().decode
_read = json.JSONDecoder().raw_decode
_token: Any = re.compile(r"[^\s,:]").search


def parse(text: str | None) -> Any:
    """Return the value of strict JSON text, else ABSENT."""
    if text is None:
        return ABSENT
    try:
        value = _decode(text)
    except _NOT_JSON:
        return ABSENT
    return ABSENT if len(text) > 2 * MAX_DEPTH and depth(value) > MAX_DEPTH else value


def parse_composed(text: str | None) -> Any:
    """Return `parse` of a text in NFC, with the accents that its escapes spell composed too."""
    value = parse(text)
    return composed_value(value) if text and "\\u" in text else value


def parse_all(texts: pl.Series) -> list[Any]:
    """Return `parse_composed` of each text, with no Python call for a usual one."""
    remaining = iter(texts.cast(pl.Binary).fill_null(b"").to_list())
    values: list[Any] = []
    while len(values) < len(texts):
        try:
            values += map(_decode, remaining)
        except _NOT_JSON:
            values.append(ABSENT)
    unusual = texts.str.contains("\\u", literal=True)
    if unusual.any():
        unusual = escapes_decomposed(texts)
    if texts.str.len_bytes().gt(2 * MAX_DEPTH).any():
        unusual |= texts.str.count_matches(r"[\[{]") > MAX_DEPTH
    for row in unusual.arg_true():
        values[row] = parse_composed(texts[row])
    return values


def is_nested(value: Any) -> bool:
    """Return whether a value is an object or an array."""
    return type(value) in (dict, list)


def split_path(path: str) -> tuple[str, ...]:
    """Return the steps of a dotted path, or raise BadInputError.

    >>> split_path('lines[0].tax.-1["a.b"]')
    ('lines', '0', 'tax', '-1', 'a.b')
    """
    bare = composed(path.removeprefix("$."))
    if not re.fullmatch(f"(?:{_STEP})+", bare):
        raise BadInputError(f'"{path}" is not a path; write it like lines.0.amount')
    return tuple(map("".join, re.findall(_STEP, bare)))


def join_path(steps: Steps, *, masked: bool = False) -> str:
    """Return a path for people to read.

    >>> join_path(("lines", 2, "tax")), join_path(("lines", 2, "tax"), masked=True)
    ('lines[2].tax', 'lines[].tax')
    """
    index = "[]" if masked else "[{}]"
    parts = [f".{step}" if isinstance(step, str) else index.format(step) for step in steps]
    return "".join(parts).removeprefix(".")


def reach(value: Any, steps: Steps) -> Any:
    """Return what a value holds at a path, else ABSENT."""
    return reach_all([value], steps)[0]


def reach_all(values: list[Any], steps: Steps) -> list[Any]:
    """Return `reach` of each value."""
    for step in steps:
        values = [v.get(step, ABSENT) if type(v) is dict else _element(v, step) for v in values]
    return values


def _element(value: Any, step: str | int) -> Any:
    try:
        return value[int(step)] if type(value) is list else ABSENT
    except (ValueError, IndexError):
        return ABSENT


def as_json(value: Any) -> str:
    """Return a value as compact JSON."""
    return msgspec.json.encode(value).decode()


def as_text(value: Any) -> str | None:
    """Return a string as it is and any other value as JSON; null holds no text."""
    if isinstance(value, str):
        return value
    return None if value is None or value is ABSENT else as_json(value)


def difference(
    got: Any,
    wanted: Any,
    *,
    ignore_case: bool = False,
    close: Callable[[Any, Any], bool] | None = None,
) -> Steps | None:
    """Return the path of the first place where two values differ; None if they are the same.

    So are any two that `close` accepts.

    >>> difference({"a": 1.0}, {"a": 1}), difference({"a": [True]}, {"a": [1]})
    (None, ('a', 0))
    """
    if close and close(got, wanted):
        return None
    if type(got) is not type(wanted):
        numbers = {type(got), type(wanted)} <= {int, float}
        return None if numbers and got == wanted else ()
    if ignore_case and type(got) is str:
        got, wanted = got.lower(), wanted.lower()
    if not is_nested(got):
        return None if got == wanted else ()
    if got == wanted and as_json(got) == as_json(wanted):  # == takes true for 1
        return None
    if type(got) is list:
        if len(got) != len(wanted):
            return ()
        got, wanted = dict(enumerate(got)), dict(enumerate(wanted))
    for key, value in wanted.items():
        inner = difference(got.get(key, ABSENT), value, ignore_case=ignore_case, close=close)
        if inner is not None:
            return (key, *inner)
    return next(((key,) for key in got if key not in wanted), None)


def digest(value: Any) -> str:
    """Return a digest of JSON that ignores key order and how a number is spelled."""
    whole = json.loads(json.dumps(value), parse_float=_whole_number)
    canonical = json.dumps(whole, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(canonical.encode()).hexdigest()


def _whole_number(spelled: str) -> float:
    number = float(spelled)
    return int(number) if number.is_integer() else number


def value_span(text: str, steps: Steps) -> Span:
    """Return the characters of the value at a path, which `text` is known to hold.

    >>> value_span('{"a": [1, "two"]}', ("a", 1))
    (10, 15)
    """
    start = _token(text).start()
    for step in steps:
        values, starts = [], []  # of the members, with each key before its value
        at = start + 1
        while text[at := _token(text, at).start()] not in "]}":
            starts.append(at)
            value, at = _read(text, at)
            values.append(value)
        if text[start] == "{":
            by_key = dict(zip(map(composed, values[::2]), starts[1::2], strict=True))
            start = by_key[composed(str(step))]
        else:
            start = starts[int(step)]
    return start, _read(text, start)[1]


def read_calls(value: Any) -> list[Call] | None:
    """Return the calls in a JSON value, or None if it is neither calls nor messages.

    Arguments in text that is not strict JSON are ABSENT.

    >>> read_calls({"function": {"name": "pay", "arguments": '{"sum": 5}'}})
    [Call(name='pay', arguments={'sum': 5})]
    """
    if not is_nested(value):
        return None
    found = read_messages(value)
    calls = [
        Call(step.tool, parse_composed(step.written) if type(step.written) is str else step.written)
        for step in found.steps
        if step.tool
    ]
    if not found.unread:
        return calls
    may_hide_call = calls or role_of(value) == MODEL or chat(value)
    return [*calls, UNREADABLE] if may_hide_call else None
