"""A plan and a draw from the logs, as documents and as JSON."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from msgspec import UNSET, Struct

from requal_tui import text
from requal_tui.planning.sampling.logs import Cover, Coverage
from requal_tui.planning.sampling.sampler import Draw, Stratum
from requal_tui.planning.sizing import calculator
from requal_tui.planning.sizing.answers import Curve, Need, Reach, curve, what_ifs
from requal_tui.planning.sizing.calculator import Planned
from requal_tui.planning.sizing.labelling import LabellingPlan
from requal_tui.planning.sizing.questions import Ask
from requal_tui.report.document import (
    Cell,
    Cells,
    Document,
    Paragraph,
    Part,
    Section,
    Tone,
    remark,
    section,
    table_of,
    warnings,
)
from requal_tui.report.documents.forecast import (
    FORECAST,
    ForecastJson,
    forecast_json,
    forecast_tables,
)
from requal_tui.report.json import (
    Float,
    Json,
    MaybeFloat,
    MaybeInt,
    MaybeStr,
    Name,
    Parts,
    RateJson,
    Strings,
    document,
    filled,
)
from requal_tui.report.tables import rate_cell
from requal_tui.stats.sizes import Canary, Resolution, Size

ROUGH = " (a rough guide, as the items are clustered, repeated or not pass-or-fail)"
CURVE_POINTS = 16


def plan_document(planned: Planned) -> Document:
    """Return the answer and, for a study, its slices, forecast, labelling plan and coverage."""
    first, *rest = _sections(planned)
    return Document(first.title, first.blocks, rest)


def canary_document(canary: Canary, read_as: Mapping[str, str]) -> Document:
    """Return the smallest drop that a canary shows."""
    return Document(f"With {canary}:", [_canary(canary), _read_as(read_as)])


def _sections(planned: Planned) -> Iterator[Section]:
    """Yield a plan's sections. After a verdict, what would settle it comes first."""
    plan, heading = planned.labelling, calculator.heading(planned.answer.question)
    if plan and planned.judged:
        yield _labelling("Labelling plan, to settle what is still open", plan)
        heading = f"Another question, about a model that is yet to be run. {heading}"
    yield section(heading, *_answer(planned))
    if planned.canary:
        yield section(f"With {planned.canary}:", _canary(planned.canary))
    rows = (_need_cells(need, planned.canary) for need in planned.needs)
    rough = "" if all(need.start.row.plain for need in planned.needs) else ROUGH
    table = table_of(rows, optional=["disagreement", "traffic"])
    yield section(f"That question for each slice{rough}", table)
    if planned.forecast:
        yield section(FORECAST, *forecast_tables(planned.forecast))
    if plan and not planned.judged:
        yield _labelling("Labelling plan, for an 80% chance on each criterion", plan)
    if planned.coverage:
        yield _coverage(planned.coverage)


def _canary(canary: Canary) -> str:
    """Return the smallest drop that a canary shows, as a sentence."""
    seen = canary.resolution(canary.slice_share)
    if seen is None:
        return "The table below has the smallest drop that shows in each slice."
    return (
        f"In a slice with {text.percent(canary.slice_share)} of the traffic, the smallest drop "
        f"that shows {text.exact_percent(canary.power)} of the time is "
        f"{calculator.change(seen.at_power)}, "
        f"and half the time {calculator.change(seen.half_the_time)}."
    )


def _read_as(read_as: Mapping[str, str]) -> Part:
    read = ", ".join(f"{flag} as {meaning}" for flag, meaning in read_as.items())
    return read and remark(f"Read {read}.")


def _answer(planned: Planned) -> Iterator[Part]:
    """Yield the figures that answer the question, and what they assume."""
    found, question = planned.answer, planned.answer.question
    figures = calculator.figures(found, planned.cost, planned.currency)
    width = max(len(figure.label) for figure in figures)
    yield from (Paragraph(str(figure), lead=f"  {figure.label:<{width}}  ") for figure in figures)
    yield calculator.chance_line(found)
    is_reach, cases = question.ask is Ask.REACH, {}
    for case in what_ifs(question):
        said = calculator.change(case.margin) if is_reach else calculator.size(case.n)
        cases[text.percent(case.discordance)] = Cell(
            said, Tone.STRONG if case.chosen else Tone.PLAIN
        )
    if cases:
        yield calculator.basis_line(question)
        yield calculator.repeats_line(question)
        yield table_of([{"disagreement": "margin proved" if is_reach else "paired items", **cases}])
    yield from warnings(planned.notes)
    yield _read_as(planned.read_as)


