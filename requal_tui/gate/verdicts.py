"""From evidence to PASS, FAIL or INCONCLUSIVE."""

from collections.abc import Callable, Collection, Iterable
from enum import StrEnum

import numpy as np

from requal_tui import text
from requal_tui.comparison import Measurements, Row, Settling, Slicing
from requal_tui.errors import Exit
from requal_tui.frozen import Frozen
from requal_tui.gate.chances import ALARM
from requal_tui.gate.criterion import BuiltIn, Criterion
from requal_tui.gate.evidence import Evidence
from requal_tui.stats.arrays import holm

Weighed = dict[Criterion, Evidence]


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


class Ruling(Frozen):
    """One criterion, judged."""

    criterion: Criterion
    verdict: Verdict
    evidence: Evidence = Evidence()
    suspect: bool = False
    """It shows signs of a failure, though too few to fail among the gate's other criteria."""
    accepted: bool = False
    settling: Settling | None = None
    reason: str | None = None
    """Why it is inconclusive, where that is more than a wide interval."""
    family: int = 1
    """Where it is inconclusive: the criteria that share the error level of a failure."""

    @property
    def passed(self) -> bool:
        return self.verdict is Verdict.PASS

    @property
    def failed(self) -> bool:
        return self.verdict is Verdict.FAIL

    @property
    def holds_open(self) -> bool:
        if self.verdict is not Verdict.INCONCLUSIVE or self.accepted:
            return False
        return self.suspect or not self.criterion.alarm_only

    @property
    def bars_pass(self) -> bool:
        return self.failed or self.holds_open

    @property
    def waived(self) -> bool:
        """Inconclusive, yet no bar to a pass."""
        return self.verdict is Verdict.INCONCLUSIVE and not self.holds_open

    @property
    def standing(self) -> str:
        """A sign and a word, for a table."""
        return f"{self.verdict.sign} {'FAIL' if self.failed else self.verdict}"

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
        if self.evidence.more_labels:
            return "too few labels"
        if self.reason or not self.settling:
            return ""
        return "too few items" if self.settling.more else "too close to call"

    @property
    def measured(self) -> str:
        """The value and its interval, in the criterion's unit."""
        estimate = self.evidence.estimate
        return " ".join(self.criterion.found_parts(estimate)).rstrip() if estimate else text.ABSENT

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
        return str(cap) if cap and self.passed else None


def built_in(name: str, objection: str | None, harm: str = "", *fallen: Row) -> Ruling:
    """Return the ruling on a built-in criterion: inconclusive if there is an `objection`."""
    verdict = Verdict.INCONCLUSIVE if objection else Verdict.PASS
    return Ruling(
        BuiltIn(name, harm=harm if objection else "", fallen=fallen), verdict, reason=objection
    )


def shows_harm(ruling: Ruling) -> bool:
    """Return whether it bars a pass for something worse than a lack of evidence."""
    return ruling.bars_pass and bool(ruling.failed or ruling.suspect or ruling.criterion.harm)


def gravity(ruling: Ruling) -> int:
    """Return a key that sorts failures first, then what holds the gate open, what is waived, and
    passes.
    """
    if ruling.failed:
        return 0
    if ruling.holds_open:
        return 1 if ruling.suspect else 2
    return 3 if ruling.waived else 4


def gate_verdict(rulings: Collection[Ruling]) -> Verdict:
    """Return FAIL if any ruling fails, else INCONCLUSIVE if any holds the gate open, else PASS."""
    if any(ruling.failed for ruling in rulings):
        return Verdict.FAIL
    return Verdict.INCONCLUSIVE if any(ruling.holds_open for ruling in rulings) else Verdict.PASS


def weigh(
    criteria: Iterable[Criterion], measured: Measurements, slicing: Slicing, alpha: float
) -> Weighed:
    """Return each criterion's evidence, in their order.

    Those that differ only in slice and limit are weighed at once.
    """
    found = dict.fromkeys(criteria, Evidence())
    batches: dict[object, dict[int, Criterion]] = {}
    for each in found:
        tail = each.keys[2:] if each.keys[0] == "per_slice" else each.keys
        batches.setdefault((each.kind, each.measure, tail), {})[slicing.groups[each.slice]] = each
    for batch in batches.values():
        bars = np.zeros(len(slicing.slices))
        for group, each in batch.items():
            bars[group] = each.bar
        evidence = each.evidence(measured, bars, alpha)
        found |= {each: evidence[group] for group, each in batch.items()}
    return found


def alarms(found: Evidence) -> bool:
    """Return whether the evidence shows signs of a failure, at a level that no round changes."""
    return min(found.p_fail, found.p_alarm) < ALARM


def rule(
    evidence: Weighed,
    alpha: float,
    is_harmed: Callable[[Criterion], bool] = lambda _: False,
    suite: int = 0,
) -> Iterable[Ruling]:
    """Yield a ruling on each criterion. A pass needs no correction, since the gate needs them all;
    a failure is held to Holm's.

    An estimate past a watched limit is a sign of failure by itself where `is_harmed` says that
    the same thing is otherwise known to have got worse. `suite` counts all items, and bounds the
    number that it is realistic to add.
    """
    level = alpha / 2
    tested = {criterion: found.p_fail for criterion, found in evidence.items() if criterion.is_test}
    adjusted = dict(zip(tested, holm([*tested.values()]), strict=True))
    for criterion, found in evidence.items():
        is_past = found.clearance < 0 and is_harmed(criterion)
        suspect = alarms(found) or (is_past if criterion.alarm_only else found.p_fail < level)
        if found.p_pass <= level:
            yield Ruling(criterion, Verdict.PASS, found)
        elif suspect and adjusted.get(criterion, 1) < level:
            yield Ruling(criterion, Verdict.FAIL, found)
        else:
            family = len(tested)
            yield Ruling(
                criterion,
                Verdict.INCONCLUSIVE,
                found,
                suspect,
                settling=None if found.wanting else criterion.settling(found, alpha, family, suite),
                reason=found.wanting or criterion.why_open(found),
                family=family,
            )
