"""The array types and conventions that every method shares, and searches on all rows at once.

`alpha` is two-sided: each one-sided decision errs at `alpha / 2`. A row without data has NaN
interval ends and tails of (1, 1).
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

POWER = 0.8
"""The chance of a verdict that a plan aims for."""

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]


class Interval(NamedTuple):
    low: Floats
    high: Floats


class Tails(NamedTuple):
    """One-sided p-values: a small `p_pass` proves the limit is met, a small `p_fail` broken."""

    p_pass: Floats
    p_fail: Floats


def floats(values: ArrayLike) -> Floats:
    """Return the values as an array of float64."""
    return np.asarray(values, dtype=np.float64)


def broadcast(*values: ArrayLike) -> tuple[Floats, ...]:
    """Return the values as arrays of float64, all of one shape."""
    return tuple(np.broadcast_arrays(*map(floats, values)))


def divide(top: ArrayLike, bottom: ArrayLike) -> Floats:
    """Return the quotient, and NaN without a warning where `bottom` is 0."""
    divisor = floats(bottom)
    return floats(floats(top) / np.where(divisor == 0, np.nan, divisor))


def softmax(logs: NDArray[np.floating]) -> Floats:
    """Return each row's chances, from their logarithms less any constant.

    scipy's own is not among its compiled functions, which are all that a command imports.
    """
    chances = np.exp(logs - logs.max(axis=1, keepdims=True))
    return floats(chances / chances.sum(axis=1, keepdims=True))


def one_sided(alpha: float) -> float:
    """Return the error rate of each one-sided decision."""
    if not 0 < alpha < 1:
        raise ValueError(f"alpha must be between 0 and 1, not {alpha}")
    return alpha / 2


def critical_z(alpha: float) -> float:
    """Return the normal quantile of a two-sided level.

    >>> round(critical_z(0.05), 6)
    1.959964
    """
    return -float(special.ndtri(one_sided(alpha)))


def critical_t(n: Floats, alpha: float) -> Floats:
    """Return Student's quantile of a two-sided level for a mean of n units; NaN below 2."""
    return -floats(special.stdtrit(np.where(n < 2, np.nan, n - 1), one_sided(alpha)))


def z_tails(z: ArrayLike) -> Tails:
    """Return the tails of a normal statistic that is positive on the allowed side; (1, 1) for NaN.

    >>> [f"{p:.4f}" for p in z_tails(2)]
    ['0.0228', '0.9772']
    """
    z = floats(z)
    return Tails(*np.where(np.isnan(z), 1.0, special.ndtr([-z, z])))


def check_within(name: str, values: Floats, most: Floats | float) -> None:
    """Raise ValueError unless every value is from 0 to `most`, which NaN is not."""
    if not ((values >= 0) & (values <= most)).all():
        raise ValueError(f"{name} must be from 0 to {most}, not {values}")


# Sums and midpoints of whole numbers up to here are exact in float64.
LARGEST_COUNT = 2.0**51
# The normal tail underflows before this quantile.
LARGEST_Z = 40.0


def first_true(
    holds: Callable[[Floats], Bools],
    *,
    guess: ArrayLike,
    low: ArrayLike,
    high: ArrayLike = LARGEST_COUNT,
    step: float = 1,
) -> Floats:
    """Return the whole number in [low, high] at which `holds` turns true; high + 1 if it never
    does.

    Strides away from `guess` double, from `step`, until they pass the turn, so a right guess
    costs two calls. If `holds` turns more than once, the answer is one of the turns.

    >>> float(first_true(lambda n: n * n >= 50, guess=3, low=0))
    8.0
    """
    probe, first, last = broadcast(np.ceil(guess), low, high)
    below, above = first - 1, last + 1
    unsettled = above - below > 1
    while unsettled.any():
        probe = np.minimum(np.maximum(probe, first), last)
        held = holds(probe)
        above = np.where(unsettled & held, probe, above)
        below = np.where(unsettled & ~held, probe, below)
        unsettled = above - below > 1
        middle = np.floor((above + below) / 2)
        probe = np.where(held, np.maximum(above - step, middle), np.minimum(below + step, middle))
        step *= 2
    return above


def first_whole(holds: Callable[[int], bool], **search: float) -> int:
    """Return what `first_true` does, for one row."""
    return int(first_true(lambda n: np.asarray(holds(int(n))), **search))


def rising_root(function: Callable[[Floats], Floats], most: float) -> Floats:
    """Return where a costly rising function crosses 0, from 0 to `most`: the nearer end if it does
    not, and NaN for NaN.

    Reference: Dowell and Jarratt (1971), BIT 11, 168-174 (the Illinois method).

    >>> round(float(rising_root(lambda x: x * x - 2, 2)), 9)
    1.414213562
    """
    low, high = floats(0), floats(most)
    at_low, at_high = function(low), function(high)
    root = np.where(at_low >= 0, low, np.where(at_high <= 0, high, np.nan))
    unsettled = (at_low < 0) & (at_high > 0)
    last_side = np.zeros_like(root)
    for _ in range(200):
        if not unsettled.any():
            break
        rise = np.where(unsettled, at_high - at_low, 1)
        root = np.where(unsettled, low - at_low * (high - low) / rise, root)
        value = function(root)
        side = np.sign(value)
        # Halving the value at an end that keeps surviving stops it from stalling the search.
        damping = np.where(side == last_side, 0.5, 1)
        low, at_low = np.where(side < 0, root, low), np.where(side < 0, value, at_low * damping)
        high, at_high = np.where(side > 0, root, high), np.where(side > 0, value, at_high * damping)
        last_side = side
        unsettled &= (np.abs(value) > 1e-14) & (high - low > 1e-11)
    return root


class Method(Protocol):
    """Inference about a run's score, or the change between two runs, in every group at once."""

    def estimate(self) -> Floats:
        """Return the estimate; NaN for a group without data."""

    def interval(self, alpha: float) -> Interval:
        """Return the two-sided interval at the error level `alpha`."""

    def tails(self, limit: Floats) -> Tails:
        """Return the evidence that the quantity is above `limit`, and that it is below."""


def holm(p_values: ArrayLike) -> Floats:
    """Return Holm's adjusted p-values for one family, in the order given; valid under any
    dependence.

    Reference: Holm (1979), Scandinavian Journal of Statistics 6(2), 65-70.

    >>> holm([0.01, 0.04, 0.03, 0.005]).round(6).tolist()
    [0.03, 0.06, 0.06, 0.02]
    """
    raw = floats(p_values)
    check_within("p_values", raw, 1)
    order = np.argsort(raw)
    adjusted = np.empty_like(raw)
    adjusted[order] = np.maximum.accumulate(raw[order] * np.arange(len(raw), 0, -1))
    return np.minimum(1, adjusted)


def spending(total: float, sizes: Iterable[float], planned: float = 1) -> list[float]:
    """Return the error that each round spends: half of what is left, or less below the planned
    size.

    It is a union bound, so it holds for any kind of test.
    Reference: Lan and DeMets (1983), Biometrika 70(3), 659-663.

    >>> spending(0.025, [1, 1, 1])
    [0.0125, 0.00625, 0.003125]
    >>> spending(1, [200, 400], planned=400)
    [0.125, 0.4375]
    """
    left, spent = total, []
    for size in sizes:
        spent.append(left * min(1, size / planned) ** 2 / 2)
        left -= spent[-1]
    return spent
