"""A run's rows: the items that they are made from, what each answer adds, and their file.

Each row is on disk as it finishes.
"""

import hashlib
import json
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from copy import deepcopy
from pathlib import Path
from typing import Any

import polars as pl
from filelock import FileLock, Timeout
from msgspec import Struct, field

from requal_tui.agents.messages import as_json, unpacked
from requal_tui.errors import BadInputError, RefusedError
from requal_tui.files import os_errors, replacing, require_regular
from requal_tui.frozen import Frozen
from requal_tui.literals import parsed
from requal_tui.running.callers import MOST_OUTPUT, TOO_LONG, CallError
from requal_tui.runs import read_reply
from requal_tui.runs.frame import FIELD, MARK, Run
from requal_tui.runs.spellings import VERDICTS, bare, looks_like_result, roles_named

FORMAT = 1
_OPENING = f'{{"{MARK}": '.encode()
RequestKey = tuple[str, int]
"""An item's id, and which repeat of it."""


JsonRow = dict[str, Any]
OF_THE_ITEM = ("id", "input", "expected", "cluster", "split")
LATENCIES = {"latency_ms", "latency_s"}
EXACT_DIGITS = 15
"""A longer number may change on its way through another language's JSON."""
_NUMBER_OR_FLAG = r"^(-?(0|[1-9]\d*)(\.\d+)?|true|false)$"


class Item(Frozen):
    id: str
    text: str | None
    """The input, as a command reads it."""
    asked: JsonRow
    """The whole item, but for its expected answer."""
    expected: str | None

    @property
    def digest(self) -> str:
        """A short hash of the input, by which a later change to it is noticed."""
        return hashlib.sha256((self.text or "").encode()).hexdigest()[:8]

    def given(self) -> JsonRow:
        """Return a copy of the item for a caller, with its fields nested again."""
        whole: JsonRow = {}
        for path, value in deepcopy(self.asked).items():
            place, (name, dot, rest) = whole, path.partition(".")
            while dot and isinstance(place.setdefault(name, {}), dict):
                place, path = place[name], rest
                name, dot, rest = path.partition(".")
            place[path] = value
        return whole


def items_of(listed: Run) -> list[Item]:
    """Return the items of a file, without any field that holds an answer or a result.

    The file may be another model's run, whose results must not pass for this one's.
    """
    frame, key = listed.frame, f"{FIELD}{listed.origins.get('expected')}."
    fields = [c for c in frame.columns if c.startswith(FIELD) and c not in listed.result_fields]
    kept = [c for c in fields if not (c.startswith(key) or _may_be_answer(c.removeprefix(FIELD)))]
    frame = frame.select(*(role for role in OF_THE_ITEM if role in frame), *kept)
    are_typed = listed.format not in ("csv", "tsv", "xlsx")
    typed = [c for c in ("id", *kept) if are_typed and _holds_numbers(frame[c])]
    items = []
    for row in frame.iter_rows(named=True):
        name, text, expected = row["id"], row.get("input"), row.pop("expected", None)
        row |= {column: json.loads(row[column]) for column in typed if row[column]}
        row |= {c: _unpacked(row.get(c)) for c in ("input", *(kept if are_typed else ()))}
        asked = {c.removeprefix(FIELD): value for c, value in row.items() if value is not None}
        items.append(Item(name, text, asked, expected))
    return items


def _unpacked(text: Any) -> Any:
    """Return the list or object that the reader kept as this JSON text; else the text."""
    value = unpacked(text)
    return value if as_json(value) == text else text


def _may_be_answer(name: str) -> bool:
    return bool(roles_named(name)) or looks_like_result(name) or bare(name) in {*VERDICTS, "label"}


def _holds_numbers(texts: pl.Series) -> bool:
    """Return whether all of a field's texts can be sent as numbers or booleans.

    One such as "1.10" cannot, as it would not be spelled the same again.
    """
    if texts.dtype != pl.String or not texts.str.contains(_NUMBER_OR_FLAG).all():
        return False
    spelled = texts.drop_nulls().unique()
    return all(len(each) <= EXACT_DIGITS and json.dumps(parsed(each)) == each for each in spelled)


def require_inputs(items: Iterable[Item], source: str) -> None:
    """Raise BadInputError if any item has no input to give a command."""
    if lacking := sum(item.text is None for item in items):
        raise BadInputError(
            f"{source}: no input on {lacking:,} of the items; name its field with --column "
            "input=FIELD, or pass --json to give the command each whole item"
        )


def answer_row(answer: Any, *, is_json: bool) -> JsonRow:
    """Return the fields that an answer adds to its row. Raises CallError if it is no answer."""
    if isinstance(answer, str) and is_json:
        printed = answer
        with suppress(ValueError, RecursionError):
            answer = json.loads(printed)
        if not isinstance(answer, dict):
            raise CallError("did not print one JSON object", printed)
    if hasattr(answer, "model_dump"):  # a provider's client returns such objects
        answer = answer.model_dump(mode="json")
    if answer is None:
        raise CallError("returned nothing")
    row = _without_item(answer) if isinstance(answer, Mapping) else {"output": answer}
    if len(json.dumps(row, ensure_ascii=False, default=str)) > MOST_OUTPUT + len('{"output": ""}'):
        raise CallError(TOO_LONG)
    for name in list(row):
        if "error" in roles_named(name) and (error := row.pop(name)):
            raise CallError("reported an error", str(error))
    return row


