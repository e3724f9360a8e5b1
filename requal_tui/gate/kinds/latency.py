"""`p99_ms_max` and its like: a ceiling on a percentile of latency.

p99 is within a limit exactly when 99% of the requests are, so that share is what is tested.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from requal_tui import text
from requal_tui.comparison.baseline import Baseline
from requal_tui.comparison.results import Estimate
from requal_tui.comparison.rows.measurements import Measurements
from requal_tui.comparison.rows.operational import latency_metric
from requal_tui.comparison.rows.scores import estimates
from requal_tui.comparison.rows.tally import Scores
from requal_tui.comparison.scores.outcomes import Outcomes
from requal_tui.comparison.scores.requests import LATENCY
from requal_tui.gate import units
from requal_tui.gate.criterion import Offer
from requal_tui.gate.evidence import EvidenceByGroup, above
from requal_tui.gate.families import ShareFloor
from requal_tui.gate.measures import Facts, Likeness, Measure
from requal_tui.stats.arrays import Floats

_ROUND_NUMBERS = (*range(10, 17), 18, 20, 22, 25, 28, *range(30, 61, 5), 70, 80)
_ROUND_MS = [float(k * 10**power) for power in range(6) for k in _ROUND_NUMBERS]


@dataclass(frozen=True)
class _Within(Measure):
    """The share of requests that take at most `limit_ms`, shown as the percentile."""

    quantile: float
    limit_ms: float

    def values(self, run: Outcomes) -> pl.Series:
        return run.share_within(LATENCY, self.limit_ms)

    def shown(
        self, scores: Scores, measured: Measurements, alpha: float
    ) -> Sequence[Estimate | None]:
        percentile = measured.percentile(measured.old, self.quantile, alpha)
        return estimates(percentile.value, percentile.interval)

    def show(self, value: float) -> str:
        return text.duration(value)

    def facts(self, measured: Measurements, alpha: float) -> list[Facts]:
        return [replace(facts, floor=None) for facts in super().facts(measured, alpha)]

    def likeness(self, variance: float, seen: float | None, *, format_rule: bool) -> Likeness:
        return Likeness(0, variance, measured=False)


class Latency(ShareFloor):
    key = "_ms_max"
    """The end of its keys, which begin with the percentile."""
    unit = units.DURATION
    usual_limit = 5000
    position = 4

    @classmethod
    def metric_of(cls, table: str, key: str) -> str | None:
        if table != "latency" or not key.endswith(cls.key):
            return None
        # p99_9, p99.9 and p999 are the same percentile.
        digits = re.sub("^(99)(9+)$", r"\1.\2", key.removeprefix("p").removesuffix(cls.key))
        return latency_metric(float(digits.replace("_", ".")))

    @classmethod
    def offers(cls, baseline: Baseline) -> Iterator[Offer]:
        for name in ("p50", "p90", "p95", "p99") if baseline.incumbent.records(LATENCY) else ():
            yield Offer(
                f"latency {name} at most", cls, ("latency", name + cls.key), cls.usual_limit
            )

    @property
    def measure(self) -> Measure:
        return _Within(self.metric, self.share_to_show, self.limit or 0)

    @property
    def demand(self) -> str:
        return f"{self.metric.removeprefix('latency_')} at most"

    @property
    def asks(self) -> str:
        return f"latency {self.demand} {self.shown_limit}"

    def evidence(self, measured: Measurements, limits: Floats, alpha: float) -> EvidenceByGroup:
        percentile = measured.percentile(measured.new, self.share_to_show, alpha)
        floors = np.full(len(limits), self.share_to_show)
        shown = estimates(percentile.value, percentile.interval)
        return above(measured.within(self.limit or 0), floors, shown, alpha)

    @property
    def share_to_show(self) -> float:
        return float(self.metric.rpartition("_p")[2]) / 100

    def looser_limits(self, facts: Facts) -> Sequence[float]:
        return [step for step in _ROUND_MS if step > (self.limit or 0)]

    def is_useful(self, facts: Facts) -> bool:
        return facts.value is not None and (self.limit or 0) <= 2 * facts.value.value
