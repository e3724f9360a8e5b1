"""A criterion, and the description of its kind. The kinds are listed in `kinds.py`."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import ClassVar

from requal_tui import text
from requal_tui.comparison import (
    OVERALL,
    WHOLE,
    Baseline,
    Estimate,
    Measurements,
    Row,
    Settling,
    Slice,
    settling,
)
from requal_tui.config import KeyPath
from requal_tui.doubts import DOUBT
from requal_tui.frozen import Frozen, field
from requal_tui.gate.chances import Case
from requal_tui.gate.evidence import CostCap, Evidence
from requal_tui.gate.measures import Facts, Likeness, Measure, Score
from requal_tui.gate.units import POINTS, LimitUnit
from requal_tui.stats.arrays import Floats, critical_z
from requal_tui.stats.sizes import n_to_settle

ROUND_MARGINS = [k / 1000 for k in (1, 2, 3, *range(5, 100, 5), *range(100, 1000, 10))]

BY_LABELS = "labels"
"""Begins the name of a limit that labels break, where they do not carry it."""
COMPLETENESS, UNCOVERED, REGRESSION = "completeness", "uncovered", "regression"
DISTINCT, HOLDOUT = "distinct", "holdout"
_BUILT_IN_SUBJECTS = {
    COMPLETENESS: "missing results",
    UNCOVERED: "a drop that no limit covers",
    DISTINCT: "which model ran",
    HOLDOUT: "the holdout",
    "doubt": "an open warning",
}


class Kind(Frozen, eq=False):
    """One sort of limit that a gate file can set."""

    key: str
    family: "type[Criterion]"
    """How it is tested and forecast."""
    unit: LimitUnit
    phrase: str
    """What it asks, up to its limit: "rise at most"."""
    usual_limit: float
    """What the editor starts a new one from."""
    tables: Mapping[str, str] = field(default_factory=lambda: {"": OVERALL})
    """The tables that take the key, with the metric of each. "" is the table of a score."""
    measure: type[Measure] = Score
    requirement_limit: float = 0
    """The usual limit on one requirement, for a kind that a requirement can have."""
    at_least: bool = False
    """A higher limit is a stricter one."""
    in_gate: bool = True
    """False for a limit that `monitor` judges, after the cutover."""
    asks: str = "{name} {phrase} {limit}"
    topic: str = ""
    """What it is on, where neither a requirement nor a table says."""


class Offer(Frozen):
    """A criterion that the editor can add, with a limit to start from."""

    label: str
    kind: Kind
    keys: KeyPath
    limit: float


class Criterion(Frozen):
    """One limit on one slice. Each family of `families.py` writes `evidence` and `case`."""

    compares: ClassVar[bool] = False
    """It limits the change from the incumbent, not the candidate's own value."""
    is_test: ClassVar[bool] = True
    """It has an interval and can fail. A count is only met or not met."""
    is_built_in: ClassVar[bool] = False
    round_limits: ClassVar[Sequence[float]] = ROUND_MARGINS
    widest: ClassVar[float] = math.inf
    """The most room that a useful limit leaves."""
    offered: ClassVar[Sequence[str]] = ("",)
    """What the editor puts before the kind's key."""

    name: str
    kind: Kind
    metric: str = OVERALL
    """A requirement, a rate, `cost` or a latency percentile."""
    slice: Slice = WHOLE
    limit: float = 0
    keys: KeyPath = ()
    """The key to write for a limit on this criterion alone."""
    default_keys: KeyPath | None = None
    """Where the limit is written, when it comes from `per_slice.default`."""
    alarm_only: bool = False
    cap: float | None = None
    """The gate's `cost.cap`."""
    harm: str = ""
    """For a built-in one: what got worse, where that is why it blocks, as in "a drop in de"."""
    fallen: tuple[Row, ...] = ()
    """The rows whose regressions it is about."""
    causes: str = ""
    """For a doubt: all that is in doubt. It can change while the results stay as they are."""

    # In the gate file and its editor

    @staticmethod
    def metric_of(kind: Kind, table: str, key: str) -> str | None:
        """Return the metric that a key limits; None if the key is of another kind."""
        return kind.tables.get(table) if key == kind.key else None

    @classmethod
    def offers(cls, kind: Kind, baseline: Baseline) -> Iterator[Offer]:
        """Yield the limits that these runs have data for, with keys as in a slice's table."""
        for (table, metric), start in product(kind.tables.items(), cls.offered):
            if not table or baseline.incumbent.records(metric):
                subject = "score" if kind.requirement_limit else table
                label = f"{subject} {start} {kind.phrase}{'' if kind.in_gate else ' (for monitor)'}"
                keys: KeyPath = (table, start + kind.key) if table else (kind.key,)
                yield Offer(" ".join(label.split()), kind, keys, kind.usual_limit)
        for name in baseline.rubric.parts if kind.requirement_limit else ():
            keys = ("requirements", name, kind.key)
            yield Offer(f"{name} {kind.phrase}", kind, keys, kind.requirement_limit)

    @property
    def stated_limit(self) -> float | None:
        return None if self.is_built_in else self.limit

    @property
    def is_doubt(self) -> bool:
        return self.name.startswith(DOUBT)

    @property
    def by_labels(self) -> bool:
        return is_by_labels(self.name)

    @property
    def in_gate(self) -> bool:
        return self.kind.in_gate

    @property
    def on_scores(self) -> bool:
        """Whether it is a drop or a minimum, of the overall score or a requirement's."""
        return bool(self.kind.requirement_limit)

    @property
    def on_overall(self) -> bool:
        """Whether it is a drop or a minimum of the overall score, which labels can carry."""
        return self.on_scores and self.metric == OVERALL

    @property
    def is_statistical(self) -> bool:
        return self.is_test and self.in_gate

    @property
    def measure(self) -> Measure:
        return self.kind.measure(self.metric)

    # Wording

    @property
    def subject(self) -> str:
        """What it is about, for the first column of a table."""
        if self.slice is not WHOLE:
            return self.slice.name
        table, name, *_ = self.keys
        return {"aggregate": "the total", "requirements": name}.get(table, table)

    @property
    def label(self) -> str:
        """What is limited, to stand before `bound`: "medical refusals rise"."""
        phrase = self.kind.phrase.removesuffix("at most").removesuffix("at least")
        subject = "total" if self.keys[0] == "aggregate" else self.subject
        return " ".join(filter(None, (subject, self._topic, phrase.strip())))

    @property
    def _topic(self) -> str:
        """What `subject` leaves unsaid."""
        unsaid = self.slice is not WHOLE and self.metric != OVERALL
        return self.measured_name if unsaid else self.kind.topic

    @property
    def bound(self) -> str:
        """The limit with its direction: "≤ 2 pt"."""
        sign = "≥" if self.kind.at_least else "≤"
        return f"{sign} {self.shown_limit}" if self.in_gate else self.shown_limit

    @property
    def shown_limit(self) -> str:
        return self.kind.unit.show_limit(self.limit)

    @property
    def measured_name(self) -> str:
        if self.metric == OVERALL:
            return "score"
        return self.metric if self.on_scores else self.keys[-2]

    @property
    def asks(self) -> str:
        """All that it asks of its slice."""
        if self.on_scores and self.compares and not self.limit:
            return f"{self.measured_name} does not drop"
        name, phrase = self.measured_name, self.kind.phrase
        return self.kind.asks.format(name=name, phrase=phrase, limit=self.spelled_limit)

    @property
    def spelled_limit(self) -> str:
        return self.shown_limit.replace(" pt", " point" if self.limit == 0.01 else " points")

    def __str__(self) -> str:
        """As people say it: "medical: refusals rise at most 0.5 points"."""
        return self.asks if self.slice is WHOLE else f"{self.slice.name}: {self.asks}"

    def found_parts(self, estimate: Estimate) -> tuple[str, str]:
        """The value and its interval, in the limit's unit."""
        show = self.kind.unit.show
        interval = text.interval(estimate, show) if self.is_test else ""
        return show(estimate.value), interval

    # Judging

    @property
    def bar(self) -> float:
        """The limit, on the scale that its family tests."""
        return self.limit

    def evidence(self, measured: Measurements, bars: Floats, alpha: float) -> list[Evidence]:
        """Return each group's evidence, given each group's `bar`. `alpha` is two-sided."""
        raise NotImplementedError

    def why_open(self, found: Evidence) -> str | None:
        """Return why it is inconclusive, where that is more than a wide interval."""
        if found.n:
            return None
        return "the runs have no data for it" if self.in_gate else "no live row could be scored"

    def settling(self, found: Evidence, alpha: float, family: int, suite: int) -> Settling | None:
        """Return the items that would settle it, among `family` criteria that can fail."""
        if not found.estimate:
            return None
        needed = self.units_to_settle(found, alpha, family)
        if needed <= found.effective_n:
            needed = 2 * found.effective_n
        growth = needed / max(1, found.effective_n)
        return settling(growth, found.n, suite, "pass" if found.clearance > 0 else "fail")

    def units_to_settle(self, found: Evidence, alpha: float, family: int) -> float:
        """Return the units that give a verdict four times in five, if the estimate is true."""
        passing, distance = found.clearance > 0, abs(found.clearance)
        if not distance > 1e-12:
            return math.inf
        level = alpha if passing else alpha / family
        variance = found.variance if math.isfinite(found.variance) else 0
        at_limit = self.variance_at_limit(found) if variance else 0
        needed = n_to_settle(variance=variance, at_limit=at_limit, distance=distance, alpha=level)
        # With little or no spread the formula asks for too few, down to none.
        fewest_to_fail = critical_z(level) ** 2 * found.headroom / distance
        return max(needed, found.fewest_to_pass if passing else fewest_to_fail)

    def variance_at_limit(self, found: Evidence) -> float:
        """Return one unit's variance were the truth on the limit, as the test supposes."""
        return found.variance

    # Forecasting

    def case(self, facts: Facts, likeness: Likeness, *, paired: bool) -> Case:
        """Return the formula for an equal model's chance of passing, with its inputs."""
        raise NotImplementedError

    def assumed_cap(self, facts: Facts) -> CostCap | None:
        """Return the cap that an equal model would be judged with; None but for a cost limit."""
        return None

    def looser_limits(self, facts: Facts) -> Sequence[float]:
        """Return round limits for a proposal to try, from the nearest."""
        if self.kind.at_least:
            floors = (round(1 - margin, 3) for margin in ROUND_MARGINS)
            return [floor for floor in floors if floor < self.limit]
        return [step for step in self.round_limits if step > self.limit]

    def is_useful(self, facts: Facts) -> bool:
        """Return whether a pass at this limit says more than watching a tighter one would."""
        return self.limit <= self.widest


class BuiltIn(Criterion):
    """A condition of every verdict, such as `completeness`. It has no key, limit or evidence."""

    is_test = False
    is_built_in = True
    bound = shown_limit = ""

    kind: Kind = Kind("", Criterion, POINTS, "(built in)", 0)

    @property
    def subject(self) -> str:
        """What it is about, in a newcomer's words. Its name is for typing."""
        if self.harm and self.name != UNCOVERED:
            return self.harm
        return _BUILT_IN_SUBJECTS.get(self.name.partition(".")[0], self.name)

    label = asks = subject


def is_by_labels(name: str) -> bool:
    """Return whether a criterion is what people's labels hold against a pass."""
    return name.startswith(f"{BY_LABELS}.") or name == f"{UNCOVERED}.{BY_LABELS}"
