"""What a comparison's rows leave out, though it could change a verdict."""

from collections.abc import Iterator

import polars as pl

from requal_tui import text
from requal_tui.comparison.baseline import Baseline
from requal_tui.comparison.fields.evidence import are_equal
from requal_tui.comparison.item_table import INCUMBENT_LACKS
from requal_tui.comparison.outcomes import Outcomes
from requal_tui.comparison.pairing import repeat_doubts, unversioned, window_doubts
from requal_tui.comparison.results import COST, LATENCY, OVERALL, REFUSALS, RESULT, TIE
from requal_tui.comparison.scoring import COULD_SCORE, RECORDED, Rubric
from requal_tui.doubts import Doubt, asks, blocks, resolved
from requal_tui.errors import Hint, together, typed
from requal_tui.runs.frame import CHECK, Run
from requal_tui.runs.roles.hints import column_hint
from requal_tui.runs.spellings import bare

MOST_STRAYS = 0.02


def of_runs(baseline: Baseline, old: Outcomes, new: Outcomes) -> Iterator[Doubt]:
    """Yield the doubts about whether the two runs can be compared as they are."""
    rubric, reading = baseline.rubric, baseline.settings.reading
    if rubric.checks or rubric.recorded_overall:
        yield from unversioned(old.run, new.run)
    yield from _one_sided_checks(rubric, old.run, new.run)
    if old.run.model and old.run.model == new.run.model:
        yield resolved("same_model", f"Both runs name the model {old.run.model}.")
    yield from _one_sided_measures(old, new)
    yield from _lost_calls(rubric, old.run, new.run)
    for side in (old, new):
        if baseline.settings.prices and not side.records(COST):
            cause = "no cost, which takes token counts and the model's price"
            yield resolved("no_cost", cause, at=side.run.source)
    if rubric.scores:
        yield from unjudged_result(rubric, new.run, new.requests)
        yield from _never_met(rubric, old, new)
        yield from _only_passes(old, new)
        yield from () if reading.unpaired else _key_as_result(old, new)
    elif "score" in new.run.frame and new.run.frame["score"].count():
        cause = "Only the candidate records a result; grade the incumbent too, to compare scores"
        yield resolved(COULD_SCORE, cause)
    yield from window_doubts(old.run, new.run, paired=not reading.unpaired)
    yield from repeat_doubts(new.run, reading)


def _one_sided_checks(rubric: Rubric, old: Run, new: Run) -> Iterator[Doubt]:
    olds, news = ({c for c in run.checks if run.frame[CHECK + c].count()} for run in (old, new))
    named = {*old.checks, *new.checks} - {OVERALL, *(each.name for each in rubric.declared)}
    lacking = {
        "the incumbent has no": news - olds,
        "the candidate has no": olds - news,
        "no item that is compared has a": named - olds - news,
    }
    for who, checks in lacking.items():
        if names := sorted(checks & named):
            yield blocks(
                "ungraded_check",
                f"{who} result for {text.listed(names)}, so it cannot be compared",
                "grade both runs on it, or leave it out "
                + typed(
                    f"with --column checks.{names[0]}=", f"by giving “checks.{names[0]}” no field"
                ),
            )


def unjudged_result(rubric: Rubric, run: Run, requests: pl.DataFrame) -> Iterator[Doubt]:
    """Yield a doubt if an overall result that the incumbent lacks fails what the rubric passes."""
    if rubric.recorded_overall:
        return
    own = run.column(RECORDED).fill_null(run.column(CHECK + OVERALL)).cast(float)
    is_lower = own.gather(requests["row"]) < requests[RESULT + OVERALL] - TIE
    if is_lower.any():
        hint = together(column_hint("passed", ""), column_hint("score", ""))
        cause = "its own overall result fails some answers that pass here, and is not judged"
        remedy = f"record one for the incumbent too, or leave it out with {hint}"
        yield blocks("ungraded_check", cause, remedy, at=run.source, hints=[hint])


