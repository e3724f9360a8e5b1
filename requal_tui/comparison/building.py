"""Builds the baseline from the incumbent, and a comparison from it and a candidate."""

from collections.abc import Sequence

import polars as pl

from requal_tui import text
from requal_tui.comparison.baseline import Baseline
from requal_tui.comparison.blind_spots import doubts_about, unweighted_shifts
from requal_tui.comparison.comparison import Comparison
from requal_tui.comparison.fields.changes import field_doubts, is_latency_steady
from requal_tui.comparison.fields.evidence import account_for, picked_axes, settle_axes
from requal_tui.comparison.item_table import (
    INCUMBENT_LACKS,
    clusters_of,
    holdout_mask,
    item_table,
    label_fields,
    shared_inputs,
)
from requal_tui.comparison.outcomes import Outcomes, first_attempts
from requal_tui.comparison.pairing import (
    check_pairing,
    check_versions,
    repeat_doubts,
)
from requal_tui.comparison.results import ERRORS, OVERALL_RESULT, RESULT
from requal_tui.comparison.scoring import (
    EXACT_MATCH,
    GUESSED,
    OWN_KEY,
    Rubric,
    answers_of,
    applicability,
    could_match,
    exact_match_doubt,
    grade,
    near_misses,
    rubric_of,
    settle,
)
from requal_tui.comparison.slicing import columns_of, parse_axis, slice_items
from requal_tui.comparison.weights import EVEN, SIDE
from requal_tui.config import CANDIDATE, INCUMBENT, RETUNED, Settings
from requal_tui.doubts import Doubt, Fate, QuestionError, ask, merged, resolved, unresolved
from requal_tui.errors import BadInputError, suggest
from requal_tui.frozen import replace
from requal_tui.requirements import Requirement, load_requirements
from requal_tui.runs import completed, nothing_to_score, why_unscored, within_items
from requal_tui.runs.frame import FIELD, Run


def build_baseline(
    settings: Settings,
    run: Run,
    listed: Run | None,
    declared: Sequence[Requirement],
    *,
    needs_scores: bool = True,
) -> Baseline:
    """Return the incumbent's items, sliced and scored. `listed` is the items file.

    Raises BadInputError if there is nothing to score. Without `needs_scores`, outputs alone will
    do; a gate always needs scores.
    """
    reading = settings.reading
    run = completed(within_items(run, listed, reading), listed)
    files = [run, listed] if listed else [run]
    for role, path in reading.columns.items():
        if not any(role in file.mapped for file in files):
            fields = (c.removeprefix(FIELD) for c in run.frame.columns if c.startswith(FIELD))
            raise BadInputError(
                f'{run.source}: no field "{path}" for {role}; {suggest(path, fields)}'
            )
    items, doubts = item_table(run, listed)
    doubts += repeat_doubts(run, reading)
    if reading.unpaired:  # the list holds the candidate's items too
        doubts = [doubt for doubt in doubts if doubt.kind != INCUMBENT_LACKS]
    requests = first_attempts(run, INCUMBENT, items.select("id").with_row_index("item"), settings)
    rubric = rubric_of(run, declared, listed)
    if not rubric.scores:
        if guess := exact_match_doubt(answers_of(run, requests, items), needs_scores=needs_scores):
            doubts.append(guess)
            exact = load_requirements(EXACT_MATCH, folder=settings.folder, source="")
            rubric = rubric_of(run, exact, listed)
        elif needs_scores or why_unscored(run) or not _has_outputs(run, requests):
            raise nothing_to_score(run)
        elif "expected" in items and items["expected"].count():
            doubts.append(could_match())
    graded, found = grade(run, requests, items, rubric)
    doubts += found
    applies = applicability(items, rubric, [graded])
    settled = settle(graded, applies, rubric)
    if rubric.scores and not settled[OVERALL_RESULT].count():
        raise QuestionError(found) if unresolved(found) else nothing_to_score(run)
    (few, many), is_picked = label_fields(items, run, listed), settings.by is None
    if is_picked:
        picked = tuple(name for name in few if not reading.ignores(name))
        settings = replace(settings, by=picked, picked=picked)
        doubts += picked_axes(picked)
    slicing = slice_items(items, [parse_axis(spec, items.columns) for spec in settings.by or ()])
    doubts += [resolved("one_slice", note) for note in slicing.notes]
    if replaced := [r.name for r in declared if r.name in run.checks]:
        cause = f"Scored by the requirement, not the recorded check: {text.listed(replaced)}."
        doubts.append(resolved("replaced_check", cause))
    clusters = clusters_of(items, independent=reading.independent)
    doubts += shared_inputs(items, clusters)
    sliced = columns_of(slicing.axes)
    return Baseline(
        settings,
        items,
        listed,
        slicing,
        clusters,
        rubric,
        Outcomes(run, settled, items.height),
        graded,
        applies,
        holdout_mask(items, settings.holdout),
        doubts=merged([*doubts_of(*files), *doubts]),
        picked=is_picked,
        many_valued=tuple(name for name in many if FIELD + name not in sliced),
        needs_scores=needs_scores,
    )


