"""What each reader fills in, a row at a time, and the run that is made of it."""

import hashlib
import json
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from operator import attrgetter
from types import NoneType
from typing import Any

import polars as pl

from requal_tui.doubts import Doubt, resolved
from requal_tui.errors import BadInputError
from requal_tui.runs import limits
from requal_tui.runs.containers.source import Source
from requal_tui.runs.frame import CHECK, FIELD, REASON, ROLES, Run
from requal_tui.runs.messages import tool_calls
from requal_tui.runs.shape import Shape, spell, strings
from requal_tui.runs.unscored import ROUNDING, off_scale
from requal_tui.runs.values.cells import UnreadableError, tags_or_labels
from requal_tui.text import counted, listed

ID_DIGITS = 16
"""How much of a hash goes into an id."""
PROSE = r"(?s)[?!。？！\n]|.{41}|(\S+\s+){5}\S"
"""A sentence, and so no label."""
ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")
# `json.dumps` with options makes a new encoder for each value.
_sorted_json = json.JSONEncoder(sort_keys=True, check_circular=False).encode
_readable_json = json.JSONEncoder(ensure_ascii=False, default=str, skipkeys=True).encode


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
    transcript: list[dict[str, Any]] | None = None
    reason: str | None = None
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


def digest(value: Any) -> str:
    return hashlib.sha256(_sorted_json(value).encode()).hexdigest()[:ID_DIGITS]


def grading_digest(*parts: Any) -> str:
    """For the role `assertions`. A Python object's address is new in each run, so it is no part."""
    text = _sorted_json(parts)
    return digest(ADDRESS.sub("", text) if " at 0x" in text else text)


def counted_in(source: Source, count: int, noun: str) -> str:
    """A doubt's place. The count goes here, so that its cause reads the same in every file."""
    return f"{source.name} ({counted(count, noun)})"


def read_as(format_name: str) -> Doubt:
    """For the files that format 1 took for home-made ones."""
    return resolved("export", f"read as results from {format_name}", rereads=True)


def build_run(
    rows: list[Row],
    source: Source,
    format_name: str,
    origins: Mapping[str, str],
    doubts: Iterable[Doubt],
    *,
    scores_in: str = "scores",
    inputs_in: str | None = None,
    no_axes: Iterable[str] = (),
    lower: Mapping[str, bool] | None = None,
    model_graded: bool = False,
) -> Run:
    """`origins` may name roles that turn out to be absent, and has one entry for all `checks`.

    `scores_in` and `inputs_in` are the groups of fields that hold raw scores and parts of the
    input. `lower` says, by check, whether lower is better.
    """
    if not rows:
        raise BadInputError(f"{source.name}: a {format_name} file with no results in it")
    roles = [column for role in ROLES if (column := _role(role, rows, source)) is not None]
    fields = _fields([row.fields for row in rows], source)
    results = _fields([row.results for row in rows], source)
    checks, doubts = [], list(doubts)
    for column in _checks(rows, source):
        if within_unit(column):
            checks.append(column.clip(0, 1))
        else:
            path = f"{scores_in}.{column.name.removeprefix(CHECK)}"
            results.setdefault(FIELD + path, column.cast(pl.String).alias(FIELD + path))
            doubts.append(off_scale(path))
    frame = pl.DataFrame([*roles, *checks, *_reasons(rows, checks), *(fields | results).values()])
    models = list({row.model for row in rows})
    declared = {name: low for name, low in (lower or {}).items() if CHECK + name in frame}
    if turned := [name for name, low in declared.items() if low]:
        doubts.append(resolved("direction", f"lower is better for {listed(turned)}", rereads=True))
    unpicked = prose_fields(fields, inputs_in) | (
        {FIELD + path for path in no_axes} & fields.keys()
    )
    return Run(
        frame,
        source.name,
        format_name,
        model=models[0] if len(models) == 1 else None,
        origins={column.name: origins[column.name] for column in roles}
        | {column.name: origins["checks"] for column in checks},
        doubts=tuple(doubt.at(source.name) for doubt in doubts),
        declared_lower={CHECK + name: low for name, low in declared.items()},
        result_fields=frozenset(results) | unpicked,
        model_graded=model_graded,
    )


