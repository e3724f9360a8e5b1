"""A suggestion as files that a person can read and edit."""

import json
import re
from pathlib import Path
from typing import Any

from requal_tui import files
from requal_tui.behaviour.suggest.drafts import DRAFT_FILE
from requal_tui.behaviour.suggest.learning import Rule, Suggestion, Support
from requal_tui.config import GATE_FILES, STUDY_FILE
from requal_tui.errors import BadInputError, typed

HEADER = """\
# Learned from the incumbent's outputs. These rules cover form, not correctness.
# Delete any that is only its habit, and tighten any that you know more about.
"""


def check_target(path: Path) -> None:
    """Raise BadInputError unless rules may go in a file of this name."""
    if path.suffix.lower() != ".toml" or path.name in (STUDY_FILE, *GATE_FILES):
        raise BadInputError(f"{path}: the rules need a .toml file of their own, such as rules.toml")


def write_rules(suggestion: Suggestion, path: Path, *, force: bool = False) -> list[Path]:
    """Write the rules, and their schemas beside them. Return the files, the rules first.

    Without `force`, raises BadInputError if any of them exists.
    """
    texts = {path: HEADER}
    for rule in suggestion.rules:
        texts[path] += f"\n# {rule.says}.\n# Held for {supported(rule.support)}.\n"
        lines = [f"[requirements.{_key(rule.name)}]", *_pairs(table_of(rule, path))]
        texts[path] += "\n".join(lines) + "\n"
        if rule.contents:
            contents = json.dumps(rule.contents, indent=2, ensure_ascii=False)
            texts[_file_of(rule, path)] = contents + "\n"
    for target in texts:
        if target.exists() and not force:
            raise BadInputError(
                f"{target}: already there; name another file" + typed(", or pass --force")
            )
    with files.os_errors(path.parent):
        path.parent.mkdir(parents=True, exist_ok=True)
    for target in reversed(texts):
        files.write_text(target, texts[target])
    return list(texts)


def table_of(rule: Rule, path: Path) -> dict[str, Any]:
    """Return the rule as the file at `path` has it."""
    name = _file_of(rule, path).name
    return {key: name if value == DRAFT_FILE else value for key, value in rule.table.items()}


def supported(support: Support) -> str:
    """Return the words that follow "held for"."""
    return (
        f"{support.held:,} of {support.items:,} outputs, and for {support.held_unseen:,} "
        f"of the {support.unseen:,} set aside as a check"
    )


def _file_of(rule: Rule, path: Path) -> Path:
    return path.with_suffix(f".{rule.name}.json")


def _pairs(table: dict[str, Any]) -> list[str]:
    """Return each key with its value as TOML. tomli_w would double a pattern's backslashes."""
    return [f"{_key(key)} = {_value(value)}" for key, value in table.items()]


def _key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else _value(name)


def _value(value: Any) -> str:
    if isinstance(value, dict):
        return f"{{ {', '.join(_pairs(value))} }}"
    if isinstance(value, str) and "\\" in value and "'" not in value and value.isprintable():
        return f"'{value}'"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
