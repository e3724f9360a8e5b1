"""Requirements on what a text holds: given words, a pattern, or a number of something."""

import re
from abc import abstractmethod
from functools import reduce
from operator import and_

import polars as pl

from requal_tui.errors import BadInputError
from requal_tui.requirements.failure import FENCE, Failure, preamble, shape, shown
from requal_tui.requirements.json_values import Span
from requal_tui.requirements.kinds.subject import OnSubject, Subject
from requal_tui.requirements.requirement import Outputs, as_list
from requal_tui.runs.matching import composed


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
