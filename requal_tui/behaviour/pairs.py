"""The pairs behind a change, and those that differ most. Held-out items are never listed."""

from dataclasses import dataclass

import polars as pl

from requal_tui.behaviour.results import Behaviour, Change
from requal_tui.behaviour.traits import LENGTH, Trait
from requal_tui.comparison.baseline import Baseline

MOST_LISTED = 500
CHARACTERS_SHOWN = 20_000
_SHOWN = pl.concat_str("output", "tool_calls", separator="\n", ignore_nulls=True)


@dataclass(frozen=True, slots=True)
class Marked:
    text: str
    spans: tuple[tuple[int, int], ...]


@dataclass(frozen=True, slots=True)
class Pair:
    id: str
    input: str | None
    old: str | None
    """None where the runs are unpaired and the output is the other run's."""
    new: str | None

    def marked(self, traits: list[Trait]) -> tuple[Marked | None, ...]:
        return tuple(
            None if text is None else Marked(text, tuple(s for t in traits for s in t.spans(text)))
            for text in (self.old, self.new)
        )


def pairs_behind(behaviour: Behaviour, change: Change, baseline: Baseline) -> list[Pair]:
    """The pairs that moved as the change did; of unpaired runs, the outputs with the trait."""
    outputs = behaviour.outputs
    old, new = (side[change.trait.name].cast(pl.Float64) for side in (behaviour.old, behaviour.new))
    if outputs.paired:
        rows, by = _side_by_side(behaviour), new - old if change.rose else old - new
    else:
        own, other = ("new", "old") if change.rose else ("old", "new")
        rows, by = (outputs.new, new) if change.rose else (outputs.old, old)
        rows = rows.with_columns(_SHOWN.alias(own), pl.lit(None, pl.String).alias(other))
    inside = baseline.slicing.items_in(change.slice).implode()
    return _listed(rows.with_columns(by=by).filter(pl.col("item").is_in(inside)), baseline)


def most_different(behaviour: Behaviour, baseline: Baseline) -> list[Pair]:
    """By the share of words that only one output has, then by the traits that differ."""
    if not behaviour.outputs.paired:
        return []
    old, new = (pl.col(s).str.extract_all(r"\p{Han}|[\w--\p{Han}]+") for s in ("old", "new"))
    apart = old.list.set_symmetric_difference(new).list.len() / old.list.set_union(new).list.len()
    traits = (behaviour.old != behaviour.new).with_columns(pl.lit(False).alias(LENGTH.name))
    unequal = pl.col("old") != pl.col("new")
    by = pl.when(unequal).then(0.001 + apart.fill_nan(0) + 0.1 * traits.sum_horizontal())
    return _listed(_side_by_side(behaviour).with_columns(by=by), baseline)


def _side_by_side(behaviour: Behaviour) -> pl.DataFrame:
    outputs = behaviour.outputs
    return outputs.old.select(
        "item", "input", old=_SHOWN, new=outputs.new.select(_SHOWN).to_series()
    )


def _listed(rows: pl.DataFrame, baseline: Baseline) -> list[Pair]:
    rows = rows.with_columns(id=baseline.shown_ids.gather(rows["item"]))
    rows = rows.filter(pl.col("id").is_not_null(), pl.col("by") > 0)
    rows = rows.sort("by", descending=True, maintain_order=True).head(MOST_LISTED)
    texts = pl.col("input", "old", "new").str.head(CHARACTERS_SHOWN)
    return [Pair(*row) for row in rows.select("id", texts).iter_rows()]
