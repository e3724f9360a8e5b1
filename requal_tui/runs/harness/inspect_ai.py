"""Inspect AI's logs: the .eval archive, and the same log as one JSON document."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from requal_tui.errors import BadInputError
from requal_tui.runs.frame import Run
from requal_tui.runs.harness.inspect_sample import Remarks, sample_rows
from requal_tui.runs.harness.node import Node, has_keys
from requal_tui.runs.harness.rows import Row, build_run
from requal_tui.runs.source import Source, ZipFile, parse_json, unpacking
from requal_tui.text import one_line

FORMAT = "Inspect AI"
HEADERS = ("header.json", "_journal/start.json")  # an unfinished log has only the second
ORIGINS = {
    "id": "id",
    "repeat": "epoch",
    "attempt": "error_retries",
    "input": "input",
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
            return None if header is None else _run(source, header, _samples(source, archive))
    document = source.json_document
    if not has_keys(document, "version", "eval") or not has_keys(document["eval"], "task", "model"):
        return None
    if not {"status", "plan"} & document.keys():
        return None
    log = Node(document, source.name)
    return _run(source, log, log.children("samples"))


def task_name(source: Source) -> str | None:
    header: Node | None
    if (archive := source.zip()) is None:
        header = Node(source.json_document, source.name)
    else:
        with archive:
            header = _header(source, archive)
    return header.child("eval").text("task") if header else None


def _member(source: Source, archive: ZipFile, name: str) -> Node:
    place = f"{source.name}: {one_line(name, 80)}"
    with unpacking(place):
        try:
            data = archive.read(name)
        except (NotImplementedError, RuntimeError, ValueError) as error:
            raise BadInputError(f"{place}: cannot be unpacked: {error}") from error
    return Node(parse_json(data, place), place)


def _header(source: Source, archive: ZipFile) -> Node | None:
    names = archive.namelist()
    header = next((_member(source, archive, name) for name in HEADERS if name in names), None)
    return header if header and "eval" in header.data else None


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


def _run(source: Source, log: Node, samples: Iterable[Node]) -> Run:
    spec = log.child("eval")
    model, version = spec.need("model"), _validator_version(log)
    remarks = Remarks()
    latest = {}
    for sample in samples:
        tries = sample_rows(sample, model, remarks)
        latest[tries[0].id, tries[0].repeat] = tries
    if not latest:
        raise log.fault(
            f"the log has no samples (its status is {_status(log)}); "
            "let the eval finish, and run it without --no-log-samples"
        )
    rows = [row for tries in latest.values() for row in tries]
    for row in rows:
        row.model, row.validator_version = model, version
        row.timestamp = row.timestamp or spec.get("created")
    _settle_scores(rows, remarks)
    notes = [*_partial(log, len(latest)), *_self_graded(log), *remarks.notes()]
    size = spec.child("dataset").number("samples") or 0
    positional = all(_is_position(row.id, max(size, len(latest))) for row in rows)
    return build_run(rows, source, FORMAT, ORIGINS, notes, positional_ids=positional)


def _settle_scores(rows: list[Row], remarks: Remarks) -> None:
    """Drop scorers that only give labels, and take a lone scorer as the overall result."""
    labels = remarks.unreadable.keys() - remarks.readable
    for row in rows:
        row.checks = {name: value for name, value in row.checks.items() if name not in labels}
    names = {name for row in rows for name in row.checks}
    if len(names) == 1:
        for row in rows:
            row.score = next(iter(row.checks.values()), None)


def _is_position(item_id: str, size: float) -> bool:
    return item_id.isdecimal() and not item_id.startswith("0") and float(item_id) <= size


def _status(log: Node) -> str:
    return one_line(log.text("status") or "started", 20)


def _partial(log: Node, found: int) -> list[str]:
    spec = log.child("eval")
    epochs = spec.child("config").number("epochs") or 1
    planned = len(spec.child("dataset").values("sample_ids")) * epochs
    planned = planned or log.child("results").number("total_samples") or 0
    if _status(log) == "success" and found >= planned:
        return []
    count = f"{found:,} of {planned:,.0f} planned samples" if planned else f"{found:,} samples"
    return [f'A partial log: its status is "{_status(log)}" and it has {count}.']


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


def _grader(log: Node) -> Any:
    role = _plain(log.child("eval").child("model_roles").get("grader"))
    return role["model"] if has_keys(role, "model") else role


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


def _self_graded(log: Node) -> list[str]:
    unset = [
        name
        for name, options in _scorers(log)
        if name.startswith("model_graded") and not has_keys(options, "model")
    ]
    if not unset or _grader(log):
        return []
    return [
        f"{unset[0]} was given no grader, so the model graded its own answers and the two runs "
        "have different judges; score both with one grader model."
    ]
