"""The app: what is open, and which screen is in view.

Nothing that this module imports may import polars or scipy: the first frame comes before them.
"""

from __future__ import annotations

import os
import sys
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from rich.console import RenderableType
from textual.app import App
from textual.binding import Binding, BindingType
from textual.screen import ModalScreen
from textual.worker import WorkerFailed

from requal_tui.errors import Exit, RequalError, bug_report
from requal_tui.text import counted

from .dialogs.dialog import YesOrNo
from .jobs import Working, cancel_job, finish_unlabelled_jobs, run_job
from .session import Selection, Session
from .shell.loading import Request, Unchosen, load_or_ask, starting_selection
from .shell.samples import open_sample
from .shell.start import StartScreen
from .theme import DARK, LIGHT
from .view import SealedScreen, View
from .widgets.doubts import DoubtsPage, doubt_lines
from .widgets.header import TABS, Header

if TYPE_CHECKING:
    from requal_tui.config.settings import Settings
    from requal_tui.study.study import FurtherLook
    from requal_tui.triage.notes import Notebook

VIEWS = (*TABS, "leads", "what_if")
LOAD = "load"


def view_class(view: str) -> type[View]:
    """The screen "what_if" is `WhatIfScreen`, in the package of that name."""
    module = import_module(f".{view}.screen", __package__)
    found: type[View] = getattr(module, f"{view.title().replace('_', '')}Screen")
    return found


