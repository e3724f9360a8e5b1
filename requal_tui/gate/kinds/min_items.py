"""`min_n`: enough items are scored in both runs."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Self

import numpy as np

from requal_tui.comparison.results import Estimate, Settling
from requal_tui.comparison.rows.measurements import Measurements
from requal_tui.comparison.rows.scores import estimates
from requal_tui.gate import chances, units
from requal_tui.gate.chances import Case
from requal_tui.gate.criterion import Criterion
from requal_tui.gate.evidence import Evidence, EvidenceByGroup
from requal_tui.gate.measures import Facts, Likeness
from requal_tui.stats.arrays import Floats, Interval, Tails


class MinItems(Criterion):
    key = "min_n"
    unit = units.count("items")
    phrase = "items at least"
    usual_limit = 100
    position = 3
    at_least = True
    is_test = False

    def on_share(self, share: float) -> Self:
        return replace(self, limit=math.ceil((self.limit or 0) * share - 1e-9))

    @property
    def asks(self) -> str:
        return f"at least {self.shown_limit} items"

    def show_found(self, estimate: Estimate) -> str:
        return self.unit.show(estimate.value)

    def evidence(self, measured: Measurements, limits: Floats, alpha: float) -> EvidenceByGroup:
        tally = measured.scores(self.metric)
        n = np.minimum(tally.old.n, tally.new.n)
        tails = Tails(np.where(n >= limits, 0.0, 1.0), np.ones(len(n)))
        shown = estimates(n, Interval(n, n))
        return EvidenceByGroup(n, shown, tails, n, n - limits, 0 * n, limits, 0 * n)

    def settling(self, found: Evidence, alpha: float, family: int) -> Settling:
        return Settling(math.ceil(self.limit or 0) - found.n, "pass")

    def case(self, facts: Facts, likeness: Likeness, *, paired: bool) -> Case:
        return Case(chances.count, facts.n, facts.rate, facts.variance, self.limit or 0)

    def looser_limits(self, facts: Facts) -> Sequence[float]:
        return [facts.n] if 0 < facts.n < (self.limit or 0) else []
