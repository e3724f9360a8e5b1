"""Ways to a pass that only a study can see through: a copy of the incumbent, a prompt tuned on the
items that judge it, and a top-up.

Items that every model passes, or that every model fails, narrow an interval and pull it towards
no change, so enough of them would pass any candidate. They are detected in the incumbent's
results, which do not depend on the candidate. Unpaired runs have only their own to go by.
"""

from collections.abc import Iterable, Iterator

import numpy as np
import polars as pl
from scipy import special

from requal_tui import text
from requal_tui.comparison import COST, LATENCY, OVERALL, RESULT, WHOLE, Comparison, Slice
from requal_tui.doubts import Doubt, blocks
from requal_tui.errors import RefusedError
from requal_tui.frozen import replace
from requal_tui.gate import (
    DISTINCT,
    HOLDOUT,
    UNCOVERED,
    Ruling,
    built_in,
    shows_harm,
)
from requal_tui.gate.judge import Judgement, Terms, judge
from requal_tui.ledger.entries import Seal, Seen
from requal_tui.ledger.fingerprints import canonical_rows, item_texts, results_in
from requal_tui.ledger.history import History
from requal_tui.stats.arrays import softmax

LEVEL = 0.01
"""The most often that a top-up drawn like the frozen items is doubted, in each direction."""
MUCH_EASIER = 2 / 3
"""The incumbent's rate of failure on the added items, as a share of that on the frozen ones."""


def check_distinct(comparison: Comparison) -> list[Ruling]:
    """Raise RefusedError for a copy of the incumbent.

    Where two models could agree so, return a ruling that bars a pass instead.
    """
    old, new = comparison.old.run, comparison.new.run
    before, after = comparison.values(RESULT + OVERALL)
    ids = new.frame["id"].unique()
    if comparison.paired:
        ids = comparison.baseline.ids.filter(comparison.in_new)
        before = before.filter(comparison.in_new)
    if abs(float(before.sum()) - float(after.sum())) > 1e-6:
        return []
    first, second = (item_texts(canonical_rows(results_in(run)), ids) for run in (old, new))
    same_timings = comparison.new.values(LATENCY).drop_nulls().n_unique() > 2
    named = old.model and new.model
    if not first.equals(second) or (named and old.model != new.model and not same_timings):
        return []
    copy = f"{new.source} has the same results as {old.source} on every item"
    if named or same_timings or (after < 1).any() or old.source == new.source:
        raise RefusedError(f"the candidate is the incumbent over again: {copy}")
    return [built_in(DISTINCT, f"{copy}, and names no model: it may be a copy")]


def why_not_held_out(history: History, before_run: History) -> str | None:
    """Return why a re-tuned run's tuning could have used the items that judge it, if it could."""
    drawn = [entry.settings.get(HOLDOUT) for entry in history.each(Seal)]
    if drawn[-1] is None:
        return "the study has no holdout, so the prompt was tuned on these items"
    if history.each(Seen) or any(other != drawn[-1] for other in drawn):
        return "no longer held out: it was drawn after the items were in view"
    if before_run.revealed:
        return "no longer held out: the items were revealed before this run"
    return None


def harms_in_view(on_holdout: Judgement, on_all: Judgement) -> Iterator[Ruling]:
    """Yield a ruling on the harms that a re-tuned run shows only with all its items.

    Tuning flatters the other items, so they cannot give a pass, but a drop on them is real.
    """

    def harms(judgement: Judgement) -> list[str]:
        unsigned = (replace(ruling, accepted=False) for ruling in judgement.rulings)
        harmed = (ruling.criterion for ruling in unsigned if shows_harm(ruling))
        whose = {True: " by people's labels", False: ""}
        return [each.harm or f"a breach of “{each}”{whose[each.by_labels]}" for each in harmed]

    known = harms(on_holdout)
    if names := text.listed(each for each in harms(on_all) if each not in known):
        objection = f"With the items that it was tuned on, the run shows {names}"
        yield built_in(f"{UNCOVERED}.tuned", objection, "a harm outside the holdout")


