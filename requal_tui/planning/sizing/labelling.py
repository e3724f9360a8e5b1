"""The items to add to each slice, and what running them on both models would cost."""

import math
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from requal_tui import text
from requal_tui.comparison import (
    COST,
    OUTPUT_TOKENS,
    OVERALL,
    WHOLE,
    Baseline,
    Comparison,
    Slice,
    is_realistic,
    price_of,
    token_cost,
)
from requal_tui.config import CANDIDATE, INCUMBENT
from requal_tui.frozen import Frozen, replace
from requal_tui.gate import REGRESSION, BuiltIn, Criterion, Evidence, Ruling, Verdict
from requal_tui.grouping import grouped
from requal_tui.result import Result
from requal_tui.stats.arrays import Floats, divide, floats

if TYPE_CHECKING:  # `compare` loads this module for its advice, and needs no forecast
    from requal_tui.planning.forecast.forecast import Forecast

TOTAL_CHANGE = BuiltIn(REGRESSION)
"""Stands for the overall score's change, where no limit is set on it."""


class Addition(Frozen):
    slice: Slice
    """`WHOLE` only where the study has no slices."""
    n: int
    more: int
    criterion: Criterion | None
    """The one that asks for the most; None where nothing is to be added."""
    calls: int
    """On both models, with the incumbent's repeats."""
    cost: float | None
    to_draw: int
    """The random items that hold `more` of the right kind. See `LabellingPlan.only`."""


class LabellingPlan(Frozen):
    additions: Sequence[Addition]
    """One for each slice. An item is in a slice of every axis, so axes do not add up."""
    cost_basis: str | None
    """Where the costs come from; None if the runs have neither costs nor priced tokens."""
    only: Sequence[str]
    """Requirements that apply to part of a slice. Only items that they apply to count."""
    currency: str | None
    hopeless: Sequence[Criterion] = ()
    """Criteria that no realistic number of items would settle."""
    no_data: Sequence[Criterion] = ()
    """Criteria on something that the runs do not record."""
    on_labels: Sequence[str] = ()
    """For each open criterion that rests on people's labels, a sentence on what it needs."""

    def on_axis(self) -> list[Addition]:
        """Return the additions of the axis that asks for the most items."""
        axes = grouped(self.additions, lambda addition: addition.slice.axis)
        return max(axes.values(), key=lambda own: sum(addition.more for addition in own))

    @property
    def items(self) -> int:
        return sum(addition.more for addition in self.on_axis())

    @property
    def calls(self) -> int:
        return sum(addition.calls for addition in self.on_axis())

    @property
    def cost(self) -> float | None:
        return sum(a.cost or 0 for a in self.on_axis()) if self.cost_basis else None

    @property
    def sentences(self) -> list[str]:
        said = []
        if self.items:
            amount = text.money(self.cost, self.currency)
            cost = f", about {amount} {self.cost_basis}" if self.cost_basis else ""
            calls = text.counted(self.calls, "call")
            said = [f"Add {text.counted(self.items, 'item')}: {calls} on both models{cost}."]
        elif self.on_labels:
            said = ["The overall score rests on labels; each criterion says what it needs."]
        if self.only:
            said.append(f"Choose items that are checked for {text.listed(self.only)}.")
        if self.hopeless:
            said.append(f"No realistic number of items would settle {_named(self.hopeless)}.")
        if self.no_data:
            names = _named(self.no_data)
            said.append(f"The runs have no data for {names}: record it, or remove the limit.")
        return said or ["There is nothing to gain from more items."]


def _named(criteria: Iterable[Criterion]) -> str:
    return text.listed(["the overall change" if c is TOTAL_CHANGE else f"“{c}”" for c in criteria])


