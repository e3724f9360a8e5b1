"""Ids for rows that have none, or that share one."""

import hashlib

import polars as pl

from requal_tui.runs.table import filled

DIGEST_BYTES = 8
DIGEST_OF = "a digest of "


def digests(inputs: pl.Series) -> pl.Series:
    texts = filled(inputs).str.replace_all("\r\n", "\n", literal=True).cast(pl.Binary)
    found = [text and hashlib.blake2b(text, digest_size=DIGEST_BYTES).hexdigest() for text in texts]
    return pl.Series(found, dtype=pl.String)
