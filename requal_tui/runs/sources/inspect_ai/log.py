"""Inspect AI's logs: the .eval archive, and the same log as one JSON document."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from requal_tui.doubts import Doubt, blocks, resolved
from requal_tui.errors import BadInputError
from requal_tui.runs.containers.source import Source, ZipFile, parse_json, unpacking
from requal_tui.runs.frame import Run
from requal_tui.runs.sources.common.harness import Harness
from requal_tui.runs.sources.common.node import Node, has_keys
from requal_tui.runs.sources.common.rows import build_run
from requal_tui.runs.sources.inspect_ai.sample import Remarks, Task, sample_rows
from requal_tui.runs.sources.inspect_ai.scores import (
    cluster_key,
    reduced_values,
    reducer_doubt,
    reducer_of,
    settle_scores,
)
from requal_tui.text import listed, one_line

FORMAT = "Inspect AI"
HEADERS = ("header.json", "_journal/start.json")  # an unfinished log has only the second
INDEXES = ("logs.json", "listing.json", "eval-set.json")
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


def read(source: Source, model: str | None) -> Run | None:
    if (archive := source.zip()) is not None:
        with archive:
            header = _header(source, archive)
            if header is None:
                return None
            reductions = _reductions(source, archive) if reducer_of(header.child("eval")) else []
            return _run(source, header, _samples(source, archive), reductions)
    document = source.json_document
    if not has_keys(document, "version", "eval") or not has_keys(document["eval"], "task", "model"):
        return None
    if not {"status", "plan"} & document.keys():
        return None
    log = Node(document, source.name)
    return _run(source, log, log.children("samples"), log.children("reductions"))


def task_name(source: Source) -> str | None:
    return _spec(source).text("task")


def is_sidecar(source: Source) -> bool:
    """An index of logs, or a log whose retry is beside it and holds all that it has."""
    if source.plain_name.name not in INDEXES:
        return any(other.path.name > source.path.name for other in _other_tries(source))
    index = source.json_document
    return has_keys(index, "eval_set_id") or (
        isinstance(index, dict)
        and all(has_keys(log, "eval") or has_keys(log, "task_id") for log in index.values())
        and all(key.endswith((".eval", ".json")) for key in index)
    )


def _other_tries(source: Source) -> list[Source]:
    """Inspect names a log by its time, its task and an id that a retry keeps."""
    if not (parts := LOG_NAME.fullmatch(source.path.name)):
        return []
    found = source.path.parent.glob(f"*_{parts['task_id']}{source.path.suffix}")
    others = [Source(p) for p in found if p != source.path and LOG_NAME.fullmatch(p.name)]
    if not others or _spec(source).get("task_id") != parts["task_id"]:
        return []
    return [other for other in others if _spec(other).get("task_id") == parts["task_id"]]


def _spec(source: Source) -> Node:
    if (archive := source.zip()) is None:
        document = source.json_document
        return Node(document if isinstance(document, dict) else {}, source.name).child("eval")
    with archive:
        return (_header(source, archive) or Node({}, source.name)).child("eval")


def _unpacked(source: Source, archive: ZipFile, name: str) -> tuple[Any, str]:
    """A member's JSON, and its place."""
    place = f"{source.name}: {one_line(name, 80)}"
    with unpacking(place):
        try:
            data = archive.read(name)
        except (NotImplementedError, RuntimeError, ValueError) as error:
            raise BadInputError(f"{place}: cannot be unpacked: {error}") from error
    return parse_json(data, place), place


def _member(source: Source, archive: ZipFile, name: str) -> Node:
    return Node(*_unpacked(source, archive, name))


def _header(source: Source, archive: ZipFile) -> Node | None:
    names = archive.namelist()
    header = next((_member(source, archive, name) for name in HEADERS if name in names), None)
    return header if header and "eval" in header.data else None


def _reductions(source: Source, archive: ZipFile) -> list[Node]:
    if "reductions.json" not in archive.namelist():
        return []
    reductions, place = _unpacked(source, archive, "reductions.json")
    return Node({"reductions": reductions}, place).children("reductions")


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
        yield _member(source, archive, name)


