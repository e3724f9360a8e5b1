"""What the rows of scores leave out: doubts about the two runs, and harms that could hide."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from requal_tui import text
from requal_tui.comparison.baseline import Baseline
from requal_tui.comparison.comparison import Comparison
from requal_tui.comparison.fields.evidence import are_equal
from requal_tui.comparison.item_table import INCUMBENT_LACKS
from requal_tui.comparison.outcomes import Outcomes, price_of
from requal_tui.comparison.pairing import repeat_doubts, unversioned, window_doubts
from requal_tui.comparison.results import (
    COST,
    LATENCY,
    OVERALL,
    OVERALL_RESULT,
    REFUSALS,
    RESULT,
    TIE,
    latency_metric,
)
from requal_tui.comparison.scoring import COULD_SCORE, RECORDED, Rubric
from requal_tui.comparison.tally import Cut, Measurements, tally_both, tally_one
from requal_tui.comparison.weights import EVEN
from requal_tui.config import INCUMBENT
from requal_tui.doubts import Doubt, asks, blocks, resolved
from requal_tui.errors import Hint, ignoring, together, typed
from requal_tui.frozen import replace
from requal_tui.runs.frame import CHECK, Run
from requal_tui.runs.roles.hints import column_hint
from requal_tui.runs.spellings import bare
from requal_tui.stats.arrays import floats

MOST_STRAYS = 0.02


def doubts_about(comparison: Comparison) -> Iterator[Doubt]:
    """Yield the doubts about whether the two runs can be compared as they are."""
    baseline, (old, new), paired = comparison.baseline, comparison.sides, comparison.paired
    rubric = baseline.rubric
    is_said = any(doubt.kind == INCUMBENT_LACKS for doubt in baseline.doubts)
    if paired and comparison.candidate_only and not is_said:
        yield blocks(
            INCUMBENT_LACKS,
            f"the candidate has {text.counted(comparison.candidate_only, 'item')} that the "
            "incumbent lacks, and they are not judged",
            "run the incumbent on them, or take them out",
        )
    if rubric.is_graded:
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
        if paired:
            yield from _key_as_result(old, new)
    elif new.run.column("score").count():
        cause = "Only the candidate records a result; grade the incumbent too, to compare scores"
        yield resolved(COULD_SCORE, cause)
    yield from window_doubts(old.run, new.run, paired=paired)
    yield from repeat_doubts(new.run, baseline.settings.reading)


def _one_sided_checks(rubric: Rubric, old: Run, new: Run) -> Iterator[Doubt]:
    """Yield a doubt for the checks that either run has no result for."""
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
    is_lower = own.gather(requests["row"]) < requests[OVERALL_RESULT] - TIE
    if is_lower.any():
        hint = together(column_hint("passed", ""), column_hint("score", ""))
        cause = "its own overall result fails some answers that pass here, and is not judged"
        remedy = f"record one for the incumbent too, or leave it out with {hint}"
        yield blocks("ungraded_check", cause, remedy, at=run.source, hints=[hint])


def _one_sided_measures(old: Outcomes, new: Outcomes) -> Iterator[Doubt]:
    """Yield a doubt for each of refusals, latency and cost that only the candidate records."""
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
    """Yield a doubt if the candidate's column of tool calls is never filled, since that would meet
    any rule against a call.
    """
    is_lost = "tool_calls" in new.frame and not new.frame["tool_calls"].count()
    is_ruled = any(each.sees_calls and not each.reads_item for each in rubric.declared)
    was_usual = 2 * old.column("tool_calls").count() > old.frame.height
    if is_lost and was_usual and is_ruled and "transcript" not in new.frame:
        cause = "the incumbent mostly calls tools, and the candidate's run records no call at all"
        remedy = "if they are in another field, give it the name that it has in the incumbent's run"
        yield blocks("unread_calls", cause, remedy)


def _never_met(rubric: Rubric, *sides: Outcomes) -> Iterator[Doubt]:
    """Yield a doubt if neither run ever meets a requirement, which then cannot show a drop."""
    unmet = [n for n in rubric.names if not any(side.values(RESULT + n).sum() for side in sides)]
    if unmet:
        parts = [name for name in unmet if name != OVERALL]
        yield blocks(
            "never_met",
            f"no item of either run meets {text.listed(parts or unmet)}",
            "check the rule or validator behind it",
        )


def _only_passes(*sides: Outcomes) -> Iterator[Doubt]:
    """Yield a doubt where passes are ticked and failures left blank, since any two such runs both
    score 100%.
    """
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
    """Yield a question if the result is a `label` that says the same in both runs, since it may be
    the answer key.
    """
    name, results = old.run.origins.get("score", ""), old.values(OVERALL_RESULT)
    if bare(name) != "label" or {"passed", "score"} & old.run.mapped or results.n_unique() < 2:
        return
    if are_equal(results, new.values(OVERALL_RESULT)):
        key = together(column_hint("expected", name), column_hint("passed", ""))
        result = column_hint("passed", name, "it is the result")
        cause = f'"{name}" is the same in both runs, so it may be the expected answer'
        yield asks("key_as_result", cause, f"pass {key}, or {result}", hints=[key, result])


def unweighted_shifts(baseline: Baseline) -> Iterator[Doubt]:
    """Yield a doubt for each axis whose shares differ, unless weights put all of that right.

    They do not for an axis that requal picked, nor within the slices of another axis.
    """
    for axis in baseline.unlike_axes:
        others = [each.name for each in baseline.all_axes if each.name != axis]
        cause = f"the runs have other shares of {axis}, which could hide a drop"
        if axis in baseline.settings.picked:
            way = typed("name it with --by", "slice by it")
            if not baseline.picked:
                way = "take it out of `picked` in requal.toml, and amend the study"
            other_way = "if it describes the answers, ignore it" + typed(f" (--ignore {axis})")
            yield blocks("picked_axis", cause, f"if it describes the items, {way}; {other_way}")
        elif others:
            cause = f"{cause} within the slices of {text.listed(others)}"
            yield blocks("unlike_shares", cause, f"make {'*'.join([axis, *others])} the only axis")


MEDIAN = latency_metric(50)
LEVEL = 0.025
MOST_SHARED_ERRORS, FEW_ERRORS = 1 / 3, 10
FREE_LEVEL = 0.01
MOST_FREE = 0.05
"""How much larger a share of the candidate's answers may cost nothing, as cached ones do."""
TIMED_DIFFERENTLY = (
    "requal timed one run's calls, start-up included, and the other's were timed in another way"
)


