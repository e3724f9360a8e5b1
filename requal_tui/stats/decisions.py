"""Control of the error rate over a family of tests."""

import numpy as np
from numpy.typing import ArrayLike

from requal_tui.stats.arrays import Floats, check_fractions, floats


def holm(p_values: ArrayLike) -> Floats:
    """Holm's adjusted p-values for one family, in the order given; valid under any dependence.

    Reference: Holm (1979), Scandinavian Journal of Statistics 6(2), 65-70.

    >>> holm([0.01, 0.04, 0.03, 0.005]).round(6).tolist()
    [0.03, 0.06, 0.06, 0.02]
    """
    check_fractions(p_values=p_values)
    raw = floats(p_values)
    order = np.argsort(raw)
    adjusted = np.empty_like(raw)
    adjusted[order] = np.maximum.accumulate(raw[order] * np.arange(len(raw), 0, -1))
    return np.minimum(1, adjusted)
