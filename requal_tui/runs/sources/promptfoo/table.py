"""promptfoo's CSV: a row for each test, and a group of columns for each provider and prompt."""

import re

import polars as pl

from requal_tui.doubts import resolved
from requal_tui.errors import BadInputError
from requal_tui.frozen import replace
from requal_tui.runs.sources.common import Export, Records, Source, table_export
from requal_tui.runs.sources.promptfoo.shapes import run_names
from requal_tui.runs.table import Table, concat, filled
from requal_tui.runs.values.cells import either, told_apart

HEADING = r"\[(.+?)\] "
OLDER_CELL = (
    r"(?s)^\[(?<status>PASS|FAIL|ERROR)\]\s*"
    r"(?:\((?<score>-?[0-9]+\.[0-9]{2})(?<named>, [^\n]*?)?\))?"
    r"\s*(?<output>.*?)\s*(?:(?:Pass|Fail) Reason: (?<reason>.*))?$"
)
"""Older versions put a whole result in one cell."""
REASON_FIRST = r"(?s)^(\[FAIL\] \([0-9.]+\)) (.*?)\n---\n(.*)"
"""The oldest have a failure's reason before its output."""
LOST = "[object Object]"
"""What the CSV has for a variable that is an object."""
COPY = r"(#|\.)\d+$"
"""What a repeated heading gains, from requal's reader or from pandas."""
PARTS = ("Status", "Score", "Named Scores", "Grader Reason", "Comment")
ESCAPED = r"^'(\s*[-=@+])"
"""promptfoo puts a quote before what a spreadsheet would take for a formula."""
VERDICTS = {"PASS": "true", "FAIL": "false", "ERROR": "false"}

Columns = dict[str, pl.Series]


def read(source: Source) -> Records | None:
    """Return the records of the CSV, with a row for each result; None if it is not promptfoo's."""
    found = table_export(source, f"Named Scores$|{HEADING}")
    if not found:
        return None
    wide = found.table
    tests, groups = _split(wide)
    if not groups:
        return None
    frame = pl.DataFrame(tests)
    lost = (texts.str.contains(LOST, literal=True) for texts in frame)
    if any((is_lost & frame.is_duplicated()).any() for is_lost in lost):
        raise BadInputError(
            f"{wide.name}: promptfoo wrote a variable as {LOST}, so its tests cannot be told "
            "apart; save the results as JSON, with -o results.json"
        )
    providers = [named[1] if (named := re.match(HEADING, name)) else "prompt" for name in groups]
    runs = dict(zip(run_names(providers), groups.values(), strict=True))
    table = concat(
        replace(wide, columns=tests | own | {"provider": pl.repeat(name, len(wide), eager=True)})
        for name, own in runs.items()
        if source.model not in runs or name == source.model
    )
    # A test that a provider did not run has no row.
    export = Export(table.filter(filled(table["Status"]).is_not_null()))
    export.take(output="output", model="provider", reason="Grader Reason")
    export.take_parts("input", "vars", export.members("vars"))
    if "Description" in tests:
        inputs = export.roles.get("input", export[""])
        export.put("id", told_apart(filled(export["Description"]), inputs), "Description")
    export.ignore("|".join((*PARTS, "Description")))
    _read_grades(export)
    return export.finish()


def _split(wide: Table) -> tuple[Columns, dict[str, Columns]]:
    """Return the tests' own columns, and by its heading each group of results."""
    parts = [re.sub(COPY, "", name) for name in wide.columns]
    tests: Columns = {}
    groups: dict[str, Columns] = {}
    for number, (name, texts) in enumerate(wide.columns.items()):
        texts = texts.str.replace(ESCAPED, "${1}")
        if parts[number + 1 : number + 3] == ["Status", "Score"]:
            groups[name] = group = {"output": texts}
        elif re.match(HEADING, name) and (older := _taken_apart(texts)):
            groups[name] = group = older
        elif groups:
            if parts[number] in PARTS:
                group[parts[number]] = texts
        elif name != "column 1":
            tests[name if name == "Description" else f"vars.{name}"] = texts
    return tests, groups


def _taken_apart(texts: pl.Series) -> Columns:
    """Return older cells as the columns that newer versions write; none for other cells."""
    texts = texts.str.replace(REASON_FIRST, "${1} ${3} Fail Reason: ${2}")
    status, score, named, output, reason = texts.str.extract_groups(OLDER_CELL).struct.unnest()
    if not 0 < status.count() == filled(texts).count():
        return {}
    named = "{" + named.str.replace_all(r", ([^:]+): ", r', "${1}": ').str.slice(2) + "}"
    return dict(zip(("output", *PARTS), (output, status, score, named, reason), strict=False))


def _read_grades(export: Export) -> None:
    status, reasons = filled(export["Status"]), filled(export["Grader Reason"])
    none = export[""]
    failed = either(status == "ERROR", reasons.fill_null("the request failed"), none)
    export.put("error", failed, "Status")
    unasserted = (reasons == "No assertions").fill_null(False)
    export.put("score", either(unasserted, None, status.replace(VERDICTS)), "Status")
    export.note(resolved("unscored", "tests where no assertion ran are unscored"), unasserted.sum())
    export.keep("weighted_score", export["Score"])
    for name, texts in export.members("Named Scores").items():
        export.grade(name, f"namedScores.{name}", texts, none)
