"""Binomial tails, and what rests on them: a rate of k among n, and a percentile's ranks."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from requal_tui.stats.arrays import (
    Floats,
    Interval,
    Tails,
    broadcast,
    check_within,
    critical_z,
    divide,
    first_true,
    floats,
    one_sided,
)


def at_least(*, k: ArrayLike, n: ArrayLike, p: ArrayLike) -> Floats:
    """Return P(X >= k) for X ~ Bin(n, p), for any whole k.

    >>> at_least(k=[0, 2, 3], n=2, p=0.5).tolist()
    [1.0, 0.25, 0.0]
    """
    k, n = floats(k), floats(n)
    tail = special.betainc(k, n - k + 1, floats(p))
    return np.where(k <= 0, 1.0, np.where(k > n, 0.0, tail))


def at_most(*, k: ArrayLike, n: ArrayLike, p: ArrayLike) -> Floats:
    """Return P(X <= k) for X ~ Bin(n, p), for any whole k."""
    return at_least(k=floats(n) - floats(k), n=n, p=1 - floats(p))


def first_rare_count(*, n: ArrayLike, p: ArrayLike, alpha: float) -> Floats:
    """Return the smallest k with P(X >= k) <= alpha / 2 for X ~ Bin(n, p); n + 1 if there is none.

    >>> float(first_rare_count(n=10, p=0.5, alpha=0.05))
    9.0
    """
    trials, rate = broadcast(n, p)
    z = critical_z(alpha)
    skew = (z * z - 1) * (1 - 2 * rate) / 6
    guess = trials * rate + z * np.sqrt(trials * rate * (1 - rate)) + skew + 0.5
    return first_true(
        lambda k: at_least(k=k, n=trials, p=rate) <= alpha / 2, guess=guess, low=0, high=trials
    )


def wilson(*, k: ArrayLike, n: ArrayLike, alpha: float) -> Interval:
    """Return the score interval, for display. It ends at exactly 0 when k = 0 and 1 when k = n.

    Reference: Wilson (1927), JASA 22(158), 209-212.

    >>> [f"{end:.4f}" for end in wilson(k=196, n=200, alpha=0.05)]
    ['0.9497', '0.9922']
    """
    k, n = _counts(k, n)
    z = critical_z(alpha)
    centre = k + z * z / 2
    reach = z * np.sqrt(divide(k * (n - k), n) + z * z / 4)
    total = n + z * z
    return _pinned(divide(centre - reach, total), divide(centre + reach, total), k, n)


def clopper_pearson(*, k: ArrayLike, n: ArrayLike, alpha: float) -> Interval:
    """Return the exact interval, which decides floors: neither end errs more than alpha / 2.

    Reference: Clopper and Pearson (1934), Biometrika 26(4), 404-413.

    >>> [f"{end:.4f}" for end in clopper_pearson(k=237, n=250, alpha=0.05)]
    ['0.9127', '0.9720']
    """
    k, n = _counts(k, n)
    return clopper_pearson_at(k=k, n=n, level=one_sided(alpha))


def clopper_pearson_at(*, k: Floats, n: Floats, level: Floats | float) -> Interval:
    """Return the exact interval at a one-sided level, which may differ by row. Counts may be
    fractions."""
    low = special.betaincinv(k, n - k + 1, level)
    high = 1 - special.betaincinv(n - k, k + 1, level)
    return _pinned(floats(low), floats(high), k, n)


def floor_tails(*, k: ArrayLike, n: ArrayLike, floor: ArrayLike) -> Tails:
    """Return exact tests of "the rate is at least `floor`", in agreement with `clopper_pearson`.

    Any data meets a floor of 0. No data proves a floor of 1, and one failure breaks it.

    >>> [f"{p:.4f}" for p in floor_tails(k=237, n=250, floor=0.97)]
    ['0.9802', '0.0402']
    """
    floor = floats(floor)
    check_within("floor", floor, 1)
    k, n = _counts(k, n)
    p_pass = np.where((floor == 0) & (n > 0), 0.0, at_least(k=k, n=n, p=floor))
    return Tails(p_pass, at_most(k=k, n=n, p=floor))


def items_to_pass(*, failures: ArrayLike, floor: float, alpha: float) -> Floats:
    """Return the fewest items among which so many failures still pass a floor below 1.

    >>> items_to_pass(failures=[0, 1], floor=0.95, alpha=0.05).tolist()
    [72.0, 110.0]
    """
    failed = floats(failures)
    z = critical_z(alpha)
    # The passes before one more failure are negative binomial; this is near their quantile.
    scale = (failed + 1) * floor
    guess = (scale + z * np.sqrt(scale) + (z * z - 1) * (1 + floor) / 6) / (1 - floor) + 0.5
    passes = first_true(
        lambda k: at_least(k=k, n=k + failed, p=floor) <= alpha / 2,
        guess=guess,
        low=1,
        step=np.ceil(0.02 / (1 - floor)),
    )
    return floats(passes + failed)


def _counts(k: ArrayLike, n: ArrayLike) -> tuple[Floats, Floats]:
    k, n = broadcast(k, n)
    check_within("k", k, n)
    return k, n


def _pinned(low: Floats, high: Floats, k: Floats, n: Floats) -> Interval:
    """Return the ends as exactly 0 where k = 0 and 1 where k = n, and as NaN where n = 0."""
    ends = np.where(k == 0, 0.0, low), np.where(k == n, 1.0, high)
    return Interval(*np.where(n == 0, np.nan, ends))


def percentile_ranks(*, n: ArrayLike, q: ArrayLike, alpha: float) -> Interval:
    """Return the 1-based ranks of the exact interval's ends; NaN where the sample cannot bound one.

    Reference: Thompson (1936), Annals of Mathematical Statistics 7(3), 122-128.

    >>> [float(rank) for rank in percentile_ranks(n=2400, q=0.99, alpha=0.05)]
    [2366.0, 2386.0]
    """
    n, q = broadcast(n, q)
    low = n + 1 - first_rare_count(n=n, p=1 - q, alpha=alpha)
    high = first_rare_count(n=n, p=q, alpha=alpha)
    return Interval(np.where(low < 1, np.nan, low), np.where(high > n, np.nan, high))
