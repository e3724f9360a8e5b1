"""From typed values to an answer in words, for `requal plan` and for the app's form."""

import math
from collections.abc import Mapping, Sequence

from requal_tui import text
from requal_tui.config import Settings, flag
from requal_tui.errors import BadInputError
from requal_tui.frozen import Frozen
from requal_tui.planning.forecast.forecast import Forecast, in_percent
from requal_tui.planning.sampling.logs import Coverage
from requal_tui.planning.sizing.answers import Need, SizeAnswer, Start, answer
from requal_tui.planning.sizing.labelling import LabellingPlan
from requal_tui.planning.sizing.questions import Ask, Form, SizeQuestion, read_canary
from requal_tui.stats.sizes import Canary, Size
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


NEVER = "none"


class Figure(Frozen):
    label: str
    value: str
    calls: int | None = None
    cost: float | None = None
    currency: str | None = None
    key: str = ""
    """What the JSON calls its calls and its cost."""

    @property
    def spending(self) -> str:
        if self.calls is None:
            return ""
        cost = "" if self.cost is None else f", costing {text.money(self.cost, self.currency)}"
        return text.counted(self.calls, "call") + cost

    def __str__(self) -> str:
        return f"{self.value} ({self.spending})" if self.calls else self.value


def size(found: Size | None) -> str:
    """Return a number of items, with "~" where it is an approximation."""
    if found is None:
        return NEVER
    return f"{found.n:,}" if found.exact else f"~{found.n:,}"


def change(fraction: float | None) -> str:
    """Return a change in points, or `NEVER` where the items can show none."""
    return NEVER if fraction is None else f"{text.points(fraction)} pt"


def figures(
    found: SizeAnswer, cost: float | None = None, currency: str | None = None
) -> list[Figure]:
    """Return the answer's lines, the main one first. `cost` is that of an item on both models."""

    def spent(key: str, value: str, calls: int) -> Figure:
        total = cost and cost * calls / 2
        return Figure(key.replace("_", " "), value, calls, total, currency, key)

    reach = found.reach
    if reach:
        floor = NEVER if reach.floor is None else text.percent(reach.floor)
        return [
            Figure("finds a drop of", change(reach.drop)),
            Figure("unpaired, a drop of", change(reach.unpaired_drop)),
            Figure("proves a margin of", change(reach.margin)),
            Figure("clears a minimum of", floor),
            Figure("a score to within", f"±{change(reach.score_half_width)}"),
            Figure("a change to within", f"±{change(reach.change_half_width)}"),
        ]
    lines = []
    if found.paired:
        runs = found.question.repeats
        times = f" × {runs}" if runs > 1 else ""
        lines.append(
            spent("paired", f"{size(found.paired)} items{times}", 2 * runs * found.paired.n)
        )
    if found.unpaired:
        lines.append(spent("unpaired", f"{found.unpaired:,} per model", 2 * found.unpaired))
    if found.single:
        lines.append(spent("one_score", f"{size(found.single)} items", found.single.n))
    return lines


def heading(question: SizeQuestion) -> str:
    """Return the question, as the line that leads to its answer."""
    power = "" if question.ask is Ask.WIDTH else f" and {text.exact_percent(question.power)} power"
    return f"To {question}, at {text.exact_percent(question.confidence)} confidence{power}:"


def chance_line(found: SizeAnswer) -> str | None:
    """Return the power of the items at hand, if the question has any."""
    if found.chance is None:
        return None
    items = text.counted(found.question.n or 0, "item")
    return f"Power on {items}: {in_percent(found.chance)}"


def basis_line(question: SizeQuestion) -> str:
    """Return the disagreement, and where it comes from."""
    if question.ask is Ask.FLOOR:
        return "A minimum is on one model's score, so disagreement plays no part."
    share, origin = question.disagreement
    return f"Disagreement of {text.percent(share)} is {origin}."


def repeats_line(question: SizeQuestion) -> str | None:
    """Return what repeats are taken to save, or None for single runs."""
    if question.repeats == 1:
        return None
    noise = text.percent(question.run_noise)
    if question.rerun is None:
        return f"Assumed: a re-run changes {noise} of items. If none, repeats save nothing."
    return f"Measured: a re-run changes {noise} of items. Repeats average only that away."


class Planned(Frozen):
    answer: SizeAnswer
    read_as: Mapping[str, str]
    """What each option's value was taken to mean."""
    cost: float | None
    """Of one item on both models."""
    canary: Canary | None
    needs: Sequence[Need] = ()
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
    starts: Sequence[Start] = ()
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
            "baseline": f"{100 * start.defaults.baseline:.4g}%",
            "floor": f"{max(1, math.floor(100 * start.defaults.baseline) - 4)}%",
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
            values["error_rate"] = f"{100 * (1 - whole.defaults.baseline):.3g}%"
            values["repeats"] = str(whole.repeats)
        return values

    def work_out(self, topic: str, typed: Mapping[str, str]) -> Worked:
        """Return the answer to an `Ask` or to `CANARY`, or else the first field's problem."""
        start, filled = self.start, self.known | self.shared
        # A blank disagreement leaves it to the study.
        given = {
            key: value for key, value in typed.items() if value.strip() or key != "discordance"
        }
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
        """Return the answer to a question, with how each field was read."""
        start, typed = self.start, form.read_as
        question = form.question(ask, start.defaults if start else None)
        read_as = typed | {
            "baseline": f"{typed['baseline']} assumed" if "baseline" in typed else "measured",
            "discordance": f"{text.percent(question.discordance)} {question.basis}",
        }
        found = answer(question)
        lines = figures(found, start.cost if start else None, self.settings.currency)
        usual = repeats_line(question) or basis_line(question)
        basis = found.notes[0] if found.notes else usual
        return Worked(read_as, {}, found, heading(question), lines, basis)

    def _canary(self, form: Form, kept: set[str]) -> Worked:
        """Return what a canary finds. A value is marked as assumed unless it is `kept` from the
        study's counts."""
        start, canary = self.start, read_canary(form, 0)
        counted = {"requests_per_day"}
        if start and start.traffic_share:
            counted.add("slice_share")
        assumed = form.read_as.keys() - (counted & kept)
        read_as = form.read_as | {key: f"{form.read_as[key]} assumed" for key in assumed}
        seen = canary.resolution(canary.slice_share)
        assert seen
        offline = start.drop_found(start.defaults) if start else None
        lines = (
            Figure("the canary finds", change(seen.at_power)),
            Figure("  half the time", change(seen.half_the_time)),
            Figure("the offline set finds", change(offline)),
        )
        lead = f"With a week's {canary}, in {text.percent(canary.slice_share)} of the traffic:"
        return Worked(read_as, {}, None, lead, lines)
