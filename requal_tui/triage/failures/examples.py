"""One failure that stands for its group."""

import polars as pl

from requal_tui.comparison.comparison import Comparison
from requal_tui.triage.failures.groups import FailureGroup
from requal_tui.triage.failures.reasons import reasons

LONGEST_QUOTE = 300


def example_of(comparison: Comparison, group: FailureGroup) -> dict[str, str]:
    """The id, reason, input and output of the candidate's first such failure, if it has one."""
    if not group.new:
        return {}
    item, side = group.new_items[0], comparison.new
    requests = side.requests.filter(pl.col("item") == item)
    found = reasons(comparison, side, group.requirement, requests)
    alike = found.sort(pl.col("public_signature") != group.public_signature, "row")
    labels = comparison.baseline.items.row(item, named=True)
    answer = side.run.frame.row(alike["row"][0], named=True)
    quotes = {
        "id": labels["id"],
        "reason": alike["reason"][0],
        "input": labels.get("input"),
        "output": answer.get("output") or answer.get("tool_calls"),
    }
    return {
        role: quote if len(quote) <= LONGEST_QUOTE else quote[:LONGEST_QUOTE] + "…"
        for role, quote in quotes.items()
        if quote
    }
