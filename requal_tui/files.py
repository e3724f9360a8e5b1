"""Reading text as people save it, and writing so that a failure loses nothing."""

import codecs
import json
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import BinaryIO

from requal_tui.errors import BadInputError, option_name

UTF8 = "utf-8"


@contextmanager
def os_errors(path: Path | str) -> Iterator[None]:
    """Raise an `OSError` as a `BadInputError` that names `path`."""
    try:
        yield
    except OSError as error:
        raise BadInputError(f"{path}: {(error.strerror or str(error)).lower()}") from error


def check_encoding(name: str) -> None:
    """Raise BadInputError for an encoding that is unknown, or cannot be told from UTF-8."""
    try:
        beyond_ascii = "日한".encode(name, "ignore")
    except (LookupError, ValueError):
        raise BadInputError(
            f'{option_name("--encoding")} "{name}" is not known; use a name such as cp1252, '
            "gbk or shift_jis",
        ) from None
    if beyond_ascii and beyond_ascii.isascii():
        raise BadInputError(
            f"{option_name('--encoding')} {name} cannot be told from UTF-8; save the file as UTF-8"
        )


def faulty_line(pieces: Iterable[bytes], encoding: str) -> int | None:
    """Return the number of the first line that is not text in `encoding`; None if all are."""
    line = 1
    try:
        for text in codecs.iterdecode(pieces, encoding):
            line += text.count("\n") or text.count("\r")
    except UnicodeDecodeError as error:
        text = error.object[: error.start].decode(error.encoding, "replace")
        return line + (text.count("\n") or text.count("\r"))
    except UnicodeError:  # UTF-16 was named, and the file has no byte-order mark
        return line
    return None


def require_regular(path: Path, name: Path | str) -> None:
    """Raise BadInputError for a pipe or a device, which may never end and cannot be read twice."""
    if path.exists() and not path.is_file():
        raise BadInputError(f"{name}: not a regular file; save it to one first")


def read_text(path: Path) -> str:
    """Return UTF-8, or the Unicode form that it declares. Raise BadInputError for other bytes."""
    with os_errors(path):
        require_regular(path, path)
        data = path.read_bytes()
    encoding = json.detect_encoding(data)
    try:
        return data.decode(encoding)
    except UnicodeDecodeError:
        line = faulty_line([data], encoding)
        raise BadInputError(f"{path}:{line}: not UTF-8 text; save the file as UTF-8") from None


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Yield a file that takes the place of `path` only once it is whole and on disk."""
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
    """Write it as UTF-8, whole or not at all."""
    with replacing(path) as file:
        file.write(text.encode(errors="backslashreplace"))


def unused_name(pattern: str) -> str:
    """Return the first name that no file has. For "a{}" they are "a", "a-2", "a-3" and so on."""
    names = (pattern.format(f"-{n}" if n > 1 else "") for n in count(1))
    return next(name for name in names if not os.path.lexists(name))
