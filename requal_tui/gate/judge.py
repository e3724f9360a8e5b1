"""The one way to a verdict."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property

import numpy as np
import polars as pl

from requal_tui import text
from requal_tui.comparison import (
    FROZEN_SHARES,
    OVERALL,
    RESULT,
    TIMED_DIFFERENTLY,
    WHOLE,
    Baseline,
    Comparison,
    Weights,
    timed_differently,
    unseen_harms,
)
from requal_tui.config import ANY, Gate
from requal_tui.doubts import Doubt, blocks, unresolved
from requal_tui.frozen import Frozen, replace
from requal_tui.gate import labelled, regressions
from requal_tui.gate.criteria import (
    expand,
    on_share,
    pooled_alarms,
    require_substance,
    to_be_shown,
)
from requal_tui.gate.criterion import COMPLETENESS, BuiltIn, Criterion
from requal_tui.gate.families import Floor, LatencyLimit
from requal_tui.gate.measures import Mean
from requal_tui.gate.verdicts import (
    Ruling,
    Verdict,
    Weighed,
    alarms,
    built_in,
    gate_verdict,
    gravity,
    rule,
    weigh,
)
from requal_tui.grouping import grouped
from requal_tui.review.labels import Labels
from requal_tui.review.sample import Sample
from requal_tui.stats.arrays import Floats, divide, spending

Acceptance = tuple[str, float | None, bool, str]
"""A criterion's name, its limit, whether it is suspect, and any doubts' causes: all as its signer
saw them. An earlier release stored no causes, so its signatures hold for any."""
LENIENT_JUDGE = blocks(
    "lenient_judge",
    "people's labels show that the judge favours the candidate, so its grades cannot give a pass",
    "judge on labels, with [review] in a study's requal.toml, or mend the judge",
)
UNSEEN_DROP = blocks(
    "identical_outputs",
    "the recorded results fell on pairs with identical outputs, which people do not label",
    "record what the two models did, such as their transcripts, or label those pairs in a table",
)
NO_LIMIT = blocks("no_limit", "no limit of the gate has to be shown on these items")
LOST_LIMIT = blocks(
    "no_limit",
    "an axis that describes the answer is not judged, and no other limit stands in for its own",
    "set that limit on the whole set too",
)


class Terms(Frozen):
    """All that a verdict depends on, apart from the runs."""

    gate: Gate | None = None
    fail_on_regression: bool = False
    live: bool = False
    """Judge the gate's rollback levels in place of its other limits."""
    alpha: float = 0
    """The two-sided level of the gate's limits. By default, that of the first round."""
    items: pl.Series | None = None
    """A mask of the items to judge, if not all. They keep the weights that they have among all."""
    frozen: pl.Series | None = None
    """The items whose slices' shares the whole set keeps. By default, all the incumbent's."""
    labels: Sequence[Labels] = ()
    accepted: Collection[Acceptance] = ()
    known_harms: Collection[str] = ()
    """Criteria with a FAIL on record, or harm on all the items. Even if they are watched, their
    estimates must be within the limit."""
    on_all: Sequence[Ruling] = ()
    """Where only some `items` are judged, the rulings on them all."""
    doubts: Sequence[Doubt] = ()
    concerns: Sequence[Ruling] = ()
    """Built-in rulings on matters that only the caller knows."""


@dataclass(frozen=True)
class Judgement:
    comparison: Comparison = field(compare=False)
    """As it was judged: with the gate's pools and weights, and with every doubt."""
    gate: Gate | None
    """None where only a regression was looked for."""
    rulings: tuple[Ruling, ...]
    confidence: float
    """Of the criteria's intervals: above 95% when the gate allows several looks."""
    on_labels: bool
    """Whether people's labels took the judge's place on the overall score."""

    @property
    def verdict(self) -> Verdict:
        return gate_verdict(self.rulings)

    @property
    def verdicts(self) -> dict[str, Verdict]:
        return {ruling.criterion.name: ruling.verdict for ruling in self.rulings}

    @cached_property
    def written(self) -> Sequence[Criterion]:
        """All of the gate's criteria, whether or not they were judged."""
        return expand(self.gate, self.comparison.baseline) if self.gate else ()

    @property
    def accepted(self) -> tuple[str, ...]:
        return tuple(ruling.criterion.name for ruling in self.rulings if ruling.accepted)

    @property
    def qualification(self) -> str:
        """What a pass rests on: "without evidence on …". Empty for a clean one."""
        subjects: dict[str, dict[str, None]] = {}
        for ruling in (ruling for ruling in self.rulings if ruling.waived):
            criterion, harm = ruling.criterion, ruling.criterion.harm
            signs = f"despite signs of a {'drop' if criterion.on_scores else 'rise'} in"
            lead = signs if ruling.suspect else "without evidence on"
            lead = "despite" if harm or criterion.is_doubt else lead
            subjects.setdefault(lead, {})[harm or criterion.subject] = None
        subjects["with no weight on"] = dict.fromkeys(self.comparison.weights.unweighted)
        phrases = [f"{lead} {text.listed(names)}" for lead, names in subjects.items() if names]
        return ", and ".join(phrases) if self.verdict is Verdict.PASS else ""


