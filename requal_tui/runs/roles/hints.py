"""Hints, errors and doubts about fields that cannot be given their roles as they stand."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import polars as pl

from requal_tui.config import Reading
from requal_tui.doubts import Doubt, Fate
from requal_tui.errors import BadInputError, Hint, ReadingError, typed
from requal_tui.runs.frame import CHECK, FIELD, Run
from requal_tui.runs.privacy import are_labels, some_ids
from requal_tui.runs.spellings import name_key
from requal_tui.runs.values.cells import DIGEST_OF
from requal_tui.runs.values.conditions import named_fields
from requal_tui.text import capital, listed, one_line

ROUNDING = 1e-6
"""How far past 0 or 1 a score, such as a cosine, may land by rounding alone."""
FIELDS_SHOWN = 40


def column_hint(role: str, path: str, when: str = "") -> Hint:
    """Return the hint `--column ROLE=PATH`, which is right `when` that is so."""
    return Hint((("--column", f"{role}={path}"),), when)


class MappingError(ReadingError):
    """An option that names a field for `role` may settle it. Fields are listed by name alone."""

    def __init__(
        self,
        problem: str,
        *,
        role: str,
        fields: Iterable[str] = (),
        advice: str = "",
        hints: Sequence[Hint] = (),
        values: Iterable[str] = (),
    ) -> None:
        self.role = role
        listing = ""
        if names := [one_line(name, 40) for name in fields]:
            listing = typed(f". Its fields are {listed(names, FIELDS_SHOWN)}.")
            advice = typed(f"Name it with --column {role}=FIELD") if role else ""
            if role == "passed":
                advice = typed(
                    "Name the result with --column passed=FIELD, --column score=FIELD, --pass-when "
                    "RULE or --check NAME=RULE, or score the outputs with --requirements FILE"
                )
        if hints and (names or not advice):
            advice = typed(f"Pass {' or '.join(map(str, hints))}")
        super().__init__(f"{problem}{listing}\n{advice}".rstrip(), values=values, hints=hints)
        self.problem = problem


def nothing_to_score(run: Run) -> BadInputError:
    """Return the error for a run that gives no result."""
    if explained := why_unscored(run):
        return explained
    names = (run.origin(name).removeprefix(FIELD) for name in run.frame.columns)
    problem = f"{run.source}: nothing to score: {_no_result(run)}"
    fields = dict.fromkeys(name for name in names if not name.startswith(DIGEST_OF))
    return MappingError(problem, role="passed", fields=fields)


def why_unscored(run: Run) -> BadInputError | None:
    """Return the error for a run that has nothing to score, where its reading shows why."""
    start = f"{run.source}: nothing to score:"
    for doubt in run.doubts:
        if isinstance(doubt, ScoreDoubt) or (doubt.kind, doubt.fate) == ("formulas", Fate.ASKS):
            example = getattr(doubt, "example", "")
            problem = f"{start} {doubt.cause}" + (f" (see {example})" if example else "")
            return MappingError(
                problem, role="passed", advice=capital(doubt.remedy), values=[example]
            )
    if blank := [name for name in run.checks if not run.frame[CHECK + name].count()]:
        return BadInputError(
            f"{start} no item has a result for {listed(blank)}; see whether its grader failed",
        )
    return None


def _no_result(run: Run) -> str:
    """Return why a run gives no result, as a phrase."""
    frame, recorded = run.frame, run.results
    if not run.column("error").has_nulls():
        return "every request failed"
    if "attempt" in frame and 1 not in frame["attempt"]:
        return "no item has a first attempt"
    if not recorded and "output" not in frame:
        return "no field is known as a result or as the output"
    needed = recorded or ["output"]
    if not any(frame[name].count() for name in needed):
        return f'"{one_line(run.origin(needed[0]))}" is blank in every row'
    if recorded:
        return "no item that counts has a result"
    if "expected" in frame:
        return "no field is known as a result, and an exact match does not suit these answers"
    return "it has outputs, but no result, and no requirement that scores them"


@dataclass(frozen=True, slots=True)
class ScoreDoubt(Doubt):
    """A doubt about a score that is not judged."""

    fields: tuple[str, ...] = ()
    """An option that names one of these settles it."""
    example: str = field(default="", repr=False, compare=False)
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
