"""Raw samples in the shapes that the statistics take."""

import numpy as np

from requal_tui.stats.bounded import Units
from requal_tui.stats.ratio import Moments


def units(values, weights=1, counts=1):
    """One group for a list of values, or one for each row of a matrix."""
    values, weights, counts = np.broadcast_arrays(np.atleast_2d(values), weights, counts)
    groups, width = values.shape
    columns = (column.astype(float).ravel() for column in (values, weights, counts))
    return Units(np.repeat(np.arange(groups), width), *columns, groups)


def rates(k, n):
    k, n = np.broadcast_arrays(np.ravel(k), np.ravel(n))
    return units([1, 0], counts=np.column_stack([k, n - k]))


def moments(old, new, paired=True):
    old, new = np.atleast_2d(old).astype(float), np.atleast_2d(new).astype(float)
    sizes = [np.full(len(costs), float(costs.shape[1])) for costs in (old, new)]
    means = [costs.mean(axis=1) for costs in (old, new)]
    variances = [costs.var(axis=1, ddof=1) for costs in (old, new)]
    cov = np.full(len(old), np.nan)
    if paired:
        cov = ((old - means[0][:, None]) * (new - means[1][:, None])).sum(axis=1) / (sizes[0] - 1)
    return Moments(*sizes, *means, *variances, cov, paired)


def flat(result):
    return np.ravel(result).tolist()
