"""What a user can fix. Each message gives the place, the cause and what to do."""

from collections.abc import Iterable
from difflib import get_close_matches
from enum import IntEnum


class Exit(IntEnum):
    PASS = 0
    FAIL = 1
    BAD_INPUT = 2
    INCONCLUSIVE = 3
    REFUSED = 4
    BUG = 70


class RequalError(Exception):
    exit_code = Exit.BAD_INPUT


class BadInputError(RequalError):
    """A file, option or setting that cannot be used."""


class RefusedError(RequalError):
    """Sound input on which a verdict would not be honest."""

    exit_code = Exit.REFUSED


def suggest(name: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown name: the nearest one, else the choices.

    >>> suggest("agregate", ["aggregate", "cost"])
    'did you mean "aggregate"?'
    >>> suggest("x", ["aggregate", "cost"])
    'choose from aggregate, cost'
    """
    by_folded = {option.casefold(): option for option in known}
    if nearest := get_close_matches(name.casefold(), by_folded, n=1):
        return f'did you mean "{by_folded[nearest[0]]}"?'
    options = list(by_folded.values())
    if not options:
        return "there is none to choose from"
    return "choose from " + ", ".join(options[:12]) + (", …" if len(options) > 12 else "")


def bug_report(error: BaseException) -> str:
    """What went wrong and where, without the message or locals, which may hold a user's data."""
    place, frame = "", error.__traceback__
    while frame:
        module = frame.tb_frame.f_globals.get("__name__", "")
        if module.startswith("requal_tui"):
            place = f" in {module}:{frame.tb_lineno}"
        frame = frame.tb_next
    return f"this is a bug: {type(error).__name__}{place}; REQUAL_DEBUG=1 shows the traceback"
