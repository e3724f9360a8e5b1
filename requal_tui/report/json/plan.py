"""A plan as JSON."""

from dataclasses import asdict
from typing import Any

from requal_tui.planning.planned import Planned
from requal_tui.planning.sampling.coverage import Coverage
from requal_tui.planning.sizing import wording
from requal_tui.planning.sizing.answers import curve, what_ifs
from requal_tui.planning.sizing.canary import Canary
from requal_tui.planning.sizing.labelling import LabellingPlan
from requal_tui.planning.sizing.needs import Need, drop_found
from requal_tui.planning.sizing.questions import Ask
from requal_tui.report.json import Json
from requal_tui.report.json.forecast import forecast_json

CURVE_POINTS = 16


def plan_json(planned: Planned) -> Json:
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
        "repeats": question.repeats,
        "run_noise": question.run_noise,
        "run_noise_basis": "assumed" if question.rerun is None else "measured",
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
        "canary": planned.canary and canary_json(planned.canary),
        "slices": [_need_json(need, planned) for need in planned.needs],
        "forecast": planned.forecast and forecast_json(planned.forecast),
        "labelling": planned.labelling and _labelling_json(planned.labelling),
        "coverage": planned.coverage and _coverage_json(planned.coverage),
        "notes": [*found.notes, *planned.notes],
    }


def canary_json(canary: Canary) -> Json:
    seen = canary.resolution(canary.slice_share)
    return asdict(canary) | (asdict(seen) if seen else {})


def _need_json(need: Need, planned: Planned) -> Json:
    start = need.start
    seen = planned.resolution(start.traffic_share)
    return {
        "slice": dict(start.row.slice.parts),
        "requirement": start.row.requirement,
        "n": start.row.n,
        "effective_n": need.has,
        "incumbent": start.row.incumbent and _without("alpha", start.row.incumbent),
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
                "slices": [_without("slice", share) for share in axis.shares],
            }
            for axis in coverage.axes
        ],
    }


def _without(field: str, record: Any) -> dict[str, object]:
    return {name: value for name, value in asdict(record).items() if name != field}
