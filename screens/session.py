"""What the user asks to open, what they may be asked in turn, what is open and what is chosen.

A reload makes a new `Session`, and a moved cursor a new `Selection`. The engine's types are
imported for annotations only, so that the first frame does not wait for polars.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from requal_tui.errors import Hint
from requal_tui.frozen import Frozen, replace

if TYPE_CHECKING:
    from requal_tui.candidates.lineup import Lineup
    from requal_tui.comparison import Baseline, Positions, Slice
    from requal_tui.config import ReviewOptions, Settings
    from requal_tui.gate import Ruling
    from requal_tui.ledger.history import History
    from requal_tui.report.outline import Outline
    from requal_tui.result import Result
    from requal_tui.study.study import FurtherLook, Study


class Request(Frozen):
    target: Path | Settings
    """A study's folder, or two runs."""
    trust: bool = False
    candidate: str | None = None
    demo: bool = False
    review: ReviewOptions | None = None
    labels: Path | None = None
    """People's labels on two runs, unless a review has its own."""
    random_labels: bool = False
    opened: str | None = None
    """Which of several candidates the other screens show."""
    creates: bool = False
    """Two runs are made a study first, with the options below, and no candidate is opened."""
    folder: str = ""
    holdout: float | None = None
    suggest: bool = False
    strict: bool = True
    results_seen: bool = False

    @property
    def settings(self) -> Settings:
        assert not isinstance(self.target, Path)
        return self.target


class Way(Frozen):
    label: str
    about: str = ""
    change: Callable[[Request], Request] = replace
    aside: str = ""
    hint: Hint = Hint(())
    act: Callable[[], object] | None = None
    """What is done in place of opening the runs again."""


class Question(Frozen):
    settings: Settings
    why: str
    answers: Sequence[Way] = ()
    row: str = ""
    """The option that may settle it."""


class Session(Frozen, eq=False):
    baseline: Baseline
    """With a result, this is `result.comparison.baseline`."""
    study: Study | None = None
    """None for two runs with no gate. Its methods read files: call them in a job."""
    history: History | None = None
    """The ledger as it was loaded; None without a study."""
    candidate: str | None = None
    """The name or file that was asked for; None is the study's default."""
    demo: bool = False
    """A scratch copy of a sample, so a screen may tell a newcomer which key comes next."""
    result: Result | None = None
    """None while the candidate is sealed, or when `problem` kept it from being judged."""
    problem: str = ""
    """Why a frozen study has no result: a refusal, or a bad or missing file."""
    further_look: FurtherLook | None = None
    """The look that the results would spend, where that is the `problem`."""
    question: Question | None = None
    """What to ask, where another way of reading may mend the `problem` or find the outputs."""
    lineup: Lineup | None = None
    """Every candidate, where there are several. `result` is the one that is open."""
    review: ReviewOptions | None = None
    """What `requal review` was asked for, or where the Review screen has saved labels."""
    whole_outline: Outline | None = None
    """The outline of the result or, where there are several candidates, of them all."""
    axes_to_stage: Sequence[str] = ()

    @property
    def outline(self) -> Outline | None:
        """The outline of the result that is open."""
        whole = self.whole_outline
        return whole.candidates.get(self.candidate or "", whole) if whole else None

    def opening(self, name: str | None) -> Session:
        """Return it with the candidate of that name open, or else the lineup's first."""
        if not self.lineup:
            return self
        chosen = max(self.lineup.ranked, key=lambda each: each.name == name)
        return replace(
            self, baseline=chosen.comparison.baseline, result=chosen.result, candidate=chosen.name
        )

    def starting_selection(self, earlier: Selection | None) -> Selection:
        """Return what was chosen before a reload, if it is still there; else the worst slice."""
        from requal_tui.comparison import WHOLE, Row

        if not self.is_scored:
            return Selection(WHOLE, "")
        if earlier and earlier.slice in self.slices and earlier.requirement in self.requirements:
            piece = self.slices[self.slices.index(earlier.slice)]
            return Selection(piece, earlier.requirement)
        name, outline = self.requirements[0], self.outline
        rows = (entry.row for entry in (*outline.blockers, *outline.allowed)) if outline else ()
        slices = (row.slice for row in rows if isinstance(row, Row) and row.requirement == name)
        return Selection(next(slices, WHOLE), name)

    @property
    def settings(self) -> Settings:
        return self.baseline.settings

    @cached_property
    def undecided(self) -> list[Ruling]:
        """The rulings that hold the gate open, the gravest first."""
        barring = self.result.barring if self.result else ()
        return [ruling for ruling in barring if ruling.holds_open]

    @property
    def models(self) -> tuple[str, str]:
        """Names for the two runs that are open: their models, or else their files."""
        assert self.result
        models, runs = self.result.comparison.models, self.settings.runs
        old, new = (Path(runs.get(name, name)).name for name in models)
        return (old, new) if models[0] in runs and old != new else models

    @property
    def is_scored(self) -> bool:
        return bool(self.baseline.rubric.scores)

    @property
    def requirements(self) -> Sequence[str]:
        return self.baseline.rubric.names

    @property
    def slices(self) -> Sequence[Slice]:
        """The whole set, and then each slice."""
        return self.baseline.slicing.slices

    @property
    def other_candidates(self) -> list[str]:
        """The names of a frozen study's candidates that are not open."""
        shown = self.result.comparison.name if self.result else None
        return [name for name in self.settings.candidates if self.frozen and name != shown]

    @property
    def frozen(self) -> bool:
        return self.history is not None and self.history.frozen


class ItemSet(Frozen, eq=False):
    """Items that are no declared slice: a lead of the finder, or a gap."""

    label: str
    items: Positions
    """Positions in `baseline.items`. Whoever lists them leaves out the hidden ones."""


class Selection(Frozen):
    slice: Slice
    """One of the session's `slices`; the whole set when `items` is given."""
    requirement: str
    metric: str | None = None
    """An `OperationalRow.metric`: list the slice's slowest, dearest or newly refused items."""
    items: ItemSet | None = None
    """List these items in place of a slice's."""
    criterion: str | None = None
    """The name of the limit that is chosen, for the Planner to open on and for signing."""
