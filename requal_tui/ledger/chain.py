"""requal.ledger: JSON Lines chained by digests, so that an edited or missing entry shows."""

import hashlib
import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache, wraps
from pathlib import Path
from typing import ParamSpec, TypeVar

import msgspec

from requal_tui.config import LEDGER_FILE, LOCK_FILE
from requal_tui.errors import BadInputError, RefusedError
from requal_tui.files import os_errors, read_text, write_text
from requal_tui.ledger.entries import Entry, decode_entry

FORMAT = 3
LOCK_WAIT_SECONDS = 60
_FORKED = (
    "the ledger was forked by a merge: two branches each added entries\n"
    f"Keep one branch's ledger whole (git checkout BRANCH -- {LEDGER_FILE}, in its folder), "
    "then run the other branch's requal commands again."
)
P = ParamSpec("P")
T = TypeVar("T")


class OvertakenError(Exception):
    """Another process added an entry first, so this one must be decided again."""


def retrying(attempt: Callable[P, T]) -> Callable[P, T]:
    """Run a function that appends to the ledger again whenever it is overtaken."""

    @wraps(attempt)
    def until_done(*arguments: P.args, **keywords: P.kwargs) -> T:
        while True:
            with suppress(OvertakenError):
                return attempt(*arguments, **keywords)

    return until_done


def digest(value: object) -> str:
    """Return the digest of a JSON value. Key order and spacing change nothing."""
    canonical = json.dumps(value, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(canonical.encode()).hexdigest()


def read_ledger(folder: Path) -> tuple[Entry, ...]:
    """Return the entries, or none if there is no ledger. Raises RefusedError for a broken one."""
    path = folder / LEDGER_FILE
    return _entries(path, _text(path))


def _text(path: Path) -> str:
    try:
        return read_text(path) if path.exists() else ""
    except BadInputError as error:
        raise RefusedError(f"the ledger cannot be read: {error}") from error


@lru_cache(maxsize=1)  # one command reads the same ledger many times
def _entries(path: Path, text: str) -> tuple[Entry, ...]:
    entries: list[Entry] = []
    for number, line in enumerate(text.split("\n"), 1):
        try:
            if line.strip():
                entries.append(_verified(line, entries))
        except ValueError as fault:
            raise RefusedError(
                f"{path}:{number}: the ledger is broken: {fault}; "
                "restore the ledger from version control"
            ) from None
        except RefusedError as error:
            raise RefusedError(f"{path}:{number}: {error}") from None
    return tuple(entries)


def _verified(line: str, earlier: Sequence[Entry]) -> Entry:
    """Raises ValueError for a line that is broken, and RefusedError where the remedy is another."""
    if line.startswith(("<<<<<<<", "=======", ">>>>>>>", "|||||||")):
        raise RefusedError(_FORKED)
    try:
        stored = json.loads(line)
        body = {key: value for key, value in stored.items() if key != "digest"}
    except (ValueError, AttributeError, RecursionError):
        raise ValueError("not an entry") from None
    if stored.get("digest") != digest(body):
        raise ValueError("this entry was edited")
    if stored.get("format") not in range(1, FORMAT + 1):
        raise RefusedError(f"written in ledger format {stored.get('format')}; upgrade requal")
    *others, last = None, *(entry.digest for entry in earlier)
    if stored.get("previous") in others:
        raise RefusedError(_FORKED)
    if stored.get("previous") != last:
        raise ValueError("the entry before this one was removed or replaced")
    return decode_entry(stored, earlier)


def append(folder: Path, after: tuple[Entry, ...], *added: Entry) -> tuple[Entry, ...]:
    """Add entries, and return the whole ledger. Raises OvertakenError if it is no longer just
    `after`.

    The file is replaced whole, so a kill or a full disk leaves it as it was.
    """
    from filelock import FileLock

    path = folder / LEDGER_FILE
    with os_errors(path), FileLock(folder / LOCK_FILE, timeout=LOCK_WAIT_SECONDS):
        stored = _text(path)
        entries, lines = _entries(path, stored), [*filter(str.strip, stored.split("\n"))]
        if entries != after:
            raise OvertakenError
        time = f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"
        for entry in added:
            fields = msgspec.to_builtins(entry)
            body = {"format": FORMAT, "kind": entry.kind, "time": time, **fields}
            body["previous"] = entries[-1].digest if entries else None
            lines.append(json.dumps(body | {"digest": digest(body)}))
            entries += (_verified(lines[-1], entries),)
        write_text(path, "\n".join(lines) + "\n")
    return entries
