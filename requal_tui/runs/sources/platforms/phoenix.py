"""An Arize Phoenix experiment, as its server exports it in JSON or CSV."""

import re
from collections.abc import Iterator
from dataclasses import replace

from requal_tui.runs.containers.source import Source
from requal_tui.runs.frame import Run
from requal_tui.runs.sources.common import objects
from requal_tui.runs.sources.common.export import Export
from requal_tui.runs.sources.common.finding import cell_nodes, table_with
from requal_tui.runs.sources.common.grades import Grade, Graded, by_check
from requal_tui.runs.sources.common.harness import Harness
from requal_tui.runs.table import Table, filled
from requal_tui.runs.values.cells import either

FORMAT = "Phoenix"
MARKS = ("example_id$", "repetition_number$", "reference_output$")
ANNOTATION = re.compile(r"annotation_(.+)_(?:score|label)")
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


def read(source: Source, model: str | None) -> Run | None:
    table = table_with(source, *MARKS, expected="reference_output")
    if table is None:
        return None
    export = Export(table, FORMAT)
    export.take(**PLACES)
    # A reference is always an object. Beside outputs that are plain text, its one value is meant.
    if "expected" in export.roles and not table.column("output").str.starts_with("{").any():
        texts = export.roles.pop("expected").replace("{}", None)
        bare = objects.each_object(texts, objects.only_value).fill_null(texts)
        export.put("expected", bare, export.origins.pop("expected"))
    export.describe("metadata")
    export.ignore("annotations|annotation_.*|trace_id|start_time|end_time")
    export.grades |= _listed(table) | dict(_in_columns(table))
    kinds = (texts for name, texts in table.columns.items() if name.endswith("_annotator_kind"))
    export.model_graded = any((texts == "LLM").any() for texts in kinds) or bool(
        table.column("annotations").str.contains(r"annotator_kind.: ?.LLM").any()
    )
    return export.run()


def _listed(table: Table) -> dict[str, Graded]:
    rows, minimised = [], set()
    for annotations in cell_nodes(table, "annotations"):
        grades = []
        for entry in annotations:
            value = entry.get("label") if entry.get("score") is None else entry.get("score")
            name = entry.need("name")
            grades.append(
                Grade(name, None if entry.get("error") else value, entry.get("explanation"))
            )
            if entry.child("metadata").get("direction") == "minimize":
                minimised.add(name)
        rows.append(grades)
    return {
        name: replace(graded, lower=name in minimised or None)
        for name, graded in by_check(rows, "annotations", table.name).items()
    }


def _in_columns(table: Table) -> Iterator[tuple[str, Graded]]:
    for name in dict.fromkeys(m[1] for n in table.columns if (m := ANNOTATION.fullmatch(n))):
        score, label, error, reason = (
            filled(table.column(f"annotation_{name}_{part}"))
            for part in ("score", "label", "error", "explanation")
        )
        direction = objects.members(table, f"annotation_{name}_metadata").get("direction")
        lower = direction is not None and (direction == "minimize").any()
        texts = either(error.is_not_null(), None, score.fill_null(label))
        yield name, Graded(f"annotation_{name}_score", texts, reason, lower or None)


HARNESS = Harness(FORMAT, read)
