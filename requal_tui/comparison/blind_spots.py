"""What a comparison's rows leave out, though it could change a verdict."""

from collections.abc import Iterable, Iterator

import polars as pl

from requal_tui import text
from requal_tui.comparison.baseline import Baseline
from requal_tui.comparison.items.table import INCUMBENT_LACKS
from requal_tui.comparison.results import OVERALL, Finding
from requal_tui.comparison.rows.measurements import Measurements
from requal_tui.comparison.rows.scores import findings
from requal_tui.comparison.scores.outcomes import Outcomes
from requal_tui.comparison.scores.requests import COST, LATENCY, REFUSALS
from requal_tui.comparison.scores.scoring import RESULT
from requal_tui.comparison.slices.axes import parse_axis
from requal_tui.comparison.slices.picking import is_private
from requal_tui.comparison.slices.slicing import slice_items
from requal_tui.doubts import Doubt, blocks, resolved
from requal_tui.runs.frame import CHECK, FIELD, Run


def one_sided(baseline: Baseline, old: Outcomes, new: Outcomes) -> Iterator[Doubt]:
    """Checks and measures that are not in both runs."""
    rubric = baseline.rubric
    olds, news = _graded_checks(old.run), _graded_checks(new.run)
    scored_here = {OVERALL, *(requirement.name for requirement in rubric.declared)}
    named = {*old.run.checks, *new.run.checks} - scored_here
    lacking = {
        "the incumbent has no": news - olds,
        "the candidate has no": olds - news,
        "neither run has a": named - olds - news,
    }
    for who, checks in lacking.items():
        if names := sorted(checks & named):
            yield blocks(
                "ungraded_check",
                f"{who} result for {text.listed(names)}, so it cannot be compared",
                f"grade both runs on it, or leave it out with --column checks.{names[0]}=",
            )
    if old.run.model and old.run.model == new.run.model:
        yield resolved("same_model", f"Both runs name the model {old.run.model}.")
    if not old.records(REFUSALS) and new.values(REFUSALS).sum():
        yield blocks(
            "one_sided_measure",
            "the candidate has refusals and the incumbent records none, so they cannot be compared",
            "find them in both runs with --refused-when, or leave them out with --column refused=",
        )
    for measure, name in ((LATENCY, "latency"), (COST, "cost")):
        if new.records(measure) and not old.records(measure):
            cause = f"Only the candidate records {name}, so no change in it is judged."
            yield resolved("one_sided_measure", cause)
    for side in (old, new):
        if baseline.settings.prices and not side.records(COST):
            cause = "no cost, which takes token counts and the model's price"
            yield resolved("no_cost", cause, at=side.run.source)


def _graded_checks(run: Run) -> set[str]:
    return {check for check in run.checks if run.frame[CHECK + check].count()}


def never_met(baseline: Baseline, old: Outcomes, new: Outcomes) -> Iterator[Doubt]:
    """Nothing against nothing shows no drop, however bad the candidate is."""

    def is_unmet(name: str) -> bool:
        values = pl.concat([side.values(RESULT + name) for side in (old, new)])
        return not (values > 0).any()

    rubric = baseline.rubric
    unmet = [name for name in rubric.parts if is_unmet(name)] or [OVERALL] * is_unmet(OVERALL)
    if unmet:
        yield blocks(
            "never_met",
            f"no item of either run meets {text.listed(unmet)}",
            "check the rule or validator behind it",
        )


def candidate_only(count: int) -> Iterator[Doubt]:
    if count:
        yield blocks(
            INCUMBENT_LACKS,
            f"the candidate has {text.counted(count, 'item')} that the incumbent lacks, "
            "and they are not judged",
            "run the incumbent on them, or take them out",
        )


def unsliced(
    baseline: Baseline, fields: Iterable[str], old: Outcomes, new: Outcomes
) -> Iterator[Doubt]:
    """Fields with too many values for a table, or with private ones, are tested all the same."""
    for field in fields:
        slicing = slice_items(baseline.items, [parse_axis(field, baseline.items.columns)])
        cut = baseline.cut_of(slicing.members, len(slicing.slices))
        tally = Measurements(cut, old, new, paired=True).scores(OVERALL)
        _, labels = findings(tally.against_zero, tally.new.n, slicing.slices, baseline.alpha)
        fallen = [g for g, label in enumerate(labels) if g and label is Finding.REGRESSION]
        size = f"{field} has {len(slicing.slices) - 1:,} values, too many to be picked as an axis"
        if private := is_private(baseline.items[FIELD + field]):
            size = f"{field} reads as users' own text, so it is not picked as an axis"
        if not fallen:
            yield resolved(
                "unsliced", f"{size}; none shows a regression (--by {field} lists them)."
            )
            continue
        drops = [
            f"{slicing.slices[g].name} fell {text.points(-tally.delta[g])} points "
            f"(n={tally.new.n[g]:,.0f})"
            for g in sorted(fallen, key=lambda g: tally.delta[g])
        ]
        found = f"{len(fallen):,} of its values fell" if private else text.listed(drops, 3)
        yield blocks("unsliced", f"{size}, and {found}", f"slice with --by {field}")
