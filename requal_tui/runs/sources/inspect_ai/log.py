"""Inspect AI's logs: the .eval archive, and the same log as one JSON document."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from requal_tui.doubts import Doubt, blocks, resolved
from requal_tui.errors import BadInputError
from requal_tui.runs.containers.source import Source, ZipFile, parse_json, unpacking
from requal_tui.runs.sources.common import Node, Records, has_keys, records_of
from requal_tui.runs.sources.inspect_ai.sample import Remarks, Task, sample_rows
from requal_tui.runs.sources.inspect_ai.scores import (
    cluster_key,
    reduced_values,
    reducer_doubt,
    reducer_of,
    settle_scores,
)
from requal_tui.text import listed, one_line

HEADERS = ("header.json", "_journal/start.json")  # an unfinished log has only the second
LOG_NAME = re.compile(r"[0-9]{4}-[0-9T:+.-]+_.+_(?P<task_id>[0-9A-Za-z]+)\.(eval|json)")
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


def read(source: Source, model: str | None) -> Records | None:
    if not (log := _header(source)):
        return None
    if (archive := source.zip()) is None:
        return _run(source, log, log.children("samples"))
    with archive:
        if reducer_of(log.child("eval")) and "reductions.json" in archive.namelist():
            log.data["reductions"] = _unpacked(source, archive, "reductions.json")[0]
        return _run(source, log, _samples(source, archive))


def is_index(source: Source) -> bool:
    index = source.json_document
    return has_keys(index, "eval_set_id") or (
        isinstance(index, dict)
        and all(has_keys(log, "eval") or has_keys(log, "task_id") for log in index.values())
        and all(key.endswith((".eval", ".json")) for key in index)
    )


def was_retried(source: Source) -> bool:
    """Whether a later log is beside it, which holds all that this one has."""
    return any(other.path.name > source.path.name for other in _other_tries(source))


def _other_tries(source: Source) -> list[Source]:
    """Inspect names a log by its time, its task and an id that a retry keeps."""
    if not (parts := LOG_NAME.fullmatch(source.path.name)):
        return []
    found = source.path.parent.glob(f"*_{parts['task_id']}{source.path.suffix}")
    others = [Source(p) for p in found if p != source.path and LOG_NAME.fullmatch(p.name)]
    return [
        other
        for other in others
        if all(_header(log).get("eval", "task_id") == parts["task_id"] for log in (source, other))
    ]


def _header(source: Source) -> Node:
    """The log, perhaps without its samples; empty if the file is no log."""
    if (archive := source.zip()) is None:
        found, place = source.json_document, source.name
        is_log = has_keys(found, "version", "eval") and {"status", "plan"} & found.keys()
        return Node(found if is_log and has_keys(found["eval"], "task", "model") else {}, place)
    with archive:
        for name in filter(archive.namelist().__contains__, HEADERS):
            found, place = _unpacked(source, archive, name)
            if has_keys(found, "eval"):
                return Node(found, place)
    return Node({}, source.name)


def _unpacked(source: Source, archive: ZipFile, name: str) -> tuple[Any, str]:
    """A member's JSON, and its place."""
    place = f"{source.name}: {one_line(name, 80)}"
    with unpacking(place):
        try:
            data = archive.read(name)
        except (NotImplementedError, RuntimeError, ValueError) as error:
            raise BadInputError(f"{place}: cannot be unpacked: {error}") from error
    return parse_json(data, place), place


def _samples(source: Source, archive: ZipFile) -> Iterator[Node]:
    # A sample that was written again has its name twice, and the archive gives the later one.
    for name in dict.fromkeys(archive.namelist()):
        if not name.startswith("samples/") or not name.endswith(".json"):
            continue
        if "/" in name.rpartition("_epoch_")[2] and "_epoch_" in name:
            raise BadInputError(
                f"{source.name}: its samples are stored in chunks, which requal does not read; "
                "open the log that it was converted from"
            )
        yield Node(*_unpacked(source, archive, name))


