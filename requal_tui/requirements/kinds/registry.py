"""The kinds of requirement."""

from requal_tui.requirements.kinds import conduct
from requal_tui.requirements.kinds import text as text_kinds
from requal_tui.requirements.kinds.expected import EqualsExpected
from requal_tui.requirements.kinds.python import PythonFunction
from requal_tui.requirements.kinds.structure import FitsSchema, Json
from requal_tui.requirements.kinds.tools import ToolCall, ToolSchema
from requal_tui.requirements.requirement import Requirement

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
