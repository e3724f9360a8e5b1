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
    """The names in lower case: JSON's a name to a line, and a table's amid its opening text."""
    names = _opening(source).lower()
    heading = names[:HEADING_CHARS].partition("\n")[0]
    return f"{names}\n{heading.replace(' ', '_')}"


def first_object(source: Source) -> dict[str, Any]:
    """The first line of JSON Lines, the first member of an array, or the document; else empty."""
    match source.first_record or source.json_document:
        case [dict() as first, *_] | (dict() as first):
            return first
    return {}


def _opening(source: Source) -> str:
    match {} if PROMPTFOO.match(source.head) else first_object(source):
        case {"columns": list() as names, "data": list()}:  # a data frame, as a split or a table
            return "\n".join(map(str, names))
        case {"schema": dict(), "data": [dict() as first, *_]} | first if first:
            return "\n".join(first)
    if source.is_text:
        return source.head.replace(b"\0", b"").decode("latin-1")
    # A damaged file is left to its container's reader, which says what is wrong with it.
    with suppress(BadInputError, OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException):
        if source.head.startswith(b"PAR1"):
            scan = pl.scan_parquet(source.seekable(), glob=False, hive_partitioning=False)
            return "\n".join(scan.collect_schema())
    return _zip_opening(source)


def _zip_opening(source: Source) -> str:
    """The names of an archive's members, and how a workbook's sheets begin."""
    if (archive := source.zip()) is None:
        return ""
    found = "\n".join([*archive.namelist(), ""])
    with archive, unpacking(source.name), suppress(NotImplementedError, RuntimeError, ValueError):
        for name in sorted(filter(WORKBOOK_TEXT.fullmatch, archive.namelist()))[:SHEETS_LOOKED_AT]:
            with archive.open(name) as member:
                found += member.read(HEAD_BYTES).decode("latin-1")
    return found
