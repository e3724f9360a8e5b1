"""A gate's keys as criteria: one for each limit, with `default` expanded over the slices."""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

from requal_tui.comparison import (
    COST,
    ERRORS,
    OVERALL,
    REFUSALS,
    RESULT,
    RETRIES,
    WHOLE,
    Baseline,
    Slice,
)
from requal_tui.config import COST_CAP, POOL, Gate, KeyPath, dotted
from requal_tui.errors import BadInputError, suggest
from requal_tui.frozen import replace
from requal_tui.gate.criterion import Criterion, Kind
from requal_tui.gate.kinds import KINDS, MINIMUM
from requal_tui.runs.frame import spelling

DEFAULT, ALARM_ONLY = "default", "alarm_only"
LOOKS, MIX = ("looks",), ("aggregate", "mix")
SETTINGS = (LOOKS, MIX, COST_CAP, POOL)
"""The keys of a gate that are no limits."""
_TABLE_ORDER = (
    "aggregate",
    "per_slice",
    "requirements",
    "latency",
    COST,
    REFUSALS,
    RETRIES,
    ERRORS,
)
"""Criteria are listed in this order, and those of any other table last."""


def expand(gate: Gate, baseline: Baseline) -> tuple[Criterion, ...]:
    """Return every criterion of the gate, `rollback_below` included.

    Raises BadInputError for a slice, requirement or mix that the baseline lacks.
    """
    if gate.mix is not None:
        with _at(gate, MIX):
            baseline.mix(gate.mix)
    for names in gate.pools:
        with _at(gate, POOL):
            if len({baseline.slicing.find(name).axis for name in names}) > 1:
                raise BadInputError("a pool takes slices of one axis")
    criteria = list(_per_slice(gate, baseline))
    for keys, limit in gate.values.items():
        if keys[0] != "per_slice" and keys not in SETTINGS and keys[-1] != ALARM_ONLY:
            with _at(gate, keys):
                kind, metric = _meaning(keys, baseline)
            watched = gate.values.get((*keys[:-1], ALARM_ONLY), False)
            name, cap = dotted(keys), gate.cost_cap
            criteria.append(
                kind.family(name, kind, metric, WHOLE, float(limit), keys, None, watched, cap)
            )
    criteria.sort(key=lambda each: (*_TABLE_ORDER, each.keys[0]).index(each.keys[0]))
    return tuple(criteria)


def on_share(criterion: Criterion, share: float) -> Criterion:
    """Return it as it is judged on a share of its items: a count is scaled down."""
    if criterion.is_test:
        return criterion
    return replace(criterion, limit=math.ceil(criterion.limit * share - 1e-9))


def pooled_alarms(criteria: Sequence[Criterion]) -> list[Criterion]:
    """Return each limit on a pool as one that is watched on each slice in the pool."""
    return [
        replace(c, name=dotted(("per_slice", part.key, *c.keys[2:])), slice=part, alarm_only=True)
        for c in criteria
        for part in c.slice.merged
        if c.is_test
    ]


def to_be_shown(criteria: Iterable[Criterion]) -> set[str]:
    """Return the metrics on which some limit has to be shown to hold."""
    return {c.metric for c in criteria if c.is_test and not c.alarm_only}


def require_substance(gate: Gate, criteria: Sequence[Criterion]) -> None:
    """Raise BadInputError if the gate would pass any candidate."""
    if not to_be_shown(criterion for criterion in criteria if criterion.in_gate):
        raise BadInputError(
            f"{gate.source}: nothing here has to be shown, so any candidate would pass; "
            "add a limit such as [aggregate] max_regression = 0.02"
        )


@contextmanager
def _at(gate: Gate, keys: KeyPath) -> Iterator[None]:
    """Put the gate's file and this key in front of any BadInputError."""
    try:
        yield
    except BadInputError as error:
        raise BadInputError(f"{gate.source}: {dotted(keys)}: {error}") from error


