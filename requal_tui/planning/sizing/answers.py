"""The calculators' answers: the items needed, what the items at hand can show and the power curve,
for one question or for each slice of a study."""

import math
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache

from requal_tui import text
from requal_tui.comparison import WHOLE, Baseline, Comparison, Row
from requal_tui.frozen import Frozen, replace
from requal_tui.planning.forecast.basis import FEWEST_TO_MEASURE, is_rerun, run_noise
from requal_tui.planning.limits import format_rules
from requal_tui.planning.sizing.labelling import SliceTotals
from requal_tui.planning.sizing.questions import Ask, SizeQuestion
from requal_tui.stats.arrays import first_whole
from requal_tui.stats.paired import tango
from requal_tui.stats.power import (
    PHI,
    discordance,
    floor_power,
    least_change,
    margin_power,
    mcnemar_power,
    unpaired_margin_power,
    unpaired_power,
    unpaired_width,
)
from requal_tui.stats.rates import wilson
from requal_tui.stats.sizes import Size, n_floor, n_half_width, n_margin, n_paired

CORRELATIONS = (0.8, 0.6, 0.4, 0.2, 0.0)
DISCORDANCES = (0.02, 0.05, 0.1, 0.16, 0.3)


class Reach(Frozen):
    """What so many items can show at the target power; None where they cannot."""

    drop: float | None
    unpaired_drop: float | None
    margin: float | None
    floor: float | None
    score_half_width: float
    change_half_width: float


class SizeAnswer(Frozen):
    question: SizeQuestion
    paired: Size | None = None
    """Items that both models answer."""
    unpaired: int | None = None
    """Items for each model, where each has its own."""
    single: Size | None = None
    """Items for one model's score: to clear the floor, or to have the width."""
    reach: Reach | None = None
    chance: float | None = None
    """The power of the items at hand."""
    notes: tuple[str, ...] = ()


class Curve(Frozen):
    """Power against items or, for a given n, against the drop. A width has half-widths."""

    goal: float | None
    """The x of the answer."""
    x: tuple[float, ...]
    paired: tuple[float, ...]
    unpaired: tuple[float, ...] = ()


class Alternative(Frozen):
    discordance: float
    n: Size | None
    margin: float | None
    """The tightest that an equal model proves, where n is given."""
    chosen: bool


def answer(q: SizeQuestion) -> SizeAnswer:
    """Return the items that a question needs or, for a given n, what they can show."""
    if q.ask is Ask.REACH:
        return SizeAnswer(q, reach=_reach(q, q.n or 0), notes=_notes(q))
    chance = None if q.n is None or q.ask is Ask.WIDTH else _paired_at(q, q.n)
    if q.ask is Ask.FLOOR:
        return SizeAnswer(q, single=needed(q), chance=chance)
    single = n_half_width(q.target, rate=q.baseline, alpha=q.alpha) if q.ask is Ask.WIDTH else None
    return SizeAnswer(q, needed(q), unpaired_needed(q), single, chance=chance, notes=_notes(q))


@lru_cache(maxsize=4096)
def needed(q: SizeQuestion) -> Size | None:
    """Return the pairs or, for a floor, the items; None where no sample would do."""
    if q.ask is Ask.FLOOR:
        return n_floor(q.target, q.baseline, alpha=q.alpha, power=q.power)
    if q.ask is Ask.WIDTH:
        size = n_half_width(q.target, psi=q.spread, alpha=q.alpha)
    elif q.ask is Ask.REACH or q.target > q.baseline:
        return None
    else:
        method = n_paired if q.ask is Ask.DROP else n_margin
        size = method(q.target, q.spread, alpha=q.alpha, power=q.power)
    return Size(size.n, exact=False) if size and q.repeats > 1 else size


def unpaired_needed(q: SizeQuestion) -> int:
    """Return the items for each model, where each has its own."""

    def is_enough(n: int) -> bool:
        found = _unpaired_at(q, n)
        return found <= q.target if q.ask is Ask.WIDTH else found >= q.power

    guess = math.ceil(q.target**-2)
    return first_whole(is_enough, guess=guess, low=1, step=guess)


