"""The rows that a requirement judges, and what all requirements read from them."""

from functools import cached_property
from itertools import compress
from typing import Any

import polars as pl

from requal_tui.agents.messages import Call
from requal_tui.doubts import Doubt
from requal_tui.requirements.documents.calls import UNREADABLE, read_calls
from requal_tui.requirements.documents.values import parse_all, parse_composed

ERRORED = "request ended in an error"
"""A Boolean column of the rows. Such a row fails whatever a requirement says."""
_MAY_CALL = r'(?i)"(name|tool|function|role|type)|\\u00[4-7]'
"""No call or message is without one of these keys, which escapes might spell."""


class Outputs:
    """Some rows of a run, with text in NFC. Each thing is read from them once, on first use."""

    def __init__(self, rows: pl.DataFrame, doubts: list[Doubt]) -> None:
        self.rows = rows
        self.doubts = doubts
        """Where a requirement adds what it could not judge."""

    def within(self, scope: pl.Series) -> "Outputs":
        return self if scope.all() else _Part(self, scope)

    def column(self, role: str) -> pl.Series:
        """A column of the rows; all null if the run does not record it."""
        if role in self.rows:
            return self.rows[role]
        return pl.Series(role, dtype=pl.String).clear(self.rows.height)

    @cached_property
    def is_silent(self) -> pl.Series:
        """Whether each row has no text."""
        return ~self.rows["output"].str.contains(r"\S").fill_null(False)

    @cached_property
    def documents(self) -> list[Any]:
        """Each output's JSON value, or ABSENT."""
        return parse_all(self.rows["output"])

    @cached_property
    def calls(self) -> list[list[Call]]:
        """Each row's recorded calls, or else those that its output is."""
        found = []
        may_call = self.rows["output"].str.contains(_MAY_CALL)
        for row, (recorded, is_suspect) in enumerate(
            zip(self.column("tool_calls"), may_call, strict=True)
        ):
            if recorded is None:
                found.append((is_suspect and read_calls(self.documents[row])) or [])
            else:
                calls = read_calls(parse_composed(recorded))
                # Something was called, so this must not pass for "no call".
                found.append([UNREADABLE] if calls is None else calls)
        return found


class _Part(Outputs):
    """The rows in a requirement's scope, which share the parsing of the whole."""

    def __init__(self, whole: Outputs, scope: pl.Series) -> None:
        super().__init__(whole.rows.filter(scope), whole.doubts)
        self._whole, self._scope = whole, scope

    @cached_property
    def documents(self) -> list[Any]:
        return list(compress(self._whole.documents, self._scope.to_list()))
