"""What the data say of a criterion: an interval, `p_pass` and `p_fail`."""

from enum import StrEnum
from typing import Any, TypeVar

import numpy as np

from requal_tui import text
from requal_tui.comparison import Estimate
from requal_tui.frozen import Frozen
from requal_tui.stats.arrays import Floats

T = TypeVar("T", bound=Frozen)


class CapSource(StrEnum):
    DECLARED = "declared"
    DEFAULT = "default"
    OBSERVED = "observed"
    """A request cost more than the declared or default cap."""


_SOURCES = {
    CapSource.DECLARED: "cost.cap",
    CapSource.DEFAULT: "ten times the incumbent's mean, as cost.cap is not set",
    CapSource.OBSERVED: "the dearest request seen",
}


class CostCap(Frozen):
    """What a cost limit assumes of the dearest request."""

    amount: float
    source: CapSource
    break_even: float | None = None
    """The largest cap with which the criterion passes; None if none does."""

    @property
    def assumption(self) -> str:
        return f"the cap is {text.money(self.amount)} ({_SOURCES[self.source]})"

    def __str__(self) -> str:
        if self.break_even is None:
            return f"a rare dear answer is not ruled out; {self.assumption}"
        holds = f"holds unless one request can cost more than {text.money(self.break_even)}"
        return f"{holds}{', but' if self.break_even < self.amount else ';'} {self.assumption}"


class Evidence(Frozen):
    n: int = 0
    estimate: Estimate | None = None
    p_pass: float = 1.0
    p_fail: float = 1.0
    p_alarm: float = 1.0
    """The p-value of any further sign of a failure. It can hold a gate open, but never fails it."""
    effective_n: float = 0.0
    clearance: float = 0.0
    """How far the estimate is on the allowed side of the limit, on the scale of `variance`."""
    variance: float = 0.0
    """Of one unit's value."""
    fewest_to_pass: float = 0.0
    """The units that a pass takes even with no spread at all."""
    headroom: float = 0.0
    """From the limit to the best value there could be, which a failure has to allow for."""
    cap: CostCap | None = None
    wanting: str | None = None
    """Only where it comes from people's labels: what they lack, should they not settle it."""
    more_labels: int = 0
    """The labels that the next round of a review still needs."""


def by_group(cls: type[T], n: Floats, *first: Any, **later: Any) -> list[T]:
    """Return a `cls` for each group, from a column for each field. It is blank where n is 0."""
    columns = dict(zip(cls.__struct_fields__[1:], first, strict=False)) | later
    rows = zip(n, *(np.asarray(column).tolist() for column in columns.values()), strict=True)
    return [
        cls(int(size), **dict(zip(columns, row, strict=True))) if size else cls()
        for size, *row in rows
    ]
