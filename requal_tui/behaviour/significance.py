"""Which changes are more than chance, given all that was tried.

Every test is exact, and the error level is divided among them in advance, so two samples of one
model show any change at most `alpha` of the time.
"""

from collections.abc import Mapping

import numpy as np
import polars as pl

from requal_tui.behaviour.outputs import Outputs
from requal_tui.stats.arrays import Floats, floats
from requal_tui.stats.binomial import at_least, at_most
from requal_tui.stats.paired import mcnemar

KNOWN_SHARE, LEARNED_SHARE = 0.5, 0.25
"""Of the error level: for the traits known in advance, and for each of two learned families."""
WHOLE_SHARE = 2 / 3
"""Of a family's level. The slices have the rest."""


def p_values(outputs: Outputs, old: pl.DataFrame, new: pl.DataFrame) -> pl.DataFrame:
    """`name`, `group`, `p` and the `least` p that the test could give, for each trait that varies.

    `old` and `new` have a column for each trait, and the rows of `outputs`.
    """
    return (_paired if outputs.paired else _unpaired)(outputs, old, new)


def _long(values: pl.DataFrame, rows: pl.DataFrame) -> pl.LazyFrame:
    wide = values.cast(pl.Float64).with_columns(rows["item"], rows["unit"])
    return wide.lazy().unpivot(index=["item", "unit"], variable_name="name").drop_nulls()


def _paired(outputs: Outputs, old: pl.DataFrame, new: pl.DataFrame) -> pl.DataFrame:
    """The sign test on units, which is McNemar's where each has one pair."""
    value = pl.col("value")
    counts = (
        _long(new.cast(pl.Float64) - old.cast(pl.Float64), outputs.old)
        .filter(value != 0)
        .join(outputs.members.lazy(), on="item")
        .group_by("name", "group", "unit")
        .agg(value.sum())
        .group_by("name", "group")
        .agg(up=(value > 0).sum(), down=(value < 0).sum())
        .collect()
    )
    up, down = (floats(counts[column].to_numpy()) for column in ("up", "down"))
    p, least = mcnemar(regressed=down, fixed=up), 2 * 0.5 ** (up + down)
    return counts.select("name", "group").with_columns(p=p, least=least)


def _unpaired(outputs: Outputs, old: pl.DataFrame, new: pl.DataFrame) -> pl.DataFrame:
    """How the rarer outcome divides between the runs, against their sizes."""
    value, is_new = pl.col("value"), pl.col("is_new")
    sides = (_long(old, outputs.old), _long(new, outputs.new))
    rarer = value == (value.mean() <= 0.5)
    counts = (
        pl.concat(side.with_columns(is_new=bool(i)) for i, side in enumerate(sides))
        .join(outputs.members.lazy(), on="item")
        .group_by("name", "group")
        .agg(n=rarer.sum(), k=(rarer & is_new).sum(), share=is_new.mean())
        .filter(pl.col("share").is_between(0, 1, closed="none"))
        .collect()
    )
    n, k, share = (floats(counts[column].to_numpy()) for column in ("n", "k", "share"))
    p = 2 * np.minimum(at_most(k=k, n=n, p=share), at_least(k=k, n=n, p=share))
    least: Floats = 2 * np.minimum(share, 1 - share) ** n
    return counts.select("name", "group").with_columns(p=np.minimum(1, p), least=least)


def adjusted(
    tests: pl.DataFrame, tried: Mapping[str, int], slices: int, alpha: float
) -> pl.DataFrame:
    """With `adjusted_p`, by Bonferroni's correction within each share of the level.

    `tried` has, for each learned trait, the candidates that it was picked from. Of the known
    traits, only the tests that could have reached `alpha` count (Tarone, 1990, Biometrics 46,
    515-522), which does not depend on the way that they went.
    """
    whole = pl.col("group") == 0
    candidates = pl.col("name").replace_strict(tried, default=None, return_dtype=pl.Float64)
    learned = candidates.is_not_null()
    able = (~learned & (pl.col("least") < alpha)).sum().over(whole).clip(lower_bound=1)
    count = pl.when(~learned).then(able).when(whole).then(candidates).otherwise(candidates * slices)
    share = pl.when(learned).then(LEARNED_SHARE).otherwise(KNOWN_SHARE)
    if slices:
        share = share * pl.when(whole).then(WHOLE_SHARE).otherwise(1 - WHOLE_SHARE)
    return tests.with_columns(adjusted_p=(pl.col("p") * count / share).clip(upper_bound=1))