def _run(source: Source, log: Node, samples: Iterable[Node], reductions: list[Node]) -> Run:
    spec = log.child("eval")
    task, version = _task(log, reductions), _validator_version(log)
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
    for row in rows:
        row.model, row.validator_version = task.model, version
        if remarks.samples["choices"]:
            row.untemplated = row.untemplated or row.input
        row.timestamp = row.timestamp or spec.get("created")
    lower, doubts = settle_scores(rows, remarks)
    doubts += [*_partial(source, log, len(latest)), *_self_graded(log), *remarks.doubts(source)]
    doubts += _silent_scorers(log, remarks)
    if reducer := reducer_of(spec):
        doubts.append(reducer_doubt(reducer, applied=bool(task.reduced)))
    clusters = [f"metadata.{task.cluster_key}"] if task.cluster_key else []
    if clusters:
        cause = f"samples are clustered by {clusters[0]}, as the task says"
        doubts.append(resolved("cluster", cause, rereads=True))
    if any(other.path.name < source.path.name for other in _other_tries(source)):
        doubts.append(resolved("retry_log", "a retry's log replaces the task's earlier ones"))
    judged = bool(_grader(log)) or any("model_graded" in name for name in remarks.scorers)
    return build_run(
        rows, source, FORMAT, ORIGINS, doubts, no_axes=clusters, lower=lower, model_graded=judged
    )


def _task(log: Node, reductions: list[Node]) -> Task:
    spec = log.child("eval")
    model, reducer = spec.need("model"), reducer_of(spec)
    roles = spec.child("model_roles").data
    return Task(
        model,
        own_roles=tuple(role for role in roles if _model_in(log, role) == model),
        cluster_key=cluster_key(log),
        reduction=f"{reducer} of {spec.child('config').number('epochs')}" if reducer else "mean",
        reduced=reduced_values(reductions, reducer),
    )


def _status(log: Node) -> str:
    return one_line(log.text("status") or "started", 20)


def _partial(source: Source, log: Node, found: int) -> list[Doubt]:
    spec = log.child("eval")
    epochs = spec.child("config").number("epochs") or 1
    planned = len(spec.child("dataset").values("sample_ids")) * epochs
    planned = planned or log.child("results").number("total_samples") or 0
    if found >= planned and (planned or _status(log) == "success"):
        return []
    count = f"{found:,} of {planned:,.0f} planned samples" if planned else f"{found:,} samples"
    cause = f'a partial log, whose status is "{_status(log)}"'
    remedy = "finish it with inspect eval-retry"
    return [blocks("partial", cause, remedy, at=f"{source.name} ({count})")]


def _scorers(log: Node) -> list[tuple[str, dict[str, Any]]]:
    """Each scorer's name and the options it was given, however this Inspect spelled them."""
    found = [(s.need("name"), s.child("options")) for s in log.child("eval").children("scorers")]
    found = found or [
        (s.text("scorer") or s.need("name"), s.child("params"))
        for s in log.child("results").children("scores")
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
    given = _plain(log.child("eval").child("model_roles").get(role))
    return given["model"] if has_keys(given, "model") else given


def _grader(log: Node) -> Any:
    return _model_in(log, "grader")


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
    grader = [f"grader {_grader(log)}"] if _grader(log) else []
    return "; ".join([f"task {version}", *sorted(parts), *grader])


def _silent_scorers(log: Node, remarks: Remarks) -> list[Doubt]:
    """A scorer that returns None leaves no trace on a sample, so only the header shows it."""
    declared = {name for name, _ in _scorers(log)}
    silent = sorted(declared - remarks.scorers)
    if not silent or len(silent) == len(declared):
        return []
    cause = f"no sample has a score from {listed(silent)}"
    return [blocks("silent_scorer", cause, "mend the scorer, and run inspect score on the log")]


def _self_graded(log: Node) -> list[Doubt]:
    unset = [
        name
        for name, options in _scorers(log)
        if name.startswith("model_graded") and not has_keys(options, "model")
    ]
    if not unset or _grader(log):
        return []
    cause = f"{unset[0]} was given no grader, so the model graded its own answers"
    return [blocks("self_graded", cause, "score both runs with one grader model")]


HARNESS = Harness(FORMAT, read, task_name, is_sidecar, suffixes=(".eval",))
