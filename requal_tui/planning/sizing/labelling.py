"""The items to add to each slice, and what running them on both models would cost."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from itertools import product

import numpy as np
import polars as pl

from requal_tui import text
from requal_tui.comparison.baseline import Baseline
from requal_tui.comparison.results import WHOLE, Slice
from requal_tui.comparison.rows.scores import UNREALISTIC_GROWTH
from requal_tui.comparison.rows.tally import Cut
from requal_tui.comparison.scores.outcomes import Outcomes
from requal_tui.comparison.scores.requests import COST, OUTPUT_TOKENS, price_of, token_cost
from requal_tui.comparison.slices.weights import SIDE
from requal_tui.config.settings import CANDIDATE, INCUMBENT
from requal_tui.gate.criterion import Criterion
from requal_tui.planning.forecast.results import Forecast
from requal_tui.result import Result
from requal_tui.stats.arrays import Floats, divide


@dataclass(frozen=True, slots=True)
class Addition:
    slice: Slice
    """`WHOLE` only where the study has no slices."""
    n: int
    more: int
    criterion: Criterion | None
    """The one that asks for the most; None where nothing is to be added."""
    calls: int
    """On both models, with the incumbent's repeats."""
    cost: float | None


@dataclass(frozen=True, slots=True)
class LabellingPlan:
    additions: tuple[Addition, ...]
    """One for each slice. An item is in a slice of every axis, so axes do not add up."""
    hopeless: tuple[Criterion, ...]
    """Criteria that no realistic number of items would settle."""
    cost_basis: str | None
    """Where the costs come from; None if the runs have neither costs nor priced tokens."""
    reviewed: bool = False
    """Criteria that rest on people's labels are open too, and are left out."""

    def on_axis(self, axis: str | None = None) -> tuple[Addition, ...]:
        """The additions of one axis; by default, of the one that asks for the most items."""
        totals: dict[str, int] = {}
        for addition in self.additions:
            totals[addition.slice.axis] = totals.get(addition.slice.axis, 0) + addition.more
        axis = max(totals, key=totals.__getitem__) if axis is None else axis
        return tuple(addition for addition in self.additions if addition.slice.axis == axis)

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
        said = ["There is nothing to gain from more items."]
        if self.reviewed:
            said = ["The overall score rests on labels; each criterion says what it needs."]
        if self.items:
            cost = f", about {text.money(self.cost)} {self.cost_basis}" if self.cost_basis else ""
            calls = text.counted(self.calls, "call")
            said = [f"Add {text.counted(self.items, 'item')}: {calls} on both models{cost}."]
        if self.hopeless:
            names = text.listed([f"“{criterion}”" for criterion in self.hopeless])
            said.append(f"No realistic number of items would settle {names}.")
        return said


_Need = tuple[Criterion, int, int | None]
"""A criterion, the items that it has, and those that it lacks."""


def plan_before(baseline: Baseline, found: Forecast) -> LabellingPlan:
    """The items that give an equal model an 80% chance on each criterion."""
    needs = [(row.criterion, row.n, row.more) for row in found.rows if row.must_pass]
    cut = baseline.cut()
    old = cost_per_item(cut, baseline.incumbent)
    new = at_candidate_price(baseline, cut)
    plan = partial(_plan, baseline, found.mix, needs)
    if new is None:
        return plan(2 * old, "at the incumbent's cost per request")
    return plan(old + new, "at each model's price and the incumbent's tokens")


def plan_after(result: Result) -> LabellingPlan:
    """The items that would settle each criterion that holds the gate open."""
    comparison = result.comparison
    rulings = result.judgement.rulings if result.judgement else ()
    still_open = [r for r in rulings if r.holds_open and not r.criterion.is_built_in]
    needs = [
        (ruling.criterion, ruling.evidence.n, ruling.settling.more if ruling.settling else None)
        for ruling in still_open
        if not (result.settings.review and ruling.criterion.on_overall)
    ]
    cut = comparison.baseline.cut()
    old, new = (cost_per_item(cut, side) for side in (comparison.old, comparison.new))
    mix = result.judgement.weighting if result.judgement else None
    plan = partial(_plan, comparison.baseline, mix, needs)
    if math.isnan(old[0] + new[0]):
        found = plan(2 * np.fmax(old, new), "at one model's cost")
    else:
        found = plan(old + new, "at each model's cost per request")
    return replace(found, reviewed=len(needs) < len(still_open))


