"""The item table: each item's labels from the incumbent's side, its cluster, and the holdout."""

from hashlib import blake2b

import polars as pl

from requal_tui import text
from requal_tui.config import Holdout, Reading
from requal_tui.doubts import Doubt, blocks, resolved
from requal_tui.errors import BadInputError, ReadingError, suggest, typed
from requal_tui.runs.frame import FIELD, Run, spelling
from requal_tui.runs.privacy import some_ids

LABELS = ("input", "expected", "cluster", "split")
INCUMBENT_LACKS = "incumbent_lacks_items"


def item_table(run: Run, listed: Run | None) -> tuple[pl.DataFrame, list[Doubt]]:
    """Return a row per id of `run`, with the items file's labels over the run's own, and doubts
    about ids that only one has. Raises BadInputError if they share none."""
    frame = run.frame
    if "attempt" in frame:
        frame = frame.sort("attempt", maintain_order=True)
    items = frame.select("id", *labels_of(frame), "^input_tokens$")
    if "attempt" in frame or "repeat" in frame:
        # An errored row often carries no labels, so take them from any row that does.
        items = items.group_by("id", maintain_order=True).agg(pl.all().drop_nulls().first())
    if listed is None:
        return items, []

    own = {spelling(column): column for column in items.columns}
    names = {column: own.get(spelling(column), column) for column in labels_of(listed.frame)}
    labels = listed.frame.select("id", *(pl.col(old).alias(new) for old, new in names.items()))
    unlisted = items.filter(~pl.col("id").is_in(labels["id"].implode()))["id"]
    if unlisted.len() == items.height:
        shown = some_ids(labels["id"]), some_ids(unlisted)
        raise ReadingError(
            f"{listed.source}: none of its ids ({shown[0]}) is in {run.source} "
            f"({shown[1]}); map the id" + typed(" with --column id=FIELD"),
            values=shown,
        )
    joined = items.select("id").join(labels, on="id", how="left", maintain_order="left")
    # A label that the list leaves blank is the run's own, unless only one of them holds tags.
    alike = [c.name for c in joined if items.schema.get(c.name) == c.dtype]
    items = items.with_columns(joined.with_columns(pl.coalesce(joined[c], items[c]) for c in alike))
    doubts = []
    if unlisted.len():
        cause = f"lacks {text.counted(unlisted.len(), 'item')} of {run.source}"
        doubts.append(
            resolved("unlisted", f"{cause}, which keep their own labels", at=listed.source)
        )
    if unused := labels.height - (items.height - unlisted.len()):
        cause = (
            f"has {text.counted(unused, 'item')} that the incumbent lacks, and they are not judged"
        )
        remedy = "run both models on them, or take them off the list"
        doubts.append(blocks(INCUMBENT_LACKS, cause, remedy, at=listed.source))
    return items, doubts


def labels_of(frame: pl.DataFrame) -> list[str]:
    """Return the columns that describe the item."""
    return [c for c in frame.columns if c in LABELS or c.startswith(FIELD)]


NEGLIGIBLE = 1.05
"""Copies that could multiply a variance by no more than this are not worth a cluster."""


def clusters_of(items: pl.DataFrame, *, independent: bool) -> pl.Series | None:
    """Return a number for each item's cluster: the declared one, else its input and answer key.

    None where every item stands alone.
    """
    if _are_declared(items):
        names = items["cluster"]
    elif independent or "input" not in items or items["input"].hash().n_unique() == items.height:
        return None
    else:
        asked = pl.concat_str(pl.col("^(input|expected)$"), separator="\x1f", ignore_nulls=True)
        names = items.select(pl.when(pl.col("input").is_not_null()).then(asked)).to_series()
        sizes = names.drop_nulls().unique_counts().cast(float)
        if (sizes**2).sum() + names.null_count() <= NEGLIGIBLE * items.height:
            return None
    alone = -1 - pl.int_range(items.height, eager=True)
    return names.rank("dense").cast(int).fill_null(alone).alias("cluster")


def shared_inputs(items: pl.DataFrame, clusters: pl.Series | None) -> list[Doubt]:
    """Return the note that items with one input were taken for a cluster, if they were."""
    if clusters is None or _are_declared(items):
        return []
    cause = (
        f"The {text.counted(items.height, 'item')} have only "
        f"{text.counted(clusters.n_unique(), 'different input')}, and those that share "
        "one count as a cluster; "
        + typed("pass --independent", "set “independent”")
        + " if they differ in something else."
    )
    return [resolved("shared_inputs", cause)]


def _are_declared(items: pl.DataFrame) -> bool:
    return "cluster" in items and items["cluster"].count() > 0


USUAL_SPLITS = ("holdout", "heldout", "held_out", "test")


def holdout_mask(items: pl.DataFrame, holdout: Holdout | None) -> pl.Series:
    """Return which items are held out.

    Adding items moves none. A cluster stays together, and so do ids with one input.
    """
    if holdout is None:
        return pl.repeat(False, items.height, eager=True)
    if holdout.share is None:
        return _by_split(items, holdout.split)
    keys = [pl.col("^cluster$"), pl.col("id")]
    if holdout.by_input and "input" in items:
        # Its words in sorted order, so that saving the file again in another way moves nothing.
        words = pl.col("input").str.extract_all(r"\w+").list.sort().list.join(" ")
        keys.insert(1, words.replace("", None))
    units = items.select(pl.coalesce(keys)).to_series()
    # polars' own hash may change between its versions.
    draws = (blake2b(f"{holdout.seed}:{unit}".encode(), digest_size=8).digest() for unit in units)
    return pl.Series([int.from_bytes(draw) < holdout.share * 2**64 for draw in draws])


def unseen(items: pl.DataFrame, held_out: pl.Series, reading: Reading) -> pl.Series:
    """Return the held-out items, without any that a visible item repeats, as a split may allow."""
    if reading.independent or "input" not in items:
        return held_out
    asked = items.select(pl.struct(pl.col("^(input|expected)$")).hash()).to_series()
    repeated = asked.is_in(asked.filter(~held_out).implode()) & items["input"].is_not_null()
    return held_out & ~repeated


def _by_split(items: pl.DataFrame, wanted: str | None) -> pl.Series:
    if "split" not in items.columns:
        raise BadInputError("holdout: the items have no split column; give a share and a seed")
    splits = items["split"].str.strip_chars().str.to_lowercase()
    found = sorted(splits.drop_nulls().unique())
    name = wanted.strip().lower() if wanted else next((s for s in USUAL_SPLITS if s in found), "")
    if name not in found:
        raise BadInputError(
            f'holdout: no item\'s split is "{name or USUAL_SPLITS[0]}"; '
            f"set holdout.split: {suggest(name, found)}"
        )
    return (splits == name).fill_null(False)
