"""A candidate beside the baseline: every row, and every gap."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import polars as pl

from requal_tui import text
from requal_tui.comparison import blind_spots
from requal_tui.comparison.alignment import Alignment, append_items, pair_items
from requal_tui.comparison.baseline import PICKED, Baseline, doubts_of, picked_axes
from requal_tui.comparison.items.pairing import unversioned
from requal_tui.comparison.items.windows import window_doubts
from requal_tui.comparison.results import OVERALL, WHOLE, Finding, Gap, OperationalRow, Pairing, Row
from requal_tui.comparison.rows.measurements import Measurements
from requal_tui.comparison.rows.operational import operational_rows
from requal_tui.comparison.rows.scores import paired_rows
from requal_tui.comparison.rows.tally import TIE
from requal_tui.comparison.scores.exact_match import near_misses
from requal_tui.comparison.scores.gaps import DESCRIPTIONS, at_worst, gap_masks
from requal_tui.comparison.scores.outcomes import Outcomes
from requal_tui.comparison.scores.requests import ERRORS, first_attempts
from requal_tui.comparison.scores.scoring import (
    OWN_KEY,
    RESULT,
    applicability,
    grade,
    outputs_of,
    settle,
)
from requal_tui.comparison.scores.unscored import has_outputs, only_candidate_scored
from requal_tui.comparison.slices.picking import answer_fields
from requal_tui.comparison.slices.slicing import slice_items
from requal_tui.comparison.slices.weights import Weights
from requal_tui.comparison.unread_grades import unread_grades
from requal_tui.config.settings import CANDIDATE, INCUMBENT
from requal_tui.doubts import Doubt, Fate, ask, blocks, merged, notes, resolved
from requal_tui.errors import BadInputError
from requal_tui.runs.files.listings import completed
from requal_tui.runs.frame import FIELD, Run
from requal_tui.runs.roles.mapping import nothing_to_score
from requal_tui.runs.roles.plausibility import without_item_durations
from requal_tui.runs.sources.unscored import why_unscored


@dataclass(frozen=True)
class Comparison:
    baseline: Baseline
    """With the candidate's items after the incumbent's, where the runs are unpaired."""
    name: str
    """The candidate's name in the study."""
    old: Outcomes
    new: Outcomes
    applies: pl.DataFrame
    """Per item, a Boolean column for each requirement."""
    in_old: pl.Series
    in_new: pl.Series
    candidate_only: int
    doubts: tuple[Doubt, ...]
    different: pl.Series
    """The items that are another item in the candidate's run, whose results are not used."""
    answer_axes: frozenset[str]
    """Axes that turned out to grade the answer. Their slices get no finding and cannot fail."""

    @property
    def notes(self) -> tuple[str, ...]:
        return notes(self.doubts)

    @property
    def alpha(self) -> float:
        return self.baseline.alpha

    @property
    def paired(self) -> bool:
        return not self.baseline.settings.reading.unpaired

    @property
    def models(self) -> tuple[str, str]:
        """Names for the two runs that tell them apart."""
        old, new = self.old.run.model, self.new.run.model
        if new and self.name not in (CANDIDATE, new):
            new = f"{new} ({self.name})"
        return (old, new) if old and new and old != new else (INCUMBENT, self.name)

    @property
    def pairing(self) -> Pairing:
        scope = self.baseline.scope
        return Pairing(
            paired=int((self.in_old & self.in_new & scope).sum()),
            incumbent_only=int((self.in_old & ~self.in_new & scope).sum()),
            candidate_only=self.candidate_only,
        )

    def measured(self, whole: Weights | None = None, *, slices: bool = True) -> Measurements:
        if slices and (whole is None or whole.values is None):
            return self._unweighted
        cut = self.baseline.cut(whole, slices=slices)
        return Measurements(cut, self.old, self.new, self.paired)

    @cached_property
    def _unweighted(self) -> Measurements:
        return Measurements(self.baseline.cut(), self.old, self.new, self.paired)

    def measured_at_worst(self, whole: Weights) -> Measurements:
        sides = at_worst(self.old, self.new, self.applies, self.in_old, self.in_new)
        return Measurements(self.baseline.cut(whole), *sides, self.paired)

    @cached_property
    def rows(self) -> tuple[Row, ...]:
        """Each requirement on the whole set, then on each slice. Unweighted."""
        slices = self.baseline.slicing.slices
        return tuple(
            replace(row, finding=Finding.INCONCLUSIVE, suspect=False, settling=None)
            if row.slice.axis in self.answer_axes
            else row
            for name in self.baseline.rubric.names
            for row in paired_rows(name, self._unweighted.scores(name), slices, alpha=self.alpha)
        )

    def weighted_rows(self, mix: str, weights: Weights) -> tuple[Row, ...]:
        """Each requirement on the whole set, under `weights`; none if they are unsound."""
        if weights.problem:
            return ()
        measured = self.measured(weights, slices=False)
        names = self.baseline.rubric.names
        return tuple(
            paired_rows(name, measured.scores(name), [WHOLE], mix, alpha=self.alpha)[0]
            for name in names
        )

    @cached_property
    def mixes(self) -> dict[str, Weights]:
        return {name: self.baseline.mix(name) for name in self.baseline.settings.mixes}

    @cached_property
    def mix_rows(self) -> tuple[Row, ...]:
        return tuple(row for mix in self.mixes.items() for row in self.weighted_rows(*mix))

    @cached_property
    def operational(self) -> tuple[OperationalRow, ...]:
        volume = self.baseline.settings.requests_per_day
        return tuple(
            operational_rows(self._unweighted, self.baseline.slicing.slices, volume, self.alpha)
        )

    @cached_property
    def gap_items(self) -> dict[str, pl.Series]:
        """Each kind of gap that there is, as a mask over the items."""
        masks = dict(gap_masks(self.old, self.new, self.applies, self.in_old, self.in_new))
        masks["no_first_attempt"] &= ~self.different
        masks["different_item"] = self.different
        scoped = ((kind, mask & self.baseline.scope) for kind, mask in masks.items())
        return {kind: mask for kind, mask in scoped if mask.any()}

    @cached_property
    def gaps(self) -> tuple[Gap, ...]:
        """For each kind: the whole set's, then each slice's."""
        slicing, gaps = self.baseline.slicing, []
        for kind, mask in self.gap_items.items():
            ids = tuple(self.baseline.items["id"].filter(mask & ~self.baseline.hidden))
            affected = slicing.members.filter(mask.gather(slicing.members["item"]))
            gaps += [
                Gap(kind, DESCRIPTIONS[kind], slicing.slices[group], n, () if group else ids)
                for group, n in affected.group_by("group").len().sort("group").iter_rows()
            ]
        return tuple(gaps)

    def items_with(self, gap: Gap) -> pl.Series:
        """The positions of a gap's items, held-out ones included."""
        inside = self.baseline.slicing.items_in(gap.slice)
        return inside.filter(self.gap_items[gap.kind].gather(inside))


