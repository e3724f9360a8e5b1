"""Finds promptfoo's results in a file, and decodes only what is read of each."""

import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import UNSET, Raw, Struct

from requal_tui.errors import BadInputError
from requal_tui.runs.containers.source import Source, parse_json
from requal_tui.runs.sources.common.node import NOT_STRICT_JSON, Node, has_keys
from requal_tui.runs.sources.common.typed import Decoder
from requal_tui.runs.sources.promptfoo.shapes import Request, Result

REQUEST, RESULT = Decoder(Request), Decoder(Result)
TAKEN, NULL = Request(), Raw(b"null")
OPENING = re.compile(rb'[^[]*"results":\s*\{\s*"version"')


class Results:
    def __init__(self, name: str, records: Iterable[tuple[int, Any]], summary: Node | None) -> None:
        """`records` are numbered by line or, in a document's `summary`, by position."""
        self._name, self._summary = name, summary
        self.timestamp = summary.get("timestamp") if summary else None
        prompts = summary.child("table").child("head").children("prompts") if summary else []
        self.headings = [c.text(key) for c in prompts for key in ("provider", "label", "display")]
        """The providers and prompts in order, in files from before `promptIdx`."""
        self.requests: list[Request] = []
        self._numbers: list[int] = []
        self._faults: dict[int, BadInputError] = {}
        for n, (number, record) in enumerate(records):
            self._numbers.append(number)
            where = (name, None, self.where(n)[1]) if summary else (name, number, "")
            try:
                self.requests.append(RESULT.read(record, *where))
            except BadInputError as error:  # it counts only if the row is of the wanted model
                self.requests.append(REQUEST.read(record, *where))
                self._faults[n] = error

    def take(self, n: int) -> Result:
        """A result, once: it is let go, so that a large file is not held twice."""
        result, self.requests[n] = self.requests[n], TAKEN
        if not isinstance(result, Result):
            raise self._faults[n]
        return result

    def where(self, n: int, key: str = "") -> tuple[str, str]:
        """The place and the path of a result's key, for an error."""
        if not self._summary:
            return f"{self._name}:{self._numbers[n]}", key
        return self._name, f"{self._summary.path}.results[{self._numbers[n]}].{key}".strip(".")


class _Table(Struct):
    head: Any = None


class _Summary(Struct):
    version: Any
    results: list[Raw]
    timestamp: Any = None
    table: _Table | None = None
    stats: Any = UNSET
    prompts: Any = UNSET


class _Config(Struct):
    description: Any = None


class _Document(Struct):
    results: _Summary
    config: _Config | None = None


def results_in(source: Source) -> Results | None:
    """The command line wraps the summary in `results`; the library gives it bare."""
    if has_keys(source.first_record, "testIdx", "promptIdx", "provider", "success"):
        return Results(source.name, source.lines(), None)
    document = _document(source)
    if not has_keys(document, "results"):
        return None
    for summary, path in ((document["results"], "results"), (document, "")):
        if has_keys(summary, "version", "results") and _are_results(summary):
            records = ((n, r) for n, r in enumerate(summary["results"]) if r not in (None, NULL))
            return Results(source.name, records, Node(summary, source.name, path))
    return None


def description(source: Source) -> str | None:
    document = _document(source)
    return Node(document, source.name).child("config").text("description") if document else None


def _are_results(summary: dict[str, Any]) -> bool:
    if not isinstance(summary["results"], list):
        return False
    first: Any = next(iter(summary["results"]), None)
    if isinstance(first, Raw):
        first = parse_json(bytes(first), "")
    if first is None:
        return has_keys(summary, "stats", "prompts")
    return has_keys(first, "provider", "prompt", "success") and isinstance(first["provider"], dict)


def _document(source: Source) -> Any:
    """As the command line writes it, its results stay unparsed and the rest is skipped.

    Any other document is parsed whole, once for all the readers that look at it.
    """
    if OPENING.match(source.head) and not source.is_json_lines:
        with suppress(*NOT_STRICT_JSON):
            found = msgspec.json.decode(source.text(), type=_Document)
            results, found.results.results = found.results.results, []
            document = msgspec.to_builtins(found)
            document["results"]["results"] = results
            return document
    return source.json_document
