"""One rate: k passes among n independent items."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from requal_tui.stats.arrays import (
    Floats,
    Interval,
    Tails,
    broadcast,
    check_fractions,
    critical_z,
    divide,
    floats,
    one_sided,
)
from requal_tui.stats.binomial import at_least, at_most
from requal_tui.stats.search import first_true


def wilson(*, k: ArrayLike, n: ArrayLike, alpha: float) -> Interval:
    """The score interval, for display. It ends at exactly 0 when k = 0 and 1 when k = n.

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
    """The exact interval, which decides floors: neither end errs more than alpha / 2.

    Reference: Clopper and Pearson (1934), Biometrika 26(4), 404-413.

    >>> [f"{end:.4f}" for end in clopper_pearson(k=237, n=250, alpha=0.05)]
    ['0.9127', '0.9720']
    """
    k, n = _counts(k, n)
    return clopper_pearson_at(k=k, n=n, level=one_sided(alpha))


def clopper_pearson_at(*, k: Floats, n: Floats, level: Floats | float) -> Interval:
    """The exact interval at a one-sided level, which may differ by row. Counts may be fractions."""
    low = special.betaincinv(np.where(k > 0, k, 1), n - k + 1, level)
    high = 1 - special.betaincinv(np.where(k < n, n - k, 1), k + 1, level)
    return _pinned(floats(low), floats(high), k, n)


def floor_tails(*, k: ArrayLike, n: ArrayLike, floor: ArrayLike) -> Tails:
    """Exact tests of "the rate is at least `floor`", in agreement with `clopper_pearson`.

    Any data meets a floor of 0. No data proves a floor of 1, and one failure breaks it.

    >>> [f"{p:.4f}" for p in floor_tails(k=237, n=250, floor=0.97)]
    ['0.9802', '0.0402']
    """
    check_fractions(floor=floor)
    k, n = _counts(k, n)
    p_pass = np.where((floats(floor) == 0) & (n > 0), 0.0, at_least(k=k, n=n, p=floor))
    return Tails(p_pass, at_most(k=k, n=n, p=floor))


def detection_floor(*, rate: ArrayLike, n: ArrayLike, alpha: float) -> Floats:
    """One score's margin of error; half of Wilson's width at a rate of 0 or 1.

    >>> f"{detection_floor(rate=0.9, n=240, alpha=0.05):.4f}"
    '0.0380'
    """
    rate, n = broadcast(rate, n)
    check_fractions(rate=rate[n > 0])
    z = critical_z(alpha)
    margin = z * np.sqrt(divide(rate * (1 - rate), n))
    return floats(np.where(margin == 0, z * z / (n + z * z) / 2, margin))


def smallest_passing_n(floor: float, alpha: float) -> int | None:
    """The fewest items with which a perfect score passes `floor`; None for a floor of 1.

    >>> smallest_passing_n(0.99, alpha=0.05)
    368
    """
    check_fractions(floor=floor)
    if floor == 1:
        return None
    return int(items_to_pass(failures=0, floor=floor, alpha=alpha))


def items_to_pass(*, failures: ArrayLike, floor: float, alpha: float) -> Floats:
    """The fewest items among which so many failures still pass a floor below 1.

    >>> items_to_pass(failures=[0, 1], floor=0.95, alpha=0.05).tolist()
    [72.0, 110.0]
    """
    failed = floats(failures)
    z, level = critical_z(alpha), one_sided(alpha)
    # The passes before one more failure are negative binomial; this is near their quantile.
    scale = (failed + 1) * floor
    guess = (scale + z * np.sqrt(scale) + (z * z - 1) * (1 + floor) / 6) / (1 - floor) + 0.5
    passes = first_true(
        lambda k: at_least(k=k, n=k + failed, p=floor) <= level,
        guess=guess,
        low=1,
        step=np.ceil(0.02 / (1 - floor)),
    )
    return floats(passes + failed)


def _counts(k: ArrayLike, n: ArrayLike) -> tuple[Floats, Floats]:
    k, n = broadcast(k, n)
    if not ((k >= 0) & (k <= n)).all():
        raise ValueError(f"k must be from 0 to n: {k=}, {n=}")
    return k, n


def _pinned(low: Floats, high: Floats, k: Floats, n: Floats) -> Interval:
    return Interval(
        np.where(n == 0, np.nan, np.where(k == 0, 0.0, low)),
        np.where(n == 0, np.nan, np.where(k == n, 1.0, high)),
    )
