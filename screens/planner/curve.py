"""The power curve: the paired test as an area of blocks, and the unpaired one as dots."""

from bisect import bisect_left
from collections.abc import Sequence

from rich.style import Style
from rich.text import Text
from textual.color import Color
from textual.widget import Widget

from requal_tui import text
from requal_tui.planning.sizing.answers import Answer, Curve
from requal_tui.planning.sizing.questions import Ask

from ..theme import tone

EIGHTHS = " ▁▂▃▄▅▆▇█"
LABEL_WIDTH = 5
SHORT_OF_GOAL, PAST_GOAL = 0.3, 0.6
"""How strongly the area is coloured."""


def _heights(xs: Sequence[float], ys: Sequence[float], width: int, scale: float) -> list[float]:
    """The curve at each column, in rows."""
    heights = []
    for column in range(width if ys else 0):
        x = xs[-1] * (column + 0.5) / width
        right = bisect_left(xs, x)
        x0, y0 = (xs[right - 1], ys[right - 1]) if right else (0.0, ys[0])
        heights.append(scale * (y0 + (ys[right] - y0) * (x - x0) / (xs[right] - x0)))
    return heights


class PowerCurve(Widget):
    _shown: tuple[Answer, Curve] | None = None

    def show(self, answer: Answer, curve: Curve) -> None:
        self._shown = answer, curve
        self.refresh()

    def render(self) -> Text:
        width, height = self.size.width - LABEL_WIDTH - 1, self.size.height - 2
        if self._shown is None or width < 12 or height < 2:
            return Text()
        answer, curve = self._shown
        question = answer.question
        narrowing = question.ask is Ask.WIDTH
        top, goal = (3 * question.target, question.target) if narrowing else (1, question.power)
        area, dots = (
            _heights(curve.x, ys, width, height / top) for ys in (curve.paired, curve.unpaired)
        )
        goal_row = min(height - 1, int(goal / top * height))
        mark = (
            width if curve.goal is None else min(width - 1, int(curve.goal / curve.x[-1] * width))
        )
        muted, faint = tone(self, "muted"), tone(self, "faint")
        short, past, solid = map(self._shade, (SHORT_OF_GOAL, PAST_GOAL, 1))

        def drawn(column: int, row: int) -> tuple[str, Style]:
            eighths = max(0, min(8, round(8 * (area[column] - row))))
            shade = solid if column == mark else short if column < mark else past
            dotted = dots and column % 2 and column != mark and dots[column] <= height
            if dotted and eighths in (0, 8) and row == min(height - 1, int(dots[column])):
                return "·", Style(bold=True, bgcolor=shade.color if eighths else None)
            if eighths:
                return EIGHTHS[eighths], shade
            return "┄" if row == goal_row else " ", faint

        levels = {height - 1: top, 0: 0, goal_row: goal}
        lines = [self._legend(answer, curve, past)]
        for row in reversed(range(height)):
            label = "" if row not in levels else f"{100 * levels[row]:.4g}"
            label = label and (f"±{label}" if narrowing else f"{label}%")
            axis = ("┤" if label else "│", faint)
            plot = (drawn(column, row) for column in range(width))
            lines.append(
                Text.assemble((f"{label:>{LABEL_WIDTH}.{LABEL_WIDTH}}", muted), axis, *plot)
            )
        return Text("\n", no_wrap=True).join([*lines, self._ticks(answer, curve, mark, width)])

    def _shade(self, strength: float) -> Style:
        theme = self.app.theme_variables
        colour = Color.parse(theme["background"]).blend(Color.parse(theme["primary"]), strength)
        return Style(color=colour.rich_color)

    def _legend(self, answer: Answer, curve: Curve, area: Style) -> Text:
        muted = tone(self, "muted")
        what = "half-width" if answer.question.ask is Ask.WIDTH else "power"
        title = f"{what} by {'drop' if answer.reach else 'items'}"
        if not curve.unpaired:
            return Text(title, muted)
        keys = ("▄", area), (" paired  ", muted), ("··", "bold"), (" unpaired", muted)
        return Text.assemble((f"{title}  ", muted), *keys)

    def _ticks(self, answer: Answer, curve: Curve, mark: int, width: int) -> Text:
        def label(x: float) -> str:
            return f"{text.points(x)} pt" if answer.reach else f"{x:,.0f}"

        muted, end = tone(self, "muted"), label(curve.x[-1])
        ticks = Text.assemble((" " * LABEL_WIDTH + "0", muted))
        if curve.goal is not None:
            middle = label(curve.goal)
            ticks.append(" " * max(1, min(mark - len(middle) // 2, width - len(middle))))
            ticks.append(middle, tone(self, "accent") + Style(bold=True))
        if (room := LABEL_WIDTH + 1 + width - len(ticks)) > len(end):
            ticks.append(end.rjust(room), muted)
        return ticks
