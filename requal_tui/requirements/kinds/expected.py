"""The requirement that an output gives the item's expected answer."""

import math
from decimal import Decimal
from typing import Any

import polars as pl

from requal_tui.errors import BadInputError
from requal_tui.requirements.failure import Failure, describe_difference, not_json, shown
from requal_tui.requirements.json_values import (
    ABSENT,
    Steps,
    as_text,
    difference,
    is_nested,
    join_path,
    parse_composed,
    reach,
    value_span,
)
from requal_tui.requirements.kinds.subject import OnSubject, Subject
from requal_tui.requirements.requirement import Outputs

_OPENS_JSON = r"^\s*[\[{]"
_LONGEST_LABEL = 24
_WHITE_SPACE = (
    "\t\n\v\f\r \x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000"
    "\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a"
)
"""Unicode's White_Space, which is what polars trims; Python's own list is longer."""


class _Bare(str):
    """Text that is not from inside JSON, and so may stand for a value of any type."""


class EqualsExpected(OnSubject):
    needs = ("output", "expected")
    only_form = False

    any_of: bool = False
    tolerance: float | None = None
    relative_tolerance: float | None = None

    def prepare(self) -> None:
        super().prepare()
        for key in ("tolerance", "relative_tolerance"):
            with self.blame(key):
                if not math.isfinite(getattr(self, key) or 0):
                    raise BadInputError("give a finite number")
        self.is_tolerant = (self.tolerance, self.relative_tolerance) != (None, None)
        self.is_typed = self.steps and not self.extractor
        """Whether the subject is a field's JSON value, and not bare text."""
        answer = "one of the expected answers" if self.any_of else "the expected answer"
        self.phrase = f"equals {answer}"
        margins = [f"{self.tolerance:g}"] if self.tolerance else []
        if self.relative_tolerance:
            margins.append(f"{100 * self.relative_tolerance:g}%")
        if margins:
            self.phrase += ", within " + " or ".join(margins)

    def test(self, outputs: Outputs) -> pl.Series:
        got, wanted = self.texts(outputs), outputs.rows["expected"]
        if self.steps or self.is_tolerant or wanted.str.contains(_OPENS_JSON).any():
            return pl.Series(map(self._grade, got, self.values(outputs), wanted), dtype=pl.Boolean)
        got, wanted = got.str.strip_chars(), wanted.str.strip_chars()
        if self.ignore_case:
            got, wanted = got.str.to_lowercase(), wanted.str.to_lowercase()
        return got.eq_missing(wanted).set(wanted.fill_null("") == "", None)

    def _grade(self, text: str | None, value: Any, expected: str | None) -> bool | None:
        accepted = self._accepted(expected)
        return self._is_among(text, value, accepted) if accepted else None

    def _accepted(self, expected: str | None) -> list[Any]:
        """Return the answers that pass, as JSON values or bare text. An item may have none."""
        text = (expected or "").strip(_WHITE_SPACE)
        if not text:
            return []
        whole = parse_composed(text)
        is_listed = self.any_of and type(whole) is list
        if not is_nested(whole):
            return [_Bare(text)]
        accepted: list[Any] = []
        for answer in whole if is_listed else [whole]:
            # An object must have the field. Any other answer may be the field's value itself.
            field = reach(answer, self.steps)
            if field is not ABSENT:
                is_choice = self.any_of and not is_listed and type(field) is list
                accepted += field if is_choice else [field]
            elif type(answer) is not dict:
                accepted.append(answer)
        return accepted

    def _is_among(self, text: str | None, value: Any, answers: list[Any]) -> bool:
        if text is None and value is ABSENT:
            return False
        return any(self._equals(text, value, answer) for answer in answers)

    def _equals(self, text: str | None, value: Any, answer: Any) -> bool:
        if self.is_typed and type(value) is type(answer) is str:
            return self._plain(value) == self._plain(answer)
        if is_nested(answer) or (self.is_typed and type(answer) is not _Bare):
            return self._difference(value, answer) is None
        # One side is bare text, so the two are compared as text, and then as numbers.
        ours, theirs = self._plain(text), self._plain(answer)
        if ours != theirs and (self.is_tolerant or (self.is_typed and type(value) is not str)):
            return self._close(parse_composed(ours), parse_composed(theirs))
        return ours == theirs

    def _plain(self, value: Any) -> str:
        text = as_text(value)
        trimmed = "null" if text is None else text.strip(_WHITE_SPACE)
        return trimmed.lower() if self.ignore_case else trimmed

    def _difference(self, got: Any, wanted: Any) -> Steps | None:
        close = self._close if self.is_tolerant else None
        return difference(got, wanted, ignore_case=self.ignore_case, close=close)

    def _close(self, got: Any, wanted: Any) -> bool:
        if not {type(got), type(wanted)} <= {int, float}:
            return False
        # In binary, 1.01 is more than 0.01 away from 1.
        numbers = (got, wanted, self.tolerance or 0, self.relative_tolerance or 0)
        ours, theirs, absolute, relative = (Decimal(str(number)) for number in numbers)
        return abs(ours - theirs) <= max(absolute, relative * abs(theirs))

    def fault(self, subject: Subject) -> Failure | None:
        text, value, expected = subject
        accepted = self._accepted(expected)
        if not accepted:
            return None
        wanted = accepted[0]
        if is_nested(wanted):
            if type(value) is type(wanted):
                return self._differing_field(text, value, wanted)
            if type(wanted) is list and not self.any_of and self._is_among(text, value, wanted):
                reason = f"{shown(text)} is only one element of {shown(wanted)}; see any_of"
                return Failure(reason, "one element of the expected list")
            if value is ABSENT:
                return not_json(text)
        got = value if self.is_typed else text.strip()
        reason = f"expected {' or '.join(map(shown, accepted[:5]))}, got {shown(got)}"
        return _wrong_answer(reason, self._plain(got), self._plain(wanted))

    def _differing_field(self, text: str, got: Any, wanted: Any) -> Failure:
        steps = self._difference(got, wanted) or ()
        fault, detail, marked = describe_difference(got, wanted, steps)
        if not steps:
            return Failure(detail, f"the answer {fault}")
        return Failure(
            f"{join_path(steps)}: {detail}",
            f"a field {fault}",
            value_span(text, marked) if marked else None,
            f"{join_path(steps, masked=True)} {fault}",
        )


def _wrong_answer(reason: str, ours: str, theirs: str) -> Failure:
    """Return a failure whose signature says how our answer differs from the expected one."""
    if ours == theirs:
        return Failure(reason, "the right text as the wrong type")
    if ours.lower() == theirs.lower():
        return Failure(reason, "differs only in case")
    if {type(parse_composed(text)) for text in (ours, theirs)} <= {int, float}:
        return Failure(reason, "wrong number")
    if _is_label(ours) and _is_label(theirs):
        return Failure(reason, "wrong answer", private=f"expected {theirs}, got {ours}")
    is_inside = len(theirs) > 1 and theirs in ours
    return Failure(reason, "the answer with other text" if is_inside else "wrong answer")


def _is_label(text: str) -> bool:
    """Return whether a text is short and has no digits, so that failures can be grouped by it."""
    is_short = 0 < len(text) <= _LONGEST_LABEL and text.count(" ") < 3
    return is_short and not any(map(str.isdigit, text))