class SliceTotals:
    """What each slice of a set holds, and what one more item in it would take."""

    def __init__(self, on: Comparison | Baseline) -> None:
        self.baseline = baseline = on if isinstance(on, Baseline) else on.baseline
        self._groups, incumbent = baseline.slicing.groups, baseline.incumbent
        self._sums = baseline.slicing.sums
        requests = incumbent.values("requests")
        self.sizes = self._sums(requests > 0)
        self._repeats = np.fmax(1, divide(self._sums(requests), self.sizes))
        if isinstance(on, Baseline):
            costs, basis = _at_candidate_price(on), "each model's price and the incumbent's tokens"
        else:
            costs, basis = on.new.values(COST), "each model's cost per request"
        old, new = self._means(incumbent.values(COST)), self._means(costs)
        self._costs = old + new
        if math.isnan(self._costs[0]):
            self._costs, basis = 2 * np.fmax(old, new), "one model's cost per request"
        self.cost_basis = None if self.cost(WHOLE) is None else f"at {basis}"

    def _means(self, values: pl.Series) -> Floats:
        """Return each slice's mean. One with no values has the whole set's."""
        means = divide(self._sums(values), self._sums(values.is_not_null()))
        return np.nan_to_num(means, nan=means[0])

    def cost(self, piece: Slice) -> float | None:
        """Return the cost of one call on each model, if that is known."""
        cost = float(self._costs[self._groups.get(piece, 0)])
        return None if math.isnan(cost) else cost

    def spending(self, piece: Slice, more: int) -> tuple[int, float | None]:
        """Return the calls on both models for so many more items, and any known cost."""
        calls, cost = round(2 * more * self._repeats[self._groups.get(piece, 0)]), self.cost(piece)
        return calls, cost and cost * calls / 2

    def applying(self, criterion: Criterion) -> Floats:
        """Return the items in each slice that the criterion's requirement applies to."""
        if criterion.metric == OVERALL or not criterion.on_scores:
            return self.sizes
        return self._sums(criterion.measure.values(self.baseline.incumbent).is_not_null())

    def under(self, mix: str | None) -> tuple[Floats, Floats] | None:
        """Return each slice's share of a mix's traffic, and its effective size under the weights.

        Return None if there is no such mix, or the items cannot stand for it.
        """
        weights = self.baseline.mix(mix if mix in self.baseline.settings.mixes else None)
        if weights.values is None or weights.problem:
            return None
        mass = self._sums(weights.values)
        held = divide(mass * mass, self._sums(weights.values**2))
        return (mass / mass[0]).round(9), np.nan_to_num(held)


def _at_candidate_price(baseline: Baseline) -> pl.Series:
    """Return each item's cost, with the incumbent's tokens at the candidate's price. If no price is
    named for it, that is the only other one."""
    prices, incumbent = baseline.settings.prices, baseline.incumbent
    frame, own = incumbent.run.frame, price_of(incumbent.run.model, INCUMBENT, prices)
    others = [price for price in prices.values() if price is not own]
    price = price_of(None, CANDIDATE, prices) or (others[0] if len(others) == 1 else None)
    if price is None or not {"input_tokens", OUTPUT_TOKENS} <= set(frame.columns):
        return incumbent.values(COST).clear(incumbent.items)
    costs = frame.select(token_cost(price)).to_series()
    return incumbent.mean_of(incumbent.requests, costs.gather(incumbent.requests["row"]))


class _Need(Frozen):
    criterion: Criterion
    n: int
    more: int
    """Items that the criterion applies to, as `n` is."""


def plan_before(baseline: Baseline, found: "Forecast") -> LabellingPlan:
    """Return the items that give an equal model an 80% chance on each criterion."""
    needs, hopeless, no_data = [], [], []
    for row in (row for row in found.rows if row.must_pass):
        if not row.n:
            no_data.append(row.criterion)
        elif row.more is None or row.more > row.most:
            hopeless.append(row.criterion)
        else:
            needs.append(_Need(row.criterion, row.n, row.more))
    plan = _plan(SliceTotals(baseline), found.mix, needs, judged=False)
    return replace(plan, hopeless=hopeless, no_data=no_data)


