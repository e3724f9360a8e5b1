"""`min_score`: the candidate's own score is at least a floor."""

from collections.abc import Sequence

from requal_tui.comparison.rows.measurements import Measurements
from requal_tui.gate import units
from requal_tui.gate.criterion import ROUND_MARGINS
from requal_tui.gate.evidence import EvidenceByGroup, scores_above
from requal_tui.gate.families import ShareFloor
from requal_tui.gate.measures import Facts
from requal_tui.stats.arrays import Floats


class Floor(ShareFloor):
    key = "min_score"
    unit = units.SCORE
    phrase = "at least"
    usual_limit = 0.9
    requirement_limit = 0.95
    position = 2
    at_least = True
    on_scores = True

    @property
    def topic(self) -> str:
        return super().topic or "score"

    def evidence(self, measured: Measurements, limits: Floats, alpha: float) -> EvidenceByGroup:
        return scores_above(measured.scores(self.metric).new, limits, alpha)

    @property
    def share_to_show(self) -> float:
        return self.limit or 0

    def looser_limits(self, facts: Facts) -> Sequence[float]:
        floors = (round(1 - margin, 3) for margin in ROUND_MARGINS)
        return [floor for floor in floors if floor < self.share_to_show]
