"""The Planner: the items that would settle each open limit, with sliders over what it assumes."""

from collections.abc import Iterator, Sequence

from rich.text import Text
from textual.app import ComposeResult
from textual.reactive import var

from requal_tui import text
from requal_tui.comparison import Settling
from requal_tui.frozen import replace
from requal_tui.planning.forecast.forecast import in_percent
from requal_tui.planning.sizing.labelling import LabellingPlan, plan_after
from requal_tui.planning.sizing.prospects import (
    Tried,
    Waiting,
    tried,
    waiting_after,
    waiting_before,
)
from requal_tui.stats.arrays import POWER

from ..gate.draft import forecaster_of
from ..gate.signing import sign
from ..jobs import in_thread, job
from ..session import Session
from ..theme import cell, flat, plain, stacked
from ..view import ListScreen, Possible, cycled, keys
from ..widgets.chart import Chart, ChartView
from ..widgets.frame import Words
from ..widgets.lists import Cells

LABEL, VALUE, NOTE = 16, 9, 32
WAIVED = {
    "signed": "It is signed for, so it blocks no pass.",
    "watched": "It is only watched, so it blocks no pass and needs no signature.",
}


class PlannerScreen(ListScreen[Waiting]):
    HELP = """\
The list has each limit that is undecided or, before the freeze, each that has to pass. *To add* is
the number of items that would settle it four times in five.

The curve is the chance of that verdict for a set of each size, drawn afresh, if the candidate truly
is as the sliders say. They start from what was seen or, before the freeze, from a model as good as
the one in use. **Disagreement** is the share of items that exactly one model passes.

The sliders change nothing: not the gate, and not the verdict. Enter puts them back.
"""
    BINDINGS = keys(
        ("right", "slide(1)", "Slide"),
        ("left", "slide(-1)"),
        ("tab", "slider(1)", "Next slider"),
        ("shift+tab", "slider(-1)"),
        ("c", "calculators", "Calculators"),
        ("s", "sign", "Sign", "Sign for the chosen limit"),
    )

    moved = var[dict[str, float]](dict, init=False, always_update=True)
    """The sliders that the user has moved, with their values."""
    found = var[Tried | None](None, init=False, always_update=True)
    active = var("added", init=False)
    _limits: Sequence[Waiting] = ()

    def compose_body(self) -> ComposeResult:
        self._chart, self._sliders = ChartView(), Words(id="sliders")
        return *super().compose_body(), self._chart, self._sliders

    @job
    async def session_changed(self) -> None:
        session = self.session
        self._limits, plan = await in_thread(_waiting, session, label="Planning")
        self.set_class(not self._limits, "-empty")
        self.summary.text = plain(_summary(self._limits, plan, session))
        self.draw()
        self.selection_changed()

    def selection_changed(self) -> None:
        self.list.move_to(0)
        self.go_to(self.selection.criterion)

    def on_screen_resume(self) -> None:
        if self._limits and self.session.result is None:  # Gate edits a draft with no reload
            self.session_changed()

    def draw(self) -> None:
        self.tabulate(
            self._limits, _cells, lambda row: row.criterion.name, spare=["_waived", "has"], least=30
        )
        self._draw_sliders()

    def _draw_sliders(self) -> None:
        self._sliders.text = stacked(*self._slider_lines(self.found)) if self.found else Text()

    watch_active = _draw_sliders

    def _slider_lines(self, found: Tried) -> Iterator[Text]:
        track = max(6, min(self.width - LABEL - VALUE - NOTE, 60))
        for name, value in found.values.items():
            stops, (label, shown, note) = found.stops[name], _sliders(found, self.session)[name]
            mark, style = ("▸", "accent") if name == self.active else (" ", "muted")
            knob = round((track - 1) * stops.index(value) / max(1, len(stops) - 1))
            yield Text.assemble(
                cell(f"{mark} {label}", LABEL, style),
                ("━" * knob + "●", style),
                ("─" * (track - 1 - knob), "faint"),
                (shown.rjust(VALUE), "bold"),
                flat(f"  {note}", "" if name == "added" else "muted"),
            )

    def describe(self, row: Waiting) -> Text:
        number, rest = "", ""
        if row.obstacle:
            number, rest = "No number of items can be given.", f"{text.capital(row.obstacle)}."
        elif self.found:
            number, rest = _answer(self.found, self.session)
        return stacked(flat(number, "bold"), flat(rest))

    def on_virtual_list_moved(self) -> None:
        if self.chosen and not (self.found and self.found.waiting is self.chosen):
            self.select(replace(self.selection, criterion=self.chosen.criterion.name))
            self.active, self.moved = "added", {}

    def open(self, row: Waiting) -> None:
        self.moved = {}

    @job
    async def watch_moved(self) -> None:
        waiting, assumed = self.chosen, dict(self.moved)
        if waiting is None or waiting.obstacle:
            self.found = None
        else:
            added = int(assumed.pop("added")) if "added" in assumed else None
            self.found = await in_thread(tried, waiting, replace(waiting.start, **assumed), added)

    def watch_found(self, found: Tried | None) -> None:
        self._chart.chart = _chart(found, self.session) if found else None
        self._draw_sliders()
        self.show_detail()

    def possible(self) -> Possible:
        can_sign = self.session.frozen and self.chosen and not self.chosen.waived
        return {"sign": can_sign, "slide": self.found, "slider": self.found}

    def action_slide(self, step: int) -> None:
        assert self.found
        self.moved = self.moved | {self.active: self.found.beside(self.active, step)}

    def action_slider(self, step: int) -> None:
        assert self.found
        self.active = cycled([*self.found.stops], self.active, step)

    def action_calculators(self) -> None:
        self.shell.drill_down("calculators")

    action_sign = sign


