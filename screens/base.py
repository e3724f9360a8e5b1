"""What every screen is built on.

A screen subclasses `View`, sets `HELP` and `CSS_PATH`, and yields its widgets from `compose_body`.
Stylesheets are global, so each rule starts with the screen's class name. The app makes a screen
once, with no arguments, when it is first shown, and keeps it, so its cursor stays where it was.

    class ExampleScreen(View):
        HELP = "What the numbers mean, in **Markdown**."
        BINDINGS = [Binding("y", "copy", "Copy", tooltip="Copy the chosen item")]

        def compose_body(self):
            yield VirtualList(self._line)

        def session_changed(self):
            baseline = self.session.baseline
            run_job(self, "rows", lambda: slow(baseline), self._show, label="Counting")

Each binding with a description is listed on the help page and in the command palette, under its
tooltip if it has one; `check_action` hides what cannot work now. The footer has about 55 columns
for a screen's own keys, so give the rarer ones `show=False`. The app keeps 1-5, Esc, `?`, `q`,
Ctrl+P, Ctrl+O, Ctrl+R, Ctrl+S and Ctrl+T. The screen has the class `-narrow` below 70 columns,
`-wide` from 110, `-short` below 20 rows and `-tall` from 32.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, ClassVar, cast

from textual.app import ComposeResult
from textual.containers import Vertical
from textual.screen import Screen
from textual.widgets import Footer, Static

from requal_tui.text import inert, one_line

from .header import Header
from .jobs import toast
from .looks import plain
from .session import Selection, Session

if TYPE_CHECKING:
    from .app import RequalApp


class View(Screen[None]):
    HELP: ClassVar[str] = ""
    """Markdown for the `?` page: what the screen shows, and its statistics in plain words."""
    NEEDS_RESULT: ClassVar[bool] = False
    """With no result, show a notice in place of the body, call no hook and take no action."""
    TAB: ClassVar[str | None] = None
    """The tab to mark, for a screen that has none of its own."""

    AUTO_FOCUS = "VirtualList, DataTable"

    def __init__(self) -> None:
        super().__init__(classes="view")
        self._shown_session: Session | None = None
        self._shown_selection: Selection | None = None

    # What a screen overrides

    def compose_body(self) -> ComposeResult:
        """The widgets between the header and the footer."""
        raise NotImplementedError

    def session_changed(self) -> None:
        """Draw everything, for `self.session` and `self.selection`.

        Called when the screen is first shown, and when it is in view after a load or a new theme.
        """

    def selection_changed(self) -> None:
        """Called in place of `session_changed` when only another screen's choice has changed."""
        self.session_changed()

    def palette_commands(self) -> Iterable[tuple[str, Callable[[], object]]]:
        """Entries for the command palette, beyond the screen's bindings."""
        return ()

    # What a screen reads and asks for

    @property
    def shell(self) -> RequalApp:
        return cast("RequalApp", self.app)

    @property
    def session(self) -> Session:
        assert self.shell.session is not None
        return self.shell.session

    @property
    def selection(self) -> Selection:
        assert self.shell.selection is not None
        return self.shell.selection

    def select(self, selection: Selection) -> None:
        """Record what is chosen here, for the other screens. This screen is not called back."""
        if self.is_current:
            self.shell.selection = self._shown_selection = selection

    def drill_down(self, view: str, selection: Selection | None = None) -> None:
        """Show "gate", "slices", "pairs", "failures" or "planner"; Esc comes back to this row."""
        self.shell.drill_down(view, selection)

    def go_back(self) -> None:
        """What Esc does. A screen with steps of its own binds Esc, and calls this at the top."""
        self.shell.action_back()

    def reload(self, then: str | None = None) -> None:
        """Read the study again, after a change to it; show the screen `then` if it was judged."""
        self.shell.reload(then)

    def copy(self, text: str) -> None:
        self.app.copy_to_clipboard(inert(text))
        toast(self, f"Copied: {one_line(text, 200)}")

    # The frame

    def compose(self) -> ComposeResult:
        yield Header(self.TAB or self.shell.view)
        yield Static(id="problem")
        yield Static(id="sealed")
        with Vertical(id="body"):
            yield from self.compose_body()
        yield Footer(compact=True, show_command_palette=False)

    @property
    def sealed(self) -> bool:
        return self.NEEDS_RESULT and self.session.result is None

    def on_screen_resume(self) -> None:
        self.catch_up()

    def catch_up(self, *, redraw: bool = False) -> None:
        """Bring the screen in line with the app, if either has changed since it was drawn."""
        if self.shell.session is None or not self.is_mounted:
            return
        session, selection = self.session, self.selection
        fresh = redraw or session is not self._shown_session
        moved = selection != self._shown_selection
        self._shown_session, self._shown_selection = session, selection
        self.query_one(Header).show_activity(self.shell.activity)
        if fresh:
            self._show_frame(session)
        if fresh and not self.sealed:
            self.session_changed()
        elif moved and not self.sealed:
            self.selection_changed()
        self.refresh_bindings()

    def forget(self) -> None:
        """Have the screen drawn afresh when it is next in view."""
        self._shown_session = None

    def _show_frame(self, session: Session) -> None:
        self.query_one(Header).show(session)
        problem, notice = self.query_one("#problem", Static), self.query_one("#sealed", Static)
        problem.display = session.problem is not None
        problem.update(plain(f"{session.problem}\nCtrl+R reloads."))
        notice.display, self.query_one("#body").display = self.sealed, not self.sealed
        notice.update(
            "There are no results to show."
            if session.frozen
            else "The candidate is sealed until the gate is frozen.\nPress 1, then f to freeze it."
        )
        if self.sealed:
            self.set_focus(None)
        elif self.focused is None and self.AUTO_FOCUS:
            self.set_focus(next((w for w in self.query(self.AUTO_FOCUS) if w.focusable), None))
