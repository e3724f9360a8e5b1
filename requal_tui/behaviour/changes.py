"""How the candidate's outputs differ from the incumbent's, trait by trait and slice by slice.

Every test is exact, and the error level is divided among them in advance, so two samples of one
model show any change at most `alpha` of the time.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from requal_tui.behaviour.learning import learned
from requal_tui.behaviour.results import Behaviour, BothOutputs, Change, folded, standing_out
from requal_tui.behaviour.traits import (
    HAS_CALLS,
    LENGTH,
    OUTPUT,
    READ,
    TRAITS,
    Family,
    Trait,
    measure,
    readable,
)
from requal_tui.comparison import (
    Baseline,
    Comparison,
    Cut,
    Estimate,
    Outcomes,
    Rate,
    estimates,
    outputs_of,
    rates,
    tally_both,
)
from requal_tui.stats.arrays import floats
from requal_tui.stats.rates import at_least, at_most, percentile_ranks

KNOWN_SHARE, LEARNED_SHARE = 0.5, 0.25
"""Of the error level: for the traits known in advance, and for each of two learned families."""
WHOLE_SHARE = 2 / 3
"""Of a family's level. The slices have the rest."""
SMALLEST_LENGTH_CHANGE = 0.1
"""Of the longer median. Among many pairs, a steady character more would otherwise be a finding."""
_WEIGHTS = {Family.PHRASE: 0.5, Family.LABEL: 0.9, Family.KEY: 0.95, Family.SHAPE: 0.95}
"""A trait with a name of its own tells the reader more than a learned one of the same size."""
_OLD, _NEW, _STEP = map(pl.col, ("old", "new", "step"))
_TEST = ("trait", "tried", "group")

Test = tuple[Trait, int, float, pl.DataFrame]
"""A trait, a group, the adjusted p-value, and the cases."""
Sides = tuple[Rate | Estimate | None, Rate | Estimate | None, Estimate | None]
"""The incumbent's value, the candidate's, and the change."""


def behaviour_of(comparison: Comparison) -> Behaviour | None:
    """Return how the runs' outputs differ; None unless both have outputs."""
    outputs = _both_outputs(comparison)
    if outputs is None:
        return None
    found, labels = learned(outputs.both.filter(~pl.col("held_out")), comparison.paired)
    cases = _cases(outputs, [LENGTH, *TRAITS, *found], comparison.paired)
    rows = [*_changes(comparison, outputs, [*_tests(comparison, cases)])]
    rows.sort(key=lambda row: (not row.changed, -round(row.size, 9)))
    rows = folded(rows, comparison.paired)
    return Behaviour(rows, standing_out(rows), labels, outputs)


def _cases(
    outputs: BothOutputs, traits: Sequence[Trait], paired: bool
) -> dict[Trait, pl.DataFrame]:
    """Return `Change.cases`, with every `group`, for each trait that some output has."""
    values, before = measure(outputs.both, traits).cast(pl.Float64), outputs.old.height
    # A case is the position of each run's output in `both`.
    cases = outputs.both.select("item", "unit", "side").with_row_index("at")
    at, is_old = pl.col("at"), pl.col("side") < 0
    if paired:
        cases, step = cases.head(before).with_columns(old=at, new=at + before), _NEW - _OLD
    else:
        cases = cases.with_columns(old=pl.when(is_old).then(at), new=pl.when(~is_old).then(at))
        step = pl.coalesce(_NEW, -_OLD)
    cases = cases.join(outputs.members, "item", maintain_order="left")
    return {
        trait: cases.with_columns(old=has[cases["old"]], new=has[cases["new"]]).with_columns(
            step=step, trait=pl.lit(trait.name), tried=pl.lit(trait.tried, pl.Float64)
        )
        for trait, has in zip(traits, values, strict=True)
        if trait is LENGTH or has.sum()
    }


