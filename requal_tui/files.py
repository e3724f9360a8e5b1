"""Reading text as people save it, and writing so that a failure loses nothing."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from requal_tui.errors import BadInputError

ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "cp1252", "cp1250", "cp1251"]


@contextmanager
def os_errors(path: Path | str) -> Iterator[None]:
    """Turn the system's complaint about `path` into one of ours."""
    try:
        yield
    except OSError as error:
        raise BadInputError(f"{path}: {(error.strerror or str(error)).lower()}") from error


def decode(data: bytes) -> str:
    if data.isascii():
        return data.decode()
    import chardet

    found = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=ENCODINGS)
    return data.decode(found["encoding"] or ENCODINGS[0], "replace")


def read_text(path: Path) -> str:
    with os_errors(path):
        return decode(path.read_bytes())


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only once it is whole and on disk."""
    target = path.resolve()
    draft = target.with_name(f".{target.name}.{os.getpid()}.tmp")
    with os_errors(path):
        try:
            with draft.open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as file:
        file.write(text.encode(errors="backslashreplace"))
