"""Alpha spending (Lan and DeMets, 1983) under a union bound, which holds for any kind of test."""

from collections.abc import Iterable


def spending(total: float, sizes: Iterable[float], planned: float = 1) -> list[float]:
    """The error that each round spends: half of what is left, or less below the planned size.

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
