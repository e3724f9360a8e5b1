"""The rules that `requal suggest` wrote, as a document and as JSON."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from requal_tui import text
from requal_tui.behaviour.suggest import writing
from requal_tui.behaviour.suggest.learning import Suggestion, Support
from requal_tui.report.document import Document, ShellLine, section, table_of
from requal_tui.report.json import Json, Strings, document, filled


class RuleJson(Struct):
    """A rule, and the outputs that it held for: of all, and of those set aside as a check."""

    name: str
    requirement: Json
    held: int
    items: int
    held_unseen: int
    unseen: int


class SuggestionJson(Struct):
    """What `suggest` wrote. `uncovered` counts the outputs that no rule applies to."""

    files: Strings
    rules: list[RuleJson]
    together: Support
    uncovered: int


def suggestion_report(
    found: Suggestion, written: Sequence[Path], then: str
) -> tuple[Json, Document]:
    """Return the JSON and the document. `then` is the command that uses the rules."""
    rows, rules = [], []
    for rule in found.rules:
        slices = [value for values in rule.table.get("only", {}).values() for value in values]
        scope = text.counted(len(slices), "slice") if slices[1:] else "".join(slices)
        share = text.percent(rule.support.held / rule.support.items)
        rows.append({"rule": rule.name, "held": share, "": rule.says + (scope and f" ({scope})")})
        table = writing.table_of(rule, written[0])
        rules.append(filled(RuleJson, rule, rule.support, requirement=table))
    said = [f"All held for {writing.supported(found.together)}."]
    if found.uncovered:
        said.append(f"No rule covers {text.counted(found.uncovered, 'other output')}.")
    beside = text.listed(path.name for path in written[1:])
    shown = Document(
        f"Wrote {text.counted(len(rows), 'rule')} to {written[0]}, on form and not correctness.",
        [beside and f"Beside it: {beside}."],
        [
            section("", table_of(rows), *said),
            section("", ShellLine(f"Next: read them, then {then}", lead="")),
        ],
    )
    return document(SuggestionJson, found, files=[*map(str, written)], rules=rules), shown
