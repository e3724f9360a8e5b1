"""What a harness's reader fills in, a row at a time."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from operator import attrgetter
from typing import Any

import polars as pl

from requal_tui.agents.messages import read_messages
from requal_tui.doubts import Doubt
from requal_tui.runs import limits
from requal_tui.runs.containers.source import Source
from requal_tui.runs.frame import CHECK, REASON, ROLES
from requal_tui.runs.layout import Records
from requal_tui.runs.messages import listed_calls
from requal_tui.runs.shape import flatten
from requal_tui.runs.sources.common.export import Export
from requal_tui.runs.sources.common.objects import texts_of
from requal_tui.runs.table import Table
from requal_tui.runs.unscored import ROUNDING

ID_DIGITS = 16
"""How much of a hash goes into an id."""
ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")
# `json.dumps` with options makes a new encoder for each value.
_sorted_json = json.JSONEncoder(sort_keys=True, check_circular=False).encode


@dataclass(slots=True)
class Row:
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
    validator_version: str | None = None
    untemplated: Any = None
    assertions: str | None = None
    checks: dict[str, float | None] = field(default_factory=dict)
    reasons: dict[str, Any] = field(default_factory=dict)
    """The grader's explanation of each check."""
    fields: dict[str, Any] = field(default_factory=dict)
    """What describes the item."""
    results: dict[str, Any] = field(default_factory=dict)
    """What describes the answer."""
    doubts: tuple[Doubt, ...] = ()
    """Each is said once for the file, with the number of rows that have it."""

    def read_calls(self, messages: Any) -> None:
        """Messages with a part that is not understood are kept, as that may hide a call."""
        found = read_messages(messages)
        self.tool_calls = listed_calls(found) or "[]"
        if found.unread:
            self.transcript = self.transcript or messages


def digest(value: Any) -> str:
    return hashlib.sha256(_sorted_json(value).encode()).hexdigest()[:ID_DIGITS]


def grading_digest(*parts: Any) -> str:
    """For the role `assertions`. A Python object's address is new in each run, so it is no part."""
    text = _sorted_json(parts)
    return digest(ADDRESS.sub("", text) if " at 0x" in text else text)


def records_of(
    rows: list[Row],
    source: Source,
    origins: Mapping[str, str],
    doubts: Iterable[Doubt] = (),
    *,
    scores_in: str = "scores",
    no_axes: Iterable[str] = (),
    lower: Mapping[str, bool] = {},
    model_graded: bool = False,
    task: str | None = None,
) -> Records:
    """`origins` names the roles that the tool can record, and has one entry for all `checks`.

    `scores_in` is the group of fields that hold raw scores. `lower` says, by check, whether lower
    is better.
    """
    places = pl.Series(dtype=pl.Int64).clear(len(rows))
    export = Export(Table({}, places, source.name, "json", doubts=tuple(doubts)))
    for role in filter(origins.__contains__, ROLES):
        if (texts := _role(role, rows, origins)) is not None:
            export.put(role, texts, origins[role])
    results = flatten([row.results for row in rows], source.name)
    export.fields = flatten([row.fields for row in rows], source.name) | results
    export.results = {*results, *no_axes}
    names = [*dict.fromkeys(name for row in rows for name in row.checks)]
    if len(names) > limits.MAX_KEYS:
        raise limits.too_many_checks(source.name)
    for name, title in zip(names, texts_of(names), strict=True):
        scores = pl.Series([row.checks.get(name) for row in rows], dtype=pl.Float64)
        reasons = texts_of([row.reasons.get(name) or None for row in rows])
        if _is_on_scale(scores):
            export.put(CHECK + title, scores.cast(pl.String), origins["checks"], lower.get(name))
            export.put(REASON + title, reasons, "")
        else:  # the builder's doubt names the field that an option can read instead
            export.grade(title, f"{scores_in}.{title}", scores.cast(pl.String), reasons)
    for doubt, count in Counter(doubt for row in rows for doubt in row.doubts).items():
        export.note(doubt, count)
    return replace(export.records(model_graded=model_graded), task=task)


def _role(role: str, rows: list[Row], origins: Mapping[str, str]) -> pl.Series | None:
    """None if the rows say nothing of the role."""
    values = list(map(attrgetter(role), rows))
    usual = 1 if role in ("attempt", "repeat") else None
    # A tool that records refusals records errors too, even when it had none.
    if values.count(usual) == len(values) and not (role == "error" and "refused" in origins):
        return None
    if ROLES[role] == pl.String or role == "timestamp":
        return texts_of(values)
    column = pl.Series(values, dtype=pl.Boolean if role == "refused" else pl.Float64)
    return column.cast(pl.String) if role != "score" or _is_on_scale(column) else None


def _is_on_scale(scores: pl.Series) -> bool:
    return scores.is_between(-ROUNDING, 1 + ROUNDING).all()
