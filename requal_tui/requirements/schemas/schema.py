"""JSON Schemas: reading them without leaving the study's folder, and saying why a value fails."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urldefrag, urljoin

from jsonschema_rs import (
    FancyRegexOptions,
    ReferencingError,
    RegexOptions,
    Registry,
    ValidationError,
    Validator,
    validator_for,
)

from requal_tui.doubts import asks
from requal_tui.errors import BadInputError
from requal_tui.files import read_text
from requal_tui.literals import depth
from requal_tui.requirements.failure import Failure, not_json, shape, shown
from requal_tui.requirements.json_values import (
    ABSENT,
    Steps,
    as_json,
    join_path,
    parse,
)
from requal_tui.requirements.requirement import Origin
from requal_tui.requirements.schemas.audit import REFERENCES, Audit, with_known_dialect
from requal_tui.runs.matching import backtracking, composed, composed_pattern, composed_value, timed
from requal_tui.text import one_line

_MOST_VISITS = 2_000
"""Deciding whether a value is valid is quick under any schema. Saying why it is not follows every
alternative, which under a recursive schema multiplies with each level of the value."""
_TYPES = {
    dict: "object",
    list: "array",
    str: "string",
    bool: "boolean",
    int: "integer",
    float: "number",
}
_ALTERNATIVES = {"anyOf": "any", "oneOf": "exactly one"}

# For translating a pattern from ECMA-262.
_TOKEN = r"(?s)\\[pPu]\{[^}]*\}|\\k<\w+>|\\c[A-Za-z]|\\.|\[\^\]|."
_CLASSES = {
    r"\d": "0-9",
    r"\D": r"\x00-/:-\U0010ffff",
    r"\w": "0-9A-Za-z_",
    r"\W": r"\x00-/:-@\[-\^`{-\U0010ffff",
}
_OUTSIDE_CLASSES = {"$": r"\Z", r"\b": r"(?a:\b)", r"\B": r"(?a:\B)", "[^]": "(?s:.)"}


def read_json(path: Path, origin: Origin) -> Any:
    """Return the value of a file of strict JSON, or raise BadInputError."""
    text = read_text(path)
    value = parse(text)
    if value is ABSENT:
        fault = not_json(text)
        line = 1 + text.count("\n", 0, fault.span[0] if fault.span else 0)
        raise BadInputError(f"{origin.relative(path)}:{line}: {fault.reason}")
    return value


class Schema:
    """A schema that was found in the file at `path`, with the files that it refers to."""

    def __init__(self, contents: Any, path: Path, origin: Origin, *, formats: bool) -> None:
        name, path = origin.relative(path), path.resolve()
        if not isinstance(contents, dict | bool):
            raise BadInputError(f"{name}: not a JSON Schema, which is an object")
        self.contents = with_known_dialect(contents)
        self.referenced: dict[Path, Any] = {}
        self._origin = origin
        uri = path.as_uri()
        self._folders = {urljoin(uri, "/"): Path(path.anchor)}
        self._resources: dict[str, Any] = {}
        self._errors: list[BadInputError] = []
        """Those of our callbacks, which the validator would swallow or reword."""
        try:
            self._add(self.contents, uri, path)
            self._validator = self._build(
                self._resources[uri],
                base_uri=uri,
                retriever=self._retrieve,
                validate_formats=formats,
            )
        except (ValueError, ReferencingError) as error:
            cause = self._errors[0] if self._errors else _invalid(error)
            raise BadInputError(f"{name}: {cause}") from error
        registry = Registry(list(self._resources.items()), retriever=lambda _uri: {})
        audit = Audit(registry.resolver(uri), formats=formats)
        self._branching = audit.branching
        self._text = as_json(self._resources)
        self.doubts = [
            asks("schema_ignored", f"{cause}, so it checks nothing", remedy, at=name)
            for cause, remedy in audit.ignored.items()
        ]
        """Its parts that check nothing. As errors, they would keep a frozen study from opening."""
        if circle := audit.circle:
            cause = f'the $ref "{one_line(circle, 80)}" goes round in a circle and checks nothing'
            remedy = "point it at a schema that says what the value must be"
            self.doubts.append(asks("schema_circle", cause, remedy, at=name))

    def accepts(self, values: list[Any]) -> list[bool]:
        """Return whether each value fits. Raise BadInputError if a pattern ran out of time."""
        is_valid = self._validator.is_valid
        verdicts = [value is not ABSENT and is_valid(value) for value in values]
        if self._errors:
            raise self._errors[0]
        return verdicts

    def violation(self, value: Any, prefix: str = "") -> tuple[Steps, Failure]:
        """Return the path to the first thing that is wrong with a value, and why it is.

        `prefix` begins the reason and the signature.
        """
        if self._branching ** depth(value) <= _MOST_VISITS:
            try:
                self._validator.validate(value)
            except ValidationError as error:
                return self._explained(_nearest_alternative(error), prefix)
        reason = f"{prefix}does not fit the schema, and is too deep to say where"
        return (), Failure(reason, f"{prefix}invalid")

    def _explained(self, error: ValidationError, prefix: str) -> tuple[Steps, Failure]:
        steps, keyword, value = tuple(error.instance_path), error.kind.name, error.instance
        details: Any = error.kind.as_dict()
        where = group = prefix
        if steps:
            # A key that the schema does not have is output text, and is masked in signatures.
            masked = (
                step if type(step) is int or f"{as_json(step)}:" in self._text else "*"
                for step in steps
            )
            where += join_path(steps) + ": "
            group += join_path(tuple(masked), masked=True) + ": "
        if keyword == "required":
            missing = f"required {shown(details['property'])} is missing"
            return steps, Failure(where + missing, group + missing)
        if keyword.endswith("Properties") and details.get("unexpected"):
            key = details["unexpected"][0]
            extra = f"unexpected field {shown(key)}"
            failure = Failure(where + extra, f"{group}unexpected field", private=group + extra)
            return (*steps, key), failure
        if keyword == "type":
            wanted, got = " or ".join(details["types"]), _TYPES.get(type(value), "null")
            reason = f"{where}{shown(value)} is not of type {wanted}"
            return steps, Failure(reason, f"{group}type {got}, not {wanted}")
        # The validator's message opens with the whole value, and ends with the point.
        wrong = error.message
        if keyword == "pattern":
            wrong = f"does not match {details['pattern']}" if "pattern" in details else wrong
            wrong = f"{shown(value)} {wrong}"
        elif keyword in _ALTERNATIVES:
            wrong = f"{shown(value)} does not fit {_ALTERNATIVES[keyword]} of the alternatives"
        elif len(wrong) > 160:
            wrong = f"{wrong[:60]}…{wrong[-99:]}"
        if keyword in ("pattern", "format") and type(value) is str:
            keyword += f", {shape(value)}"
        return steps, Failure(where + wrong, group + keyword)

    def _build(self, contents: Any, **options: Any) -> Validator:
        try:
            return validator_for(contents, pattern_options=RegexOptions(), **options)
        except ValidationError:
            # Look-arounds need an engine that backtracks, and only ours has a time limit.
            return validator_for(
                contents,
                pattern_options=FancyRegexOptions(backtrack_limit=10_000),
                keywords={"pattern": _timed_pattern(self._errors)},
                **options,
            )

    def _retrieve(self, uri: str) -> Any:
        if uri not in self._resources:
            try:
                path = self._local_file(uri)
                self.referenced[path] = with_known_dialect(read_json(path, self._origin))
            except BadInputError as error:
                self._errors.append(error)
                raise
            self._add(self.referenced[path], uri, path)
        return self._resources[uri]

    def _add(self, contents: Any, uri: str, path: Path) -> None:
        self._resources[uri] = _composed(contents)
        match contents:
            # A file's `$id` renames its folder, so its relative $refs still mean its neighbours.
            case {"$id": str(name)}:
                folder, slash, _ = urldefrag(urljoin(uri, name)).url.rpartition("/")
                self._folders.setdefault(folder + slash, path.parent)

    def _local_file(self, uri: str) -> Path:
        address = urldefrag(uri).url
        prefix = max(filter(address.startswith, self._folders), key=len, default="")
        if prefix:
            path = (self._folders[prefix] / unquote(address.removeprefix(prefix))).resolve()
            if path.is_relative_to(self._origin.folder):
                return path
        raise BadInputError(
            f"{one_line(uri, 120)} is outside the study's folder, and nothing is fetched; "
            "copy that schema into the folder and refer to it by its relative path"
        )


def _composed(schema: Any) -> Any:
    """Return the schema with its names, constants and patterns in NFC, as the values are."""
    if isinstance(schema, list):
        return list(map(_composed, schema))
    if not isinstance(schema, dict):
        return composed_value(schema)
    result: dict[str, Any] = {}
    for key, value in schema.items():
        if key in REFERENCES and isinstance(value, str):
            file, mark, pointer = value.partition("#")  # a file's name stays as the disk has it
            result[key] = file + mark + composed(pointer)
        elif key == "pattern" and isinstance(value, str):
            result[key] = composed_pattern(value)
        elif key == "patternProperties" and isinstance(value, dict):
            result[key] = {composed_pattern(k): _composed(v) for k, v in value.items()}
        else:
            result[composed(key)] = _composed(value)
    return result


def _invalid(error: Exception) -> str:
    """Return the validator's complaint about a schema, on one line."""
    where = join_path(getattr(error, "instance_path", ()))
    cause = one_line(str(error).partition("\n")[0], 200)
    return f"not a valid JSON Schema{where and ' at '}{where}: {cause}"


