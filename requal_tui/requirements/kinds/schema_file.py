"""What the kinds that read JSON Schemas from a file have in common."""

from abc import abstractmethod
from collections.abc import Collection
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from requal_tui.doubts import Doubt, merged
from requal_tui.requirements.documents.values import digest
from requal_tui.requirements.requirement import Requirement

if TYPE_CHECKING:
    from requal_tui.requirements.schemas.schema import Schema


class SchemaFile(Requirement):
    file_key: ClassVar[str]
    """The key that names the file."""

    @abstractmethod
    def all_schemas(self) -> Collection["Schema"]: ...

    @abstractmethod
    def pinned_contents(self) -> Any:
        """The part of the file that a freeze digests."""

    @cached_property
    def path(self) -> Path:
        return self.origin.path(getattr(self, self.file_key))

    @property
    def referenced(self) -> dict[Path, Any]:
        return {k: v for schema in self.all_schemas() for k, v in schema.referenced.items()}

    @property
    def files(self) -> tuple[Path, ...]:
        return (self.path, *sorted(self.referenced.keys() - {self.path}))

    @property
    def doubts(self) -> tuple[Doubt, ...]:
        return merged(doubt for schema in self.all_schemas() for doubt in schema.doubts)

    def pin(self) -> dict[str, Any]:
        contents = self.referenced | {self.path: self.pinned_contents()}
        digests = {self.origin.relative(path): digest(value) for path, value in contents.items()}
        return super().pin() | {self.file_key: self.origin.relative(self.path), "digests": digests}
