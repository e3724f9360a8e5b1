"""Finds promptfoo's results in a file, and decodes only what is read of each."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any, TypedDict

import msgspec
from msgspec import Raw

from requal_tui.errors import BadInputError
from requal_tui.runs.containers.source import Source, parse_json
from requal_tui.runs.sources.common import DAMAGED, NOT_STRICT_JSON, Node, has_keys
from requal_tui.runs.sources.marks import PROMPTFOO
from requal_tui.runs.sources.promptfoo.shapes import Request, Result

AS_GIVEN = ("vars", "value", "config", "output", "metadata", "namedScores")
"""The keys whose values are the user's own, and so keep their nulls."""
TAKEN, NULL = Request(), Raw(b"null")
_decode = msgspec.json.Decoder(Result).decode


class Results:
    """Decoding straight into structs is many times faster than `Node`."""

    def __init__(self, records: Iterable[tuple[int, Any]], summary: Node, task: str | None) -> None:
        """`records` are numbered by line or, in a document's `summary`, by position."""
        self.summary, self.task = summary, task
        self.requests: list[Request] = []
        self._numbers: list[int] = []
        self._faults: dict[int, Exception] = {}
        for number, record in records:
            self._numbers.append(number)
            self.requests.append(self._decoded(record, len(self.requests)))

    def take(self, n: int) -> Result:
        """A result, once: it is let go, so that a large file is not held twice."""
        result, self.requests[n] = self.requests[n], TAKEN
        if not isinstance(result, Result):
            raise self._faults[n]
        return result

    def damage(self, n: int, error: Exception) -> BadInputError:
        place = f": results[{self._numbers[n]}]" if self.summary else f":{self._numbers[n]}"
        return BadInputError(f"{self.summary.place}{place}: {error}; {DAMAGED}")

    def _decoded(self, record: Any, n: int) -> Request:
        if isinstance(record, bytes | Raw):
            with suppress(*NOT_STRICT_JSON):
                return _decode(record)
            record = parse_json(bytes(record), self.summary.place, self._numbers[n])
        for kind in (Result, Request):  # a result's damage counts only for its own model
            try:
                return msgspec.convert(_without_nulls(record), kind)
            except (msgspec.ValidationError, UnicodeEncodeError) as error:
                self._faults[n] = self.damage(n, error)
        raise self._faults[n]


def _without_nulls(value: Any) -> Any:
    """A null reads as nothing, as it does with `Node`."""
    if isinstance(value, list):
        return [_without_nulls(inner) for inner in value if inner is not None]
    if not isinstance(value, dict):
        return value
    return {k: v if k in AS_GIVEN else _without_nulls(v) for k, v in value.items() if v is not None}


class _Table(TypedDict, total=False):
    head: Any


class _Config(TypedDict, total=False):
    description: Any


class _Summary(TypedDict, total=False):
    version: Any
    results: list[Raw]
    timestamp: Any
    table: _Table | None
    prompts: Any


class _Document(TypedDict, total=False):
    results: _Summary
    config: _Config | None


def results_in(source: Source) -> Results | None:
    """The command line wraps the summary in `results`; the library gives it bare."""
    if has_keys(source.first_record, "testIdx", "promptIdx", "provider", "success"):
        return Results(source.lines(), Node({}, source.name), None)
    document = _document(source)
    match document:
        case {"results": {"version": _, "results": list() as found} as summary}:
            pass
        case {"version": _, "results": list() as found} as summary:
            pass
        case _:
            return None
    records = [(n, record) for n, record in enumerate(found) if record not in (None, NULL)]
    first = records[0][1] if records else None
    match parse_json(bytes(first), source.name) if isinstance(first, Raw) else first:
        case {"provider": dict(), "prompt": _, "success": _}:
            pass
        case other if other is not None or summary.get("prompts") is None:
            return None
    task = Node(document, source.name).text("config", "description")
    return Results(records, Node(summary, source.name), task)


def _document(source: Source) -> Any:
    """As the command line writes it, its results stay unparsed and the rest is skipped.

    Any other document is parsed whole, once for all the readers that look at it.
    """
    if PROMPTFOO.match(source.head) and not source.is_json_lines:
        with suppress(*NOT_STRICT_JSON):
            return msgspec.json.decode(source.text(), type=_Document)
    return source.json_document
