"""LangSmith's experiment results, from `to_pandas()` or `get_test_results()`."""

from requal_tui.runs.containers.source import Source
from requal_tui.runs.frame import Run
from requal_tui.runs.sources.common.export import Export
from requal_tui.runs.sources.common.finding import table_with
from requal_tui.runs.sources.common.harness import Harness
from requal_tui.runs.sources.common.objects import under
from requal_tui.runs.table import filled

FORMAT = "LangSmith"
UUID = r"^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$"


def read(source: Source, model: str | None) -> Run | None:
    table = table_with(source, "execution_time$", r"inputs?\.", r"(feedback|outputs)\.")
    if table is None:
        return None
    # `get_test_results()` leaves out the example's id, and then only the runs' ids mark the file.
    run_ids = filled(table.column("id"))
    if "example_id" not in table.columns and not run_ids.str.contains(UUID).any():
        return None
    export = Export(table, FORMAT)
    export.ignore("id")
    export.take(id="example_id", error="error", latency_s="execution_time")
    inputs = "inputs" if under(table, "inputs") else "input"
    for role, group in (("input", inputs), ("output", "outputs"), ("expected", "reference")):
        export.take_parts(role, group, under(table, group))
    for name in table.columns:
        if name.startswith("feedback."):
            export.grade(name.removeprefix("feedback."), name)
    return export.run(inputs_in=inputs)


HARNESS = Harness(FORMAT, read)
