"""`max_rate`: a ceiling on the candidate's own errors, refusals or retries."""

from requal_tui.comparison.rows.measurements import Measurements
from requal_tui.comparison.rows.operational import happened
from requal_tui.gate import units
from requal_tui.gate.evidence import EvidenceByGroup, above
from requal_tui.gate.families import ShareFloor
from requal_tui.gate.measures import RATE_TABLES, Rate
from requal_tui.stats.arrays import Floats


class RateCeiling(ShareFloor):
    key = "max_rate"
    tables = RATE_TABLES
    unit = units.RATE
    phrase = "at most"
    usual_limit = 0.05
    measure_type = Rate
    position = 7

    @property
    def topic(self) -> str:
        return super().topic or "rate"

    def evidence(self, measured: Measurements, limits: Floats, alpha: float) -> EvidenceByGroup:
        scores = measured.avoided_by_candidate(self.metric)
        shown = happened(scores.mean, scores.interval(alpha, exact=True))
        return above(scores, 1 - limits, shown, alpha)

    @property
    def share_to_show(self) -> float:
        return 1 - (self.limit or 0)
