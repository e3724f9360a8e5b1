"""Moving between the screens: which is in view, what is chosen in it, and the way back."""

from __future__ import annotations

from importlib import import_module

from textual.app import App
from textual.screen import ModalScreen

from ..routes import ROUTES
from ..session import Selection, Session
from ..view import SealedScreen, View


def view_class(view: str) -> type[View]:
    """The screen "what_if" is `WhatIfScreen`, in the package of that name."""
    module = import_module(f"..{view}.screen", __package__)
    found: type[View] = getattr(module, f"{view.title().replace('_', '')}Screen")
    return found


class Navigator(App[None]):
    """The half of the app that shows a session. `RequalApp` adds the loading and the keys."""

    def __init__(self, session: Session | None) -> None:
        super().__init__()
        self.session = session
        self.selection: Selection | None = None
        self.view = ""
        """The name of the route in view."""
        self.in_view: View | None = None
        """None while the start screen is shown."""
        self._views: dict[tuple[str, type[View]], View] = {}
        self._trail: list[tuple[str, Selection]] = []

    def can_show(self, view: str) -> bool:
        return self.session is not None and ROUTES[view].applies(self.session)

    @property
    def can_go_back(self) -> bool:
        return bool(self._trail) or (self.in_view is not None and not ROUTES[self.view].home)

    def show_session(self, session: Session, selection: Selection, view: str | None) -> None:
        """Show `view` if there is a result; or else stay on this screen, if it still applies."""
        self.session, self.selection = session, selection
        self._trail.clear()
        wanted = [view, self.view, "slices", "changes"] if session.result else [self.view, "gate"]
        self._switch(next(filter(self.can_show, filter(None, wanted))))

    def close_session(self) -> None:
        self.session = self.selection = self.in_view = None
        self.view = ""
        while len(self.screen_stack) > 1:
            self.pop_screen()
        for view in self._views.values():
            self.uninstall_screen(view)
            self.call_later(view.remove)
        self._views.clear()
        self._trail.clear()

    def drill_down(self, view: str, selection: Selection | None = None) -> None:
        if self.selection is None or not self.can_show(view):
            return
        if view != self.view:
            self._trail.append((self.view, self.selection))
        self.selection = selection or self.selection
        self._switch(view)

    def go_back(self) -> None:
        if self._trail:
            view, self.selection = self._trail.pop()
            self._switch(view)
        elif self.can_go_back:
            parent = ROUTES[self.view].under or "slices"
            self._switch(next(filter(self.can_show, (parent, "slices", "changes")), self.view))

    def _switch(self, view: str) -> None:
        assert self.session
        sealed = ROUTES[view].needs_result and self.session.result is None
        kind = SealedScreen if sealed else view_class(view)
        self.view = view
        if (view, kind) not in self._views:
            self._views[view, kind] = kind()
            self.install_screen(self._views[view, kind], f"{view} {kind.__name__}")
        shown, self.in_view = self.in_view, self._views[view, kind]
        if shown is self.in_view:
            self.in_view.catch_up()
            return
        while isinstance(self.screen, ModalScreen):
            self.pop_screen()
        if shown:
            self.switch_screen(self.in_view)
        else:
            self.push_screen(self.in_view)
