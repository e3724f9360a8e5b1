"""The app: the keys that work everywhere, the lists of what can be done, and the end of a crash.

Nothing that this module imports may import polars or scipy: the first frame comes before them.
"""

import operator
import os
import sys
from collections.abc import Callable, Iterator
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

from rich.columns import Columns
from rich.console import RenderableType
from textual import constants
from textual.binding import Binding
from textual.theme import Theme

from requal_tui.config import Settings
from requal_tui.errors import IN_THE_APP, Exit, bug_report
from requal_tui.text import counted

from .dialogs import Choice, Page, Picker, unless_lost
from .jobs import finish_unlabelled_jobs
from .routes import ROUTES, TABS
from .session import Request, Selection
from .shell.navigator import view_class
from .shell.opening import Opener
from .start.screen import SAMPLES
from .theme import DARK, HEIGHTS, LIGHT, WIDTHS, flat, plain, styles_of
from .view import cycled, keys
from .widgets.frame import described_bindings, working_keys

Command = Choice[Callable[[], object]]


def _meaning(binding: Binding) -> str:
    return binding.tooltip or binding.description


class RequalApp(Opener):
    TITLE = "requal"
    CSS_PATH = "app.tcss"
    ENABLE_COMMAND_PALETTE = False  # Textual's own reads the name of a slice as markup
    HORIZONTAL_BREAKPOINTS, VERTICAL_BREAKPOINTS = WIDTHS, HEIGHTS
    BINDINGS = keys(
        *((key, f"tab('{route.name}')") for key, route in TABS.items()),
        ("right_square_bracket", "step_candidate(1)", "", "Next candidate"),
        ("left_square_bracket", "step_candidate(-1)", "", "Previous candidate"),
        ("v", "show('review')", "", "Review: label pairs, blind"),
        ("r", "report", "", "Write the report"),
        ("exclamation_mark,ctrl+l", "doubts", "", "Settle doubts, or map columns"),
        ("ctrl+p", "palette", "", "Find a command or a slice"),
        ("ctrl+o", "pick_files", "", "Open a study or two runs"),
        ("ctrl+r", "reload", "", "Reload the files"),
        ("ctrl+t", "toggle_theme", "", "Light or dark theme"),
        ("ctrl+x", "cancel_load", "Cancel loading"),
        ("ctrl+s", "save_study", "Set limits", "Set limits for these runs"),
        ("escape", "up", "Back", "Go back, or up one level"),
        ("question_mark", "help", "Help", "Help on this screen"),
        ("q", "quit", "Quit"),
        Binding("ctrl+c", "quit", priority=True),
    )

    crash: BaseException | None = None
    _leaving: object = None
    """The dialog that last asked whether to quit."""

    def on_load(self) -> None:
        IN_THE_APP.set(True)
        self._use(LIGHT if os.environ.get("REQUAL_THEME") == "light" else DARK)

    def _use(self, theme: Theme) -> None:
        self.console.push_theme(styles_of(theme))
        self.register_theme(theme)
        self.theme = theme.name

    def action_toggle_theme(self) -> None:
        self._use(LIGHT if self.current_theme.dark else DARK)
        for screen in (self.start, *self._views.values()):
            screen.query("*").refresh()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        session = self.session
        several = session and (session.lineup or session.other_candidates)
        possible = {
            "show": self.view != "review" and self.can_show("review"),
            "resume": session,
            "up": self.in_view,
            "step_candidate": self.view != "review" and several,
            "doubts": self.in_view,
            "report": self.in_view and session and session.result,
            "reload": self.request,
            "cancel_load": self.is_loading,
            "save_study": self.in_view and session and not session.study,
        }
        return bool(possible.get(action, True))

    def action_step_candidate(self, step: int) -> None:
        assert self.session
        if lineup := self.session.lineup:
            names = [each.name for each in lineup.ranked]
            self.show_candidate(cycled(names, self.session.candidate, step), self.selection)
        else:  # judging another goes on the record, so it is a choice
            Picker("Candidates", self._candidates()).ask(operator.call)

    async def action_quit(self) -> None:
        """Ask first if unsaved work would be lost. A second Ctrl+C quits anyway."""
        lost = self.unsaved
        if notes := sum(len(book.notes) for book in self.notebooks.values() if not book.folder):
            lost.append(f"{counted(notes, 'note')} (Ctrl+S keeps notes, in a study)")
        unless_lost([] if self.screen is self._leaving else lost, "Quit", self.exit)
        self._leaving = self.screen

    def action_report(self) -> None:
        """Write the report on the open candidate or, from their table, on all of them."""
        from .saving import write_report

        session = self.session
        assert session and session.result
        if session.lineup and self.view == "candidates":
            write_report(session, session.lineup, "every candidate")
        else:
            write_report(session, session.result, session.models[1])

    # Help and the palette

    def action_help(self) -> None:
        """Show the keys that work now, above the screen's own `HELP`."""
        from rich.markdown import Markdown

        parts: list[RenderableType] = []
        everywhere = described_bindings(RequalApp)
        for is_ours, own in groupby(working_keys(self.screen), lambda key: key in everywhere):
            lines = [
                flat(self.get_key_display(key).rjust(3), "accent") + f" {_meaning(key)}"
                for key in own
            ]
            parts.append(plain("\nEverywhere" if is_ours else "\nKeys here", "key"))
            parts.append(Columns(lines, padding=(0, 2), column_first=True))
        about = (self.in_view or self.start).HELP
        # Textual's own Markdown is a widget for each block, and takes three times as long.
        Page("Help", *parts, "", Markdown(about, hyperlinks=False)).ask()

    def action_palette(self) -> None:
        Picker("Commands", self._commands(), "Type a command or a slice").ask(operator.call)

    def _candidates(self) -> Iterator[Command]:
        for name in self.session.other_candidates if self.session else ():
            switch = partial(self.open_candidate, name)
            yield Choice(f"Switch candidate: judge {name}", switch, "the ledger records it")

    def _commands(self) -> Iterator[Command]:
        def go_and_press(view: str, key: str) -> None:
            self.drill_down(view)
            self.press(key)

        for view, route in ROUTES.items():
            if route.command and self.can_show(view):
                yield Choice(route.command, partial(self.drill_down, view))
        for binding in working_keys(self.screen):
            if not binding.action.endswith("palette"):
                press = partial(self.press, binding.key)
                yield Choice(_meaning(binding), press, self.get_key_display(binding))
        yield from self._candidates()
        for digit, route in TABS.items():
            if route.name != self.view and self.can_show(route.name):
                yield Choice(f"Go to {route.title}", partial(self.action_tab, route.name), digit)
                for binding in described_bindings(view_class(route.name)):
                    if binding.show and binding.key != "escape":
                        go = partial(go_and_press, route.name, binding.key)
                        yield Choice(f"{route.title}: {_meaning(binding)}", go)
        for name in SAMPLES:
            yield Choice(f"Open the sample {name}", partial(self.action_open_sample, name))
        if self.session:
            for piece in self.session.slices:
                chosen = Selection(piece, self.selection.requirement)
                show = partial(self.drill_down, "slices", chosen)
                yield Choice(f"Slice {piece.name}", show, piece.axis)

    # The end of a crash

    def panic(self, *renderables: RenderableType) -> None:
        """Keep the exception and print nothing: Textual's report shows the user's data."""
        self.crash = self.crash or sys.exception() or RuntimeError("the app stopped")
        super().panic()

    # Private, but Textual has no public way to keep its traceback from printing local values.
    _fatal_error = panic


def run(target: Path | Settings | None, *, trust: bool = False, **how: Any) -> int:
    """Open a study's folder, two runs or nothing, and return the exit code.

    `how` has further fields of the `Request`.
    """
    if "ESCDELAY" not in os.environ:
        # Textual looks for the end of any longer wait only ten times a second.
        vars(constants)["ESCAPE_DELAY"] = 0
    app = RequalApp(Request(target, trust, **how) if target else None, trust=trust)
    app.run()
    finish_unlabelled_jobs()
    if app.crash is None:
        return Exit.PASS
    if os.environ.get("REQUAL_DEBUG"):
        raise app.crash
    print(f"requal: {bug_report(app.crash)}", file=sys.stderr)
    return Exit.BUG
