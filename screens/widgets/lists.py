"""Lists: the widget, its lines, and tables whose columns come and go with the terminal's width."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, ClassVar, Generic, TypeVar

from rich.style import Style
from rich.text import Text
from textual import events
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from requal_tui.frozen import Frozen
from requal_tui.text import one_line

from ..theme import flat, stacked

T = TypeVar("T")
Cells = Mapping[Any, Text | str]
"""A row by its columns' titles. A title that starts with "_" is not shown."""
SHORTEST_NAME, ROOMY_NAME, LONGEST_NAME = 10, 22, 48
MEASURED = 40
"""The rows at each end of a table that decide its widths."""
UNBROKEN = 8
"""A longer title of a grid's column is broken at its last underscore."""
GRID_TITLE = 14


def strip_of(widget: ScrollView, line: Text, extra: Style | None = None) -> Strip:
    """Return a line as wide as the widget, on its background."""
    style = widget.visual_style.rich_style + extra  # which is cached, as `rich_style` is not
    strip = Strip(line.render(widget.app.console)).apply_style(style)
    return strip.crop_extend(0, widget.size.width, style)


class VirtualList(ScrollView, Generic[T], can_focus=True, inherit_bindings=False):
    """A list that draws only its visible rows, so that a million scroll like a hundred.

    `draw(row, width)` gives a row's one line; the first column is the cursor's.
    The cursor skips rows that are not `selectable`. A click on its row presses Enter.
    """

    COMPONENT_CLASSES: ClassVar = {"virtual-list--cursor"}
    BINDINGS: ClassVar = [
        ("up,k", "move(-1)"),
        ("down,j", "move(1)"),
        ("pageup", "page(-1)"),
        ("pagedown", "page(1)"),
        ("home", "page(-1_000_000_000)"),
        ("end", "page(1_000_000_000)"),
    ]

    class Moved(Message):
        """The cursor has moved, or there are new rows."""

        def can_replace(self, message: Message) -> bool:
            return isinstance(message, VirtualList.Moved)

    def __init__(
        self, draw: Callable[[T, int], Text], selectable: Callable[[T], object] = bool
    ) -> None:
        super().__init__()
        self.cursor = 0
        self.rows: Sequence[T] = ()
        self._draw, self._selectable = draw, selectable

    def show_rows(self, rows: Sequence[T], cursor: int = 0) -> None:
        """Replace the rows. The sequence may make each one only when it is asked for."""
        self.rows, self.cursor = rows, 0
        self.virtual_size = Size(0, len(rows))
        self.move_to(cursor)
        self.call_after_refresh(self._reveal_cursor)

    @property
    def current(self) -> T | None:
        return self.rows[self.cursor] if self.rows else None

    def move_to(self, index: int) -> None:
        if self.rows:
            index = max(0, min(index, len(self.rows) - 1))
            down, up = range(index, len(self.rows)), range(index, -1, -1)
            ways = (down, up) if index >= self.cursor else (up, down)
            found = (i for way in ways for i in way if self._selectable(self.rows[i]))
            self.cursor = next(found, index)
            self._reveal_cursor()
        self.refresh()
        self.post_message(self.Moved())

    def _reveal_cursor(self) -> None:
        if self.size.height:
            top = self.cursor  # the headings just above it come into view too
            highest = max(self.cursor - min(3, self.size.height - 1), 0)
            while top > highest and not self._selectable(self.rows[top - 1]):
                top -= 1
            region = Region(0, top, 1, self.cursor - top + 1)
            self.scroll_to_region(region, animate=False, force=True, immediate=True, x_axis=False)

    def action_move(self, rows: int) -> None:
        self.move_to(self.cursor + rows)

    def action_page(self, pages: int) -> None:
        self.action_move(pages * max(self.size.height - 1, 1))

    def on_click(self, event: events.Click) -> None:
        index = event.y + self.scroll_offset.y
        if index == self.cursor:
            self.app.simulate_key("enter")
        elif index < len(self.rows):
            self.move_to(index)

    def on_resize(self) -> None:
        if self.cursor < self.size.height:  # a list that has grown shows its top again
            self.scroll_to(y=0, animate=False, force=True, immediate=True)
        self._reveal_cursor()

    def render_line(self, y: int) -> Strip:
        index = y + self.scroll_offset.y
        if index >= len(self.rows):
            return strip_of(self, Text())
        line = self._draw(self.rows[index], self.scrollable_content_region.width - 1)
        is_rule = line.plain.count("──") > 4 and not self._selectable(self.rows[index])
        if is_rule and y == self.size.height - 1:  # it would stand over nothing
            line = Text.styled("↓ more", "muted")
        if index != self.cursor:
            return strip_of(self, Text.assemble(" ", line))
        cursor = self.get_component_rich_style("virtual-list--cursor", partial=True)
        return strip_of(self, Text.assemble("▌", line), cursor)


