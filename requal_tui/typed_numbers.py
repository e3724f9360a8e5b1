"""Numbers as people type them, read by one rule on every screen and command.

With a unit, a share is in hundredths. A bare number is read by its size and its `Sort`, so 98,
98%, 0.98 and 0,98 are the same score, and 2, 2 pt and 0.02 are the same change. Between the sizes
that are fractions and those that are hundredths lies a band where the unit is asked for, so that
no number is read as a hundredth of its neighbour.

Each `read_` function raises BadInputError, saying what to write instead.
"""

import math
import re
from enum import Enum

from requal_tui import text
from requal_tui.errors import BadInputError
from requal_tui.frozen import Frozen

_NUMBER = re.compile(r"([-+]?(?:[0-9]+[.,]?[0-9]*|[.,][0-9]+)(?:e-?[0-9]{1,2})?)\s*([a-z%×]*)")
_THOUSANDS = re.compile(r"[1-9][0-9]{0,2}(?:[,_ ][0-9]{3})+(?=\s*[a-z]*$)")
_HUNDREDTHS = ("%", "percent", "p", "pp", "pt", "pts", "point", "points")
_MULTIPLES = {"": 1, "k": 10**3, "m": 10**6}
_LONGEST = 30
LARGEST_COUNT = 10**9
LARGEST_GROWTH = 4
SMALLEST_SHARE = 1e-5


class Sort(Enum):
    """What a bare number means depends on what it is."""

    RATE = "rate"
    """Usually large, so 1 is 100%."""
    SHARE = "share"
    """Of any size, so 1 is unclear."""
    CHANGE = "change"
    """Usually small, so 1 is 1 point and 0.2 is unclear."""
    GROWTH = "growth"
    """As a share, but it may be negative, or above 100%."""

    def show(self, fraction: float) -> str:
        """Return a fraction with its unit, to say how it was read."""
        return (text.exact_points if self is Sort.CHANGE else text.exact_percent)(fraction)


Band = tuple[float, float]
"""A bare number is a fraction below the first, in hundredths from the second, and else unclear."""
_SMALL_LIMIT: Band = (0.1, 1)
_CHANGE_BESIDE_A_FRACTION: Band = (math.nextafter(0.5, 1), 1)
_BANDS: dict[Sort, Band] = {
    Sort.RATE: (math.nextafter(1, 2), 2),
    Sort.SHARE: (1, 2),
    Sort.CHANGE: (0.1, 0.5),
    Sort.GROWTH: (1, 2),
}


class TypedShare(Frozen):
    value: float
    in_percent: bool
    sort: Sort

    def __str__(self) -> str:
        return self.sort.show(self.value)


def read_share(typed: str, sort: Sort, *, beside_percent: bool = True) -> TypedShare:
    """Return a typed share. `beside_percent` is false where the baseline was a fraction.

    >>> [read_share(typed, Sort.RATE).value for typed in ("98", "98 %", "0.98", "0,98", "1")]
    [0.98, 0.98, 0.98, 0.98, 1.0]
    >>> [str(read_share(typed, Sort.CHANGE)) for typed in ("4", "1", "0.5", "0.04")]
    ['4 points', '1 point', '0.5 points', '4 points']
    """
    if sort is Sort.CHANGE and not beside_percent:
        return _read_share(typed, sort, _CHANGE_BESIDE_A_FRACTION)
    return _read_share(typed, sort, _BANDS[sort])


def _read_share(typed: str, sort: Sort, band: Band) -> TypedShare:
    example = {Sort.CHANGE: "4 or 0.04", Sort.GROWTH: "10%"}.get(sort, "95, 95% or 0.95")
    number, unit = _split(
        typed.strip().removeprefix("±"), example, _HUNDREDTHS, signed=sort is Sort.GROWTH
    )
    low, high = band
    if not unit and low <= abs(number) < high:
        sign = "pt" if sort is Sort.CHANGE else "%"
        readings = [number, 100 * number] if number <= 1 or sort is Sort.GROWTH else [number]
        raise BadInputError("write " + " or ".join(f"{each:g}{sign}" for each in readings))
    in_percent = bool(unit) or abs(number) >= high
    value = round(number / 100, 15) if in_percent else number
    if sort is Sort.GROWTH:
        _require(-1 < value <= LARGEST_GROWTH, f"above −100% and at most {LARGEST_GROWTH:.0%}")
    elif value > 1:
        raise BadInputError(f"{text.exact_percent(value)} is more than 100%")
    if 0 < value < SMALLEST_SHARE:
        raise BadInputError(f"too small; the least is {text.exact_percent(SMALLEST_SHARE)}")
    return TypedShare(value + 0.0, in_percent, sort)


