"""One sample of an Inspect AI log, as a row for each try."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from requal_tui.runs.harness.node import Node, finite, text_parts
from requal_tui.runs.harness.rows import Row
from requal_tui.text import counted

GRADES = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0}
WORDS = {"yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}
NOT_GRADED = ("grader_failed", "scoring_failed", "excluded")
ATTACHMENT = "attachment://"
REMARKS = {
    "cached": "Inspect's cache answered {}: latency, tokens and cost are unknown there.",
    "retried": "Inspect retried {} after an error; the first try is the one scored.",
    "invalidated": "The log marks {} as invalidated: left unscored.",
    "fallback": "A fallback model answered some calls of {}.",
    "limit": "A time, token or message limit cut short {}.",
}


@dataclass(slots=True)
class Remarks:
    """What the samples of one log gave cause to mention."""

    samples: Counter[str] = field(default_factory=Counter)
    readable: set[str] = field(default_factory=set)
    unreadable: Counter[str] = field(default_factory=Counter)

    def notes(self) -> list[str]:
        notes = [REMARKS[kind].format(counted(n, "sample")) for kind, n in self.samples.items()]
        return notes + [
            f"{name} has {counted(n, 'value')} of no known grade, taken as 0 as Inspect does."
            if name in self.readable
            else f"{name} gives labels, not grades, so it is no requirement; "
            f"--pass-when can test scores.{name}."
            for name, n in self.unreadable.items()
        ]


def sample_rows(sample: Node, model: str, remarks: Remarks) -> list[Row]:
    attachments = sample.child("attachments")
    item = Row(
        sample.need("id"),
        repeat=sample.number("epoch") or 1,
        input=_input(sample, attachments),
        expected=_target(sample),
        timestamp=sample.get("started_at"),
        fields={"metadata": sample.get("metadata")},
    )
    failed = sample.children("error_retries")
    rows = [replace(item, attempt=n, error=_error(e)) for n, e in enumerate(failed, 1)]
    row = replace(item, attempt=len(failed) + 1, checks={}, results={})
    _read_answer(row, sample, attachments)
    solving, scoring = _model_calls(sample, model)
    cached = any(call.get("cache") == "read" for call in solving)
    if not cached:
        row.latency_ms = None if row.error else _latency_ms(sample, solving)
        _read_usage(row, sample.child("model_usage").child(model), scoring)
    if not sample.get("invalidation"):
        _read_scores(row, sample, remarks)
    seen = {
        "cached": cached,
        "retried": failed,
        "invalidated": sample.get("invalidation"),
        "fallback": sample.get("model_fallbacks"),
        "limit": sample.get("limit"),
    }
    remarks.samples.update(kind for kind, found in seen.items() if found)
    return [*rows, row]


def _resolved(value: Any, attachments: Node) -> Any:
    if isinstance(value, str) and value.startswith(ATTACHMENT):
        return attachments.text(value.removeprefix(ATTACHMENT)) or value
    if isinstance(value, dict):
        return {key: _resolved(inner, attachments) for key, inner in value.items()}
    return [_resolved(inner, attachments) for inner in value] if isinstance(value, list) else value


def _content(message: Node, attachments: Node) -> str:
    message = Node(_resolved(message.data, attachments), message.place, message.path)
    if isinstance(message.get("content"), list):
        return text_parts(message.children("content"), separator="\n")
    return message.text("content") or ""


def _input(sample: Node, attachments: Node) -> Any:
    if not isinstance(sample.get("input"), list):
        return _resolved(sample.get("input"), attachments)
    # Only the role and the words: a message's id is new in every run.
    return [
        {"role": turn.text("role"), "content": _content(turn, attachments)}
        for turn in sample.children("input")
    ]


def _target(sample: Node) -> Any:
    target = sample.get("target")
    return (target[0] if isinstance(target, list) and len(target) == 1 else target) or None


def _error(error: Node) -> str:
    message = error.text("message") or "the sample failed"
    if message.startswith("ModelGenerateError("):  # the whole request, and then the cause
        return message.rpartition("\\n\\n")[2].removesuffix("')").replace("\\'", "'") or message
    return message


def _read_answer(row: Row, sample: Node, attachments: Node) -> None:
    output = sample.child("output")
    choice = output.first("choices")
    if choice:
        row.refused = choice.text("stop_reason") == "content_filter"
    if sample.get("error") is not None:
        row.error = _error(sample.child("error"))
    elif not row.refused:
        row.error = output.text("error") or None
    text = _resolved(output.text("completion"), attachments)
    row.output = text or _content(choice.child("message"), attachments)
    if row.error and not row.output:
        row.output = None
    row.tool_calls = [
        {"name": call.text("function"), "arguments": _resolved(call.get("arguments"), attachments)}
        for message in sample.children("messages")
        if message.get("source") != "input"
        for call in message.children("tool_calls")
    ]
    row.results["stop_reason"] = choice.text("stop_reason")
    row.results["limit"] = sample.child("limit").text("type")


def _model_calls(sample: Node, model: str) -> tuple[list[Node], list[Node]]:
    """The calls to the model under test: those that solve the task, and those that grade it."""
    solving: list[Node] = []
    scoring: list[Node] = []
    calls = solving
    for event in sample.children("events"):
        kind = event.get("event")
        if (kind, event.get("type")) in (("span_begin", "scorers"), ("step", "scorer")):
            calls = scoring
        elif kind == "model" and event.get("model") == model:
            calls.append(event)
    return solving, scoring


def _latency_ms(sample: Node, calls: list[Node]) -> float | None:
    timed = sum(call.child("output").number("time") or 0 for call in calls)
    seconds = timed or sample.child("output").number("time") or sample.number("working_time")
    return None if seconds is None else 1000 * seconds


def _read_usage(row: Row, usage: Node, scoring: list[Node]) -> None:
    if not usage:
        return
    grading = [c.child("output").child("usage") for c in scoring if c.get("cache") != "read"]

    def own(key: str) -> float:
        return max(0.0, (usage.number(key) or 0) - sum(g.number(key) or 0 for g in grading))

    read, written, reasoning = own("input_tokens"), own("output_tokens"), own("reasoning_tokens")
    cache = own("input_tokens_cache_read") + own("input_tokens_cache_write")
    # Providers and versions differ on what the two main counts include; the total tells.
    beyond = own("total_tokens") - read - written if own("total_tokens") else cache
    if reasoning and beyond != cache and beyond in (reasoning, reasoning + cache):
        written += reasoning
        beyond -= reasoning
    row.input_tokens = read + cache if beyond >= cache else read
    row.output_tokens, row.cached_tokens = written, own("input_tokens_cache_read")
    row.reasoning_tokens = None if usage.get("reasoning_tokens") is None else reasoning
    row.cost = None if usage.get("total_cost") is None else own("total_cost")


def _read_scores(row: Row, sample: Node, remarks: Remarks) -> None:
    for scorer, score in sample.named("scores").items():
        if score.get("reason") == "refusal":
            row.refused = True
        for name, value in _leaves(scorer, score.get("value")):
            row.results[f"scores.{name}"] = value
            grade = None if score.get("reason") in NOT_GRADED else _grade(value)
            if grade is not None:
                remarks.readable.add(name)
            elif isinstance(value, str) and score.get("reason") not in NOT_GRADED:
                remarks.unreadable[name] += 1
                grade = 0.0
            row.checks[name] = grade


def _leaves(scorer: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        yield from ((f"{scorer}.{key}", inner) for key, inner in value.items())
    elif isinstance(value, list):
        yield from ((f"{scorer}.{n}", inner) for n, inner in enumerate(value, 1))
    else:
        yield scorer, value


def _grade(value: Any) -> float | None:
    if not isinstance(value, str):
        return finite(value)
    try:
        return finite(float(value))
    except ValueError:
        return GRADES.get(value, WORDS.get(value.lower()))
