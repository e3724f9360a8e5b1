"""Synthetic runs with known slices, for the finder and the what-if."""

import numpy as np
import polars as pl

from requal_tui.config.settings import Settings
from requal_tui.study.comparing import compare_runs


def runs(seed, n=5000, drop=0.0, where=None):
    """Equal models that disagree on a tenth of the items, less `drop` in 5% of them."""
    rng = np.random.default_rng(seed)
    items = pl.DataFrame(
        {
            "id": [f"item-{i}" for i in range(n)],
            "language": rng.choice(["de", "en", "fr", "ja"], n),
            "channel": rng.choice(["api", "chat", "fax", "mail", "web"], n),
            "tier": rng.choice(["free", "paid", "trial"], n),
            "tenant": rng.choice([f"t{i}" for i in range(8)], n),
            "pages": rng.lognormal(2, 1, n).round(3),
        }
    )
    if where is None:
        where = (pl.col("language") == "de") & (pl.col("channel") == "fax")
    inside, draw = items.select(where).to_series().to_numpy(), rng.random(n)
    fixed, neither = draw < 0.05, (draw >= 0.05) & (draw < 0.1)
    regressed = draw > 0.95 - drop * inside
    old = items.with_columns(passed=~(fixed | neither))
    return old, items.with_columns(passed=~(regressed | neither))


def saved(folder, old, new):
    paths = {"incumbent": folder / "old.jsonl", "candidate": folder / "new.jsonl"}
    for frame, path in zip((old, new), paths.values(), strict=True):
        frame.write_ndjson(path)
    return {name: str(path) for name, path in paths.items()}


def compared(folder, old, new, **settings):
    return compare_runs(Settings(saved(folder, old, new), **settings)).comparison