def easy_top_up(judgement: Judgement, terms: Terms, frozen: pl.Series) -> Iterator[Doubt]:
    """Yield doubts if a criterion passes only with added items that are much easier or harder."""
    comparison, scope = judgement.comparison, judgement.comparison.baseline.scope
    if (frozen & scope).sum() in (0, scope.sum()):
        return
    before = judge(comparison.within(frozen), replace(terms, accepted=()))
    settled = {r.criterion.name for r in before.rulings if r.passed or r.waived}
    turned = [
        r.criterion
        for r in judgement.rulings
        if r.criterion.is_statistical
        and (r.passed or (r.waived and not r.accepted))
        and r.criterion.name not in settled
    ]
    tests = dict.fromkeys(
        (each.slice, each.metric if each.on_scores else OVERALL, each.on_scores) for each in turned
    )
    unlike: dict[str, dict[str, None]] = {}
    for piece, requirement, on_scores in tests:
        ways = _ways_to_ease(comparison, terms, requirement, None if on_scores else frozen)
        for word, values in ways:
            if much_easier(_strata(comparison, frozen, piece, values), LEVEL / len(tests)):
                unlike.setdefault(word, {})[piece.words] = None
    whom = "for the incumbent than the frozen" if comparison.paired else "than the first"
    for word, names in unlike.items():
        cause = (
            f"In {text.listed(names)}, the items added since the freeze are much {word} {whom} "
            "ones, which do not pass alone"
        )
        yield blocks("easy_top_up", cause, "add items drawn as the frozen ones were")


def _ways_to_ease(
    comparison: Comparison, terms: Terms, requirement: str, frozen: pl.Series | None
) -> Iterator[tuple[str, pl.Series]]:
    """Yield each way in which added items could dilute a harm, and how far each item is so.

    For a limit on something other than a score, their sizes are set beside the `frozen` items'.
    """
    for side in [comparison.old] if comparison.paired else comparison.sides:
        scores = side.values(RESULT + requirement)
        yield from (("easier", scores), ("harder", 1 - scores))
        if frozen is not None:
            times, costs = (side.values(column) for column in (LATENCY, COST))
            # A factor of two is far more than the drift from one day to another.
            for word, sizes in (("quicker", times), ("cheaper", costs), ("dearer", 1 / costs)):
                if usual := sizes.filter(frozen).quantile(0.5):
                    yield word, (sizes < usual / 2).cast(float)
    # Where people's labels decide, a pair with identical outputs is passed unseen.
    samples = (each.sample for each in terms.labels if each.decides and each.sample)
    yield from (("easier", sample.pairs.ties.cast(float)) for sample in samples)


def _strata(
    comparison: Comparison, frozen: pl.Series, piece: Slice, values: pl.Series
) -> np.ndarray:
    """Return a slice's counts, as `much_easier` takes them.

    The whole set keeps its frozen shares, so it has a stratum for each combination of slices.
    """
    members = comparison.baseline.cut().members
    cell = pl.col("group").hash().sum().over("item") if piece is WHOLE else 0
    old, failed, items = pl.col("frozen"), pl.col("failed"), members["item"]
    units = (
        members.with_columns(cell=cell, frozen=frozen[items], failed=1 - values[items])
        .filter(failed.is_not_null(), group=comparison.baseline.slicing.groups[piece])
        .group_by("cell", old, "cluster" if "cluster" in members else "item")
        .agg(failed.mean())
    )
    counts = units.group_by("cell").agg(
        frozen=old.sum(),
        frozen_failed=failed.filter(old).sum(),
        added=(~old).sum(),
        added_failed=failed.filter(~old).sum(),
    )
    return counts.drop("cell").to_numpy()


def much_easier(strata: Iterable[Iterable[float]], level: float) -> bool:
    """Return whether the added units fail far less often, by a stratified Fisher's exact test.

    A stratum is its frozen units, their failures, its added units and their failures.
    """
    counts = np.rint(np.array(list(strata), float).reshape(-1, 4)).astype(int)
    counts = counts[(counts[:, 0] > 0) & (counts[:, 2] > 0)]
    seen = counts[:, 3].sum()
    if seen >= MUCH_EASIER * (counts[:, 2] * counts[:, 1] / counts[:, 0]).sum():
        return False
    chances = np.ones(1)  # of each number of failures among the added units, up to `seen`
    for frozen, frozen_failed, added, added_failed in counts:
        failed = frozen_failed + added_failed
        ks = np.arange(min(failed, added) + 1)
        cells = np.array([ks, added - ks, failed - ks, frozen - failed + ks])
        # A table with a cell below 0 gets no chance, since gammaln is infinite there.
        (own,) = softmax(-special.gammaln(cells + 1).sum(axis=0, keepdims=True))
        chances = np.convolve(chances, own[: seen + 1])[: seen + 1]
    return bool(chances.sum() <= level)
