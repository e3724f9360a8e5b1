"""A comparison against a gate, with the criteria that every gate has."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace

from requal_tui import text
from requal_tui.comparison.baseline import Baseline
from requal_tui.comparison.comparison import Comparison
from requal_tui.comparison.results import OVERALL, WHOLE, Finding, Row, Slice
from requal_tui.comparison.rows.measurements import Measurements
from requal_tui.comparison.slices.weights import Weights
from requal_tui.config.gate_file import ANY, Gate
from requal_tui.doubts import Doubt, blocks, unresolved
from requal_tui.errors import BadInputError
from requal_tui.gate.criteria import expand
from requal_tui.gate.criterion import BuiltIn, Criterion
from requal_tui.gate.reviewed import Labels, rests_on_labels
from requal_tui.gate.verdicts import Judgement, Ruling, Verdict, gate_verdict, rule, weigh
from requal_tui.review.review import Review
from requal_tui.stats.spending import spending

FROZEN_SHARES = "frozen shares"
COMPLETENESS, UNCOVERED, DISTINCT, HOLDOUT = "completeness", "uncovered", "distinct", "holdout"
Acceptance = tuple[str, float | None, bool]
"""A criterion's name, its limit, and whether it is suspect: all as its signer saw them."""


def require_substance(gate: Gate, criteria: Sequence[Criterion]) -> None:
    if not any(c.is_statistical and not c.alarm_only for c in criteria):
        raise BadInputError(
            f"{gate.source}: nothing here has to be shown, so any candidate would pass; "
            "add a limit such as [aggregate] max_regression = 0.02"
        )


def error_level(gate: Gate, baseline: Baseline) -> float:
    """The two-sided level of the first round, for each of the declared candidates that share it."""
    spent = spending(baseline.alpha, [1])[0] if gate.looks == ANY else baseline.alpha / gate.looks
    return spent / max(1, len(baseline.settings.candidates))


def judge(
    comparison: Comparison,
    gate: Gate,
    frozen_shares: Weights,
    accepted: Collection[Acceptance] = (),
    doubts: Sequence[Ruling] = (),
    alpha: float | None = None,
    review: Review | None = None,
) -> Judgement:
    """`doubts` are further built-in rulings, on matters that only the study knows.

    `alpha` is the two-sided level, by default the first round's. With a `review`, whose rounds
    share that level, the criteria on `overall` rest on its labels.
    """
    baseline = comparison.baseline
    written = expand(gate, baseline)
    require_substance(gate, written)
    share = int(baseline.scope.sum()) / baseline.scope.len()
    criteria = [criterion.on_share(share) for criterion in written if criterion.in_gate]
    weights = comparison.mixes[gate.mix] if gate.mix else frozen_shares
    alpha = error_level(gate, baseline) if alpha is None else alpha

    def with_acceptance(ruling: Ruling) -> Ruling:
        agreed = (ruling.criterion.name, ruling.criterion.limit, ruling.suspect) in accepted
        return replace(ruling, accepted=agreed and ruling.verdict is Verdict.INCONCLUSIVE)

    labels = Labels(review, weights) if review else None

    def rulings(*, at_worst: bool) -> Iterator[Ruling]:
        measured = (comparison.measured_at_worst if at_worst else comparison.measured)(weights)
        graded = weigh(criteria, measured, baseline.slicing, alpha)
        evidence = labels.weigh(criteria, graded, at_worst=at_worst) if labels else graded
        for ruling, by_grades in zip(rule(criteria, evidence, alpha), graded, strict=True):
            if labels and rests_on_labels(ruling.criterion):
                sound = labels.explained(ruling, by_grades)
            else:
                sound = _unless_meaningless(ruling, measured, weights, baseline.slicing.groups)
            yield with_acceptance(_unless_on_answers(sound, comparison.answer_axes))

    actual = list(rulings(at_worst=False))
    worst = list(rulings(at_worst=True)) if comparison.gap_items else None
    uncovered = _uncovered(comparison.rows, criteria, labels)
    built_ins = [_completeness(comparison, worst), uncovered, *doubts]
    left_out = _unweighted_doubts(comparison, criteria, weights, gate.mix, alpha)
    built_ins += doubt_rulings([*comparison.doubts, *left_out])
    weighting = gate.mix or (FROZEN_SHARES if weights.values is not None else None)
    found = (*actual, *map(with_acceptance, built_ins))
    return Judgement(
        found,
        1 - alpha,
        weighting,
        weights.unweighted,
        round(baseline.alpha / alpha),
        weights=weights,
    )


def built_in(name: str, doubt: str | None) -> Ruling:
    verdict = Verdict.INCONCLUSIVE if doubt else Verdict.PASS
    return Ruling(BuiltIn(name), verdict, reason=doubt)


