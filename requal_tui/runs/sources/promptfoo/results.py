"""promptfoo's results, as one JSON document or a row to a line."""

import re
from collections import Counter, defaultdict
from contextlib import suppress
from typing import Any

from msgspec import DecodeError, Raw, ValidationError, convert, json

from requal_tui.doubts import resolved
from requal_tui.errors import BadInputError
from requal_tui.frozen import replace
from requal_tui.grouping import grouped
from requal_tui.runs.containers.source import parse_json
from requal_tui.runs.sources import PROMPTFOO
from requal_tui.runs.sources.common import (
    DAMAGED,
    Node,
    Records,
    Source,
    digest,
    has_keys,
    records_of,
)
from requal_tui.runs.sources.promptfoo.row import (
    conversation_of,
    is_model_graded,
    read_result,
    variables_of,
)
from requal_tui.runs.sources.promptfoo.shapes import EvalRequest, EvalResult, ResultsFile, run_names
from requal_tui.text import one_line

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
CONVERSATIONS = resolved(
    "conversations", "each turn of a conversation is an item, and the conversation is their cluster"
)
AS_GIVEN = ("vars", "value", "config", "output", "metadata", "namedScores")
"""The keys whose values are the user's own, and so keep their nulls."""
NOT_STRICT_JSON = (ValueError, DecodeError, RecursionError)
"""Then `parse_json` has a turn: it takes NaN and half an emoji, or else names the fault."""
_decode = json.Decoder(EvalResult).decode


def read(source: Source) -> Records | None:
    """Return the records of a results file; None if it is not promptfoo's."""
    name = source.name
    if has_keys(source.first_record, "testIdx"):
        summary = document = Node({}, name)
        requests = [_decoded(line, name, n, ":{}") for n, line in source.lines()]
    else:
        document = Node(_document(source), name)
        # The command line wraps the summary in `results`, and the library gives it bare.
        summary = (
            document.child("results") if has_keys(document["results"], "results") else document
        )
        if not _lists_results(summary):
            return None
        requests = [
            _decoded(r, name, n, ": results[{}]") for n, r in enumerate(summary.pop("results"))
        ]
    columns = _columns(requests, summary)
    distinct = sorted(set(columns))
    models = dict(zip(distinct, run_names([column[-1] for column in distinct]), strict=True))
    ids = _ids(requests)
    chosen = [n for n, column in enumerate(columns) if models[column] == source.model]
    chosen = sorted(chosen or range(len(ids)), key=lambda n: columns[n][:2])
    rows, places, judged = [], [], False
    for n in chosen:
        result, requests[n] = requests[n], EvalRequest()  # so that the file is not held twice
        if not isinstance(result, EvalResult):
            raise BadInputError(result.fault)
        row = read_result(result, ids[n])
        row.model = models[columns[n]]
        rows.append(row)
        place = (result.repeat_index, n if result.test_idx is None else result.test_idx)
        places.append(((row.model, row.id), place))
        judged = judged or is_model_graded(result.test_case)
    doubts = [CONVERSATIONS] if any(row.cluster for row in rows) else []
    # A test that comes again under another testIdx is a repeat, with or without repeatIndex.
    for row, repeat in zip(rows, _ranks(places), strict=True):
        row.repeat = repeat
        if doubts:
            row.cluster = row.cluster or f"test {row.id}"
    shared, task = {"timestamp": summary["timestamp"]}, document.text("config.description")
    return records_of(
        rows, source, ORIGINS, doubts, shared, "namedScores", model_graded=judged, task=task
    )


def _document(source: Source) -> Any:
    """Return the file's JSON object; empty if it has none.

    In a file that the command line wrote, the results stay unparsed and the rest is skipped. Any
    other is parsed whole, once for all the readers that look at it.
    """
    if re.match(PROMPTFOO, source.head) and not source.is_json_lines:
        with suppress(*NOT_STRICT_JSON):
            return json.decode(source.text(), type=ResultsFile)
    return source.json_document if isinstance(source.json_document, dict) else {}


def _lists_results(summary: Node) -> bool:
    match summary["results"]:
        case [first, *_]:
            first = parse_json(bytes(first), summary.place) if isinstance(first, Raw) else first
            return has_keys(first, "provider", "prompt", "success") and has_keys(first["provider"])
    return summary["results"] == [] and summary["prompts"] is not None


