"""A plan as tables or as JSON. This imports the engine, so `plan` imports it late."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from requal_tui import text
from requal_tui.cli.forecast import forecast_json, say_forecast
from requal_tui.compare.comparison import Comparison
from requal_tui.gate.history import Act
from requal_tui.gate.result import Result
from requal_tui.plan import wording
from requal_tui.plan.answers import Answer, curve, what_ifs
from requal_tui.plan.canary import Canary
from requal_tui.plan.coverage import AxisCoverage, Coverage, Standing
from requal_tui.plan.forecast import forecast
from requal_tui.plan.forecast_results import Forecast
from requal_tui.plan.labelling import LabellingPlan, plan_after, plan_before
from requal_tui.plan.needs import Need, Start, drop_found, needs_of
from requal_tui.plan.questions import Ask
from requal_tui.report.as_json import dumps
from requal_tui.report.tables import Cell, Column, Line, Page, Table, Tone, number, print_table
from requal_tui.stats.canary import Resolution
from requal_tui.study import Study

Json = dict[str, Any]
CURVE_POINTS = 16


@dataclass(frozen=True, slots=True)
class Planned:
    answer: Answer
    read_as: Mapping[str, str]
    """What each option's value was taken to mean."""
    cost: float | None
    """Of one item on both models."""
    canary: Canary | None
    needs: tuple[Need, ...] = ()
    forecast: Forecast | None = None
    labelling: LabellingPlan | None = None
    judged: bool = False
    """The labelling plan is for the verdict at hand, and not for an equal model."""
    coverage: Coverage | None = None
    notes: tuple[str, ...] = ()

    def with_study(
        self,
        study: Study,
        starts: Sequence[Start],
        seen: Comparison | None,
        result: Result | None,
        coverage: Coverage | None,
    ) -> "Planned":
        baseline = study.baseline()
        found = forecast(baseline, study.gate(), seen)
        changed = result is None and study.history().of(Act.JUDGED)
        note = "The study has changed since it was last judged, so no result is used here."
        return replace(
            self,
            needs=tuple(needs_of(self.answer.question, starts)),
            forecast=found,
            labelling=plan_after(result) if result else plan_before(baseline, found),
            judged=result is not None,
            coverage=coverage,
            notes=(note,) if changed else (),
        )

    def resolution(self, share: float | None) -> Resolution | None:
        return self.canary.resolution(share) if self.canary else None


def print_plan(planned: Planned, output_format: str) -> None:
    if output_format == "json":
        print(dumps(_json(planned)))
        return
    _print_answer(planned)
    if planned.canary:
        print()
        _print_canary(planned.canary)
    if planned.needs:
        _section("Each slice" + _rough(planned.needs))
        print_table(_needs_table(planned))
    if planned.forecast:
        _section("The gate, for a model that is exactly as good")
        say_forecast(planned.forecast)
    if planned.labelling:
        aim = "to settle the verdict" if planned.judged else "for an 80% chance on each criterion"
        _section(f"Labelling plan, {aim}")
        _print_labelling(planned.labelling)
    if planned.coverage:
        _print_coverage(planned.coverage)


def _prose(*sentences: str | None, tone: Tone = Tone.PLAIN) -> None:
    page = Page.of_stdout()
    for sentence in filter(None, sentences):
        print("\n".join(page.prose(sentence, tone)))


def _section(title: str) -> None:
    print()
    _prose(title, tone=Tone.STRONG)


def _print_figures(figures: Sequence[wording.Figure]) -> None:
    labels = max(len(figure.label) for figure in figures)
    values = max(len(figure.value) for figure in figures)
    for figure in figures:
        print(f"  {figure.label:<{labels}}  {figure.value:<{values}}  {figure.spending}".rstrip())


