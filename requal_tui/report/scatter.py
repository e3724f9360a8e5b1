"""Score against cost: a lettered point for each model, placed for any format to draw."""

import html
from collections.abc import Sequence
from dataclasses import dataclass

from requal_tui import text
from requal_tui.report.plot import Scale
from requal_tui.report.tables import Tone

MARGIN = 0.1
SMALLEST_SPAN = 0.02
TALL, FOOT = 220, 232
"""In pixels: the plot's height, and how far down it ends."""


@dataclass(frozen=True, slots=True)
class Point:
    mark: str
    """One character."""
    name: str
    cost: float
    score: float
    low: float
    high: float
    tone: Tone = Tone.PLAIN


@dataclass(frozen=True, slots=True)
class Scatter:
    points: Sequence[Point]

    @property
    def scales(self) -> tuple[Scale, Scale]:
        """Of cost, which runs from zero, and of scores, which holds every interval."""
        dearest = (1 + MARGIN) * max(point.cost for point in self.points) or 1
        high = max(SMALLEST_SPAN, *(point.high for point in self.points))
        low = min(high - SMALLEST_SPAN, *(point.low for point in self.points))
        return Scale(0, dearest), Scale(low, high)


def scatter_rows(scatter: Scatter, width: int, height: int) -> list[list[tuple[str, Tone]]]:
    """The plot in characters, with its axes: `height` rows of toned pieces.

    A point whose place is taken moves to the nearest free one beside it, so that none is hidden.

    >>> points = [Point("A", "a", 1, 0.9, 0.8, 1), Point("B", "b", 2, 0.7, 0.6, 0.8)]
    >>> for row in scatter_rows(Scatter(points), 22, 7):
    ...     print("".join(piece for piece, _ in row).rstrip())
    100.0%┤      ╎
          │      A
          │      ╎      ╎
          │             B
     60.0%┤             ╎
          └───────────────
          0   cost   2,200
    """
    costs, scores = scatter.scales
    columns, last = max(2, width - 7), max(1, height - 3)
    marks, bars = {}, {}
    for point in scatter.points:
        top, y, bottom = (
            round((1 - scores.place(s)) * last) for s in (point.high, point.score, point.low)
        )
        wanted = costs.place(point.cost) * (columns - 1)
        x = min(range(columns), key=lambda x: ((y, x) in marks, abs(x - wanted)))
        marks[y, x] = point.mark, point.tone
        for row in range(top, bottom + 1):
            bars[row, x] = "╎", Tone.QUIET
    cells = bars | marks
    end = text.per_thousand(costs.high)
    label = "cost per 1,000" if columns - len(end) > 18 else "cost"
    axes = [
        f"{text.percent(scores.high):>6}┤",
        *["      │"] * (last - 1),
        f"{text.percent(scores.low):>6}┤",
        f"      └{'─' * columns}",
        f"      0{label.center(columns - len(end))}{end}",
    ]
    return [
        [
            (axis, Tone.QUIET),
            *(cells.get((y, x), (" ", Tone.PLAIN)) for x in range(columns) if y <= last),
        ]
        for y, axis in enumerate(axes)
    ]


def scatter_svg(scatter: Scatter) -> str:
    """Positions across are percentages, so the plot fits any page while its text keeps its size."""
    costs, scores = scatter.scales

    def x(cost: float) -> str:
        return f"{14 + 78 * costs.place(cost):.2f}%"

    def y(score: float) -> str:
        return f"{FOOT - TALL * scores.place(score):.1f}"

    caption = "Cost per 1,000 requests"
    drawn = [
        f'<svg width="100%" height="{FOOT + 46}" role="img" aria-label="{caption}">'
        f'<text class="tick" x="53%" y="{FOOT + 38}">{caption}</text>'
    ]
    for share in (0, 0.5, 1):
        score, cost = scores.low + share * (scores.high - scores.low), share * costs.high
        drawn.append(
            f'<line class="grid" x1="14%" x2="92%" y1="{y(score)}" y2="{y(score)}"/>'
            f'<text class="tick" x="7%" y="{y(score)}" dy="4">{text.percent(score)}</text>'
            f'<text class="tick" x="{x(cost)}" y="{FOOT + 18}">{text.per_thousand(cost)}</text>'
        )
    # The letter is the point, as in the terminal.
    drawn += [
        f'<g class="{p.tone}"><title>{html.escape(text.one_line(p.name))}</title>'
        f'<line x1="{x(p.cost)}" x2="{x(p.cost)}" y1="{y(p.low)}" y2="{y(p.high)}"/>'
        f'<circle cx="{x(p.cost)}" cy="{y(p.score)}" r="8" style="fill: var(--paper)"/>'
        f'<text x="{x(p.cost)}" y="{y(p.score)}" dy="5" text-anchor="middle" '
        f'font-size="15" font-weight="bold">{p.mark}</text></g>'
        for p in scatter.points
    ]
    return "\n".join([*drawn, "</svg>"])
