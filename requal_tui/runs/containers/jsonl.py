"""JSON Lines, a block at a time.

`Shape.flatten` defines what a line means. Polars is many times faster, but drops keys that it was
not told of, and respells some values. So a pattern, written from the shape so far, picks out the
lines that polars will read in just the same way; the others teach the shape, or go through Python.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import polars as pl

from requal_tui.errors import BadInputError
from requal_tui.runs import limits
from requal_tui.runs.containers.source import Source, parse_json
from requal_tui.runs.shape import Node, Shape
from requal_tui.runs.table import Table, blanks

BLOCK_BYTES = 4 * limits.MIB
LESSON_LINES = 50
LESSONS = 8
ORDERED_KEYS = 32
"""Polars keeps the order of an object's keys up to this many."""

SPACE = r"[ \t\r]*"
HEX = "[0-9a-fA-F]"
SURROGATE_PAIR = rf"[dD][89abAB]{HEX}{{2}}\\u[dD][c-fC-F]{HEX}{{2}}"
PRINTABLE = (
    rf"u(?:00[2-46-9a-fA-F]{HEX}|0[1-9a-fA-F]{HEX}{{2}}|[1-9a-ce-fA-CE-F]{HEX}{{3}}"
    rf"|[dD][0-7]{HEX}{{2}}|{SURROGATE_PAIR})"
)
STRING = rf'"(?:[^"\\]|\\[^u]|\\u00|\\{PRINTABLE})*"'
NUMBER = r"-?[0-9]{1,18}(?:\.[0-9]+)?(?:[eE][-+]?[0-9]{1,2})?"
WORD = "true|false|null"
# Within JSON text, polars writes 1.0 as 1, and does not escape keys or backslashes.
PLAIN_NUMBER = (
    r"(?:0|-?(?:[1-9][0-9]{0,7}(?:\.[0-9]{0,6}[1-9])?|0\.0{0,3}(?:[1-9][0-9]{0,12})?[1-9]))"
)
PLAIN_STRING = rf'"(?:[^"\\]|\\["n]|\\{PRINTABLE})*"'
PLAIN_KEY = r'"[^"\\]*"'
NESTED_LEVELS = 4


def read_jsonl(source: Source, shape: Shape, only: pl.Series | None) -> Iterator[Table]:
    """Lines not numbered in `only` are not looked at."""
    start = 1
    for block in source.blocks(BLOCK_BYTES):
        rows = pl.read_lines(block, row_index_name="number", row_index_offset=start)
        start += rows.height
        if not rows["line"].str.starts_with("{").all():
            rows = rows.filter(pl.col("line").str.contains(r"[^ \t\r]"))
        wanted = rows if only is None else rows.filter(pl.col("number").is_in(only.implode()))
        if wanted.is_empty():
            continue
        if wanted["line"].str.len_bytes().gt(limits.MAX_RECORD_BYTES).any():
            raise limits.too_long(source.name)
        yield Table(
            _columns(wanted, block if wanted.height == rows.height else None, shape),
            wanted["number"].cast(pl.Int64),
            source.name,
            "jsonl",
            crowded=frozenset(shape.crowded),
            originals=partial(_originals, wanted),
        )


def _originals(rows: pl.DataFrame, numbers: Sequence[int]) -> list[str]:
    return rows["line"].gather(rows["number"].search_sorted(pl.Series(numbers))).to_list()


def _columns(rows: pl.DataFrame, block: bytes | None, shape: Shape) -> dict[str, pl.Series]:
    if rows.height <= LESSON_LINES:
        return _by_python(rows, shape)
    try:
        fits = _learn(rows, shape)
        if not fits.any():
            return _by_python(rows, shape)
        if block is None or not fits.all():
            block = rows["line"].filter(fits).str.join("\n").cast(pl.Binary).item()
        quick, sound = _by_polars(block, shape)
    except pl.exceptions.PolarsError:  # Python will read the lines, or say which one is at fault
        return _by_python(rows, shape)
    if fits.all() and sound.all():
        return quick
    taken = fits.arg_true().filter(sound)
    left = pl.repeat(True, rows.height, eager=True).scatter(taken, False).arg_true()
    slow = _by_python(rows[left], shape)
    order = pl.concat([taken, left]).arg_sort()
    return {
        path: pl.concat(
            [quick[path].filter(sound) if path in quick else column.clear(len(taken)), column]
        ).gather(order)
        for path, column in slow.items()
    }


