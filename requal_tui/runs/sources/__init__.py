"""The files that eval harnesses, platforms and batch APIs write, each recognised by its content.

To add a source, write a module that declares a `HARNESS`, and name it in `MODULES`.
"""

import json
from collections.abc import Sequence
from importlib import import_module

import polars as pl

from requal_tui.runs import limits
from requal_tui.runs.containers.source import Source
from requal_tui.runs.frame import FIELD, Run
from requal_tui.runs.layout import Column, Records
from requal_tui.runs.sources.common.harness import Harness
from requal_tui.runs.table import Table

MODULES = (
    "batches.openai",
    "batches.anthropic",
    "batches.gemini",
    "batches.bedrock",
    "lm_eval",
    "promptfoo.results",
    "inspect_ai.log",
    "pydantic_evals",
    "junit",
    "openai_evals",
    "platforms.deepeval",
    "platforms.braintrust",
    "platforms.langfuse",
    "platforms.mlflow",
    "platforms.phoenix",
    "platforms.langsmith",
    "platforms.azure",
    "platforms.ragas",
    "promptfoo.table",
)
"""In the order in which they are tried on a file."""
HARNESSES: dict[str, Harness] = {
    harness.format: harness
    for harness in (import_module(f"{__name__}.{name}").HARNESS for name in MODULES)
}


def read_harness(source: Source, model: str | None) -> Records | None:
    """The run in a harness's file, or None if no harness wrote it.

    The frame may hold several models. Naming one keeps the others out of doubts and errors.
    """
    runs = (harness.read(source, model) for harness in HARNESSES.values())
    try:
        found = next((run for run in runs if run is not None), None)
        return _as_records(found) if isinstance(found, Run) else found
    except RecursionError:
        raise limits.too_deep(source.name) from None


def _as_records(run: Run) -> Records:
    """For the readers that still make a frame of their own."""
    columns, declared, results = {}, {}, set()
    for column in run.frame:
        name = path = column.name
        if name.startswith(FIELD):
            path = name if name.removeprefix(FIELD) in run.frame else name.removeprefix(FIELD)
            results |= {path} if name in run.result_fields else set()
        else:
            origin = run.origins.get(name, "")
            declared[name] = Column(name, "tool", run.declared_lower.get(name), origin)
        if column.dtype == pl.List:
            column = pl.Series([tags and json.dumps(tags) for tags in column.to_list()])
        columns[path] = column.cast(pl.String)
    numbers = pl.Series(dtype=pl.Int64).clear(run.frame.height)
    table = Table(columns, numbers, run.source, "json", doubts=run.doubts)
    return Records(table, declared, run.format, frozenset(results), model_graded=run.model_graded)


def is_sidecar(source: Source) -> bool:
    return any(harness.is_sidecar(source) for harness in HARNESSES.values())


def settled_together(runs: Sequence[Run]) -> list[str]:
    """The causes of doubts about single files of a run that its other files settle."""
    return [
        doubt.cause
        for harness in HARNESSES.values()
        if (doubt := harness.unless_any_lacks)
        for run in runs
        if run.format == harness.format and all(d.cause != doubt.cause for d in run.doubts)
    ]


def task_name(source: Source, run: Run) -> str | None:
    """The task's name, which stays the same from run to run as a file's name does not."""
    return HARNESSES[run.format].task_name(source) if run.format in HARNESSES else None
