"""A harness's records decoded straight into structs, which is many times faster than `Node`.

As with `Node`, a null reads as nothing, and a value of another type is an error with its path.
"""

import json
import re
from typing import Any, Generic, TypeVar

import msgspec

from requal_tui.errors import BadInputError
from requal_tui.runs.containers.source import parse_json
from requal_tui.runs.sources.common.node import NOT_STRICT_JSON, wrong_type

T = TypeVar("T")
COMPLAINT = re.compile(r"Expected `(?P<kind>[^`]*)`, got `\w+`(?: - at `\$\.?(?P<path>.*)`)?")
WANTED = {"object": "an object", "array": "a list", "float": "a number", "str": "text"}


class Decoder(Generic[T]):
    """For a struct whose fields all have defaults. Keys that it does not name are skipped."""

    def __init__(self, kind: type[T]) -> None:
        self._kind, self._decode = kind, msgspec.json.Decoder(kind).decode

    def read(self, record: Any, name: str, line: int | None = None, path: str = "") -> T:
        """`record` is JSON as bytes, or parsed. The rest says where it is, for an error."""
        if isinstance(record, bytes | msgspec.Raw):
            try:
                return self._decode(record)
            except NOT_STRICT_JSON:
                record = parse_json(bytes(record), name, line or 1)
        while True:
            try:
                return msgspec.convert(record, self._kind)
            except UnicodeEncodeError:  # half an emoji, where no text belongs
                record = json.loads(json.dumps(record, ensure_ascii=False).encode(errors="replace"))
            except msgspec.ValidationError as error:
                _drop_null(record, str(error), f"{name}:{line}" if line else name, path)


def _drop_null(record: Any, complaint: str, place: str, path: str) -> None:
    """Remove the value that msgspec complains of if it is null, and else raise."""
    if not (found := COMPLAINT.fullmatch(complaint)):
        raise BadInputError(f"{place}: {complaint}; the file is damaged or edited")
    steps = [int(s) if s.isdigit() else s for s in re.findall(r"\w+", found["path"] or "")]
    holder, value = None, record
    for step in steps:
        holder, value = value, value[step]
    if value is not None or holder is None:
        where = ".".join(filter(None, (path, found["path"])))
        wanted = next((WANTED[kind] for kind in WANTED if kind in found["kind"]), found["kind"])
        raise wrong_type(place, where, value, wanted)
    del holder[steps[-1]]
