"""Whether a gate can be passed at all: its chances for a model as good as the incumbent, what to
hear before signing it, and what worse models it would let through."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property, lru_cache

import numpy as np

from requal_tui import text
from requal_tui.comparison import (
    COST,
    LATENCY,
    MEDIAN,
    OVERALL,
    WHOLE,
    Baseline,
    Comparison,
    Estimate,
)
from requal_tui.config import Gate, Looks
from requal_tui.doubts import unresolved
from requal_tui.frozen import Frozen, asdict, replace
from requal_tui.gate import DROP, CostCap, Criterion, Floor, MeanRise, expand, on_share
from requal_tui.gate.chances import ALARM, Odds, chances, failing, floor, paired, units_needed
from requal_tui.gate.judge import error_level
from requal_tui.grouping import grouped
from requal_tui.planning.forecast.basis import UNLABELLED_RATE, Basis, Joint
from requal_tui.stats.arrays import POWER, Floats, first_whole
from requal_tui.stats.sizes import Size, n_floor, n_margin

RARELY = 0.5
"""A chance below this is warned of."""
MOST_GROWTH = 100
"""A forecast looks this far past the items at hand, which may be no more than a pilot."""
BETTER_MODEL = "This gate demands a better model than the one in use"
_STEPS = 256
"""The sizes that are tried for a whole gate, which are then 2% apart."""
DROPS_SEARCHED, FLOORS_SEARCHED = 3, 60
"""Past these, the items needed are approximate. A drop's teeth are small, and its limit slides."""
BREAKAGE = 0.1
"""A limit above this catches breakage, and little else."""
MOST_NAMED = 3


def in_percent(chance: float) -> str:
    """Return a chance, never rounded to a certainty, or up to the target.

    >>> in_percent(0.154), in_percent(0.002), in_percent(0.9993), in_percent(0), in_percent(1)
    ('15%', '<1%', '>99%', '<1%', '100%')
    """
    if chance < 0.01:
        return "<1%"
    if chance < POWER:
        return f"{min(chance, POWER - 0.01):.0%}"
    return ">99%" if 0.99 < chance < 1 else f"{chance:.0%}"


class Outlook(Frozen):
    """One criterion, for a model exactly as good as the incumbent."""

    criterion: Criterion
    n: int
    effective_n: int
    incumbent: Estimate | None
    """Its own score, rate, percentile or mean cost, with a 95% interval."""
    floor: float | None
    """The detection floor."""
    chance: float
    """Of passing; for an alarm, of staying quiet."""
    needed: int | None
    """Items in all for an 80% chance of passing; None if no number would do."""
    rough: bool
    """Weights, clusters or fractional scores make it a guide only."""
    obstacle: str | None
    """Why no limit would pass."""
    cap: CostCap | None
    """For a cost limit: the most that one request is taken to cost."""
    demands_better: bool
    """It must be shown, and the incumbent's own result does not clear it."""
    phi: float | None = None
    """The correlation between the two models' results, where the criterion rests on it."""
    discordance: float | None = None
    measured: bool = False
    """Whether `discordance` and `phi` come from a pilot or a judged run."""

    @property
    def must_pass(self) -> bool:
        return self.criterion.in_gate and not self.criterion.alarm_only

    @property
    def more(self) -> int | None:
        """Items to add for an 80% chance; None if no number would do."""
        if self.chance >= POWER and not self.criterion.alarm_only:
            return 0
        return None if self.needed is None else max(0, self.needed - self.n)

    @property
    def most(self) -> float:
        """The most items that it is realistic to add."""
        return MOST_GROWTH * self.n if self.criterion.is_test else math.inf


