"""The command-line options that an error offers, as answers that the mapping dialog can take."""

import json
import re
import shlex

from requal_tui.errors import Hint, RequalError
from requal_tui.runs.roles.mapping import MappingError

SWITCHES = ("repeats", "unpaired", "prompts-differ", "grading-differs", "independent")
WITH_VALUES = (
    *("column", "pass-when", "refused-when", "score-range", "records", "encoding"),
    *("lower-is-better", "higher-is-better", "where"),
)
_VALUE = r"""(?:'[^']*'|"'"|[^\s'"])*(?:'[^']*'|[^\s'".,;:)])"""
_OPTION = rf"--(?:{'|'.join(SWITCHES)}|(?:{'|'.join(WITH_VALUES)}) {_VALUE})"
_PLACEHOLDER = r"\b(FIELD|NAME|PATH|RULE|LABEL|N|LOW,HIGH)\b"


def answers_to(error: RequalError) -> list[Hint]:
    """The options that the error suggests, except those with a placeholder to fill in."""
    if isinstance(error, MappingError):
        return list(error.hints)
    return _offered(str(error))


def _offered(message: str) -> list[Hint]:
    offered = dict.fromkeys(re.findall(rf"{_OPTION}(?: {_OPTION})*", message))
    return [_hint(option) for option in offered if not re.search(_PLACEHOLDER, option)]


def _hint(typed: str) -> Hint:
    words = shlex.split(typed)
    pairs = zip(words, [*words[1:], ""], strict=True)
    return Hint(tuple((a, "" if b.startswith("--") else b) for a, b in pairs if a.startswith("--")))


def as_settings(message: str) -> list[str]:
    """Each answer that is one option, as requal.toml has it.

    >>> as_settings("pass --repeats, or --column 'id=Ticket No'")
    ['under [reading], repeats = true', 'under [columns], id = "Ticket No"']
    """
    lines = []
    for hint in _offered(message):
        flag, *given = shlex.split(str(hint))
        table, key = "reading", flag.removeprefix("--").replace("-", "_")
        if len(given) > 1 or key == "score_range":
            continue
        if key == "column":
            table, (key, _, given[0]) = "columns", given[0].partition("=")
        value = given if key.endswith("is_better") else given[0] if given else True
        key = f'"{key}"' if "." in key else key
        lines.append(f"under [{table}], {key} = {json.dumps(value, ensure_ascii=False)}")
    return lines


def row_for(error: RequalError) -> str | None:
    """The dialog's row for the first option that the error names."""
    if isinstance(error, MappingError):
        return error.role
    named = re.search(rf"--column '?([\w.]+)=|--({'|'.join(SWITCHES + WITH_VALUES)})", str(error))
    return named and (named[1] or named[2].replace("-", " "))
