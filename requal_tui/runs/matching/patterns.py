"""Regular expressions over a column, with the meaning that Python's `re.search` gives them."""

import re
import warnings
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any

import polars as pl

from requal_tui.errors import BadInputError
from requal_tui.runs.limits import PATTERN_SECONDS
from requal_tui.runs.matching.dialects import for_polars, for_regex
from requal_tui.runs.matching.unicode_form import (
    composed,
    composed_all,
    composed_pattern,
    original_span,
)
from requal_tui.text import one_line

if TYPE_CHECKING:
    import regex


class Pattern:
    """A user's pattern. Pattern and text are matched in NFC, and a null text gives null.

    Polars' engine, which cannot backtrack, takes the rows on which it is sure to agree with
    Python. The others go through a backtracking engine, under a time limit.
    """

    def __init__(
        self, source: str, *, ignore_case: bool = False, precomposed: bool = False
    ) -> None:
        """`precomposed` spares a scan of columns that are known to be in NFC."""
        self._precomposed = precomposed
        self.source = source
        source = composed_pattern(source)
        self._flags = re.IGNORECASE if ignore_case else re.NOFLAG
        try:
            with warnings.catch_warnings(action="ignore"):
                self._groups = re.compile(source, self._flags).groups
                self._fast = for_polars(source, self._flags)
                self._backtracking = for_regex(source, self._flags)
        except (re.error, RecursionError, OverflowError, ValueError) as error:
            raise BadInputError(f"{_shown(self.source)} is not a valid pattern: {error}") from error

    def matches(self, texts: pl.Series) -> pl.Series:
        return self._apply(
            texts,
            lambda column, pattern: column.str.contains(pattern),
            lambda text: self._search(text) is not None,
            pl.Boolean(),
            needs_spans=False,
        )

    def extract(self, texts: pl.Series) -> pl.Series:
        """The first match's first group, or all of the match if there is no group."""
        group = min(self._groups, 1)
        return self._apply(
            texts,
            lambda column, pattern: column.str.extract(pattern, group),
            lambda text: (match := self._search(text)) and match[group],
            pl.String(),
        )

    def count(self, texts: pl.Series) -> pl.Series:
        """How many matches `re.finditer` finds, as Int64."""
        return self._apply(
            texts,
            lambda column, pattern: column.str.count_matches(pattern),
            lambda text: len(timed(self._slow.findall, text, self.source)),
            pl.Int64(),
            counting=True,
        )

    def span(self, text: str) -> tuple[int, int] | None:
        """Where the first match starts and ends, in characters."""
        match = self._search(composed(text))
        return original_span(text, match.span()) if match else None

    @cached_property
    def _slow(self) -> "regex.Pattern[str]":
        import regex

        with warnings.catch_warnings(action="ignore"):
            return regex.compile(self._backtracking)

    def _search(self, text: str) -> "regex.Match[str] | None":
        match: regex.Match[str] | None = timed(self._slow.search, text, self.source)
        return match

    def _apply(
        self,
        texts: pl.Series,
        fast: Callable[[pl.Expr, str], pl.Expr],
        slow: Callable[[str], object],
        dtype: pl.DataType,
        *,
        needs_spans: bool = True,
        counting: bool = False,
    ) -> pl.Series:
        """Run `fast` on the whole column, then `slow` on each text that is unsafe for polars."""
        texts = texts.cast(pl.String)
        frame = (texts if self._precomposed else composed_all(texts)).to_frame("text")
        column = pl.col("text")
        quick, unsafe = pl.lit(None, dtype), column.is_not_null()
        port = self._fast
        if port and (port.same_spans or not needs_spans) and not (counting and port.may_be_empty):
            quick = fast(column, port.pattern).cast(dtype)
            unsafe = column.str.contains(port.unsafe) if port.unsafe else pl.lit(False)
        frame = frame.with_columns(result=quick, unsafe=unsafe)
        left = frame.filter("unsafe")["text"].unique()
        if left.is_empty():
            return frame["result"].alias(texts.name)
        answers = pl.Series([slow(text) for text in left], dtype=dtype)
        known = column.replace_strict(left, answers, default=None, return_dtype=dtype)
        chosen = pl.when("unsafe").then(known).otherwise("result")
        return frame.select(chosen).to_series().alias(texts.name)


def timed(method: Callable[..., Any], text: str, source: str) -> Any:
    """Call a method of the backtracking pattern `source`, under the time limit."""
    try:
        return method(text, timeout=PATTERN_SECONDS)
    except (TimeoutError, MemoryError):
        raise BadInputError(
            f"the pattern {_shown(source)} took more than {PATTERN_SECONDS:g} s on one value; "
            "it backtracks too much, so simplify its nested repeats"
        ) from None


def _shown(source: str) -> str:
    return f"'{one_line(source, 60)}'"