def compare(baseline: Baseline, run: Run, name: str = CANDIDATE) -> Comparison:
    """Score one candidate against the baseline, which is left as it was for the next."""
    paired = not baseline.settings.reading.unpaired
    run = completed(run, baseline.listed, baseline.incumbent.run) if paired else run
    aligned = pair_items(baseline, run, name) if paired else append_items(baseline, run)
    baseline = aligned.baseline
    old, new, applies, scoring_doubts = _score(aligned, run, name)
    unfit = any(doubt.kind == "near_miss" and doubt.fate is Fate.ASKS for doubt in scoring_doubts)
    if unfit and not baseline.needs_scores:
        baseline = baseline.without_guess()
        old, new, applies, scoring_doubts = _score(replace(aligned, baseline=baseline), run, name)
    if not paired:
        baseline = replace(baseline, applies=applies)
    doubts = [*doubts_of(run), *aligned.doubts, *scoring_doubts, *_run_doubts(baseline, old, new)]
    answer_axes = frozenset[str]()
    if paired:
        baseline, answer_axes, axis_doubts = _check_axes(baseline, old, new)
        doubts += axis_doubts
    return Comparison(
        baseline,
        name,
        old,
        new,
        applies,
        aligned.in_old,
        aligned.in_new,
        aligned.candidate_only,
        merged(without_item_durations([*baseline.doubts, *doubts], old.run, run)),
        aligned.different,
        answer_axes,
    )


