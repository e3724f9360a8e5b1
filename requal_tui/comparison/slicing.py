"""Axes as `--by` spells them, the slices that they cut the items into, and the slices' names."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np
import polars as pl

from requal_tui import text
from requal_tui.comparison.outcomes import positions
from requal_tui.comparison.results import WHOLE, Slice
from requal_tui.errors import BadInputError, suggest
from requal_tui.frozen import Frozen, replace
from requal_tui.grouping import grouped
from requal_tui.runs.frame import FIELD, TAG, find_column, spelling
from requal_tui.runs.matching import Pattern
from requal_tui.runs.values.cells import BLANK_WORDS, TRUTHS
from requal_tui.stats.arrays import Floats, floats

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
                return values
            values = values.list.join(",")
        if self.edges:
            return self._bands(values)
        if values.dtype.is_float():
            values = values.cast(int)
        values = values.cast(str)
        if self.pattern:
            values = Pattern(self.pattern).extract(values)
        if self.tags:
            values = values.str.extract_all(TAG)
        return values

    def _bands(self, values: pl.Series) -> pl.Series:
        """Return the name of each value's band. Raises BadInputError if any is not a number."""
        numbers = values.cast(float, strict=False).fill_nan(None)
        if unread := values.count() - numbers.count():
            others = text.counted(unread, "item")
            raise BadInputError(f"bands of {self.name} need numbers, but it is text on {others}")
        inner = [f"{low:.10g}-{high:.10g}" for low, high in pairwise(self.edges)]
        names = pl.Series([f"<{self.edges[0]:.10g}", *inner, f"{self.edges[-1]:.10g}+"])
        band = pl.sum_horizontal((numbers >= edge for edge in self.edges), ignore_nulls=False)
        return names.gather(pl.select(band).to_series())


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
    """Return the name as it was asked for, which is the same however a file spells its header."""
    return asked.strip() if spelling(column).endswith(spelling(asked)) else column


def _edges(written: str, spec: str) -> tuple[float, ...]:
    try:
        edges = tuple(float(edge) for edge in written.split(","))
    except ValueError:
        edges = (math.nan,)
    if not all(map(math.isfinite, edges)) or any(a >= b for a, b in pairwise(edges)):
        raise BadInputError(f'slices by "{spec}": give rising numbers, as in field:500,2000')
    return edges


