"""Items added after the freeze, and whether they resemble the frozen ones.

Items that every model passes, or that every model fails, narrow an interval and pull it towards
no change, so enough of them would pass any candidate. They are detected in the incumbent's
results, which do not depend on the candidate.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np
import polars as pl
from scipy.special import gammaln

from requal_tui import text
from requal_tui.comparison.baseline import Baseline
from requal_tui.comparison.comparison import Comparison
from requal_tui.comparison.results import OVERALL, WHOLE, Slice
from requal_tui.comparison.scores.scoring import RESULT
from requal_tui.doubts import Doubt, blocks
from requal_tui.gate.verdicts import Judgement, Verdict

LEVEL = 0.01
"""The most often that a top-up drawn like the frozen items is doubted, in each direction."""
MUCH_EASIER = 2 / 3
"""The incumbent's rate of failure on the added items, as a share of that on the frozen ones."""


def easy_top_up(
    comparison: Comparison,
    frozen: pl.Series,
    judgement: Judgement,
    judge: Callable[[Comparison], Judgement],
) -> list[Doubt]:
    """A doubt if some criterion passes only with added items that are much easier or harder."""
    baseline = comparison.baseline
    kept = frozen & baseline.scope
    if kept.sum() in (0, baseline.scope.sum()):
        return []
    before = judge(replace(comparison, baseline=replace(baseline, holdout=kept, on_holdout=True)))
    settled = {r.criterion.name for r in before.rulings if r.verdict is Verdict.PASS or r.waived}
    turned = dict.fromkeys(
        (r.criterion.slice, r.criterion.metric if r.criterion.on_scores else OVERALL)
        for r in judgement.rulings
        if r.criterion.is_statistical
        and (r.verdict is Verdict.PASS or (r.waived and not r.accepted))
        and r.criterion.name not in settled
    )
    easier, harder = [], []
    for piece, requirement in turned:
        name = "the whole set" if piece is WHOLE else piece.name
        strata, level = _strata(baseline, frozen, piece, requirement), LEVEL / len(turned)
        if much_easier(strata, level):
            easier.append(name)
        elif much_harder(strata, level):
            harder.append(name)
    if not (names := easier or harder):
        return []
    cause = (
        f"In {text.listed(list(dict.fromkeys(names)))}, the items added since the freeze are much "
        f"{'easier' if easier else 'harder'} for the incumbent than the frozen ones, which do not "
        "pass alone"
    )
    return [blocks("easy_top_up", cause, "add items drawn as the frozen ones were")]


def _strata(baseline: Baseline, frozen: pl.Series, piece: Slice, requirement: str) -> np.ndarray:
    """For `much_easier`. The whole set keeps its frozen shares, so there like meets like."""
    cut = baseline.cut()
    members = cut.members.with_columns(cell=pl.lit(0))
    if piece is WHOLE:
        cells = members.group_by("item").agg(cell=pl.col("group").sort().hash().sum())
        members = members.drop("cell").join(cells, on="item")
    members = members.filter(pl.col("group") == baseline.slicing.groups[piece])
    scores = baseline.incumbent.values(RESULT + requirement).gather(members["item"])
    units = (
        members.with_columns(failed=1 - scores, frozen=frozen.gather(members["item"]))
        .drop_nulls("failed")
        .group_by("cell", "frozen", "cluster" if "cluster" in members else "item")
        .agg(pl.col("failed").mean())
    )
    old, failed = pl.col("frozen"), pl.col("failed")
    counts = units.group_by("cell").agg(
        frozen=old.sum(),
        frozen_failed=failed.filter(old).sum(),
        added=(~old).sum(),
        added_failed=failed.filter(~old).sum(),
    )
    return counts.drop("cell").to_numpy()


def much_easier(strata: Iterable[Iterable[float]], level: float) -> bool:
    """Fisher's exact test, one-sided and stratified.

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
        ks = np.arange(min(failed, added, seen) + 1)
        logs = _log_choose(added, ks) + _log_choose(frozen, failed - ks)
        logs -= _log_choose(frozen + added, failed)
        chances = np.convolve(chances, np.exp(logs))[: seen + 1]
    return bool(chances.sum() <= level)


def much_harder(strata: np.ndarray, level: float) -> bool:
    """`much_easier`, with passes counted in place of failures."""
    passes = strata.astype(float)
    passes[:, 1::2] = passes[:, ::2] - passes[:, 1::2]
    return much_easier(passes, level)


def _log_choose(n: int, k: np.ndarray) -> np.ndarray:
    """Minus infinity where `k` is more than `n`."""
    return np.asarray(gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1))
