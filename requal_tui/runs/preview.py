"""A run's first rows as they would be read, for trying out a mapping."""

from dataclasses import dataclass
from pathlib import Path

import polars as pl

from requal_tui.config.reading import Reading
from requal_tui.errors import BadInputError
from requal_tui.runs.load import MappingError, Survey, read_run, survey

SHOWN_ROLES = ("id", "score", "output", "expected", "input")
LONGEST_VALUE = 200


@dataclass(frozen=True, slots=True)
class Preview:
    survey: Survey
    roles: tuple[str, ...] = ()
    rows: tuple[tuple[str, ...], ...] = ()
    problem: str | None = None
    """Why there are no rows."""


def preview(location: str, reading: Reading, *, folder: Path = Path(), rows: int = 3) -> Preview:
    """It raises only if the records cannot be had at all."""
    found = survey(location, reading, folder=folder)
    try:
        run = read_run(location, reading, folder=folder)
    except BadInputError as error:
        problem = error.problem if isinstance(error, MappingError) else str(error)
        return Preview(found, problem=problem)
    roles = tuple(role for role in (*SHOWN_ROLES, *run.frame.columns) if role in run.frame)
    roles = tuple(dict.fromkeys(r for r in roles if r in SHOWN_ROLES or r in run.origins))
    shown = pl.col(roles).cast(pl.String).str.head(LONGEST_VALUE).fill_null("")
    return Preview(found, roles, tuple(run.frame.head(rows).select(shown).rows()))
