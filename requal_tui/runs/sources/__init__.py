"""The files that eval harnesses, platforms and batch APIs write, each recognised by its content.

Other folders import only this module. To add a source, write its reader from `common/` and give
it a line in `TOOLS`.
"""

import re
from contextlib import suppress
from pkgutil import resolve_name
from typing import Any

import polars as pl

from requal_tui.errors import BadInputError
from requal_tui.frozen import replace
from requal_tui.literals import collector_paused
from requal_tui.runs import limits
from requal_tui.runs.containers.source import HEAD_BYTES, Source
from requal_tui.runs.table import Records

TOOLS = (
    (
        "OpenAI Batch",
        "providers:read_openai",
        "line/custom_id line/response/status_code line/response/body",
        "only/id,custom_id,response,error line/response/None line/error/code line/error/message",
    ),
    (
        "Anthropic Message Batches",
        "providers:read_anthropic",
        "line/custom_id line/result/type/expired|line/result/type/canceled",
        "line/custom_id line/result/type/errored line/result/error",
        "line/custom_id line/result/type/succeeded line/result/message/content",
    ),
    (
        "Gemini batch",
        "providers:read_gemini",
        "line/status line/request/contents line/response|line/processed_time",
        "line/key line/response/candidates|line/response/promptFeedback|line/response/usageMetadata"
        "|line/response/prompt_feedback|line/response/usage_metadata",
        "line/key only/key,request,response,error,status,processed_time "
        "line/error/code|line/status/code line/error/message|line/status/message",
    ),
    (
        "Bedrock batch",
        "providers:read_bedrock",
        "line/recordId line/modelInput line/modelOutput|line/error",
    ),
    (
        "lm-evaluation-harness",
        "lm_eval:read",
        "line/doc_id line/doc line/resps line/filtered_resps",
        # Before 0.4.3 the file is one array, whatever its name says.
        "file/0/doc_id file/0/doc file/0/resps file/0/filtered_resps",
    ),
    (
        "promptfoo",
        "promptfoo.results:read",
        "line/testIdx line/promptIdx line/provider line/success",
        "file/version|file/results/version file/results",
        r'"results":\s*\{\s*"version"',
    ),
    (
        "Inspect AI",
        "inspect_ai.log:read",
        "file/version file/status|file/plan file/eval/task file/eval/model",
        r"^(header\.json|_journal/start\.json)$",
    ),
    (
        "pydantic-evals",
        "pydantic_evals:read",
        "file/cases/0/assertions file/cases/0/scores file/cases/0/task_duration",
        "file/cases file/failures/0/error_stacktrace",
    ),
    ("JUnit XML", "junit:read", r"<testsuites?[\s/>]"),
    ("OpenAI Evals", "openai_evals:read", "line/spec/completion_fns line/spec/eval_name"),
    (
        "DeepEval",
        "platforms.deepeval:read",
        "file/testRunData/testCases|file/testRunData/conversationalTestCases",
        "file/testCases/0/metricsData|file/conversationalTestCases/0/metricsData",
        "file/testCases|file/conversationalTestCases file/metricsScores",
    ),
    (
        "Braintrust",
        "platforms.braintrust:read_local",
        "file/summary/project_name|file/summary/projectName "
        "file/results/0/input file/results/0/scores",
    ),
    (
        "Braintrust",
        "platforms.braintrust:read_spans",
        "root_span_id span_attributes",
        "line/events/0/root_span_id|file/events/0/root_span_id",
    ),
    (
        "Langfuse",
        "platforms.langfuse:read",
        "experiment_?item_?id trace_?id",
        "line/data/0/experimentItemId|line/data/0/experiment_item_id",
        "file/data/0/experimentItemId|file/data/0/experiment_item_id",
    ),
    ("MLflow", "platforms.mlflow:read", "trace_id request response assessments|/value"),
    ("Phoenix", "platforms.phoenix:read", "example_id repetition_number reference_output"),
    ("LangSmith", "platforms.langsmith:read", r"execution_time inputs?\. (feedback|outputs)\."),
    ("Azure AI Evaluation", "platforms.azure:read_report", "file/rows/0 file/metrics"),
    ("Azure AI Evaluation", "platforms.azure:read_table", r"inputs\. outputs\.[^,]{1,400}_result"),
    (
        "Ragas",
        "platforms.ragas:read",
        "user_input reference|_context|context_|rubrics|faithful|answer_|correctness|sensitivity"
        "|similarity|accuracy|_score|_f1|adherence|grounded|equivalence|string_|multi_|quoted_",
    ),
    (
        "promptfoo CSV",
        "promptfoo.table:read",
        r"named\sscores grader\sreason",
        r"[,;\t\">]\[(pass|fail|error)\]",
    ),
)
"""Each tool's name, its reader and the `FileMarks` of each form of its files, in the order tried.

Only when a file has them is the reader imported. It takes a `Source`, and returns `Records`,
or None if the file is not the tool's after all.
"""
OWN_SUFFIXES = (".eval", ".jsonl.out")
"""Endings, beyond those of JSON, CSV and Parquet, of the files to read in a folder."""
REQUESTS = (
    {"custom_id", "method", "url", "body"},
    {"custom_id", "params"},
    {"recordId", "modelInput"},
    {"key", "request"},
    {"request"},
)
"""The keys of a line that was sent to a batch API."""
SIDECARS = {
    r"manifest\.json\.out": "file/totalRecordCount",
    r"results(_[0-9].*)?\.json": "file/results file/configs file/versions",
    r"eval-set\.json": "file/eval_set_id",
    r"(logs|listing)\.json": r"\.eval$|[0-9]{4}-.+_.+_.+\.json$",
}
"""By name, the marks of the files that tools keep beside their results."""
INSPECT_LOG = r"[0-9]{4}-[0-9T:+.-]+_.+_([0-9A-Za-z]+)\.(eval|json)"
"""Inspect names a log by its time, its task and an id that a retry keeps."""
MORE_PAGES = "the last page has a cursor, so more items follow it"
PROMPTFOO = rb'[^[]*"results":\s*\{\s*"version"'
"""The opening of a document that may be huge, and that its reader never parses whole."""
_WORKBOOK_TEXT = r"xl/(sharedStrings|worksheets/[^/]+)\.xml"
_SHEETS_LOOKED_AT = 50
_HEADING_CHARS = 2000


