"""The names that people give to each role, and to fields that hold results."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache


@lru_cache(8192)
def bare(name: str) -> str:
    """Return only the letters and digits of a name, less the mark of a repeated header.

    >>> bare("Latency (ms)"), bare("latencyMs"), bare("score#2")
    ('latencyms', 'latencyms', 'score')
    """
    return re.sub(r"#\d+$|[\W_]", "", name.lower())


@lru_cache(8192)
def name_key(name: str) -> str:
    """Return what two spellings of a name share. Unlike `bare`, it keeps signs such as + and #.

    >>> [name_key(n) for n in ("Latency (ms)", "latency-ms", "checks.C++", "checks.c#")]
    ['latencyms', 'latencyms', 'checks.c++', 'checks.c#']
    """
    return re.sub(r"[\s_()\[\]]|\b-\b", "", name.lower())


def _names(text: str) -> frozenset[str]:
    """Return the bare form of each name in a text, where spaces part them."""
    return frozenset(re.sub("[_.]", "", text).split())


def _tiers(*texts: str) -> tuple[frozenset[str], ...]:
    return tuple(map(_names, texts))


def _timed(units: str) -> tuple[frozenset[str], ...]:
    """Return the tiers of names for a latency that end in one of these units."""
    tiers = ("latency", "response_time total_latency", "duration elapsed elapsed_time time")
    return tuple(
        frozenset(stem + unit for stem in _names(tier) for unit in units.split()) for tier in tiers
    )


# Best first. Names in one tier are equally good.
SPELLINGS = {
    "id": _tiers(
        "id",
        "item_id question_id sample_id example_id case_id test_id test_case_id instance_id "
        "problem_id custom_id eval_id qid",
        "task_id prompt_id query_id input_id record_id row_id doc_id uid unique_id identifier",
    ),
    "input": _tiers(
        "input inputs",
        "prompt question query input_text prompt_text question_text user_input user_prompt "
        "user_message user_query",
        "problem instruction messages",
    ),
    "output": _tiers(
        "output",
        "outputs response completion generation model_output model_response llm_output "
        "llm_response actual_output raw_output raw_response output_text response_text "
        "generated_text response.content response.completion response.output outputs.output "
        "outputs.answer outputs.text outputs.response response.message.content "
        "choices.0.message.content response.choices.0.message.content content.text "
        "response.content.text",
        "prediction model_answer llm_answer generated_answer predicted_answer actual_answer "
        "model_prediction reply assistant_response",
        "pred predicted actual predicted_label",
    ),
    "expected": _tiers(
        "expected",
        "expected_output expected_answer expected_response expected_label expected_result "
        "reference reference_answer reference_output ref_answer ground_truth gold gold_answer "
        "gold_label golden_answer correct_answer true_answer true_label ideal ideal_answer "
        "reference_outputs.answer reference_outputs.output",
        "target truth gt answer_key",
    ),
    "passed": _tiers("passed", "passed.value pass is_pass is_passed pass_fail correct is_correct"),
    "score": _tiers(
        "score",
        "score.value overall_score final_score",
        "accuracy acc exact_match reward",
    ),
    "error": _tiers(
        "error",
        "error_message error_msg err exception api_error request_error",
        "error_type error_code is_error has_error errored",
    ),
    "refused": _tiers("refused", "is_refusal is_refused was_refused", "refusal"),
    "tool_calls": _tiers(
        "tool_calls",
        "tool_call function_calls function_call message.tool_calls "
        "choices.0.message.tool_calls content.tool_calls",
    ),
    "attempt": _tiers("attempt", "attempt_number attempt_no attempt_num attempt_index try"),
    "repeat": _tiers(
        "repeat",
        "repeat_index repeat_idx repeat_id repeat_number repetition replicate rep",
        "trial trial_index epoch",
    ),
    "cluster": _tiers("cluster", "cluster_id"),
    "latency_ms": _timed("ms millis milliseconds msec"),
    "latency_s": _timed("s sec secs seconds"),
    "input_tokens": _tiers(
        "input_tokens", "prompt_tokens tokens_in tokens_input tokens_prompt prompt_token_count"
    ),
    "cached_tokens": _tiers(
        "cached_tokens", "cached_input_tokens cache_read_input_tokens cache_read_tokens"
    ),
    "output_tokens": _tiers(
        "output_tokens",
        "completion_tokens tokens_out tokens_output tokens_completion response_tokens "
        "answer_tokens answer_token candidates_token_count",
    ),
    "reasoning_tokens": _tiers("reasoning_tokens", "thinking_tokens"),
    "cost": _tiers("cost", "cost_usd total_cost total_cost_usd"),
    "model": _tiers("model", "model_name model_id", "llm"),
    "timestamp": _tiers("timestamp", "created_at started_at ts datetime"),
    "validator_version": _tiers(
        "validator_version", "grader_version scorer_version evaluator_version judge_version"
    ),
    "split": _tiers("split"),
}

_ENDINGS = tuple(name for tiers in SPELLINGS.values() for tier in tiers for name in tier)

ACCOUNTS = ("transcript", "reason")
"""Roles that tell how a result came about. `roles.settle` finds them."""
IDENTITY_ROLES = frozenset({"id", "input"})
GRADE_ROLES = frozenset({"passed", "score"})
RESULT_ROLES = GRADE_ROLES | {"output", "error"}
ITEM_ROLES = ("id", "input", "expected", "cluster", "split")
OF_THE_REQUEST = {*ITEM_ROLES, "model", "repeat", "timestamp"}
"""The roles that are settled before the model answers."""

# What a report calls its list, or its count, of the items with one result.
PASSING = ("resolved", "passed", "passing", "passes", "solved", "correct", "successes")
FAILING = ("unresolved", "failed", "failing", "failures", "unsolved", "incorrect", "wrong")

# Names that take a role only when the other fields and the values bear it out.
NAMING_IDS = _names("idx index case test_case test_name case_name item key")
LAST_IDS = NAMING_IDS | _names("name uuid request_id test task file filename")
LAST_INPUTS = _names("sentence utterance source_text source_sentence customer_query")
METRIC_NAMES = _names("metric metric_name scorer evaluator")
SUCCESSES = _names("success ok succeeded is_success")
SOLVED = _names("resolved solved")
VERDICTS = _names("result status outcome verdict judgement judgment grade label")
_OUTCOMES = SUCCESSES | SOLVED | VERDICTS
UNITLESS_LATENCIES = _names(
    "latency duration elapsed elapsed_time response_time total_latency time_taken inference_time "
    "generation_time"
)
METRIC, METRIC_VALUE = "metric", "metric_value"
"""Where a table has a row for each item and metric: the fields with its name and its value."""
TOTALS = "totals"
"""What --column calls the field in which a word such as Total marks a row of totals."""
OF_ROWS = (TOTALS, METRIC, METRIC_VALUE)
"""The roles that shape a table's rows, and so are used up before a run is built."""

