"""What can be worse about a candidate without showing in the table of its scores."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from requal_tui.comparison.comparison import Comparison
from requal_tui.comparison.gaps import excess_errors
from requal_tui.comparison.measurements import Measurements
from requal_tui.comparison.outcomes import Outcomes, price_of
from requal_tui.comparison.results import COST, LATENCY, OVERALL, RESULT, TIE, latency_metric
from requal_tui.comparison.tally import Cut, tally_one
from requal_tui.comparison.weights import Weights
from requal_tui.doubts import Doubt, blocks, resolved
from requal_tui.errors import ignoring, typed
from requal_tui.frozen import replace
from requal_tui.stats.arrays import floats

MEDIAN = latency_metric(50)
LEVEL = 0.025
MOST_SHARED_ERRORS, FEW_ERRORS = 1 / 3, 10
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
    if _may_lack_a_price(comparison):
        cause = "more of the candidate's answers cost 0, as a harness logs for an unknown model"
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


def _may_lack_a_price(comparison: Comparison) -> bool:
    """Whether more of the candidate's answers cost nothing, and no price says that it is free."""
    old, new, settings = comparison.old, comparison.new, comparison.baseline.settings
    if settings.reading.ignores("cost") or not (old.records(COST) and new.records(COST)):
        return False
    price = price_of(new.run.model, comparison.name, settings.prices)
    is_free = price is not None and price.input == price.output == 0
    share = (pl.col(COST) == 0).mean().fill_null(0)
    before, after = (side.answered.select(share).item() for side in (old, new))
    return not is_free and bool(after > before + MOST_FREE)


def doubled(comparison: Comparison) -> dict[str, bool]:
    """Return which of `COST` and `MEDIAN` are shown to have more than doubled on the whole set,
    each with whether that is so only under its weights.

    Unpaired runs are tested under those alone, since their items differ.
    """
    weights, found = comparison.weights, dict[str, bool]()
    weightings: list[Weights | None] = [] if weights.values is None else [weights]
    if comparison.paired or weights.problem or not weightings:
        weightings.append(None)
    for each in weightings:
        measured = comparison.measured(each, slices=False)
        if measured.both_record(COST) and measured.p_rise(COST, floats(2))[0] < LEVEL:
            found[COST] = each is not None
        if measured.both_record(LATENCY) and _median_doubled(measured):
            found[MEDIAN] = each is not None
    return found


def _median_doubled(measured: Measurements) -> bool:
    """Whether most of the candidate's requests are shown to take over twice the incumbent's
    median, and most of the incumbent's under half of the candidate's. Shares, unlike order
    statistics, can be tested with weights and clusters."""
    sides = measured.old, measured.new
    old, new = (measured.percentile(side, 0.5, 2 * LEVEL).value[0] for side in sides)
    new = np.nan_to_num(new, nan=np.inf)  # a request that never ended
    if not new > 2 * old > 0:
        return False
    half = floats(0.5)
    quick = tally_one(measured.cut, measured.old.share_within(LATENCY, new / 2))
    slow = measured.within(2 * old)
    return bool(quick.tails(half).p_pass[0] < LEVEL > slow.tails(half).p_fail[0])


def with_errors_offset(comparison: Comparison) -> Iterator[Measurements]:
    """Yield the two ways in which a drop could hide behind the gaps, allowing for transient errors.

    The first has every gap at its worst, but for as many of the incumbent's errors, in each slice,
    as the candidate has errors of its own. The second has only the items where neither errored.
    """
    worst = comparison.at_worst
    cut = comparison.baseline.cut(None if comparison.paired else comparison.weights)
    members = cut.members.hstack(
        pl.select(
            id=comparison.baseline.ids,
            excess=excess_errors(*comparison.sides),
            score=comparison.new.values(RESULT + OVERALL),
            old=comparison.old.values("errored"),
            new=comparison.new.values("errored"),
        )[cut.members["item"]]
    )
    old, new, own = pl.col("old"), pl.col("new"), pl.col("excess").clip(lower_bound=0)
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
    """One run with the items of both, the second's numbered after the first's."""
    shifted = second.requests.with_columns(pl.col("item") + first.items)
    requests = pl.concat([first.requests, shifted], how="diagonal_relaxed")
    return replace(first, requests=requests, items=2 * first.items)
