"""Ways to take the answer out of an output and compare it with the expected one."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import polars as pl

from requal_tui import text
from requal_tui.behaviour.suggest.learning import answers_of
from requal_tui.comparison import Baseline
from requal_tui.frozen import Frozen
from requal_tui.requirements import assess, load_requirements
from requal_tui.runs.privacy import is_private

MOST_LABELS, FEWEST_WITH_LABEL, MOST_ITEMS = 12, 5, 2000
ABOUT_AS_GOOD, WORTH_OFFERING = 0.9, 0.25
"""As parts of the share that the best way passes."""
NUMBER = r"-?[0-9]+(?:\.[0-9]+)?"


class Extraction(Frozen):
    says: str
    table: dict[str, Any]
    """The requirement, as requal.toml has it."""
    share: float
    """Of the incumbent's answers that it passes."""


def comparing(pattern: str = "", **keys: object) -> dict[str, Any]:
    """Return the requirement that the pattern's first group, or else the output, is as expected."""
    extract = {"extract": pattern} if pattern else {}
    return {"kind": "equals_expected", **extract, "ignore_case": True, **keys}


def extractions(baseline: Baseline) -> list[Extraction]:
    """Return the ways that pass some of the incumbent's answers, the best first.

    Of two that are about as good, the answer's last mention comes before its first, since a
    candidate may reason aloud where the incumbent did not.
    """
    rows = answers_of(baseline)
    if "expected" not in rows or not rows["expected"].count():
        return []
    rows, found = rows.sample(min(MOST_ITEMS, rows.height), seed=0), []
    for says, table in _ways(rows["expected"].drop_nulls().str.strip_chars()):
        loaded = load_requirements({"answer": table}, folder=Path(), source="suggest")
        held = assess(loaded, rows)[0].to_series()
        if held.any():
            found.append(Extraction(says, table, int(held.sum()) / held.count()))
    best = max((way.share for way in found), default=0)
    offered = (way for way in found if way.share >= WORTH_OFFERING * best)
    return sorted(offered, key=lambda way: -min(way.share, ABOUT_AS_GOOD * best))


def _ways(expected: pl.Series) -> Iterator[tuple[str, dict[str, Any]]]:
    yield "the whole output", comparing(ignore_case=False)
    yield "the whole output, ignoring case", comparing()
    yield "what follows the last “Answer:”", comparing(r"(?s).*answer\W*:[\s*]*([^\n]*[^\s.*])")
    yield r"the last \boxed{…}", comparing(r"(?s).*\\boxed\{([^{}]*)\}")
    if expected.str.contains(f"^{NUMBER}$").all():
        # Commas may set thousands apart, so neither side of one is taken for a whole number.
        last = rf"(?s)(?:^|.*[^0-9.,-])({NUMBER})[^0-9]*$"
        yield "the last number", comparing(last, tolerance=0)
        return
    is_letter = expected.str.contains("^[A-Z]$").all()  # "a" is also a word
    labels, counts = (expected if is_letter else expected.str.to_lowercase()).value_counts()
    are_shared = 1 < len(labels) <= MOST_LABELS and (counts >= FEWEST_WITH_LABEL).all()
    if not are_shared or is_private(expected, "expected"):
        return
    names = sorted(labels, key=lambda label: (-len(label), label))
    either, shown = "|".join(map(re.escape, names)), text.one_line("/".join(names), 24)
    # "not spam" ends in "spam", which would then be the last label.
    if not any(a != b and re.search(rf"\b{re.escape(a)}\b", b) for a in names for b in names):
        yield f"the last {shown}", comparing(rf"(?s).*\b({either})\b", ignore_case=not is_letter)
    yield f"the first {shown}", comparing(rf"\b({either})\b", ignore_case=not is_letter)
