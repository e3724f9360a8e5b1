"""What a source's module declares, as its `HARNESS`."""

from collections.abc import Callable
from dataclasses import dataclass

from requal_tui.doubts import Doubt
from requal_tui.runs.containers.source import Source
from requal_tui.runs.frame import Run
from requal_tui.runs.layout import Records


@dataclass(frozen=True, slots=True)
class Harness:
    format: str
    """The `format` of the runs that it reads."""
    read: Callable[[Source, str | None], Run | Records | None]
    """The run in a file, given the model that is wanted; None if the file is another tool's."""
    task_name: Callable[[Source], str | None] = lambda source: None
    is_sidecar: Callable[[Source], bool] = lambda source: False
    """Whether the tool keeps this file beside its results, with no results of its own."""
    suffixes: tuple[str, ...] = ()
    """Endings, beyond those of JSON, CSV and Parquet, of the files to read in a folder."""
    unless_any_lacks: Doubt | None = None
    """A doubt that stands only if every file of a run has it, such as that more pages follow."""
    binary_is_verdict: bool = False
    """A result of only 0 and 1 says that an assertion held, so 1 is good whatever its name."""