def _need_cells(need: Need, canary: Canary | None) -> Cells:
    """Return one slice's line: the items that it has, and those that the question needs."""
    start, asked = need.start, need.question
    row, seen = start.row, canary and canary.resolution(start.traffic_share)
    disagreement = Cell(text.percent(asked.discordance), aside=asked.basis)
    return {
        "slice": row.slice.name,
        "has": calculator.size(Size(row.effective_n, exact=row.plain)),
        "needs": "" if asked.ask is Ask.REACH else calculator.size(need.needs),
        "lacks": Cell(f"{need.more:,}", Tone.OPEN) if need.more else text.ABSENT,
        "set finds": calculator.change(start.drop_found(asked)),
        "disagreement": "" if asked.ask is Ask.FLOOR else disagreement,
        "incumbent [95% CI]": rate_cell(row.incumbent),
        "traffic": text.percent(start.traffic_share) if canary else "",
        "canary finds": calculator.change(seen.at_power) if seen else text.ABSENT,
    }


def _labelling(title: str, plan: LabellingPlan) -> Section:
    """Return the section with the items to add to each slice."""
    rows: Iterator[Cells] = (
        {
            "slice": a.slice.name,
            "has": a.n,
            "add": a.more,
            "calls": a.calls,
            "cost": text.money(a.cost),
            "for": str(a.criterion),
        }
        for a in plan.additions
        if a.more
    )
    table = table_of(rows, left=["for"], optional=["for"])
    return section(title, table, *plan.sentences, *plan.on_labels)


def _coverage(coverage: Coverage) -> Section:
    """Return the section that sets the items against the traffic, with a table for each axis."""
    tables = (
        table_of(
            {
                f"by {axis.axis}": s.name,
                "items": s.items,
                "of the set": text.percent(s.item_share),
                "requests": s.requests,
                "of traffic": text.percent(s.traffic_share),
                "": "" if s.standing is Cover.COVERED else Cell(s.standing, Tone.OPEN),
            }
            for s in axis.slices
        )
        for axis in coverage.axes
    )
    window = f", {coverage.window}" if coverage.window else ""
    title = f"Coverage of {text.counted(coverage.requests, 'request')}{window}"
    return section(title, *tables, *coverage.sentences)


def sample_report(drawn: Draw, output: Path, mix: Path) -> tuple[Json, Document]:
    """Return the JSON and the document on what was drawn, and the files that were written."""
    traffic = drawn.traffic
    table = table_of(
        {
            "slice": s.name,
            "requests": s.requests,
            "share": text.percent(s.requests / traffic.requests),
            "drawn": s.drawn,
            "": f"{s.wanted - s.drawn:,} short" if s.drawn < s.wanted else "",
        }
        for s in drawn.strata
    )
    window = f" of {traffic.window}" if traffic.window else ""
    title = (
        f"Drew {text.counted(drawn.items, 'item')} from "
        f"{text.counted(traffic.requests, 'request')}{window}, with seed {drawn.seed}."
    )
    causes = {
        "outside the window": traffic.outside,
        "with no timestamp": traffic.undated,
        "already in the set": drawn.excluded,
    }
    left_out = text.listed(f"{count:,} {cause}" for cause, count in causes.items() if count)
    wrote = f"Wrote {output}, and the traffic's mix and window in {mix}."
    return (
        document(
            SampleJson, drawn, traffic, sample=str(output), mix=str(mix), rows=len(drawn.rows)
        ),
        Document(title, [table, left_out and f"Left out: {left_out}.", wrote]),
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
    figures = [figure for figure in calculator.figures(found, planned.cost) if figure.key]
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
        calls={figure.key: figure.calls for figure in figures},
        cost={figure.key: figure.cost for figure in figures},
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
    """What `sample` drew, the requests that it left out, and the two files that it wrote."""

    sample: str
    mix: str
    seed: int
    items: int
    rows: int
    requests: int
    window: MaybeStr
    outside: int
    undated: int
    excluded: int
    strata: list[Stratum]
