"""Tallies as rows: of scores with their findings, and of latency, cost and rates."""

import math
from collections.abc import Iterator, Sequence
from itertools import repeat

import numpy as np
from scipy import special

from requal_tui.comparison.results import (
    COST,
    LATENCY,
    OUTPUT_TOKENS,
    OVERALL,
    RATES,
    SIGNS,
    TIE,
    WHOLE,
    Cells,
    Estimate,
    Finding,
    OperationalRow,
    Rate,
    Row,
    Settling,
    Slice,
    Unit,
    latency_metric,
)
from requal_tui.comparison.tally import Measurements, Scores, Tally
from requal_tui.frozen import astuple, replace
from requal_tui.runs.steps import COUNTS, is_agents
from requal_tui.stats.arrays import (
    POWER,
    Bools,
    Floats,
    Interval,
    Tails,
    critical_t,
    critical_z,
    divide,
    floats,
    holm,
)
from requal_tui.stats.ratio import Moments, fieller

UNREALISTIC_GROWTH = 10
FEW_UNITS, STEEP = 10, 0.1
PERCENTILES = (50, 95, 99)
DAYS_A_MONTH = 30
Column = list[Estimate | None]
Columns = tuple[Floats, Floats, Column, Column, Column]
"""For each group: both runs' counts, the incumbent, the candidate and the change."""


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


def incumbent_rows(
    requirement: str, old: Scores, counted: Scores, slices: Sequence[Slice], alpha: float
) -> Iterator[Row]:
    """Return a row for every group, with the incumbent's score and the sizes of `counted`."""
    sizes = np.array([counted.n, counted.units.size, counted.effective_n], dtype=int)
    return map(
        Row,
        slices,
        repeat(requirement),
        *sizes.tolist(),
        counted.plain.tolist(),
        numbers(divide(counted.n, counted.n[0])),
        numbers(old.detection_floor(alpha)),
        repeat(alpha),
        rates(old, alpha),
    )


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
    scored = np.minimum(old.n, new.n)
    adjusted, labels = findings_among(tally.against_zero, scored, slices, alpha)
    _, by_interval = findings_among(tally.tails(np.zeros(1)), scored * ~tally.plain, slices, alpha)
    deltas, candidates = estimates(tally.delta, tally.interval(alpha)), rates(new, alpha)
    p_values, p_drops = tally.p_values(), tally.against_zero.p_fail.tolist()
    corrected = numbers(adjusted)
    plain, needed = tally.plain, _units_to_settle(tally, alpha)
    cells = np.transpose(tally.cells).astype(int).tolist() if tally.tested else None

    rows = []
    for group, row in enumerate(incumbent_rows(requirement, old, new, slices, alpha)):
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
            is_below_zero = not plain[group] and (delta.high or 0) < 0
            heading = Finding.REGRESSION if delta.value < 0 else Finding.IMPROVEMENT
            row = replace(
                row,
                suspect=p_drops[group] < alpha / 2 or is_below_zero,
                fell_in_repeats=by_interval[group] is Finding.REGRESSION,
                settling=settling(needed[group] / max(1, row.effective_n), row.n, suite, heading),
            )
        if delta or requirement == OVERALL or not group:
            rows.append(row)
    return rows


def _units_to_settle(tally: Tally, alpha: float) -> Floats:
    """Return about how many units in all would give each group a finding; NaN for no change."""
    n, distance = tally.new.n, np.abs(tally.delta)
    distance = np.where(distance > TIE, distance, np.nan)
    alphas = np.full(len(n), alpha / max(1, (n[1:] > 0).sum()))
    alphas[0] = alpha
    z = special.ndtri(POWER) - special.ndtri(alphas / 2)
    # However steady the change, a sign test needs so many changed items.
    net = divide(np.abs(tally.cells[1] - tally.cells[2]), n) if tally.tested else 0
    fewest = np.log2(2 / alphas) / np.maximum(distance, net)
    return floats(np.fmax(z * z * tally.variance() / distance**2, fewest))


