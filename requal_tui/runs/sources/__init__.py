"""The files that eval harnesses and batch APIs write, each recognised by its content."""

from requal_tui.runs import limits
from requal_tui.runs.containers.source import Source
from requal_tui.runs.frame import Run
from requal_tui.runs.sources import (
    anthropic_batch,
    lm_eval,
    openai_batch,
    pydantic_evals,
)
from requal_tui.runs.sources.common.node import has_keys
from requal_tui.runs.sources.inspect_ai import log as inspect_ai
from requal_tui.runs.sources.promptfoo import results as promptfoo
from requal_tui.runs.sources.unscored import settled

__all__ = ["is_sidecar", "read_harness", "settled", "task_name"]

READERS = (
    openai_batch.read,
    anthropic_batch.read,
    lm_eval.read,
    promptfoo.read,
    inspect_ai.read,
    pydantic_evals.read,
)
TASK_NAMES = {
    inspect_ai.FORMAT: inspect_ai.task_name,
    lm_eval.FORMAT: lm_eval.task_name,
    promptfoo.FORMAT: promptfoo.task_name,
    pydantic_evals.FORMAT: pydantic_evals.task_name,
}
BATCH_REQUESTS = ({"custom_id", "method", "url", "body"}, {"custom_id", "params"})
INSPECT_INDEXES = ("logs.json", "listing.json", "eval-set.json")


def read_harness(source: Source, model: str | None) -> Run | None:
    """The run in a harness's file, or None if no harness wrote it.

    The frame may hold several models. Naming one keeps the others out of doubts and errors.
    """
    try:
        return next((run for read in READERS if (run := read(source, model)) is not None), None)
    except RecursionError:
        raise limits.too_deep(source.name) from None


def is_sidecar(source: Source) -> bool:
    """Whether this is a file that a harness keeps beside its results, with none of its own."""
    if inspect_ai.is_superseded(source):
        return True
    request = source.first_record
    if request is not None and request.keys() in BATCH_REQUESTS:
        return True
    name = source.plain_name.name
    if name in INSPECT_INDEXES:
        index = source.json_document
        return has_keys(index, "eval_set_id") or (
            isinstance(index, dict)
            and all(has_keys(log, "eval") or has_keys(log, "task_id") for log in index.values())
            and all(key.endswith((".eval", ".json")) for key in index)
        )
    return name.startswith("results") and has_keys(
        source.json_document, "results", "configs", "versions"
    )


def task_name(source: Source, run: Run) -> str | None:
    """The task's name, which stays the same from run to run as a file's name does not."""
    return TASK_NAMES[run.format](source) if run.format in TASK_NAMES else None
