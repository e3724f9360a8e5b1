"""What a user can fix. Each message gives the place, the cause and what to do."""

import re
import shlex
from collections.abc import Iterable, Sequence
from contextvars import ContextVar
from difflib import get_close_matches
from enum import IntEnum
from traceback import walk_tb
from typing import Self

from requal_tui.frozen import Frozen

WITHHELD = "[withheld]"
IN_THE_APP = ContextVar("in_the_app", default=False)
"""Whether the reader is in the app, where hints are choices and nothing can be typed at a shell."""


def typed(at_a_shell: str, in_the_app: str = "") -> str:
    """Return words that name an option or a command, or those that the app has in their place.

    Call it as the message is made, and not for a module's constant.
    """
    return in_the_app if IN_THE_APP.get() else at_a_shell


def option_name(flag: str) -> str:
    """Return an option as a sentence names it: the flag, or the app's name for it."""
    return typed(flag, f"“{_name_of(flag)}”")


def _name_of(flag: str) -> str:
    return flag.removeprefix("--").replace("-", " ")


class Exit(IntEnum):
    PASS = 0
    FAIL = 1
    BAD_INPUT = 2
    INCONCLUSIVE = 3
    REFUSED = 4
    BUG = 70


class Hint(Frozen):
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
        words = typed(shlex.join(word for each in self.options for word in each if word), self.said)
        return f"{words}  (if {self.when})" if self.when else words

    @property
    def said(self) -> str:
        """The options by their names in the app.

        >>> Hint((("--column", "id=No"), ("--column", "cost="), ("--pass-when", "n > 3"))).said
        'id: No; cost: no field; pass when: n > 3'
        """
        parts = []
        for flag, value in self.options:
            if flag == "--column":
                role, _, path = value.partition("=")
                parts.append(f"{role}: " + {"": "no field", "#": "row order"}.get(path, path))
            else:
                parts.append(_name_of(flag) + (f": {value}" if value else ""))
        return "; ".join(parts)

    def names(self, field: str) -> bool:
        """Return whether an option's value has this field in it."""
        whole = re.compile(rf"(?<![\w.]){re.escape(field)}(?![\w.])")
        return bool(field) and any(whole.search(value) for _, value in self.options)

    def sets(self, role: str) -> bool:
        """Return whether it names the field for a role."""
        return any(
            flag == "--column" and value.startswith(f"{role}=") for flag, value in self.options
        )


def together(*hints: Hint) -> Hint:
    """Return one hint with the options and the conditions of all. Of two fields for one role, the
    later is kept."""
    options = {}
    for hint in hints:
        for flag, value in hint.options:
            options[flag, value.partition("=")[0] if flag == "--column" else value] = flag, value
    return Hint(tuple(options.values()), " and ".join(hint.when for hint in hints if hint.when))


def ignoring(*names: str) -> Hint:
    """Return the hint that dismisses these fields or measures."""
    return Hint((("--ignore", ",".join(names)),))


def in_step(*choices: Sequence[Hint]) -> list[Hint]:
    """Return the likeliest of each choice together, then the next likeliest, and so on."""
    return [
        together(*(each[min(place, len(each) - 1)] for each in choices if each))
        for place in range(max(map(len, choices), default=0))
    ]


class RequalError(Exception):
    """`values` are the parts of the message that quote a row's data, exactly as they appear in it.

    Whoever puts an id or a cell in a message gives it here too, so that a holdout can withhold it.
    """

    exit_code = Exit.BAD_INPUT

    def __init__(
        self, message: str = "", *, values: Iterable[str] = (), hints: Iterable[Hint] = ()
    ) -> None:
        super().__init__(message)
        self.problem = message
        """The message, without any advice that hints would take the place of."""
        self.hints = tuple(hints)
        self._values = tuple(filter(None, values))

    @property
    def values(self) -> tuple[str, ...]:
        """Its own, and those of any error that it passes on."""
        inner = self.__cause__ or self.__context__
        return self._values + (inner.values if isinstance(inner, RequalError) else ())

    def offering(self, hints: Iterable[Hint]) -> Self:
        """Return the same error with these hints, which have been tried, in place of its own."""
        twin = self._copy()
        twin.hints = tuple(dict.fromkeys(hints))
        if twin.hints:
            ways = "\n or: ".join(map(str, twin.hints))
            twin.args = (self.problem + typed(f"\nTry: {ways}"),)
        return twin

    def _copy(self) -> Self:
        twin = type(self).__new__(type(self))
        twin.__dict__.update(self.__dict__)
        twin.args, twin._values = self.args, self.values
        return twin

    def without_values(self) -> Self:
        """Return the same error with no value from a user's file. Raise it `from None`.

        >>> print(BadInputError('"cost" of q7 is blank', values=["q7"]).without_values())
        "cost" of [withheld] is blank
        """
        twin = self._copy()
        for value in sorted(self.values, key=len, reverse=True):
            twin.args = (str(twin).replace(value, WITHHELD),)
            twin.problem = twin.problem.replace(value, WITHHELD)
        return twin


class BadInputError(RequalError):
    """A file, option or setting that cannot be used."""


class ReadingError(BadInputError):
    """A run that an option on reading, such as the field for a role, may make readable."""


class EncodingError(ReadingError):
    """Bytes that are not text in the encoding that the file was read in."""


class SparseSheetError(BadInputError):
    """A workbook's sheet whose stray cells would take far more memory than its table."""


class RefusedError(RequalError):
    """Sound input on which a verdict would not be honest."""

    exit_code = Exit.REFUSED


def suggest(name: str, known: Iterable[str]) -> str:
    """Return the end of a message about an unknown name: the nearest one, else the choices.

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


def message_of(error: BaseException) -> str:
    """Return an error's message. An OSError's names its file, and has no number."""
    if not isinstance(error, OSError):
        return str(error)
    place = f"{error.filename}: " if error.filename else ""
    return f"{place}{error.strerror or error}"


def bug_report(error: BaseException) -> str:
    """Return the error's type and place, without its message, which may hold a user's data."""
    place = ""
    for frame, line in walk_tb(error.__traceback__):
        module = frame.f_globals.get("__name__", "")
        if module.startswith("requal_tui"):
            place = f" in {module}:{line}"
    return f"this is a bug: {type(error).__name__}{place}; REQUAL_DEBUG=1 shows the traceback"
