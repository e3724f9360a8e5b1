"""Live traffic against the qualified run, judged on the gate's rollback levels."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from requal_tui import text
from requal_tui.comparison import (
    OVERALL,
    REFUSALS,
    RESULT,
    TIE,
    WHOLE,
    Comparison,
    Gap,
    Measurements,
    Row,
    Slice,
    Tally,
    Weights,
    tally_one,
    validator_versions,
    versions_differ,
)
from requal_tui.config import Gate
from requal_tui.doubts import Doubt, blocks, resolved
from requal_tui.errors import BadInputError
from requal_tui.frozen import Frozen, asdict, replace
from requal_tui.gate import (
    COMPLETENESS,
    DISTINCT,
    ROLLBACK_LEVEL,
    UNCOVERED,
    Criterion,
    Ruling,
    built_in,
    expand,
)
from requal_tui.gate.chances import ALARM
from requal_tui.gate.judge import Judgement, Terms, judge
from requal_tui.gate.regressions import FEW_REFUSALS
from requal_tui.monitoring.counting import FEW_STRAYS, Live, LiveLogs, Treatment
from requal_tui.result import Result
from requal_tui.stats.arrays import floats
from requal_tui.stats.rates import at_least


class Monitoring(Frozen):
    qualified: Result
    model: str | None
    live: Live
    judgement: Judgement
    """Its comparison is unpaired, with the qualified run in the incumbent's place."""
    part_shift: float
    """What was added to the whole set's level, to make it a stage's."""
    absence_shift: float
    """And what was added for the slices that have no live score."""

    @property
    def unscored(self) -> Mapping[Slice, int]:
        """Requests with no overall result."""
        left_out = self.live.counts[OVERALL].sizes(unscored=True)
        slices = self.qualified.comparison.baseline.slicing.slices
        return {piece: left_out[g] for g, piece in enumerate(slices) if g in left_out}


@dataclass(frozen=True, kw_only=True)
class _LiveMeasurements(Measurements):
    live: Live
    view: Treatment

    def scores(self, requirement: str) -> Tally:
        qualified = tally_one(self.cut, self.old.values(RESULT + requirement))
        return Tally(qualified, self.live.scores(requirement, self.view), None)


class _LiveComparison(Comparison, kw_only=True):
    """Both sides are the qualified run, but for the scores: only those are counted from logs."""

    live: Live
    view: Treatment = Treatment.SCORED

    def measured(self, whole: Weights | None = None, *, slices: bool = True) -> Measurements:
        cut = self.baseline.cut(self.live.weights)
        return _LiveMeasurements(cut, self.old, self.new, False, live=self.live, view=self.view)

    @cached_property
    def weighted(self) -> tuple[Row, ...]:
        """None, as its own total is weighted."""
        return ()

    @cached_property
    def at_worst(self) -> "_LiveComparison":
        return replace(self, view=Treatment.AT_WORST)

    @cached_property
    def gaps(self) -> tuple[Gap, ...]:
        live = self.live
        lacking = {
            "with no score": live.counts[OVERALL].sizes(unscored=True).get(0),
            "with no slice": max(live.unplaced.values(), default=0),
        }
        return tuple(Gap("live", words, WHOLE, n, ()) for words, n in lacking.items() if n)


def monitor(qualified: Result, gate: Gate, logs: LiveLogs) -> Monitoring:
    """Return the verdict on these logs. Raise BadInputError if they are of several models."""
    require_levels(gate, qualified.comparison)
    live, models = Live(qualified.comparison), set[str]()
    for run in logs.batches(qualified.settings.reading):
        models.update(run.frame["model"].drop_nulls().unique())
        if len(models) > 1:
            raise BadInputError(
                f"{run.source}: the live rows are of several models "
                f"({text.listed(sorted(models))}); pick one with --live FILE::MODEL"
            )
        live.add(run)
    return judge_live(qualified, gate, live, min(models, default=None))


def require_levels(gate: Gate, qualified: Comparison) -> None:
    """Raise BadInputError unless the gate has a rollback level that must be cleared."""
    if all(level.alarm_only for level in expand(gate, qualified.baseline) if not level.in_gate):
        raise BadInputError(
            f"{gate.source}: no rollback_below that live traffic has to clear; "
            "add one under [aggregate] or [per_slice], then run `requal amend`"
        )


def judge_live(qualified: Result, gate: Gate, live: Live, model: str | None) -> Monitoring:
    """Return the verdict on these counts. Of a stage, only the levels with items in it count."""
    judged = qualified.comparison
    whole = replace(judged, baseline=replace(judged.baseline, only=None))
    doubts = (*_version_doubts(judged, live, model), *live.doubts)
    comparison = _LiveComparison(**asdict(replace(whole, old=judged.new, doubts=doubts)), live=live)
    for_part, for_absent = _part_shift(judged, whole, gate), _absence_shift(judged, live)
    shifts = (for_part, for_absent) if ROLLBACK_LEVEL in gate.values else (0, 0)
    if any(shifts):
        level = float(gate.values[ROLLBACK_LEVEL] + sum(shifts))
        gate = gate.edited({ROLLBACK_LEVEL: min(1, max(0, round(level, 3)))})
    terms = Terms(gate, live=True, alpha=judged.alpha, items=judged.baseline.only)
    concerns = [built_in(COMPLETENESS, "; ".join(_blind_spots(comparison, judged.baseline.scope)))]
    concerns += _unqualified(live, expand(gate, judged.baseline))
    concerns += _more_refusals(live, judged, gate)
    entries = qualified.record.history.judged if qualified.record else ()
    others = {entry.model: "another of the study's candidates" for entry in entries}
    others[judged.old.run.model] = "the incumbent"
    if model and model in others and model != judged.new.run.model:
        concerns.append(built_in(DISTINCT, f"the live rows name {others[model]}, {model}"))
    if comparison.gaps:
        at_best = judge(replace(comparison, view=Treatment.AT_BEST), terms).rulings
        reason = "below the level even if every unscored row passed"
        concerns += (replace(r, reason=reason) for r in at_best if r.failed)
    judgement = judge(comparison, replace(terms, concerns=concerns))
    return Monitoring(qualified, model, live, judgement, *shifts)


