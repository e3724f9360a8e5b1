"""How often an equal model's table shows a regression that blocks a pass by itself.

That takes a finding where no limit has to be shown, and an estimate past any that is watched.
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from scipy import special

from requal_tui.comparison.results import OVERALL, WHOLE, Slice
from requal_tui.gate.chances import ALARM, summed
from requal_tui.gate.criterion import Criterion
from requal_tui.gate.kinds import DROP
from requal_tui.planning.forecast.basis import Basis
from requal_tui.stats.arrays import Floats, divide, floats
from requal_tui.stats.binomial import at_least, first_rare_count


def stays_quiet(basis: Basis, criteria: Sequence[Criterion]) -> float:
    """The chance that it shows none, beyond those on which an alarm sounds anyway."""
    baseline, quiet = basis.baseline, 1.0
    limits = {(c.slice, c.metric): c for c in criteria if c.on_scores and not c.compares}
    limits |= {(c.slice, c.metric): c for c in criteria if c.kind is DROP}
    for name in (OVERALL, *baseline.rubric.distinct_parts):
        found, error = _findings(basis, name)
        own = [limits.get((piece, name)) for piece in baseline.slicing.slices]
        margins = floats([_margin(piece, name, limits) for piece in baseline.slicing.slices])
        past = np.nan_to_num(divide(-margins, error), nan=-np.inf)
        alarmed = special.ndtr(past + special.ndtri(ALARM)) * floats([bool(c) for c in own])
        quiet *= float(np.prod(1 - np.maximum(0, np.minimum(found, special.ndtr(past)) - alarmed)))
    return quiet


def _margin(piece: Slice, name: str, limits: dict[tuple[Slice, str], Criterion]) -> float:
    """The drop past which a regression blocks. A minimum is taken to be far off."""
    if own := limits.get((piece, name)):
        return own.limit if own.alarm_only and own.compares else np.inf
    borrowed = [limits.get(key) for key in ((piece, OVERALL), (WHOLE, name))]
    return (
        max(c.limit if c.compares else np.inf for c in filter(None, borrowed))
        if all(borrowed)
        else 0
    )


@lru_cache(maxsize=32)
def _findings(basis: Basis, name: str) -> tuple[Floats, Floats]:
    """For each slice: the chance of a regression on this score, and the change's standard error."""
    slices, alpha = basis.baseline.slicing.slices, basis.baseline.alpha
    odds = basis.odds([DROP.family("", DROP, name, piece) for piece in slices])
    n, changing = np.maximum(1, odds.n), np.clip(odds.variance, 0, 1)
    found = np.zeros(len(slices))
    for groups, level in ((slice(1), alpha), (slice(1, None), alpha / max(1, len(slices) - 1))):

        def given(_: object, changed: Floats, level: float = level) -> Floats:
            return at_least(k=first_rare_count(n=changed, p=0.5, alpha=level), n=changed, p=0.5)

        if len(n[groups]):
            found[groups] = summed(n[groups], changing[groups], given)
    return found * (odds.n > 0), np.sqrt(changing / n)
