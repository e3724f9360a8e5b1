"""Where `-o` may write."""

import os
from collections.abc import Iterable
from pathlib import Path

from requal_tui.config.gate_file import GATE_FILES
from requal_tui.config.settings import LABELS_FILE, LEDGER_FILE, LOCK_FILE, NOTES_FILE, STUDY_FILE
from requal_tui.errors import BadInputError

STUDY_FILES = (STUDY_FILE, LEDGER_FILE, NOTES_FILE, LABELS_FILE, LOCK_FILE, *GATE_FILES)


def guard_output(output: Path, inputs: Iterable[Path]) -> None:
    """Refuse a path that cannot be written, or that is an input or a file of any study.

    Links are followed. An input need not exist yet.
    """
    target = Path(os.path.realpath(output))
    if {output.name.lower(), target.name.lower()} & set(STUDY_FILES):
        raise BadInputError(f"{output}: that name belongs to a study; write to another file")
    if any(_same(target, path) for path in inputs):
        raise BadInputError(f"{output}: that is one of the inputs; write to another file")
    if os.path.lexists(target) and not target.is_file():
        raise BadInputError(f"{output}: not a regular file; name a file to write")
    if not target.parent.is_dir():
        raise BadInputError(f"{output}: the folder {output.parent} does not exist; make it first")
    if not all(os.access(path, os.W_OK) for path in (target.parent, target) if path.exists()):
        raise BadInputError(f"{output}: permission denied; write somewhere else")


def _same(target: Path, path: Path) -> bool:
    if target.exists() and path.exists():
        return target.samefile(path)
    return target == Path(os.path.realpath(path))
