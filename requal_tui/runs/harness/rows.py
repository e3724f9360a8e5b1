"""What each reader fills in, a row at a time, and the run that is made of it."""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

import polars as pl

from requal_tui.errors import BadInputError
from requal_tui.runs import limits
from requal_tui.runs.frame import CHECK, FIELD, ROLES, Run
from requal_tui.runs.source import Source
from requal_tui.text import listed

ID_DIGITS = 16
"""How much of a hash goes into an id."""
ROUNDING = 1e-6
"""How far past 0 or 1 a score, such as a cosine, may land by rounding alone."""


@dataclass(slots=True)
class Row:
    """The frame's roles, holding the file's own JSON values."""

    id: str
    input: Any = None
    output: Any = None
    expected: Any = None
    score: float | None = None
    error: str | None = None
    refused: bool | None = None
    tool_calls: list[dict[str, Any]] | None = None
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
    checks: dict[str, float | None] = field(default_factory=dict)
    fields: dict[str, Any] = field(default_factory=dict)
    """What describes the item."""
    results: dict[str, Any] = field(default_factory=dict)
    """What describes the answer."""


def build_run(
    rows: list[Row],
    source: Source,
    format_name: str,
    origins: Mapping[str, str],
    notes: Iterable[str],
    *,
    positional_ids: bool = False,
) -> Run:
    """`origins` may name roles that turn out to be absent, and has one entry for all `checks`."""
    if not rows:
        raise BadInputError(f"{source.name}: a {format_name} file with no results in it")
    roles = [column for role in ROLES if (column := _role(role, rows)) is not None]
    checks, unscaled = _checks(rows, source)
    fields = _fields([row.fields for row in rows], source)
    results = [
        column
        for column in _fields([row.results for row in rows], source)
        if column.name not in {other.name for other in fields}
    ]
    frame = pl.DataFrame([*roles, *checks, *fields, *results])
    if unscaled:
        scale_note = (
            f"Not requirements, as they have values outside 0 to 1: {listed(unscaled)}. "
            "They are kept as fields, which --pass-when can test."
        )
        notes = [*notes, scale_note]
    models = list({row.model for row in rows})
    return Run(
        frame,
        source.name,
        format_name,
        model=models[0] if len(models) == 1 else None,
        origins={column.name: origins[column.name] for column in roles}
        | {column.name: origins["checks"] for column in checks},
        notes=tuple(notes),
        positional_ids=positional_ids,
        result_fields=frozenset(column.name for column in results),
    )


def _role(role: str, rows: list[Row]) -> pl.Series | None:
    """None if the file does not record the role."""
    if role not in Row.__slots__:
        return None
    values = [getattr(row, role) for row in rows]
    if role in ("attempt", "repeat"):
        numbers = pl.Series(role, values, pl.Float64).clip(0, 2**31).cast(pl.Int64)
        return None if (numbers == 1).all() else numbers
    # These files record errors whether or not there were any.
    recorded = role == "error" and any(row.refused is not None for row in rows)
    if not recorded and all(value is None for value in values):
        return None
    if role == "timestamp":
        return pl.Series(role, [_moment(value) for value in values], ROLES[role])
    if role == "tool_calls":
        values = [_calls(calls) for calls in values]
    if ROLES[role] == pl.String:
        values = [_text(value) for value in values]
    column = pl.Series(role, values, ROLES[role])
    return column.fill_null(False) if role == "refused" else column


def _moment(value: Any) -> datetime | None:
    with suppress(ValueError, OverflowError, OSError, TypeError):
        if not isinstance(value, str):
            return datetime.fromtimestamp(value, UTC)
        moment = datetime.fromisoformat(value)
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    return None


def _checks(rows: list[Row], source: Source) -> tuple[list[pl.Series], list[str]]:
    """The checks' columns, and the names of those that are on some other scale."""
    columns, unscaled = [], []
    for name in _names([row.checks for row in rows], source):
        column = pl.Series(_text(CHECK + name), [row.checks.get(name) for row in rows], pl.Float64)
        if not column.is_between(-ROUNDING, 1 + ROUNDING).all():
            unscaled.append(name)
        elif column.count():
            columns.append(column.clip(0, 1))
    return columns, unscaled


def _names(records: list[dict[str, Any]], source: Source) -> list[str]:
    names = list(dict.fromkeys(name for record in records for name in record))
    if len(names) > limits.MAX_FIELDS:
        raise limits.too_wide(source.name)
    return names


def _fields(records: list[dict[str, Any]], source: Source) -> list[pl.Series]:
    flat = [dict(_flat(record, "")) for record in records]
    columns = []
    for name in _names(flat, source):
        values = [record.get(name) for record in flat]
        if all(
            v is None or (isinstance(v, list) and all(isinstance(t, str) for t in v))
            for v in values
        ):
            column = pl.Series(
                [[_text(t) for t in v] if v else None for v in values], dtype=pl.List(pl.String)
            )
        else:
            column = pl.Series([_text(v) or None for v in values], dtype=pl.String)
        if column.count():
            columns.append(column.alias(_text(FIELD + name)))
    return columns


def _flat(record: dict[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{key}.")
        elif value is not None:
            yield prefix + key, value


def _text(value: Any) -> Any:
    if value is None:
        return None
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text.encode(errors="replace").decode()


def _calls(calls: Any) -> Any:
    return calls or None
