"""Each limit that waits for items, its chance of being settled as the set grows, and the sliders
over what that assumes."""

import math
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from itertools import count

import numpy as np
from scipy import special

from requal_tui.comparison import OVERALL, UNREALISTIC_GROWTH, WHOLE, Comparison
from requal_tui.config import Gate
from requal_tui.frozen import Frozen, asdict, replace
from requal_tui.gate import (
    DROP,
    Criterion,
    Evidence,
    Floor,
    Margin,
    MeanRise,
    Ruling,
    Verdict,
    weigh,
)
from requal_tui.gate.chances import chances, units_needed
from requal_tui.gate.judge import error_level
from requal_tui.planning.forecast.basis import Basis
from requal_tui.planning.forecast.forecast import Forecaster
from requal_tui.planning.sizing.answers import Curve
from requal_tui.planning.sizing.labelling import SliceTotals
from requal_tui.result import Result
from requal_tui.stats.arrays import POWER, Floats, critical_z, floats

POINTS = 48
STOPS = 20
"""A slider goes this far each way."""


class Assumed(Frozen):
    """What a prospect takes to be so. None where the limit has no such thing."""

    limit: float
    truth: float | None = None
    """The candidate's true score, rate or change, in the limit's unit."""
    disagreement: float | None = None


class Prospect(Frozen):
    more: float
    """The items to add for a chance of 80%; past `most` if none would do."""
    heading: Verdict
    """The verdict that they would give."""
    chances: Callable[[Floats], Floats]
    """Of that verdict, for sets of these sizes that are drawn afresh."""


class Waiting(Frozen, eq=False):
    """A limit that is undecided or, before the freeze, yet to be judged."""

    title: str
    criterion: Criterion
    n: int
    more: int | None
    """As its ruling, its row or its forecast has it; None where no realistic number would do."""
    most: float
    """The most items that it is realistic to add."""
    obstacle: str | None
    """Why items are not what it lacks."""
    waived: str
    """Why it bars no pass, if that is so."""
    start: Assumed
    suite: SliceTotals
    supposing: Callable[["Waiting", Assumed], Prospect]

    def prospect(self, assumed: Assumed) -> Prospect:
        """Return its chances. With nothing else assumed than at the `start`, they take `more`."""
        if self.criterion.is_test:
            return self.supposing(self, assumed)
        more = max(0, math.ceil(assumed.limit) - self.n)
        return Prospect(more, Verdict.PASS, lambda sizes: floats(sizes >= assumed.limit))

    def spending(self, more: int) -> tuple[int, float | None]:
        """Return the calls on both models for so many items, and their cost if that is known."""
        return self.suite.spending(self.criterion.slice, more)


def _gain(waiting: Waiting, assumed: Assumed) -> float:
    """Return how much higher the share of passes is taken to be than at the start."""
    shift = (assumed.truth or 0) - (waiting.start.truth or 0)
    return shift if waiting.criterion.on_scores else -shift


def _is_on_a_share(criterion: Criterion) -> bool:
    """Return whether its limit and its estimate are both shares, which a percentile's are not."""
    return type(criterion) in (Floor, Margin)


def waiting_after(result: Result) -> list[Waiting]:
    """Return the undecided limits, gravest first. With no gate: the overall change, then the
    slices'. A change is told from noise when it is shown to be on one side of a limit of 0."""
    comparison, suite = result.comparison, SliceTotals(result.comparison)
    if result.gate:
        return [
            _judged(comparison, suite, ruling, str(ruling.criterion), result.alpha)
            for ruling in result.unsettled
            if ruling.verdict is Verdict.INCONCLUSIVE and not ruling.criterion.is_built_in
        ]
    parts = [r for r in comparison.rows if r.requirement == OVERALL and r.slice is not WHOLE]
    rows = [row for row in (result.total, *parts) if row and row.settling]
    limits = [Margin(row.slice.key, DROP, slice=row.slice, keys=(DROP.key,)) for row in rows]
    evidence = weigh(limits, comparison.on_mix, comparison.baseline.slicing, comparison.alpha)
    found, family = [], max(1, sum(row.n > 0 for row in parts))
    for row, (limit, seen) in zip(rows, evidence.items(), strict=True):
        ruling = Ruling(limit, Verdict.INCONCLUSIVE, seen, settling=row.settling)
        title, alpha = f"the change in {row.slice.name}", comparison.alpha / family
        if row.slice is WHOLE:
            title, alpha = "the overall change", comparison.alpha
        found.append(_judged(comparison, suite, ruling, title, alpha))
    return found


