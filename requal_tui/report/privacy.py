"""Keeping inputs, outputs and held-out items out of what is shown or sent on."""

import re

from requal_tui.gate.result import Result
from requal_tui.runs.build import DIGEST_OF

_EXAMPLE_IDS = re.compile(
    r'^(Between the runs, .*?|.*? lacks [\d,]+ items? of .*?): ".*', re.DOTALL
)
_UNREADABLE_VALUE = re.compile(r'".*"(?=.*, so the field was left out$)', re.DOTALL)
_NAMES_AN_ID = re.compile(r"(id|index|idx|key)\W*$", re.IGNORECASE)


def shown_notes(result: Result, *, quote: bool = True) -> list[str]:
    """The result's notes. The ids and values that they quote could be held-out items' too."""
    if quote and not result.comparison.baseline.hidden.any():
        return list(result.notes)
    return [_UNREADABLE_VALUE.sub("a value", _EXAMPLE_IDS.sub(r"\1.", n)) for n in result.notes]


def ids_are_labels(result: Result) -> bool:
    """False where the ids may be the inputs themselves."""
    comparison = result.comparison
    items = comparison.baseline.items
    origin = comparison.old.run.origins.get("id", "")
    if origin.startswith(DIGEST_OF):
        return True
    repeats_input = "input" in items and (items["id"] == items["input"]).any()
    wordy = items["id"].str.contains(r"\s|.{80}").any()
    return bool(_NAMES_AN_ID.search(origin)) and not (repeats_input or wordy)
