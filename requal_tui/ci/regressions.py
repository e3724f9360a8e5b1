"""The rulings of `--fail-on regression`, which needs no gate."""

from collections.abc import Sequence
from dataclasses import replace

from requal_tui import text
from requal_tui.comparison.comparison import Comparison
from requal_tui.comparison.results import OVERALL, WHOLE, Finding, Row
from requal_tui.comparison.slices.weights import Weights
from requal_tui.gate.criterion import BuiltIn
from requal_tui.gate.judge import COMPLETENESS, built_in
from requal_tui.gate.verdicts import Ruling, Verdict
from requal_tui.report.wording.sentences import row_name

REGRESSION = "regression"
UNANSWERED = ("missing", "no_first_attempt", "unscored", "missing_repeats")


def regressions(rows: Sequence[Row]) -> list[Row]:
    """The findings that stand once every row is allowed for.

    One score's findings are wrongly a regression at most `alpha` of the time: half for the whole
    set and half for its slices. With requirements that score differently, the overall score keeps
    half of that error and they share the rest.
    """
    scores: dict[str, list[object]] = {}
    for row in rows:
        scores.setdefault(row.requirement, []).append((row.slice, row.delta, row.adjusted_p))
    others = len(set(map(tuple, scores.values()))) - 1

    def level(row: Row) -> float:
        if not others:
            return row.alpha
        return row.alpha / 2 / (1 if row.requirement == OVERALL else others)

    found = (row for row in rows if row.finding is Finding.REGRESSION)
    return [row for row in found if (row.adjusted_p or 0) < level(row)]


def _name(row: Row) -> str:
    return "the whole set" if (row.requirement, row.slice) == (OVERALL, WHOLE) else row_name(row)


def regression_ruling(comparison: Comparison) -> Ruling:
    if found := regressions(comparison.rows):
        reason = f"a regression in {text.listed(list(map(_name, found)), 8)}"
        return Ruling(BuiltIn(REGRESSION), Verdict.FAIL, reason=reason)
    weak = [_name(row) for row in comparison.rows if row.finding is Finding.REGRESSION]
    chance = f"among so many rows, the drop in {text.listed(weak)} could be chance"
    return Ruling(BuiltIn(REGRESSION), Verdict.PASS, reason=chance if weak else None)


def completeness_ruling(comparison: Comparison) -> Ruling:
    """With no limit to test a gap against, any item that the candidate left out is one too many.
    Other gaps count if they could hide a regression."""
    gaps = [gap for gap in comparison.gaps if gap.slice is WHOLE]
    if gaps and not any(gap.kind in UNANSWERED for gap in gaps):
        worst = comparison.measured_at_worst(Weights())
        if not regressions(replace(comparison, old=worst.old, new=worst.new).rows):
            gaps = []
    named = text.listed([f"{text.counted(gap.n, 'item')} {gap.description}" for gap in gaps], 8)
    return built_in(COMPLETENESS, f"a regression could hide in {named}" if gaps else None)
