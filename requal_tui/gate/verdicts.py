"""From evidence to PASS, FAIL or INCONCLUSIVE."""

import math
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum

from requal_tui import text
from requal_tui.comparison.results import Settling
from requal_tui.comparison.rows.scores import settling
from requal_tui.errors import Exit
from requal_tui.gate.criteria import Criterion, Kind
from requal_tui.gate.evidence import Evidence
from requal_tui.stats.arrays import critical_z
from requal_tui.stats.decisions import holm
from requal_tui.stats.sizes import n_to_settle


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
        """A sign and a word or two, for a table."""
        if self.verdict is not Verdict.INCONCLUSIVE:
            return "✓ pass" if self.verdict is Verdict.PASS else "✗ FAIL"
        if self.accepted:
            return "? accepted"
        return "? suspect" if self.suspect else "? alarm" if self.waived else "? open"

    @property
    def measured(self) -> str:
        """The value and its interval, in the criterion's unit."""
        estimate, show = self.evidence.estimate, self.criterion.show
        if estimate is None:
            return text.ABSENT
        if self.criterion.kind is Kind.MIN_N:
            return show(estimate.value)
        return f"{show(estimate.value)} {text.interval(estimate.low, estimate.high, show)}".rstrip()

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
class Judgement:
    rulings: tuple[Ruling, ...]
    confidence: float
    """Of the criteria's intervals: above 95% when the gate allows several looks."""
    weighting: str | None = None
    """The mix that the whole set's criteria were judged on, if they were weighted."""
    unweighted: tuple[str, ...] = ()
    """Slices that have items, but no weight in those criteria."""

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


def rule(
    criteria: Sequence[Criterion], evidence: Sequence[Evidence], alpha: float
) -> Iterable[Ruling]:
    """A pass needs no correction, since the gate needs them all; a failure is held to Holm."""
    level = alpha / 2
    tested = [i for i, c in enumerate(criteria) if c.kind is not Kind.MIN_N]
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
                settling=_settling(criterion, found, alpha, len(tested)),
                reason=_reason(criterion, found),
            )


def _reason(criterion: Criterion, found: Evidence) -> str | None:
    if not found.n:
        return "the runs have no data for it"
    if criterion.kind is Kind.COST and found.estimate is None:
        return "the incumbent costs nothing here, so a rise is no share of it"
    high = found.estimate.high if found.estimate else None
    if found.cap and high is not None and high <= (criterion.limit or 0) + 1e-12:
        return str(found.cap)
    return None


def _settling(criterion: Criterion, found: Evidence, alpha: float, family: int) -> Settling | None:
    if criterion.kind is Kind.MIN_N:
        return Settling(math.ceil(criterion.limit or 0) - found.n, Verdict.PASS)
    if not found.n or (criterion.kind is Kind.COST and found.estimate is None):
        return None
    passing = found.clearance > 0
    distance = abs(found.clearance)
    if not distance > 1e-12:
        return Settling(None)
    level = alpha if passing else alpha / family
    variance = found.variance if math.isfinite(found.variance) else 0
    needed = n_to_settle(variance=variance, distance=distance, alpha=level)
    # With little or no spread the formula asks for too few, down to none.
    fewest_to_fail = critical_z(level) ** 2 * found.headroom / distance
    needed = max(needed, found.fewest_to_pass if passing else fewest_to_fail)
    if needed <= found.effective_n:
        needed = 2 * found.effective_n
    heading = Verdict.PASS if passing else Verdict.FAIL
    return settling(needed, found.effective_n, found.n, heading)
