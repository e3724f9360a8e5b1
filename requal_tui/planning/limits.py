"""The edits to a gate file that change, add or remove a criterion."""

from collections.abc import Callable
from enum import StrEnum
from functools import cached_property

from requal_tui.comparison import OVERALL, WHOLE, Baseline, Slice, folded, spellings
from requal_tui.config import ANY, COST_CAP, Edits, Gate, KeyPath, dotted
from requal_tui.frozen import Frozen, replace
from requal_tui.gate import (
    ALARM_ONLY,
    DEFAULT,
    KINDS,
    LOOKS,
    SETTINGS,
    Criterion,
    Incidence,
    Offer,
    expand,
    table_names,
)
from requal_tui.text import capital, fold
from requal_tui.typed_numbers import read_amount, read_count, write_number

EVERY_SLICE = Slice("every slice")
MOST_LOOKS = 100


class Topic(StrEnum):
    """The groups of the editor's list, in order."""

    QUALITY = "Quality"
    FORMAT = "Format"
    SPEED_AND_COST = "Speed and cost"
    ERRORS = "Refusals and errors"
    BUILT_IN = "Built-in checks"
    ADVANCED = "Advanced"
    LEDGER = "Ledger"


class GatePrompt(Frozen):
    """How one value of a gate is typed."""

    typed: str
    """The value as it is."""
    read: Callable[[str, bool], tuple[Edits, str]]
    """From typed text, and whether it is meant for every slice, to the edits and their meaning.
    Raises BadInputError."""
    inherited: bool = False


def can_be_watched(criterion: Criterion) -> bool:
    """Return whether a gate may make it `alarm_only`."""
    return not criterion.is_built_in and criterion.keys[0] != "aggregate"


def format_rules(baseline: Baseline) -> set[str]:
    """Return the requirements on form, with the overall score if it rests on nothing else.

    Their failures follow the model, where those of other requirements follow the item.
    """
    rubric = baseline.rubric
    names = {r.name for r in rubric.declared if r.only_form}
    return names | {OVERALL} if names and rubric.only_form else names


def topic_of(criterion: Criterion, baseline: Baseline) -> Topic:
    """Return the group of the editor's list that it belongs in."""
    if criterion.is_built_in:
        return Topic.BUILT_IN
    if not (criterion.in_gate and criterion.is_test):
        return Topic.ADVANCED
    if criterion.on_scores:
        return Topic.FORMAT if criterion.metric in format_rules(baseline) else Topic.QUALITY
    return Topic.ERRORS if isinstance(criterion.measure, Incidence) else Topic.SPEED_AND_COST


def changes_in_words(before: Gate, after: Gate, baseline: Baseline) -> list[str]:
    """Return each changed criterion, with its earlier limit. Other settings go by their keys."""
    olds, news = ({c.name: c for c in expand(gate, baseline)} for gate in (before, after))
    said = [f"Removed: {old}" for name, old in olds.items() if name not in news]
    for name, new in news.items():
        if (old := olds.get(name)) is None:
            said.append(f"Added: {new}")
            continue
        change = f" (was {old.spelled_limit})" if old.limit != new.limit else ""
        if old.alarm_only != new.alarm_only:
            change += f", is {'now' if new.alarm_only else 'no longer'} watched only"
        if change:
            said.append(f"{new}{change}")
    # A limit that no criterion takes up is named only if there is nothing else to say.
    for keys in SETTINGS if said else {**before.values, **after.values}:
        was, now = (gate.values.get(keys, "not set") for gate in (before, after))
        if was != now:
            said.append(f"{dotted(keys)}: {was} → {now}")
    return said


def _read_cap(typed: str, _: bool) -> tuple[Edits, str]:
    cap = read_amount(typed) if typed.strip() else None
    return {COST_CAP: cap}, "The most that one request can cost, or blank for the default"


