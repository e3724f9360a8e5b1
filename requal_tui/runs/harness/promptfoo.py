"""promptfoo's results, as one JSON document or a row to a line."""

import hashlib
import json
import re
from collections import defaultdict
from typing import Any

from requal_tui.runs.frame import Run
from requal_tui.runs.harness.node import Node, has_keys, line_nodes
from requal_tui.runs.harness.promptfoo_row import read_result, variables_of
from requal_tui.runs.harness.rows import ID_DIGITS, Row, build_run
from requal_tui.runs.source import Source
from requal_tui.text import counted, one_line

FORMAT = "promptfoo"
POSITION = re.compile(r"test #[0-9]+")
ORIGINS = {
    "id": "testCase.description, else the vars",
    "repeat": "testIdx",
    "input": "prompt.raw",
    "output": "response.output",
    "expected": "the value of the equals assertion",
    "score": "success",
    "checks": "gradingResult.componentResults, namedScores",
    "error": "error, where failureReason is 2",
    "refused": "response.isRefusal",
    "tool_calls": "response.output",
    "latency_ms": "latencyMs",
    "input_tokens": "response.tokenUsage.prompt",
    "cached_tokens": "response.tokenUsage.completionDetails.cacheReadInputTokens",
    "output_tokens": "response.tokenUsage.completion",
    "reasoning_tokens": "response.tokenUsage.completionDetails.reasoning",
    "cost": "cost",
    "model": "provider.label, else provider.id",
    "timestamp": "results.timestamp",
}


def read(source: Source, model: str | None) -> Run | None:
    if has_keys(source.first_record, "testIdx", "promptIdx", "provider", "success"):
        results, timestamp = list(line_nodes(source)), None
    elif (summary := _summary(source)) is not None:
        results, timestamp = summary.children("results"), summary.get("timestamp")
    else:
        return None
    models = _models(results)
    only = model if model in models else None
    chosen = [
        (result, item_id, name)
        for result, item_id, name in zip(results, _ids(results), models, strict=True)
        if only in (None, name)
    ]
    rows = []
    for result, item_id, name in chosen:
        row = read_result(result, item_id)
        row.model, row.timestamp = name, timestamp
        rows.append(row)
    results = [result for result, _, _ in chosen]
    _number_repeats(rows, results)
    positional = any(POSITION.fullmatch(row.id) for row in rows)
    notes = _notes(rows, results)
    return build_run(rows, source, FORMAT, ORIGINS, notes, positional_ids=positional)


def task_name(source: Source) -> str | None:
    document = source.json_document
    return Node(document, source.name).child("config").text("description") if document else None


def _summary(source: Source) -> Node | None:
    """The command line wraps the summary in `results`; the library gives it bare."""
    document = source.json_document
    if not has_keys(document, "results"):
        return None
    for summary, path in ((document["results"], "results"), (document, "")):
        if has_keys(summary, "version", "results") and isinstance(summary["results"], list):
            first: Any = next(iter(summary["results"]), None)
            if has_keys(first, "provider", "prompt", "success") and (
                isinstance(first["provider"], dict)
            ):
                return Node(summary, source.name, path)
            if first is None and has_keys(summary, "stats", "prompts"):
                return Node(summary, source.name, path)
    return None


def _models(results: list[Node]) -> list[str]:
    """Each row's run: its provider, and which prompt where a provider was given several."""
    keys = []
    columns: dict[str, set[tuple[float, str]]] = defaultdict(set)
    for result in results:
        provider, index = result.child("provider"), result.number("promptIdx")
        name = provider.text("label") or provider.need("id")
        prompt = result.child("prompt")
        label = prompt.get("label") or prompt.get("display")
        column = (0.0, str(label)) if index is None else (index, "")
        columns[name].add(column)
        keys.append((name, column))
    names = {
        (name, column): name if len(found) == 1 else f"{name}@prompt{number}"
        for name, found in columns.items()
        for number, column in enumerate(sorted(found), 1)
    }
    return [names[key] for key in keys]


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:ID_DIGITS]


def _ids(results: list[Node]) -> list[str]:
    """The description, with as much of the vars and assertions as tells two tests apart."""
    ids = [_name(result, position) for position, result in enumerate(results)]
    for trait in (variables_of, _assertions):
        digests = [_digest(trait(result)) for result in results]
        kinds = defaultdict(set)
        for name, digest in zip(ids, digests, strict=True):
            kinds[name].add(digest)
        ids = [
            name if len(kinds[name]) == 1 else f"{name} #{digest}"
            for name, digest in zip(ids, digests, strict=True)
        ]
    return ids


def _name(result: Node, position: int) -> str:
    if description := str(result.child("testCase").get("description") or "").strip():
        return description
    if variables := variables_of(result):
        words = " ".join(" ".join(str(variables[key]) for key in sorted(variables)).split())
        return f"{one_line(words, 24)} #{_digest(variables)}"
    index = result.number("testIdx")
    return f"test #{1 + (position if index is None else index):.0f}"


def _assertions(result: Node) -> list[Any]:
    assertions = result.child("testCase").children("assert")
    return [[entry.get("type"), entry.get("value")] for entry in assertions]


def _number_repeats(rows: list[Row], results: list[Node]) -> None:
    """A test that comes again under another testIdx is a repeat, with or without repeatIndex."""
    places = [
        (result.number("repeatIndex") or 0, n if (i := result.number("testIdx")) is None else i)
        for n, result in enumerate(results)
    ]
    seen: dict[tuple[str | None, str], dict[tuple[float, float], int]] = defaultdict(dict)
    for place, row in sorted(zip(places, rows, strict=True), key=lambda pair: pair[0]):
        numbers = seen[row.model, row.id]
        row.repeat = numbers.setdefault(place, len(numbers) + 1)


def _notes(rows: list[Row], results: list[Node]) -> list[str]:
    tallies = {
        "promptfoo's cache answered {}: latency, tokens and cost are unknown there. "
        "Run with --no-cache to measure them.": sum(
            result.child("response").get("cached") is True for result in results
        ),
        "No assertion ran, or the grader failed, on {}: left unscored.": sum(
            row.score is None and not row.error for row in rows
        ),
        'The output of {} starts with "Thinking:", which requirements will see too; '
        "set showThinking: false on the provider.": sum(
            isinstance(row.output, str) and row.output.startswith("Thinking: ") for row in rows
        ),
    }
    return [text.format(counted(count, "test")) for text, count in tallies.items() if count]
