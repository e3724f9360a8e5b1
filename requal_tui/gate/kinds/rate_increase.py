"""`max_rate_increase`: errors, refusals or retries rise by no more than a margin."""

from requal_tui.comparison.rows.measurements import Measurements
from requal_tui.comparison.rows.operational import increase
from requal_tui.gate.evidence import EvidenceByGroup, no_worse
from requal_tui.gate.families import ShareMargin
from requal_tui.gate.measures import RATE_TABLES, Rate
from requal_tui.stats.arrays import Floats


class RateIncrease(ShareMargin):
    key = "max_rate_increase"
    tables = RATE_TABLES
    phrase = "rise at most"
    usual_limit = 0.01
    measure_type = Rate
    position = 6

    def evidence(self, measured: Measurements, limits: Floats, alpha: float) -> EvidenceByGroup:
        tally = measured.avoided(self.metric)
        return no_worse(tally, limits, increase(tally.delta, tally.interval(alpha)), alpha)