def _read_looks(typed: str, _: bool) -> tuple[Edits, str]:
    looks = ANY if fold(typed) == ANY else read_count(typed, MOST_LOOKS)
    return {LOOKS: looks}, f"Looks allowed: {looks}. Type a number, or {ANY}"


class Editor(Frozen):
    """Which keys of a gate to write, for a change to one of its criteria."""

    gate: Gate
    baseline: Baseline

    def limit(self, criterion: Criterion, value: float | None, *, for_all: bool = False) -> Edits:
        """Return the edits that set its limit or, for None, remove it.

        `for_all` changes the default that it inherits.
        """
        if criterion.slice is WHOLE:
            return {criterion.keys: value}
        if criterion.default_keys and (for_all or value is None):
            return {criterion.default_keys: value}
        return {(*table, *criterion.keys[2:]): value for table in self._tables(criterion.slice)}

    def watch(self, criterion: Criterion, *, on: bool) -> Edits:
        """Return the edits that watch its slice or, on the whole set, its table."""
        if criterion.slice is WHOLE:
            return {(*criterion.keys[:-1], ALARM_ONLY): on or None}
        inherited = self.gate.values.get(("per_slice", DEFAULT, ALARM_ONLY), False)
        value = None if on == inherited else on
        return {(*table, ALARM_ONLY): value for table in self._tables(criterion.slice)}

    def question(self, about: object) -> GatePrompt:
        """Return how to type a criterion's limit, an offer's, `COST_CAP` or `LOOKS`."""
        if about == COST_CAP:
            cap = self.gate.cost_cap
            return GatePrompt(write_number(cap) if cap else "", _read_cap)
        if not isinstance(about, Criterion | Offer):
            return GatePrompt(str(self.gate.looks), _read_looks)
        kind = about.kind

        def read(typed: str, for_all: bool) -> tuple[Edits, str]:
            limit = kind.unit.read(typed)
            meaning = f"{capital(kind.phrase)} {kind.unit.echo(limit)}"
            if isinstance(about, Offer):
                return {about.keys: limit}, meaning
            return self.limit(about, limit, for_all=for_all), meaning

        inherited = isinstance(about, Criterion) and about.default_keys is not None
        return GatePrompt(kind.unit.write(about.limit), read, inherited)

    def scopes(self, first: Slice) -> list[Slice]:
        """Return what a limit can be put on, with `first` ahead of the other slices."""
        slices = self.baseline.slicing.judged
        return list(dict.fromkeys([WHOLE, EVERY_SLICE, first, *slices])) if slices else [WHOLE]

    def offers(self, scope: Slice) -> list[Offer]:
        """Return what the whole set, `EVERY_SLICE` or one slice has no limit on yet."""
        offers = [offer for kind in KINDS for offer in kind.family.offers(kind, self.baseline)]
        tables = [offer.keys[:-1] for offer in offers]
        offers.sort(key=lambda offer: (not offer.kind.in_gate, tables.index(offer.keys[:-1])))
        placed = (replace(offer, keys=self._within(scope, offer.keys)) for offer in offers)
        return [offer for offer in placed if offer.keys not in self.gate.values]

    def _within(self, scope: Slice, keys: KeyPath) -> KeyPath:
        """Return the keys of a limit as they are written for that scope."""
        if scope is WHOLE:
            return ("aggregate", *keys) if len(keys) == 1 else keys
        return (("per_slice", DEFAULT) if scope is EVERY_SLICE else self._tables(scope)[0]) + keys

    def _tables(self, piece: Slice) -> list[KeyPath]:
        """Return the tables that hold a slice's limits. A merged slice takes the strictest limit of
        its parts, so each part has one."""
        names = list(self._written.get(piece, ()))
        taken = {folded(name) for name in names}
        parts = (p for p in piece.merged if not taken & spellings(p))
        names += [part.key for part in parts]
        return [("per_slice", name) for name in names or [piece.key]]

    @cached_property
    def _written(self) -> dict[Slice, list[str]]:
        return table_names(self.gate, self.baseline)
