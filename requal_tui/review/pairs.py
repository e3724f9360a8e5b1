"""The pairs of outputs that people can be shown, each in its cell."""

import json
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from hashlib import blake2b

import polars as pl

from requal_tui.comparison.comparison import Comparison
from requal_tui.comparison.results import OVERALL
from requal_tui.comparison.scores.outcomes import Outcomes
from requal_tui.comparison.scores.scoring import RESULT

PASS_MARK = 0.5
"""A judge's fractional score is read as acceptable from here up."""
NO_ANSWER = "(no answer: the request failed)"
"""An error's own text would name the provider."""


class Cell(IntEnum):
    BOTH = 0
    REGRESSED = 1
    FIXED = 2
    NEITHER = 3
    UNGRADED = 4
    IDENTICAL = 5
    GAP = 6
    """Only when gaps are taken at their worst."""


@dataclass(frozen=True, slots=True)
class Pair:
    """What a reviewer sees. Nothing here says which model wrote `a`."""

    id: str
    input: str | None
    expected: str | None
    a: str
    b: str


@dataclass(frozen=True, eq=False)
class Pairs:
    comparison: Comparison
    _digests: dict[int, str] = field(default_factory=dict)

    @cached_property
    def texts(self) -> pl.DataFrame:
        """A row per item: `input`, `expected`, and the outputs `old` and `new`."""
        items = self.comparison.baseline.items
        asked = [
            pl.col(name) if name in items else pl.lit(None, pl.String).alias(name)
            for name in ("input", "expected")
        ]
        old, new = _outputs(self.comparison.old), _outputs(self.comparison.new)
        return items.with_columns(*asked, old=old, new=new).select(
            "input", "expected", "old", "new"
        )

    @cached_property
    def frame(self) -> pl.DataFrame:
        """`item`, `id`, `cell` and the judge's `judged_old` and `judged_new`, for each item
        that both models answered and that is not held out."""
        comparison, baseline = self.comparison, self.comparison.baseline
        old, new = pl.col("judged_old"), pl.col("judged_new")
        identical = pl.lit(self.texts["old"] == self.texts["new"])
        cell = (
            pl.when(identical)
            .then(Cell.IDENTICAL.value)
            .otherwise(2 * (~old).cast(pl.Int64) + (~new).cast(pl.Int64))
            .fill_null(Cell.UNGRADED.value)
        )
        every = baseline.items.select(
            "id",
            judged_old=comparison.old.values(RESULT + OVERALL) >= PASS_MARK,
            judged_new=comparison.new.values(RESULT + OVERALL) >= PASS_MARK,
        )
        every = every.with_row_index("item").with_columns(cell=cell.cast(pl.Int64))
        return every.filter(self._answered & baseline.scope & ~baseline.hidden)

    @cached_property
    def _answered(self) -> pl.Series:
        old, new = self.comparison.old.per_item, self.comparison.new.per_item
        return (old["requests"] > 0) & (new["requests"] > 0) & ~self.comparison.different

    @cached_property
    def gaps(self) -> pl.Series:
        """A mask of the items that lack an answer, or on which the incumbent ended in an error."""
        errored = self.comparison.old.values("errored").fill_null(0) > 0
        return (~self._answered | errored) & self.comparison.baseline.scope

    @cached_property
    def members(self) -> pl.DataFrame:
        """`frame`'s rows once for each `group` that they are in."""
        members = self.comparison.baseline.slicing.members
        return members.join(self.frame, on="item", maintain_order="left")

    @cached_property
    def positions(self) -> dict[str, int]:
        ids = self.comparison.baseline.items["id"]
        return dict(zip(ids.to_list(), range(ids.len()), strict=True))

    @property
    def held_out(self) -> int:
        baseline = self.comparison.baseline
        return int((baseline.hidden & baseline.scope).sum())

    @property
    def has_outputs(self) -> bool:
        sides = (self.comparison.old, self.comparison.new)
        return all({"output", "tool_calls"} & set(side.run.frame.columns) for side in sides)

    @property
    def obstacle(self) -> str | None:
        """Why labels cannot give an interval for these runs."""
        comparison = self.comparison
        if not comparison.paired:
            return "the runs are unpaired"
        if comparison.old.repeated or comparison.new.repeated:
            return "the items have repeats"
        clusters = comparison.baseline.clusters
        if clusters is not None and clusters.is_duplicated().any():
            return "the items are in clusters"
        return None

    def digest(self, item: int) -> str:
        """Of all that a reviewer is shown of an item."""
        if item not in self._digests:
            shown = json.dumps(self.texts.row(item)).encode()
            self._digests[item] = blake2b(shown, digest_size=12).hexdigest()
        return self._digests[item]

    def candidate_is_a(self, item: int, seed: int) -> bool:
        name = self.comparison.baseline.items["id"][item]
        return blake2b(f"side:{seed}:{name}:{self.digest(item)}".encode()).digest()[0] % 2 == 1

    def blind(self, item: int, seed: int) -> Pair:
        if self.comparison.baseline.hidden[item]:
            raise ValueError("a held-out item cannot be shown")
        asked, expected, old, new = self.texts.row(item)
        a, b = (new, old) if self.candidate_is_a(item, seed) else (old, new)
        return Pair(self.comparison.baseline.items["id"][item], asked, expected, a or "", b or "")


def _outputs(side: Outcomes) -> pl.Series:
    """Each item's first answer with its tool calls; null where the run records neither."""
    frame = side.run.frame
    parts = [pl.col(name) for name in ("output", "tool_calls") if name in frame]
    if parts:
        joined = pl.concat_str(parts, separator="\n", ignore_nulls=True)
        recorded = pl.any_horizontal(part.is_not_null() for part in parts)
        texts = frame.select(pl.when(recorded).then(joined)).to_series()
    else:
        texts = pl.repeat(None, frame.height, dtype=pl.String, eager=True)
    first = side.requests.select("item", "row", "errored").unique("item", keep="first")
    every = pl.select(item=pl.int_range(side.items, dtype=pl.UInt32))
    rows = every.join(first, on="item", how="left", maintain_order="left")
    answer = pl.when("errored").then(pl.lit(NO_ANSWER)).otherwise(texts.gather(rows["row"]))
    return rows.select(answer).to_series()
