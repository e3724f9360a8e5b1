"""JSON Schemas: reading them without leaving the study's folder, and saying why a value fails."""

import json
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urldefrag, urljoin

import jsonschema_rs

from requal_tui.doubts import Doubt, asks
from requal_tui.errors import BadInputError
from requal_tui.requirements.documents.values import (
    ABSENT,
    MAX_DEPTH,
    Steps,
    depth,
    join_path,
    parse,
)
from requal_tui.requirements.failures.failure import Failure
from requal_tui.requirements.requirement import Origin
from requal_tui.requirements.schemas.audit import Audit
from requal_tui.requirements.schemas.effort import Effort
from requal_tui.requirements.schemas.keywords import (
    composed_schema,
    has_constraint,
    with_known_dialect,
)
from requal_tui.requirements.schemas.patterns import backtracking_search
from requal_tui.requirements.schemas.violations import violation
from requal_tui.text import one_line

_LINEAR = jsonschema_rs.RegexOptions()
_BOUNDED = jsonschema_rs.FancyRegexOptions(backtrack_limit=10_000)
_TOO_DEEP = Failure("does not fit the schema, and is too deep to say where", "invalid")


def read_json(path: Path, origin: Origin) -> Any:
    name = origin.relative(path)
    text = origin.read(path)
    if (value := parse(text)) is not ABSENT:
        return value
    try:
        json.loads(text)
    except json.JSONDecodeError as error:
        raise BadInputError(f"{name}:{error.lineno}: not JSON: {error.msg}") from error
    except (RecursionError, ValueError):
        pass
    raise BadInputError(f"{name}: not strict JSON: no NaN, and no nesting over {MAX_DEPTH} deep")


def read_schema(path: Path, origin: Origin) -> Any:
    """A schema file, which may be wrapped as an API's response format."""
    contents = read_json(path, origin)
    for wrapper in ("json_schema", "schema"):
        if isinstance(contents, dict) and isinstance(contents.get(wrapper), dict):
            contents = contents if "properties" in contents else contents[wrapper]
    if isinstance(contents, dict) and not has_constraint(contents):
        raise BadInputError(
            f"{origin.relative(path)}: has no JSON Schema keyword such as type or properties, "
            "so anything would pass"
        )
    return contents