def timed_differently(comparison: Comparison) -> bool:
    """Return whether both runs have latencies, and requal timed them in different ways."""
    old, new = comparison.sides
    are_timed = old.records(LATENCY) and new.records(LATENCY)
    return are_timed and old.run.timed_by_requal != new.run.timed_by_requal


def unseen_harms(comparison: Comparison) -> Iterator[Doubt]:
    """Yield a doubt wherever the runs cannot show a harm, however large it is."""
    old, new, baseline = comparison.old, comparison.new, comparison.baseline
    for name, column in (("cost", COST), ("latency", LATENCY)):
        is_lost = old.records(column) and not new.records(column)
        if is_lost and not baseline.settings.reading.ignores(name):
            cause = f"only the incumbent has a {name}, so the candidate's could be any size"
            remedy = "record it" + typed(f", or add --ignore {name}")
            yield blocks("unrecorded", cause, remedy, hints=[ignoring(name)])
    if may_lack_a_price(comparison):
        cause = "more of one run's answers cost 0, as a harness logs for an unknown model"
        remedy = "record their cost, or their tokens and a price in a study's [prices]"
        remedy += typed("; if they are free, add --ignore cost")
        yield blocks("unrecorded", cause, remedy, hints=[ignoring("cost")])
    if timed_differently(comparison):
        yield resolved("timing", f"{TIMED_DIFFERENTLY}.")
    # A few shared errors are the items' own. So many are an outage, and only narrow the intervals.
    both = (old.values("errored") == 1) & (new.values("errored") == 1)
    shared = tally_one(baseline.cut(), both)
    is_outage = shared.passes >= np.maximum(FEW_ERRORS, MOST_SHARED_ERRORS * shared.n)
    for group in np.flatnonzero(is_outage)[:1]:
        items = f"{shared.passes[group]:,.0f} of the {shared.n[group]:,.0f} items"
        cause = f"both runs ended in an error on {items} of {baseline.slicing.slices[group].words}"
        yield blocks("shared_errors", cause, "run them again, or leave them out")


