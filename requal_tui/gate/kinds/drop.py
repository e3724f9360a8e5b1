"""`max_regression`: the score drops by no more than a margin."""

from requal_tui import text
from requal_tui.comparison.rows.measurements import Measurements
from requal_tui.comparison.rows.scores import estimates
from requal_tui.gate.evidence import EvidenceByGroup, no_worse
from requal_tui.gate.families import ShareMargin
from requal_tui.stats.arrays import Floats


class Drop(ShareMargin):
    key = "max_regression"
    phrase = "drop at most"
    usual_limit = 0.05
    requirement_limit = 0.02
    position = 1
    on_scores = True
    harmed_by_gaps = True

    @property
    def shown_bound(self) -> str:
        # A drop is shown as a negative change, so its limit is too.
        return f"≥ {text.MINUS if self.limit else ''}{self.shown_limit}"

    @property
    def asks(self) -> str:
        change = f"drops at most {self.spelled_limit}" if self.limit else "does not drop"
        return f"{self.measured_name} {change}"

    def evidence(self, measured: Measurements, limits: Floats, alpha: float) -> EvidenceByGroup:
        tally = measured.scores(self.metric)
        return no_worse(tally, limits, estimates(tally.delta, tally.interval(alpha)), alpha)
