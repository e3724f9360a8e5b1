"""Text as moments in time, which are in UTC unless they give a zone."""

import polars as pl

from requal_tui.runs.table import filled
from requal_tui.runs.values.cells import either, refuse, refuse_column

MOMENT = pl.Datetime("us", "UTC")
DAYS = ("%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y")
CLOCKS = (" %T%.f%#z", " %T%.f", " %R%#z", " %R", " %I:%M:%S %p", " %I:%M %p", "")
SECONDS_PER_DAY = 86_400
SPREADSHEET_1970 = 25_569


def timestamps(texts: pl.Series) -> pl.Series:
    """Dates, time since 1970 in any usual unit, or a spreadsheet's day numbers."""
    texts = filled(texts)
    moments = _from_numbers(texts.cast(pl.Float64, strict=False))
    if moments.count() < texts.count():
        plain = texts.str.replace(r"(\d)T|,", "${1} ").str.replace(r" ?(UTC|z)$", "Z")
        moments = moments.fill_null(_from_text(plain, DAYS))
    if moments.count() < texts.count():
        orders = [moments.fill_null(_from_text(plain, (day,))) for day in ("%d/%m/%Y", "%m/%d/%Y")]
        if orders[0].count() == orders[1].count() == texts.count():
            refuse_column(orders[0] != orders[1], "may have the day or the month first")
        moments = max(orders, key=pl.Series.count)
    likely = moments.dt.year().is_between(1970, 9999).fill_null(False)
    refuse(texts.is_not_null() & ~likely, "is not a date such as 2026-11-03T14:30:00Z")
    return moments


def _from_numbers(numbers: pl.Series) -> pl.Series:
    seconds = either(
        numbers.is_between(36_526, 73_051),  # the years 2000 to 2100
        ((numbers - SPREADSHEET_1970) * SECONDS_PER_DAY).round(),
        numbers.clear(len(numbers)),
    )
    micros = seconds * 1e6
    for per_second in (1, 1e3, 1e6, 1e9):
        likely = numbers.is_between(1e9 * per_second, 1e10 * per_second)
        micros = either(likely, numbers * (1e6 / per_second), micros)
    return micros.round().cast(pl.Int64).cast(MOMENT)


def _from_text(texts: pl.Series, days: tuple[str, ...]) -> pl.Series:
    """A layout is tried on a sample of the rows still unread before it is tried on all."""
    moments = pl.Series(dtype=MOMENT).clear(len(texts))
    left = texts.drop_nulls()
    for layout in (day + clock for day in days for clock in CLOCKS):
        if left.is_empty():
            break
        if _parsed(left.gather_every(1 + len(left) // 100), layout).count():
            moments = moments.fill_null(_parsed(texts, layout))
            left = texts.filter(moments.is_null()).drop_nulls()
    return moments


def _parsed(texts: pl.Series, layout: str) -> pl.Series:
    return texts.str.to_datetime(layout, time_unit="us", time_zone="UTC", strict=False)


def milliseconds(texts: pl.Series) -> pl.Series | None:
    """Durations that each end in s or ms; None if any does not."""
    texts = filled(texts)
    number = texts.str.extract(r"^([0-9]{1,9}(?:\.[0-9]+)?) ?m?s$").cast(pl.Float64)
    if not 0 < number.count() == texts.count():
        return None
    return number.zip_with(texts.str.ends_with("ms").fill_null(False), number * 1000)
