"""A candidate beside the baseline: every row, and every gap."""

from dataclasses import dataclass, replace
from functools import cached_property

import polars as pl

from requal_tui.comparison.baseline import Baseline
from requal_tui.comparison.results import WHOLE, Finding, Gap, OperationalRow, Pairing, Row
from requal_tui.comparison.rows.measurements import Measurements
from requal_tui.comparison.rows.operational import operational_rows
from requal_tui.comparison.rows.scores import paired_rows
from requal_tui.comparison.scores.gaps import DESCRIPTIONS, at_worst, gap_masks
from requal_tui.comparison.scores.outcomes import Outcomes
from requal_tui.comparison.slices.weights import Weights
from requal_tui.config.settings import CANDIDATE, INCUMBENT
from requal_tui.doubts import Doubt, notes


@dataclass(frozen=True)
class Comparison:
    baseline: Baseline
    """With the candidate's items after the incumbent's, where the runs are unpaired."""
    name: str
    """The candidate's name in the study."""
    old: Outcomes
    new: Outcomes
    applies: pl.DataFrame
    """Per item, a Boolean column for each requirement."""
    in_old: pl.Series
    in_new: pl.Series
    candidate_only: int
    doubts: tuple[Doubt, ...]
    different: pl.Series
    """The items that are another item in the candidate's run, whose results are not used."""
    answer_axes: frozenset[str]
    """Axes that turned out to grade the answer. Their slices get no finding and cannot fail."""

    @property
    def notes(self) -> tuple[str, ...]:
        return notes(self.doubts)

    @property
    def alpha(self) -> float:
        return self.baseline.alpha

    @property
    def paired(self) -> bool:
        return not self.baseline.settings.reading.unpaired

    @property
    def models(self) -> tuple[str, str]:
        """Names for the two runs that tell them apart."""
        old, new = self.old.run.model, self.new.run.model
        if new and self.name not in (CANDIDATE, new):
            new = f"{new} ({self.name})"
        return (old, new) if old and new and old != new else (INCUMBENT, self.name)

    @property
    def pairing(self) -> Pairing:
        scope = self.baseline.scope
        return Pairing(
            paired=int((self.in_old & self.in_new & scope).sum()),
            incumbent_only=int((self.in_old & ~self.in_new & scope).sum()),
            candidate_only=self.candidate_only,
        )

    def measured(self, whole: Weights | None = None, *, slices: bool = True) -> Measurements:
        if slices and (whole is None or whole.values is None):
            return self._unweighted
        cut = self.baseline.cut(whole, slices=slices)
        return Measurements(cut, self.old, self.new, self.paired)

    @cached_property
    def _unweighted(self) -> Measurements:
        return Measurements(self.baseline.cut(), self.old, self.new, self.paired)

    def measured_at_worst(self, whole: Weights) -> Measurements:
        sides = at_worst(self.old, self.new, self.applies, self.in_old, self.in_new)
        return Measurements(self.baseline.cut(whole), *sides, self.paired)

    @cached_property
    def rows(self) -> tuple[Row, ...]:
        """Each requirement on the whole set, then on each slice. Unweighted."""
        slices = self.baseline.slicing.slices
        return tuple(
            replace(row, finding=Finding.INCONCLUSIVE, suspect=False, settling=None)
            if row.slice.axis in self.answer_axes
            else row
            for name in self.baseline.rubric.names
            for row in paired_rows(name, self._unweighted.scores(name), slices, alpha=self.alpha)
        )

    def weighted_rows(self, mix: str, weights: Weights) -> tuple[Row, ...]:
        """Each requirement on the whole set, under `weights`; none if they are unsound."""
        if weights.problem:
            return ()
        measured = self.measured(weights, slices=False)
        names = self.baseline.rubric.names
        return tuple(
            paired_rows(name, measured.scores(name), [WHOLE], mix, alpha=self.alpha)[0]
            for name in names
        )

    @cached_property
    def mixes(self) -> dict[str, Weights]:
        return {name: self.baseline.mix(name) for name in self.baseline.settings.mixes}

    @cached_property
    def mix_rows(self) -> tuple[Row, ...]:
        return tuple(row for mix in self.mixes.items() for row in self.weighted_rows(*mix))

    @cached_property
    def operational(self) -> tuple[OperationalRow, ...]:
        volume = self.baseline.settings.requests_per_day
        return tuple(
            operational_rows(self._unweighted, self.baseline.slicing.slices, volume, self.alpha)
        )

    @cached_property
    def gap_items(self) -> dict[str, pl.Series]:
        """Each kind of gap that there is, as a mask over the items."""
        masks = dict(gap_masks(self.old, self.new, self.applies, self.in_old, self.in_new))
        masks["no_first_attempt"] &= ~self.different
        masks["different_item"] = self.different
        scoped = ((kind, mask & self.baseline.scope) for kind, mask in masks.items())
        return {kind: mask for kind, mask in scoped if mask.any()}

    @cached_property
    def gaps(self) -> tuple[Gap, ...]:
        """For each kind: the whole set's, then each slice's."""
        slicing, gaps = self.baseline.slicing, []
        for kind, mask in self.gap_items.items():
            ids = tuple(self.baseline.items["id"].filter(mask & ~self.baseline.hidden))
            affected = slicing.members.filter(mask.gather(slicing.members["item"]))
            gaps += [
                Gap(kind, DESCRIPTIONS[kind], slicing.slices[group], n, () if group else ids)
                for group, n in affected.group_by("group").len().sort("group").iter_rows()
            ]
        return tuple(gaps)

    def items_with(self, gap: Gap) -> pl.Series:
        """The positions of a gap's items, held-out ones included."""
        inside = self.baseline.slicing.items_in(gap.slice)
        return inside.filter(self.gap_items[gap.kind].gather(inside))
