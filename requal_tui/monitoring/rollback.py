"""Live traffic against the qualified run, judged on the gate's rollback levels."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

from requal_tui import text
from requal_tui.comparison.comparison import Comparison
from requal_tui.comparison.items.pairing import validator_versions, versions_differ
from requal_tui.comparison.results import OVERALL, WHOLE, Gap, Slice
from requal_tui.comparison.rows.measurements import Measurements
from requal_tui.comparison.rows.tally import TIE, Tally, tally_one
from requal_tui.comparison.scores.scoring import RESULT
from requal_tui.comparison.slices.weights import Weights
from requal_tui.config.gate_file import Gate
from requal_tui.doubts import Doubt, blocks, resolved
from requal_tui.errors import BadInputError
from requal_tui.gate.criteria import expand
from requal_tui.gate.criterion import COMPLETENESS, DISTINCT
from requal_tui.gate.judge import Judgement, Terms, judge
from requal_tui.gate.kinds import ROLLBACK
from requal_tui.gate.verdicts import Ruling, Verdict, built_in
from requal_tui.monitoring.counting import Live, View, count_live
from requal_tui.result import Result


@dataclass(frozen=True)
class Monitoring:
    qualified: Result
    live: Live
    judgement: Judgement
    """Its comparison is unpaired, with the qualified run in the incumbent's place."""

    @property
    def unscored(self) -> Mapping[Slice, int]:
        """Requests with no overall result."""
        left_out = self.live.counts[OVERALL].sizes(unscored=True)
        slices = self.qualified.comparison.baseline.slicing.slices
        return {piece: left_out[g] for g, piece in enumerate(slices) if g in left_out}


@dataclass(frozen=True, kw_only=True)
class _LiveMeasurements(Measurements):
    live: Live
    view: View

    def scores(self, requirement: str) -> Tally:
        qualified = tally_one(self.cut, self.old.values(RESULT + requirement))
        return Tally(qualified, self.live.scores(requirement, self.view), None)


@dataclass(frozen=True, kw_only=True)
class _LiveComparison(Comparison):
    """Both sides are the qualified run, but for the scores: only those are counted from logs."""

    live: Live
    view: View = View.SCORED

    def measured(self, whole: Weights | None = None, *, slices: bool = True) -> Measurements:
        cut = self.baseline.cut(self.live.weights)
        return _LiveMeasurements(cut, self.old, self.new, False, live=self.live, view=self.view)

    @cached_property
    def at_worst(self) -> Comparison:
        return replace(self, view=View.AT_WORST)

    @cached_property
    def gaps(self) -> tuple[Gap, ...]:
        live = self.live
        lacking = {
            "with no score": live.counts[OVERALL].sizes(unscored=True).get(0),
            "with no slice": max(live.unplaced.values(), default=0),
        }
        return tuple(Gap("live", words, WHOLE, n, ()) for words, n in lacking.items() if n)


def monitor(
    qualified: Result,
    gate: Gate,
    locations: Sequence[str],
    columns: Mapping[str, str],
    encoding: str | None = None,
) -> Monitoring:
    """`columns` maps the logs' fields, over the study's own mapping."""
    judged = qualified.comparison
    if all(level.alarm_only for level in expand(gate, judged.baseline) if not level.in_gate):
        raise BadInputError(
            f"{gate.source}: no rollback_below that live traffic has to clear; "
            "add one under [aggregate] or [per_slice], then run `requal amend`"
        )
    live = count_live(judged, locations, columns, encoding)
    parts: dict[str, Any] = {field.name: getattr(judged, field.name) for field in fields(judged)}
    doubts = (*_version_doubts(judged, live), *live.doubts)
    comparison = replace(_LiveComparison(**parts, live=live), old=judged.new, doubts=doubts)
    terms = Terms(_on_present_slices(gate, judged, live), live=True, alpha=judged.alpha)
    concerns = [built_in(COMPLETENESS, "; ".join(_blind_spots(comparison)))]
    concerns += _wrong_model(judged, live)
    if comparison.gaps:
        at_best = judge(replace(comparison, view=View.AT_BEST), terms).rulings
        reason = "below the level even if every unscored row passed"
        concerns += (replace(r, reason=reason) for r in at_best if r.verdict is Verdict.FAIL)
    return Monitoring(qualified, live, judge(comparison, replace(terms, concerns=concerns)))


def _on_present_slices(gate: Gate, qualified: Comparison, live: Live) -> Gate:
    """Where the slices that have no live score were the easier ones, the whole set's level is
    lowered by as much as that lowers the qualified score. Their absence is no harm."""
    keys = ("aggregate", ROLLBACK.key)
    every, present = (
        qualified.measured(weights, slices=False).scores(OVERALL).new.mean[0]
        for weights in (qualified.weights, live.weights)
    )
    if keys in gate.values and every - present > TIE:
        return gate.edited({keys: max(0, round(float(gate.values[keys] - every + present), 3))})
    return gate


def _blind_spots(comparison: _LiveComparison) -> Iterator[str]:
    baseline, counts = comparison.baseline, comparison.live.counts
    seen = {row.slice.axis for row in comparison.rows if row.candidate}
    if unseen := [axis.name for axis in baseline.slicing.axes if axis.name not in seen]:
        yield f"no scored row is in any slice by {text.listed(unseen)}"
    absent = [name for name in baseline.rubric.checks if not counts[name].sizes()]
    if absent and not baseline.rubric.recorded_overall:
        yield f"no row records {text.listed(absent)}"


def _wrong_model(qualified: Comparison, live: Live) -> Iterator[Ruling]:
    old, new = qualified.old.run.model, qualified.new.run.model
    if live.model and live.model == old and old != new:
        yield built_in(DISTINCT, f"the live rows name the incumbent, {old}")


def _version_doubts(qualified: Comparison, live: Live) -> Iterator[Doubt]:
    run, rubric = qualified.new.run, qualified.baseline.rubric
    if live.model and run.model and live.model != run.model:
        cause = (
            f"The live rows name the model {live.model}; {run.model} is the one that was judged."
        )
        yield resolved("other_model", cause)
    versions = validator_versions(run)
    if versions and (others := [v for v in live.validator_versions if v not in versions]):
        raise versions_differ(run, versions[0], "the live rows have", others[0])
    if versions and not live.validator_versions and (rubric.checks or rubric.recorded_overall):
        cause = "the live rows name no validator version, so they may be graded differently"
        yield blocks("validator_version", cause, "record it in the logs")
