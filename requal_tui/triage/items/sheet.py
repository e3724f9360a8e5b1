"""The items behind one row of results, each in its cell of the 2×2 table, and their list."""

from collections.abc import Mapping
from enum import StrEnum, auto

import polars as pl

from requal_tui.comparison import (
    LATENCY,
    OVERALL,
    RATES,
    RESULT,
    TIE,
    WHOLE,
    Comparison,
    Row,
    Slice,
    in_cells,
    paired_rows,
)
from requal_tui.frozen import Frozen
from requal_tui.runs import DIGEST_OF
from requal_tui.triage.notes import OnItem
from requal_tui.triage.requests import Where, mask_of


class SheetCell(StrEnum):
    BOTH = auto()
    REGRESSED = auto()
    FIXED = auto()
    NEITHER = auto()
    OLD_PASS = "old-pass"
    OLD_FAIL = "old-fail"
    NEW_PASS = "new-pass"
    NEW_FAIL = "new-fail"
    GAPS = auto()
    ALL = auto()


class Sheet(Frozen, eq=False):
    comparison: Comparison
    requirement: str
    measure: str | None
    """The operational column that is looked at in place of the requirement."""
    old: pl.Series
    new: pl.Series
    """Each run's value for every item."""
    cells: pl.DataFrame
    """For each cell, a mask of the items that it lists."""
    counts: Mapping[SheetCell, int]
    """Held-out items are counted, so that the table is the one that was judged."""
    row: Row | None
    """None for an amount such as latency, and for items that were picked after the results."""
    fractional: bool
    flaky: pl.Series
    """A mask of the items whose repeats disagree within a run."""

    @property
    def is_amount(self) -> bool:
        return self.measure not in (None, *RATES)

    @property
    def is_scored(self) -> bool:
        """Whether its values are a requirement's results, which have causes."""
        return self.measure is None and bool(self.table)

    @property
    def has_own_ids(self) -> bool:
        """False where an item is known by a digest of its input, which tells a reader nothing."""
        return not self.comparison.old.run.origin("id").startswith(DIGEST_OF)

    @property
    def held_back(self) -> int:
        return self.counts[SheetCell.ALL] - int(self.cells[SheetCell.ALL].sum())

    @property
    def table(self) -> list[SheetCell]:
        """The four cells, row by row; none for an amount, or where nothing is scored."""
        return [*self.counts][:-2]

    @property
    def first_cell(self) -> SheetCell:
        """Where the bad news is."""
        if self.row is None and self.counts[SheetCell.GAPS] == self.counts[SheetCell.ALL]:
            return SheetCell.ALL  # they were picked for their gap
        with_bad_news = filter(self.counts.get, (SheetCell.REGRESSED, SheetCell.NEW_FAIL))
        return next(with_bad_news, SheetCell.ALL)

    def items_in(self, cell: SheetCell) -> pl.Series:
        """Return the positions of the items that the cell lists."""
        return self.cells[cell].arg_true()


def sheet_of(
    comparison: Comparison,
    where: Where = WHOLE,
    requirement: str = OVERALL,
    metric: str | None = None,
) -> Sheet:
    """Return the sheet of a slice, or of some items (positions).

    `metric` is an `OperationalRow.metric`. For a rate such as refusals, a request passes if it did
    not happen.
    """
    baseline, column = comparison.baseline, RESULT + requirement
    measure = LATENCY if metric and metric.startswith("latency") else metric
    old, new = comparison.values(measure or column)
    if measure in RATES:
        old, new = 1 - old, 1 - new
    has_table = measure in RATES or (measure is None and baseline.rubric.scores)
    wanted, row = mask_of(comparison, where) & baseline.scope, None
    if has_table and isinstance(where, Slice):
        row = _row(comparison, where, requirement, measure)
        if not measure:
            wanted &= comparison.applies[column]
    table = _table(old, new, comparison.paired) if has_table else {}
    gaps = pl.any_horizontal(False, *comparison.gap_items.values())
    cells = wanted.to_frame().select(**table, gaps=gaps, all=wanted)
    cells = cells.select(pl.all().fill_null(False) & wanted)
    counts = {SheetCell(mask.name): int(mask.sum()) for mask in cells}
    between = old.is_between(TIE, 1 - TIE) | new.is_between(TIE, 1 - TIE)
    fractional = has_table and (between & wanted).any()
    listed = cells.select(pl.all() & ~baseline.hidden)
    flaky = _flaky(comparison, column)
    return Sheet(comparison, requirement, measure, old, new, listed, counts, row, fractional, flaky)


def _table(old: pl.Series, new: pl.Series, paired: bool) -> dict[str, pl.Series]:
    if paired:  # the first four cells
        return dict(zip(SheetCell, in_cells(old, new), strict=False))
    was, now = old >= 1 - TIE, new >= 1 - TIE
    return {
        SheetCell.OLD_PASS: was,
        SheetCell.OLD_FAIL: ~was,
        SheetCell.NEW_PASS: now,
        SheetCell.NEW_FAIL: ~now,
    }


def _flaky(comparison: Comparison, column: str) -> pl.Series:
    departing = []
    for side in comparison.sides:
        items, own = side.requests["item", column]
        departing.append(items.filter((own - side.values(column)[items]).abs() > TIE))
    return mask_of(comparison, pl.concat(departing))


def _row(comparison: Comparison, piece: Slice, requirement: str, rate: str | None) -> Row | None:
    rows = [row for row in comparison.rows if row.requirement == requirement]
    if rate:
        tally, slices = comparison.measured().avoided(rate), comparison.baseline.slicing.slices
        rows = paired_rows(f"without {rate}", tally, slices, alpha=comparison.alpha)
    return next((row for row in rows if row.slice == piece), None)


class ListedItem(Frozen):
    item: int
    subject: OnItem
    old: float | None
    new: float | None
    flaky: bool


class ItemList(Frozen, eq=False):
    sheet: Sheet
    items: pl.Series

    def __len__(self) -> int:
        return self.items.len()

    def at(self, index: int) -> ListedItem | None:
        """Return the entry at this place in the list; None past its end."""
        if index >= len(self):
            return None
        sheet, item = self.sheet, self.items[index]
        subject = OnItem.at(sheet.comparison, item)
        return ListedItem(item, subject, sheet.old[item], sheet.new[item], sheet.flaky[item])


def listing_of(sheet: Sheet, items: pl.Series) -> ItemList:
    """Return `items` with the worst first: the biggest drop, or the candidate's highest amount.

    Ties keep the order they came in.
    """
    old, new = sheet.old[items], sheet.new[items]
    key = new - old if sheet.comparison.paired else new
    by = pl.lit(-new if sheet.is_amount else key)
    return ItemList(sheet, items.to_frame().sort(by, nulls_last=True, maintain_order=True)[:, 0])