def _tests(comparison: Comparison, cases: dict[Trait, pl.DataFrame]) -> Iterator[Test]:
    """Yield each trait's test on the whole set, and on each slice where it is significant.

    Bonferroni's correction applies within each share of the level. Of the known traits, only the
    tests that could have reached `alpha` count (Tarone, 1990, Biometrics 46, 515-522), which does
    not depend on the way that they went.
    """
    slices, alpha = comparison.baseline.slicing.slices, comparison.alpha
    of_answers = [g for g, piece in enumerate(slices) if piece.axis in comparison.answer_axes]
    trials = _signs if comparison.paired else _rarer_outcomes
    counts = trials(pl.concat(cases.values())).filter(~pl.col("group").is_in(of_answers))
    k, n, chance = (floats(counts[column]) for column in ("k", "n", "chance"))
    p = 2 * np.minimum(at_most(k=k, n=n, p=chance), at_least(k=k, n=n, p=chance))
    least = 2 * pl.min_horizontal("chance", 1 - pl.col("chance")) ** pl.col("n")

    whole, tried = pl.col("group") == 0, pl.col("tried")
    known = ((least < alpha) & tried.is_null()).sum().over(whole).clip(1)
    of_learned = tried * pl.when(whole).then(1).otherwise(len(slices) - 1)
    factor = pl.coalesce(of_learned / LEARNED_SHARE, known / KNOWN_SHARE)
    if len(slices) > 1:
        factor /= pl.when(whole).then(WHOLE_SHARE).otherwise(1 - WHOLE_SHARE)
    counts = counts.with_columns(
        p=(factor * pl.Series(p.tolist(), dtype=pl.Float64)).clip(0, 1)
    ).filter(whole | (pl.col("p") < alpha))
    found = counts.sort("group")["trait", "group", "p"].rows_by_key("trait")
    for trait, rows in cases.items():
        for group, adjusted in ({0: 1.0} | dict(found[trait.name])).items():
            yield trait, group, adjusted, rows.filter(group=group)


def _signs(cases: pl.DataFrame) -> pl.DataFrame:
    """Count each sign test: `k` of the `n` units that changed went up, at even `chance`."""
    units = cases.filter(_STEP != 0).group_by(*_TEST, "unit").agg(_STEP.sum().round(9))
    return units.group_by(_TEST).agg(k=(_STEP > 0).sum(), n=(_STEP != 0).sum(), chance=0.5)


def _rarer_outcomes(cases: pl.DataFrame) -> pl.DataFrame:
    """Return the counts for unpaired runs: the candidate has `k` of the `n` rarer outcomes.

    For a length, that is to be above the median, which makes it Mood's test.
    """
    value, is_new = _STEP.abs(), _NEW.is_not_null()
    of_share = value == (value.mean() <= 0.5)
    is_rarer = pl.when(value.max() > 1).then(value > value.median()).otherwise(of_share)
    counts = cases.drop_nulls("step").group_by(_TEST)
    return counts.agg(k=(is_rarer & is_new).sum(), n=is_rarer.sum(), chance=is_new.mean()).filter(
        pl.col("chance").is_between(0, 1, "none")
    )


def _changes(
    comparison: Comparison, outputs: BothOutputs, tests: Sequence[Test]
) -> Iterator[Change]:
    """Yield the rows to report. A slice or the user's own text has one only where it changed."""
    shares = _shares(comparison, [cases for trait, *_, cases in tests if trait is not LENGTH])
    for trait, group, p, cases in tests:
        old, new, delta = _medians(cases, comparison.alpha) if trait is LENGTH else next(shares)
        if not (old and new and delta):
            continue
        n = cases.drop_nulls(["new", "step"])["item"].n_unique()
        changed, size = p < comparison.alpha and delta.value != 0, abs(delta.value)
        if isinstance(old, Estimate):
            size /= max(old.value, old.value + delta.value, 1)
            changed &= size >= SMALLEST_LENGTH_CHANGE
            size **= 2  # so that a quarter more text ranks below a new habit in one answer of ten
        size *= _WEIGHTS.get(trait.family, 1)
        if group:  # a change in a small slice ranks below one of the same size in the whole set
            size *= 0.9 * min(1, n / outputs.new.height) ** 0.25
        are_whole = not any(side.passes % 1 for side in (old, new) if isinstance(side, Rate))
        are_counts = comparison.paired and are_whole and not outputs.sampled
        piece = comparison.baseline.slicing.slices[group]
        if changed or not (group or trait.quoted):
            yield Change(
                trait, piece, group, cases, n, old, new, delta, p, changed, size, are_counts
            )


