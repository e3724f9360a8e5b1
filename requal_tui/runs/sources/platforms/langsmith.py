"""LangSmith's experiment results, from `to_pandas()` or `get_test_results()`."""

from requal_tui.runs.sources.common import Records, Source, table_export

UUID = r"^\s*[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\s*$"


def read(source: Source) -> Records | None:
    """Return the records of an experiment's table; None if the table is not LangSmith's."""
    export = table_export(source, "execution_time$", r"inputs?\.", r"(feedback|outputs)\.")
    # `get_test_results()` leaves out the example's id, and then only the runs' ids mark the file.
    if not export or not ("example_id" in export.columns or export["id"].str.contains(UUID).any()):
        return None
    export.ignore("id")
    export.take(id="example_id", error="error", latency_s="execution_time")
    inputs = "inputs" if export.members("inputs") else "input"
    for role, group in (("input", inputs), ("output", "outputs"), ("expected", "reference")):
        export.take_parts(role, group, export.members(group))
    for name in export.columns:
        if name.startswith("feedback."):
            export.grade_column(name.removeprefix("feedback."), name)
    return export.finish()
