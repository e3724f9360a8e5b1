"""Digests of items and results, over their meaning. No text of theirs can be read back."""

import base64
import json
import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from hashlib import blake2b, sha256

import numpy as np
import polars as pl

from requal_tui.compare.baseline import Baseline
from requal_tui.compare.outcomes import Outcomes
from requal_tui.compare.scoring import RESULT
from requal_tui.compare.weights import mix_axes
from requal_tui.runs.fields import spelling
from requal_tui.runs.frame import CHECK, FIELD, Run

ANSWER = ("output", "tool_calls", "error", "attempt", "latency_ms", "cost")
USAGE = ("input_tokens", "cached_tokens", "output_tokens", "reasoning_tokens")
GRADE = ("score", "refused", "validator_version")
JSON_TEXT = ("input", "expected", "output", "tool_calls")
COLUMNS = {"key": "<u8", "labels": "<u4", "results": "<u4"}
UNSCORED, FULL_MARKS = 255, 200


def pack(values: np.ndarray) -> str:
    return base64.b64encode(zlib.compress(values.tobytes())).decode()


def unpack(packed: str, dtype: str) -> pl.Series:
    return pl.Series(np.frombuffer(zlib.decompress(base64.b64decode(packed)), dtype))


def _hashes(texts: Iterable[str], size: int) -> pl.Series:
    # polars' own hash may change between its versions, and these are stored.
    joined = b"".join(blake2b(text.encode(), digest_size=size).digest() for text in texts)
    return pl.Series(np.frombuffer(joined, f"<u{size}"))


def item_keys(ids: pl.Series) -> pl.Series:
    return _hashes(ids, 8).alias("key")


def _sorted_json(text: str) -> str:
    try:
        return json.dumps(json.loads(text), sort_keys=True, separators=(",", ":"))
    except (ValueError, RecursionError):
        return text


def _canonical(column: pl.Series) -> pl.Series:
    """Text that is the same however a file spelled the value; null for what says nothing."""
    if column.name == "attempt":
        column = column.replace(1, None)
    if column.dtype == pl.Boolean:
        column = column.cast(pl.Int64).replace(0, None)
    if isinstance(column.dtype, pl.List):
        column = column.list.sort().list.join("\x1d")
    if column.dtype.is_float():
        column = (column * 1e9).round().cast(pl.Int128, strict=False)
    column = column.cast(pl.String).str.replace_all("\r\n", "\n", literal=True)
    if column.name in JSON_TEXT:
        documents = column.filter(column.str.contains(r"^\s*[\[{]")).unique()
        column = column.replace(documents, pl.Series(map(_sorted_json, documents), dtype=pl.String))
    return column.replace("", None)


def _lines(frame: pl.DataFrame, columns: Iterable[str]) -> pl.Series:
    """A row's values as one text. An absent column and a blank value read the same."""
    named = sorted({spelling(c): c for c in columns if c in frame}.items())
    values = pl.DataFrame([frame["id"], *(_canonical(frame[column]) for _, column in named)])
    parts = [pl.lit(""), *(f"{name}=" + pl.nth(i) for i, (name, _) in enumerate(named, 1))]
    line = pl.concat_str(parts, separator="\x1f", ignore_nulls=True)
    return values.with_columns(line.alias("line"))["line"]


def _per_item(run: Run, ids: pl.Series, columns: Iterable[str]) -> pl.Series:
    rows = run.frame.select("id", line=_lines(run.frame, columns))
    if not rows["id"].equals(ids):
        texts = rows.group_by("id").agg(pl.col("line").sort().str.join("\x1e"))
        rows = ids.to_frame().join(texts, on="id", how="left", maintain_order="left")
    return rows["line"].fill_null("\x00")


def result_texts(run: Run, ids: pl.Series, *, graded: bool = True) -> pl.Series:
    """What a run holds for each id, in any row order. Ungraded, without the verdicts on it."""
    grades = [*GRADE, *(CHECK + check for check in run.checks)] if graded else []
    return _per_item(run, ids, [*ANSWER, *USAGE, *grades])


def total(keys: pl.Series, texts: pl.Series) -> str:
    table = pl.DataFrame({"key": keys, "hash": _hashes(texts, 8)}).sort("key", "hash")
    return sha256(table.to_numpy().astype("<u8").tobytes(order="C")).hexdigest()


def label_columns(baseline: Baseline) -> list[str]:
    """The item columns that can bear on a verdict."""
    columns, axes = baseline.items.columns, list(baseline.slicing.axes)
    for mix in baseline.settings.mixes.values():
        axes += mix_axes(mix, baseline.slicing.axes, columns)
    used = {facet.column for axis in axes for facet in axis.facets}
    used.update(*(requirement.item_columns(columns) for requirement in baseline.rubric.declared))
    used |= {"input", "expected", "cluster", "split"}
    return sorted(used & set(columns) - {"id"})


@dataclass(frozen=True, slots=True)
class Snapshot:
    """The items, their labels and the incumbent's results: `key`, `labels` and `results`."""

    table: pl.DataFrame
    fields: tuple[str, ...]

    def encode(self) -> dict[str, object]:
        ordered = self.table.sort("key")
        packed = {name: pack(ordered[name].to_numpy().astype(t)) for name, t in COLUMNS.items()}
        return {"count": ordered.height, "fields": list(self.fields), **packed}

    def same_as(self, other: "Snapshot") -> bool:
        return self.fields == other.fields and self.table.sort("key").equals(
            other.table.sort("key")
        )


def decode_snapshot(stored: Mapping[str, str]) -> Snapshot:
    table = pl.DataFrame({name: unpack(stored[name], dtype) for name, dtype in COLUMNS.items()})
    return Snapshot(table, tuple(stored["fields"]))


def take_snapshot(baseline: Baseline) -> Snapshot:
    """In the order of the item table."""
    ids, columns = baseline.items["id"], label_columns(baseline)
    table = pl.DataFrame(
        {
            "key": item_keys(ids),
            "labels": _hashes(_lines(baseline.items, columns), 4),
            "results": _hashes(result_texts(baseline.incumbent.run, ids), 4),
        }
    )
    fields = (
        spelling(column.removeprefix(FIELD)) for column in columns if column.startswith(FIELD)
    )
    return Snapshot(table, tuple(sorted(fields)))


def marks(side: Outcomes, requirements: Sequence[str], keys: pl.Series) -> pl.DataFrame:
    """`key`, and each item's result on each requirement as one byte."""
    columns = (side.values(RESULT + name).head(keys.len()).alias(name) for name in requirements)
    coded = ((c * FULL_MARKS).round().fill_null(UNSCORED).cast(pl.UInt8) for c in columns)
    return pl.DataFrame([keys.alias("key"), *(c.alias(RESULT + c.name) for c in coded)])


def encode_marks(table: pl.DataFrame) -> dict[str, str]:
    ordered = table.sort("key").drop("key")
    return {column.name.removeprefix(RESULT): pack(column.to_numpy()) for column in ordered}


def decode_marks(stored: Mapping[str, str], snapshot: Snapshot) -> pl.DataFrame:
    columns = {RESULT + name: unpack(packed, "u1") for name, packed in stored.items()}
    return snapshot.table.select("key").sort("key").with_columns(**columns)