def _plan(
    baseline: Baseline, mix: str | None, needs: Iterable[_Need], costs: Floats, basis: str
) -> LabellingPlan:
    slicing, requests = baseline.slicing, baseline.incumbent.per_item["requests"]
    # Unpaired runs list the candidate's items after the incumbent's.
    members = slicing.members.filter(pl.col("item") < requests.len())
    cut = Cut(members, len(slicing.slices))
    frame = cut.values(requests=requests)
    sizes = cut.total(frame, pl.len())
    repeats = np.maximum(1, cut.total(frame, pl.col("requests").mean()))
    growths: dict[tuple[Slice, bool], tuple[float, Criterion]] = {}
    hopeless = []
    for criterion, n, more in needs:
        if more is None or not n or (criterion.is_statistical and more > UNREALISTIC_GROWTH * n):
            hopeless.append(criterion)
        # New items come as the old did: a requirement applies to the same share of them.
        elif more / n > growths.get(key := (criterion.slice, criterion.is_statistical), (0,))[0]:
            growths[key] = more / n, criterion
    due, held = _worth_under(baseline, mix, cut) or (sizes, sizes)
    additions = []
    for piece in slicing.judged or [WHOLE]:
        group, count, asker = slicing.groups[piece], 0, None
        for key in filter(growths.get, product((piece, WHOLE), (True, False))):
            growth, criterion = growths[key]
            start, has = (due, held) if key == (WHOLE, True) else (sizes, sizes)
            if (asked := math.ceil(start[group] * (1 + growth) - has[group] - 1e-6)) > count:
                count, asker = asked, criterion
        each = float(costs[0] if math.isnan(costs[group]) else costs[group])
        calls = round(2 * count * repeats[group])
        cost = None if math.isnan(each) else each * calls / 2
        additions.append(Addition(piece, int(sizes[group]), count, asker, calls, cost))
    return LabellingPlan(tuple(additions), tuple(hopeless), None if math.isnan(costs[0]) else basis)


def _worth_under(baseline: Baseline, mix: str | None, cut: Cut) -> tuple[Floats, Floats] | None:
    """Per slice: its share of the whole set's effective size, and its own effective size.

    Items do the most for a weighted whole where they are scarce beside the traffic.
    """
    one_set = not baseline.on_holdout and SIDE not in baseline.items
    if not (mix and mix in baseline.settings.mixes and one_set):
        return None
    weights = baseline.mix(mix)
    if weights.values is None or weights.problem:
        return None
    frame, value = cut.values(value=weights.values), pl.col("value")
    mass = cut.total(frame, value.sum())
    held = np.nan_to_num(divide(mass * mass, cut.total(frame, (value * value).sum())))
    return held[0] * mass / mass[0], held


def _mean(cut: Cut, values: pl.Series) -> Floats:
    frame = cut.values(value=values)
    return divide(cut.total(frame, pl.col("value").sum()), cut.total(frame, pl.len()))


def cost_per_item(cut: Cut, side: Outcomes) -> Floats:
    return _mean(cut, side.values(COST))


def at_candidate_price(baseline: Baseline, cut: Cut) -> Floats | None:
    """The incumbent's tokens at the candidate's price: the only other one, if it is not named."""
    prices, incumbent = baseline.settings.prices, baseline.incumbent
    frame, own = incumbent.run.frame, price_of(incumbent.run.model, INCUMBENT, prices)
    others = [price for price in prices.values() if price is not own]
    price = price_of(None, CANDIDATE, prices) or (others[0] if len(others) == 1 else None)
    if price is None or not {"input_tokens", OUTPUT_TOKENS} <= set(frame.columns):
        return None
    costs = frame.select(token_cost(price, frame.schema)).to_series()
    requests = incumbent.requests.select("item", "row", "empty", "errored")
    priced = requests.with_columns(costs.gather(requests["row"]).alias(COST))
    return cost_per_item(cut, Outcomes(incumbent.run, priced, incumbent.items))
