"""The one way to print a number, a score, or text that came from a file."""

import re
import sys
import unicodedata
from collections.abc import Callable, Iterable
from typing import Protocol

_TERMINAL_CODES = r"\x00-\x08\x0b-\x1f\x7f-\x9f"  # all but tab and line feed
_LAYOUT_MARKS = r"\u2028-\u202e\u2066-\u2069"  # they break lines or reverse the text
_SURROGATES = r"\ud800-\udfff"
CONTROLS = re.compile(f"[{_TERMINAL_CODES}{_LAYOUT_MARKS}{_SURROGATES}]")
MINUS = "−"
ABSENT = "–"


def inert(raw: str) -> str:
    r"""Return text with its control characters spelled out, so that a terminal only shows it.

    >>> print(inert("a\x1b[2J"))
    a\x1b[2J
    """
    return CONTROLS.sub(lambda found: found[0].encode("unicode_escape").decode(), raw)


def one_line(raw: str, width: int = sys.maxsize) -> str:
    """Return inert text on a single line, cut to `width` characters."""
    line = inert(raw[: width + 1]).replace("\n", "\\n").replace("\t", "\\t")
    return line if len(line) <= width else line[: width - 1] + "…"


def fold(name: str) -> str:
    """Return a name as it is when case, spacing and Unicode's variants are ignored."""
    return " ".join(unicodedata.normalize("NFKC", name).lower().split())


def points(fraction: float | None) -> str:
    """Return a fraction in hundredths, to one decimal.

    >>> points(0.70833), points(None)
    ('70.8', '–')
    """
    return ABSENT if fraction is None else f"{100 * fraction:z.1f}".replace("-", MINUS)


def signed_points(fraction: float | None) -> str:
    """Return a change in points, with its sign.

    >>> signed_points(0.02875), signed_points(-0.1917), signed_points(0)
    ('+2.9', '−19.2', '0.0')
    """
    text = points(fraction)
    return f"+{text}" if fraction is not None and fraction > 0 and text != "0.0" else text


def percent(fraction: float | None) -> str:
    """Return a fraction as a percentage, to one decimal."""
    return ABSENT if fraction is None else f"{points(fraction)}%"


def exact_percent(fraction: float) -> str:
    """Return a percentage with the digits that were typed, or one decimal where they run on.

    >>> exact_percent(0.9995), exact_percent(43 / 240), exact_percent(2999 / 3000)
    ('99.95%', '17.9%', '99.967%')
    """
    hundredths = 100 * fraction
    typed = abs(hundredths - round(hundredths, 3)) < 1e-9
    digits = 3 if typed or not 1 < hundredths < 99 else 1
    return f"{round(hundredths, digits):g}%".replace("-", MINUS)


def exact_points(fraction: float) -> str:
    """Return a typed change, with its unit."""
    number = f"{round(100 * fraction, 3):g}"
    return f"{number} point{'' if number == '1' else 's'}"


def score(rate: float, low: float, high: float, n: int, confidence: float = 0.95) -> str:
    """Return a score, which never stands without its interval and n.

    >>> score(0.98, 0.9497, 0.9922, 200)
    '98.0% (95% CI 95.0–99.2, n=200)'
    """
    return f"{percent(rate)} ({level(confidence)} CI {points(low)}–{points(high)}, n={n})"


class Bounded(Protocol):
    """Anything with an interval. An end is None where it is unbounded."""

    @property
    def low(self) -> float | None: ...

    @property
    def high(self) -> float | None: ...


class Estimated(Bounded, Protocol):
    @property
    def value(self) -> float | None: ...


def change(found: Estimated | None) -> str:
    """Return a change in points with its interval; a dash for None.

    >>> from requal_tui.comparison import Estimate
    >>> change(Estimate(-0.1917, -0.25, -0.139)), change(Estimate(0.1, None, None))
    ('−19.2 [−25.0, −13.9]', '+10.0')
    """
    if found is None:
        return ABSENT
    return f"{signed_points(found.value)} {interval(found, signed_points)}".rstrip()


def interval(found: Bounded | None, show: Callable[[float], str] = points) -> str:
    """Return it in brackets, with no % sign. An unbounded end is "?"; with two it is empty.

    >>> from requal_tui.comparison import Estimate
    >>> interval(Estimate(0.9, 0.856, 0.932)), interval(Estimate(8200, 7900, None), duration)
    ('[85.6, 93.2]', '[7.9 s, ?]')
    """
    if found is None or (found.low is None and found.high is None):
        return ""
    ends = ("?" if end is None else show(end).removesuffix("%") for end in (found.low, found.high))
    return f"[{', '.join(ends)}]"


def level(confidence: float) -> str:
    """Return a confidence level, which is never rounded up to certainty.

    >>> level(0.975), level(0.999999)
    ('97.5%', '>99.99%')
    """
    return f"{100 * confidence:.4g}%" if confidence <= 0.9999 else ">99.99%"


def p_value(p: float) -> str:
    """Return a p-value to two significant figures.

    >>> p_value(0.004344), p_value(3.8e-11), p_value(1.0)
    ('0.0043', '3.8e-11', '1')
    """
    return f"{p:.2g}" if p > 0 else "<1e-300"


def duration(ms: float | None) -> str:
    """Return a latency in the unit that suits it.

    >>> duration(8200), duration(1184), duration(640.4), duration(999.7)
    ('8.2 s', '1.18 s', '640 ms', '1.0 s')
    """
    if ms is None:
        return ABSENT
    if abs(ms) < 999.5:
        return f"{ms:.3g} ms"
    return f"{ms / 1000:.2f}".removesuffix("0") + " s" if abs(ms) < 1e4 else f"{ms / 1000:.1f} s"


def money(amount: float | None, currency: str | None = None) -> str:
    """Return an amount with the digits that suit its size, and any currency.

    >>> money(0.009375), money(12.5), money(24795.2, "EUR")
    ('0.00937', '12.50', '24,795 EUR')
    """
    if amount is None:
        return ABSENT
    size = abs(amount)
    text = f"{amount:.2f}" if size >= 1 else f"{amount:.3g}"
    if size >= 100:
        text = f"{amount:,.0f}"
    return text.replace("-", MINUS) + (f" {currency}" if currency else "")


def per_thousand(amount: float | None) -> str:
    """Return the cost of 1,000 requests, from that of one.

    >>> per_thousand(0.0072)
    '7.20'
    """
    return money(None if amount is None else 1000 * amount)


def capital(sentence: str) -> str:
    """Return it with a capital first letter, and the rest as it is."""
    return sentence[:1].upper() + sentence[1:]


def counted(number: int, noun: str) -> str:
    """Return a number with its noun, which takes an s unless the number is 1."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(names: Iterable[str], most: int = 5) -> str:
    """Return names as a phrase, each of them once.

    >>> listed(["a", "b", "c"]), listed(["a", "b", "c"], most=2)
    ('a, b and c', 'a, b and 1 more')
    """
    shown = list(dict.fromkeys(names))
    if shown[most:]:
        shown[most:] = [f"{len(shown) - most:,} more"]
    return f"{', '.join(shown[:-1])} and {shown[-1]}" if shown[1:] else "".join(shown)