def _print_answer(planned: Planned) -> None:
    found = planned.answer
    question = found.question
    _prose(wording.heading(question), tone=Tone.STRONG)
    _print_figures(wording.figures(found, planned.cost))
    _prose(wording.chance_line(found))
    if cases := list(what_ifs(question)):
        print()
        _prose(wording.basis_line(question))
        what = wording.what_if_label(question)
        columns = [Column("disagreement"), *(number(text.percent(c.discordance)) for c in cases)]
        cells = (
            Cell(wording.what_if(case, question), Tone.STRONG if case.chosen else Tone.PLAIN)
            for case in cases
        )
        print_table(Table(columns, [Line([what, *cells])]))
    _prose(*found.notes, *planned.notes, tone=Tone.OPEN)
    _print_reading(planned.read_as)


def _print_reading(read_as: Mapping[str, str]) -> None:
    if read_as:
        read = ", ".join(f"{flag} as {meaning}" for flag, meaning in read_as.items())
        _prose(f"Read {read}.", tone=Tone.QUIET)


def print_canary(canary: Canary, read_as: Mapping[str, str], output_format: str) -> None:
    """A canary that was asked about on its own."""
    if output_format == "json":
        print(dumps({"canary": _canary_json(canary), "read_as": dict(read_as)}))
    else:
        _print_canary(canary)
        _print_reading(read_as)


def _print_canary(canary: Canary) -> None:
    _prose(f"With {canary}:", tone=Tone.STRONG)
    if seen := canary.resolution(canary.slice_share):
        share = text.percent(canary.slice_share)
        _prose(f"In a slice with {share} of the traffic, the smallest drop that shows is")
        _print_figures(wording.canary_figures(seen, canary.power))
    else:
        _prose("The table below has the smallest drop that shows in each slice.")


def _canary_json(canary: Canary) -> Json:
    seen = canary.resolution(canary.slice_share)
    return asdict(canary) | (asdict(seen) if seen else {})


def _rough(needs: Sequence[Need]) -> str:
    if all(need.start.row.plain for need in needs):
        return ""
    return " (a rough guide, as the items are clustered, repeated or not pass-or-fail)"


def _needs_table(planned: Planned) -> Table:
    question = planned.answer.question
    columns = [Column("slice"), number("incumbent [95% CI]"), number("has")]
    if question.ask is not Ask.REACH:
        columns += [number("needs"), number("more")]
    columns += [number("disagreement", optional=True), number("set finds")]
    if planned.canary:
        columns += [number("traffic", optional=True), number("canary finds")]
    lines = []
    for need in planned.needs:
        start, asked = need.start, need.question
        rate = start.row.incumbent
        assert rate is not None
        interval = f"[{text.points(rate.low)}, {text.points(rate.high)}]"
        cells: list[Cell | str] = [
            start.row.slice.name,
            f"{text.percent(rate.rate)} {interval}",
            f"{need.has:,}",
        ]
        if question.ask is not Ask.REACH:
            more = Cell(f"{need.more:,}", Tone.OPEN) if need.more else text.ABSENT
            cells += [wording.size(need.needs), more]
        cells += [
            Cell(text.percent(asked.discordance), aside=asked.basis),
            wording.change(drop_found(question, start)),
        ]
        if planned.canary:
            seen = planned.resolution(start.traffic_share)
            found = wording.change(seen.at_power) if seen else text.ABSENT
            cells += [text.percent(start.traffic_share), found]
        lines.append(Line(cells))
    return Table(columns, lines)


def _print_labelling(plan: LabellingPlan) -> None:
    columns = [Column("slice"), *map(number, ("has", "add", "calls", "cost"))]
    lines = [
        Line(
            [
                a.slice.name,
                *(f"{count:,}" for count in (a.n, a.more, a.calls)),
                text.money(a.cost),
                a.criterion.name if a.criterion else "",
            ]
        )
        for a in plan.additions
        if a.more
    ]
    if lines:
        print_table(Table([*columns, Column("for", optional=True)], lines))
    _prose(*plan.sentences)


def _print_coverage(coverage: Coverage) -> None:
    window = f", {coverage.window}" if coverage.window else ""
    _section(f"Coverage of {text.counted(coverage.requests, 'request')}{window}")
    for axis in coverage.axes:
        print_table(_coverage_table(axis))
        print()
    _prose(*coverage.sentences)


