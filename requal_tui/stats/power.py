"""The chance that a test of n items reaches its verdict, for many cases at once.

`psi` is the discordance: the share of items on which the two models disagree. Paired powers are
exact sums until 10,000 disagreements are expected. From there they are normal approximations,
within 0.001 of the sum (0.005 when nearly every item disagrees).
"""

import math
from collections.abc import Callable
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from requal_tui.stats.arrays import (
    POWER,
    Bools,
    Floats,
    broadcast,
    critical_z,
    first_true,
    first_whole,
    floats,
    softmax,
)
from requal_tui.stats.paired import tango_spread
from requal_tui.stats.rates import at_least, clopper_pearson, first_rare_count

PHI = 0.4
EXACT_UP_TO = 10_000

_STEPS = 1000
"""What a sample can show is given in tenths of a point."""
_BLOCK = 256


def discordance(old: float, new: float, phi: float = PHI) -> float:
    """Return the share of items that differ between two rates whose outcomes correlate by `phi`.

    A correlation that the rates cannot have gives way to the nearest that they can.

    >>> f"{discordance(0.98, 0.94):.4f}"
    '0.0510'
    """
    covariance = phi * math.sqrt(old * (1 - old) * (new * (1 - new)))
    both_pass = old * new + covariance
    return float(min(max(old + new - 2 * both_pass, abs(old - new)), old + new, 2 - old - new))


def mcnemar_power(n: ArrayLike, drop: float, psi: float, alpha: float) -> Floats:
    """Return the chance that the exact paired test reports a true `drop` as a regression.

    Raises ValueError if so few disagreements cannot make such a drop.

    >>> f"{mcnemar_power(100, 0.1, 0.2, alpha=0.05):.4f}"
    '0.5444'
    """
    if psi < drop - 1e-12:
        raise ValueError(f"a drop of {drop:g} needs at least that discordance, not {psi:g}")

    def needed(changed: Floats, _: Floats) -> Floats:
        first, last = int(changed.min()) // _BLOCK, int(changed.max()) // _BLOCK
        blocks = [_regressions_needed(block, alpha) for block in range(first, last + 1)]
        return floats(np.concatenate(blocks)[changed.astype(int) - first * _BLOCK])

    edge = critical_z(alpha) * np.sqrt(floats(n) * psi) + 1
    return _enough_one_way(needed, edge, EXACT_UP_TO, n, psi, drop)


@lru_cache(maxsize=256)
def _regressions_needed(block: int, alpha: float) -> Floats:
    """Return how many of the disagreements must be regressions, for a block of their counts."""
    changed = block * _BLOCK + np.arange(_BLOCK)
    # A finding needs p strictly below alpha, and a fair coin's tails can equal it exactly.
    return first_rare_count(n=changed, p=0.5, alpha=alpha * (1 - 1e-12))


def margin_power(
    n: ArrayLike,
    margin: ArrayLike,
    psi: ArrayLike,
    alpha: float,
    gain: ArrayLike = 0,
    exact_up_to: float = EXACT_UP_TO,
) -> Floats:
    """Return the chance that a model passes "drops by at most `margin`" on n pairs.

    Its true change is `gain`. With the signs of `margin` and `gain` turned, the two models change
    places, which gives the chance that it is shown to break the limit.

    >>> f"{margin_power(100, 0.08, 0.1, alpha=0.05):.4f}"
    '0.6322'
    """
    z = critical_z(alpha)

    def bar(fixed: Floats, changed: Floats, n: Floats, margin: Floats) -> Floats:
        """The surplus of fixed over regressed at which their interval would touch the margin."""
        spread = tango_spread(regressed=changed - fixed, fixed=fixed, n=n, delta=-margin)
        return z * spread - n * margin

    def edge(changed: Floats, *case: Floats) -> Floats:
        """About the surplus that is its own bar."""
        surplus = 0 * changed
        for _ in range(2):
            surplus = bar(((changed + surplus) / 2).clip(0, changed), changed, *case)
        return surplus

    def needed(changed: Floats, *case: Floats) -> Floats:
        return first_true(
            lambda fixed: 2 * fixed - changed > bar(fixed, changed, *case),
            guess=(changed + edge(changed, *case)) / 2,
            low=0,
            high=changed,
        )

    n, margin, psi = broadcast(n, margin, psi)
    return _enough_one_way(needed, edge(n * psi, n, margin), exact_up_to, n, psi, gain, margin)


