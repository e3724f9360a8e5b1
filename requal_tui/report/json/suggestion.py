"""The rules that `suggest` wrote, as JSON."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from requal_tui.behaviour.suggest.learning import Suggestion, Support
from requal_tui.behaviour.suggest.writing import table_of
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


def suggestion_json(suggestion: Suggestion, written: Sequence[Path]) -> Json:
    rules = [
        filled(RuleJson, rule, rule.support, requirement=table_of(rule, written[0]))
        for rule in suggestion.rules
    ]
    return document(SuggestionJson, suggestion, files=[*map(str, written)], rules=rules)
