"""Why one output failed, and the reasons that several kinds share."""

import json
import re
from collections.abc import Callable
from typing import Any, NamedTuple

import polars as pl

from requal_tui.requirements.documents.spans import Span
from requal_tui.requirements.documents.values import MAX_DEPTH, as_json
from requal_tui.requirements.failures.signatures import opening_words

FENCE = "```"
_SHOWN = 60
_FENCE_LINE = re.compile(r"```\w*")
_JSON_START = re.compile(r'\{\s*"|\[\s*[{"]|```')
_UNFINISHED = re.compile(r"(?:t|tr|tru|f|fa|fal|fals|n|nu|nul|-|\.|[eE][-+]?|\\?u\w{0,4})?\s*\Z")


class Failure(NamedTuple):
    reason: str
    public: str
    """The signature for reports, which quotes no input or output."""
    span: Span | None = None
    private: str | None = None
    """A finer signature for the app, which may quote the input or output."""
    sample: str | None = None
    mask: Callable[[pl.Expr], pl.Expr] | None = None
    """Reduces `sample` to the words that end the signature."""

    def prefixed(self, prefix: str) -> "Failure":
        return self._replace(
            reason=prefix + self.reason,
            public=prefix + self.public,
            private=self.private and prefix + self.private,
        )


def shown(value: Any) -> str:
    """A value as short JSON, for a reason."""
    text = as_json(value[: _SHOWN + 1] if type(value) is str else value)
    return text if len(text) <= _SHOWN else text[: _SHOWN - 1] + "…"


def preamble(text: str, reason: str, end: int | None = None) -> Failure:
    """The failure of a text that has the wrong opening, which runs to `end` or the line's end."""
    start = len(text) - len(text.lstrip())
    if fence := _FENCE_LINE.match(text, start):
        return Failure(f"{reason}: it opens with a code fence", "code fence", fence.span())
    opening = text[start : start + 200].partition("\n")[0]
    return Failure(
        f"{reason}: it opens with {shown(opening)}",
        "other opening",
        (start, end or start + len(opening)),
        private="opens with ",
        sample=" ".join(opening.split(maxsplit=3)[:3]),
        mask=opening_words,
    )


class _NotANumberError(ValueError):
    pass


def _refuse_constant(name: str) -> None:
    raise _NotANumberError(name)


_diagnose = json.JSONDecoder(parse_constant=_refuse_constant).decode


def not_json(text: str) -> Failure:
    """Why text that the strict parser refused is not JSON."""
    if not text.strip():
        return Failure("not JSON: it is empty", "empty")
    if text.lstrip()[0] not in "{[":
        later = _JSON_START.search(text)
        return preamble(text, "not JSON", later.start() if later else None)
    try:
        _diagnose(text)
    except json.JSONDecodeError as error:
        return _malformed(text, error)
    except _NotANumberError as error:
        name = str(error)
        found = re.search(rf"[:,\[]\s*({name})", text)
        span = found.span(1) if found else None
        return Failure(f"not JSON: {name} is not a JSON number", "NaN or Infinity", span)
    except (RecursionError, ValueError):
        pass
    return Failure(
        f"not JSON: nested over {MAX_DEPTH} deep, a number out of range, or half a surrogate pair",
        "past the limits of JSON",
    )


def _malformed(text: str, error: json.JSONDecodeError) -> Failure:
    at, end = error.pos, len(text.rstrip())
    if error.msg.startswith("Extra data"):
        return Failure(f"not JSON: followed by {shown(text[at:end])}", "trailing text", (at, end))
    if error.msg.startswith("Unterminated string") or _UNFINISHED.match(text, at):
        reason = f"not JSON: it breaks off after {shown(text[max(0, end - 24) : end])}"
        return Failure(reason, "truncated JSON", (min(at, end - 1), end))
    before = text[:at].rstrip()
    if "trailing comma" in error.msg:  # Python 3.13 points at the comma, earlier ones past it
        fault = "trailing comma"
    elif text[at] in "]}" and before.endswith(","):
        fault, at = "trailing comma", len(before) - 1
    elif text[at] == "'":
        fault = "single quotes"
    elif text.startswith(("//", "/*"), at):
        fault = "comment in JSON"
    elif error.msg.startswith("Invalid control"):
        fault = "raw line break or control character in a string"
    else:
        fault = "malformed JSON"
    return Failure(f"not JSON: {fault} at {shown(text[at : at + 24])}", fault, (at, at + 1))