def _decoded(record: Any, name: str, number: int, place: str) -> EvalRequest:
    """Return an `EvalResult`, or else the request with a fault that counts only for its model.

    Decoding straight into structs is many times faster than `Node`.
    """
    if isinstance(record, str | Raw):
        try:
            return _decode(record)
        except NOT_STRICT_JSON:
            record = parse_json(bytes(record) if isinstance(record, Raw) else record, name, number)
    record = _without_nulls(record)
    try:
        return convert(record, EvalResult)
    except (ValidationError, UnicodeError) as error:
        fault = f"{name}{place.format(number)}: {error}; {DAMAGED}"
    with suppress(ValidationError, UnicodeError):
        return replace(convert(record, EvalRequest), fault=fault)
    raise BadInputError(fault)


def _without_nulls(value: Any) -> Any:
    """Return the value without its nulls, so that they read as absent, as with `Node`."""
    if isinstance(value, list):
        return [_without_nulls(inner) for inner in value if inner is not None]
    if not isinstance(value, dict):
        return value
    return {k: v if k in AS_GIVEN else _without_nulls(v) for k, v in value.items() if v is not None}


def _columns(requests: list[EvalRequest], summary: Node) -> list[tuple[float, int, str]]:
    """Return each row's column, which sorts in the config's order and ends with its provider.

    The rows' own order is no guide, since they are written as answers arrive.
    """
    # Files from before `promptIdx` have the providers and the prompts in order in their table.
    prompts = summary.children("table.head.prompts")
    headings = (each.text(key) for each in prompts for key in ("provider", "label", "display"))
    places = {name: n for n, name in enumerate(dict.fromkeys(headings))}
    columns = []
    for request in requests:
        provider = request.provider.label or request.provider.id
        first, second = request.prompt_idx, 0
        if first is None:
            prompt = str(request.prompt.label or request.prompt.display)
            first, second = (places.setdefault(name, len(places)) for name in (provider, prompt))
        columns.append((first, second, provider))
    return columns


def _ids(requests: list[EvalRequest]) -> list[str]:
    """Return each test's description, with as much else as tells two tests apart."""
    ids = [_name(request, position) for position, request in enumerate(requests)]
    counts = Counter(ids)
    shared = [n for n, name in enumerate(ids) if counts[name] > 1]
    for trait in (variables_of, _assertions, conversation_of):
        _tell_apart(ids, {n: digest(trait(requests[n])) for n in shared})
    # Turns of a conversation that say the same thing are numbered, as their histories differ.
    turns = [n for n in shared if conversation_of(requests[n])]
    places = [((ids[n], requests[n].repeat_index), requests[n].test_idx or 0) for n in turns]
    _tell_apart(ids, dict(zip(turns, _ranks(places), strict=True)))
    return ids


def _tell_apart(ids: list[str], marks: dict[int, object]) -> None:
    """Add its mark to each id that is shared with a different mark."""
    for rows in grouped(marks, ids.__getitem__).values():
        if len({marks[n] for n in rows}) > 1:
            for n in rows:
                ids[n] += f" #{marks[n]}"


def _ranks(places: list[tuple[Any, Any]]) -> list[int]:
    """Return each (group, position)'s rank from 1 among the different positions in its group."""
    if len(dict(places)) == len(places):  # no group comes again
        return [1] * len(places)
    seen: dict[Any, dict[Any, int]] = defaultdict(dict)
    for group, position in sorted(places, key=lambda place: place[1]):
        seen[group].setdefault(position, len(seen[group]) + 1)
    return [seen[group][position] for group, position in places]


def _name(request: EvalRequest, position: int) -> str:
    if described := str(request.test_case.description or "").strip():
        return described
    if variables := variables_of(request):
        words = " ".join(" ".join(str(variables[key]) for key in sorted(variables)).split())
        return f"{one_line(words, 24)} #{digest(variables)}"
    return f"test #{1 + (position if request.test_idx is None else request.test_idx):.0f}"


def _assertions(request: EvalRequest) -> list[Any]:
    return [[entry.type, entry.value] for entry in request.test_case.members or ()]