@collector_paused()
def read_source(source: Source, model: str | None) -> Records | None:
    """Return the records in a tool's file, or None if no tool wrote it.

    They may be of several models. Naming one keeps the others out of doubts and errors.
    """
    source.model = model
    try:
        marks = FileMarks(source)
        for tool, reader, *forms in TOOLS:
            if any(map(marks.has_all, forms)):
                records: Records | None = resolve_name(f"{__name__}.{reader}")(source)
                if records:
                    return replace(records, tool=tool)
    except RecursionError:
        raise limits.too_deep(source.name) from None
    return None


def is_sidecar(source: Source) -> bool:
    """Return whether a tool keeps this file beside its results, with no results of its own."""
    for name, marks in SIDECARS.items():
        if re.fullmatch(name, source.plain_name.name):
            return FileMarks(source).has_all(marks)
    if re.fullmatch(INSPECT_LOG, source.path.name):
        return bool(resolve_name(f"{__name__}.inspect_ai.log:was_retried")(source))
    return set(source.first_record or ()) in REQUESTS


class FileMarks:
    """Tests a file for marks, which are of three kinds.

    - `line/a/b` and `file/a/b` are paths into the first line of JSON Lines and into a whole
      document. `0` is a list's first member, the last step may be a value, and `|` means or.
    - `only/a,b` says that the first line has no other keys.
    - Any other mark is a pattern, to be found among the fields' names in lower case. JSON has a
      name to a line, and a table has them amid its opening text.
    """

    def __init__(self, source: Source) -> None:
        self.json: dict[str, Any] = {}
        if not re.match(PROMPTFOO, source.head):
            self.json = {"line": source.first_record, "file": source.json_document}
        names = _opening(source, next(filter(None, self.json.values()), None)).lower()
        heading = names[:_HEADING_CHARS].partition("\n")[0]
        self.names = f"{names}\n{heading.replace(' ', '_')}"

    def has_all(self, marks: str) -> bool:
        """Return whether the file has each of these marks, which spaces part."""
        return all(map(self._has, marks.split()))

    def _has(self, mark: str) -> Any:
        kind, _, keys = mark.partition("/")
        if kind in ("line", "file"):
            return any(map(self._has_path, mark.split("|")))
        if kind == "only":
            return set(self.json.get("line") or ()) <= set(keys.split(","))
        return re.search(mark, self.names, re.MULTILINE)

    def _has_path(self, path: str) -> bool:
        value: Any = self.json
        for step in path.split("/"):
            if isinstance(value, list):
                value = {"0": value[0]} if value else {}
            elif not isinstance(value, dict):
                value = {str(value): {}}  # so the last step may be a value
            if step not in value:
                return False
            value = value[step]
        return True


def _opening(source: Source, value: Any) -> str:
    match value:
        case {"columns": list() as names, "data": list()}:  # a data frame, as a split or a table
            return "\n".join(map(str, names))
        case {"schema": dict(), "data": [dict(first), *_]} | [dict(first), *_] | dict(first):
            return "\n".join(first)
    if source.is_text:
        return source.head.replace(b"\0", b"").decode("latin-1")
    # A damaged file is left to its container's reader, which says what is wrong with it.
    with suppress(BadInputError, OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException):
        if source.head.startswith(b"PAR1"):
            scan = pl.scan_parquet(source.seekable(), glob=False, hive_partitioning=False)
            return "\n".join(scan.collect_schema())
    if (archive := source.zip()) is None:
        return ""
    from requal_tui.runs.containers.archives import unpacking  # which loads Zstandard

    # The names of an archive's members, and how a workbook's sheets begin.
    found = "\n".join([*archive.namelist(), ""])
    with archive, unpacking(source.name), suppress(RuntimeError, ValueError):
        sheets = sorted(name for name in archive.namelist() if re.fullmatch(_WORKBOOK_TEXT, name))
        for name in sheets[:_SHEETS_LOOKED_AT]:
            with archive.open(name) as member:
                found += member.read(HEAD_BYTES).decode("latin-1")
    return found