def plan_after(result: Result) -> LabellingPlan:
    """Return the items that would settle a result. Every view takes its number from here.

    They settle the criteria that hold the gate open or, with no gate, the overall change. The
    total is that of the criterion that asks for the most, unless slices together ask for more. It
    stays within ten times the suite: the criteria that ask for more are left `hopeless`.
    """
    comparison = result.comparison
    needs, hopeless, no_data, on_labels = [], [], [], []
    for ruling in _open_rulings(result):
        criterion, n, settling = ruling.criterion, ruling.evidence.n, ruling.settling
        if result.settings.review and criterion.on_overall:
            on_labels.append(f"“{criterion}”: {ruling.way_out or ruling.cause}.")
        elif not n:
            no_data.append(criterion)
        elif settling and settling.more:
            needs.append(_Need(criterion, n, settling.more))
        elif settling:
            hopeless.append(criterion)
    needs.sort(key=lambda need: (need.criterion.is_statistical, need.more))
    suite = SliceTotals(comparison)

    def of_cheapest(count: int) -> LabellingPlan:
        return _plan(suite, comparison.weights.name, needs[:count], judged=True)

    def is_too_many(count: int) -> bool:
        return not is_realistic(of_cheapest(count).items, comparison.baseline.size)

    # A limit on the number of items is always planned for.
    counts = sum(not need.criterion.is_statistical for need in needs)
    kept = bisect_left(range(len(needs) + 1), True, lo=counts + 1, key=is_too_many) - 1
    hopeless += (need.criterion for need in needs[kept:])
    return replace(of_cheapest(kept), hopeless=hopeless, on_labels=on_labels, no_data=no_data)


def _open_rulings(result: Result) -> Iterable[Ruling]:
    """Yield those on the limits that hold the gate open or, with no gate, one on the change."""
    rulings, total = [ruling for ruling in result.rulings if ruling.holds_open], result.total
    yield from (ruling for ruling in rulings if not ruling.criterion.is_built_in)
    if total and total.settling and not result.gate:
        may_have_fallen = total.change < 0 and any(r.criterion.name == REGRESSION for r in rulings)
        if may_have_fallen or not result.judgement:
            yield Ruling(
                TOTAL_CHANGE, Verdict.INCONCLUSIVE, Evidence(total.n), settling=total.settling
            )


def _plan(
    suite: SliceTotals, mix: str | None, needs: Sequence[_Need], *, judged: bool
) -> LabellingPlan:
    """Return the items to add to each slice, so that every need is met.

    Before a judgement, a weighted whole gets only the items that it needs once they are well
    placed. After one it gets all that its ruling asks for, so that the two agree.
    """
    baseline, sizes, slicing = suite.baseline, suite.sizes, suite.baseline.slicing
    is_one_set = not (baseline.on_holdout or baseline.settings.reading.unpaired)
    weighted = suite.under(mix) if is_one_set else None
    pieces = {piece: slicing.groups[piece] for piece in slicing.judged or [WHOLE]}
    axes = grouped(pieces.values(), lambda group: slicing.slices[group].axis).values()
    counts, to_draw = np.zeros((2, len(sizes)))
    askers: dict[int, Criterion] = {}
    only: dict[str, None] = {}
    # The narrowest go first, since their items count towards the wider.
    for need in sorted(needs, key=lambda need: (need.n, -need.more)):
        criterion, before = need.criterion, counts.copy()
        applies = suite.applying(criterion)
        if criterion.slice is not WHOLE:
            group = slicing.groups.get(criterion.slice, 0)
            counts[group] = max(counts[group], need.more)
        elif weighted and criterion.is_statistical:
            # Items do the most where they are scarce beside the traffic.
            traffic, held = weighted
            due = traffic * held[0] * (1 + need.more / need.n)
            short = np.maximum(0, due - held) * (applies > 0)
            for axis in axes:
                shares = _shared_out(need.more, short[axis]) if judged else np.ceil(short[axis])
                counts[axis] = np.maximum(counts[axis], shares)
        else:
            for axis in axes:
                has = counts[axis] * (applies[axis] > 0)
                short = np.maximum(0, _shared_out(need.more, applies[axis]) - has)
                counts[axis] += _shared_out(max(0, need.more - has.sum()), short)
        for group in np.flatnonzero(counts > before).tolist():
            askers[group] = criterion
            if 0 < applies[group] < sizes[group]:
                only[criterion.metric] = None
                to_draw[group] = max(to_draw[group], counts[group] * sizes[group] / applies[group])
    additions = []
    for piece, group in pieces.items():
        n, more = int(sizes[group]), int(counts[group])
        drawn, spent = max(more, math.ceil(to_draw[group])), suite.spending(piece, more)
        additions.append(Addition(piece, n, more, askers.get(group), *spent, drawn))
    return LabellingPlan(additions, suite.cost_basis, list(only), baseline.settings.currency)


def _shared_out(total: float, weights: Floats) -> Floats:
    """Return whole numbers in proportion to the weights, which add up to `total` exactly."""
    ends = total * weights.cumsum() / (weights.sum() or 1)
    return floats(np.diff(np.round(ends), prepend=0))
