"""What a cost criterion assumes of the dearest request, and the words for it."""

from dataclasses import dataclass
from enum import StrEnum

from requal_tui import text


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


@dataclass(frozen=True, slots=True)
class CostCap:
    amount: float
    """The most that one request is taken to cost."""
    source: CapSource
    break_even: float | None = None
    """The largest cap with which the criterion passes; None if none does."""

    @classmethod
    def of(
        cls,
        amount: float,
        *,
        declared: float | None,
        dearest: float,
        break_even: float | None = None,
    ) -> "CostCap":
        source = CapSource.DEFAULT if declared is None else CapSource.DECLARED
        if amount == dearest != declared:
            source = CapSource.OBSERVED
        return cls(amount, source, break_even if (break_even or 0) >= dearest else None)

    @property
    def assumption(self) -> str:
        return f"the cap is {text.money(self.amount)} ({_SOURCES[self.source]})"

    def __str__(self) -> str:
        if self.break_even is None:
            return f"a rare dear answer is not ruled out; {self.assumption}"
        holds = f"holds unless one request can cost more than {text.money(self.break_even)}"
        return f"{holds}{', but' if self.break_even < self.amount else ';'} {self.assumption}"
