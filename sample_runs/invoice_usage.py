"""Synthetic token counts and latencies that meet given means and percentiles exactly."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from random import Random


def counts_with_mean(floors: Sequence[int], mean: int, spread: float, rng: Random) -> list[int]:
    """Each floor plus a log-normal share of what the mean leaves over."""
    spare = mean * len(floors) - sum(floors)
    weights = [rng.lognormvariate(0, spread) for _ in floors]
    scale = spare / sum(weights)
    shares = [int(weight * scale) for weight in weights]
    remainder = spare - sum(shares)
    return [floor + shares[i] + (i < remainder) for i, floor in enumerate(floors)]


def latencies_ms(tokens: Sequence[int], ms_at_rank: Mapping[int, int], rng: Random) -> list[int]:
    """Latencies that pass through `ms_at_rank` (1 is the fastest); long answers tend to be slow."""
    ascending = [ms_at_rank[1]]
    for (start, low), (end, high) in pairwise(ms_at_rank.items()):
        steps = end - start
        ascending += [round(low * (high / low) ** (i / steps)) for i in range(1, steps + 1)]
    effort = [count * rng.lognormvariate(0, 0.25) for count in tokens]
    by_effort = sorted(range(len(tokens)), key=effort.__getitem__)
    return [ms for _, ms in sorted(zip(by_effort, ascending, strict=True))]
