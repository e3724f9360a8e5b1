"""Excel workbooks. A sheet is read as the CSV file that it would be saved as.

Its XML is measured before calamine reads it, since calamine sets no limits of its own.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any
from xml.parsers import expat

import polars as pl
import python_calamine as calamine

from requal_tui.config import Reading
from requal_tui.doubts import Doubt, QuestionError, asks, blocks, resolved
from requal_tui.errors import BadInputError, SparseSheetError
from requal_tui.frozen import replace
from requal_tui.runs import limits
from requal_tui.runs.containers.archives import ZipFile, unpacking
from requal_tui.runs.containers.delimited import (
    HEADER_WITHIN_ROWS,
    Row,
    find_header,
    has_text,
    table_of_rows,
)
from requal_tui.runs.containers.source import Source
from requal_tui.runs.spellings import GRADE_ROLES, RESULT_ROLES, bare, names_item, roles_in
from requal_tui.runs.table import Table, spell
from requal_tui.runs.values.conditions import spoken_of
from requal_tui.text import listed, one_line

Attributes = dict[str, str]
SPARSE_AREA = 10_000_000
"""calamine takes 32 bytes for every cell from the first to the last, even an empty one."""
SIGNS_OF_DAMAGE = (
    calamine.CalamineError,
    expat.ExpatError,
    OSError,
    OverflowError,
    LookupError,
    ValueError,
    RuntimeError,
)
UNCALCULATED = blocks(
    "formulas",
    "every formula is empty or 0, as when it has never been calculated",
    "open the workbook and save it, or paste the formulas as values",
)


def read_workbook(source: Source, reading: Reading, *, items: bool) -> Iterator[Table]:
    """Yield the one sheet with records. Raises BadInputError if there are several."""
    sheets = likeliest_sheets(source, reading, items=items)
    if len(sheets) > 1:
        names = [*map(one_line, sheets)]
        raise BadInputError(
            f"{source.name} has records in {len(names):,} sheets: {listed(names, 20)}; "
            f"pick one, as in {source.name}::{names[0]}"
        )
    for name, table in sheets.items():
        doubts = (
            _uncalculated(table, reading, f"{source.name}::{name}") if d == UNCALCULATED else d
            for d in table.doubts
        )
        yield replace(table, format="xlsx", doubts=tuple(doubts))


def _uncalculated(table: Table, reading: Reading, place: str) -> Doubt:
    """Return the doubt about formulas with no values: a question, if a needed column is lost.

    Raises QuestionError if that column is the id.
    """
    filled = {name for name, column in table.columns.items() if (column != "").any()}
    lost = {name for name in table.columns.keys() - filled if not name.startswith("column ")}
    question = asks("formulas", UNCALCULATED.cause, UNCALCULATED.remedy, at=place)
    if "id" in roles_in(lost) - roles_in(filled):
        raise QuestionError([question])
    is_needed = roles_in(lost) & {"output", *GRADE_ROLES} or {*map(bare, lost)} & spoken_of(reading)
    is_ungraded = lost and not roles_in(filled) & GRADE_ROLES
    return question if is_needed or is_ungraded else UNCALCULATED.at(place)


def likeliest_sheets(source: Source, reading: Reading, *, items: bool = False) -> dict[str, Table]:
    """Return, by name, the chosen sheet or else the visible ones that are most like a run."""
    spoken = spoken_of(reading)

    def likeness(table: Table) -> tuple[bool, bool]:
        is_named = not spoken.isdisjoint(map(bare, table.columns))
        has_results = is_named or bool(roles_in(table.columns) & RESULT_ROLES)
        return is_named or names_item(table.columns), has_results and not items

    sheets = {name: table for name, table in _sheets(source, reading) if table}
    best = max(map(likeness, sheets.values()), default=None)
    for name, table in sheets.items():
        if len(sheets) > 1:
            note = resolved("sheet", "the workbook's other sheets were left out", at=table.name)
            sheets[name] = table.with_doubts(note)
        elif not source.sheet:
            sheets[name] = replace(table, name=source.name)
    return {name: table for name, table in sheets.items() if likeness(table) == best}


@contextmanager
def _damage_named(place: str) -> Iterator[None]:
    """Raise whatever shows that a workbook is damaged as a BadInputError."""
    try:
        yield
    except BaseException as error:
        is_panic = type(error).__name__ == "PanicException"  # which cannot be imported
        if is_panic or isinstance(error, SIGNS_OF_DAMAGE):
            raise BadInputError(
                f"{place}: the workbook is damaged; open it and save it again"
            ) from error
        raise


def _sheets(source: Source, reading: Reading) -> Iterator[tuple[str, Table]]:
    """Yield the name and the table of the chosen sheet, or else of each visible one."""
    members, archive = sheet_members(source), source.zip(limits.MAX_DOCUMENT_BYTES)
    if not (archive and members):
        raise BadInputError(
            f"{source.name}: a spreadsheet or zip archive, which requal does not read; "
            "save the sheet as .xlsx or CSV, or unpack the archive"
        )
    shared, room = _string_lengths(archive, source.name), limits.MAX_CELLS
    # Given a path, calamine would choose a format by its name.
    with archive, _damage_named(source.name), calamine.load_workbook(source.data()) as book:
        for about in book.sheets_metadata:
            is_shown = about.visible == calamine.SheetVisibleEnum.Visible
            is_wanted = about.name == source.sheet if source.sheet else is_shown
            if not is_wanted or about.typ != calamine.SheetTypeEnum.WorkSheet:
                continue
            place = f"{source.name}::{about.name}"
            area, formulas = _measure(
                archive, members[about.name], place, shared, room, reading.sparse_sheets
            )
            room -= area
            grid = _grid(book.get_sheet_by_name(about.name, load_merged_cells=True), place)
            table = _table_in(grid, place, spoken_of(reading))
            # A script that writes a formula saves no value with it, or 0. One row is totals.
            saved = {cell for r, c in formulas for cell in grid.get(r, [])[c - 1 : c]}
            if len(dict(formulas)) > 1 and saved <= {"", "0"}:
                table = table.with_doubts(UNCALCULATED)
            yield about.name, table


def _grid(sheet: Any, place: str) -> dict[int, Row]:
    """Return the rows that have text, by number. A label that spans several belongs to each."""
    if sheet.start is None:
        return {}
    margin, grid = [""] * sheet.start[1], {}
    for number, cells in enumerate(sheet.iter_rows(preserve_errors=True), 1):
        if cells.count("") < len(cells) and has_text(row := [*margin, *map(_text, cells)]):
            grid[number] = row
    merged = sheet.merged_cell_ranges or []
    if sum(abs(bottom - top) for (top, _), (bottom, _) in merged) > limits.MAX_CELLS:
        raise _too_many_cells(place)
    for (top, left), (bottom, _) in merged:
        for label in grid.get(top + 1, [])[left : left + 1]:
            for row in filter(None, map(grid.get, range(top + 2, bottom + 2))):
                row[left] = label
    return grid


def _text(cell: Any) -> str:
    return spell(getattr(cell, "value", cell)) or ""  # an error's value is what Excel shows


def _table_in(grid: dict[int, Row], place: str, spoken: set[str]) -> Table:
    """Return the table that lies under a grid's header."""
    at = find_header(dict(islice(grid.items(), HEADER_WITHIN_ROWS)), spoken)
    header = grid.get(at, [])
    body = {number: row for number, row in grid.items() if number > at and row != header}
    above = [row for number, row in grid.items() if number < at]
    if above:  # it may have each model's name over the same columns
        groups = pl.Series(above[-1]).replace("", None).forward_fill()
        header = [
            f"{group}.{cell}" if group and cell.strip() and header.count(cell) > 1 else cell
            for group, cell in zip(groups, header, strict=True)
        ]
    return table_of_rows(place, header, "\t", body)