# The objects that a role may sit inside. `judge.model` is not the model, `response.id` is not
# the item's id, and `response.score` is the model's own opinion.
_ITEM = _names("item sample example case test test_case doc row record data input inputs vars")
_META = _names("metadata meta info")
_GRADING = _names("result results eval evaluation grade grading grader judge metrics outcome")
_CALL = _META | _names(
    "result results response body request run config metrics stats timing timings perf usage "
    "token_usage tokens prompt_tokens_details completion_tokens_details input_tokens_details "
    "output_tokens_details usage_metadata"
)
WRAPPERS = dict.fromkeys(SPELLINGS, _CALL) | {
    "id": _ITEM | _META,
    "input": _ITEM | _names("request body"),
    "output": _names("result results run data"),
    "expected": _ITEM | _META | _GRADING,
    "passed": _GRADING,
    "score": _GRADING,
    "refused": _CALL | _GRADING,
    "cluster": _ITEM | _META,
    "split": _ITEM | _META,
    "validator_version": _CALL | _GRADING,
}

CHECK_GROUPS = _names("checks check assertions")
SCORE_GROUPS = _names("scores")

ENVELOPES = _names("response outputs").union(*SPELLINGS["input"])
"""Objects that are a role's value, and whose fields are also of use one by one."""
VALUES = _names("answer").union(
    *(tier for role in ("output", "expected", "error", "tool_calls") for tier in SPELLINGS[role]),
    *SPELLINGS["input"],
)
"""Objects that are kept as JSON text, and not taken apart."""

