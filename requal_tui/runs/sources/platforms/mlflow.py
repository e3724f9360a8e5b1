"""MLflow's traces with their assessments, from `result_df` or `search_traces()`."""

import re
from collections.abc import Iterator
from typing import Any

from requal_tui.doubts import blocks
from requal_tui.literals import parsed
from requal_tui.runs.sources.common import (
    Export,
    NamedGrade,
    Node,
    Records,
    Source,
    cell_nodes,
    each_object,
    joined,
    longest_exchange,
    table_export,
)
from requal_tui.runs.table import descend, filled
from requal_tui.runs.values.cells import either

MARKS = ("trace_id$", "request$", "response$", "(assessments|.{1,200}/value)$")
EXPECTATION = r"expected(_.*)?|guidelines"
"""Tells an expectation's column from a scorer's, where the assessments were left out."""
OWN = (
    "trace_id|trace|client_request_id|state|request_time|trace_metadata|spans|assessments"
    r"|.*/(value|rationale|error_message|error_code)|tags\.mlflow"
)
USAGE = {
    "input_tokens": ("mlflow.trace.tokenUsage", "input_tokens"),
    "cached_tokens": ("mlflow.trace.tokenUsage", "cache_read_input_tokens"),
    "output_tokens": ("mlflow.trace.tokenUsage", "output_tokens"),
    "cost": ("mlflow.trace.cost", "total_cost"),
}
MIXED = blocks(
    "evaluations",
    "the traces have grades from several evaluations, which are taken together",
    "save the result_df of one evaluation",
)


def read(source: Source) -> Records | None:
    """Return the records of a table of traces; None if the table is not MLflow's."""
    export = table_export(source, *MARKS, input="request", output="response")
    if not export or not {"state", "execution_duration", "assessments"} & export.columns.keys():
        return None
    export.take(input="request", output="response", latency_ms="execution_duration")
    export.describe("tags")
    export.ignore(OWN)
    _read_assessments(export)
    # Spans are long, so only those with an error or a chat in them are parsed.
    spans, state = export["spans"], filled(export["state"])
    if state.count():
        went_well = ~state.str.contains("ERROR|IN_PROGRESS").fill_null(False)
        causes = each_object(either(went_well, None, spans), _exception)
        causes = causes.fill_null("trace state: " + state)
        export.put("error", either(went_well, None, causes), "state")
    chats = either(~spans.str.contains("role", literal=True), None, spans)
    export.put("transcript", each_object(chats, lambda s: longest_exchange(_calls(s))), "spans")
    metadata = export.members("trace_metadata")
    for role, (name, key) in USAGE.items():
        if name in metadata:
            export.put(role, descend(metadata[name], [key]), name)
    return export.finish(model_graded=export["assessments"].str.contains("LLM_JUDGE").any())


def _read_assessments(export: Export) -> None:
    """Add the checks and the expected answer.

    Scores and expectations both have `NAME/value` columns, and only the assessments say which is
    which.
    """
    scores, keys, runs = [], [], set()
    for entries in cell_nodes(export.table, "assessments"):
        valid = [entry for entry in entries if entry["valid"] is not False]
        feedback = [entry for entry in valid if entry["expectation"] is None]
        scores.append([_grade(entry, "feedback") for entry in feedback])
        keys.append([_grade(entry, "expectation") for entry in valid if entry not in feedback])
        runs |= {e.child("metadata").text("mlflow.assessment.sourceRunId") for e in feedback}
    names = [name.removesuffix("/value") for name in export.columns if name.endswith("/value")]
    # Traces keep the grades of earlier evaluations. The columns have this one's alone.
    is_mixed = len(runs - {None}) > 1
    listed = {} if is_mixed and names else export.by_name(scores)
    if is_mixed and not names:
        export.doubts.append(MIXED)
    expected = {name: texts for name, (texts, _) in export.by_name(keys).items()}
    for name in names:
        if name not in listed and (name in expected or re.fullmatch(EXPECTATION, name)):
            expected.setdefault(name, export.columns[f"{name}/value"])
        elif name not in export.averaged:
            export.grade_column(name, f"{name}/value", f"{name}/rationale")
    for name, columns in listed.items():
        if name not in names or name in export.averaged:
            export.grade(name, f"assessments.{name}", *columns)
    for name, texts in expected.items():
        export.keep(f"expectations.{name}", texts)
    key = expected.get("expected_response", joined(expected, len(export.table)))
    export.put("expected", key, "expectations")


def _grade(entry: Node, kind: str) -> NamedGrade:
    name = entry.need("assessment_name" if "assessment_name" in entry else "name")
    value = entry[f"{kind}.value"]
    if value is None:
        value = entry[f"{kind}.serialized_value.value"]
    return name, value, entry["rationale"]


def _exception(spans: Any) -> Any:
    for span in spans:
        match span:
            case {"events": [*_, {"attributes": {"exception.message": message} as about}]}:
                return f"{about.get('exception.type', 'Error')}: {message}"
    return None


def _calls(spans: Any) -> Iterator[list[Any]]:
    for span in spans:
        match span:
            case {"attributes": {"mlflow.spanInputs": sent, "mlflow.spanOutputs": reply}}:
                yield [parsed(side) if isinstance(side, str) else side for side in (sent, reply)]
