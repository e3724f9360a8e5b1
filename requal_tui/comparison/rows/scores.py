"""Tallies as result rows, with their findings."""

import math
from collections.abc import Sequence

import numpy as np

from requal_tui.comparison.results import (
    OVERALL,
    Cells,
    Estimate,
    Finding,
    Rate,
    Row,
    Settling,
    Slice,
)
from requal_tui.comparison.rows.tally import TIE, Scores, Tally
from requal_tui.stats.arrays import Bools, Floats, Interval, Tails, divide
from requal_tui.stats.decisions import holm
from requal_tui.stats.sizes import n_to_settle

UNREALISTIC_GROWTH = 10


def numbers(values: Floats) -> list[float | None]:
    return [value if math.isfinite(value) else None for value in values.tolist()]


def estimates(values: Floats, interval: Interval) -> list[Estimate | None]:
    columns = zip(numbers(values), numbers(interval.low), numbers(interval.high), strict=True)
    return [None if value is None else Estimate(value, low, high) for value, low, high in columns]


def is_realistic(more: float, suite: float) -> bool:
    """Whether so many more items leave the suite within `UNREALISTIC_GROWTH` times its size."""
    return suite + more <= UNREALISTIC_GROWTH * suite


def settling(growth: float, items: float, suite: int, heading: str | None) -> Settling:
    """For a result that needs `growth` times its `items`, which are part of a `suite`."""
    more = items * (growth - 1)
    if not is_realistic(more, max(items, suite)):
        return Settling(None)
    return Settling(max(1, math.ceil(more)), heading)


def findings(
    tails: Tails, scored: Floats | Bools, slices: Sequence[Slice], alpha: float
) -> tuple[Floats, list[Finding]]:
    """Each group's adjusted two-sided p-value, and the label that it earns.

    The whole set, which comes first, stands alone, so that its finding does not depend on how it
    is sliced. The slices that have items are one Holm family, and the pools among them another.
    Drops and gains are corrected apart, so that no drop loses its finding when a gain is spoilt.
    """
    rises, drops = (np.where(scored > 0, np.minimum(1, 2 * p), np.nan) for p in tails)
    tested = 1 + np.flatnonzero(scored[1:])
    is_pool = np.array([piece.merged != () for piece in slices])[tested]
    for family in (tested[~is_pool], tested[is_pool]):
        rises[family], drops[family] = holm(rises[family]), holm(drops[family])
    labels = [Finding.INCONCLUSIVE] * len(scored)
    for finding, adjusted in ((Finding.IMPROVEMENT, rises), (Finding.REGRESSION, drops)):
        for group in np.flatnonzero(adjusted < alpha):
            labels[group] = finding
    return np.minimum(rises, drops), labels


def rates(scores: Scores, alpha: float) -> list[Rate | None]:
    columns = (scores.passes, scores.n, scores.mean, *scores.interval(alpha))
    return [
        Rate(int(passes) if passes.is_integer() else passes, int(n), rate, low, high, alpha)
        if n
        else None
        for passes, n, rate, low, high in zip(*(c.tolist() for c in columns), strict=True)
    ]


def _effective_sizes(scores: Scores) -> list[int]:
    return list(map(int, scores.effective_n.tolist()))


def incumbent_rows(
    requirement: str, scores: Scores, slices: Sequence[Slice], alpha: float
) -> list[Row]:
    n, units, effective = scores.n.tolist(), scores.units.size(), _effective_sizes(scores)
    shares, floors = numbers(divide(scores.n, n[0])), numbers(scores.detection_floor(alpha))
    return [
        Row(
            piece,
            requirement,
            n=int(n[g]),
            units=int(units[g]),
            effective_n=effective[g],
            plain=bool(scores.plain[g]),
            share=shares[g],
            floor=floors[g],
            alpha=alpha,
            incumbent=rate,
        )
        for g, (piece, rate) in enumerate(zip(slices, rates(scores, alpha), strict=True))
        if rate or g == 0 or requirement == OVERALL
    ]


def paired_rows(
    requirement: str,
    tally: Tally,
    slices: Sequence[Slice],
    mix: str | None = None,
    *,
    alpha: float,
    suite: int = 0,
) -> list[Row]:
    """The whole set (`slices[0]`), then each slice that has items.

    `suite` counts all items, whether or not the requirement applies to them.
    """
    old, new, pairs = tally.old, tally.new, tally.pairs
    p_values, p_drop = tally.p_values(), tally.p_drop().tolist()
    adjusted, labels = findings(tally.against_zero, np.minimum(old.n, new.n), slices, alpha)
    n, units, effective = new.n.tolist(), new.units.size().tolist(), _effective_sizes(new)
    shares, floors = numbers(divide(new.n, n[0])), numbers(old.detection_floor(alpha))
    old_rates, new_rates = rates(old, alpha), rates(new, alpha)
    plain, raw, corrected = tally.plain.tolist(), p_values.tolist(), numbers(adjusted)
    variances, alphas = tally.variance().tolist(), (alpha, alpha / max(1, sum(map(bool, n[1:]))))
    unit_sizes = [n_to_settle(variance=1, distance=1, alpha=each) for each in alphas]
    cells = [None] * len(slices) if pairs is None else _cells(tally)

    rows = []
    for g, delta in enumerate(estimates(tally.delta, tally.interval(alpha))):
        if delta is None and g and requirement != OVERALL:
            continue
        undecided = delta is not None and labels[g] is Finding.INCONCLUSIVE
        to_settle = None
        if delta and undecided:
            family_alpha, unit_size = alphas[g > 0], unit_sizes[g > 0]
            distance = delta.value if abs(delta.value) > TIE else 0
            needed = unit_size * variances[g] / distance / distance if distance else math.inf
            # However steady the change, a sign test needs this many changed items.
            counts = cells[g]
            net = abs(counts.regressed - counts.fixed) / n[g] if counts else 0
            needed = max(needed, math.log2(2 / family_alpha) / max(abs(distance), net, TIE))
            heading = Finding.REGRESSION if distance < 0 else Finding.IMPROVEMENT
            to_settle = settling(needed / max(1, effective[g]), n[g], suite, heading)
        # The interval counts every repeat, so it can show a drop that the test does not.
        below_zero = bool(delta and not plain[g] and (delta.high or 0) < 0)
        rows.append(
            Row(
                slices[g],
                requirement,
                n=int(n[g]),
                units=int(units[g]),
                effective_n=effective[g],
                plain=plain[g] and pairs is not None,
                share=shares[g],
                floor=floors[g],
                alpha=alpha,
                incumbent=old_rates[g],
                candidate=new_rates[g],
                delta=delta,
                pairs=cells[g] if delta else None,
                mcnemar_p=raw[g] if delta and plain[g] and pairs and not tally.method else None,
                p_drop=p_drop[g] if delta else None,
                adjusted_p=corrected[g],
                finding=labels[g],
                suspect=undecided and (p_drop[g] < alpha / 2 or below_zero),
                settling=to_settle,
                mix=mix,
            )
        )
    return rows


def _cells(tally: Tally) -> Sequence[Cells | None]:
    assert tally.pairs is not None
    counted = np.array([tally.pairs.both, tally.pairs.regressed, tally.pairs.fixed])
    table = np.vstack([counted, tally.old.n - counted.sum(axis=0)]).astype(np.int64)
    return [Cells(*counts) for counts in table.T.tolist()]
