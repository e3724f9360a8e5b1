"""What a gate would let through: the other side of its chance for an equal model."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from requal_tui import text
from requal_tui.comparison.results import OVERALL, WHOLE
from requal_tui.gate.chances import Odds, chances
from requal_tui.gate.criterion import Criterion
from requal_tui.gate.kinds.drop import Drop
from requal_tui.plan.forecast.basis import Basis
from requal_tui.plan.forecast.results import in_percent
from requal_tui.stats.arrays import Floats, floats

BREAKAGE = 0.1
"""A limit above this catches breakage, and little else."""


def lets_through(basis: Basis, criteria: Sequence[Criterion], alpha: float) -> Iterator[str]:
    drops = [
        c for c in criteria if isinstance(c, Drop) and c.metric == OVERALL and not basis.obstacle(c)
    ]
    for whole in (c for c in drops if c.slice is WHOLE and c.limit):
        limit = whole.limit or 0
        passing = _despite(basis.odds([whole]), floats([limit / 2]), alpha)[0]
        yield (
            f"A model that is {text.exact_points(limit)} worse passes at most "
            f"{100 * alpha / 2:.3g}% of the time, but one that is {text.exact_points(limit / 2)} "
            f"worse clears that limit {in_percent(passing)} of the time."
        )
        if limit > BREAKAGE:
            yield "A limit this wide catches only breakage."
    if watched := [c for c in drops if c.alarm_only]:
        odds = basis.odds(watched)
        halved = _despite(odds, odds.rate / 2, alpha)
        weakest = int(halved.argmax())
        quartered = _despite(odds, odds.rate / 4, alpha)[weakest]
        piece = watched[weakest]
        yield (
            f"A watched slice stops a pass only on signs of a drop. In the weakest, "
            f"{piece.subject} ({text.counted(basis.facts(piece).n, 'item')}), losing half of the "
            f"passes goes unseen {in_percent(halved[weakest])} of the time, and a quarter "
            f"{in_percent(quartered)}."
        )
    whole_set = [c for c in criteria if c.slice is WHOLE and c.is_test and not c.on_scores]
    if allowed := [str(c) for c in whole_set if not c.alarm_only]:
        yield f"Anything within these can pass: {text.listed(allowed)}."
    if others := [c.subject for c in criteria if c.alarm_only and c.slice is WHOLE]:
        names = text.listed(list(dict.fromkeys(others)))
        yield f"Only watched, so a change a little past the limit can pass: {names}."


def _despite(odds: Odds, drops: Floats, alpha: float) -> Floats:
    """The chance of being no bar to a pass, when the candidate fails that many more items."""
    differing = np.minimum(1, odds.variance + drops * (1 - np.minimum(1, odds.variance)))
    return chances(replace(odds, handicap=drops, variance=differing), alpha)
