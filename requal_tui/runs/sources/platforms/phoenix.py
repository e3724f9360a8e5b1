"""An Arize Phoenix experiment, as its server exports it in JSON or CSV."""

import re

from requal_tui.runs.sources.common import (
    NamedGrade,
    Node,
    Records,
    Source,
    cell_nodes,
    each_object,
    only_value,
    table_export,
)
from requal_tui.runs.table import filled
from requal_tui.runs.values.cells import either

ANNOTATION = r"(?m)^annotation_(.+)_(?:score|label)$"
PLACES = {
    "id": "example_id",
    "repeat": "repetition_number",
    "input": "input",
    "output": "output",
    "expected": "reference_output",
    "error": "error",
    "latency_ms": "latency_ms",
    "input_tokens": "prompt_token_count",
    "output_tokens": "completion_token_count",
}


def read(source: Source) -> Records | None:
    """Return the records of an experiment; None if the table is not Phoenix's."""
    marks = ("example_id$", "repetition_number$", "reference_output$")
    export = table_export(source, *marks, expected="reference_output")
    if not export:
        return None
    export.ignore("annotations|annotation_.*|trace_id|start_time|end_time")
    export.take(**PLACES)
    # A reference is always an object. Beside outputs that are plain text, its one value is meant.
    if "expected" in export.roles and not export["output"].str.starts_with("{").any():
        texts = export.roles["expected"].replace("{}", None)
        export.roles["expected"] = each_object(texts, only_value).fill_null(texts)
    export.describe("metadata")
    rows = cell_nodes(export.table, "annotations")
    entries = [entry for row in rows for entry in row]
    lower = {e.need("name"): True for e in entries if e["metadata.direction"] == "minimize"}
    export.grade_lists((map(_grade, row) for row in rows), "annotations", lower)
    judged = any(entry["annotator_kind"] == "LLM" for entry in entries)
    for name in dict.fromkeys(re.findall(ANNOTATION, "\n".join(export.columns))):
        score, label, error, reason, kind = (
            filled(export[f"annotation_{name}_{part}"])
            for part in ("score", "label", "error", "explanation", "annotator_kind")
        )
        directions = export.members(f"annotation_{name}_metadata").get("direction", ())
        texts = either(error.is_not_null(), None, score.fill_null(label))
        export.grade(
            name, f"annotation_{name}_score", texts, reason, "minimize" in directions or None
        )
        judged |= "LLM" in kind
    return export.finish(model_graded=judged)


def _grade(entry: Node) -> NamedGrade:
    value = entry["label"] if entry["score"] is None else entry["score"]
    return entry.need("name"), None if entry["error"] else value, entry["explanation"]
