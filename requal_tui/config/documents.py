"""A TOML or YAML file as plain values, held to one of the schemas that ship beside this module."""

import json
import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from decimal import Decimal
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import TYPE_CHECKING, Any

from requal_tui.errors import BadInputError, suggest
from requal_tui.files import os_errors, read_text
from requal_tui.text import one_line

if TYPE_CHECKING:
    from jsonschema import ValidationError

KeyPath = tuple[str, ...]
LEDGER_FILE = "requal.ledger"
MAX_BYTES = 5_000_000
MAX_VALUES = 200_000
MAX_DEPTH = 16
TYPING_SLIPS = (
    (r"[=:]\xa0|\xa0=|(?m:^\xa0)", "the file has a no-break space where a plain one belongs"),
    (r"= *[“‘„]", "the file has curly quotes where straight ones belong"),
    (r"= *\d+,\d", "write decimals with a point"),
    (r"= *[\d.]+ *%", "limits are fractions, so 2% is 0.02"),
    (r"\A\s*```", "remove the Markdown fence around the settings"),
)
TYPE_NAMES = {
    "object": "a table",
    "array": "a list",
    "string": "text in quotes",
    "number": "a number",
    "integer": "a whole number",
    "boolean": "true or false",
}


def is_yaml(path: Path) -> bool:
    """Return whether its name says YAML; any other file is TOML."""
    return path.suffix.lower() in (".yaml", ".yml")


def read_document(path: Path) -> dict[str, Any]:
    """Return a settings file's values. Raise BadInputError if it is too large or malformed."""
    with os_errors(path):
        if path.stat().st_size > MAX_BYTES:
            raise BadInputError(f"{path}: over {MAX_BYTES:,} bytes, the limit for a settings file")
    return parse_document(read_settings_text(path), path)


def read_settings_text(path: Path) -> str:
    """Return its text, with any bare carriage return as a line break."""
    return re.sub(r"\r(?!\n)", "\n", read_text(path))


def parse_document(text: str, path: Path) -> dict[str, Any]:
    """Return the values of text in the format of `path`. Raise BadInputError with the line."""
    try:
        parsed = _parse_yaml(text, path) if is_yaml(path) else tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        cause, _, place = str(error).partition(" (at ")
        line = re.match(r"line (\d+)", place)
        raise _syntax_error(path, text, int(line[1]) if line else None, cause) from error
    document = _plain(parsed, path, (), iter(range(MAX_VALUES)))
    if not isinstance(document, dict):
        raise BadInputError(f"{path}: expected keys with values at the top level")
    return document


def load_yaml(yaml: Any, text: str) -> Any:
    """Return YAML parsed with every key as text, so that the slice 007 is not 7."""
    root = yaml.compose(text)
    waiting, seen = [root] if root else [], set()
    while waiting:
        node = waiting.pop()
        if id(node) not in seen and node.id == "mapping":
            seen.add(id(node))
            for key, value in node.value:
                if key.id == "scalar" and key.value != "<<":
                    key.tag = "tag:yaml.org,2002:str"
                waiting.append(value)
    return (root and yaml.constructor.construct_document(root)) or {}


def _parse_yaml(text: str, path: Path) -> object:
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    try:
        return load_yaml(YAML(typ="safe", pure=True), text)
    except (YAMLError, TypeError, LookupError, AssertionError) as error:  # a tag that misfits
        mark = getattr(error, "problem_mark", None)
        cause = getattr(error, "problem", None) or str(error)
        raise _syntax_error(path, text, mark.line + 1 if mark else None, cause) from error


def _syntax_error(path: Path, text: str, number: int | None, cause: str) -> BadInputError:
    fault = f"not valid {'YAML' if is_yaml(path) else 'TOML'}: {cause}"
    if number is None:
        return BadInputError(f"{path}: {fault}")
    line = "".join(text.split("\n")[number - 1 : number]).rstrip("\r")
    hint = next((f"; {hint}" for pattern, hint in TYPING_SLIPS if re.search(pattern, text)), "")
    return BadInputError(f"{path}:{number}: {fault}{hint}\n  {one_line(line, 100)}")


def _plain(value: object, path: Path, keys: KeyPath, budget: Iterator[int]) -> object:
    """Return the value in JSON's types alone. The budget stops YAML aliases that multiply."""
    if next(budget, None) is None or len(keys) > MAX_DEPTH:
        raise BadInputError(f"{path}: over {MAX_VALUES:,} values or {MAX_DEPTH} levels deep")
    if isinstance(value, dict):
        return {str(k): _plain(item, path, (*keys, str(k)), budget) for k, item in value.items()}
    if isinstance(value, list):
        return [_plain(item, path, (*keys, str(i)), budget) for i, item in enumerate(value)]
    if isinstance(value, int | float) and not abs(value) < 2**63:
        raise BadInputError(f"{path}: {dotted(keys)}: not a number, or not in range")
    if value is None or isinstance(value, str | int | float):
        return value
    return value.isoformat() if isinstance(value, date) else str(value)


