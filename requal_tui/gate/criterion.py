"""The base of every kind of criterion. The kinds are in `kinds/`, one module each."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

from requal_tui import text
from requal_tui.comparison.baseline import Baseline
from requal_tui.comparison.results import OVERALL, WHOLE, Estimate, Settling, Slice
from requal_tui.comparison.rows.measurements import Measurements
from requal_tui.comparison.rows.scores import settling
from requal_tui.config.documents import KeyPath
from requal_tui.config.gate_file import Gate
from requal_tui.gate.chances import Case
from requal_tui.gate.cost_cap import CostCap
from requal_tui.gate.evidence import Evidence, EvidenceByGroup
from requal_tui.gate.measures import Facts, Likeness, Measure, Score
from requal_tui.gate.units import LimitUnit
from requal_tui.stats.arrays import Floats, critical_z
from requal_tui.stats.sizes import n_to_settle

ROUND_MARGINS = [k / 1000 for k in (1, 2, 3, *range(5, 100, 5), *range(100, 1000, 10))]
_BUILT_IN_SUBJECTS = {
    "completeness": "missing results",
    "uncovered": "drops with no limit",
    "distinct": "which model ran",
    "holdout": "the holdout",
    "doubt": "a doubt about the files",
}


@dataclass(frozen=True, slots=True)
class Offer:
    """A criterion that the editor can add, with a limit to start from."""

    label: str
    kind: "type[Criterion]"
    keys: KeyPath
    limit: float


@dataclass(frozen=True)
class Criterion:
    """One limit on one slice. A kind sets `key`, `unit`, `phrase` and `usual_limit`, and writes
    `evidence` and `case`; `families.py` has those two for the common sorts of limit."""

    key: ClassVar[str]
    """Its key in a gate file."""
    tables: ClassVar[Mapping[str, str]] = {"": OVERALL}
    """The tables that take the key, with the metric of each. "" is the table of a score."""
    unit: ClassVar[LimitUnit]
    phrase: ClassVar[str]
    """What it asks, up to its limit: "rise at most"."""
    usual_limit: ClassVar[float]
    """What the editor starts a new one from."""
    requirement_limit: ClassVar[float]
    """Likewise on a single requirement, for a kind that is `on_scores`."""
    measure_type: ClassVar[type[Measure]] = Score
    position: ClassVar[int] = 100
    """Its place in the editor's list."""
    at_least: ClassVar[bool] = False
    """A higher limit is a stricter one."""
    compares: ClassVar[bool] = False
    """It limits the change from the incumbent, not the candidate's own value."""
    on_scores: ClassVar[bool] = False
    """It covers its requirement and slice, so a regression there can FAIL."""
    is_test: ClassVar[bool] = True
    """It has an interval and can fail. A count is only met or not met."""
    in_gate: ClassVar[bool] = True
    """False for a limit that `monitor` judges, after the cutover."""
    is_built_in: ClassVar[bool] = False
    harmed_by_gaps: ClassVar[bool] = False
    """The incumbent's errors count against an equal model's chance."""

    name: str
    metric: str = OVERALL
    """A requirement, a rate, `cost` or a latency percentile."""
    slice: Slice = WHOLE
    limit: float | None = None
    keys: KeyPath = ()
    """The key to write for a limit on this criterion alone."""
    default_keys: KeyPath | None = None
    """Where the limit is written, when it comes from `per_slice.default`."""
    alarm_only: bool = False

    # In the gate file and its editor

    @classmethod
    def metric_of(cls, table: str, key: str) -> str | None:
        """The metric that a key limits; None if the key is of another kind."""
        return cls.tables.get(table) if key == cls.key else None

    @classmethod
    def offers(cls, baseline: Baseline) -> Iterator[Offer]:
        """The limits that these runs have data for, with keys as in a slice's table."""
        for table, metric in cls.tables.items():
            if cls.on_scores:
                yield Offer(f"score {cls.phrase}", cls, (cls.key,), cls.usual_limit)
                for name in baseline.rubric.parts:
                    keys = ("requirements", name, cls.key)
                    yield Offer(f"{name} {cls.phrase}", cls, keys, cls.requirement_limit)
            elif not table:
                yield Offer(cls.phrase, cls, (cls.key,), cls.usual_limit)
            elif baseline.incumbent.records(metric):
                yield Offer(f"{table} {cls.phrase}", cls, (table, cls.key), cls.usual_limit)

    def configured(self, gate: Gate) -> Self:
        """With any other settings of the gate that this kind reads."""
        return self

    def on_share(self, share: float) -> Self:
        """As it is judged on a share of the items, such as a holdout."""
        return self

    @property
    def is_statistical(self) -> bool:
        return self.is_test and self.in_gate

    @property
    def measure(self) -> Measure:
        return self.measure_type(self.metric)

    # Wording

    @property
    def subject(self) -> str:
        """What it is about, for the first column of a table."""
        if self.slice is not WHOLE:
            return self.slice.name
        return subject_of(self.keys)

    @property
    def topic(self) -> str:
        """On a slice, the requirement or table that `subject` leaves unsaid."""
        if self.slice is WHOLE or self.metric == OVERALL:
            return ""
        return self.metric if self.on_scores else self.keys[-2]

    @property
    def demand(self) -> str:
        """What it asks, up to its limit: "cost rise at most"."""
        return f"{self.topic} {self.phrase}".strip()

    @property
    def shown_limit(self) -> str:
        return "" if self.limit is None else self.unit.show_limit(self.limit)

    @property
    def shown_bound(self) -> str:
        """The limit as a bound on the value found: "≤ 10%"."""
        return f"{'≥' if self.at_least else '≤'} {self.shown_limit}"

    @property
    def measured_name(self) -> str:
        if self.metric == OVERALL:
            return "score"
        return self.metric if self.on_scores or len(self.keys) < 2 else self.keys[-2]

    @property
    def spelled_limit(self) -> str:
        return self.shown_limit.replace(" pt", " point" if self.limit == 0.01 else " points")

    @property
    def asks(self) -> str:
        """All that it asks of its slice."""
        return f"{self.measured_name} {self.phrase} {self.spelled_limit}"

    def __str__(self) -> str:
        """As people say it: "medical: refusals rise at most 0.5 points"."""
        return self.asks if self.slice is WHOLE else f"{self.slice.name}: {self.asks}"

    def show_found(self, estimate: Estimate) -> str:
        show = self.unit.show
        return f"{show(estimate.value)} {text.interval(estimate.low, estimate.high, show)}".rstrip()

    # Judging

    def evidence(self, measured: Measurements, limits: Floats, alpha: float) -> EvidenceByGroup:
        """For every group at once, given each group's limit. `alpha` is two-sided."""
        raise NotImplementedError

    def why_open(self, found: Evidence) -> str | None:
        """Why it is inconclusive, where that is more than a wide interval."""
        return None if found.n else "the runs have no data for it"

    def settling(self, found: Evidence, alpha: float, family: int) -> Settling | None:
        """The items that would settle it, among `family` criteria that can fail."""
        if not found.n:
            return None
        passing, distance = found.clearance > 0, abs(found.clearance)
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
        return settling(needed, found.effective_n, found.n, "pass" if passing else "fail")

    # Forecasting

    def case(self, facts: Facts, likeness: Likeness, *, paired: bool) -> Case:
        """The formula for an equal model's chance of passing, with its inputs."""
        raise NotImplementedError

    @property
    def share_to_show(self) -> float:
        """The share of items that must be shown to pass, for a limit that comes to one."""
        return 0

    def assumed_cap(self, facts: Facts) -> CostCap | None:
        """For a cost limit, the cap that an equal model would be judged with."""
        return None

    def looser_limits(self, facts: Facts) -> Sequence[float]:
        """Round limits for a proposal to try, from the nearest."""
        return [step for step in ROUND_MARGINS if step > (self.limit or 0)]

    def is_useful(self, facts: Facts) -> bool:
        """Whether a pass at this limit says more than watching a tighter one would."""
        return True


class BuiltIn(Criterion):
    """A condition of every gate, such as `completeness`. It has no key, limit or evidence."""

    is_test = False
    is_built_in = True
    phrase = "(built in)"

    @property
    def subject(self) -> str:
        """What it is about, in a newcomer's words. Its name is for typing."""
        return _BUILT_IN_SUBJECTS.get(self.name.partition(".")[0], self.name)

    @property
    def asks(self) -> str:
        return self.subject


def subject_of(keys: KeyPath) -> str:
    """What the limit under these keys of a gate is about."""
    if keys[0] in ("per_slice", "requirements"):
        return keys[1]
    return "the total" if keys[0] == "aggregate" else keys[0]
