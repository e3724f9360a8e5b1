"""Where a value lies in the JSON text it was parsed from."""

import json
import re

from requal_tui.requirements.documents.values import Steps
from requal_tui.runs.matching.unicode_form import composed

Span = tuple[int, int]

_read = json.JSONDecoder().raw_decode
_ESCAPED_ASCII = re.compile(r"\\u00[0-7]")
_BETWEEN = re.compile(r"[\s,:]*")


def value_span(text: str, steps: Steps) -> Span:
    """The characters of the value at a path, which `text` is known to hold.

    >>> value_span('{"a": [1, "two"]}', ("a", 1))
    (10, 15)
    """
    if steps and isinstance(last := steps[-1], str) and last.isidentifier() and last.isascii():
        key = f'"{last}"'
        if text.count(key) == 1 and not _ESCAPED_ASCII.search(text):  # so it must be that key
            start = _next_token(text, text.index(key) + len(key))
            return start, _read(text, start)[1]
    start = _next_token(text, 0)
    for step in steps:
        start = _member(text, start, step)
    return start, _read(text, start)[1]


def _member(text: str, start: int, step: str | int) -> int:
    keyed = text[start] == "{"
    by_key, in_order = {}, []
    at = _next_token(text, start + 1)
    while text[at] not in "]}":
        if keyed:
            key, end = _read(text, at)
            by_key[key] = by_key[composed(key)] = at = _next_token(text, end)
        in_order.append(at)
        at = _next_token(text, _read(text, at)[1])
    return by_key[str(step)] if keyed else in_order[int(step)]


def _next_token(text: str, at: int) -> int:
    gap = _BETWEEN.match(text, at)
    return gap.end() if gap else at
