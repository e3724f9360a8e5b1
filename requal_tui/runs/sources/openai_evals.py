"""The log of OpenAI's `oaieval`, which has a line for each event of each sample."""

from requal_tui.doubts import blocks, resolved
from requal_tui.runs.sources.common import (
    LogRow,
    Node,
    Records,
    Source,
    finite,
    first_of,
    nodes,
    records_of,
)

UNGRADED = resolved(
    "grader", "samples for which the judge's choice is __invalid__ are left unscored"
)
SELF_GRADED = blocks(
    "self_graded",
    "the eval was given one completion function, so the model graded its own answers",
    "give both runs one grader, as in oaieval MODEL,GRADER EVAL",
)
ORIGINS = {
    "id": "sample_id",
    "input": "data.prompt",
    "output": "data.sampled",
    "expected": "data.expected",
    "score": "data.correct",
    "checks": "metrics",
    "error": "data.message",
    "model": "spec.completion_fns",
    "validator_version": "the last of spec.completion_fns",
}


def read(source: Source) -> Records:
    """Return the records of a log, with a row for each sample."""
    header, *events = nodes(source)
    models = list(map(str, header.listed("spec.completion_fns")))
    by_id: dict[str, LogRow] = {}
    for event in events:
        if sample := event.text("sample_id"):
            _read_event(
                by_id.setdefault(sample, LogRow(sample)), event["type"], event.child("data")
            )
    rows = list(by_id.values())
    judged = any("metrics.choice" in row.results for row in rows)
    # The last completion function is the judge, also where it is the only one.
    doubts = [SELF_GRADED] if judged and len(models) == 1 else []
    grader = f"grader {models[-1]}" if judged and len(models) > 1 else None
    shared = {"model": ",".join(models), "validator_version": grader}
    return records_of(rows, source, ORIGINS, doubts, shared, "metrics", model_graded=judged)


def _read_event(row: LogRow, kind: object, data: Node) -> None:
    """Fill in a sample's row from one of its events."""
    if kind == "sampling" and row.output is None:  # any later one is the judge's
        row.input, row.output = data["prompt"], first_of(data["sampled"])
    elif kind == "match" and row.score != 0:  # a sample that has several must pass them all
        row.score, row.expected = finite(data["correct"]), data["expected"]
    elif kind == "error":
        row.error = data.text("message") or "the sample failed"
    elif kind == "metrics":
        # The log gives the lowest score where the judge's answer could not be read.
        is_graded = "__invalid__" not in data.values()
        row.doubts = () if is_graded else (UNGRADED,)
        for name, value in data.items():
            row.results[f"metrics.{name}"] = value
            if finite(value) is not None:
                row.checks[name] = finite(value) if is_graded else None