class Forecast(Frozen):
    """A whole gate, for a model exactly as good as the incumbent."""

    rows: list[Outlook]
    joint: Joint
    chance: float
    """Of a PASS, at one look."""
    fail_chance: float
    n: int
    looks: Looks
    mix: str | None
    paired: bool
    holdout: "Forecast | None"
    """For a re-tuned run, which is judged on the held-out items alone."""
    lets_through: list[str]
    """How a worse model would fare."""
    doubted: bool
    """A doubt about the incumbent bars any pass, which the chances leave out."""
    warnings: tuple[str, ...] = ()
    """What to know before freezing. They hold names from users' files."""

    @cached_property
    def needed(self) -> int | None:
        """Items in all, every slice grown alike, for a `chance` of 80%; None if none would do."""
        growths = np.geomspace(1, MOST_GROWTH, _STEPS)

        def is_enough(step: int) -> bool:
            return self.joint.passing(growths[step]) >= POWER

        # It starts from the smallest, since an alarm can grow louder with more items.
        step = first_whole(is_enough, guess=0, low=0, high=_STEPS - 1, step=32)
        return math.ceil(self.n * growths[step]) if step < _STEPS else None

    @property
    def demanding(self) -> list[Outlook]:
        """The limits that only a better model than the incumbent can be shown to meet."""
        return [row for row in self.rows if row.demands_better]

    @property
    def rarely_passes(self) -> bool:
        return self.chance < RARELY

    @property
    def likely_passes(self) -> bool:
        return self.chance >= POWER

    @property
    def summary(self) -> str:
        said = f"An equally good model passes this gate {in_percent(self.chance)} of the time"
        if self.doubted:
            said += " once the doubts that block a pass are settled"
        if self.likely_passes:
            return f"{said}."
        if self.needed is None:
            return f"{said}, and no realistic sample would make that 80%."
        return f"{said}; 80% takes about {self.needed:,} items, not {self.n:,}."

    @property
    def holdout_summary(self) -> str | None:
        if self.holdout is None:
            return None
        items, chance = text.counted(self.holdout.n, "held-out item"), self.holdout.chance
        return f"A re-tuned run, judged on the {items}, passes {in_percent(chance)} of the time."


def forecast(baseline: Baseline, gate: Gate, pilot: Comparison | None = None) -> Forecast:
    """Return the gate's forecast. The discordance is measured on any `pilot` or judged run."""
    return Forecaster(baseline, pilot).forecast(gate)


class Forecaster:
    """Forecasts for one set of items. Only the first has to tally them."""

    def __init__(self, baseline: Baseline, pilot: Comparison | None = None) -> None:
        self.baseline, self._pilot = baseline, pilot
        self.basis = cache(lambda mix: Basis(baseline, mix, pilot))

    def forecast(self, gate: Gate) -> Forecast:
        """Return the gate's forecast. Raise BadInputError if it names what the items lack."""
        baseline = self.baseline
        share = baseline.size / baseline.scope.len()
        criteria = [on_share(criterion, share) for criterion in expand(gate, baseline)]
        in_gate = [criterion for criterion in criteria if criterion.in_gate]
        basis, alpha = self.basis(gate.mix), error_level(gate, baseline)
        joint = Joint(basis, in_gate, alpha)
        found = Forecast(
            _outlooks(basis, criteria, alpha),
            joint,
            joint.passing(),
            joint.failing(),
            baseline.size,
            gate.looks,
            gate.mix,
            basis.paired,
            holdout=self._on_holdout.forecast(gate) if self._on_holdout else None,
            lets_through=list(_lets_through(basis, in_gate, alpha)),
            doubted=bool(unresolved(baseline.doubts)),
        )
        return replace(found, warnings=tuple(_warnings(found, basis, alpha)))

    @cached_property
    def _on_holdout(self) -> "Forecaster | None":
        if self.baseline.settings.holdout is None or self.baseline.on_holdout:
            return None
        return Forecaster(replace(self.baseline, on_holdout=True), self._pilot)