def error_level(gate: Gate, baseline: Baseline) -> float:
    """Return the two-sided level of the first round, for each declared candidate that shares it."""
    spent = spending(baseline.alpha, [1])[0] if gate.looks == ANY else baseline.alpha / gate.looks
    return spent / max(1, len(baseline.settings.candidates))


def judge(comparison: Comparison, terms: Terms) -> Judgement:
    """Return the verdict on these results. With both a gate and `fail_on_regression`, each must
    pass.

    Raises BadInputError for a gate that does not fit the runs, or that has nothing to show.
    """
    found = _judged(comparison, terms)
    if found.verdict is not Verdict.FAIL or (best := comparison.at_best) is comparison:
        return found
    at_best = _judged(best, terms).verdicts
    reason = "What looks like a drop may come from results that were left unscored"
    rulings = tuple(
        replace(ruling, verdict=Verdict.INCONCLUSIVE, suspect=True, reason=reason)
        if ruling.failed and at_best.get(ruling.criterion.name) is not Verdict.FAIL
        else ruling
        for ruling in found.rulings
    )
    return replace(found, rulings=rulings)


def _judged(comparison: Comparison, terms: Terms) -> Judgement:
    gate, criteria = terms.gate, list[Criterion]()
    if gate:
        terms = replace(terms, alpha=terms.alpha or error_level(gate, comparison.baseline))
        comparison, criteria = _under_gate(comparison, gate, terms)
    else:
        part = comparison if terms.items is None else comparison.within(terms.items)
        comparison = replace(part, one_family=True)
    labels = _labels_on(comparison, terms.labels)
    rulings, doubts, on_grades = list[Ruling](), [*terms.doubts, *unseen_harms(comparison)], False
    if terms.fail_on_regression:
        rulings += regressions.search(comparison, labels)
        on_grades = not any(each.outweigh_judge(WHOLE) for each in labels)
    if gate:
        limits, harms, carried = _try(comparison, criteria, terms)
        rulings += [*limits, _completeness(comparison, criteria, terms), *harms]
        rulings += regressions.still_harmed(comparison, labels, terms.on_all)
        doubts += _unweighted(comparison, criteria)
        if terms.items is not None and not to_be_shown(criteria):
            doubts.append(NO_LIMIT)
        on_grades |= not carried or any(c.on_overall and c not in carried for c in criteria)
    if on_grades and any(each.discredit_judge for each in labels):
        doubts.append(LENIENT_JUDGE)
    if any(each.decides and each.miss_a_drop for each in labels):
        doubts.append(UNSEEN_DROP)
    if doubts:  # a copy has to count its rows again
        comparison = replace(comparison, doubts=tuple(dict.fromkeys([*comparison.doubts, *doubts])))
    gravest: dict[str, Ruling] = {}
    for ruling in (*rulings, *terms.concerns, *_doubt_rulings(comparison.doubts)):
        name = ruling.criterion.name
        gravest[name] = min(gravest.get(name, ruling), ruling, key=gravity)
    signed = tuple(_signed(ruling, terms) for ruling in gravest.values())
    return Judgement(comparison, gate, signed, 1 - (terms.alpha or comparison.alpha), not on_grades)


