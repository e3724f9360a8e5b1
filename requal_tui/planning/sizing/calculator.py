"""From typed values to an answer: the options of `requal plan`, and the app's form."""

import math
from collections.abc import Mapping, Sequence

from requal_tui import text
from requal_tui.config import Settings, flag
from requal_tui.errors import BadInputError
from requal_tui.frozen import Frozen
from requal_tui.planning.forecast.forecast import Forecast
from requal_tui.planning.sampling.logs import Coverage
from requal_tui.planning.sizing import wording
from requal_tui.planning.sizing.answers import Need, SizeAnswer, Start, answer
from requal_tui.planning.sizing.labelling import LabellingPlan
from requal_tui.planning.sizing.questions import Ask, Form, read_canary
from requal_tui.planning.sizing.wording import Figure
from requal_tui.stats.sizes import Canary
from requal_tui.typed_numbers import read_number

RIVALS = (
    (Ask.DROP, Ask.MARGIN, Ask.FLOOR, Ask.WIDTH),
    ("discordance", "phi"),
    ("canary_requests", "canary_share"),
)
"""Options of which only one may be given."""
OF_A_CANARY = (
    *("quiet_sd", "slice_share", "error_rate", "requests_per_day"),
    *("canary_share", "canary_days", "canary_requests"),
)
CANARY = "canary"


class Planned(Frozen):
    answer: SizeAnswer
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
    currency: str | None = None


def asks_of(typed: Mapping[str, str]) -> list[Ask]:
    """Return the questions that the typed options ask."""
    return [ask for ask in Ask if ask in typed]


def answered(typed: Mapping[str, str], start: Start | None, *, in_study: bool = False) -> Planned:
    """Return the answer to the typed options. Raise BadInputError for one that cannot be used."""
    for rivals in RIVALS:
        if len(given := [flag(name) for name in rivals if name in typed]) > 1:
            raise BadInputError(f"Give one of {text.listed(given)}.")
    if not (asks := asks_of(typed)):
        raise BadInputError(f"Give one of {text.listed(map(flag, Ask))}.")
    form, canary = Form(typed), None
    question = form.question(asks[0], start.defaults if start else None)
    cost = start.cost if start else None
    if "cost_per_call" in typed:
        cost = 2 * form.read("cost_per_call", read_number, "{:,g}")
        form.require("cost_per_call", cost >= 0, "cannot be negative")
    if typed.keys() & OF_A_CANARY:
        canary = read_canary(form, 1 - question.baseline, needs_slice=not in_study)
    found = answer(question)
    return Planned(found, form.by_flag, cost, canary, notes=found.notes)


class Worked(Frozen):
    """There are figures only when no field has a problem. A canary has no `answer`."""

    read_as: Mapping[str, str]
    problems: Mapping[str, str]
    answer: SizeAnswer | None = None
    lead: str = ""
    figures: Sequence[Figure] = ()
    basis: str = ""

    def __str__(self) -> str:
        parts = (f"{figure.label.strip()} {figure}" for figure in self.figures)
        return f"{self.lead} {'; '.join(parts)}. {self.basis}".strip()


class Calculator(Frozen):
    settings: Settings
    starts: tuple[Start, ...] = ()
    """The whole set's comes first."""
    start: Start | None = None

    @property
    def known(self) -> dict[str, str]:
        """What the slice puts in the fields."""
        if (start := self.start) is None:
            return {}
        # With no mix, the slice's share of the set stands for that of the traffic.
        share = (start.row.share or 0) if start.traffic_share is None else start.traffic_share
        return {
            "baseline": f"{100 * start.rate:.4g}%",
            "floor": f"{max(1, math.floor(100 * start.rate) - 4)}%",
            "n": f"{max(1, start.row.effective_n):,}",
            "slice_share": f"{100 * share:.3g}%",
        }

    @property
    def shared(self) -> dict[str, str]:
        """What the study puts in the fields, for any of its slices."""
        values = {}
        if per_day := self.settings.requests_per_day:
            values["requests_per_day"] = f"{per_day:,.0f}"
        if self.starts:
            whole = self.starts[0]
            values["error_rate"] = f"{100 * (1 - whole.rate):.3g}%"
            values["repeats"] = str(whole.repeats)
        return values

    def work_out(self, topic: str, typed: Mapping[str, str]) -> Worked:
        """Return the answer to an `Ask` or to `CANARY`, or else the first field's problem."""
        start, filled = self.start, self.known | self.shared
        given = dict(typed)
        if not given.get("discordance", "").strip():  # blank leaves it to the study
            given.pop("discordance", None)
        kept = {key for key in filled if given.get(key) == filled[key]}
        if "baseline" in kept:  # the measured rate has more digits than the field
            del given["baseline"]
        if start and start.paired:
            given.setdefault("n", filled["n"])
        form = Form(given)
        try:
            return self._canary(form, kept) if topic == CANARY else self._answer(form, Ask(topic))
        except BadInputError:
            return Worked(form.read_as, form.problems)

    def _answer(self, form: Form, ask: Ask) -> Worked:
        start, typed = self.start, form.read_as
        question = form.question(ask, start.defaults if start else None)
        read_as = typed | {
            "baseline": f"{typed['baseline']} assumed" if "baseline" in typed else "measured",
            "discordance": f"{text.percent(question.discordance)} {question.basis}",
        }
        found = answer(question)
        figures = wording.figures(found, start.cost if start else None, self.settings.currency)
        usual = wording.repeats_line(question) or wording.basis_line(question)
        basis = found.notes[0] if found.notes else usual
        return Worked(read_as, {}, found, wording.heading(question), figures, basis)

    def _canary(self, form: Form, kept: set[str]) -> Worked:
        start, canary = self.start, read_canary(form, 0)
        counted = {"requests_per_day"}
        if start and start.traffic_share:
            counted.add("slice_share")
        assumed = form.read_as.keys() - (counted & kept)
        read_as = form.read_as | {key: f"{form.read_as[key]} assumed" for key in assumed}
        seen = canary.resolution(canary.slice_share)
        assert seen
        offline = start.drop_found(start.defaults) if start else None
        figures = (
            Figure("the canary finds", wording.change(seen.at_power)),
            Figure("  half the time", wording.change(seen.half_the_time)),
            Figure("the offline set finds", wording.change(offline)),
        )
        lead = f"With a week's {canary}, in {text.percent(canary.slice_share)} of the traffic:"
        return Worked(read_as, {}, None, lead, figures)
