"""The edits to a gate file that change, add or remove a criterion."""

from dataclasses import dataclass, replace
from functools import cached_property

from requal_tui.comparison.baseline import Baseline
from requal_tui.comparison.results import WHOLE, Slice
from requal_tui.comparison.slices.names import folded, spellings
from requal_tui.config.documents import KeyPath, dotted
from requal_tui.config.gate_file import Edits, Gate
from requal_tui.gate.criteria import ALARM_ONLY, DEFAULT
from requal_tui.gate.criterion import Criterion, Offer
from requal_tui.gate.kinds import KINDS

LOOKS: KeyPath = ("looks",)
MIX: KeyPath = ("aggregate", "mix")
EVERY_SLICE = Slice("every slice")
MOST_LOOKS = 100


def can_be_watched(criterion: Criterion) -> bool:
    return not criterion.is_built_in and criterion.keys[0] != "aggregate"


def described(gate: Gate, edits: Edits) -> list[str]:
    """Each key that the edits would change, with its value before and after."""

    def shown(value: object) -> str:
        return "not set" if value is None else str(value).lower() if value is True else str(value)

    return [
        f"{dotted(keys)}: {shown(gate.values.get(keys))} → {shown(value)}"
        for keys, value in edits.items()
        if value != gate.values.get(keys)
    ]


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

    def watch(self, criterion: Criterion, *, on: bool) -> Edits:
        """For its slice or, on the whole set, for its table."""
        if criterion.slice is not WHOLE:
            return self.alarm(criterion.slice, on=on)
        return {(*criterion.keys[:-1], ALARM_ONLY): on or None}

    def offers(self, scope: Slice) -> list[Offer]:
        """What the whole set, `EVERY_SLICE` or one slice has no limit on yet."""
        prefix: KeyPath = ()
        if scope is not WHOLE:
            prefix = ("per_slice", DEFAULT) if scope is EVERY_SLICE else self._tables(scope)[0]
        offers = [offer for kind in KINDS for offer in kind.family.offers(kind, self.baseline)]
        tables = list(dict.fromkeys(offer.keys[:-1] for offer in offers))
        offers.sort(key=lambda offer: (not offer.kind.in_gate, tables.index(offer.keys[:-1])))
        placed = (
            replace(offer, keys=(prefix or ("aggregate",) * (len(offer.keys) == 1)) + offer.keys)
            for offer in offers
        )
        return [offer for offer in placed if offer.keys not in self.gate.values]

    def _tables(self, piece: Slice) -> list[KeyPath]:
        """A merged slice takes the strictest limit of its parts, so each part is written."""
        names = list(self._written.get(piece, ()))
        taken = {folded(name) for name in names}
        parts = (p for p in piece.merged if not taken & spellings(p))
        names += [part.key for part in parts]
        return [("per_slice", name) for name in names or [piece.key]]

    @cached_property
    def _written(self) -> dict[Slice, list[str]]:
        written: dict[Slice, list[str]] = {}
        for name in dict.fromkeys(k[1] for k in self.gate.values if k[0] == "per_slice"):
            if name != DEFAULT:
                written.setdefault(self.baseline.slicing.find_judged(name), []).append(name)
        return written
