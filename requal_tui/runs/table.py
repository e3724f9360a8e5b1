"""A file's records as columns of text, and the column that each role is read from.

`Shape` is the one flattener of nested records, which gives each column a dotted path.
"""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from itertools import chain, islice, repeat
from types import NoneType
from typing import Any, Literal, Self

import msgspec
import polars as pl

from requal_tui.agents.messages import as_json
from requal_tui.doubts import Doubt, merged
from requal_tui.errors import BadInputError
from requal_tui.frozen import Frozen, replace
from requal_tui.literals import NESTED, depth, python_value
from requal_tui.runs import limits
from requal_tui.runs.frame import REASON, Listing, blanks
from requal_tui.runs.spellings import CHECK_GROUPS, ENVELOPES, SCORE_GROUPS, VALUES, bare, name_key

Record = dict[str, Any]
_UNUSUAL_NUMBER = r"[0-9]e[-+]?[0-9]+[,\]}]|0\.0000"
"""msgspec spells very large and very small numbers otherwise than Python does."""


class Table(Frozen):
    """Records as text. As with a data frame, its length counts rows and it iterates over fields."""

    columns: Mapping[str, pl.Series]
    """Strings by dotted path. A list, or an object that is kept whole, is its JSON text."""
    numbers: pl.Series
    """Where each row is in the file: its line, its count among the records, or null."""
    name: str
    format: str
    separator: str | None = None
    """Set for delimited text, where an empty cell is "" and not null."""
    crowded: frozenset[str] = frozenset()
    """Objects with too many different keys to be fields."""
    doubts: tuple[Doubt, ...] = ()
    original: Callable[[int], Any] | None = None
    """Gives the row with this number as it is in the file."""
    header: Mapping[str, str] = {}
    """What the file says outside its records, such as the run's settings, by dotted path."""
    listing: Listing | None = None
    files: Sequence[str] = ()
    """Where each record has a file to itself: their names, in the order of `numbers`."""
    aliases: Mapping[str, str] = {}
    """Other names by which `find` knows a column. They come before the columns' own."""

    def __len__(self) -> int:
        return len(self.numbers)

    def __iter__(self) -> Iterator[str]:
        return iter(self.columns)

    def __getitem__(self, name: str) -> pl.Series:
        """Return a field's texts, which are all null if there is no such field."""
        return self.columns[name] if name in self.columns else blanks(len(self))

    def place(self, row: int) -> str:
        """Return where a row is, for a message."""
        number = self.numbers[row]
        if number is None:
            return self.name
        if self.files:
            return self.files[int(number) - 1]
        is_counted = self.format in ("json", "parquet")
        return f"{self.name}, record {number}" if is_counted else f"{self.name}:{number}"

    def filter(self, keep: pl.Series) -> Self:
        """Return the rows at which `keep` is true."""
        if keep.all():
            return self
        columns = {name: column.filter(keep) for name, column in self.columns.items()}
        return replace(self, columns=columns, numbers=self.numbers.filter(keep))

    def without(self, rows: Sequence[int]) -> Self:
        """Return all but the rows at these positions."""
        return self.filter(~pl.int_range(len(self), eager=True).is_in(rows))

    def with_doubts(self, *doubts: Doubt) -> Self:
        """Return the table with these doubts as well."""
        return replace(self, doubts=self.doubts + doubts)

    def having(self, columns: Mapping[str, pl.Series]) -> Self:
        """Return the table with these columns in place of its own."""
        return replace(self, columns=columns)

    def with_columns(self, columns: Mapping[str, pl.Series]) -> Self:
        """Return the table with these columns as well."""
        return self.having({**self.columns, **columns})

    def find(self, path: str) -> str | None:
        """Return the field that a user means by `path`, in any case and spacing, or by its end.

        Raises BadInputError if it could be either of two.
        """
        names = {name: name for name in self.columns} | dict(self.aliases)
        if path in names:
            return names[path]
        key = name_key(path)
        ends = [name for name in names if name_key(name).endswith(f".{key}")]
        found = (
            [name for name in names if name_key(name) == key]
            or [name for name in names if bare(name) == key.replace(".", "") != ""]
            or [name for name in ends if not name.startswith(REASON)]
            or ends
        )
        first, *others = dict.fromkeys(map(names.get, found or [""]))
        if others:
            raise BadInputError(
                f'{self.name}: "{path}" could be "{first}" or "{others[0]}"; give it exactly'
            )
        return first

    def reach(self, path: str) -> tuple[Self, str | None]:
        """Return the table and what `find` does, but a path into a cell adds a field for it."""
        if name := self.find(path):
            return self, name
        steps = re.sub(r"\[(-?\d+)\]", r".\1", path).split(".")
        for cut in range(len(steps) - 1, 0, -1):
            if name := self.find(".".join(steps[:cut])):
                inner = descend(_python_as_json(self[name]), steps[cut:])
                if inner.count():
                    return self.with_columns({path: inner}), path
        return self, None


