"""The files that eval harnesses, platforms and batch APIs write, each recognised by its content.

To add a source, write its reader and give it a line in `TOOLS`.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from pkgutil import resolve_name
from typing import Any

from requal_tui.runs import limits
from requal_tui.runs.containers.source import Source
from requal_tui.runs.frame import Run
from requal_tui.runs.layout import Records
from requal_tui.runs.sources.marks import field_names

TOOLS = (
    ("OpenAI Batch", "batches.jobs:read_openai", "^custom_id$ ^response$"),
    ("Anthropic Message Batches", "batches.jobs:read_anthropic", "^custom_id$ ^result$"),
    ("Gemini batch", "batches.jobs:read_gemini", "^(key|request)$ ^(response|error|status)$"),
    ("Bedrock batch", "batches.jobs:read_bedrock", "^recordid$ ^modelinput$"),
    ("lm-evaluation-harness", "lm_eval:read", "^doc_id$ ^filtered_resps$"),
    ("promptfoo", "promptfoo.results:read", '^testidx$|^results$|"results":'),
    ("Inspect AI", "inspect_ai.log:read", r"^(eval|header\.json|_journal/start\.json)$"),
    ("pydantic-evals", "pydantic_evals:read", "^cases$"),
    ("JUnit XML", "junit:read", r"<testsuites?[\s/>]"),
    ("OpenAI Evals", "openai_evals:read", "^spec$"),
    ("DeepEval", "platforms.deepeval:read", "^((conversational)?testcases|testrundata)$"),
    ("Braintrust", "platforms.braintrust:read", "root_span_id|^events$|^summary$"),
    ("Langfuse", "platforms.langfuse:read", "experiment_?item_?id|^data$"),
    ("MLflow", "platforms.mlflow:read", "trace_id request response assessments|/value"),
    ("Phoenix", "platforms.phoenix:read", "example_id repetition_number reference_output"),
    ("LangSmith", "platforms.langsmith:read", r"execution_time inputs?\. (feedback|outputs)\."),
    ("Azure AI Evaluation", "platforms.azure:read_report", "^rows$ ^metrics$"),
    ("Azure AI Evaluation", "platforms.azure:read_table", r"inputs\. outputs\.[^,]{1,400}_result"),
    (
        "Ragas",
        "platforms.ragas:read",
        "user_input reference|_context|context_|rubrics|faithful|answer_|correctness|sensitivity"
        "|similarity|accuracy|_score|_f1|adherence|grounded|equivalence|string_|multi_|quoted_",
    ),
    ("promptfoo CSV", "promptfoo.table:read", r"named\sscores grader\sreason"),
    ("promptfoo CSV", "promptfoo.table:read", r"[,;\t\">]\[(pass|fail|error)\]"),
)
"""Each tool's name, its reader and its marks, in the order in which they are tried.

The marks are patterns that are all found among the `field_names` of the tool's files. Only then is
the reader imported. It takes a `Source` and the model that is wanted, and returns `Records`, or
None if the file is not the tool's after all.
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
    r"manifest\.json\.out": "batches.jobs:is_manifest",
    r"results(_[0-9].*)?\.json": "lm_eval:is_summary",
    r"(logs|listing|eval-set)\.json": "inspect_ai.log:is_index",
    r"[0-9]{4}-.+_.+_.+\.(eval|json)": "inspect_ai.log:was_retried",
}
"""By a file's name, the test of whether a tool keeps it beside its results."""
MORE_PAGES = "the last page has a cursor, so more items follow it"


def read_source(source: Source, model: str | None) -> Records | None:
    """The records in a tool's file, or None if no tool wrote it.

    They may be of several models. Naming one keeps the others out of doubts and errors.
    """
    try:
        names = field_names(source)
        for tool, reader, marks in TOOLS:
            if all(re.search(mark, names, re.MULTILINE) for mark in marks.split()):
                records: Records | None = _imported(reader)(source, model)
                if records:
                    return replace(records, tool=tool)
    except RecursionError:
        raise limits.too_deep(source.name) from None
    return None


def is_sidecar(source: Source) -> bool:
    """Whether a tool keeps this file beside its results, with no results of its own."""
    tests = [test for name, test in SIDECARS.items() if re.fullmatch(name, source.plain_name.name)]
    return set(source.first_record or ()) in REQUESTS or any(_imported(t)(source) for t in tests)


def settled_together(runs: Sequence[Run]) -> list[str]:
    """The causes of doubts about single files of a run that its other files settle."""
    lack_end = (any(doubt.cause == MORE_PAGES for doubt in run.doubts) for run in runs)
    return [] if all(lack_end) else [MORE_PAGES]


def _imported(name: str) -> Any:
    return resolve_name(f"{__name__}.{name}")