def _coverage_table(axis: AxisCoverage) -> Table:
    titles = ("items", "of the set", "requests", "of traffic")
    lines = [
        Line(
            [
                s.name,
                f"{s.items:,}",
                text.percent(s.item_share),
                f"{s.requests:,}",
                text.percent(s.traffic_share),
                "" if s.standing is Standing.COVERED else Cell(s.standing, Tone.OPEN),
            ]
        )
        for s in axis.shares
    ]
    return Table([Column(axis.axis), *map(number, titles), Column("")], lines)


def _json(planned: Planned) -> Json:
    found = planned.answer
    question = found.question
    figures = {
        f.label.replace(" ", "_"): f for f in wording.figures(found, planned.cost) if f.calls
    }
    return {
        "question": question.ask,
        "baseline": question.baseline,
        **{ask: question.target if ask is question.ask else None for ask in Ask},
        "n": question.n,
        "confidence": question.confidence,
        "power": question.power,
        "discordance": question.discordance,
        "discordance_basis": question.basis,
        "phi": None if question.basis == "measured" or question.given is not None else question.phi,
        "read_as": dict(planned.read_as),
        "paired": found.paired and found.paired.n,
        "unpaired_per_model": found.unpaired,
        "one_score": found.single and found.single.n,
        "exact": all(size.exact for size in (found.paired, found.single) if size),
        "calls": {name: figure.calls for name, figure in figures.items()},
        "cost": {name: figure.cost for name, figure in figures.items()},
        "power_at_n": found.chance,
        "reach": found.reach and asdict(found.reach),
        "curve": asdict(curve(found, CURVE_POINTS)),
        "by_discordance": [
            {"discordance": case.discordance, "paired": case.n and case.n.n, "margin": case.margin}
            for case in what_ifs(question)
        ],
        "canary": planned.canary and _canary_json(planned.canary),
        "slices": [_need_json(need, planned) for need in planned.needs],
        "forecast": planned.forecast and forecast_json(planned.forecast),
        "labelling": planned.labelling and _labelling_json(planned.labelling),
        "coverage": planned.coverage and _coverage_json(planned.coverage),
        "notes": [*found.notes, *planned.notes],
    }


def _need_json(need: Need, planned: Planned) -> Json:
    start = need.start
    seen = planned.resolution(start.traffic_share)
    return {
        "slice": dict(start.row.slice.parts),
        "requirement": start.row.requirement,
        "n": start.row.n,
        "effective_n": need.has,
        "incumbent": start.row.incumbent and asdict(start.row.incumbent),
        "needs": need.needs and need.needs.n,
        "more": need.more,
        "discordance": need.question.discordance,
        "discordance_basis": need.question.basis,
        "detectable_drop": drop_found(planned.answer.question, start),
        "traffic_share": start.traffic_share,
        "canary": seen and asdict(seen),
    }


def _labelling_json(plan: LabellingPlan) -> Json:
    return {
        "items": plan.items,
        "calls": plan.calls,
        "cost": plan.cost,
        "cost_basis": plan.cost_basis,
        "slices": [
            {
                "slice": dict(a.slice.parts),
                "n": a.n,
                "more": a.more,
                "calls": a.calls,
                "cost": a.cost,
                "criterion": a.criterion and a.criterion.name,
            }
            for a in plan.additions
        ],
        "hopeless": [criterion.name for criterion in plan.hopeless],
    }


def _coverage_json(coverage: Coverage) -> Json:
    return {
        "requests": coverage.requests,
        "window": coverage.window,
        "set_drawn": coverage.drawn and coverage.drawn.isoformat(),
        "age_days": coverage.age_days,
        "axes": [
            {
                "axis": axis.axis,
                "missing_share": axis.missing_share,
                "under_sampled_share": axis.under_sampled_share,
                "slices": [
                    {k: v for k, v in asdict(s).items() if k != "slice"} for s in axis.shares
                ],
            }
            for axis in coverage.axes
        ],
    }
