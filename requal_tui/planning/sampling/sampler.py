"""A seeded, stratified draw from logs of any size, which leaves out what a set already has.

Each item holds a lottery ticket that depends only on the seed and on the item's name. A stratum
keeps its lowest tickets, so the draw is uniform, and is the same in any order and any batches.
"""

import json
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from requal_tui import text
from requal_tui.comparison import WHOLE, Axis, Slice
from requal_tui.errors import BadInputError
from requal_tui.frozen import Frozen
from requal_tui.planning.sampling.logs import LogCounts, Logs, cell_names
from requal_tui.runs import COUNTERS, DIGEST_OF, Batch
from requal_tui.runs.frame import Run

Original = str | dict[str, Any]
"""A line of JSONL, or a record of any other format."""
VARIANTS = (*COUNTERS, "model")
_WINNERS = pl.Schema(
    {"stratum": pl.String, "quota": pl.Int64, "ticket": pl.UInt64, "name": pl.String}
)
_Rows = dict[tuple[str, ...], Original]
"""An item's rows: one for each attempt, repeat and model, since a run may hold no more."""


class ExistingItems:
    """The items of some runs. Rows are matched by id, and by input where either side has no id."""

    def __init__(self, runs: Iterable[Run]) -> None:
        none = pl.DataFrame(schema={"id": pl.String, "input": pl.String})
        self.names = pl.concat([none, *map(identities, runs)]).unique()

    def holds(self, run: Run) -> pl.Series:
        """Return a mask of the run's rows that the set has. Raise BadInputError if none can say."""
        own, known = identities(run), self.names
        if any(known.count().row(0)) and not any(own[c.name].count() and c.count() for c in known):
            raise BadInputError(
                f"{run.source}: shares neither an id nor an input with the items to leave out; "
                "name its field with --column id=FIELD"
            )
        ids, inputs = own
        held = ids.is_in(known["id"].implode())
        held |= inputs.is_in(known["input"].filter(known["id"].is_null()).implode())
        if ids.has_nulls():
            held |= ids.is_null() & inputs.is_in(known["input"].implode())
        return held.fill_null(False)


def identities(run: Run) -> pl.DataFrame:
    """Return each row's own `id` and its `input`, either of which may be null."""
    frame, absent = run.frame, pl.Series(dtype=pl.String).clear(run.frame.height)
    has_own_id = "id" in frame and not run.origins.get("id", "").startswith(DIGEST_OF)
    inputs = frame.get_column("input", default=absent).str.strip_chars()
    ids = frame["id"] if has_own_id else absent
    return pl.DataFrame({"id": ids, "input": inputs.str.replace_all("\r\n", "\n", literal=True)})


class Stratum(Frozen):
    name: str
    requests: int
    """In the logs, those of items that the set already has included."""
    wanted: int
    drawn: int


class Draw:
    """A draw, which is made as the logs are read. It holds only the rows that are winning."""

    def __init__(
        self, traffic: LogCounts, by: Sequence[str], seed: int, known: ExistingItems
    ) -> None:
        self.traffic, self.by, self.seed, self._known = traffic, by, seed, known
        self.strata: list[Stratum] = []
        self.rows: list[Original] = []
        self.items = 0
        self.excluded = 0
        """Requests of items that the set already has."""
        self.separator: str | None = None
        self._winners = pl.DataFrame(schema=_WINNERS)
        self._held: dict[tuple[str, str], _Rows] = {}
        """By stratum and name, since rows that share a name may be in different strata."""
        self._variants: set[tuple[str, ...]] = set()

    def enter(self, batch: Batch, rows: pl.Series, entries: pl.DataFrame) -> None:
        """Let the `rows` that count take part. `entries` have a `row`, `stratum` and `quota`."""
        self.separator = self.separator or batch.table.separator
        if len(self._variants) < 2:
            self._variants.update(_variants(batch).unique().iter_rows())
        names, is_known = _names(batch), self._known.holds(batch.run)
        self.excluded += int(is_known.gather(rows).sum())
        entries = entries.filter(~is_known.gather(entries["row"]))
        names = names.gather(entries["row"])
        entries = entries.with_columns(names, tickets(names, self.seed))
        everyone = pl.concat([self._winners, entries.select(*_WINNERS)]).unique()
        place, keys = pl.int_range(pl.len()).over("stratum"), ["stratum", "name"]
        winners = everyone.sort("ticket", "name").filter(place < pl.col("quota"))
        for loser in self._winners.join(winners, on=keys, how="anti").select(keys).iter_rows():
            del self._held[loser]
        self._winners, won = winners, entries.join(winners, on=keys, how="semi")
        for key, found in zip(won.select(keys).iter_rows(), _rows(batch, won["row"]), strict=True):
            _keep(self._held.setdefault(key, {}), *found)

    def close(self) -> Counter[str]:
        """Gather each winner's rows, lowest ticket first, and return the number in each stratum.

        Raise BadInputError if there is none.
        """
        logs, names = self.traffic.logs, self._winners["name"]
        if not self._held:
            cause = "the set already has them" if self.excluded else "the logs have none"
            raise BadInputError(f"{logs.location}: no item to draw in the slices wanted: {cause}")
        items, others = defaultdict[str, _Rows](dict), defaultdict[str, _Rows](dict)
        for (_, name), held in self._held.items():
            for found in held.items():
                _keep(items[name], *found)
        # A retry may lack its item's labels, fall outside the period or come before it.
        for batch in logs.batches() if len(self._variants) > 1 else ():
            own = _names(batch)
            rows = own.is_in(names.implode()).arg_true()
            for name, found in zip(own[rows], _rows(batch, rows), strict=True):
                _keep(others[name], *found)
        for name in dict.fromkeys(names):
            held = others[name] | items[name]
            self.rows += (held[variant] for variant in sorted(held))
        self.items = len(items)
        return Counter(self._winners["stratum"])


