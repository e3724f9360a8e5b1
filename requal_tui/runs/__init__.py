"""Reads any run, from files or from memory, into the one frame shape of `frame.Run`.

A run takes one path, in `load`:

1. `files/selection` gives one model's `Records` in each file. `sources/` reads a tool's file, and
   `containers/` any other, into a `Table` of text. `rows/` leaves out totals and settings.
2. `roles/settle` gives the `Layout`: the column of each role, by options, the incumbent, the tool
   and the names in `spellings`, in that order.
3. `roles/build` converts those columns with `values/`, and `files/combine` joins the files.

`stream_records` does the same for a batch of a log at a time.

Other folders import what is offered here, and the vocabulary of `frame`, `spellings`,
`privacy`, `steps`, `matching`, `roles.hints`, `rows.exported` and `values.cells`.
"""

from requal_tui.runs.containers.formats import tables
from requal_tui.runs.containers.source import Source
from requal_tui.runs.files.combine import COUNTERS, completed
from requal_tui.runs.files.locations import (
    InMemory,
    guard_runs,
    named_files,
    relative_location,
    run_files,
    skipped_files,
    sources_of,
    split_location,
    stamps,
    unchanged_while_read,
)
from requal_tui.runs.files.selection import SeveralModelsError, choose
from requal_tui.runs.load import (
    Batch,
    Survey,
    models_in,
    read_items,
    read_reply,
    read_run,
    stream_records,
    survey,
    table_and_roles,
    with_role,
)
from requal_tui.runs.roles.assign import are_row_numbers
from requal_tui.runs.roles.hints import MappingError, nothing_to_score, why_unscored
from requal_tui.runs.roles.plausibility import kind_doubts
from requal_tui.runs.table import Table, column_of, concat, filled, strings
from requal_tui.runs.values.cells import DIGEST_OF, timestamps
from requal_tui.runs.values.conditions import (
    grades_in,
    numbers_in,
    ruled_columns,
    tested_fields,
    within_items,
)

__all__ = [
    "COUNTERS",
    "DIGEST_OF",
    "Batch",
    "InMemory",
    "MappingError",
    "SeveralModelsError",
    "Source",
    "Survey",
    "Table",
    "are_row_numbers",
    "choose",
    "column_of",
    "completed",
    "concat",
    "filled",
    "grades_in",
    "guard_runs",
    "kind_doubts",
    "models_in",
    "named_files",
    "nothing_to_score",
    "numbers_in",
    "read_items",
    "read_reply",
    "read_run",
    "relative_location",
    "ruled_columns",
    "run_files",
    "skipped_files",
    "sources_of",
    "split_location",
    "stamps",
    "stream_records",
    "strings",
    "survey",
    "table_and_roles",
    "tables",
    "tested_fields",
    "timestamps",
    "unchanged_while_read",
    "why_unscored",
    "with_role",
    "within_items",
]
