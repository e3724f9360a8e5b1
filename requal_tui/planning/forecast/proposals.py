"""A gate around one answer: the drop that the user can live with, or the tightest that fits.

The answer is the limit on the whole set. Every other criterion must be shown where an equal model
can show it at a useful limit, and is otherwise watched. Only the incumbent's results are used.
"""

import math
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from statistics import mode
from typing import Any, Final, Literal

import numpy as np

from requal_tui import text
from requal_tui.comparison import OVERALL, WHOLE, Slice, Slicing
from requal_tui.config import POOL, Edits, Gate, KeyPath
from requal_tui.errors import BadInputError
from requal_tui.frozen import Frozen, replace
from requal_tui.gate import ALARM_ONLY, DEFAULT, DROP, ROLLBACK_LEVEL, Criterion, expand
from requal_tui.gate.chances import chances, floor, paired
from requal_tui.gate.judge import error_level
from requal_tui.planning.forecast.basis import Joint
from requal_tui.planning.forecast.forecast import Forecast, Forecaster
from requal_tui.planning.limits import Editor, can_be_watched, changes_in_words
from requal_tui.stats.arrays import POWER, first_true
from requal_tui.typed_numbers import Sort, read_limit

FIT: Final = "fit"
Tolerance = float | Literal["fit"]
QUESTION = "How large a drop in the score can you live with?"
AGGREGATE: KeyPath = ("aggregate", DROP.key)
SURE = 0.99
"""The chance asked of each other criterion, so that the whole set's limit gets most of the risk."""
TINY = 10
"""A slice with fewer items than this is pooled."""
FULL = 20
"""A pool takes no more slices than it needs for this many items, since each hides in the rest."""
_HALF_POINT, _WIDEST = 0.005, 0.5
_ROUND_POINTS = (0.5, *range(1, 11), 12, 15, 20, 25, 30, 40, 50)
_OFFERED: tuple[Tolerance, ...] = (0.02, 0.05, 0.1, FIT)
_UNSEEN = 2
"""A sample understates its rare events, so a limit is fitted as if it held this many more."""


def read_tolerance(typed: str) -> Tolerance:
    """Return a drop that was typed in points, or "fit". Raise BadInputError for anything else.

    >>> read_tolerance("5"), read_tolerance(" Fit")
    (0.05, 'fit')
    """
    if text.fold(typed) == FIT:
        return FIT
    try:
        if limit := read_limit(typed, Sort.CHANGE):
            return limit
        raise BadInputError("only a better model could show a drop of 0")
    except BadInputError as error:
        raise BadInputError(f'tolerate: {error}; give points, or "fit"') from None


class Proposal(Frozen):
    limit: float
    """On the whole set's drop."""
    edits: Edits
    changes: tuple[str, ...]
    forecast: Forecast
    """Of the gate once the edits are made."""
    is_tightest: bool
    """Its limit was fitted, and not asked for."""


def proposals(forecaster: Forecaster, gate: Gate, *, pool: bool = True) -> list[Proposal]:
    """Return a gate around the drop that this one allows, and one around the tightest that fits."""
    fitter, drop = Fitter(forecaster, gate, pool=pool), gate.values.get(AGGREGATE)
    tightest = fitter.proposal(FIT)
    return [fitter.proposal(drop), tightest] if drop and drop != tightest.limit else [tightest]


def trade_off(forecaster: Forecaster, gate: Gate) -> dict[str, float]:
    """Return a few answers to `QUESTION`, each with an equal model's chance of passing: the gate
    as it is, and then the rest from the strictest."""
    fitter, drop = Fitter(forecaster, gate), gate.values.get(AGGREGATE)
    kept = "keep" if drop is None else f"keep: {text.exact_points(drop)}"
    answers = {kept: forecaster.forecast(gate).chance}
    for each in sorted(map(fitter.proposal, _OFFERED), key=lambda each: each.limit):
        lead = "fit: " if each.is_tightest else ""
        answers[lead + text.exact_points(each.limit)] = each.forecast.chance
    return answers


def next_drop(drop: float | None, step: int) -> float:
    """Return the next round drop above this one, or below it for a `step` of -1.

    >>> next_drop(0.02, 1), next_drop(0.025, -1), next_drop(0.5, 1), next_drop(None, 1)
    (0.03, 0.02, 0.5, 0.05)
    """
    if drop is None:
        return DROP.usual_limit
    drops = (points / 100 for points in _ROUND_POINTS[::step])
    return next((each for each in drops if (each - drop) * step > 0), drop)


def tolerating(forecaster: Forecaster, gate: Gate, drop: float) -> Edits:
    """Return the edits that make `drop` the limit on the total.

    The slices' default and the requirements' drops follow if they were the same. A tighter one is
    never loosened, nor a looser one tightened, and a slice's own limit stays.
    """
    edits, was = _total_edits(forecaster, gate, drop), gate.values.get(AGGREGATE)
    for keys, limit in gate.values.items():
        is_own = keys[0] == "per_slice" and keys[1] != DEFAULT
        if was is None or keys[-1] != DROP.key or is_own:
            continue
        if limit == was:
            edits[keys] = drop
        else:
            edits[keys] = max(limit, drop) if limit > was else min(limit, drop)
    return edits