class Slicing(Frozen):
    axes: tuple[Axis, ...]
    slices: tuple[Slice, ...]
    """The whole set first and any pools last. A slice's position here is its `group`."""
    members: pl.DataFrame
    """A row per (group, item). An item is its position in the item table."""
    notes: Sequence[str] = ()
    """Sentences on the values that were taken as one."""

    @cached_property
    def groups(self) -> dict[Slice, int]:
        return {piece: group for group, piece in enumerate(self.slices)}

    @cached_property
    def sizes(self) -> dict[Slice, int]:
        """The items in each slice."""
        counts = np.bincount(self.members["group"])
        return dict(zip(self.slices, counts.tolist(), strict=True))

    def sums(self, values: pl.Series) -> Floats:
        """Return each group's sum of its items' values, or its count of a mask's items."""
        own = values.fill_null(0)[self.members["item"]]
        return floats(np.bincount(self.members["group"], own))

    @cached_property
    def pool_of(self) -> dict[Slice, Slice]:
        """The pool of each slice that is in one."""
        return {part: piece for piece in self.slices for part in piece.merged}

    @property
    def judged(self) -> list[Slice]:
        """The slices that a gate sets limits on: each pool stands in place of its parts."""
        return list(dict.fromkeys(self.pool_of.get(piece, piece) for piece in self.slices[1:]))

    def partitions(self, pieces: Iterable[Slice], among: pl.Series) -> dict[str, list[Slice]]:
        """Return these slices by axis, where each item of a mask is in just one of several."""
        sizes = dict(zip(self.slices, self.sums(among), strict=True))
        return {
            axis: own
            for axis, own in grouped(filter(sizes.get, pieces), lambda piece: piece.axis).items()
            if own[1:] and sum(sizes[piece] for piece in own) == sizes[WHOLE]
        }

    @cached_property
    def _by_name(self) -> dict[str, list[Slice]]:
        names = defaultdict(list)
        for piece in self.slices[1:]:
            for name in spellings(piece):
                names[name].append(piece)
        return names

    def find_judged(self, name: str) -> Slice:
        """Return the slice called `name`, or its pool if it is in one."""
        piece = self.find(name)
        return self.pool_of.get(piece, piece)

    def find(self, name: str) -> Slice:
        """Return the slice called `name`. Raises BadInputError if there is none, or several."""
        found = self._by_name.get(folded(name), [])
        if not found:
            known = [piece.name for piece in self.slices[1:]]
            raise BadInputError(f'no slice "{name}"; {suggest(name, known)}')
        if len(found) > 1:
            choices = " or ".join(f'"{piece.qualified}"' for piece in found)
            raise BadInputError(f'"{name}" is a value on more than one axis; write {choices}')
        return found[0]

    def items_in(self, piece: Slice) -> pl.Series:
        """Return the positions of a slice's items."""
        return self.members.filter(group=self.groups[piece])["item"]

    def mask_of(self, pieces: Iterable[Slice]) -> pl.Series:
        """Return whether each item is in any of these slices."""
        inside = self.members.filter(pl.col("group").is_in([self.groups[p] for p in pieces]))
        return self.items_in(WHOLE).is_in(inside["item"].implode())

    def merged(self, merges: Iterable[Sequence[str]]) -> "Slicing":
        """Return the slicing with a pool of each list. A slice that is gone is passed over."""
        slicing = self
        for names in merges:
            listed = (p for name in names for p in slicing._by_name.get(folded(name), []))
            found = list(dict.fromkeys(slicing.pool_of.get(piece, piece) for piece in listed))
            if len(found) > 1:
                # The parts stay, so that a pool hides none of them. Smaller pools in it go.
                kept = [piece for piece in slicing.slices if not (piece.merged and piece in found)]
                slicing = replace(slicing, slices=(*kept, _pooled(found)))
        if slicing is self:
            return self
        own = self.members.filter(pl.col("group") < sum(not piece.merged for piece in self.slices))
        return replace(slicing, members=slicing.with_pools(own))

    def with_pools(self, members: pl.DataFrame) -> pl.DataFrame:
        """Return any `members` (`group`, `item`), and those that this makes members of the
        pools."""
        pools = {self.groups[part]: self.groups[pool] for part, pool in self.pool_of.items()}
        if not pools:
            return members
        pool = pl.col("group").replace_strict(pools, default=None, return_dtype=pl.UInt32)
        inside = members.with_columns(pool).drop_nulls().unique(maintain_order=True)
        return pl.concat([members, inside])


def slice_items(items: pl.DataFrame, axes: Sequence[Axis]) -> Slicing:
    """Return the items' slices on these axes. Raises BadInputError if there are too many."""
    axes, notes = tuple({axis.name: axis for axis in axes}.values()), list[str]()
    slices, members = number_slices(items, axes, notes)
    return Slicing(axes, (WHOLE, *named(slices[1:])), members, notes)


def number_slices(
    items: pl.DataFrame, axes: Sequence[Axis], notes: list[str]
) -> tuple[list[Slice], pl.DataFrame]:
    """Return the slices, not yet `named`, and their members, as `Slicing` has them."""
    slices = [WHOLE]
    members = [pl.select(group=pl.lit(0, pl.UInt32), item=positions(items.height))]
    for axis in axes:
        cells = axis_cells(items, axis, notes)
        names = [facet.name for facet in axis.facets]
        found = cells.drop("item").unique().sort(pl.all())
        check_slice_count(len(slices) - 1 + found.height, axis.name)
        numbered = found.with_row_index("group", offset=len(slices))
        members.append(cells.join(numbered, on=found.columns).select("group", "item"))
        slices += [Slice("/".join(r), tuple(zip(names, r, strict=True))) for r in found.rows()]
    return slices, pl.concat(members)


def axis_cells(items: pl.DataFrame, axis: Axis, notes: list[str]) -> pl.DataFrame:
    """Return `item` and a column per facet: a row for each slice of the axis that an item is in.

    Values that were taken as one are added to `notes`.
    """
    cells = positions(items.height).to_frame()
    for position, facet in enumerate(axis.facets):
        column = f"facet{position}"
        cells = cells.with_columns(facet.values(items).alias(column).gather(cells["item"]))
        if cells[column].dtype == pl.List:
            cells = cells.explode(column, empty_as_null=True)
        cells = cells.with_columns(_one_spelling(cells[column], facet, notes))
    return cells.unique(maintain_order=True) if cells.height > items.height else cells