def _unqualified(live: Live, criteria: Iterable[Criterion]) -> Iterator[Ruling]:
    """Yield a ruling if slices that were never qualified are below the lowest rollback level."""
    scores, lowest = live.unqualified, min(each.limit for each in criteria if not each.in_gate)
    p_below = np.where(scores.n, scores.tails(floats(lowest)).p_fail, 1)
    worst = int(p_below.argmin())
    if p_below[worst] < ALARM / max(1, len(live.strangers)):
        names = [text.listed(live.strangers), *live.strangers][worst]
        score = text.percent(scores.mean[worst])
        objection = f"requests in {names} score {score}, below every rollback level"
        yield built_in(f"{UNCOVERED}.unqualified", objection, "failures in a new slice")


def _more_refusals(live: Live, qualified: Comparison, gate: Gate) -> Iterator[Ruling]:
    """Yield a ruling if refusals that nothing judges exceed the qualified run's, by more than the
    gate let those rise."""
    if qualified.baseline.rubric.judges_refusals or not live.refused:
        return
    rows = (r for r in qualified.operational if r.slice is WHOLE and r.metric == REFUSALS)
    before = next((row.candidate.high or 0 for row in rows if row.candidate), 0)
    most = before + float(gate.values.get((REFUSALS, "max_rate_increase"), FEW_REFUSALS))
    refused, n = live.refused, live.tallies["requests"]
    if at_least(k=refused, n=n, p=min(most, 1)) < ALARM:
        objection = f"{text.percent(refused / n)} of live requests are refused, more than qualified"
        yield built_in(f"{UNCOVERED}.{REFUSALS}", objection, "a rise in refusals")


def _part_shift(part: Comparison, whole: Comparison, gate: Gate) -> float:
    """Return what to add to the whole set's level, so that it suits a stage.

    A stage may fall as far below the incumbent as the whole set may. The incumbent is the measure,
    since the candidate's own total is sunk by the slices that were held back.
    """
    if part.baseline.only is None:
        return 0
    own, every = (each.on_mix.scores(OVERALL).old.mean[0] for each in (part, whole))
    # A level that asks for more than the incumbent gave could be raised past any score.
    highest = 1 if gate.values.get(ROLLBACK_LEVEL, 0) < every else 0
    return round(min(float(own - every), highest), 3) if abs(own - every) > TIE else 0


def _absence_shift(qualified: Comparison, live: Live) -> float:
    """Return what to add to the whole set's level, for the slices that have no live score.

    It moves by as much as the qualified score does without them. It rises no more than the
    incumbent's does, since the candidate may have failed on those very slices.
    """
    every, present = (
        qualified.measured(weights, slices=False).scores(OVERALL)
        for weights in (qualified.weights, live.weights)
    )
    own, incumbents = (present.new.mean - every.new.mean)[0], (present.old.mean - every.old.mean)[0]
    shift = float(min(own, max(0, incumbents)))
    return shift if abs(shift) > TIE else 0


def _blind_spots(comparison: _LiveComparison, scope: pl.Series) -> Iterator[str]:
    baseline, counts = comparison.baseline, comparison.live.counts
    seen = {row.slice.axis for row in comparison.rows if row.candidate}
    if unseen := [axis.name for axis in baseline.slicing.axes if axis.name not in seen]:
        yield f"no scored row is in any slice by {text.listed(unseen)}"
    due = (
        name for name in baseline.rubric.checks if (baseline.applies[RESULT + name] & scope).any()
    )
    absent = [name for name in due if not counts[name].sizes()]
    if absent and not baseline.rubric.recorded_overall:
        yield f"no row records {text.listed(absent)}"
    if (lone := comparison.live.only_retried) > FEW_STRAYS * comparison.live.tallies["requests"]:
        yield f"about {text.counted(lone, 'request')} have a retry and no first attempt"


def _version_doubts(qualified: Comparison, live: Live, model: str | None) -> Iterator[Doubt]:
    run, rubric = qualified.new.run, qualified.baseline.rubric
    if model and run.model not in (None, model):
        cause = f"The live rows name the model {model}; {run.model} is the one that was judged."
        yield resolved("other_model", cause)
    versions = validator_versions(run)
    if versions and (others := live.validator_versions.difference(versions)):
        raise versions_differ(run, versions[0], "the live rows have", min(others))
    if versions and not live.validator_versions and rubric.is_graded:
        cause = "the live rows name no validator version, so they may be graded differently"
        yield blocks("validator_version", cause, "record it in the logs")
