"""The kinds of ledger entry, and how each reads. A field at its default is not stored."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from requal_tui import text
from requal_tui.config import CANDIDATE
from requal_tui.doubts import DOUBT
from requal_tui.gate import DISTINCT, HOLDOUT, UNCOVERED, Verdict

Positive = Annotated[int, Meta(ge=1)]
READING = 3
"""Raised when a release reads or scores the same files differently. Each format has had its own."""


class PackedItems(Struct):
    """A `Snapshot`, as it is stored."""

    count: Positive
    fields: list[str]
    key: str
    labels: str
    results: str
    source: str = ""


class PackedColumn(Struct):
    present: str
    digest: str


class PackedRequests(Struct, omit_defaults=True):
    """A `Filled`, as it is stored."""

    items: Positive
    requests: str
    repeats: str
    columns: dict[str, PackedColumn]
    keys: str = ""
    """Only for an unpaired run, whose items are its own."""


class Marks(Struct):
    """A requirement to each item's result on it, packed."""

    incumbent: dict[str, str]


class BothMarks(Marks):
    candidate: dict[str, str]


class Round(Struct, frozen=True):
    """Where a look's error came from."""

    number: Positive
    shared_by: Annotated[tuple[str, ...], Meta(min_length=1)]
    """A name in [runs] for each candidate that has a share in it."""
    level: Annotated[float, Meta(gt=0, le=0.5)]
    """One-sided, for this candidate."""


class PinnedLabels(Struct, frozen=True):
    """People's labels, as far as a verdict used them."""

    draw: int
    digests: tuple[str, ...]


class PinnedTable(Struct, frozen=True):
    """A table of labels that a verdict used."""

    location: str
    digest: str
    random: bool


class Entry(Struct, kw_only=True, omit_defaults=True, tag_field="kind"):
    """`format`, `time` and `digest` are set as the entry is appended."""

    format: int = 0
    time: str = ""
    digest: str = ""
    signer: str | None = None
    reason: str | None = None
    changes: tuple[str, ...] = ()
    items: PackedItems | None = None
    reading: Positive = 1
    verdict_before: Verdict | None = None
    """For an amendment or merge: the last verdict before it. Formats 1 and 2 do not store it."""

    @property
    def kind(self) -> str:
        return str(self.__struct_config__.tag)

    @property
    def read_by_earlier_release(self) -> bool:
        """Whether the digests and marks come from a reading that has since been corrected."""
        return self.reading < READING

    @property
    def when(self) -> str:
        return self.time[:16].replace("T", " ") + " UTC"

    @property
    def byline(self) -> str:
        """Who signed it, when and why, to follow what was signed."""
        signer = f" by {self.signer}" if self.signer else ""
        reason = f': "{self.reason}"' if self.reason else ""
        return f"{signer}, {self.when}{reason}"

    @property
    def summary(self) -> str:
        return _summary(self)

    def __str__(self) -> str:
        return self.summary + self.byline


class Seen(Entry, tag="seen"):
    """The study was saved from a comparison whose results were on screen."""


class Seal(Entry):
    """What a freeze and an amendment both pin."""

    settings: dict[str, Any]
    incumbent_model: str | None
    marks: Marks

    def __post_init__(self) -> None:
        msgspec.convert(self.settings.get("slices"), _Slices)


class _Slices(Struct):
    by: list[str]


class Freeze(Seal, tag="freeze"):
    circumstance: str
    candidates: tuple[str, ...] = ()
    """The names that [runs] declared. They share the first round."""


class Amendment(Seal, tag="amend"):
    candidate_in_place: bool
    relabelled: tuple[str, ...] = ()
    """The candidates whose changed labels it signs for."""


class Judged(Entry, tag="judged"):
    candidate: str
    model: str | None
    look: Positive
    verdict: Verdict
    criteria: dict[str, str]
    seal: str
    location: str
    results: str
    answers: str
    files: str
    marks: BothMarks
    filled: PackedRequests | None = None
    completes: bool = False
    reread: bool = False
    round: Round | None = None
    """Format 1 has none."""
    labels: PinnedLabels | None = None
    """Only under [review]."""
    table: PinnedTable | None = None
    accepted: tuple[str, ...] = ()
    """The open criteria that someone had signed for."""

    @property
    def place(self) -> tuple[str, str]:
        return self.candidate, self.location

    @property
    def failed(self) -> list[str]:
        return [name for name, verdict in self.criteria.items() if verdict == Verdict.FAIL]


class Merge(Entry, tag="merge"):
    slices: Annotated[list[str], Meta(min_length=2)]


class Accepted(Entry, tag="accept"):
    criterion: str
    limit: float | None
    suspect: bool
    candidate: str
    scored: str
    words: str = ""
    """The criterion as its signer read it, which formats 1 and 2 do not have."""
    causes: str = ""
    """For a doubt, likewise: what was in doubt."""
    drops: str = ""
    """The drops that people's labels showed when it was signed."""


