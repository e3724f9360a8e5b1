"""The rows under the slices: gaps in the evidence, then latency, cost and reliability."""

from collections.abc import Callable, Sequence

from rich.style import Style
from textual.dom import DOMNode

from requal_tui import text
from requal_tui.comparison.results import WHOLE, Estimate, Gap, OperationalRow, Slice
from requal_tui.gate.verdicts import Ruling
from requal_tui.report.wording.measures import (
    measure_change,
    measure_interval,
    measure_label,
    measure_value,
)
from requal_tui.result import Result, gravity

from ..theme import tone, verdict_style
from ..widgets.columns import Column, Columns

Measure = OperationalRow | Gap
UNRULED = 5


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

        def interval(
            pick: Callable[[OperationalRow], Estimate | None], needs: int
        ) -> Column[Measure]:
            shown = _measured(lambda row: measure_interval(pick(row), row.unit))
            return Column("[95% CI]", shown, lambda row: quiet, right=False, needs=needs)

        gate = "gate" if self._result.judgement else ""
        columns = [
            Column("measure", _label, right=False),
            Column[Measure]("slice", lambda r: text.one_line(r.slice.name, 11), right=False),
            Column[Measure]("n", lambda row: f"{row.n:,}", needs=86),
            Column("old", _measured(lambda r: measure_value(r.incumbent, r.unit)), needs=54),
            interval(lambda row: row.incumbent, 130),
            Column("new", _new_value, needs=46),
            interval(lambda row: row.candidate, 106),
            Column("change [95% CI]", _measured(measure_change), right=False, needs=76),
            Column(gate, standing, style, right=False),
        ]
        return Columns(rows, columns)


def _label(row: Measure) -> str:
    return row.kind.replace("_", " ") if isinstance(row, Gap) else measure_label(row.metric)


def _measured(read: Callable[[OperationalRow], str]) -> Callable[[Measure], str]:
    return lambda row: "" if isinstance(row, Gap) else read(row)


def _new_value(row: Measure) -> str:
    if isinstance(row, Gap):
        return text.counted(row.n, "item")
    return measure_value(row.candidate, row.unit)
