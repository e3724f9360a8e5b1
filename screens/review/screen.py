"""The Review screen: two outputs with nothing to tell whose they are, and a key to label them."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import ClassVar

from rich.style import Style
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, VerticalScroll
from textual.widgets import Static

from requal_tui import text
from requal_tui.comparison.results import OVERALL, WHOLE, Slice
from requal_tui.config.reviewing import ReviewOptions
from requal_tui.errors import RequalError
from requal_tui.report.wording import review as wording
from requal_tui.review.review import Answer
from requal_tui.review.steps import Step, Stepper
from requal_tui.review.store import Mode
from requal_tui.study.reviewing import open_review

from ..dialogs.picker import Choice, Picker, Prompt
from ..jobs import run_job, toast
from ..session import ItemSet, Selection
from ..theme import plain, tone
from ..view import View

FIRST_PAINT, LONGEST_SHOWN = 4_000, 200_000
"""Characters of each text."""
QUESTIONS = {Mode.GRADE: "Which are acceptable?", Mode.PREFER: "Which is better?"}
ANSWERS: dict[str, tuple[Answer, str]] = {
    "a": ((True, False), "A"),
    "b": ((False, True), "B"),
    "both": ((True, True), "both"),
    "neither": ((False, False), "neither"),
    "same": ((False, False), "the same"),
    "skip": (None, "skipped, which counts at its worst"),
}


class ReviewScreen(View):
    HELP = """\
requal draws the pairs at random and shuffles their sides. Pairs with identical outputs are ties,
and are not shown. Each answer is saved before the next pair appears.

Your labels correct the judge's result, or stand in for a judge. They are judged in **rounds** of
fixed sizes, which share one error level, so you may stop at any round. Early rounds have wide
intervals. Between rounds you see only progress.

A **skipped** pair counts at its worst, so skips widen the interval. Label it if you can.

