"""Live traffic against the qualified run, judged on the gate's rollback levels."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from requal_tui import text
from requal_tui.comparison.items.pairing import validator_versions, versions_differ
from requal_tui.comparison.results import OVERALL, WHOLE, Finding, Row, Slice
from requal_tui.comparison.rows.scores import paired_rows
from requal_tui.comparison.rows.tally import Scores, Tally, tally_one
from requal_tui.comparison.scores.scoring import RESULT
from requal_tui.config.gate_file import Gate
from requal_tui.doubts import Doubt, blocks, resolved
from requal_tui.errors import BadInputError
from requal_tui.gate.criteria import expand
from requal_tui.gate.criterion import Criterion
from requal_tui.gate.evidence import scores_above
from requal_tui.gate.judge import COMPLETENESS, DISTINCT, UNCOVERED, built_in, doubt_rulings
from requal_tui.gate.verdicts import Judgement, Ruling, Verdict, gate_verdict, rule
from requal_tui.monitor.counting import Live, count_live
from requal_tui.result import Result


@dataclass(frozen=True)
class Monitoring:
    qualified: Result
    live: Live
    rows: tuple[Row, ...]
    """Unpaired, with the qualified run in the incumbent's place."""
    judgement: Judgement
    unscored: Mapping[Slice, int]
    """Requests with no overall result."""
    unplaced: Mapping[str, int]
    """Requests with no value, by axis."""
    doubts: tuple[Doubt, ...]

    @property
    def verdict(self) -> Verdict:
        return self.judgement.verdict


def monitor(
    qualified: Result,
    gate: Gate,
    locations: Sequence[str],
    columns: Mapping[str, str],
    encoding: str | None = None,
) -> Monitoring:
    """`columns` maps the logs' fields, over the study's own mapping."""
    levels = _rollback_levels(gate, qualified)
    live = count_live(qualified.comparison, locations, columns, encoding)
    return _judged(qualified, levels, live)


def _rollback_levels(gate: Gate, qualified: Result) -> list[Criterion]:
    levels = [c for c in expand(gate, qualified.comparison.baseline) if not c.in_gate]
    if all(level.alarm_only for level in levels):
        raise BadInputError(
            f"{gate.source}: no rollback_below that live traffic has to clear; "
            "add one under [aggregate] or [per_slice], then run `requal amend`"
        )
    return levels


def _judged(qualified: Result, levels: Sequence[Criterion], live: Live) -> Monitoring:
    comparison = qualified.comparison
    baseline, overall = comparison.baseline, live.counts[OVERALL]
    slicing, cut = baseline.slicing, baseline.cut()
    doubts = (*_version_doubts(qualified, live), *live.doubts)
    rows = tuple(
        row
        for name, counts in live.counts.items()
        for row in paired_rows(
            name,
            Tally(tally_one(cut, comparison.new.values(RESULT + name)), counts.scored(), None),
            slicing.slices,
            alpha=baseline.alpha,
        )
    )

    groups = [slicing.groups[level.slice] for level in levels]
    floors = np.zeros(len(slicing.slices))
    floors[groups] = [level.limit for level in levels]

    def rulings(scores: Scores) -> list[Ruling]:
        found = scores_above(scores, floors, baseline.alpha)
        return list(rule(levels, [found.at(group) for group in groups], baseline.alpha))

    lacking = {axis.name: len(slicing.slices) + i for i, axis in enumerate(slicing.axes)}
    sizes, left_out = overall.sizes(), overall.sizes(unscored=True)
    unscored = {piece: left_out[g] for g, piece in enumerate(slicing.slices) if g in left_out}
    unplaced = {axis: sizes[group] for axis, group in lacking.items() if group in sizes}
    actual = [
        _settled(found, best, unscored.get(found.criterion.slice, 0))
        for found, best in zip(rulings(overall.scored()), rulings(overall.at_best()), strict=True)
    ]
    worst = rulings(overall.at_worst([lacking.get(piece.axis, 0) for piece in slicing.slices]))
    blind = list(_blind_spots(qualified, live, rows))
    if (unscored or unplaced) and gate_verdict(worst) is not Verdict.PASS:
        blind.append("the levels would not be cleared if the rows with no score or slice failed")
    built_ins = [
        built_in(COMPLETENESS, "; ".join(blind) or None),
        _uncovered(rows, levels),
        *_wrong_model(qualified, live),
        *doubt_rulings(doubts),
    ]
    judgement = Judgement((*actual, *built_ins), 1 - baseline.alpha)
    return Monitoring(qualified, live, rows, judgement, unscored, unplaced, doubts)


def _settled(found: Ruling, best: Ruling, unscored: int) -> Ruling:
    """A level that is missed however the unscored rows went is missed."""
    if found.verdict is not Verdict.FAIL and best.verdict is Verdict.FAIL:
        return replace(best, reason="below the level even if every unscored row passed")
    if not found.evidence.n:
        return replace(found, reason="no live row could be scored" if unscored else "no live row")
    return found


def _blind_spots(qualified: Result, live: Live, rows: Sequence[Row]) -> Iterator[str]:
    baseline = qualified.comparison.baseline
    seen = {row.slice.axis for row in rows if row.candidate}
    if unseen := [axis.name for axis in baseline.slicing.axes if axis.name not in seen]:
        yield f"no scored row is in any slice by {text.listed(unseen)}"
    if not baseline.rubric.recorded_overall and (
        absent := [name for name in baseline.rubric.checks if not live.counts[name].sizes()]
    ):
        yield f"no row records {text.listed(absent)}"


def _uncovered(rows: Sequence[Row], levels: Sequence[Criterion]) -> Ruling:
    covered = {level.slice for level in levels}
    fallen = (row.slice for row in rows if row.finding is Finding.REGRESSION)
    names = [
        "the whole set" if piece is WHOLE else piece.name
        for piece in dict.fromkeys(fallen)
        if piece not in covered
    ]
    doubt = f"{text.listed(names)} fell and {'have' if names[1:] else 'has'} no rollback level"
    return built_in(UNCOVERED, doubt if names else None)


def _wrong_model(qualified: Result, live: Live) -> list[Ruling]:
    old, new = (side.run.model for side in (qualified.comparison.old, qualified.comparison.new))
    if live.model is None or live.model != old or old == new:
        return []
    return [built_in(DISTINCT, f"the live rows name the incumbent, {old}")]


def _version_doubts(qualified: Result, live: Live) -> Iterator[Doubt]:
    run = qualified.comparison.new.run
    if live.model and run.model and live.model != run.model:
        cause = (
            f"The live rows name the model {live.model}; {run.model} is the one that was judged."
        )
        yield resolved("other_model", cause)
    versions = validator_versions(run)
    if versions and (others := [v for v in live.validator_versions if v not in versions]):
        raise versions_differ(run, versions[0], "the live rows have", others[0])
    rubric = qualified.comparison.baseline.rubric
    if versions and not live.validator_versions and (rubric.checks or rubric.recorded_overall):
        cause = "the live rows name no validator version, so they may be graded differently"
        yield blocks("validator_version", cause, "record it in the logs")