def _learn(rows: pl.DataFrame, shape: Shape) -> pl.Series:
    """Which lines fit the shape, once it has seen enough of those that do not."""
    if not shape.revision:
        _by_python(rows.head(LESSON_LINES), shape)
    fits = _fitting(rows, shape)
    for _ in range(LESSONS):
        misfits, revision, crowded = (~fits).arg_true(), shape.revision, len(shape.crowded)
        if misfits.is_empty():
            break
        _by_python(rows[misfits.gather_every(1 + len(misfits) // LESSON_LINES)], shape)
        if shape.revision == revision and len(shape.crowded) == crowded:
            break
        fits = _fitting(rows, shape)
    return fits


def _fitting(rows: pl.DataFrame, shape: Shape) -> pl.Series:
    pattern = f"^{SPACE}{_object_pattern(shape.root, plain=False)}{SPACE}$"
    return rows.lazy().select(pl.col("line").str.contains(pattern)).collect().to_series()


def _object_pattern(parent: Node, *, plain: bool) -> str:
    members = []
    for key, node in parent.children.items():
        if not key.isprintable() or '"' in key or "\\" in key:
            continue
        if node.children:
            value = "null|" + _object_pattern(node, plain=plain or node.whole)
        else:
            value = f"{PLAIN_STRING}|{PLAIN_NUMBER}" if plain else f"{STRING}|{NUMBER}"
            value += f"|{WORD}"
            if node.has_nested_text and not node.holds_checks:
                value += "|" + _nested_pattern(NESTED_LEVELS, r"\[" if node.opened else r"[\[{]")
        members.append(f'(?:"{pl.escape_regex(key)}"{SPACE}:{SPACE}(?:{value})[ \\t\\r,]*)?')
    return rf"\{{{SPACE}{''.join(members)}\}}"


def _nested_pattern(levels: int, opening: str = r"[\[{]") -> str:
    """Loose about commas and brackets, which the parser checks."""
    deeper = f"|{_nested_pattern(levels - 1)}" if levels > 1 else ""
    part = f"[ ,]|{PLAIN_KEY}:|{PLAIN_STRING}|{WORD}|{PLAIN_NUMBER}[ ,]{deeper}"
    return rf"{opening}(?:{part})*{PLAIN_NUMBER}?[\]}}]"


def _by_polars(block: bytes, shape: Shape) -> tuple[dict[str, pl.Series], pl.Series]:
    """The columns, and the rows in which they can be trusted."""
    frame = pl.read_ndjson(block, schema=_schema(shape.root))
    found = list(_leaves(frame, shape.root))
    texts = [column for node, column in found if node.has_nested_text]
    envelopes = {key: n for key, n in shape.root.children.items() if n.whole and n.children}
    if envelopes:
        whole = pl.read_ndjson(block, schema=dict.fromkeys(envelopes, pl.String))
        found += zip(envelopes.values(), whole.get_columns(), strict=True)
        texts += whole.get_columns()
    sound = pl.repeat(True, frame.height, eager=True)
    for column in texts:
        sound &= column.str.count_matches('": ', literal=True).fill_null(0) <= ORDERED_KEYS
    columns: dict[str, pl.Series] = {}
    for node, column in found:
        if node.path in columns:  # both "a.b" and {"a": {"b": …}}
            sound &= column.is_null()
        columns.setdefault(node.path, column)
    absent = blanks(frame.height)
    return {path: columns.get(path, absent) for path in shape.paths}, sound


def _schema(parent: Node) -> dict[str, Any]:
    return {
        key: pl.Struct(_schema(node)) if node.children else pl.String
        for key, node in parent.children.items()
        if key.isprintable()
    }


def _leaves(frame: pl.DataFrame, parent: Node) -> Iterator[tuple[Node, pl.Series]]:
    for column in frame.get_columns():
        node = parent.children[column.name]
        if node.children:
            yield from _leaves(column.struct.unnest(), node)
        else:
            yield node, column.alias("")


def _by_python(rows: pl.DataFrame, shape: Shape) -> dict[str, pl.Series]:
    return shape.columns(_record(line, number, shape.name) for number, line in rows.iter_rows())


def _record(line: str, number: int, name: str) -> dict[str, Any]:
    record = parse_json(line.removeprefix("\ufeff"), name, number)
    if not isinstance(record, dict):
        raise BadInputError(f"{name}:{number}: each line must be a JSON object, and this is not")
    return record
