"""How requal writes JSON, which is declared as Structs. `make schema` publishes them.

`result` has a result's. Every other command's is beside its document.

A Struct's fields are the keys of an object, in order. Each is read from the attribute of the same
name on the engine's object, so a function here supplies only what has another name or is derived.
"""

import json
from types import SimpleNamespace
from typing import Annotated, Any, TypeVar

from msgspec import Meta, Struct, convert, to_builtins

FORMAT = 1
Json = dict[str, Any]
"""An object that `dumps` can write. Its values may be Structs."""
S = TypeVar("S", bound=Struct)

# As `float`, msgspec would refuse numpy's floats, and write a whole number as 3.0.
Float = Annotated[Any, Meta(extra_json_schema={"type": "number"})]
MaybeFloat = Annotated[Any, Meta(extra_json_schema={"type": ["number", "null"]})]
MaybeInt = int | None
MaybeStr = str | None
Strings = list[str]


class Parts(dict[str, str]):
    """A slice, as its value on each field. The whole set has none."""


class Name(str):
    """A criterion, a candidate or a trait, by its name."""


def converted(found: object, shape: Any) -> Any:
    """Return one of the engine's objects, or a sequence of them, as the declared type."""
    return convert(found, shape, from_attributes=True, dec_hook=_in_short)


def _in_short(shape: type, found: Any) -> Name | Parts:
    return Name(found.name) if shape is Name else Parts(found.parts)


def filled(shape: type[S], /, *sources: object, **given: object) -> S:
    """Return the Struct, with each field as given or else from the first source that has it.

    A source that is None, and so comes last, makes the remaining fields null.
    Raise ValidationError if a field is found nowhere, or has another type.
    """
    for source in sources:
        for name in shape.__struct_fields__:
            if name not in given and (source is None or hasattr(source, name)):
                given[name] = getattr(source, name, None)
    found: S = converted(SimpleNamespace(**given), shape)
    return found


def document(shape: type[Struct], /, *sources: object, **given: object) -> Json:
    """Return what `filled` does, as plain dicts and lists."""
    found: Json = plain(filled(shape, *sources, **given))
    return found


def plain(value: object) -> Any:
    """Return it as dicts, lists and Python's own numbers."""
    return to_builtins(value, enc_hook=lambda v: str(v) if isinstance(v, Name) else float(v))


def dumps(document: Json) -> str:
    """Return one line of ASCII. Raise ValueError rather than write NaN, which is not JSON."""
    return json.dumps(
        {"format": FORMAT, **document}, allow_nan=False, check_circular=False, default=plain
    )