def _total_edits(forecaster: Forecaster, gate: Gate, drop: float) -> dict[KeyPath, Any]:
    """Return the edits that set the total's drop. A rollback level follows, if it is as it was
    drafted."""
    drafted = rollback_level(forecaster, gate, gate.values.get(AGGREGATE, 0))
    if gate.values.get(ROLLBACK_LEVEL) != drafted:
        return {AGGREGATE: drop}
    return {AGGREGATE: drop, ROLLBACK_LEVEL: rollback_level(forecaster, gate, drop)}


def rollback_level(forecaster: Forecaster, gate: Gate, drop: float) -> float:
    """Return the lowest score that a passing candidate may truly have, rounded down to a whole
    percent: the low end of the incumbent's interval, less the drop that the gate allows."""
    score = forecaster.basis(gate.mix).facts(DROP.measure(OVERALL)).value
    low = score.low if score and score.low else 0
    return max(0, math.floor(100 * (low - drop))) / 100


def _tiny_pools(slicing: Slicing) -> Iterator[list[str]]:
    """Yield the names of each pool of tiny slices of one axis. Where those hold too few items, the
    next slice joins them."""
    size = slicing.sizes
    for axis in slicing.axes:
        pools: list[list[Slice]] = []
        held = 0
        for piece in sorted(
            (p for p in slicing.judged if p.axis == axis.name), key=size.__getitem__
        ):
            is_needed = len(pools) == 1 and held < TINY
            if size[piece] >= TINY and not is_needed:
                break
            if held >= FULL or not pools:
                pools, held = [*pools, []], 0
            pools[-1].append(piece)
            held += size[piece]
        if len(pools) > 1 and held < TINY:
            pools[-2:] = [pools[-2] + pools[-1]]
        for pool in pools:
            if len(pool) > 1:
                yield [part.qualified for piece in pool for part in piece.members]


