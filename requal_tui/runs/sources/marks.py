"""The names of a file's fields, found in any container without reading a table to its end."""

import re
from contextlib import suppress
from typing import Any

import polars as pl

from requal_tui.errors import BadInputError
from requal_tui.runs.containers.source import HEAD_BYTES, Source, unpacking

PROMPTFOO = re.compile(rb'[^[]*"results":\s*\{\s*"version"')
"""The opening of a document that may be huge, and that its reader never parses whole."""
WORKBOOK_TEXT = re.compile(r"xl/(sharedStrings|worksheets/[^/]+)\.xml")
SHEETS_LOOKED_AT = 50
HEADING_CHARS = 2000


def field_names(source: Source) -> str:
    """Text in lower case that has the names in it, and perhaps more of the file's opening."""
    names = _opening(source).lower()
    heading = names[:HEADING_CHARS].partition("\n")[0]
    return f"{names}\n{heading.replace(' ', '_')}"


def _opening(source: Source) -> str:
    if not PROMPTFOO.match(source.head) and (value := source.first_record or source.json_document):
        return "\n".join(map(str, _keys(value)))
    if source.is_text:
        return source.head.replace(b"\0", b"").decode("latin-1")
    # A damaged file is left to its container's reader, which says what is wrong with it.
    with suppress(BadInputError, OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException):
        if source.head.startswith(b"PAR1"):
            scan = pl.scan_parquet(source.seekable(), glob=False, hive_partitioning=False)
            return "\n".join(scan.collect_schema())
    return _zip_opening(source)


def _keys(value: Any, depth: int = 3) -> list[Any]:
    """An object's keys, with those of the first record in each of its lists."""
    match value:
        case {"columns": list() as names, "data": list()}:  # a data frame
            return names
        case [first, *_]:
            return _keys(first, depth)
        case dict() if depth:
            lists = (inner for inner in value.values() if isinstance(inner, list))
            return [*value, *(key for inner in lists for key in _keys(inner, depth - 1))]
    return []


def _zip_opening(source: Source) -> str:
    """The names of an archive's members, and how a workbook's sheets begin."""
    if (archive := source.zip()) is None:
        return ""
    found = "\n".join(archive.namelist())
    with archive, unpacking(source.name), suppress(NotImplementedError, RuntimeError, ValueError):
        for name in sorted(filter(WORKBOOK_TEXT.fullmatch, archive.namelist()))[:SHEETS_LOOKED_AT]:
            with archive.open(name) as member:
                found += member.read(HEAD_BYTES).decode("latin-1")
    return found
