"""The one result that screens, commands and reports all show."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from requal_tui.behaviour.changes import behaviour_of
from requal_tui.behaviour.results import Behaviour
from requal_tui.comparison.comparison import Comparison
from requal_tui.comparison.results import OVERALL, OperationalRow, Row, Slice
from requal_tui.comparison.scores.requests import ERRORS, ERRORS_OR_TIMEOUTS
from requal_tui.config.gate_file import Looks
from requal_tui.config.settings import Settings
from requal_tui.errors import Exit
from requal_tui.gate.criteria import expand
from requal_tui.gate.judge import Judgement
from requal_tui.gate.measures import Score
from requal_tui.gate.regressions import best_rows
from requal_tui.gate.verdicts import Ruling, Verdict, gravity
from requal_tui.ledger.entries import Judged, Round
from requal_tui.ledger.frozen_settings import Flip
from requal_tui.ledger.history import Act, Event
from requal_tui.review.labels import Labels
from requal_tui.review.results import Reviewed


@dataclass(frozen=True, slots=True)
class Record:
    """Where a judgement stands in its study's ledger."""

    events: tuple[Event, ...]
    look: int
    looks: Looks
    round: Round
    candidates_tried: int
    original_verdict: Verdict | None
    """Set for good once the gate was amended with results in view."""
    acceptances: tuple[Event, ...]
    """Those that apply to these results."""
    flips: tuple[Flip, ...]
    """Items that an amendment rescored."""
    failures: tuple[Judged, ...]
    """Beside any other verdict: each look that gave this model a FAIL."""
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
    labels: Sequence[Labels] = ()
    prompts: tuple[PromptRow, ...] = ()
    notes: tuple[str, ...] = ()
    """They go into reports, so they quote no id, input or output."""
    reviewed: Reviewed | None = None
    """What people's labels show, where there are any."""
    quotes: bool = False
    """Whether its documents may name the phrases, JSON keys and labels that changed."""

    @classmethod
    def of(
        cls, found: Comparison | Judgement, labels: Sequence[Labels], notes: Sequence[str]
    ) -> "Result":
        judgement = found if isinstance(found, Judgement) else None
        comparison = found.comparison if isinstance(found, Judgement) else found
        # With no verdict to name a drop that other labels show, those lead.
        shown = sorted(
            labels, key=lambda each: not judgement and not any(r.fell for r in each.rows())
        )
        reviewed = shown[0].reviewed if shown else None
        return cls(comparison, judgement, None, labels, (), (*notes, *comparison.notes), reviewed)

    @property
    def weighted(self) -> tuple[Row, ...]:
        return self.comparison.weighted

    @property
    def total(self) -> Row | None:
        """The overall score on the whole set, weighted as any gate weights it."""
        mix = self.comparison.weights.name
        rows = self.weighted if mix else self.comparison.rows
        return next((row for row in rows if (row.requirement, row.mix) == (OVERALL, mix)), None)

    @cached_property
    def regressions(self) -> tuple[Row, ...]:
        """Every row that fell, by people's labels or else by the scores; the largest first."""
        labelled = (row for each in self.labels for row in each.rows())
        rows = (*best_rows(self.comparison.rows, self.labels), *labelled)
        return tuple(sorted((row for row in rows if row.fell), key=lambda row: row.change))

    @property
    def only_searched(self) -> bool:
        """Whether its verdict is that of `--fail-on` alone, which sets no limit."""
        return self.judgement is not None and self.judgement.gate is None

    @property
    def can_be_monitored(self) -> bool:
        """Whether its gate has a rollback level that live traffic has to clear."""
        gate = self.judgement.gate if self.judgement else None
        criteria = expand(gate, self.comparison.baseline) if gate else ()
        return any(not (each.in_gate or each.alarm_only) for each in criteria)

    @property
    def on_labels(self) -> bool:
        """Whether its verdict rests on people's labels, in the judge's place."""
        return self.judgement is not None and self.judgement.on_labels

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
        if self.on_labels:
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
    def _rulings(self) -> dict[tuple[Slice, str, bool], list[Ruling]]:
        rulings: dict[tuple[Slice, str, bool], list[Ruling]] = {}
        for ruling in self.judgement.rulings if self.judgement else ():
            criterion = ruling.criterion
            if not criterion.is_built_in:
                metric = criterion.metric.replace(ERRORS_OR_TIMEOUTS, ERRORS)
                key = criterion.slice, metric, criterion.kind.measure is Score
                rulings.setdefault(key, []).append(ruling)
        return rulings

    def ruling_on(self, piece: Slice, requirement: str = OVERALL) -> Ruling | None:
        """The gravest ruling on a score."""
        return min(self._rulings.get((piece, requirement, True), ()), key=gravity, default=None)

    def ruling_on_measure(self, row: OperationalRow) -> Ruling | None:
        """The gravest ruling on a rate, the cost or a latency, which a check may be named like."""
        return min(self._rulings.get((row.slice, row.metric, False), ()), key=gravity, default=None)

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
