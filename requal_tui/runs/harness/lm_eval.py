"""The samples files of lm-evaluation-harness, with what the results file beside them adds."""

import hashlib
import json
import re
from collections import Counter
from typing import Any

from requal_tui.errors import BadInputError
from requal_tui.runs.frame import Run
from requal_tui.runs.harness.node import Node, finite, has_keys, line_nodes
from requal_tui.runs.harness.rows import ID_DIGITS, Row, build_run
from requal_tui.runs.source import Source
from requal_tui.text import counted, listed

FORMAT = "lm-evaluation-harness"
MARKS = ("doc_id", "doc", "resps", "filtered_resps")
NOT_METRICS = {*MARKS, "target", "arguments", "filter", "doc_hash", "prompt_hash", "target_hash"}
FILE_NAME = re.compile(r"samples_(?P<task>.+)_(?P<stamp>\d{4}-\d\d-\d\dT\d\d-\d\d-\d\d(\.\d+)?)")
LOWER_IS_BETTER = re.compile(r"perplexity|bits_per_byte|brier|^(wer|cer|ter)(_|$)")
ORIGINS = {
    "id": "doc_hash",
    "cluster": "doc_hash",
    "input": "arguments.gen_args_0.arg_0",
    "output": "resps, or the likeliest choice",
    "expected": "target",
    "checks": "metrics, filter",
    "model": "model_name of the results file",
    "timestamp": "date of the results file",
    "validator_version": "versions of the results file",
}


def read(source: Source, model: str | None) -> Run | None:
    lines = _lines(source)
    if not lines:
        return None
    task, summary = task_name(source) or "", _summary(source)
    docs: dict[tuple[str, str], list[Node]] = {}
    for line in lines:
        docs.setdefault((line.need("doc_id"), _hash(line)), []).append(line)
    filters = _filter_names(summary, task, max(map(len, docs.values())))
    direction = summary.child("higher_is_better").child(task)
    version = summary.child("versions").get(task)
    left_out: set[str] = set()
    rows = []
    for (position, digest), found in docs.items():
        row = _row(digest[:ID_DIGITS] or position, found[0])
        left_out |= _read_metrics(row, found, filters, direction)
        row.model, row.timestamp = summary.text("model_name"), summary.get("date")
        if version not in (None, "N/A"):
            row.validator_version = str(version).removesuffix(".0")
        rows.append(row)
    notes = _tell_twins_apart(rows) + _count_notes(summary.child("n-samples").child(task), rows)
    if left_out:
        notes.append(
            f"Not requirements, as they are not a score per doc where higher is better: "
            f"{listed(sorted(left_out))}."
        )
    positional = not all(digest for _, digest in docs)
    return build_run(rows, source, FORMAT, ORIGINS, notes, positional_ids=positional)


def task_name(source: Source) -> str | None:
    parts = FILE_NAME.match(source.path.name)
    return parts["task"] if parts else None


def _lines(source: Source) -> list[Node]:
    if has_keys(source.first_record, *MARKS):
        return list(line_nodes(source))
    # Before 0.4.3 the file is one array, whatever its name says.
    array = source.json_document if source.opening == b"[" else None
    if not array or not has_keys(array[0], *MARKS):
        return []
    return [Node(value, source.name, f"[{index}]") for index, value in enumerate(array)]


def _summary(source: Source) -> Node:
    if parts := FILE_NAME.match(source.path.name):
        for path in sorted(source.path.parent.glob(f"results_{parts['stamp']}.json*")):
            if (document := Source(path).json_document) is None:
                raise BadInputError(f"{path}: not valid JSON; restore it, or move it away")
            return Node(document, str(path))
    return Node({}, source.name)


def _hash(line: Node) -> str:
    """The doc's hash, worked out as lm-eval does for the versions that do not record it."""
    if recorded := line.text("doc_hash"):
        return recorded
    if not line.get("doc"):
        return ""
    text = json.dumps(line.get("doc"), indent=2, ensure_ascii=False)
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()


def _filter_names(summary: Node, task: str, count: int) -> list[str]:
    """Names for a doc's lines, in order, for the versions that do not record `filter`."""
    listed_filters = summary.child("configs").child(task).children("filter_list")
    if len(listed_filters) == count:
        return [entry.need("name") for entry in listed_filters]
    return ["none"] if count == 1 else [f"filter-{n}" for n in range(1, count + 1)]


