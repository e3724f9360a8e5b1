"""Users' regular expressions over a column: Python's syntax, as the `regex` module matches it.

`re` has no time limit, so it only checks the syntax. Polars' engine is ten times as quick as
`regex` and cannot backtrack, so it takes the patterns and texts on which the two cannot differ.
"""

import re
import warnings
from collections.abc import Callable
from functools import cached_property
from typing import Any

import polars as pl

from requal_tui.errors import BadInputError
from requal_tui.runs.limits import MAX_PATTERN_REPEATS, PATTERN_SECONDS
from requal_tui.runs.matching.unicode_form import (
    composed,
    composed_all,
    composed_pattern,
    original_span,
)
from requal_tui.text import one_line

_TOKEN = r"(?s)\\N\{[^}]*\}|\\u[0-9a-fA-F]{4}|\\.|\[\^?\]?(?:\\.|[^\]\\])*+\]|\{(?:\d+|\d*,\d*)\}|."
_SHARED = r"\\(?:[dDwWsSntr]|(?![\w<>])[\x00-\x7f])"
_PORTABLE = rf"""(?x)(?:\(\?[ims]+\))?
    (?:(?:{_SHARED} | \\b | \[\^?+(?:{_SHARED}|[^\\\[\]&~|-]|-(?!-))++\] | \(\?: | [^\\\[*+?{{])
       (?:(?:[*+?]|\{{\d+(?:,\d*)?\}})(?<!\(\?)\??)?)*+"""
"""The syntax that both engines share: no look-around, reference, or set within a set."""
_BY_UNICODE_TABLES = r"\\[dDwWsSb]|^\(\?[ms]*i"
_UNSETTLED = r"[^\x00-\xff\u2010-\u205e\u20ac]"
"""A character whose class or case may depend on an engine's version of Unicode."""


class Pattern:
    """A user's pattern. Pattern and text are matched in NFC, and a null text gives null."""

    def __init__(
        self, source: str, *, ignore_case: bool = False, precomposed: bool = False
    ) -> None:
        """Raise BadInputError if it is not valid. `precomposed` says that columns are in NFC."""
        self.source, self._precomposed = source, precomposed
        spelled = composed_pattern(re.sub(_TOKEN, _spelled, source))
        self._pattern = f"(?i){spelled}" if ignore_case else spelled
        try:
            with warnings.catch_warnings(action="ignore"):
                self._group = min(re.compile(source).groups, 1)
                check_repeats(source)
                self._is_portable = bool(re.fullmatch(_PORTABLE, spelled)) and _compiles(
                    self._pattern
                )
                if not self._is_portable:
                    _ = self._backtracking
        except (re.error, RecursionError, OverflowError, ValueError) as error:
            raise BadInputError(
                f"'{one_line(source, 60)}' is not a valid pattern: {error}"
            ) from error
        # The engines differ on when an empty round of a repeated group ends the loop.
        self._has_same_spans = self._is_portable and not re.search(r"\)[*+{]", spelled)

    def matches(self, texts: pl.Series) -> pl.Series:
        """Return whether each text has a match."""
        quick = pl.first().str.contains(self._pattern)
        return self._apply(
            texts, quick, lambda text: bool(self._search(text)), pl.Boolean, self._is_portable
        )

    def extract(self, texts: pl.Series) -> pl.Series:
        """Return the first match's first group, or all of the match if there is no group."""

        def slow(text: str) -> Any:
            match = self._search(text)
            return match and match[self._group]

        quick = pl.first().str.extract(self._pattern, self._group)
        return self._apply(texts, quick, slow, pl.String, self._has_same_spans)

    def count(self, texts: pl.Series) -> pl.Series:
        """Return how many matches each text has, as Int64."""
        # The engines count empty matches differently.
        bare = "".join(token for token in re.findall(_TOKEN, self._pattern) if token != r"\b")
        is_portable = self._has_same_spans and not pl.Series([""]).str.contains(bare).item()
        quick = pl.first().str.count_matches(self._pattern)
        return self._apply(texts, quick, self.count_in, pl.Int64, is_portable)

    def count_in(self, text: str) -> int:
        """Return how many matches a text in NFC has."""
        return len(timed(self._backtracking.findall, text, self.source))

    def span(self, text: str) -> tuple[int, int] | None:
        """Return where the first match starts and ends, in characters."""
        match = self._search(composed(text))
        return original_span(text, match.span()) if match else None

    @cached_property
    def _backtracking(self) -> Any:
        import regex

        try:
            return regex.compile(self._pattern)
        except regex.error as error:
            raise ValueError(error) from error

    def _search(self, text: str) -> Any:
        return timed(self._backtracking.search, text, self.source)

    def _apply(
        self,
        texts: pl.Series,
        quick: pl.Expr,
        slow: Callable[[str], object],
        dtype: type[pl.DataType],
        is_portable: bool,
    ) -> pl.Series:
        """Run `quick` on the whole column, then `slow` on each text where the two may differ."""
        texts = texts.cast(pl.String)
        if not self._precomposed:
            texts = composed_all(texts)
        unsafe = [r"\n\z"] if "$" in self._pattern else []  # Python's $ matches before that too
        if re.search(_BY_UNICODE_TABLES, self._pattern):
            is_portable &= not re.search(_UNSETTLED, self._pattern)
            unsafe.append(_UNSETTLED)
        if is_portable:
            results = texts.to_frame().select(quick).to_series().cast(dtype)
        else:
            results, unsafe = pl.Series(texts.name, dtype=dtype).clear(len(texts)), [""]
        if unsafe:
            rows = texts.str.contains("|".join(unsafe)).arg_true()
            answers = {text: slow(text) for text in texts[rows].unique()}
            results.scatter(rows, pl.Series(map(answers.get, texts[rows]), dtype=dtype))
        return results


def timed(method: Callable[..., Any], text: str, source: str) -> Any:
    """Call a method of the backtracking pattern `source`. Raises BadInputError if it is slow."""
    try:
        return method(text, timeout=PATTERN_SECONDS)
    except (TimeoutError, MemoryError):
        raise BadInputError(
            f"the pattern '{one_line(source, 60)}' took more than {PATTERN_SECONDS:g} s on one "
            "value; it backtracks too much, so simplify its nested repeats"
        ) from None


def check_repeats(source: str) -> None:
    """Raise OverflowError if counts that lie inside one another multiply past the limit."""
    most, last = [1], 1  # the copies of any one part: in each open group, and in the last item
    for token in re.findall(_TOKEN, source):
        if token == "(":
            most.append(last := 1)
        elif token == ")" and most[1:]:
            last = most.pop()
        elif least := re.match(r"\{0*([1-9]\d*)", token):
            last *= int(least[1])
        elif not token.isspace():
            last = 1
        most[-1] = max(most[-1], last)
    if max(most) > MAX_PATTERN_REPEATS:
        raise OverflowError(f"it asks for over {MAX_PATTERN_REPEATS:,} repeats, the limit")


def _spelled(match: re.Match[str]) -> str:
    """Escape a brace, which `regex` may take for fuzzy matching, and let an accent compose."""
    token = match[0]
    if token.startswith(r"\u") and token[2:] and 0x7F < int(token[2:], 16) < 0xD800:
        return chr(int(token[2:], 16))
    return r"\{" if token == "{" else token


def _compiles(pattern: str) -> bool:
    try:
        pl.Series([""]).str.contains(pattern)
    except (pl.exceptions.PolarsError, UnicodeError):
        return False
    return True
