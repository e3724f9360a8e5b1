"""Percentiles as order statistics, which assume nothing about the distribution."""

import numpy as np
from numpy.typing import ArrayLike

from requal_tui.stats.arrays import (
    Floats,
    Interval,
    broadcast,
    check_amounts,
    check_fractions,
    floats,
)
from requal_tui.stats.binomial import first_rare_count


def percentile_rank(*, n: ArrayLike, q: ArrayLike) -> Floats:
    """The 1-based rank of quantile q among n sorted values: nq rounded up; NaN when n = 0.

    >>> percentile_rank(n=100, q=[0, 0.07, 0.995]).tolist()
    [1.0, 7.0, 100.0]
    """
    n, q = _checked(n, q)
    # In floats 100 * 0.07 is a little over 7.
    rank = np.maximum(1, np.ceil(n * q * (1 - 1e-14)))
    return floats(np.where(n == 0, np.nan, rank))


def percentile_ranks(*, n: ArrayLike, q: ArrayLike, alpha: float) -> Interval:
    """The 1-based ranks of the exact interval's ends; NaN where the sample cannot bound one.

    Reference: Thompson (1936), Annals of Mathematical Statistics 7(3), 122-128.

    >>> [float(rank) for rank in percentile_ranks(n=2400, q=0.99, alpha=0.05)]
    [2366.0, 2386.0]
    """
    n, q = _checked(n, q)
    low = n + 1 - first_rare_count(n=n, p=1 - q, alpha=alpha)
    high = first_rare_count(n=n, p=q, alpha=alpha)
    return Interval(np.where(low < 1, np.nan, low), np.where(high > n, np.nan, high))


def _checked(n: ArrayLike, q: ArrayLike) -> tuple[Floats, ...]:
    check_amounts(n=n)
    check_fractions(q=q)
    return broadcast(n, q)
