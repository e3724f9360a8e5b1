"""A gate's keys as criteria: one for each limit, with `default` expanded over the slices."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cache, partial
from typing import Any

from requal_tui import text
from requal_tui.comparison.baseline import Baseline
from requal_tui.comparison.results import OVERALL, WHOLE, Slice
from requal_tui.comparison.rows.operational import latency_metric
from requal_tui.comparison.scores.requests import (
    COST,
    ERRORS,
    ERRORS_OR_TIMEOUTS,
    REFUSALS,
    RETRIES,
)
from requal_tui.comparison.scores.scoring import RESULT
from requal_tui.config.documents import KeyPath, dotted
from requal_tui.config.gate_file import COST_CAP, Gate
from requal_tui.errors import BadInputError, suggest
from requal_tui.runs.fields import spelling

DEFAULT, ALARM_ONLY = "default", "alarm_only"
SLICE_KEYS = ("min_score", "max_regression", "min_n", "rollback_below", ALARM_ONLY)


class Kind(StrEnum):
    FLOOR = "floor"
    DROP = "drop"
    MIN_N = "min_n"
    LATENCY = "latency"
    COST = "cost"
    RATE_INCREASE = "rate_increase"
    RATE_CEILING = "rate_ceiling"
    ROLLBACK = "rollback"
    """Judged by `monitor`, after the cutover."""
    BUILT_IN = "built_in"


KINDS = {
    "min_score": Kind.FLOOR,
    "max_regression": Kind.DROP,
    "min_n": Kind.MIN_N,
    "rollback_below": Kind.ROLLBACK,
    "max_increase_per_request": Kind.COST,
    "max_rate_increase": Kind.RATE_INCREASE,
    "max_rate": Kind.RATE_CEILING,
}
RATE_METRICS = {ERRORS: ERRORS_OR_TIMEOUTS, REFUSALS: REFUSALS, RETRIES: RETRIES}


@dataclass(frozen=True, slots=True)
class Criterion:
    name: str
    kind: Kind
    metric: str = OVERALL
    """A requirement, a rate, `cost` or a latency percentile."""
    slice: Slice = WHOLE
    limit: float | None = None
    keys: KeyPath = ()
    """The key to write for a limit on this criterion alone."""
    default_keys: KeyPath | None = None
    """Where the limit is written, when it comes from `per_slice.default`."""
    alarm_only: bool = False
    cap: float | None = None
    """For a cost limit, the gate's `cost.cap`."""

    @property
    def is_statistical(self) -> bool:
        return self.kind not in (Kind.MIN_N, Kind.BUILT_IN, Kind.ROLLBACK)

    @property
    def on_scores(self) -> bool:
        return self.kind in (Kind.FLOOR, Kind.DROP)

    @property
    def quantile(self) -> float:
        return float(self.metric.rpartition("_p")[2]) / 100

    @property
    def subject(self) -> str:
        """What it is about, for the first column of a table."""
        if self.slice is not WHOLE:
            return self.slice.name
        if self.kind is Kind.BUILT_IN:
            return self.name
        return self.keys[1] if self.keys[0] == "requirements" else self.keys[0]

    @property
    def demand(self) -> str:
        """What it asks, up to its limit: "drop at most"."""
        on_slice = self.slice is not WHOLE
        requirement = self.metric if on_slice and self.metric != OVERALL else ""
        measure = self.keys[-2] if on_slice else ""
        return {
            Kind.FLOOR: f"{requirement or 'score'} at least",
            Kind.DROP: f"{requirement} drop at most",
            Kind.MIN_N: "items at least",
            Kind.ROLLBACK: "roll back below",
            Kind.LATENCY: f"{self.metric.removeprefix('latency_')} at most",
            Kind.COST: f"{measure} rise at most",
            Kind.RATE_INCREASE: f"{measure} rise at most",
            Kind.RATE_CEILING: f"{measure or 'rate'} at most",
            Kind.BUILT_IN: "",
        }[self.kind].strip()

    def show(self, value: float | None) -> str:
        """A value of this criterion, or an end of its interval, in its own unit."""
        if value is None:
            return text.ABSENT
        match self.kind:
            case Kind.MIN_N | Kind.BUILT_IN:
                return f"{value:,.0f}"
            case Kind.LATENCY:
                return text.duration(value)
            case Kind.DROP | Kind.RATE_INCREASE:
                return text.signed_points(value)
            case Kind.COST:
                return f"{text.signed_points(value)}%"
        return text.percent(value)

    @property
    def shown_limit(self) -> str:
        """The limit with its unit, never rounded to look like another."""
        if self.limit is None:
            return ""
        if self.kind is Kind.MIN_N:
            return self.show(self.limit)
        if self.kind is Kind.LATENCY:
            return f"{self.limit / 1000:g} s" if self.limit >= 1000 else f"{self.limit:g} ms"
        unit = " pt" if self.kind in (Kind.DROP, Kind.RATE_INCREASE) else "%"
        return f"{100 * self.limit:.8g}{unit}"


