"""What the incumbent's results say of each criterion, whatever its limit, and how far an equal
model's would differ from them."""

from collections.abc import Sequence
from functools import lru_cache

import polars as pl

from requal_tui.comparison import (
    OVERALL,
    RESULT,
    WHOLE,
    Baseline,
    Comparison,
    Outcomes,
    Slice,
    Slicing,
    numbers,
)
from requal_tui.gate import Criterion, Facts, Likeness, Measure
from requal_tui.gate.chances import Case, Odds
from requal_tui.gate.labelled import beyond_labels
from requal_tui.planning.limits import format_rules

FEWEST_TO_MEASURE = 30
"""A slice with fewer pairs says less of the discordance than the assumption does."""
UNLABELLED_RATE = 0.85
"""The score assumed where only labels that are yet to be given will measure it."""


def run_noise(
    slicing: Slicing, run: Outcomes, metric: str, *, averaged: bool = False
) -> dict[Slice, float]:
    """Return the share of items on which two of a run's repeats disagree, for each slice with
    enough repeated items. `averaged` gives what is left of that in the items' means."""
    result = pl.col(RESULT + metric)
    if not (run.records(RESULT + metric) and run.repeated):
        return {}
    noise = 2 * result.var() / (result.count() if averaged else 1)
    items = run.requests.group_by("item").agg(noise=noise).drop_nulls()
    groups = slicing.members.join(items, on="item").group_by("group")
    found = groups.agg(pl.len(), pl.mean("noise")).iter_rows()
    return {slicing.slices[group]: mean for group, n, mean in found if n >= FEWEST_TO_MEASURE}


def awaits_labels(baseline: Baseline) -> bool:
    """Return whether only a review's labels will give the runs a score."""
    return bool(baseline.settings.review) and not baseline.rubric.scores


def is_rerun(pilot: Comparison) -> bool:
    """Return whether both of its runs name the same model."""
    model = pilot.old.run.model
    return model is not None and model == pilot.new.run.model


class Basis:
    """The incumbent under one mix. Each measure is tallied once, for all slices."""

    def __init__(self, baseline: Baseline, mix: str | None, pilot: Comparison | None) -> None:
        self.baseline, self.weights, self._pilot = baseline, baseline.mix(mix), pilot
        self.paired = not baseline.settings.reading.unpaired
        self.measured = baseline.against_itself(self.weights)
        self._format_rules = format_rules(baseline)
        self._tallied = lru_cache(self._tally)
        self._disagreements = lru_cache(self._disagreement)

    def facts(self, measure: Measure, piece: Slice = WHOLE) -> Facts:
        """Return the incumbent's results for a measure on a slice."""
        return self._tallied(measure)[self.baseline.slicing.groups[piece]]

    def facts_of(self, criterion: Criterion) -> Facts:
        """Return the incumbent's results for what a criterion limits."""
        return self.facts(criterion.measure, criterion.slice)

    def _tally(self, measure: Measure) -> list[Facts]:
        baseline = self.baseline
        if measure.metric == OVERALL and awaits_labels(baseline):
            sizes = baseline.slicing.sums(baseline.scope).astype(int).tolist()
            variance = UNLABELLED_RATE * (1 - UNLABELLED_RATE)
            return [Facts(n, n, rate=UNLABELLED_RATE, variance=variance, heaviest=n) for n in sizes]
        return measure.facts(self.measured, baseline.alpha)

    def likeness(self, criterion: Criterion) -> Likeness:
        """Return how closely an equal model would follow the incumbent: measured, or assumed."""
        measure, variance = criterion.measure, 2 * self.facts_of(criterion).variance
        if not self.paired:
            return Likeness(0, variance, measured=False)
        of_models, of_runs = self._disagreements(measure)
        is_format = measure.metric in self._format_rules
        found = measure.likeness(variance, of_models.get(criterion.slice), format_rule=is_format)
        # Two models differ at least as much as two runs of one, and may differ far more.
        least = of_runs.get(criterion.slice, 0)
        if found.measured or found.discordance is None or found.discordance >= least:
            return found
        return measure.likeness(variance, least, format_rule=is_format)

    def _disagreement(self, measure: Measure) -> tuple[dict[Slice, float], dict[Slice, float]]:
        """By slice: how far two models were seen to differ, and how far two runs of one."""
        baseline, pilot = self.baseline, self._pilot
        of_runs = run_noise(baseline.slicing, baseline.incumbent, measure.metric, averaged=True)
        if pilot is None or not pilot.paired:
            return {}, of_runs
        sizes, values = measure.in_pilot(pilot.measured())
        found = zip(pilot.baseline.slicing.slices, sizes, numbers(values), strict=True)
        seen = {piece: v for piece, n, v in found if n >= FEWEST_TO_MEASURE and v is not None}
        return ({}, of_runs | seen) if is_rerun(pilot) else (seen, of_runs)

    def obstacle(self, criterion: Criterion) -> str | None:
        """Return why no limit would let an equal model pass it, or None."""
        facts, review = self.facts_of(criterion), self.baseline.settings.review
        if not criterion.is_test:
            return None
        if criterion.slice is WHOLE and self.weights.problem:
            return self.weights.problem
        if review and criterion.on_overall:
            held_out = int((self.baseline.hidden & self.baseline.scope).sum())
            if lack := beyond_labels(criterion, held_out, grades=review.mode == "grade"):
                return lack
        if not facts.n:
            return "the incumbent has no data for it"
        if criterion.on_scores and facts.rate == 0:
            return f"the incumbent never meets {criterion.metric} here, so check the validator"
        return None

    def demands_better(self, criterion: Criterion) -> bool:
        """Return whether it must be shown, though the incumbent's own result is not within it."""
        facts = self.facts_of(criterion)
        if criterion.alarm_only or not criterion.is_statistical or self.obstacle(criterion):
            return False
        if criterion.compares:
            return criterion.limit == 0
        # Nothing is better than a flawless run, and a score that is only assumed shows nothing.
        return facts.value is not None and facts.rate < 1 and facts.rate <= criterion.bar + 1e-12

    def odds(self, criteria: Sequence[Criterion]) -> Odds:
        """Return all that an equal model's chances on these criteria depend on."""
        return Odds.of([self._case(criterion) for criterion in criteria])

    def _case(self, criterion: Criterion) -> Case:
        facts = self.facts_of(criterion)
        case = criterion.case(facts, self.likeness(criterion), paired=self.paired)
        # A floor that the incumbent never meets can still raise an alarm.
        if self.obstacle(criterion) and not (criterion.alarm_only and facts.n):
            case = case._replace(n=0)
        return case._replace(alarm=criterion.alarm_only, tilt=facts.tilt)
