"""The dialog for every question on how runs are opened: answers, options and the fields."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import ClassVar

from rich.text import Text
from textual.containers import VerticalScroll
from textual.widget import Widget
from textual.widgets import Static

from requal_tui.config import INCUMBENT
from requal_tui.errors import Hint, RequalError
from requal_tui.frozen import replace
from requal_tui.runs import Survey, survey
from requal_tui.text import one_line

from ..dialogs import Choice, Dialog, Picker, Prompt
from ..jobs import ignore, in_thread, job
from ..session import Question, Request, Way
from ..theme import cell, plain, stacked
from ..widgets.frame import Words
from ..widgets.lists import VirtualList
from .questions import Setting, first_options, reading_options

MORE = Way("Other settings…", "Give fields their roles, or say what passes.")
AGAIN = Way("Go on with these settings", "The files are read again.")
Row = Way | Setting | None


class OpenPicker(Picker[str]):
    def offered(self, query: str) -> list[Choice[str]]:
        typed = [Choice(query, query.strip(), "as typed")] if query.strip() else []
        return super().offered(query) + typed


class MappingDialog(Dialog[Request]):
    BINDINGS: ClassVar = [("enter", "take")]

    def __init__(
        self, request: Request, question: Question, sides: Sequence[str], saw: Callable[[], object]
    ) -> None:
        """Only the runs of `sides` are opened, and `saw` is called before they are shown."""
        settings = question.settings
        old, *new = (
            settings.runs[side].rpartition("::")[2].removeprefix("../")
            for side in (INCUMBENT, *settings.candidates)
        )
        title = f"{old} → {', '.join(new) or '…'}"
        self._request = replace(request, target=settings)
        self._is_study = isinstance(request.target, Path)
        self._question, self._sides, self._saw = question, sides, saw
        self._survey, self._has_looked = Survey({}, {}), False
        self._is_whole = bool(question.why) and all(way.act for way in question.answers)
        self._list = VirtualList[Row](self._line)
        self._about, self._preview = Words(id="about"), Words(id="preview")
        self._preview.border_title = " field, role and some values "
        body: list[Widget] = [self._list, self._about, self._preview]
        if question.why:
            body.insert(0, VerticalScroll(Static(plain(question.why)), id="why"))
        super().__init__(title, "↑↓ move · Enter chooses · Esc goes back", *body)

    def on_mount(self) -> None:
        self._list_rows(self._question.row)
        if self._question.why:
            self._look()

    @job
    async def _look(self) -> None:
        settings, self._has_looked = self._request.settings, True
        self._saw()
        runs = [settings.runs[side] for side in self._sides]
        found = await in_thread(survey, runs, settings, failed=ignore, hold=False)
        if settings.holdout or self._request.holdout:  # any value may be a held-out item's
            found = replace(found, fields=dict.fromkeys(found.fields, ()))
        self._survey, chosen = found, self._list.current
        self._list_rows(chosen.label if chosen else "")

    def _list_rows(self, label: str) -> None:
        request, found = self._request, self._survey
        ways = [*self._question.answers]
        ways += [AGAIN] if self._question.why and self._is_whole else []
        # Signing for a doubt comes after every way to mend it.
        rows: list[Row] = [*sorted(ways, key=lambda way: bool(way.act)), None]
        if self._is_whole or not self._question.why:
            rows += first_options(request, found, is_study=self._is_study)
        rows += reading_options(request, found) if self._is_whole else [MORE]
        self._list.styles.max_height = len(rows)
        place = next((i for i, row in enumerate(rows) if row and row.label == label), 0)
        self._list.show_rows(rows, place)

    def _line(self, row: Row, width: int) -> Text:
        if isinstance(row, Setting):
            value = cell(row.value or row.unset, width - 19, "accent" if row.value else "muted")
            return cell(row.label, 18, "muted") + " " + value
        if row is None:
            return Text()
        room = min(len(row.aside), width // 3)
        label = cell(row.label, width - room - 1, "muted" if row is MORE else "")
        return label + cell(row.aside, room, "good")

    def on_virtual_list_moved(self) -> None:
        """Say what the row means, and show the fields: those that it names first."""
        row, found = self._list.current, self._survey
        assert row
        hint = row.hint if isinstance(row, Way) else Hint((("", row.value),))
        is_cut = 0 < self._list.size.width <= len(row.label) + 2
        self._about.text = plain(f"{row.label}. {row.about}" if is_cut else row.about or " ")
        if not self._has_looked and (isinstance(row, Setting) or row is MORE):
            self._look()
        roles = {field: role for role, field in found.roles.items()}
        scored = found.roles.get("output"), found.roles.get("expected")
        fields = sorted(
            found.fields, key=lambda f: (not hint.names(f), f not in scored, f not in roles)
        )
        lines = (
            cell(field, 18, "accent" if hint.names(field) else "")
            + cell(f" {roles.get(field, '')}", 15, "muted")
            + " "
            + one_line(" · ".join(found.fields[field]), 100)
            for field in fields[:12]
        )
        self._preview.text = stacked(*lines)

    def action_take(self) -> None:
        row = self._list.current
        if row is MORE:
            self._is_whole = True
            self._list_rows("requirement" if self._question.why else "id")
        elif isinstance(row, Way) and row.act:
            self.close(None)
            self.app.call_later(row.act)
        elif isinstance(row, Way):
            self.close(row.change(self._request))
        elif row:
            self._ask(row)

    @job
    async def _ask(self, option: Setting) -> None:
        def changed(value: str) -> None:
            try:
                self._request = option.change(self._request, value)
            except RequalError as error:
                self.complain(str(error))
                return
            self.complain("")
            self._list_rows(AGAIN.label)
            self._look()

        if choices := await in_thread(option.choices, failed=self.complain):
            OpenPicker(option.label, choices, "Type to search, or type your own").ask(changed)
        else:
            Prompt(option.label, option.about, option.value).ask(changed)