class Fitter:
    """Drafts gates around a tolerance. With `pool`, it pools the tiny slices.

    A requirement that the incumbent never meets is left alone: it is no matter of limits. A limit
    on what the incumbent does not record is removed.
    """

    def __init__(self, forecaster: Forecaster, gate: Gate, *, pool: bool = True) -> None:
        self._pools = list(_tiny_pools(forecaster.baseline.slicing)) if pool else []
        if self._pools:  # a pilot has other slices, so it is left behind
            forecaster = Forecaster(forecaster.baseline.merged(self._pools))
        self._forecaster, self._gate, self._baseline = forecaster, gate, forecaster.baseline
        self._basis = basis = forecaster.basis(gate.mix)
        self._alpha = error_level(gate, self._baseline)
        self._written = self._criteria(gate.edited({AGGREGATE: DROP.usual_limit}))
        rest = [c for c in self._written if c.keys != AGGREGATE and basis.facts(c.measure).n]
        self._stuck = [c for c in rest if c.slice is WHOLE and basis.obstacle(c)]
        self._drops = [c for c in rest if c.kind is DROP and c not in self._stuck]
        others = [c for c in rest if c.kind is not DROP and c not in self._stuck]
        self._others = list(map(self._loosened, others, self._supported(others)))

    def _criteria(self, gate: Gate) -> list[Criterion]:
        return [criterion for criterion in expand(gate, self._baseline) if criterion.in_gate]

    def proposal(self, tolerance: Tolerance) -> Proposal:
        """Return the gate drafted around a tolerance."""
        gate = self._gate
        criteria = self._tightest() if tolerance == FIT else self._around(tolerance)
        limit = criteria[0].limit
        edits = _total_edits(self._forecaster, gate, limit) | self._edits(criteria + self._stuck)
        edits = {keys: value for keys, value in edits.items() if value != gate.values.get(keys)}
        changes = changes_in_words(gate, gate.edited(edits), self._baseline)
        changes += (f"Pooled: {text.listed(names)}" for names in self._pools)
        if self._pools:
            edits[POOL] = [*gate.pools, *self._pools]
        found = self._forecaster.forecast(gate.edited(edits))
        return Proposal(limit, edits, tuple(changes), found, tolerance == FIT)

    def _chance(self, criteria: Sequence[Criterion]) -> float:
        return Joint(self._basis, criteria, self._alpha).passing()

    def _around(self, limit: float) -> list[Criterion]:
        """Return the criteria with this limit on the total. Slices and requirements are held to it
        too, as many as still let the gate pass."""
        shown = [replace(c, limit=limit, alarm_only=False) for c in self._drops]
        each = chances(self._basis.odds(shown), self._alpha)
        for enough in (POWER, 0.9, 0.95, SURE):
            limits = [limit if chance >= enough else None for chance in each]
            criteria = self._with_drops(limit, limits, is_asked=True)
            if self._chance(criteria) >= POWER:
                break
        return criteria

    def _tightest(self) -> list[Criterion]:
        """Return the criteria with the tightest limit on the total that fits. Slices and
        requirements are held to it, or to the usual one if that is wider."""
        supported = self._supported([replace(c, limit=_HALF_POINT) for c in self._drops])

        def at(limit: float) -> list[Criterion]:
            widest = max(limit, DROP.usual_limit)
            limits = [max(limit, own) if own <= widest else None for own in supported]
            return self._with_drops(limit, limits, is_asked=False)

        # Very many alarms, or very few items, can put 80% out of any limit's reach.
        best = self._chance(at(_WIDEST))
        if not best:
            return at(self._gate.values.get(AGGREGATE, DROP.usual_limit))
        target = POWER if best >= POWER else 0.9 * best
        limits = [k / 200 for k in range(1, 101)]
        step = bisect_left(limits[:-1], True, key=lambda limit: self._chance(at(limit)) >= target)
        return at(limits[step])

    def _with_drops(
        self, total: float, limits: Sequence[float | None], *, is_asked: bool
    ) -> list[Criterion]:
        """Return the whole gate, with the total's drop first. A drop with no limit is watched."""
        unshown = [c for c, limit in zip(self._drops, limits, strict=True) if limit is None]
        # A slice, or a table of the whole set, is watched as one.
        watched = set(map(_table_of, unshown + [c for c in self._others if c.alarm_only]))
        criteria = [replace(c, limit=total) for c in self._written if c.keys == AGGREGATE]
        for old, limit in zip(self._drops, limits, strict=True):
            if limit is None:
                limit = min(total, DROP.usual_limit)
            # Only a drop that the user named moves the limit of what ends up watched, and
            # nothing tightens one that was watched already.
            if _table_of(old) in watched and not is_asked:
                limit = old.limit
            elif old.alarm_only:
                limit = max(limit, old.limit)
            criteria.append(replace(old, limit=limit))
        return [replace(c, alarm_only=_table_of(c) in watched) for c in criteria + self._others]

    def _loosened(self, old: Criterion, limit: float) -> Criterion:
        """Return the criterion at the limit that the items support or, if that says too little,
        watched."""
        if math.isinf(limit):
            return replace(old, alarm_only=can_be_watched(old))
        new = replace(old, limit=limit, alarm_only=False)
        is_useful = limit == old.limit or new.is_useful(self._basis.facts_of(new))
        return new if is_useful or not can_be_watched(old) else replace(old, alarm_only=True)

    def _supported(self, criteria: Sequence[Criterion]) -> list[float]:
        """Return each one's own limit, or the nearest looser one, that is `SURE`; infinite if none
        is."""
        ladders = [[c.limit, *c.looser_limits(self._basis.facts_of(c))] for c in criteria]

        def is_sure(steps: np.ndarray) -> np.ndarray:
            tried = zip(criteria, ladders, steps.astype(int), strict=True)
            odds = self._basis.odds(
                [replace(c, limit=ladder[step], alarm_only=False) for c, ladder, step in tried]
            )
            unseen = _UNSEEN / (odds.n + _UNSEEN)
            rate = odds.rate * (1 - unseen * odds.uses(floor))
            variance = odds.variance + unseen * odds.uses(paired)
            return chances(replace(odds, rate=rate, variance=variance), self._alpha) >= SURE

        last = [len(ladder) - 1 for ladder in ladders]
        steps = first_true(is_sure, guess=0, low=0, high=last, step=8).astype(int)
        return [[*ladder, math.inf][step] for ladder, step in zip(ladders, steps, strict=True)]

    def _edits(self, criteria: Sequence[Criterion]) -> dict[KeyPath, Any]:
        """Return the edits that give these criteria. What most slices have goes in
        `per_slice.default`, to keep the file short."""
        sliced = [c for c in criteria if c.slice is not WHOLE]
        edits: dict[KeyPath, Any] = {
            keys: mode(c.limit for c in sliced if c.default_keys == keys)
            for keys in {c.default_keys for c in sliced if c.default_keys}
        }
        if edits:
            edits["per_slice", DEFAULT, ALARM_ONLY] = all(c.alarm_only for c in sliced) or None
        gate, wanted = self._gate.edited(edits), {c.name: c for c in criteria}
        editor = Editor(gate, self._baseline)
        for old in self._criteria(gate):
            new = wanted.get(old.name)
            if new is None or new.limit != old.limit:
                edits |= editor.limit(old, new.limit if new else None)
            if new and new.alarm_only != old.alarm_only:
                edits |= editor.watch(old, on=new.alarm_only)
        return edits


def _table_of(criterion: Criterion) -> object:
    """Return what is watched as one with a criterion: its slice or, on the whole set, its table."""
    return criterion.keys[:-1] if criterion.slice is WHOLE else criterion.slice
