"""Reading text as people save it, and writing so that a failure loses nothing."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from requal_tui.errors import BadInputError

ENCODINGS = ["utf_8", "utf_16", "cp1252"]


@contextmanager
def os_errors(path: Path | str) -> Iterator[None]:
    """Turn the system's complaint about `path` into one of ours."""
    try:
        yield
    except OSError as error:
        raise BadInputError(f"{path}: {(error.strerror or str(error)).lower()}") from error


def encoding_of(data: bytes, place: Path | str) -> str:
    import charset_normalizer  # slow to import, and most files never need it

    match = charset_normalizer.from_bytes(
        data, cp_isolation=ENCODINGS, threshold=10, preemptive_behaviour=False
    ).best()
    if match is None:
        raise BadInputError(f"{place}: not text in a known encoding; save it as UTF-8")
    return match.encoding


def decode(data: bytes, place: Path | str) -> str:
    return data.decode(encoding_of(data, place)).removeprefix("\ufeff")


def as_utf8(data: bytes, place: Path | str) -> bytes:
    return data if data.isascii() and b"\0" not in data else decode(data, place).encode()


def read_text(path: Path) -> str:
    with os_errors(path):
        return decode(path.read_bytes(), path)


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
