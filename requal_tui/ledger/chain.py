"""requal.ledger: JSON Lines chained by digests, so that an edited or missing entry shows."""

import hashlib
import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import wraps
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

import msgspec

from requal_tui.config.settings import LEDGER_FILE, LOCK_FILE
from requal_tui.errors import BadInputError, RefusedError
from requal_tui.files import os_errors, read_text, write_text
from requal_tui.ledger.entries import Entry, decode_entry

FORMAT = 3
LOCK_WAIT_SECONDS = 60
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
    """Of a JSON value's meaning: key order and spacing change nothing."""
    canonical = json.dumps(value, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(canonical.encode()).hexdigest()


def read_ledger(folder: Path) -> tuple[Entry, ...]:
    """The entries, verified; none where there is no ledger yet."""
    return _read(folder / LEDGER_FILE)[1]


def _read(path: Path) -> tuple[list[dict[str, Any]], tuple[Entry, ...]]:
    """Each entry as it is stored, which is what its digest covers, and decoded."""
    try:
        lines = read_text(path).split("\n") if path.exists() else []
    except BadInputError as error:
        raise RefusedError(f"the ledger cannot be read: {error}") from error
    stored: list[dict[str, Any]] = []
    entries: list[Entry] = []
    for number, line in enumerate(lines, 1):
        if line.strip():
            stored.append(_verified(line, entries, f"{path}:{number}"))
            try:
                entries.append(decode_entry(stored[-1], entries))
            except ValueError as fault:
                raise _broken(f"{path}:{number}", str(fault)) from None
    return stored, tuple(entries)


def _broken(place: str, cause: str) -> RefusedError:
    return RefusedError(
        f"{place}: the ledger is broken: {cause}; restore the ledger from version control"
    )


def _verified(line: str, earlier: Sequence[Entry], place: str) -> dict[str, Any]:
    forked = RefusedError(
        f"{place}: the ledger was forked by a merge: two branches each added entries\n"
        f"Keep one branch's ledger whole (git checkout BRANCH -- {LEDGER_FILE}), then run the "
        "other branch's requal commands again."
    )
    if line.startswith(("<<<<<<<", "=======", ">>>>>>>", "|||||||")):
        raise forked
    try:
        entry = json.loads(line)
        body = {key: value for key, value in entry.items() if key != "digest"}
    except (ValueError, AttributeError, RecursionError):
        raise _broken(place, "not an entry") from None
    if entry.get("digest") != digest(body):
        raise _broken(place, "this entry was edited")
    if entry.get("format") not in range(1, FORMAT + 1):
        raise RefusedError(
            f"{place}: written in ledger format {entry.get('format')}; upgrade requal"
        )
    if entry.get("previous") != _head(earlier):
        if earlier and entry.get("previous") in [None, *(other.digest for other in earlier)]:
            raise forked
        raise _broken(place, "the entry before this one was removed or replaced")
    return dict(entry)


def _head(entries: Sequence[Entry]) -> str | None:
    return entries[-1].digest if entries else None


def append(folder: Path, after: Sequence[Entry], *added: Entry) -> tuple[Entry, ...]:
    """The ledger with more entries, provided that the ledger still ends where `after` does.

    The file is replaced whole, so a kill or a full disk leaves it as it was.
    """
    from filelock import FileLock

    path = folder / LEDGER_FILE
    with os_errors(path), FileLock(folder / LOCK_FILE, timeout=LOCK_WAIT_SECONDS):
        stored, entries = _read(path)
        if _head(entries) != _head(after):
            raise OvertakenError
        time = datetime.now(UTC).isoformat(timespec="seconds").replace("+00:00", "Z")
        for entry in added:
            fields = msgspec.to_builtins(entry)
            body = {"format": FORMAT, "kind": entry.act, "time": time, **fields}
            body["previous"] = _head(entries)
            stored.append(body | {"digest": digest(body)})
            entries = (*entries, decode_entry(stored[-1], entries))
        write_text(path, "".join(json.dumps(each) + "\n" for each in stored))
    return entries
