"""Doubts about a harness's score that cannot be a requirement as it stands."""

import dataclasses
from collections.abc import Iterable
from dataclasses import dataclass

import polars as pl

from requal_tui.config import Reading
from requal_tui.doubts import Doubt, Fate
from requal_tui.errors import typed
from requal_tui.runs.privacy import are_labels, some_ids
from requal_tui.runs.spellings import name_key
from requal_tui.runs.values.conditions import named_fields

ROUNDING = 1e-6
"""How far past 0 or 1 a score, such as a cosine, may land by rounding alone."""


@dataclass(frozen=True, slots=True)
class ScoreDoubt(Doubt):
    """A doubt about a score that is not judged."""

    fields: tuple[str, ...] = ()
    """An option that names one of these settles it."""
    example: str = dataclasses.field(default="", repr=False, compare=False)
    """An item that shows it. Only an error names it, since a doubt may be stored."""


def off_scale(field: str, ids: pl.Series) -> Doubt:
    """Return the doubt about a score outside 0 to 1, as it is for the items with these ids."""
    return ScoreDoubt(
        Fate.BLOCKS,
        "scale",
        f"{field} has values outside 0 to 1, so it is not judged",
        typed(
            f"add --column 'score={field}' with --score-range LOW,HIGH, or --pass-when "
            f"'{field} >= N'",
            "choose it as “score” with a “score range”, or set “pass when”",
        ),
        fields=(field,),
        example=some_ids(ids.head(1)) if ids.count() and are_labels(ids) else "",
    )


def only_labels(field: str) -> Doubt:
    """Return the doubt about a score whose values are labels."""
    return ScoreDoubt(
        Fate.BLOCKS,
        "labels",
        f"{field} gives labels that are no known grade, so it is not judged",
        "say which one passes " + typed(f"with --pass-when '{field} = LABEL'", "in “pass when”"),
        fields=(field,),
    )


def unsettled(doubts: Iterable[Doubt], reading: Reading) -> list[Doubt]:
    """Return the doubts, but for those about scores that the user has said how to read."""
    named = tuple(f".{name_key(path)}" for path in named_fields(reading))
    return [
        doubt
        for doubt in doubts
        if not isinstance(doubt, ScoreDoubt)
        or not any(f".{name_key(f)}".endswith(named) or reading.ignores(f) for f in doubt.fields)
    ]
