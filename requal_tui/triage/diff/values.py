"""The JSON in an answer, and where two values differ, whatever their key order or spacing."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from itertools import zip_longest
from typing import Any

import msgspec

from requal_tui.agents.messages import read_messages
from requal_tui.requirements.json_values import (
    ABSENT,
    Steps,
    difference,
    is_nested,
    join_path,
    parse,
)
from requal_tui.runs.steps import listed_calls
from requal_tui.triage.diff.lines import align

read_json = json.JSONDecoder().raw_decode
_LEAST_SHARE = 0.3
"""JSON that is less of an output than this is a quotation in prose."""


def find_json(text: str) -> tuple[Any, int, int]:
    """Return the object or array that an output is, or mostly is, with its start and end.

    The value is None if there is none.
    """
    if is_nested(value := parse(text)):
        return value, len(text) - len(text.lstrip()), len(text.rstrip())
    # What opens inside other brackets is a fragment of something broken.
    if before := re.match(r'(?!\s*\[\s*[^\s{"])(?:[^{[]++|\[)*?(?=\{\s*"|\[\s*[{"])', text):
        start = before.end()
        try:
            end = read_json(text, start)[1]
        except (ValueError, RecursionError):
            end = start
        if end - start >= _LEAST_SHARE * len(text) and is_nested(value := parse(text[start:end])):
            return value, start, end
    return None, 0, 0


def calls_by_name(cell: str | None) -> dict[str, Any]:
    """Return the arguments in a cell of `tool_calls` by tool, so that calls line up in any order.

    A tool's second call is under `NAME #2`.
    """
    named, seen, calls = {}, Counter[str](), parse(cell)
    for call in () if calls is ABSENT else calls:
        name = call["name"]
        seen[name] += 1
        named[name if seen[name] == 1 else f"{name} #{seen[name]}"] = call["arguments"]
    return named


def expected_calls(expected: str | None) -> dict[str, Any]:
    """Return `calls_by_name` for an expected answer, which may be in any provider's shape."""
    return calls_by_name(listed_calls(read_messages(expected)))


def changes(old: Any, new: Any, steps: Steps = ()) -> Iterator[tuple[Steps, Any, Any]]:
    """Yield each path at which two values differ, with what each has there; ABSENT for nothing."""
    if type(old) is type(new) and is_nested(old):
        for left, right in matched(old, new):
            before = ABSENT if left is None else old[left]
            after = ABSENT if right is None else new[right]
            yield from changes(before, after, (*steps, left if right is None else right))
    elif difference(old, new) is not None:
        yield steps, old, new


def matched(old: Any, new: Any) -> Iterator[tuple[Any, Any]]:
    """Yield the keys of two objects, or the indices of two arrays, in pairs; None for no match."""
    if type(old) is dict:
        yield from ((k if k in old else None, k if k in new else None) for k in old | new)
    elif len(old) == len(new):
        yield from enumerate(range(len(old)))
    else:
        texts = (
            [msgspec.json.encode(each, order="sorted") for each in side] for side in (old, new)
        )
        for stretch in align(*texts):
            yield from zip_longest(stretch.old, stretch.new)


def changed_fields(*answers: str | None) -> dict[str, Any]:
    """Return the candidate's value at each path that differs, with indices masked: `lines[].tax`.

    `answers` are the incumbent's output and tool calls, then the candidate's. Calls count before
    text, and an answer with neither calls nor JSON has no fields.
    """
    old, new = (
        calls_by_name(calls) or find_json(output or "")[0]
        for output, calls in (answers[:2], answers[2:])
    )
    found = [] if old is None or new is None else [*changes(old, new)]
    return {join_path(steps, masked=True) or "(whole)": after for steps, _, after in found[::-1]}