def _one_spelling(values: pl.Series, facet: Facet, notes: list[str]) -> pl.Series:
    """Return the values, with the commonest spelling for those that differ by case or spaces."""
    values = values.fill_null(NO_VALUE)
    counts = values.value_counts(name="uses").sort("uses", values.name, descending=[True, False])
    check_slice_count(counts.height, facet.name)
    chosen: dict[str, str] = {}
    renamed = {}
    for value in counts[values.name]:
        key = text.fold(value) or NO_VALUE
        is_first = key not in chosen
        name = chosen.setdefault(key, " ".join(value.split()) or NO_VALUE)
        if name != value:
            renamed[value] = name
        if not is_first and key != NO_VALUE:
            notes.append(f'In {facet.name}, "{value}" and "{name}" are taken as one slice.')
    return values.replace(renamed) if renamed else values


def check_slice_count(slices: int, axis: str) -> None:
    """Raise BadInputError if an axis brings the slices past the limit."""
    if slices > MAX_SLICES:
        raise BadInputError(
            f"slicing by {axis} gives {slices:,} slices, over the limit of {MAX_SLICES:,}; "
            "use a field with fewer values, or bands such as FIELD:500,2000"
        )


RESERVED_KEYS = ("all", "default")
# Words that stand in for a value, or give its degree, and so fit any field.
_STAND_IN = (
    r"\(.*\)|(all )?others?|rest|misc(ellaneous)?|any|both|neither|mixed|empty|blank|missing"
    r"|un(known|set|\w+ed)|not[ _-].+|sonstiges?|andere|autres?|otr[oa]s?|其他|その他"
)
_DEGREE = (
    r"(very[ _-])?(low|mid|med(ium)?|normal|high|easy|hard|short|long|small|large|few|many|on|off)"
)


def named(slices: Sequence[Slice]) -> list[Slice]:
    """Return the slices with keys that no two share, and with the field in the name of each
    whose value says nothing alone."""
    uses = Counter([*RESERVED_KEYS, *(folded(piece.key) for piece in slices)])
    values = defaultdict(set)
    for piece in slices:
        for field, value in piece.parts:
            values[field].add(value)
    puzzling = {(field, value) for field, of in values.items() for value in _puzzling(of)}
    return [
        replace(
            piece,
            key=piece.key if uses[folded(piece.key)] == 1 else piece.qualified,
            shown=with_fields(piece) if puzzling.intersection(piece.parts) else None,
        )
        for piece in slices
    ]


def _puzzling(values: Collection[str]) -> Collection[str]:
    """Return the values of one field that need its name. An answer such as "no" or "high" needs
    it only among its like: "ja" is also a language, and "hard" a kind of cheese.

    >>> _puzzling(["de", "ja", "other"]), _puzzling(["ja", "nein"]), _puzzling(["1", "2", "more"])
    (['other'], ['ja', 'nein'], ['1', '2', 'more'])
    """
    vague, lead = [], 0  # of the answers over the other words
    for value in values:
        word = text.fold(value)
        if word in BLANK_WORDS or re.fullmatch(_STAND_IN, word):
            vague.append(value)
        elif not re.search(r"[^\W\d_]{2}", word):
            vague.append(value)
            lead += 1
        else:
            lead += 1 if word in TRUTHS or re.fullmatch(_DEGREE, word) else -1
    return values if lead > 0 else vague


def with_fields(piece: Slice) -> str:
    """Return a name such as `lang=de,tokens<500`."""
    return piece.qualified.replace("=<", "<")


def _pooled(pieces: Sequence[Slice]) -> Slice:
    """Return the slice that holds all of `pieces`, which are on one axis."""
    columns = zip(*(piece.parts for piece in pieces), strict=True)
    pool = Slice(
        "+".join(piece.key for piece in pieces),
        tuple((parts[0][0], "+".join(dict.fromkeys(v for _, v in parts))) for parts in columns),
        tuple(part for piece in pieces for part in piece.members),
    )
    if not any(piece.shown for piece in pieces):
        return pool
    if len(pool.parts) == 1:
        return replace(pool, shown=with_fields(pool))
    return replace(pool, shown="+".join(piece.name for piece in pieces))


def spellings(piece: Slice) -> set[str]:
    """Return each way in which a user may name the slice, folded."""
    return set(map(folded, (piece.key, piece.name, piece.qualified, piece.value)))


def folded(name: str) -> str:
    """Return a slice's name without the case and spacing that do not matter."""
    return text.fold(name).replace(" =", "=").replace("= ", "=")
