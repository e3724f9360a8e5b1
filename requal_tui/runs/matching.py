"""Matching text the same way everywhere: in one Unicode form, and by users' patterns.

Text is put in the composed form, NFC, so that an accent matches however it is encoded.

Patterns have Python's syntax, as the `regex` module matches it.
`re` has no time limit, so it only checks the syntax. Polars' engine is ten times as quick as
`regex` and cannot backtrack, so it takes the patterns and texts on which the two cannot differ.
"""

import re
import warnings
from bisect import bisect_right
from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any
from unicodedata import is_normalized, normalize

import polars as pl

from requal_tui.errors import BadInputError
from requal_tui.runs.limits import MAX_PATTERN_REPEATS, PATTERN_SECONDS
from requal_tui.text import one_line

# Normalising is slow, so two scans first find the few texts that it might change.
_MAY_CHANGE = (
    r"[\p{M}\u0374\u037e\u0387\u0958-\u0b5d\u0f43-\u0f69\u1161-\u11c2\u1f71-\u2001\u2126-\u212b"
    r"\u2329\u232a\u2adc\uf900-\ufb4e\U0001d15e-\U0001d1c0\U0002f800-\U0002fa1d]"
)
_ESCAPE_MAY_CHANGE = (
    r"\\u(?i:03[0-8]|048|0[5-9a-f]|1|200[01]|20[d-f]|212[6ab]|232[9a]|2adc|2[cd]|302[a-f]|309[9a]"
    r"|a[6-9ab]|f[9ab]|fe2|d8(?:[01]|3[48-a]|7e))"
)
_ESCAPE = r"(\\(?:u[0-9a-fA-F]{4}|[ -~]))"
_RANGE_END = r"((?<=-)[^\x00-\x7f]|[^\x00-\x7f](?=-))"

_TOKEN = r"(?s)\\N\{[^}]*\}|\\u[0-9a-fA-F]{4}|\\.|\[\^?\]?(?:\\.|[^\]\\])*+\]|\{(?:\d+|\d*,\d*)\}|."
_SHARED = r"\\(?:[dDwWsSntr]|(?![\w<>])[\x00-\x7f])"
_PORTABLE = rf"""(?x)(?:\(\?[ims]+\))?
    (?:(?:{_SHARED} | \\b | \[\^?+(?:{_SHARED}|[^\\\[\]&~|-]|-(?!-))++\] | \(\?: | [^\\\[*+?{{])
       (?:(?:[*+?]|\{{\d+(?:,\d*)?\}})(?<!\(\?)\??)?)*+"""
"""The syntax that both engines share: no look-around, reference, or set within a set."""
_BY_UNICODE_TABLES = r"\\[dDwWsSb]|^\(\?[ms]*i"
_UNSETTLED = r"[^\x00-\xff\u2010-\u205e\u20ac]"
"""A character whose class or case may depend on an engine's version of Unicode."""


def composed(text: str) -> str:
    r"""Return the text in NFC. An accent never joins a backslash escape, which would break JSON.

    >>> composed("e\u0301") == "\xe9", composed("\\n\u0303") == "\\n\u0303"
    (True, True)
    """
    if is_normalized("NFC", text):
        return text
    return "".join(normalize("NFC", part) for part in re.split(_ESCAPE, text))


def composed_pattern(source: str) -> str:
    """Return a pattern in NFC, but for the ends of its ranges, which stand for code points."""
    parts = [""]
    for number, part in enumerate(re.split(_RANGE_END, source)):
        if number % 2 and not is_normalized("NFC", part):
            parts += [part, ""]
        else:
            parts[-1] += part
    return "".join(part if number % 2 else composed(part) for number, part in enumerate(parts))


def composed_all(texts: pl.Series) -> pl.Series:
    """Return each text in NFC."""
    if texts.str.len_bytes().equals(texts.str.len_chars()):
        return texts
    suspects = texts.filter(texts.str.contains(_MAY_CHANGE)).unique()
    changes = {text: after for text in suspects if (after := composed(text)) != text}
    return texts.replace(changes) if changes else texts


def composed_value(value: Any) -> Any:
    """Return a JSON value with every string and key in NFC."""
    if type(value) is dict:
        return {composed(key): composed_value(inner) for key, inner in value.items()}
    if type(value) is list:
        return [composed_value(inner) for inner in value]
    return composed(value) if type(value) is str else value


def escapes_decomposed(texts: pl.Series) -> pl.Series:
    r"""Return whether each text may spell with `\u` escapes something that is not in NFC."""
    return texts.str.contains(_ESCAPE_MAY_CHANGE).fill_null(False)


def original_span(text: str, span: tuple[int, int]) -> tuple[int, int]:
    r"""Return where a span of the composed text lies in `text`.

    >>> original_span("e\u0301te\u0301!", (2, 3))
    (3, 5)
    """
    ends = range(len(text) + 1)
    start, end = (bisect_right(ends, at, key=lambda n: len(composed(text[:n]))) - 1 for at in span)
    return start, end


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
                    backtracking(self._pattern)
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
        return len(timed(backtracking(self._pattern).findall, text, self.source))

    def span(self, text: str) -> tuple[int, int] | None:
        """Return where the first match in a text in NFC starts and ends, in characters."""
        match = self._search(text)
        return match.span() if match else None

    def _search(self, text: str) -> Any:
        return timed(backtracking(self._pattern).search, text, self.source)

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
            results.scatter(rows, pl.Series(map(cache(slow), texts[rows]), dtype=dtype))
        return results


@lru_cache
def backtracking(pattern: str) -> Any:
    """Return the pattern as the `regex` module compiles it. Raises ValueError if it cannot."""
    import regex

    try:
        check_repeats(pattern)
        with warnings.catch_warnings(action="ignore"):
            return regex.compile(pattern)
    except (regex.error, OverflowError, RecursionError) as error:
        raise ValueError(error) from error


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
    """Raise ValueError if counts that lie inside one another multiply past the limit."""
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
        raise ValueError(f"it asks for over {MAX_PATTERN_REPEATS:,} repeats, the limit")


def _spelled(match: re.Match[str]) -> str:
    """Escape a brace, which `regex` may take for fuzzy matching, and let an accent compose."""
    token = match[0]
    if token.startswith(r"\u") and token[2:] and 0x7F < int(token[2:], 16) < 0xD800:
        return chr(int(token[2:], 16))
    return r"\{" if token == "{" else token


def _compiles(pattern: str) -> bool:
    """Return whether polars accepts the pattern."""
    try:
        pl.Series([""]).str.contains(pattern)
    except (pl.exceptions.PolarsError, UnicodeError):
        return False
    return True
