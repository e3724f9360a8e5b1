"""The calculators: how many items a question needs, answered as it is typed."""

from functools import partial

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, Vertical
from textual.widgets import Input

from requal_tui.frozen import replace
from requal_tui.planning.sizing import calculator
from requal_tui.planning.sizing.answers import SizeAnswer, Start, curve, starts_of
from requal_tui.planning.sizing.calculator import CANARY, Calculator, Worked
from requal_tui.planning.sizing.questions import Ask

from ..dialogs import Choice, Picker
from ..jobs import in_thread, job, progress
from ..theme import NARROW, flat, stacked
from ..view import Possible, View, cycled, keys
from ..widgets.chart import Chart, ChartView
from ..widgets.frame import Words

_PAIRED = ("confidence", "power", "discordance", "repeats")
TOPICS = {
    Ask.DROP: ("Find a drop", "baseline", "drop", *_PAIRED),
    Ask.MARGIN: ("Prove a margin", "baseline", "margin", *_PAIRED),
    Ask.FLOOR: ("Clear a minimum", "baseline", "floor", "confidence", "power"),
    Ask.WIDTH: ("Interval", "baseline", "width", "confidence", "discordance", "repeats"),
    Ask.REACH: ("Given n", "baseline", "n", *_PAIRED),
    CANARY: ("Canary", "slice_share", "canary_share", "requests_per_day", "quiet_sd", "error_rate"),
}
"""Each one's title, then its fields."""
LABELS = {
    "floor": "minimum",
    "width": "within ±",
    "n": "items",
    "discordance": "disagreement",
    "requests_per_day": "daily total",
    "quiet_sd": "quiet wander",
}
USUAL = {
    "drop": "4",
    "margin": "2",
    "width": "2",
    "confidence": "95",
    "power": "80",
    "repeats": "1",
    "canary_share": "5%",
    "requests_per_day": "100,000",
    "quiet_sd": "0.4%",
}


