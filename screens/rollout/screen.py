"""The Rollout screen: what can move now, what it costs, and what to mend first."""

import json
from collections.abc import Callable, Iterator
from functools import cache, partial

from rich.text import Text
from textual.reactive import var

from requal_tui.comparison import Slice
from requal_tui.errors import RefusedError
from requal_tui.frozen import Frozen, replace
from requal_tui.gate import Ruling, shows_harm
from requal_tui.grouping import grouped
from requal_tui.report.documents import rollout as words
from requal_tui.rollout.plan import Placement, Rollout
from requal_tui.rollout.stages import task_of
from requal_tui.study.staging import rollout_of, sign_stage, stages_to_sign
from requal_tui.text import capital, one_line
from requal_tui.triage.concerns import Concern, concern_of

from ..dialogs import Sections
from ..gate.signing import Signing, bullets
from ..jobs import in_thread, job, toast
from ..saving import write_report
from ..slices.rows import selection_of
from ..theme import SHORT, TALL, cell, flat, plain, stacked
from ..view import ListScreen, Possible, cycled, keys
from ..widgets.frame import first_lines, wrap
from ..widgets.lists import BLANK, Cells, ListLine, Tabulated, fixed, rule

LOOKS = {
    "signed": ("▓", "accent"),
    "move": ("▇", "good"),
    "not proved": ("▒", "open"),
    "stage fails": ("✗", "bad"),
    "hold": ("░", "muted"),
}
STRICTER = "To move alone, it needs more evidence than on Slices."
DEADLINE = "If time runs out"


class Fact(Frozen, eq=False):
    """What a row is about."""

    said: str
    ruling: Ruling | None = None
    """Whose items it opens."""
    place: Placement | None = None
    frees: str = ""

    def __str__(self) -> str:
        return f"{self.ruling.verdict.sign} {self.said}" if self.ruling else self.said


def _found(ruling: Ruling) -> Fact:
    return Fact(f"{ruling.criterion}, found {ruling.measured}.", ruling)


class PlanRows:
    """A plan's rows. Making them judges and reads items, so it is done in a job."""

    def __init__(self, plan: Rollout) -> None:
        self.plan, self.bill = plan, words.cost_sentence(plan) or ""
        self.answer = [*words.moving_sentences(plan)]
        tasks: dict[object, Fact] = {}
        for unlock in plan.unlocks:
            frees = words.share_words(unlock.share)
            for said, rulings in words.tasks_of(plan, unlock.rulings):
                tasks |= dict.fromkeys(map(task_of, rulings), Fact(said, rulings[0], frees=frees))
                frees = ""  # the share is given once
        self.slices = []
        for place in sorted(plan.placements, key=lambda place: (-place.share, place.slice.key)):
            own = [*dict.fromkeys(tasks.get(task_of(r)) or _found(r) for r in place.blockers)]
            said = "\n".join(one_line(str(task)) for task in own)
            self.slices.append(Fact(said, own[0].ruling if own else None, place))
        summary = words.work_sentence(plan)
        self.sections = {
            "What to mend first": [Fact(summary), *dict.fromkeys(tasks.values())]
            if summary
            else [],
            DEADLINE: [*map(Fact, words.deadline_sentences(plan))],
        }
        for stage in plan.stages:
            self.sections[words.stage_title(stage)] = [*map(_found, words.stage_limits(stage))]


def _action(plan: Rollout, place: Placement) -> str:
    """Return what is done with a slice, as a key of `LOOKS`."""
    if place.signed:
        return "signed"
    if plan.proposed and place.slice in plan.proposed.slices:
        return "stage fails" if plan.proposed.has_failed else "not proved"
    return place.action


def _bar(shown: PlanRows, width: int) -> Text:
    """Return a bar of the traffic by action, with a cell at least for each, and its legend."""
    plan = shown.plan
    places = grouped(plan.placements, partial(_action, plan))
    bar, legend, drawn = Text(), Text(), 0.0
    for count, action in enumerate(filter(places.get, LOOKS), 1):
        mark, style = LOOKS[action]
        share = plan.lead.share_of([place.slice for place in places[action]])
        drawn += share
        bar.append(mark * (round(drawn * (width - len(places))) + count - len(bar)), style)
        legend.append(f"{mark} {action} {words.share_words(share)}   ", style)
    days = shown.sections[DEADLINE][:1] if plan.lead.whole.settings.deadline else []
    if days and len(days[0].said) <= (room := width - len(legend)):
        legend.append(days[0].said.rjust(room), "muted")
    legend.truncate(width)
    return stacked(bar, legend)