def may_lack_a_price(comparison: Comparison) -> bool:
    """Return whether only one run costs nothing, or clearly more of the candidate's answers do.

    A model whose listed price is 0 is free.
    """
    baseline, sides = comparison.baseline, comparison.sides
    if baseline.settings.reading.ignores("cost") or not all(side.records(COST) for side in sides):
        return False

    def is_free(model: str | None, name: str) -> bool:
        price = price_of(model, name, baseline.settings.prices)
        return bool(price and price.input == price.output == 0)

    if is_free(comparison.new.run.model, comparison.name):
        return False
    shares = (side.mean_of(side.answered, pl.col(COST) == 0) for side in sides)
    free = tally_both(baseline.cut(slices=False), *shares, paired=comparison.paired)
    has_more = free.delta[0] > MOST_FREE and free.p_values()[0] < FREE_LEVEL
    if free.old.mean[0] == 1 > free.new.mean[0]:
        return not is_free(comparison.old.run.model, INCUMBENT)
    return bool(has_more or free.new.mean[0] == 1 > free.old.mean[0])


def doubled(comparison: Comparison) -> dict[str, bool]:
    """Return which of `COST` and `MEDIAN` are shown to have more than doubled on the whole set,
    each with whether that is so only under its weights.

    Unpaired runs are tested under those alone, since their items differ.
    """
    weights, found = comparison.weights, {}
    weightings = {weights.values is not None: weights}
    if comparison.paired or weights.problem:
        weightings[False] = EVEN
    for is_weighted, each in weightings.items():
        measured = comparison.measured(each, slices=False)
        if measured.both_record(COST) and measured.p_rise(COST, floats(2))[0] < LEVEL:
            found[COST] = is_weighted
        if measured.both_record(LATENCY) and _median_doubled(measured):
            found[MEDIAN] = is_weighted
    return found


def _median_doubled(measured: Measurements) -> bool:
    """Return whether the median latency is shown to have more than doubled.

    Most of the candidate's requests must take over twice the incumbent's median, and most of the
    incumbent's under half of the candidate's. Shares, unlike order statistics, can be tested with
    weights and clusters.
    """
    sides = measured.old, measured.new
    old, new = (measured.percentile(side, 0.5, 2 * LEVEL).value[0] for side in sides)
    new = np.nan_to_num(new, nan=np.inf)  # a request that never ended
    if not new > 2 * old > 0:
        return False
    half = floats(0.5)
    quick = tally_one(measured.cut, measured.old.share_within(new / 2))
    slow = measured.within(2 * old)
    return bool(quick.tails(half).p_pass[0] < LEVEL > slow.tails(half).p_fail[0])


def with_errors_offset(comparison: Comparison) -> Iterator[Measurements]:
    """Yield the two ways in which a drop could hide behind the gaps, allowing for transient errors.

    The first has every gap at its worst, but for as many of the incumbent's errors, in each slice,
    as the candidate has errors of its own. The second has only the items where neither errored.
    """
    worst = comparison.at_worst
    cut = comparison.baseline.cut(EVEN if comparison.paired else comparison.weights)
    members = cut.members.hstack(
        pl.select(
            id=comparison.baseline.ids,
            excess=comparison.excess_errors,
            score=comparison.new.values(OVERALL_RESULT),
            old=comparison.old.values("errored"),
            new=comparison.new.values("errored"),
        )[cut.members["item"]]
    )
    old, new, own = pl.col("old"), pl.col("new"), pl.col("excess").clip(0)
    # By rates, since unpaired runs differ in size.
    unmatched = ((old.mean() - new.mean()) * old.count()).over("group")
    is_offset = (own > 0) & ((own.cum_sum() - own).over("group") >= unmatched - TIE)
    # The errors that count are those that could hide most. An offset item is a copy, as it was.
    copied = pl.col("item") + worst.old.items * is_offset
    offset = Cut(members.sort("score", "id").with_columns(item=copied), cut.groups)
    olds, news = map(_beside, worst.sides, comparison.sides)
    yield Measurements(offset, olds, news, worst.paired)
    answered = Cut(members.filter(old.fill_null(0) == 0, new.fill_null(0) == 0), cut.groups)
    yield Measurements(answered, *worst.sides, worst.paired)


def _beside(first: Outcomes, second: Outcomes) -> Outcomes:
    """Return one run with the items of both, the second's numbered after the first's."""
    shifted = second.requests.with_columns(pl.col("item") + first.items)
    requests = pl.concat([first.requests, shifted], how="diagonal_relaxed")
    return replace(first, requests=requests, items=2 * first.items)
