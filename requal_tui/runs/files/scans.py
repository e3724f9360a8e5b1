"""Finds whose each row of a large file is once, however many of its models are then read.

Each model's rows are still parsed apart, so that no other model's can affect a column's type.
"""

from collections.abc import Callable

from requal_tui.config.reading import Reading
from requal_tui.runs.containers.source import Source
from requal_tui.runs.files.locations import stamps
from requal_tui.runs.rows.models import Labels

SMALLEST_BYTES = 1 << 20
"""A smaller file is quick to scan, and could be rewritten within one tick of the file clock."""

_last: list[tuple[object, Labels]] = []


def remembered(source: Source, reading: Reading, scan: Callable[[], Labels]) -> Labels:
    """What `scan` gives, unless it has just given it for this file as it now is."""
    written = stamps(str(source.path.absolute())) if type(source) is Source else []
    if len(written) != 1 or written[0][-1] < SMALLEST_BYTES:
        return scan()
    key = (written, source.name, source.sheet, reading)
    for known, labels in _last[:]:
        if known == key:
            return labels
    labels = scan()
    _last[:] = [(key, labels)]
    return labels
