"""A gate's forecast as JSON."""

from typing import Literal

from msgspec import Struct

from requal_tui.comparison.results import Estimate
from requal_tui.planning.forecast.results import Forecast
from requal_tui.report.json import (
    Float,
    MaybeFloat,
    MaybeInt,
    MaybeStr,
    Strings,
    filled,
)


class OutlookJson(Struct, rename={"needed": "items_needed"}):
    """One criterion, and the chance that a model equal to the incumbent passes it."""

    name: str
    limit: Float
    alarm_only: bool
    n: int
    effective_n: int
    incumbent: Estimate | None
    floor: MaybeFloat
    chance: Float
    needed: MaybeInt
    discordance: MaybeFloat
    phi: MaybeFloat
    measured: bool
    rough: bool
    obstacle: MaybeStr
    cap: MaybeFloat


class ForecastJson(Struct):
    """The chances that a model equal to the incumbent passes the gate, and fails it."""

    chance: Float
    fail_chance: Float
    n: int
    items_needed: MaybeInt
    looks: int | Literal["any"]
    mix: MaybeStr
    criteria: list[OutlookJson]
    warnings: Strings
    lets_through: Strings
    holdout: "ForecastJson | None"


def forecast_json(found: Forecast) -> ForecastJson:
    return filled(
        ForecastJson,
        found,
        items_needed=found.needed,
        criteria=[
            filled(OutlookJson, row, row.criterion, cap=row.cap and row.cap.amount)
            for row in found.rows
        ],
        holdout=found.holdout and forecast_json(found.holdout),
    )
