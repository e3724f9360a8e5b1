"""The one result that screens, commands and reports all show."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from math import isclose
from typing import TYPE_CHECKING, TypeVar

from requal_tui.behaviour.changes import behaviour_of
from requal_tui.behaviour.results import Behaviour, Change
from requal_tui.comparison import (
    ERRORS,
    ERRORS_OR_TIMEOUTS,
    OVERALL,
    TIE,
    WHOLE,
    Comparison,
    Finding,
    OperationalRow,
    Rate,
    Row,
    Rubric,
    Slice,
    ids_are_labels,
    largest_drop,
    rules_out,
)
from requal_tui.config import LABELS_FILE, Gate, Looks, Settings
from requal_tui.doubts import Doubt, notes, unresolved
from requal_tui.errors import Exit
from requal_tui.frozen import Frozen, replace
from requal_tui.grouping import grouped
from requal_tui.runs.frame import Run

if TYPE_CHECKING:  # a comparison with no gate, labels or ledger loads none of these
    from requal_tui.gate import Criterion, Ruling, Verdict
    from requal_tui.gate.judge import Judgement
    from requal_tui.ledger.entries import Accepted, Begun, Entry, Judged, Round
    from requal_tui.ledger.frozen_settings import Flip
    from requal_tui.ledger.history import History
    from requal_tui.review.labels import Labels
    from requal_tui.review.results import Reviewed
    from requal_tui.since import Since

AnyRow = Row | OperationalRow
SomeRow = TypeVar("SomeRow", bound=AnyRow)
Subject = tuple[Slice, str, bool]
"""A slice, a metric, and whether that is a score: a check may be named like a rate."""


class Record(Frozen):
    """Where a judgement stands in its study's ledger."""

    history: History
    begun: Begun | None
    """Where `requal run` made these results, the first answer of this look."""
    look: int
    looks: Looks
    round: Round
    candidates_tried: int
    original_verdict: Verdict | None
    """Set for good once the gate was amended with results in view."""
    acceptances: Sequence[Accepted]
    """Those that apply to these results."""
    flips: Sequence[Flip]
    """Items that an amendment rescored."""
    failures: Sequence[Judged]
    """Each look that gave this model a FAIL."""
    dry_run: bool
    recorded_verdict: Verdict | None = None
    """What an earlier release recorded for these results, where today's verdict is another."""


