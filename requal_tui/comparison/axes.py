"""Axes: the ways of cutting items into slices, as `--by` spells them or as requal picks them."""

import math
import re
from collections.abc import Collection, Sequence
from itertools import pairwise

import polars as pl

from requal_tui import text
from requal_tui.errors import BadInputError, suggest
from requal_tui.frozen import Frozen
from requal_tui.runs.frame import FIELD, TAG, Run, find_column, spelling
from requal_tui.runs.matching import Pattern
from requal_tui.runs.privacy import is_private
from requal_tui.runs.spellings import rank
from requal_tui.runs.values.cells import FAIL_WORDS, NO_GRADE, PASS_WORDS

NO_VALUE = "(none)"
INPUT_LENGTH = "input_length"
MAX_SLICES = 10_000
SPEC = (
    r"(?s)(?:(?P<name>[^=~:]+)=)?(?P<field>[^~]+?)"
    r"(?:~(?P<pattern>.+)|:(?P<edges>[-+\d.,eE\s]+)|(?P<tags>\[\]))?"
)


class Facet(Frozen):
    """One field's part in an axis."""

    name: str
    column: str
    pattern: str | None = None
    edges: tuple[float, ...] = ()
    tags: bool = False
    length: bool = False

    def values(self, items: pl.DataFrame) -> pl.Series:
        """Return each item's value as the file spells it, or its list of tags."""
        values = items[self.column]
        if self.length:
            values = values.str.len_chars()
        if values.dtype == pl.List:
            if not (self.edges or self.pattern):
                return values.alias(self.name)
            values = values.list.join(",")
        if self.edges:
            return self._bands(values).alias(self.name)
        if values.dtype.is_float():
            values = values.cast(int)
        values = values.cast(str)
        if self.pattern:
            values = Pattern(self.pattern).extract(values)
        if self.tags:
            values = values.str.extract_all(TAG)
        return values.alias(self.name)

    def _bands(self, values: pl.Series) -> pl.Series:
        numbers = values.cast(float, strict=False).fill_nan(None)
        if unread := values.count() - numbers.count():
            others = text.counted(unread, "item")
            raise BadInputError(f"bands of {self.name} need numbers, but it is text on {others}")
        inner = [f"{low:.10g}-{high:.10g}" for low, high in pairwise(self.edges)]
        names = pl.Series([f"<{self.edges[0]:.10g}", *inner, f"{self.edges[-1]:.10g}+"])
        band = pl.sum_horizontal((numbers >= edge for edge in self.edges), ignore_nulls=False)
        return names.gather(pl.select(band).to_series().cast(pl.UInt32))


class Axis(Frozen):
    spec: str
    facets: tuple[Facet, ...]

    @property
    def name(self) -> str:
        return "*".join(facet.name for facet in self.facets)


def columns_of(axes: Sequence[Axis]) -> set[str]:
    """Return the item table's columns that these axes read."""
    return {facet.column for axis in axes for facet in axis.facets}


def parse_axis(spec: str, columns: Collection[str]) -> Axis:
    """Return the axis that `spec` spells, or raise BadInputError.

    It may be `lang`, `lang*tenant`, `tags[]`, `input_tokens:500,2000` or `kind=id~^(\\w+)-`.

    A pattern may hold any character, so in a crossed axis it comes last.
    """
    if column := find_column(spec, columns):
        return Axis(spec, (Facet(_short_name(spec, column), column),))
    head, tilde, pattern = spec.partition("~")
    parts = re.split("[*×]", head)
    parts[-1] += tilde + pattern
    facets = tuple(_facet(part.strip(), spec, columns) for part in parts)
    if len({facet.name for facet in facets}) < len(facets):
        raise BadInputError(f'slices by "{spec}": a field cannot be crossed with itself')
    return Axis(spec, facets)


def _facet(part: str, spec: str, columns: Collection[str]) -> Facet:
    match = re.fullmatch(SPEC, part)
    if match is None:
        raise BadInputError(f'slices by "{spec}": expected a field\'s name')
    field = match["field"].strip()
    column = find_column(field, columns)
    length = column is None and spelling(field) == INPUT_LENGTH and "input" in columns
    if length:
        column = "input"
    if column is None:
        known = [c.removeprefix(FIELD) for c in columns if c != "id"]
        raise BadInputError(f'no field "{field}" to slice by; {suggest(field, known)}')
    name = (match["name"] or (INPUT_LENGTH if length else _short_name(field, column))).strip()
    edges = _edges(match["edges"], spec) if match["edges"] else ()
    return Facet(name, column, match["pattern"], edges, bool(match["tags"]), length)