def expand(gate: Gate, baseline: Baseline) -> tuple[Criterion, ...]:
    """Every criterion of the gate, `rollback_below` included. Unknown names are errors."""
    if gate.mix is not None:
        with _at(gate, ("aggregate", "mix")):
            baseline.mix(gate.mix)
    criteria = list(_per_slice(gate, baseline))
    for keys, limit in gate.values.items():
        if keys[0] not in ("looks", "per_slice") and keys not in (("aggregate", "mix"), COST_CAP):
            with _at(gate, keys):
                kind, metric = _meaning(keys, baseline)
            criteria.append(Criterion(dotted(keys), kind, metric, WHOLE, float(limit), keys))
    criteria = [replace(c, cap=gate.cost_cap) if c.kind is Kind.COST else c for c in criteria]
    order = ("aggregate", "per_slice", "requirements", "latency", COST, REFUSALS, RETRIES, ERRORS)
    return tuple(sorted(criteria, key=lambda criterion: order.index(criterion.keys[0])))


@contextmanager
def _at(gate: Gate, keys: KeyPath) -> Iterator[None]:
    try:
        yield
    except BadInputError as error:
        raise BadInputError(f"{gate.source}: {dotted(keys)}: {error}") from error


def _per_slice(gate: Gate, baseline: Baseline) -> Iterator[Criterion]:
    tables: dict[str, dict[KeyPath, Any]] = {}
    for keys, value in gate.values.items():
        if keys[0] == "per_slice":
            tables.setdefault(keys[1], {})[keys[2:]] = value
    default = tables.pop(DEFAULT, {})
    slices = baseline.slicing.slices[1:]
    if default and not slices:
        raise BadInputError(
            f"{gate.source}: per_slice.default: there is no slice to apply it to; "
            "name an axis under [slices] in requal.toml"
        )
    names: dict[Slice, list[str]] = {}
    for name in tables:
        with _at(gate, ("per_slice", name)):
            piece = baseline.slicing.find(name)
        if piece in names and not piece.merged:
            twin = names[piece][0]
            raise BadInputError(f'{gate.source}: per_slice: "{twin}" and "{name}" are one slice')
        names.setdefault(piece, []).append(name)

    slices_with = cache(partial(_slices_with, baseline))
    for piece in slices:
        written = names.get(piece, [])
        own = [tables[name] for name in written]
        # A merged slice takes the strictest limit of its parts, each with the defaults it had.
        parts = [default | table for table in own]
        parts += [default] * (max(1, len(piece.merged)) - len(own))
        alarm_only = all(part.get((ALARM_ONLY,), False) for part in parts)
        for tail in dict.fromkeys(key for part in parts for key in part if key != (ALARM_ONLY,)):
            limits = [part[tail] for part in parts if tail in part]
            strictest = max if tail[-1].startswith(("min_", "rollback")) else min
            inherited = not any(tail in table for table in own)
            keys = ("per_slice", written[0] if written else piece.name, *tail)
            source = ("per_slice", DEFAULT, *tail) if inherited else keys
            with _at(gate, source):
                kind, metric = _meaning(tail, baseline)
            criterion = Criterion(
                name=dotted(("per_slice", piece.name, *tail)),
                kind=kind,
                metric=metric,
                slice=piece,
                limit=float(strictest(limits)),
                keys=keys,
                default_keys=source if inherited else None,
                alarm_only=alarm_only,
            )
            # A default on a requirement has nothing to judge where it applies to no item. If
            # that is everywhere, the criteria stay, and are inconclusive for want of data.
            may_skip = inherited and criterion.on_scores and metric != OVERALL
            if not (may_skip and slices_with(metric)) or piece in slices_with(metric):
                yield criterion


def _slices_with(baseline: Baseline, requirement: str) -> set[Slice]:
    """The slices in which a requirement applies to some item."""
    members, slices = baseline.slicing.members, baseline.slicing.slices
    applies = baseline.applies[RESULT + requirement].gather(members["item"])
    return {slices[group] for group in members["group"].filter(applies).unique()}


def _meaning(tail: KeyPath, baseline: Baseline) -> tuple[Kind, str]:
    """The kind and metric of a key such as ("latency", "p99_ms_max") or ("min_score",)."""
    table, key = tail[0], tail[-1]
    kind, metric = KINDS.get(key, Kind.FLOOR), OVERALL
    if table == "requirements":
        metric = _requirement(tail[1], baseline)
    elif table == "latency":
        kind, metric = Kind.LATENCY, latency_metric(_percentile(key))
    elif table == COST or table in RATE_METRICS:
        metric = RATE_METRICS.get(table, COST)
    elif key not in KINDS:
        metric = _requirement(key.removeprefix("min_"), baseline, prefix="min_")
    return kind, metric


def _percentile(key: str) -> float:
    """p99_9, p99.9 and p999 are the same percentile."""
    digits = re.sub("^(99)(9+)$", r"\1.\2", key.removeprefix("p").removesuffix("_ms_max"))
    return float(digits.replace("_", "."))


def _requirement(name: str, baseline: Baseline, prefix: str = "") -> str:
    names = baseline.rubric.names
    alike = [known for known in names if spelling(known) == spelling(name)]
    if name in names or len(alike) == 1:
        return name if name in names else alike[0]
    choices = [*(prefix + known for known in names), *(SLICE_KEYS if prefix else ())]
    raise BadInputError(f'no requirement "{name}"; {suggest(prefix + name, choices)}')
