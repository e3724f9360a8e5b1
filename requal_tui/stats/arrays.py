"""The array types and conventions that every method shares.

`alpha` is two-sided: each one-sided decision errs at `alpha / 2`. A row without data has NaN
interval ends and tails of (1, 1).
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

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
    return np.asarray(values, dtype=np.float64)


def broadcast(*values: ArrayLike) -> tuple[Floats, ...]:
    return tuple(np.broadcast_arrays(*map(floats, values)))


def divide(top: ArrayLike, bottom: ArrayLike) -> Floats:
    """The quotient, and NaN without a warning where `bottom` is 0."""
    divisor = floats(bottom)
    return floats(floats(top) / np.where(divisor == 0, np.nan, divisor))


def one_sided(alpha: float) -> float:
    """The error rate of each one-sided decision."""
    if not 0 < alpha < 1:
        raise ValueError(f"alpha must be between 0 and 1, not {alpha}")
    return alpha / 2


def critical_z(alpha: float) -> float:
    """The normal quantile of a two-sided level.

    >>> round(critical_z(0.05), 6)
    1.959964
    """
    return -float(special.ndtri(one_sided(alpha)))


def check_fractions(**named: ArrayLike) -> None:
    """Raise ValueError unless every value is from 0 to 1."""
    for name, value in named.items():
        values = floats(value)
        if not ((values >= 0) & (values <= 1)).all():
            raise ValueError(f"{name} must be from 0 to 1, not {value!r}")


def check_amounts(**named: ArrayLike) -> None:
    """Raise ValueError unless every value is finite and 0 or more."""
    for name, value in named.items():
        values = floats(value)
        if not ((values >= 0) & (values < np.inf)).all():
            raise ValueError(f"{name} must be 0 or more and finite, not {value!r}")