def doubts_of(*runs: Run) -> list[Doubt]:
    """Return the doubts from reading these runs, each with its place."""
    return [doubt.at(run.source) for run in runs for doubt in run.doubts]


def compare(baseline: Baseline, run: Run, name: str = CANDIDATE) -> Comparison:
    """Return one candidate scored beside the baseline, which is left as it was for the next.

    Raises BadInputError or RefusedError if the two runs cannot be compared.
    """
    reading, incumbent = baseline.settings.reading, baseline.incumbent.run
    run = within_items(run, baseline.listed, reading)
    if reading.unpaired:
        check_versions(incumbent, run)
        baseline = _with_items_of(run, baseline)
        in_new = baseline.items[SIDE] == 1
        in_old, different = ~in_new, in_new.is_null()
        doubts, candidate_only = list[Doubt](), int(in_new.sum())
    else:
        run = completed(run, baseline.listed, incumbent)
        prompts_differ = reading.prompts_differ or name.startswith(RETUNED)
        others, doubts = check_pairing(
            incumbent, run, replace(reading, prompts_differ=prompts_differ)
        )
        olds, news = baseline.ids, run.frame["id"]
        in_old = in_new = olds.is_not_null()
        different, candidate_only = olds.is_in(others.implode()), 0
        if not news.equals(olds):
            in_new = olds.is_in(news.implode())
            candidate_only = news.n_unique() - int(in_new.sum())
        listed_keys = baseline.listed and "expected" in baseline.listed.frame
        if reading.grading_differs and "expected" in run.frame and not listed_keys:
            run = replace(run, frame=run.frame.with_columns(pl.col("expected").alias(OWN_KEY)))
    index = baseline.items.select("id").with_row_index("item").filter(in_new & ~different)
    requests = first_attempts(run, name, index, baseline.settings)
    if any(doubt.kind == GUESSED for doubt in baseline.doubts):
        answers = answers_of(run, requests, baseline.items)
        misses = near_misses(answers, needs_scores=baseline.needs_scores)
        if misses and misses.fate is Fate.ASKS and not baseline.needs_scores:
            baseline = _without_guess(baseline)
        elif misses:
            doubts.append(misses)
    old, new, applies, found = _score(baseline, run, requests)
    weights = EVEN
    if reading.unpaired:
        failed = pl.col("errored") | pl.col("empty")
        olds, news = (side.mean_of(side.requests, failed) == 1 for side in (old, new))
        baseline = replace(baseline, applies=applies, unanswered=(olds | news).fill_null(False))
        weights = baseline.like_shares
    comparison = Comparison(
        baseline,
        name,
        old,
        new,
        applies,
        in_old,
        in_new,
        candidate_only,
        different,
        weights=weights,
    )
    fields = [*account_for(comparison)]
    doubts += [*found, *doubts_about(comparison), *field_doubts(comparison, fields)]
    if reading.unpaired:
        doubts += unweighted_shifts(baseline)
    comparison, found = settle_axes(comparison, fields)
    doubts = [*comparison.baseline.doubts, *doubts_of(run), *doubts, *found]
    if is_latency_steady(comparison, fields):
        doubts = [doubt for doubt in doubts if doubt.kind != "latency_unit"]
    return replace(comparison, doubts=merged(doubts))


