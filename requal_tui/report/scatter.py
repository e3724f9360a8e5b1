"""Score against cost: a lettered point for each model, placed for any format to draw."""

import html
from collections.abc import Sequence
from dataclasses import dataclass

from requal_tui import text
from requal_tui.report.tables import Tone

MARGIN = 0.1
SMALLEST_SPAN = 0.02
NEAR = 0.08
PLOT_PIXELS, TOP_PIXELS = 220, 12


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
    """Cost runs from zero. The scores' axis holds every interval."""

    points: Sequence[Point]

    @property
    def dearest(self) -> float:
        return (1 + MARGIN) * max(point.cost for point in self.points) or 1.0

    @property
    def scores(self) -> tuple[float, float]:
        high = max(SMALLEST_SPAN, *(point.high for point in self.points))
        return min(high - SMALLEST_SPAN, *(point.low for point in self.points)), high

    def across(self, cost: float) -> float:
        """From 0 at the left to 1 at the right."""
        return cost / self.dearest

    def down(self, score: float) -> float:
        """From 0 at the top to 1 at the bottom."""
        low, high = self.scores
        return (high - score) / (high - low)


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
    low, high = (text.percent(score).rjust(6) for score in scatter.scores)
    columns, rows = max(2, width - 7), max(2, height - 2)
    cells = [[(" ", Tone.PLAIN)] * columns for _ in range(rows)]

    def row_of(score: float) -> int:
        return round(scatter.down(score) * (rows - 1))

    placed: dict[tuple[int, int], Point] = {}
    for point in scatter.points:
        y, wanted = row_of(point.score), round(scatter.across(point.cost) * (columns - 1))
        free = (x for x in range(columns) if (y, x) not in placed)
        placed[y, min(free, key=lambda x: abs(x - wanted), default=wanted)] = point
    for (_, x), point in placed.items():
        for y in range(row_of(point.high), row_of(point.low) + 1):
            cells[y][x] = ("╎", Tone.QUIET)
    for (y, x), point in placed.items():
        cells[y][x] = (point.mark, point.tone)
    labels = [f"{high}┤", *["      │"] * (rows - 2), f"{low}┤"]
    end = text.per_thousand(scatter.dearest)
    label = "cost per 1,000" if columns - len(end) > 18 else "cost"
    axis = ["      └" + "─" * columns, f"      0{label.center(columns - len(end))}{end}"]
    return [
        *([(label, Tone.QUIET), *row] for label, row in zip(labels, cells, strict=True)),
        *([(line, Tone.QUIET)] for line in axis),
    ]


def _crowded(point: Point, scatter: Scatter) -> bool:
    """Another point's interval runs through the place to its right."""
    return any(
        0 < scatter.across(other.cost - point.cost) < NEAR
        and other.low <= point.score <= other.high
        for other in scatter.points
    )


def scatter_svg(scatter: Scatter) -> str:
    """Positions across are percentages, so the plot fits any page while its text keeps its size."""
    bottom = TOP_PIXELS + PLOT_PIXELS

    def x(cost: float) -> str:
        return f"{14 + 78 * scatter.across(cost):.2f}%"

    def y(score: float) -> str:
        return f"{TOP_PIXELS + PLOT_PIXELS * scatter.down(score):.1f}"

    (low, high), drawn = scatter.scores, []
    for share in (0, 0.5, 1):
        score, cost = low + share * (high - low), share * scatter.dearest
        drawn += [
            f'<line class="grid" x1="14%" x2="92%" y1="{y(score)}" y2="{y(score)}"/>',
            f'<text class="tick" x="7%" y="{y(score)}" dy="4">{text.percent(score)}</text>',
            f'<text class="tick" x="{x(cost)}" y="{bottom + 18}">{text.per_thousand(cost)}</text>',
        ]
    drawn += [
        f'<g class="{p.tone}"><title>{html.escape(text.one_line(p.name))}</title>'
        f'<line x1="{x(p.cost)}" x2="{x(p.cost)}" y1="{y(p.low)}" y2="{y(p.high)}"/>'
        f'<circle cx="{x(p.cost)}" cy="{y(p.score)}" r="4.5"/></g>'
        for p in scatter.points
    ]
    drawn += [
        f'<text class="{p.tone}" x="{x(p.cost)}" y="{y(p.score)}" text-anchor="middle" '
        f'dx="{-12 if _crowded(p, scatter) else 12}" dy="4">{p.mark}</text>'
        for p in scatter.points
    ]
    caption = "Cost per 1,000 requests"
    drawn.append(f'<text class="tick" x="53%" y="{bottom + 38}">{caption}</text>')
    opening = f'<svg width="100%" height="{bottom + 46}" role="img" aria-label="{caption}">'
    return "\n".join([opening, *drawn, "</svg>"])
