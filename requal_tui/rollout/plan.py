"""The plan: where each slice's traffic goes, and the work that would free the rest."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property

from requal_tui import text
from requal_tui.candidates.lineup import Candidate, Lineup
from requal_tui.comparison import FROZEN_SHARES, Row, Slice
from requal_tui.errors import BadInputError, suggest, typed
from requal_tui.frozen import Frozen, replace
from requal_tui.gate import Ruling, Verdict, shows_harm
from requal_tui.ledger.entries import Staged
from requal_tui.result import Result
from requal_tui.rollout.stages import (
    NOT_FAILED,
    PROVED,
    UNHARMED,
    Bill,
    Stage,
    Staging,
    axes_to_stage,
    bill_of,
    traffic_shares,
)
from requal_tui.rollout.work import Unlock, WorkList, work_list
from requal_tui.runs.frame import spelling

DEFAULT = "default"


class Placement(Frozen):
    """Where one slice's traffic goes."""

    slice: Slice
    share: float
    candidate: str | None
    """None where it is held on the incumbent."""
    model: str
    signed: bool = False
    blockers: Sequence[Ruling] = ()
    """The gravest first."""

    @property
    def action(self) -> str:
        return "move" if self.candidate else "hold"


class Rollout(Frozen, eq=False):
    searches: Sequence[Staging]
    """One for each candidate, the likeliest first. The first one's work list is given."""
    signed: Sequence[Staged]
    """The stages on record that stand."""
    withdrawn: Sequence[tuple[list[str], str]] = ()
    """The names of signed slices that must move back, each time with the cause."""
    proved: Sequence[Stage] = ()
    """Of slices that no signed stage has moved, unless a candidate passes on all."""
    proposed: Stage | None = None
    """Where none is proved: the best stage or, if the slices were chosen by hand, that one."""
    by_hand: bool = False

    @property
    def lead(self) -> Staging:
        return self.searches[0]

    @property
    def axis(self) -> str:
        return next(iter(self.lead.shares)).axis

    def names_of(self, entry: Staged) -> set[str]:
        """Return the qualified names of a signed stage's slices that no later stage took."""
        later = self.signed[self.signed.index(entry) + 1 :]
        return set(entry.slices).difference(*(other.slices for other in later))

    def slices_of(self, entry: Staged) -> list[Slice]:
        """Return those slices. One that is now in a pool counts only with the rest."""
        names = self.names_of(entry)
        return [p for p in self.lead.shares if names >= {part.qualified for part in p.members}]

    @cached_property
    def signed_stages(self) -> dict[Stage, Staged]:
        """The signed stages whose results are in place, each with its entry in the ledger."""
        return {
            staging.stage(slices): entry
            for entry in self.signed
            for staging in self.searches
            if (entry.candidate, entry.model) == staging.whole.identity
            and (slices := self.slices_of(entry))
        }

    @cached_property
    def moved(self) -> dict[Slice, Placement]:
        """The slices that a signed or proved stage moves."""
        shares, found = self.lead.shares, {}
        for entry in self.signed:
            for piece in self.slices_of(entry):
                to = entry.model or entry.candidate
                found[piece] = Placement(piece, shares[piece], entry.candidate, to, signed=True)
        for stage in self.proved:
            name, model = stage.judged.identity
            found |= {p: Placement(p, shares[p], name, model or name) for p in stage.slices}
        return found

    @property
    def held(self) -> list[Slice]:
        return [piece for piece in self.lead.shares if piece not in self.moved]

    @property
    def free(self) -> list[Slice]:
        """The slices that no signed stage has moved."""
        signed = {piece for entry in self.signed for piece in self.slices_of(entry)}
        return [piece for piece in self.lead.shares if piece not in signed]

    @property
    def share(self) -> float:
        """The share of the traffic that moves."""
        return self.lead.share_of(self.moved)

    @property
    def moving(self) -> list[Stage]:
        """The stages that move traffic. One that takes every slice leaves none to another."""
        is_whole = any(len(stage.slices) == len(self.lead.shares) for stage in self.proved)
        return [*(() if is_whole else self.signed_stages), *self.proved]

    @property
    def stages(self) -> list[Stage]:
        return [*self.moving, *filter(None, [self.proposed])]

    @cached_property
    def work(self) -> WorkList:
        """What keeps the held slices from the first candidate."""
        lead = self.lead
        proved = [p for stage in self.proved if stage.staging is lead for p in stage.slices]
        taken = [p for p, to in self.moved.items() if to.candidate == lead.whole.comparison.name]

        def stage_with(freed: Collection[Slice]) -> Stage:
            """Return the stage that would also move these slices. A signed slice is judged again
            only as part of the ordinary verdict."""
            is_whole = len(taken) + len(freed) == len(lead.shares)
            return lead.stage([*(taken if is_whole else proved), *freed])

        found = lead.blockers(self.held, proved)
        return work_list(lead, {piece: found[piece] for piece in self.held}, stage_with)

    @property
    def incumbent(self) -> str:
        return self.lead.whole.comparison.incumbent_name

    @property
    def placements(self) -> list[Placement]:
        """Where each slice goes: those that move first, and the largest first."""
        shares, blockers = self.lead.shares, self.work.blockers
        held = (
            Placement(piece, shares[piece], None, self.incumbent, blockers=blockers[piece])
            for piece in self.held
        )
        return sorted([*self.moved.values(), *held], key=lambda p: (not p.candidate, -p.share))

    @property
    def routes(self) -> dict[str, str]:
        """A model for each slice's value, and the incumbent for any other. Empty if none moves.

        Where several runs share a model, as two prompts do, the run's name follows it.
        """
        runs = Counter(
            model for model, _ in {(to.model, to.candidate) for to in self.moved.values()}
        )
        routes = {DEFAULT: self.incumbent}
        for piece in self.lead.shares:
            model = self.incumbent
            if to := self.moved.get(piece):
                model = f"{to.model} ({to.candidate})" if runs[to.model] > 1 else to.model
            for part in piece.members:
                routes[part.qualified if part.value == DEFAULT else part.value] = model
        return routes if self.moved else {}

    @cached_property
    def bill(self) -> Bill | None:
        """What the moves do to the bill; None with no costs, or if a signed stage's results are no
        longer in place."""
        stages = self.moving
        is_known = sum(len(stage.slices) for stage in stages) == len(self.moved)
        return bill_of(stages) if is_known else None

    @property
    def unlocks(self) -> Sequence[Unlock]:
        return self.work.unlocks

    @cached_property
    def held_as_it_is(self) -> Result:
        """The held traffic on the first candidate, at the round's level. It proves nothing."""
        lead = self.lead
        return lead.judged_at(self.held, lead.level) if self.moved else lead.whole

    @property
    def held_score(self) -> Row | None:
        return Candidate(self.held_as_it_is).whole if self.held else None

    @property
    def verdict(self) -> Verdict:
        """A pass if some traffic moves, and a FAIL if none could."""
        if self.moved:
            return Verdict.PASS
        is_open = self.proposed and not self.proposed.has_failed
        return Verdict.INCONCLUSIVE if is_open else Verdict.FAIL

    @property
    def mix(self) -> str | None:
        """The mix that gives the shares; None where the items do."""
        name = self.lead.whole.comparison.weights.name
        return None if name == FROZEN_SHARES else name

    def status_of(self, stage: Stage) -> str:
        """Return "signed", "proved", "failed" or "unproved"."""
        if stage in self.signed_stages:
            return "signed"
        if stage.is_proved:
            return "proved"
        return "failed" if stage.has_failed else "unproved"

    @property
    def chosen(self) -> frozenset[Slice]:
        """The slices of the first candidate's new stage, proved or not."""
        own = (s for s in (*self.proved, self.proposed) if s and s.staging is self.lead)
        return frozenset(piece for stage in own for piece in stage.slices).intersection(self.free)

    def choosing(self, slices: Collection[Slice]) -> "Rollout":
        """Return the plan with exactly these slices as the first candidate's new stage."""
        chosen = [piece for piece in self.free if piece in slices]
        stage = self.lead.stage(chosen) if chosen else None
        if stage and stage.is_proved:
            return replace(self, proved=[stage], proposed=None, by_hand=True)
        return replace(self, proved=(), proposed=stage, by_hand=True)


