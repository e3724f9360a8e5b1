"""Latency, cost and the rates of errors, time-outs, refusals and retries, as text."""

from collections.abc import Callable

from requal_tui import text
from requal_tui.comparison.results import Estimate, OperationalRow, Unit
from requal_tui.comparison.scores.requests import COST, TIMEOUTS

_LABELS = {COST: "cost per 1,000 requests", TIMEOUTS: "time-outs"}
_FORMATS: dict[Unit, Callable[[float], str]] = {
    Unit.RATE: text.percent,
    Unit.MILLISECONDS: text.duration,
    Unit.COST: text.per_thousand,
    Unit.TOKENS: lambda tokens: f"{tokens:,.0f}",
    Unit.COUNT: lambda count: f"{count:,.2f}",
}


def measure_label(metric: str) -> str:
    """What people call an operational metric.

    >>> measure_label("latency_p99"), measure_label("cost")
    ('latency p99', 'cost per 1,000 requests')
    """
    return _LABELS.get(metric, metric.replace("_", " "))


def measure_value(estimate: Estimate | None, unit: Unit) -> str:
    return text.ABSENT if estimate is None else _FORMATS[unit](estimate.value)


def measure_interval(estimate: Estimate | None, unit: Unit) -> str:
    """Empty where there is none; an unbounded end is a question mark.

    >>> measure_interval(Estimate(8200, 7900, None), Unit.MILLISECONDS)
    '[7.9 s, ?]'
    """
    return _interval(estimate, _FORMATS[unit])


def measure_change(row: OperationalRow) -> str:
    """In points for a rate, in time for latency, and in per cent for cost and tokens."""
    if row.delta is None:
        return text.ABSENT
    if row.unit is Unit.MILLISECONDS:
        return _signed(text.duration)(row.delta.value)
    if row.unit is Unit.COUNT:
        show = _signed(_FORMATS[row.unit])
        return f"{show(row.delta.value)} {_interval(row.delta, show)}".rstrip()
    unit = " pt" if row.unit is Unit.RATE else "%"
    change = f"{text.signed_points(row.delta.value)}{unit}"
    return f"{change} {_interval(row.delta, text.signed_points)}".rstrip()


def measure_sentence(row: OperationalRow) -> str:
    """One row, read aloud and fit to copy."""
    old, new = (
        f"{measure_value(side, row.unit)} {measure_interval(side, row.unit)}".rstrip()
        for side in (row.incumbent, row.candidate)
    )
    where = f" in {row.slice.name}" if row.slice.parts else ""
    return f"{measure_label(row.metric)}{where}: {old} → {new}, {measure_change(row)}, n={row.n}."


def has_moved(row: OperationalRow) -> bool:
    """By more than noise: its change's interval leaves out 0, or the two intervals lie apart."""
    old, new, delta = row.incumbent, row.candidate, row.delta
    if not (old and new and delta):
        return False
    if delta.low is not None or delta.high is not None:
        return (delta.low or 0) > 0 or (delta.high or 0) < 0
    pairs = ((new.low, old.high), (old.low, new.high))
    return any(low is not None and high is not None and low > high for low, high in pairs)


def bill_sentence(row: OperationalRow, *, daily: bool = True) -> str | None:
    """What a change in cost comes to at the study's traffic, if it declares any."""
    if row.per_day is None or row.per_month is None:
        return None
    show = _signed(text.money)
    day, month = (
        f"{show(bill.value)} {_interval(bill, show)}".rstrip()
        for bill in (row.per_day, row.per_month)
    )
    return f"The bill changes by {f'{day} a day, or ' * daily}{month} a month{on_mix(row)}."


def on_mix(row: OperationalRow) -> str:
    return f", weighted to {row.billed_on}" if row.billed_on else ""


def _signed(show: Callable[[float], str]) -> Callable[[float], str]:
    return lambda value: ("+" if value > 0 else text.MINUS if value < 0 else "") + show(abs(value))


def _interval(estimate: Estimate | None, show: Callable[[float], str]) -> str:
    return text.interval(estimate.low, estimate.high, show) if estimate else ""
