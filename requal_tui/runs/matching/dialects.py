r"""Rewrites a Python regular expression for polars and for `regex`, keeping Python's meaning.

`re` itself has no time limit, so it cannot run users' patterns. This module works from the parse
tree of the private `re._parser`, because neither public engine will do when given a pattern as is:

- Meaning. Both read some patterns differently, which would change results: `\w` takes combining
  marks and not "²", `\s` leaves out U+001C, and `[[:alpha:]]` is a class. To find those places,
  or the nested counts that would fill the memory, takes a parser of Python's syntax.
- Speed. For a typical pattern on 100,000 outputs of 400 characters, `regex` with a time limit
  takes 0.25 to 0.5 s of CPU. The rewritten pattern takes 0.01 to 0.04 s in polars, about the same
  as the original. With `\b` the figures are 0.6 s and 0.25 s.

A property test compares the results with `re`'s, and so catches a change in the private parser.
"""

import re
from dataclasses import dataclass
from functools import cache
from itertools import groupby
from re import _parser  # type: ignore[attr-defined]
from typing import Any

import polars as pl

from requal_tui.runs.limits import MAX_PATTERN_REPEATS
from requal_tui.runs.matching.unicode_form import composed

# Python's classes, by Unicode category. The other engines' \w and \s are not quite these.
WORD, DIGIT = r"\p{L}\p{N}_", r"\p{Nd}"
SPACE = r"\t-\r\x1c-\x20\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000"
UNICODE_CLASSES = {"WORD": WORD, "DIGIT": DIGIT, "SPACE": SPACE}
ASCII_CLASSES = {"WORD": "0-9A-Za-z_", "DIGIT": "0-9", "SPACE": r"\t-\r\x20"}
ANYTHING = r"[\x00-\U0010ffff]"


@dataclass(frozen=True, slots=True)
class PolarsPattern:
    pattern: str
    unsafe: str
    """Matches each text on which polars might differ from Python; "" if there is none."""
    same_spans: bool
    """The engines agree on where a match and its groups lie, not only on whether there is one."""
    may_be_empty: bool


class _UnportableError(Exception):
    pass


def for_polars(source: str, flags: int) -> PolarsPattern | None:
    """None if polars' engine cannot express the pattern."""
    tree = _parser.parse(source, flags)
    writer = _Writer(backtracking=False)
    try:
        pattern = writer.sequence(tree, tree.state.flags)
        pl.Series([""]).str.contains(pattern)
    except (_UnportableError, pl.exceptions.PolarsError):
        return None
    unsafe = "|".join(sorted(writer.unsafe))
    return PolarsPattern(pattern, unsafe, writer.same_spans, may_be_empty=not tree.getwidth()[0])


def for_regex(source: str, flags: int) -> str:
    """Raises OverflowError if the pattern's nested counts are over the limit."""
    tree = _parser.parse(source, flags)
    return _Writer(backtracking=True).sequence(tree, tree.state.flags)


