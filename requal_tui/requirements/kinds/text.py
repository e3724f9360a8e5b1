"""Requirements on what a text holds: given words, a pattern, or a number of something."""

import re
from abc import abstractmethod
from functools import cached_property, reduce
from operator import and_
from typing import Any, ClassVar

import polars as pl

from requal_tui.errors import BadInputError
from requal_tui.requirements.failures.failure import FENCE, Failure, preamble, shown
from requal_tui.requirements.failures.signatures import shape
from requal_tui.requirements.kinds.subject import Caseless, Subject, TextRequirement
from requal_tui.runs.matching.patterns import Pattern
from requal_tui.runs.matching.unicode_form import composed


class _Literal(Caseless, TextRequirement):
    """A requirement on one text or several, taken letter for letter."""

    verb: ClassVar[str]
    conjunction: ClassVar[str] = " or "
    template: ClassVar[str] = "{}"

    text: str | list[str]

    @cached_property
    def options(self) -> list[str]:
        return sorted(set(map(composed, self.written)))

    @property
    def written(self) -> list[str]:
        return [self.text] if isinstance(self.text, str) else sorted(set(self.text))

    @cached_property
    def listed(self) -> str:
        return self.conjunction.join(map(shown, self.options))

    def phrase(self) -> str:
        return f"{self.verb} {self.listed}"

    def pin(self) -> dict[str, Any]:
        return super().pin() | {"text": self.written if self.written[1:] else self.written[0]}

    def passes(self, texts: pl.Series) -> pl.Series:
        return self.search(texts, self.options)

    def search(self, texts: pl.Series, options: list[str]) -> pl.Series:
        pattern = self.template.format(f"(?:{'|'.join(map(pl.escape_regex, options))})")
        return texts.str.contains(f"(?i){pattern}" if self.ignore_case else pattern)

    @cached_property
    def finders(self) -> dict[str, re.Pattern[str]]:
        flags = re.IGNORECASE if self.ignore_case else re.NOFLAG
        return {option: re.compile(re.escape(option), flags) for option in self.options}

    def first_span(self, text: str) -> tuple[int, int] | None:
        found = (finder.search(text) for finder in self.finders.values())
        return min((match.span() for match in found if match), default=None)


class StartsWith(_Literal):
    kind = "starts_with"
    verb = "starts with"
    template = r"^\s*{}"

    def fault(self, subject: Subject) -> Failure:
        later = self.first_span(subject.text)
        return preamble(subject.text, f"does not start with {self.listed}", later and later[0])


class EndsWith(_Literal):
    kind = "ends_with"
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
    kind = "contains"
    verb = "contains"
    conjunction = " and "

    def passes(self, texts: pl.Series) -> pl.Series:
        return reduce(and_, (self.search(texts, [option]) for option in self.options))

    def fault(self, subject: Subject) -> Failure:
        absent = (text for text, finder in self.finders.items() if not finder.search(subject.text))
        lacks = f"lacks {shown(next(absent, self.options[0]))}"
        return Failure(lacks, lacks)


class NotContains(_Literal):
    kind = "not_contains"
    verb = "does not contain"

    def passes(self, texts: pl.Series) -> pl.Series:
        return ~super().passes(texts)

    def fault(self, subject: Subject) -> Failure | None:
        for text, finder in self.finders.items():
            if match := finder.search(subject.text):
                found = f"contains {shown(text)}"
                return Failure(found, "code fence" if FENCE in text else found, match.span())
        return None


class _Patterned(Caseless, TextRequirement):
    pattern: str

    def __post_init__(self) -> None:
        super().__post_init__()
        with self.blame("pattern"):
            _ = self.compiled

    @cached_property
    def compiled(self) -> Pattern:
        return self.compile(self.pattern)


class Regex(_Patterned):
    kind = "regex"

    def phrase(self) -> str:
        return f"matches {self.pattern}"

    def passes(self, texts: pl.Series) -> pl.Series:
        return self.compiled.matches(texts)

    def fault(self, subject: Subject) -> Failure:
        reason = f"{shown(subject.text)} does not match {self.pattern}"
        return Failure(reason, "", sample=subject.text, mask=shape)


class NotRegex(_Patterned):
    kind = "not_regex"

    def phrase(self) -> str:
        return f"does not match {self.pattern}"

    def passes(self, texts: pl.Series) -> pl.Series:
        return ~self.compiled.matches(texts)

    def fault(self, subject: Subject) -> Failure | None:
        if not (span := self.compiled.span(subject.text)):
            return None
        found = subject.text[span[0] : span[1]]
        reason = f"{shown(found)} matches {self.pattern}"
        return Failure(reason, "a match: ", span, sample=found, mask=shape)


class _Bounded(TextRequirement):
    """A requirement that the number of something lies within limits."""

    equals: int | None = None
    min: int | None = None
    max: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        with self.blame():
            if self.equals is not None and (self.min, self.max) != (None, None):
                raise BadInputError("has equals as well as min or max; keep one or the other")
            if not self.low and self.high is None:
                raise BadInputError("sets no limit; give it equals, max, or a min above 0")
            if self.high is not None and self.low > self.high:
                raise BadInputError(f"min is {self.min} and max is {self.max}; swap them")

    @abstractmethod
    def measure(self, texts: pl.Series) -> pl.Series: ...

    @property
    def low(self) -> int:
        return self.equals or self.min or 0

    @property
    def high(self) -> int | None:
        return self.max if self.equals is None else self.equals

    @cached_property
    def limits(self) -> str:
        if self.high is None:
            return f"at least {self.low:,}"
        if self.low == self.high:
            return f"exactly {self.low:,}"
        return f"{self.low:,} to {self.high:,}" if self.low else f"at most {self.high:,}"

    def passes(self, texts: pl.Series) -> pl.Series:
        sizes = self.measure(texts).cast(pl.Int64)
        return sizes >= self.low if self.high is None else sizes.is_between(self.low, self.high)


class Count(_Bounded, _Patterned):
    kind = "count"

    def phrase(self) -> str:
        return f"matches {self.pattern} {self.limits} time{'' if self.high == 1 else 's'}"

    def measure(self, texts: pl.Series) -> pl.Series:
        return self.compiled.count(texts)

    def fault(self, subject: Subject) -> Failure:
        found = self.compiled.count_in(subject.text)
        reason = f"matches of {self.pattern}: found {found:,}, wanted {self.limits}"
        if self.low <= 10 and found <= 10:
            return Failure(reason, f"found {found}, wanted {self.limits}")
        return Failure(reason, "too few" if found < self.low else "too many")


class Length(_Bounded):
    kind = "length"

    unit: str = "chars"

    @property
    def noun(self) -> str:
        return "words" if self.unit == "words" else "characters"

    def phrase(self) -> str:
        return f"has {self.limits} {self.noun}"

    def measure(self, texts: pl.Series) -> pl.Series:
        if self.unit == "words":
            return texts.str.count_matches(r"\S+")
        return texts.str.strip_chars().str.len_chars()

    def fault(self, subject: Subject) -> Failure:
        text = subject.text.rstrip()
        found = len(text.split() if self.unit == "words" else text.lstrip())
        reason = f"{self.noun}: found {found:,}, wanted {self.limits}"
        if self.high is None or found < self.low:
            return Failure(reason, "too short")
        if self.unit == "words":
            excess = text.split(maxsplit=self.high)[-1]
        else:
            excess = text.lstrip()[self.high :]
        return Failure(reason, "too long", (len(text) - len(excess), len(text)))