def _shares(comparison: Comparison, tested: Sequence[pl.DataFrame]) -> Iterator[Sides]:
    """Yield the sides of each test, from one tally in which each is a group of its own."""
    rows = pl.concat(cases.with_columns(group=number) for number, cases in enumerate(tested))
    rows = rows.group_by("group", "item", cluster="unit").agg(pl.mean("old", "new"))
    members = rows["group", "cluster"].with_row_index("item")
    if comparison.baseline.clusters is None:
        members = members.drop("cluster")
    counted = tally_both(
        Cut(members, len(tested)), rows["old"], rows["new"], paired=comparison.paired
    )
    alpha = comparison.alpha
    deltas = estimates(counted.delta, counted.interval(alpha))
    yield from zip(rates(counted.old, alpha), rates(counted.new, alpha), deltas, strict=True)


def _medians(cases: pl.DataFrame, alpha: float) -> Sides:
    def median(side: str) -> Estimate | None:
        """Return the median length, with an interval only where the outputs are independent."""
        rows = cases.drop_nulls(side)
        lengths = rows[side].sort()
        n = rows.height if rows["unit"].is_unique().all() else 0
        ranks = percentile_ranks(n=n, q=0.5, alpha=alpha)
        ends = (None if np.isnan(rank) else lengths[int(rank) - 1] for rank in ranks)
        return Estimate(rows.select(pl.median(side)).item(), *ends) if rows.height else None

    old, new = median("old"), median("new")
    return old, new, old and new and Estimate(new.value - old.value, None, None)


# The outputs to read: all of them, or a seeded sample where there are many

MOST_PAIRS = 3_000
FOR_SMALL_SLICES = 1_000
"""Further pairs, shared among the slices that the sample would barely touch."""


def _both_outputs(comparison: Comparison) -> BothOutputs | None:
    """Return the outputs to read; None unless both runs have some. An error leaves no output."""
    baseline = comparison.baseline
    old, new = _answered(baseline, comparison.old), _answered(baseline, comparison.new)
    if comparison.paired:
        old, new = _paired(old, new)
        same = (old["output"] == new["output"]) & old["tool_calls"].eq_missing(new["tool_calls"])
        total, identical = old.height, int(same.sum())
    else:
        old, new = (side.filter(pl.col("unit").is_first_distinct()) for side in (old, new))
        total, identical = old.height + new.height, None
    if old.is_empty() or new.is_empty():
        return None
    members, share = baseline.slicing.members, MOST_PAIRS / max(old.height, new.height)
    if share < 1:
        members = _drawn(members, baseline.items.height, share)
        is_read = pl.col("item").is_in(members["item"].implode())
        old, new = old.filter(is_read), new.filter(is_read)
    return BothOutputs(old, new, members, total, identical, sampled=share < 1)


def with_units(rows: pl.DataFrame, baseline: Baseline) -> pl.DataFrame:
    """Return the rows with the `unit` of each `item`: its cluster, or else itself."""
    item = rows["item"]
    return rows.with_columns(unit=item if baseline.clusters is None else baseline.clusters[item])


def _answered(baseline: Baseline, side: Outcomes) -> pl.DataFrame:
    item = side.requests["item"]
    texts = readable(outputs_of(side.run, side.requests, baseline.items))
    rows = texts.select(*READ, item, held_out=baseline.holdout[item]).filter(
        OUTPUT.is_not_null() | HAS_CALLS, baseline.scope[item], ~side.requests["errored"]
    )
    return with_units(rows.with_columns(OUTPUT.fill_null("")), baseline)


def _paired(old: pl.DataFrame, new: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Pair each item's first repeat with the other run's first, and so on.

    Repeats left over are dropped: a mean of five against a single output would differ one way more
    often by chance.
    """
    if old["item"].equals(new["item"]):
        return old, new
    item, keys = pl.col("item"), ["item", "nth"]
    old, new = (
        side.with_columns(nth=item.rank("ordinal") - item.rank("min")) for side in (old, new)
    )
    return old.join(new, keys, "semi").sort(keys), new.join(old, keys, "semi").sort(keys)


def _drawn(members: pl.DataFrame, items: int, share: float) -> pl.DataFrame:
    """Return that share of each group's members, and more of a small slice's."""
    groups = members["group"]
    sizes = np.bincount(groups)
    shares = np.maximum(share, FOR_SMALL_SLICES / len(sizes) / np.maximum(sizes, 1))
    shares[0] = share
    draws = np.random.default_rng(0).random(items)[members["item"]]
    # As a list, since polars imports numpy's masked arrays when it is given any array.
    return members[np.flatnonzero(draws < shares[groups]).tolist()]
