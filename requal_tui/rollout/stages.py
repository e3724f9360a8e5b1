"""Stages: some slices of one axis, judged by the frozen gate on their items alone."""

import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cached_property

import numpy as np
import polars as pl
from scipy.special import ndtri

from requal_tui.comparison import (
    COST,
    DAYS_A_MONTH,
    MEDIAN,
    WHOLE,
    Comparison,
    Estimate,
    Slice,
    relative_change,
)
from requal_tui.frozen import Frozen, field, replace
from requal_tui.gate import COMPLETENESS, UNCOVERED, Criterion, Evidence, Ruling, shows_harm, weigh
from requal_tui.result import Result
from requal_tui.stats.arrays import Bools, Floats, critical_z


def stage_level(level: float, *, axes: int, slices: int, held: int) -> float:
    """Return the level at which a stage is judged, where the whole set is judged at `level`.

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
        """The result to show. A stage that fails at the round's own level has failed, so it is then
        shown at that level."""
        if self.is_proved or self.level == self.staging.level:
            return self.judged
        plain = self.staging.judged_at(self.slices, self.staging.level)
        return plain if plain.failed else self.judged

    @property
    def has_failed(self) -> bool:
        return self.result.failed


NEAR_ENOUGH = 0.8
"""A set is judged if the normal curve gives it this share of the margin that a pass takes."""
_DOUBLED = {f"{UNCOVERED}.cost": COST, f"{UNCOVERED}.latency": MEDIAN}
Blockers = dict[Slice, list[Ruling]]
Task = tuple[str, bool]


def task_of(ruling: Ruling) -> Task:
    """Return what a ruling asks for. To mend a limit is one task, and to measure it is another."""
    return ruling.criterion.name, shows_harm(ruling)


class Aim(Frozen):
    """What a stage must be, for a search to stop at it."""

    barring: Callable[[Stage], Iterable[Ruling]]
    margin: float = 0


PROVED = Aim(lambda stage: (r for r in stage.judged.rulings if r.bars_pass), NEAR_ENOUGH)
UNHARMED = Aim(lambda stage: filter(shows_harm, stage.result.rulings))
NOT_FAILED = Aim(lambda stage: (r for r in stage.result.rulings if r.failed))


class Staging(Frozen, eq=False):
    """One candidate's stages on one axis, and the search among them. Each is judged once.

    A stage's level allows for any search, so this one is greedy.
    """

    whole: Result
    shares: Mapping[Slice, float]
    """Every slice of the axis, with its share of the traffic."""
    axes: int
    """How many axes could have been staged."""
    _stages: dict[tuple[Slice, ...], Stage] = field(default_factory=dict)
    _evidence: dict[str, dict[Slice, Evidence]] = field(default_factory=dict)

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

    def largest(self, free: Collection[Slice], aim: Aim) -> Stage | None:
        """Return the largest stage of the `free` slices; None if no set that was tried meets the
        aim.
        """
        kept, own, shared = self.without_own_blockers(free, aim)
        tried = list(shared)
        while kept and shared:
            kept, _, shared = self.without_own_blockers(self._thinned(kept, shared, aim), aim)
            tried += shared
        # A slice may have gone for one that went later, or at a level that no longer applies.
        for piece in sorted(set(free) - set(kept), key=self._rank):
            more = [*kept, piece]
            level = self.level_for(len(more))
            may_pass = all(r.evidence.p_pass <= level for r in own.get(piece, ()))
            if may_pass and self._nearness(more, tried) >= aim.margin:
                if any(aim.barring(self.stage(more))):
                    break
                kept = more
        return self.stage(kept) if kept else None

    def blockers(self, held: Collection[Slice], moving: Collection[Slice]) -> Blockers:
        """Return the limits that bar each held slice: its own, and the whole set's that would."""
        free = [*held, *moving]
        kept, found, shared = self.without_own_blockers(free, PROVED)
        for piece in kept:
            # Beside a stage that meets them all, it waits only on those that it breaks.
            broken = [ruling for ruling in shared if moving and self.breaks(piece, ruling)]
            found[piece] = broken or list(shared)
        # The stage that was judged last says nothing of the slices that were not in it.
        for ruling in self.whole.barring:
            is_doubt = ruling.criterion.is_built_in and not self._harm_by_slice(ruling)
            for piece in set(free) - set(kept):
                if not self._owners(ruling) and (is_doubt or self.breaks(piece, ruling)):
                    found[piece].append(ruling)
        return found

    def without_own_blockers(
        self, free: Collection[Slice], aim: Aim
    ) -> tuple[list[Slice], Blockers, list[Ruling]]:
        """Return the slices that no limit of their own bars, the other slices' blockers, and what
        bars the former as a set."""
        kept, own = sorted(free, key=self._rank), Blockers()
        while kept:
            barring = list(aim.barring(self.stage(kept)))
            for ruling in barring:
                for piece in self._owners(ruling):
                    own.setdefault(piece, []).append(ruling)
            if own.keys().isdisjoint(kept):
                return kept, own, barring
            kept = [piece for piece in kept if piece not in own]
        return kept, own, []

    @cached_property
    def harms(self) -> dict[str, Ruling]:
        """The limits on which the whole set's verdict shows harm, by name."""
        limits = (ruling for ruling in self.whole.rulings if not ruling.criterion.is_built_in)
        return {ruling.criterion.name: ruling for ruling in filter(shows_harm, limits)}

    def is_shared_lack(self, ruling: Ruling) -> bool:
        """Return whether a ruling lacks only evidence, and is on the stage and not on one of its
        slices."""
        return not (shows_harm(ruling) or self._owners(ruling))

    def _rank(self, piece: Slice) -> tuple[float, str]:
        """Return a key that sorts the slices from the largest share."""
        return -self.shares[piece], piece.key

    @cached_property
    def _unit_of(self) -> dict[Slice, Slice]:
        return {part: piece for piece in self.shares for part in (piece, *piece.merged)}

    def _owners(self, ruling: Ruling) -> set[Slice]:
        """Return the slices of the axis that a ruling is about; none if it is about them all."""
        about = (ruling.criterion.slice, *(row.slice for row in ruling.criterion.fallen))
        return {self._unit_of[piece] for piece in about if piece in self._unit_of}

    def breaks(self, piece: Slice, ruling: Ruling) -> bool:
        """Return whether this slice's own items are past the limit, or add to the harm, of a
        ruling."""
        if ruling.criterion.is_built_in:
            return self._harm_by_slice(ruling).get(piece, 0) > 0
        if not (ruling.criterion.is_test and shows_harm(ruling)):
            return False
        own = self._on_each(ruling.criterion)[piece]
        # A score must be past by a standard error, or each slightly unlucky slice would be blamed.
        error = math.sqrt(own.variance / max(1, own.effective_n))
        return own.clearance < (-error if ruling.criterion.on_scores else 0)

    def _thinned(self, kept: Sequence[Slice], shared: Sequence[Ruling], aim: Aim) -> list[Slice]:
        """Return `kept` without the slices that do most against these rulings, or no slices if that
        would not help."""
        if built_in := [ruling for ruling in shared if ruling.criterion.is_built_in]:
            harms = self._harm_by_slice(built_in[0])
            worst = max(harms.get(piece, 0) for piece in kept)
            return [piece for piece in kept if worst > 0 and harms.get(piece, 0) < worst / 2]
        # The next set to judge should make up most of what this one was found to lack.
        found = max(0, -ndtri(min(ruling.evidence.p_pass for ruling in shared)))
        lack = max(0, 1 - found / critical_z(2 * self.level_for(len(kept))))
        kept, needed = list(kept), max(aim.margin, self._nearness(kept, shared) + aim.margin * lack)
        while len(kept) > 1:
            without_each = ~np.eye(len(kept), dtype=bool)
            del kept[self._least_z(kept, without_each, shared).argmax()]
            if self._nearness(kept, shared) >= needed:
                return kept
        return []

    def _nearness(self, slices: Sequence[Slice], rulings: Sequence[Ruling]) -> float:
        """Return how near these slices come to a pass by the normal curve; 1 is just enough."""
        z = self._least_z(slices, np.ones((1, len(slices)), bool), rulings)
        return float(z[0]) / critical_z(2 * self.level_for(len(slices)))

    def _least_z(self, slices: Sequence[Slice], sets: Bools, rulings: Sequence[Ruling]) -> Floats:
        """Return how far each set is within the nearest limit, in standard errors.

        `sets` has a row for each, which is a mask of the slices.
        """
        least = np.full(len(sets), np.inf)
        for criterion in (ruling.criterion for ruling in rulings if ruling.criterion.is_test):
            each = self._on_each(criterion)
            terms = [
                (own.n, share * own.clearance, share**2 * own.variance / max(1, own.effective_n))
                for share, own in ((self.shares[piece], each[piece]) for piece in slices)
            ]
            n, lead, spread = np.where(sets[..., None], terms, 0).sum(axis=1).T
            z = np.nan_to_num(lead / np.maximum(np.sqrt(spread), 1e-12))
            # A watched limit only has to stay quiet.
            is_no_bar = (n == 0) | (criterion.alarm_only & (z > 0))
            least = np.where(is_no_bar, least, np.minimum(least, z))
        return least

    def _on_each(self, criterion: Criterion) -> dict[Slice, Evidence]:
        """Return a limit's evidence on the items that it has in each slice of the axis."""
        if criterion.name not in self._evidence:
            comparison = self.whole.comparison
            slicing = comparison.baseline.slicing
            if criterion.slice is not WHOLE:
                comparison = comparison.within(slicing.mask_of([criterion.slice]))
            asked = [replace(criterion, slice=piece) for piece in self.shares]
            found = weigh(asked, comparison.measured(), slicing, comparison.alpha)
            self._evidence[criterion.name] = dict(zip(self.shares, found.values(), strict=True))
        return self._evidence[criterion.name]

    def _harm_by_slice(self, ruling: Ruling) -> dict[Slice, float]:
        """Return each slice's part in a built-in ruling; empty where no slice is more to blame."""
        comparison, criterion = self.whole.comparison, ruling.criterion
        harms = dict[Slice, float]()
        if criterion.name == COMPLETENESS:
            for gap in comparison.gaps:
                size = comparison.baseline.slicing.items_in(gap.slice).len()
                harms[gap.slice] = harms.get(gap.slice, 0) + gap.n / size
        elif criterion.name in _DOUBLED:
            for row in comparison.operational:
                if row.metric == _DOUBLED[criterion.name] and row.incumbent and row.candidate:
                    harms[row.slice] = row.candidate.value / (row.incumbent.value or math.inf) - 2
        elif criterion.fallen:
            fallen = criterion.fallen[0].requirement
            rows = (row for row in comparison.rows if row.requirement == fallen)
            harms = {row.slice: -row.change for row in rows}
        return harms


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
