"""`max_increase_per_request`: the mean cost rises by no more than a fraction.

A pass must also hold if a rare request, absent from the sample, costs as much as the cap.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from requal_tui import text
from requal_tui.comparison.rows.measurements import Measurements
from requal_tui.comparison.rows.scores import numbers
from requal_tui.comparison.scores.requests import COST
from requal_tui.config.gate_file import Gate
from requal_tui.gate import chances
from requal_tui.gate.chances import Case, Odds
from requal_tui.gate.cost_cap import CostCap
from requal_tui.gate.evidence import Evidence, EvidenceByGroup
from requal_tui.gate.families import MeanRise
from requal_tui.gate.measures import Facts, Likeness, Mean
from requal_tui.stats.arrays import Floats, Tails, critical_z, floats
from requal_tui.stats.cost_guard import cap_in_force


class _Costs(Mean):
    def show(self, value: float) -> str:
        return f"{text.per_thousand(value)} per 1,000"

    def facts(self, measured: Measurements, alpha: float) -> list[Facts]:
        found = zip(super().facts(measured, alpha), measured.dearest(measured.old), strict=True)
        return [replace(facts, dearest=float(dearest)) for facts, dearest in found]


@dataclass(frozen=True)
class Cost(MeanRise):
    key = "max_increase_per_request"
    tables = {COST: COST}  # noqa: RUF012 (a class variable of the base)
    usual_limit = 0.1
    measure_type = _Costs
    position = 5

    cap: float | None = None
    """The gate's `cost.cap`."""

    def configured(self, gate: Gate) -> Self:
        return replace(self, cap=gate.cost_cap)

    @property
    def asks(self) -> str:
        return f"cost rises at most {self.shown_limit}"

    def evidence(self, measured: Measurements, limits: Floats, alpha: float) -> EvidenceByGroup:
        found, dearest = super().evidence(measured, limits, alpha), measured.dearest(measured.new)
        mean_old = measured.moments(self.metric).mean_old
        caps = cap_in_force(self.cap, mean_old=mean_old, dearest=dearest)
        guard, (p_pass, p_fail) = measured.cost_guard(1 + limits, caps), found.tails
        break_even = np.where(p_pass <= alpha / 2, guard.break_even_cap(alpha), np.nan)
        return replace(
            found,
            tails=Tails(np.maximum(p_pass, guard.p_pass()), p_fail),
            fewest_to_pass=np.maximum(1, found.effective_n) * guard.growth_to_pass(alpha),
            caps=[
                CostCap.of(cap, declared=self.cap, dearest=seen, break_even=even)
                for cap, seen, even in zip(
                    caps.tolist(), dearest.tolist(), numbers(break_even), strict=True
                )
            ],
        )

    def why_open(self, found: Evidence) -> str | None:
        if not found.n:
            return super().why_open(found)
        if found.estimate is None:
            return "the incumbent costs nothing here, so a rise is no share of it"
        high = found.estimate.high
        return str(found.cap) if high is not None and high <= (self.limit or 0) + 1e-12 else None

    def assumed_cap(self, facts: Facts) -> CostCap | None:
        if facts.value is None:
            return None
        mean, dearest = floats(facts.value.value), floats(facts.dearest)
        amount = float(cap_in_force(self.cap, mean_old=mean, dearest=dearest))
        return CostCap.of(amount, declared=self.cap, dearest=facts.dearest)

    def case(self, facts: Facts, likeness: Likeness, *, paired: bool) -> Case:
        case, cap = super().case(facts, likeness, paired=paired), self.assumed_cap(facts)
        if cap is None or facts.value is None:
            return case
        return case._replace(
            formula=_paired_chance if paired else _unpaired_chance,
            cap=cap.amount / facts.value.value,
            heaviest=facts.units / facts.heaviest,
        )


def _paired_chance(odds: Odds, alpha: float, side: int) -> Floats:
    k = critical_z(alpha) ** 2 / odds.n
    guard = k * odds.heaviest * odds.cap / np.maximum(1e-9, 1 - k * (odds.heaviest - 1))
    return chances.ratio(odds, alpha, side, guard)


def _unpaired_chance(odds: Odds, alpha: float, side: int) -> Floats:
    new = chances.bounded_reach(odds.n, odds.variance, odds.heaviest * (odds.cap - 1), alpha)
    old = chances.bounded_reach(odds.n, odds.variance, odds.heaviest, alpha)
    return chances.ratio(odds, alpha, side, np.hypot(new, (1 + odds.bar) * old))
