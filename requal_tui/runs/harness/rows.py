"""What each reader fills in, a row at a time, and the run that is made of it."""

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

import polars as pl

from requal_tui.errors import BadInputError
from requal_tui.runs import limits
from requal_tui.runs.calls import tool_calls
from requal_tui.runs.frame import CHECK, FIELD, ROLES, Run
from requal_tui.runs.shape import Shape, spell, strings
from requal_tui.runs.source import Source
from requal_tui.runs.values import UnreadableError, tags_or_labels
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
    roles = [column for role in ROLES if (column := _role(role, rows, source)) is not None]
    checks, check_notes = _checks(rows, source)
    fields = _fields([row.fields for row in rows], source)
    results = _fields([row.results for row in rows], source)
    frame = pl.DataFrame([*roles, *checks, *(fields | results).values()])
    models = list({row.model for row in rows})
    return Run(
        frame,
        source.name,
        format_name,
        model=models[0] if len(models) == 1 else None,
        origins={column.name: origins[column.name] for column in roles}
        | {column.name: origins["checks"] for column in checks},
        notes=(*notes, *check_notes),
        positional_ids=positional_ids,
        result_fields=frozenset(results),
    )


def _role(role: str, rows: list[Row], source: Source) -> pl.Series | None:
    """None if the file does not record the role."""
    if role not in Row.__slots__:
        return None
    values = [getattr(row, role) for row in rows]
    if role in ("attempt", "repeat"):
        numbers = pl.Series(role, values, pl.Float64).clip(0, 2**31).cast(pl.Int64)
        return None if (numbers == 1).all() else numbers
    # A file that records refusals records errors too, even when it had none.
    recorded = role == "error" and any(row.refused is not None for row in rows)
    if not recorded and all(value is None for value in values):
        return None
    if role == "timestamp":
        return pl.Series(role, [_moment(value) for value in values], ROLES[role])
    if role == "tool_calls":
        return _tool_calls(values, source).alias(role)
    if ROLES[role] == pl.String:
        return strings([_text(value) for value in values]).alias(role)
    column = pl.Series(role, values, ROLES[role])
    if role == "score":
        return column.clip(0, 1) if _within_unit(column) else None
    return column.fill_null(False) if role == "refused" else column


def _tool_calls(values: list[Any], source: Source) -> pl.Series:
    try:
        return tool_calls(strings([_text(calls or None) for calls in values]))
    except UnreadableError as error:
        raise BadInputError(
            f"{source.name}, record {error.row + 1}: a tool call has no name"
        ) from None


def _text(value: Any) -> str | None:
    return json.dumps(value, ensure_ascii=False) if isinstance(value, dict | list) else spell(value)


def _moment(value: Any) -> datetime | None:
    """An ISO date or seconds since 1970. Nothing needs a time, so an unreadable one is none."""
    with suppress(ValueError, OverflowError, OSError, TypeError):
        if not isinstance(value, str):
            return datetime.fromtimestamp(value, UTC)
        moment = datetime.fromisoformat(value)
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    return None


def _within_unit(scores: pl.Series) -> bool:
    return scores.is_between(-ROUNDING, 1 + ROUNDING).all()


def _checks(rows: list[Row], source: Source) -> tuple[list[pl.Series], list[str]]:
    """The checks' columns, and notes on those that cannot have one."""
    names = list(dict.fromkeys(name for row in rows for name in row.checks))
    if len(names) > limits.MAX_KEYS:
        raise limits.too_many_checks(source.name)
    columns, unscaled, empty = [], [], []
    for name, title in zip(names, strings([*names]), strict=True):
        column = pl.Series(CHECK + title, [row.checks.get(name) for row in rows], pl.Float64)
        if not _within_unit(column):
            unscaled.append(title)
        elif column.count():
            columns.append(column.clip(0, 1))
        else:
            empty.append(title)
    notes = []
    if unscaled:
        notes.append(
            f"Not requirements, as they have values outside 0 to 1: {listed(unscaled)}. "
            "They stay as fields, for --pass-when or for --column score=FIELD with --score-range."
        )
    if empty:
        notes.append(f"No item has a result for {listed(empty)}; see whether its grader failed.")
    return columns, notes


def _fields(records: list[dict[str, Any]], source: Source) -> dict[str, pl.Series]:
    shape = Shape(source.name)
    columns = shape.columns(records)
    crowded = tuple(f"{parent}." for parent in shape.crowded)
    return {
        FIELD + path: tags_or_labels(texts, comma_is_decimal=False).alias(FIELD + path)
        for path, texts in columns.items()
        if texts.count() and not f"{path}.".startswith(crowded)
    }