def _row(item_id: str, line: Node) -> Row:
    row = Row(item_id, expected=line.get("target"), fields={"doc": line.get("doc")})
    row.results = {"doc_id": line.get("doc_id"), "doc_hash": line.get("doc_hash")}
    requests = _requests(line)
    if requests:
        prompt = requests[0][0]
        row.input = prompt[0] if isinstance(prompt, list) and len(prompt) == 1 else prompt
    answers = [_first(answer) for answer in line.values("resps")]
    if answers and isinstance(answers[0], str):
        row.output = answers[0]
    elif len(answers) == len(requests) > 1:
        _read_choice(row, requests, answers)
    return row


def _first(value: Any) -> Any:
    return value[0] if isinstance(value, list) and value else value


def _requests(line: Node) -> list[tuple[Any, Any]]:
    """Each request's context, and its continuation or generation settings."""
    if isinstance(line.get("arguments"), dict):
        return [(r.get("arg_0"), r.get("arg_1")) for r in line.named("arguments").values()]
    return [(r[0], r[1]) for r in line.values("arguments") if isinstance(r, list) and len(r) > 1]


def _read_choice(row: Row, requests: list[tuple[Any, Any]], answers: list[Any]) -> None:
    """Multiple choice has no text of its own: show the likeliest choice, and the right one."""
    if requests[0][0]:  # mutual information asks for each choice again, with no context
        requests = [request for request in requests if request[0]]
    try:
        likelihoods = [float(_first(answer)) for answer in answers[: len(requests)]]
    except (TypeError, ValueError, OverflowError):
        return
    contexts, endings = (
        [str(part).strip() for part in side] for side in zip(*requests, strict=True)
    )
    choices = endings if len(set(endings)) > 1 else contexts
    row.output = choices[likelihoods.index(max(likelihoods))]
    target = str(row.expected).strip()
    if choices is contexts:  # the target is the shared ending, which names no choice
        row.expected = None
    elif (chosen := {str(n): choice for n, choice in enumerate(choices)}.get(target)) is not None:
        # "2" may be the third choice or the choice that reads 2.
        row.expected = chosen if target not in choices or chosen == target else None


def _read_metrics(row: Row, lines: list[Node], filters: list[str], direction: Node) -> set[str]:
    """Add a check per metric and filter, and return the metrics that cannot be one."""
    left_out, seen = set(), set()
    for line, fallback in zip(lines, filters, strict=False):
        name = line.text("filter") or fallback
        if name in seen:
            raise line.fault(f"doc {line.need('doc_id')} is here twice; keep one run in a file")
        seen.add(name)
        if isinstance(answer := _first(line.values("filtered_resps")), str):
            row.results[f"filtered_resps.{name}"] = answer
        listed_metrics = line.values("metrics") if "metrics" in line.data else None
        for metric in map(str, listed_metrics or [k for k in line.data if k not in NOT_METRICS]):
            if metric == "metrics":
                continue
            value = line.get(metric)
            if isinstance(value, list) and value and all(isinstance(v, bool) for v in value):
                value = sum(value) / len(value)
            scalar = not isinstance(value, list | dict | str)
            if scalar:
                row.results[f"metrics.{metric},{name}"] = value
            higher = direction.get(metric)
            if scalar and (not LOWER_IS_BETTER.search(metric) if higher is None else higher):
                row.checks[f"{metric},{name}"] = finite(value)
            else:
                left_out.add(metric)
    return left_out


def _tell_twins_apart(rows: list[Row]) -> list[str]:
    """Identical docs share a hash. Each keeps its row, and together they are one cluster."""
    twins = len(rows) - len({row.id for row in rows})
    if not twins:
        return []
    seen: Counter[str] = Counter()
    for row in rows:
        seen[row.id] += 1
        row.cluster = row.id
        if seen[row.id] > 1:
            row.id += f"#{seen[row.id]}"
    return [f"The task has {counted(twins, 'doc')} identical to another; copies form a cluster."]


def _count_notes(planned: Node, rows: list[Row]) -> list[str]:
    whole, run = planned.number("original"), planned.number("effective")
    if run is not None and len(rows) < run:
        return [f"The file is incomplete: it has {len(rows):,} of the {run:,.0f} docs that ran."]
    if whole is not None and len(rows) < whole:
        return [f"A partial run: {len(rows):,} of the task's {whole:,.0f} docs."]
    return []