def _outlooks(basis: Basis, criteria: Sequence[Criterion], alpha: float) -> list[Outlook]:
    """Return an equal model's outlook on each criterion."""
    odds = basis.odds(criteria)
    each, units = chances(odds, alpha), units_needed(odds, alpha)
    # An exact test's power rises in teeth, and the calculators give the size from which it stays
    # at the target. That takes a search for each criterion, so only some get it.
    is_reached = np.isfinite(units) & (odds.alarm == 0)
    for i in np.flatnonzero(is_reached & odds.uses(paired) & (each < POWER))[:DROPS_SEARCHED]:
        units[i] = _searched(n_margin, odds.bar[i], min(1, odds.variance[i]), alpha)
    for i in np.flatnonzero(is_reached & odds.uses(floor))[:FLOORS_SEARCHED]:
        units[i] = _searched(n_floor, odds.bar[i], odds.rate[i], alpha)
    rows = []
    for criterion, chance, needed, has in zip(criteria, each, units, odds.n, strict=True):
        facts = basis.facts_of(criterion)
        if criterion.is_test:
            needed *= facts.n / has if has else math.inf
        row = Outlook(
            criterion,
            facts.n,
            facts.units,
            facts.value,
            facts.floor if criterion.is_test else None,
            float(chance),
            needed=math.ceil(needed - 1e-6) if math.isfinite(needed) else None,
            rough=not facts.plain and criterion.is_test,
            obstacle=basis.obstacle(criterion),
            cap=criterion.assumed_cap(facts),
            demands_better=basis.demands_better(criterion),
        )
        compares = basis.paired and criterion.compares and facts.n
        rows.append(replace(row, **asdict(basis.likeness(criterion))) if compares else row)
    return rows


@lru_cache
def _searched(size_of: Callable[..., Size | None], bar: float, given: float, alpha: float) -> float:
    """Return the size that an exact search gives; infinite if none would do."""
    size = size_of(bar, given, alpha=alpha)
    return size.n if size else math.inf


def _warnings(found: Forecast, basis: Basis, alpha: float) -> Iterator[str]:
    """Yield one sentence for each kind of trouble, however many criteria have it."""
    if not any(row.must_pass and row.criterion.is_test for row in found.rows):
        yield "Nothing in this gate has to be shown, so it cannot be frozen; add a limit."
    if found.demanding:
        yield f"{BETTER_MODEL}."
    if found.rarely_passes:
        chance = in_percent(found.chance)
        yield f"An equally good model would rarely pass this gate: {chance} of the time."
    elif found.holdout and found.holdout.rarely_passes:
        yield f"{found.holdout_summary} An equally good one would rarely pass."
    if basis.baseline.settings.review:
        yield _of_review(basis)
    for doubt in unresolved(basis.baseline.doubts):
        cause = str(doubt).rstrip(".")
        yield f"No model can pass until this doubt is settled or accepted: {cause}."
    in_gate = (row for row in found.rows if row.criterion.in_gate)
    for trouble, rows in grouped(in_gate, lambda row: _cause(row, alpha)).items():
        if trouble:
            names = text.listed((f"“{row.criterion}”" for row in rows), MOST_NAMED)
            yield f"{trouble}: {names}."
    yield from _of_coverage(found, basis)


def _of_review(basis: Basis) -> str:
    """Return how resting on labels changes the chances."""
    if not basis.paired:
        return "Under [review], unpaired runs stay inconclusive."
    if not basis.weights.are_even(basis.baseline.scope):
        return "Under [review], a weighted total stays inconclusive until every pair has a label."
    scored = "" if basis.baseline.rubric.scores else f", and a score of {UNLABELLED_RATE:.0%}"
    return f"The chances suppose one look at every item{scored}; under [review] they are lower."


def _cause(row: Outlook, alpha: float) -> str | None:
    """Return why an equal model would rarely pass a criterion; None if it would often."""
    criterion = row.criterion
    if row.obstacle:
        return text.capital(row.obstacle)
    if row.chance >= RARELY:
        return None
    if criterion.alarm_only:
        return "An equal model would usually show signs of a drop"
    if not criterion.is_test:
        return "The set has fewer items than the gate asks for"
    if criterion.compares and criterion.limit == 0:
        return "A limit of 0 passes only a model that is shown to be better"
    if isinstance(criterion, Floor) and criterion.bar**row.effective_n > alpha / 2:
        return "Even a perfect run cannot show this on so few items"
    if row.demands_better:
        return "The incumbent itself does not clear"
    if row.needed is None:
        return "No number of items would show"
    return "Too few items for an equal model to show"


