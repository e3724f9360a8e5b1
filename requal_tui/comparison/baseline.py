"""The items and the incumbent's results: all that can be known before the candidate is opened."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import polars as pl

from requal_tui import text
from requal_tui.comparison.items.clusters import clusters_of, shared_inputs
from requal_tui.comparison.items.holdout import holdout_mask
from requal_tui.comparison.items.table import INCUMBENT_LACKS, item_table
from requal_tui.comparison.results import OVERALL, Row
from requal_tui.comparison.rows.measurements import Measurements
from requal_tui.comparison.rows.scores import incumbent_rows
from requal_tui.comparison.rows.tally import Cut, tally_one
from requal_tui.comparison.scores.exact_match import EXACT_MATCH as EXACT_MATCH
from requal_tui.comparison.scores.exact_match import GUESSED, exact_match_doubt
from requal_tui.comparison.scores.outcomes import Outcomes
from requal_tui.comparison.scores.requests import first_attempts
from requal_tui.comparison.scores.scoring import (
    RESULT,
    Rubric,
    applicability,
    grade,
    outputs_of,
    rubric_of,
    settle,
)
from requal_tui.comparison.scores.unscored import has_outputs, ways_to_score
from requal_tui.comparison.slices.axes import parse_axis
from requal_tui.comparison.slices.picking import label_fields
from requal_tui.comparison.slices.slicing import Slicing, slice_items
from requal_tui.comparison.slices.weights import Weights, mix_weights
from requal_tui.config.settings import INCUMBENT, Settings
from requal_tui.doubts import Doubt, Fate, merged, notes, resolved
from requal_tui.errors import BadInputError, suggest
from requal_tui.requirements import Requirement, load_requirements
from requal_tui.runs.files.listings import completed
from requal_tui.runs.frame import FIELD, Run
from requal_tui.runs.roles.mapping import nothing_to_score
from requal_tui.runs.sources.unscored import why_unscored

PICKED = "picked_axes"
DEFAULT_ALPHA = 0.05


@dataclass(frozen=True)
class Baseline:
    settings: Settings
    items: pl.DataFrame
    """A row per item; everywhere else, an item is its position here."""
    listed: Run | None
    """The items file."""
    slicing: Slicing
    rubric: Rubric
    incumbent: Outcomes
    graded: pl.DataFrame
    """The incumbent's requests before the rules on errors and blanks."""
    applies: pl.DataFrame
    holdout: pl.Series
    doubts: tuple[Doubt, ...]
    picked: bool
    """requal chose the axes, and no freeze has pinned them."""
    many_valued: tuple[str, ...]
    """Fields that would be axes if they had fewer values, or values that may be shown."""
    revealed: bool = False
    on_holdout: bool = False
    """Only the held-out items count."""
    alpha: float = DEFAULT_ALPHA
    """The two-sided error level of every interval and finding. A gate divides it among looks."""
    needs_scores: bool = True
    """False for two runs with no gate, which can be compared on their outputs alone."""

    @property
    def notes(self) -> tuple[str, ...]:
        return notes(self.doubts)

    @property
    def scope(self) -> pl.Series:
        return self.holdout if self.on_holdout else self.holdout.is_not_null()

    @property
    def hidden(self) -> pl.Series:
        """The items that no list or export may show."""
        return self.holdout & (not self.revealed)

    @property
    def shown_ids(self) -> pl.Series:
        """Each item's id, or null where it is hidden."""
        return pl.select(pl.when(~self.hidden).then(self.items["id"])).to_series()

    def without_guess(self) -> "Baseline":
        """With nothing scored, in place of an exact match that nobody asked for."""
        rubric, run = Rubric((), (), None), self.incumbent.run
        graded = self.graded.select(pl.exclude(f"^{RESULT}.*$"))
        applies = applicability(self.items, rubric, [graded])
        kept = (doubt for doubt in self.doubts if doubt.kind != GUESSED)
        return replace(
            self,
            rubric=rubric,
            graded=graded,
            applies=applies,
            incumbent=Outcomes(run, settle(graded, applies, rubric), self.items.height),
            doubts=(*kept, *ways_to_score(run, True)),
        )

    def merged(self, merges: Iterable[Sequence[str]]) -> "Baseline":
        return replace(self, slicing=self.slicing.merged(merges))

    def cut(self, whole: Weights | None = None, *, slices: bool = True) -> Cut:
        """The slices as groups. `whole` weights the whole set; slices are never weighted."""
        members = self.slicing.members
        if not slices:
            members = members.filter(pl.col("group") == 0)
        return self.cut_of(members, len(self.slicing.slices) if slices else 1, whole)

    def cut_of(self, members: pl.DataFrame, groups: int, whole: Weights | None = None) -> Cut:
        """Any `members` (`group`, `item`) with this study's scope and clusters."""
        if self.on_holdout:
            members = members.filter(self.scope.gather(members["item"]))
        if whole is not None and whole.values is not None:
            given = whole.values.gather(members["item"])
            weight = pl.when(pl.col("group") == 0).then(given).otherwise(1.0)
            members = members.with_columns(weight=weight).filter(pl.col("weight") > 0)
        if self.clusters is not None:
            members = members.with_columns(cluster=self.clusters.gather(members["item"]))
        return Cut(members, groups)

    @cached_property
    def clusters(self) -> pl.Series | None:
        return clusters_of(self.items, independent=self.settings.reading.independent)

    def mix(self, name: str) -> Weights:
        mixes = self.settings.mixes
        if name not in mixes:
            raise BadInputError(f'no mix "{name}" in requal.toml; {suggest(name, mixes)}')
        try:
            return mix_weights(self.items, self.scope, mixes[name], self.slicing.axes)
        except BadInputError as error:
            raise BadInputError(f"mixes.{name}: {error}") from error

    def against_itself(self, whole: Weights | None = None) -> Measurements:
        """The incumbent in both places, for what it alone can say of a gate."""
        return Measurements(self.cut(whole), self.incumbent, self.incumbent, paired=True)

    @cached_property
    def rows(self) -> tuple[Row, ...]:
        cut, rows = self.cut(), []
        for name in self.rubric.names:
            scores = tally_one(cut, self.incumbent.values(RESULT + name))
            rows += incumbent_rows(name, scores, self.slicing.slices, self.alpha)
        return tuple(rows)


