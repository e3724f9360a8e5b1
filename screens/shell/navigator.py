"""Moving between the screens: which is in view, what is chosen in it, and the way back."""

from importlib import import_module
from pathlib import Path

from ..jobs import OrderlyApp, toast
from ..routes import ROUTES
from ..session import Selection, Session
from ..start.screen import StartScreen
from ..view import View


def view_class(view: str) -> type[View]:
    """Return a route's screen: for "what_if", `WhatIfScreen` in the package of that name."""
    module = import_module(f"..{view}.screen", __package__)
    found: type[View] = getattr(module, f"{view.title().replace('_', '')}Screen")
    return found


class Navigator(OrderlyApp):
    """The part of the app that shows a session."""

    session: Session | None = None
    selection: Selection
    """It is set whenever `session` is."""
    view = ""
    """The name of the route in view."""
    in_view: View | None = None
    """None while the start screen is shown."""

    def __init__(self) -> None:
        super().__init__()
        self.start = StartScreen()
        self._views: dict[str, View] = {}
        self._trail: list[tuple[str, Selection]] = []

    def can_show(self, view: str) -> bool:
        return bool(self.session and view and not ROUTES[view].why_not(self.session))

    @property
    def home(self) -> str:
        """Where a load opens, and Esc leads up to. With no scores, the outputs say most."""
        is_unscored = self.session and not self.session.is_scored
        return "pairs" if is_unscored and self.can_show("pairs") else "slices"

    def show_session(self, session: Session, earlier: Selection | None, view: str = "") -> None:
        """Show `view` if there is a result; or else stay on this screen, if it still applies.

        What was chosen `earlier` stays chosen, if the session has it.
        """
        if not self._views:  # all at once, since a later one would have the others parsed again
            self.stylesheet.read_all(sorted(Path(__file__).parents[1].glob("*/*.tcss")))
        self.session, self.selection = session, session.starting_selection(earlier)
        self._trail.clear()
        wanted = [view, self.view] if session.result else [self.view, "gate"]
        self._switch(next(filter(self.can_show, wanted), self.home))

    def get_default_screen(self) -> StartScreen:
        return self.start

    def show_start(self) -> None:
        """Uncover the start screen. The session stays open, for `action_resume`."""
        self.in_view = None
        while len(self.screen_stack) > 1:
            self.pop_screen()
        self.start.show_menu()

    action_pick_files = show_start

    def action_resume(self) -> None:
        self._switch(self.view)

    def close_session(self) -> None:
        self.show_start()
        self.session, self.view = None, ""
        for view in self._views.values():
            self.uninstall_screen(view)
            self.call_later(view.remove)
        self._views.clear()

    def drill_down(self, view: str, selection: Selection | None = None) -> None:
        """Show a screen, from which Esc comes back here; or say why it does not apply."""
        if not self.session:
            return
        if reason := ROUTES[view].why_not(self.session):
            self.clear_notifications()
            toast(self, reason)
            return
        if view != self.view:
            self._trail.append((self.view, self.selection))
        self.selection = selection or self.selection
        self._switch(view)

    action_show = drill_down

    def action_tab(self, view: str) -> None:
        """Show a tab. That is no drill-down, so Esc leads up from it, and not back."""
        self.drill_down(view)
        if self.view == view:
            self._trail.clear()

    def action_up(self) -> None:
        """Go back from a drill-down, or else up: to the home screen, the candidates, the start."""
        if self._trail:
            view, self.selection = self._trail.pop()
            self._switch(view)
        elif self.view not in (self.home, "candidates"):
            self._switch(self.home)
        elif self.view == self.home and self.can_show("candidates"):
            self._switch("candidates")
        else:
            self.show_start()

    def _switch(self, view: str) -> None:
        self.view = view
        if view not in self._views:
            self._views[view] = view_class(view)()
            self.install_screen(self._views[view], view)
        shown, self.in_view = self.in_view, self._views[view]
        if shown is self.in_view:
            self.in_view.catch_up()
            return
        while self.screen.is_modal:
            self.pop_screen()
        if shown:
            self.switch_screen(self.in_view)
        else:
            self.push_screen(self.in_view)
