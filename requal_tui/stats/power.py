"""The chance that a test of n items reaches its verdict.

`psi` is the discordance: the share of items on which the two models disagree. Paired powers are
exact sums until 10,000 disagreements are expected. From there they are normal approximations,
within 0.001 of the sum (0.005 when nearly every item disagrees).
"""

import math
from collections.abc import Callable
from functools import lru_cache

import numpy as np
from scipy import special

from requal_tui.stats.arrays import (
    POWER,
    Floats,
    critical_z,
    first_true,
    first_whole,
    floats,
    softmax,
)
from requal_tui.stats.paired import tango_spread
from requal_tui.stats.rates import at_least, first_rare_count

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


def mcnemar_power(n: int, drop: float, psi: float, alpha: float) -> float:
    """Return the chance that the exact paired test reports a true `drop` as a regression.

    >>> f"{mcnemar_power(100, 0.1, 0.2, alpha=0.05):.4f}"
    '0.5444'
    """
    check_drop(drop, psi)
    return float(mcnemar_powers(floats([n]), drop, psi, alpha)[0])


def mcnemar_powers(sizes: Floats, drop: float, psi: float, alpha: float) -> Floats:
    """Return `mcnemar_power` at several sizes that lie close together."""
    if sizes.min() * psi > EXACT_UP_TO:
        lead = sizes * drop - critical_z(alpha) * np.sqrt(sizes * psi) - 1
        return floats(special.ndtr(lead / np.sqrt(sizes * max(psi - drop * drop, 1e-300))))
    changed, chances = _disagreements(sizes, psi)
    regressing = min(1, (psi + drop) / (2 * psi)) if psi else 0.5
    reported = at_least(k=_regressions_needed(changed, alpha), n=changed, p=regressing)
    return floats(np.minimum(1, chances @ reported))


def margin_power(n: int, margin: float, psi: float, alpha: float) -> float:
    """Return the chance that an equal model passes "drops by at most `margin`" on n pairs.

    >>> f"{margin_power(100, 0.08, 0.1, alpha=0.05):.4f}"
    '0.6322'
    """
    return float(margin_powers(floats([n]), margin, psi, alpha)[0])


def margin_powers(sizes: Floats, margin: float, psi: float, alpha: float) -> Floats:
    """Return `margin_power` at several sizes that lie close together."""
    z, n = critical_z(alpha), sizes[:, None]

    def lead(regressed: Floats, fixed: Floats) -> Floats:
        spread = tango_spread(regressed=regressed, fixed=fixed, n=n, delta=-margin)
        return floats(fixed - regressed + n * margin - z * spread)

    if sizes.min() * psi > EXACT_UP_TO:
        return floats(special.ndtr(lead(n * psi / 2, n * psi / 2) / np.sqrt(n * psi))[:, 0])
    changed, chances = _disagreements(sizes, psi)
    needed = first_true(
        lambda fixed: lead(changed - fixed, fixed) > 0,
        guess=(changed - lead(changed / 2, changed / 2)) / 2,
        low=0,
        high=changed,
    )
    # Neighbouring sizes need nearly the same counts, so each tail is computed once.
    fewest = needed.min(axis=0)
    extra = (needed - fewest).astype(np.intp)
    tails = at_least(k=fewest + np.arange(extra.max() + 1)[:, None], n=changed, p=0.5)
    return floats(np.minimum(1, (chances * np.take_along_axis(tails, extra, axis=0)).sum(axis=1)))


def floor_power(n: int, floor: float, rate: float, alpha: float) -> float:
    """Return the chance that a model whose true rate is `rate` passes `floor` on n items.

    >>> f"{floor_power(250, 0.86, 0.9, alpha=0.05):.4f}"
    '0.4692'
    """
    if floor == 0:
        return float(n > 0)
    return float(at_least(k=first_rare_count(n=n, p=floor, alpha=alpha), n=n, p=rate))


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
        return mcnemar_power(n, drop, psi_at(drop), alpha) >= POWER

    guess = 0.0
    for _ in range(6):
        guess = z * math.sqrt(max(0, psi_at(guess) - 0.3 * guess**2) / n) + 0.8 / n
    return least_change(is_found, guess=guess, most=rate)


def power_z(power: float, alpha: float) -> float:
    """Return the normal quantile of a target power, which must be more than chance alone gives."""
    if not alpha / 2 < power < 1:
        raise ValueError(f"power must be between {alpha / 2:g} and 1, not {power}")
    return float(special.ndtri(power))


def check_drop(drop: float, psi: float) -> None:
    """Raise ValueError unless so many disagreements can make such a drop."""
    if psi < drop - 1e-12:
        raise ValueError(f"a drop of {drop:g} needs at least that discordance, not {psi:g}")


def _disagreements(sizes: Floats, psi: float) -> tuple[Floats, Floats]:
    """The likely counts of disagreements, and their chances with a row for each size."""
    fewest, most = float(sizes.min()), float(sizes.max())
    reach = 7 * math.sqrt(most * psi * (1 - psi)) + 7
    first, last = max(0, math.floor(fewest * psi - reach)), min(most, most * psi + reach)
    changed = np.arange(first, math.floor(last) + 1, dtype=np.float64)
    if psi in (0, 1):
        return changed, floats(changed == sizes[:, None] * psi)
    # Ratios of neighbouring chances keep their precision at any n; factorials do not.
    ratios = np.maximum(0, sizes[:, None] - changed + 1) / np.maximum(1, changed)
    with np.errstate(divide="ignore"):
        logs = np.cumsum(np.log(ratios) + special.logit(psi), axis=1)
    return changed, softmax(logs)


def _regressions_needed(changed: Floats, alpha: float) -> Floats:
    """For consecutive counts of disagreements, how many must be regressions to be reported."""
    first, last = int(changed[0]), int(changed[-1])
    blocks = [_needed_in_block(b, alpha) for b in range(first // _BLOCK, last // _BLOCK + 1)]
    return np.concatenate(blocks)[first % _BLOCK :][: len(changed)]


@lru_cache(maxsize=256)
def _needed_in_block(block: int, alpha: float) -> Floats:
    changed = np.arange(block * _BLOCK, (block + 1) * _BLOCK)
    # A label needs p strictly below alpha, and a fair coin's tails can equal it exactly.
    return first_rare_count(n=changed, p=0.5, alpha=alpha * (1 - 1e-12))
