"""A row for each output, which a log's reader fills in, and the `Records` of those rows."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from operator import attrgetter
from typing import Any

import polars as pl
from msgspec import Struct

from requal_tui.agents.messages import read_messages
from requal_tui.doubts import Doubt
from requal_tui.literals import json_writer
from requal_tui.runs.containers.source import Source
from requal_tui.runs.frame import CHECK, ROLES
from requal_tui.runs.shape import flatten
from requal_tui.runs.sources.common.export import Export, is_on_scale
from requal_tui.runs.sources.common.objects import (
    texts_of,
)
from requal_tui.runs.steps import listed_calls
from requal_tui.runs.table import Records, Table, blanks

ID_DIGITS = 16
"""How much of a hash goes into an id."""
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")
_sorted_json = json_writer(sort_keys=True, ensure_ascii=True)


class LogRow(Struct, gc=False):
    """The frame's roles, holding the file's own JSON values."""

    id: str
    input: Any = None
    output: Any = None
    expected: Any = None
    score: float | None = None
    error: str | None = None
    refused: bool = False
    tool_calls: str | None = None
    transcript: Any = None
    reason: Any = None
    attempt: int = 1
    repeat: float = 1
    cluster: str | None = None
    latency_ms: float | None = None
    input_tokens: float | None = None
    cached_tokens: float | None = None
    output_tokens: float | None = None
    reasoning_tokens: float | None = None
    cost: float | None = None
    model: str | None = None
    timestamp: Any = None
    untemplated: Any = None
    assertions: str | None = None
    checks: dict[str, float | None] = {}
    reasons: dict[str, Any] = {}
    """The grader's explanation of each check."""
    fields: dict[str, Any] = {}
    """What describes the item."""
    results: dict[str, Any] = {}
    """What describes the answer."""
    doubts: tuple[Doubt, ...] = ()
    """Each is said once for the file, with the number of rows that have it."""

    def read_calls(self, messages: Any) -> None:
        """Set the calls. Messages with a part that is not understood are kept: it may hide one."""
        found = read_messages(messages)
        self.tool_calls = listed_calls(found) or "[]"
        if found.unread:
            self.transcript = self.transcript or messages


def digest(value: Any) -> str:
    """Return a short hash of a JSON value, whatever the order of its keys."""
    return hashlib.sha256(_sorted_json(value).encode()).hexdigest()[:ID_DIGITS]


def grading_digest(*parts: Any) -> str:
    """Return a digest for the role `assertions`, without objects' addresses, which always vary."""
    return digest(_ADDRESS.sub("", _sorted_json(parts)))


def records_of(
    rows: list[LogRow],
    source: Source,
    origins: Mapping[str, str],
    doubts: Iterable[Doubt] = (),
    shared: Mapping[str, Any] = {},
    scores_in: str = "scores",
    lower: Mapping[str, bool] = {},
    **about: Any,
) -> Records:
    """Return the records of these rows.

    `origins` names the roles that the tool can record, and has one entry for all `checks`.
    `shared` has the roles that are the same in every row. `scores_in` is the group of fields that
    hold raw scores. `lower` says, by check, whether lower is better. `about` is the rest of the
    `Records`.
    """
    name = source.name
    export = Export(Table({}, blanks(len(rows)).cast(pl.Int64), name, "json", doubts=tuple(doubts)))
    results = flatten([row.results for row in rows], name)
    export.fields = flatten([row.fields for row in rows], name) | results
    export.results = set(results)
    for role in filter(origins.__contains__, ROLES):
        if role in shared:
            texts = texts_of([shared[role]]).new_from_index(0, len(rows))
        else:
            texts = texts_of([*map(attrgetter(role), rows)])
        is_first = role in ("attempt", "repeat") and (texts == "1").all()
        # A tool that records refusals records errors too, even when it had none.
        is_recorded = texts.count() or (role == "error" and "refused" in origins)
        if is_recorded and not is_first and (role != "score" or is_on_scale(texts)):
            export.put(role, texts, origins[role])
    for path, scores in flatten([{"checks": row.checks} for row in rows], name).items():
        check = path.removeprefix(CHECK)
        reasons = texts_of([row.reasons.get(check) or None for row in rows])
        field = f"{scores_in}.{check}"
        export.score(check, field, scores, reasons, origins["checks"], lower.get(check))
    for doubt, count in Counter(doubt for row in rows for doubt in row.doubts).items():
        export.note(doubt, count)
    return export.records(**about)
