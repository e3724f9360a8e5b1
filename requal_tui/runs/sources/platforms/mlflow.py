"""MLflow's traces with their assessments, from `result_df` or `search_traces()`."""

import re
from typing import Any

from requal_tui.doubts import blocks
from requal_tui.runs.containers.source import Source
from requal_tui.runs.frame import Run
from requal_tui.runs.sources.common import objects
from requal_tui.runs.sources.common.export import Export
from requal_tui.runs.sources.common.finding import cell_nodes, table_with
from requal_tui.runs.sources.common.grades import Grade, by_check
from requal_tui.runs.sources.common.harness import Harness
from requal_tui.runs.sources.common.node import Node
from requal_tui.runs.table import Table, blanks, descend, filled
from requal_tui.runs.values.cells import either, parsed

FORMAT = "MLflow"
MARKS = ("trace_id$", "request$", "response$", "(assessments|.{1,200}/value)$")
RUN = "mlflow.assessment.sourceRunId"
EXPECTATION = re.compile(r"expected(_.*)?|guidelines")
"""Tells an expectation's column from a scorer's, where the assessments were left out."""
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
OWN = (
    "trace_id|trace|client_request_id|state|request_time|trace_metadata|spans|assessments"
    "|.*/(value|rationale|error_message|error_code)"
)


def read(source: Source, model: str | None) -> Run | None:
    table = table_with(source, *MARKS, input="request", output="response")
    if table is None or not {"state", "execution_duration", "assessments"} & table.columns.keys():
        return None
    export = Export(table, FORMAT)
    export.take(input="request", output="response", latency_ms="execution_duration")
    export.describe("tags", without=r"mlflow\.")
    _read_assessments(export, table)
    _read_spans(export, table)
    metadata = objects.members(table, "trace_metadata")
    for role, (name, key) in USAGE.items():
        if name in metadata:
            export.put(role, descend(metadata[name], [key]), name)
    export.ignore(OWN)
    export.model_graded = bool(table.column("assessments").str.contains("LLM_JUDGE").any())
    return export.run()


def _read_assessments(export: Export, table: Table) -> None:
    """Scores and expectations both have `NAME/value` columns, and only assessments say which."""
    scores, keys, runs = [], [], set()
    for entries in cell_nodes(table, "assessments"):
        valid = [entry for entry in entries if entry.get("valid") is not False]
        scores.append([_grade(e, "feedback") for e in valid if e.get("expectation") is None])
        keys.append([_grade(e, "expectation") for e in valid if e.get("expectation") is not None])
        runs |= {e.child("metadata").text(RUN) for e in valid if e.get("feedback")} - {None}
    fields = [name for name in table.columns if name.endswith("/value")]
    # Traces keep the grades of earlier evaluations. The columns have this one's alone.
    if len(runs) < 2 or not fields:
        export.grades |= by_check(scores, "assessments", table.name)
        if len(runs) > 1:
            export.doubts.append(MIXED)
    expected = {name: found.texts for name, found in by_check(keys, "", table.name).items()}
    for field in fields:
        name = field.removesuffix("/value")
        listed = export.grades.get(name)
        if listed is None and (name in expected or EXPECTATION.fullmatch(name)):
            expected.setdefault(name, table.columns[field])
        elif listed is None or not listed.averaged:
            export.grade(name, field, reason=f"{name}/rationale")
    export.results |= {f"expectations.{name}": texts for name, texts in expected.items()}
    if "expected_response" in expected:
        expected = {"expected_response": expected["expected_response"]}
    export.put("expected", objects.joined(expected, len(table)), "expectations")


def _grade(entry: Node, kind: str) -> Grade:
    name = entry.need("assessment_name" if "assessment_name" in entry.data else "name")
    value = entry.child(kind).get("value")
    if value is None and kind == "expectation":
        value = entry.child(kind).child("serialized_value").get("value")
    return Grade(name, value, entry.get("rationale"))


def _read_spans(export: Export, table: Table) -> None:
    """Spans are long, so only those with an error or a chat in them are parsed."""
    spans, state = table.column("spans"), filled(table.column("state"))
    failed = state.str.contains("ERROR|IN_PROGRESS").fill_null(False)
    causes = objects.each_object(either(failed, spans, blanks(len(table))), _exception)
    if state.count():
        errors = either(failed, causes.fill_null("trace state: " + state), blanks(len(table)))
        export.put("error", errors, "state")
    chats = either(spans.str.contains("role", literal=True), spans, blanks(len(table)))
    export.put("transcript", objects.each_object(chats, _transcript), "spans")


def _exception(spans: Any) -> Any:
    for span in spans:
        match span:
            case {"events": [*_, {"attributes": {"exception.message": message} as about}]}:
                return f"{about.get('exception.type', 'Error')}: {message}"
    return None


def _transcript(spans: Any) -> Any:
    """The longest exchange with a model, since each call sends all that went before it."""
    found = []
    for span in spans:
        match span:
            case {"attributes": {"mlflow.spanInputs": sent, "mlflow.spanOutputs": reply}}:
                sides = (parsed(side) if isinstance(side, str) else side for side in (sent, reply))
                found.append(objects.exchange(*sides) or [])
    return max(found, key=len, default=None) or None


HARNESS = Harness(FORMAT, read)