def operational_rows(
    measured: Measurements, slices: Sequence[Slice], alpha: float
) -> Iterator[OperationalRow]:
    """Yield a row for each measure that either run records, on each slice that has it."""
    units = {LATENCY: Unit.MILLISECONDS, COST: Unit.COST, OUTPUT_TOKENS: Unit.TOKENS}
    if is_agents(measured.old.run) or is_agents(measured.new.run):
        units |= dict.fromkeys(COUNTS, Unit.COUNT)
    units |= dict.fromkeys(RATES, Unit.RATE)
    for column, unit in units.items():
        if not (measured.old.records(column) or measured.new.records(column)):
            continue
        if column == LATENCY:
            metrics = {latency_metric(p): _latency(measured, p / 100, alpha) for p in PERCENTILES}
        else:
            method = _rate if unit is Unit.RATE else _means
            # If only one run records it there are no pairs, but its own values are still shown.
            shown = measured if measured.both_record(column) else replace(measured, paired=False)
            metrics = {column: method(shown, column, alpha)}
        for metric, columns in metrics.items():
            for piece, n_old, n_new, old, new, delta in zip(slices, *columns, strict=True):
                if old or new:
                    yield OperationalRow(piece, metric, unit, int(n_new or n_old), old, new, delta)


def happened(avoided: Floats, interval: Interval) -> Column:
    """Return a rate, from the share of requests that avoided it."""
    return estimates(1 - avoided, Interval(1 - interval.high, 1 - interval.low))


def increase(change: Floats, interval: Interval) -> Column:
    """Return a rate's rise, from the change in the share that avoided it."""
    return estimates(0 - change, Interval(0 - interval.high, 0 - interval.low))


def relative_change(moments: Moments, alpha: float) -> Column:
    """Return the ratio of the means less 1, with Fieller's interval."""
    low, high = fieller(moments, alpha)
    return estimates(divide(moments.mean_new, moments.mean_old) - 1, Interval(low - 1, high - 1))


def _latency(measured: Measurements, q: float, alpha: float) -> Columns:
    old, new = (measured.percentile(side, q, alpha) for side in (measured.old, measured.new))
    unknown = old.n * np.nan
    return (
        old.n,
        new.n,
        estimates(old.value, old.interval),
        estimates(new.value, new.interval),
        estimates(new.value - old.value, Interval(unknown, unknown)),
    )


def _means(measured: Measurements, column: str, alpha: float) -> Columns:
    amounts, moments = measured.tally(column), measured.moments(column)

    def students(value: Floats, variance: Floats, n: Floats, least: float) -> Column:
        """`variance` is that of the estimate."""
        if column in COUNTS:
            # Counts that never varied give no interval, where one of no width would claim too much.
            variance = np.where(variance > TIE**2, variance, np.nan)
        margin = critical_t(n, alpha) * np.sqrt(variance)
        return estimates(value, Interval(np.maximum(least, value - margin), value + margin))

    old, new = (
        students(units.mean, divide(units.variance(), units.size - 1), units.size, 0)
        for units in (amounts.old.units, amounts.new.units)
    )
    if column in COUNTS:  # a ratio would be undefined where the incumbent never erred
        change = moments.mean_new - moments.mean_old
        delta = students(change, moments.variance_of_excess(1), moments.fewer, -np.inf)
    else:
        delta = relative_change(moments, alpha)
    return moments.n_old, moments.n_new, old, new, delta


def _rate(measured: Measurements, rate: str, alpha: float) -> Columns:
    found = measured.avoided(rate)
    old, new = (happened(s.mean, s.interval(alpha, exact=False)) for s in (found.old, found.new))
    return found.old.n, found.new.n, old, new, increase(found.delta, found.interval(alpha))


def billed(
    row: OperationalRow, traffic: Measurements, requests_per_day: float, alpha: float
) -> OperationalRow:
    """Return the whole set's cost, with the change in the bill for traffic that is weighted so."""
    moments = traffic.moments(COST)
    change = relative_change(moments, alpha)[0]
    if change is None:
        return row

    def over(days: int) -> Estimate:
        spent = float(moments.mean_old[0]) * requests_per_day * days
        return Estimate(*(end and end * spent for end in astuple(change)))

    return replace(row, per_day=over(1), per_month=over(DAYS_A_MONTH))
