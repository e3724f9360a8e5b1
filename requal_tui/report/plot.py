"""Plots in characters: a change with its interval, and score against cost."""

from collections.abc import Iterable

from requal_tui import text
from requal_tui.comparison import Estimate
from requal_tui.frozen import Frozen
from requal_tui.report.document import AnyTone, Scatter, TextTable, Tone

MARGIN, SMALLEST_SPAN = 0.1, 0.02
SMALLEST_REACH = 0.01


class Scale(Frozen):
    """The span of values along a plot."""

    low: float
    high: float

    @classmethod
    def of(cls, changes: Iterable[Estimate | None], *marks: float | None) -> "Scale":
        """Return the span that holds every change, the `marks` and zero."""
        ends = (end for c in changes if c for end in (c.value, c.low, c.high))
        every = [-SMALLEST_REACH, SMALLEST_REACH, *filter(None, (*ends, *marks))]
        return cls(min(every), max(every))

    def place(self, value: float) -> float:
        """Return where it lies, from 0 at the left edge to 1 at the right."""
        return (value - self.low) / (self.high - self.low)

    def ends(self, change: Estimate) -> tuple[float, float]:
        """Return the ends of its interval. An unbounded one runs to the edge."""
        return (
            self.low if change.low is None else change.low,
            self.high if change.high is None else change.high,
        )

    def cell(self, value: float, width: int) -> int:
        """Return its position among `width` characters.

        Only zero is drawn on the zero line, so an interval touches it only if it holds zero.
        """
        zero = min(max(round(self.place(0) * (width - 1)), 1), width - 2)
        return _beside(zero, round(self.place(value) * (width - 1)), value)


def _beside(line: int, cell: int, distance: float) -> int:
    """Return the cell, moved if need be to the side of a line that its value is on."""
    if distance == 0:
        return line
    return max(cell, line + 1) if distance > 0 else min(cell, line - 1)


def scale_of(table: TextTable) -> Scale | None:
    """Return the scale for a table's changes and limits; None if it has no change to plot."""
    changes = [line.change for line in table.lines]
    return Scale.of(changes, *(line.limit for line in table.lines)) if any(changes) else None


def interval_plot(
    change: Estimate | None, scale: Scale, width: int, limit: float | None = None
) -> str:
    """Return `width` characters, 3 or more. The bar touches a `limit` only if it holds it.

    >>> scale = Scale(-0.2, 0.2)
    >>> interval_plot(Estimate(-0.15, -0.2, -0.1), scale, 9)
    '─●─ │    '
    >>> interval_plot(Estimate(0.05, -0.15, 0.15), scale, 9, limit=-0.1)
    ' ─╋─┼●── '
    """
    cells, zero = [" "] * width, scale.cell(0, width)
    cells[zero] = "│"
    at = scale.cell(limit or 0, width)
    if limit:  # a cell is kept on either side of it, for the values that lie there
        at = max(min(at, zero - 2), 1) if limit < 0 else min(max(at, zero + 2), width - 2)

    def place(value: float) -> int:
        found = scale.cell(value, width)
        return found if limit is None else _beside(at, found, value - limit)

    if change:
        low, high = map(place, scale.ends(change))
        for position in range(low, high + 1):
            cells[position] = "┼" if position == zero else "─"
    if limit is not None:
        cells[at] = "┊" if cells[at] in " │" else "╋"
    if change:
        cells[place(change.value)] = "●"
    return "".join(cells)


def scatter_rows(scatter: Scatter, width: int, height: int) -> list[list[tuple[str, AnyTone]]]:
    """Return the plot in characters, with its axes: `height` rows of toned pieces.

    A point whose place is taken moves to the nearest free one beside it, so that none is hidden.

    >>> from requal_tui.report.document import Point
    >>> from requal_tui.comparison import Rate
    >>> a, b = Rate(9, 10, 0.9, 0.8, 1, 0.05), Rate(7, 10, 0.7, 0.6, 0.8, 0.05)
    >>> points = [Point("A", 1, a, Tone.GOOD), Point("B", 2, b, Tone.BAD)]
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
    dearest = (1 + MARGIN) * max(point.cost for point in scatter) or 1
    high = max(SMALLEST_SPAN, *(point.score.high for point in scatter))
    scores = Scale(min(high - SMALLEST_SPAN, *(point.score.low for point in scatter)), high)
    columns, last = max(2, width - 7), max(1, height - 3)
    marks, bars = {}, {}
    for point in scatter:
        ends = point.score.high, point.score.rate, point.score.low
        top, y, bottom = (round((1 - scores.place(end)) * last) for end in ends)
        wanted = point.cost / dearest * (columns - 1)
        x = min(range(columns), key=lambda x: ((y, x) in marks, abs(x - wanted)))
        marks[y, x] = point.mark, point.tone
        for row in range(top, bottom + 1):
            bars[row, x] = "╎", Tone.QUIET
    cells = bars | marks
    end = text.per_thousand(dearest)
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


def scatter_text(scatter: Scatter) -> str:
    """Return the plot for Markdown or HTML. It has only letters and numbers to escape."""
    rows = scatter_rows(scatter, 56, 12)
    return "\n".join("".join(piece for piece, _ in row).rstrip() for row in rows)
