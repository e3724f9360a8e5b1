"""How run files are read: the command line's options, and their keys in requal.toml."""

import math
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress

from requal_tui.errors import BadInputError, option_name
from requal_tui.frozen import Frozen

Texts = str | Sequence[str]
ROW_ORDER = "#"
"""As the path of the id: rows pair by their position."""


class Reading(Frozen):
    columns: Mapping[str, str] = {}
    """A role (or `checks.NAME`) to a dotted path; an id may join several with `+`."""
    records: str | None = None
    where: tuple[str, ...] = ()
    """Rules that a row must meet to be read."""
    repeats: bool = False
    pass_when: str | None = None
    checks: tuple[str, ...] = ()
    """Each is NAME=RULE, which makes a named check from a field."""
    blank_fails: tuple[str, ...] = ()
    """The results where a blank is a failure, and not a gap."""
    ignore: tuple[str, ...] = ()
    """Fields that need not be judged. One entry may list several, with commas between."""
    refused_when: str | None = None
    score_range: tuple[float, float] | None = None
    unpaired: bool = False
    prompts_differ: bool = False
    grading_differs: bool = False
    """The runs' answer keys or assertions differ by design."""
    independent: bool = False
    """Ids that share an input are separate items all the same."""
    lower_is_better: tuple[str, ...] = ()
    higher_is_better: tuple[str, ...] = ()
    encoding: str | None = None
    sparse_sheets: bool = False
    """No option sets it. Only a study that an earlier release froze may spend the memory."""

    def ignores(self, name: str) -> bool:
        """Return whether --ignore names this field, whose own name may hold a comma.

        >>> [Reading(ignore=("tone, bleu,none",)).ignores(n) for n in ("Tone", "bleu,none", "one")]
        [True, True, False]
        """
        names, wanted = (
            f",{text},".replace(" ", "").lower() for text in (",".join(self.ignore), name)
        )
        return wanted in names


def texts(given: Texts) -> tuple[str, ...]:
    """Return one text or several as a tuple."""
    return (given,) if isinstance(given, str) else tuple(given)


def checks_from(given: Mapping[str, str] | Iterable[str]) -> tuple[str, ...]:
    """Return `Reading.checks` from a list of NAME=RULE, or from a table of rules by name."""
    if isinstance(given, Mapping):
        return tuple(f"{name}={rule}" for name, rule in given.items())
    return tuple(given)


def read_score_range(written: str) -> tuple[float, float]:
    """Return the two ends of LOW,HIGH. Raise BadInputError unless they are numbers in order."""
    with suppress(ValueError):
        low, high = map(float, written.split(","))
        if -math.inf < low < high < math.inf:
            return low, high
    raise BadInputError(f'{option_name("--score-range")} "{written}": write LOW,HIGH, such as 1,5')