def _of_coverage(found: Forecast, basis: Basis) -> Iterator[str]:
    """Yield what no criterion covers, and any errors of the incumbent's."""
    baseline, judged = basis.baseline, set()
    for row in found.rows:
        criterion = row.criterion
        if criterion.on_scores:
            judged.add((criterion.slice, criterion.metric))
            if row.n == basis.facts(criterion.measure).n:  # the slice has every scored item
                judged.add((WHOLE, criterion.metric))
    uncovered = {
        "slice": [p.name for p in (WHOLE, *baseline.slicing.judged) if (p, OVERALL) not in judged],
        "requirement": [r for r in baseline.rubric.distinct_parts if (WHOLE, r) not in judged],
    }
    for noun, names in uncovered.items():
        if names:
            yield (
                f"No criterion covers the {noun}{'s' * (len(names) > 1)} "
                f"{text.listed(names, MOST_NAMED)}; a regression there is inconclusive, not a FAIL."
            )
    if errors := int((baseline.incumbent.values("errored") > 0).filter(baseline.scope).sum()):
        yield (
            f"The incumbent ended in an error on {text.counted(errors, 'item')}, which count "
            "against a candidate that has none there; run them again first."
        )


def _lets_through(basis: Basis, criteria: Sequence[Criterion], alpha: float) -> Iterator[str]:
    """Yield a sentence on each way in which a worse model could pass."""
    sound = [c for c in criteria if c.is_test and not basis.obstacle(c)]
    drops = [c for c in sound if c.kind is DROP and c.metric == OVERALL]
    for whole in (c for c in drops if c.slice is WHOLE and c.limit):
        limit, odds = whole.limit, basis.odds([whole])
        (passing,) = chances(_fallen(odds, odds.bar / 2), alpha)
        yield (
            f"A model that is {text.exact_points(limit)} worse passes at most "
            f"{100 * alpha / 2:.3g}% of the time, but one that is {text.exact_points(limit / 2)} "
            f"worse clears that limit {in_percent(passing)} of the time."
        )
        if limit > BREAKAGE:
            yield "A limit this wide catches only breakage."
    if watched := [c for c in drops if c.alarm_only]:
        odds = basis.odds(watched)
        halved, quartered = (chances(_fallen(odds, odds.rate / part), alpha) for part in (2, 4))
        weakest = halved.argmax()
        piece = watched[weakest]
        yield (
            f"A watched slice stops a pass only on signs of a drop. In the weakest, "
            f"{piece.subject} ({text.counted(basis.facts_of(piece).n, 'item')}), losing half of "
            f"the passes goes unseen {in_percent(halved[weakest])} of the time, and a quarter "
            f"{in_percent(quartered[weakest])}."
        )
    whole_set = [c for c in criteria if c.slice is WHOLE and c.is_test and not c.on_scores]
    if allowed := [str(c) for c in whole_set if not c.alarm_only]:
        yield f"Anything within these can pass: {text.listed(allowed)}."
    if harms := [_caught(basis, c) for c in sound if c.alarm_only and c.slice is WHOLE]:
        yield f"Watched only. To be stopped four times in five, it takes {text.listed(harms, 8)}."
    incumbent, limited = basis.baseline.incumbent, {c.metric for c in whole_set}
    if incumbent.records(LATENCY) and MEDIAN not in limited:
        yield "The median latency has no limit, so it can double and still pass."
    if not incumbent.records(COST):
        yield "The incumbent records no cost, so any cost can pass."
    elif COST not in limited:
        yield "The cost has no limit, so it can double and still pass."


def _caught(basis: Basis, criterion: Criterion) -> str:
    """Return the smallest harm on which a watched limit's alarm sounds as often as `POWER`."""
    harms, name = np.arange(1, 100) / 100, criterion.measured_name
    odds = basis.odds([criterion]).take(np.zeros(len(harms), int))
    if isinstance(criterion, MeanRise):
        harms *= 1 + 2 * harms  # up to a rise of 300%
        worse, said = replace(odds, bar=(1 + odds.bar) / (1 + harms) - 1), f"% more {name}"
    elif criterion.compares:
        way = "less" if criterion.on_scores else "more"
        worse, said = _fallen(odds, harms), f" points {way} {name}"
    else:
        worse, said = replace(odds, rate=1 - harms), f"% of items to miss “{criterion}”"
    enough = harms[failing(worse, 2 * ALARM) >= POWER]
    return f"{100 * enough[0]:.0f}{said}" if len(enough) else f"more items, for {name}"


def _fallen(odds: Odds, drops: Floats) -> Odds:
    """Return the odds of a candidate that fails that many more items."""
    return replace(
        odds, handicap=drops, variance=np.minimum(1, odds.variance * (1 - drops) + drops)
    )
