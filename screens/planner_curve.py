"""The power curve, drawn in braille dots."""

from bisect import bisect_left
from collections.abc import Sequence

from rich.style import Style
from rich.text import Text
from textual.widget import Widget

from requal_tui import text
from requal_tui.plan.answers import Answer, Curve
from requal_tui.plan.questions import Ask

from .looks import tone

BRAILLE = 0x2800
DOTS = ((0x01, 0x08), (0x02, 0x10), (0x04, 0x20), (0x40, 0x80))
"""A cell's dots, by row and column."""
LABEL_WIDTH = 5
Cells = dict[tuple[int, int], int]


def _at(xs: Sequence[float], ys: Sequence[float], x: float) -> float:
    right = min(bisect_left(xs, x), len(xs) - 1)
    x0, y0 = (xs[right - 1], ys[right - 1]) if right else (0.0, ys[0])
    return y0 + (ys[right] - y0) * (x - x0) / (xs[right] - x0)


def _trace(
    xs: Sequence[float], heights: Sequence[float], width: int, height: int, gap: int
) -> Cells:
    """`heights` run from 0 to 1. With a `gap` above 1 the line is dotted."""
    cells: Cells = {}
    last, columns, rows = None, 2 * width, 4 * height
    for column in range(0, columns if heights else 0, gap):
        value = _at(xs, heights, xs[-1] * column / (columns - 1))
        row = round((1 - value) * (rows - 1))
        joined = row if last is None or gap > 1 else last + (row > last) - (row < last)
        for dot in range(max(0, min(row, joined)), max(row, joined) + 1):
            place = (column // 2, dot // 4)
            cells[place] = cells.get(place, 0) | DOTS[dot % 4][column % 2]
        last = row
    return cells


class PowerCurve(Widget):
    _shown: tuple[Answer, Curve] | None = None

    def show(self, answer: Answer, curve: Curve) -> None:
        self._shown = answer, curve
        self.refresh()

    def render(self) -> Text:
        width, height = self.size.width - LABEL_WIDTH - 1, self.size.height - 3
        if self._shown is None or width < 12 or height < 2:
            return Text()
        answer, curve = self._shown
        question = answer.question
        narrowing = question.ask is Ask.WIDTH
        top, goal = (3 * question.target, question.target) if narrowing else (1, question.power)
        solid, dotted = (
            _trace(curve.x, [y / top for y in ys], width, height, gap)
            for ys, gap in ((curve.paired, 1), (curve.unpaired, 3))
        )
        goal_row = round((1 - goal / top) * (4 * height - 1)) // 4
        mark = (
            None if curve.goal is None else round(curve.goal / curve.x[-1] * (2 * width - 1)) // 2
        )
        accent, muted, faint = (tone(self, name) for name in ("accent", "muted", "faint"))

        def drawn(column: int, row: int) -> tuple[str, Style]:
            if (column, row) == (mark, goal_row):
                return "●", accent + Style(bold=True)
            for cells, style in ((solid, accent), (dotted, muted)):
                if dots := cells.get((column, row)):
                    return chr(BRAILLE + dots), style
            if mark is not None and row == goal_row and column < mark:
                return "┄", faint
            return ("┊" if column == mark and row > goal_row else " "), faint

        levels = {0: top, height - 1: 0, goal_row: goal}
        lines = [self._legend(answer, curve)]
        for row in range(height):
            label = "" if row not in levels else f"{100 * levels[row]:.3g}"
            label = label and (f"±{label}" if narrowing else f"{label}%")
            axis = ("┤" if label else "│", faint)
            plot = (drawn(column, row) for column in range(width))
            lines.append(Text.assemble((f"{label:>{LABEL_WIDTH}.5}", muted), axis, *plot))
        rule = "".join("┴" if column == mark else "─" for column in range(width))
        lines.append(Text(" " * LABEL_WIDTH + "└" + rule, faint))
        lines.append(self._ticks(answer, curve, mark, width))
        return Text("\n", no_wrap=True).join(lines)

    def _legend(self, answer: Answer, curve: Curve) -> Text:
        muted = tone(self, "muted")
        what = "half-width" if answer.question.ask is Ask.WIDTH else "power"
        title = f"{what} by {'drop' if answer.reach else 'items'}"
        if not curve.unpaired:
            return Text(title, muted)
        return Text.assemble(
            (f"{title}  ", muted), ("⠒⠒", tone(self, "accent")), (" paired  ⠂⠐ unpaired", muted)
        )

    def _ticks(self, answer: Answer, curve: Curve, mark: int | None, width: int) -> Text:
        def label(x: float) -> str:
            return f"{text.points(x)} pt" if answer.reach else f"{x:,.0f}"

        muted, end = tone(self, "muted"), label(curve.x[-1])
        ticks = Text.assemble((" " * LABEL_WIDTH + "0", muted))
        if curve.goal is not None and mark is not None:
            middle = label(curve.goal)
            ticks.append(" " * max(1, min(mark - len(middle) // 2, width - len(middle))))
            ticks.append(middle, tone(self, "accent") + Style(bold=True))
        if (room := LABEL_WIDTH + 1 + width - len(ticks)) > len(end):
            ticks.append(end.rjust(room), muted)
        return ticks
