"""Searches that run on every row of an array at once."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from requal_tui.stats.arrays import Bools, Floats, broadcast, floats

# Sums and midpoints of whole numbers up to here are exact in float64.
LARGEST_COUNT = 2.0**51
# The normal tail underflows before this quantile.
LARGEST_Z = 40.0


def bisect(holds: Callable[[Floats], Bools], *, inside: Floats, outside: Floats) -> Floats:
    """Where `holds` turns false on the way from `inside` to `outside`, to 2^-50 of the way."""
    for _ in range(50):
        middle = (inside + outside) / 2
        held = holds(middle)
        inside, outside = np.where(held, middle, inside), np.where(held, outside, middle)
    return floats((inside + outside) / 2)


def first_true(
    holds: Callable[[Floats], Bools],
    *,
    guess: ArrayLike,
    low: ArrayLike,
    high: ArrayLike = LARGEST_COUNT,
    step: float = 1,
) -> Floats:
    """The whole number in [low, high] at which `holds` turns true; high + 1 if it never does.

    Strides away from `guess` double, from `step`, until they pass the turn, so a right guess
    costs two calls. If `holds` turns more than once, the answer is one of the turns.

    >>> float(first_true(lambda n: n * n >= 50, guess=3, low=0))
    8.0
    """
    probe, first, last = broadcast(np.ceil(floats(guess)), low, high)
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
    return floats(above)


def rising_root(function: Callable[[Floats], Floats], *, low: Floats, high: Floats) -> Floats:
    """Where a costly rising function crosses 0; the nearer end if it does not, NaN for NaN.

    Reference: Dowell and Jarratt (1971), BIT 11, 168-174 (the Illinois method).

    >>> round(float(rising_root(lambda x: x * x - 2, low=floats(0), high=floats(2))), 9)
    1.414213562
    """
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
    return floats(root)
