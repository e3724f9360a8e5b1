"""What `requal suggest` says of the rules that it wrote."""

from collections.abc import Sequence
from pathlib import Path

from requal_tui import text
from requal_tui.behaviour.suggest.learning import Suggestion
from requal_tui.behaviour.suggest.writing import supported
from requal_tui.report.document import Command, Document, Section, paragraphs
from requal_tui.report.tables import table_of


def suggestion_document(suggestion: Suggestion, written: Sequence[Path], then: str) -> Document:
    """`then` is the command that uses the rules."""
    rows = []
    for rule in suggestion.rules:
        slices = [value for values in rule.table.get("only", {}).values() for value in values]
        scope = text.counted(len(slices), "slice") if slices[1:] else "".join(slices)
        share = text.percent(rule.support.held / rule.support.items)
        rows.append({"rule": rule.name, "held": share, "": rule.says + (scope and f" ({scope})")})
    beside = text.listed([path.name for path in written[1:]])
    said = paragraphs(f"All held for {supported(suggestion.together)}.")
    if suggestion.uncovered:
        said += paragraphs(f"No rule covers {text.counted(suggestion.uncovered, 'other output')}.")
    return Document(
        f"Wrote {text.counted(len(rows), 'rule')} to {written[0]}, on form and not correctness.",
        None,
        paragraphs(beside and f"Beside it: {beside}."),
        [
            Section("", [*table_of(rows), *said]),
            Section("", [Command(f"Next: read them, then {then}", indent=0)]),
        ],
    )
