"""Why one output failed, and the signature that groups it with its like."""

import json
import re
from functools import lru_cache
from typing import Any, NamedTuple
from unicodedata import category

from requal_tui.requirements.json_values import ABSENT, MAX_DEPTH, Span, Steps, as_json, reach

PROSE, WORD = NO_LAYOUT = ("free text", "a word")
FENCE = "```"
REMEMBERED = 4_096
"""The latest texts whose faults are kept, since one output often breaks several requirements."""
_SHOWN = 60
_JSON_START = r'\{\s*"|\[\s*[{"]|```'
_UNFINISHED = r"(?:t|tr|tru|f|fa|fal|fals|n|nu|nul|-|\.|[eE][-+]?|\\?u\w{0,4})?\s*\Z"
_FAULTS = {
    "trailing comma": r",\s*[\]}]",
    "single quotes": "'",
    "comment in JSON": "/[/*]",
    "raw line break or control character in a string": r"[\x00-\x1f]",
}
"""Each usual fault, by what stands where the parser stopped."""
_LONGEST_SHAPE = 32
_DATES = {
    r"(?:19|20)\d\d([-./])\d\d([-./])\d\d": "YYYY{}MM{}DD",
    r"(?:19|20)\d\d([-./])\d\d?([-./])\d\d?": "YYYY{}M{}D",
    r"(?:19|20)\d\d-\d\d-\d\d([T ])\d\d:\d\d.*": "YYYY-MM-DD{}hh:mm",
    r"(?:19|20)\d\d[01]\d[0-3]\d": "YYYYMMDD",
    r"[0-3]?\d\.[01]?\d\.(?:19|20)\d\d": "DD.MM.YYYY",
    r"[0-3]\d\.[01]\d\.\d\d": "DD.MM.YY",
    # With these separators the day may come first or second.
    r"[0-3]?\d([-/])[0-3]?\d([-/])(?:19|20)\d\d": "NN{}NN{}YYYY",
    r"[0-3]?\d(?:\.|st|nd|rd|th|er)? [^\W\d]{3,}\.?,? (?:19|20)\d\d": "D Month YYYY",
    r"[^\W\d]{3,}\.? [0-3]?\d(?:st|nd|rd|th)?,? (?:19|20)\d\d": "Month D, YYYY",
}
_CLASSES = {"N": "9", "L": "a", "M": "a"}
"""What stands for a character in a layout, by its Unicode category."""
_VARYING = (
    r"(?ai)\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|\b\w*\d[a-z]+\d\w*|\d+(?:[.,:-]\d+)*"
)
"""A UUID, an id that mixes letters and digits, or a number."""


class Failure(NamedTuple):
    reason: str
    public: str
    """The signature for reports, which quotes no input or output."""
    span: Span | None = None
    private: str | None = None
    """A finer signature for the app, which may quote the input or output."""

    @staticmethod
    def of(reason: str, span: Span | None = None) -> "Failure":
        """Return a failure whose reason quotes nothing, and so is its own signature."""
        return Failure(reason, reason, span)

    def moved(self, by: int, whole: Span) -> "Failure":
        """Return the failure with its span `by` characters on.

        It marks `whole` if it has no span, or if `by` is negative.
        """
        if self.span and by >= 0:
            whole = by + self.span[0], by + self.span[1]
        return self._replace(span=whole)


def shown(value: Any) -> str:
    """Return a value as short JSON, for a reason."""
    text = as_json(value[: _SHOWN + 1] if isinstance(value, str) else value)
    return text if len(text) <= _SHOWN else text[: _SHOWN - 1] + "…"


def describe_difference(got: Any, wanted: Any, steps: Steps) -> tuple[str, str, Steps]:
    """Return the kind of difference at a path, the detail, and the path to mark in `got`."""
    ours, theirs = reach(got, steps), reach(wanted, steps)
    if ours is ABSENT:
        return "is missing", f"missing, expected {shown(theirs)}", steps[:-1]
    if theirs is ABSENT:
        return "is not expected", f"not expected, got {shown(ours)}", steps
    if type(ours) is type(theirs) is list:
        detail = f"expected a list of {len(theirs):,}, got one of {len(ours):,}"
        return "has another length", detail, steps
    return "differs", f"expected {shown(theirs)}, got {shown(ours)}", steps


