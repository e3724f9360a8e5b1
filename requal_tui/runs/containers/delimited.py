"""CSV and TSV, as spreadsheets and people write them.

Python's reader is used, not polars': it knows each row's line, and polars fills a row that was cut
short with nulls. The separator is chosen together with the header: `csv.Sniffer` gives up on a file
with a title, short rows or one column.
"""

import csv
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

import polars as pl

from requal_tui.config import Reading
from requal_tui.doubts import Doubt, blocks, resolved
from requal_tui.errors import BadInputError
from requal_tui.runs import limits
from requal_tui.runs.containers.source import FENCED, Source
from requal_tui.runs.spellings import GRADE_ROLES, bare, roles_in, roles_named
from requal_tui.runs.table import Table, strings
from requal_tui.runs.values.conditions import spoken_of

HEADER_WITHIN_ROWS = 50
BATCH_ROWS, BATCH_CHARACTERS = 20_000, 4 * limits.MIB
"""Rows take far more memory as lists than as columns, so few are held that way."""

Row = list[str]


class Delimited:
    """A file whose separator and header have been found."""

    def __init__(self, source: Source, reading: Reading) -> None:
        csv.field_size_limit(limits.MAX_RECORD_BYTES)
        self.source, self.reading = source, reading
        self.characters, self.line = 0, ""
        """How much has been read for this batch, and the line that was read last."""
        self.doubts: dict[str, Doubt] = {}
        """By fate, the doubt about the first short row."""
        opening = list(islice(self._lines(), 20 * HEADER_WITHIN_ROWS))
        trials = (_try_separator(opening, each, spoken_of(reading)) for each in ",\t;|")
        _, self.separator, self.above, self.header = max(trials, key=lambda trial: trial[0])
        if len(self.header) > limits.MAX_FIELDS:
            raise limits.too_wide(source.name)

    def _table(self, batch: dict[int, Row]) -> Table:
        table = table_of_rows(self.source.name, self.header, self.separator, batch)
        return table.with_doubts(*self.doubts.values())

    def _lines(self) -> Iterator[str]:
        for block in self.source.blocks():
            self.characters += sum(map(len, block))
            for line in block:
                self.line = line
                yield line

    def tables(self, most_rows: int) -> Iterator[Table]:
        """Yield a table for each batch of rows. Raises BadInputError at a row that is broken."""
        header, stripped = self.header, [*map(str.strip, self.header)]
        reader = csv.reader(
            islice(self._lines(), self.above, None),
            delimiter=self.separator,
            skipinitialspace={name[:1] for name in header[1:]} == {" "},  # as in `id, passed`
            quoting=csv.QUOTE_NONE if self._are_quotes_text() else csv.QUOTE_MINIMAL,
            strict=True,
        )
        number, self.characters = self.above + 1, 0
        batch, most_rows = {}, min(most_rows, BATCH_ROWS)
        try:
            for row in reader:
                # Files that were joined end to end repeat their header.
                if has_text(row) and row not in (header, stripped):
                    batch[number] = row if len(row) == len(header) else self._fitted(row, number)
                    if len(batch) >= most_rows or self.characters > BATCH_CHARACTERS:
                        yield self._table(batch)
                        batch, self.characters = {}, 0
                number = self.above + reader.line_num + 1
        except csv.Error as error:
            place = f"{self.source.name}:{number}"
            if "field limit" in str(error):
                raise limits.too_long(place) from error
            raise BadInputError(
                f"{place}: a quote opens here and is never closed; the file may be truncated"
                if "end of data" in str(error)
                else f'{place}: text follows a closing quote; a quote in a cell is written ""'
            ) from error
        yield self._table(batch)

    def _are_quotes_text(self) -> bool:
        """Return whether it is TSV with no quoting, as a cell such as `"Hi" he said` shows."""
        lines = self._lines()
        if self.separator == "\t" and '"' not in "".join(islice(lines, self.above)):
            try:
                deque(csv.reader(lines, "excel-tab", strict=True), 0)
            except csv.Error as error:
                return "expected after" in str(error)
        return False

    def _fitted(self, row: Row, number: int) -> Row:
        """Return the row at the header's width. Raises BadInputError if the row is broken.

        Spreadsheets leave out a row's last cells if they are empty. A row that was broken in two is
        not like that: one of its halves is at most half a row, and has no result.
        """
        place, width = f"{self.source.name}:{number}", len(self.header)
        absent = self.header[len(row) :]
        fault = f"{place}: the header has {width} cells and this row {len(row)}"
        if row == ["```"]:
            raise BadInputError(f"{place}: {FENCED}")
        if has_text(row[width:]):
            raise BadInputError(f"{fault}; a cell that holds {self.separator!r} must be in quotes")
        if has_text(absent):
            has_result = roles_in(self.header[1 : len(row)]) & GRADE_ROLES
            if not (self.line.endswith("\n") and (has_result or 2 * len(row) > width + 1)):
                raise BadInputError(
                    f"{fault}; the row is cut short, or a line break in a cell is not in quotes"
                )
            doubt = _short_row(absent, self.reading)
            self.doubts.setdefault(doubt.fate, doubt.at(place))
        return row[:width] + [""] * len(absent)


