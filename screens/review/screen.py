"""The Review screen: two outputs with nothing to tell whose they are, and a key to label them."""

from collections.abc import Callable
from functools import partial

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Horizontal, VerticalScroll

from requal_tui import text
from requal_tui.comparison import OVERALL, WHOLE, Slice
from requal_tui.config import ReviewOptions
from requal_tui.frozen import replace
from requal_tui.report.wording import review as wording
from requal_tui.review.pairs import Pair
from requal_tui.review.review import Opinion, ReviewStep, Stepper
from requal_tui.review.store import Mode
from requal_tui.study.reviewing import open_review
from requal_tui.triage.diff.lines import DiffLine, with_changed_words

from ..dialogs import Choice, Picker, Prompt
from ..jobs import in_thread, job, toast
from ..session import ItemSet, Selection
from ..theme import flat, plain
from ..view import Possible, View, keys
from ..widgets.frame import Words

LONGEST_SHOWN = 200_000
"""Characters of each text."""
QUESTIONS = {Mode.GRADE: "Which are acceptable?", Mode.PREFER: "Which is better?"}
SKIP = "a skip, which counts at its worst"
ANSWERS: dict[str, Opinion] = {
    "A": (True, False),
    "B": (False, True),
    "both": (True, True),
    "neither": (False, False),
    "the same": (False, False),
    SKIP: None,
}


def _texts(pair: Pair) -> dict[str, Text]:
    """Return each pane's text. A and B are marked alike, so that no mark tells the newer."""
    raw = {"input": pair.input or "", "expected": pair.expected or "", "a": pair.a, "b": pair.b}
    texts = {name: plain(each[:LONGEST_SHOWN].replace("\r\n", "\n")) for name, each in raw.items()}
    sides = with_changed_words([DiffLine(texts["a"].plain)], [DiffLine(texts["b"].plain)])
    for name, (line,) in zip("ab", sides, strict=True):
        for start, end in line.changed:
            texts[name].stylize("differs", start, end)
    for name, each in raw.items():
        if len(each) > LONGEST_SHOWN:
            texts[name].append(f"\n({len(each) - LONGEST_SHOWN:,} more characters)", "muted")
        elif not each.strip():
            texts[name].append("(not recorded)" if name == "input" else "(empty)", "muted")
    return texts


