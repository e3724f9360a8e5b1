"""A schema's patterns, which are ECMA-262, where they need an engine that backtracks."""

import re
import warnings
from collections.abc import Callable

import regex

from requal_tui.runs.matching.patterns import check_repeats, timed

_TOKEN = re.compile(r"\\[pPu]\{[^}]*\}|\\k<\w+>|\\c[A-Za-z]|\\.|\[\^\]|.", re.DOTALL)
_CLASSES = {
    r"\d": "0-9",
    r"\D": r"\x00-/:-\U0010ffff",
    r"\w": "0-9A-Za-z_",
    r"\W": r"\x00-/:-@\[-\^`{-\U0010ffff",
}
_OUTSIDE_CLASSES = {"$": r"\Z", r"\b": r"(?a:\b)", r"\B": r"(?a:\B)", "[^]": "(?s:.)"}


def backtracking_search(source: str) -> Callable[[str], object]:
    """A function whose result is true if a text holds a match. It has a time limit."""
    try:
        check_repeats(translated := _translated(source))
        with warnings.catch_warnings(action="ignore"):
            compiled = regex.compile(translated)
    except (regex.error, OverflowError, RecursionError) as error:
        raise ValueError(f"not a valid pattern: {error}") from error
    return lambda text: timed(compiled.search, text, source)


def _translated(source: str) -> str:
    parts, in_class = [], False
    for token in _TOKEN.findall(source):
        part = token
        if token in _CLASSES:
            part = _CLASSES[token] if in_class else f"[{_CLASSES[token]}]"
        elif token.startswith(r"\u{"):
            part = rf"\U{int(token[3:-1], 16):08x}"
        elif token.startswith(r"\k<"):
            part = rf"\g{token[2:]}"
        elif token.startswith(r"\c") and token[2:]:
            part = rf"\x{ord(token[2]) % 32:02x}"
        elif in_class:
            part, in_class = r"\[" if token == "[" else token, token != "]"
        else:
            part, in_class = _OUTSIDE_CLASSES.get(token, token), token == "["
        parts.append(part)
    return "".join(parts)