def _slice_lines(shown: PlanRows, width: int) -> Iterator[ListLine[Fact]]:
    def cells(fact: Fact) -> Cells:
        place = fact.place
        assert place
        action = _action(shown.plan, place)
        style, is_moved = LOOKS[action][1], action in ("signed", "move")
        return {
            "  slice": flat("○ " if action == "hold" else "● ", style) + flat(place.slice.name),
            "share": words.share_words(place.share),
            "action": flat(words.action_cell(place).text if is_moved else action, style),
            "held back by": words.blockers_words(place),
        }

    table = Tabulated(shown.slices, cells, width, left=["action", "held back by"], least=16)
    yield rule(f"By {shown.plan.axis}", "Space holds or moves a slice", width)
    yield fixed(table.heading)
    for fact in shown.slices:
        yield table.line(fact, fact.place and fact.place.slice)


def _section(title: str, facts: list[Fact], offer: str, width: int) -> Iterator[ListLine[Fact]]:
    """Yield a section's lines. `offer` names the key to another run, such as a re-tuned one."""
    yield rule(title, f"{offer}would free" if any(f.frees for f in facts) else "", width)
    for fact in facts:
        if fact.ruling is None:
            yield from (fixed(line, fact) for line in wrap(flat(fact.said), width))
            continue
        first, *rest = wrap(flat(fact.said), width - 8)
        mark = flat(f"{fact.ruling.verdict.sign} ", fact.ruling.verdict)
        frees = flat(fact.frees.rjust(6), "bold")
        yield fixed(mark + cell(first.plain, width - 8) + frees, fact, fact.said)
        yield from (fixed(Text("  ") + line) for line in rest)


