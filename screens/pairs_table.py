"""The 2×2 table, each cell of which is a filter."""

from dataclasses import dataclass

from rich.style import Style
from rich.text import Text
from textual import events
from textual.message import Message
from textual.widget import Widget

from requal_tui import text
from requal_tui.triage.sheet import Cell, Sheet

from .looks import tone

_LABEL, _COUNT = 6, 11


class PairsTable(Widget):
    @dataclass
    class Chosen(Message):
        cell: Cell

    sheet: Sheet | None = None
    chosen = Cell.ALL

    def show(self, sheet: Sheet | None, chosen: Cell) -> None:
        self.sheet, self.chosen = sheet, chosen
        self.refresh()

    def _rows(self) -> list[tuple[Cell, ...]]:
        """The cells on each line."""
        table = self.sheet.table if self.sheet else ()
        return [(), table[:2], table[2:], (Cell.GAPS, Cell.ALL)]

    def render(self) -> Text:
        sheet, muted = self.sheet, tone(self, "muted")
        if sheet is None:
            return Text()
        paired = sheet.comparison.paired
        columns = ("new ✓", "new ✗") if paired else ("✓", "✗")
        labels = ("", "old ✓", "old ✗", "") if paired else ("", "old", "new", "")
        lines = [
            Text.assemble((f"{label:<{_LABEL}}", muted), *(self._count(sheet, c) for c in cells))
            for label, cells in zip(labels, self._rows(), strict=True)
        ]
        lines[0].append("".join(f"{title:>{_COUNT - 1}} " for title in columns), muted)
        if sheet.is_amount:
            lines[:3] = [
                Text("An amount has no pass", muted),
                Text("or fail to count.", muted),
                Text(),
            ]
        return Text("\n", no_wrap=True).join([*lines, Text(_test_words(sheet), muted)])

    def _count(self, sheet: Sheet, cell: Cell) -> Text:
        count = sheet.counts[cell]
        words, style = f"{count:,}", Style()
        if cell not in sheet.table:
            words = f"{cell} {words}" if count < 10_000 else str(cell)
            style = tone(self, "open" if count and cell is Cell.GAPS else "muted")
        elif count and cell in (Cell.REGRESSED, Cell.FIXED):
            style = tone(self, "bad" if cell is Cell.REGRESSED else "good")
        if cell is self.chosen:
            words, style = f"[{words}]", style + Style(bold=True, reverse=True)
        else:
            words += " "
        return Text.assemble(" " * (_COUNT - len(words)), (words, style))

    def on_click(self, event: events.Click) -> None:
        at, rows = event.get_content_offset(self), self._rows()
        if self.sheet and at is not None and at.y < len(rows) and rows[at.y]:
            self.post_message(self.Chosen(rows[at.y][at.x >= _LABEL + _COUNT]))


def _test_words(sheet: Sheet) -> str:
    row = sheet.row
    if sheet.is_amount:
        return ""
    if not sheet.comparison.paired:
        return "unpaired: no McNemar test"
    if row is None:
        return "picked items: no test"
    if row.mcnemar_p is not None and row.plain:
        p = text.p_value(row.mcnemar_p)
        return f"McNemar p {'' if p.startswith('<') else '= '}{p}"
    delta = row.delta
    return f"change {text.change(delta.value, delta.low, delta.high)}" if delta else "no pairs"