def _without_item(answer: Mapping[Any, Any]) -> JsonRow:
    """Return an answer's fields, less the item's own and the counters, which only requal sets."""
    try:
        row = read_reply(dict(answer)) or answer
    except BadInputError as error:
        raise CallError("printed a response that cannot be read", str(error)) from None
    ours, kept = {*OF_THE_ITEM, "attempt", "repeat"}, {}
    for name, value in row.items():
        roles = roles_named(str(name))
        if name != MARK and not (roles and roles <= ours):
            kept[str(name)] = value
    return kept


def has_latency(row: JsonRow) -> bool:
    """Return whether an answer says itself how long it took."""
    return any(row[name] is not None and roles_named(name) & LATENCIES for name in row)


class Journal(Struct):
    """A run's file, and what its rows say has been done.

    Each row that requal wrote has a `MARK`, which says what made it and how it ended.
    """

    path: Path
    caller: str
    """A digest of the command, and of all else that shapes an answer."""
    names: Mapping[str, str]
    """The field to write each role under, where that is not the role's own name; "" for none."""
    start: str = ""
    """The ledger's name for the look that new rows belong to."""
    failures: Counter[RequestKey] = field(default_factory=Counter)
    """The attempts so far at each request that has no answer."""
    answered: set[RequestKey] = set()
    rows: int = 0
    """How many of its rows are requal's."""
    starts: dict[str | None, int] = {}
    """For each start, how many there were when it last added one."""
    inputs: dict[str, str | None] = {}
    """A digest of the input that each item was run on."""
    void: set[RequestKey] = set()
    """Failed requests whose rows go when the next row comes."""
    has_others: bool = False
    """Some of its rows are not requal's."""

    def read(self) -> None:
        """Count the file's rows, and drop a last one that a kill cut short.

        Raises RefusedError for rows of another command or of a later format.
        """
        size = 0
        for line, mark in self._lines():
            size += len(line)
            if mark is None:
                self.has_others |= bool(line.strip())
            elif mark["format"] != FORMAT:
                raise RefusedError(f"{self.path}: written by a later requal; upgrade")
            elif mark["caller"] != self.caller:
                raise RefusedError(
                    f"{self.path}: made by another command, or with another --model or --json; "
                    "give the same again, or write to a new file"
                )
            else:
                self._count(mark)
        if size < self.path.stat().st_size:
            os.truncate(self.path, size)

    def _lines(self) -> Iterator[tuple[bytes, JsonRow | None]]:
        """Yield each line with its mark, or with None if requal did not write it."""
        with self.path.open("rb") as file:
            for line in file:
                try:
                    yield line, dict(json.loads(line)[MARK])
                except (ValueError, LookupError, TypeError):
                    is_ours = _OPENING.startswith(line[: len(_OPENING)])
                    if line.endswith(b"\n") or not is_ours:
                        yield line, None

    def _count(self, mark: JsonRow) -> None:
        request = mark["item"], mark["repeat"]
        self.rows += 1
        self.starts[mark["start"]] = max(self.starts.get(mark["start"], 0), mark.get("row", 0))
        self.inputs[mark["item"]] = mark.get("asked")
        if mark["failed"]:
            self.failures[request] += 1
        else:
            self.answered.add(request)
            del self.failures[request]

    def require_same(self, items: Iterable[Item]) -> None:
        """Raise RefusedError if a row answers an input that its item no longer has."""
        if changed := sum(self.inputs.get(i.id) not in (None, i.digest) for i in items):
            raise RefusedError(
                f"{self.path}: the input of {changed:,} of the items has changed since they were "
                "run; take their rows out, or write to a new file"
            )

    def add(self, item: Item, repeat: int, row: JsonRow, timed: str | None) -> None:
        """Append one attempt's row. `timed` is the kind of caller, if requal timed it."""
        if self.void:
            self._drop_void()
        mark = {
            "format": FORMAT,
            "caller": self.caller,
            "start": self.start or None,
            "row": self.rows + 1,
            "item": item.id,
            "asked": item.digest,
            "repeat": repeat,
            "failed": "error" in row,
            "timed": timed,
        }
        if "latency_s" in self.names and type(row.get("latency_ms")) in (int, float):
            row = row | {"latency_s": round(row["latency_ms"] / 1000, 4)}
            del row["latency_ms"]  # beside the file's own field, it would be read in its place
        named = {name: value for role, value in row.items() if (name := self.names.get(role, role))}
        line = json.dumps({MARK: mark, **named}, default=str).encode() + b"\n"
        with os_errors(self.path), self.path.open("a+b") as file:
            if file.tell() and os.pread(file.fileno(), 1, file.tell() - 1) != b"\n":
                line = b"\n" + line
            file.write(line)
        self._count(mark)

    def forget_failures(self) -> None:
        """Have each request that never got an answer run again."""
        self.void, self.failures = set(self.failures), Counter()

    def _drop_void(self) -> None:
        with replacing(self.path) as file:
            for line, mark in self._lines():
                if mark is None or (mark["item"], mark["repeat"]) not in self.void:
                    file.write(line)
                else:
                    self.rows -= 1
        self.void = set()


@contextmanager
def opened(path: Path, caller: str, names: Mapping[str, str]) -> Iterator[Journal]:
    """Yield a file's journal, locked. Raises RefusedError if another process is writing to it."""
    if path.suffix.lower() not in (".jsonl", ".ndjson"):
        raise BadInputError(f"{path}: requal writes a run as JSON Lines, so end the name in .jsonl")
    lock = path.with_name(f".{path.name}.lock")
    journal = Journal(path, caller, names)
    with os_errors(path):
        require_regular(path, path)
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            held = FileLock(lock, timeout=0).acquire()
        except Timeout:
            raise RefusedError(f"{path}: another `requal run` is writing to it") from None
    with held:
        try:
            if path.exists():
                with os_errors(path):
                    journal.read()
            yield journal
        finally:
            lock.unlink(missing_ok=True)
