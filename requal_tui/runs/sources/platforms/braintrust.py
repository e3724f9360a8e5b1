"""A Braintrust experiment: its fetched spans, or the results of a local `Eval`."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from requal_tui.doubts import blocks
from requal_tui.frozen import Frozen
from requal_tui.grouping import grouped
from requal_tui.runs.sources.common import (
    NamedGrade,
    Node,
    Records,
    Source,
    export_of,
    has_keys,
    longest_exchange,
    records_in,
    sum_of,
)

KIND = "span_attributes.type"
NESTED = ("scores", "metadata", "metrics", "span_parents", "span_attributes")
PLACES = {
    "input": "input",
    "output": "output",
    "expected": "expected",
    "error": "error",
    "transcript": "llm spans",
    "latency_s": "metrics.end",
    "input_tokens": "metrics.prompt_tokens",
    "cached_tokens": "metrics.prompt_cached_tokens",
    "output_tokens": "metrics.completion_tokens",
    "reasoning_tokens": "metrics.completion_reasoning_tokens",
    "model": "model",
}
ROOTLESS = blocks(
    "partial", "some spans have no root, so items are missing", "fetch the whole experiment"
)


class Trace(Frozen):
    """The spans of one item."""

    root: Node
    spans: list[Node]
    calls: list[Node]
    """The calls to the model, without those that a scorer made."""


def read_local(source: Source) -> Records:
    """Return the records of a local `Eval`, each of whose results is a trace of one span."""
    roots = Node(source.json_document, source.name).children("results")
    return _read([Trace(root, [root], []) for root in roots], 0, source)


def read_spans(source: Source) -> Records | None:
    """Return the records of fetched spans; None if the file has none."""
    _, spans = records_in(source, "events", NESTED)
    if not spans or not has_keys(spans[0], "root_span_id", "span_attributes"):
        return None
    spans.sort(key=lambda span: str(span["_xact_id"]))  # pages may hold a span's older versions
    latest = {str(span["id"] or span["span_id"] or id(span)): span for span in spans}
    by_root = grouped(latest.values(), lambda span: span.need("root_span_id"))
    traces = [
        Trace(root, each, _calls(each))
        for each in by_root.values()
        if (root := next(filter(_is_root, each), None))
    ]
    return _read(traces, len(by_root) - len(traces), source)


def _read(traces: list[Trace], rootless: int, source: Source) -> Records:
    model = source.model
    traces = [each for each in traces if model and each.root["experiment_id"] == model] or traces
    records = list(map(_record, traces))
    # Each experiment is a run. One alone is named for its model, if it called only one.
    if len({record["model"] for record in records}) == 1:
        names = {call.text("metadata.model") for each in traces for call in each.calls} - {None}
        for record in records:
            record["model"] = min(names) if len(names) == 1 else None
    export = export_of(records, source, **PLACES)
    export.describe("metadata")
    export.ignore("metadata.scorer_errors")
    export.grade_lists(map(_grades, traces), "scores")
    export.note(ROOTLESS, rootless)
    judged = any(sum(s[KIND] == "llm" for s in each.spans) > len(each.calls) for each in traces)
    return export.finish(model_graded=judged)


def _is_root(span: Node) -> bool:
    return not span.listed("span_parents") and span[KIND] != "score"


def _calls(spans: list[Node]) -> list[Node]:
    """Return the calls to a model that lie below no scorer."""
    children, waiting = defaultdict(list), []
    for span in spans:
        for parent in span.listed("span_parents"):
            children[str(parent)].append(span)
        if span[KIND] == "score" or span["span_attributes.purpose"] == "scorer":
            waiting.append(span)
    for span in waiting:  # which grows by all that lies below a scorer
        waiting += children.pop(str(span["span_id"]), [])
    grading = set(map(id, waiting))
    return [span for span in spans if span[KIND] == "llm" and id(span) not in grading]


def _record(trace: Trace) -> dict[str, Any]:
    root = trace.root
    record = {
        key: root[key] for key in ("input", "output", "expected", "error", "metadata", "tags")
    }
    for path in PLACES.values():
        if path.endswith("_tokens"):
            record[path] = sum_of(call.number(path) for call in trace.calls)
    # The root's time includes the scoring.
    task = next((span for span in trace.spans if span[KIND] == "task"), root)
    start, end = task.number("metrics.start"), task.number("metrics.end")
    if start is not None and end is not None:
        record["metrics.end"] = end - start
    record["llm spans"] = longest_exchange((call["input"], call["output"]) for call in trace.calls)
    return record | {"model": root.text("experiment_id")}


def _grades(trace: Trace) -> Iterator[NamedGrade]:
    """Yield an item's grades. The root's own outranks a scorer's, and one that raised has none."""
    own, scored = trace.root.child("scores"), set()
    for span in trace.spans:
        for name, value in span.child("scores").items():
            scored.add(name)
            if value is not None and span is trace.root:
                yield name, value, None
            elif value is not None and own.get(name) is None:
                yield name, value, span["metadata.rationale"] or span["metadata.reason"]
    for name in trace.root.child("metadata.scorer_errors"):
        if name not in scored:
            yield name, None, None