class PromptRow(Frozen):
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
    since: Since | None = None
    """What changed since the previous attempt; None on a first."""
    remarks: Sequence[str] = ()
    """Notes other than its comparison's."""
    on_part: Callable[[Collection[Slice], float], Result] | None = field(
        default=None, compare=False, repr=False
    )
    """In a study: the same judgement on some slices' items alone, at a one-sided level."""
    quotes: bool = False
    """Whether its documents may name the phrases, JSON keys and labels that changed."""

    @property
    def notes(self) -> tuple[str, ...]:
        """They go into reports, so they quote no id, input or output."""
        return (*self.remarks, *notes(self.comparison.doubts))

    @cached_property
    def reviewed(self) -> Reviewed | None:
        """What people's labels show, where there are any."""
        # With no verdict to name a drop that other labels show, those lead.
        unjudged = () if self.judgement else self.labels
        dropped = (each for each in unjudged if any(row.fell for row in each.rows()))
        return next((each.reviewed for each in chain(dropped, self.labels)), None)

    @property
    def total(self) -> Row | None:
        """The overall score on the whole set, weighted as any gate weights it."""
        mix = self.comparison.weights.name
        rows = self.comparison.weighted if mix else self.comparison.rows
        return next((row for row in rows if (row.requirement, row.mix) == (OVERALL, mix)), None)

    @property
    def alpha(self) -> float:
        """The error level that its gate was judged at."""
        return 1 - self.judgement.confidence if self.judgement else self.comparison.alpha

    @property
    def ruled_out(self) -> tuple[Row, float, float] | None:
        """The total, the drop that it rules out, and that drop with any gaps at their worst.

        None where it has no interval, or labels decide.
        """
        total, comparison = None if self.on_labels else self.total, self.comparison
        if total is None or (drop := rules_out(comparison, [total], self.alpha)[0]) is None:
            return None
        if not comparison.gap_items:
            return total, drop, drop
        worst = comparison.at_worst.on_mix.scores(OVERALL).interval(self.alpha)
        return total, drop, max(drop, largest_drop(worst.low[0]) or 0)

    @property
    def drop_left_open(self) -> float | None:
        """The gate's limit on the total if it was shown to hold, or else the bound on the drop.

        Where someone signed away what people's grades show, their bound counts too.
        """
        signed = [ruling.criterion for ruling in self.rulings if ruling.accepted]
        on_total = [r for r in self.rulings if r.criterion.keys == ("aggregate", "max_regression")]
        holds = all(r.passed for r in on_total) and not any(each.is_built_in for each in signed)
        if on_total and holds:
            return on_total[0].criterion.limit
        bounds = [found[-1]] if (found := self.ruled_out) else []
        counts = any(each.by_labels for each in signed) or (self.on_labels and self.only_searched)
        if counts and self.reviewed and self.reviewed.mode == "grade":
            if (delta := self.reviewed.whole.delta) is None:
                return None
            bounds.append(largest_drop(delta.low) or 0)
        return max(bounds, default=None)

    @cached_property
    def regressions(self) -> tuple[Row, ...]:
        """Every row that fell, by people's labels or else by the scores; the largest first."""
        rows: Sequence[Row] = self.comparison.like_rows
        if self.labels:
            from requal_tui.gate.regressions import best_rows

            rows = [
                *best_rows(rows, self.labels),
                *(row for each in self.labels for row in each.rows()),
            ]
        return tuple(sorted((row for row in rows if row.fell), key=lambda row: row.change))

    @property
    def only_searched(self) -> bool:
        """Whether its verdict is that of `--fail-on` alone, which sets no limit."""
        return self.judgement is not None and self.judgement.gate is None

    @property
    def can_be_monitored(self) -> bool:
        """Whether its gate has a rollback level that live traffic has to clear."""
        return any(not (each.in_gate or each.alarm_only) for each in self.criteria)

    @property
    def criteria(self) -> list[Criterion]:
        """Those that its gate has, and any others that it has a ruling on."""
        written = self.judgement.written if self.judgement else ()
        return [*written, *(ruling.criterion for ruling in self.rulings)]

    @property
    def on_labels(self) -> bool:
        """Whether its verdict rests on people's labels, in the judge's place."""
        return self.judgement is not None and self.judgement.on_labels

    @property
    def is_stricter(self) -> bool:
        """Whether the intervals of its limits are wider than the table's."""
        return self.alpha < self.comparison.alpha - TIE

    @property
    def qualification(self) -> str | None:
        """What its pass rests on, unless it is a clean one: "without evidence on …"."""
        return (self.judgement.qualification or None) if self.judgement else None

    @cached_property
    def behaviour(self) -> Behaviour | None:
        return behaviour_of(self.comparison)

    @property
    def habits(self) -> Sequence[Change]:
        """The traits of the outputs that changed, the largest first."""
        return self.behaviour.moved if self.behaviour else ()

    @property
    def identity(self) -> tuple[str, str | None]:
        """The candidate's name, and its model."""
        return self.comparison.name, self.comparison.new.run.model

    @property
    def settings(self) -> Settings:
        return self.comparison.baseline.settings

    @property
    def rubric(self) -> Rubric:
        return self.comparison.rubric

    @property
    def verdict(self) -> Verdict | None:
        return self.judgement.verdict if self.judgement else None

    @property
    def passed(self) -> bool:
        return self.verdict == "pass"

    @property
    def failed(self) -> bool:
        return self.verdict == "fail"

    @property
    def gate(self) -> Gate | None:
        """The one that it was judged on, if any."""
        return self.judgement.gate if self.judgement else None

    @property
    def runs(self) -> tuple[Run, Run]:
        """The incumbent's and the candidate's."""
        return self.comparison.old.run, self.comparison.new.run

    @property
    def open_doubts(self) -> Sequence[Doubt]:
        """Those that bar a pass."""
        return unresolved(self.comparison.doubts)

    @property
    def basis(self) -> str | None:
        """What the verdict rests on, where that is people's word, a model's, or form alone."""
        if self.judgement is None:
            return None
        if self.on_labels:
            return "on people's labels"
        if self.rubric.only_form:
            return "on form, not correctness"
        by_model = self.rubric.is_graded and any(run.model_graded for run in self.runs)
        return "on the judge's grades, unchecked" if by_model else None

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

    @property
    def asked(self) -> list[str]:
        """With no study: the options of `compare` that gave it a verdict and labels."""
        options = ["--gate", self.gate.source] if self.gate else []
        if any(ruling.criterion.name == "regression" for ruling in self.rulings):
            options += ["--fail-on", "regression"]
        return options + self.labels_options

    @property
    def labels_options(self) -> list[str]:
        """The options that gave it its labels. A study's own take none."""
        own = self.settings.folder / LABELS_FILE if self.record else None
        file = next((each.file for each in self.labels if each.file), None)
        if file is None or file.path == own:
            return []
        return ["--labels", str(file.path), *(["--random-labels"] if file.random else [])]

    @cached_property
    def has_no_total(self) -> bool:
        """Whether the lowest of several metrics says little, as some are graded or missing."""
        rubric, rows = self.rubric, self.comparison.rows
        if rubric.recorded_overall or len(rubric.checks) < 2:
            return False
        total, *parts = (row for row in rows if row.slice is WHOLE)
        is_graded = any(row.incumbent and row.incumbent.passes % 1 for row in parts)
        return is_graded or total.n < max(row.n for row in parts)

    @property
    def is_unscored(self) -> bool:
        """Whether it has outputs alone: no score, no labels and no verdict."""
        return not (self.rubric.scores or self.judgement or self.reviewed)

    @property
    def is_inconclusive(self) -> bool:
        """By its gate or, where it has none, for want of any finding."""
        if self.judgement and not (self.only_searched and self.passed):
            return self.exit_code is Exit.INCONCLUSIVE
        rows = self.comparison.rows
        return bool(rows) and rows[0].finding is Finding.INCONCLUSIVE and not self.regressions

    @property
    def rulings(self) -> tuple[Ruling, ...]:
        return self.judgement.rulings if self.judgement else ()

    @cached_property
    def gravest_first(self) -> list[Ruling]:
        """Its rulings: the failures, what holds the gate open, what is waived, and the passes."""
        from requal_tui.gate import gravity

        return sorted(self.rulings, key=gravity)

    @cached_property
    def unsettled(self) -> list[Ruling]:
        """The criteria that did not pass, gravest first."""
        return [ruling for ruling in self.gravest_first if not ruling.passed]

    @property
    def barring(self) -> list[Ruling]:
        """Those of them that bar a pass."""
        return [ruling for ruling in self.unsettled if ruling.bars_pass]

    @cached_property
    def _rulings(self) -> dict[Subject, list[Ruling]]:
        written = (ruling for ruling in self.gravest_first if not ruling.criterion.is_built_in)
        return grouped(written, _subject_of)

    @cached_property
    def _rows(self) -> dict[Subject, AnyRow]:
        labelled = (row for each in self.labels if each.decides for row in each.rows())
        every: list[AnyRow] = [*self.comparison.like_rows, *self.comparison.operational, *labelled]
        return {(row.slice, row.metric, isinstance(row, Row)): row for row in every}

    def shown_ids(self, ids: Sequence[str]) -> list[str]:
        """Return the ids if they are plainly labels or text was asked for, and else none."""
        return list(ids) if ids and (self.quotes or ids_are_labels(self.comparison, ids)) else []

    def row_under(self, ruling: Ruling) -> AnyRow | None:
        """Return the row that a limit is on, if there is one."""
        criterion = ruling.criterion
        if not criterion.is_test:
            return None
        labelled = (row for each in self.labels if criterion.by_labels for row in each.rows())
        own = (row for row in labelled if row.slice == criterion.slice)
        return next(own, self._rows.get(_subject_of(ruling)))

    def ruling_on(self, piece: Slice, requirement: str = OVERALL) -> Ruling | None:
        """Return the gravest ruling on a score, if it has any."""
        return next(iter(self._rulings.get((piece, requirement, True), ())), None)

    def _rulings_on(self, row: AnyRow) -> Sequence[Ruling]:
        """Return the rulings on a row. The whole set's go with the row that has their weighting."""
        if isinstance(row, Row) and row.slice is WHOLE and row.mix != self.comparison.weights.name:
            return ()
        return self._rulings.get((row.slice, row.metric, isinstance(row, Row)), ())

    def _rulings_on_twins(self, row: AnyRow) -> Iterator[Ruling]:
        """Yield the rulings on other rows with the very same items, as where a requirement applies
        in one slice alone.
        """
        if not isinstance(row, Row) or row.mix:
            return
        pieces = self.comparison.baseline.slicing.slices if row.slice is WHOLE else [WHOLE]
        for piece in pieces:
            twin = self._rows.get((piece, row.metric, True))
            if twin and twin.n == row.n:
                yield from self._rulings_on(twin)

    def ruling_on_row(self, row: AnyRow) -> Ruling | None:
        """Return the gravest ruling on a row, if it has any."""
        return next(iter(self._rulings_on(row)), None)

    def as_judged(self, row: SomeRow) -> SomeRow:
        """Return the row with the interval that a limit judged, for any number that has one.

        That may be a limit on another row that has the very same items.
        """
        for ruling in (*self._rulings_on_twins(row), *self._rulings_on(row)):
            found = ruling.evidence.estimate
            name = "delta" if ruling.criterion.compares else "candidate"
            own = getattr(row, name)
            if not (found and own):
                continue
            if isclose(found.value, own.rate if isinstance(own, Rate) else own.value):
                row = replace(row, **{name: replace(own, low=found.low, high=found.high)})
        return row


def _subject_of(ruling: Ruling) -> Subject:
    criterion = ruling.criterion
    metric = criterion.metric.replace(ERRORS_OR_TIMEOUTS, ERRORS)
    return criterion.slice, metric, criterion.measure.is_score


class Signed(Frozen):
    """What came of an amendment, merge, acceptance or reveal."""

    entry: Entry
    flips: tuple[Flip, ...] = ()
    result: Result | None = None
    """The results last judged, as they stand now; None if judging would spend a look."""
