"""Limits on the overall score, weighed on people's labels."""

from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np

from requal_tui import text
from requal_tui.comparison import WHOLE, Comparison, Estimate, Weights, estimates
from requal_tui.errors import typed
from requal_tui.frozen import replace
from requal_tui.gate.criterion import BY_LABELS, UNCOVERED, Criterion
from requal_tui.gate.evidence import Evidence, by_group
from requal_tui.gate.verdicts import Ruling, Weighed, alarms, built_in, rule
from requal_tui.review.labels import Labels
from requal_tui.review.sample import Sample

_WHOSE = "by people's labels"
WEIGHTED = "labels give no interval on weighted items, until every item has one"


def beyond_labels(criterion: Criterion, held_out: int, *, grades: bool) -> str | None:
    """Return why no number of labels would settle a criterion, if that is so."""
    if held_out:
        when = typed("`requal reveal`", "the holdout is revealed")
        return f"{text.counted(held_out, 'held-out item')} cannot be labelled before {when}"
    if not (grades or criterion.compares):
        return 'preferences give no score; a minimum takes mode = "grade" under [review]'
    return None


def _weigh(
    criteria: Sequence[Criterion], sample: Sample, labels: Labels, weights: Weights, alpha: float
) -> Weighed:
    """Return the evidence on those of the criteria that the sample has labels enough for.

    The p-values allow for a review's rounds, so they compare with the verdict's own level.
    """

    @cache
    def weighed(of_change: bool, on_whole: bool, bound: float, share: float) -> list[Evidence]:
        method = sample.method(weights if on_whole else Weights(), of_change=of_change)
        if method is None:
            return []
        shown = estimates(method.estimate(), method.interval(alpha * share))
        tails = np.minimum(1, np.array(method.tails(np.full(len(shown), bound))) / share)
        clearance = sample.middle(method) - bound
        return by_group(Evidence, np.ones(len(shown)), shown, *tails, clearance=clearance)

    found = {}
    for each in criteria:
        piece, group = each.slice, sample.groups[each.slice]
        if (labels.are_grades or each.compares) and sample.enough[group]:
            bound = -each.limit if each.compares else each.limit
            if known := weighed(each.compares, piece is WHOLE, bound, labels.share_for(piece)):
                found[each] = replace(known[group], n=sample.size(piece), wanting=_WHOSE)
    return found


def carried(
    labels: Labels,
    criteria: Sequence[Criterion],
    graded: Weighed,
    comparison: Comparison,
    alpha: float,
) -> Weighed:
    """Return the evidence that deciding labels put in place of the judge's `graded`."""
    baseline, weights = comparison.baseline, comparison.weights
    sample = labels.by_rounds or labels.sample
    if not (sample and labels.sample and labels.decides):
        return {}
    overall = [criterion for criterion in criteria if criterion.on_overall]
    settled = _weigh(overall, sample, labels, weights, alpha)
    # An alarm takes every label so far, and allows for no rounds.
    so_far = _weigh(overall, labels.sample, replace(labels, review=None, share=1), weights, alpha)
    found = {}
    for criterion in overall:
        piece = criterion.slice
        obstacle = beyond_labels(criterion, labels.reviewed.held_out, grades=labels.are_grades)
        if piece is WHOLE and criterion not in settled and not weights.are_even(baseline.scope):
            obstacle = obstacle or WEIGHTED
        if obstacle and not labels.required:
            continue
        if criterion.compares and sample.finds_nothing_acceptable[sample.groups[piece]]:
            obstacle = "people found no answer of either model acceptable"
        own = Evidence(sample.size(piece))
        own = own if obstacle else settled.get(criterion, own)
        warnings = [so_far.get(criterion, own)]
        if criterion.alarm_only and (obstacle or not labels.outweigh_judge(piece)):
            warnings.append(graded[criterion])
        wanting, more = (obstacle, 0) if obstacle else _wanting(criterion, labels, sample)
        found[criterion] = replace(
            own,
            p_alarm=min(each.p_fail for each in warnings),
            clearance=min(each.clearance for each in warnings),
            wanting=wanting,
            more_labels=more,
        )
    for count in () if baseline.rubric.scores else (c for c in criteria if not c.is_test):
        n = sample.size(count.slice)
        found[count] = Evidence(n, Estimate(n, n, n), float(n < count.limit))
    return found


def _wanting(criterion: Criterion, labels: Labels, sample: Sample) -> tuple[str, int]:
    """Return what it would take to settle the criterion, and the labels for the next round."""
    piece, more = criterion.slice, 0
    if not sample.size(piece):
        return "the runs have no data for it", 0
    standing = labels.review.standing(piece) if labels.review else None
    if standing and standing.coming:
        more = standing.coming.size - standing.answered
        wanted = f"needs {text.counted(more, 'more label')} for round {standing.coming.number}"
        if standing.planned > standing.coming.size:
            wanted += f", of about {standing.planned:,} in all"
    elif labels.cover(piece):
        wanted = "every pair is labelled, so it takes more items"
    else:
        wanted = "it rests on people's labels, and takes more of them"
    if not criterion.compares and sample.ties(piece):
        tied = text.counted(sample.ties(piece), "item")
        wanted += f"; {tied} with identical outputs, and so no label, may all be failures"
    return wanted, more


def objections(
    labels: Labels,
    criteria: Sequence[Criterion],
    carrying: Weighed,
    weights: Weights,
    alpha: float,
) -> Iterator[Ruling]:
    """Yield what labels hold against a pass, apart from the criteria that they are `carrying`.

    A limit that they break fails. One that they cannot show stays open, if they show a drop there
    or no pair is left to label. Any other drop that they show blocks a pass by itself.
    """
    fallen = {row.slice: row for row in labels.rows() if row.fell}
    limits = [criterion for criterion in criteria if criterion.on_overall]
    rest = [each for each in limits if each not in carrying and labels.are_grades]
    found = _weigh(rest, labels.sample, labels, weights, alpha) if labels.sample else {}
    named = {}
    for each, evidence in found.items():
        own = (fallen[each.slice],) if each.slice in fallen else ()
        named[replace(each, name=f"{BY_LABELS}.{each.name}", fallen=own)] = evidence
    for ruling in rule(named, alpha, lambda each: each.slice in fallen):
        piece = ruling.criterion.slice
        in_doubt = alarms(ruling.evidence) or piece in fallen or labels.cover(piece)
        if ruling.bars_pass and in_doubt:
            yield replace(ruling, reason=_WHOSE)
    answered = {each.slice for each in carrying | found if each.on_overall}
    if labels.decides:  # a drop that has no limit is then among the table's
        answered |= fallen.keys() - {criterion.slice for criterion in limits}
    if rows := [row for piece, row in fallen.items() if piece not in answered]:
        harm = "a drop in people's labels" if labels.are_grades else "people's preference"
        what = "people's labels show a drop" if labels.are_grades else "people prefer the incumbent"
        names = text.listed(row.words for row in rows)
        yield built_in(f"{UNCOVERED}.{BY_LABELS}", f"{what} on {names}", harm, *rows)
