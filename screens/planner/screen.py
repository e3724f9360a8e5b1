"""The Planner screen: how many items a question needs, answered as it is typed."""

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import ClassVar, TypeVar

from rich.style import Style
from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.widgets import Digits, Input, Static

from requal_tui import text
from requal_tui.planning.sizing import wording
from requal_tui.planning.sizing.answers import Answer, Curve, WhatIf, answer, curve, what_ifs
from requal_tui.planning.sizing.canary import Canary, read_canary
from requal_tui.planning.sizing.labelling import LabellingPlan, plan_after
from requal_tui.planning.sizing.needs import Start, drop_found, starts_of
from requal_tui.planning.sizing.questions import Ask, read_form

from ..jobs import cancel_job, progress, run_job
from ..session import Selection
from ..theme import plain, tone
from ..view import View, cycled
from ..widgets.virtual_list import VirtualList
from .curve import PowerCurve
from .form import CANARY, FIELDS, SETTLE, TOPICS, Field, TopicTab
from .slices import SliceNeed, against_canary, against_plan, against_question, need_columns, waiting

T = TypeVar("T")
TYPING_PAUSE_S = 0.08
"""The curve and the tables wait this long, so that they never hold up the next key."""


class PlannerScreen(View):
    CSS_PATH = "screen.tcss"
    HELP = """\
Choose a question with ← and →, and a slice to start from with ↑ and ↓. Enter goes to the fields,
which take `98`, `98%` or `0.98`; beside each is how it was read.

**Settle** appears when a result leaves something open. It has the items that the advice says to
add. The other questions are each about one test, on a model that is yet to be run.

**Paired** means that both models answer the same items, which takes fewer. **Power** is the chance
that the test reaches its verdict. It rises in small teeth, so the answer is the size from which it
stays at the target; `~` marks an approximation. Each answer is for one test: a gate with several
looks and criteria needs more, as the Gate screen shows.

**Disagreement** is the share of items that exactly one model passes. It is *assumed* until a run
has been judged, and *measured* from then on. Type a value to overrule it.

**Repeats** run each item several times on both models. They average away only the part of the
disagreement that a re-run of one model has too: measured if the runs have repeats, else half.

**Canary** is the smallest drop in one slice that a week of live traffic shows in the overall error
rate, four times in five. *Quiet wander* is that rate's standard deviation between quiet weeks.
"""
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("right", "topic(1)", "Question", key_display="←→", tooltip="Next question"),
        Binding("left", "topic(-1)", "Previous question", show=False),
        Binding("e", "edit", "Edit", key_display="⏎", tooltip="Type in the fields"),
        Binding("y", "copy", "Copy", tooltip="Copy the answer"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self._topic: str = Ask.DROP
        self._plan: LabellingPlan | None = None
        self._fields = {key: Field(key) for key in FIELDS}
        self._starts: Sequence[Start] = ()
        self._start: Start | None = None
        self._from_study: dict[str, str] = {}
        self._columns = need_columns(self, ())
        self._sentence = ""
        self._slices: VirtualList[SliceNeed] = VirtualList(
            lambda entry, width: self._columns.line(entry, width), id="slices"
        )

    def compose_body(self) -> ComposeResult:
        yield Horizontal(*map(TopicTab, TOPICS), id="topics")
        yield Static(id="subject")
        with Horizontal(id="upper"):
            yield Vertical(*self._fields.values(), id="form")
            yield Digits(id="big")
            yield Static(id="answer")
        with Horizontal(id="lower"):
            with Vertical(id="chart"):
                yield PowerCurve()
                yield Static(id="what-ifs")
            with Vertical(id="table"):
                yield Static(id="heading")
                yield self._slices
        yield Static(id="basis")

    def palette_commands(self) -> Iterable[tuple[str, Callable[[], object]]]:
        return [(f"Plan: {TOPICS[k].title.lower()}", partial(self._ask, k)) for k in self._topics]

    @property
    def _topics(self) -> list[str]:
        return [topic for topic in TOPICS if self._plan or topic != SETTLE]

    def on_screen_suspend(self) -> None:
        self.action_leave_fields()

    def on_resize(self) -> None:
        self.call_after_refresh(self._show_heading)

    # Where a question starts from

    def session_changed(self) -> None:
        session, requirement = self.session, self.selection.requirement
        result = session.result

        def measure() -> tuple[Sequence[Start], LabellingPlan | None]:
            starts = starts_of(session.baseline, requirement, result.comparison if result else None)
            plan = plan_after(result) if result else None
            return starts, plan if plan and (plan.items or plan.hopeless) else None

        self._show_topic()
        run_job(self, "starts", measure, lambda found: self._begin(*found))

    def _begin(self, starts: Sequence[Start], plan: LabellingPlan | None) -> None:
        if plan and plan != self._plan:
            self._topic = SETTLE
        elif not plan and self._topic == SETTLE:
            self._topic = Ask.DROP
        self._plan = plan
        self._show_topic()
        self._starts, self._start = starts, None
        chosen = (start for start in starts if start.row.slice == self.selection.slice)
        self._start_from(next(chosen, starts[0] if starts else None))
        self._show_slices(waiting(starts))

    def _start_from(self, start: Start | None) -> None:
        subject = Text("The incumbent has no result for this requirement.")
        self._start, earlier, self._from_study = start, self._from_study, {}
        if start:
            row = start.row
            subject = Text.assemble(
                plain(text.one_line(f"{row.slice.name} · {row.requirement}", 60), "bold"),
                (f"  incumbent {row.incumbent}", tone(self, "muted")),
            )
            self._from_study = wording.starting_values(
                start, self._starts[0], self.session.settings
            )
        for key, value in self._from_study.items():
            field = self._fields[key]
            # A value that is the same for every slice stays as the user left it.
            if (
                key not in ("requests_per_day", "error_rate", "repeats")
                or earlier.get(key) != value
            ):
                field.fill(value)
        self.query_one("#subject", Static).update(subject)
        self._update()

    @on(VirtualList.Highlighted)
    def _slice_chosen(self) -> None:
        entry = self._slices.current
        if entry and entry.start is not self._start:
            self.select(Selection(entry.start.row.slice, entry.start.row.requirement))
            self._start_from(entry.start)

    # Keys

    @on(TopicTab.Chosen)
    def _tab_chosen(self, message: TopicTab.Chosen) -> None:
        self._ask(message.topic)

    def action_topic(self, step: int) -> None:
        self._ask(cycled(self._topics, self._topic, step))

    def _ask(self, topic: str) -> None:
        self._topic = topic
        self.action_leave_fields()
        self._show_topic()
        self._update()

    def _show_topic(self) -> None:
        self.set_class(self._topic == CANARY, "-canary")
        self.set_class(self._topic == SETTLE, "-settle")
        for tab in self.query(TopicTab):
            tab.set_class(tab.topic not in self._topics, "-idle")
            tab.set_class(tab.topic == self._topic, "-here")
        for key, field in self._fields.items():
            field.display = key in TOPICS[self._topic].fields
        self.call_after_refresh(self._show_heading)

    @property
    def _inputs(self) -> list[Input]:
        return [self._fields[key].input for key in TOPICS[self._topic].fields]

    @on(VirtualList.Selected)
    def action_edit(self) -> None:
        if self._topic == SETTLE:  # it has no fields
            self._ask(Ask.DROP)
        self.set_focus(self._inputs[0])

    def action_next_field(self, step: int) -> None:
        inputs = self._inputs
        if isinstance(self.focused, Input) and self.focused in inputs:
            self.set_focus(cycled(inputs, self.focused, step))

    @on(Input.Submitted)
    def action_leave_fields(self) -> None:
        self.set_focus(self._slices, scroll_visible=False)

    def action_copy(self) -> None:
        if self._sentence:
            self.copy(self._sentence)

    # Answers

    @on(Input.Changed)
    def _update(self) -> None:
        for job in ("answer", "details", "table"):
            cancel_job(self, job)
        self._sentence = ""
        typed = {key: self._fields[key].input.value for key in TOPICS[self._topic].fields}
        if self._plan and self._topic == SETTLE:
            self._show_plan(self._plan)
        elif self._topic == CANARY:
            self._update_canary(typed)
        else:
            self._update_question(typed)

    def _show_plan(self, plan: LabellingPlan) -> None:
        self._annotate({}, {})
        said = [plain("To settle what is still open", "bold"), *map(plain, plan.sentences)]
        self._show_figures(f"{plan.items:,}" if plan.items else "", Text("\n").join(said))
        basis = wording.SETTLING if plan.items else ""
        self.query_one("#basis", Static).update(basis, layout=False)
        self._sentence = " ".join(plan.sentences)
        self._fill_table(against_plan(plan, self._starts))

    def _update_question(self, typed: dict[str, str]) -> None:
        ask, start, given = Ask(self._topic), self._start, dict(typed)
        if not given.get("discordance", "").strip():
            given.pop("discordance", None)
        if start and self._is_the_studys("baseline"):
            del given["baseline"]
        if start and ask is not Ask.REACH and start.paired:
            given["n"] = str(max(1, start.row.effective_n))
        form = read_form(ask, given, start.defaults if start else None)
        question, read_as = form.question, dict(form.read_as)
        if start and "baseline" not in given:
            read_as["baseline"] = "measured"
        elif "baseline" in read_as:
            read_as["baseline"] += " assumed"
        if question:
            read_as["discordance"] = f"{text.percent(question.discordance)} {question.basis}"
        if self._annotate(read_as, form.problems) and question:
            run_job(self, "answer", lambda: answer(question), self._show_answer)

    def _is_the_studys(self, key: str) -> bool:
        return self._fields[key].input.value == self._from_study.get(key)

    def _annotate(self, read_as: Mapping[str, str], problems: Mapping[str, str]) -> bool:
        """Put a message beside each field, and say whether all of them can be used."""
        for key in TOPICS[self._topic].fields:
            self._fields[key].say(
                problems.get(key) or read_as.get(key, ""), problem=key in problems
            )
        self.query_one("#lower").set_class(bool(problems), "-stale")
        if problems:
            self._show_figures(
                "", Text("No answer until the fields are put right.", tone(self, "muted"))
            )
            self.query_one("#basis", Static).update("", layout=False)
        return not problems

    def _show_figures(self, big: str, lines: Text) -> None:
        self.query_one(Digits).update(big)
        self.query_one("#answer", Static).update(lines, layout=self._topic == SETTLE)

    def _lines(self, figures: Sequence[wording.Figure], *closing: str | None) -> Text:
        muted, width = tone(self, "muted"), max(len(figure.label) for figure in figures) + 2
        lines = []
        for figure in figures:
            style = tone(self, "accent") if figure is figures[0] else ""
            value = Text(figure.value, "bold")
            lines.append(
                Text.assemble(figure.label.ljust(width), Text.assemble(value, style=style))
            )
            if figure.spending:
                lines.append(Text(f"  {figure.spending}", muted))
        return Text("\n").join([*lines, *map(Text, filter(None, closing))])

    def _show_answer(self, found: Answer) -> None:
        question = found.question
        cost = self._start.cost if self._start else None
        figures = wording.figures(found, cost, self.session.settings.currency)
        self._show_figures(
            wording.main_number(figures), self._lines(figures, wording.chance_line(found))
        )
        usual = wording.repeats_line(question) or wording.basis_line(question)
        basis = found.notes[0] if found.notes else usual
        self.query_one("#basis", Static).update(plain(basis), layout=False)
        self._sentence = wording.sentence(wording.heading(question), figures, basis)

        def details() -> tuple[Curve, list[WhatIf]]:
            time.sleep(TYPING_PAUSE_S)
            return curve(found, pause=lambda: progress("")), _unless_replaced(what_ifs(question))

        run_job(self, "details", details, lambda parts: self._show_details(found, *parts))

    def _show_details(self, found: Answer, drawn: Curve, cases: Sequence[WhatIf]) -> None:
        self.query_one(PowerCurve).show(found, drawn)
        self._fill_table(against_question(found.question, self._starts))
        widget, question = self.query_one("#what-ifs", Static), found.question
        values = [wording.what_if(case, question) for case in cases]
        span = max(map(len, ["100.0%", *values])) + 1
        label = "margin" if found.reach else "items"
        shares, sizes = (
            Text("disagree", tone(self, "muted")),
            Text(f"{label:<8}", tone(self, "muted")),
        )
        chosen = next((i for i, case in enumerate(cases) if case.chosen), 0)
        fit = max(1, (widget.size.width - 8) // span)
        first = max(0, min(chosen - fit // 2, len(cases) - fit))
        for case, value in list(zip(cases, values, strict=True))[first : first + fit]:
            style = tone(self, "accent") + Style(bold=True) if case.chosen else ""
            shares.append(text.percent(case.discordance).rjust(span), style)
            sizes.append(value.rjust(span), style)
        widget.update(Text("\n").join([shares, sizes] if cases else []), layout=False)

    def _update_canary(self, typed: dict[str, str]) -> None:
        canary, fields = read_canary(typed, error_rate=0)
        start, starts, read_as = self._start, self._starts, dict(fields.read_as)
        known = {"requests_per_day", *(["slice_share"] if start and start.traffic_share else [])}
        for key in read_as:
            read_as[key] += "" if key in known and self._is_the_studys(key) else " assumed"
        if self._annotate(read_as, fields.problems) and canary:
            offline = partial(drop_found, start.defaults, start) if start else lambda: None
            run_job(self, "answer", offline, lambda drop: self._show_canary(canary, drop))
            self._fill_table(against_canary(canary, starts))

    def _show_canary(self, canary: Canary, offline: float | None) -> None:
        figures = wording.canary_beside_set(canary, offline)
        self._show_figures(wording.main_number(figures), self._lines(figures))
        basis = f"A week brings {text.counted(canary.requests, 'canary request')}."
        self.query_one("#basis", Static).update(basis, layout=False)
        lead = f"With {canary}, in {text.percent(canary.slice_share)} of the traffic:"
        self._sentence = wording.sentence(lead, figures)

    def _fill_table(self, entries: Iterable[SliceNeed]) -> None:
        run_job(self, "table", lambda: _unless_replaced(entries), self._show_slices)

    def _show_slices(self, entries: Sequence[SliceNeed]) -> None:
        self._columns = need_columns(self, entries)
        cursor = next((i for i, entry in enumerate(entries) if entry.start is self._start), 0)
        with self._slices.prevent(VirtualList.Highlighted):
            self._slices.show_rows(entries, cursor)
        self._show_heading()

    def _show_heading(self) -> None:
        titles = self._columns.heading(self._slices.row_width)
        heading = Text.assemble(" ", titles, style=tone(self, "muted"))
        self.query_one("#heading", Static).update(heading, layout=False)


def _unless_replaced(steps: Iterable[T]) -> list[T]:
    """All of them, in a job that ends as soon as a newer one replaces it."""
    done = []
    for step in steps:
        progress("")
        done.append(step)
    return done
