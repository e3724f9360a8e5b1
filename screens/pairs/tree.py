"""How items are listed: by the cell of McNemar's table, and then as the rows of a tree."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from itertools import accumulate
from textwrap import wrap
from typing import Any

from rich.text import Text

from requal_tui import text
from requal_tui.behaviour.traits import LENGTH
from requal_tui.comparison import COST, LATENCY
from requal_tui.frozen import Frozen
from requal_tui.report.wording.behaviour import change_name
from requal_tui.triage.items.sheet import ItemList, ListedItem, Sheet, SheetCell
from requal_tui.triage.items.tree import Branch, BranchKind
from requal_tui.triage.notes import Notebook, Subject

from ..jobs import Later
from ..theme import cell, flat, stacked
from ..widgets.lists import ListLine
from .characters import result_sign

_WIDE, _BAR = 40, 6
BLOCK = 50
"""The rows of a branch whose values are read together."""
Values = Later[tuple[Branch, int, int], dict[int, str]]
"""What sets each item apart, by a branch and the start and end of a block."""
_NAMES = {
    SheetCell.REGRESSED: "worse",
    SheetCell.FIXED: "better",
    SheetCell.BOTH: "both pass",
    SheetCell.NEITHER: "both fail",
    SheetCell.NEW_FAIL: "new ✗",
    SheetCell.NEW_PASS: "new ✓",
    SheetCell.OLD_FAIL: "old ✗",
    SheetCell.OLD_PASS: "old ✓",
    SheetCell.GAPS: "with gaps",
    SheetCell.ALL: "in all",
}
"""In the order that the arrows take."""
_OF_RATES = {SheetCell.BOTH: "in neither", SheetCell.NEITHER: "in both"}
_SIGNS = {
    SheetCell.REGRESSED: ("▼ ", "bad"),
    SheetCell.FIXED: ("▲ ", "good"),
    SheetCell.GAPS: ("? ", "open"),
}


# The cells, each of which is a filter


def cells_of(sheet: Sheet) -> list[SheetCell]:
    """Return the cells that are drawn: the one for gaps only if there are any."""
    return [c for c in _NAMES if c in sheet.counts and (sheet.counts[c] or c is not SheetCell.GAPS)]


def name_of(sheet: Sheet, which: SheetCell) -> str:
    """Return what a cell is called for this kind of score or measure."""
    if sheet.measure:
        return (_NAMES | _OF_RATES)[which]
    return "tied" if sheet.fractional and which is SheetCell.NEITHER else _NAMES[which]


def evidence_words(sheet: Sheet) -> str:
    """Return McNemar's p where it applies, or else the change and its interval."""
    row = sheet.row
    if row is None or not sheet.comparison.paired:
        return ""
    if row.mcnemar_p is not None and row.plain:
        p = text.p_value(row.mcnemar_p)
        return f"McNemar p {'' if p.startswith('<') else '= '}{p}"
    return f"change {text.change(row.delta)}" if row.delta else "no pairs"


def _choice(sheet: Sheet, which: SheetCell, chosen: SheetCell) -> Text:
    sign, colour = _SIGNS.get(which, ("", "muted"))
    words = f"{sign}{sheet.counts[which]:,} {name_of(sheet, which)}"
    shown = f"[{words}]" if which is chosen else f" {words} "
    style = colour if sheet.counts[which] else "muted"
    drawn = Text.assemble((shown, style), meta={"action": f"screen.choose('{which}')"})
    drawn.stylize("bold reverse" if which is chosen else "")
    return drawn


def strip(sheet: Sheet, chosen: SheetCell, width: int) -> Text:
    """Return as many of the cells as fit on a line, the chosen one among them."""
    cells = cells_of(sheet)
    while True:
        line = Text(" ").join(_choice(sheet, which, chosen) for which in cells)
        if len(cells) == 1 or line.cell_len <= width:
            return line
        cells.pop(0 if cells[-1] is chosen else -1)