def _python_as_json(texts: pl.Series) -> pl.Series:
    """Return the texts, with JSON in place of the Python spelling that a data frame saves."""
    return rewritten(
        texts,
        texts.str.contains(r"^\[?\{?'"),
        lambda text: as_json(python_value(text)),
    )


def descend(texts: pl.Series, steps: Sequence[str]) -> pl.Series:
    """Return the value at a path within each JSON text; null where there is none."""
    path = "".join(f"[{s if re.fullmatch('-?[0-9]{1,9}', s) else as_json(s)}]" for s in steps)
    try:
        return texts.str.json_path_match(f"${path}")
    except pl.exceptions.ComputeError:
        return blanks(len(texts))


def strings(texts: Sequence[str | None]) -> pl.Series:
    """Return a column of the texts, each made `encodable`."""
    try:
        return pl.Series(texts, dtype=pl.String)
    except UnicodeEncodeError:
        return strings([text and encodable(text) for text in texts])


def encodable(text: str) -> str:
    """Return the text with U+FFFD for half of an emoji, as is left where an output was cut off."""
    if text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def rewritten(texts: pl.Series, rows: pl.Series, convert: Callable[[str], str | None]) -> pl.Series:
    """Return the texts, with `convert` of those at which `rows` is true.

    It is called once for each different text, in the order of the rows.
    """
    found = texts.filter(rows).unique(maintain_order=True)
    if found.is_empty():  # `replace` would copy them all
        return texts
    return texts.replace(found, strings([*map(convert, found)]))


def filled(texts: pl.Series) -> pl.Series:
    """Return the values without the space around them, and null for the blank."""
    tidy = texts.str.strip_chars().replace("", None)
    return texts if tidy.equals(texts) else tidy  # which is a copy, and takes memory


def concat(tables: Iterable[Table]) -> Table:
    """Return the pieces of one file, of which there is at least one, as a whole.

    `Passed` in some records and `passed` in the others are one field.
    """
    pieces = [replace(table, original=None) for table in tables]
    table, names = pieces[-1], {name: None for piece in pieces for name in piece}
    if len(names) > limits.MAX_FIELDS:
        raise limits.too_wide(table.name)
    crowded = tuple(f"{parent}." for parent in table.crowded)
    columns: dict[str, pl.Series] = {}
    spellings: dict[str, str] = {}
    for name in names:
        if f"{name}.".startswith(crowded):
            continue
        # It has no name, since polars takes one such as "^a$" for a pattern.
        texts = pl.concat([piece[name].alias("") for piece in pieces], rechunk=True)
        first = spellings.setdefault(name_key(name), name)
        if first != name and bare(name) and (columns[first].is_null() | texts.is_null()).all():
            columns[first] = columns[first].fill_null(texts)
        else:
            columns[name] = texts
    parents = {name.rpartition(".")[0] for name in columns}
    return replace(
        table,
        columns={name: c for name, c in columns.items() if name not in parents or c.count()},
        numbers=pl.concat(piece.numbers for piece in pieces),
        doubts=merged(doubt for piece in pieces for doubt in piece.doubts),
    )


def column_of(role: str) -> str:
    """Return the column that a role fills. Two roles that share one stand in for each other."""
    return {"passed": "score", "latency_s": "latency_ms"}.get(role, role)


class Column(Frozen):
    """Where one role is in a table, and how its values are meant."""

    path: str
    by: Literal["option", "tool", "name"] = "tool"
    """Who settled it. A name may be the one that the incumbent has."""
    lower_is_better: bool | None = None
    """None where nothing says."""
    origin: str = ""
    """What the file calls it, where that is not `path`. Reports show it, and options may use it."""


