"""The ratio of two mean costs, new over old, and an allowance for dear answers that were missed.

No test of a mean is safe without a bound on the values: a sample with none of the rare dear
answers looks both cheap and steady. Given a cap on the cost of one request, the bounded score
interval of new - ratio * old allows for them.
"""

from functools import cached_property

import numpy as np
from scipy import special

from requal_tui.frozen import Frozen
from requal_tui.stats.arrays import (
    LARGEST_Z,
    POWER,
    Floats,
    Interval,
    Tails,
    critical_t,
    critical_z,
    divide,
    rising_root,
    z_tails,
)
from requal_tui.stats.bounded import Side, Units

# A difference this small beside its terms is rounding left by the sums behind the moments.
_ROUNDING = 1e-11


class Moments(Frozen):
    """Each row's unit counts, means and sample (co)variances, which may be NaN below 2 units.

    Unit costs come multiplied by their relative weights. `cov` is 0 for unpaired runs.
    """

    n_old: Floats
    n_new: Floats
    mean_old: Floats
    mean_new: Floats
    var_old: Floats
    var_new: Floats
    cov: Floats

    @property
    def fewer(self) -> Floats:
        """The smaller count, which gives the degrees of freedom."""
        return np.minimum(self.n_old, self.n_new)

    def variance_of_excess(self, ratio: Floats | float) -> Floats:
        """Return the variance of mean_new - ratio * mean_old; 0 if only rounding is left of it."""
        terms = divide(self.var_new, self.n_new) + ratio**2 * divide(self.var_old, self.n_old)
        variance = terms - 2 * ratio * divide(self.cov, self.n_old)
        noise = _ROUNDING * terms + (_ROUNDING * self.mean_new) ** 2
        return np.where(variance <= noise, 0.0, variance)

    def clearance(self, t: Floats) -> Floats:
        """Return Fieller's A at the quantile t; NaN where the old mean cannot be told from 0."""
        clearance = self.mean_old**2 - t * t * divide(self.var_old, self.n_old)
        return np.where(clearance > 0, clearance, np.nan)


def moments_of(old: Units, new: Units, *, paired: bool) -> Moments:
    """Return the moments of two runs' amounts. If they are `paired`, their entries are in step."""
    x, y = (units.relative * units.value - units.mean[units.group] for units in (old, new))
    return Moments(
        old.size,
        new.size,
        old.mean,
        new.mean,
        var_old=divide(old.total(x * x), old.size - 1),
        var_new=divide(new.total(y * y), new.size - 1),
        cov=divide(old.total(x * y if paired else 0), old.size - 1),
    )


def fieller(moments: Moments, alpha: float) -> Interval:
    """Return the interval for the ratio, cut off at 0; a point when the costs are proportional.

    NaN with fewer than 2 units, or when the old mean cannot be told from 0.
    Like any t interval it takes the means as normal: a few very dear answers that only the
    candidate gives, and that a small sample can miss, make the high end too low.
    `CostGuard` allows for those.

    Reference: Fieller (1954), Journal of the Royal Statistical Society B 16(2), 175-185.

    >>> n, old, new, variance, cov = np.array([[50], [100], [130], [400], [300]])
    >>> moments = Moments(n, n, old, new, variance, variance, cov)
    >>> [f"{end[0]:.3f}" for end in fieller(moments, alpha=0.05)]
    ['1.253', '1.351']
    """
    t, ratio = critical_t(moments.fewer, alpha), divide(moments.mean_new, moments.mean_old)
    # Solving for the distance from the estimate avoids subtracting two near-equal squares.
    variance, clearance = moments.variance_of_excess(ratio), moments.clearance(t)
    tilt = t * t * divide(moments.cov - ratio * moments.var_old, moments.n_old) * (variance > 0)
    reach = np.sqrt(tilt * tilt + clearance * t * t * variance)
    return Interval(*(np.maximum(0, ratio + (end - tilt) / clearance) for end in (-reach, reach)))


