"""Limits on an input's size, each far above real use, and the errors for passing them."""

from pathlib import Path

from requal_tui.errors import BadInputError, ReadingError, typed
from requal_tui.literals import MAX_NESTING as MAX_NESTING

MIB = 1 << 20

MAX_RECORD_BYTES = 64 * MIB
"""One line of JSONL or one row of CSV."""
MAX_DOCUMENT_BYTES = 2048 * MIB
"""A JSON document, which has to be parsed whole."""
MAX_UNPACKED_BYTES = 16_384 * MIB
"""What a .gz, .zst or zip file may unpack to."""
MAX_PACKING_RATIO = 1000
"""How many times its own size a file may unpack to, once past `ALWAYS_UNPACKED_BYTES`."""
ALWAYS_UNPACKED_BYTES = 256 * MIB
MAX_FIELDS = 2000
MAX_KEYS = 256
"""Different keys of one nested object. With more, it is a table of data and not fields."""
MAX_CELLS = 20_000_000
"""In a workbook's sheets, each counted from A1 to its last row and column."""
MAX_UNNAMED_ITEMS = 10_000_000
"""The total that a list of failures may state."""
MAX_FILES = 10_000
MAX_PATTERN_REPEATS = 100_000
"""Nested counts multiply, and an engine writes out every copy before any time limit applies."""
PATTERN_SECONDS = 2.0
"""How long a pattern may take over one value."""


def size(count: float) -> str:
    """Return a number of bytes as it is shown."""
    return f"{count / MIB:,.0f} MiB"


def unpacked_limit(archive: Path) -> int:
    """Return how many bytes a file may unpack to."""
    by_ratio = MAX_PACKING_RATIO * archive.stat().st_size
    return min(MAX_UNPACKED_BYTES, max(ALWAYS_UNPACKED_BYTES, by_ratio))


def check_unpacked(place: str, count: int, limit: float) -> None:
    """Raise BadInputError if a file has unpacked to more bytes than its limit."""
    if count > limit:
        raise BadInputError(
            f"{place}: unpacks to more than {size(limit)}, the limit for an archive of its size"
        )


def too_deep(place: str) -> BadInputError:
    """Return the error for passing the limit on nesting."""
    return BadInputError(f"{place}: nested more than {MAX_NESTING} levels deep, which is the limit")


def too_long(place: str) -> BadInputError:
    """Return the error for passing the limit on a record's length."""
    return BadInputError(
        f"{place}: a record is longer than {size(MAX_RECORD_BYTES)}, which is the limit"
    )


def too_many_checks(place: str) -> BadInputError:
    """Return the error for passing the limit on checks."""
    return BadInputError(f"{place}: more than {MAX_KEYS} different checks, which is the limit")


def too_wide(place: str) -> BadInputError:
    """Return the error for passing the limit on fields."""
    return ReadingError(
        f"{place}: more than {MAX_FIELDS:,} different fields, which is the limit; if "
        "the records are further in, name them " + typed("with --records PATH", "as “records”")
    )