def _under_gate(
    comparison: Comparison, gate: Gate, terms: Terms
) -> tuple[Comparison, list[Criterion]]:
    """Return the comparison with the gate's pools and weights, and the criteria to judge on it."""
    baseline = comparison.baseline.merged(gate.pools)
    written = expand(gate, baseline)
    require_substance(gate, written)
    due = [criterion for criterion in written if criterion.in_gate != terms.live]
    criteria = [
        on_share(criterion, baseline.size / baseline.items.height)
        for criterion in due
        if criterion.slice.axis not in comparison.answer_axes
    ]
    if to_be_shown(due) != to_be_shown(criteria):
        comparison = replace(comparison, doubts=(*comparison.doubts, LOST_LIMIT))
    frozen = comparison.in_old if terms.frozen is None else terms.frozen
    limited = (c.metric for c in criteria if isinstance(c.measure, Mean))
    amounts = tuple(dict.fromkeys([*comparison.amounts, *limited]))
    comparison = replace(
        comparison, baseline=baseline, weights=baseline.mix(gate.mix, frozen), amounts=amounts
    )
    if terms.items is None:
        return comparison, criteria
    part = comparison.within(terms.items)
    return part, list(_with_items_in(part.baseline, baseline, criteria))


def _with_items_in(
    part: Baseline, whole: Baseline, criteria: Sequence[Criterion]
) -> Iterator[Criterion]:
    """Yield the criteria that have items in the part, with any count scaled to its share."""

    @cache
    def shares(requirement: str) -> Floats:
        applies = whole.applies[RESULT + requirement]
        kept, of = (whole.slicing.sums(applies & each.scope) for each in (part, whole))
        return np.nan_to_num(divide(kept, of), nan=1)

    for each in criteria:
        share = shares(each.metric if each.on_scores else OVERALL)[whole.slicing.groups[each.slice]]
        if share:
            yield on_share(each, share)


def _labels_on(comparison: Comparison, labels: Iterable[Labels]) -> list[Labels]:
    scope = comparison.baseline.scope
    return [each.changed(lambda sample: sample.within(scope)) for each in labels]


def _try(
    comparison: Comparison, criteria: Sequence[Criterion], terms: Terms, *, at_worst: bool = False
) -> tuple[list[Ruling], list[Ruling], Weighed]:
    """Return the rulings on the limits, the rulings on harms that have no limit, and the evidence
    that labels gave in the judge's place."""
    alpha, labels = terms.alpha, terms.labels

    def weighed(some: Iterable[Criterion], on: Comparison) -> Weighed:
        return weigh(some, (on.at_worst if at_worst else on).on_mix, on.baseline.slicing, alpha)

    if at_worst:
        labels = [each.changed(Sample.at_worst) for each in labels if each.decides]
    labels = _labels_on(comparison, labels)
    pooled, alone = pooled_alarms(criteria), []
    own, unwritten = [*criteria, *pooled], set(pooled)
    evidence = weighed(own, comparison)
    if (turnover := comparison.turnover) and turnover.with_new and terms.gate:
        # Minimums and ceilings count every item. A few new ones can break one, but not prove it.
        with_new, every = _under_gate(turnover.with_new, terms.gate, terms)
        minimums = [criterion for criterion in every if isinstance(criterion, Floor)]
        on_whole = (criterion for criterion in minimums if criterion.slice is WHOLE)
        alone = [replace(c, name=f"new_items.{c.name}", alarm_only=True) for c in on_whole]
        evidence |= weighed(minimums, with_new) | weighed(alone, turnover.new_alone(with_new))
    carried: Weighed = {}
    objections: list[Ruling] = []
    for each in labels:
        carrying = labelled.carried(each, own, evidence, comparison, alpha)
        objections += labelled.objections(each, own, carrying, comparison.weights, alpha)
        carried |= carrying
    shown = comparison.at_worst if at_worst else comparison
    harms, limits = regressions.Harms(shown, labels, own), []
    for ruling in rule(
        evidence | carried,
        alpha,
        lambda each: harms.touch(each) or each.name in terms.known_harms,
        comparison.baseline.size,
    ):
        criterion = ruling.criterion
        if criterion in alone:
            ruling = replace(ruling, reason="the new items alone break it", settling=None)
        if criterion not in carried:
            ruling = _unless_meaningless(ruling, shown)
        if ruling.bars_pass or not (criterion in unwritten or criterion in alone):
            limits.append(ruling)
    return (
        limits,
        [*harms.rulings("rollback level" if terms.live else "limit"), *objections],
        carried,
    )