def _one_sided_measures(old: Outcomes, new: Outcomes) -> Iterator[Doubt]:
    if not old.records(REFUSALS) and new.values(REFUSALS).sum():
        yield blocks(
            "one_sided_measure",
            "the candidate has refusals and the incumbent records none, so they cannot be compared",
            "find them in both runs "
            + typed(
                "with --refused-when, or leave them out with --column refused=",
                "by “refused when”, or give “refused” no field",
            ),
        )
    for measure, name in ((LATENCY, "latency"), (COST, "cost")):
        if new.records(measure) and not old.records(measure):
            cause = f"Only the candidate records {name}, so no change in it is judged."
            yield resolved("one_sided_measure", cause)


def _lost_calls(rubric: Rubric, old: Run, new: Run) -> Iterator[Doubt]:
    """A column of calls that is never filled would meet any rule against a call."""
    is_lost = "tool_calls" in new.frame and not new.frame["tool_calls"].count()
    is_ruled = any(each.sees_calls and not each.reads_item for each in rubric.declared)
    was_usual = 2 * old.column("tool_calls").count() > old.frame.height
    if is_lost and was_usual and is_ruled and "transcript" not in new.frame:
        cause = "the incumbent mostly calls tools, and the candidate's run records no call at all"
        remedy = "if they are in another field, give it the name that it has in the incumbent's run"
        yield blocks("unread_calls", cause, remedy)


def _never_met(rubric: Rubric, *sides: Outcomes) -> Iterator[Doubt]:
    """Nothing against nothing shows no drop, however bad the candidate is."""
    unmet = [n for n in rubric.names if not any(side.values(RESULT + n).sum() for side in sides)]
    if unmet:
        parts = [name for name in unmet if name != OVERALL]
        yield blocks(
            "never_met",
            f"no item of either run meets {text.listed(parts or unmet)}",
            "check the rule or validator behind it",
        )


def _only_passes(*sides: Outcomes) -> Iterator[Doubt]:
    """Where passes are ticked and failures left blank, any two runs both score 100%."""
    names = []
    for result in set(sides[0].run.results) & set(sides[1].run.results):
        marks = pl.concat(side.run.frame[result].gather(side.answered["row"]) for side in sides)
        name = result.removeprefix(CHECK) if result.startswith(CHECK) else OVERALL
        if marks.has_nulls() and marks.min() == 1:
            # A check is often blank where it does not apply, and then it is so in both runs.
            olds, news = (side.values(RESULT + name).is_null() for side in sides)
            if (olds != news).sum() > MOST_STRAYS * len(olds):
                names.append(name)
    if names:
        names.sort()
        hint = Hint(tuple(("--blank-fails", name) for name in names))
        yield blocks(
            "only_passes",
            f"every result for {text.listed(names)} is a pass or a blank",
            f"if a blank is a failure, pass {hint}",
            hints=[hint],
        )


def _key_as_result(old: Outcomes, new: Outcomes) -> Iterator[Doubt]:
    """A `label` that says correct or wrong, and says the same in both runs, is an answer key."""
    name, results = old.run.origins.get("score", ""), old.values(RESULT + OVERALL)
    if bare(name) != "label" or {"passed", "score"} & old.run.mapped or results.n_unique() < 2:
        return
    if are_equal(results, new.values(RESULT + OVERALL)):
        key = together(column_hint("expected", name), column_hint("passed", ""))
        result = column_hint("passed", name, "it is the result")
        cause = f'"{name}" is the same in both runs, so it may be the expected answer'
        yield asks("key_as_result", cause, f"pass {key}, or {result}", hints=[key, result])


def candidate_only(baseline: Baseline, count: int) -> Iterator[Doubt]:
    """Yield a doubt for the candidate's items that the incumbent lacks, unless one is raised."""
    if count and all(doubt.kind != INCUMBENT_LACKS for doubt in baseline.doubts):
        yield blocks(
            INCUMBENT_LACKS,
            f"the candidate has {text.counted(count, 'item')} that the incumbent lacks, "
            "and they are not judged",
            "run the incumbent on them, or take them out",
        )
