"""Digests of items and results that ignore how a file spells them, and disclose no text."""

import base64
import json
import zlib
from collections.abc import Iterator, Mapping, Sequence
from hashlib import blake2b, sha256
from typing import Self

import msgspec
import numpy as np
import polars as pl

from requal_tui.comparison import (
    OWN_KEY,
    RESULT,
    Baseline,
    Outcomes,
    columns_of,
    positions,
)
from requal_tui.errors import RefusedError
from requal_tui.frozen import Frozen, replace
from requal_tui.ledger.entries import PackedItems
from requal_tui.runs.frame import CHECK, FIELD, Run, spelling

UNGRADED = (
    "output",
    "tool_calls",
    "error",
    "attempt",
    "latency_ms",
    "cost",
    "input_tokens",
    "cached_tokens",
    "output_tokens",
    "reasoning_tokens",
)
GRADE = ("score", "refused", "validator_version", OWN_KEY)
JSON_TEXT = ("input", "expected", "output", "tool_calls")
COLUMNS = {"key": "<u8", "labels": "<u4", "results": "<u4"}
UNSCORED, FULL_MARKS = 255, 200

_decode = msgspec.json.Decoder(float_hook=lambda text: msgspec.Raw(json.dumps(float(text)))).decode
_encode = msgspec.json.Encoder(order="sorted").encode
_AT_A_TIME = 2_048


def pack(values: pl.Series | np.ndarray, dtype: str) -> str:
    """Return an array's bytes, compressed, as text."""
    return base64.b64encode(zlib.compress(np.asarray(values).astype(dtype).tobytes())).decode()


def unpack(packed: str, dtype: str, count: int) -> pl.Series:
    """Return the `count` values that `pack` was given, or raise RefusedError."""
    try:
        size = count * np.dtype(dtype).itemsize
        data = zlib.decompressobj().decompress(base64.b64decode(packed), size + 1)
        return pl.Series(np.frombuffer(data, dtype).reshape(count))
    except (ValueError, OverflowError, zlib.error):
        raise RefusedError(
            "the ledger is broken: its items cannot be unpacked; restore it from version control"
        ) from None


def hashes(texts: pl.Series, size: int) -> pl.Series:
    """Return each text's BLAKE2 digest of `size` bytes, as a whole number."""
    sample = texts.head(_AT_A_TIME)
    if 2 * sample.n_unique() < len(sample):
        distinct = texts.unique()
        return texts.replace_strict(distinct, hashes(distinct, size))
    # polars' own hash may change between its versions, and these are stored.
    fresh, joined = blake2b(digest_size=size).copy, bytearray()
    for batch in _batches(texts):
        for text in batch:
            state = fresh()
            state.update(text)
            joined += state.digest()
    return pl.Series(np.frombuffer(joined, f"<u{size}"))


def _batches(texts: pl.Series) -> Iterator[list[bytes]]:
    """Yield the texts a few at a time, so that Python never holds a copy of them all."""
    for start in range(0, len(texts), _AT_A_TIME):
        yield texts.slice(start, _AT_A_TIME).cast(pl.Binary).to_list()


def sorted_json(texts: pl.Series) -> pl.Series:
    """Return JSON in one spelling, the standard library's, and any other text as it is."""
    spelled = (pl.Series([*map(_sorted, batch)]) for batch in _batches(texts))
    return pl.concat(spelled).cast(pl.String)


def _sorted(text: bytes) -> bytes:
    try:
        quick = _encode(_decode(text))
        # The two libraries escape only what is beyond printable ASCII differently.
        if quick.isascii() and 0x7F not in quick:
            return quick
    except (msgspec.DecodeError, ValueError, RecursionError):
        pass
    try:
        return json.dumps(json.loads(text.decode()), sort_keys=True, separators=(",", ":")).encode()
    except (ValueError, RecursionError):
        return text


def canonical(column: pl.Series) -> pl.Series:
    """Return text that is the same however a file spelled each value; null for a blank."""
    if column.name == "attempt":
        column = column.replace(1, None)
    if column.dtype == pl.Boolean:
        column = column.cast(pl.Int64).replace(0, None)
    if isinstance(column.dtype, pl.List):
        column = column.list.sort().list.join("\x1d")
    if column.dtype.is_float():
        column = (column * 1e9).round().cast(pl.Int128, strict=False)
    column = column.cast(pl.String)
    if column.str.contains("\r\n", literal=True).any():
        column = column.str.replace_all("\r\n", "\n", literal=True)
    if column.name in JSON_TEXT and len(rows := column.str.contains(r"^\s*[\[{]").arg_true()):
        # Scattering the texts themselves would copy them all.
        both = pl.concat([column, sorted_json(column.rechunk()[rows])], rechunk=True)
        column = both[positions(len(column)).scatter(rows, positions(len(both))[len(column) :])]
    return column.set(column == "", None)


def canonical_rows(frame: pl.DataFrame) -> pl.DataFrame:
    """Return a frame that has `id`, with each of its other columns made `canonical`."""
    return frame.with_columns(map(canonical, frame.drop("id")))