def _score(
    aligned: Alignment, run: Run, name: str
) -> tuple[Outcomes, Outcomes, pl.DataFrame, list[Doubt]]:
    """Both runs' outcomes, and the items that each requirement applies to."""
    baseline = aligned.baseline
    items, rubric, reading = baseline.items, baseline.rubric, baseline.settings.reading
    listed_keys = baseline.listed is not None and "expected" in baseline.listed.frame
    own_keys = reading.grading_differs and "expected" in run.frame and not listed_keys
    if own_keys and not reading.unpaired:
        run = replace(run, frame=run.frame.with_columns(pl.col("expected").alias(OWN_KEY)))
    requests = first_attempts(run, name, aligned.index, baseline.settings)
    graded, doubts = grade(run, requests, items, rubric)
    applies, olds = baseline.applies, baseline.incumbent.requests
    if rubric.checks or reading.unpaired:
        # The candidate can widen where a requirement applies, so the incumbent is settled again.
        applies = applicability(items, rubric, [baseline.graded, graded])
        olds = settle(baseline.graded, applies, rubric)
    news = settle(graded, applies, rubric)
    if not (news[RESULT + OVERALL].count() if rubric.scores else has_outputs(run, news)):
        raise _nothing_comparable(baseline, run, news)
    if any(doubt.kind == "exact_match" for doubt in baseline.doubts):
        answers = outputs_of(run, requests, items).filter(~requests["errored"])
        doubts += near_misses(answers, needs_scores=baseline.needs_scores)
    if ERRORS in olds or ERRORS in news:
        # A run that had no errors often has no field for them.
        errors = pl.col("errored").cast(pl.Float64).alias(ERRORS)
        olds, news = olds.with_columns(errors), news.with_columns(errors)
    old = Outcomes(baseline.incumbent.run, olds, items.height)
    return old, Outcomes(run, news, items.height), applies, doubts


def _run_doubts(baseline: Baseline, old: Outcomes, new: Outcomes) -> Iterator[Doubt]:
    """Doubts about whether the two runs can be compared as they are."""
    if baseline.rubric.checks or baseline.rubric.recorded_overall:
        yield from unversioned(old.run, new.run)
    yield from blind_spots.one_sided(baseline, old, new)
    yield from unread_grades(baseline, old, new)
    if baseline.rubric.scores:
        yield from blind_spots.never_met(baseline, old, new)
    else:
        yield from only_candidate_scored(new.run)
    yield from window_doubts(old.run, new.run, paired=not baseline.settings.reading.unpaired)


def _check_axes(
    baseline: Baseline, old: Outcomes, new: Outcomes
) -> tuple[Baseline, frozenset[str], list[Doubt]]:
    """Find the axes whose values follow a run's answers, and so show changes by chance alone.

    One that requal has just picked is dropped. A declared one is returned and blocks a pass: a
    candidate's file must not be able to take a slice out of a gate.
    """
    axes, column = baseline.slicing.axes, RESULT + OVERALL
    used = {facet.column for axis in axes for facet in axis.facets}
    used |= {FIELD + name for name in baseline.many_valued}
    changed = ((new.values(column) - old.values(column)).abs() > TIE).fill_null(False)
    graded = set(answer_fields(baseline.items, used, baseline.listed, (old, new), changed))
    watched = [name for name in baseline.many_valued if FIELD + name not in graded]
    doubts = list(
        blind_spots.unsliced(baseline, watched, old, new) if baseline.rubric.scores else ()
    )
    kept = [axis for axis in axes if not graded & {facet.column for facet in axis.facets}]
    names = [axis.name for axis in axes if axis not in kept]
    if not names:
        return baseline, frozenset(), doubts
    cause = f"{text.listed(names)} differs between the runs, so it describes the answer"
    if not baseline.picked:
        remedy = "its slices show nothing; slice by a field of the items instead"
        return baseline, frozenset(names), [*doubts, blocks("answer_axis", cause, remedy)]
    by = tuple(axis.spec for axis in kept)
    others = [doubt for doubt in baseline.doubts if doubt.kind != PICKED]
    baseline = replace(
        baseline,
        settings=replace(baseline.settings, by=by),
        slicing=slice_items(baseline.items, kept),
        doubts=(*others, picked_axes(by)) if by else tuple(others),
    )
    return baseline, frozenset(), [*doubts, resolved("answer_axis", f"{cause} and is no axis.")]


def _nothing_comparable(baseline: Baseline, run: Run, requests: pl.DataFrame) -> BadInputError:
    if requests.is_empty():
        return BadInputError(f"{run.source}: no item has a first attempt, so nothing can be scored")
    if explained := why_unscored(run):
        return explained
    rubric = baseline.rubric
    if (rubric.declared and "output" in run.frame) or run.checks or "score" in run.frame:
        ask(doubts_of(run))
        return BadInputError(
            f"{run.source}: nothing to score: for the incumbent, overall means "
            f"{rubric.overall}, and this run has no such result"
        )
    return nothing_to_score(run)
