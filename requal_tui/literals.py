"""Python's spelling of values, which a data frame puts in a CSV cell. Nothing is evaluated."""

import ast
import gc
import json
import re
import warnings
from _json import encode_basestring, encode_basestring_ascii, make_encoder
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import msgspec

MAX_CHARACTERS = 4 << 20
"""A longer cell stays text."""
MAX_NESTING = 100
NESTED = (dict, list)
NAMES = {"nan": None, "NaN": None, "NaT": None, "inf": float("inf")}
WRAPPER = re.compile(r"array|(float|u?int)\d+|(bool|str)_|Timestamp|UUID|Decimal")
"""Calls that only say what type their first argument is."""
STRING_OR_ENUM = re.compile(
    r"""("(?:[^"\\]|\\.)*+"?|'(?:[^'\\]|\\.)*+'?)|<\w++\.[\w.]++: ('[^'\\]*+'|\d++)>"""
)


def loads(text: str | bytes) -> Any:
    """Return or raise what `json.loads` does, several times as quickly for strict JSON."""
    try:
        return msgspec.json.decode(text)
    except (ValueError, msgspec.DecodeError):
        return json.loads(text)


def depth(value: Any) -> int:
    """Return how many objects and arrays lie inside one another.

    >>> depth(1), depth({"a": [1], "b": 2})
    (0, 2)
    """
    levels = -1
    level: list[Any] = [[value]]
    while level:
        levels += 1
        level = [
            member
            for each in level
            for member in (each.values() if isinstance(each, dict) else each)
            if type(member) is not str and isinstance(member, NESTED)
        ]
    return levels


@contextmanager
def collector_paused() -> Iterator[None]:
    """Pause the cycle collector. Parsed JSON has no cycles, yet sets it off again and again."""
    if not gc.isenabled():  # whoever turned it off, perhaps in another thread, turns it on
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


def json_writer(*, sort_keys: bool = False, ensure_ascii: bool = False) -> Callable[[Any], str]:
    """Return a function that gives what `json.dumps` does, also for what only Python can spell.

    `json.dumps` sets up its encoder anew in each call, which is half the time for a small value.

    >>> print(json_writer(sort_keys=True)({"b": [1e-7, None], "a": range(2)}))
    {"a": "range(0, 2)", "b": [1e-07, null]}
    """
    escape = encode_basestring_ascii if ensure_ascii else encode_basestring
    skip_odd_keys = allow_nan = True
    write = make_encoder(None, str, escape, None, ": ", ", ", sort_keys, skip_odd_keys, allow_nan)
    return lambda value: "".join(write(value, 0))


sorted_json = json_writer(sort_keys=True)


def parsed(text: str) -> object:
    """Return the value of JSON or of a Python literal; None if the text is neither."""
    try:
        return loads(text)
    except (ValueError, RecursionError):
        return python_value(text)


def python_value(text: str) -> Any:
    """Return the value that `text` is the repr of; None if it is none, or is past the limits.

    >>> python_value("[{'a': np.float64(0.5), 'b': nan}, Turn(role=<Role.USER: 'user'>)]")
    [{'a': 0.5, 'b': None}, {'role': 'user'}]
    >>> python_value("[print('hi')]") is None
    True
    """
    if len(text) > MAX_CHARACTERS:
        return None
    if "<" in text:
        text = STRING_OR_ENUM.sub(lambda found: found[1] or found[2], text)
    faults = (ValueError, SyntaxError, TypeError, OverflowError, RecursionError, MemoryError)
    with suppress(*faults), warnings.catch_warnings(action="ignore"):
        return _value(ast.parse(text.lstrip(" \t"), mode="eval").body, MAX_NESTING)
    return None


def _value(node: ast.expr | None, room: int) -> Any:
    """Return the value of a literal, nested at most `room` deep. Raises ValueError for others."""
    if node is None or room < 0:
        raise ValueError
    room -= 1
    match node:
        case ast.List(items):
            return [_value(item, room) for item in items]
        case ast.Tuple(items):
            return tuple(_value(item, room) for item in items)
        case ast.Dict(keys, items):
            return {_value(k, room): _value(v, room) for k, v in zip(keys, items, strict=True)}
        case ast.Name(name) if name in NAMES:
            return NAMES[name]
        case ast.Attribute(ast.Name("np"), "True_" | "False_" as name):
            return name == "True_"
        case ast.Call(ast.Name(name) | ast.Attribute(attr=name), arguments, keywords):
            if arguments and WRAPPER.fullmatch(name):
                return _value(arguments[0], room)
            if name == "datetime":
                parts = [*(_value(part, room) for part in arguments), 0, 0, 0]
                return "{:04}-{:02}-{:02}T{:02}:{:02}:{:02}".format(*parts, 0, 0, 0)
            if name[0].isupper() and keywords and not arguments:  # an object and its attributes
                return {each.arg: _value(each.value, room) for each in keywords}
    return ast.literal_eval(node)
