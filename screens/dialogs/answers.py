"""Where the answer to an error goes: in requal.toml, or on a row of the mapping dialog."""

import json
from collections.abc import Iterable

from requal_tui.config.options import OPTIONS
from requal_tui.config.reading import read_score_range
from requal_tui.errors import EncodingError, Hint, RequalError
from requal_tui.runs import MappingError


def as_settings(hints: Iterable[Hint]) -> list[str]:
    """Return each hint as requal.toml has it.

    >>> as_settings([Hint((("--repeats", ""),)), Hint((("--column", "id=Ticket No"),))])
    ['under [reading], repeats = true', 'under [columns], id = "Ticket No"']
    """
    return [" and ".join(_setting(*option) for option in hint.options) for hint in hints]


def _setting(flag: str, typed: str) -> str:
    table, key = "reading", flag.removeprefix("--").replace("-", "_")
    value: object = typed or True
    if key == "column":
        table, (key, _, value) = "columns", typed.partition("=")
    elif key == "score_range":
        value = read_score_range(typed)
    elif OPTIONS[key].multiple:
        key, value = "checks" if key == "check" else key, [typed]
    key = f'"{key}"' if "." in key else key
    return f"under [{table}], {key} = {json.dumps(value, ensure_ascii=False)}"


def row_for(error: RequalError) -> str | None:
    """Return the dialog's row for an error's role, or for the first option of its first hint."""
    if isinstance(error, MappingError) and error.role:
        return error.role
    if isinstance(error, EncodingError):
        return "encoding"
    for hint in error.hints:
        for flag, value in hint.options:
            return value.partition("=")[0] if flag == "--column" else flag[2:].replace("-", " ")
    return None
