"""The kinds of requirement, and building them from a `[requirements]` table."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from requal_tui.errors import BadInputError
from requal_tui.requirements.kinds import conduct
from requal_tui.requirements.kinds import text as text_kinds
from requal_tui.requirements.kinds.expected import EqualsExpected
from requal_tui.requirements.kinds.python import PythonFunction
from requal_tui.requirements.kinds.structure import FitsSchema, Json
from requal_tui.requirements.kinds.tools import ToolCall, ToolSchema
from requal_tui.requirements.requirement import Origin, Requirement
from requal_tui.text import fold

OVERALL = "overall"

_CLASSES: tuple[type[Requirement], ...] = (
    Json,
    FitsSchema,
    text_kinds.StartsWith,
    text_kinds.EndsWith,
    text_kinds.Contains,
    text_kinds.NotContains,
    text_kinds.Regex,
    text_kinds.NotRegex,
    text_kinds.Count,
    text_kinds.Length,
    EqualsExpected,
    ToolSchema,
    ToolCall,
    conduct.Calls,
    conduct.NeverCalls,
    conduct.CallsInOrder,
    conduct.Steps,
    PythonFunction,
)
KINDS = {cls.kind: cls for cls in _CLASSES}


def load_requirements(
    tables: Mapping[str, Mapping[str, Any]], *, folder: Path, source: str, trust: bool = False
) -> tuple[Requirement, ...]:
    """Requirements from tables that fit requirements.schema.json; paths are relative to `folder`.

    Their files are read here, once, so that what is pinned is what scores.
    """
    origin = Origin(folder.resolve(), source, trust)
    requirements = []
    for name, table in tables.items():
        if fold(name) in (OVERALL, ""):
            raise BadInputError(
                f'{source}: requirements.{name}: the name "{name}" is reserved; choose another'
            )
        keys = {key: value for key, value in table.items() if key != "kind"}
        requirements.append(KINDS[table["kind"]](name=name, origin=origin, **keys))
    return tuple(requirements)