def plan_rollout(
    outcome: Result | Lineup,
    axis: str | None = None,
    move: Sequence[str] = (),
    others: Sequence[Result] = (),
) -> Rollout:
    """Return the plan for a study's judged results. With no `axis`, on the one that moves most.

    `move` names the slices of a stage to try, and `others` are further candidates' results, for
    their signed stages. Raises BadInputError for an axis that cannot be staged, if the study has
    none that can, or for a slice of another.
    """
    results = [each.result for each in outcome.ranked] if isinstance(outcome, Lineup) else [outcome]
    record, comparison = results[0].record, results[0].comparison
    assert record
    axes, chosen = axes_to_stage(comparison), [*map(comparison.baseline.slicing.find_judged, move)]
    if chosen and axis is None:
        axis = chosen[0].axis
    signed = [entry for entry in record.history.each(Staged) if entry.axis in axes]
    plans = []
    for name in _axes_to_try(axes, axis, signed):
        strays = text.listed(piece.name for piece in chosen if piece.axis != name)
        if strays:
            raise BadInputError(
                f"{strays}: not of the axis {name}" + typed("; choose it with --by")
            )
        shares = traffic_shares(comparison, axes[name])
        searches = [Staging(result, shares, len(axes)) for result in (*results, *others)]
        plan = replace(_standing(Rollout(searches, signed)), searches=searches[: len(results)])
        if results[1:] or not chosen:  # among several, the search also finds whose stage it is
            plan = _planned(plan)
        plans.append(plan.choosing(chosen) if chosen else plan)
    return max(plans, key=lambda plan: (plan.share, plan.proposed.share if plan.proposed else -1))


