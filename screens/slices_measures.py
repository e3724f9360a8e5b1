"""The rows under the slices: gaps in the evidence, then latency, cost and reliability."""

from collections.abc import Callable, Sequence

from rich.style import Style
from textual.dom import DOMNode

from requal_tui import text
from requal_tui.compare.results import WHOLE, Estimate, Gap, OperationalRow, Slice
from requal_tui.gate.result import Result, gravity
from requal_tui.gate.verdicts import Ruling
from requal_tui.report.measures import (
    measure_change,
    measure_interval,
    measure_label,
    measure_value,
)

from .columns import Column, Columns
from .looks import tone, verdict_style

Measure = OperationalRow | Gap
WITH_INTERVALS = 120
UNRULED = 5
CHANGE = "change [95% CI]"


class Measures:
    def __init__(self, result: Result) -> None:
        self._result = result
        self._by_slice: dict[str, list[Measure]] = {}
        rows: list[Measure] = [*result.comparison.gaps, *result.comparison.operational]
        for row in rows:
            self._by_slice.setdefault(row.slice.name, []).append(row)

    def of(self, piece: Slice) -> list[Measure]:
        """The whole set's and the slice's, gravest first, so that a short list shows the worst."""
        names = dict.fromkeys((WHOLE.name, piece.name))
        rows = [row for name in names for row in self._by_slice.get(name, ())]
        return sorted(rows, key=self._gravity)

    def ruling_on(self, row: Measure) -> Ruling | None:
        return None if isinstance(row, Gap) else self._result.ruling_on(row.slice, row.metric)

    def _gravity(self, row: Measure) -> int:
        ruling = self.ruling_on(row)
        return gravity(ruling) if ruling else -1 if isinstance(row, Gap) else UNRULED

    def columns(self, node: DOMNode, rows: Sequence[Measure]) -> Columns[Measure]:
        quiet = tone(node, "muted")

        def standing(row: Measure) -> str:
            ruling = self.ruling_on(row)
            return ruling.standing if ruling else "? gap" if isinstance(row, Gap) else ""

        def style(row: Measure) -> Style:
            return verdict_style(node, standing(row))

        def side(
            title: str, pick: Callable[[OperationalRow], Estimate | None], needs: int
        ) -> list[Column[Measure]]:
            value = _measured(lambda row: measure_value(pick(row), row.unit))
            interval = _measured(lambda row: measure_interval(pick(row), row.unit))
            return [
                Column(title, value, needs=needs),
                Column("", interval, lambda row: quiet, right=False, needs=WITH_INTERVALS),
            ]

        columns = [
            Column("measure", _label, right=False),
            Column[Measure]("slice", lambda r: text.one_line(r.slice.name, 11), right=False),
            Column[Measure]("n", lambda row: f"{row.n:,}"),
            *side("old", lambda row: row.incumbent, 90),
            *side("new", lambda row: row.candidate, 46),
            Column(CHANGE, _measured(_change), right=False, needs=70, below=WITH_INTERVALS),
            Column(CHANGE, _measured(measure_change), right=False, needs=WITH_INTERVALS),
            Column("gate" if self._result.judgement else "", standing, style, right=False),
        ]
        return Columns(rows, columns)


def _label(row: Measure) -> str:
    return row.kind.replace("_", " ") if isinstance(row, Gap) else measure_label(row.metric)


def _measured(read: Callable[[OperationalRow], str]) -> Callable[[Measure], str]:
    return lambda row: "" if isinstance(row, Gap) else read(row)


def _change(row: OperationalRow) -> str:
    """A change in a percentile has no interval, so the new value's comes before it."""
    change = measure_change(row)
    landed = "" if "[" in change else measure_interval(row.candidate, row.unit)
    return f"{landed} {change}".lstrip()
