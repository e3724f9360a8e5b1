"""The methods that turn each group's counts into an estimate, an interval and p-values.

They share one interface, so a row or a criterion need not know which one it has. Every array
has an entry per group.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from requal_tui.stats.arrays import Bools, Floats, Interval, Tails, divide
from requal_tui.stats.binomial import at_most
from requal_tui.stats.bounded import Units, bounded, bounded_z
from requal_tui.stats.paired import tango, tango_z, z_tails
from requal_tui.stats.rates import clopper_pearson, floor_tails, wilson
from requal_tui.stats.sign_flip import sign_flip
from requal_tui.stats.unpaired import newcombe, newcombe_z


class Method(ABC):
    """Inference about one quantity: a run's score, or the change between two runs."""

    @abstractmethod
    def estimate(self) -> Floats:
        """NaN for a group without data."""

    @abstractmethod
    def interval(self, alpha: float) -> Interval:
        """The two-sided interval at the error level `alpha`."""

    @abstractmethod
    def tails(self, limit: Floats) -> Tails:
        """The evidence that the quantity is above `limit`, and that it is below."""

    @abstractmethod
    def variance(self) -> Floats:
        """The estimate's variance, times the number of the candidate's units."""

    def against_zero(self) -> Tails:
        """The evidence of a rise, and of a drop. Findings rest on this."""
        return self.tails(np.zeros(len(self.estimate())))


@dataclass(frozen=True)
class _Mean(Method):
    """A weighted mean. Subclasses treat the `plain` groups, of equally weighted passes and
    failures, as counts. The other groups get the bounded score interval."""

    units: Units
    plain: Bools

    def estimate(self) -> Floats:
        return self.units.mean()

    def variance(self) -> Floats:
        return self.units.variance()

    def _interval(self, counted: Interval, alpha: float, *, low: float) -> Interval:
        others = bounded(self.units.select(~self.plain), low=low, high=1, alpha=alpha)
        return Interval(*np.where(self.plain, counted, others))

    def _tails(self, counted: Tails, limit: Floats, *, low: float) -> Tails:
        others = z_tails(bounded_z(self.units.select(~self.plain), low=low, high=1, limit=limit))
        return Tails(*np.where(self.plain, counted, others))


@dataclass(frozen=True)
class OneRun(_Mean):
    """One run's score. Plain groups get exact tails, and Wilson's interval for display or
    Clopper-Pearson's if `exact`. `passes` and `n` are 0 in the other groups."""

    passes: Floats
    n: Floats
    exact: bool

    def interval(self, alpha: float) -> Interval:
        method = clopper_pearson if self.exact else wilson
        return self._interval(method(k=self.passes, n=self.n, alpha=alpha), alpha, low=0)

    def tails(self, limit: Floats) -> Tails:
        return self._tails(floor_tails(k=self.passes, n=self.n, floor=limit), limit, low=0)


@dataclass(frozen=True)
class Paired(_Mean):
    """The change on the same items, whose differences are the `units`. Plain groups get Tango's
    interval. Whether anything changed is the sign-flip test, which on them is McNemar's."""

    regressed: Floats
    fixed: Floats
    n: Floats
    tested: Callable[[], Units]
    """The changes whose signs are flipped, made only if a group that is not plain needs them."""

    def interval(self, alpha: float) -> Interval:
        counted = tango(regressed=self.regressed, fixed=self.fixed, n=self.n, alpha=alpha)
        return self._interval(counted, alpha, low=-1)

    def tails(self, limit: Floats) -> Tails:
        z = tango_z(regressed=self.regressed, fixed=self.fixed, n=self.n, delta=limit)
        return self._tails(z_tails(z), limit, low=-1)

    def against_zero(self) -> Tails:
        exact = at_most(k=[self.regressed, self.fixed], n=self.regressed + self.fixed, p=0.5)
        if self.plain.all():
            return Tails(*exact)
        return Tails(*np.where(self.plain, exact, sign_flip(self.tested().select(~self.plain))))


@dataclass(frozen=True)
class Unpaired(Method):
    """The change between runs of different items, by Newcombe's method."""

    old: Units
    new: Units

    def estimate(self) -> Floats:
        return self.new.mean() - self.old.mean()

    def interval(self, alpha: float) -> Interval:
        return newcombe(self.old, self.new, alpha)

    def tails(self, limit: Floats) -> Tails:
        return z_tails(newcombe_z(self.old, self.new, limit=limit))

    def variance(self) -> Floats:
        return self.old.variance() * divide(self.new.size(), self.old.size()) + self.new.variance()