def _waiting(session: Session) -> tuple[list[Waiting], LabellingPlan | None]:
    if session.result:
        return waiting_after(session.result), plan_after(session.result)
    assert session.study
    return waiting_before(forecaster_of(session), session.study.gate()), None


def _cells(row: Waiting) -> Cells:
    more = f"+{row.more:,}" if row.more else "✓"
    if row.obstacle:
        more = text.ABSENT
    elif row.more is None:
        more = "out of reach"
    return {
        "_title": row.title,
        "has": f"{row.n:,}",
        "to add": flat(more, "open"),
        "_waived": flat(row.waived, "muted"),
    }


def _chart(found: Tried, session: Session) -> Chart:
    n, goal = found.waiting.n, found.curve.goal
    marks: dict[float, str] = {n: f"has {n:,}"}
    if goal and found.needed:
        marks[goal] = f"needs {goal:,.0f}"
    outcome = _outcome(found, session)
    title = f"Chance of showing a {outcome}, on a set drawn afresh, if the sliders are true"
    end = f"{found.curve.x[-1]:,.0f} items"
    return Chart(title, found.curve, POWER, marks, n + found.added, end)


def _summary(limits: list[Waiting], plan: LabellingPlan | None, session: Session) -> str:
    if not limits:
        nothing = "No limit is undecided." if session.study else "No change is undecided."
        return f"{nothing}\n\nPress c for the calculators."
    if plan is None:
        return "The items that each limit needs, for a model as good as the one in use."
    if not plan.items:
        blocked = any(not each.waived for each in limits)
        return f"What is still undecided{'' if blocked else ', but signed for or only watched'}:"
    what = "what blocks a pass and is in reach" if session.study else "the overall change"
    items = text.counted(plan.items, "more item") + _cost(plan.cost, session)
    if session.result and session.result.failed:
        return f"It fails anyway. To settle what is in reach: {items}."
    return f"To settle {what}: {items}."


def _outcome(found: Tried, session: Session) -> str:
    """Return the word for what the curve is the chance of."""
    if session.study or found.assumed.limit:
        return str(found.heading)
    return "gain" if found.heading == "pass" else "drop"


def _answer(found: Tried, session: Session) -> tuple[str, str]:
    """Return a sentence with the number of items, and another on what follows from it."""
    lead = "" if found.assumed == found.waiting.start else "As set below, "
    if found.needed is None:
        instead = "Move the limit to see what drop more items could rule out."
        if session.result is None:
            instead = "Move the limit to find one that can be met, then set it in Gate."
        elif session.study:
            instead = f"It leans to a {found.heading}. Sign for it, or amend the limit in Gate."
        said = f"no realistic number of items (up to +{found.waiting.most:,}) would settle it."
        return text.capital(lead + said), WAIVED.get(found.waiting.waived, instead)
    verdict = _outcome(found, session)
    if not found.needed:
        return text.capital(f"{lead}a set of this size gives a {verdict} four times in five."), ""
    calls, cost = found.waiting.spending(found.needed)
    return (
        text.capital(f"{lead}{Settling(found.needed, verdict)}."),
        f"That is {text.counted(calls, 'call')} on both models{_cost(cost, session)}.",
    )


def _cost(cost: float | None, session: Session) -> str:
    return f", costing {text.money(cost, session.settings.currency)}" if cost else ""


def _sliders(found: Tried, session: Session) -> dict[str, tuple[str, str, str]]:
    """Return each slider's label, its value and a note."""
    waiting, assumed, start = found.waiting, found.assumed, found.waiting.start
    criterion, unit = waiting.criterion, waiting.criterion.kind.unit
    basis = "seen" if session.result else "assumed"
    chance = f"{in_percent(found.chance)} chance{_cost(found.cost, session)}"
    unchanged = f"the gate stays at {criterion.shown_limit}" if session.study else "no gate is set"
    truth = "true change" if criterion.compares else f"true {criterion.kind.topic}"
    return {
        "added": ("items to add", f"+{found.added:,}", chance),
        "limit": (criterion.kind.phrase, unit.show_limit(assumed.limit), unchanged),
        "truth": (truth, unit.show(assumed.truth or 0), f"{unit.show(start.truth or 0)} {basis}"),
        "disagreement": (
            "disagreement",
            text.percent(assumed.disagreement),
            f"{text.percent(start.disagreement)} {basis}",
        ),
    }
