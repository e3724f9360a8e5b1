"""The two lines above every screen: what is open and its verdict, then the screens' tabs."""

from typing import TYPE_CHECKING

from rich.cells import cell_len
from rich.style import Style
from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.widget import Widget
from textual.widgets import Static

from requal_tui.text import one_line

from ..routes import ROUTES, TABS, Route, tabs_of
from ..session import Session
from ..theme import cell, plain, tone, verdict_style

if TYPE_CHECKING:
    from requal_tui.report.outline import Outline

NARROWEST_NAME = 24
NARROWEST_ACTIVITY = 13


class Title(Widget):
    """The verdict is never cut: where it does not fit beside the name, it goes below."""

    session: Session | None = None
    of_all = False
    """It speaks for all the candidates, not for the one that is open."""

    def render(self) -> Text:
        if self.session is None:
            return Text("requal", "bold")
        found = self.session.whole_outline if self.of_all else self.session.outline
        standing = one_line(_standing(self.session, found))
        kind = found.verdict if found else "inconclusive" if self.session.frozen else None
        verdict = plain(standing, verdict_style(self, kind) + Style(bold=True))
        width = self.size.width or self.app.size.width - 2
        room = width - cell_len(standing) - 2
        beside = room >= NARROWEST_NAME
        room = room if beside else width
        left = cell(_name(self.session, room, of_all=self.of_all), room, "bold")
        return Text.assemble(left, "  " if beside else "\n", verdict)


class Tab(Static):
    def __init__(self, route: Route) -> None:
        super().__init__()
        self.route, self.key = route, ""

    @property
    def named(self) -> str:
        return f"{self.key} {self.route.title}"

    async def on_click(self) -> None:
        await self.run_action(f"app.show('{self.route.name}')")


class Header(Vertical):
    def __init__(self, marked: str) -> None:
        super().__init__()
        self._of_all = marked == "candidates"
        self._tabs = [Tab(ROUTES[name]).set_class(name == marked, "-here") for name in TABS]

    def compose(self) -> ComposeResult:
        yield Title()
        yield Horizontal(*self._tabs, Static(id="activity"), id="tabs")

    def on_resize(self) -> None:
        """Where not all the tabs' names fit, only the marked one is named."""
        needed = sum(len(tab.named) + 2 for tab in self._tabs if tab.display)
        roomy = needed <= self.size.width
        self.query_one("#activity").visible = (
            not roomy or needed + NARROWEST_ACTIVITY <= self.size.width
        )
        for tab in self._tabs:
            tab.update(tab.named if roomy or tab.has_class("-here") else tab.key)

    def show(self, session: Session) -> None:
        title = self.query_one(Title)
        title.session, title.of_all = session, self._of_all
        title.refresh(layout=True)
        keys = {route.name: key for key, route in tabs_of(session).items()}
        for tab in self._tabs:
            tab.key = keys.get(tab.route.name, "")
            tab.display = bool(tab.key)
        self.on_resize()

    def show_activity(self, step: str) -> None:
        words = (
            plain(step, tone(self, "accent")) if step else Text("^p commands", tone(self, "muted"))
        )
        self.query_one("#activity", Static).update(words, layout=False)


def _name(session: Session, room: int, *, of_all: bool) -> str:
    """The study and its models. Where both do not fit, the study's name is cut first."""
    result, settings = session.result, session.settings
    name = settings.name or (session.study.folder.absolute().name if session.study else "")
    models = " → ".join(result.comparison.models) if result else ""
    if of_all and session.lineup:
        from requal_tui.report.wording.candidates import models_phrase

        models = models_phrase(session.lineup)
    if cell_len(full := " · ".join(filter(None, ["requal", name, models]))) <= room:
        return full
    spare = room - cell_len(models) - 3
    return (
        f"{one_line(name, spare)} · {models}" if name and models and spare > 8 else models or name
    )


def _standing(session: Session, found: "Outline | None") -> str:
    if found is None or session.result is None:
        return "? NOT JUDGED · gate frozen" if session.frozen else "DRAFT · candidate sealed"
    parts = [found.verdict_line]
    if found.candidates:
        return found.verdict_line
    if not session.result.comparison.paired:
        parts.append("UNPAIRED")
    record = session.result.record
    if record and not record.original_verdict:  # an amended verdict is long, and implies it
        parts.append("gate frozen")
    return " · ".join(parts)
