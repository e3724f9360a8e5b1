"""One file: its bytes unpacked, its text decoded, its JSON parsed."""

import io
import json
import math
import re
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property, partial
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from requal_tui.doubts import Doubt, resolved
from requal_tui.errors import BadInputError, EncodingError, typed
from requal_tui.files import UTF8, faulty_line, os_errors, require_regular
from requal_tui.literals import loads
from requal_tui.runs import limits

if TYPE_CHECKING:
    from requal_tui.runs.containers.archives import ZipFile

HEAD_BYTES = 1 << 16
FENCED = "remove the Markdown fence around the records"


def parse_json(text: str | bytes, name: str, line: int = 1) -> Any:
    """Return the JSON value in `text`, which starts on `line` of the file called `name`.

    Raises BadInputError with the line and the cause of a fault.
    """
    try:
        return loads(text)
    except json.JSONDecodeError as error:
        within = min(error.lineno - 1, error.doc.rstrip().count("\n"))
        raise BadInputError(f"{name}:{line + within}: {_json_fault(error)}") from error
    except RecursionError:
        raise limits.too_deep(f"{name}:{line}") from None
    except ValueError as error:  # a number of thousands of digits, or bytes that are not text
        raise BadInputError(f"{name}:{line}: not readable as JSON") from error


def _json_fault(error: json.JSONDecodeError) -> str:
    """Return the fault in words, with the remedy if it is a slip that people often make."""
    text, at = error.doc, error.pos
    if error.msg.startswith("Unterminated") or not text[at:].strip():
        return "the JSON stops short; the file is truncated or still being written"
    cause = f"not valid JSON at column {error.colno}: {error.msg.removesuffix(' at').lower()}"
    if text.startswith("```", at):
        return f"{cause}; {FENCED}"
    if text.startswith(("#", "//", "/*"), at):
        return f"{cause}; JSON has no comments"
    if re.search(r",\s*[]}]$", text[: at + 1]):
        return f"{cause}; remove the comma before the bracket"
    return cause


