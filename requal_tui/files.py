"""Reading text as people save it, and writing so that a failure loses nothing."""

import codecs
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import BinaryIO

from requal_tui.errors import BadInputError

ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252", "cp1250", "cp1251"]


@contextmanager
def os_errors(path: Path | str) -> Iterator[None]:
    """Turn the system's complaint about `path` into one of ours."""
    try:
        yield
    except OSError as error:
        raise BadInputError(f"{path}: {(error.strerror or str(error)).lower()}") from error


def as_utf8(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """A file's text, piece by piece, with no byte-order mark."""
    rest = iter(pieces)
    for piece in rest:
        if piece.isascii() and b"\0" not in piece[:1024]:
            yield piece
            continue
        import chardet

        found = chardet.detect(piece, max_bytes=len(piece) + 1, include_encodings=ENCODINGS)
        encoding = found["encoding"] or ENCODINGS[0]
        yield from map(str.encode, codecs.iterdecode(chain([piece], rest), encoding, "replace"))


def decode(data: bytes) -> str:
    return b"".join(as_utf8([data])).decode()


def require_regular(path: Path, name: Path | str) -> None:
    """A pipe or a device may never end, and cannot be read twice."""
    if path.exists() and not path.is_file():
        raise BadInputError(f"{name}: not a regular file; save it to one first")


def read_text(path: Path) -> str:
    with os_errors(path):
        require_regular(path, path)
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
