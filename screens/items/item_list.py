"""The list of items. A row is drawn at once, and its cause follows from a job."""

from collections.abc import Callable

from rich.cells import cell_len
from rich.text import Text

from requal_tui import text
from requal_tui.comparison.scores.requests import COST, LATENCY
from requal_tui.triage.items.lists import ListedItem, Listing, causes_between
from requal_tui.triage.notes import Notebook

from ..jobs import cancel_job, run_job
from ..theme import cell
from ..widgets.virtual_list import VirtualList
from .characters import result_sign
from .item_view import palette_of

JOB = "causes"
_AHEAD = 40
_MOST_CAUSES = 10_000


class ItemList(VirtualList[ListedItem]):
    def __init__(self) -> None:
        super().__init__(self._line, id="items")
        self.listing: Listing | None = None
        self.notebook = Notebook()
        self._causes: dict[int, str] = {}
        self._asked = range(0)
        self._id_width = 0

    def show_listing(self, listing: Listing | None, empty: str = "", cursor: int = 0) -> None:
        cancel_job(self, JOB)
        self.listing, self.empty, self._causes, self._asked = listing, empty, {}, range(0)
        if listing is None:
            self.show_rows(())
            return
        self._id_width = max(
            (cell_len(e.subject.id[:40]) for e in listing.window(0, 50)), default=0
        )
        self.show(len(listing), listing.window, cursor)
        self._ask_for_causes()

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        self._ask_for_causes()

    def on_resize(self) -> None:
        self._ask_for_causes()

    def _ask_for_causes(self) -> None:
        listing, top = self.listing, self.scroll_offset.y
        bottom = top + self.size.height
        if not listing or (top in self._asked and bottom in self._asked):
            return
        asked = self._asked = range(top - _AHEAD, bottom + _AHEAD)

        def found(causes: dict[int, str]) -> None:
            self._causes = (self._causes if len(self._causes) < _MOST_CAUSES else {}) | causes
            self.refresh()

        run_job(self, JOB, lambda: causes_between(listing, asked.start, asked.stop), found)

    def _line(self, entry: ListedItem, width: int) -> Text:
        assert self.listing is not None
        sheet, palette = self.listing.sheet, palette_of(self)
        id_width = min(max(self._id_width, cell_len(entry.subject.id[:40])), width // 3)
        line = Text.assemble(cell(entry.subject.id, id_width), " ")
        if sheet.is_amount:
            shows: dict[str | None, Callable[[float | None], str]] = {
                LATENCY: text.duration,
                COST: text.money,
            }
            show = shows.get(sheet.measure, _whole)
            line.append(f"{show(entry.old):>8} → {show(entry.new):>8}")
        else:
            for score in (entry.old, entry.new):
                sign = result_sign(score)
                line.append(f" {sign:>{4 if sheet.fractional else 1}}", palette.of_sign(sign))
        line.append("  ")
        if entry.flaky:
            line.append("flaky ", palette.open)
        if tag := self.notebook.tag_on(entry.subject):
            line.append(f"⚑ {text.one_line(tag, 16)} ", palette.accent)
        return line.append_text(cell(self._causes.get(entry.item, ""), width - line.cell_len))


def _whole(amount: float | None) -> str:
    return text.ABSENT if amount is None else f"{amount:,.0f}"