class RequalApp(App[None]):
    TITLE = "requal"
    CSS_PATH = "app.tcss"
    ENABLE_COMMAND_PALETTE = False  # Textual's own reads the name of a slice as markup
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (70, "-medium"), (110, "-wide")]  # noqa: RUF012
    VERTICAL_BREAKPOINTS = [(0, "-short"), (20, "-middling"), (32, "-tall")]  # noqa: RUF012
    BINDINGS: ClassVar[list[BindingType]] = [
        *(
            Binding(str(key), f"show('{view}')", f"Go to {view.capitalize()}", show=False)
            for key, view in enumerate(TABS, 1)
        ),
        Binding("escape", "back", "Back", tooltip="Go back to the same row"),
        Binding("question_mark", "help", "Help", tooltip="Help on this screen"),
        Binding("exclamation_mark", "doubts", "Read the doubts that bar a pass", show=False),
        Binding("ctrl+p", "palette", "List every command and slice", show=False),
        Binding("ctrl+o", "pick_files", "Open a study or two runs", show=False),
        Binding("ctrl+r", "reload", "Reload the files", show=False),
        Binding("ctrl+x", "cancel_load", "Cancel loading", show=False),
        Binding("ctrl+l", "map_fields", "Map the runs' fields to their roles", show=False),
        Binding("ctrl+s", "save_study", "Save these runs as a study", show=False),
        Binding("ctrl+t", "toggle_theme", "Switch between the light and dark themes", show=False),
        Binding("q", "quit", "Quit"),
        Binding("ctrl+c", "quit", show=False, priority=True),
    ]

    def __init__(
        self, request: Request | None = None, session: Session | None = None, *, trust: bool = False
    ) -> None:
        """`session` is the request already loaded. `trust` is for what is opened from inside."""
        super().__init__()
        self.request, self.session, self.trust = request, session, trust
        self.selection: Selection | None = None
        self.view = ""
        self.in_view: View | None = None
        """None while the start screen is."""
        self.is_loading = request is not None and session is None
        self.results_seen = False
        """Whether any results but a sample's have been on screen, for a study saved later."""
        self.notebooks: dict[object, Notebook] = {}
        """One for each study or pair of runs, which every screen shares and a reload keeps."""
        self.scratch = ExitStack()
        self._leaving: YesOrNo | None = None
        self._start = StartScreen()
        self._views: dict[tuple[str, type[View]], View] = {}
        self._trail: list[tuple[str, Selection]] = []
        self._steps: dict[object, str] = {}
        self.register_theme(DARK)
        self.register_theme(LIGHT)
        self.theme = (LIGHT if os.environ.get("REQUAL_THEME") == "light" else DARK).name

    def get_default_screen(self) -> StartScreen:
        return self._start

    def on_start_screen_ready(self) -> None:
        if self.session:
            self._loaded(None, self.session)
        elif self.request:
            self._start.show_loading()
            self.call_after_refresh(self.reload)
        else:
            self._start.show_menu()

    def on_unmount(self) -> None:
        self.scratch.close()

    # Loading

    def open(self, request: Request) -> None:
        self._close()
        self.request = request
        self.reload()

    def reload(self, then: str | None = None, agreed: FurtherLook | None = None) -> None:
        if self.request is None:
            return
        self.is_loading = True
        if self.in_view is None:
            self._start.show_loading()
        call = partial(
            load_or_ask, self.request, self.session.study if self.session else None, agreed
        )
        run_job(self, LOAD, call, partial(self._loaded, then), failed=self._failed, label="Loading")

    def switch_candidate(self, candidate: str) -> None:
        assert self.request
        self.request = replace(self.request, candidate=candidate)
        self.reload("slices")

    def _loaded(self, then: str | None, session: Session | Unchosen | RequalError) -> None:
        if isinstance(session, Unchosen):
            from .shell.opening import choose_models

            self._failed(None)
            choose_models(self, session)
            return
        if not isinstance(session, Session):
            self._failed(str(session))
            self.action_map_fields(session)
            return
        was_judged = self.session is not None and self.session.result is not None
        self.selection = starting_selection(session, self.selection if was_judged else None)
        self.session, self.is_loading = session, False
        self.results_seen |= session.result is not None and not session.demo
        self._trail.clear()
        first = "slices" if session.result else "gate"
        self._switch((then if session.result else None) or self.view or first)
        # Imported now, the other screens do not keep their first key press waiting.
        run_job(self, "imports", lambda: [*map(view_class, VIEWS)], lambda kinds: None)
        if session.further_look:
            self._offer_look(session.further_look)

    def _offer_look(self, further: FurtherLook) -> None:
        left = further.looks - further.look
        about = (
            f"The candidate has new results. Judging them spends look {further.look} of "
            f"{further.looks}, which the ledger records and which leaves "
            f"{counted(left, 'look') if left else 'none'}. If its run is not finished, wait."
        )
        question = YesOrNo("Spend a look?", about, yes="Judge them", no="Not now")
        self.push_screen(question, lambda yes: self.reload("slices", further) if yes else None)

    def _failed(self, problem: str | None) -> None:
        """What was on screen may no longer be true of the files, so it goes."""
        self._close()
        self.is_loading = False
        self._start.show_menu(problem, self.request)

    def _close(self) -> None:
        self.session = self.selection = self.in_view = None
        self.view = ""
        while len(self.screen_stack) > 1:
            self.pop_screen()
        for view in self._views.values():
            self.uninstall_screen(view)
            self.call_later(view.remove)
        self._views.clear()
        self._trail.clear()

    @property
    def activity(self) -> str:
        step = next(reversed(self._steps.values()), "")
        return step and f"{step}…" + (" ^x cancels" if self.is_loading else "")

    def on_working(self, message: Working) -> None:
        self._steps.pop(message.job, None)
        if message.step and self.is_running:
            self._steps[message.job] = message.step
            self._start.show_step(message.step)
        if self.in_view and self.in_view.is_mounted and self.is_running:
            self.in_view.query_one(Header).show_activity(self.activity)

    # Moving between the screens

    def drill_down(self, view: str, selection: Selection | None = None) -> None:
        if self.selection is None:
            return
        if view != self.view:
            self._trail.append((self.view, self.selection))
        self.selection = selection or self.selection
        self._switch(view)

    def _switch(self, view: str) -> None:
        assert self.session
        kind = view_class(view)
        if kind.NEEDS_RESULT and self.session.result is None:
            kind = SealedScreen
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

    # Actions

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        two_runs = self.request is not None and not isinstance(self.request.target, Path)
        return {
            "show": self.session is not None,
            "back": bool(self._trail) or self.view not in ("", "gate", "slices"),
            "doubts": self.session is not None and bool(doubt_lines(self.session)),
            "reload": self.request is not None,
            "cancel_load": self.is_loading,
            "map_fields": two_runs,
            "save_study": two_runs and self.session is not None,
        }.get(action, True)

    async def action_quit(self) -> None:
        """Asked for twice, it quits whatever would be lost."""
        unsaved = sum(len(book.notes) for book in self.notebooks.values() if not book.folder)
        if not unsaved or self._leaving in self.screen_stack:
            self.exit()
            return
        about = (
            f"No study holds your {counted(unsaved, 'note')}. To keep what you tagged, stay and "
            "press Ctrl+S with those runs open."
        )
        self._leaving = YesOrNo("Quit and lose the notes?", about, yes="Quit", no="Stay")
        self.push_screen(self._leaving, lambda yes: self.exit() if yes else None)

    def action_show(self, view: str) -> None:
        self.drill_down(view)

    def action_back(self) -> None:  # type: ignore[override]
        if self._trail:
            view, self.selection = self._trail.pop()
            self._switch(view)
        elif self.check_action("back", ()):
            self._switch("slices")

    def action_reload(self) -> None:
        self.reload()

    def action_cancel_load(self) -> None:
        cancel_job(self, LOAD)
        self._failed("Loading was cancelled.")

    def action_toggle_theme(self) -> None:
        self.theme = (LIGHT if self.current_theme.dark else DARK).name
        if self.in_view:
            self.call_later(self.in_view.catch_up)

    def action_help(self) -> None:
        from .shell.help import HelpDialog

        self.push_screen(HelpDialog(self.in_view or self._start))

    def action_doubts(self) -> None:
        assert self.session
        self.push_screen(DoubtsPage(self.session))

    def action_palette(self) -> None:
        from .shell.palette import open_palette

        open_palette(self)

    def action_pick_files(self) -> None:
        from .shell.opening import pick_files

        pick_files(self)

    def action_open_sample(self, name: str) -> None:
        open_sample(self, name)

    def action_map_fields(self, error: RequalError | None = None) -> None:
        from .shell.opening import map_fields

        map_fields(self, error)

    def action_save_study(self) -> None:
        from .shell.opening import save_study

        assert self.session
        save_study(self, self.session.settings)

    # Textual's report of a crash prints local variables, which hold the user's data.

    def _fatal_error(self) -> None:
        self._close_messages_no_wait()

    def panic(self, *renderables: RenderableType) -> None:
        self._close_messages_no_wait()

    @property
    def crash(self) -> BaseException | None:
        error = self._exception
        return error.error if isinstance(error, WorkerFailed) else error


def run(
    target: Path | Settings | None,
    *,
    trust: bool = False,
    candidate: str | None = None,
    demo: bool = False,
) -> int:
    """Open a study's folder, two runs or nothing, and return the exit code."""
    request = None if target is None else Request(target, trust, candidate, demo)
    app = RequalApp(request, trust=trust)
    app.run()
    finish_unlabelled_jobs()
    if app.crash is None:
        return Exit.PASS
    if os.environ.get("REQUAL_DEBUG"):
        raise app.crash
    print(f"requal: {bug_report(app.crash)}", file=sys.stderr)
    return Exit.BUG
