"""A virtual list with a heading, whose columns come and go with the terminal's width."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

from rich.cells import cell_len
from rich.style import Style
from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.widget import Widget

from requal_tui.comparison.results import Estimate
from requal_tui.report.columns import Fit
from requal_tui.report.plot import Scale, interval_plot, plot_heading
from requal_tui.text import one_line, signed_points

from ..theme import cell, tone
from .virtual_list import VirtualList

T = TypeVar("T")
T_contra = TypeVar("T_contra", contravariant=True)
ROOMY = 100
SHORTEST_NAME, LONGEST_NAME = 10, 48
NARROWEST_PLOT, WIDEST_PLOT = 7, 61


class Layout(Protocol[T_contra]):
    def heading(self, width: int) -> Text: ...
    def line(self, row: T_contra, width: int) -> Text: ...


@dataclass(frozen=True)
class Column(Generic[T]):
    title: str
    text: Callable[[T], str]
    style: Callable[[T], Style] | None = None
    right: bool = True
    needs: int = 0
    """The column is shown only on a line at least this wide."""
    below: float = math.inf
    """It is shown only on a line narrower than this, as a short form of another column."""
    fixed: bool = False
    """As wide as its title, so that `text` is asked only for the rows that are drawn."""


@dataclass(frozen=True)
class Plot(Generic[T]):
    change: Callable[[T], Estimate | None]
    style: Callable[[T], Style]
    zero_line: Style


class Columns(Generic[T]):
    """The first column, a name, is cut to fit. A plot takes the room left, before the last."""

    def __init__(
        self, rows: Sequence[T], columns: Sequence[Column[T]], plot: Plot[T] | None = None
    ) -> None:
        self._rows, self._columns, self._plot = rows, columns, plot
        self._scale = Scale.of(map(plot.change, rows) if plot else ())
        self._spans: dict[Column[T], int] = {}

    def _span(self, column: Column[T]) -> int:
        if column not in self._spans:
            texts = {column.title, *map(column.text, () if column.fixed else self._rows)}
            self._spans[column] = max(cell_len(one_line(t, LONGEST_NAME)) for t in texts)
        return self._spans[column]

    def _fit(self, width: int) -> tuple[list[tuple[Column[T], int]], int, str]:
        """Each column shown with its span, the plot's span, and the gap."""
        name, *others = (c for c in self._columns if c.needs <= width < c.below)
        longest = self._span(name)
        spans = {column: span for column in others if (span := self._span(column))}
        fit = Fit(spans, width, 1).spaced(2, name=min(longest, 2 * SHORTEST_NAME))
        room, gap = fit.room, fit.gap
        most = max(room // 2, 2 * SHORTEST_NAME - 4) if self._plot else room
        named = min(longest, most)
        plot = min(room - named - gap, WIDEST_PLOT) if self._plot else 0
        if plot < NARROWEST_PLOT:
            named, plot = min(longest, max(room, SHORTEST_NAME)), 0
        return [(name, named), *fit.spans.items()], plot, " " * gap

    def heading(self, width: int) -> Text:
        spans, plot, gap = self._fit(width)
        cells = [cell(column.title, span, right=column.right) for column, span in spans]
        if plot:
            cells.insert(-1, Text(self._axis(plot)))
        return Text(gap).join(cells)

    def _axis(self, width: int) -> str:
        """A 0 above the zero line, and the scale's ends where they fit beside it."""
        axis = plot_heading(self._scale, width)
        low, high = signed_points(self._scale.low), signed_points(self._scale.high)
        if axis.index("0") > len(low):
            axis = low + axis[len(low) :]
        if width - self._scale.cell(0, width) > len(high) + 1:
            axis = axis[: -len(high)] + high
        return axis

    def line(self, row: T, width: int) -> Text:
        spans, plot, gap = self._fit(width)
        cells = [
            cell(
                column.text(row),
                span,
                column.style(row) if column.style else "",
                right=column.right,
            )
            for column, span in spans
        ]
        if plot and self._plot:
            bar = interval_plot(self._plot.change(row), self._scale, plot)
            drawn = Text(bar, self._plot.style(row))
            drawn.highlight_words(["│"], self._plot.zero_line)
            cells.insert(-1, drawn)
        return Text(gap).join(cells)


class _Heading(Widget):
    def __init__(self, draw: Callable[[int], Text]) -> None:
        super().__init__(classes="column-heading")
        self._draw = draw

    def render(self) -> Text:
        return self._draw(self.size.width)


class Table(Vertical, Generic[T]):
    """Its list, `rows`, has the id that is given."""

    def __init__(self, id: str, *, secondary: bool = False) -> None:
        super().__init__(id=f"{id}-table")
        self._drawing: Layout[T] | None = None
        self._heading = _Heading(self._draw_heading)
        self.rows = VirtualList(self._draw_line, secondary=secondary, id=id)

    def compose(self) -> ComposeResult:
        yield self._heading
        yield self.rows

    def show(self, layout: Layout[T], rows: Sequence[T], cursor: int = 0) -> None:
        self._drawing = layout
        self._heading.styles.height = 1 + layout.heading(ROOMY).plain.count("\n")
        self._heading.refresh()
        self.rows.show_rows(rows, cursor)

    def _draw_heading(self, width: int) -> Text:
        heading = self._drawing.heading(width) if self._drawing else Text()
        heading.stylize_before(tone(self, "muted"))
        return heading

    def _draw_line(self, row: T, width: int) -> Text:
        # The last cell is left blank, to keep the text off the scroll bar.
        return self._drawing.line(row, width - 1) if self._drawing else Text()
