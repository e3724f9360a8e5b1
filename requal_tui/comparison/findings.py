"""Tallies as result rows, with their findings."""

import math
from collections.abc import Sequence

import numpy as np
from scipy import special

from requal_tui.comparison.results import (
    OVERALL,
    SIGNS,
    TIE,
    WHOLE,
    Cells,
    Estimate,
    Finding,
    Rate,
    Row,
    Settling,
    Slice,
)
from requal_tui.comparison.tally import Scores, Tally
from requal_tui.frozen import replace
from requal_tui.stats.arrays import (
    POWER,
    Bools,
    Floats,
    Interval,
    Tails,
    critical_z,
    divide,
    floats,
    holm,
)

UNREALISTIC_GROWTH = 10
FEW_UNITS, STEEP = 10, 0.1


def numbers(values: Floats) -> list[float | None]:
    """Return the values, with None for those that are not finite."""
    return [value if math.isfinite(value) else None for value in values.tolist()]


def estimates(values: Floats, interval: Interval) -> list[Estimate | None]:
    """Return each group's value with its interval, or None where it has no value."""
    columns = zip(*map(numbers, (values, *interval)), strict=True)
    return [None if value is None else Estimate(value, *ends) for value, *ends in columns]


def is_realistic(more: float, suite: float) -> bool:
    """Return whether so many more items leave the suite within `UNREALISTIC_GROWTH` times its
    size."""
    return suite + more <= UNREALISTIC_GROWTH * suite


def shows_signs(row: Row) -> bool:
    """Return whether the row is the whole set's overall score, and shows signs of a drop."""
    is_total = (row.slice, row.requirement) == (WHOLE, OVERALL)
    # A few clusters show next to nothing, even if they collapse, so the items' word is taken.
    is_clear = row.change * row.n**0.5 < -critical_z(2 * SIGNS)
    is_steep = is_clear and (row.units < FEW_UNITS or row.change < -STEEP)
    return is_total and row.p_drop is not None and (row.p_drop < SIGNS or is_steep)


def settling(growth: float, items: float, suite: int, heading: str | None) -> Settling:
    """Return the items to add to a result that needs `growth` times its `items`, which are part
    of a `suite`."""
    more = items * (growth - 1)
    if not is_realistic(more, max(items, suite)):
        return Settling(None)
    return Settling(max(1, math.ceil(more)), heading)


def findings_among(
    tails: Tails, scored: Floats | Bools, slices: Sequence[Slice], alpha: float
) -> tuple[Floats, list[Finding]]:
    """Return each group's adjusted two-sided p-value, and the label that it earns.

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
    """Return each group's score with the interval that is shown, or None where it has no items."""
    columns = (scores.passes, scores.n, scores.mean, *scores.interval(alpha, exact=False))
    return [
        Rate(int(passes) if passes.is_integer() else passes, int(n), rate, low, high, alpha)
        if n
        else None
        for passes, n, rate, low, high in np.transpose(columns).tolist()
    ]


def _rows(
    requirement: str, old: Scores, counted: Scores, slices: Sequence[Slice], alpha: float
) -> list[Row]:
    """A row for every group, with the incumbent's score and the sizes of `counted`."""
    sizes = np.transpose([counted.n, counted.units.size, counted.effective_n]).astype(int)
    columns = zip(
        slices,
        sizes.tolist(),
        counted.plain.tolist(),
        numbers(divide(counted.n, counted.n[0])),
        numbers(old.detection_floor(alpha)),
        rates(old, alpha),
        strict=True,
    )
    return [
        Row(piece, requirement, n, units, effective, plain, share, floor, alpha, rate)
        for piece, (n, units, effective), plain, share, floor, rate in columns
    ]


def incumbent_rows(
    requirement: str, scores: Scores, slices: Sequence[Slice], alpha: float
) -> list[Row]:
    """Return the incumbent's part of the rows: the whole set, then each slice that has items."""
    rows = _rows(requirement, scores, scores, slices, alpha)
    return [row for row in rows if row.incumbent or requirement == OVERALL or row is rows[0]]


def paired_rows(
    requirement: str,
    tally: Tally,
    slices: Sequence[Slice],
    mix: str | None = None,
    *,
    alpha: float,
    suite: int = 0,
) -> list[Row]:
    """Return the rows of both runs: the whole set (`slices[0]`), then each slice that has items.

    `suite` counts all items, whether or not the requirement applies to them.
    """
    old, new = tally.old, tally.new
    adjusted, labels = findings_among(tally.against_zero, np.minimum(old.n, new.n), slices, alpha)
    deltas, candidates = estimates(tally.delta, tally.interval(alpha)), rates(new, alpha)
    p_values, p_drops, corrected = tally.p_values(), tally.p_drop().tolist(), numbers(adjusted)
    plain, needed = tally.plain, _units_to_settle(tally, alpha)
    cells = np.transpose(tally.cells).astype(int).tolist() if tally.tested else None

    rows = []
    for group, row in enumerate(_rows(requirement, old, new, slices, alpha)):
        row = replace(
            row,
            plain=bool(plain[group] and cells),
            candidate=candidates[group],
            adjusted_p=corrected[group],
            finding=labels[group],
            mix=mix,
        )
        if delta := deltas[group]:
            row = replace(
                row,
                delta=delta,
                pairs=Cells(*cells[group]) if cells else None,
                mcnemar_p=float(p_values[group]) if row.plain else None,
                p_drop=p_drops[group],
            )
        if delta and row.finding is Finding.INCONCLUSIVE:
            # The interval counts every repeat, so it can show a drop that the test does not.
            is_below_zero = not plain[group] and (delta.high or 0) < 0
            heading = Finding.REGRESSION if delta.value < 0 else Finding.IMPROVEMENT
            row = replace(
                row,
                suspect=p_drops[group] < alpha / 2 or is_below_zero,
                settling=settling(needed[group] / max(1, row.effective_n), row.n, suite, heading),
            )
        if delta or requirement == OVERALL or not group:
            rows.append(row)
    return rows


def _units_to_settle(tally: Tally, alpha: float) -> Floats:
    """About how many units in all would give each group a finding; NaN where it has not changed."""
    n, distance = tally.new.n, np.abs(tally.delta)
    distance = np.where(distance > TIE, distance, np.nan)
    alphas = np.full(len(n), alpha / max(1, (n[1:] > 0).sum()))
    alphas[0] = alpha
    z = special.ndtri(POWER) - special.ndtri(alphas / 2)
    # However steady the change, a sign test needs so many changed items.
    net = divide(np.abs(tally.cells[1] - tally.cells[2]), n) if tally.tested else 0
    fewest = np.log2(2 / alphas) / np.maximum(distance, net)
    return floats(np.fmax(z * z * tally.variance() / distance**2, fewest))