def preamble(text: str, reason: str, later: Span | None) -> Failure:
    """Return the failure of a text with the wrong opening. The right one may come `later`.

    >>> preamble('Here it is: {"a": 1}', "not JSON", (12, 20)).reason
    'not JSON: it opens with "Here it is:"'
    """
    start = len(text) - len(text.lstrip())
    if fence := re.compile(r"```\w*").match(text, start):
        return Failure(f"{reason}: it opens with a code fence", "code fence", fence.span())
    opening = text[start : start + 200].partition("\n")[0]
    end = later[0] if later else start + len(opening)
    return Failure(
        f"{reason}: it opens with {shown(opening[: end - start].rstrip() or opening)}",
        "other opening",
        (start, end),
        "opens with " + opening_words(" ".join(opening.split()[:3])),
    )


@lru_cache(REMEMBERED)
def not_json(text: str) -> Failure:
    """Return why a text that the strict parser refused is not JSON."""
    if not text.strip():
        return Failure("not JSON: it is empty", "empty")
    if text.lstrip()[0] not in "{[":
        later = re.search(_JSON_START, text)
        return preamble(text, "not JSON", later.span() if later else None)
    try:
        json.loads(text)
    except json.JSONDecodeError as error:
        return _malformed(text, error.pos, error.msg)
    except (RecursionError, ValueError):
        pass
    if found := re.search(r"[:,\[]\s*(NaN|-?Infinity)", text):
        reason = f"not JSON: {found[1]} is not a JSON number"
        return Failure(reason, "NaN or Infinity", found.span(1))
    return Failure(
        f"not JSON: nested over {MAX_DEPTH} deep, a number out of range, or half a surrogate pair",
        "past the limits of JSON",
    )


def _malformed(text: str, at: int, message: str) -> Failure:
    """Return the failure of a text whose parsing stopped `at` a character with this `message`."""
    end = len(text.rstrip())
    if message == "Extra data":
        return Failure(f"not JSON: followed by {shown(text[at:end])}", "trailing text", (at, end))
    if message.startswith("Unterminated string") or re.match(_UNFINISHED, text[at:]):
        reason = f"not JSON: it breaks off after {shown(text[:end][-24:])}"
        return Failure(reason, "truncated JSON", (min(at, end - 1), end))
    if comma := re.search(r",\s*[\]}]\Z", text[: at + 1]):
        at = comma.start()  # Python 3.13 points at a trailing comma, earlier ones past it
    named = (fault for fault, sign in _FAULTS.items() if re.match(sign, text[at:]))
    fault = next(named, "malformed JSON")
    return Failure(f"not JSON: {fault} at {shown(text[at : at + 24])}", fault, (at, at + 1))


@lru_cache(REMEMBERED)
def shape(text: str) -> str:
    """Return a value's layout, with none of its letters or digits.

    >>> [shape(text) for text in ("03.11.2026", "1.250,00 €", "INV-0042", "n/a", "See the note")]
    ['DD.MM.YYYY', 'shaped like 9.9,9 €', 'shaped like A-9', 'shaped like a/a', 'free text']
    """
    head = text[: _LONGEST_SHAPE + 1]
    if not head.strip():
        return "blank"
    for pattern, name in _DATES.items():
        if date := re.fullmatch(pattern, head):
            return name.format(*date.groups())
    if len(head) > _LONGEST_SHAPE:
        return PROSE
    layout = re.sub("A*a[aA]*", "a", "".join(map(_class_of, head)))
    layout = re.sub(r"([9A ?])\1+", r"\1", layout)
    if re.search(r"[aA]\W* [aA]", layout):
        return PROSE
    return WORD if layout in ("a", "A") else f"shaped like {layout}"


def _class_of(character: str) -> str:
    """Return what stands for a character in a layout: 9, a, A, a space, the sign itself, or ?."""
    kind = category(character)
    if kind == "Lu":
        return "A"
    if character.isspace():
        return " "
    is_sign = "!" <= character <= "~" or kind == "Sc"
    return _CLASSES.get(kind[0], character if is_sign else "?")


def mask_numbers(text: str) -> str:
    """Return the first line of a message, without the numbers and ids that differ each time.

    >>> mask_numbers("Timed out after 30.5 s (req_8f3a91bc)")
    'Timed out after # s (#)'
    """
    line = re.split(r"[\r\n]", text.lstrip()[:400])[0]
    return re.sub(_VARYING, "#", line)[:100]


@lru_cache
def opening_words(text: str) -> str:
    """Return the first three words, or fewer if a sentence ends sooner.

    >>> opening_words("Here is the JSON for invoice 7:")
    '"Here is the…"'
    """
    words = re.findall(r"^(?:\S*[^\s.!?:] +){0,2}\S*", mask_numbers(text))[0]
    return f'"{words[:30]}…"'
