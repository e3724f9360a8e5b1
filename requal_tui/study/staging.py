"""A study's rollout, the signing of its stages, and the routes that were signed."""

from collections.abc import Sequence

from requal_tui import text
from requal_tui.candidates.lineup import outcome_of
from requal_tui.comparison import Slice
from requal_tui.errors import BadInputError, RefusedError, typed
from requal_tui.gate import Verdict
from requal_tui.grouping import grouped
from requal_tui.ledger.chain import append, retrying
from requal_tui.ledger.entries import Staged
from requal_tui.ledger.history import History
from requal_tui.monitoring.stages import SignedRoute
from requal_tui.rollout.plan import Rollout, plan_rollout
from requal_tui.rollout.stages import Stage
from requal_tui.study.evaluation import Evaluation
from requal_tui.study.folder import signature
from requal_tui.study.study import Study


def rollout_of(
    study: Study, axis: str | None = None, candidate: str | None = None, move: Sequence[str] = ()
) -> Rollout:
    """Return the plan on the results on record. `move` names the slices of a stage to try."""
    found = study.on_record(candidate)
    return _planned(study, found, found[0].history, axis, move)


@retrying
def sign_stage(
    study: Study,
    signer: str,
    reason: str | None,
    axis: str | None = None,
    candidate: str | None = None,
    move: Sequence[str] = (),
    shown: Rollout | None = None,
) -> Rollout:
    """Record the plan's new stages, and return the plan as it then is.

    Raises RefusedError if there is none that has not failed, or if they are not those of a plan
    that was `shown`; and BadInputError for an unproved one with no reason.
    """
    signed, found = signature(signer, reason), study.on_record(candidate)
    before = found[0].history
    plan = _planned(study, found, before, axis, move)
    stages = stages_to_sign(plan)
    if shown and _terms(stages_to_sign(shown)) != _terms(stages):
        raise RefusedError("the plan has changed since it was shown; reload it with Ctrl+R")
    if reason is None and not plan.proved:
        raise BadInputError(
            "this stage is not proved, so signing it takes a " + typed("--reason", "reason")
        )
    whose = {each.comparison.name: each for each in found}
    entries = [
        Staged(
            plan.axis,
            [part.qualified for piece in stage.slices for part in piece.members],
            *stage.judged.identity,
            whose[stage.candidate].location,
            whose[stage.candidate].fingerprint.results,
            stage.level,
            [r.criterion.name for r in stage.judged.rulings if r.bars_pass or r.accepted],
            **signed,
        )
        for stage in stages
    ]
    after = History(append(study.folder, before.entries, *entries))
    return _planned(study, found, after, plan.axis, ())


def _terms(stages: Sequence[Stage]) -> list[object]:
    return [(s.judged.identity, s.slices, [r.measured for r in s.judged.rulings]) for s in stages]


def stages_to_sign(plan: Rollout) -> Sequence[Stage]:
    """Return the plan's new stages. Raises RefusedError if it has none that has not failed."""
    if plan.proved:
        return plan.proved
    if plan.proposed is None:
        cause = "no set of the held slices is possible" if plan.held else "every slice has moved"
        cause = "no slice is chosen" if plan.by_hand else cause
        raise RefusedError(f"there is no stage to sign: {cause}")
    failed = text.listed([r.criterion.name for r in plan.proposed.result.rulings if r.failed])
    if failed:
        raise RefusedError(f"this stage is a FAIL on {failed}, so it cannot be signed")
    return [plan.proposed]


def _planned(
    study: Study,
    found: Sequence[Evaluation],
    history: History,
    axis: str | None,
    move: Sequence[str],
) -> Rollout:
    """Return the plan for `found`. Other candidates' signed stages are judged again too."""
    asked = {each.location for each in found}
    signed = {entry.location for entry in history.each(Staged)} - asked
    others = (
        [e.result(history) for e in study.on_record() if e.location in signed] if signed else []
    )
    return plan_rollout(outcome_of([each.result(history) for each in found]), axis, move, others)


def signed_routes(study: Study, candidate: str | None = None) -> list[SignedRoute]:
    """Return a route for each run with a standing stage. With `candidate`, only its own is judged.

    There is none where one run takes all the traffic, as it does once it passes the whole gate,
    or where `candidate` has no stage.
    """
    history = study.history()
    signed = history.each(Staged)
    if not signed:
        return []
    asked = study.on_record(candidate)[0].fingerprint.results if candidate else None
    later = history.since(signed[-1]).judged
    if any(e.verdict is Verdict.PASS and asked in (None, e.results) for e in later):
        return []
    plan = rollout_of(study)
    by_run = grouped(filter(plan.slices_of, plan.signed), lambda s: (s.location, s.model))
    routes = []
    for stages in by_run.values():
        last, found = stages[-1], study.signed_on(stages[-1])
        slices: list[Slice] = [piece for stage in stages for piece in plan.slices_of(stage)]
        whole, results = found.result(history), found.fingerprint.results
        if len(slices) == len(plan.lead.shares) and whole.passed:
            return []
        assert whole.on_part
        routes.append(
            SignedRoute(
                slices,
                last.model or last.candidate,
                whole.on_part(slices, last.level),
                is_rerun=any(stage.results != results for stage in stages),
                is_judged=asked in (None, results),
            )
        )
    return routes if any(route.is_judged for route in routes) else []
