"""Doubts about a harness's score that cannot be a requirement as it stands."""

from collections.abc import Iterable
from dataclasses import dataclass

from requal_tui.config.reading import Reading
from requal_tui.doubts import Doubt, Fate
from requal_tui.errors import BadInputError
from requal_tui.runs.frame import CHECK, Run
from requal_tui.runs.spellings import name_key
from requal_tui.runs.values.conditions import named_fields
from requal_tui.text import listed

ROUNDING = 1e-6
"""How far past 0 or 1 a score, such as a cosine, may land by rounding alone."""


@dataclass(frozen=True, slots=True)
class ScoreDoubt(Doubt):
    fields: tuple[str, ...] = ()
    """An option that names one of these settles it."""


def off_scale(field: str) -> Doubt:
    return ScoreDoubt(
        Fate.BLOCKS,
        "scale",
        f"{field} has values outside 0 to 1, so it is not judged",
        f"add --column 'score={field}' with --score-range LOW,HIGH, or --pass-when '{field} >= N'",
        fields=(field,),
    )


def only_labels(field: str) -> Doubt:
    return ScoreDoubt(
        Fate.BLOCKS,
        "labels",
        f"{field} gives labels that are no known grade, so it is not judged",
        f"say which one passes with --pass-when '{field} = LABEL'",
        fields=(field,),
    )


def unsettled(doubts: Iterable[Doubt], reading: Reading) -> list[Doubt]:
    """The doubts, but for those about scores that the user has said how to read."""
    named = tuple(f".{name_key(path)}" for path in named_fields(reading))
    return [
        doubt
        for doubt in doubts
        if not isinstance(doubt, ScoreDoubt)
        or not any(f".{name_key(field)}".endswith(named) for field in doubt.fields)
    ]


def why_unscored(run: Run) -> BadInputError | None:
    """The error for a run that has nothing to score, where its reading shows why."""
    start = f"{run.source}: nothing to score:"
    for doubt in run.doubts:
        if isinstance(doubt, ScoreDoubt) or (doubt.kind, doubt.fate) == ("formulas", Fate.ASKS):
            return BadInputError(f"{start} {doubt.cause}; {doubt.remedy}", values=())
    if blank := [name for name in run.checks if not run.frame[CHECK + name].count()]:
        return BadInputError(
            f"{start} no item has a result for {listed(blank)}; see whether its grader failed",
            values=(),
        )
    return None
