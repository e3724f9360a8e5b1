"""The table that Ragas's `evaluate(...).to_pandas()` gives: samples, and a column per metric."""

import re

from requal_tui.agents.messages import read_messages
from requal_tui.runs.sources.common import (
    INDEX,
    Records,
    Source,
    table_export,
)
from requal_tui.runs.spellings import roles_named
from requal_tui.runs.table import Table
from requal_tui.runs.values.cells import grades

CONTEXTS = r"(retrieved|reference)_(contexts|context_ids|tool_calls|topics)|multi_responses|rubrics"
SAMPLE = (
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


def read(source: Source) -> Records | None:
    """Return the records of an evaluation's table; None if the table is not Ragas's."""
    export = table_export(source, "user_input$")
    if not export or not (metrics := _metrics(export.table)):
        return None
    export.take(input="user_input", output="response", expected="reference")
    turns = export["user_input"]
    export.take_conversation(turns, "user_input", lambda said: read_messages(said).opening)
    export.results |= {name for name in export.columns if re.match(CONTEXTS, name)}
    for name in metrics:
        export.grade_column(name, name, lower=name.startswith("noise_sensitivity") or None)
    return export.finish(model_graded=any(re.search(JUDGED, name) for name in metrics))


def _metrics(table: Table) -> list[str]:
    """Return the metrics' columns; none if the table is someone's own and not Ragas's."""
    others = [name for name in table.columns if not re.fullmatch(SAMPLE, name)]
    own = [name for name in others if re.search(OWN_METRICS, name)]
    numbers = {
        name: found
        for name in others
        if name in own or name == "exact_match" or not roles_named(name)
        if (found := grades(table.columns[name], comma_is_decimal=table.separator == ";"))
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
