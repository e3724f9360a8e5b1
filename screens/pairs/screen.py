"""The Pairs screen: the 2×2 table of one row, its items, and both outputs side by side."""

from typing import ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Input

from requal_tui.report.wording.measures import measure_label
from requal_tui.triage.items.filters import filtered, names_a_cell
from requal_tui.triage.items.lists import Listing, listing_of
from requal_tui.triage.items.sheet import Cell

from ..items.help import ITEM_HELP
from ..items.screen import ItemScreen
from ..jobs import progress, run_job
from ..view import cycled
from .table import PairsTable

_NOUNS = {
    Cell.BOTH: "both pass",
    Cell.NEITHER: "both fail",
    Cell.OLD_PASS: "old passes",
    Cell.OLD_FAIL: "old failures",
    Cell.NEW_PASS: "new passes",
    Cell.NEW_FAIL: "new failures",
    Cell.GAPS: "with gaps",
    Cell.ALL: "items",
}
_NOUNS_OF_RATES = {
    Cell.BOTH: "in neither",
    Cell.NEITHER: "in both",
    Cell.REGRESSED: "new",
    Cell.FIXED: "gone",
}


class PairsScreen(ItemScreen):
    CSS_PATH = "../items/screen.tcss"
    AUTO_FOCUS = "#items"
    HELP = (
        """
## The table

Each item is in one cell: both runs pass it, it **regressed** (old ✓, new ✗), it was **fixed**, or
both fail it. Click a cell, or use ← and →, to list its items. *Gaps* are items with missing
evidence. For refusals, errors, retries and time-outs, ✓ means that it did not happen.

Only the items on which the runs disagree say which is better. **McNemar's p** is the chance of a
split at least this uneven between regressed and fixed, were the models equally good. It is not
adjusted for the number of slices; the finding on Slices is. With fractional scores, repeats or
clusters, the change and its 95% interval stand in its place, and any drop counts as regressed.
Held-out items are counted in the table but never listed.
"""
        + ITEM_HELP
    )
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("right", "cell(1)", "2×2", key_display="←→", priority=True,
                tooltip="List the items in the next cell of the 2×2 table"),
        Binding("left", "cell(-1)", "List the items in the previous cell", show=False),
    ]  # fmt: skip

    def __init__(self) -> None:
        super().__init__()
        self._table = PairsTable()
        self._cell: Cell | None = None

    def compose_side(self) -> ComposeResult:
        yield self._table
        yield self.item_list

    def clear(self) -> None:
        self._cell = None
        self._table.show(None, Cell.ALL)

    def load(self) -> None:
        get_sheet, notebook = self.sheet_loader(with_metric=True), self.notebook
        chosen, terms, order = self._cell, self.terms, self.order

        def work() -> tuple[Cell, Listing]:
            sheet = get_sheet()
            cell = Cell.ALL if names_a_cell(terms) else chosen or sheet.first_cell
            items = filtered(sheet, sheet.items_in(cell), terms, notebook, progress=progress)
            return cell, listing_of(sheet, items, order, progress=progress)

        run_job(self, "list", work, self._show, failed=self.load_failed, label="Listing")

    def _show(self, found: tuple[Cell, Listing]) -> None:
        cell, listing = found
        self.sheet = listing.sheet
        self._table.show(listing.sheet, cell)
        self.show_listing(listing, "No item is in this cell.")

    def title_words(self) -> str:
        metric = self.selection.metric
        return measure_label(metric) if metric else self.selection.requirement

    def list_words(self) -> str:
        nouns = _NOUNS | _NOUNS_OF_RATES if self.selection.metric else _NOUNS
        return self.position_words(f" {nouns.get(self._table.chosen, self._table.chosen)}")

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "cell":
            return not isinstance(self.focused, Input)
        return super().check_action(action, parameters)

    def action_cell(self, step: int) -> None:
        if self.sheet:
            cells = self._table.cells
            self._choose(cycled(cells, self._table.chosen, step))

    @on(PairsTable.Chosen)
    def _clicked(self, message: PairsTable.Chosen) -> None:
        self._choose(message.cell)

    def _choose(self, cell: Cell) -> None:
        self._cell = cell
        self._table.show(self.sheet, cell)
        self.load()
