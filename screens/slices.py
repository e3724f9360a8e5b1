"""The Slices screen: every slice, worst first."""

from rich.text import Text
from textual import on
from textual.app import ComposeResult

from requal_tui.compare.results import Row
from requal_tui.report.sentences import row_sentences, worst_first

from .base import View
from .looks import cell
from .session import Selection
from .virtual_list import VirtualList


class SlicesScreen(View):
    def compose_body(self) -> ComposeResult:
        yield VirtualList(self._line)

    def _line(self, row: Row, width: int) -> Text:
        return cell(row_sentences(row)[0], width)

    def session_changed(self) -> None:
        result = self.session.result
        rows = worst_first(result.comparison.rows if result else self.session.baseline.rows)
        cursor = [row.slice for row in rows].index(self.selection.slice)
        self.query_one(VirtualList).show_rows(rows, cursor)

    @on(VirtualList.Highlighted)
    def _choose(self, message: VirtualList.Highlighted) -> None:
        self.select(Selection(message.row.slice, message.row.requirement))

    @on(VirtualList.Selected)
    def _open(self) -> None:
        self.drill_down("pairs")
