"""The 2×2 table, each cell of which is a filter."""

from dataclasses import dataclass

from rich.style import Style
from rich.text import Text
from textual import events
from textual.message import Message
from textual.widget import Widget

from requal_tui import text
from requal_tui.triage.items.sheet import Cell, Sheet

from ..theme import tone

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

    @property
    def cells(self) -> list[Cell]:
        """The cells that are drawn: the one for gaps only if there are any."""
        counts = self.sheet.counts if self.sheet else {}
        return [c for c, count in counts.items() if count or c is not Cell.GAPS or c is self.chosen]

    def render(self) -> Text:
        sheet, muted = self.sheet, tone(self, "muted")
        if sheet is None:
            return Text()
        paired = sheet.comparison.paired
        columns = ("new ✓", "new ✗") if paired else ("✓", "✗")
        labels = ("old ✓", "old ✗") if paired else ("old", "new")
        lines = [Text(" " * _LABEL + "".join(f"{t:>{_COUNT - 1}} " for t in columns), muted)]
        for label, cells in zip(labels, (sheet.table[:2], sheet.table[2:]), strict=True):
            counts = (self._count(sheet, cell) for cell in cells)
            lines.append(Text.assemble((f"{label:<{_LABEL}}", muted), *counts))
        if paired and sheet.fractional:  # nothing simply passes, so the cells are named
            both, regressed, fixed, neither = sheet.table
            lines = [
                Text.assemble(("regressed", muted), self._count(sheet, regressed, 9)),
                Text.assemble(("fixed    ", muted), self._count(sheet, fixed, 9)),
                Text.assemble(
                    ("unchanged", muted),
                    self._count(sheet, both, 9),
                    ("✓ ", muted),
                    self._count(sheet, neither, 0),
                    ("✗", muted),
                ),
            ]
        if sheet.is_amount:
            lines = [Text("An amount has no pass", muted), Text("or fail to count.", muted), Text()]
        if Cell.GAPS in self.cells:
            words = f"{sheet.counts[Cell.GAPS]:,} with gaps"
            gaps = self._choice(Cell.GAPS, words, tone(self, "open"))
            others = [gaps, Text("or", muted), self._choice(Cell.ALL, "all", muted)]
        else:
            others = [self._choice(Cell.ALL, f"all {sheet.counts[Cell.ALL]:,} items", muted)]
        listed = Text(" ").join([Text("show", muted), *others])
        return Text("\n", no_wrap=True).join([*lines, Text(_test_words(sheet), muted), listed])

    def _count(self, sheet: Sheet, cell: Cell, width: int = _COUNT) -> Text:
        count, style = sheet.counts[cell], Style()
        if count and cell in (Cell.REGRESSED, Cell.FIXED):
            style = tone(self, "bad" if cell is Cell.REGRESSED else "good")
        words = self._choice(cell, f"{count:,}", style)
        return Text.assemble(" " * (width - len(words)), words, meta={"cell": cell.name})

    def _choice(self, cell: Cell, words: str, style: Style) -> Text:
        chosen = (f"[{words}]", style + Style(bold=True, reverse=True))
        drawn = chosen if cell is self.chosen else (f" {words} ", style)
        return Text.assemble(drawn, meta={"cell": cell.name})

    def on_click(self, event: events.Click) -> None:
        if name := event.style.meta.get("cell"):
            self.post_message(self.Chosen(Cell[name]))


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
