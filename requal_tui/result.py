"""The one result that screens, commands and reports all show."""

from dataclasses import dataclass
from functools import cached_property

from requal_tui.behaviour.changes import behaviour_of
from requal_tui.behaviour.results import Behaviour
from requal_tui.comparison.comparison import Comparison
from requal_tui.comparison.results import OVERALL, Row, Slice
from requal_tui.comparison.scores.requests import ERRORS, ERRORS_OR_TIMEOUTS
from requal_tui.config.gate_file import Looks
from requal_tui.config.settings import Settings
from requal_tui.errors import Exit
from requal_tui.gate.verdicts import Judgement, Ruling, Verdict
from requal_tui.ledger.frozen_settings import Flip
from requal_tui.ledger.history import Act, Event
from requal_tui.review.results import Reviewed


@dataclass(frozen=True, slots=True)
class Record:
    """Where a judgement stands in its study's ledger."""

    events: tuple[Event, ...]
    look: int
    looks: Looks
    round: int
    shared_by: int
    """How many candidates have a share in that round."""
    level: float
    """One-sided: the chance of a wrong PASS that this look was allowed."""
    candidates_tried: int
    original_verdict: Verdict | None
    """Set for good once the gate was amended with results in view."""
    acceptances: tuple[Event, ...]
    """Those that apply to these results."""
    flips: tuple[Flip, ...]
    """Items that an amendment rescored."""
    dry_run: bool
    recorded_verdict: Verdict | None = None
    """What an earlier release recorded for these results, where today's verdict is another."""

    @property
    def freeze(self) -> Event:
        return next(event for event in self.events if event.act is Act.FREEZE)

    @property
    def amendments(self) -> tuple[Event, ...]:
        return tuple(event for event in self.events if event.act in (Act.AMEND, Act.MERGE))


@dataclass(frozen=True, slots=True)
class PromptRow:
    """One slice of the holdout: the incumbent against the candidate on each of its prompts."""

    slice: Slice
    existing: Row
    retuned: Row
    gap: Row
    """The existing prompt in the incumbent's place, so its delta is what the re-tuning bought."""


@dataclass(frozen=True)
class Result:
    comparison: Comparison
    judgement: Judgement | None = None
    """None where no gate was judged."""
    record: Record | None = None
    weighted: tuple[Row, ...] = ()
    """The whole set under each traffic mix and, after a top-up, at the frozen shares."""
    prompts: tuple[PromptRow, ...] = ()
    notes: tuple[str, ...] = ()
    """They go into reports, so they quote no id, input or output."""
    reviewed: Reviewed | None = None
    """What people's labels show, where there are any."""
    quotes: bool = False
    """Whether its documents may name the phrases, JSON keys and labels that changed."""

    @cached_property
    def behaviour(self) -> Behaviour | None:
        return behaviour_of(self.comparison)

    @property
    def settings(self) -> Settings:
        return self.comparison.baseline.settings

    @property
    def verdict(self) -> Verdict | None:
        return self.judgement.verdict if self.judgement else None

    @property
    def basis(self) -> str | None:
        """What the verdict rests on, where that is people's word, a model's, or form alone."""
        if self.judgement is None:
            return None
        if self.record and self.settings.review:
            return "on people's labels"
        comparison, rubric = self.comparison, self.comparison.baseline.rubric
        by_model = comparison.old.run.model_graded or comparison.new.run.model_graded
        recorded = rubric.recorded_overall or rubric.checks
        if not recorded and all(requirement.only_form for requirement in rubric.declared):
            return "on form, not correctness"
        return "on the judge's grades, unchecked" if by_model and recorded else None

    @property
    def original_verdict(self) -> Verdict | None:
        return self.record.original_verdict if self.record else None

    @property
    def recorded_verdict(self) -> Verdict | None:
        return self.record.recorded_verdict if self.record else None

    @property
    def dry_run(self) -> bool:
        return bool(self.record and self.record.dry_run)

    @property
    def exit_code(self) -> Exit:
        return self.verdict.exit_code if self.verdict else Exit.PASS

    @cached_property
    def _rulings(self) -> dict[tuple[Slice, str], list[Ruling]]:
        rulings: dict[tuple[Slice, str], list[Ruling]] = {}
        for ruling in self.judgement.rulings if self.judgement else ():
            criterion = ruling.criterion
            if criterion.limit is not None:
                metric = criterion.metric.replace(ERRORS_OR_TIMEOUTS, ERRORS)
                rulings.setdefault((criterion.slice, metric), []).append(ruling)
        return rulings

    def ruling_on(self, piece: Slice, metric: str = OVERALL) -> Ruling | None:
        """The gravest ruling on a row, by its requirement or operational metric."""
        return min(self._rulings.get((piece, metric), ()), key=gravity, default=None)

    def ruling_on_row(self, row: Row) -> Ruling | None:
        """The whole set's rulings go with the row that has the weighting they were judged on."""
        weighting = self.judgement.weighting if self.judgement else None
        judged = bool(row.slice.parts) or row.mix == weighting
        return self.ruling_on(row.slice, row.requirement) if judged else None


@dataclass(frozen=True, slots=True)
class Signed:
    """What came of an amendment, merge, acceptance or reveal."""

    event: Event
    flips: tuple[Flip, ...] = ()
    result: Result | None = None
    """The results last judged, as they stand now; None if judging would spend a look."""


def gravity(ruling: Ruling) -> int:
    """Sorts failures first, then what holds the gate open, what is waived, and passes."""
    if ruling.verdict is Verdict.FAIL:
        return 0
    if ruling.holds_open:
        return 1 if ruling.suspect else 2
    return 3 if ruling.waived else 4