def _enough_one_way(
    needed: Callable[..., Floats], edge: Floats, most: float, *cases: ArrayLike
) -> Floats:
    """Return the chance that enough of the disagreements go one way.

    `cases` are n, psi, the true change that way, and anything more that `needed` takes after a
    count of disagreements and n. Past `most` of them, their surplus need only exceed `edge`.
    """

    def given(changed: Floats, n: Floats, psi: Floats, change: Floats, *more: Floats) -> Floats:
        share = np.clip(0.5 + change / (2 * psi + 1e-300), 0, 1)
        tails = np.array([needed(changed, n, *more), changed, share])
        # Neighbouring sizes mostly need the same tail, which is then computed once.
        is_new = np.append(True, (tails[:, 1:] != tails[:, :-1]).any(axis=0))
        k, count, p = tails.compress(is_new, axis=1)
        return floats(at_least(k=k, n=count, p=p)[is_new.cumsum() - 1])

    n, psi, change, *more = broadcast(*cases)
    rough = special.ndtr((n * change - edge) / np.sqrt(np.maximum(n * (psi - change**2), 1e-300)))
    return _summed(given, rough, n * psi <= most, n, psi, change, *more)


def _summed(given: Callable[..., Floats], rough: Floats, exact: Bools, *cases: Floats) -> Floats:
    """Return the mean of `given(count, *case)` over a binomial count for the cases that are
    `exact`, and `rough` for the others.

    The first two of `cases` are the count's n and p.
    """
    if not exact.any():
        return rough
    chosen, found = np.array(cases)[:, exact], np.array(rough)
    n, p = chosen[:2, :, None]
    reach = 7 * np.sqrt(n * p * (1 - p)) + 7
    # A round start gives cases that are nearly alike the same counts.
    first = np.maximum(0, n * p - reach) // 32 * 32
    counts = first + np.arange((n * p + reach - first).max())
    # Ratios of neighbouring chances keep their precision at any n; factorials do not.
    ratios = np.maximum(1e-300, n - counts + 1) / np.maximum(1, counts)
    weights = softmax(np.cumsum(np.log(ratios) + special.logit(p.clip(1e-99, 1 - 1e-16)), axis=1))
    columns, rows = np.nonzero(weights.T > 1e-12)
    each = weights[rows, columns] * given(counts[rows, columns], *chosen.take(rows, axis=1))
    found[exact] = np.bincount(rows, each).round(10)  # so that what is sure is exactly 1
    return found


def floor_power(n: ArrayLike, floor: ArrayLike, rate: ArrayLike, alpha: float) -> Floats:
    """Return the chance that a model whose true rate is `rate` passes `floor` on n items.

    >>> f"{floor_power(250, 0.86, 0.9, alpha=0.05):.4f}"
    '0.4692'
    """
    chance = at_least(k=first_rare_count(n=n, p=floor, alpha=alpha), n=n, p=rate)
    return np.where(floats(floor) == 0, floats(n) > 0, chance)