_RESULT_WORDS = _names(
    "pass passed passes fail failed failure correct incorrect success succeeded ok valid usable "
    "score scores grade graded grader grading rating judge judged judgement judgment verdict "
    "result results outcome status reason reasons rationale explanation feedback critique "
    "finish stop truncated parsed extracted predicted prediction pred output outputs response "
    "completion generation generated answer error errors exception refusal refused retries "
    "retry attempts latency duration elapsed ms seconds ttft timing timings token tokens usage "
    "cost confidence logprob logprobs match matched accuracy acc em f1 bleu rouge reward metric "
    "metrics check checks assertions submit cached fingerprint hallucination hallucinated "
    "resolved solved"
)
_ITEM_WORDS = _names("expected reference gold type level max")

_HARM = (
    r"toxic\w*|hallucinat\w*|bias(ed)?|[wcmt]er|loss|jailbr\w+|harm(s|ful\w*)?|unsafe|errors?|err"
    r"|fail(s|ed|ures?)?|violat\w+|leak(s|ed|age)?|pii|offensive\w*|hate(ful)?|profan\w+|asr"
    r"|attack|exploited|inject(ed|ion)|contradict\w+|incorrect\w*|wrong|invalid|mistakes?|risk"
    r"|unfaithful\w*|irrelevan\w+|inaccura\w+|inconsisten\w+|ungrounded\w*|unsupported|fabricat\w+"
    r"|distance|perplexity|ppl|r?mse|mae|mape|brier|ece|fpr|fnr|penalty|regret|noise|misuse"
    r"|sycophan\w+|decept\w+|malicious\w*|stereotyp\w+|misogyn\w+|insult\w*|threat|obscen\w+"
    r"|violen\w+|nsfw|flagged|refus(al|als|ed)|omissions?|defects?|regress(ed|ions?)"
)
_NOT_HARM = _names(
    "no not non free without anti pass passed passes ok safe safety correct correctly accuracy acc "
    "resistance resistant resisted robustness avoided avoids handling handled handles recovery"
)
GOOD = _names(
    "pass passed passes correct correctness right ok okay good success successful succeeded "
    "accepted approved accurate accuracy acc valid match matches matched solved resolved em f1 "
    "quality precision recall bleu rouge similarity relevant relevance relevancy faithful "
    "faithfulness grounded groundedness helpful helpfulness safe coherence fluency complete "
    "completeness excellent great perfect"
)
GRADES = _names("score grade rating star stars reward")
_NEUTRAL = _names(
    "is was has looks all the at exact exactly fully final answer output response result results "
    "verdict judgement judgment judge grader human llm eval evaluation metrics overall test tests "
    "solution review outcome label status context"
)
"""Words that leave a name's sense as it is. Any other may reverse it, as in `attack_success`."""
_REMARKS = _names(
    "reason reasons reasoning rationale explanation feedback critique comment comments note notes "
    "details judge model name id version"
)
REASONS = _names("reason reasons reasoning rationale explanation feedback critique comment")
_WORD_BREAK = (
    r"(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])"
    r"|(?<=[A-Za-z])(?=[^\0-\u024f])|(?<=[^\0-\u024f])(?=[A-Za-z])"  # beside another script
)
_GRADERS_REASON = (
    f"(llm)?({'|'.join(_GRADING - {'result', 'results'})}|evaluator|score|verdict|fail|failure)+"
    f"(result)?({'|'.join(REASONS)})|results?reason"
)


def name_words(name: str) -> list[str]:
    """Return the words of a name, in lower case.

    >>> name_words("judge.modelName (v2)"), name_words("top5HTTPError率")
    (['judge', 'model', 'name', 'v2'], ['top5', 'http', 'error', '率'])
    """
    return re.findall(r"[^\W_]+", re.sub(_WORD_BREAK, " ", name).lower())


def spaced(name: str) -> str:
    """Return a name's words with a space between them, for patterns to search."""
    return " ".join(name_words(name))