def _nearest_alternative(error: ValidationError) -> ValidationError:
    """Return the error that best explains a value which fits none of some alternatives.

    Where only one has the value's type, as in "this or null", that is its first error.
    """
    branches: Any = error.kind.as_dict().get("context", [])
    if error.kind.name not in _ALTERNATIVES or not all(branches):
        return error
    near = [
        first
        for first, *_ in branches
        if first.kind.name != "type" or first.instance_path != error.instance_path
    ]
    return _nearest_alternative(near[0]) if len(near) == 1 else error


def _timed_pattern(errors: list[BadInputError]) -> type:
    """Return a validator's class for the keyword `pattern`, which has a time limit.

    Running out of time is added to `errors`: raised, it would only fail the value.
    """

    class TimedPattern:
        def __init__(self, _parent: Any, source: str, _path: Any) -> None:
            self.source, self.finds = source, _search(source)

        def validate(self, instance: Any) -> None:
            try:
                if isinstance(instance, str) and not errors and not self.finds(instance):
                    raise ValueError(f"does not match {self.source}")
            except BadInputError as error:
                errors.append(error)

    return TimedPattern


def _search(source: str) -> Callable[[str], object]:
    """Return a function whose result is true if a text holds a match."""
    try:
        return validator_for({"pattern": source}, pattern_options=RegexOptions()).is_valid
    except ValidationError:
        compiled = backtracking(_translated(source))
    return lambda text: timed(compiled.search, text, source)


def _translated(source: str) -> str:
    """Return an ECMA-262 pattern in the syntax of the `regex` module."""
    translated, in_class = "", False
    for token in re.findall(_TOKEN, source):
        if token in _CLASSES:
            translated += _CLASSES[token] if in_class else f"[{_CLASSES[token]}]"
        elif token.startswith(r"\u{"):
            translated += rf"\U{int(token[3:-1], 16):08x}"
        elif token.startswith(r"\k<"):
            translated += rf"\g{token[2:]}"
        elif token.startswith(r"\c") and token[2:]:
            translated += rf"\x{ord(token[2]) % 32:02x}"
        elif in_class:
            translated += r"\[" if token == "[" else token
            in_class = token != "]"
        else:
            translated += _OUTSIDE_CLASSES.get(token, token)
            in_class = token == "["
    return translated
