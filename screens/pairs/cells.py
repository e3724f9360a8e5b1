"""The named cells of McNemar's table, each of which is a filter."""

from rich.text import Text

from requal_tui import text
from requal_tui.triage.items.sheet import Sheet, SheetCell

from ..theme import cell, flat, stacked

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


def cells_of(sheet: Sheet) -> list[SheetCell]:
    """Return those that are drawn: the one for gaps only if there are any."""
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
    delta = row.delta
    return f"change {text.change(delta)}" if delta else "no pairs"


def _choice(sheet: Sheet, which: SheetCell, chosen: SheetCell) -> Text:
    sign, colour = _SIGNS.get(which, ("", "muted"))
    words = f"{sign}{sheet.counts[which]:,} {name_of(sheet, which)}"
    shown = f"[{words}]" if which is chosen else f" {words} "
    style = colour if sheet.counts[which] else "muted"
    drawn = Text.assemble((shown, style), meta={"cell": which.name})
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
