"""The app: what is open, and which screen is in view."""

from __future__ import annotations

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from textual.app import App
from textual.binding import Binding, BindingType
from textual.screen import ModalScreen

from .base import View
from .header import TABS, Header
from .jobs import Working, run_job
from .loading import Request, load, starting_selection
from .looks import DARK, LIGHT
from .session import Selection, Session

if TYPE_CHECKING:
    from requal_tui.config.settings import Settings


class RequalApp(App[None]):
    TITLE = "requal"
    CSS_PATH = "app.tcss"
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (70, "-medium"), (110, "-wide")]  # noqa: RUF012
    VERTICAL_BREAKPOINTS = [(0, "-short"), (20, "-middling"), (32, "-tall")]  # noqa: RUF012
    BINDINGS: ClassVar[list[BindingType]] = [
        *(
            Binding(str(key), f"show('{view}')", f"Go to {view.capitalize()}", show=False)
            for key, view in enumerate(TABS, 1)
        ),
        Binding("escape", "back", "Back"),
        Binding("q", "quit", "Quit"),
        Binding("ctrl+t", "toggle_theme", "Light or dark", show=False),
    ]

    def __init__(self, request: Request | None = None, session: Session | None = None) -> None:
        """`session` is the request already loaded."""
        super().__init__()
        self.request, self.session = request, session
        self.selection: Selection | None = None
        self.view = ""
        self._views: dict[str, View] = {}
        self._trail: list[tuple[str, Selection]] = []
        self._steps: dict[object, str] = {}
        self.register_theme(DARK)
        self.register_theme(LIGHT)
        self.theme = DARK.name

    def on_mount(self) -> None:
        if self.session:
            self._adopt(self.session, None)
        else:
            self.reload()

    def reload(self, then: str | None = None) -> None:
        if request := self.request:
            known = self.session.study if self.session else None
            run_job(
                self,
                "load",
                lambda: load(request, known),
                lambda s: self._adopt(s, then),
                label="Loading",
            )

    def _adopt(self, session: Session, then: str | None) -> None:
        judged = self.session is not None and self.session.result is not None
        self.selection = starting_selection(session, self.selection if judged else None)
        self.session = session
        self._trail.clear()
        first = "slices" if session.result else "gate"
        self._switch((then if session.result else None) or self.view or first)

    def _switch(self, view: str) -> None:
        if view == self.view:
            self._views[view].catch_up()
            return
        if view not in self._views:
            module = import_module(f".{view}", __package__)
            self._views[view] = getattr(module, f"{view.title().replace('_', '')}Screen")()
            self.install_screen(self._views[view], view)
        while isinstance(self.screen, ModalScreen):
            self.pop_screen()
        shown, self.view = self.view, view
        (self.switch_screen if shown else self.push_screen)(view)

    def action_show(self, view: str) -> None:
        if self.session and view != self.view:
            self.drill_down(view, None)

    def drill_down(self, view: str, selection: Selection | None) -> None:
        assert self.selection is not None
        self._trail.append((self.view, self.selection))
        self.selection = selection or self.selection
        self._switch(view)

    def action_back(self) -> None:
        if self._trail:
            view, self.selection = self._trail.pop()
            self._switch(view)

    def action_toggle_theme(self) -> None:
        self.theme = LIGHT.name if self.current_theme.dark else DARK.name
        for view in self._views.values():
            view.forget()
        if self.view:
            self.call_later(self._views[self.view].catch_up)

    @property
    def activity(self) -> str:
        return next(reversed(self._steps.values()), "")

    def on_working(self, message: Working) -> None:
        self._steps.pop(message.job, None)
        if message.step:
            self._steps[message.job] = message.step
        for header in self.screen.query(Header):
            if header.is_mounted:
                header.show_activity(self.activity)


def run(
    target: Path | Settings | None,
    *,
    trust: bool = False,
    candidate: str | None = None,
    demo: bool = False,
) -> int:
    app = RequalApp(None if target is None else Request(target, trust, candidate, demo))
    app.run()
    return 70 if app.return_code else 0
