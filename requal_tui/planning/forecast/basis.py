"""What an equal model's chances rest on: the incumbent's results on each criterion, how far an
equal model's would differ from them, and how the criteria pass and miss together."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import polars as pl
from scipy import special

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
from requal_tui.frozen import replace
from requal_tui.gate import DROP, Criterion, Facts, Incidence, Likeness, Measure, pooled_alarms
from requal_tui.gate.chances import ALARM, Odds, chances, failing
from requal_tui.gate.labelled import beyond_labels
from requal_tui.planning.limits import format_rules
from requal_tui.stats.arrays import Floats, critical_z, floats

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
        """Return the incumbent's results on each slice, or an assumed score if it awaits labels."""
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
        """Return, by slice, how far two models were seen to differ, and how far two runs of one."""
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
        cases = []
        for criterion in criteria:
            facts = self.facts_of(criterion)
            case = criterion.case(facts, self.likeness(criterion), paired=self.paired)
            # A floor that the incumbent never meets can still raise an alarm.
            if self.obstacle(criterion) and not (criterion.alarm_only and facts.n):
                case = case._replace(n=0)
            cases.append(case._replace(alarm=criterion.alarm_only, tilt=facts.tilt))
        return Odds.of(cases)


SEED = 20_260_101
DRAWS = 20_000
MOST_SIMULATED = 100
"""The riskiest criteria are simulated; the others are taken as independent."""
MOST_UNITS = 50_000
"""To find the correlations, any more items or clusters are pooled at random into this many."""


class Joint:
    """An equal model's chances on a whole gate, by a seeded simulation.

    Criteria that share items pass and miss together, so the product of their chances is far too
    low. Each draw gives every criterion a normal deviate, correlated as its total is with the
    others' over the incumbent's items: the aggregate moves as the sum of its slices. A criterion
    holds in the share of draws that its own exact chance gives it.
    """

    def __init__(self, basis: Basis, written: Sequence[Criterion], alpha: float) -> None:
        criteria = [*written, *pooled_alarms(written)]
        self._criteria, self._alpha, self._odds = criteria, alpha, basis.odds(criteria)
        self._at_worst = replace(self._odds, handicap=floats([_gaps(basis, c) for c in criteria]))
        self._quiet = _table_stays_quiet(basis, criteria)
        on_a_slice = floats([criterion.slice is not WHOLE for criterion in criteria])
        riskiest = np.lexsort((chances(self._at_worst, alpha), on_a_slice))
        self._simulated = np.sort(riskiest[:MOST_SIMULATED])
        self._deviates = _deviates(basis, *(_total(basis, criteria[i]) for i in self._simulated))

    def passing(self, growth: float = 1) -> float:
        """Return the chance of a PASS, with every slice grown so many times."""
        return self._all_of(chances(self._at_worst.grown(growth), self._alpha)) * self._quiet

    def failing(self) -> float:
        """Return the chance of a FAIL."""
        family = max(1, sum(criterion.is_statistical for criterion in self._criteria))
        return 1 - self._all_of(1 - failing(self._odds, self._alpha / family))

    def _all_of(self, each: Floats) -> float:
        """Return the chance that all hold at once, given the chance of each."""
        own = each[self._simulated]
        held = (self._deviates <= special.ndtri(own)[:, None]).all(axis=0).mean()
        together = min(own.min(initial=1), max(held, own.prod()))
        return float(together * np.delete(each, self._simulated).prod())


def _gaps(basis: Basis, criterion: Criterion) -> float:
    """Return the share of the incumbent's errors, which `completeness` counts as its passes."""
    answered = basis.facts(Incidence("errored"), criterion.slice)
    return 1 - answered.rate if answered.n and criterion.kind is DROP else 0


Total = tuple[Measure, Slice, float]
"""What a criterion adds up, and the share of its variance that is a difference of two runs."""


def _total(basis: Basis, criterion: Criterion) -> Total:
    """Return what a criterion adds up. A change is all difference, while one run's total is part
    difference and part sum."""
    difference = 1 if criterion.compares else (1 - basis.likeness(criterion).phi) / 2
    return criterion.measure, criterion.slice, difference


