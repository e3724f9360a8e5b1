"""A curve as an area of blocks, with a second one as dots."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from itertools import groupby

from rich.text import Text
from textual.reactive import reactive
from textual.widget import Widget

from requal_tui.frozen import Frozen
from requal_tui.planning.sizing.answers import Curve

from ..theme import flat, stacked

EIGHTHS = " ▁▂▃▄▅▆▇█"
MARGIN = 6


class Chart(Frozen):
    title: str
    curve: Curve
    level: float
    """The y that is aimed at."""
    marks: Mapping[float, str]
    """The x of each upright line, with its label."""
    filled_to: float
    end: str
    """The label of the last x, which is shown if there is room."""
    top: float = 1


def _at(x: float, xs: Sequence[float], ys: Sequence[float]) -> float:
    right = bisect_left(xs, x)
    x0, y0 = (xs[right - 1], ys[right - 1]) if right else (0.0, ys[0])
    return y0 + (ys[right] - y0) * (x - x0) / (xs[right] - x0)


class ChartView(Widget):
    chart = reactive[Chart | None](None)

    def render(self) -> Text:
        chart, width, height = self.chart, self.size.width - MARGIN, self.size.height - 2
        if chart is None or width < 12 or height < 2:
            return Text()
        curve, scale = chart.curve, height / chart.top
        per_column = curve.x[-1] / width
        xs = [per_column * (column + 0.5) for column in range(width)]
        area, dots = (
            [scale * _at(x, curve.x, ys) for x in xs if ys] for ys in (curve.paired, curve.unpaired)
        )
        marks = {min(width - 1, int(x / per_column)): name for x, name in chart.marks.items()}
        level_row = min(height - 1, int(chart.level * scale))

        def drawn(column: int, row: int) -> tuple[str, str]:
            eighths = max(0, min(8, round(8 * (area[column] - row))))
            shade = "area" if xs[column] < chart.filled_to else "chosen"
            if column in marks:
                return EIGHTHS[eighths] if eighths else "┊", "accent"
            if dots and column % 2 and eighths in (0, 8) and row < dots[column] <= row + 1:
                return "·", f"dot-{shade}" if eighths else "bold"
            if eighths:
                return EIGHTHS[eighths], shade
            return "┄" if row == level_row else " ", "faint"

        levels = {height - 1: chart.top, 0: 0, level_row: chart.level}
        lines = [flat(chart.title, "muted")]
        for row in reversed(range(height)):
            axis = f"{100 * levels[row]:.3g}%┤" if row in levels else "│"
            line = Text.styled(axis.rjust(MARGIN), "muted")
            # A span for each run, and not for each cell, draws several times as fast.
            for style, run in groupby((drawn(x, row) for x in range(width)), lambda at: at[1]):
                line.append("".join(mark for mark, _ in run), style)
            lines.append(line)
        return stacked(*lines, self._labels(marks, chart.end))

    def _labels(self, marks: Mapping[int, str], end: str) -> Text:
        """Return the labels, each under its mark or pushed to the left by the next."""
        line = ""
        for column, name in sorted(marks.items(), reverse=True):
            after = self.size.width - MARGIN - column - (len(name) + 1) // 2
            line = name + (line and f"  {line}").rjust(after)
        labels = Text.styled(line.rjust(self.size.width), "accent")
        if labels.plain.endswith(" " * (len(end) + 2)):
            return labels[: -len(end)].append(end, "muted")
        return labels