def build_baseline(
    settings: Settings,
    run: Run,
    listed: Run | None,
    declared: Sequence[Requirement],
    *,
    needs_scores: bool = True,
) -> Baseline:
    """Without `needs_scores`, outputs with nothing to score will do. A gate always needs them."""
    run = completed(run, listed)
    _check_mapped(settings, run, listed)
    items, doubts = item_table(run, listed)
    if settings.reading.unpaired:  # the list holds the candidate's items too
        doubts = [doubt for doubt in doubts if doubt.kind != INCUMBENT_LACKS]
    requests = first_attempts(run, INCUMBENT, item_index(items), settings)
    rubric = rubric_of(run, declared)
    if not rubric.scores:
        answers = outputs_of(run, requests, items).filter(~requests["errored"])
        guess = {"output", "expected"} <= set(answers.columns) and exact_match_doubt(answers)
        if guess and (needs_scores or guess.fate is not Fate.ASKS):
            # A study would write the guess down as a requirement, and so lose the doubt.
            unsure = needs_scores and guess.fate is Fate.BLOCKS
            doubts.append(replace(guess, fate=Fate.ASKS) if unsure else guess)
            exact = load_requirements(EXACT_MATCH, folder=settings.folder, source="")
            rubric = rubric_of(run, exact)
        elif needs_scores or why_unscored(run) or not has_outputs(run, requests):
            raise nothing_to_score(run)
        else:
            doubts += ways_to_score(run, "expected" in items and items["expected"].count() > 0)
    graded, found = grade(run, requests, items, rubric)
    doubts += found
    applies = applicability(items, rubric, [graded])
    settled = settle(graded, applies, rubric)
    if rubric.scores and not settled[RESULT + OVERALL].count():
        raise nothing_to_score(run)
    labels = label_fields(items, run, listed)
    by = labels.few if settings.by is None else settings.by
    if settings.by is None and by:
        doubts.append(picked_axes(by))
    slicing = slice_items(items, [parse_axis(spec, items.columns) for spec in by])
    doubts += [resolved("one_slice", note) for note in slicing.notes]
    if replaced := [r.name for r in declared if r.name in run.checks]:
        cause = f"Scored by the requirement, not the recorded check: {text.listed(replaced)}."
        doubts.append(resolved("replaced_check", cause))
    sliced = {facet.column for axis in slicing.axes for facet in axis.facets}
    baseline = Baseline(
        settings=replace(settings, by=by),
        items=items,
        listed=listed,
        slicing=slicing,
        rubric=rubric,
        incumbent=Outcomes(run, settled, items.height),
        graded=graded,
        applies=applies,
        holdout=holdout_mask(items, settings.holdout),
        doubts=merged([*doubts_of(run), *(doubts_of(listed) if listed else ()), *doubts]),
        picked=settings.by is None,
        many_valued=tuple(name for name in labels.many if FIELD + name not in sliced),
        needs_scores=needs_scores,
    )
    if shared := shared_inputs(items, baseline.clusters):
        return replace(baseline, doubts=(*baseline.doubts, *shared))
    return baseline


def picked_axes(names: Sequence[str]) -> Doubt:
    return resolved(PICKED, f"Sliced by {text.listed(names, 8)}, picked for having few values.")


def _check_mapped(settings: Settings, run: Run, listed: Run | None) -> None:
    for role, path in settings.reading.columns.items():
        if role not in run.mapped and not (listed and role in listed.mapped):
            fields = (c.removeprefix(FIELD) for c in run.frame.columns if c.startswith(FIELD))
            raise BadInputError(
                f'{run.source}: no field "{path}" for {role}; {suggest(path, fields)}'
            )


def item_index(items: pl.DataFrame, offset: int = 0) -> pl.DataFrame:
    return items.select("id").with_row_index("item", offset)


def doubts_of(run: Run) -> list[Doubt]:
    return [doubt.at(run.source) for doubt in run.doubts]
