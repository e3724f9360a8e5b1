"""Requirements on a part of the output: its `field`, then what `extract` takes from that."""

from abc import abstractmethod
from collections.abc import Iterator
from functools import cached_property
from itertools import repeat
from typing import Any, ClassVar, NamedTuple

import polars as pl

from requal_tui.requirements.documents.spans import Span, value_span
from requal_tui.requirements.documents.values import (
    ABSENT,
    as_text,
    parse_all,
    parse_composed,
    reach_all,
    split_path,
)
from requal_tui.requirements.failures.failure import Failure, not_json, shown
from requal_tui.requirements.outputs import Outputs
from requal_tui.requirements.requirement import Requirement
from requal_tui.runs.matching.patterns import Pattern


class Subject(NamedTuple):
    """The part of one output that a requirement looks at."""

    text: str
    value: Any
    """The field's JSON value; ABSENT if the subject is plain text."""
    expected: str | None


class SubjectRequirement(Requirement):
    reads_json: ClassVar[bool] = False
    """Whether it judges a field's value, so that null is a subject too."""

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
    def test(self, outputs: Outputs) -> pl.Series:
        """Whether each row's subject passes."""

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

    def holds(self, outputs: Outputs) -> pl.Series:
        held = self.test(outputs)
        if self.or_calls:
            held |= outputs.column("tool_calls").is_not_null() & outputs.is_silent
        return held

    def texts(self, outputs: Outputs) -> pl.Series:
        """Each row's subject as text; null where there is none."""
        texts = outputs.rows["output"]
        if self.steps:
            values = reach_all(outputs.documents, self.steps)
            texts = pl.Series(
                [v if type(v) is str else as_text(v) for v in values], dtype=pl.String
            )
        return self.extractor.extract(texts) if self.extractor else texts

    def values(self, outputs: Outputs) -> list[Any]:
        """Each row's subject as a JSON value; ABSENT where there is none."""
        if self.extractor:
            return parse_all(self.texts(outputs))
        return reach_all(outputs.documents, self.steps)

    def failures(self, outputs: Outputs) -> Iterator[Failure | None]:
        written = outputs.rows["output"].fill_null("")
        values = reach_all(outputs.documents, self.steps) if self.steps else repeat(ABSENT)
        return map(self._failure, written, values, self.texts(outputs), outputs.column("expected"))

    def _failure(
        self, output: str, value: Any, part: str | None, expected: str | None
    ) -> Failure | None:
        if self.steps and value is ABSENT:
            if parse_composed(output) is ABSENT:
                return not_json(output)
            return Failure(f"{self.field} is missing", f"{self.field} is missing")
        text = as_text(value) if self.steps else output
        if text is None and self.reads_json and not self.extractor:
            failure = self.fault(Subject("null", None, expected))
        elif text is None:
            failure = Failure("null, where text is needed", f"{self.field} is null")
        elif part is None:
            reason = f"no answer found: nothing in {shown(text)} matches {self.extract}"
            failure = Failure(reason, "no answer found")
        elif self.extractor:
            failure = self.fault(Subject(part, ABSENT, expected))
            failure = failure and failure._replace(span=self._in_text(failure.span, part, text))
        else:
            failure = self.fault(Subject(text, value, expected))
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
    def passes(self, texts: pl.Series) -> pl.Series: ...

    def test(self, outputs: Outputs) -> pl.Series:
        return self.passes(self.texts(outputs)).fill_null(False)


class Caseless(SubjectRequirement):
    """Adds `ignore_case`, which covers `extract` too."""

    ignore_case: bool = False

    def compile(self, source: str) -> Pattern:
        return Pattern(source, ignore_case=self.ignore_case, precomposed=True)

    def describe(self) -> str:
        return super().describe() + (", in any case" if self.ignore_case else "")