def _judged(
    on: Comparison, suite: SliceTotals, ruling: Ruling, title: str, alpha: float
) -> Waiting:
    """Return an undecided ruling as a limit that waits, starting from what was seen."""
    criterion, seen = ruling.criterion, ruling.evidence
    start, settling = Assumed(criterion.limit), ruling.settling if seen.n else None
    if seen.estimate and _is_on_a_share(criterion):
        truth = seen.estimate.value
        group = on.baseline.slicing.groups[criterion.slice]
        is_paired = criterion.compares and on.paired
        has_pairs = is_paired and criterion.measure.tally(on.on_mix).plain[group]
        start = Assumed(criterion.limit, truth, seen.variance + truth**2 if has_pairs else None)
    waived = "signed" if ruling.accepted else "watched"
    return Waiting(
        title,
        criterion,
        seen.n,
        more=settling.more if settling else None,
        most=(UNREALISTIC_GROWTH - 1) * max(seen.n, on.baseline.size)
        if criterion.is_test
        else math.inf,
        obstacle=None if settling else ruling.reason or "it has no estimate",
        waived=waived if ruling.waived else "",
        start=start,
        suite=suite,
        supposing=partial(_after_a_verdict, on, ruling, alpha),
    )


def _after_a_verdict(
    on: Comparison, ruling: Ruling, alpha: float, waiting: Waiting, assumed: Assumed
) -> Prospect:
    """Return the prospect by the normal approximation that gave the ruling its number."""
    criterion, found, n = replace(ruling.criterion, limit=assumed.limit), ruling.evidence, waiting.n
    if assumed != waiting.start:
        found = _supposed(on, ruling, assumed, _gain(waiting, assumed), alpha)
    needed = n * criterion.units_to_settle(found, alpha, ruling.family) / max(1, found.effective_n)
    if waiting.more and assumed == waiting.start:
        needed = n + waiting.more
    passing = found.clearance > 0
    z = critical_z(alpha if passing else alpha / ruling.family)

    def chances_at(sizes: Floats) -> Floats:
        if not 1e-12 < found.variance < math.inf:
            return floats(sizes >= needed)
        # The formula of `n_to_settle`, solved for the power.
        edge = z * math.sqrt(criterion.variance_at_limit(found) / found.variance)
        reach = (edge + special.ndtri(POWER)) * np.sqrt(sizes / max(1, needed))
        return floats(special.ndtr(reach - edge + 1e-12))

    return Prospect(
        max(0, np.ceil(needed - n)), Verdict.PASS if passing else Verdict.FAIL, chances_at
    )


def _supposed(
    on: Comparison, ruling: Ruling, assumed: Assumed, gain: float, alpha: float
) -> Evidence:
    """Return the evidence that these items would give, had they come out just as is assumed."""
    criterion, seen = replace(ruling.criterion, limit=assumed.limit), ruling.evidence
    bar, squared_z, slicing = ruling.criterion.bar, critical_z(alpha) ** 2, on.baseline.slicing
    if isinstance(criterion, MeanRise):
        # Weighing it again would be slow. Its spread grows about as the ratio that is allowed.
        usual = on.on_mix.moments(criterion.metric).mean_old[slicing.groups[criterion.slice]]
        clearance = seen.clearance + (criterion.bar - bar) * usual
        variance = seen.variance * (1 + criterion.bar) / (1 + bar)
        fewest = 0.0
        if seen.cap and clearance > 0:  # the n at which cap × z² / n and the noise fill it
            noise = special.ndtri(POWER) * math.sqrt(variance)
            fewest = np.roots([clearance, -noise, -squared_z * seen.cap.amount]).max() ** 2
        return replace(seen, clearance=clearance, variance=variance, fewest_to_pass=fewest)
    if assumed.truth is None:  # a percentile, whose limit decides which requests pass
        return weigh([criterion], on.on_mix, slicing, alpha)[criterion]
    slack = criterion.bar - bar if criterion.compares else bar - criterion.bar
    clearance, variance, truth = seen.clearance + slack + gain, seen.variance, assumed.truth
    if assumed.disagreement is not None:
        variance = max(assumed.disagreement, abs(truth)) - truth**2
    elif gain and not criterion.compares:
        before, after = (p * (1 - p) for p in (bar + seen.clearance, criterion.bar + clearance))
        variance = variance * after / before if before > 1e-12 else after
    worst = 1 - criterion.bar if criterion.compares else criterion.bar
    return replace(
        seen,
        clearance=clearance,
        variance=max(0, variance),
        headroom=seen.headroom + slack,
        fewest_to_pass=squared_z * worst / max(clearance, 1e-12),
    )


def waiting_before(forecaster: Forecaster, gate: Gate) -> list[Waiting]:
    """Return the limits that a draft must pass, from the one that an equal model passes least."""
    baseline, found = forecaster.baseline, []
    supposing = partial(_before_a_verdict, forecaster.basis(gate.mix), error_level(gate, baseline))
    suite, rows = SliceTotals(baseline), (r for r in forecaster.forecast(gate).rows if r.must_pass)
    for row in sorted(rows, key=lambda row: row.chance):
        criterion, start = row.criterion, Assumed(row.criterion.limit)
        if _is_on_a_share(criterion) and criterion.compares:
            start = Assumed(criterion.limit, 0.0, None if row.rough else row.discordance)
        elif _is_on_a_share(criterion) and row.incumbent:
            start = Assumed(criterion.limit, row.incumbent.value)
        obstacle = row.obstacle or (None if row.n else "it has no items")
        found.append(
            Waiting(
                str(criterion),
                criterion,
                row.n,
                row.more,
                row.most,
                obstacle,
                "",
                start,
                suite,
                supposing,
            )
        )
    return found


