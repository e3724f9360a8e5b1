"""What every source's reader is built from, between the `Source` and the `Records` it returns.

A table's reader gets an `Export`, says where things are and calls `finish`. A log's reader walks
its `Node`s, fills in a `LogRow` for each output and calls `records_of`. Readers import what is
offered here.
"""

from requal_tui.runs.containers.source import Source
from requal_tui.runs.sources.common.export import (
    ID_DIGITS,
    INDEX,
    Export,
    LogRow,
    NamedGrade,
    digest,
    export_of,
    grading_digest,
    records_of,
    table_export,
)
from requal_tui.runs.sources.common.objects import (
    DAMAGED,
    Node,
    cell_nodes,
    conversation,
    each_object,
    finite,
    first_of,
    has_keys,
    joined,
    longest_exchange,
    nodes,
    only_value,
    records_in,
    single,
    sum_of,
)
from requal_tui.runs.table import Records, as_text, texts_of

__all__ = [
    "DAMAGED",
    "ID_DIGITS",
    "INDEX",
    "Export",
    "LogRow",
    "NamedGrade",
    "Node",
    "Records",
    "Source",
    "as_text",
    "cell_nodes",
    "conversation",
    "digest",
    "each_object",
    "export_of",
    "finite",
    "first_of",
    "grading_digest",
    "has_keys",
    "joined",
    "longest_exchange",
    "nodes",
    "only_value",
    "records_in",
    "records_of",
    "single",
    "sum_of",
    "table_export",
    "texts_of",
]
