"""The pairs behind a change, with its trait marked; and the table of labels."""

from string import ascii_uppercase
from typing import ClassVar

from rich.cells import cell_len
from rich.style import Style
from rich.table import Table as Grid
from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, VerticalScroll
from textual.widgets import Static

from requal_tui import text
from requal_tui.behaviour.pairs import Marked, Pair
from requal_tui.behaviour.traits import Trait
from requal_tui.report.tables import Table

from ..dialogs.dialog import Dialog, Page
from ..jobs import run_job
from ..theme import cell, plain, tone
from ..widgets.virtual_list import VirtualList

SIDES = ("old", "new")
LONGEST_ID, WIDEST_PAGE = 24, 120


def highlighted(marked: Marked, style: Style) -> Text:
    drawn, at = Text(), 0
    for start, end in sorted(marked.spans):
        if end > at:
            drawn.append_text(plain(marked.text[at:start]))
            drawn.append_text(plain(marked.text[max(at, start) : end], style))
            at = end
    return drawn.append_text(plain(marked.text[at:]))


class PairsDialog(Dialog[None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("q", "cancel", show=False),
        Binding("space,right", "read(1)", show=False),
        Binding("left", "read(-1)", show=False),
    ]

    def __init__(self, title: str, pairs: list[Pair], traits: list[Trait]) -> None:
        heading = f"{text.one_line(title, 50)} · {len(pairs):,} listed"
        super().__init__(heading, "↑↓ pair · ←→ scroll the text · Esc closes")
        self._pairs, self._traits = pairs, traits
        self._id_width = min(max(len(pair.id) for pair in pairs), LONGEST_ID)
        self._list = VirtualList(self._line)

    def compose_body(self) -> ComposeResult:
        yield self._list
        with Horizontal(id="sides"):
            for side in SIDES:
                with VerticalScroll(id=side, can_focus=False) as pane:
                    pane.border_title = side
                    yield Static()

    def on_mount(self) -> None:
        self._list.show_rows(self._pairs)

    def _line(self, pair: Pair, width: int) -> Text:
        asked = " ".join((pair.input or "")[: 4 * width].split())
        rest = cell(asked, width - self._id_width - 2, tone(self, "muted"))
        return Text.assemble(cell(pair.id, self._id_width), "  ", rest)

    @on(VirtualList.Highlighted)
    def _choose(self, message: VirtualList.Highlighted) -> None:
        run_job(self, "marks", lambda: message.row.marked(self._traits), self._show)

    def _show(self, sides: tuple[Marked | None, ...]) -> None:
        style = tone(self, "open") + Style(reverse=True)
        for side, marked in zip(SIDES, sides, strict=True):
            pane = self.query_one(f"#{side}", VerticalScroll)
            pane.display = marked is not None
            if marked:
                pane.query_one(Static).update(highlighted(marked, style))
                self.call_after_refresh(self._reveal, pane, marked)

    def _reveal(self, pane: VerticalScroll, marked: Marked) -> None:
        """Scroll to the first mark, if it is out of sight."""
        before = plain(marked.text[: min(marked.spans, default=(0, 0))[0]])
        line = len(before.wrap(self.app.console, max(pane.scrollable_content_region.width, 1)))
        pane.scroll_to(y=0 if line < pane.size.height else line - 3, animate=False)

    def action_read(self, direction: int) -> None:
        for pane in self.query("#sides VerticalScroll"):
            pane.scroll_relative(y=direction * max(pane.size.height - 1, 1), animate=False)


class LabelsPage(Page):
    def __init__(self, table: Table) -> None:
        super().__init__("How the labels shifted")
        self._table = table

    def compose_body(self) -> ComposeResult:
        titles = [column.title for column in self._table.columns]
        rows = [[each.text for each in line.full_cells] for line in self._table.lines]
        needed = sum(max(map(cell_len, column)) + 2 for column in zip(titles, *rows, strict=True))
        if needed > min(self.app.size.width, WIDEST_PAGE) - 5:
            # The headings would be cut, so a row's letter stands for its label.
            letters = dict(zip((row[0] for row in rows), ascii_uppercase, strict=False))
            titles = [letters.get(title, title) for title in titles]
            rows = [[f"{letters.get(name, ' ')} {name}", *counts] for name, *counts in rows]
        grid = Grid(box=None, pad_edge=False)
        for title, column in zip(titles, self._table.columns, strict=True):
            grid.add_column(plain(title), justify="right" if column.right else "left")
        for row in rows:
            grid.add_row(*map(plain, row))
        yield Static("Items by the old model's label (rows) and the new model's (columns).\n")
        yield Static(grid)
