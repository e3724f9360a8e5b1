"""Why each failed request failed, worked out when it is first asked for and then remembered."""

import polars as pl

from requal_tui.comparison.comparison import Comparison
from requal_tui.comparison.results import OVERALL
from requal_tui.comparison.rows.tally import TIE
from requal_tui.comparison.scores.outcomes import Outcomes
from requal_tui.comparison.scores.requests import REFUSALS
from requal_tui.comparison.scores.scoring import RESULT, Rubric, outputs_of, own_rows
from requal_tui.progress import Progress, silent
from requal_tui.requirements import explain
from requal_tui.requirements.failures.signatures import mask_numbers
from requal_tui.runs.frame import REASON
from requal_tui.runs.steps import is_agents
from requal_tui.triage.failures.of_agents import Ranking
from requal_tui.triage.failures.symptoms import NO_SIGN, failure, gist, looks

SCHEMA = pl.Schema(
    {
        "item": pl.UInt32(),
        "row": pl.UInt32(),
        "reason": pl.String(),
        "signature": pl.String(),
        "public_signature": pl.String(),
        "start": pl.Int64(),
        "end": pl.Int64(),
        "step": pl.Int64(),  # where in a transcript
        "excess": pl.Float64(),  # how much an agent's cause goes with the candidate's failures
    }
)
_CHUNK = 4_096
_LONGEST_REASON = 2_000
_TELLING = 2.0
"""From this excess on, an agent's cause names a group in place of the grader's reason."""


def behind(rubric: Rubric, requirement: str) -> tuple[str, ...]:
    """The requirements whose failures may explain this one's, the most specific first."""
    if requirement != OVERALL:
        return (requirement,)
    return (*rubric.parts, OVERALL) if rubric.recorded_overall else rubric.parts


def fails(requirement: str) -> pl.Expr:
    """Anything short of full marks, on a frame of requests or items."""
    return pl.col(RESULT + requirement) < 1 - TIE


def reasons(
    comparison: Comparison,
    side: Outcomes,
    requirement: str,
    requests: pl.DataFrame,
    progress: Progress = silent,
) -> pl.DataFrame:
    """A row of `SCHEMA` for each of `requests` (rows of `side.requests`) that fails."""
    remembered, key = comparison.remembered, ("reasons", side is comparison.new, requirement)
    failed = requests.filter(fails(requirement))
    if failed.is_empty():
        return SCHEMA.to_frame()
    known: pl.DataFrame = remembered.get(key, SCHEMA.to_frame())
    unknown = failed.join(known.select("row"), on="row", how="anti")
    for number, chunk in enumerate(unknown.iter_slices(_CHUNK)):
        progress(f"Reading the failures of {requirement}: {number * _CHUNK / unknown.height:.0%}")
        known = pl.concat([known, _explain(comparison, side, requirement, chunk)])
        if known.height > remembered.get(key, known.clear()).height:
            remembered[key] = known
    return failed.select("row").join(known, on="row", maintain_order="left").select(SCHEMA.names())


def _explain(
    comparison: Comparison, side: Outcomes, requirement: str, failed: pl.DataFrame
) -> pl.DataFrame:
    baseline, frame = comparison.baseline, side.run.frame
    outputs = outputs_of(side.run, failed, baseline.items)
    nothing = pl.lit(None, pl.String)
    rows = failed.with_columns(
        output=outputs.get_column("output", default=nothing),
        input=outputs.get_column("input", default=nothing),
        expected=outputs.get_column("expected", default=nothing),
        error=frame["error"].gather(failed["row"]) if "error" in frame else nothing,
        refused=pl.col(REFUSALS) > 0 if REFUSALS in failed else pl.lit(False),
        step=None,
        excess=None,
    )
    declared = next((r for r in baseline.rubric.declared if r.name == requirement), None)
    if declared:
        # A validator never sees the remains of a request that ended in an error.
        answered = own_rows(side.run, failed["row"], outputs, baseline.rubric).with_columns(
            pl.when(~failed["errored"]).then(pl.col("^(output|tool_calls)$")).name.keep()
        )
        rows = rows.with_columns(why=explain(declared, answered).to_struct())
    else:
        rows = _recorded(comparison, side, requirement, rows)
    error = pl.col("error")
    why = (
        pl.when("errored")
        .then(failure("error: " + error.str.head(240), "error", "error: " + mask_numbers(error)))
        .when("refused")
        .then(failure("the model refused", "refusal"))
        .when("empty")
        .then(failure("the output is empty", "empty output"))
        .otherwise("why")
    )
    found = rows.select("item", "row", "step", "excess", why=why).unnest("why")
    return found.select(SCHEMA.names()).cast(SCHEMA)


def ranking_of(comparison: Comparison, requirement: str) -> Ranking:
    fresh = Ranking.of(comparison, RESULT + requirement)
    known: Ranking = comparison.remembered.setdefault(("ranking", requirement), fresh)
    return known


def reason_column(requirement: str) -> str:
    """Where a run keeps its grader's explanation of a recorded result."""
    return "reason" if requirement == OVERALL else REASON + requirement


def _recorded(
    comparison: Comparison, side: Outcomes, requirement: str, rows: pl.DataFrame
) -> pl.DataFrame:
    """With `why`: from the transcript, the grader's reason, or else the look of the output."""
    frame, column, why = side.run.frame, reason_column(requirement), pl.col("why")
    rows = rows.with_columns(why=looks())
    graded = pl.lit(False)
    if column in frame:
        rows = rows.with_columns(said=frame[column].gather(rows["row"]))
        said = pl.col("said")
        graded = said.str.contains(r"\S").fill_null(False)
        told = why.struct.with_fields(
            reason=said.str.head(_LONGEST_REASON), signature="grader: " + gist(said)
        )
        rows = rows.with_columns(why=pl.when(graded).then(told).otherwise(why))
    if not is_agents(side.run):
        return rows
    rows = rows.with_columns(cause=ranking_of(comparison, requirement).explain(side, rows))
    name, account, step, excess = map(pl.col("cause").struct.field, Ranking.FIELDS)
    named = name.is_not_null() & (~graded | (excess >= _TELLING))
    # How an agent words its last message says little of why it failed.
    no_span = dict.fromkeys(("start", "end"), pl.lit(None, pl.Int64))
    unexplained = failure("the transcript shows no cause", NO_SIGN)
    return rows.with_columns(
        why=pl.when(named)
        .then(
            why.struct.with_fields(reason=account, signature=name, public_signature=name, **no_span)
        )
        .when(graded)
        .then(why.struct.with_fields(public_signature=pl.lit(NO_SIGN)))
        .otherwise(unexplained),
        step=pl.when(named).then(step),
        excess=pl.when(named).then(excess),
    )