class Reveal(Entry, tag="reveal"):
    """The holdout's items may be listed from here on."""


class Staged(Entry, tag="stage"):
    """Some slices of one axis move to a candidate."""

    axis: str
    slices: Annotated[list[str], Meta(min_length=1)]
    """As `Slice.qualified` names them."""
    candidate: str
    model: str | None
    location: str
    results: str
    level: Annotated[float, Meta(gt=0, le=0.5)]
    unproved: list[str]
    """The criteria that the signature stands in for."""


class Started(Entry, tag="start"):
    """`requal run` is about to make its first call for new results."""

    candidate: str
    model: str | None


class Begun(Entry, tag="begun"):
    """A run's first answer came. That spends the look, whether or not the run is ever judged."""

    candidate: str
    model: str | None
    look: Positive
    round: Round
    start: str
    """A random name, which each of the run's rows has too."""


class Paused(Entry, tag="pause"):
    """A run ended with rows that are not judged, which may not be taken out and run again."""

    candidate: str
    rows: Positive


KINDS = (
    Seen
    | Freeze
    | Amendment
    | Judged
    | Merge
    | Accepted
    | Reveal
    | Staged
    | Started
    | Begun
    | Paused
)


def decode_entry(stored: Mapping[str, Any], earlier: Sequence[Entry]) -> Entry:
    """Return the entry. Raises ValueError if requal cannot have written it after `earlier`."""
    try:
        entry: Entry = msgspec.convert(stored, KINDS)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise ValueError(f"a malformed entry ({error})") from None
    frozen = any(isinstance(other, Freeze) for other in earlier)
    if not isinstance(entry, Seen) and frozen == isinstance(entry, Freeze):
        raise ValueError("a second freeze" if frozen else "an entry before the freeze")
    if isinstance(entry, Freeze) and entry.items is None:
        raise ValueError("a freeze with no items")
    if not entry.time:
        raise ValueError("an entry with no time")
    if isinstance(entry, Amendment | Merge) and not entry.verdict_before:
        verdicts = (other.verdict for other in reversed(earlier) if isinstance(other, Judged))
        entry.verdict_before = next(verdicts, None)
    return entry


def manner_of(criterion: str, *, suspect: bool) -> str:
    """Return what accepting an open criterion sets aside, as in "without evidence"."""
    if suspect or criterion.partition(".")[0] == UNCOVERED:
        return "despite signs of harm"
    if criterion.startswith(DOUBT) or criterion in (DISTINCT, HOLDOUT):
        return "despite a doubt that blocks a pass"
    return "without evidence"


def _summary(entry: Entry) -> str:
    seen = entry.verdict_before
    timing = "after results were seen" if seen else "before any result was judged"
    match entry:
        case Seen():
            return "saved from a comparison whose results were on screen"
        case Freeze():
            return entry.circumstance
        case Judged():
            look = f"look {entry.look}{', with gaps filled' if entry.completes else ''}"
            if (held := entry.round) and (held.number, len(held.shared_by)) != (entry.look, 1):
                shared = f", shared by {len(held.shared_by)}" if len(held.shared_by) > 1 else ""
                look += f" (round {held.number}{shared})"
            if entry.labels:
                look += f", on {text.counted(len(entry.labels.digests), 'label')}"
            signed = " on a signature" if entry.accepted and entry.verdict is Verdict.PASS else ""
            return f"{_whose(entry)} judged {entry.verdict.upper()}{signed}, {look}"
        case Amendment():
            present = not seen and entry.candidate_in_place
            return f"amended {timing}" + (", with the candidate's file in place" if present else "")
        case Merge():
            return f"{text.listed(entry.slices)} merged {timing}"
        case Accepted():
            name = f"“{entry.words}”" if entry.words else entry.criterion
            whose = "" if entry.candidate == CANDIDATE else f" for {entry.candidate}"
            return f"{name} accepted{whose} {manner_of(entry.criterion, suspect=entry.suspect)}"
        case Started():
            return f"requal started to run {entry.candidate}"
        case Begun():
            return f"{_whose(entry)} gave its first answer, which spent look {entry.look}"
        case Paused():
            return f"the run of {entry.candidate} was left at {text.counted(entry.rows, 'row')}"
        case Staged():
            lack = f", without evidence on {text.listed(entry.unproved)}" if entry.unproved else ""
            return f"{text.listed(entry.slices)} moved to {entry.model or entry.candidate}{lack}"
    return "holdout revealed"


def _whose(entry: Judged | Begun) -> str:
    return f"{entry.candidate} ({entry.model})" if entry.model else entry.candidate