class RolloutScreen(ListScreen[Fact]):
    HELP = """\
A **stage** is a set of slices, judged by the frozen gate on their items alone. The plan is the
largest that passes. A stage needs more evidence than the whole set, as it is chosen from the
results, so you may try any number of them. No look is spent.

Only a **proved** or **signed** stage moves. One that is **not proved** takes a signature with a
reason, and one that **fails** cannot be signed.

The work list starts with what frees the most traffic. A share is freed by its limit and those
under it together.
The plan covers every candidate whose judged results are in place, whichever is open.
"""
    BINDINGS = keys(
        ("space", "flip", "Hold/move", "Hold or move the chosen slice"),
        ("enter", "open", "Items", "Open what holds it back"),
        ("u", "undo", "Undo", "Go back to the proposed plan"),
        ("s", "sign", "Sign", "Sign the stage"),
        ("y", "copy", "Routes", "Copy the routes, for a gateway"),
        ("b", "axis", "Axis", "Stage by the next axis"),
        ("i", "about", "Info", "Info: all of it in full"),
        ("r", "report", "Report", "Write the report of this plan"),
    )

    _planned_for: object = None
    shown = var[PlanRows | None](None, init=False)
    """The plan on screen. With it come the `_proposed` one, and `_judge` to try other slices."""
    _proposed: PlanRows
    _judge: Callable[[frozenset[Slice]], PlanRows]

    def session_changed(self) -> None:
        if self._planned_for is not self.session.history:
            self._planned_for = self.session.history
            self._propose(None)
        self.draw()

    @job
    async def _propose(self, axis: str | None) -> None:
        self.shown = None
        self.say("Looking for the largest stage…")
        plan = await in_thread(rollout_of, self.study, axis, failed=self.say)
        self._judge = cache(lambda slices: PlanRows(plan.choosing(slices)))
        self._proposed = self.shown = await in_thread(PlanRows, plan, failed=self.say)

    def draw(self) -> None:
        if not (shown := self.shown):
            return
        width, count = self.width - 2, 3 if self.height >= SHORT else 2
        verdict = cell(words.verdict_line(shown.plan), width, shown.plan.verdict)
        verdict.stylize("bold")
        last = first_lines(flat(shown.bill, "bold"), count - 1, width).split()
        lines = [
            *first_lines(flat(" ".join(shown.answer)), count - len(last), width).split(),
            *last,
        ]
        lines += [Text(" ")] * (count - len(lines))  # always as many, so that the list stays still
        self.summary.text = stacked(verdict, _bar(shown, width), *lines)
        others = [] if self.session.lineup else self.session.other_candidates
        offer = f"] tries {one_line(others[0], 20)} ── " if others else ""
        sections = shown.sections.items()
        parts = [_section(title, facts, offer, width - 1) for title, facts in sections if facts]
        # With no stage to show, what to mend is the news, and many slices would bury it.
        is_work_first = not self._proposed.plan.stages and len(shown.slices) > self.height // 5
        parts.insert(1 if is_work_first else 0, _slice_lines(shown, width - 1))
        blank = [BLANK] if self.height >= TALL else []
        self.show([line for part in parts for line in (*blank, *part)][len(blank) :])

    watch_shown = draw

    @property
    def _plan(self) -> Rollout:
        assert self.shown
        return self.shown.plan

    def describe(self, row: Fact) -> Text:
        if row.place and row.ruling and not row.ruling.failed:  # on Slices it may have passed
            return plain(f"{STRICTER} {row.said}")
        return plain((row.place and row.said) or words.basis_sentence(self._plan))

    @job
    async def on_virtual_list_moved(self) -> None:
        """Judge ahead the set that Space would try."""
        if (flipped := self._flipped()) is not None:
            await in_thread(self._judge, flipped, hold=False)

    def in_full(self) -> Sections:
        assert self.shown
        shown = self.shown
        rest = {title: [*map(str, facts)] for title, facts in shown.sections.items()}
        return {words.verdict_line(shown.plan): [*shown.answer, shown.bill], **rest}

    def _flipped(self) -> frozenset[Slice] | None:
        """Return the set that Space would try; None unless the row is an unsigned slice."""
        place = self.chosen and self.chosen.place
        if not (place and place.slice in (plan := self._plan).free):
            return None
        is_held = _action(plan, place) == "hold"
        return plan.chosen | {place.slice} if is_held else plan.chosen - {place.slice}

    def possible(self) -> Possible:
        shown, row = self.shown, self.chosen
        return {
            **dict.fromkeys(("flip", "sign", "copy", "about"), shown),
            "undo": shown and shown is not self._proposed,
            "axis": shown and self.session.axes_to_stage[1:] and not shown.plan.signed,
            "open": row and (row.ruling or row.place),
        }

    @job
    async def action_flip(self) -> None:
        plan, wanted = self._proposed.plan, self._flipped()
        if wanted is None:
            toast(self, "Space holds or moves a slice that is not yet signed for.")
        elif wanted == plan.chosen and not plan.proved[1:]:
            self.action_undo()
        else:
            self.shown = await in_thread(self._judge, wanted, label="Judging")

    def action_undo(self) -> None:
        self.shown = self._proposed

    def action_axis(self) -> None:
        self._propose(cycled(self.session.axes_to_stage, self._plan.axis))

    def open(self, row: Fact) -> None:
        whole, place, ruling = self._plan.lead.whole, row.place, row.ruling
        name = (place and place.candidate) or whole.comparison.name
        if name in self.session.other_candidates:
            self.shell.open_candidate(name)
        if name in self.shell.session.other_candidates:
            toast(self, f"That is about {name}, which is being opened.")
            return
        selection = selection_of(concern_of(whole, ruling) if ruling else Concern(None))
        if place:
            selection = replace(selection, slice=place.slice)
        # The Planner has only the limits that the whole set leaves undecided.
        planned = {r.criterion.name for r in whole.rulings if r.holds_open and r.settling}
        lacks_evidence = ruling and not shows_harm(ruling) and selection.criterion in planned
        self.shell.drill_down("planner" if lacks_evidence else "pairs", selection)

    def action_sign(self) -> None:
        plan, study, shown = self._plan, self.study, self.shown
        assert shown
        try:
            stages_to_sign(plan)
        except RefusedError as error:
            toast(self, f"{capital(str(error))}.")
            return

        def act(signer: str, reason: str) -> object:
            move = [piece.qualified for piece in plan.chosen] if plan.by_hand else []
            return sign_stage(study, signer, reason or None, plan.axis, None, move, plan)

        lead = "The ledger records this stage, and later ones build on it."
        points = bullets([*shown.answer, *filter(None, [shown.bill])])
        Signing(self, "Sign the stage", lead, points, act, needs_reason=not plan.proved).ask()

    def action_copy(self) -> None:
        if routes := self._plan.routes:
            self.copy(json.dumps(routes, ensure_ascii=False))
        else:
            toast(self, "There are no routes: only a proved or signed stage moves.")

    def action_report(self) -> None:
        if self.shown:
            write_report(
                self.session,
                self._plan,
                "this rollout alone (Slices has the verdict's)",
                "rollout.html",
            )