def results_in(run: Run) -> pl.DataFrame:
    """Return `id` and those of a run's columns that hold its answers and their grades."""
    names = ("id", *UNGRADED, *GRADE, *(CHECK + check for check in run.checks))
    return run.frame.select(name for name in names if name in run.frame)


def item_texts(rows: pl.DataFrame, ids: pl.Series) -> pl.Series:
    """Return one text for each id, of all its `canonical_rows` in any order.

    An absent column and a blank value read the same.
    """
    columns = {spelling(column.name): column for column in rows.drop("id")}
    parts = [pl.lit("")]
    for name, column in sorted(columns.items()):
        parts += pl.when(column.is_not_null()).then(pl.lit(f"\x1f{name}=")), pl.lit(column)
    line = pl.concat_str(parts, ignore_nulls=True)
    lines = rows.select("id", line=line)
    if not lines["id"].equals(ids):
        joined = lines.group_by("id").agg(pl.col("line").sort().str.join("\x1e"))
        lines = ids.to_frame().join(joined, on="id", how="left", maintain_order="left")
    return lines["line"].fill_null("\x00")


def total(keys: pl.Series, digests: pl.Series) -> str:
    """Return one digest of some distinct keys, each with its own, whatever their order."""
    pairs = pl.select(key=keys, digest=digests).sort("key").to_numpy(order="c")
    return sha256(pairs.astype("<u8", copy=False).data).hexdigest()


def labels_in(baseline: Baseline) -> pl.DataFrame:
    """Return `id` and those of the items' columns that can bear on a verdict."""
    columns, used = baseline.items.columns, columns_of(baseline.all_axes)
    used.update(*(requirement.item_columns(columns) for requirement in baseline.rubric.declared))
    used |= {"id", "input", "expected", "cluster", "split"}
    return baseline.items.select(sorted(used.intersection(columns)))


class Snapshot(Frozen):
    """The items, their labels and the incumbent's results: `key`, `labels` and `results`."""

    table: pl.DataFrame
    fields: list[str]
    source: str
    """Names the very columns that it was taken from, so that they need not be digested again."""

    @classmethod
    def decode(cls, stored: PackedItems) -> Self:
        columns = {
            n: unpack(getattr(stored, n), dtype, stored.count) for n, dtype in COLUMNS.items()
        }
        return cls(pl.DataFrame(columns), stored.fields, stored.source)

    def encode(self) -> PackedItems:
        ordered = self.table.sort("key")
        packed = {name: pack(ordered[name], t) for name, t in COLUMNS.items()}
        return PackedItems(self.size, self.fields, source=self.source, **packed)

    @property
    def keys(self) -> pl.Series:
        return self.table["key"]

    @property
    def size(self) -> int:
        return self.table.height

    def holds(self, other: Self) -> bool:
        """Whether each of `other`'s items is here, with the same labels and results."""
        return other.table.join(self.table, on=list(COLUMNS), how="anti").is_empty()

    def same_as(self, other: Self) -> bool:
        return (self.fields, self.size) == (other.fields, other.size) and self.holds(other)

    def marks(self, side: Outcomes, requirements: Sequence[str]) -> pl.DataFrame:
        """Return `key`, and each item's result on each requirement as one byte."""
        scores = pl.DataFrame({RESULT + name: side.values(RESULT + name) for name in requirements})
        coded = (pl.all() * FULL_MARKS).round().fill_null(UNSCORED).cast(pl.UInt8)
        return self.keys.to_frame().with_columns(scores.head(self.size).select(coded))

    def decode_marks(self, stored: Mapping[str, str]) -> pl.DataFrame:
        """Return the `marks` that `encode_marks` was given, in the order of their keys."""
        columns = {
            RESULT + name: unpack(packed, "u1", self.size) for name, packed in stored.items()
        }
        return self.keys.sort().to_frame().with_columns(**columns)


def take_snapshot(baseline: Baseline, pinned: Snapshot | None = None) -> Snapshot:
    """Return the baseline's snapshot, in the order of its item table.

    The costly digests are those of `pinned`, if that was taken from the same columns.
    """
    ids = baseline.items["id"]
    frames = {"labels": labels_in(baseline), "results": results_in(baseline.incumbent.run)}
    # A polars that hashes in another way only makes for another name, and so costs only time.
    state = sha256()
    for frame in frames.values():
        state.update(str(frame.schema).encode())
        for column in frame:
            state.update(column.hash().to_numpy().data)
    source = state.hexdigest()
    table = hashes(ids, 8).to_frame("key")
    if pinned and pinned.source == source:
        return replace(pinned, table=table.join(pinned.table, on="key", maintain_order="left"))
    digests = {n: hashes(item_texts(canonical_rows(rows), ids), 4) for n, rows in frames.items()}
    fields = (c.removeprefix(FIELD) for c in frames["labels"].columns if c.startswith(FIELD))
    return Snapshot(table.with_columns(**digests), sorted(map(spelling, fields)), source)


def encode_marks(table: pl.DataFrame) -> dict[str, str]:
    """Return each requirement's marks, packed in the order of their keys."""
    ordered = table.sort("key").drop("key")
    return {column.name.removeprefix(RESULT): pack(column, "u1") for column in ordered}