def draw_per_slice(logs: Logs, by: Sequence[str], n: int, seed: int, known: ExistingItems) -> Draw:
    """Return n items of each slice. Several axes are crossed, so that the weights are exact."""
    by = tuple(dict.fromkeys(by))
    # A pattern runs to the end of an axis's spelling, so only one fits, and it goes last.
    if sum("~" in spec for spec in by) > 1:
        raise BadInputError("--by: a sample can be drawn by one pattern, not by several")
    crossed = "*".join(sorted(by, key=lambda spec: "~" in spec))
    traffic = LogCounts(logs, [crossed])
    sample = Draw(traffic, by, seed, known)
    for batch, rows, (cells,) in traffic.read():
        if cells.height > rows.len():
            raise BadInputError(
                f"--by {crossed}: its slices overlap, so no weights could bring the sample "
                "back to the traffic; draw by a field that has one value"
            )
        sample.enter(batch, rows, cells.select("row", stratum="slice", quota=pl.lit(n, pl.Int64)))
    drawn, counts = sample.close(), traffic.counts(0)
    sample.strata = [Stratum(name, counts[name], n, drawn[text.fold(name)]) for name in counts]
    return sample


def draw_counts(
    logs: Logs, axes: Sequence[Axis], counts: Mapping[Slice, int], seed: int, known: ExistingItems
) -> Draw:
    """Return so many items of each slice of a study. An item counts for every slice it is in."""
    by, names = [axis.spec for axis in axes], [axis.name for axis in axes] or [WHOLE.axis]
    wanted = {piece: n for piece, n in counts.items() if n}
    quotas = pl.DataFrame(
        {"axis": piece.axis, "slice": cell, "stratum": piece.key, "quota": n}
        for piece, n in wanted.items()
        for cell in cell_names(piece)
    )
    traffic, requests = LogCounts(logs, by), Counter[str]()
    sample = Draw(traffic, by, seed, known)
    for batch, rows, cells in traffic.read():
        # With no axis, every request is in the one slice, which has no name.
        on_axes = zip(names, cells or [rows.to_frame().with_columns(slice=pl.lit(""))], strict=True)
        placed = pl.concat(each.with_columns(axis=pl.lit(name)) for name, each in on_axes)
        entries = placed.join(quotas, on=["axis", "slice"]).unique(["row", "stratum"])
        requests.update(dict(entries["stratum"].value_counts().iter_rows()))
        sample.enter(batch, rows, entries)
    drawn = sample.close()
    sample.strata = [Stratum(p.key, requests[p.key], n, drawn[p.key]) for p, n in wanted.items()]
    return sample


def tickets(names: pl.Series, seed: int) -> pl.Series:
    """Return a number for each name, the same on any machine, which polars' own hash is not.

    Reference: Steele, Lea and Flood (2014), OOPSLA, 453-472 (SplitMix64).
    """

    def mixed(x: Any) -> Any:
        x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9
        x = (x ^ (x >> 27)) * 0x94D049BB133111EB
        return x ^ (x >> 31)

    sums = np.fromiter(map(zlib.crc32, names.cast(pl.Binary).to_list()), np.uint64, names.len())
    salt = mixed(np.array([(seed + 1) * 0x9E3779B97F4A7C15 % 2**64], np.uint64))
    return pl.Series("ticket", mixed(mixed(sums) ^ salt))


def _content(row: Original) -> str:
    """Return a row as text, by which rows can be ordered and told apart."""
    return row.strip() if isinstance(row, str) else json.dumps(row, sort_keys=True, default=str)


def _names(batch: Batch) -> pl.Series:
    """Return what makes rows one item: the id, else the input, else all that the row holds."""
    names = identities(batch.run).select(name=pl.coalesce("id", "input")).to_series()
    if names.has_nulls():
        nameless = names.is_null().arg_true()
        names = names.scatter(nameless, [_content(row) for row in batch.rows(nameless.to_list())])
    return names


def _variants(batch: Batch) -> pl.DataFrame:
    """Return what tells each row from the others of its item: its attempt, repeat and model."""
    frame = batch.frame
    absent = {name: None for name in VARIANTS if name not in frame}
    return frame.with_columns(**absent).select(pl.col(VARIANTS).cast(pl.String).fill_null("1"))


def _rows(batch: Batch, rows: pl.Series) -> Iterator[tuple[tuple[str, ...], Original]]:
    """Return these rows as they were written, each after its variant."""
    return zip(_variants(batch)[rows].iter_rows(), batch.rows(rows.to_list()), strict=True)


def _keep(held: _Rows, variant: tuple[str, ...], row: Original) -> None:
    """Hold a row. Of two for the same request, the same one is kept whichever comes first."""
    if variant not in held or _content(row) < _content(held[variant]):
        held[variant] = row