def _paired_at(q: SizeQuestion, n: int) -> float:
    """Return the power of n paired items or, for a width, their half-width."""
    match q.ask:
        case Ask.MARGIN:
            return float(margin_power(n, q.target, q.spread, q.alpha))
        case Ask.FLOOR:
            return float(floor_power(n, q.target, q.baseline, q.alpha))
        case Ask.DROP:
            return float(mcnemar_power(n, q.target, q.spread, q.alpha))
    each = n * q.spread / 2
    return float(tango(regressed=each, fixed=each, n=n, alpha=q.alpha).high)


def _unpaired_at(q: SizeQuestion, n: int) -> float:
    """Return the power of n items for each model or, for a width, their half-width."""
    if q.ask is Ask.DROP:
        return unpaired_power(n, q.baseline, q.fallen, q.alpha)
    if q.ask is Ask.WIDTH:
        return float(unpaired_width(n, q.baseline, q.alpha))
    return float(unpaired_margin_power(n, q.target, q.baseline, q.alpha))


@lru_cache(maxsize=4096)
def least(q: SizeQuestion, n: int, ask: Ask, *, paired: bool = True) -> float | None:
    """Return the smallest drop, margin or distance to a floor at which n items have the power."""
    power_at = _paired_at if paired else _unpaired_at

    def is_found(change: float) -> bool:
        target = max(0.0, q.baseline - change) if ask is Ask.FLOOR else change
        return power_at(replace(q, ask=ask, target=target), n) >= q.power

    if not n:
        return None
    guess = 2.8 * math.sqrt(replace(q, target=0).discordance / n) + 2 / n
    return least_change(is_found, guess=guess, most=min(q.baseline, 0.999))


def _reach(q: SizeQuestion, n: int) -> Reach:
    """Return what n items can show."""
    low, high = wilson(k=n * q.baseline, n=n, alpha=q.alpha)
    below = least(q, n, Ask.FLOOR)
    return Reach(
        least(q, n, Ask.DROP),
        least(q, n, Ask.DROP, paired=False),
        least(q, n, Ask.MARGIN),
        floor=None if below is None else round(q.baseline - below, 12) or None,
        score_half_width=float(high - low) / 2,
        change_half_width=_paired_at(q, n),
    )


def _notes(q: SizeQuestion) -> tuple[str, ...]:
    """Return any warning on the disagreement that the answer rests on."""
    if q.measured is not None and q.measured < q.drop and not q.overruled:
        seen = text.percent(q.measured)
        return (f"The {seen} measured is less than the drop, so the disagreement is assumed.",)
    unrelated = discordance(q.baseline, q.fallen, 0)
    if q.ask is not Ask.REACH and q.discordance > unrelated + 1e-9:
        share = text.percent(unrelated)
        return (f"Even unrelated models disagree on only {share}, so pairing saves nothing.",)
    return ()


def curve(found: SizeAnswer, points: int = 48, pause: Callable[[], object] = lambda: None) -> Curve:
    """Return the answer's curve. `pause` is called before each point, and may raise to cancel."""
    q, parts = found.question, [step / points for step in range(1, points + 1)]
    if found.reach:
        goal = found.reach.drop
        last = min(q.baseline, 1.5 * max(goal or 1, found.reach.unpaired_drop or 0))
        cases = {last * p: (replace(q, ask=Ask.DROP, target=last * p), q.n or 1) for p in parts}
    else:
        size = found.paired or found.single
        goal = size.n if size else 1
        last = max(2 * goal, 1.15 * min(found.unpaired or 0, 4 * goal))
        cases = {n: (q, n) for n in (max(1, round(last * p)) for p in parts)}
    paired = []
    for case in cases.values():
        pause()
        paired.append(_paired_at(*case))
    unpaired = (_unpaired_at(*case) for case in cases.values() if q.ask is not Ask.FLOOR)
    return Curve(goal, tuple(cases), tuple(paired), tuple(unpaired))


