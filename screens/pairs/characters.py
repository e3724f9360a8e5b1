"""An output's characters as they are drawn: none invisible, and none that moves the columns."""

import re
from bisect import bisect_left
from collections.abc import Iterable
from itertools import accumulate

from rich.text import Text

from requal_tui.comparison import TIE
from requal_tui.text import ABSENT, CONTROLS

from ..theme import flat
from ..widgets.frame import wrap

_UNSEEN = re.compile(
    CONTROLS.pattern
    + r"|[\t\n\xa0\xad\u034f\u061c\u115f\u1160\u1680\u180e\u2000-\u200f\u202f\u205f-\u206f\u2800"
    r"\u3000\u3164\ufe00-\ufe0f\ufeff\uffa0\ufff9-\ufffb\U000e0000-\U000e01ef]"
)
_SIGNS = {"\t": "→   ", "\n": " ↵ "}

Mark = tuple[int, int, str]


def _spelled(match: re.Match[str]) -> str:
    return _SIGNS.get(match[0]) or ascii(match[0])[1:-1]


def revealed(raw: str, marks: Iterable[Mark] = (), *, ends_line: bool = False) -> Text:
    r"""Return one line, with each invisible character spelled out.

    `marks` count characters of `raw`.

    >>> revealed("1\xa0000\u200b ", ends_line=True).plain
    '1\\xa0000\\u200b·'
    """
    body = raw.rstrip(" ") if ends_line else raw
    text = Text(_UNSEEN.sub(_spelled, body)).append("·" * (len(raw) - len(body)), "open")
    unseen = [*_UNSEEN.finditer(body)]
    places = [match.start() for match in unseen]
    growth = [0, *accumulate(len(_spelled(match)) - 1 for match in unseen)]
    for start, end, style in (*((at, at + 1, "open") for at in places), *marks):
        text.stylize(style, *(at + growth[bisect_left(places, at)] for at in (start, end)))
    return text


def wrapped(text: Text, width: int, most: int | None = None) -> list[Text]:
    """Return lines of exactly `width` columns; past `most`, the last ends in an ellipsis."""
    width = max(width, 2)
    lines = [text] if text.cell_len <= width else wrap(text, width)
    if most and len(lines) > most:
        lines = lines[:most]
        lines[-1].truncate(width - 1)
        lines[-1].append("…")
    for line in lines:
        line.truncate(width, pad=True)
    return lines


def result_sign(score: float | None) -> Text:
    """Return a tick, a cross, or a score between them.

    >>> [result_sign(score).plain for score in (1, 0, 0.666, 0.999, None)]
    ['✓', '✗', '0.67', '0.99', '–']
    """
    if score is None:
        return flat(ABSENT, "muted")
    if score >= 1 - TIE:
        return flat("✓", "good")
    return flat("✗", "bad") if score <= TIE else flat(f"{min(score, 0.99):.2f}", "open")