A **preference** is a net share of items. It does not say that either output is good enough.
"""
    CSS_PATH = "screen.tcss"
    AUTO_FOCUS = "#outputs"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("a", "grade('a')", "Only A", tooltip="Only A is acceptable"),
        Binding("b", "grade('b')", "Only B", tooltip="Only B is acceptable"),
        Binding("y", "grade('both')", "Both", tooltip="Both are acceptable"),
        Binding("n", "grade('neither')", "Neither", tooltip="Neither is acceptable"),
        Binding("a", "prefer('a')", "A is better"),
        Binding("b", "prefer('b')", "B is better"),
        Binding("equals_sign", "prefer('same')", "Same", tooltip="They are equally good"),
        Binding("s", "skip", "Skip this pair; it counts at its worst", show=False),
        Binding("u", "undo", "Take back your last answer", show=False),
        Binding("t", "remark", "Write a remark, saved with your answer", show=False),
        Binding("slash", "aim", "Slice", tooltip="Draw the pairs from one slice"),
        Binding("P", "mode", "Mode", tooltip="Switch between grading and preferring"),
        Binding("d", "disputed", "Disputed", tooltip="List the pairs where the judge disagrees"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self._options = self.session.review or ReviewOptions()
        self._stepper: Stepper | None = None
        self._step: Step | None = None
        self._remark = ""
        self._has_labelled = self._wants_disputed = False

    def compose_body(self) -> ComposeResult:
        yield Horizontal(Static(id="ask"), Static(id="count"), id="top")
        yield Static(id="status")
        with VerticalScroll(id="asked"):
            yield Static(id="input")
        with VerticalScroll(id="key"):
            yield Static(id="expected")
        with VerticalScroll(id="outputs"), Horizontal(id="sides"):
            for name in "ab":
                side = Static(id=name, classes="side")
                side.border_title = name.upper()
                yield side
        yield Static(id="summary")
        yield Horizontal(Static(id="last"), Static(id="more"), id="bottom")

    def session_changed(self) -> None:
        result, study, options = self.session.result, self.session.study, self._options
        assert result

        def opened() -> tuple[Stepper, Step]:
            stepper = Stepper(open_review(result, options, study), options)
            return stepper, stepper.current()

        def show(found: tuple[Stepper, Step]) -> None:
            self._stepper, step = found
            self._options = replace(options, labels=self._stepper.review.path)
            self._show(step, f"Saving to {found[0].review.path.name}, as {options.by}.")
            if self._wants_disputed:
                self.action_disputed()

        self._clear("Drawing the pairs…")
        run_job(self, "open", opened, show, failed=self._clear)

    def selection_changed(self) -> None:
        """The pairs do not follow another screen's cursor."""

    def on_screen_suspend(self) -> None:
        if self._has_labelled and self.shell.in_view not in (self, None):
            self._update_other_screens()

    def _update_other_screens(self) -> None:
        self._has_labelled = False
        self.shell.show_labels(self._options)

    # Drawing

    def _put(self, name: str, content: Text | str) -> None:
        self.query_one(f"#{name}", Static).update(
            plain(content) if isinstance(content, str) else content
        )

    def _clear(self, message: str) -> None:
        self._stepper = self._step = None
        self.add_class("-done")
        self.query_one("#status").display = False
        for name in ("ask", "count", "summary", "last", "more"):
            self._put(name, {"ask": "Review", "summary": message}.get(name, ""))
        self.refresh_bindings()

    def _show(self, step: Step, last: str) -> None:
        earlier, self._step, self._remark = self._step, step, ""
        aim = (
            ""
            if step.standing.slice == WHOLE
            else f" of {text.one_line(step.standing.slice.name, 24)}"
        )
        question = plain(QUESTIONS[step.mode] if step.pair else "Done", "bold")
        self._put("ask", Text.assemble(plain(f"Review{aim} · "), question))
        self._put("count", wording.progress_words(step.standing))
        self._put("last", text.one_line(last))
        self.set_class(step.pair is None, "-done")
        self._show_status(step)
        if step.pair:
            self._show_pair(step, FIRST_PAINT)
            for name in ("#asked", "#key", "#outputs"):
                self.query_one(name).scroll_home(animate=False, immediate=True)
        elif step.reviewed:
            found = wording.finding(step.reviewed.whole, step.mode)
            aside = "A round's interval is wider, since a review may stop after any round."
            at_once = [f"{found} {aside}"] if found else []
            self._put("summary", "\n\n".join([*at_once, *wording.label_sentences(step.reviewed)]))
        self.set_focus(self.query_one("#outputs") if step.pair else None)
        if earlier is None or not (earlier.pair and step.pair) or earlier.last != step.last:
            self.refresh_bindings()
            # The footer has no room for these beside the answers.
            keys = {"s": "Skip", "u": "Undo", "t": "Remark"} if step.pair else {"u": "Undo"}
            style = tone(self, "accent") + Style(bold=True)
            hints = (Text.assemble((key, style), f" {does}") for key, does in keys.items())
            self._put("more", Text("   ").join(hints))

    def _show_status(self, step: Step) -> None:
        status = self.query_one("#status")
        status.display = True
        status.set_class(step.last is not None, "-round")
        if step.last and step.standing.total:
            found, advice = wording.round_sentences(step.last, step.standing)
            self._put("status", Text.assemble(plain(found), " ", plain(advice, "bold")))
        else:
            self._put("status", plain(wording.plan_sentence(step.standing), tone(self, "muted")))

    def _show_pair(self, step: Step, longest: int) -> None:
        """Long texts are drawn in two goes, so that their start appears at once."""
        if step is not self._step or (pair := step.pair) is None:
            return

        def cut(raw: str) -> Text:
            rest = f"\n({len(raw) - longest:,} more characters)" if len(raw) > longest else ""
            shown = plain(raw[:longest].replace("\r\n", "\n"))
            return shown.append(rest or ("" if raw.strip() else "(empty)"), tone(self, "muted"))

        asked = cut(pair.input) if pair.input else Text("(not recorded)", tone(self, "muted"))
        self.set_class(not pair.expected, "-no-key")
        self._put("expected", cut(pair.expected or ""))
        self._put("input", asked)
        self._put("a", cut(pair.a))
        self._put("b", cut(pair.b))
        texts = (pair.input, pair.expected, pair.a, pair.b)
        if longest == FIRST_PAINT and any(len(each or "") > longest for each in texts):
            self.set_timer(0.3, partial(self._show_pair, step, LONGEST_SHOWN))
        self.call_after_refresh(self._hint_at_more)

    def _hint_at_more(self) -> None:
        for name, title in (("#asked", "Input"), ("#key", "Expected")):
            pane = self.query_one(name)
            pane.can_focus = pane.max_scroll_y > 0
            pane.border_title = title + " · Tab, then ↑↓, scrolls it" * pane.can_focus

    # Actions

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        step = self._step
        asking = step is not None and step.pair is not None
        return {
            "grade": asking and step is not None and step.mode is Mode.GRADE,
            "prefer": asking and step is not None and step.mode is Mode.PREFER,
            "skip": asking,
            "remark": asking,
            "undo": step is not None,
            "mode": step is not None,
            "aim": len(self.session.baseline.slicing.slices) > 1,
            "disputed": step is not None and step.mode is Mode.GRADE and step.last is not None,
        }.get(action, True)

    async def _move(self, move: Callable[[], Step | None], said: str) -> None:
        """Later keys wait for the write, so each answers the pair that follows."""
        try:
            step = await asyncio.to_thread(move)
        except RequalError as error:
            toast(self, f"Not saved: {error}", error=True)
            return
        if step is None:
            toast(self, "You have no answer to take back.")
        elif self._step and self.is_running:
            self._has_labelled = True
            self._show(step, said)

    async def _answer(self, name: str) -> None:
        if self._stepper and self._step and (pair := self._step.pair):
            answer, words = ANSWERS[name]
            saving = partial(self._stepper.answer, pair, answer, self._remark)
            await self._move(saving, f"Saved: {words}.")

    async def action_grade(self, name: str) -> None:
        await self._answer(name)

    async def action_prefer(self, name: str) -> None:
        await self._answer(name)

    async def action_skip(self) -> None:
        await self._answer("skip")

    async def action_undo(self) -> None:
        if self._stepper:
            await self._move(self._stepper.undo, "Your answer to this pair is taken back.")

    def action_remark(self) -> None:
        def written(remark: str | None) -> None:
            if remark is not None:
                self._remark = remark
                self._put("last", self._remark and f"Saved with your answer: {self._remark}")

        about = "It goes into the labels file with your answer, so quote nothing private."
        self.app.push_screen(Prompt("Remark", about, self._remark), written)

    def action_aim(self) -> None:
        def chosen(piece: Slice | None) -> None:
            if piece:
                self._options = replace(self._options, slice=piece.name if piece.parts else None)
                self.session_changed()

        slices = self.session.baseline.slicing.slices
        choices = [Choice(piece.name, piece, piece.axis) for piece in slices]
        self.app.push_screen(Picker("Draw the pairs from", choices), chosen)

    def action_mode(self) -> None:
        if self._step:
            self._options = replace(self._options, prefer=self._step.mode is Mode.GRADE)
            self.session_changed()

    def action_disputed(self) -> None:
        assert self._stepper
        self._wants_disputed = self._has_labelled
        if self._has_labelled:  # a reload after the list was opened would close it
            self._update_other_screens()
            return

        def found(items: ItemSet) -> None:
            if len(items.items):
                self.drill_down("pairs", Selection(WHOLE, OVERALL, items=items))
            else:
                toast(self, "No label disagrees with a judge's grade.")

        label, disputed = "where people and the judge disagree", self._stepper.disputed
        run_job(self, "disputed", lambda: ItemSet(label, disputed()), found)
