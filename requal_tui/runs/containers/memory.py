"""Rows held in memory, read as if they were a JSON Lines file."""

import io
import json
from collections.abc import Iterable, Mapping
from datetime import date, time
from decimal import Decimal
from enum import Enum
from pathlib import Path, PurePath
from typing import Any, Self
from uuid import UUID

import polars as pl
import polars.selectors as cs

from requal_tui.errors import BadInputError
from requal_tui.runs.containers.source import Source

Rows = pl.DataFrame | Iterable[Mapping[str, Any]]


class InMemory(str):
    """A location that carries a copy of its rows. Its text, `NAME` or `NAME::MODEL`, is what
    messages and reports show, and names no file."""

    json_lines: bytes

    def __new__(cls, name: str, rows: Rows) -> Self:
        location = super().__new__(cls, name)
        encode = _encode_frame if isinstance(rows, pl.DataFrame) else _encode_records
        location.json_lines = encode(name, rows)
        return location


class MemorySource(Source):
    def __init__(self, name: str, json_lines: bytes) -> None:
        super().__init__(Path("rows.jsonl"), name)
        self._json_lines = json_lines

    def open(self) -> Any:
        return io.BytesIO(self._json_lines)


def _encode_frame(name: str, frame: Any) -> bytes:
    frame = frame.drop(cs.binary())  # as in a Parquet file
    if pl.Object in frame.dtypes:
        return _encode_records(name, frame.iter_rows(named=True))
    buffer = io.BytesIO()
    try:
        frame.write_ndjson(buffer)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise BadInputError(f"{name}: a column holds values that JSON cannot") from error
    return buffer.getvalue()


def _encode_records(name: str, records: Any) -> bytes:
    encoder, lines = json.JSONEncoder(default=_json_value), []
    for number, record in enumerate(records, 1):
        if not isinstance(record, Mapping):
            kind = type(record).__name__
            raise BadInputError(f"{name}:{number}: each row must be a dict, not {kind}")
        try:
            lines.append(encoder.encode(record) + "\n")
        except (TypeError, ValueError, RecursionError) as error:
            raise BadInputError(f"{name}:{number}: {error}") from error
    return "".join(lines).encode()


def _json_value(value: Any) -> Any:
    """An unknown object is refused: its `str` could be scored as if it were the output."""
    if type(value).__name__ in ("NAType", "NaTType"):  # pandas' missing values
        return None
    if isinstance(value, date | time | Decimal | UUID | PurePath):
        return str(value)
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "tolist"):  # numpy's arrays and scalars
        return value.tolist()
    raise TypeError(
        f"cannot read type {type(value).__name__}; give text, a number, a list or a dict"
    )
