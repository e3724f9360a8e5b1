"""The hint that names a role's field, and the errors for fields that could not be given roles."""

from collections.abc import Iterable

from requal_tui.doubts import Fate
from requal_tui.errors import BadInputError, Hint, ReadingError, typed
from requal_tui.runs.frame import CHECK, FIELD, Run
from requal_tui.runs.unscored import ScoreDoubt
from requal_tui.runs.values.cells import DIGEST_OF
from requal_tui.text import capital, listed, one_line

FIELDS_SHOWN = 40


def column(role: str, path: str, when: str = "") -> Hint:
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
        hints: Iterable[Hint] = (),
        values: Iterable[str] = (),
    ) -> None:
        self.role = role
        listing, hints = "", tuple(hints)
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