def _too_many_cells(place: str) -> BadInputError:
    return BadInputError(f"{place}: more than {limits.MAX_CELLS:,} cells, which is the limit")


def _scan(
    archive: ZipFile,
    member: str,
    place: str,
    start: Callable[[str, Attributes], None],
    text: Callable[[str], None] | None = None,
) -> None:
    """Call `start` with each element of a member, and `text` with the text between them."""
    open_tags = []

    def opened(tag: str, attributes: Attributes) -> None:
        open_tags.append(tag)
        if len(open_tags) > limits.MAX_NESTING:
            raise limits.too_deep(place)
        start(tag.rpartition(":")[2], attributes)

    def refuse(*declared: object) -> None:
        raise BadInputError(f"{place}: has an XML document type, which no workbook needs")

    parser = expat.ParserCreate()
    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler = opened, open_tags.remove
    parser.CharacterDataHandler, parser.StartDoctypeDeclHandler = text, refuse
    with _damage_named(place), unpacking(place), archive.open(member) as file:
        while block := file.read(limits.MIB):  # `ParseFile` is quadratic in a long tag
            parser.Parse(block)
        parser.Parse(b"", True)


def sheet_members(source: Source) -> dict[str, str]:
    """Return where each sheet is in the archive, by its name; nothing if it is no workbook."""
    links, targets, archive = {}, {}, source.zip()
    if archive is None or "xl/workbook.xml" not in archive.namelist():
        return {}

    def start(tag: str, found: Attributes) -> None:
        if tag == "sheet":
            links[found["name"]] = next((found[key] for key in found if key.endswith(":id")), "")
        elif tag == "Relationship":
            targets[found["Id"]] = re.sub("^/*(xl/)?", "xl/", found["Target"])

    with archive:
        for member in ("xl/workbook.xml", "xl/_rels/workbook.xml.rels"):
            _scan(archive, member, source.name, start)
    return {name: targets.get(link, "") for name, link in links.items()}


