"""The one flattener: nested records as columns of text, by dotted path."""

import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from decimal import Decimal
from itertools import chain, islice, repeat
from types import NoneType
from typing import Any

import msgspec
import polars as pl

from requal_tui.agents.messages import as_json
from requal_tui.literals import NESTED, depth
from requal_tui.runs import limits
from requal_tui.runs.frame import blanks
from requal_tui.runs.spellings import CHECK_GROUPS, ENVELOPES, SCORE_GROUPS, VALUES, bare
from requal_tui.runs.table import Table, encodable, strings

Record = dict[str, Any]
_UNUSUAL_NUMBER = r"[0-9]e[-+]?[0-9]+[,\]}]|0\.0000"
"""msgspec spells very large and very small numbers otherwise than Python does."""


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
