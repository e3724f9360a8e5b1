"""Requirements on a part of the output: its `field`, then what `extract` takes from that.

After their base come the simple kinds: JSON, given words, a pattern, or a number of something.
"""

import re
from abc import abstractmethod
from collections.abc import Iterator
from functools import reduce
from operator import and_
from typing import Any, NamedTuple

import polars as pl

from requal_tui.errors import BadInputError
from requal_tui.requirements.failure import FENCE, Failure, not_json, preamble, shape, shown
from requal_tui.requirements.json_values import (
    ABSENT,
    Span,
    as_text,
    parse_all,
    reach,
    reach_all,
    split_path,
    value_span,
)
from requal_tui.requirements.requirement import Outputs, Requirement, as_list
from requal_tui.runs.matching import Pattern, composed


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
        if "tool_calls" not in outputs.rows:
            return held
        only_calls = outputs.has_calls & outputs.is_silent
        return held | only_calls if self.or_calls else held & ~only_calls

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


class _OnText(OnSubject):
    """A requirement on the subject as text. A row with no subject fails."""

    verb: str
    passes_if = True
    """What `condition` must give for a text to pass."""

    @abstractmethod
    def condition(self, texts: pl.Series) -> pl.Series:
        """Return whether each text has what the requirement is about."""

    def test(self, outputs: Outputs) -> pl.Series:
        return self.condition(self.texts(outputs)).eq_missing(self.passes_if)


class _Literal(_OnText):
    """A requirement on one text or several, taken letter for letter."""

    needs_all = False
    template = "{}"
    """Where the text must stand."""

    text: str | list[str]

    def prepare(self) -> None:
        super().prepare()
        written = sorted(set(as_list(self.text)))
        self.pinned["text"] = written if written[1:] else written[0]
        self.options = sorted(set(map(composed, written)))
        self.listed = (" and " if self.needs_all else " or ").join(map(shown, self.options))
        self.phrase = f"{self.verb} {self.listed}"
        self.flags = "(?i)" if self.ignore_case else ""
        escaped = map(pl.escape_regex, self.options)
        required = escaped if self.needs_all else [f"(?:{'|'.join(escaped)})"]
        self.patterns = [self.flags + self.template.format(each) for each in required]

    def condition(self, texts: pl.Series) -> pl.Series:
        return reduce(and_, map(texts.str.contains, self.patterns))

    def spans(self, text: str) -> dict[str, Span]:
        """Return where a text first has each of the options that it has."""
        found = {each: re.search(self.flags + re.escape(each), text) for each in self.options}
        return {option: match.span() for option, match in found.items() if match}


class StartsWith(_Literal):
    verb = "starts with"
    template = r"^\s*{}"

    def fault(self, subject: Subject) -> Failure:
        later = min(self.spans(subject.text).values(), default=None)
        return preamble(subject.text, f"does not start with {self.listed}", later)


class EndsWith(_Literal):
    verb = "ends with"
    template = r"{}\s*$"

    def fault(self, subject: Subject) -> Failure:
        text = subject.text.rstrip()
        ending = text[-24:].rpartition("\n")[2]
        return Failure(
            f"does not end with {self.listed}: it ends with {shown(ending)}",
            "code fence" if ending.endswith(FENCE) else "other ending",
            (len(text) - len(ending), len(text)),
        )


class Contains(_Literal):
    verb = "contains"
    needs_all = True

    def fault(self, subject: Subject) -> Failure:
        absent = self.options - self.spans(subject.text).keys()
        return Failure.of(f"lacks {shown(min(absent or self.options))}")


class NotContains(_Literal):
    verb = "does not contain"
    passes_if = False

    def fault(self, subject: Subject) -> Failure | None:
        for option, span in self.spans(subject.text).items():
            found = f"contains {shown(option)}"
            return Failure(found, "code fence" if FENCE in option else found, span)
        return None


class Regex(_OnText):
    verb = "matches"

    pattern: str

    def prepare(self) -> None:
        super().prepare()
        with self.blame("pattern"):
            self.compiled = self.compile(self.pattern)
        self.phrase = f"{self.verb} {self.pattern}"

    def condition(self, texts: pl.Series) -> pl.Series:
        return self.compiled.matches(texts)

    def fault(self, subject: Subject) -> Failure | None:
        reason = f"{shown(subject.text)} does not match {self.pattern}"
        return Failure(reason, shape(subject.text))


class NotRegex(Regex):
    verb = "does not match"
    passes_if = False

    def fault(self, subject: Subject) -> Failure | None:
        span = self.compiled.span(subject.text)
        if not span:
            return None
        found = subject.text[slice(*span)]
        reason = f"{shown(found)} matches {self.pattern}"
        return Failure(reason, f"a match: {shape(found)}", span)


class _Bounded(_OnText):
    """A requirement that the number of something lies within limits."""

    equals: int | None = None
    min: int | None = None
    max: int | None = None

    def prepare(self) -> None:
        super().prepare()
        self.low = low = self.equals or self.min or 0
        self.high = high = self.max if self.equals is None else self.equals
        if self.equals is not None and (self.min, self.max) != (None, None):
            raise BadInputError("has equals as well as min or max; keep one or the other")
        if high is None:
            if not low:
                raise BadInputError("sets no limit; give it equals, max, or a min above 0")
            self.limits = f"at least {low:,}"
        elif low > high:
            raise BadInputError(f"min is {low} and max is {high}; swap them")
        elif low == high:
            self.limits = f"exactly {low:,}"
        else:
            self.limits = f"{low:,} to {high:,}" if low else f"at most {high:,}"

    def within(self, sizes: pl.Series) -> pl.Series:
        """Return whether each number is within the limits."""
        return sizes >= self.low if self.high is None else sizes.is_between(self.low, self.high)


class Count(_Bounded, Regex):
    def prepare(self) -> None:
        super().prepare()
        self.phrase += f" {self.limits} " + ("time" if self.high == 1 else "times")

    def condition(self, texts: pl.Series) -> pl.Series:
        return self.within(self.compiled.count(texts))

    def fault(self, subject: Subject) -> Failure:
        found = self.compiled.count_in(subject.text)
        counts = signature = f"found {found:,}, wanted {self.limits}"
        if max(self.low, found) > 10:
            signature = "too few" if found < self.low else "too many"
        return Failure(f"matches of {self.pattern}: {counts}", signature)


class Length(_Bounded):
    unit: str = "chars"

    def prepare(self) -> None:
        super().prepare()
        self.in_words = self.unit == "words"
        self.noun = "words" if self.in_words else "characters"
        self.phrase = f"has {self.limits} {self.noun}"

    def condition(self, texts: pl.Series) -> pl.Series:
        if self.in_words:
            return self.within(texts.str.count_matches(r"\S+"))
        return self.within(texts.str.strip_chars().str.len_chars())

    def fault(self, subject: Subject) -> Failure:
        text = subject.text.rstrip()
        found = len(text.split() if self.in_words else text.lstrip())
        reason = f"{self.noun}: found {found:,}, wanted {self.limits}"
        if self.high is None or found < self.low:
            return Failure(reason, "too short")
        excess = text.split(maxsplit=self.high)[-1] if self.in_words else text.lstrip()[self.high :]
        return Failure(reason, "too long", (len(text) - len(excess), len(text)))
