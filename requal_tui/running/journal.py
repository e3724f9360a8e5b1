"""The file that a run is written to. Each row is on disk as it finishes."""

import json
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from filelock import FileLock, Timeout

from requal_tui.errors import BadInputError, RefusedError
from requal_tui.files import os_errors, replacing, require_regular
from requal_tui.running.rows import Item, JsonRow
from requal_tui.runs.frame import MARK

FORMAT = 1
_OPENING = f'{{"{MARK}": '.encode()
RequestKey = tuple[str, int]
"""An item's id, and which repeat of it."""


@dataclass
class Journal:
    """Each row that requal wrote has a `MARK`, which says what made it and how it ended."""

    path: Path
    caller: str
    """A digest of the command, and of all else that shapes an answer."""
    names: Mapping[str, str]
    """The field to write each role under, where that is not the role's own name; "" for none."""
    start: str = ""
    """The ledger's name for the look that new rows belong to."""
    failures: Counter[RequestKey] = field(default_factory=Counter)
    """The attempts so far at each request that has no answer."""
    answered: set[RequestKey] = field(default_factory=set)
    rows: int = 0
    """How many of its rows are requal's."""
    starts: dict[str | None, int] = field(default_factory=dict)
    """For each start, how many there were when it last added one."""
    inputs: dict[str, str | None] = field(default_factory=dict)
    """A digest of the input that each item was run on."""
    void: set[RequestKey] = field(default_factory=set)
    """Failed requests whose rows go when the next row comes."""
    has_others: bool = False
    """Some of its rows are not requal's."""

    def read(self) -> None:
        """Raises RefusedError for rows of another command. It drops a row that a kill cut short."""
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
        if self.path.exists() and size < self.path.stat().st_size:
            os.truncate(self.path, size)

    def _lines(self) -> Iterator[tuple[bytes, JsonRow | None]]:
        if not self.path.exists():
            return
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
        """Raises RefusedError if a row answers an input that its item no longer has."""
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
    """Raises RefusedError while another process is writing to it."""
    if path.suffix.lower() not in (".jsonl", ".ndjson"):
        raise BadInputError(f"{path}: requal writes a run as JSON Lines, so end the name in .jsonl")
    lock = path.with_name(f".{path.name}.lock")
    with os_errors(path):
        require_regular(path, path)
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            held = FileLock(lock, timeout=0).acquire()
        except Timeout:
            raise RefusedError(f"{path}: another `requal run` is writing to it") from None
    with held:
        try:
            journal = Journal(path, caller, names)
            with os_errors(path):
                journal.read()
            yield journal
        finally:
            lock.unlink(missing_ok=True)
