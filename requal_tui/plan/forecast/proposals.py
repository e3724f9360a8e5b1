"""A gate that an equal model could pass on these items, with alarms for the smallest slices.

A proposal only ever loosens, so it is for a person to take or leave.
"""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from requal_tui.comparison.results import WHOLE, Slice
from requal_tui.config.documents import KeyPath
from requal_tui.config.gate_file import Edits, Gate
from requal_tui.gate.chances import chances
from requal_tui.gate.criteria import expand
from requal_tui.gate.criterion import Criterion
from requal_tui.gate.judge import error_level
from requal_tui.plan.forecast.basis import Basis
from requal_tui.plan.forecast.forecast import Forecaster, gate_chance
from requal_tui.plan.limits import Editor
from requal_tui.stats.power import POWER

WIDEST_USEFUL = 0.1
"""A slice that cannot show that it is within this of the incumbent is better off as an alarm."""
_TARGETS = (POWER, 0.9, 0.93, 0.95, 0.97, 0.98, 0.99, 0.995, 0.998, 0.9995, 0.9999, 0.99999)
"""Chances for each criterion; the lowest that gives the whole gate 80% is taken."""


@dataclass(frozen=True, slots=True)
class Change:
    criterion: Criterion
    limit: float | None
    """None removes the criterion."""
    alarm_only: bool
    reason: str = ""

    @property
    def outcome(self) -> str:
        """What the criterion would become."""
        if self.limit is None:
            return f"removed: {self.reason}"
        limit = replace(self.criterion, limit=self.limit).shown_limit
        parts = [limit] if self.limit != self.criterion.limit else []
        if self.alarm_only and not self.criterion.alarm_only:
            parts.append("alarm only")
        return ", ".join(parts)


@dataclass(frozen=True, slots=True)
class Proposal:
    changes: tuple[Change, ...]
    edits: Edits
    chance_before: float
    chance: float
    """That an equal model passes the gate once the edits are made."""


def propose(forecaster: Forecaster, gate: Gate) -> Proposal:
    """A requirement that the incumbent never meets is left alone: it is no matter of limits."""
    basis, alpha = forecaster.basis(gate), error_level(gate, forecaster.baseline)
    written = [c for c in expand(gate, forecaster.baseline) if c.in_gate]
    before = gate_chance(basis, written, alpha)
    if before >= POWER:
        return Proposal((), {}, before, before)
    movable = [c for c in written if not (basis.obstacle(c) and basis.facts(c).n)]
    supported = _supported(basis, movable, alpha, POWER)
    pairs = list(zip(movable, supported, strict=True))
    hopeless = {old for old, new in pairs if new is None and _is_removable(basis, old)}
    alarms = _alarms(basis, [pair for pair in pairs if pair[0] not in hopeless])
    kept = [
        replace(c, alarm_only=c.alarm_only or c.slice in alarms)
        for c in movable
        if c not in hopeless
    ]

    @cache
    def loosened(target: float) -> list[Criterion]:
        found = _supported(basis, kept, alpha, target)
        return [new or old for old, new in zip(kept, found, strict=True)]

    def enough(target: float) -> bool:
        return gate_chance(basis, loosened(target), alpha) >= POWER

    target = _TARGETS[bisect_left(_TARGETS[:-1], True, key=enough)]
    proposed = {criterion.name: criterion for criterion in loosened(target)}
    changes = [
        Change(old, new.limit, new.alarm_only)
        if (new := proposed.get(old.name))
        else Change(old, None, False, "too few items" if basis.facts(old).n else "no data")
        for old in movable
        if proposed.get(old.name) != old
    ]
    edits = _edits(Editor(gate, forecaster.baseline), changes)
    after = [c for c in expand(gate.edited(edits), basis.baseline) if c.in_gate]
    return Proposal(tuple(changes), edits, before, gate_chance(basis, after, alpha))


def _edits(editor: Editor, changes: Sequence[Change]) -> Edits:
    edits: dict[KeyPath, float | bool | str | None] = {}
    for change in changes:
        if change.limit != change.criterion.limit:
            edits |= editor.limit(change.criterion, change.limit)
        if change.alarm_only != change.criterion.alarm_only:
            edits |= editor.alarm(change.criterion.slice, on=True)
    return edits


def _is_removable(basis: Basis, criterion: Criterion) -> bool:
    """A slice that is too small becomes an alarm, but not for a measure that no item has."""
    return criterion.slice is WHOLE or not basis.facts(replace(criterion, slice=WHOLE)).n


def _alarms(basis: Basis, supported: Sequence[tuple[Criterion, Criterion | None]]) -> set[Slice]:
    """The slices that no limit, or only a useless one, would let an equal model pass."""
    impossible, useless = set(), set()
    for old, new in supported:
        if new is None:
            impossible.add(old.slice)
        elif new != old and new.slack(basis.facts(new)) > WIDEST_USEFUL:
            useless.add(old.slice)
    alarms = (impossible | useless) - {WHOLE}
    left = any(c.is_statistical and not (c.alarm_only or c.slice in alarms) for c, _ in supported)
    return alarms if left else impossible - {WHOLE}


def _supported(
    basis: Basis, criteria: Sequence[Criterion], alpha: float, target: float
) -> list[Criterion | None]:
    """Each criterion at the nearest round limit with a chance of `target`; None if none has.

    A limit that gives 80% is kept where no limit reaches a higher target.
    """
    ladders = [[c.limit or 0, *c.looser_limits(basis.facts(c))] for c in criteria]
    low = np.full(len(criteria), -1)
    high = ends = np.array([len(ladder) for ladder in ladders], dtype=np.int64)
    high, probe = high.copy(), low + 1
    while (open_rows := np.flatnonzero(high - low > 1)).size:
        tried = [
            replace(criteria[row], limit=ladders[row][probe[row]]) for row in open_rows.tolist()
        ]
        held = chances(basis.odds(tried), alpha) >= target
        high[open_rows[held]] = probe[open_rows[held]]
        low[open_rows[~held]] = probe[open_rows[~held]]
        probe = (low + high) // 2
    found = [
        replace(criterion, limit=ladder[step]) if step < end else None
        for criterion, ladder, step, end in zip(criteria, ladders, high, ends, strict=True)
    ]
    if target > POWER and (short := [i for i, new in enumerate(found) if new is None]):
        lower = _supported(basis, [criteria[i] for i in short], alpha, POWER)
        for position, criterion in zip(short, lower, strict=True):
            found[position] = criterion
    return found