def plan_after_no_pass(outcome: Result | Lineup) -> Rollout | None:
    """Return the plan if a study's verdict is no pass and it has an axis to stage."""
    result = outcome.results[0] if isinstance(outcome, Lineup) else outcome
    can_stage = result.on_part and axes_to_stage(result.comparison)
    return plan_rollout(outcome) if can_stage and outcome.verdict is not Verdict.PASS else None


def _axes_to_try(axes: Collection[str], asked: str | None, signed: Sequence[Staged]) -> list[str]:
    """Return the axes to plan on: that of a signed stage, the one asked for, or else all."""
    if not axes:
        raise BadInputError(
            "no axis of this study puts each item in one of several slices, so there are no "
            "stages; name one under [slices] in requal.toml before the freeze"
        )
    names = [name for name in axes if asked is None or spelling(name) == spelling(asked)]
    if asked is not None and not names:
        raise BadInputError(
            f'"{asked}" is no axis that can be staged: it takes one that was frozen with the gate, '
            f"and no tags; {suggest(asked, axes)}"
        )
    if signed and signed[-1].axis not in names:
        raise BadInputError(f"a stage by {signed[-1].axis} is signed, and later ones build on it")
    return [signed[-1].axis] if signed else names


def _standing(plan: Rollout) -> Rollout:
    """Return the plan without the signed stages that no longer stand. An earlier stage may then
    have their slices."""
    pooled = []
    for entry in reversed(plan.signed):
        slices = plan.slices_of(entry)
        if slices and (cause := _why_lapsed(plan, entry)):
            standing = [other for other in plan.signed if other is not entry]
            withdrawn = [*plan.withdrawn, ([piece.name for piece in slices], cause)]
            return _standing(replace(plan, signed=standing, withdrawn=withdrawn))
        parts = (part for piece in plan.lead.shares if piece not in slices for part in piece.merged)
        if names := [part.name for part in parts if part.qualified in plan.names_of(entry)]:
            pooled.append((names, "it is now judged as one with slices that were not signed"))
    standing = [*filter(plan.slices_of, plan.signed)]
    return replace(plan, signed=standing, withdrawn=[*plan.withdrawn, *pooled])


def _why_lapsed(plan: Rollout, entry: Staged) -> str | None:
    """Return why a signed stage no longer stands; None if it does.

    A signature answers only for the harms that its signer saw, in the results of that time.
    """
    assert plan.lead.whole.record
    later = plan.lead.whole.record.history.since(entry).judgements(entry.candidate, entry.model)
    is_rerun = bool(later) and later[-1].results != entry.results
    stage = next((stage for stage, its in plan.signed_stages.items() if its is entry), None)
    if stage is None:
        is_unsure = is_rerun and later[-1].verdict is not Verdict.PASS
        return "newer results did not pass, and are not judged here" if is_unsure else None
    if stage.has_failed:
        return "the present results fail that signed stage"
    harms = {ruling.criterion.name for ruling in stage.result.rulings if shows_harm(ruling)}
    unseen = harms if is_rerun else harms.difference(entry.unproved)
    return "the present results show harm there, which nobody signed for" if unseen else None


def _planned(plan: Rollout) -> Rollout:
    """Return the plan with the stages that are proved, or else with the best that is not.

    Each turn goes to the candidate that can take the most of what is left.
    """
    free, waiting, proved = plan.free, list(plan.searches), list[Stage]()
    for search in waiting:
        whole = search.stage(search.shares)
        if whole.is_proved and whole not in plan.signed_stages:
            return _led_by(replace(plan, proved=[whole]), whole)
    while free and (stage := _largest(each.largest(free, PROVED) for each in waiting)):
        proved.append(stage)
        free = [piece for piece in free if piece not in stage.slices]
        waiting = [each for each in waiting if each is not stage.staging]
    if proved:
        return _led_by(replace(plan, proved=proved), proved[0])
    for aim in (UNHARMED, NOT_FAILED) if free else ():
        if stage := _largest(each.largest(free, aim) for each in plan.searches):
            return _led_by(replace(plan, proposed=stage), stage)
    return plan


def _largest(stages: Iterator[Stage | None]) -> Stage | None:
    return max(filter(None, stages), key=lambda stage: round(stage.share, 9), default=None)


def _led_by(plan: Rollout, stage: Stage) -> Rollout:
    """Return the plan with that stage's candidate first."""
    return replace(plan, searches=sorted(plan.searches, key=lambda s: s is not stage.staging))
