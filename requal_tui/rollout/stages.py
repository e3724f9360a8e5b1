"""A stage: some slices of one axis, judged by the frozen gate on their items alone."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import polars as pl

from requal_tui.comparison import (
    COST,
    DAYS_A_MONTH,
    Comparison,
    Estimate,
    Slice,
    relative_change,
)
from requal_tui.frozen import Frozen
from requal_tui.result import Result


def stage_level(level: float, *, axes: int, slices: int, held: int) -> float:
    """The level at which a stage is judged, where the whole set is judged at `level`.

    The slices are chosen after the results are seen, so it covers every set that could have been
    chosen on any axis. The levels of all those sets add up to less than `level`.

    >>> stage_level(0.024, axes=1, slices=4, held=1), stage_level(0.024, axes=2, slices=4, held=0)
    (0.003, 0.024)
    """
    if not held:
        return level
    sets = axes * held * (held + 1) * math.comb(slices, held)
    return level / min(sets, 10**300)


def axes_to_stage(comparison: Comparison) -> dict[str, list[Slice]]:
    """Return each axis that puts every item in just one of several slices. A pool moves as one.

    Only the incumbent's items count, since an unpaired candidate may have slices of its own.
    """
    slicing = comparison.baseline.slicing
    judged = (piece for piece in slicing.judged if piece.axis not in comparison.answer_axes)
    return slicing.partitions(judged, comparison.in_old)


def traffic_shares(comparison: Comparison, slices: Sequence[Slice]) -> dict[Slice, float]:
    """Return each slice's share: by the gate's mix if it has one, else by the incumbent's items."""
    weights, slicing = comparison.weights.values, comparison.baseline.slicing
    counts = comparison.in_old.cast(pl.Float64)
    counts = counts if weights is None else counts * weights
    total = float(counts.sum()) or 1
    return {piece: float(counts.gather(slicing.items_in(piece)).sum()) / total for piece in slices}


class Bill(Frozen):
    """What moving some traffic does to the cost of all the traffic."""

    change: Estimate
    """As a share of the present bill."""
    per_month: Estimate | None
    """None where the study does not give its requests per day."""


class Stage(Frozen, eq=False):
    staging: "Staging"
    slices: tuple[Slice, ...]
    level: float
    """One-sided."""
    judged: Result
    """At that level."""

    @property
    def candidate(self) -> str:
        return self.judged.comparison.name

    @property
    def share(self) -> float:
        return self.staging.share_of(self.slices)

    @property
    def is_proved(self) -> bool:
        return self.judged.passed

    @cached_property
    def result(self) -> Result:
        """A stage that fails at the round's own level has failed, so it is then shown at that."""
        if self.is_proved or self.level == self.staging.level:
            return self.judged
        plain = self.staging.judged_at(self.slices, self.staging.level)
        return plain if plain.failed else self.judged

    @property
    def has_failed(self) -> bool:
        return self.result.failed


@dataclass(frozen=True, eq=False)
class Staging:
    """One candidate's stages on one axis. Each is judged once."""

    whole: Result
    shares: Mapping[Slice, float]
    """Every slice of the axis, with its share of the traffic."""
    axes: int
    """How many axes could have been staged."""
    _stages: dict[tuple[Slice, ...], Stage] = field(default_factory=dict, init=False, repr=False)

    @property
    def level(self) -> float:
        assert self.whole.record
        return self.whole.record.round.level

    def level_for(self, moved: int) -> float:
        """Return the one-sided level of a stage that moves this many slices."""
        count = len(self.shares)
        return stage_level(self.level, axes=self.axes, slices=count, held=count - moved)

    def share_of(self, slices: Collection[Slice]) -> float:
        return min(1, math.fsum(self.shares[piece] for piece in slices))

    def stage(self, slices: Collection[Slice]) -> Stage:
        """Return these slices, judged. With every slice, that is the ordinary verdict."""
        key = tuple(piece for piece in self.shares if piece in slices)
        if key not in self._stages:
            level, is_whole = self.level_for(len(key)), len(key) == len(self.shares)
            judged = self.whole if is_whole else self.judged_at(key, level)
            self._stages[key] = Stage(self, key, level, judged)
        return self._stages[key]

    def judged_at(self, slices: Collection[Slice], level: float) -> Result:
        assert self.whole.on_part
        return self.whole.on_part(slices, level)


def bill_of(stages: Sequence[Stage]) -> Bill | None:
    """Return what these stages do to the bill; None unless both runs have a cost.

    The intervals of several stages are added, end to end.
    """
    if not stages:
        return None
    whole = stages[0].staging.whole
    usual = float(whole.comparison.on_mix.moments(COST).mean_old[0])
    amounts = np.zeros(3)  # for each request of all the traffic
    for stage in stages:
        comparison = stage.judged.comparison
        moments = comparison.on_mix.moments(COST)
        rise = relative_change(moments, comparison.alpha)[0]
        if rise is None or not usual > 0:
            return None
        ends = np.array([rise.value, rise.low, rise.high], dtype=float)
        amounts += ends * float(moments.mean_old[0]) * stage.share

    def times(factor: float) -> Estimate:
        value, low, high = (amounts * factor).tolist()
        return Estimate(value, *(end if math.isfinite(end) else None for end in (low, high)))

    volume = whole.settings.requests_per_day
    return Bill(times(1 / usual), times(volume * DAYS_A_MONTH) if volume else None)
