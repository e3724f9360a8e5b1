"""Requirements that the subject is JSON, and JSON of the right form."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import polars as pl

from requal_tui.requirements.documents.spans import value_span
from requal_tui.requirements.documents.values import (
    ABSENT,
    parse_composed,
)
from requal_tui.requirements.failures.failure import Failure, not_json
from requal_tui.requirements.kinds.schema_file import SchemaFile
from requal_tui.requirements.kinds.subject import Subject, SubjectRequirement
from requal_tui.requirements.outputs import Outputs

if TYPE_CHECKING:
    from requal_tui.requirements.schemas.schema import Schema


class Json(SubjectRequirement):
    kind = "json"
    reads_json = True

    def phrase(self) -> str:
        return "is present in the JSON" if self.field and not self.extract else "is JSON"

    def test(self, outputs: Outputs) -> pl.Series:
        return pl.Series([value is not ABSENT for value in self.values(outputs)], dtype=pl.Boolean)

    def fault(self, subject: Subject) -> Failure | None:
        return not_json(subject.text)


class FitsSchema(SchemaFile, Json):
    kind = "schema"
    file_key = "schema"

    schema: str
    formats: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        with self.blame("schema"):
            _ = self.compiled

    @cached_property
    def compiled(self) -> "Schema":
        from requal_tui.requirements.schemas.schema import Schema, read_schema

        contents = read_schema(self.path, self.origin)
        return Schema(contents, self.path, self.origin, formats=self.formats)

    def all_schemas(self) -> list["Schema"]:
        return [self.compiled]

    def pinned_contents(self) -> Any:
        return self.compiled.contents

    def phrase(self) -> str:
        return f"fits {self.path.name}"

    def test(self, outputs: Outputs) -> pl.Series:
        return pl.Series(self.compiled.accepts(self.values(outputs)), dtype=pl.Boolean)

    def fault(self, subject: Subject) -> Failure | None:
        value = parse_composed(subject.text) if subject.value is ABSENT else subject.value
        if value is ABSENT:
            return not_json(subject.text)
        if not (wrong := self.compiled.violation(value)):
            return None
        steps, failure = wrong
        return failure._replace(span=value_span(subject.text, steps)) if steps else failure
