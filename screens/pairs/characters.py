"""An output's characters as they are drawn: none invisible, and none that moves the columns."""

import re
from bisect import bisect_left
from collections.abc import Iterable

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


def revealed(raw: str, marks: Iterable[Mark] = (), *, ends_line: bool = False) -> Text:
    r"""Return one line, with each invisible character spelled out.

    `marks` count characters of `raw`.

    >>> revealed("1\xa0000\u200b ", ends_line=True).plain
    '1\\xa0000\\u200b·'
    """
    body = raw.rstrip(" ") if ends_line else raw
    places, growth, spelled = list[int](), [0], list[Mark]()

    def spell(match: re.Match[str]) -> str:
        name = _SIGNS.get(match[0]) or ascii(match[0])[1:-1]
        start = match.start() + growth[-1]
        spelled.append((start, start + len(name), "open"))
        places.append(match.start())
        growth.append(growth[-1] + len(name) - 1)
        return name

    text = Text(_UNSEEN.sub(spell, body))
    text.append("·" * (len(raw) - len(body)), "open")
    for start, end, style in spelled:
        text.stylize(style, start, end)
    for start, end, style in marks:
        text.stylize(style, *(at + growth[bisect_left(places, at)] for at in (start, end)))
    return text


def wrapped(text: Text, width: int, most: int | None = None) -> list[Text]:
    """Return lines of exactly `width` columns; past `most`, the last ends in an ellipsis."""
    width = max(width, 2)
    lines = [text] if text.cell_len <= width else wrap(text, width)
    if most is not None and len(lines) > most:
        lines = lines[:most]
        lines[-1].truncate(width - 1)
        lines[-1].append("…")
    for line in lines:
        line.truncate(width, pad=True)
    return lines


def result_sign(score: float | None) -> Text:
    """
    >>> [result_sign(score).plain for score in (1, 0, 0.666, 0.999, None)]
    ['✓', '✗', '0.67', '0.99', '–']
    """
    if score is None:
        return flat(ABSENT, "muted")
    if score >= 1 - TIE:
        return flat("✓", "good")
    return flat("✗", "bad") if score <= TIE else flat(f"{min(score, 0.99):.2f}", "open")
