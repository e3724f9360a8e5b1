"""Finding a platform's export in any container, without reading other files to their end."""

import re
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import polars as pl

from requal_tui.config.reading import Reading
from requal_tui.errors import BadInputError
from requal_tui.runs import limits
from requal_tui.runs.containers.formats import tables
from requal_tui.runs.containers.source import HEAD_BYTES, Source, parse_json, unpacking
from requal_tui.runs.shape import strings
from requal_tui.runs.sources.common.node import Node, line_nodes
from requal_tui.runs.sources.common.rows import as_text
from requal_tui.runs.table import Table, concat, filled
from requal_tui.runs.values.cells import parsed

WORKBOOK_TEXT = re.compile(r"xl/(sharedStrings|worksheets/[^/]+)\.xml")
SHEETS_LOOKED_AT = 50
HEADING_CHARS = 2000


def mentions(source: Source, *patterns: str) -> bool:
    """Whether each pattern is found where the file names its fields, in any letter case."""
    names = _opening_names(source).lower()
    names += "\n" + _snake_cased(names[:HEADING_CHARS].partition("\n")[0])
    return all(re.search(pattern.lower(), names) for pattern in patterns)


def _opening_names(source: Source) -> str:
    if source.opening in (b"{", b"["):
        first = source.first_record or source.json_document
        match first:  # a data frame's JSON, as a split or a table
            case {"columns": list() as names, "data": list()}:
                return "\n".join(map(str, names))
            case {"schema": dict(), "data": list() as records}:
                first = records
        if first is not None:
            first = first[0] if isinstance(first, list) and first else first
            return "\n".join(first) if isinstance(first, dict) else ""
    if source.is_text:
        return source.head.replace(b"\0", b"").decode("latin-1")
    # A damaged file is left to its container's reader, which says what is wrong with it.
    with suppress(BadInputError, OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException):
        if source.head.startswith(b"PAR1"):
            scan = pl.scan_parquet(source.seekable(), glob=False, hive_partitioning=False)
            return "\n".join(scan.collect_schema())
        return _workbook_openings(source)
    return ""


def _workbook_openings(source: Source) -> str:
    if (archive := source.zip()) is None:
        return ""
    found = b""
    with archive, unpacking(source.name), suppress(NotImplementedError, RuntimeError, ValueError):
        for name in sorted(filter(WORKBOOK_TEXT.fullmatch, archive.namelist()))[:SHEETS_LOOKED_AT]:
            with archive.open(name) as member:
                found += member.read(HEAD_BYTES)
    return found.decode("latin-1")


def table_with(source: Source, *patterns: str, **whole: str) -> Table | None:
    """The file as a table, if for each pattern there is a column whose name starts with it.

    `whole` names, by role, the objects that must not be taken apart into columns.
    """
    if not mentions(source, *(pattern.removesuffix("$") for pattern in patterns)):
        return None
    if records := _frame_records(source):
        table = table_of_records(records, source)
    else:
        table = concat(tables(source, Reading(columns=whole)))
    spellings = (_respelled(table, spell) for spell in (str, str.lower, _snake_cased, str.title))
    return next((each for each in spellings if _has_columns(each, patterns)), None)


def _snake_cased(name: str) -> str:
    return name.lower().replace(" ", "_")


def _respelled(table: Table, spell: Callable[[str], str]) -> Table:
    """For headings that were retyped in another letter case. No two of them may become one."""
    columns = {spell(name): column for name, column in table.columns.items()}
    return replace(table, columns=columns) if len(columns) == len(table.columns) else table


def _has_columns(table: Table, patterns: Collection[str]) -> bool:
    return all(any(re.match(pattern, name) for name in table.columns) for pattern in patterns)


def _frame_records(source: Source) -> list[dict[str, Any]]:
    """The rows of a data frame that was saved as one JSON object, in any of pandas' layouts."""
    match source.json_document:
        case {"columns": list() as names, "data": list() as rows}:
            if all(isinstance(row, list) and len(row) == len(names) for row in rows):
                return [dict(zip(map(str, names), row, strict=True)) for row in rows]
        case {"schema": dict(), "data": list()} as frame:
            return [row.data for row in Node(frame, source.name).children("data")]
        case dict() as columns if all(isinstance(cells, dict) for cells in columns.values()):
            index = dict.fromkeys(key for cells in columns.values() for key in cells)
            return [{name: cells.get(key) for name, cells in columns.items()} for key in index]
    return []


def records_in(source: Source, nested: Collection[str]) -> list[Node]:
    """The file's records. In a table of text, the cells of the `nested` columns are parsed."""
    if source.is_json_lines:
        return list(line_nodes(source))
    if isinstance(document := _frame_records(source) or source.json_document, list):
        return [Node(value, source.name, f"[{n}]") for n, value in enumerate(document)]
    if document is not None:
        return [Node(document, source.name)]
    return [node for piece in tables(source, Reading()) for node in _originals(piece, nested)]


def _originals(table: Table, nested: Collection[str]) -> Iterator[Node]:
    assert table.original
    for row, record in enumerate(map(table.original, table.numbers)):
        place = table.place(row)
        cells = Node(parse_json(record, place) if isinstance(record, str) else record, place).data
        for name, cell in cells.items():
            if cell == "":
                cells[name] = None
            elif name in nested and isinstance(cell, str):
                cells[name] = parsed(cell) if cell.startswith(("{", "[")) else cell
                if cells[name] is None:
                    raise unreadable_cell(place, name)
        yield Node(cells, place)


def unreadable_cell(place: str, name: str) -> BadInputError:
    return BadInputError(
        f"{place}: {name} is neither JSON nor Python data, and may have been cut short; "
        "save the export as JSON Lines"
    )


def table_of_records(records: list[dict[str, Any]], source: Source) -> Table:
    """A column for each key, with lists and objects as JSON text."""
    names = dict.fromkeys(name for record in records for name in record)
    if len(names) > limits.MAX_FIELDS:
        raise limits.too_wide(source.name)
    columns = {
        title: strings([as_text(record.get(name)) for record in records])
        for name, title in zip(names, strings([*names]), strict=True)
    }
    return Table(columns, pl.int_range(1, len(records) + 1, eager=True), source.name, "json")


def cell_nodes(table: Table, name: str) -> list[list[Node]]:
    """For each row, the objects that its cell lists."""
    rows = []
    for row, text in enumerate(filled(table.column(name))):
        if (value := parsed(text) if text else []) is None:
            raise unreadable_cell(table.place(row), name)
        rows.append(Node({name: value}, table.place(row)).children(name))
    return rows
