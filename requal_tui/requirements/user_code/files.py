"""A study's Python files: read once, and pinned by their syntax."""

import ast
import warnings
from pathlib import Path
from typing import Any

from requal_tui.errors import BadInputError
from requal_tui.requirements.documents.values import digest
from requal_tui.requirements.requirement import Origin

_NO_MEANING = ("ctx", "kind", "type_comment", "type_ignores")


class UserCode:
    """A file and the modules beside it that it imports. None of it is executed here."""

    def __init__(self, path: Path, origin: Origin) -> None:
        self._origin = origin
        self._main = path
        self.sources: dict[Path, str] = {}
        self.trees: dict[Path, ast.Module] = {}
        self._read(path)

    def digests(self) -> dict[str, str]:
        relative = self._origin.relative
        return {relative(path): digest(_as_json(tree)) for path, tree in self.trees.items()}

    def _read(self, path: Path) -> None:
        name = self._origin.relative(path)
        source = self.sources[path] = self._origin.read(path)
        try:
            with warnings.catch_warnings(action="ignore"):
                tree = self.trees[path] = ast.parse(source, name)
            _as_json(tree)
        except SyntaxError as error:
            raise BadInputError(f"{name}:{error.lineno or 1}: not Python: {error.msg}") from error
        except (ValueError, RecursionError, MemoryError) as error:
            raise BadInputError(f"{name}: cannot be read as Python: {error}") from error
        for node in ast.walk(tree):
            if isinstance(node, ast.Import):
                imported = [alias.name for alias in node.names]
            else:
                imported = [node.module or ""] if isinstance(node, ast.ImportFrom) else []
            for neighbour in (self._main.parent / f"{module}.py" for module in imported):
                if neighbour not in self.trees and neighbour.is_file():
                    self._read(neighbour)


def _as_json(node: Any) -> Any:
    """A syntax tree as JSON. Empty fields are left out, as each Python version adds some."""
    if isinstance(node, list):
        return [_as_json(child) for child in node if not _is_prose(child)]
    if isinstance(node, ast.Constant):
        return ["Constant", ascii(node.value)]
    if isinstance(node, ast.JoinedStr):
        return ["JoinedStr", _joined(node.values)]
    if not isinstance(node, ast.AST):
        return node
    fields = {key: _as_json(v) for key, v in ast.iter_fields(node) if key not in _NO_MEANING}
    return [type(node).__name__, {key: v for key, v in fields.items() if v not in (None, [])}]


def _is_prose(node: Any) -> bool:
    """A docstring, or any other string that stands alone as a comment."""
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _joined(parts: list[ast.expr]) -> list[Any]:
    """An f-string's parts; versions differ in where they cut its plain text."""
    joined: list[Any] = [""]
    for part in parts:
        if isinstance(part, ast.Constant):
            joined[-1] += part.value
        else:
            joined += [_as_json(part), ""]
    return joined
