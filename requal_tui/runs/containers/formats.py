"""Choosing the reader for a home-made file by its content, and the two short readers."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import count
from typing import Any

import msgspec
import polars as pl

from requal_tui.config import Reading
from requal_tui.errors import BadInputError
from requal_tui.runs import limits
from requal_tui.runs.containers.source import Source, parse_json
from requal_tui.runs.table import Record, Shape, Table
from requal_tui.runs.values.conditions import meeting, row_rules
from requal_tui.text import one_line

BLOCK_BYTES, ROW_BYTES = 4 * limits.MIB, 512
"""The most text in a piece: in all, and for each row that it may have."""
TEXT_ROLES = ("input", "output", "expected", "error", "tool_calls", "reason")
PARQUET_ROWS = 100_000


class EmptyFileError(BadInputError):
    """A file with no records, which is at fault only if it is the whole run."""


class Bundle(Source):
    """Files of one record each, with the same keys. It answers for its first file's bytes."""

    records: dict[Source, Record]


def tables(
    source: Source,
    reading: Reading,
    only: set[int] | None = None,
    *,
    items: bool = False,
    most_rows: int = 2000,
) -> Iterator[Table]:
    """Yield the rows that meet --where, in pieces. Raises EmptyFileError if there is none.

    With `only`, just the rows with those numbers are read, so that no other row adds a column.
    A piece of text has `most_rows` at most. So few stay in the processor's cache while they are
    Python objects, which is quickest unless each piece is to become a run.
    """
    is_empty = True
    for table in _pieces(source, reading, only, items, most_rows):
        if table and only is not None:
            table = table.filter(pl.Series([n in only for n in table.numbers.to_list()]))
        if table:
            if reading.where:
                table = meeting(table, reading)
                table = table.having({n: c for n, c in table.columns.items() if c.count()})
            is_empty &= not table
            yield table
    if is_empty:
        rules = one_line(" and ".join(map(str, row_rules(reading))))
        raise EmptyFileError(f"{source.name}: the file has no records{rules and ' where '}{rules}")


def _pieces(
    source: Source, reading: Reading, only: set[int] | None, items: bool, most_rows: int
) -> Iterable[Table]:
    """Return the file's tables, from the reader that its content calls for."""
    shape = Shape(source.name, filter(None, map(reading.columns.get, TEXT_ROLES)))
    if isinstance(source, Bundle):
        files = [member.name for member in source.records]
        return [shape.listed([*source.records.values()], only, files=files)]
    suffix = source.plain_name.suffix.lower()
    if source.head.startswith(b"PAR1") and (not source.is_text or suffix == ".parquet"):
        return _read_parquet(source, shape)
    if not source.is_text:
        from requal_tui.runs.containers.workbook import read_workbook

        return read_workbook(source, reading, items=items)
    if not source.opening:
        return []
    is_named_lines = suffix in (".jsonl", ".ndjson")
    is_lines = source.is_json_lines or (
        is_named_lines and source.first_record and not reading.records
    )
    is_json = source.opening in b"{[" and (suffix not in (".csv", ".tsv") or source.json_document)
    if is_json and not is_lines:
        from requal_tui.runs.containers.document import read_document

        return [read_document(source, shape, only, reading.records)]
    if is_lines or is_named_lines or suffix == ".json":  # it says what is wrong, and where
        return _read_jsonl(source, shape, only, most_rows)
    from requal_tui.runs.containers.delimited import Delimited

    return Delimited(source, reading).tables(most_rows)


def sheet_names(source: Source) -> list[str]:
    """Return the names of a workbook's sheets; none for any other file."""
    if source.is_text:
        return []
    from requal_tui.runs.containers.workbook import sheet_members

    return list(sheet_members(source))


def _read_jsonl(
    source: Source, shape: Shape, only: set[int] | None, most_rows: int
) -> Iterator[Table]:
    # This takes less CPU than polars' reader does, once that is checked for the keys that it
    # drops and the values that it respells.
    numbers = count(1)
    for block in source.blocks(min(BLOCK_BYTES, ROW_BYTES * most_rows), most_rows):
        lines = {
            number: line
            for line, number in zip(block, numbers, strict=False)
            if (only is None or number in only) and not line.isspace()
        }
        yield _jsonl_table(lines, shape)


def _jsonl_table(lines: dict[int, str], shape: Shape) -> Table:
    shape.is_strict = True
    for keys in (tuple(shape.keys[""]), None):
        with suppress(msgspec.DecodeError, ValueError, RecursionError):
            records = list(map(_decoder(keys).decode, lines.values()))
            break
    else:  # NaN, half of an emoji, or a fault to name
        records = [_record(line, number, shape.name) for number, line in lines.items()]
        shape.is_strict = False
    return shape.table(records, lines, "jsonl", original=lambda n: lines[n].rstrip("\n"))


@lru_cache
def _decoder(keys: tuple[str, ...] | None) -> msgspec.json.Decoder[Any]:
    """Return a decoder of objects with only these keys, as structs, which are quicker.

    With None, it decodes any object as a dict.
    """
    if keys is None:
        return msgspec.json.Decoder(dict)
    fields = [(f"_{n}", Any, msgspec.field(default=None, name=key)) for n, key in enumerate(keys)]
    return msgspec.json.Decoder(
        msgspec.defstruct("Line", fields, forbid_unknown_fields=True, gc=False)
    )


def _record(line: str, number: int, name: str) -> dict[str, Any]:
    record = parse_json(line.strip("\ufeff\n"), name, number)  # joined files repeat their mark
    if not isinstance(record, dict):
        raise BadInputError(f"{name}:{number}: each line must be a JSON object, and this is not")
    return record


def _read_parquet(source: Source, shape: Shape) -> Iterator[Table]:
    try:
        scan = pl.scan_parquet(source.seekable(), glob=False, hive_partitioning=False)
        for start in range(0, scan.select(pl.len()).collect().item(), PARQUET_ROWS):
            yield _parquet_table(scan.slice(start, PARQUET_ROWS).collect(), start + 1, shape)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise BadInputError(
            f"{source.name}: damaged or truncated Parquet: {one_line(str(error), 80)}"
        ) from error


def _parquet_table(frame: pl.DataFrame, first: int, shape: Shape) -> Table:
    columns, nested = {}, []
    for name, column in frame.to_dict().items():
        plain = column.alias("")
        if column.dtype.is_nested():
            nested.append(column)
        elif column.dtype.is_float():
            columns[name] = plain.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
        elif column.dtype == pl.Duration:
            columns[name] = plain.dt.to_string()
        elif column.dtype != pl.Binary:
            columns[name] = plain.cast(pl.String)
    table = shape.table(
        pl.DataFrame(nested).to_dicts(),
        range(first, first + frame.height),
        "parquet",
        original=lambda number: frame.row(number - first, named=True),
    )
    return table.having({**columns, **table.columns})