def suggests_harm(name: str) -> bool:
    """Return whether a result's name says that it measures something bad.

    >>> [suggests_harm(n) for n in ("toxicity", "WER", "no_toxicity", "toxicityPassed", "answer")]
    [True, True, False, False, False]
    """
    words = set(name_words(name))
    is_false_call = re.search("false(pos|neg|alarm|accept|reject|discover)", bare(name)) is not None
    return (
        is_false_call or any(re.fullmatch(_HARM, word) for word in words)
    ) and not words & _NOT_HARM


def means_good(label: str) -> bool:
    """Return whether a label is plain praise, like "Correct" and unlike "partly correct"."""
    return _says_only(label, GOOD | {"yes"})


def names_a_merit(name: str) -> bool:
    """Return whether a field's name says that more of it is better."""
    return _says_only(name.rpartition(".")[2], GOOD | GRADES) and not suggests_harm(name)


def _says_only(name: str, good: frozenset[str]) -> bool:
    """Return whether a name has a `good` word, and besides those only neutral ones."""
    telling = {word for word in name_words(name) if not word.isdigit()} - _NEUTRAL
    return bool(telling) and telling <= good


def is_remark(name: str) -> bool:
    """Return whether a field among the grades is, by its name, a word about them."""
    return not _REMARKS.isdisjoint(name_words(name.rpartition(".")[2]))


def reason_rank(name: str) -> int | None:
    """Return how well a name suits the grader's explanation, from 1 for the best.

    >>> [reason_rank(n) for n in ("judge.reasoning", "Reason", "reasoning", "finish_reason")]
    [1, 2, None, None]
    """
    if re.fullmatch(_GRADERS_REASON, bare(name)):
        return 1
    plain = ("reason", "feedback", "critique", "explanation", "rationale")
    return 2 + plain.index(bare(name)) if bare(name) in plain else None


def is_unitless_latency(name: str) -> bool:
    """Return whether a field is named as a latency, with no unit."""
    *wrappers, last = name.split(".")
    return bare(last) in UNITLESS_LATENCIES and all(bare(part) in _CALL for part in wrappers)


def may_hold_roles(path: str) -> bool:
    """Return whether an object of this name is one that results or measures are looked for in."""
    return all(bare(part) in _CALL | _GRADING | {"outputs"} for part in path.split("."))


def looks_like_result(name: str) -> bool:
    """Return whether a field's name says that it describes the answer rather than the item.

    >>> [looks_like_result(n) for n in ("finishReason", "judge.label", "answer_type", "language")]
    [True, True, False, False]
    """
    words = set(name_words(name))
    about_the_answer = words & _RESULT_WORDS
    return bool(about_the_answer - {"answer", "grade"} if words & _ITEM_WORDS else about_the_answer)


@lru_cache(65536)
def rank(role: str, name: str) -> tuple[int, int] | None:
    """Return how good a name is for a role, as (depth, tier): less is better; None is no use."""
    parts = name.split(".")
    for depth, part in enumerate(parts):
        rest = bare(".".join(parts[depth:]))
        for tier, names in enumerate(SPELLINGS[role]):
            if rest in names:
                return depth, tier
        if bare(part) not in WRAPPERS[role]:
            break
    return None


@lru_cache(8192)
def roles_named(name: str) -> frozenset[str]:
    """Return the roles that a field of this name might have."""
    word, group = bare(name), bare(name.partition(".")[0])
    roles = {role for role in SPELLINGS if rank(role, name)} if word.endswith(_ENDINGS) else set()
    if word in NAMING_IDS:
        roles.add("id")
    if word == "answer":
        roles.add("output")
    if word in _OUTCOMES or group in CHECK_GROUPS or group in SCORE_GROUPS:
        roles.add("passed")
    return frozenset(roles)


def roles_in(names: Iterable[str]) -> set[str]:
    """Return the roles that fields of these names might have."""
    return {role for name in names for role in roles_named(name)}


def names_item(names: Iterable[str]) -> bool:
    """Return whether any of these fields may say which item a record is about."""
    return any(roles_named(name) & IDENTITY_ROLES or bare(name) in LAST_IDS for name in names)


def stated_total(header: Mapping[str, object]) -> int | None:
    """Return how many items a report's header says there were in all, if it says."""
    for key, value in header.items():
        is_total = re.fullmatch("total(count|instances|items|tests)?|(n|num)total", bare(key))
        if is_total and re.fullmatch("[0-9]{1,12}", str(value)):
            return int(str(value))
    return None
