"""requal.ledger: JSON Lines chained by digests, so that an edited or missing entry shows."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from requal_tui.config.settings import LEDGER_FILE, LOCK_FILE
from requal_tui.errors import BadInputError, RefusedError
from requal_tui.files import os_errors, read_text, write_text
from requal_tui.ledger.entries import fault_in

FORMAT = 2
LOCK_WAIT_SECONDS = 60
Entry = Mapping[str, Any]


class OvertakenError(Exception):
    """Another process added an entry first, so this one must be decided again."""


def digest(value: object) -> str:
    """Of a JSON value's meaning: key order and spacing change nothing."""
    canonical = json.dumps(value, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(canonical.encode()).hexdigest()


def read_ledger(folder: Path) -> tuple[Entry, ...]:
    """The entries, verified; none where there is no ledger yet."""
    path = folder / LEDGER_FILE
    if not path.exists():
        return ()
    try:
        lines = read_text(path).split("\n")
    except BadInputError as error:
        raise RefusedError(f"the ledger cannot be read: {error}") from error
    entries: list[Entry] = []
    for number, line in enumerate(lines, 1):
        if line.strip():
            entries.append(_verified(line, entries, f"{path}:{number}"))
    return tuple(entries)


def _verified(line: str, earlier: Sequence[Entry], place: str) -> Entry:
    restore = "restore the ledger from version control"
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
        raise RefusedError(f"{place}: the ledger is broken: not an entry; {restore}") from None
    if entry.get("digest") != digest(body):
        raise RefusedError(f"{place}: the ledger is broken: this entry was edited; {restore}")
    if entry.get("format") not in (1, FORMAT):
        raise RefusedError(
            f"{place}: written in ledger format {entry.get('format')}; upgrade requal"
        )
    if entry.get("previous") != _head(earlier):
        if any(other.get("previous") == entry.get("previous") for other in earlier):
            raise forked
        raise RefusedError(
            f"{place}: the ledger is broken: the entry before this one was removed or "
            f"replaced; {restore}"
        )
    if fault := fault_in(entry, earlier):
        raise RefusedError(f"{place}: the ledger is broken: {fault}; {restore}")
    return dict(entry)


def _head(entries: Sequence[Entry]) -> str | None:
    return entries[-1]["digest"] if entries else None


def append(folder: Path, after: Sequence[Entry], kind: str, fields: Entry) -> tuple[Entry, ...]:
    """The ledger with one more entry, provided that the ledger still ends where `after` does.

    The file is replaced whole, so a kill or a full disk leaves it as it was.
    """
    from filelock import FileLock

    path = folder / LEDGER_FILE
    with os_errors(path), FileLock(folder / LOCK_FILE, timeout=LOCK_WAIT_SECONDS):
        entries = read_ledger(folder)
        if _head(entries) != _head(after):
            raise OvertakenError
        time = datetime.now(UTC).isoformat(timespec="seconds").replace("+00:00", "Z")
        body = {"format": FORMAT, "kind": kind, "time": time, **fields, "previous": _head(entries)}
        entries = (*entries, body | {"digest": digest(body)})
        write_text(path, "".join(json.dumps(entry) + "\n" for entry in entries))
    return entries