class ReviewScreen(View):
    HELP = """\
requal draws the pairs at random and shuffles their sides. Pairs with identical outputs are ties,
and are not shown. Words that only one side has are marked. Each answer is saved at once.

Your labels correct the judge's result, or stand in for a judge. They are judged in **rounds** of
fixed sizes, which share one error level, so you may stop at any round. Early rounds have wide
intervals. Between rounds you see only progress.

A **skipped** pair counts at its worst, so skips widen the interval. Label it if you can.

A **preference** is a net share of items. It does not say that either output is good enough.
"""
    AUTO_FOCUS = "#outputs"
    BINDINGS = keys(
        ("a", "grade('A')", "Only A", "Only A is acceptable"),
        ("b", "grade('B')", "Only B", "Only B is acceptable"),
        ("y", "grade('both')", "Both", "Both are acceptable"),
        ("n", "grade('neither')", "Neither", "Neither is acceptable"),
        ("a", "prefer('A')", "A is better"),
        ("b", "prefer('B')", "B is better"),
        ("equals_sign", "prefer('the same')", "Same", "They are equally good"),
        ("s", f"skip({SKIP!r})", "Skip", "Skip: it counts at its worst"),
        ("u", "undo", "Undo", "Take back your last answer"),
        ("t", "remark", "Remark", "Add a remark to your answer"),
        ("slash", "aim", "Slice", "Draw the pairs from one slice"),
        ("d", "disputed", "Disputed", "List where the judge disagrees"),
    )

    _stepper: Stepper
    _step: ReviewStep | None = None
    """The step on screen. While there is one, `_stepper` is set."""
    _remark = ""
    _has_labelled = False

    def compose_body(self) -> ComposeResult:
        self._options = self.session.review or ReviewOptions()
        a, b = Words(id="a"), Words(id="b")
        a.border_title, b.border_title = "A", "B"
        yield Horizontal(Words(id="ask"), Words(id="count"), id="top")
        yield Words(id="status")
        yield VerticalScroll(Words(id="input"), id="asked")
        yield VerticalScroll(Words(id="expected"), id="key")
        yield VerticalScroll(Horizontal(a, b, id="sides"), id="outputs")
        yield from (Words(id="summary"), Words(id="last"))

    @job
    async def session_changed(self) -> None:
        result, study, options = self.result, self.session.study, self._options
        self._clear("Drawing the pairs…")
        self._stepper = await in_thread(
            lambda: Stepper(open_review(result, options, study), options), failed=self._clear
        )
        path = self._stepper.review.path
        self._options = replace(options, labels=path)
        step = await in_thread(self._stepper.current, failed=self._clear)
        self._show(step, f"Saving to {path.name}, as {options.by}.")

    def on_screen_suspend(self) -> None:
        if self._has_labelled and self.shell.in_view not in (self, None):
            self._update_other_screens()

    def _update_other_screens(self) -> None:
        self._has_labelled = False
        self.shell.reload(review=self._options)

    # Drawing

    def _put(self, **contents: Text | str) -> None:
        for name, content in contents.items():
            words = self.query_one(f"#{name}", Words)
            words.text = plain(content) if isinstance(content, str) else content

    def _clear(self, message: str) -> None:
        self._step = None
        self.add_class("-done").refresh_bindings()
        self._put(ask="Review", count="", status="", summary=message, last="")

    def _show(self, step: ReviewStep, last: str) -> None:
        self._step, self._remark, pair, standing = step, "", step.pair, step.standing
        aim = f" of {text.one_line(standing.slice.name, 24)}" if standing.slice.parts else ""
        ask = flat(f"Review{aim} · ") + flat(QUESTIONS[step.mode] if pair else "Done", "bold")
        status = plain(wording.plan_sentence(standing), "muted")
        if step.last and standing.total:
            found, advice = wording.round_sentences(step.last, standing)
            status = plain(f"{found} ") + plain(advice, "bold")
        self._put(ask=ask, count=wording.progress_words(standing), status=status, last=flat(last))
        self.set_class(not pair, "-done").set_class(bool(step.last), "-round")
        if pair:
            self.set_class(not pair.expected, "-no-key")
            self._put(**_texts(pair))
            for pane in self.query(VerticalScroll):
                pane.scroll_home(animate=False, immediate=True)
            self.call_after_refresh(self._hint_at_more)
        elif step.reviewed:
            finding = wording.finding(step.reviewed.whole, step.mode)
            aside = "A round's interval is wider, since a review may stop after any round."
            at_once = [f"{finding} {aside}"] if finding else []
            self._put(summary="\n\n".join([*at_once, *wording.label_sentences(step.reviewed)]))
        self.set_focus(self.query_one("#outputs") if pair else None)
        self.refresh_bindings()

    def _hint_at_more(self) -> None:
        for name, title in (("#asked", "Input"), ("#key", "Expected")):
            pane = self.query_one(name)
            pane.can_focus = pane.max_scroll_y > 0
            pane.border_title = f"{title} · Tab, then ↑↓, scrolls it" if pane.can_focus else title

    # Actions

    def possible(self) -> Possible:
        step = self._step
        asking = step and step.pair and step.mode
        return {
            "grade": asking is Mode.GRADE,
            "prefer": asking is Mode.PREFER,
            "skip": asking,
            "remark": asking,
            "undo": step,
            "aim": self.session.slices[1:],
            "disputed": step and step.mode is Mode.GRADE and step.last,
        }

    @job
    async def _move(self, move: Callable[[], ReviewStep | None], said: str) -> None:
        """Save an answer or take one back. Later keys wait, so each answers the next pair."""

        def refused(why: str) -> None:
            self.shell.typed.clear()  # they were meant for the pairs after this one
            toast(self, f"Not saved: {why}", error=True)

        self._has_labelled = True
        if step := await in_thread(move, failed=refused):
            self._show(step, said)
        else:
            toast(self, "You have no answer to take back.")

    def action_grade(self, name: str) -> None:
        assert self._step and self._step.pair
        saving = partial(self._stepper.answer, self._step.pair, ANSWERS[name], self._remark)
        self._move(saving, f"Saved: {name}. u takes it back.")

    action_prefer = action_skip = action_grade

    def action_undo(self) -> None:
        self._move(self._stepper.undo, "Your answer to this pair is taken back.")

    def action_remark(self) -> None:
        def written(remark: str) -> None:
            self._remark = remark
            self._put(last=remark and f"Saved with your answer: {remark}")

        about = "It goes into the labels file with your answer, so quote nothing private."
        Prompt("Remark", about, self._remark).ask(written)

    def action_aim(self) -> None:
        def aim(piece: Slice) -> None:
            self._options = replace(self._options, slice=piece.name if piece.parts else None)
            self.session_changed()

        choices = (Choice(piece.name, piece, piece.axis) for piece in self.session.slices)
        Picker("Draw the pairs from", choices).ask(aim)

    def action_disputed(self) -> None:
        if self._has_labelled:  # a reload after the list was opened would close it
            self._update_other_screens()
            self.shell.press("d")
        elif len(items := self._stepper.disputed()):
            disputed = ItemSet("where people and the judge disagree", items)
            self.shell.drill_down("pairs", Selection(WHOLE, OVERALL, items=disputed))
        else:
            toast(self, "No label disagrees with a judge's grade.")
