"""Choosing the reader for a home-made file, by its content."""

from collections.abc import Iterator

import polars as pl

from requal_tui.config.reading import Reading
from requal_tui.errors import BadInputError
from requal_tui.runs.containers.delimited import SCORED_TEXT, read_delimited
from requal_tui.runs.containers.document import read_document
from requal_tui.runs.containers.jsonl import read_jsonl
from requal_tui.runs.containers.parquet import read_parquet
from requal_tui.runs.containers.source import Source
from requal_tui.runs.shape import Shape
from requal_tui.runs.table import Table
from requal_tui.runs.values.conditions import named_fields

TEXT_ROLES = ("input", "output", "expected", "error", "tool_calls", "reason")


class EmptyFileError(BadInputError):
    """A file with no records, which is at fault only if it is the whole run."""


def tables(source: Source, reading: Reading, only: pl.Series | None = None) -> Iterator[Table]:
    """The file in pieces. With `only`, just those rows: no other row adds a column."""
    empty = True
    for table in _pieces(source, reading, only):
        if only is not None:
            table = table.filter(table.numbers.is_in(only.implode()))
        if len(table):
            empty = False
            yield table
    if empty:
        raise EmptyFileError(f"{source.name}: the file has no records")


def _pieces(source: Source, reading: Reading, only: pl.Series | None) -> Iterator[Table]:
    shape = Shape(source.name, [reading.columns[r] for r in TEXT_ROLES if reading.columns.get(r)])
    suffix = source.plain_name.suffix.lower()
    if source.head.startswith(b"PAR1") and (not source.is_text or suffix == ".parquet"):
        return read_parquet(source, shape)
    if not source.is_text:
        raise BadInputError(
            f"{source.name}: a spreadsheet or zip archive, which requal does not read; "
            "save the sheet as CSV, or unpack the archive"
        )
    if not source.opening:
        return iter(())
    lines_by_name = suffix in (".jsonl", ".ndjson") and not reading.records
    if source.is_json_lines or (lines_by_name and source.first_record):
        return read_jsonl(source, shape, only)
    if source.opening in (b"{", b"[") and (suffix not in (".csv", ".tsv") or source.json_document):
        return read_document(source, shape, only, reading.records)
    if suffix in (".json", ".jsonl", ".ndjson"):
        return read_jsonl(source, shape, only)  # which says what is wrong, and where
    named = [part for path in named_fields(reading) for part in (path, *path.split("+"))]
    scored = [path for role, path in reading.columns.items() if role in SCORED_TEXT]
    return read_delimited(source, named, scored)
