"""Inspect AI's logs: the .eval archive, and the same log as one JSON document."""

import re
from collections.abc import Iterator
from itertools import chain, starmap
from typing import Any

from requal_tui.doubts import blocks, resolved
from requal_tui.errors import BadInputError, typed
from requal_tui.runs.containers.archives import unpacking
from requal_tui.runs.containers.source import Source, parse_json
from requal_tui.runs.sources import INSPECT_LOG
from requal_tui.runs.sources.common import (
    Node,
    Records,
    has_keys,
    records_of,
)
from requal_tui.runs.sources.inspect_ai.samples import tries_of
from requal_tui.runs.sources.inspect_ai.scores import Task
from requal_tui.text import one_line

HEADERS = ("header.json", "_journal/start.json")  # an unfinished log has only the second
ORIGINS = {
    "transcript": "messages",
    "reason": "the scorer's explanation",
    "id": "id",
    "repeat": "epoch",
    "attempt": "error_retries",
    "input": "input",
    "untemplated": "input, choices",
    "assertions": "target, eval.config.epochs_reducer",
    "cluster": "the metadata that a metric clusters by",
    "output": "output.completion",
    "expected": "target",
    "score": "the only scorer",
    "checks": "scores",
    "error": "error.message",
    "refused": "output.choices[0].stop_reason",
    "tool_calls": "messages[].tool_calls",
    "latency_ms": "output.time, over the solver's model calls",
    "input_tokens": "model_usage",
    "cached_tokens": "model_usage",
    "output_tokens": "model_usage",
    "reasoning_tokens": "model_usage",
    "cost": "model_usage",
    "timestamp": "started_at",
    "model": "eval.model",
    "validator_version": "eval.task_version, eval.scorers",
}


def read(source: Source) -> Records | None:
    """Return the records of a log, with a row for each try; None if the file is no log."""
    log = _header(source)
    if not log:
        return None
    task, latest = Task(log), {}
    packed = starmap(Node, _members(source, r"(?s)samples/.*\.json"))
    for sample in log.children("samples") or packed:
        tries = tries_of(sample, task)
        latest[tries[0].id, tries[0].repeat] = tries
    status = one_line(log.text("status") or "started", 20)
    if not latest:
        raise log.fault(
            f"the log has no samples (its status is {status}); let the eval finish, "
            "and " + typed("run it without --no-log-samples", "have it log its samples")
        )
    rows = [row for tries in latest.values() for row in tries]
    if any(row.untemplated for row in rows):  # so some have choices
        for row in rows:
            row.untemplated = row.untemplated or row.input
    doubts = [*task.settle(rows)]
    found, planned = len(latest), len(log.listed("eval.dataset.sample_ids")) * task.epochs
    planned = planned or log.number("results.total_samples") or 0
    if found < planned or (not planned and status != "success"):
        count = f"{found:,} of {planned:,.0f} planned samples" if planned else f"{found:,} samples"
        cause = f'a partial log, whose status is "{status}"'
        remedy = "finish it with inspect eval-retry"
        doubts.append(blocks("partial", cause, remedy, at=f"{source.name} ({count})"))
    if any(name < source.path.name for name in _other_tries(source)):
        doubts.append(resolved("retry_log", "a retry's log replaces the task's earlier ones"))
    return records_of(
        rows,
        source,
        ORIGINS,
        doubts,
        {"model": task.model, "validator_version": task.validator_version},
        lower=task.lower,
        model_graded=bool(task.grader) or "model_graded" in " ".join(task.keys),
        task=log.text("eval.task"),
    )


def was_retried(source: Source) -> bool:
    """Return whether a later log is beside it, which holds all that this one has."""
    return any(name > source.path.name for name in _other_tries(source))


def _other_tries(source: Source) -> Iterator[str]:
    """The names of the same task's other logs, among the files beside this one."""
    if parts := re.fullmatch(INSPECT_LOG, source.path.name):
        for path in source.path.parent.glob(f"*_{parts[1]}{source.path.suffix}"):
            is_other_log = path != source.path and re.fullmatch(INSPECT_LOG, path.name)
            both = (source, Source(path))
            if is_other_log and all(_header(each)["eval.task_id"] == parts[1] for each in both):
                yield path.name


def _header(source: Source) -> Node:
    """The log with its reductions, and perhaps its samples; empty if the file is no log."""
    headers = chain(*(_members(source, name) for name in HEADERS))
    found, place = next(headers, (source.json_document, source.name))
    log = Node(found if has_keys(found, "eval") else {}, place)
    if log["eval.config.epochs_reducer"] or log["eval.headline_metric"]:
        for reductions, _ in _members(source, "reductions.json"):
            log["reductions"] = reductions
    return log


def _members(source: Source, pattern: str) -> Iterator[tuple[Any, str]]:
    """The JSON and the place of each of an archive's members that has such a name."""
    archive = source.zip()
    if not archive:
        return
    with archive:
        # A sample that was written again has its name twice, and the archive gives the later one.
        for name in dict.fromkeys(filter(re.compile(pattern).fullmatch, archive.namelist())):
            place = f"{source.name}: {one_line(name, 80)}"
            if re.search(r"_epoch_\d+/", name):
                raise BadInputError(
                    f"{source.name}: its samples are stored in chunks, which requal does not "
                    "read; open the log that it was converted from"
                )
            with unpacking(place, RuntimeError, ValueError):
                data = archive.read(name)
            yield parse_json(data, place), place