def what_ifs(q: SizeQuestion) -> Iterator[Alternative]:
    """Yield the answer at other discordances that these scores allow, and at its own."""
    if q.ask is Ask.FLOOR:
        return
    own = q.discordance
    others = {round(discordance(q.baseline, q.fallen, phi), 3) for phi in CORRELATIONS}
    if len(others) == 1:
        others = set(DISCORDANCES)
    kept = (psi for psi in others if psi >= q.drop and abs(psi - own) > 0.001)
    for psi in sorted([own, *sorted(kept, key=lambda psi: abs(psi - own))[:4]]):
        asked = q if psi == own else replace(q, given=psi)
        margin = least(asked, q.n or 1, Ask.MARGIN) if q.ask is Ask.REACH else None
        yield Alternative(psi, needed(asked), margin, psi == own)


class Start(Frozen):
    """What a study knows of one slice and requirement, for a question to start from."""

    row: Row
    """The incumbent's."""
    defaults: SizeQuestion
    """Its score, and the disagreement that was measured on it."""
    paired: bool
    cost: float | None
    """Of one item on both models."""
    traffic_share: float | None
    """Of the study's first mix."""
    repeats: int
    """The incumbent's usual runs of an item."""

    def put(self, question: SizeQuestion) -> SizeQuestion:
        """Return the question as it applies to this slice."""
        own = self.defaults
        return replace(question, baseline=own.baseline, measured=own.measured, rerun=own.rerun)

    def drop_found(self, question: SizeQuestion) -> float | None:
        """Return the smallest drop that the slice's own items find, at the question's power."""
        return least(self.put(question), self.row.effective_n, Ask.DROP, paired=self.paired)


class Need(Frozen):
    start: Start
    question: SizeQuestion
    needs: Size | None
    """None where no sample would do, and where the question is what the items can show."""

    @property
    def more(self) -> int | None:
        """In independent items of equal weight."""
        return None if self.needs is None else max(0, self.needs.n - self.start.row.effective_n)


def starts_of(
    baseline: Baseline,
    requirement: str,
    seen: Comparison | None = None,
    counted: Mapping[str, float] | None = None,
) -> list[Start]:
    """Return a start for the whole set, and for each slice that the requirement applies to.

    Disagreement is measured on `seen`, a judged run or a pilot. Shares of the traffic that were
    `counted`, by the slice's key, take the place of those of the mix.
    """
    pairs = {row.slice: row for row in seen.rows if row.requirement == requirement} if seen else {}
    suite = SliceTotals(seen if seen and seen.baseline.items is baseline.items else baseline)
    shares = {WHOLE: 1.0}
    if weighted := suite.under(next(iter(baseline.settings.mixes), None)):
        shares |= zip(baseline.slicing.slices, weighted[0].tolist(), strict=True)
    reruns = run_noise(baseline.slicing, baseline.incumbent, requirement)
    if seen:  # where both models have repeats, the mean of the two
        new = run_noise(seen.baseline.slicing, seen.new, requirement)
        reruns |= {piece: (reruns.get(piece, noise) + noise) / 2 for piece, noise in new.items()}
    counts = baseline.incumbent.values("requests")
    repeats = int(counts.filter(counts > 0).mode().sort()[0])
    paired, starts = not baseline.settings.reading.unpaired, []
    phi = PHI if paired and requirement not in format_rules(baseline) else 0
    for row in baseline.rows:
        if row.requirement != requirement or row.incumbent is None:
            continue
        known = SizeQuestion(baseline=row.incumbent.rate, phi=phi, rerun=reruns.get(row.slice))
        both = pairs.get(row.slice)
        if seen and both and both.pairs and both.n >= FEWEST_TO_MEASURE:
            differ = both.pairs.regressed + both.pairs.fixed
            if not is_rerun(seen):
                on = f"{differ:,} of {text.counted(both.n, 'pair')}"
                known = replace(known, measured=differ / both.n, measured_on=on)
            elif known.rerun is None:
                known = replace(known, rerun=differ / both.n)
        share = (counted or {}).get(row.slice.key, shares.get(row.slice))
        starts.append(Start(row, known, paired, suite.cost(row.slice), share, repeats))
    return starts


def need_of(question: SizeQuestion, start: Start) -> Need:
    """Return what the question needs of one slice."""
    asked = start.put(question)
    size = needed(asked)
    if size and not start.paired and asked.ask is not Ask.FLOOR:
        size = Size(unpaired_needed(asked), exact=False)
    return Need(start, asked, size and Size(size.n, size.exact and start.row.plain))