def _short_row(absent: Row, reading: Reading) -> Doubt:
    """Return the doubt about a row that lacks these cells.

    An empty result or measure counts as a gap, but an empty output would be scored, so that blocks.
    """
    scored = {"output", "expected"}
    named = {bare(path) for role, path in reading.columns.items() if role in scored}
    if roles_in(absent) & scored or named.intersection(map(bare, absent)):
        return blocks(
            "short_rows",
            "short rows such as this lack a cell that is scored, which may be empty or lost",
            "restore it, or end the row with its separators if it is empty",
        )
    return resolved("short_rows", "short rows such as this were taken to end in empty cells")


def _try_separator(
    lines: list[str], separator: str, spoken: set[str]
) -> tuple[tuple[int, int], str, int, Row]:
    """Return how well the separator fits, itself, and the header's last line and cells."""
    reader, rows = csv.reader(lines, delimiter=separator), {}
    with suppress(csv.Error):  # reading the file in earnest will say where
        for row in islice(filter(has_text, reader), HEADER_WITHIN_ROWS):
            rows[reader.line_num] = row
    line = find_header(rows, spoken)
    header = rows.get(line, [])
    alike = [*map(len, rows.values())].count(len(header))
    fit = (_count_names(header, spoken), alike) if len(header) > 1 else (0, 0)
    return fit, separator, line, header


def find_header(rows: dict[int, Row], spoken: set[str]) -> int:
    """Return the line of the row that names most roles, or else of the first that is full.

    `spoken` are the bare names of the fields in the options. It is 0 if there is no row.
    """
    widths = {line: sum(bool(cell.strip()) for cell in row) for line, row in rows.items()}
    counts = Counter(widths.values())
    usual = max(counts, key=lambda width: (counts[width], width), default=0)

    def likeness(line: int) -> tuple[int, bool]:
        return max(1, _count_names(rows[line], spoken)), widths[line] >= usual

    return max(rows, key=likeness, default=0)


def _count_names(row: Row, spoken: set[str]) -> int:
    """Return how many roles, and fields from the options, a row's cells name."""
    cells = {cell for cell in row if len(cell) < 100}
    return len(roles_in(cells)) + sum(bare(c) in spoken and not roles_named(c) for c in cells)


def has_text(row: Row) -> bool:
    """Return whether any cell is more than white space."""
    return any(map(str.strip, row))


def table_of_rows(name: str, header: Row, separator: str, rows: dict[int, Row]) -> Table:
    """Return the table of rows that are given by line, each as long as the header."""
    names, seen = [], Counter[str]()
    for position, cell in enumerate(header, 1):
        field = " ".join(cell.split()) or f"column {position}"
        seen[field] += 1
        names.append(field if seen[field] == 1 else f"{field}#{seen[field]}")
    return Table(
        dict(zip(names, map(strings, zip(*rows.values(), strict=True)), strict=False)),
        pl.Series(list(rows), dtype=pl.Int64),
        name,
        "tsv" if separator == "\t" else "csv",
        separator,
        original=lambda number: dict(zip(names, rows[number], strict=True)),
    )
