"""A plan: the planner's answer and, in a study, its slices' needs, forecast and coverage."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from requal_tui.comparison.baseline import Baseline
from requal_tui.planning.forecast.results import Forecast
from requal_tui.planning.sampling.coverage import Coverage
from requal_tui.planning.sizing.answers import Answer
from requal_tui.planning.sizing.canary import Canary
from requal_tui.planning.sizing.labelling import LabellingPlan, plan_after, plan_before
from requal_tui.planning.sizing.needs import Need, Start, needs_of
from requal_tui.result import Result
from requal_tui.stats.canary import Resolution

CHANGED = "The study has changed since it was last judged, so no result is used here."


@dataclass(frozen=True, slots=True)
class Planned:
    answer: Answer
    read_as: Mapping[str, str]
    """What each option's value was taken to mean."""
    cost: float | None
    """Of one item on both models."""
    canary: Canary | None
    needs: tuple[Need, ...] = ()
    forecast: Forecast | None = None
    labelling: LabellingPlan | None = None
    judged: bool = False
    """The labelling plan is for the verdict at hand, and not for an equal model."""
    coverage: Coverage | None = None
    notes: tuple[str, ...] = ()

    def with_study(
        self,
        baseline: Baseline,
        starts: Sequence[Start],
        forecast: Forecast,
        result: Result | None,
        *,
        ever_judged: bool,
    ) -> "Planned":
        """`result` is what was last judged, if that is still in place."""
        return replace(
            self,
            needs=tuple(needs_of(self.answer.question, starts)),
            forecast=forecast,
            labelling=plan_after(result) if result else plan_before(baseline, forecast),
            judged=result is not None,
            notes=(CHANGED,) if ever_judged and result is None else (),
        )

    def resolution(self, share: float | None) -> Resolution | None:
        return self.canary.resolution(share) if self.canary else None
