"""The work list: what to mend or measure, and the traffic that each piece of work would free."""

from collections.abc import Callable, Collection, Iterable, Sequence

from requal_tui.comparison import WHOLE, Slice
from requal_tui.frozen import Frozen, replace
from requal_tui.gate import Ruling, gravity, shows_harm
from requal_tui.rollout.stages import Blockers, Stage, Staging, Task, task_of

MOST_UNLOCKS = 5
"""Each has a stage of its own to judge, so the last one takes every slice that is left."""
Judge = Callable[[Collection[Slice]], Stage]


class Unlock(Frozen):
    """Things to mend or measure together, and the traffic that would then be free to move."""

    rulings: Sequence[Ruling]
    slices: Sequence[Slice]
    share: float


class WorkList(Frozen):
    unlocks: Sequence[Unlock]
    """Each frees the most traffic for its number of tasks, once those before it are done."""
    blockers: Blockers
    """For each held slice, what keeps it from moving. The gravest first."""


def work_list(search: Staging, found: Blockers, stage_with: Judge) -> WorkList:
    """Return the work that frees the slices in `found`, which has what the search held them for.

    `stage_with` judges the stage that would move some of them. A slice's own limits are not all
    that it waits for: the limits that its stage shares, such as the total, must hold there too.
    """
    # A slice that is held only by choice waits for no work.
    free = [piece for piece, rulings in found.items() if not rulings]
    blockers: Blockers = {piece: [] for piece in free}
    unlocks, done = list[Unlock](), set[Task]()
    groups = _in_order(search, found, lambda slices: stage_with([*free, *slices]))
    for freed in groups:
        free += freed
        stage = stage_with(free)
        barring = _as_shown(search, freed, stage.judged.barring)
        names = {ruling.criterion.name for ruling in barring}
        if len(stage.slices) > len(freed):
            barring = _without_effects_of_drop(search, barring)
        for piece in freed:
            own = _as_shown(search, [piece], found[piece])
            if not any(map(shows_harm, own)):  # or the harm may be why its stage lacks evidence
                own += filter(search.is_shared_lack, barring)
            blockers[piece] = sorted(_by_task(own).values(), key=gravity)
        # Evidence that a slice lacks to move now may not be lacking in this stage.
        each = (ruling for piece in freed for ruling in blockers[piece])
        needed = (ruling for ruling in each if shows_harm(ruling) or ruling.criterion.name in names)
        tasks = _by_task([*needed, *barring])
        new = [ruling for task, ruling in tasks.items() if task not in done]
        done.update(tasks)
        if not new and unlocks:  # the work before it frees these too
            before = unlocks.pop()
            new = [tasks.get(task_of(ruling), ruling) for ruling in before.rulings]
            freed = [*before.slices, *freed]
        if new:
            rulings = sorted((_to_settle(search, ruling, stage) for ruling in new), key=_urgency)
            unlocks.append(Unlock(rulings, freed, search.share_of(freed)))
    return WorkList(unlocks, blockers)


def _without_effects_of_drop(search: Staging, barring: list[Ruling]) -> list[Ruling]:
    """Return the rulings without the undecided scores that a drop among them explains.

    A slice that fell leaves the total undecided too, and more items are not the way there. What the
    other slices lack without it is known from the stage before.
    """
    if not any(shows_harm(ruling) and ruling.criterion.on_scores for ruling in barring):
        return barring
    return [r for r in barring if not (r.criterion.on_scores and search.is_shared_lack(r))]


def _urgency(ruling: Ruling) -> tuple[int, bool]:
    """Return a key that sorts the gravest first. Of the rulings that only lack evidence, the
    stage's come before any one slice's."""
    return gravity(ruling), not shows_harm(ruling) and ruling.criterion.slice is not WHOLE


def _by_task(rulings: Iterable[Ruling]) -> dict[Task, Ruling]:
    """Return the last ruling on each task."""
    return {task_of(ruling): ruling for ruling in rulings}


def _in_order(search: Staging, found: Blockers, stage_with: Judge) -> list[list[Slice]]:
    """Return the slices in groups, from the one that frees the most traffic for each task."""
    shown = {piece: _as_shown(search, [piece], own) for piece, own in found.items() if own}
    waiting = {piece: frozenset(map(task_of, own)) for piece, own in shown.items()}

    def freed_by(tasks: frozenset[Task]) -> list[Slice]:
        return [piece for piece, own in waiting.items() if own <= tasks]

    def worth(slices: list[Slice]) -> float:
        return search.share_of(slices) / max(len(stage_with(slices).judged.barring), 1)

    def is_in_reach(ruling: Ruling) -> bool:
        is_hopeless = shows_harm(ruling) or (ruling.settling and not ruling.settling.more)
        return search.is_shared_lack(ruling) or not is_hopeless

    groups = list[list[Slice]]()
    while waiting and len(groups) < MOST_UNLOCKS - 1:
        best = max(waiting.values(), key=lambda own: search.share_of(freed_by(own)) / len(own))
        freed = freed_by(best)
        # Alone, a slice must meet the shared limits on its own items. Together they share that.
        if not groups and (sound := [p for p in shown if all(map(is_in_reach, shown[p]))]):
            freed = max(freed, sound, key=worth)
        done = frozenset(task for piece in freed for task in waiting[piece])
        groups.append(freed_by(done))
        waiting = {piece: own - done for piece, own in waiting.items() if own - done}
    return [*groups, [*waiting]] if waiting else groups


def _as_shown(search: Staging, slices: list[Slice], rulings: Iterable[Ruling]) -> list[Ruling]:
    """Return the rulings, with each harm as the whole set's verdict has it. A stage's stricter
    level would only blur it."""
    shown = []
    for ruling in rulings:
        harm = search.harms.get(ruling.criterion.name, ruling)
        is_harm = shows_harm(ruling) or any(search.breaks(piece, harm) for piece in slices)
        shown.append(harm if is_harm else ruling)
    return shown


def _to_settle(search: Staging, ruling: Ruling, stage: Stage) -> Ruling:
    """Return the ruling with the items that would settle it at the level of its stage. A ruling of
    the ordinary verdict has those already."""
    whole = search.whole
    if ruling.settling is None or shows_harm(ruling) or stage.judged is whole:
        return ruling
    tests = sum(each.criterion.is_test for each in whole.rulings)
    size = whole.comparison.baseline.size
    settling = ruling.criterion.settling(ruling.evidence, 2 * stage.level, tests, size)
    return replace(ruling, settling=settling)
