"""The table that Ragas's `evaluate(...).to_pandas()` gives: samples, and a column per metric."""

import re
from typing import Any

from requal_tui.runs.containers.source import Source
from requal_tui.runs.frame import Run
from requal_tui.runs.sources.common import objects
from requal_tui.runs.sources.common.export import INDEX, Export
from requal_tui.runs.sources.common.finding import mentions, table_with
from requal_tui.runs.sources.common.grades import as_numbers
from requal_tui.runs.sources.common.harness import Harness
from requal_tui.runs.spellings import roles_named
from requal_tui.runs.table import Table

FORMAT = "Ragas"
CONTEXTS = r"(retrieved|reference)_(contexts|context_ids|tool_calls|topics)|multi_responses|rubrics"
SAMPLE = re.compile(
    rf"user_input|response|reference|persona_name|query_(style|length)|({CONTEXTS})(\..*)?|{INDEX}"
)
OWN_METRICS = (
    r"faithfulness|answer_(relevancy|correctness|similarity)|context_(precision|recall|entity)"
    r"|factual_correctness|noise_sensitivity|semantic_similarity|non_llm_|string_present"
    r"|(bleu|rouge|chrf|summary)_score|tool_call_(accuracy|f1)|agent_goal_accuracy|topic_adherence"
    r"|nv_(accuracy|context|response)|context_utilization|response_groundedness|rubrics_score"
    r"|(domain_specific|instance(_specific)?)_rubrics|sql_(semantic_)?equivalence|quoted_spans_"
)
JUDGED = (
    r"faithfulness|answer_(relevancy|correctness)|^(llm_)?context_(precision|recall|entity)"
    r"|factual_correctness|noise_sensitivity|agent_goal|topic_adherence|^nv_"
)


def read(source: Source, model: str | None) -> Run | None:
    if not mentions(source, "user_input", f"reference|{CONTEXTS}|{OWN_METRICS}"):
        return None
    if (table := table_with(source, "user_input$")) is None or not (metrics := _metrics(table)):
        return None
    export = Export(table, FORMAT)
    export.take(input="user_input", output="response", expected="reference")
    turns = objects.each_object(table.column("user_input"), objects.conversation)
    if turns.count():
        export.put("transcript", turns, "user_input")
        export.put("input", objects.each_object(turns, _opening), "user_input")
        export.put("output", objects.each_object(turns, objects.last_words), "user_input")
    export.results |= {n: c for n, c in table.columns.items() if re.match(CONTEXTS, n)}
    for name in metrics:
        export.grade(name, name, lower=name.startswith("noise_sensitivity") or None)
    export.model_graded = any(re.search(JUDGED, name) for name in metrics)
    return export.run()


def _opening(messages: list[dict[str, Any]]) -> Any:
    return messages[0].get("content")


def _metrics(table: Table) -> list[str]:
    """The metrics' columns. There are none if the file is rather someone's own."""
    others = [name for name in table.columns if not SAMPLE.fullmatch(name)]
    own = [name for name in others if re.search(OWN_METRICS, name)]
    numbers = {
        name: found
        for name in others
        if name in own or name == "exact_match" or not roles_named(name)
        if (found := as_numbers(table.columns[name], comma_is_decimal=table.separator == ";"))
        is not None
    }
    if any(roles_named(name) & {"passed", "score"} for name in others if name not in numbers):
        return []
    varying = [name for name, found in numbers.items() if found.n_unique() > 1]
    # A number that is the same in every row is a setting, unless it is a metric's full marks.
    graded = [n for n in numbers if n in (*varying, *own, "exact_match") or (numbers[n] == 1).all()]
    if own:
        return list(dict.fromkeys([*graded, *own]))
    # Without a metric that only Ragas has, the table must be just as Ragas writes it.
    has_contexts = any(re.match(CONTEXTS, name) for name in table.columns)
    return graded if has_contexts and varying and len(numbers) == len(others) else []


HARNESS = Harness(FORMAT, read)