def prose_fields(fields: Mapping[str, pl.Series], group: str | None) -> set[str]:
    """The group's fields that are text of the input. Where just one varies, it is the question."""
    parts = {
        name: column.list.join(" ") if column.dtype == pl.List else column
        for name, column in fields.items()
        if group and name.startswith(f"{FIELD}{group}.")
    }
    varying = {name for name, texts in parts.items() if texts.n_unique() > 1}
    if len(varying) == 1:
        return varying
    return {name for name in varying if parts[name].str.contains(PROSE).any()}


def _role(role: str, rows: list[Row], source: Source) -> pl.Series | None:
    """None if the file does not record the role."""
    if role not in Row.__slots__:
        return None
    values = list(map(attrgetter(role), rows))
    if role in ("attempt", "repeat"):
        numbers = pl.Series(role, values, pl.Float64).clip(0, 2**31).cast(pl.Int64)
        return None if (numbers == 1).all() else numbers
    # A file that records refusals records errors too, even when it had none.
    recorded = role == "error" and any(row.refused is not None for row in rows)
    if not recorded and values.count(None) == len(values):
        return None
    if role == "timestamp":
        moments = values[:1] if values.count(values[0]) == len(values) else values
        column = pl.Series(role, [_moment(value) for value in moments], ROLES[role])
        return column if moments is values else column.new_from_index(0, len(values))
    if role == "tool_calls":
        return _tool_calls(values, source).alias(role)
    if ROLES[role] == pl.String:
        return _texts(values).alias(role)
    column = pl.Series(role, values, ROLES[role])
    if role == "score":
        return column.clip(0, 1) if within_unit(column) else None
    return column.fill_null(False) if role == "refused" else column


def _tool_calls(values: list[Any], source: Source) -> pl.Series:
    try:
        return tool_calls(_texts([calls or None for calls in values]))
    except UnreadableError as error:
        raise BadInputError(
            f"{source.name}, record {error.row + 1}: a tool call has no name"
        ) from None


def _texts(values: list[Any]) -> pl.Series:
    kinds = {*map(type, values)} - {NoneType}
    if kinds <= {str}:
        return strings(values)
    return strings([*map(spell if kinds <= {int, float} else as_text, values)])


def as_text(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    return _readable_json(value) if isinstance(value, (dict, list)) else spell(value)


def _moment(value: Any) -> datetime | None:
    """An ISO date or seconds since 1970. Nothing needs a time, so an unreadable one is none."""
    with suppress(ValueError, OverflowError, OSError, TypeError):
        if not isinstance(value, str):
            return datetime.fromtimestamp(value, UTC)
        moment = datetime.fromisoformat(value)
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    return None


def within_unit(scores: pl.Series) -> bool:
    return scores.is_between(-ROUNDING, 1 + ROUNDING).all()


def _checks(rows: list[Row], source: Source) -> list[pl.Series]:
    names = list(dict.fromkeys(name for row in rows for name in row.checks))
    if len(names) > limits.MAX_KEYS:
        raise limits.too_many_checks(source.name)
    return [
        pl.Series(CHECK + title, [row.checks.get(name) for row in rows], pl.Float64)
        for name, title in zip(names, strings([*names]), strict=True)
    ]


def _reasons(rows: list[Row], checks: list[pl.Series]) -> list[pl.Series]:
    columns = (
        _texts([row.reasons.get(name) or None for row in rows]).alias(REASON + name)
        for name in (check.name.removeprefix(CHECK) for check in checks)
    )
    return [column for column in columns if column.count()]


def _fields(records: list[dict[str, Any]], source: Source) -> dict[str, pl.Series]:
    shape = Shape(source.name)
    columns = shape.columns(records)
    crowded = tuple(f"{parent}." for parent in shape.crowded)
    return {
        FIELD + path: tags_or_labels(texts, comma_is_decimal=False).alias(FIELD + path)
        for path, texts in columns.items()
        if texts.count() and not f"{path}.".startswith(crowded)
    }