class ListLine(Frozen, Generic[T], eq=False):
    draw: Callable[[], Text]
    """Called only when the line is in view."""
    subject: T | None = None
    """None for a line that the cursor skips."""
    key: object = None
    """What keeps the cursor on it when the list is replaced."""


def fixed(drawn: Text, subject: T | None = None, key: object = None) -> ListLine[T]:
    """Return a line that is drawn already."""
    return ListLine(drawn.copy, subject, key)


BLANK: ListLine[Any] = fixed(Text())


def rule(title: str, aside: str, width: int) -> ListLine[Any]:
    """Return a title at the left of a rule, with `aside` at its right if that fits."""
    left, right = flat(f"{title} ", "bold"), flat(aside and f" {aside}", "muted")
    if left.cell_len + right.cell_len >= width:
        right = Text()
    dashes = "─" * (width - left.cell_len - right.cell_len)
    return fixed(Text.assemble(left, (dashes, "faint"), right))


def _text(value: Text | str) -> Text:
    return flat(value) if isinstance(value, str) else value.copy()


class Tabulated(Generic[T]):
    """The first column, a name, is cut to fit. The others align right, but for those in `left`.

    A blank column is left out, and so are those of `spare`, in that order, until the name has
    `least` cells or all that it needs. `titles` are lines to head it with, in place of the keys.
    """

    def __init__(
        self,
        rows: Sequence[T],
        cells: Callable[[T], Cells],
        width: int,
        *,
        left: Collection[str] = (),
        spare: Iterable[object] = (),
        least: int = SHORTEST_NAME,
        titles: Sequence[Cells] = (),
    ) -> None:
        spans: dict[Any, int] = {}

        def measure(lines: Iterable[Cells]) -> None:
            for line in lines:
                for key, value in line.items():
                    spans[key] = max(spans.get(key, 0), _text(value).cell_len)

        def room(gap: int) -> int:
            return width - sum(spans.values()) - gap * (len(spans) - 1)

        measure(map(cells, [*rows[:MEASURED], *rows[MEASURED:][-MEASURED:]]))
        name = next(iter(spans), "")
        spans = {key: span for key, span in spans.items() if span or key == name}
        titles = titles or [{key: key for key in spans if not key.startswith("_")}]
        measure(titles)
        is_all_measured = len(rows) <= 2 * MEASURED
        longest = min(spans.get(name, 0) + (0 if is_all_measured else 8), LONGEST_NAME)
        spans[name] = min(longest, least)
        for key in spare:
            if room(1) < 0:
                spans.pop(key, None)
        gap = 2 if spans[name] + room(2) >= min(longest, max(least, ROOMY_NAME)) else 1
        spans[name] = min(longest, max(spans[name] + room(gap), SHORTEST_NAME))
        self.titles, self.spans, self.room = titles, spans, room(gap)
        self._cells, self._left, self._gap = cells, {name, *left}, Text(" " * gap)

    def draw(self, cells: Cells) -> Text:
        """Return one line. A figure that is wider than its column is never cut."""
        parts: list[Text] = []
        for key, span in self.spans.items():
            part = _text(cells.get(key, ""))
            if not parts:
                part.truncate(span, overflow="ellipsis")
            part.align("left" if key in self._left else "right", max(span, part.cell_len))
            parts.append(part)
        return self._gap.join(parts)

    def line(self, row: T, key: object = None, subject: Any = None) -> ListLine[Any]:
        """Return the row's line, which is about the row unless `subject` is given."""
        return ListLine(lambda: self.draw(self._cells(row)), subject or row, key)

    @property
    def heading(self) -> Text:
        heading = stacked(*map(self.draw, self.titles))
        heading.stylize_before("muted")
        return heading


def grid(
    rows: Sequence[T],
    name: Callable[[T], Text | str],
    columns: Sequence[str],
    chosen: int,
    change: Callable[[T, int], Text],
    width: int,
) -> Tabulated[T]:
    """Return a table of slices' changes, with as many columns around the chosen one as fit."""

    def cells(row: T) -> Cells:
        changes = {place: change(row, place) for place in range(len(columns))}
        changes[chosen].stylize("underline")
        return {"slice": name(row), **changes}

    upper: dict[Any, Text] = {}
    lower: dict[Any, Text | str] = {"slice": f"slice ‹{chosen + 1}/{len(columns)}›"}
    for place, title in enumerate(columns):
        is_long = len(title) > UNBROKEN
        head, mark, tail = title.rpartition("_") if is_long else ("", "", title)
        style = "key" if place == chosen else ""
        upper[place] = flat(one_line(head + mark, GRID_TITLE), style)
        lower[place] = flat(one_line(tail, GRID_TITLE), style)
    titles: list[Cells] = [upper, lower] if any(upper.values()) else [lower]
    furthest = sorted(upper, key=lambda place: -abs(place - chosen))
    return Tabulated(rows, cells, width, spare=furthest[:-1], least=width // 4, titles=titles)
