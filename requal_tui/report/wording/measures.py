"""Latency, cost and the rates of errors, time-outs, refusals and retries, as text."""

from collections.abc import Callable, Iterable, Iterator

from requal_tui import text
from requal_tui.comparison import COST, TIMEOUTS, Estimate, OperationalRow, Unit
from requal_tui.report.document import Cell

_FORMATS: dict[Unit, Callable[[float], str]] = {
    Unit.RATE: text.percent,
    Unit.MILLISECONDS: text.duration,
    Unit.COST: text.per_thousand,
    Unit.TOKENS: "{:,.0f}".format,
    Unit.COUNT: "{:,.2f}".format,
}
_RELATIVE = {Unit.RATE: " pt", Unit.COST: "%", Unit.TOKENS: "%"}
"""What follows a change that is not in the measure's own unit."""


def measure_label(metric: str) -> str:
    """Return what people call an operational metric.

    >>> measure_label("latency_p99")
    'latency p99'
    """
    return "time-outs" if metric == TIMEOUTS else metric.replace("_", " ")


def measure_name(row: OperationalRow) -> str:
    """Return its name for a sentence."""
    name = measure_label(row.metric)
    return f"{name} in {row.slice.name}" if row.slice.parts else name


def rise_words(row: OperationalRow) -> str:
    """Return how far a measure rose: by a share for cost, and else from old to new."""
    old, new = (measure_value(side, row.unit) for side in (row.incumbent, row.candidate))
    size = f"from {old} to {new}"
    if row.unit is Unit.COST and row.delta:
        size = f"{row.delta.value:,.0%}"
    return f"{measure_name(row)} rose {size}" + (" when weighted" if row.mix else "")


def measure_value(estimate: Estimate | None, unit: Unit) -> str:
    """Return a value in its unit; a dash for None."""
    return text.ABSENT if estimate is None else _FORMATS[unit](estimate.value)


def measure_change(row: OperationalRow) -> str:
    """Return it in points for a rate, in time for latency, and in per cent for cost and tokens."""
    if row.delta is None:
        return text.ABSENT
    unit = _RELATIVE.get(row.unit, "")
    show = text.signed_points if unit else _signed(_FORMATS[row.unit])
    return f"{show(row.delta.value)}{unit} {text.interval(row.delta, show)}".rstrip()


def measure_title(row: OperationalRow) -> str:
    """Return its name for a table, with any mix."""
    title = measure_name(row) + " per 1,000 requests" * (row.metric == COST)
    return f"{title} ({row.mix})" if row.mix else title


def side_cells(row: OperationalRow) -> Iterator[Cell]:
    """Yield each run's value, with its interval."""
    for side in (row.incumbent, row.candidate):
        yield Cell(measure_value(side, row.unit), aside=text.interval(side, _FORMATS[row.unit]))


def measure_sentence(row: OperationalRow) -> str:
    """Return one row, read aloud and fit to copy."""
    old, new = (f"{cell.text} {cell.aside}".rstrip() for cell in side_cells(row))
    return f"{measure_title(row)}: {old} → {new}, {measure_change(row)}, n={row.n}."


def bill_words(row: OperationalRow, currency: str | None) -> tuple[str, str] | None:
    """Return the change in the monthly bill, and its interval and mix; None with no traffic."""
    month = row.per_month
    if month is None:
        return None
    amount = text.money(abs(month.value), currency)
    mix = f", weighted to {row.billed_on}" if row.billed_on else ""
    change = f"{'falls' if month.value < 0 else 'rises'} by {amount} a month"
    return change, text.interval(month, _signed(text.money)) + mix


def bill_sentences(rows: Iterable[OperationalRow], currency: str | None) -> list[str]:
    """Return the change in the monthly bill, for each row that has one."""
    bills = (bill_words(row, currency) for row in rows)
    return [f"The bill {' '.join(bill).strip()}." for bill in bills if bill]


def _signed(show: Callable[[float], str]) -> Callable[[float], str]:
    return lambda value: "+" * (value > 0) + text.MINUS * (value < 0) + show(abs(value))
