"""Keeping inputs and people's details out of a report where they serve as ids."""

import re
from collections.abc import Sequence

import polars as pl

from requal_tui.result import Result
from requal_tui.runs import DIGEST_OF
from requal_tui.runs.privacy import are_labels

_NAMES_AN_ID = re.compile(r"(id|index|idx|key|#)\W*$", re.IGNORECASE)


def ids_are_labels(result: Result, others: Sequence[str] = ()) -> bool:
    """False where the ids may be the inputs themselves. `others` are ids outside the comparison."""
    comparison = result.comparison
    items = comparison.baseline.items
    origin = comparison.old.run.origins.get("id", "")
    if origin.startswith(DIGEST_OF):
        return True
    repeats_input = "input" in items and (items["id"] == items["input"]).any()
    are_plain = are_labels(items["id"]) and are_labels(pl.Series(others, dtype=pl.String))
    return bool(_NAMES_AN_ID.search(origin)) and are_plain and not repeats_input


def shown_ids(result: Result, ids: Sequence[str]) -> list[str]:
    """Return the ids if they are plainly labels or text was asked for, and else none."""
    return list(ids) if ids and (result.quotes or ids_are_labels(result, ids)) else []