def two_by_two(sheet: Sheet, chosen: SheetCell) -> Text:
    """Return the cells as McNemar's table, with any others under it."""
    columns, labels = ("new ✓", "new ✗"), ("old ✓", "old ✗")
    if not sheet.comparison.paired:
        columns, labels = ("✓", "✗"), ("old", "new")
    elif sheet.fractional:  # nothing simply passes or fails
        columns, labels = ("", ""), ("", "")
    others = [each for each in cells_of(sheet) if each not in sheet.table]
    rows = [[flat(f" {column}", "muted") for column in columns]]
    for cells in (sheet.table[:2], sheet.table[2:], others):
        rows.append([_choice(sheet, which, chosen) for which in cells])
    width = max(row[0].cell_len for row in rows) + 1
    for row in rows:
        row[0].align("left", width)
    labelled = zip(("", *labels, ""), rows, strict=True)
    return stacked(*(Text.assemble(cell(f" {label}", 7, "muted"), *row) for label, row in labelled))


# The tree, whose rows are made only as they come into view


class TreeRow(Frozen):
    branch: Branch
    index: int | None = None
    """Of an item in the branch; None for the branch's own row."""
    is_more: bool = False
    """It stands for this item and all those after it, or else for the rest of a long name."""

    @property
    def is_item(self) -> bool:
        return self.index is not None and not self.is_more

    @cached_property
    def entry(self) -> ListedItem | None:
        """The item that is shown for it."""
        return self.branch.listing.at(self.index or 0)

    def subject(self, notebook: Notebook) -> Subject | None:
        """Return what a tag goes on."""
        if self.index is not None:
            return self.entry.subject if self.entry else None
        subjects = self.branch.subjects
        return max(subjects, key=lambda each: bool(notebook.tag_on(each)), default=None)


def _name(branch: Branch) -> str:
    change, row = branch.change, branch.listing.sheet.row
    name = change_name(change, quote=True) if change else branch.name
    if change and not change.group and row and row.slice.parts:
        name += " (whole set)"  # or its figures would seem to be this slice's
    return text.one_line(name, 400)


