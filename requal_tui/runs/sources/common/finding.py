"""A platform's export in any container, as a table or as records."""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any

import polars as pl

from requal_tui.config.reading import Reading
from requal_tui.doubts import unresolved
from requal_tui.literals import parsed
from requal_tui.runs import limits
from requal_tui.runs.containers.formats import tables
from requal_tui.runs.containers.source import Source
from requal_tui.runs.rows.totals import without_totals
from requal_tui.runs.sources.common.export import Export
from requal_tui.runs.sources.common.node import Node, nodes
from requal_tui.runs.sources.common.objects import texts_of
from requal_tui.runs.sources.marks import field_names, first_object
from requal_tui.runs.table import Table, concat, filled

SPELLINGS = (str, str.lower, lambda name: name.lower().replace(" ", "_"), str.title)
"""For headings that were retyped in another letter case."""


def table_with(source: Source, *patterns: str, **whole: str) -> Table | None:
    """The file as a table, if for each pattern there is a column whose name starts with it.

    `whole` names, by role, the objects that must not be taken apart into columns.
    """
    table = concat(tables(source, Reading(columns=whole)))
    # The word Total may be in a column that the reader leaves out. Doubtful rows are asked about
    # later, when the options are known.
    items = without_totals(table, Reading())
    if table.format != "json" and not unresolved(items.doubts):
        table = items
    for spell in SPELLINGS:
        columns = {spell(name): column for name, column in table.columns.items()}
        has_all = all(any(re.match(pattern, name) for name in columns) for pattern in patterns)
        if has_all and len(columns) == len(table.columns):
            return replace(table, columns=columns)
    return None


def export_of(records: list[dict[str, Any]], source: Source, **places: str) -> Export:
    """A column for each key, with lists and objects as JSON text. `places` gives them roles."""
    names = [*dict.fromkeys(name for record in records for name in record)]
    if len(names) > limits.MAX_FIELDS:
        raise limits.too_wide(source.name)
    columns = {
        title: texts_of([record.get(name) for record in records])
        for name, title in zip(names, texts_of(names), strict=True)
    }
    numbers = pl.int_range(1, len(records) + 1, eager=True)
    return Export(Table(columns, numbers, source.name, "json"), **places)


def records_in(
    source: Source, mark: str, key: str, nested: Collection[str]
) -> tuple[list[Node], list[Node]]:
    """An API's records, if they have a field named like `mark`, and the pages that list them.

    A page has its records under `key`, and a file of bare records has no pages. In a table of
    text, the cells of the `nested` columns are parsed.
    """
    if re.search(mark, field_names(source)):
        return list(_bare_records(source, nested)), []
    match first_object(source).get(key):
        case [dict() as first, *_] if re.search(mark, " ".join(first).lower()):
            pages = list(nodes(source))
            return [record for page in pages for record in page.children(key)], pages
    return [], []


def _bare_records(source: Source, nested: Collection[str]) -> Iterator[Node]:
    if source.is_json_lines or isinstance(source.json_document, list):
        yield from nodes(source)
        return
    for table in tables(source, Reading()):
        for row, number in enumerate(table.numbers):
            place, record = table.place(row), {n: c[row] for n, c in table.columns.items()}
            if table.format in ("json", "parquet") and table.original:  # which keep their objects
                record = table.original(number)
            cells = {name: None if cell == "" else cell for name, cell in record.items()}
            yield _unpacked(Node(cells, place), nested)


def cell_nodes(table: Table, name: str) -> list[list[Node]]:
    """For each row, the objects that its cell lists."""
    return [
        _unpacked(Node({name: text}, table.place(row)), [name]).children(name)
        for row, text in enumerate(filled(table.column(name)))
    ]


def _unpacked(node: Node, names: Collection[str]) -> Node:
    for name in names:
        if isinstance(cell := node.get(name), str) and cell.startswith(("{", "[")):
            node.data[name] = parsed(cell)
            if node.get(name) is None:
                raise node.fault(
                    f"{name} is neither JSON nor Python data, and may have been cut short; "
                    "save the export as JSON Lines"
                )
    return node
