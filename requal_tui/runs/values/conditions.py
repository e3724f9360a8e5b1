"""--pass-when and --refused-when: a recorded label or grade as true or false."""

import operator
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import polars as pl

from requal_tui.config.reading import Reading
from requal_tui.errors import BadInputError
from requal_tui.runs.matching.patterns import Pattern
from requal_tui.runs.matching.unicode_form import composed_all
from requal_tui.runs.table import filled
from requal_tui.runs.values import cells as values
from requal_tui.text import fold, one_line

ORDERS: dict[str, Callable[[Any, Any], pl.Series]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
SYNTAX = re.compile(r"([^=!<>~]+)(==|=~|!=|<=|>=|[=<>~])(.+)", re.DOTALL)


@dataclass(frozen=True, slots=True)
class Condition:
    option: str
    field: str
    sign: str
    value: str

    def __str__(self) -> str:
        return f"{self.field} {self.sign} {self.value}"

    def holds(self, texts: pl.Series, *, comma_is_decimal: bool | None) -> pl.Series:
        """Null where the field is blank. Equality ignores case and spacing, and 4 is 4.0."""
        if self.sign == "~":
            return values.either(filled(texts).is_null(), None, Pattern(self.value).matches(texts))
        if self.sign in ORDERS:
            found = values.numbers(texts, comma_is_decimal=comma_is_decimal)
            return ORDERS[self.sign](found, _number(self.value))
        wanted = fold(self.value)
        said = values.words(composed_all(texts)).str.replace_all(r"\s+", " ")
        same = said == wanted
        number = {"true": 1.0, "false": 0.0}.get(wanted, _number(wanted))
        if number is not None:
            found = said.str.replace(",", ".").cast(pl.Float64, strict=False)
            same |= (found.fill_null(values.truths(said)) == number).fill_null(False)
        same = values.either(said.is_in(values.MISSING_WORDS) & ~same, None, same)
        return same if self.sign == "=" else ~same


def conditions_of(reading: Reading) -> dict[str, Condition]:
    """By the role that each one decides."""
    given = {
        "passed": ("--pass-when", reading.pass_when),
        "refused": ("--refused-when", reading.refused_when),
    }
    return {role: _parse(*both) for role, both in given.items() if both[1] is not None}


def row_rules(reading: Reading) -> list[Condition]:
    return [_parse("--where", text) for text in reading.where]


def named_fields(reading: Reading) -> list[str]:
    """Every path that --column or a condition names."""
    return [*reading.columns.values(), *(rule.field for rule in conditions_of(reading).values())]


def _parse(option: str, text: str | None) -> Condition:
    match = SYNTAX.fullmatch((text or "").strip())
    place = f"{option} '{one_line(text or '')}'"
    if match is None or (match[3][0] in "=<>" and match[2] != "~"):
        raise BadInputError(
            f"{place}: write a field, one of = != < <= > >= ~, and a value, as in 'grade >= 4'"
        )
    sign = {"==": "=", "=~": "~"}.get(match[2], match[2])
    condition = Condition(option, _unquoted(match[1]), sign, _unquoted(match[3]))
    if sign in ORDERS and _number(condition.value) is None:
        raise BadInputError(f"{place}: {sign} needs a number after it")
    if sign == "~":
        Pattern(condition.value)
    return condition


def _unquoted(text: str) -> str:
    match = re.fullmatch(r"""(["'])((?:(?!\1).)*)\1""", text.strip(), re.DOTALL)
    return match[2] if match else text.strip()


def _number(text: str) -> float | None:
    match = re.fullmatch(r"([-+]?(?:[0-9]+[.,]?[0-9]*|\.[0-9]+)(?:e[-+]?[0-9]+)?)(%?)", text)
    return float(match[1].replace(",", ".")) / (100 if match[2] else 1) if match else None
