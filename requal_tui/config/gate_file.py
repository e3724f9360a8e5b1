"""gate.toml or gate.yaml: the limits, by key."""

import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Final, Literal

from requal_tui.config.documents import (
    KeyPath,
    flatten,
    is_yaml,
    load_yaml,
    parse_document,
    read_document,
    read_settings_text,
    validate,
)
from requal_tui.errors import BadInputError, typed
from requal_tui.files import write_text
from requal_tui.frozen import Frozen

GATE_FILES = ("gate.toml", "gate.yaml", "gate.yml")
COST_CAP: KeyPath = ("cost", "cap")
POOL: KeyPath = ("pool",)
ANY: Final = "any"
Looks = int | Literal["any"]
Edits = Mapping[KeyPath, float | bool | str | list[list[str]] | None]
"""New values by key; None removes the key."""


class Gate(Frozen):
    values: Mapping[KeyPath, Any]
    source: str = GATE_FILES[0]

    @property
    def looks(self) -> Looks:
        """How often one candidate may be judged on new results."""
        looks = self.values.get(("looks",), 1)
        return ANY if isinstance(looks, str) else int(looks)

    @property
    def pools(self) -> list[list[str]]:
        """Lists of slices that are each judged as one."""
        return list(self.values.get(POOL, []))

    @property
    def mix(self) -> str | None:
        return self.values.get(("aggregate", "mix"))

    @property
    def cost_cap(self) -> float | None:
        """The most that one request can cost, if the gate says."""
        return self.values.get(COST_CAP)

    def edited(self, edits: Edits) -> "Gate":
        """Return the gate as it would be, checked like a file, with nothing written."""
        return gate_of(self.document(edits), Path(self.source))

    def document(self, edits: Edits) -> dict[str, Any]:
        """Return its values with these edits, as nested tables."""
        document: dict[str, Any] = {}
        _apply(document, {**self.values, **edits})
        return document


def gate_path(folder: Path) -> Path:
    """Return a study's gate file. Raise BadInputError if it has none, or two."""
    found = [folder / name for name in GATE_FILES if (folder / name).exists()]
    if len(found) > 1:
        raise BadInputError(f"{found[0]} and {found[1].name} are both there; keep one gate")
    if not found:
        raise BadInputError(
            f"{folder / GATE_FILES[0]}: no such file" + typed("; `requal init` drafts one")
        )
    return found[0]


def gate_of(document: Mapping[str, Any], path: Path) -> Gate:
    """Return the gate of a file's values. Raise BadInputError for one that is not allowed."""
    validate(document, "gate", path)
    return Gate({k: v for k, v in flatten(document).items() if k != ("format",)}, str(path))


def read_gate_file(path: Path) -> Gate:
    """Return the gate in a TOML or YAML file."""
    return gate_of(read_document(path), path)


def read_gate(folder: Path) -> Gate:
    """Return a study's gate."""
    return read_gate_file(gate_path(folder))


def edit_gate(folder: Path, edits: Edits) -> None:
    """Change some keys, and keep the file's comments and order."""
    path = gate_path(folder)
    text = (_edit_yaml if is_yaml(path) else edit_toml)(read_settings_text(path), edits)
    gate_of(parse_document(text, path), path)
    write_text(path, text)


def edit_toml(text: str, edits: Edits) -> str:
    """Return the text with some keys changed, and its comments and order kept."""
    import tomlkit

    document = tomlkit.parse(text)
    _apply(document, edits)
    return tomlkit.dumps(document)


def _edit_yaml(text: str, edits: Edits) -> str:
    from ruamel.yaml import YAML

    yaml, buffer = YAML(), io.StringIO()
    yaml.preserve_quotes = True
    document = load_yaml(yaml, text)
    _apply(document, edits)
    yaml.dump(document, buffer)
    return buffer.getvalue()


def _apply(document: Any, edits: Edits) -> None:
    for (*parents, key), value in edits.items():
        table = document
        for name in parents:
            if value is not None and name not in table:
                table[name] = {}
            table = table.get(name, {})
        if value is None:
            table.pop(key, None)
        else:
            table[key] = value