class Schema:
    """A schema that was found in the file at `path`, with the files that it refers to."""

    def __init__(self, contents: Any, path: Path, origin: Origin, *, formats: bool) -> None:
        self.contents = contents = with_known_dialect(contents)
        self._composed = composed_schema(contents)
        self._origin = origin
        self._formats = formats
        self._uri = path.resolve().as_uri()
        self._folders = {urljoin(self._uri, "/"): Path(path.resolve().anchor)}
        self._retrieved: dict[str, Any] = {}
        self._error: BadInputError | None = None
        """An error from one of our callbacks, which the validator would swallow or reword."""
        self.referenced: dict[Path, Any] = {}
        self._name = name = origin.relative(path)
        if not isinstance(contents, dict | bool):
            raise BadInputError(f"{name}: not a JSON Schema, which is an object")
        try:
            self._note_id(contents, self._uri, path.resolve())
            self._validator = self._build()
        except (ValueError, jsonschema_rs.ReferencingError) as error:
            raise BadInputError(f"{name}: {self._error or _invalid(error)}") from error
        resources = [(self._uri, self._composed), *self._retrieved.items()]
        registry = jsonschema_rs.Registry(resources, retriever=lambda _uri: {})
        self._resolver = registry.resolver(self._uri)
        self._effort = Effort(self._resolver)

    @cached_property
    def doubts(self) -> tuple[Doubt, ...]:
        """Its parts that check nothing. As errors, they would keep a frozen study from opening."""
        audit = Audit(self._resolver, formats=self._formats)
        found = [
            asks("schema_ignored", f"{cause}, so it checks nothing", remedy, at=self._name)
            for cause, remedy in audit.ignored.items()
        ]
        if circle := audit.circle:
            cause = f'the $ref "{circle}" goes round in a circle and checks nothing'
            remedy = "point it at a schema that says what the value must be"
            found.append(asks("schema_circle", cause, remedy, at=self._name))
        return tuple(found)

    def accepts(self, values: list[Any]) -> list[bool]:
        is_valid = self._validator.is_valid
        verdicts = [value is not ABSENT and is_valid(value) for value in values]
        if self._error:
            raise self._error
        return verdicts

    def violation(self, value: Any) -> tuple[Steps, Failure] | None:
        """The first thing that is wrong with a value, and the path to it."""
        if self.accepts([value])[0]:
            return None
        limit = self._effort.explainable_depth
        if limit is not None and depth(value) > limit:
            return (), _TOO_DEEP
        try:
            self._validator.validate(value)
        except jsonschema_rs.ValidationError as error:
            return violation(error, self._names)
        return None

    @cached_property
    def _names(self) -> frozenset[str]:
        return frozenset(_keys([self._composed, *self._retrieved.values()]))

    def _build(self) -> jsonschema_rs.Validator:
        options: dict[str, Any] = {
            "base_uri": self._uri,
            "retriever": self._retrieve,
            "validate_formats": self._formats,
        }
        try:
            return jsonschema_rs.validator_for(self._composed, pattern_options=_LINEAR, **options)
        except jsonschema_rs.ValidationError:
            # Look-arounds need an engine that backtracks, and only ours has a time limit.
            keywords = {"pattern": self._timed_pattern()}
            return jsonschema_rs.validator_for(
                self._composed, pattern_options=_BOUNDED, keywords=keywords, **options
            )

    def _timed_pattern(self) -> type:
        schema = self

        class TimedPattern:
            def __init__(self, _parent: Any, source: str, _path: Any) -> None:
                self.source = source
                try:
                    linear = jsonschema_rs.validator_for(
                        {"pattern": source}, pattern_options=_LINEAR
                    )
                    self.finds: Any = linear.is_valid
                except jsonschema_rs.ValidationError:
                    self.finds = backtracking_search(source)

            def validate(self, instance: Any) -> None:
                if not isinstance(instance, str) or schema._error:
                    return
                try:
                    if not self.finds(instance):
                        raise ValueError(f"does not match {self.source}")
                except BadInputError as error:  # raised here, it would only fail the value
                    schema._error = error

        return TimedPattern

    def _retrieve(self, uri: str) -> Any:
        if uri not in self._retrieved:
            try:
                path = self._local_file(uri)
                contents = with_known_dialect(read_json(path, self._origin))
            except BadInputError as error:
                self._error = error
                raise
            self.referenced[path] = contents
            self._retrieved[uri] = composed_schema(contents)
            self._note_id(contents, uri, path)
        return self._retrieved[uri]

    def _note_id(self, contents: Any, uri: str, path: Path) -> None:
        """A file's `$id` renames its folder, so its relative $refs still mean its neighbours."""
        if isinstance(contents, dict) and isinstance(name := contents.get("$id"), str):
            folder, slash, _ = urldefrag(urljoin(uri, name)).url.rpartition("/")
            self._folders.setdefault(folder + slash, path.parent)

    def _local_file(self, uri: str) -> Path:
        address = urldefrag(uri).url
        for prefix in sorted(filter(None, self._folders), key=len, reverse=True):
            if address.startswith(prefix):
                path = (self._folders[prefix] / unquote(address.removeprefix(prefix))).resolve()
                if path.is_relative_to(self._origin.folder):
                    return path
                break
        raise BadInputError(
            f"{one_line(uri, 120)} is outside the study's folder, and nothing is fetched; "
            "copy that schema into the folder and refer to it by its relative path"
        )


def _invalid(error: Exception) -> str:
    where = join_path(tuple(getattr(error, "instance_path", ())))
    cause = one_line(str(error).partition("\n")[0], 200)
    return f"not a valid JSON Schema{f' at {where}' if where else ''}: {cause}"


def _keys(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        yield from value
        value = list(value.values())
    if isinstance(value, list):
        for inner in value:
            yield from _keys(inner)
