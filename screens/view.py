"""What every screen is built on.

A screen has a line in `routes.py`. It subclasses `View`, sets `HELP` and `CSS_PATH`, and yields its
widgets from `compose_body`. Stylesheets are global, so each rule starts with the screen's class
name. The app makes a screen once, with no arguments, when it is first shown, and keeps it, so its
cursor stays where it was.

Each binding with a description is listed on the help page and in the command palette, under its
tooltip if it has one; `possible` hides what cannot work now. A short footer leaves out the last
keys first; give the rarer ones `show=False`. A key has one meaning on all screens.
The app keeps the digits, `[`, `]`, `r`, `v`, Esc, `?`, `!`, `q`, and Ctrl
with P, O, R, S, T, L or X. The screen has the class `-narrow` below 70 columns, `-wide` from 110,
`-short` below 20 rows and `-tall` from 32.
"""

from __future__ import annotations

from collections.abc import Mapping, MutableSequence, Sequence
from typing import TYPE_CHECKING, ClassVar, Protocol, TypeVar, cast

from textual.app import ComposeResult
from textual.containers import Vertical
from textual.screen import Screen

from requal_tui.text import inert, one_line

from .jobs import toast
from .routes import ROUTES
from .session import Selection, Session
from .theme import plain, size_classes
from .widgets.frame import Footer, Words, banner, tab_line, title_line

if TYPE_CHECKING:
    from requal_tui.triage.notes import Notebook

T = TypeVar("T")


def cycled(options: Sequence[T], current: T, step: int = 1) -> T:
    """Return the option `step` places from `current`, wrapping round at either end."""
    return options[(options.index(current) + step) % len(options)]


class Shell(Protocol):
    """What a screen may read of the app, and ask of it."""

    session: Session
    selection: Selection
    view: str
    in_view: View | None
    activity: str
    signer: str
    typed: MutableSequence[object]
    notebook: Notebook

    def press(self, key: str) -> None: ...
    def drill_down(self, view: str, selection: Selection | None = None) -> None: ...
    def open_candidate(self, name: str) -> None: ...
    def reload(self, then: str | None = None, **changes: object) -> None: ...


class View(Screen[None]):
    HELP: ClassVar[str] = ""
    """Markdown for the `?` page: what the screen shows, and its statistics in plain words."""

    AUTO_FOCUS = "VirtualList"

    def __init__(self) -> None:
        super().__init__(classes=" ".join(["view", *size_classes(self)]))
        self.shell = cast(Shell, self.app)
        # Out of view a screen keeps what it drew, so that a late answer still fits it.
        self.session, self.selection = self.shell.session, self.shell.selection
        self.width, self.height = self.app.size
        self._route, self._is_new = ROUTES[self.shell.view], True
        self._title, self._tabs = Words(id="title"), Words(id="tabs")
        self._problem, self._doubts = Words(id="problem"), Words(id="doubts")

    # What a screen overrides

    def compose_body(self) -> ComposeResult:
        """Yield the widgets between the header and the footer."""
        raise NotImplementedError

    def session_changed(self) -> None:
        """Called when the screen is first shown, and when it is in view after a load."""
        self.draw()

    def selection_changed(self) -> None:
        """Called in place of `session_changed` when only another screen's choice has changed."""

    def draw(self) -> None:
        """Draw what is known so far, for `width` and `height`. Called when they change."""

    def possible(self) -> Mapping[str, object]:
        """Return, for each action that can be taken only at times, whether it can now."""
        return {}

    def unsaved(self) -> str | None:
        """Return what quitting would lose here, such as "2 unsigned changes to the gate"."""
        return None

    def signed(self) -> None:
        """Called when something has been signed from here, before the study is loaded again."""

    # What a screen calls

    def select(self, selection: Selection) -> None:
        """Record what is chosen here, for the other screens. This screen is not called back."""
        if self is self.shell.in_view and self.session is self.shell.session:
            self.shell.selection = self.selection = selection

    def copy(self, text: str) -> None:
        self.app.copy_to_clipboard(inert(text))
        toast(self, f"Copied: {one_line(text, 200)}")

    # The frame

    def compose(self) -> ComposeResult:
        yield from (self._title, self._tabs, self._problem, self._doubts)
        yield Vertical(*self.compose_body(), id="body")
        yield Footer()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return bool(self.possible().get(action, True))

    def on_mount(self) -> None:
        self.watch(self.app, "activity", self._draw_tabs, init=False)

    def _draw_tabs(self) -> None:
        self._tabs.text = tab_line(self.session, self._route, self.shell.activity, self.width)

    def catch_up(self) -> None:
        """Bring the screen in line with the app, if that has changed since it was drawn."""
        shell, size = self.shell, self.app.size
        if not (self.is_mounted and self is shell.in_view):
            return
        is_new = self._is_new or self.session is not shell.session
        has_moved, is_resized = self.selection != shell.selection, size != (self.width, self.height)
        self.session, self.selection, self._is_new = shell.session, shell.selection, False
        self.width, self.height = size
        if is_new or is_resized:
            session = self.session
            self._title.text = title_line(session, self._route, self.width - 2)
            self._problem.text = plain(session.problem and f"{session.problem}\nCtrl+R reloads.")
            if self._route.home:
                self._doubts.text = banner(session, size)
            self._draw_tabs()
        if is_new:
            self.session_changed()
        elif has_moved:
            self.selection_changed()
        if is_resized:
            self.draw()
        self.refresh_bindings()

    on_screen_resume = on_resize = catch_up
