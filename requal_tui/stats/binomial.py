"""Exact binomial tails and the counts at which they become rare."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from requal_tui.stats.arrays import Floats, broadcast, critical_z, floats, one_sided
from requal_tui.stats.search import first_true


def at_least(*, k: ArrayLike, n: ArrayLike, p: ArrayLike) -> Floats:
    """P(X >= k) for X ~ Bin(n, p), for any whole k.

    >>> at_least(k=[0, 2, 3], n=2, p=0.5).tolist()
    [1.0, 0.25, 0.0]
    """
    k, n = floats(k), floats(n)
    tail = special.betainc(np.maximum(k, 1), np.maximum(n - k + 1, 1), floats(p))
    return floats(np.where(k <= 0, 1.0, np.where(k > n, 0.0, tail)))


def at_most(*, k: ArrayLike, n: ArrayLike, p: ArrayLike) -> Floats:
    """P(X <= k) for X ~ Bin(n, p), for any whole k."""
    return at_least(k=floats(n) - floats(k), n=n, p=1 - floats(p))


def first_rare_count(*, n: ArrayLike, p: ArrayLike, alpha: float) -> Floats:
    """The smallest k with P(X >= k) <= alpha / 2 for X ~ Bin(n, p); n + 1 if there is none.

    >>> float(first_rare_count(n=10, p=0.5, alpha=0.05))
    9.0
    """
    trials, rate = broadcast(n, p)
    z, level = critical_z(alpha), one_sided(alpha)
    skew = (z * z - 1) * (1 - 2 * rate) / 6
    guess = trials * rate + z * np.sqrt(trials * rate * (1 - rate)) + skew + 0.5
    return first_true(
        lambda k: at_least(k=k, n=trials, p=rate) <= level, guess=guess, low=0, high=trials
    )
