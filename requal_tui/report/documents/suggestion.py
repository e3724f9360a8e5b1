"""What `requal suggest` says of the rules that it wrote."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from requal_tui import text
from requal_tui.behaviour.suggest.learning import Suggestion
from requal_tui.behaviour.suggest.writing import supported


def suggestion_lines(suggestion: Suggestion, written: Sequence[Path]) -> Iterator[str]:
    rules, beside = suggestion.rules, [path.name for path in written[1:]]
    yield f"Wrote {text.counted(len(rules), 'rule')} to {written[0]}, on form and not correctness."
    if beside:
        yield f"Beside it: {text.listed(beside)}."
    yield ""
    width = max(len(rule.name) for rule in rules)
    for rule in rules:
        share = text.percent(rule.support.held / rule.support.items)
        slices = [value for values in rule.table.get("only", {}).values() for value in values]
        scope = f" ({text.counted(len(slices), 'slice') if slices[1:] else ''.join(slices)})"
        yield f"  {rule.name:<{width}}  {share:>6}  {rule.says}{scope if slices else ''}"
    yield ""
    yield f"All held for {supported(suggestion.together)}."
    if suggestion.uncovered:
        yield f"No rule covers {text.counted(suggestion.uncovered, 'other output')}."
