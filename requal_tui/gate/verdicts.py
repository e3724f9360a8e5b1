"""From evidence to PASS, FAIL or INCONCLUSIVE."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

import numpy as np

from requal_tui import text
from requal_tui.comparison.results import Settling
from requal_tui.comparison.rows.measurements import Measurements
from requal_tui.comparison.slices.slicing import Slicing
from requal_tui.comparison.slices.weights import Weights
from requal_tui.errors import Exit
from requal_tui.gate.criterion import Criterion
from requal_tui.gate.evidence import Evidence
from requal_tui.stats.decisions import holm


class Verdict(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    INCONCLUSIVE = "inconclusive"

    @property
    def exit_code(self) -> Exit:
        return Exit[self.name]

    @property
    def sign(self) -> str:
        return {"pass": "✓", "fail": "✗", "inconclusive": "?"}[self]


@dataclass(frozen=True, slots=True)
class Ruling:
    """One criterion, judged."""

    criterion: Criterion
    verdict: Verdict
    evidence: Evidence = Evidence()  # noqa: RUF009 (frozen)
    suspect: bool = False
    """It would fail alone, but not once the gate's other criteria are allowed for."""
    accepted: bool = False
    settling: Settling | None = None
    reason: str | None = None
    """Why it is inconclusive, where that is more than a wide interval."""
    more_labels: int = 0
    """Under [review], those that its next round still needs."""

    @property
    def holds_open(self) -> bool:
        if self.verdict is not Verdict.INCONCLUSIVE or self.accepted:
            return False
        return self.suspect or not self.criterion.alarm_only

    @property
    def waived(self) -> bool:
        """Inconclusive, yet no bar to a pass."""
        return self.verdict is Verdict.INCONCLUSIVE and not self.holds_open

    @property
    def standing(self) -> str:
        """A sign and a word, for a table."""
        if self.verdict is not Verdict.INCONCLUSIVE:
            return "✓ pass" if self.verdict is Verdict.PASS else "✗ FAIL"
        return "? inconclusive"

    @property
    def cause(self) -> str:
        """Why it is inconclusive, in a few words. Empty where only `reason` can say."""
        if self.verdict is not Verdict.INCONCLUSIVE:
            return ""
        if self.accepted:
            return "accepted"
        if self.suspect:
            return "signs of a drop" if self.criterion.on_scores else "signs of a rise"
        if self.waived:
            return "watched only"
        if self.more_labels:
            return "too few labels"
        return "too few items" if self.settling and not self.reason else ""

    @property
    def measured(self) -> str:
        """The value and its interval, in the criterion's unit."""
        estimate = self.evidence.estimate
        return self.criterion.show_found(estimate) if estimate else text.ABSENT

    @property
    def way_out(self) -> str | None:
        """For an inconclusive criterion: its cause, or the items that would settle it."""
        settling = str(self.settling) if self.settling else None
        if self.reason and settling and self.evidence.cap:
            return f"{self.reason}; {settling}"
        return self.reason or settling

    @property
    def proviso(self) -> str | None:
        """For a cost limit that passes: how dear a request it allows for."""
        cap = self.evidence.cap
        return str(cap) if cap and self.verdict is Verdict.PASS else None


@dataclass(frozen=True, slots=True)
class Unfrozen:
    """What a judgement made with no study rests on."""

    gate: str | None
    """The gate's file; None where only a regression was looked for."""
    new: tuple[str, ...] = ()
    """The ids that the candidate ran and the incumbent lacks."""
    retired: tuple[str, ...] = ()
    """The incumbent's ids that have left the list of items."""


@dataclass(frozen=True, slots=True)
class Judgement:
    rulings: tuple[Ruling, ...]
    confidence: float
    """Of the criteria's intervals: above 95% when the gate allows several looks."""
    weighting: str | None = None
    """The mix that the whole set's criteria were judged on, if they were weighted."""
    unweighted: tuple[str, ...] = ()
    """Slices that have items, but no weight in those criteria."""
    looks: int = 1
    weights: Weights = field(default_factory=Weights, compare=False)
    """Those that `weighting` names."""
    unfrozen: Unfrozen | None = None

    @property
    def verdict(self) -> Verdict:
        return gate_verdict(self.rulings)

    @property
    def accepted(self) -> tuple[str, ...]:
        return tuple(ruling.criterion.name for ruling in self.rulings if ruling.accepted)

    @property
    def qualification(self) -> str:
        """What a pass rests on: "without evidence on …". Empty for a clean one."""
        waived = [ruling for ruling in self.rulings if ruling.waived]
        phrases = []
        for lead, suspect in (("without evidence on", False), ("despite signs of a drop in", True)):
            if names := [r.criterion.subject for r in waived if r.suspect == suspect]:
                phrases.append(f"{lead} {text.listed(list(dict.fromkeys(names)))}")
        if self.unweighted:
            phrases.append(f"with no weight on {text.listed(self.unweighted)}")
        return ", and ".join(phrases) if self.verdict is Verdict.PASS else ""


def gate_verdict(rulings: Collection[Ruling]) -> Verdict:
    if any(ruling.verdict is Verdict.FAIL for ruling in rulings):
        return Verdict.FAIL
    return Verdict.INCONCLUSIVE if any(ruling.holds_open for ruling in rulings) else Verdict.PASS


def weigh(
    criteria: Sequence[Criterion], measured: Measurements, slicing: Slicing, alpha: float
) -> list[Evidence]:
    """Each criterion's evidence. Those that differ only in slice and limit are weighed at once."""
    batches: dict[object, list[int]] = {}
    for position, criterion in enumerate(criteria):
        tail = criterion.keys[2:] if criterion.keys[0] == "per_slice" else criterion.keys
        batches.setdefault((type(criterion), criterion.measure, tail), []).append(position)
    found = [Evidence()] * len(criteria)
    for positions in batches.values():
        groups = [slicing.groups[criteria[position].slice] for position in positions]
        limits = np.zeros(len(slicing.slices))
        limits[groups] = [criteria[position].limit for position in positions]
        by_group = criteria[positions[0]].evidence(measured, limits, alpha)
        for position, group in zip(positions, groups, strict=True):
            found[position] = by_group.at(group)
    return found


def rule(
    criteria: Sequence[Criterion], evidence: Sequence[Evidence], alpha: float
) -> Iterable[Ruling]:
    """A pass needs no correction, since the gate needs them all; a failure is held to Holm."""
    level = alpha / 2
    tested = [i for i, c in enumerate(criteria) if c.is_test]
    adjusted = dict(zip(tested, holm([evidence[i].p_fail for i in tested]).tolist(), strict=True))
    for position, (criterion, found) in enumerate(zip(criteria, evidence, strict=True)):
        if found.p_pass <= level:
            yield Ruling(criterion, Verdict.PASS, found)
        elif adjusted.get(position, 1.0) < level:
            yield Ruling(criterion, Verdict.FAIL, found)
        else:
            yield Ruling(
                criterion,
                Verdict.INCONCLUSIVE,
                found,
                suspect=found.p_fail < level,
                settling=criterion.settling(found, alpha, len(tested)),
                reason=criterion.why_open(found),
            )