def doubt_rulings(doubts: Iterable[Doubt]) -> list[Ruling]:
    """A built-in criterion for each kind of doubt that bars a pass."""
    reasons: dict[str, list[str]] = {}
    for doubt in unresolved(doubts):
        reasons.setdefault(f"doubt.{doubt.kind}", []).append(str(doubt))
    return [built_in(name, ". ".join(found)) for name, found in reasons.items()]


def _unweighted_doubts(
    comparison: Comparison,
    criteria: Sequence[Criterion],
    weights: Weights,
    mix: str | None,
    alpha: float,
) -> Iterator[Doubt]:
    """Items that the weights leave out are watched as an alarm is, on the whole set's limits."""
    if weights.values is None or not weights.unweighted:
        return
    names = text.listed(weights.unweighted)
    if not (mix or comparison.paired):
        cause = f"the incumbent had no items in {names}, so the candidate's there count for nothing"
        yield blocks("unweighted", cause, "draw both runs from the same slices")
        return
    whole = [c for c in criteria if c.slice is WHOLE and c.is_statistical]
    alone = comparison.measured(Weights((weights.values == 0).cast(float)))
    if any(e.p_fail < alpha / 2 for e in weigh(whole, alone, comparison.baseline.slicing, alpha)):
        cause = f"the items in {names} have no weight, and break a limit of the whole set"
        remedy = f"give them a share in the mix {mix}, or 0 to leave them out on purpose"
        yield blocks("unweighted", cause, remedy if mix else "judge on a mix that includes them")


def _unless_on_answers(ruling: Ruling, answer_axes: Collection[str]) -> Ruling:
    """A slice chosen by how the incumbent answered shows a drop even for an equal model."""
    failing = ruling.verdict is Verdict.FAIL or ruling.suspect
    if not (failing and ruling.criterion.slice.axis in answer_axes):
        return ruling
    reason = "its axis describes the answer, not the item"
    return Ruling(ruling.criterion, Verdict.INCONCLUSIVE, ruling.evidence, reason=reason)


def _unless_meaningless(
    ruling: Ruling, measured: Measurements, weights: Weights, groups: dict[Slice, int]
) -> Ruling:
    """Inconclusive if the weights are unusable, or if neither run ever meets the requirement.

    The comparison's doubt already bars a pass where neither run meets a requirement at all. This
    also withholds the FAIL that a broken validator would cause, and a single slice's PASS.
    """
    criterion, reason = ruling.criterion, None
    if criterion.slice is WHOLE and criterion.is_statistical:
        reason = weights.problem
    if criterion.on_scores and ruling.evidence.n:
        tally = measured.scores(criterion.metric)
        # A slice may fail a floor with no passes, so long as the validator passes something.
        group = groups[criterion.slice] if ruling.verdict is Verdict.PASS else 0
        if tally.old.passes[group] == tally.new.passes[group] == 0:
            reason = f"neither run ever meets {criterion.metric} here; check the validator"
    if reason is None:
        return ruling
    return Ruling(criterion, Verdict.INCONCLUSIVE, ruling.evidence, reason=reason)


def _completeness(comparison: Comparison, worst: Sequence[Ruling] | None) -> Ruling:
    if worst is None or gate_verdict(worst) is Verdict.PASS:
        return built_in(COMPLETENESS, None)
    gaps = [
        f"{text.counted(gap.n, 'item')} {gap.description}"
        for gap in comparison.gaps
        if gap.slice is WHOLE
    ]
    doubt = f"the gate would not pass if these went against the candidate: {text.listed(gaps, 8)}"
    return built_in(COMPLETENESS, doubt)


def _uncovered(rows: Sequence[Row], criteria: Sequence[Criterion], labels: Labels | None) -> Ruling:
    fallen = [row for row in rows if row.finding is Finding.REGRESSION]
    found = labels.regressions(fallen) if labels else ((r.slice, r.requirement) for r in fallen)
    names = list(dict.fromkeys(_uncovered_names(found, rows, criteria)))
    doubt = f"{text.listed(names)} fell and {'have' if names[1:] else 'has'} no limit"
    return built_in(UNCOVERED, doubt if names else None)


def _uncovered_names(
    regressions: Iterable[tuple[Slice, str]], rows: Sequence[Row], criteria: Sequence[Criterion]
) -> Iterator[str]:
    judged = {(c.slice, c.metric) for c in criteria if c.on_scores}
    # A criterion on a slice that holds all of a requirement's items is that requirement's own.
    judged |= {
        (WHOLE, row.requirement)
        for row in rows
        if row.share == 1 and (row.slice, row.requirement) in judged
    }
    for piece, requirement in regressions:
        if (piece, requirement) in judged:
            continue
        if (WHOLE, requirement) not in judged and requirement != OVERALL:
            yield requirement
        elif (piece, OVERALL) not in judged:
            yield "the whole set" if piece is WHOLE else piece.name
