"""Raw samples in the shapes that the statistics take."""

import numpy as np

from requal_tui.comparison.tally import Scores
from requal_tui.stats.bounded import Units, bounded_z
from requal_tui.stats.paired import mcnemar
from requal_tui.stats.ratio import moments_of


def units(values, weights=1, counts=1):
    """One group for a list of values, or one for each row of a matrix."""
    values, weights, counts = np.broadcast_arrays(np.atleast_2d(values), weights, counts)
    groups, width = values.shape
    columns = (column.astype(float).ravel() for column in (values, weights, counts))
    return Units(np.repeat(np.arange(groups), width), *columns, groups)


def rates(k, n):
    k, n = np.broadcast_arrays(np.ravel(k), np.ravel(n))
    return units([1, 0], counts=np.column_stack([k, n - k]))


def tango_z(regressed, fixed, n, delta):
    """The statistic that a paired tally gives for these counts."""
    regressed, fixed, n, delta = np.broadcast_arrays(np.ravel(regressed), fixed, n, delta)
    changes = units([-1, 1, 0], counts=np.column_stack([regressed, fixed, n - regressed - fixed]))
    return bounded_z(changes, low=-1, high=1, limit=delta)


def scores(k, n):
    return Scores(rates(k, n), rates(k, n))


def moments(old, new, paired=True):
    return moments_of(units(old), units(new), paired=paired)


def flat(result):
    return np.ravel(result).tolist()


def mcnemar_p(**counts):
    """The two-sided p-value."""
    return np.minimum(1, 2 * np.minimum(*mcnemar(**counts)))
