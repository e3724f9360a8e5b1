"""Requirements on a part of the output: its `field`, then what `extract` takes from that."""

from abc import abstractmethod
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import polars as pl

from requal_tui.requirements.documents.spans import Span, value_span
from requal_tui.requirements.documents.values import (
    ABSENT,
    as_text,
    parse_composed,
    reach,
    reach_all,
    split_path,
)
from requal_tui.requirements.failures.failure import Failure, not_json, shown
from requal_tui.requirements.requirement import READ, Requirement
from requal_tui.runs.matching.patterns import Pattern


class Subject(NamedTuple):
    """The part of one output that a requirement looks at."""

    text: str
    value: Any
    """The field's JSON value; ABSENT if the subject is plain text."""
    context: Any
    """What the kind's `context` gave for this row."""


class SubjectRequirement(Requirement):
    field: str | None = None
    extract: str | None = None
    or_calls: bool = False

    def __post_init__(self) -> None:
        with self.blame("field"):
            _ = self.steps
        with self.blame("extract"):
            _ = self.extractor

    @abstractmethod
    def phrase(self) -> str:
        """What the subject must do."""

    @abstractmethod
    def fault(self, subject: Subject) -> Failure | None:
        """Why a subject fails, with the span counted within its text."""

    @cached_property
    def steps(self) -> tuple[str, ...]:
        return () if self.field is None else split_path(self.field)

    @cached_property
    def extractor(self) -> Pattern | None:
        return None if self.extract is None else self.compile(self.extract)

    def compile(self, source: str) -> Pattern:
        return Pattern(source, precomposed=True)

    def describe(self) -> str:
        subject = "the extracted text" if self.extract else self.field
        phrase = self.phrase() + (", unless it only calls tools" if self.or_calls else "")
        return f"{subject} {phrase}" if subject else phrase

    def excused(self, rows: pl.DataFrame) -> pl.Series | None:
        if not self.or_calls or "tool_calls" not in rows:
            return None
        says_something = rows["output"].str.contains(r"\S").fill_null(False)
        return rows["tool_calls"].is_not_null() & ~says_something

    def read_type(self, rows: pl.DataFrame) -> type[pl.DataType] | None:
        return pl.String if self.steps else None

    def read(self, documents: list[Any], rows: pl.DataFrame) -> list[Any]:
        return [v if type(v) is str else as_text(v) for v in reach_all(documents, self.steps)]

    def texts(self, rows: pl.DataFrame) -> pl.Series:
        """Each row's subject; null where there is none."""
        texts = rows[READ if self.steps else "output"]
        return self.extractor.extract(texts) if self.extractor else texts

    def failures(self, rows: pl.DataFrame) -> Iterator[Failure | None]:
        outputs = rows["output"].fill_null("").to_list()
        values = [
            reach(parse_composed(text), self.steps) if self.steps else ABSENT for text in outputs
        ]
        texts = list(map(as_text, values)) if self.steps else outputs
        extracts = texts
        if self.extractor:
            extracts = self.extractor.extract(pl.Series(texts, dtype=pl.String)).to_list()
        return map(self._failure, outputs, values, texts, extracts, self.context(extracts, rows))

    def context(self, texts: list[str | None], rows: pl.DataFrame) -> list[Any]:
        """Whatever else `fault` needs for each row, worked out for all rows at once."""
        return [None] * len(texts)

    def null_field(self, context: Any) -> Failure | None:
        return Failure("null, where text is needed", f"{self.field} is null", (0, len("null")))

    def _failure(
        self, output: str, value: Any, text: str | None, part: str | None, context: Any
    ) -> Failure | None:
        if self.steps and value is ABSENT:
            if parse_composed(output) is ABSENT:
                return not_json(output)
            return Failure(f"{self.field} is missing", f"{self.field} is missing")
        if text is None:
            failure = self.null_field(context)
        elif part is None:
            reason = f"no answer found: nothing in {shown(text)} matches {self.extract}"
            failure = Failure(reason, "no answer found")
        elif self.extractor:
            failure = self.fault(Subject(part, ABSENT, context))
            failure = failure and failure._replace(span=self._in_text(failure.span, part, text))
        else:
            failure = self.fault(Subject(text, value, context))
        if failure is None or not self.steps:
            return failure
        span = self._in_output(failure.span, text, output)
        return Failure(f"{self.field}: {failure.reason}", failure.public, span, *failure[3:])

    def _in_text(self, span: Span | None, part: str, text: str) -> Span:
        match = self.extractor.span(text) if self.extractor else None
        start, end = match or (0, 0)
        at = text.rfind(part, start, end)
        if at < 0:  # the group lies in a look-around
            at = max(text.find(part, start), text.rfind(part, 0, end))
        return (at + span[0], at + span[1]) if span else (at, at + len(part))

    def _in_output(self, span: Span | None, text: str | None, output: str) -> Span:
        start, end = value_span(output, self.steps)
        if span and text and output[start + 1 : end - 1] == text:  # a string with no escapes
            return start + 1 + span[0], start + 1 + span[1]
        return start, end


class TextRequirement(SubjectRequirement):
    """A requirement on the subject as text. A row with no subject fails."""

    @abstractmethod
    def test(self, texts: pl.Series) -> pl.Series: ...

    def holds(self, rows: pl.DataFrame) -> pl.Series:
        return self.test(self.texts(rows)).fill_null(False)


class Caseless(SubjectRequirement):
    """Adds `ignore_case`, which covers `extract` too."""

    ignore_case: bool = False

    def compile(self, source: str) -> Pattern:
        return Pattern(source, ignore_case=self.ignore_case, precomposed=True)

    def describe(self) -> str:
        return super().describe() + (", in any case" if self.ignore_case else "")
