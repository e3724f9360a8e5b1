"""A candidate beside the baseline: every row, and every gap."""

from dataclasses import dataclass, replace
from functools import cached_property

import polars as pl

from requal_tui import text
from requal_tui.comparison import blind_spots
from requal_tui.comparison.baseline import PICKED, Baseline, doubts_of, item_index, picked_axes
from requal_tui.comparison.items.holdout import holdout_mask
from requal_tui.comparison.items.pairing import check_pairing, check_versions, unversioned
from requal_tui.comparison.items.table import INCUMBENT_LACKS, item_table
from requal_tui.comparison.items.windows import window_doubts
from requal_tui.comparison.results import OVERALL, WHOLE, Finding, Gap, OperationalRow, Pairing, Row
from requal_tui.comparison.rows.measurements import Measurements
from requal_tui.comparison.rows.operational import operational_rows
from requal_tui.comparison.rows.scores import paired_rows
from requal_tui.comparison.rows.tally import TIE
from requal_tui.comparison.scores.gaps import DESCRIPTIONS, at_worst, gap_masks
from requal_tui.comparison.scores.outcomes import Outcomes
from requal_tui.comparison.scores.requests import ERRORS, first_attempts
from requal_tui.comparison.scores.scoring import OWN_KEY, RESULT, applicability, grade, settle
from requal_tui.comparison.slices.picking import answer_fields
from requal_tui.comparison.slices.slicing import slice_items
from requal_tui.comparison.slices.weights import SIDE, Weights
from requal_tui.config.settings import CANDIDATE, INCUMBENT, RETUNED
from requal_tui.doubts import Doubt, ask, blocks, merged, notes, resolved
from requal_tui.errors import BadInputError
from requal_tui.runs.frame import FIELD, Run
from requal_tui.runs.roles.mapping import nothing_to_score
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
        if self.name != CANDIDATE and new:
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
    settings, rubric, incumbent = baseline.settings, baseline.rubric, baseline.incumbent.run
    known = baseline.items.height
    doubts = doubts_of(run)
    reading, paired = settings.reading, not settings.reading.unpaired
    if paired:
        by_design = reading.prompts_differ or name.startswith(RETUNED)
        others, found = check_pairing(incumbent, run, replace(reading, prompts_differ=by_design))
        doubts += found
        index, ids = item_index(baseline.items), run.frame["id"]
        in_old = in_new = index["id"].is_not_null()
        candidate_only = 0
        if not ids.equals(index["id"]):
            in_new = index["id"].is_in(ids.implode())
            candidate_only = ids.n_unique() - int(in_new.sum())
        if all(doubt.kind != INCUMBENT_LACKS for doubt in baseline.doubts):
            doubts += blind_spots.candidate_only(candidate_only)
        different = index["id"].is_in(others.implode())
        index = index.filter(~different)
        listed_keys = baseline.listed is not None and "expected" in baseline.listed.frame
        if reading.grading_differs and "expected" in run.frame and not listed_keys:
            run = replace(run, frame=run.frame.with_columns(pl.col("expected").alias(OWN_KEY)))
    else:
        check_versions(incumbent, run)
        baseline = _with_items_of(run, baseline)
        index = item_index(baseline.items[known:], offset=known)
        in_new = baseline.items[SIDE] == 1
        in_old, candidate_only, different = ~in_new, index.height, in_new.is_null()
    items = baseline.items
    graded, found = grade(run, first_attempts(run, name, index, settings), items, rubric)
    doubts += found
    applies, olds = baseline.applies, baseline.incumbent.requests
    if rubric.checks or items.height > known:
        applies = applicability(items, rubric, [baseline.graded, graded])
        olds = settle(baseline.graded, applies, rubric)
    if items.height > known:
        baseline = replace(baseline, applies=applies)
    news = settle(graded, applies, rubric)
    if not news[RESULT + OVERALL].count():
        raise _nothing_comparable(baseline, run, news)
    if ERRORS in olds or ERRORS in news:
        # A run that had no errors often has no field for them.
        errors = pl.col("errored").cast(pl.Float64).alias(ERRORS)
        olds, news = olds.with_columns(errors), news.with_columns(errors)
    old, new = Outcomes(incumbent, olds, items.height), Outcomes(run, news, items.height)
    if rubric.checks or rubric.recorded_overall:
        doubts += unversioned(incumbent, run)
    doubts += blind_spots.one_sided(baseline, old, new)
    doubts += blind_spots.never_met(baseline, old, new)
    doubts += window_doubts(incumbent, run, paired=paired)
    answer_axes = frozenset[str]()
    if paired:
        baseline, answer_axes, found = _checking_axes(baseline, old, new)
        doubts += found
    return Comparison(
        baseline,
        name,
        old,
        new,
        applies,
        in_old,
        in_new,
        candidate_only,
        merged([*baseline.doubts, *doubts]),
        different,
        answer_axes,
    )


def _checking_axes(
    baseline: Baseline, old: Outcomes, new: Outcomes
) -> tuple[Baseline, frozenset[str], list[Doubt]]:
    """Items sorted by one run's answers differ in the other by chance alone. Such an axis is
    dropped if requal has only just picked it. Otherwise it is returned: a candidate's file must not
    be able to take a slice out of a gate."""
    axes, column = baseline.slicing.axes, RESULT + OVERALL
    used = {facet.column for axis in axes for facet in axis.facets}
    used |= {FIELD + name for name in baseline.many_valued}
    changed = ((new.values(column) - old.values(column)).abs() > TIE).fill_null(False)
    graded = set(answer_fields(baseline.items, used, baseline.listed, (old, new), changed))
    watched = [name for name in baseline.many_valued if FIELD + name not in graded]
    doubts = list(blind_spots.unsliced(baseline, watched, old, new))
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


def _with_items_of(run: Run, baseline: Baseline) -> Baseline:
    own, _ = item_table(run, baseline.listed)
    slicing = baseline.slicing
    needed = {facet.column for axis in slicing.axes for facet in axis.facets}
    if lacking := sorted(needed - set(own.columns)):
        raise BadInputError(f"{run.source}: no field {lacking[0].partition('.')[2]} to slice by")
    shared = own.select(column for column in own.columns if column in baseline.items)
    sides = [
        side.with_columns(pl.lit(i).alias(SIDE)) for i, side in enumerate((baseline.items, shared))
    ]
    items = pl.concat(sides, how="diagonal_relaxed")
    merges = ([part.qualified for part in piece.merged] for piece in slicing.slices)
    return replace(
        baseline,
        items=items,
        incumbent=replace(baseline.incumbent, items=items.height),
        slicing=slice_items(items, slicing.axes).merged(merges),
        holdout=holdout_mask(items, baseline.settings.holdout),
    )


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
