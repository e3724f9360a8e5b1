"""The JSON in two answers: where the values differ, whatever their key order or spacing, and both
drawn by structure, each as valid JSON and spelled as its model wrote it."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import zip_longest
from typing import Any, NamedTuple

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
from requal_tui.triage.diff.lines import (
    DiffLine,
    LinePair,
    Passage,
    align,
    prose_pairs,
    with_changed_words,
)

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
            yield from zip_longest(range(len(old))[stretch.old], range(len(new))[stretch.new])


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


_GAP = re.compile(r"[\s,:]*")
_LONG_STRING = 200
_INDENT = 2
_MANY_MEMBERS = 200
"""Among more, a member that is unchanged takes one line."""


class _Node(NamedTuple):
    value: Any
    written: Passage
    label: str = ""
    comma: str = ""

    @property
    def form(self) -> str:
        """Its brackets, or "text" for a string of several lines, or else nothing."""
        if is_nested(self.value):
            return self.written.text[0] + self.written.text[-1]
        is_text = type(self.value) is str and (len(self.value) > _LONG_STRING or "\n" in self.value)
        return "text" if is_text else ""

    @property
    def is_at_fault(self) -> bool:
        """A fault in a whole value is marked at its start alone."""
        return bool(self.written.part(0, 1).fault)

    def members(self, keys: Sequence[Any]) -> Iterator["_Node | None"]:
        """Yield the member under each key, with a comma after all but the last; None for None."""
        text, found = self.written.text, dict[Any, _Node]()
        inside = Passage(text) if self.is_at_fault else self.written
        at = _skip(text, 1)
        while text[at] not in "]}":
            key, label = len(found), ""
            if type(self.value) is dict:
                key, end = read_json(text, at)
                at, label = _skip(text, end), f"{json.dumps(key, ensure_ascii=False)}: "
            value, end = read_json(text, at)
            found[key] = _Node(value, inside.part(at, end), label, ",")
            at = _skip(text, end)
        if found:
            last = next(key for key in reversed(keys) if key is not None)
            found[last] = found[last]._replace(comma="")
        return map(found.get, keys)

    def line(self, indent: int) -> DiffLine:
        """Return all of it on one line."""
        raw, fault = self.written
        if "\\u" in raw or "\n" in raw:
            raw = json.dumps(self.value, ensure_ascii=False)
            fault = fault and (0, len(raw))
        at = len(self.label)
        marked = fault and (at + fault[0], at + fault[1])
        return DiffLine(self.label + raw + self.comma, marked, indent=indent)

    def opening(self, indent: int) -> DiffLine:
        text = self.label + self.form[0]
        return DiffLine(text, (0, len(text)) if self.is_at_fault else None, indent=indent)

    def prose(self) -> Passage:
        """Return a string as JSON spells it. Each `\\n` ends a line, and NUL keeps its width."""
        text, fault, *_ = self.line(0)
        broken = re.sub(r"\\.", lambda found: "\0\n" if found[0] == r"\n" else found[0], text)
        return Passage(broken, (0, len(self.label) + 1) if self.is_at_fault else fault)


def _skip(text: str, at: int) -> int:
    return next(_GAP.finditer(text, at)).end()


def output_pairs(old: Passage, new: Passage) -> Iterator[LinePair]:
    """Yield two outputs by structure if both hold JSON, and any other text as prose."""
    parts = []
    for passage in (old, new):
        value, start, end = find_json(passage.text)
        if value is None:
            yield from prose_pairs(old, new)
            return
        before, after = passage.part(0, start), passage.part(end, len(passage.text))
        parts.append((before.stripped(), _Node(value, passage.part(start, end)), after.stripped()))
    befores, (left, right), afters = zip(*parts, strict=True)
    yield from prose_pairs(*befores)
    yield from _pairs(left, right, 0)
    yield from prose_pairs(*afters)


def _pairs(old: _Node | None, new: _Node | None, indent: int) -> Iterator[LinePair]:
    def each(line: Callable[[_Node], DiffLine]) -> LinePair:
        return LinePair(old and line(old), new and line(new), not (old and new))

    nodes, inner = [*filter(None, (old, new))], indent + _INDENT
    form, *others = {node.form for node in nodes}
    if (form or others) and all(type(node.value) is str for node in nodes):
        for number, pair in enumerate(prose_pairs(old and old.prose(), new and new.prose())):
            depth = inner if number else indent
            yield LinePair(_of_string(pair.old, depth), _of_string(pair.new, depth), pair.differs)
    elif others:
        for left, right in zip_longest(_pairs(old, None, indent), _pairs(None, new, indent)):
            yield LinePair(left and left.old, right and right.new, differs=True)
    elif form:
        yield each(lambda node: node.opening(indent))
        nothing = type(nodes[0].value)()
        keys = [*matched(old.value if old else nothing, new.value if new else nothing)]
        olds = old.members([key for key, _ in keys]) if old else ()
        news = new.members([key for _, key in keys]) if new else ()
        are_many = len(keys) > _MANY_MEMBERS
        for before, after in zip_longest(olds, news):
            if are_many and before and after and _is_unchanged(before, after):
                yield LinePair(before.line(inner), after.line(inner))
            else:
                yield from _pairs(before, after, inner)
        yield each(lambda node: DiffLine(form[1] + node.comma, indent=indent))
    elif old and new and difference(old.value, new.value) is not None:
        yield _scalars(old, new, indent)
    else:
        yield each(lambda node: node.line(indent))


def _is_unchanged(old: _Node, new: _Node) -> bool:
    return old.written == new.written and not old.written.fault


def _of_string(line: DiffLine | None, indent: int) -> DiffLine | None:
    return line and line._replace(text=line.text.replace("\0", r"\n"), indent=indent)


def _scalars(old: _Node, new: _Node, indent: int) -> LinePair:
    """Return two scalars that differ, with the changed words marked, or else the whole values."""
    left, right = old.line(indent), new.line(indent)
    if " " in old.written.text and " " in new.written.text:
        (left,), (right,) = with_changed_words([left], [right])
    if not (left.changed or right.changed):
        left, right = (
            line._replace(changed=((len(old.label), len(line.text.removesuffix(","))),))
            for line in (left, right)
        )
    return LinePair(left, right, differs=True)