def _run(source: Source, log: Node, samples: Iterable[Node]) -> Records:
    spec = log.child("eval")
    task, version = _task(log), _validator_version(log)
    remarks = Remarks()
    latest = {}
    for sample in samples:
        tries = sample_rows(sample, task, remarks)
        latest[tries[0].id, tries[0].repeat] = tries
    if not latest:
        raise log.fault(
            f"the log has no samples (its status is {_status(log)}); "
            "let the eval finish, and run it without --no-log-samples"
        )
    rows = [row for tries in latest.values() for row in tries]
    has_choices = any(row.untemplated for row in rows)
    for row in rows:
        row.model, row.validator_version = task.model, version
        if has_choices:
            row.untemplated = row.untemplated or row.input
        row.timestamp = row.timestamp or spec.get("created")
    lower, doubts = settle_scores(rows, remarks)
    doubts += [
        *_partial(source, log, len(latest)),
        *_scorer_doubts(log, remarks),
    ]
    if reducer := reducer_of(spec):
        doubts.append(reducer_doubt(reducer, applied=bool(task.reduced)))
    clusters = [f"metadata.{task.cluster_key}"] if task.cluster_key else []
    if clusters:
        cause = f"samples are clustered by {clusters[0]}, as the task says"
        doubts.append(resolved("cluster", cause))
    if any(other.path.name < source.path.name for other in _other_tries(source)):
        doubts.append(resolved("retry_log", "a retry's log replaces the task's earlier ones"))
    judged = bool(_model_in(log, "grader")) or any(
        "model_graded" in name for name in remarks.scorers
    )
    return records_of(
        rows,
        source,
        ORIGINS,
        doubts,
        no_axes=clusters,
        lower=lower,
        model_graded=judged,
        task=spec.text("task"),
    )


def _task(log: Node) -> Task:
    spec = log.child("eval")
    model, reducer = spec.need("model"), reducer_of(spec)
    roles = spec.child("model_roles").data
    return Task(
        model,
        own_roles=tuple(role for role in roles if _model_in(log, role) == model),
        cluster_key=cluster_key(log),
        reduction=f"{reducer} of {spec.number('config', 'epochs')}" if reducer else "mean",
        reduced=reduced_values(log.children("reductions"), reducer),
    )


def _status(log: Node) -> str:
    return one_line(log.text("status") or "started", 20)


def _partial(source: Source, log: Node, found: int) -> list[Doubt]:
    spec = log.child("eval")
    epochs = spec.number("config", "epochs") or 1
    planned = len(spec.values("dataset", "sample_ids")) * epochs
    planned = planned or log.number("results", "total_samples") or 0
    if found >= planned and (planned or _status(log) == "success"):
        return []
    count = f"{found:,} of {planned:,.0f} planned samples" if planned else f"{found:,} samples"
    cause = f'a partial log, whose status is "{_status(log)}"'
    remedy = "finish it with inspect eval-retry"
    return [blocks("partial", cause, remedy, at=f"{source.name} ({count})")]


def _scorers(log: Node) -> list[tuple[str, dict[str, Any]]]:
    """Each scorer's name and the options it was given, however this Inspect spelled them."""
    found = [(s.need("name"), s.child("options")) for s in log.children("eval", "scorers")]
    found = found or [
        (s.text("scorer") or s.need("name"), s.child("params"))
        for s in log.children("results", "scores")
    ]
    return [(name.rpartition("/")[2], _plain(options.data)) for name, options in found]


def _plain(value: Any) -> Any:
    """An option without unset keys, and a model without its connection's details."""
    if has_keys(value, "model", "config"):
        return value["model"]
    if isinstance(value, dict):
        return {key: _plain(inner) for key, inner in value.items() if inner is not None}
    return [_plain(inner) for inner in value] if isinstance(value, list) else value


def _model_in(log: Node, role: str) -> Any:
    given = _plain(log.get("eval", "model_roles", role))
    return given["model"] if has_keys(given, "model") else given


def _validator_version(log: Node) -> str | None:
    spec, scorers = log.child("eval"), _scorers(log)
    version = spec.get("task_version") or 0
    # Logs from before `eval.scorers`, of a task that set no version, say nothing either way.
    if not scorers or not (version or spec.values("scorers")):
        return None
    parts = {
        f"{name} {json.dumps(options, sort_keys=True, ensure_ascii=False)}" if options else name
        for name, options in scorers
    }
    grader = [f"grader {name}"] if (name := _model_in(log, "grader")) else []
    return "; ".join([f"task {version}", *sorted(parts), *grader])


def _scorer_doubts(log: Node, remarks: Remarks) -> Iterator[Doubt]:
    scorers = _scorers(log)
    # A scorer that returns None leaves no trace on a sample, so only the header shows it.
    declared = {name for name, _ in scorers}
    if declared & remarks.scorers and (silent := sorted(declared - remarks.scorers)):
        cause = f"no sample has a score from {listed(silent)}"
        yield blocks("silent_scorer", cause, "mend the scorer, and run inspect score on the log")
    for name, options in scorers:
        if name.startswith("model_graded") and not (
            options.get("model") or _model_in(log, "grader")
        ):
            cause = f"{name} was given no grader, so the model graded its own answers"
            yield blocks("self_graded", cause, "score both runs with one grader model")
            return
