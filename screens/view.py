"""What every screen is built on.

A screen has a line in `routes.py`. It subclasses `View`, sets `HELP`, and yields its widgets from
`compose_body`. Any `.tcss` file beside it is loaded. Stylesheets are global, so each rule starts
with the screen's class name. The app makes a screen once, with no arguments, when it is first
shown, and keeps it, so its cursor stays where it was.

Its `BINDINGS` come from `keys`, and `possible` hides what cannot work now. A short footer leaves
out the last keys first. A key has one meaning on all screens.
The app keeps the digits, `[`, `]`, `r`, `v`, Esc, `?`, `!`, `q`, and Ctrl
with P, O, R, S, T, L or X. The screen has the class `-narrow` below 70 columns, `-short` below
20 rows and `-tall` from 32.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, MutableSequence, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Protocol, TypeVar, cast

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.screen import Screen

from requal_tui.text import inert, one_line

from .dialogs import Sections, tell
from .jobs import toast
from .routes import ROUTES
from .session import Selection, Session
from .theme import plain, size_classes
from .widgets.frame import Excerpt, Footer, Words, banner, tab_line, title_lines
from .widgets.lists import Cells, ListLine, Tabulated, VirtualList

if TYPE_CHECKING:
    from requal_tui.result import Result
    from requal_tui.study.study import Study
    from requal_tui.triage.notes import Notebook

T = TypeVar("T")

Possible = Mapping[str, object]
"""For each action that can be taken only at times, whether it can now."""


def keys(*rows: tuple[str, ...] | Binding) -> list[BindingType]:
    """Return a screen's bindings. A row has a key, its action, and perhaps two descriptions.

    The first is the footer's, which leaves the key out if that is empty. The second is for the help
    page and the palette, if they need a longer one. A key with neither is listed nowhere.
    """

    def binding(key: str, action: str, name: str = "", meaning: str = "") -> Binding:
        shown = "←→" if name and key == "right" else None  # it stands for both arrows
        return Binding(key, action, name or meaning, bool(name), shown, tooltip=meaning)

    return [row if isinstance(row, Binding) else binding(*row) for row in rows]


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
    work_ahead: object
    """The job that finds causes before Pairs is opened."""

    def press(self, key: str) -> None: ...
    def drill_down(self, view: str, selection: Selection | None = None) -> None: ...
    def open_candidate(self, name: str) -> None: ...
    def reload(self, then: str = "", **changes: object) -> None: ...


class View(Screen[None]):
    HELP: ClassVar[str] = ""
    """Markdown for the `?` page: what the screen shows, and its statistics in plain words."""

    AUTO_FOCUS = "VirtualList"
    _is_new = True

    def __init__(self) -> None:
        super().__init__(classes=f"view {size_classes(self)}")
        self.shell = cast(Shell, self.app)
        # Out of view a screen keeps what it drew, so that a late answer still fits it.
        self.session, self.selection = self.shell.session, self.shell.selection
        self.width, self.height = self.app.size
        self._route = ROUTES[self.shell.view]
        self._title, self._tabs = Words(id="title"), Words(id="tabs")
        self.verdict = Words(id="verdict")
        self._problem, self._doubts = Words(id="problem"), Words(id="doubts")

    # What a screen overrides

    def compose_body(self) -> ComposeResult:
        """Yield the widgets between the header and the footer."""
        raise NotImplementedError

    def session_changed(self) -> None:
        """Called when the screen is first shown, and when it is in view after a load."""

    def selection_changed(self) -> None:
        """Called in place of `session_changed` when only another screen's choice has changed."""

    def draw(self) -> None:
        """Draw what is known so far, for `width` and `height`. Called when they change."""

    def possible(self) -> Possible:
        """Return which actions can be taken now. Any that is left out always can."""
        return {}

    def unsaved(self) -> list[str]:
        """Return what quitting would lose here, such as "2 unsigned changes to the gate"."""
        return []

    def signed(self) -> None:
        """Called when something has been signed from here, before the study is loaded again."""

    # What a screen calls

    @property
    def result(self) -> Result:
        """The session's result, for a screen whose route needs one."""
        assert self.session.result
        return self.session.result

    @property
    def study(self) -> Study:
        """The session's study, for a screen whose route needs one."""
        assert self.session.study
        return self.session.study

    def select(self, selection: Selection) -> None:
        """Record what is chosen here, for the other screens. This screen is not called back."""
        if self is self.shell.in_view and self.session is self.shell.session:
            self.shell.selection = self.selection = selection

    def copy(self, text: str) -> None:
        self.app.copy_to_clipboard(inert(text))
        toast(self, f"Copied: {one_line(text, 200)}")

    # The frame

    def compose(self) -> ComposeResult:
        yield from (self._title, self._tabs, self.verdict, self._problem, self._doubts)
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
            self._title.text, self.verdict.text = title_lines(session, self._route, size)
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


