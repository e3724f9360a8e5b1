"""The rules that `suggest` wrote, as JSON."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from requal_tui.behaviour.suggest.learning import Suggestion
from requal_tui.behaviour.suggest.writing import table_of


def suggestion_json(suggestion: Suggestion, written: Sequence[Path]) -> dict[str, Any]:
    return {
        "files": list(map(str, written)),
        "rules": [
            {"name": r.name, "requirement": table_of(r, written[0]), **asdict(r.support)}
            for r in suggestion.rules
        ],
        "together": asdict(suggestion.together),
        "uncovered": suggestion.uncovered,
    }
