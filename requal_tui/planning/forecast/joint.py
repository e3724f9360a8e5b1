"""The chance that all of a gate's criteria hold at once, by a seeded simulation.

Criteria that share items pass and miss together, so the product of their chances is far too low.
Each draw gives every criterion a normal deviate, correlated as its total is with the others' over
the incumbent's items: the aggregate moves as the sum of its slices. A criterion holds in the share
of draws that its own exact chance gives it.
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from scipy import special

from requal_tui.comparison import OVERALL, WHOLE, Slice
from requal_tui.frozen import replace
from requal_tui.gate import DROP, Criterion, Incidence, Measure, pooled_alarms
from requal_tui.gate.chances import ALARM, chances, failing
from requal_tui.planning.forecast.basis import Basis
from requal_tui.stats.arrays import Floats, critical_z, floats

SEED = 20_260_101
DRAWS = 20_000
MOST_SIMULATED = 100
"""The riskiest criteria are simulated; the others are taken as independent."""
MOST_UNITS = 50_000
"""To find the correlations, any more items or clusters are pooled at random into this many."""


class Joint:
    """An equal model's chances on a whole gate."""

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
        own = each[self._simulated]
        held = (self._deviates <= special.ndtri(own)[:, None]).all(axis=0).mean()
        together = min(own.min(initial=1), max(held, own.prod()))
        return float(together * np.delete(each, self._simulated).prod())


def _gaps(basis: Basis, criterion: Criterion) -> float:
    """The incumbent's errors, which `completeness` counts as its passes."""
    answered = basis.facts(Incidence("errored"), criterion.slice)
    return 1 - answered.rate if answered.n and criterion.kind is DROP else 0


Total = tuple[Measure, Slice, float]
"""What a criterion adds up, and the share of its variance that is a difference of two runs."""


def _total(basis: Basis, criterion: Criterion) -> Total:
    """A change is all difference, while one run's total is part difference and part sum."""
    difference = 1 if criterion.compares else (1 - basis.likeness(criterion).phi) / 2
    return criterion.measure, criterion.slice, difference


@lru_cache(maxsize=2)
def _deviates(basis: Basis, *totals: Total) -> Floats:
    """A row per total and a column per draw. Moving a limit leaves them as they are."""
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
    """The chance of no regression in the table that blocks a pass by itself.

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
    """The drop past which a regression blocks. A minimum is taken to be far off."""
    if own := limits.get((piece, name)):
        return own.limit if own.alarm_only and own.compares else np.inf
    borrowed = [limits[key] for key in ((piece, OVERALL), (WHOLE, name)) if key in limits]
    if len(borrowed) < 2:
        return 0
    return max(c.limit if c.compares else np.inf for c in borrowed)


@lru_cache(maxsize=32)
def _finding_at(basis: Basis, name: str) -> tuple[Floats, Floats]:
    """For each slice: the standard errors by which a score must fall for a finding, and one."""
    slices, alpha = basis.baseline.slicing.slices, basis.baseline.alpha
    odds = basis.odds([DROP.family("", DROP, name, piece) for piece in slices])
    # The whole set is tested alone, and the slices as one family.
    z = [critical_z(alpha if piece is WHOLE else alpha / (len(slices) - 1)) for piece in slices]
    spread = np.sqrt(np.maximum(1e-12, odds.n * odds.variance))
    # The exact test asks for about one changed item more than the normal curve does.
    return z + 1 / spread, spread / np.maximum(1, odds.n)