Layout = Mapping[str, Column]
"""By role, `checks.NAME` or `reasons.NAME`."""


class Records(Frozen):
    """What every container and source returns. The table holds the doubts of reading it.

    Each column that has no role becomes a field.
    """

    table: Table
    declared: Mapping[str, Column] = {}
    """What the tool that wrote the file says of its columns."""
    tool: str = ""
    """The tool's name, which becomes the run's format. Empty for a home-made file."""
    results: frozenset[str] = frozenset()
    """Columns that are never picked as axes. They are fields even if they have a role."""
    is_export: bool = False
    """A tool's table that has been through a data frame or a spreadsheet. Its text is cleaned as
    a home-made file's is, and people may have added columns or totals. Its ids may be missing, and
    an item that comes again is a repeat."""
    task: str | None = None
    """A tool's name for what was run, which stays the same as a file's name does not."""
    model_graded: bool = False
    """The tool attributes some of its results to a model."""


def flatten(records: Iterable[Record], name: str) -> dict[str, pl.Series]:
    """Return the records' columns. `name` is their file's, for the error of passing a limit."""
    return Shape(name).columns(list(records))


class Shape:
    """Flattens a file's records, a block at a time. Objects at `whole_paths` stay JSON text.

    It raises BadInputError past the limits on nesting, fields and checks.
    """

    is_strict = False
    """Whether the records hold only what strict JSON can, which is quicker to write out."""

    def __init__(self, name: str, whole_paths: Iterable[str] = ()) -> None:
        self.name, self._whole_paths = name, set(map(bare, whole_paths))
        self._crowded: set[str] = set()
        self._paths: dict[str, None] = {}
        self.keys: dict[str, dict[str, None]] = {"": {}}
        """Under each prefix, the keys so far."""

    def table(
        self, records: list[Any], numbers: Iterable[int | None], format: str, **about: Any
    ) -> Table:
        """Return the table of these records, at these places. `about` is the rest of it."""
        columns, places = self.columns(records), pl.Series(list(numbers), dtype=pl.Int64)
        return Table(columns, places, self.name, format, crowded=frozenset(self._crowded), **about)

    def listed(self, records: list[Record], only: set[int] | None = None, **about: Any) -> Table:
        """Return the table of a document's records, or of those whose numbers are in `only`."""
        chosen = {n: record for n, record in enumerate(records, 1) if only is None or n in only}
        return self.table([*chosen.values()], chosen, "json", original=chosen.get, **about)

    def columns(self, records: list[Record]) -> dict[str, pl.Series]:
        """Return a column for each path that these records, or earlier ones, have."""
        flattened = self._flatten(records, "", limits.MAX_NESTING - 1, in_checks=False)
        found: dict[str, pl.Series] = {}
        for path, texts in islice(flattened, 2 * limits.MAX_FIELDS + 1):
            # A record may have "a.b" where another has {"a": {"b": …}}.
            found[path] = texts.fill_null(found[path]) if path in found else texts
        self._paths |= dict.fromkeys(found)
        if len(self._paths) > limits.MAX_FIELDS or next(flattened, None):
            raise limits.too_wide(self.name)
        return dict.fromkeys(self._paths, blanks(len(records))) | found

    def _flatten(
        self, objects: list[Record], prefix: str, room: int, *, in_checks: bool
    ) -> Iterator[tuple[str, pl.Series]]:
        """Yield each path under `prefix` with its texts. `room` more levels may be nested."""
        if room < 0:
            raise limits.too_deep(self.name)
        keys, columns = _by_key(objects)
        seen = self.keys.setdefault(prefix, {})
        seen |= keys
        if not prefix and len(seen) > limits.MAX_FIELDS:
            raise limits.too_wide(self.name)
        if prefix and len(seen) > limits.MAX_KEYS:
            if in_checks:
                raise limits.too_many_checks(self.name)
            self._crowded.add(prefix[:-1])
            return
        for key, values in zip(keys, columns, strict=True):
            path, word = prefix + encodable(key.strip()), bare(key)
            kinds = set(map(type, values)) - {NoneType}
            if not kinds and f"{path}." in self.keys:  # an object that these records lack
                continue
            if not any(issubclass(kind, NESTED) for kind in kinds):
                yield path, texts_of(values, kinds)
                continue
            holds_checks = not prefix and word in CHECK_GROUPS | SCORE_GROUPS
            if holds_checks and kinds != {dict}:
                values = [_by_name(v) if isinstance(v, list) else v for v in values]
            is_whole = not in_checks and (word in VALUES or bare(path) in self._whole_paths)
            if is_whole or kinds != {dict}:
                kept = values if is_whole else [None if isinstance(v, dict) else v for v in values]
                if kept.count(None) < len(kept):
                    yield path, self._texts(kept, room)
            is_opened = not is_whole or (not prefix and word in ENVELOPES)
            if is_opened and path not in self._crowded:
                inner = [v if isinstance(v, dict) else {} for v in values]
                yield from self._flatten(inner, f"{path}.", room - 1, in_checks=holds_checks)

    def _texts(self, values: list[Any], room: int) -> pl.Series:
        """Return the values as text. None may be nested over `room` levels deep."""
        try:
            texts = strings([*map(_quick_text, values)]) if self.is_strict else None
            if texts is None or texts.str.contains(_UNUSUAL_NUMBER).any():
                texts = texts_of(values)
        except RecursionError:
            raise limits.too_deep(self.name) from None
        bracketed = texts.str.count_matches(r"[\[{]") > room
        if depth([values[row] for row in bracketed.arg_true()]) > room + 1:
            raise limits.too_deep(self.name)
        return texts


