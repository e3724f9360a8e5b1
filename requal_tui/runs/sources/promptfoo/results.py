"""promptfoo's results, as one JSON document or a row to a line."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from typing import Any

from requal_tui.doubts import Doubt, resolved
from requal_tui.runs.containers.source import Source
from requal_tui.runs.frame import Run
from requal_tui.runs.sources.common.harness import Harness
from requal_tui.runs.sources.common.node import Node, finite, wrong_type
from requal_tui.runs.sources.common.rows import Row, build_run, counted_in, digest
from requal_tui.runs.sources.promptfoo.file import Results, description, results_in
from requal_tui.runs.sources.promptfoo.row import (
    WrongValueError,
    conversation_of,
    is_model_graded,
    read_result,
    variables_of,
)
from requal_tui.runs.sources.promptfoo.shapes import Request, run_names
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
    if (file := results_in(source)) is None:
        return None
    rows, tallies, model_graded = _rows(file, model)
    doubts = [doubt.at(counted_in(source, n, "test")) for doubt, n in tallies.items() if n]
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
        model_graded=model_graded,
    )


def _rows(file: Results, model: str | None) -> tuple[list[Row], dict[Doubt, int], bool]:
    """The model's rows, how many each doubt is about, and whether a model graded any."""
    providers = [_provider(file, n) for n in range(len(file.requests))]
    columns = _columns(file, providers)
    models, ids = _models(providers, columns), _ids(file.requests)
    only = model if model in models else None
    chosen = [n for n, name in enumerate(models) if only in (None, name)]
    chosen.sort(key=columns.__getitem__)
    rows, places = [], []
    cached = transforms = measures = 0
    model_graded = False
    for position, n in enumerate(chosen):
        result = file.take(n)
        try:
            row, broke, measured = read_result(result, ids[n])
        except WrongValueError as error:
            path, value, wanted = error.args
            raise wrong_type(*file.where(n, path), value, wanted) from None
        row.model, row.timestamp, row.cluster = models[n], file.timestamp, conversation_of(result)
        rows.append(row)
        index = finite(result.test_idx)
        place = (finite(result.repeat_index) or 0, position if index is None else index)
        places.append(((row.model, row.id), place))
        cached += result.response.cached is True
        transforms += broke
        measures += measured
        model_graded = model_graded or is_model_graded(result.test_case)
    # A test that comes again under another testIdx is a repeat, with or without repeatIndex.
    for row, repeat in zip(rows, _ranks(places), strict=True):
        row.repeat = repeat
    tallies = {
        CACHED: cached,
        UNSCORED: sum(row.score is None and not row.error for row in rows),
        THINKING: sum(str(row.output).startswith("Thinking: ") for row in rows),
        TRANSFORM: transforms,
        MEASURED: measures,
    }
    return rows, tallies, model_graded


def _columns(file: Results, providers: list[str]) -> list[tuple[float, int]]:
    """Each row's column. Rows are written as answers arrive, and columns in the config's order."""
    places = {name: n for n, name in enumerate(dict.fromkeys(file.headings))}
    columns = []
    for request, provider in zip(file.requests, providers, strict=True):
        if (index := finite(request.prompt_idx)) is not None:
            columns.append((index, 0))
        else:
            prompt = str(request.prompt.label or request.prompt.display)
            first, second = (places.setdefault(name, len(places)) for name in (provider, prompt))
            columns.append((first, second))
    return columns


def _provider(file: Results, n: int) -> str:
    provider = file.requests[n].provider
    if isinstance(name := provider.label or provider.id, str) and name:
        return name
    node = Node({"label": provider.label, "id": provider.id}, *file.where(n, "provider"))
    return node.text("label") or node.need("id")


def _models(providers: list[str], columns: list[tuple[float, int]]) -> list[str]:
    """Each row's run: its provider, and which prompt where a provider was given several."""
    keys = list(zip(providers, columns, strict=True))
    distinct = sorted(set(keys))
    names = dict(zip(distinct, run_names([provider for provider, _ in distinct]), strict=True))
    return [names[key] for key in keys]


def _ids(requests: list[Request]) -> list[str]:
    """The description, with as much of the test's other traits as tells two tests apart."""
    ids = [_name(request, position) for position, request in enumerate(requests)]
    for trait in (variables_of, _assertions, conversation_of):
        _tell_apart(ids, {n: digest(trait(requests[n])) for n in _shared(ids)})
    _tell_apart(ids, _turns(ids, requests))
    return ids


def _shared(ids: list[str]) -> list[int]:
    counts = Counter(ids)
    return [n for n, name in enumerate(ids) if counts[name] > 1]


def _tell_apart(ids: list[str], marks: dict[int, str]) -> None:
    kinds = defaultdict(set)
    for n, mark in marks.items():
        kinds[ids[n]].add(mark)
    for n, mark in marks.items():
        if len(kinds[ids[n]]) > 1:
            ids[n] += f" #{mark}"


def _turns(ids: list[str], requests: list[Request]) -> dict[int, str]:
    """Numbers the turns of a conversation that say the same thing, as their histories differ."""
    places = {
        n: ((ids[n], finite(requests[n].repeat_index)), finite(requests[n].test_idx) or 0)
        if conversation_of(requests[n])
        else ((ids[n], None), 0)
        for n in _shared(ids)
    }
    return dict(zip(places, map(str, _ranks(list(places.values()))), strict=True))


def _ranks(places: Sequence[tuple[Hashable, Any]]) -> list[int]:
    """For each (group, position), its rank from 1 among the different positions in its group."""
    seen: dict[Hashable, dict[Any, int]] = defaultdict(dict)
    for group, position in sorted(places, key=lambda place: place[1]):
        seen[group].setdefault(position, len(seen[group]) + 1)
    return [seen[group][position] for group, position in places]


def _name(request: Request, position: int) -> str:
    if described := str(request.test_case.description or "").strip():
        return described
    if variables := variables_of(request):
        words = " ".join(" ".join(str(variables[key]) for key in sorted(variables)).split())
        return f"{one_line(words, 24)} #{digest(variables)}"
    index = finite(request.test_idx)
    return f"test #{1 + (position if index is None else index):.0f}"


def _assertions(request: Request) -> list[Any]:
    return [[entry.type, entry.value] for entry in request.test_case.members or ()]


HARNESS = Harness(FORMAT, read, description, binary_is_verdict=True)
