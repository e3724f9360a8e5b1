"""`rollback_below`: a floor on the live score, which `monitor` judges after the cutover."""

from collections.abc import Iterator

from requal_tui.comparison.baseline import Baseline
from requal_tui.gate import units
from requal_tui.gate.criterion import Offer
from requal_tui.gate.families import ShareFloor


class Rollback(ShareFloor):
    key = "rollback_below"
    unit = units.SCORE
    phrase = "roll back below"
    usual_limit = 0.8
    at_least = True
    in_gate = False

    @classmethod
    def offers(cls, baseline: Baseline) -> Iterator[Offer]:
        yield Offer("roll back below (for monitor)", cls, (cls.key,), cls.usual_limit)

    @property
    def asks(self) -> str:
        return f"{self.phrase} {self.shown_limit}"

    @property
    def share_to_show(self) -> float:
        return self.limit or 0
