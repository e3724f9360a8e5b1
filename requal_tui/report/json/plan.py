"""A gate's forecast, a plan and a draw from the logs, as JSON."""

from typing import Literal

from msgspec import UNSET, Struct

from requal_tui.comparison.results import Estimate
from requal_tui.planning.forecast.forecast import Forecast
from requal_tui.planning.sampling.logs import Coverage
from requal_tui.planning.sampling.sampler import Draw, Stratum
from requal_tui.planning.sizing import wording
from requal_tui.planning.sizing.answers import Curve, Need, Reach, curve, what_ifs
from requal_tui.planning.sizing.calculator import Planned
from requal_tui.planning.sizing.questions import Ask
from requal_tui.report.json import (
    Float,
    Json,
    MaybeFloat,
    MaybeInt,
    MaybeStr,
    Name,
    Parts,
    Strings,
    document,
    filled,
)
from requal_tui.report.json.rows import RateJson
from requal_tui.stats.sizes import Canary, Resolution

CURVE_POINTS = 16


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


class ForecastJson(Struct, rename={"needed": "items_needed"}):
    """The chances that a model equal to the incumbent passes the gate, and fails it."""

    chance: Float
    fail_chance: Float
    n: int
    needed: MaybeInt
    looks: int | Literal["any"]
    mix: MaybeStr
    criteria: list[OutlookJson]
    warnings: Strings
    lets_through: Strings
    holdout: "ForecastJson | None"


def forecast_json(found: Forecast) -> ForecastJson:
    """Return the chances of the gate and of each criterion."""
    return filled(
        ForecastJson,
        found,
        criteria=[
            filled(OutlookJson, row, row.criterion, cap=row.cap and row.cap.amount)
            for row in found.rows
        ],
        holdout=found.holdout and forecast_json(found.holdout),
    )


class CanaryJson(Struct):
    """A canary. Given `slice_share`, it adds the rises in that slice's errors that it finds."""

    requests: int
    quiet_sd: Float
    error_rate: Float
    slice_share: MaybeFloat
    confidence: Float
    power: Float
    half_the_time: MaybeFloat = UNSET
    at_power: MaybeFloat = UNSET


class WhatIfJson(Struct):
    """The plan, were the models to disagree on another share of the items."""

    discordance: Float
    paired: MaybeInt
    margin: MaybeFloat


class NeedJson(Struct):
    """The items that one slice has, and those that the question needs of it."""

    slice: Parts
    requirement: str
    n: int
    effective_n: int
    incumbent: RateJson | None
    needs: MaybeInt
    more: MaybeInt
    discordance: Float
    discordance_basis: str
    detectable_drop: MaybeFloat
    traffic_share: MaybeFloat
    canary: Resolution | None


class AdditionJson(Struct):
    slice: Parts
    n: int
    more: int
    calls: int
    cost: MaybeFloat
    criterion: Name | None


class LabellingJson(Struct, rename={"additions": "slices"}):
    """The items to add. No realistic number would settle the `hopeless` criteria."""

    items: int
    calls: int
    cost: MaybeFloat
    cost_basis: MaybeStr
    additions: list[AdditionJson]
    hopeless: list[Name]
    no_data: list[Name]


class PlanJson(Struct):
    """What `plan` gives. A study fills `slices`, `forecast`, `labelling` and `coverage`."""

    question: Ask
    baseline: Float
    drop: MaybeFloat
    margin: MaybeFloat
    floor: MaybeFloat
    width: MaybeFloat
    n: MaybeInt
    confidence: Float
    power: Float
    discordance: Float
    discordance_basis: str
    phi: MaybeFloat
    repeats: int
    run_noise: Float
    run_noise_basis: str
    read_as: dict[str, str]
    paired: MaybeInt
    unpaired_per_model: MaybeInt
    one_score: MaybeInt
    exact: bool
    calls: dict[str, int]
    cost: dict[str, MaybeFloat]
    power_at_n: MaybeFloat
    reach: Reach | None
    curve: Curve
    by_discordance: list[WhatIfJson]
    canary: CanaryJson | None
    slices: list[NeedJson]
    forecast: ForecastJson | None
    labelling: LabellingJson | None
    coverage: Coverage | None
    notes: Strings


def plan_json(planned: Planned) -> Json:
    """Return what `plan` prints as JSON."""
    found = planned.answer
    question = found.question
    figures = {
        f.label.replace(" ", "_"): f for f in wording.figures(found, planned.cost) if f.calls
    }
    targets = {ask: question.target if ask is question.ask else None for ask in Ask if ask != "n"}
    return document(
        PlanJson,
        question,
        planned,
        found,
        question=question.ask,
        **targets,
        discordance_basis=question.basis,
        phi=None if question.basis == "measured" or question.given is not None else question.phi,
        run_noise_basis="assumed" if question.rerun is None else "measured",
        paired=found.paired and found.paired.n,
        unpaired_per_model=found.unpaired,
        one_score=found.single and found.single.n,
        exact=all(size.exact for size in (found.paired, found.single) if size),
        calls={name: figure.calls for name, figure in figures.items()},
        cost={name: figure.cost for name, figure in figures.items()},
        power_at_n=found.chance,
        curve=curve(found, CURVE_POINTS),
        by_discordance=[
            filled(WhatIfJson, case, paired=case.n and case.n.n) for case in what_ifs(question)
        ],
        canary=planned.canary and canary_json(planned.canary),
        slices=[_need(need, planned.canary) for need in planned.needs],
        forecast=planned.forecast and forecast_json(planned.forecast),
    )


def canary_json(canary: Canary) -> CanaryJson:
    """Return a canary, with the rises that it finds if it has a slice's share."""
    # With no resolution its keys are left out, where a source of None would make them null.
    return filled(CanaryJson, canary, canary.resolution(canary.slice_share) or canary)


def _need(need: Need, canary: Canary | None) -> NeedJson:
    start = need.start
    return filled(
        NeedJson,
        need,
        start,
        start.row,
        need.question,
        needs=need.needs and need.needs.n,
        discordance_basis=need.question.basis,
        detectable_drop=start.drop_found(need.question),
        canary=canary and canary.resolution(start.traffic_share),
    )


class SampleJson(Struct, rename={"outside": "outside_window", "strata": "slices"}):
    """What `sample` drew, and the requests that it left out."""

    seed: int
    items: int
    rows: int
    requests: int
    window: MaybeStr
    outside: int
    undated: int
    excluded: int
    strata: list[Stratum]


def sample_json(drawn: Draw) -> Json:
    """Return what `sample` drew and left out."""
    return document(SampleJson, drawn, drawn.traffic, rows=len(drawn.rows))