class ListScreen(View, Generic[T]):
    """A screen that is one list, with the chosen row's detail under it.

    A subclass sets `summary`, calls `show`, and says how a row is described and opened.
    """

    BINDINGS = keys(
        ("y", "copy", "", "Copy what is said of the chosen row"),
        ("i", "about", "", "Info: all of it in full"),
        ("enter", "open"),
    )

    def __init__(self) -> None:
        super().__init__()
        self.add_class("list-screen")
        self.summary, self.heading = Words(id="summary"), Words(id="heading")
        self.list = VirtualList[ListLine[T]](_drawn, lambda line: line.subject)
        self.detail = Excerpt(id="detail")

    # What a subclass overrides

    def describe(self, row: T) -> Text:
        """Return the detail of a row. Called whenever the cursor comes to it."""
        raise NotImplementedError

    def open(self, row: T) -> None:
        """Called on Enter, or on a click on the chosen row."""

    def in_full(self) -> Sections:
        """Return what `i` adds to the chosen row's detail, by heading."""
        return {}

    # The frame

    def compose_body(self) -> ComposeResult:
        return self.summary, self.heading, self.list, self.detail

    @property
    def chosen(self) -> T | None:
        return self.list.current.subject if self.list.current else None

    def show(self, lines: Sequence[ListLine[T]], heading: Text | None = None) -> None:
        """Replace the list. The cursor stays on the line with its key, or else where it is."""
        before = self.list.current
        self.heading.text = heading or Text()
        self.list.show_rows(lines, self.list.cursor)
        if before:
            self.go_to(before.key)

    def tabulate(
        self, rows: Sequence[T], cells: Callable[[T], Cells], key: Callable[[T], object], **how: Any
    ) -> None:
        """Replace the list with a table. `how` is as for `Tabulated`."""
        table = Tabulated(rows, cells, self.width - 3, **how)
        self.show([table.line(row, key(row)) for row in rows], table.heading)

    def say(self, message: str) -> None:
        """Show a message in place of the list."""
        self.summary.text = plain(message)
        self.show([])

    def go_to(self, key: object) -> None:
        """Put the cursor on the line with this key, if there is one."""
        keys = [line.key for line in self.list.rows]
        if key and key in keys:
            self.list.move_to(keys.index(key))

    def show_detail(self) -> None:
        self.detail.text = self.describe(self.chosen) if self.chosen else Text()
        self.refresh_bindings()

    def on_virtual_list_moved(self) -> None:
        self.show_detail()

    def action_open(self) -> None:
        if self.chosen:
            self.open(self.chosen)

    def action_about(self) -> None:
        tell({"The chosen row": [self.detail.text.plain], **self.in_full()}).ask()

    def action_copy(self) -> None:
        self.copy(self.detail.text.plain)


def _drawn(line: ListLine[T], width: int) -> Text:
    drawn = line.draw()
    drawn.rstrip()
    drawn.truncate(width - 1, overflow="ellipsis")  # a blank keeps it off the scroll bar
    return drawn