class Rows(Sequence[ListLine[TreeRow]]):
    """The lines of the tree of one cell, `width` wide.

    `opened` has, by key, how many of a branch's items are listed; 0 folds a heading.
    """

    def __init__(
        self,
        tree: Sequence[Branch],
        opened: Mapping[object, int],
        which: SheetCell,
        notebook: Notebook,
        values: Values,
        width: int,
    ) -> None:
        self._opened, self._cell, self._notebook = opened, which, notebook
        self._values, self._width = values, width
        self._longest = width - (7 if width < _WIDE else 16)
        """A name that is longer takes a second row."""
        self._branches = [
            each for top in tree for each in (top, *(top.children if self.is_open(top) else ()))
        ]
        self.causes = [branch for branch in self._branches if branch.counts]
        sizes = (
            self._name_rows(b) + (self.listed(b) and min(self.listed(b) + 1, len(b.listing)))
            for b in self._branches
        )
        self._starts = [0, *accumulate(sizes)]

    def _name_rows(self, branch: Branch) -> int:
        return 2 if not branch.children and len(_name(branch)) > self._longest else 1

    def is_open(self, branch: Branch) -> bool:
        return bool(self._opened.get(branch.key, bool(branch.children)))

    def listed(self, branch: Branch) -> int:
        return 0 if branch.children else self._opened.get(branch.key, 0)

    def place_of(self, row: TreeRow) -> int | None:
        """Return where the same branch is in these rows, at the same item or else the nearest."""
        for number, branch in enumerate(self._branches):
            if branch.key == row.branch.key:
                start, end = self._starts[number : number + 2]
                if row.index is None or not self.listed(branch):
                    return start
                return min(start + self._name_rows(branch) + row.index, end - 1)
        return None

    def __len__(self) -> int:
        return self._starts[-1]

    def __getitem__(self, place: Any) -> Any:
        number = bisect_right(self._starts, place) - 1
        branch, below = self._branches[number], place - self._starts[number]
        index = below - self._name_rows(branch)
        row = TreeRow(branch, is_more=below > 0)
        if index >= 0:
            row = TreeRow(branch, index, self.listed(branch) == index < len(branch.listing) - 1)
        is_rest_of_name = row.is_more and row.index is None
        return ListLine(partial(self._line, row), None if is_rest_of_name else row)

    def _line(self, row: TreeRow) -> Text:
        branch, width = row.branch, self._width
        is_top = branch.kind in (BranchKind.HEADING, BranchKind.EVERY)
        if row.index is not None:
            line = Text("  " if is_top else "    ")
            if row.is_more:
                return line.append(f"… {len(branch.listing) - row.index:,} more", "muted")
            return self._item(line, row, row.index)
        if is_top:
            name = branch.name or self._all_of(branch.listing)
            sign = ("▾ " if self.is_open(branch) else "▸ ", "muted")
            return Text.assemble(sign, cell(name, width - 2, "bold"))
        line, figures = Text.assemble("  ", self._tag(row)), self._figures(branch)
        room = width - line.cell_len - figures.cell_len
        name = _name(branch)
        if len(name) > self._longest:
            first = "".join(wrap(name, max(min(room, self._longest), 1))[:1])
            if row.is_more:
                return cell(f"   {name.removeprefix(first).strip()}", width)
            name = first
        return Text.assemble(line, cell(name, room), figures)

    def _all_of(self, listing: ItemList) -> str:
        """Return a title for the cell's items, of which a filter or a holdout may hide some."""
        listed, every = len(listing), listing.sheet.counts[self._cell]
        some = "All" if listed == every else f"{listed:,} of"
        if self._cell is SheetCell.ALL:
            return f"{some} {text.counted(every, 'item')}"
        return f"{some} {every:,} {name_of(listing.sheet, self._cell)}"

    def _figures(self, branch: Branch) -> Text:
        """Return each run's count of a cause or share of a trait, with a bar if that fits."""
        if change := branch.change:
            old, new = change.values
            words = (
                f"{old:,.0f}→{new:,.0f}" if change.trait is LENGTH else f"{100 * old:.0f}→{new:.0%}"
            )
            share, style = change.size, "accent"
        elif branch.counts:
            old, new = branch.counts
            words = f"{old:,}→{new:,}"
            share = len(branch.listing) / max(len(each.listing) for each in self.causes)
            style = "bad" if new > old else "muted"
        else:  # a cause without counts was found in a sample
            more = "+" if branch.kind is BranchKind.CAUSE else ""
            return Text(f" {len(branch.listing):,}{more}", "muted")
        if self._width < _WIDE:
            return Text(f" {words}")
        whole, half = divmod(max(round(2 * share * _BAR), 1), 2)
        return Text.assemble(f" {words} ", cell("━" * whole + "╸" * half, _BAR, style))

    def _tag(self, row: TreeRow) -> Text:
        subject = row.subject(self._notebook)
        tag = subject and self._notebook.tag_on(subject)
        return flat(f"⚑ {text.one_line(tag, 16)} " if tag else "", "accent")

    def _item(self, line: Text, row: TreeRow, index: int) -> Text:
        entry, sheet, width = row.entry, row.branch.listing.sheet, self._width
        assert entry
        if sheet.has_own_ids:  # they differ at their ends
            name, room = text.one_line(entry.subject.id, 400), max(width // 2, 8)
            line.append(f"{name} " if len(name) <= room else f"…{name[1 - room :]} ")
        is_told_by_cell = row.branch.is_of_cell and self._cell in sheet.table
        if sheet.is_amount:
            old, new = _amount(entry.old, sheet.measure), _amount(entry.new, sheet.measure)
            line.append(f"{old} → {new} ")
        elif sheet.table and (sheet.fractional or not is_told_by_cell):
            line += result_sign(entry.old) + " " + result_sign(entry.new) + " "
        if entry.flaky:
            line.append("flaky ", "open")
        line += self._tag(row)
        start = index - index % BLOCK
        values = self._values.get((row.branch, start, start + BLOCK)) or {}
        room = width - line.cell_len
        return line + cell(values.get(entry.item, "") if room > 3 else "", room, "muted")


def _amount(value: float | None, measure: str | None) -> str:
    if measure == LATENCY:
        return text.duration(value)
    if measure == COST:
        return text.money(value)
    return text.ABSENT if value is None else f"{value:,.0f}"
