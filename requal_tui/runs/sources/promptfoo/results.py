"""promptfoo's results, as one JSON document or a row to a line."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import Any

from requal_tui.doubts import Doubt, resolved
from requal_tui.runs.containers.source import Source
from requal_tui.runs.frame import Run
from requal_tui.runs.sources.common.harness import Harness
from requal_tui.runs.sources.common.node import Node, has_keys, line_nodes
from requal_tui.runs.sources.common.rows import Row, build_run, counted_in, digest
from requal_tui.runs.sources.promptfoo.row import (
    conversation_of,
    has_measures,
    is_model_graded,
    read_result,
    transform_failed,
    variables_of,
)
from requal_tui.text import one_line

FORMAT = "promptfoo"
ORIGINS = {
    "id": "testCase.description, else the vars",
    "repeat": "testIdx",
    "input": "prompt.raw",
    "untemplated": "testCase.vars",
    "assertions": "testCase.assert",
    "cluster": "testCase.metadata.conversationId",
    "output": "response.output",
    "expected": "the value of the equals assertion",
    "score": "success",
    "checks": "gradingResult.componentResults, namedScores",
    "error": "error, where failureReason is 2",
    "refused": "response.isRefusal",
    "tool_calls": "response.output",
    "transcript": "response.metadata.messages",
    "reason": "gradingResult.reason",
    "latency_ms": "latencyMs",
    "input_tokens": "response.tokenUsage.prompt",
    "cached_tokens": "response.tokenUsage.completionDetails.cacheReadInputTokens",
    "output_tokens": "response.tokenUsage.completion",
    "reasoning_tokens": "response.tokenUsage.completionDetails.reasoning",
    "cost": "cost",
    "model": "provider.label, else provider.id",
    "timestamp": "results.timestamp",
}
CACHED = resolved(
    "cached",
    "latency, tokens and cost are unknown where promptfoo's cache answered; run with --no-cache",
)
UNSCORED = resolved("unscored", "tests where no assertion ran or the grader failed are unscored")
THINKING = resolved(
    "thinking",
    'outputs start with "Thinking:", which requirements see just as the assertions did; '
    "set showThinking: false on the provider",
)
TRANSFORM = resolved(
    "transform", "an answer that broke the transform fails, and is no request error", rereads=True
)
MEASURED = resolved(
    "measures", "an assertion with no weight or no threshold counts by its score", rereads=True
)


def read(source: Source, model: str | None) -> Run | None:
    columns: list[str | None] = []
    if has_keys(source.first_record, "testIdx", "promptIdx", "provider", "success"):
        results, timestamp = list(line_nodes(source)), None
    elif (summary := _summary(source)) is not None:
        results, timestamp = summary.children("results"), summary.get("timestamp")
        head = summary.child("table").child("head")
        columns = [column.text("provider") for column in head.children("prompts")]
    else:
        return None
    models = _models(results)
    only = model if model in models else None
    named = sorted(
        zip(results, _ids(results), models, strict=True),
        key=lambda entry: _column(entry[0], columns),
    )
    chosen = [(result, item_id, name) for result, item_id, name in named if only in (None, name)]
    rows = []
    for result, item_id, name in chosen:
        row = read_result(result, item_id)
        row.model, row.timestamp, row.cluster = name, timestamp, conversation_of(result)
        rows.append(row)
    results = [result for result, _, _ in chosen]
    _number_repeats(rows, results)
    doubts = _doubts(source, rows, results)
    if any(row.cluster for row in rows):
        for row in rows:
            row.cluster = row.cluster or f"test {row.id}"
        cause = "each turn of a conversation is an item, and the conversation is their cluster"
        doubts.append(resolved("conversations", cause, rereads=True))
    return build_run(
        rows,
        source,
        FORMAT,
        ORIGINS,
        doubts,
        scores_in="namedScores",
        inputs_in="vars",
        no_axes=["metadata.conversationId"],
        model_graded=any(is_model_graded(result.child("testCase")) for result in results),
    )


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


def _column(result: Node, providers: list[str | None]) -> float:
    """Rows are written as answers arrive, but promptfoo's columns are in the config's order.

    Files from before `promptIdx` name each column's provider in their table.
    """
    if (index := result.number("promptIdx")) is not None:
        return index
    name = _provider(result)
    return providers.index(name) if name in providers else 0


def _provider(result: Node) -> str:
    provider = result.child("provider")
    return provider.text("label") or provider.need("id")


def _models(results: list[Node]) -> list[str]:
    """Each row's run: its provider, and which prompt where a provider was given several."""
    keys = []
    columns: dict[str, set[tuple[float, str]]] = defaultdict(set)
    for result in results:
        name, index = _provider(result), result.number("promptIdx")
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


def _ids(results: list[Node]) -> list[str]:
    """The description, with as much of the test's other traits as tells two tests apart."""
    ids = [_name(result, position) for position, result in enumerate(results)]
    for trait in (variables_of, _assertions, conversation_of):
        ids = _told_apart(ids, [digest(trait(result)) for result in results])
    return _told_apart(ids, _turns(ids, results))


def _told_apart(ids: list[str], marks: list[str]) -> list[str]:
    kinds = defaultdict(set)
    for name, mark in zip(ids, marks, strict=True):
        kinds[name].add(mark)
    return [
        name if len(kinds[name]) == 1 else f"{name} #{mark}"
        for name, mark in zip(ids, marks, strict=True)
    ]


def _turns(ids: list[str], results: list[Node]) -> list[str]:
    """Numbers the turns of a conversation that say the same thing, as their histories differ."""
    places = [
        ((name, result.number("repeatIndex")), result.number("testIdx") or 0)
        if conversation_of(result)
        else ((name, None), 0)
        for name, result in zip(ids, results, strict=True)
    ]
    return [str(number) for number in _ranks(places)]


def _ranks(places: Sequence[tuple[Hashable, Any]]) -> list[int]:
    """For each (group, position), its rank from 1 among the different positions in its group."""
    seen: dict[Hashable, dict[Any, int]] = defaultdict(dict)
    for group, position in sorted(places, key=lambda place: place[1]):
        seen[group].setdefault(position, len(seen[group]) + 1)
    return [seen[group][position] for group, position in places]


def _name(result: Node, position: int) -> str:
    if description := str(result.child("testCase").get("description") or "").strip():
        return description
    if variables := variables_of(result):
        words = " ".join(" ".join(str(variables[key]) for key in sorted(variables)).split())
        return f"{one_line(words, 24)} #{digest(variables)}"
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
    tests = [(row.model, row.id) for row in rows]
    for row, repeat in zip(rows, _ranks(list(zip(tests, places, strict=True))), strict=True):
        row.repeat = repeat


def _doubts(source: Source, rows: list[Row], results: list[Node]) -> list[Doubt]:
    tallies = {
        CACHED: sum(result.child("response").get("cached") is True for result in results),
        UNSCORED: sum(row.score is None and not row.error for row in rows),
        THINKING: sum(str(row.output).startswith("Thinking: ") for row in rows),
        TRANSFORM: sum(map(transform_failed, results)),
        MEASURED: sum(map(has_measures, results)),
    }
    return [doubt.at(counted_in(source, n, "test")) for doubt, n in tallies.items() if n]


HARNESS = Harness(FORMAT, read, task_name, binary_is_verdict=True)