def read_limit(typed: str, sort: Sort) -> float:
    """Return a share for a gate, refusing one that would allow nearly anything.

    >>> read_limit("2,5 pt", Sort.CHANGE), read_limit("0.86", Sort.RATE)
    (0.025, 0.86)
    """
    # A ceiling of 0.5 on errors is far more often meant as 0.5% than as 50%.
    is_small = sort in (Sort.SHARE, Sort.CHANGE)
    share = _read_share(typed, sort, _SMALL_LIMIT if is_small else _BANDS[sort])
    _require(share.value < 1 or sort in (Sort.RATE, Sort.GROWTH), "below 100")
    return share.value


def write_share(fraction: float, sort: Sort) -> str:
    """Return it in hundredths, as `read_share` reads it back.

    >>> write_share(0.07, Sort.CHANGE), write_share(0.0005, Sort.CHANGE)
    ('7', '0.05%')
    """
    written = write_number(100 * fraction)
    bare = fraction == 0 or abs(float(written)) >= max(1, _BANDS[sort][1])
    return written if bare else f"{written}%"


def read_factor(typed: str) -> float | None:
    """Return a multiplier; None for text that is not marked as one.

    >>> read_factor("x2"), read_factor("0,5×"), read_factor("2")
    (2.0, 0.5, None)
    """
    marked = re.fullmatch(r"[x×*](.*?)[x×]?|(.*)[x×]", typed.strip().lower())
    return _split(marked[1] or marked[2] or "", "x2")[0] if marked else None


def read_duration(typed: str) -> float:
    """Return milliseconds, from seconds unless the unit is given.

    >>> read_duration("4.1"), read_duration("1,500 ms")
    (4100.0, 1500.0)
    """
    written = _ungrouped(typed) if typed.strip().lower().endswith("ms") else typed
    number, unit = _split(written, "4.5 s or 800 ms", ("s", "ms"))
    if not unit and number >= 100:
        raise BadInputError(f"write {number:g} ms or {number:g} s")
    ms = round(number if unit == "ms" else 1000 * number, 6)
    _require(ms > 0, "more than 0")
    return ms


def write_duration(ms: float) -> str:
    """Return it in seconds, as `read_duration` reads it back."""
    return write_number(ms / 1000) + (" s" if ms >= 100_000 else "")


def read_number(typed: str) -> float:
    """Return a plain number, which may be negative."""
    number = _split(typed, "0.4", signed=True)[0]
    if _THOUSANDS.match(typed.strip()):
        raise BadInputError(f"write {_ungrouped(typed)} or {number:g}")
    return number


def read_amount(typed: str) -> float:
    """Return an amount of money, which must be above 0."""
    amount = round(read_number(typed), 12)
    _require(amount > 0, "an amount above 0")
    return amount


def write_number(number: float) -> str:
    """Return it with no exponent and no trailing zeros."""
    return f"{number:z.12f}".rstrip("0").removesuffix(".")


def read_count(typed: str, most: int = LARGEST_COUNT) -> int:
    """Return a whole number of items or requests.

    >>> [read_count(typed) for typed in ("2400", "2,400", "2.4k", "1e6")]
    [2400, 2400, 2400, 1000000]
    """
    written = _ungrouped(typed)
    # "2.400" is 2,400 in much of Europe, so a point is refused without a multiple after it.
    if not re.fullmatch(r"[0-9]+|[0-9]+(\.[0-9]+)?(\s*[km]|e[0-9])", written):
        raise _unreadable(typed, "2400", "a whole number")
    number, unit = _split(written, "2400", tuple(_MULTIPLES))
    count = number * _MULTIPLES[unit]
    _require(1 <= count <= most, f"from 1 to {most:,}")
    return round(count)


def _split(
    typed: str, example: str, units: tuple[str, ...] = (), *, signed: bool = False
) -> tuple[float, str]:
    """Return the number, in which a comma is a decimal point, and its unit or ""."""
    written = typed.strip().lower().replace(text.MINUS, "-")
    found = _NUMBER.fullmatch(written) if len(written) <= _LONGEST else None
    if not found or found[2] not in ("", *units) or (written.startswith("-") and not signed):
        raise _unreadable(typed, example, signed=signed)
    return float(found[1].replace(",", ".")), found[2]


def _ungrouped(typed: str) -> str:
    """Return the text without any separators of thousands."""
    written = typed.strip().lower()
    return re.sub("[,_ ]", "", written) if _THOUSANDS.match(written) else written


def _require(holds: bool, allowed: str) -> None:
    if not holds:
        raise BadInputError(f"must be {allowed}")


def _unreadable(
    typed: str, example: str, kind: str = "a number", *, signed: bool = False
) -> BadInputError:
    if not typed.strip():
        return BadInputError(f"needs {kind}, such as {example}")
    if not signed and re.match(rf"\s*[-{text.MINUS}][0-9.,]", typed):
        return BadInputError("write it without the minus sign")
    return BadInputError(f'"{text.one_line(typed, 12)}" is not {kind}; try {example}')
