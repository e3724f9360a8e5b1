"""A gate being edited: what is on disk, what is not yet, and how to take an edit back."""

from functools import lru_cache

from requal_tui.config import Edits, Gate
from requal_tui.errors import RefusedError
from requal_tui.planning.forecast.forecast import Forecaster
from requal_tui.planning.forecast.proposals import AGGREGATE, next_drop, tolerating
from requal_tui.planning.limits import Editor, changes_in_words
from requal_tui.study.answering import unjudged

from ..session import Session


@lru_cache(maxsize=1)
def forecaster_of(session: Session) -> Forecaster:
    """Return the forecaster that Gate and Planner share. With a result, this reads files."""
    if session.study and session.result:
        return Forecaster(session.study.baseline(), session.result.comparison)
    return Forecaster(session.baseline)


class Draft:
    def __init__(self, session: Session) -> None:
        """This reads the study's files, so call it in a job."""
        assert session.study
        self.study, self.forecaster = session.study, forecaster_of(session)
        self.saved = self.study.gate()
        self.in_files = self.study.changes() if session.problem else []
        """How the files differ from a frozen gate."""
        self.unjudged = unjudged(session.baseline)
        """The fields that seem to be grades or measures. They can have no limit until read."""
        self.pending: Edits = {}
        """Edits on their way to the file or, in an amendment, waiting for a signature."""
        self.undo: list[Edits] = []
        self._is_sliding = False
        """Whether the last edit was a slide. The next replaces it, so sliding back undoes it."""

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
            self.pending, self._is_sliding = {**self.pending, **edits}, False

    def take_back(self) -> None:
        self.pending, self._is_sliding = {**self.pending, **self.undo.pop()}, False

    def slide(self, step: int) -> None:
        drop = next_drop(self.drop, step)
        if self._is_sliding:
            self.take_back()
        before = self.gate
        self.edit(tolerating(self.forecaster, before, drop))
        self._is_sliding = self.gate != before

    def save(self) -> Gate:
        """Write the pending edits, and return the gate as it then is. Call it in a job."""
        self.study.edit_gate(self.pending)
        return self.study.gate()

    def require_as_shown(self) -> None:
        """Raise RefusedError if the file has changed: nobody signs limits they have not seen."""
        if self.study.gate().values != self.saved.values:
            raise RefusedError(
                f"{self.saved.source} has changed since it was shown here; "
                "press Esc, then Ctrl+R to read it again"
            )
