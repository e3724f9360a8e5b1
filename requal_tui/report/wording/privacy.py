"""Keeping inputs out of a report where they serve as ids."""

import re
from collections.abc import Sequence

from requal_tui.result import Result
from requal_tui.runs.ids import DIGEST_OF

_NAMES_AN_ID = re.compile(r"(id|index|idx|key)\W*$", re.IGNORECASE)
_WORDY = r"\s|.{80}"


def ids_are_labels(result: Result, others: Sequence[str] = ()) -> bool:
    """False where the ids may be the inputs themselves. `others` are ids outside the comparison."""
    comparison = result.comparison
    items = comparison.baseline.items
    origin = comparison.old.run.origins.get("id", "")
    if origin.startswith(DIGEST_OF):
        return True
    repeats_input = "input" in items and (items["id"] == items["input"]).any()
    wordy = items["id"].str.contains(_WORDY).any() or any(re.search(_WORDY, i) for i in others)
    return bool(_NAMES_AN_ID.search(origin)) and not (repeats_input or wordy)
