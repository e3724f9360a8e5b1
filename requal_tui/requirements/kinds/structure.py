"""Requirements that the subject is JSON, and JSON of the right form."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import polars as pl

from requal_tui.requirements.documents.spans import value_span
from requal_tui.requirements.documents.values import (
    ABSENT,
    parse_chunks,
    parse_composed,
    reach_all,
)
from requal_tui.requirements.failures.failure import Failure, not_json
from requal_tui.requirements.kinds.schema_file import SchemaFile
from requal_tui.requirements.kinds.subject import Subject, SubjectRequirement
from requal_tui.requirements.requirement import READ

if TYPE_CHECKING:
    from requal_tui.requirements.schemas.schema import Schema


class Json(SubjectRequirement):
    kind = "json"

    def phrase(self) -> str:
        return "is present in the JSON" if self.field and not self.extract else "is JSON"

    def accepts(self, values: list[Any]) -> list[bool]:
        return [value is not ABSENT for value in values]

    def read_type(self, rows: pl.DataFrame) -> type[pl.DataType] | None:
        return super().read_type(rows) if self.extract else pl.Boolean

    def read(self, documents: list[Any], rows: pl.DataFrame) -> list[Any]:
        if self.extract:
            return super().read(documents, rows)
        return self.accepts(reach_all(documents, self.steps))

    def holds(self, rows: pl.DataFrame) -> pl.Series:
        if not self.extract:
            return rows[READ]
        chunks = parse_chunks(self.texts(rows))
        verdicts = [verdict for values in chunks for verdict in self.accepts(values)]
        return pl.Series(verdicts, dtype=pl.Boolean)

    def fault(self, subject: Subject) -> Failure | None:
        value = parse_composed(subject.text) if subject.value is ABSENT else subject.value
        return not_json(subject.text) if value is ABSENT else self.value_fault(value, subject.text)

    def null_field(self, context: Any) -> Failure | None:
        return super().null_field(context) if self.extract else self.value_fault(None, "null")

    def value_fault(self, value: Any, text: str) -> Failure | None:
        return None


class FitsSchema(SchemaFile, Json):
    kind = "schema"
    file_key = "schema"
    rescored_because = "matches text in one Unicode form, and patterns as ECMA-262"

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

    def accepts(self, values: list[Any]) -> list[bool]:
        return self.compiled.accepts(values)

    def value_fault(self, value: Any, text: str) -> Failure | None:
        if not (wrong := self.compiled.violation(value)):
            return None
        steps, failure = wrong
        return failure._replace(span=value_span(text, steps)) if steps else failure