def unpaired_power(n: int, old: float, new: float, alpha: float) -> float:
    """Return about the chance that n separate items for each model show the change from `old`
    to `new`.

    Reference: Fleiss, Levin and Paik (2003), Statistical Methods for Rates and Proportions, 4.2.

    >>> f"{unpaired_power(376, 0.98, 0.94, alpha=0.05):.3f}"
    '0.800'
    """
    # The standard deviation of one new outcome minus one old: at the mean rate, and as it is.
    mean = (old + new) / 2
    pooled = math.sqrt(2 * mean * (1 - mean))
    separate = math.sqrt(old * (1 - old) + new * (1 - new))
    lead = abs(old - new) * math.sqrt(n) - critical_z(alpha) * pooled
    if n == 0 or separate == 0:
        return float(lead > 0)
    return float(special.ndtr(lead / separate))


def unpaired_margin_power(
    n: ArrayLike, margin: ArrayLike, rate: ArrayLike, alpha: float, exact_up_to: float = 0
) -> Floats:
    """Return the chance that an equal model passes "drops by at most `margin`" on n separate
    items for each model. It is a sum while a count's variance is within `exact_up_to`, and from
    a variance of 100 the normal approximation is within about 0.01 of that."""

    def reach(k: Floats, n: Floats) -> Floats:
        """How far the interval of k in n extends below it."""
        return k / n - clopper_pearson(k=k, n=n, alpha=alpha).low

    def given(old: Floats, n: Floats, rate: Floats, margin: Floats) -> Floats:
        old_reach = reach(n - old, n)

        def edge(new: Floats) -> Floats:
            """The count that passes, were its interval as long as that of `new`."""
            return old + n * (np.hypot(old_reach, reach(new, n)) - margin)

        guess = edge(np.clip(old + n * (1.4 * old_reach - margin), 0, n))
        needed = first_true(lambda new: new >= edge(new), guess=guess, low=0, high=n)
        return at_least(k=needed, n=n, p=rate)

    n, margin, rate = broadcast(n, margin, rate)
    variance = n * rate * (1 - rate)
    lead = n * (margin - unpaired_width(n, rate, alpha))
    rough = special.ndtr(lead / np.sqrt(2 * variance + 1e-300))
    return _summed(given, rough, variance <= exact_up_to, n, rate, margin)


def unpaired_width(n: Floats | float, rate: Floats | float, alpha: float) -> Floats:
    """Return how far Newcombe's interval reaches when both models score `rate` on n items."""
    low, high = clopper_pearson(k=n * rate, n=n, alpha=alpha)
    return np.hypot(rate - low, high - rate)


def least_change(is_found: Callable[[float], bool], *, guess: float, most: float) -> float | None:
    """Return the smallest change up to `most` that `is_found`, in steps of 0.001; None if none is.

    >>> least_change(lambda change: change > 0.0415, guess=0.1, most=0.9)
    0.042
    """
    last = math.floor(most * _STEPS + 1e-9)
    steps = first_whole(lambda k: is_found(k / _STEPS), guess=guess * _STEPS, low=1, high=last)
    return steps / _STEPS if steps <= last else None


@lru_cache(maxsize=16_384)
def detectable_drop(rate: float, n: int, *, alpha: float) -> float | None:
    """Return the smallest drop from `rate` that n pairs find four times in five; None if none is.

    >>> detectable_drop(0.9, 240, alpha=0.05), detectable_drop(1, 5, alpha=0.05)
    (0.072, None)
    """
    z = critical_z(alpha) + power_z(POWER, alpha)
    if n == 0:
        return None

    def psi_at(drop: float) -> float:
        return discordance(rate, max(0, rate - drop))

    def is_found(drop: float) -> bool:
        return bool(mcnemar_power(n, drop, psi_at(drop), alpha) >= POWER)

    guess = 0.0
    for _ in range(6):
        guess = z * math.sqrt(max(0, psi_at(guess) - 0.3 * guess**2) / n) + 0.8 / n
    return least_change(is_found, guess=guess, most=rate)


def power_z(power: float, alpha: float) -> float:
    """Return the normal quantile of a target power, which must be more than chance alone gives."""
    if not alpha / 2 < power < 1:
        raise ValueError(f"power must be between {alpha / 2:g} and 1, not {power}")
    return float(special.ndtri(power))
