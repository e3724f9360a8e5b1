"""requal.notes: a reviewer's tags on items and failure groups. Nothing that scores reads it."""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from threading import Lock

import msgspec
import polars as pl

from requal_tui import text
from requal_tui.comparison import Comparison, ids_are_labels
from requal_tui.config import LOCK_FILE, NOTES_FILE
from requal_tui.errors import BadInputError
from requal_tui.files import os_errors, read_text, write_text
from requal_tui.frozen import Frozen
from requal_tui.ledger.chain import LOCK_WAIT_SECONDS, digest
from requal_tui.result import Result

FORMAT = 1
LONGEST_TAG = 500


class OnItem(Frozen, order=True):
    id: str
    candidate_only: bool = False
    """Unpaired runs may use one id for two different items."""

    @classmethod
    def at(cls, comparison: Comparison, item: int) -> "OnItem":
        """Return the subject for the item at this position."""
        return cls(comparison.baseline.ids[item], not comparison.in_old[item])

    def __str__(self) -> str:
        return self.id


@dataclass(frozen=True, slots=True, order=True)
class OnGroup:
    """A group of failures, by a digest of its signature.

    The signature itself may quote an output, and the file gets committed.
    """

    requirement: str
    group: str
    """The digest."""
    kind: str = field(compare=False)
    """The public signature."""

    @classmethod
    def of(cls, requirement: str, signature: str, kind: str) -> "OnGroup":
        return cls(requirement, digest(signature)[:16], kind)

    def __str__(self) -> str:
        return f"{self.requirement}: {self.kind}"


Subject = OnItem | OnGroup


class Note(Frozen):
    tag: str
    time: str


Notes = dict[Subject, Note]


class Notebook:
    """The notes of a study's folder; with no folder, they last as long as this object."""

    def __init__(self, folder: Path | None = None) -> None:
        self.folder = folder
        self.notes: Notes = {}
        self._turn = Lock()

    def read(self) -> None:
        """Read the study's file again. Raises BadInputError for a line that is no note."""
        with self._turn:
            if self.folder:
                self.notes = _read(self.folder)

    def tag_on(self, subject: Subject) -> str | None:
        """Return the subject's tag, if it has one."""
        note = self.notes.get(subject)
        return note.tag if note else None

    def put(self, subject: Subject, tag: str) -> None:
        """Tag an item or a group. A blank tag removes its note."""
        tag = " ".join(tag.split())
        if len(tag) > LONGEST_TAG:
            raise BadInputError(f"a note has at most {LONGEST_TAG} characters; shorten it")
        changes = {subject: Note(tag, f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}")}
        with self._turn:
            folder = self.folder
            self.notes = _write(folder, changes) if folder else _tidied(self.notes | changes)

    def carry_into(self, folder: Path) -> None:
        """Add these notes to a study's."""
        if self.notes:
            _write(folder, self.notes)

    def item_tags(self, comparison: Comparison) -> pl.DataFrame:
        """Return `item` and `tag`, for each of the comparison's items that has a note."""
        notes = [
            (subject.id, not subject.candidate_only, note.tag)
            for subject, note in self.notes.items()
            if isinstance(subject, OnItem)
        ]
        tags = pl.DataFrame(notes, {"id": str, "in_old": bool, "tag": str}, orient="row")
        ids = comparison.baseline.items.select("id", in_old=comparison.in_old)
        return ids.with_row_index("item").join(tags, on=["id", "in_old"])["item", "tag"]


class TriageNote(Frozen):
    """A note as a report shows it."""

    subject: str
    on_item: bool
    """The subject is an item's id, not a kind of failure."""
    tag: str
    time: str


def triage_notes(result: Result) -> list[TriageNote]:
    """Return a study's notes, those on groups first, and none on an item that is held out."""
    notebook = Notebook(result.settings.folder if result.record else None)
    notebook.read()
    baseline, found = result.comparison.baseline, []
    hidden = {*baseline.ids.filter(baseline.hidden)}
    is_named = result.quotes or ids_are_labels(result.comparison)
    for subject, note in notebook.notes.items():
        name, on_item = str(subject), isinstance(subject, OnItem)
        if not (on_item and name in hidden):
            shown = "an item" if on_item and not is_named else name
            found.append(TriageNote(shown, on_item, note.tag, note.time))
    return found


def _tidied(notes: Notes) -> Notes:
    """Return the notes without the blank ones, in the file's order, which has groups first."""
    subjects = sorted(notes, key=lambda subject: (isinstance(subject, OnItem), subject))
    return {subject: notes[subject] for subject in subjects if notes[subject].tag}


def _write(folder: Path, changes: Notes) -> Notes:
    """Store these changes, and return all the notes.

    The file is read again under the lock, so that another process's notes are kept.
    """
    from filelock import FileLock

    path = folder / NOTES_FILE
    with os_errors(path), FileLock(folder / LOCK_FILE, timeout=LOCK_WAIT_SECONDS):
        notes = _tidied(_read(folder) | changes)
        write_text(path, "".join(map(_line, notes, notes.values())))
    return notes


def _line(subject: Subject, note: Note) -> str:
    if isinstance(subject, OnItem):
        about = {"item": subject.id} | ({"run": "candidate"} if subject.candidate_only else {})
    else:
        about = asdict(subject)
    entry = {"format": FORMAT, **about, "tag": note.tag, "time": note.time}
    return json.dumps(entry, ensure_ascii=False) + "\n"


def _read(folder: Path) -> Notes:
    path = folder / NOTES_FILE
    lines = read_text(path).split("\n") if path.exists() else []
    notes = (_note(line, f"{path}:{n}") for n, line in enumerate(lines, 1) if line.strip())
    return _tidied(dict(notes))


def _note(line: str, place: str) -> tuple[Subject, Note]:
    with suppress(ValueError, RecursionError, msgspec.ValidationError):
        match entry := json.loads(line):
            case {"format": int(version)} if version != FORMAT:
                raise BadInputError(f"{place}: written in notes format {version}; upgrade requal")
            case {"item": str(item)}:
                return OnItem(item, entry.get("run") == "candidate"), msgspec.convert(entry, Note)
        return msgspec.convert(entry, OnGroup), msgspec.convert(entry, Note)
    raise BadInputError(f'{place}: "{text.one_line(line, 30)}" is not a note; mend or remove it')
