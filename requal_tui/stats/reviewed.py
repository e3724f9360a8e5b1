"""The true change, from people's labels on a random sample of each cell of the items.

Cells are fixed before any label, and each is corrected by its own labels. The score interval puts
weight on errors that the sample missed, so its width is never zero. With every item labelled it
is Tango's interval, and for one run Wilson's.

Reference: Tenenbein (1970), JASA 65(331), 1350-1361, for double sampling.
"""

import numpy as np

from requal_tui.frozen import Frozen
from requal_tui.stats.arrays import (
    Floats,
    Interval,
    Tails,
    critical_z,
    divide,
    floats,
    rising_root,
    z_tails,
)

_STEEPEST = 1 - 1e-9


class Labelled(Frozen):
    """A `Method` for the change. Every array is groups × cells, and counts items.

    A skipped item, like a cell with no labels, counts against whatever is being shown: as worse
    for the low end, and as better for the high end.

    >>> cells = ([[1400, 230]], [[0, 12]], [[70, 0]], [[0, 0]], [[0, 0]])
    >>> f"{Labelled(*map(floats, cells)).estimate()[0]:.4f}"
    '-0.1411'
    """

    sizes: Floats
    worse: Floats
    same: Floats
    better: Floats
    skipped: Floats

    def estimate(self) -> Floats:
        """Return the change, with skipped items as worse; NaN while a cell has no labels."""
        falling = _Side(self.sizes, self.worse + self.skipped, self.same, self.better)
        unseen = ((self.sizes > 0) & (falling.labelled == 0)).any(axis=-1)
        return np.where(unseen, np.nan, falling.change())

    def interval(self, alpha: float) -> Interval:
        low, negated_high = self._both_ways().low_end(critical_z(alpha))
        return Interval(low, -negated_high)

    def z(self, limit: Floats) -> Floats:
        """Return a normal statistic: positive where the data lie above `limit`, and 0 where what
        is unknown could decide."""
        limit = np.broadcast_to(limit, self.sizes.shape[:-1])
        above, below = self._both_ways().z_above(np.stack([limit, -limit]))
        return floats(above - below)

    def tails(self, limit: Floats) -> Tails:
        return z_tails(self.z(limit))

    def _both_ways(self) -> "_Side":
        """Return the change and its negative, stacked so that one search serves both."""
        moved = np.stack([self.worse, self.better])
        return _Side(np.stack([self.sizes] * 2), moved + self.skipped, self.same, moved[::-1])


class LabelledRate(Frozen):
    """A `Method` for one run's pass rate. In `signs`, a failure is worse and a pass is better."""

    signs: Labelled

    def estimate(self) -> Floats:
        return (1 + self.signs.estimate()) / 2

    def interval(self, alpha: float) -> Interval:
        low, high = self.signs.interval(alpha)
        return Interval((1 + low) / 2, (1 + high) / 2)

    def tails(self, limit: Floats) -> Tails:
        return self.signs.tails(2 * limit - 1)


class _Side(Frozen):
    """The evidence against a lower change than the labels show."""

    sizes: Floats
    down: Floats
    same: Floats
    up: Floats

    @property
    def labelled(self) -> Floats:
        return self.down + self.same + self.up

    def change(self) -> Floats:
        """Return the change, with every item of a cell that has no labels as worse."""
        means = np.where(self.labelled > 0, divide(self.up - self.down, self.labelled), -1.0)
        return divide((self.sizes * means).sum(axis=-1), self.sizes.sum(axis=-1))

    def low_end(self, z: float) -> Floats:
        """Return the low end of the interval at the normal quantile `z`."""
        total, change = self.sizes.sum(axis=-1), self.change()

        def excess(tilt: Floats) -> Floats:
            """It is 0 at the tilt whose change lies `z` standard errors under the estimate."""
            return floats(tilt * (total * change - (total + z * z) * self._tilted(tilt)) - z * z)

        tilt = rising_root(excess, _STEEPEST)
        return floats(np.maximum(-1, (total * change - z * z / tilt) / (total + z * z)))

    def z_above(self, limit: Floats) -> Floats:
        """Return the normal statistic of the change above `limit`; 0 where it is not above."""
        total, excess = self.sizes.sum(axis=-1), np.maximum(0, self.change() - limit)
        if not (excess > 0).any():
            return excess
        tilt = rising_root(lambda t: limit - self._tilted(t), _STEEPEST)
        return floats(np.sqrt(tilt * total * excess / np.maximum(1 + tilt * limit, 1e-300)))

    def _tilted(self, tilt: Floats) -> Floats:
        """Return the change of the likeliest population under a downward `tilt` from 0 to 1."""
        falls, rises = 1 - tilt[..., None], 1 + tilt[..., None]
        down, up = self.down * falls, self.up * rises
        # Each cell's multiplier is the largest at which its labels still fit in the cell.
        multiplier, step = np.zeros(self.sizes.shape), falls
        for _ in range(40):
            step = step / 2
            trial = multiplier + step
            load = down / (falls - trial) + self.same / (1 - trial) + up / (rises - trial)
            multiplier += step * (load <= self.sizes)
        tied, gained = self.same / (1 - multiplier), self.up / (rises - multiplier)
        lost = (self.sizes - tied - rises * gained) / falls
        return divide((gained - lost).sum(axis=-1), (gained + tied + lost).sum(axis=-1))