def ratio_tails(moments: Moments, *, limit: Floats | float, alpha: float) -> Tails:
    """Return Student's tests of "the ratio is at most `limit`"; (1, 1) where `fieller` is
    unbounded.

    Without spread the sign decides, and a ratio on the limit passes.
    """
    excess = moments.mean_new - limit * moments.mean_old
    error = np.sqrt(moments.variance_of_excess(limit))
    over = excess > _ROUNDING * np.abs(moments.mean_new)
    t = np.where(error == 0, np.where(over, np.inf, -np.inf), divide(excess, error))
    unknown = np.isnan(moments.clearance(critical_t(moments.fewer, alpha))) | np.isnan(t)
    return Tails(*np.where(unknown, 1.0, special.stdtr(moments.fewer - 1, [t, -t])))


DEFAULT_CAP_IN_MEANS = 10


def cap_in_force(declared: float | None, *, mean_old: Floats, dearest: Floats) -> Floats:
    """Return the declared cap, or ten times the incumbent's mean; never less than a request did
    cost.

    >>> cap_in_force(None, mean_old=np.array([2.0, 2]), dearest=np.array([3, 50])).tolist()
    [20.0, 50.0]
    """
    cap = DEFAULT_CAP_IN_MEANS * mean_old if declared is None else declared
    return np.fmax(cap, dearest)


class CostGuard(Frozen):
    """For each group, the evidence that mean(capped) - mean(allowed) is at most 0.

    Paired runs give each unit's new - ratio * old as `capped`, and no `allowed`. Unpaired runs
    give the new costs as `capped` and ratio * old as `allowed`; their two intervals are joined
    as in Newcombe's method.

    >>> savings = Units(np.array([0]), np.array([-0.6]), np.array([1]), np.array([100]), groups=1)
    >>> f"{CostGuard(savings, None, cap=np.array([10.0])).break_even_cap(0.05)[0]:.2f}"
    '15.62'
    """

    capped: Units
    allowed: Units | None
    cap: Floats
    """No value of `capped` may be above it."""

    @cached_property
    def clearance(self) -> Floats:
        return (self.allowed.mean if self.allowed else 0) - self.capped.mean

    def reach(self, z: Floats | float) -> Floats:
        """Return how far the interval at normal quantile `z` extends above the estimate."""
        return np.hypot(self._upward.reach(z), self._allowed_reach(z))

    def p_pass(self) -> Floats:
        """Return the p-value: one half where the estimate is not under the limit; 1 without
        data."""
        return z_tails(rising_root(lambda z: self.reach(z) - self.clearance, LARGEST_Z)).p_pass

    def break_even_cap(self, alpha: float) -> Floats:
        """Return the largest cap that passes; NaN where none above the values seen does."""
        z = critical_z(alpha)
        spare = np.maximum(0, self.clearance) ** 2 - self._allowed_reach(z) ** 2
        room = self._upward.largest_room(z, np.sqrt(np.maximum(0, spare)))
        return np.where(spare > 0, self.capped.mean + room, np.nan)

    def growth_to_pass(self, alpha: float) -> Floats:
        """Return how many times the present units would pass four times in five, were the
        estimates the truth."""
        samples = filter(None, (self.capped, self.allowed))
        noise = np.sqrt(sum(divide(units.variance(), units.size) for units in samples))
        z, z_power = critical_z(alpha), special.ndtri(POWER)
        # Four times the units narrow the interval exactly as half the quantile does.
        shrink = rising_root(lambda s: self.reach(z * s) + z_power * noise * s - self.clearance, 1)
        return np.where(shrink > 0, divide(1, shrink**2), np.inf)

    @cached_property
    def _upward(self) -> Side:
        return self.capped.side(True, self.cap)

    @cached_property
    def _downward(self) -> Side | None:
        return self.allowed.side(False, 0) if self.allowed else None

    def _allowed_reach(self, z: Floats | float) -> Floats | float:
        return self._downward.reach(z) if self._downward else 0.0