def _with_items_of(run: Run, baseline: Baseline) -> Baseline:
    """Return the baseline with an unpaired candidate's items after the incumbent's."""
    own, _ = item_table(run, baseline.listed)
    slicing, settings = baseline.slicing, baseline.settings
    if lacking := sorted(columns_of(slicing.axes) - set(own.columns)):
        raise BadInputError(f"{run.source}: no field {lacking[0].partition('.')[2]} to slice by")
    both = baseline.items, own.select(column for column in own.columns if column in baseline.items)
    tags = {c.name for side in both for c in side if c.dtype == pl.List}
    sides = [
        side.with_columns(
            *(pl.concat_list(c).list.drop_nulls() for c in tags if side.schema.get(c) == pl.String),
            pl.lit(number).alias(SIDE),
        )
        for number, side in enumerate(both)
    ]
    items = pl.concat(sides, how="diagonal_relaxed")
    merges = ([part.qualified for part in piece.merged] for piece in slicing.slices)
    return replace(
        baseline,
        items=items,
        incumbent=replace(baseline.incumbent, items=items.height),
        slicing=slice_items(items, slicing.axes).merged(merges),
        clusters=clusters_of(items, independent=settings.reading.independent),
        holdout=holdout_mask(items, settings.holdout),
    )


def _without_guess(baseline: Baseline) -> Baseline:
    """Return the baseline with nothing scored, in place of an exact match that nobody asked for."""
    rubric = replace(baseline.rubric, declared=())
    graded = baseline.graded.drop(f"^{RESULT}.*$")
    applies = applicability(baseline.items, rubric, [graded])
    return replace(
        baseline,
        rubric=rubric,
        graded=graded,
        applies=applies,
        incumbent=replace(baseline.incumbent, requests=settle(graded, applies, rubric)),
        doubts=(*(doubt for doubt in baseline.doubts if doubt.kind != GUESSED), could_match()),
    )


def _score(
    baseline: Baseline, run: Run, requests: pl.DataFrame
) -> tuple[Outcomes, Outcomes, pl.DataFrame, list[Doubt]]:
    """Return both runs' outcomes, the items that each requirement applies to, and any doubts."""
    items, rubric, old = baseline.items, baseline.rubric, baseline.incumbent
    graded, doubts = grade(run, requests, items, rubric)
    applies, olds = baseline.applies, old.requests
    if rubric.checks or baseline.settings.reading.unpaired:
        # The candidate can widen where a requirement applies, so the incumbent is settled again.
        applies = applicability(items, rubric, [baseline.graded, graded])
        olds = settle(baseline.graded, applies, rubric)
    news = settle(graded, applies, rubric)
    if not (news[OVERALL_RESULT].count() if rubric.scores else _has_outputs(run, news)):
        raise QuestionError(doubts) if unresolved(doubts) else _no_result(rubric, run, news)
    if ERRORS in olds or ERRORS in news:
        # A run that had no errors often has no field for them.
        errors = pl.col("errored").cast(float).alias(ERRORS)
        olds, news = olds.with_columns(errors), news.with_columns(errors)
    return replace(old, requests=olds), Outcomes(run, news, items.height), applies, doubts


def _has_outputs(run: Run, requests: pl.DataFrame) -> bool:
    rows = requests.filter(errored=False)["row"]
    return any(c.gather(rows).count() for c in run.frame.select("^(output|tool_calls)$"))


def _no_result(rubric: Rubric, run: Run, requests: pl.DataFrame) -> BadInputError:
    """Return the error for a candidate that has no result on any item."""
    if requests.is_empty():
        return BadInputError(f"{run.source}: no item has a first attempt, so nothing can be scored")
    if why_unscored(run) or not (run.results or (rubric.declared and "output" in run.frame)):
        return nothing_to_score(run)
    ask(doubts_of(run))
    return BadInputError(
        f"{run.source}: nothing to score: for the incumbent, overall means "
        f"{rubric.overall}, and this run has no such result"
    )
