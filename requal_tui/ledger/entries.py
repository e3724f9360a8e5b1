"""What each kind of ledger entry holds. Sound digests do not show that requal wrote it."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, NotRequired, TypedDict

import msgspec

Count = Annotated[int, msgspec.Meta(ge=1)]
Names = Annotated[list[str], msgspec.Meta(min_length=2)]


class _Slices(TypedDict):
    by: list[str]


class _Settings(TypedDict):
    slices: _Slices


class _Items(TypedDict):
    count: Count
    fields: list[str]
    key: str
    labels: str
    results: str


class _Marks(TypedDict):
    incumbent: dict[str, str]


class _BothMarks(_Marks):
    candidate: dict[str, str]


class _Entry(TypedDict):
    time: str
    signer: NotRequired[str]
    reason: NotRequired[str]
    changes: NotRequired[list[str]]
    items: NotRequired[_Items]
    reading: NotRequired[Count]


class _Column(TypedDict):
    present: str
    digest: str


class _Filled(TypedDict):
    items: Count
    requests: str
    repeats: str
    columns: dict[str, _Column]


class _Seal(_Entry):
    settings: _Settings
    incumbent_model: str | None
    marks: _Marks


class _Freeze(_Seal):
    circumstance: str


class _Amendment(_Seal):
    candidate_in_place: bool


class _Judged(_Entry):
    candidate: str
    model: str | None
    look: Count
    verdict: Literal["pass", "fail", "inconclusive"]
    criteria: dict[str, str]
    seal: str
    location: str
    results: str
    answers: str
    files: str
    marks: _BothMarks
    filled: NotRequired[_Filled]
    completes: NotRequired[bool]
    reread: NotRequired[bool]


class _Merge(_Entry):
    slices: Names


class _Acceptance(_Entry):
    criterion: str
    limit: float | None
    suspect: bool
    candidate: str
    scored: str


SHAPES: dict[str, type] = {
    "seen": _Entry,
    "freeze": _Freeze,
    "judged": _Judged,
    "amend": _Amendment,
    "merge": _Merge,
    "accept": _Acceptance,
    "reveal": _Entry,
}


def fault_in(entry: Mapping[str, Any], earlier: Sequence[Mapping[str, Any]]) -> str | None:
    """Why requal cannot have written this entry here; None if it can have."""
    kind = str(entry.get("kind"))
    if kind not in SHAPES:
        return "an unknown kind of entry"
    frozen = any(other["kind"] == "freeze" for other in earlier)
    if kind != "seen" and frozen == (kind == "freeze"):
        return "a second freeze" if frozen else "an entry before the freeze"
    if kind == "freeze" and "items" not in entry:
        return "a freeze with no items"
    try:
        msgspec.convert(entry, SHAPES[kind])
    except (msgspec.ValidationError, UnicodeError) as error:
        return f"a malformed entry ({error})"
    return None