class Source:
    """A file that is opened only when something of it is asked for.

    Whatever reads it raises BadInputError for a file that is missing, damaged or past a limit.
    """

    sheet: str | None = None
    """The one sheet that is wanted, in a workbook."""
    model: str | None = None
    """The one model that is wanted, in a tool's file."""
    _most_bytes = math.inf
    """What the file may unpack to. It is set when a packed file is opened."""

    def __init__(self, path: Path, name: str = "", encoding: str | None = None) -> None:
        self.path, self.name, self._named_encoding = path, name or str(path), encoding

    @property
    def plain_name(self) -> Path:
        """The file's name without .gz or .zst."""
        return Path(re.sub(r"(?i)\.(gz|zstd?)$", "", self.path.name))

    @property
    def stem_path(self) -> Path:
        """The file's absolute path, without its endings."""
        return self.path.absolute().parent / self.plain_name.stem

    @contextmanager
    def open(self) -> Iterator[Any]:
        """Give a reader of the file's bytes, unpacked."""
        with os_errors(self.name):
            require_regular(self.path, self.name)
            with self.path.open("rb") as file:
                if file.peek().startswith((b"\x1f\x8b", b"\x28\xb5\x2f\xfd")):
                    from requal_tui.runs.containers.archives import unpacked, unpacking

                    self._most_bytes = limits.unpacked_limit(self.path)
                    with unpacking(self.name):
                        yield unpacked(file)
                else:
                    yield file

    def _pieces(self, size: int = limits.MIB) -> Iterator[bytes]:
        with self.open() as file:
            while piece := file.read(size):
                limits.check_unpacked(self.name, file.tell(), self._most_bytes)
                yield piece

    @cached_property
    def head(self) -> bytes:
        """The first `HEAD_BYTES`."""
        pieces = self._pieces(HEAD_BYTES)
        head = next(pieces, b"")
        # A small archive that unpacks too far is refused before any parsing.
        if self._most_bytes < limits.MAX_UNPACKED_BYTES / 4:
            deque(pieces, 0)
        return head

    @property
    def is_text(self) -> bool:
        """Whether it is neither a zip archive nor Parquet."""
        return not self.head.startswith((b"PK\x03\x04", b"PK\x05\x06", b"PAR1\x15"))

    @cached_property
    def encoding(self) -> str:
        """The encoding to read it in.

        --encoding applies only to a file that is not Unicode, so that one option serves a mix of
        both.
        """
        declared, named = json.detect_encoding(self.head), self._named_encoding
        if named and declared == UTF8 and self.is_text and faulty_line(self._pieces(), UTF8):
            return named
        return declared

    @property
    def doubts(self) -> list[Doubt]:
        """A note if --encoding was applied."""
        if self._named_encoding and not self.encoding.lower().startswith("utf"):
            return [resolved("encoding", f"read as {self.encoding}", at=self.name)]
        return []

    @contextmanager
    def _open_text(self) -> Iterator[Any]:
        """Give a reader of the file's text. Raises EncodingError, with the line, at a bad byte."""
        if self.encoding == UTF8 and re.match(rb"[^\n]{0,1023}\0", self.head):
            raise BadInputError(
                f"{self.name}: not a text file; save it as CSV, JSONL, JSON, Parquet or .xlsx"
            )
        try:
            with self.open() as file:
                text: Any = io.TextIOWrapper(file, self.encoding)
                text._CHUNK_SIZE = HEAD_BYTES  # lines come twice as fast as with the usual 8 KiB
                yield text
        except UnicodeError:
            line = faulty_line(self._pieces(), self.encoding)
            shown = self.encoding.removesuffix("-sig").replace("utf", "UTF")
            raise EncodingError(
                f"{self.name}:{line}: not {shown} text; if the file is UTF-8, mend that line; "
                "otherwise name its encoding"
                + typed(
                    " with --encoding, such as cp1252, gbk or shift_jis (in requal.toml, encoding "
                    "under [reading])",
                    ", such as cp1252, gbk or shift_jis",
                )
            ) from None

    def blocks(self, size: int = HEAD_BYTES, most_lines: int = limits.MIB) -> Iterator[list[str]]:
        """Yield the lines, about `size` characters at a time. Each ends in a feed, but the last."""
        count, characters = self.head.count(b"\n"), len(self.head) or 1
        with self._open_text() as text:
            lines = iter(partial(text.readline, limits.MAX_RECORD_BYTES + 1), "")
            # The lines so far show how many more will fit.
            while block := list(islice(lines, min(most_lines, 1 + size * count // characters))):
                count, characters = len(block), sum(map(len, block))
                limits.check_unpacked(self.name, text.buffer.tell(), self._most_bytes)
                if characters > limits.MAX_RECORD_BYTES < max(map(len, block)):
                    raise limits.too_long(self.name)
                yield block

    def lines(self) -> Iterator[tuple[int, str]]:
        """Yield each line that is not blank, with its number."""
        lines = enumerate(chain.from_iterable(self.blocks()), 1)
        return ((number, line) for number, line in lines if not line.isspace())

    @cached_property
    def opening(self) -> bytes:
        """The first character that is not white space."""
        return self.head.lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n")[:1]

    @cached_property
    def first_record(self) -> dict[str, Any] | None:
        """The first line, if it is a whole JSON object."""
        record = None
        if self.opening == b"{":
            with suppress(BadInputError):
                record = parse_json(
                    next(filter(str.strip, chain.from_iterable(self.blocks(0))), ""), self.name
                )
        return record

    @cached_property
    def is_json_lines(self) -> bool:
        """Whether the first line is a JSON object, and more lines follow it."""
        return self.first_record is not None and any(islice(self.lines(), 1, 2))

    @cached_property
    def json_document(self) -> Any:
        """The whole file as one JSON value; None if it is not one."""
        if self.opening not in (b"{", b"[") or self.is_json_lines:
            return None
        if self.first_record is not None:
            return self.first_record
        text = self.text()
        with suppress(BadInputError):
            return parse_json(text, self.name)

    def text(self) -> bytes:
        """Return all of the text, as UTF-8."""
        data = io.BytesIO()
        with self._open_text() as text:
            while data.write(text.read(HEAD_BYTES).encode()):
                limits.check_unpacked(self.name, text.buffer.tell(), self._most_bytes)
                if max(data.tell(), self.path.stat().st_size) > limits.MAX_DOCUMENT_BYTES:
                    raise BadInputError(
                        f"{self.name}: larger than {limits.size(limits.MAX_DOCUMENT_BYTES)}, the "
                        "limit for one JSON document; save it as JSON Lines"
                    )
        return data.getvalue()

    def zip(self, most_bytes: int = limits.MAX_UNPACKED_BYTES) -> "ZipFile | None":
        """Return the file as a zip archive, if it is one. Read its members inside `unpacking`."""
        if not self.head.startswith(b"PK\x03\x04"):
            return None
        from requal_tui.runs.containers.archives import ZipFile, unpacking

        with unpacking(self.name, NotImplementedError, ValueError):
            archive = ZipFile(self.seekable())
        size = sum(member.file_size for member in archive.infolist())
        limits.check_unpacked(self.name, size, min(most_bytes, limits.unpacked_limit(self.path)))
        return archive

    def seekable(self) -> Path | io.BytesIO:
        """Return the unpacked bytes, for formats that are read from their end."""
        return self.data() if self.head and self._most_bytes < math.inf else self.path

    def data(self) -> io.BytesIO:
        """Return the unpacked bytes, held in memory."""
        return io.BytesIO(b"".join(self._pieces()))
