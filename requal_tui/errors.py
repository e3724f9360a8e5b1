"""What a user can fix. Each message gives the place, the cause and what to do."""

import re
import shlex
from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from enum import IntEnum
from typing import Self

WITHHELD = "[withheld]"


class Exit(IntEnum):
    PASS = 0
    FAIL = 1
    BAD_INPUT = 2
    INCONCLUSIVE = 3
    REFUSED = 4
    BUG = 70


@dataclass(frozen=True, slots=True)
class Hint:
    """Options under which the runs can be read. The command prints it; the app offers it."""

    options: tuple[tuple[str, str], ...]
    """Each flag with its value, which is "" for a switch."""
    when: str = ""
    """What must be so for it to be right, where requal cannot tell."""

    def __str__(self) -> str:
        """As it is typed in a shell.

        >>> print(Hint((("--column", "id=#"), ("--repeats", "")), "the rows are in one order"))
        --column 'id=#' --repeats  (if the rows are in one order)
        """
        typed = shlex.join(word for option in self.options for word in option if word)
        return f"{typed}  (if {self.when})" if self.when else typed


class RequalError(Exception):
    """`values` are the parts of the message that quote a user's data, exactly as they appear in it.

    Left out, everything from the first double quote to the last is taken for data. So `values=()`
    says that the quotes hold only the names of fields, options and the like.
    """

    exit_code = Exit.BAD_INPUT

    def __init__(
        self, message: str = "", *, values: Iterable[str] | None = None, hints: Iterable[Hint] = ()
    ) -> None:
        super().__init__(message)
        self.hints = tuple(hints)
        self._values = None if values is None else sorted(filter(None, values), key=len)[::-1]

    def without_values(self) -> Self:
        """The same error with no value, id or example from a user's file. Raise it `from None`.

        >>> print(BadInputError('a.csv:2: "say "hi"" is no number').without_values())
        a.csv:2: [withheld] is no number
        >>> print(BadInputError('"cost" of q7 is blank', values=["q7"]).without_values())
        "cost" of [withheld] is blank
        """
        twin = type(self).__new__(type(self))
        twin.__dict__.update(self.__dict__, _values=[])
        cause = self.__cause__
        if isinstance(cause, RequalError) and str(cause) and str(cause) in str(self):
            around = map(self._withheld, str(self).split(str(cause)))
            twin.args = (str(cause.without_values()).join(around),)
        else:
            twin.args = (self._withheld(str(self)),)
        return twin

    def _withheld(self, text: str) -> str:
        if self._values is None:
            return re.sub(r'(?s)".*"', WITHHELD, text)
        for value in self._values:
            text = text.replace(value, WITHHELD)
        return text


class BadInputError(RequalError):
    """A file, option or setting that cannot be used."""


class EncodingError(BadInputError):
    """Bytes that are not text in the encoding that the file was read in."""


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
