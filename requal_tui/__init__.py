"""Decide, slice by slice, whether a candidate LLM can replace the incumbent.

These names are the public API (docs/reference/api.md). The engine loads when one is first used.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.3.0"
__all__ = [
    "BadInputError",
    "Lineup",
    "Receipt",
    "RefusedError",
    "RequalError",
    "Result",
    "Review",
    "Study",
    "Verdict",
    "compare",
    "find",
    "monitor",
    "plan",
    "run",
    "sample",
    "suggest",
]

_HOMES = {
    "BadInputError": "errors",
    "Lineup": "api.results",
    "Receipt": "api.results",
    "RefusedError": "errors",
    "RequalError": "errors",
    "Result": "api.results",
    "Review": "api.review",
    "Study": "api.study",
    "Verdict": "gate.verdicts",
    "compare": "api.runs",
    "find": "api.inspecting",
    "monitor": "api.inspecting",
    "plan": "api.planning",
    "run": "api.running",
    "sample": "api.planning",
    "suggest": "api.inspecting",
}

if TYPE_CHECKING:
    from requal_tui.api.inspecting import find, monitor, suggest
    from requal_tui.api.planning import plan, sample
    from requal_tui.api.results import Lineup, Receipt, Result
    from requal_tui.api.review import Review
    from requal_tui.api.running import run
    from requal_tui.api.runs import compare
    from requal_tui.api.study import Study
    from requal_tui.errors import BadInputError, RefusedError, RequalError
    from requal_tui.gate import Verdict
else:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"requal_tui.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