@lru_cache(maxsize=2)
def _deviates(basis: Basis, *totals: Total) -> Floats:
    """Return normal deviates, with a row per total and a column per draw. Moving a limit leaves
    them as they are."""
    rng, members = np.random.default_rng(SEED), basis.measured.cut.members
    noise = rng.standard_normal((len(totals), DRAWS))
    group, item = members["group"].to_numpy(), members["item"].to_numpy()
    weight = members["weight"].to_numpy() if "weight" in members else np.ones(len(item))
    unit = members["cluster"].rank("dense").to_numpy() if "cluster" in members else item
    unit = rng.permutation(unit.max(initial=0) + 1)[unit] % MOST_UNITS
    # How far each unit pulls each total, scaled to a length of 1 per total.
    pulls = np.zeros((len(totals), unit.max(initial=0) + 1))
    for row, (measure, piece, _) in enumerate(totals):
        inside = np.flatnonzero(group == basis.baseline.slicing.groups[piece])
        values = measure.values(basis.baseline.incumbent).gather(item[inside]).to_numpy()
        inside, values = inside[np.isfinite(values)], values[np.isfinite(values)]
        if len(values) and np.ptp(values):
            residuals = weight[inside] * (values - np.average(values, weights=weight[inside]))
            pull = np.bincount(unit[inside], residuals, pulls.shape[1])
            pulls[row] = pull / (np.linalg.norm(pull) or 1)
    difference = floats([share for *_, share in totals])
    parts = np.sqrt([difference, 1 - difference])
    correlation = (pulls @ pulls.T) * (parts.T @ parts)
    np.fill_diagonal(correlation, 1 + 1e-6)
    return floats(np.linalg.cholesky(correlation) @ noise)


def _table_stays_quiet(basis: Basis, criteria: Sequence[Criterion]) -> float:
    """Return the chance of no regression in the table that blocks a pass by itself.

    That takes a finding where no limit has to be shown, and an estimate past any that is watched.
    Those on which an alarm sounds anyway are not counted again.
    """
    limits = {(c.slice, c.metric): c for c in criteria if c.on_scores}
    limits |= {(c.slice, c.metric): c for c in criteria if c.kind is DROP}
    slices, quiet = basis.baseline.slicing.slices, 1.0
    for name in (OVERALL, *basis.baseline.rubric.distinct_parts):
        finding, error = _finding_at(basis, name)
        past = floats([_margin(piece, name, limits) for piece in slices]) / error
        has_alarm = [(piece, name) in limits for piece in slices]
        alarmed = special.ndtr(special.ndtri(ALARM) - past) * has_alarm
        quiet *= np.prod(1 - np.maximum(0, special.ndtr(-np.maximum(finding, past)) - alarmed))
    return float(quiet)


def _margin(piece: Slice, name: str, limits: dict[tuple[Slice, str], Criterion]) -> float:
    """Return the drop past which a regression blocks. A minimum is taken to be far off."""
    if own := limits.get((piece, name)):
        return own.limit if own.alarm_only and own.compares else np.inf
    borrowed = [limits[key] for key in ((piece, OVERALL), (WHOLE, name)) if key in limits]
    if len(borrowed) < 2:
        return 0
    return max(c.limit if c.compares else np.inf for c in borrowed)


@lru_cache(maxsize=32)
def _finding_at(basis: Basis, name: str) -> tuple[Floats, Floats]:
    """Return, for each slice, the standard errors by which a score must fall for a finding, and the
    size of one."""
    slices, alpha = basis.baseline.slicing.slices, basis.baseline.alpha
    odds = basis.odds([DROP.family("", DROP, name, piece) for piece in slices])
    # The whole set is tested alone, and the slices as one family.
    z = [critical_z(alpha if piece is WHOLE else alpha / (len(slices) - 1)) for piece in slices]
    spread = np.sqrt(np.maximum(1e-12, odds.n * odds.variance))
    # The exact test asks for about one changed item more than the normal curve does.
    return z + 1 / spread, spread / np.maximum(1, odds.n)