def dotted(keys: Sequence[object]) -> str:
    """Return the keys as a message names them."""
    return ".".join(map(str, keys))


def flatten(table: Mapping[str, Any], above: KeyPath = ()) -> dict[KeyPath, Any]:
    """Return each value of nested tables by its keys."""
    flat: dict[KeyPath, Any] = {}
    for key, value in table.items():
        keys = (*above, key)
        flat |= flatten(value, keys) if isinstance(value, Mapping) else {keys: value}
    return flat


def validate(document: object, schema_name: str, path: Path, above: KeyPath = ()) -> None:
    """Raise BadInputError for the first fault, or for an unknown key, which often explains it.

    Numbers and booleans that were written in quotes are put right in `document`.
    """
    import jsonschema_rs

    schema = json.loads(Path(__file__).with_name(f"{schema_name}.schema.json").read_bytes())
    if schema_name == "requal":
        schema["properties"]["requirements"] = {"type": "object"}  # has a schema of its own
    if jsonschema_rs.is_valid(schema, document):  # this spares the 60 ms of the next import
        return
    from jsonschema import Draft202012Validator

    validator = Draft202012Validator(schema)
    for mistyped in list(validator.iter_errors(document)):
        _unquote(document, mistyped, is_pinned=path.with_name(LEDGER_FILE).exists())
    faults = validator.iter_errors(document)
    fault = min(faults, key=lambda f: f.validator != "additionalProperties", default=None)
    if fault is not None:
        place = dotted((*above, *fault.path)) or "top level"
        raise BadInputError(f"{path}: {place}: {_cause(fault)}")


def _unquote(document: Any, fault: "ValidationError", *, is_pinned: bool) -> None:
    """Put a number or a boolean in the place of one that was written in quotes.

    A percentage is read only for a share, unless a ledger may have pinned it as a number.
    """
    if fault.validator != "type" or not isinstance(fault.instance, str) or not fault.path:
        return
    *parents, key = fault.path
    table, written = reduce(getitem, parents, document), fault.instance.strip().lower()
    if written in ("true", "false"):
        table[key] = written == "true"
    elif number := re.fullmatch(r"(-?[0-9]{1,15}(\.[0-9]+)?) ?(%?)", written):
        # An amount, such as a tolerance or a price, has no maximum, and takes no percentage.
        rules: Any = fault.schema
        is_bounded = "maximum" in rules or "exclusiveMaximum" in rules
        is_share = is_bounded or fault.path[0] in ("mixes", "mix", "weights")
        if not number[3]:
            table[key] = float(written) if number[2] else int(written)
        elif is_pinned or (is_share and fault.validator_value != "integer"):
            table[key] = float(Decimal(number[1]) / 100)


def _cause(fault: Any) -> str:
    """Return what is wrong with a value, in a user's words."""
    value, rule = fault.instance, fault.validator_value
    shown = json.dumps(value, ensure_ascii=False)[:60]
    match fault.validator:
        case "additionalProperties":
            return _unknown_key(value, fault.schema, list(fault.path))
        case "required":
            return f'"{next(key for key in rule if key not in value)}" is a required property'
        case "enum":
            return f'"{value}" is not known; {suggest(str(value), map(str, rule))}'
        case "type" if fault.path and fault.path[-1] == "tolerance" and "%" in shown:
            return f"{shown} is no distance; for a share of the answer, use relative_tolerance"
        case "type":
            wanted = [rule] if isinstance(rule, str) else rule
            return f"{shown} is not " + " or ".join(TYPE_NAMES.get(name, name) for name in wanted)
        case "maximum" | "exclusiveMaximum" if rule < 100:
            return f"{value} is too large; limits are fractions: did you mean {value / 100:g}?"
        case "const" if list(fault.path) == ["format"]:
            if type(value) is int and value > rule:
                return f"this requal reads format {rule}, not {value}; upgrade requal"
            return f"{shown} is no format's number; write format = {rule}, without quotes"
    return str(fault.message).replace(repr(value), shown, 1)


def _unknown_key(table: Mapping[str, Any], schema: Mapping[str, Any], above: list[str]) -> str:
    patterns = schema.get("patternProperties", ())
    unlisted = (key for key in table if key not in schema.get("properties", ()))
    key = next(key for key in unlisted if not any(re.search(p, key) for p in patterns))
    if re.match(r"\d", key):
        return f'unknown key "{key}"; a name with a dot in it needs quotes'
    if key == "holdout" and not above:
        return "[holdout] belongs in requal.toml"
    known = ["p50_ms_max", "p95_ms_max", "p99_ms_max"] if above[-1:] == ["latency"] else []
    return f'unknown key "{key}"; {suggest(key, [*schema.get("properties", ()), *known])}'