def _string_lengths(archive: ZipFile, place: str) -> list[int]:
    """Return the length of each shared string. Every cell that uses one gets its own copy."""
    lengths = [0]

    def start(tag: str, found: Attributes) -> None:
        if tag == "si":
            lengths.append(0)
        elif int(found.get("uniqueCount", 0)) > limits.MAX_CELLS:
            raise _too_many_cells(place)

    def text(piece: str) -> None:
        lengths[-1] += len(piece)

    for member in archive.namelist():
        if member.lower().endswith("sharedstrings.xml"):
            _scan(archive, member, place, start, text)
    return lengths[1:]


def _measure(
    archive: ZipFile, member: str, place: str, shared: list[int], room: int, may_be_sparse: bool
) -> tuple[int, list[tuple[int, int]]]:
    """Return how many cells a sheet spans, and the row and column of each formula, from 1.

    Raises BadInputError as soon as it spans more than `room` cells, or passes another limit.
    """
    row = column = height = width = filled = characters = 0
    last_tag, is_shared, formulas = "", False, []

    def start(tag: str, found: Attributes) -> None:
        nonlocal row, column, height, width, filled, last_tag, is_shared
        last_tag = tag
        if tag == "row":
            row, column = int(found.get("r", row + 1)), 0
        elif tag == "c":
            is_shared, column = found.get("t") == "s", column + 1
            if "r" in found:
                letters, digits = re.findall("^([A-Z]{1,3})([0-9]{1,9})$", found["r"].upper())[0]
                row, column = int(digits), 0
                for letter in letters:
                    column = 26 * column + ord(letter) - ord("@")
        elif tag in ("v", "is", "f"):  # a cell that has only a style takes no room
            height, width = max(height, row), max(width, column)
            filled += 1
            if height * width > max(SPARSE_AREA, 10 * filled) and not may_be_sparse:
                raise SparseSheetError(
                    f"{place}: its cells reach row {height:,} and column {width:,}, "
                    "and nearly all are empty; delete the stray cells that lie outside the table"
                )
            if height * width > room:
                raise _too_many_cells(place)
            if tag == "f":
                formulas.append((row, column))

    def text(piece: str) -> None:
        nonlocal characters
        if last_tag == "v" and is_shared and piece.strip():
            characters += shared[int(piece)]
            if characters > limits.MAX_DOCUMENT_BYTES:
                most = limits.size(limits.MAX_DOCUMENT_BYTES)
                raise BadInputError(f"{place}: more than {most} of text, which is the limit")

    _scan(archive, member, place, start, text)
    if width > limits.MAX_FIELDS:
        raise limits.too_wide(place)
    return height * width, formulas
