"""Limits as people type them, and the edits to a gate that follow."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from requal_tui import text
from requal_tui.comparison.baseline import Baseline
from requal_tui.comparison.results import WHOLE, Slice
from requal_tui.comparison.scores.requests import COST, LATENCY
from requal_tui.config.documents import KeyPath, dotted
from requal_tui.config.gate_file import Edits, Gate
from requal_tui.errors import BadInputError
from requal_tui.gate.criteria import ALARM_ONLY, DEFAULT, RATE_METRICS, Criterion, Kind

LOOKS: KeyPath = ("looks",)
MIX: KeyPath = ("aggregate", "mix")
EVERY_SLICE = Slice("every slice")
MOST_LOOKS = 100

_UNITS = {Kind.DROP: "points", Kind.RATE_INCREASE: "points", Kind.LATENCY: "s", Kind.MIN_N: "items"}
_PERCENT_WORDS = ("", "%", "p", "pt", "pts", "point", "points")
_TYPED = re.compile(r"([-+]?(?:[0-9][0-9,]*\.?[0-9]*|[.,][0-9]+))\s*([a-z%]*)")
_THOUSANDS = re.compile(r"[1-9][0-9]{0,2}(,[0-9]{3})+")


def unit_of(kind: Kind) -> str:
    return _UNITS.get(kind, "%")


def as_typed(kind: Kind, limit: float) -> str:
    """A limit in the unit that it is typed in.

    >>> as_typed(Kind.DROP, 0.07), as_typed(Kind.LATENCY, 640), as_typed(Kind.MIN_N, 2000.0)
    ('7', '0.64', '2000')
    """
    scaled = limit * {Kind.LATENCY: 0.001, Kind.MIN_N: 1}.get(kind, 100)
    return f"{scaled:.8f}".rstrip("0").removesuffix(".")


def parse_limit(kind: Kind, typed: str) -> float:
    """A limit as a gate holds it, from points, percent, seconds or a count.

    A number that looks meant for the file's unit is refused where it would loosen the gate.

    >>> parse_limit(Kind.DROP, "2,5 pt"), parse_limit(Kind.LATENCY, "4.1")
    (0.025, 4100.0)
    """
    if kind is Kind.MIN_N:
        return parse_count(typed, 10**9)
    value, unit = _number(typed, grouped=typed.strip().lower().endswith("ms"))
    if unit not in (("", "s", "ms") if kind is Kind.LATENCY else _PERCENT_WORDS):
        raise BadInputError(f"the unit is {unit_of(kind)}")
    if kind is Kind.LATENCY:
        if not unit and value >= 100:
            raise BadInputError(f"write {value:g} ms or {value:g} s")
        _require(value > 0, "more than 0")
        return value if unit == "ms" else round(1000 * value, 6)
    if kind in (Kind.FLOOR, Kind.ROLLBACK):
        if not unit and 0 < value <= 1:
            raise BadInputError(f"write {100 * value:g}, or {value:g}% if you mean that")
        _require(0 <= value <= 100, "from 0 to 100")
    elif kind is Kind.COST:
        _require(-100 < value <= 400, "above −100 and at most 400")
    else:
        _require(0 <= value < 100, "from 0 to below 100")
    return round(value / 100, 10) + 0.0


def parse_cap(typed: str) -> float | None:
    """An amount of money; None, for the default, if nothing is typed.

    >>> parse_cap("0,025"), parse_cap("0.0000004"), parse_cap(" ")
    (0.025, 4e-07, None)
    """
    if not typed.strip():
        return None
    value, unit = _number(typed, grouped=True, places=12)
    _require(value > 0 and not unit, "an amount above 0")
    return value


def cap_as_typed(cap: float | None) -> str:
    return "" if cap is None else f"{cap:.12f}".rstrip("0").removesuffix(".")


def parse_count(typed: str, most: int) -> int:
    value, unit = _number(typed, grouped=True)
    whole = value.is_integer() and not unit and 1 <= value <= most
    _require(whole, f"a whole number from 1 to {most:,}")
    return int(value)


def _number(typed: str, *, grouped: bool, places: int = 6) -> tuple[float, str]:
    found = _TYPED.fullmatch(typed.strip().lower().replace(text.MINUS, "-"))
    digits, unit = found.groups() if found else ("", "")
    comma = "" if grouped and _THOUSANDS.fullmatch(digits) else "."
    try:
        return round(float(digits.replace(",", comma)), places), unit
    except ValueError:
        raise BadInputError("type a number") from None


def _require(holds: bool, allowed: str) -> None:
    if not holds:
        raise BadInputError(f"must be {allowed}")


def described(gate: Gate, edits: Edits) -> list[str]:
    """Each key that the edits would change, with its value before and after."""

    def shown(value: object) -> str:
        return "not set" if value is None else str(value).lower() if value is True else str(value)

    return [
        f"{dotted(keys)}: {shown(gate.values.get(keys))} → {shown(value)}"
        for keys, value in edits.items()
        if value != gate.values.get(keys)
    ]


@dataclass(frozen=True, slots=True)
class Offer:
    """A criterion that could be added, with a limit to start from."""

    label: str
    kind: Kind
    keys: KeyPath
    limit: float


@dataclass(frozen=True)
class Editor:
    """Which keys of a gate to write, for a change to one of its criteria."""

    gate: Gate
    baseline: Baseline

    def limit(self, criterion: Criterion, value: float | None, *, for_all: bool = False) -> Edits:
        """`for_all` changes the default that it inherits. None removes the key."""
        if criterion.slice is WHOLE:
            return {criterion.keys: value}
        if criterion.default_keys and (for_all or value is None):
            return {criterion.default_keys: value}
        return {(*table, *criterion.keys[2:]): value for table in self._tables(criterion.slice)}

    def alarm(self, piece: Slice, *, on: bool) -> Edits:
        inherited = self.gate.values.get(("per_slice", DEFAULT, ALARM_ONLY), False)
        value = None if on == inherited else on
        return {(*table, ALARM_ONLY): value for table in self._tables(piece)}

    def offers(self, scope: Slice) -> list[Offer]:
        """What the whole set, `EVERY_SLICE` or one slice has no limit on yet."""
        prefix: KeyPath = ()
        if scope is not WHOLE:
            prefix = ("per_slice", DEFAULT) if scope is EVERY_SLICE else self._tables(scope)[0]
        offers = (
            Offer(label, kind, (*(prefix or ("aggregate",) * (len(tail) == 1)), *tail), limit)
            for label, kind, tail, limit in self._measures()
        )
        return [offer for offer in offers if offer.keys not in self.gate.values]

    def _measures(self) -> Iterator[tuple[str, Kind, KeyPath, float]]:
        incumbent = self.baseline.incumbent
        yield "score drop at most", Kind.DROP, ("max_regression",), 0.05
        yield "score at least", Kind.FLOOR, ("min_score",), 0.9
        yield "items at least", Kind.MIN_N, ("min_n",), 100
        for name in self.baseline.rubric.parts:
            yield f"{name} drop at most", Kind.DROP, ("requirements", name, "max_regression"), 0.02
            yield f"{name} at least", Kind.FLOOR, ("requirements", name, "min_score"), 0.95
        for percentile in ("p50", "p90", "p95", "p99") if incumbent.records(LATENCY) else ():
            keys = ("latency", f"{percentile}_ms_max")
            yield f"latency {percentile} at most", Kind.LATENCY, keys, 5000
        if incumbent.records(COST):
            yield "cost rise at most", Kind.COST, (COST, "max_increase_per_request"), 0.1
        for name in (name for name, metric in RATE_METRICS.items() if incumbent.records(metric)):
            yield f"{name} rise at most", Kind.RATE_INCREASE, (name, "max_rate_increase"), 0.01
            yield f"{name} at most", Kind.RATE_CEILING, (name, "max_rate"), 0.05
        yield "roll back below (for monitor)", Kind.ROLLBACK, ("rollback_below",), 0.8

    def _tables(self, piece: Slice) -> list[KeyPath]:
        """A merged slice takes the strictest limit of its parts, so each part is written."""
        names = list(self._written.get(piece, ()))
        taken = {text.fold(name) for name in names}
        parts = (p for p in piece.merged if not taken & {text.fold(p.name), text.fold(p.qualified)})
        names += [part.name for part in parts]
        return [("per_slice", name) for name in names or [piece.name]]

    @cached_property
    def _written(self) -> dict[Slice, list[str]]:
        written: dict[Slice, list[str]] = {}
        for name in dict.fromkeys(k[1] for k in self.gate.values if k[0] == "per_slice"):
            if name != DEFAULT:
                written.setdefault(self.baseline.slicing.find(name), []).append(name)
        return written