def _completeness(comparison: Comparison, criteria: Sequence[Criterion], terms: Terms) -> Ruling:
    """Return a ruling that is inconclusive unless the gate passes with every gap at its worst."""
    with_new = comparison.turnover and comparison.turnover.with_new
    if words := regressions.gap_words(comparison) or regressions.gap_words(with_new or comparison):
        limits, harms, _ = _try(comparison, criteria, terms, at_worst=True)
        if gate_verdict([_signed(each, terms) for each in (*limits, *harms)]) is not Verdict.PASS:
            doubt = f"The gate would not pass if these went against the candidate: {words}"
            return built_in(COMPLETENESS, doubt)
    return built_in(COMPLETENESS, None)


def _signed(ruling: Ruling, terms: Terms) -> Ruling:
    """Return the ruling, marked as accepted if it is open and someone signed for it as it is."""
    each = ruling.criterion
    ways = ((each.name, each.stated_limit, ruling.suspect, causes) for causes in (each.causes, ""))
    is_open = ruling.verdict is Verdict.INCONCLUSIVE
    return replace(ruling, accepted=is_open and any(way in terms.accepted for way in ways))


def _doubt_rulings(doubts: Iterable[Doubt]) -> Iterator[Ruling]:
    """Yield an inconclusive ruling for each kind of doubt that bars a pass."""
    for name, found in grouped(unresolved(doubts), lambda doubt: doubt.criterion).items():
        criterion = BuiltIn(name, causes=". ".join(sorted({doubt.cause for doubt in found})))
        yield Ruling(criterion, Verdict.INCONCLUSIVE, reason=". ".join(map(str, found)))


def _unweighted(comparison: Comparison, criteria: Sequence[Criterion]) -> Iterator[Doubt]:
    """Yield a doubt if the items that have no weight could hide a harm.

    They are held to the whole set's limits, as a watched slice would be.
    """
    weights = comparison.weights
    if weights.values is None or not weights.unweighted:
        return
    names, is_mix = text.listed(weights.unweighted), weights.name != FROZEN_SHARES
    left_out = weights.values == 0
    if not (comparison.paired or (is_mix and (left_out & comparison.in_old).any())):
        cause = f"the incumbent had no items in {names}, so the candidate's there count for nothing"
        yield blocks("unweighted", cause, "draw both runs from the same slices")
        return
    whole = [c for c in criteria if c.slice is WHOLE and c.is_statistical]
    alone = comparison.measured(Weights(left_out.cast(float)))
    found = weigh(whole, alone, comparison.baseline.slicing, comparison.alpha)
    if any(map(alarms, found.values())):
        cause = f"the items in {names} have no weight, and break a limit of the whole set"
        remedy = f"give them a share in the mix {weights.name}, or 0 to leave them out on purpose"
        yield blocks("unweighted", cause, remedy if is_mix else "judge on a mix that includes them")


def _unless_meaningless(ruling: Ruling, comparison: Comparison) -> Ruling:
    """Return the ruling, made inconclusive where its numbers mean nothing: on unusable weights or
    latencies, or if neither run ever meets a requirement.

    The comparison's doubt already bars a pass where neither run meets a requirement at all. This
    also withholds the FAIL that a broken validator would cause, and a single slice's PASS.
    """
    criterion, reason = ruling.criterion, None
    if criterion.slice is WHOLE and criterion.is_statistical:
        reason = comparison.weights.problem
    if criterion.on_scores and ruling.evidence.n:
        tally = comparison.on_mix.scores(criterion.metric)
        # A slice may fail a floor with no passes, so long as the validator passes something.
        group = comparison.baseline.slicing.groups.get(criterion.slice, 0) if ruling.passed else 0
        if tally.old.passes[group] == tally.new.passes[group] == 0:
            reason = f"neither run ever meets {criterion.metric} here; check the validator"
    # Timing the candidate ourselves can only make it look slower, so that pass stands.
    stands = ruling.passed and not comparison.old.run.timed_by_requal
    if isinstance(criterion, LatencyLimit) and timed_differently(comparison) and not stands:
        reason = TIMED_DIFFERENTLY
    if reason is None:
        return ruling
    suspect = ruling.bars_pass and criterion.alarm_only
    return Ruling(criterion, Verdict.INCONCLUSIVE, ruling.evidence, suspect, reason=reason)
