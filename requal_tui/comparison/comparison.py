"""A candidate beside the baseline, with a row for every requirement and measure in every slice."""

import math
import re
from collections.abc import Collection, Hashable, Iterable, Sequence
from functools import cache, cached_property
from typing import Any

import polars as pl

from requal_tui.comparison.findings import billed, operational_rows, paired_rows, rates
from requal_tui.comparison.gaps import ScoredRuns
from requal_tui.comparison.outcomes import Outcomes, positions
from requal_tui.comparison.results import (
    COST,
    OVERALL,
    WHOLE,
    Finding,
    OperationalRow,
    Pairing,
    Rate,
    Row,
    largest_drop,
)
from requal_tui.comparison.tally import Measurements
from requal_tui.comparison.weights import EVEN, FROZEN_SHARES, Weights
from requal_tui.config import CANDIDATE, INCUMBENT
from requal_tui.doubts import Doubt
from requal_tui.frozen import Frozen, replace
from requal_tui.runs import DIGEST_OF
from requal_tui.runs.privacy import are_labels
from requal_tui.runs.steps import is_agents
from requal_tui.stats.arrays import Floats


class Turnover(Frozen):
    """How a suite has changed since the incumbent was run."""

    new: tuple[str, ...]
    """The ids that the candidate ran and the incumbent lacks."""
    retired: tuple[str, ...]
    """The incumbent's ids that have left the list of items, and that the candidate did not run."""
    with_new: "Comparison | None"
    """Where there are new items: with them, for the candidate's own scores only."""

    def new_alone(self, with_new: "Comparison") -> "Comparison":
        """Return `with_new`, narrowed to the new items."""
        return with_new.within(with_new.baseline.ids.is_in(self.new))

    @cached_property
    def score(self) -> Rate | None:
        """The candidate's, on the new items."""
        if self.with_new is None:
            return None
        alone = self.new_alone(self.with_new)
        return rates(alone.measured(slices=False).scores(OVERALL).new, alone.alpha)[0]