class CalculatorsScreen(View):
    HELP = """\
Choose a question with ← and →, and a slice to start from with `/`. Enter goes to the fields,
which take `98`, `98%` or `0.98`; beside each is how it was read.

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
    BINDINGS = keys(
        ("right", "topic(1)", "Question"),
        ("left", "topic(-1)"),
        ("enter", "edit", "Edit", "Type in the fields"),
        Binding("down", "app.focus_next", "Next field", key_display="↑↓", priority=True),
        ("up", "app.focus_previous"),
        ("escape", "leave_fields", "Done"),
        ("slash", "find", "Slice", "Start from another slice"),
        ("y", "copy", "Copy", "Copy the answer"),
    )

    _topic: str = Ask.DROP
    _worked = Worked({}, {})

    def compose_body(self) -> ComposeResult:
        self._calculator, self._values = Calculator(self.session.settings), dict(USUAL)
        # Every question uses the same inputs, since a widget for each field is slow to mount.
        self._inputs = [Input(max_length=20) for _ in range(6)]
        self._fields: dict[str, Input] = {}
        self._topics, self._labels = Words(id="topics"), Words(id="labels")
        self._read_as, self._answer = Words(id="read-as"), Words(id="answer")
        self._chart, self._basis = ChartView(), Words(id="basis")
        form = Horizontal(self._labels, Vertical(*self._inputs), self._read_as, id="form")
        return self._topics, Horizontal(form, self._answer, id="upper"), self._chart, self._basis

    @job
    async def session_changed(self) -> None:
        session, chosen = self.session, self.selection
        seen = session.result.comparison if session.result else None
        starts = await in_thread(starts_of, session.baseline, chosen.requirement, seen)
        self._calculator = Calculator(session.settings, starts)
        self._values |= self._calculator.shared
        self._start_from(
            max(starts, key=lambda start: start.row.slice == chosen.slice, default=None)
        )

    selection_changed = session_changed

    def _start_from(self, start: Start | None) -> None:
        self._calculator = replace(self._calculator, start=start)
        self._values |= self._calculator.known
        self.draw()

    def draw(self) -> None:
        tabs, subject = Text(), "The incumbent has no result for this requirement."
        for key, (title, *_) in TOPICS.items():
            if key == self._topic:
                tabs.append(f" {title} ", "bold reverse")
            elif self.width >= NARROW:
                tabs += Text(f" {title} ").on(click=f"screen.ask('{key}')")
        if start := self._calculator.start:
            row = start.row
            subject = f"{row.slice.name} · {row.requirement}: incumbent {row.incumbent}"
        self._topics.text = stacked(tabs, flat(subject, "muted"))
        self._fields = dict(zip(TOPICS[self._topic][1:], self._inputs, strict=False))
        for field in self._inputs:
            field.visible = field in self._fields.values()
        with self.prevent(Input.Changed):
            for key, field in self._fields.items():
                field.value = self._values.get(key, "")
                field.placeholder = "auto" if key == "discordance" else ""
        labels = (LABELS.get(key, key.replace("_", " ")) for key in self._fields)
        self._labels.text = Text("\n".join(labels))
        self.on_input_changed()

    @job
    async def on_input_changed(self) -> None:
        typed = {key: field.value for key, field in self._fields.items()}
        self._values |= typed
        worked = await in_thread(self._calculator.work_out, self._topic, typed, hold=False)
        self._show(worked)
        found = worked.answer
        self._chart.chart = await in_thread(_chart, found, hold=False) if found else None

    def _show(self, worked: Worked) -> None:
        """Say beside each field how it was read, or what is wrong with it, and then the answer."""
        self._worked, problems, found, lines = worked, worked.problems, worked.answer, []
        read_as = {key: flat(worked.read_as.get(key, "")) for key in self._fields}
        read_as |= {key: flat(f"✗ {problem}", "bad") for key, problem in problems.items()}
        self._read_as.text = stacked(*read_as.values())
        width = max((len(figure.label) for figure in worked.figures), default=0) + 2
        for figure in worked.figures:
            lines.append(flat(figure.label.ljust(width)) + flat(figure.value, "bold"))
            if figure.spending:
                lines.append(flat(figure.spending, "muted"))
        self._answer.text = stacked(*lines, flat((found and calculator.chance_line(found)) or ""))
        said = f"{worked.lead.removesuffix(':')}. {worked.basis}"
        self._basis.text = flat(f"No answer: {'; '.join(problems.values())}." if problems else said)

    def possible(self) -> Possible:
        return {"topic": not self.focused, "edit": not self.focused, "leave_fields": self.focused}

    def action_ask(self, topic: str) -> None:
        self._topic = topic
        self.action_leave_fields()
        self.draw()

    def action_topic(self, step: int) -> None:
        self.action_ask(cycled([*TOPICS], self._topic, step))

    def action_edit(self) -> None:
        self.set_focus(self._inputs[0])

    def action_leave_fields(self) -> None:
        self.set_focus(None)

    on_input_submitted = action_leave_fields

    def action_find(self) -> None:
        starts = self._calculator.starts
        choices = (Choice(each.row.slice.name, each, str(each.row.incumbent)) for each in starts)
        Picker("Start from", choices).ask(self._start_from)

    def action_copy(self) -> None:
        if self._worked.figures:
            self.copy(str(self._worked))


def _chart(found: SizeAnswer) -> Chart:
    drawn = curve(found, pause=partial(progress, ""))
    question, goal = found.question, drawn.goal or 0
    label = calculator.change if found.reach else "{:,.0f}".format
    by = "drop" if found.reach else "items"
    by += "  ▄ paired  ·· unpaired" if drawn.unpaired else ""
    marks = {goal: label(goal)} if goal else {}
    chart = Chart(f"power by {by}", drawn, question.power, marks, goal, label(drawn.x[-1]))
    if question.ask is Ask.WIDTH:
        width = question.target
        return replace(chart, title=f"half-width by {by}", level=width, top=3 * width)
    return chart
