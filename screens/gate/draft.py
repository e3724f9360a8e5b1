"""A gate being edited: what is on disk, what is not yet, and how to take an edit back."""

from dataclasses import dataclass, field
from functools import lru_cache
from typing import Self

from requal_tui.config import Edits, Gate
from requal_tui.errors import RefusedError
from requal_tui.planning.forecast.forecast import Forecaster
from requal_tui.planning.forecast.proposals import AGGREGATE, next_drop, tolerating
from requal_tui.planning.limits import Editor, changes_in_words
from requal_tui.study.answering import unjudged
from requal_tui.study.study import Study

from ..session import Session


@lru_cache(maxsize=1)
def forecaster_of(session: Session) -> Forecaster:
    """The Gate and the Planner share it. With a result, this reads files."""
    if session.study and session.result:
        return Forecaster(session.study.baseline(), session.result.comparison)
    return Forecaster(session.baseline)


@dataclass
class Draft:
    study: Study
    forecaster: Forecaster
    saved: Gate
    in_files: list[str]
    """How the files differ from a frozen gate."""
    unjudged: list[str]
    """The fields that seem to be grades or measures, and can have no limit until they are read."""
    pending: Edits = field(default_factory=dict)
    """Edits on their way to the file or, in an amendment, waiting for a signature."""
    undo: list[Edits] = field(default_factory=list)
    _slid_from: Gate | None = None
    """The gate before a run of slides, which is one edit: sliding back restores it."""

    @classmethod
    def of(cls, session: Session) -> Self:
        """This reads files."""
        study = session.study
        assert study
        changes = study.changes() if session.problem else []
        return cls(study, forecaster_of(session), study.gate(), changes, unjudged(session.baseline))

    @property
    def gate(self) -> Gate:
        values = {**self.saved.values, **self.pending}
        return Gate({k: v for k, v in values.items() if v is not None}, self.saved.source)

    @property
    def drop(self) -> float | None:
        """The drop that the user can live with."""
        return self.gate.values.get(AGGREGATE)

    @property
    def editor(self) -> Editor:
        return Editor(self.gate, self.forecaster.baseline)

    @property
    def changed(self) -> Edits:
        return {k: value for k, value in self.pending.items() if value != self.saved.values.get(k)}

    @property
    def changes(self) -> list[str]:
        """A sentence for each limit or setting that the pending edits change."""
        baseline = self.forecaster.baseline
        return changes_in_words(self.saved, self.gate, baseline) if self.changed else []

    def edit(self, edits: Edits) -> None:
        values = self.gate.values
        if any(value != values.get(keys) for keys, value in edits.items()):
            self.undo.append({keys: values.get(keys) for keys in edits})
            self.pending, self._slid_from = {**self.pending, **edits}, None

    def take_back(self) -> None:
        self.pending, self._slid_from = {**self.pending, **self.undo.pop()}, None

    def slide(self, step: int) -> None:
        drop = next_drop(self.drop, step)
        if self._slid_from:
            self.take_back()
        before = self.gate
        self.edit(tolerating(self.forecaster, before, drop))
        self._slid_from = before if self.gate != before else None

    def save(self) -> Gate:
        """A job: write the pending edits, and return the gate as it then is."""
        self.study.edit_gate(self.pending)
        return self.study.gate()

    def require_as_shown(self) -> None:
        """Nobody signs limits that they have not seen. This reads the file."""
        if self.study.gate().values != self.saved.values:
            raise RefusedError(
                f"{self.saved.source} has changed since it was shown here; "
                "press Esc, then Ctrl+R to read it again"
            )
