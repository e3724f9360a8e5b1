"""The holdout: items that are hidden while a prompt is tuned."""

from hashlib import blake2b

import polars as pl

from requal_tui.config.reading import Reading
from requal_tui.config.settings import Holdout
from requal_tui.errors import BadInputError, suggest

USUAL_SPLITS = ("holdout", "heldout", "held_out", "test")


def holdout_mask(items: pl.DataFrame, holdout: Holdout | None) -> pl.Series:
    """Which items are held out. Adding items moves none. A cluster stays together, and so do
    ids with one input."""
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
    """The held-out items, without any that a visible item repeats, as a split may allow."""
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