def _short_name(asked: str, column: str) -> str:
    """The name as asked for, which is the same however a file spells its header."""
    return asked.strip() if spelling(column).endswith(spelling(asked)) else column


def _edges(written: str, spec: str) -> tuple[float, ...]:
    try:
        edges = tuple(float(edge) for edge in written.split(","))
    except ValueError:
        edges = (math.nan,)
    if not all(map(math.isfinite, edges)) or any(a >= b for a, b in pairwise(edges)):
        raise BadInputError(f'slices by "{spec}": give rising numbers, as in field:500,2000')
    return edges


FEW_VALUES = 40
LONGEST_VALUE = 80
LONGEST_LABEL_IN_INPUT = 24
"""A longer value that the input quotes is a part of the input, and not a name for its kind."""
RARE = 0.1
SAMPLE_ROWS = 2000


class LabelFields(Frozen):
    """The fields that name a kind of item."""

    few: tuple[str, ...]
    """Those that make a short table."""
    many: tuple[str, ...]
    """Those with too many values for one, with values that must not be shown, or with a name or
    values that suggest the answer, which only the other run can clear."""


def label_fields(items: pl.DataFrame, run: Run, listed: Run | None) -> LabelFields:
    """Return the item table's fields that could be axes."""
    barred = {FIELD + each.origins.get("cluster", "") for each in (run, listed) if each}
    barred |= {FIELD + origin for origin in run.origins.values()} & run.result_fields
    few, many, room = [], [], MAX_SLICES
    for values in items:
        name = values.name.removeprefix(FIELD)
        has_role = any(rank(role, name.rpartition(".")[2]) for role in ("input", "cluster"))
        if name == values.name or values.name in barred or has_role:
            continue
        named_slice = spelling(name) == "slice"
        count = _label_count(values, repeated=not named_slice)
        if count < 2 or _is_input(items, values.name):
            continue
        is_short = count <= min(FEW_VALUES, room) and not is_private(values, name)
        is_grade = values.name in run.result_fields or _are_grades(values)
        if not is_grade and (named_slice or is_short):
            few.append(name)
            room -= count
        else:
            many.append(name)
    return LabelFields(tuple(few), tuple(many))


def _are_grades(values: pl.Series) -> bool:
    """Words such as Pass and Fail say so under any name, as Yes and No do not."""
    said = values.unique().drop_nulls() if values.dtype == pl.String else ()
    return {*map(text.fold, said)} - {*NO_GRADE} <= {*PASS_WORDS, *FAIL_WORDS} and len(said) > 0


def _label_count(values: pl.Series, *, repeated: bool) -> int:
    """How many slices a field would make; 0 if its values are not short, shared labels."""
    filled = values.count()
    if filled < values.len() and filled < max(3, RARE * values.len()):
        return 0
    most = min(MAX_SLICES, filled // 2) if repeated else MAX_SLICES
    if values.dtype == pl.List:
        values = values.explode()
    distinct = values.unique()
    if distinct.len() > 3 * most + 1 or (distinct.str.len_chars() > LONGEST_VALUE).any():
        return 0
    fractions = (distinct.cast(float, strict=False) % 1 > 0).sum()
    if distinct.len() > FEW_VALUES and fractions > distinct.len() / 2:
        return 0  # an amount; whole numbers may be codes
    names = set(map(text.fold, distinct.fill_null("")))
    return len(names) if len(names - {""}) <= most else 0


def _is_input(items: pl.DataFrame, column: str) -> bool:
    if "input" not in items or items[column].dtype != pl.String:
        return False
    sample = items.select("input", value=column).head(SAMPLE_ROWS).drop_nulls()
    size = pl.col("value").str.len_chars()
    much = (size > LONGEST_LABEL_IN_INPUT) | (2 * size > pl.col("input").str.len_chars())
    quoted = sample.filter(much & pl.col("input").str.contains(pl.col("value"), literal=True))
    return 2 * quoted.height > sample.height