class Comparison(ScoredRuns):
    """Two scored runs, with their rows and the doubts about them."""

    weights: Weights = EVEN
    """Those that a gate gives the whole set or, failing that, the baseline's `like_shares`."""
    doubts: tuple[Doubt, ...] = ()
    answer_axes: Collection[str] = ()
    """Axes that turned out to grade the answer. Their slices get no finding and cannot fail."""
    turnover: Turnover | None = None
    """Only for a verdict with no study."""
    one_family: bool = False
    """A requirement's regression must also allow for how many requirements there are."""

    @cached_property
    def remembered(self) -> dict[Hashable, Any]:
        """What has been worked out about the failures, kept for as long as the comparison is."""
        return {}

    @property
    def alpha(self) -> float:
        return self.baseline.alpha

    @cached_property
    def of_agents(self) -> bool:
        """Whether either model ever took more than one turn."""
        return is_agents(self.old.run) or is_agents(self.new.run)

    @property
    def models(self) -> tuple[str, str]:
        """Names for the two runs that tell them apart."""
        old, new = self.old.run.model, self.new.run.model
        if new and self.name not in (CANDIDATE, new):
            new = f"{new} ({self.name})"
        return (old, new) if old and new and old != new else (INCUMBENT, self.name)

    @property
    def incumbent_name(self) -> str:
        """That of its model, or "incumbent" if the run has none."""
        return self.old.run.model or INCUMBENT

    @property
    def pairing(self) -> Pairing:
        scope = self.baseline.scope
        return Pairing(
            paired=int((self.in_old & self.in_new & scope).sum()),
            incumbent_only=int((self.in_old & ~self.in_new & scope).sum()),
            candidate_only=self.candidate_only,
        )

    def measured(self, whole: Weights = EVEN, *, slices: bool = True) -> Measurements:
        """Return the measurements with the whole set under these weights, or under none."""
        if slices and whole.values is None:
            return self._unweighted
        cut = self.baseline.cut(whole, slices=slices)
        return Measurements(cut, *self.sides, self.paired)

    @cached_property
    def _unweighted(self) -> Measurements:
        return Measurements(self.baseline.cut(), *self.sides, self.paired)

    @cached_property
    def on_mix(self) -> Measurements:
        """With the whole set under the gate's `weights`. Limits are judged on these."""
        return self.measured(self.weights)

    def within(self, items: pl.Series) -> "Comparison":
        """Return the comparison with only the items of this mask counting."""
        return replace(self, baseline=replace(self.baseline, only=items & self.baseline.scope))

    def candidate_on(self, other: "Comparison") -> Outcomes:
        """Return the candidate's outcomes in scope, on the items of another paired comparison.

        Items may have come and gone between the two.
        """
        own, ids, scope = self.baseline.ids, other.baseline.ids, self.baseline.scope
        if own.equals(ids) and scope.all():
            return self.new
        moved = own.replace_strict(ids, positions(len(ids)), default=None).set(~scope, None)
        requests = self.new.requests.with_columns(item=moved[self.new.requests["item"]])
        return Outcomes(self.new.run, requests.drop_nulls("item"), len(ids))

    @cached_property
    def rows(self) -> tuple[Row, ...]:
        """Each requirement on the whole set, then on each slice. Unweighted."""
        rows = self.rows_of(self.measured())
        return self.as_one_family(rows) if self.one_family else rows

    def rows_of(self, measured: Measurements) -> tuple[Row, ...]:
        """Return the rows that these measurements give."""
        slices, suite = self.baseline.slicing.slices, self.baseline.size
        return tuple(
            replace(row, finding=Finding.INCONCLUSIVE, suspect=False, settling=None)
            if row.slice.axis in self.answer_axes
            else row
            for name in self.rubric.names
            for row in paired_rows(
                name, measured.scores(name), slices, alpha=self.alpha, suite=suite
            )
        )

    def as_one_family(self, rows: Iterable[Row]) -> tuple[Row, ...]:
        """Return the rows with a requirement's regression only a sign of one, if among them all it
        could be chance.

        Otherwise an equal model with many requirements would usually show some."""
        level = self.alpha / max(1, len(self.rubric.distinct_parts))
        return tuple(
            replace(row, finding=Finding.INCONCLUSIVE, suspect=True)
            if row.fell and row.requirement != OVERALL and (row.adjusted_p or 0) >= level
            else row
            for row in rows
        )

    @cached_property
    def mixes(self) -> dict[str, Weights]:
        """Each mix's weights. A part of the items keeps those that it has among all."""
        every = replace(self.baseline, only=None)
        return {name: every.mix(name) for name in every.settings.mixes}

    @cached_property
    def weighted(self) -> tuple[Row, ...]:
        """The whole set at any frozen shares that a gate holds it to, and under each mix."""
        frozen = [self.weights] if self.weights.name == FROZEN_SHARES else []
        rows, alpha, suite = [], self.alpha, self.baseline.size
        for weights in (*frozen, *self.mixes.values()):
            measured = self.measured(weights, slices=False)
            for name in () if weights.problem else self.rubric.names:
                scores = measured.scores(name)
                rows += paired_rows(name, scores, [WHOLE], weights.name, alpha=alpha, suite=suite)
        return tuple(rows)

    @cached_property
    def like_rows(self) -> Sequence[Row]:
        """The `rows`, with the whole set under its `weights` where the runs are unpaired, or
        where only that shows a regression."""
        name = self.weights.name
        totals = {row.requirement: row for row in self.weighted if row.mix == name} if name else {}

        def shown(row: Row) -> Row:
            total = totals.get(row.requirement, row) if row.slice is WHOLE else row
            return total if not self.paired or (total.fell and not row.fell) else row

        return [*map(shown, self.rows)]

    @cached_property
    def operational(self) -> tuple[OperationalRow, ...]:
        """The `measures`, which are weighted where the runs are unpaired."""
        return self.measures(weighted=not self.paired)

    def measures(self, *, weighted: bool) -> tuple[OperationalRow, ...]:
        """Return the rows of latency, cost and rates, with the whole set's `weighted` or not.

        A slice's share of the traffic is not known, so only the whole set has a bill."""
        baseline, weights = self.baseline, self.weights
        volume, rows = baseline.settings.requests_per_day, []
        is_plain = not weighted or weights.problem or weights.are_even(baseline.scope)
        measured = self.measured() if is_plain else self.on_mix
        for row in operational_rows(measured, baseline.slicing.slices, self.alpha):
            if row.slice is WHOLE and not is_plain:
                row = replace(row, mix=weights.name)
            if volume and (row.slice, row.metric) == (WHOLE, COST):
                row = billed(replace(row, billed_on=weights.name), self.on_mix, volume, self.alpha)
            rows.append(row)
        return tuple(rows)


def ids_are_labels(comparison: Comparison, others: Sequence[str] = ()) -> bool:
    """Return whether the ids may be shown: inputs and people's details can serve as ids.

    `others` are ids outside the comparison.
    """
    items = comparison.baseline.items
    origin = comparison.old.run.origins.get("id", "")
    if origin.startswith(DIGEST_OF):
        return True
    is_named = re.search(r"(?i)(id|index|idx|key|#)\W*$", origin)
    if not is_named or ("input" in items and (items["id"] == items["input"]).any()):
        return False
    return are_labels(items["id"]) and are_labels(pl.Series(others))


def rules_out(comparison: Comparison, rows: Sequence[Row], alpha: float) -> list[float | None]:
    """Return each row's largest drop at this error level; None for a row with no interval."""
    if math.isclose(alpha, comparison.alpha):
        return [row.rules_out for row in rows]
    mixes = comparison.mixes | {comparison.weights.name: comparison.weights}
    groups = comparison.baseline.slicing.groups

    @cache
    def lows(requirement: str, mix: str | None) -> Floats:
        measured = comparison.measured(mixes[mix] if mix else EVEN, slices=not mix)
        return measured.scores(requirement).interval(alpha).low

    return [
        largest_drop(lows(row.requirement, row.mix)[groups[row.slice]]) if row.delta else None
        for row in rows
    ]