class _Writer:
    def __init__(self, *, backtracking: bool) -> None:
        self.backtracking = backtracking
        self.unsafe: set[str] = set()
        self.same_spans = True
        self.copies = 1

    def sequence(self, nodes: Any, flags: int) -> str:
        parts: list[str] = []
        for kind, run in groupby(nodes, key=lambda node: node[0].name):
            values = [value for _, value in run]
            if kind == "LITERAL":  # escapes may spell a letter and its accent apart
                values = list(map(ord, composed("".join(map(chr, values)))))
            parts += (self.node(kind, value, flags) for value in values)
        return "".join(parts)

    def node(self, kind: str, value: Any, flags: int) -> str:
        match kind:
            case "LITERAL":
                return self.one_of([(value, value)], [], flags, negated=False)
            case "NOT_LITERAL":
                return self.one_of([(value, value)], [], flags, negated=True)
            case "IN":
                ranges = [(v, v) for k, v in value if k.name == "LITERAL"]
                ranges += [v for k, v in value if k.name == "RANGE"]
                classes = [v.name for k, v in value if k.name == "CATEGORY"]
                return self.one_of(ranges, classes, flags, negated=value[0][0].name == "NEGATE")
            case "ANY":
                return ANYTHING if flags & re.DOTALL else r"[^\n]"
            case "AT":
                return self.anchor(value.name, flags)
            case "BRANCH":
                return "(?:" + "|".join(self.sequence(arm, flags) for arm in value[1]) + ")"
            case "SUBPATTERN":
                group, added, removed, body = value
                if added & re.UNICODE:
                    removed |= re.ASCII
                inner = self.sequence(body, (flags | added) & ~removed)
                return f"({inner})" if group else f"(?:{inner})"
            case "MAX_REPEAT" | "MIN_REPEAT":
                return self.repeat(value, flags) + ("?" if kind == "MIN_REPEAT" else "")
        if not self.backtracking:
            raise _UnportableError
        return self.backtracking_node(kind, value, flags)

    def backtracking_node(self, kind: str, value: Any, flags: int) -> str:
        match kind:
            case "POSSESSIVE_REPEAT":
                return self.repeat(value, flags) + "+"
            case "ATOMIC_GROUP":
                return f"(?>{self.sequence(value, flags)})"
            case "ASSERT" | "ASSERT_NOT":
                opening = ("<" if value[0] < 0 else "") + ("=" if kind == "ASSERT" else "!")
                return f"(?{opening}{self.sequence(value[1], flags)})"
            case "GROUPREF":
                return rf"(?{'i' if flags & re.IGNORECASE else ''}:\g<{value}>)"
            case "GROUPREF_EXISTS":
                group, yes, no = value
                return f"(?({group}){self.sequence(yes, flags)}|{self.sequence(no or [], flags)})"
            case "FAILURE":
                return "(?!)"
        raise ValueError(f"requal cannot match its {kind}")  # syntax of a newer Python

    def repeat(self, value: Any, flags: int) -> str:
        least, most, body = value
        if not body.getwidth()[0]:
            self.same_spans = False  # engines differ on when an empty round ends a loop
        bound = "" if most == _parser.MAXREPEAT else most
        outer, self.copies = self.copies, self.copies * max(least, 1)
        if self.copies > MAX_PATTERN_REPEATS:
            raise OverflowError(f"it asks for over {MAX_PATTERN_REPEATS:,} repeats, the limit")
        inner, self.copies = self.sequence(body, flags), outer
        return f"(?:{inner}){{{least},{bound}}}"

    def one_of(
        self, ranges: list[tuple[int, int]], classes: list[str], flags: int, *, negated: bool
    ) -> str:
        known = ASCII_CLASSES if flags & re.ASCII else UNICODE_CLASSES
        if flags & re.IGNORECASE:
            ranges = ranges + [(code, code) for code in _other_cases(ranges, flags)]
        listed = "".join(
            _escape(low) if low == high else f"{_escape(low)}-{_escape(high)}"
            for low, high in ranges
        )
        listed += "".join(known[name.rpartition("_")[2]] for name in classes if "NOT" not in name)
        others = [f"[^{known[name.rpartition('_')[2]]}]" for name in classes if "NOT" in name]
        if not others or not self.backtracking:
            return f"[{'^' if negated else ''}{listed}{''.join(others)}]"
        either = "|".join([f"[{listed}]", *others] if listed else others)
        return f"(?:(?!{either}){ANYTHING})" if negated else f"(?:{either})"

    def anchor(self, name: str, flags: int) -> str:
        if name in ("AT_BOUNDARY", "AT_NON_BOUNDARY"):
            return self.boundary(flags, wanted=name == "AT_BOUNDARY")
        if flags & re.MULTILINE and name in ("AT_BEGINNING", "AT_END"):
            return "(?m:^)" if name == "AT_BEGINNING" else "(?m:$)"
        if name.startswith("AT_BEGINNING"):
            return r"\A"
        if self.backtracking:
            return "$" if name == "AT_END" else r"\Z"
        if name == "AT_END":
            self.unsafe.add(r"\n\z")  # Python's $ also matches before a final newline
        return r"\z"

    def boundary(self, flags: int, *, wanted: bool) -> str:
        if not self.backtracking:
            if not wanted:
                raise _UnportableError
            if flags & re.ASCII:
                return r"(?-u:\b)"
            self.unsafe.add(rf"[\w~~[{WORD}]]")
            return r"\b"
        word = f"[{(ASCII_CLASSES if flags & re.ASCII else UNICODE_CLASSES)['WORD']}]"
        edge = f"(?:(?<={word})(?!{word})|(?<!{word})(?={word}))"
        if wanted:
            return edge
        # Whether \B matches an empty text depends on the version of Python.
        return f"(?!{edge})" if re.search(r"\B", "") else rf"(?!{edge}|\A\Z)"


def _escape(code: int) -> str:
    return rf"\U{code:08x}"


def _other_cases(ranges: list[tuple[int, int]], flags: int) -> list[int]:
    """Every character that Python, ignoring case, finds in these ranges."""
    if not ranges:
        return []
    listed = "".join(f"{_escape(low)}-{_escape(high)}" for low, high in ranges)
    found = re.findall(f"[{listed}]", _cased(), flags & (re.IGNORECASE | re.ASCII))
    return [ord(letter) for letter in found]


@cache
def _cased() -> str:
    letters = map(chr, range(0x1E944))  # no later character has a case
    return "".join(c for c in letters if c.lower() != c or c.upper() != c)
