"""Reading text as people save it, and writing so that a failure loses nothing."""

import os
import shutil
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from requal_tui.errors import BadInputError

OTHER_ENCODINGS = ["utf_16", "cp1252"]


@contextmanager
def os_errors(path: Path | str) -> Iterator[None]:
    """Turn the system's complaint about `path` into one of ours."""
    try:
        yield
    except OSError as error:
        raise BadInputError(f"{path}: {(error.strerror or str(error)).lower()}") from error


def decode(data: bytes, place: Path | str) -> str:
    # Valid UTF-8 is not put to the detector, which takes "1,✓" for cp1252. Nor is UTF-8 with a
    # character cut in two, which would garble all the others.
    text = data.decode("utf-8-sig", "replace")
    damaged = text.count("\ufffd") - data.count("\ufffd".encode()) if "\ufffd" in text else 0
    if not data.startswith((BOM_UTF16_LE, BOM_UTF16_BE)) and len(data) - len(text) >= 3 * damaged:
        return text
    import charset_normalizer

    match = charset_normalizer.from_bytes(data, cp_isolation=OTHER_ENCODINGS, threshold=10).best()
    if match is None:
        raise BadInputError(f"{place}: not text in a known encoding; save it as UTF-8")
    return str(match)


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