def table_names(gate: Gate, baseline: Baseline) -> dict[Slice, list[str]]:
    """Return the names of each slice's tables under `per_slice`, of which a pool may have several.

    Raises BadInputError for a name that is no slice's, or for two names of one slice.
    """
    names: dict[Slice, list[str]] = {}
    for name in dict.fromkeys(k[1] for k in gate.values if k[0] == "per_slice" and k[1] != DEFAULT):
        with _at(gate, ("per_slice", name)):
            piece = baseline.slicing.find_judged(name)
        if piece in names and not piece.merged:
            twin = names[piece][0]
            raise BadInputError(f'{gate.source}: per_slice: "{twin}" and "{name}" are one slice')
        names.setdefault(piece, []).append(name)
    return names


def _per_slice(gate: Gate, baseline: Baseline) -> Iterator[Criterion]:
    """Yield each slice's criteria: its own limits, and the defaults that it does not override."""
    tables: dict[str, dict[KeyPath, Any]] = {}
    for keys, value in gate.values.items():
        if keys[0] == "per_slice":
            tables.setdefault(keys[1], {})[keys[2:]] = value
    default = tables.pop(DEFAULT, {})
    slices = baseline.slicing.judged
    if default and not slices:
        raise BadInputError(
            f"{gate.source}: per_slice.default: there is no slice to apply it to; "
            "name an axis under [slices] in requal.toml"
        )
    names = table_names(gate, baseline)
    applying = cache(lambda name: baseline.slicing.sums(baseline.applies[RESULT + name]))
    for piece in slices:
        written = names.get(piece, [])
        own = [tables[name] for name in written]
        # A merged slice takes the strictest limit of its parts, each with the defaults it had.
        parts = [default | table for table in own]
        parts += [default] * (max(1, len(piece.merged)) - len(own))
        alarm_only = all(part.get((ALARM_ONLY,), False) for part in parts)
        for tail in dict.fromkeys(key for part in parts for key in part if key != (ALARM_ONLY,)):
            limits = [part[tail] for part in parts if tail in part]
            inherited = not any(tail in table for table in own)
            keys = ("per_slice", written[0] if written else piece.key, *tail)
            source = ("per_slice", DEFAULT, *tail) if inherited else keys
            with _at(gate, source):
                kind, metric = _meaning(tail, baseline)
            criterion = kind.family(
                name=dotted(("per_slice", piece.key, *tail)),
                kind=kind,
                metric=metric,
                slice=piece,
                limit=float(max(limits) if kind.at_least else min(limits)),
                keys=keys,
                default_keys=source if inherited else None,
                alarm_only=alarm_only,
                cap=gate.cost_cap,
            )
            # A default on a requirement has nothing to judge where it applies to no item. If
            # that is everywhere, the criteria stay, and are inconclusive for want of data.
            may_skip = inherited and criterion.on_scores and metric != OVERALL
            group = baseline.slicing.groups[piece]
            if not (may_skip and applying(metric)[0]) or applying(metric)[group]:
                yield criterion


def _meaning(tail: KeyPath, baseline: Baseline) -> tuple[Kind, str]:
    """Return the kind and metric of a key such as ("latency", "p99_ms_max") or ("min_score",)."""
    key, on_requirement = tail[-1], tail[0] == "requirements"
    if key == ALARM_ONLY:
        raise BadInputError("a slice is watched as a whole; put this in the slice's own table")
    table = "" if len(tail) == 1 or on_requirement or tail[0] == "aggregate" else tail[0]
    for kind in KINDS:
        if metric := kind.family.metric_of(kind, table, key):
            return kind, _requirement(tail[1], baseline) if on_requirement else metric
    # In a slice's table, min_<requirement> is short for a floor on that requirement.
    return MINIMUM, _requirement(key.removeprefix("min_"), baseline, prefix="min_")


def _requirement(name: str, baseline: Baseline, prefix: str = "") -> str:
    """Return the requirement that a key names, in any spelling, or raise BadInputError."""
    names = baseline.rubric.names
    if name in names:
        return name
    alike = [known for known in names if spelling(known) == spelling(name)]
    if len(alike) == 1:
        return alike[0]
    choices = [prefix + known for known in names]
    if prefix:
        choices += [*(kind.key for kind in KINDS if "" in kind.tables), ALARM_ONLY]
    raise BadInputError(f'no requirement "{name}"; {suggest(prefix + name, choices)}')
