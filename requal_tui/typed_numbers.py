"""Numbers as people type them: 98, 98%, 0.98 or 0,98."""

import re
from dataclasses import dataclass
from enum import Enum

from requal_tui import text
from requal_tui.errors import BadInputError

DECIMAL = r"[+]?(?:[0-9]+[.,]?[0-9]*|[.,][0-9]+)(?:e-?[0-9]{1,2})?"
SHARE = re.compile(rf"(?P<number>{DECIMAL})\s*(?P<unit>%|pp|pts?|points?|percent)?")
COUNT = re.compile(r"[0-9]{1,3}(?:[,_ ][0-9]{3})+|[0-9]+")
SCALED_COUNT = re.compile(r"([0-9]+(?:\.[0-9]+)?)\s*(k|m|e[0-9])")
LARGEST_COUNT = 10**9
SMALLEST_SHARE = 1e-5


class Sort(Enum):
    """What a bare number from 0 to 1 means depends on what it is. Above 1 it is in hundredths."""

    RATE = "rate"
    """Usually large, so a fraction: 1 is 100%."""
    SHARE = "share"
    """A fraction, but 1 is 1%."""
    CHANGE = "change"
    """As a share, but from 0.1 up it is in points where the baseline is written in percent."""


@dataclass(frozen=True, slots=True)
class Entry:
    value: float
    in_percent: bool
    sort: Sort

    def __str__(self) -> str:
        return points(self.value) if self.sort is Sort.CHANGE else percent(self.value)


def percent(fraction: float) -> str:
    """With the digits that were typed, or to one decimal where they run on.

    >>> percent(0.9995), percent(43 / 240), percent(2999 / 3000)
    ('99.95%', '17.9%', '99.967%')
    """
    hundredths = 100 * fraction
    typed = abs(hundredths - round(hundredths, 3)) < 1e-9
    return f"{round(hundredths, 3 if typed or not 1 < hundredths < 99 else 1):g}%"


def points(fraction: float) -> str:
    number = f"{round(100 * fraction, 3):g}"
    return f"{number} point{'' if number == '1' else 's'}"


def read_share(typed: str, sort: Sort, *, beside_percent: bool = False) -> Entry:
    """A fraction from 0 to 1. `beside_percent` says that the baseline is written in percent.

    >>> [read_share(typed, Sort.RATE).value for typed in ("98", "98 %", "0.98", "0,98", "1")]
    [0.98, 0.98, 0.98, 0.98, 1.0]
    >>> [str(read_share(t, Sort.CHANGE, beside_percent=True)) for t in ("4", "1", "0.5", "0.04")]
    ['4 points', '1 point', '0.5 points', '4 points']
    """
    match = SHARE.fullmatch(typed.strip().lower().removeprefix("±"))
    if match is None:
        raise _unreadable(typed, "4 or 0.04" if sort is Sort.CHANGE else "95, 95% or 0.95")
    number = float(match["number"].replace(",", "."))
    in_percent = (
        bool(match["unit"])
        or number > 1
        or (number == 1 and sort is not Sort.RATE)
        or (number >= 0.1 and sort is Sort.CHANGE and beside_percent)
    )
    value = round(number / 100, 15) if in_percent else number
    if value > 1:
        raise BadInputError(f"{percent(value)} is more than 100%")
    if 0 < value < SMALLEST_SHARE:
        raise BadInputError(f"too small to plan for; the least is {percent(SMALLEST_SHARE)}")
    return Entry(value, in_percent, sort)


def read_number(typed: str) -> float:
    """A plain number, which may be negative."""
    written = typed.strip().replace(text.MINUS, "-")
    if not re.fullmatch(f"-?{DECIMAL}", written) or len(written) > 30:
        raise _unreadable(typed, "0.4")
    return float(written.replace(",", "."))


def read_count(typed: str) -> int:
    """A whole number of items or requests.

    >>> [read_count(typed) for typed in ("2400", "2,400", "2.4k", "1e6")]
    [2400, 2400, 2400, 1000000]
    """
    written = typed.strip().lower()
    if COUNT.fullmatch(written):
        count = float(re.sub("[,_ ]", "", written))
    elif scaled := SCALED_COUNT.fullmatch(written):
        count = float(scaled[1] + {"k": "e3", "m": "e6"}.get(scaled[2], scaled[2]))
    else:
        raise _unreadable(typed, "2400", "a whole number")
    if not 1 <= count <= LARGEST_COUNT:
        raise BadInputError(f"must be from 1 to {LARGEST_COUNT:,}")
    return round(count)


def _unreadable(typed: str, example: str, kind: str = "a number") -> BadInputError:
    if not typed.strip():
        return BadInputError(f"needs {kind}, such as {example}")
    if re.match(rf"\s*[-{text.MINUS}][0-9.,]", typed):
        return BadInputError("write it without the minus sign")
    return BadInputError(f'"{text.one_line(typed, 12)}" is not {kind}; try {example}')
