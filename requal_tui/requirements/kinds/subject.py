"""Requirements on a part of the output: its `field`, then what `extract` takes from that."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import Any, NamedTuple

import polars as pl

from requal_tui.requirements.failure import Failure, not_json, shown
from requal_tui.requirements.json_values import (
    ABSENT,
    as_text,
    parse_all,
    reach,
    reach_all,
    split_path,
    value_span,
)
from requal_tui.requirements.requirement import Outputs, Requirement
from requal_tui.runs.matching import Pattern


class Subject(NamedTuple):
    """The part of one output that a requirement looks at."""

    text: str
    value: Any
    """Its JSON value, or ABSENT."""
    expected: str | None


class OnSubject(Requirement):
    """A requirement that takes `field`, `extract` and `or_calls`."""

    field: str | None = None
    extract: str | None = None
    or_calls: bool = False
    ignore_case: bool = False
    """It covers `extract` too. The configuration's schema says which kinds take it."""
    phrase: str
    """What the subject must do, which `prepare` words."""

    def prepare(self) -> None:
        with self.blame("field"):
            self.steps = () if self.field is None else split_path(self.field)
        with self.blame("extract"):
            self.extractor = None if self.extract is None else self.compile(self.extract)

    @abstractmethod
    def test(self, outputs: Outputs) -> pl.Series:
        """Return whether each row's subject passes."""

    @abstractmethod
    def fault(self, subject: Subject) -> Failure | None:
        """Return why a subject fails, with the span counted within its text."""

    def compile(self, source: str) -> Pattern:
        """Return a key's pattern, or raise BadInputError."""
        return Pattern(source, ignore_case=self.ignore_case, precomposed=True)

    def describe(self) -> str:
        subject = "the extracted text" if self.extract else self.field
        phrase = f"{subject} {self.phrase}" if subject else self.phrase
        if self.or_calls:
            phrase += ", unless it only calls tools"
        return f"{phrase}, in any case" if self.ignore_case else phrase

    def holds(self, outputs: Outputs) -> pl.Series:
        held = self.test(outputs)
        return held | (outputs.has_calls & outputs.is_silent) if self.or_calls else held

    def texts(self, outputs: Outputs) -> pl.Series:
        """Return each row's subject as text; null where there is none."""
        texts = outputs.texts
        if self.steps:
            values = reach_all(outputs.documents, self.steps)
            texts = pl.Series(
                [v if type(v) is str else as_text(v) for v in values], dtype=pl.String
            )
        return self.extractor.extract(texts) if self.extractor else texts

    def values(self, outputs: Outputs) -> list[Any]:
        """Return each row's subject as a JSON value; ABSENT where there is none."""
        if self.extractor:
            return parse_all(self.texts(outputs))
        return reach_all(outputs.documents, self.steps)

    def failures(self, outputs: Outputs) -> Iterator[Failure | None]:
        expected = outputs.column("expected")
        subjects = map(Subject, self.texts(outputs), self.values(outputs), expected)
        if self.steps:
            return map(self._in_field, outputs.texts, outputs.documents, subjects)
        return map(self._in_text, outputs.texts, subjects)

    def _in_field(self, output: str, document: Any, subject: Subject) -> Failure | None:
        if document is ABSENT:
            return not_json(output)
        value = reach(document, self.steps)
        if value is ABSENT:
            return Failure.of(f"{self.field} is missing")
        span, text = value_span(output, self.steps), as_text(value)
        if text is None:
            return Failure.of(f"{self.field} is null", span)
        failure = self._in_text(text, subject)
        # A text with escapes is not in the output letter for letter.
        return failure and failure.moved(output.find(text, *span), span)._replace(
            reason=f"{self.field}: {failure.reason}"
        )

    def _in_text(self, text: str, subject: Subject) -> Failure | None:
        if not self.extractor:
            return self.fault(subject)
        match = self.extractor.span(text)
        if not match or subject.text is None:
            reason = f"no answer found: nothing in {shown(text)} matches {self.extract}"
            return Failure(reason, "no answer found")
        # A group that lies in a look-ahead is past the match's end.
        at = max(text.rfind(subject.text, 0, match[1]), text.find(subject.text))
        failure = self.fault(subject)
        return failure and failure.moved(at, (at, at + len(subject.text)))


class Json(OnSubject):
    """The subject is strict JSON."""

    def prepare(self) -> None:
        super().prepare()
        self.phrase = "is present in the JSON" if self.field and not self.extract else "is JSON"

    def test(self, outputs: Outputs) -> pl.Series:
        return pl.Series([value is not ABSENT for value in self.values(outputs)])

    def fault(self, subject: Subject) -> Failure | None:
        return not_json(subject.text)
