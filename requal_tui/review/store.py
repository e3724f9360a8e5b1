"""requal.labels: JSON Lines that are only ever added to, and that hold no input or output."""

import json
import os
import re
from collections.abc import Iterable, Sequence
from enum import StrEnum
from pathlib import Path
from typing import Literal

import msgspec

from requal_tui.config import LABELS_FILE, LOCK_FILE
from requal_tui.errors import BadInputError
from requal_tui.files import os_errors, read_text
from requal_tui.review.results import Mode as Mode

LOCK_WAIT_SECONDS = 10
_OPENING = '{"format":'
_CONFLICT_MARKER = r"(?m)^([<|=>])\1{6,}(?: .*)?\r?$"
"""Lines are only ever added, so both sides of a merge's conflict are right."""

BETTER = ("incumbent", "same", "candidate")
"""The preferences, in the order of the change that they stand for."""


class LabelAct(StrEnum):
    LABEL = "label"
    SKIP = "skip"
    UNDO = "undo"
    SENT = "sent"
    """The pair went out in a sheet."""


class Label(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One line of the file."""

    format: Literal[1]
    act: LabelAct
    mode: Mode
    item: str
    shown: str
    """A digest of the input, the expected answer and both outputs."""
    draw: int
    """Which seeded order the pair came from. A change to a labelled pair starts the next."""
    seed: int = 0
    cell: int | None = None
    """The judge's, when the pair was drawn."""
    moved: int = 0
    """How many earlier answers were of pairs that had changed by then."""
    by: str
    time: str
    incumbent: bool | None = None
    candidate: bool | None = None
    better: Literal["incumbent", "candidate", "same"] | None = None
    remark: str = ""

    def __post_init__(self) -> None:
        given = (self.incumbent, self.candidate) if self.mode is Mode.GRADE else (self.better,)
        if self.act is LabelAct.LABEL and None in given:
            raise ValueError("a label needs its answer")

    @property
    def change(self) -> int | None:
        """1 where the candidate is better, -1 where it is worse, and None for a skip."""
        if self.better:
            return BETTER.index(self.better) - 1
        return bool(self.candidate) - bool(self.incumbent) if self.act is LabelAct.LABEL else None


def is_store(path: Path) -> bool:
    """Return whether `path` is requal's own file, or can become it, and not a table of labels."""
    if not path.is_file():
        return not path.exists()
    with os_errors(path), path.open("rb") as file:
        start = file.read(1000).decode("utf-8-sig", "replace")
    head = "".join(re.sub(_CONFLICT_MARKER, "", start).split())
    return _is_cut_short(head[: len(_OPENING)]) or path.name == LABELS_FILE


def read_labels(path: Path) -> list[Label]:
    """Return every line, in order. Raise BadInputError for one that is no label.

    A line that a crash cut short was never acknowledged, and is left out.
    """
    labels, stored = [], read_text(path) if path.exists() else ""
    for number, line in enumerate(re.sub(_CONFLICT_MARKER, "", stored).split("\n"), 1):
        try:
            labels.append(msgspec.json.decode(line, type=Label))
        except (msgspec.DecodeError, RecursionError):
            if _is_cut_short(line.strip()):
                continue
            cause = "not a label; mend or remove it"
            if later := re.search(r'"format": ?(?!1\b)(\d+)', line):
                cause = f"written in labels format {later[1]}; upgrade requal"
            raise BadInputError(f"{path}:{number}: {cause}") from None
    return labels


def _is_cut_short(line: str) -> bool:
    return _OPENING.startswith(line[: len(_OPENING)]) and not line.endswith("}")


def append_labels(path: Path, labels: Sequence[Label]) -> None:
    """Add them to the file. They are on disk when this returns, whoever else is writing."""
    from filelock import FileLock

    # ASCII, so that a line that is cut short is still text.
    records = msgspec.to_builtins(labels)
    lines = "".join(json.dumps(each, separators=(",", ":")) + "\n" for each in records).encode()
    with os_errors(path):
        path.parent.stat()  # the lock would make a mistyped folder
        lock = FileLock(path.parent / LOCK_FILE, timeout=LOCK_WAIT_SECONDS)
        with lock, path.open("a+b") as file:
            file.seek(max(0, file.tell() - 1))
            file.write(lines if file.read(1) in (b"", b"\n") else b"\n" + lines)
            file.flush()
            os.fsync(file.fileno())


def in_force(labels: Iterable[Label]) -> list[Label]:
    """Return each person's last word on each pair, in the order in which they first gave one."""
    last: dict[tuple[str, str, str], Label] = {}
    for label in labels:
        key = label.item, label.shown, label.by
        if label.act is LabelAct.UNDO:
            last.pop(key, None)
        elif label.act is not LabelAct.SENT:
            last[key] = label
    return list(last.values())