def _before_a_verdict(basis: Basis, alpha: float, waiting: Waiting, assumed: Assumed) -> Prospect:
    """Return the prospect by the forecast's own formulas."""
    odds = basis.odds([replace(waiting.criterion, limit=assumed.limit)])
    gain, n = floats([_gain(waiting, assumed)]), waiting.n
    if waiting.criterion.compares:
        odds = replace(odds, handicap=-gain)
    else:
        odds = replace(odds, rate=np.clip(odds.rate + gain, 0, 1))
    if assumed.disagreement is not None:
        odds = replace(odds, variance=np.maximum(assumed.disagreement, abs(gain)))

    def chances_at(sizes: Floats) -> Floats:
        each = odds.take(np.zeros(len(sizes), int))
        return chances(replace(each, n=np.floor(sizes * each.n / n + 1e-6)), alpha)

    more = waiting.more if assumed == waiting.start else None
    if more is None:
        more = max(0, np.ceil(units_needed(odds, alpha)[0] * n / odds.n[0]) - n)
    return Prospect(more, Verdict.PASS, chances_at)


class Tried(Frozen):
    """A limit under some assumptions, with some items added."""

    waiting: Waiting
    assumed: Assumed
    needed: int | None
    """The items to add for a chance of 80%; None where no realistic number would do."""
    heading: Verdict
    added: int
    chance: float
    cost: float | None
    curve: Curve
    stops: dict[str, list[float]]
    """The values of `added`, and of each field of `assumed` that applies, in rising order."""

    @property
    def values(self) -> dict[str, float]:
        return {k: self.added if k == "added" else getattr(self.assumed, k) for k in self.stops}

    def beside(self, name: str, step: int) -> float:
        """Return the next stop above (1) or below (-1) a slider's value."""
        here = self.values[name]
        further = (each for each in self.stops[name][::step] if (each - here) * step > 0)
        return next(further, here)


def tried(waiting: Waiting, assumed: Assumed, added: int | None = None) -> Tried:
    """Return a limit's curve. By default the items added are those that it needs, or the most."""
    prospect, n = _prospect(waiting, assumed), waiting.n
    is_hopeless = assumed == waiting.start and waiting.more is None
    needed = None if is_hopeless or prospect.more > waiting.most else int(prospect.more)
    if added is None:
        added = int(waiting.most) if needed is None else needed
    # The axis holds still while it can, so that the curve is seen to move.
    last, widest = 2 * (n + int(min(waiting.more or n, waiting.most))), n + max(added, needed or 0)
    while last > 8 * widest:
        last //= 2
    while last < widest:
        last *= 2
    last = int(min(last, n + waiting.most))
    sizes = np.unique(np.ceil(np.linspace(0, last, POINTS + 1)[1:]))
    *chances, chance = prospect.chances(np.append(sizes, n + added)).tolist()
    curve = Curve(None if needed is None else n + needed, tuple(sizes.tolist()), tuple(chances))
    items = {*range(0, last - n + 1, _round_step((last - n) / STOPS)), added, needed or 0}
    stops = {"added": sorted(items), **_stops(waiting)}
    _, cost = waiting.spending(added)
    return Tried(waiting, assumed, needed, prospect.heading, added, chance, cost, curve, stops)


_prospect = lru_cache(Waiting.prospect)


def _round_step(least: float) -> int:
    """Return the first of 1, 2, 5, 10, 20 and so on that is at least so much."""
    steps: Iterator[int] = (each * 10**power for power in count() for each in (1, 2, 5))
    return next(step for step in steps if step >= least)


def _stops(waiting: Waiting) -> dict[str, list[float]]:
    """Return the stops of each field of `Assumed` that applies: the round values nearest to its
    start."""
    criterion = waiting.criterion
    limits = truths = criterion.round_limits
    if criterion.compares:
        limits = [0, *limits]
        truths = [*limits, *(-each for each in truths)]
    elif criterion.on_scores:
        limits = truths = [round(1 - each, 3) for each in limits]
    rounds = {"limit": limits, "truth": truths, "disagreement": criterion.round_limits}
    stops = {}
    for name, start in asdict(waiting.start).items():
        if start is not None:  # with none that would look the same as it
            values = sorted({start, *(v for v in rounds[name] if abs(v - start) > 0.0005)})
            place = values.index(start)
            stops[name] = values[max(0, place - STOPS) : place + STOPS + 1]
    return stops
