"""Text read as strict JSON: parsing it, reaching into it and comparing it."""

import hashlib
import json
import re
from collections.abc import Callable, Iterable
from enum import Enum
from itertools import chain
from typing import Any

import msgspec
import polars as pl

from requal_tui.errors import BadInputError
from requal_tui.runs.matching.unicode_form import composed, composed_value, escapes_decomposed

MAX_DEPTH = 200
"""Deeper nesting does not count as JSON, so nothing that walks a document can run out of stack."""

Steps = tuple[str | int, ...]

_STEP = re.compile(r"""(?:^|\.)([^.\[\]]+)|\[(-?[0-9]+)\]|\["([^"]*)"\]""")
_INDEX = re.compile(r"-?[0-9]{1,9}")
_decode = msgspec.json.Decoder().decode
_encode = msgspec.json.Encoder().encode
_encode_sorted = msgspec.json.Encoder(order="sorted").encode
_NOT_JSON = (msgspec.DecodeError, RecursionError)


class _Absent(Enum):
    ABSENT = "absent"


ABSENT = _Absent.ABSENT
"""In place of a value: the text is not JSON, or has no such field. JSON's null is None."""


def parse(text: str | None) -> Any:
    """The value of strict JSON text, else ABSENT."""
    if text is None:
        return ABSENT
    try:
        value = _decode(text)
    except _NOT_JSON:
        return ABSENT
    return ABSENT if len(text) > 2 * MAX_DEPTH and depth(value) > MAX_DEPTH else value


def parse_composed(text: str | None) -> Any:
    """`parse` for text in NFC, whose escapes may still spell an accent apart from its letter."""
    value = parse(text)
    if value is ABSENT or "\\u" not in (text or "") or composed(whole := as_json(value)) == whole:
        return value
    return composed_value(value)


def parse_all(texts: pl.Series) -> list[Any]:
    """`parse_composed` of each text, with no Python call for a usual one."""
    encoded = texts.cast(pl.Binary).fill_null(b"").to_list()
    remaining = iter(encoded)
    values: list[Any] = []
    while len(values) < len(encoded):
        try:
            values.extend(map(_decode, remaining))
        except _NOT_JSON:
            values.append(ABSENT)
    unusual = escapes_decomposed(texts)
    if texts.str.len_bytes().gt(2 * MAX_DEPTH).any():
        unusual |= texts.str.count_matches(r"[\[{]") > MAX_DEPTH
    for row in unusual.arg_true():
        values[row] = parse_composed(texts[row])
    return values


def depth(value: Any) -> int:
    """How many objects and arrays lie inside one another.

    >>> depth(1), depth({"a": [1], "b": 2})
    (0, 2)
    """
    levels = 0
    level: Iterable[Any] = [value]
    while nested := [v.values() if type(v) is dict else v for v in level if is_nested(v)]:
        levels += 1
        level = chain.from_iterable(nested)
    return levels


def is_nested(value: Any) -> bool:
    return type(value) in (dict, list)


def split_path(path: str) -> tuple[str, ...]:
    """The steps of a dotted path.

    >>> split_path('lines[0].tax.-1["a.b"]')
    ('lines', '0', 'tax', '-1', 'a.b')
    """
    bare = composed(path.removeprefix("$."))
    found = list(_STEP.finditer(bare))
    if not found or "".join(match[0] for match in found) != bare:
        raise BadInputError(f'"{path}" is not a path; write it like lines.0.amount')
    return tuple(match[match.lastindex or 0] for match in found)


def join_path(steps: Steps, *, masked: bool = False) -> str:
    """A path for people to read.

    >>> join_path(("lines", 2, "tax")), join_path(("lines", 2, "tax"), masked=True)
    ('lines[2].tax', 'lines[].tax')
    """
    parts = [f".{s}" if isinstance(s, str) else "[]" if masked else f"[{s}]" for s in steps]
    return "".join(parts).removeprefix(".")


def reach_all(values: list[Any], steps: Iterable[str]) -> list[Any]:
    """What each value holds at a path, else ABSENT."""
    for step in steps:
        values = [v.get(step, ABSENT) if type(v) is dict else _element(v, step) for v in values]
    return values


def reach(value: Any, steps: Iterable[str]) -> Any:
    for step in steps:
        value = value.get(step, ABSENT) if type(value) is dict else _element(value, step)
    return value


def _element(value: Any, step: str) -> Any:
    if type(value) is list and _INDEX.fullmatch(step) and -len(value) <= int(step) < len(value):
        return value[int(step)]
    return ABSENT


def as_json(value: Any) -> str:
    return _encode(value).decode()


def as_text(value: Any) -> str | None:
    """A string as it is and any other value as JSON; null holds no text."""
    if type(value) is str:
        return value
    return None if value is None or value is ABSENT else as_json(value)


def difference(
    got: Any,
    wanted: Any,
    *,
    ignore_case: bool = False,
    close: Callable[[Any, Any], bool] | None = None,
) -> Steps | None:
    """The path of the first place where two values differ; None if they are the same.

    So are any two that `close` accepts.

    >>> difference({"a": 1.0}, {"a": 1}), difference({"a": [True]}, {"a": [1]})
    (None, ('a', 0))
    """
    if close and close(got, wanted):
        return None
    if type(got) is not type(wanted):
        numbers = type(got) in (int, float) and type(wanted) in (int, float)
        return None if numbers and got == wanted else ()
    if not is_nested(got):
        folds = ignore_case and type(got) is str
        return None if (got.lower() == wanted.lower() if folds else got == wanted) else ()
    if got == wanted and _encode_sorted(got) == _encode_sorted(wanted):  # == takes true for 1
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
    """A digest of JSON that ignores key order and how a number is spelled."""
    canonical = json.dumps(_whole_numbers(value), sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(canonical.encode()).hexdigest()


def _whole_numbers(value: Any) -> Any:
    if type(value) is dict:
        return {key: _whole_numbers(inner) for key, inner in value.items()}
    if type(value) is list:
        return [_whole_numbers(inner) for inner in value]
    return int(value) if type(value) is float and value.is_integer() else value