def _by_key(objects: list[Any]) -> tuple[dict[str, None], Iterable[Any]]:
    """Return the keys of some dicts, or of structs of one type, and each key's values in turn."""
    first: Any = next(iter(objects), {})
    if isinstance(first, msgspec.Struct):
        rows = map(msgspec.structs.astuple, objects)
        return dict.fromkeys(first.__struct_encode_fields__), zip(*rows, strict=True)
    has_more = len(set().union(*objects)) > len(first)  # a set is the quicker, but has no order
    keys = dict.fromkeys(chain(*objects) if has_more else first)
    return keys, (list(map(dict.get, objects, repeat(key))) for key in keys)


def _by_name(checks: list[Any]) -> Any:
    """Return [{"name": "schema", "passed": true}] as {"schema": {"passed": true}}."""
    named: Record = {}
    for check in checks[: limits.MAX_KEYS + 1]:  # which is enough to be refused
        match check:
            case {"name": str(given), **rest}:
                name, copies = given, 1
                while name in named:
                    copies += 1
                    name = f"{given}_{copies}"
                named[name] = rest
            case _:
                return checks
    return named


def _quick_text(value: Any) -> str | None:
    """Return what `as_text` does for a value of strict JSON, but for an `_UNUSUAL_NUMBER`."""
    if isinstance(value, NESTED):
        return msgspec.json.format(msgspec.json.encode(value), indent=0).decode()
    return spell(value)


def as_text(value: Any) -> str | None:
    """Return a JSON value as a cell's text."""
    return as_json(value) if isinstance(value, NESTED) else spell(value)


def texts_of(values: list[Any], kinds: set[type] | None = None) -> pl.Series:
    """Return what `as_text` gives for each value, in one call where their `kinds` allow it."""
    kinds = kinds or set(map(type, values)) - {NoneType}
    if kinds <= {str}:
        return strings(values)
    if kinds in ({bool}, {int}):
        with suppress(OverflowError, TypeError):
            return pl.Series(values).cast(pl.String)
    if kinds <= {int, float}:
        texts = strings(msgspec.json.encode(values).decode()[1:-1].split(","))
        odd = texts.str.contains("e|null").arg_true()  # NaN and infinity are null too
        return texts.str.strip_suffix(".0").scatter(odd, strings([spell(values[n]) for n in odd]))
    return strings([*map(as_text, values)])


def spell(value: Any) -> str | None:
    """Return a single value as text: 7.0 is "7", there is no exponent, and NaN is nothing.

    >>> [spell(v) for v in (7.0, 1e-7, True, float("nan"))]
    ['7', '0.0000001', 'true', None]
    """
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        text = repr(value)
        text = format(Decimal(text), "f") if "e" in text else text.removesuffix(".0")
        return None if math.isnan(value) else text
    return str(value)
