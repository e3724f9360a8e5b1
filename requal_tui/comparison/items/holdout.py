"""The holdout: items that are hidden while a prompt is tuned."""

from hashlib import blake2b

import polars as pl

from requal_tui.config.settings import Holdout
from requal_tui.errors import BadInputError, suggest

USUAL_SPLITS = ("holdout", "heldout", "held_out", "test")


def holdout_mask(items: pl.DataFrame, holdout: Holdout | None) -> pl.Series:
    """Which items are held out. Adding items moves none, and a cluster stays together."""
    if holdout is None:
        return pl.repeat(False, items.height, eager=True)
    if holdout.share is None:
        return _by_split(items, holdout.split)
    units = items.select(pl.coalesce(pl.col("^cluster$"), "id")).to_series()
    # polars' own hash may change between its versions.
    draws = (blake2b(f"{holdout.seed}:{unit}".encode(), digest_size=8).digest() for unit in units)
    return pl.Series([int.from_bytes(draw) < holdout.share * 2**64 for draw in draws])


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
