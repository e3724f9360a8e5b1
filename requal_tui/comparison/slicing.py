"""Which items are in which slice, and what the slices are called."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property

import numpy as np
import polars as pl

from requal_tui import text
from requal_tui.comparison.axes import MAX_SLICES, NO_VALUE, Axis, Facet
from requal_tui.comparison.outcomes import positions
from requal_tui.comparison.results import WHOLE, Slice
from requal_tui.errors import BadInputError, suggest
from requal_tui.frozen import Frozen, replace
from requal_tui.grouping import grouped
from requal_tui.runs.values.cells import BLANK_WORDS, TRUTHS
from requal_tui.stats.arrays import Floats, floats


class Slicing(Frozen):
    axes: tuple[Axis, ...]
    slices: tuple[Slice, ...]
    """The whole set first and any pools last. A slice's position here is its `group`."""
    members: pl.DataFrame
    """A row per (group, item). An item is its position in the item table."""
    notes: tuple[str, ...] = ()

    @cached_property
    def groups(self) -> dict[Slice, int]:
        return {piece: group for group, piece in enumerate(self.slices)}

    @cached_property
    def sizes(self) -> dict[Slice, int]:
        """The items in each slice."""
        counts = np.bincount(self.members["group"], minlength=len(self.slices))
        return dict(zip(self.slices, counts.tolist(), strict=True))

    def sums(self, values: pl.Series) -> Floats:
        """Return each group's sum of its items' values, or its count of a mask's items."""
        group, item = (column.to_numpy() for column in self.members["group", "item"])
        return floats(np.bincount(group, values.fill_null(0).to_numpy()[item]))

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
                slicing = slicing._with_pool(found)
        return slicing

    def _with_pool(self, pieces: Sequence[Slice]) -> "Slicing":
        """The parts stay, so that a pool hides none of them. Smaller pools among `pieces` go."""
        kept = [piece for piece in self.slices if not (piece.merged and piece in pieces)]
        slicing = replace(self, slices=(*kept, pooled(pieces)))
        own = self.members.filter(pl.col("group") < sum(not piece.merged for piece in kept))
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
    return Slicing(axes, (WHOLE, *named(slices[1:])), members, tuple(dict.fromkeys(notes)))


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
    """Values that differ only by case or spaces take their commonest spelling."""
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


def pooled(pieces: Sequence[Slice]) -> Slice:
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
