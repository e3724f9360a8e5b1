"""The mapping dialog: which field has which role, with a preview of the rows so read."""

from collections.abc import Callable
from typing import ClassVar

from rich.table import Table
from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Static

from requal_tui.config.options import with_hint
from requal_tui.config.settings import INCUMBENT, Settings
from requal_tui.errors import Hint, RequalError
from requal_tui.runs import MappingError
from requal_tui.runs.preview import Preview, preview
from requal_tui.text import one_line

from ..jobs import run_job
from ..theme import cell, plain, tone
from ..widgets.virtual_list import VirtualList
from .answers import row_for
from .dialog import Dialog
from .mapping_options import Option, options_for, with_models
from .picker import Picker, Prompt

PREVIEW_COLUMN = 16


class MappingDialog(Dialog[Settings]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("o", "open", "Open"),
        Binding("s,ctrl+s", "save", "Save as a study"),
    ]

    def __init__(
        self, settings: Settings, error: RequalError | None, save: Callable[[Settings], None]
    ) -> None:
        super().__init__("Map the fields", "Enter changes · o opens · s saves a study · Esc")
        hints = error.hints if error else ()
        is_sure = len(hints) == 1 and not hints[0].when
        self._mapped = with_hint(settings, hints[0]) if is_sure else settings
        self._answers = () if is_sure else hints
        self._error, self._save = error, save
        self._guessed = self._mapped != settings
        problem = error.problem if error else ""
        faulty = (n for n in settings.candidates if problem.startswith(f"{settings.runs[n]}:"))
        self._side = next(faulty, INCUMBENT)
        self.shows_candidate = self._side != INCUMBENT
        """The candidate's file is the one at fault, so its rows are previewed."""
        self._list = VirtualList(self._line, empty="Reading…")

    def compose_body(self) -> ComposeResult:
        if error := self._error:
            guess = " A guess is filled in: check it against the preview." if self._guessed else ""
            why = (
                error.problem if error.hints or isinstance(error, MappingError) else str(error)
            ).rstrip(".")
            yield Static(plain(f"{why}.{guess}"), id="why")
        yield self._list
        yield Static(id="preview")

    def on_mount(self) -> None:
        self._try(self._mapped)

    def _try(self, settings: Settings) -> None:
        side = self._side
        self._mapped = settings

        def read() -> tuple[Settings, Preview]:
            chosen = with_models(settings)
            return chosen, preview(chosen.runs[side], chosen.reading, folder=chosen.folder)

        run_job(self, "preview", read, lambda read: self._show(*read), failed=self._unreadable)

    def _show(self, settings: Settings, found: Preview) -> None:
        self._mapped = settings
        self._list_options(options_for(settings, found.survey))
        self.query_one("#preview", Static).update(self._table(found))
        self._complain_if_new(found.problem or "")

    def _unreadable(self, problem: str) -> None:
        self._list_options(options_for(self._mapped, None))
        self.query_one("#preview", Static).update("")
        self._complain_if_new(problem)

    def _list_options(self, options: list[Option]) -> None:
        """The cursor starts on the first answer, or else on the option that is asked for."""
        rows: list[Option | Hint] = [*self._answers, *options]
        name = row_for(self._error) if self._error and not self._answers else None
        first = next((i for i, option in enumerate(options) if option.name == name), 0)
        self._list.show_rows(rows, self._list.cursor if self._list.count else first)

    def _complain_if_new(self, problem: str) -> None:
        """Show the problem, unless the top of the dialog already does."""
        self.complain("" if problem in str(self._error) else problem)

    def _table(self, found: Preview) -> Table:
        table = Table(box=None, padding=(0, 1), header_style=tone(self, "muted"))
        room = min(self.app.size.width, 100) - 4
        count = max(2, room // PREVIEW_COLUMN)
        for role in found.roles[:count]:
            table.add_column(plain(role), no_wrap=True, max_width=room // count - 2)
        for row in found.rows:
            table.add_row(*(Text(one_line(value)) for value in row[:count]))
        return table

    def _line(self, option: Option | Hint, width: int) -> Text:
        if isinstance(option, Hint):
            return Text.assemble(
                cell("answer", 7), cell(str(option), width - 7, tone(self, "accent"))
            )
        muted, span = tone(self, "muted"), max(12, (width - 17) // 2)
        return Text.assemble(
            cell(option.name, 17),
            cell(option.value or "–", span, tone(self, "accent") if option.value else muted),
            " ",
            cell(option.about, width - span - 18, muted),
        )

    @on(VirtualList.Selected)
    def _change(self, message: VirtualList.Selected) -> None:
        if isinstance(message.row, Hint):
            self._answer(message.row)
            return
        option: Option = message.row

        def changed(value: str | None) -> None:
            try:
                if value is not None:
                    self._try(option.change(self._mapped, value))
            except RequalError as error:
                self.complain(str(error))

        if not self.is_active:
            return
        if option.choices:
            self.app.push_screen(Picker(option.name, option.choices), changed)
        else:
            self.app.push_screen(Prompt(option.name, option.about, option.value), changed)

    def _answer(self, answer: Hint) -> None:
        self._mapped = with_hint(self._mapped, answer)
        self.action_open()

    def action_open(self) -> None:
        self.close(self._mapped)

    def action_save(self) -> None:
        self._save(self._mapped)
