"""The frame of every dialog, and those that ask for one thing or are only read."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, ClassVar, Generic, TypeVar, cast

from rich.cells import cell_len
from rich.console import Group, RenderableType
from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Horizontal, VerticalScroll
from textual.screen import ModalScreen
from textual.widget import Widget
from textual.widgets import Button, Input, Static

from requal_tui.frozen import Frozen
from requal_tui.text import fold, one_line

from .jobs import OrderlyApp, ignore, in_thread, job
from .theme import cell, plain, size_classes
from .widgets.frame import Words
from .widgets.lists import VirtualList

T = TypeVar("T")
TALLEST = 20

Sections = Mapping[str, Sequence[str]]
"""Lines of text, by their heading."""


class Dialog(ModalScreen[T | None]):
    """A titled box that scrolls if it must. Open it with `ask`; Esc closes it with no answer.

    A subclass gives it the widgets of its `body`, and calls `close(answer)`.
    """

    AUTO_FOCUS = "Input, VirtualList, Button"
    BINDINGS: ClassVar = [("escape", "dismiss")]

    def __init__(self, title: str, keys: str, *body: Widget) -> None:
        super().__init__(classes=f"dialog {size_classes(self)}")
        self._complaint = Words(id="complaint")
        self.box = VerticalScroll(*body, self._complaint, id="dialog", can_focus=False)
        self.box.border_title, self.box.border_subtitle = plain(title), plain(keys)

    def compose(self) -> ComposeResult:
        yield self.box

    def ask(self, then: Callable[[T], object] = ignore) -> None:
        """Open the dialog, and give `then` its answer if there is one."""

        def closed(answer: T | None) -> None:
            if answer is not None:
                then(answer)

        self.app.push_screen(self, closed)

    def complain(self, message: str) -> None:
        """Show what is wrong, and drop the keys that were typed unaware of it. "" clears it."""
        self._complaint.text = plain(message)
        if message:
            cast(OrderlyApp, self.app).typed.clear()
            self._complaint.scroll_visible(animate=False)

    def close(self, answer: T | None) -> None:
        """Dismiss the dialog, unless it is already closed or covered."""
        if self.is_active:
            self.dismiss(answer)


class YesOrNo(Dialog[bool]):
    """For a step that cannot be undone. It can appear unexpectedly, so Enter means no."""

    AUTO_FOCUS = "#no"
    BINDINGS: ClassVar = [
        ("y", "dismiss(True)"),
        ("n", "dismiss"),
        ("left,right", "app.focus_next"),
    ]

    def __init__(self, title: str, about: str, yes: str, no: str = "Stay") -> None:
        answers = Horizontal(Button(yes, id="yes"), Button(no, id="no"), id="answers")
        super().__init__(title, "y yes · n or Esc no", Static(plain(about)), answers)

    def on_button_pressed(self, message: Button.Pressed) -> None:
        self.close(message.button.id == "yes" or None)


def unless_lost(lost: Sequence[str], verb: str, then: Callable[[], object], why: str = "") -> None:
    """Call `then`, but ask first if any work would be `lost`."""
    if lost:
        about = f"{why}\nYou would lose {' and '.join(lost)}.".strip()
        YesOrNo(f"{verb} and lose your work?", about, verb).ask(lambda _: then())
    else:
        then()


class Page(Dialog[None]):
    """A dialog that is only for reading: the arrow keys scroll it."""

    AUTO_FOCUS = "#dialog"
    BINDINGS: ClassVar = [("q,enter,question_mark", "dismiss")]

    def __init__(self, title: str, *parts: RenderableType) -> None:
        super().__init__(title, "↑↓ scroll · Esc closes", Static(Group(*parts)))
        self.box.can_focus = True


def headed(sections: Sections) -> list[Text]:
    """Return the lines of each section that has any, under a blank line and its title."""
    drawn = []
    for title, lines in sections.items():
        if any(lines):
            drawn += [plain(f"\n{title}", "key"), *map(plain, lines)]
    return drawn


def tell(sections: Sections) -> Page:
    """Return the page that has in full what a screen says in short."""
    return Page("About these results", *headed(sections))


class Choice(Frozen, Generic[T]):
    label: str
    value: T
    aside: str = ""
    """Shown at the right, and not searched."""


class Picker(Dialog[T]):
    """A list that narrows to the choices that hold every word typed."""

    KEYS = "↑↓ move · Enter chooses · Esc closes"
    BINDINGS: ClassVar = [
        ("up", "move(-1)"),
        ("down", "move(1)"),
    ]

    def __init__(
        self, title: str, choices: Iterable[Choice[T]], hint: str = "Type to search"
    ) -> None:
        self.choices = [*choices]
        self._entry = Input(placeholder=hint, select_on_focus=False)
        self._list = VirtualList(self._line)
        self._list.can_focus = False
        super().__init__(title, self.KEYS, self._entry, self._list)
        self.box.styles.height = min(len(self.choices) + 5, TALLEST)

    def offered(self, query: str) -> list[Choice[T]]:
        """Return the matches: whole words first, then the starts of words."""
        words = fold(query).split()

        def rank(choice: Choice[T]) -> tuple[int, int]:
            spaced = f" {fold(choice.label)} "
            return -sum(f" {w} " in spaced for w in words), -sum(f" {w}" in spaced for w in words)

        found = (each for each in self.choices if all(w in fold(each.label) for w in words))
        return sorted(found, key=rank)

    def on_input_changed(self) -> None:
        self._list.show_rows(self.offered(self._entry.value))
        self.box.border_subtitle = self.KEYS if self._list.rows else "Nothing matches · Esc closes"
        self._entry.set_class(not self._list.rows, "-unmatched")

    def _line(self, choice: Choice[T], width: int) -> Text:
        spare = max(width // 3, width - cell_len(choice.label[:width]) - 4)
        room = min(cell_len(one_line(choice.aside, width)), spare)
        return cell(choice.label, width - room - 2) + " " + cell(choice.aside, room, "muted")

    def action_move(self, rows: int) -> None:
        self._list.action_move(rows)

    def on_input_submitted(self) -> None:
        if choice := self._list.current:
            self.close(choice.value)

    on_mount = on_input_changed


class Prompt(Dialog[Any]):
    """Asks for a line, and answers with what `read` makes of it in a thread.

    It stays open if that fails, and shows why. The header shows any `label` meanwhile.
    """

    def __init__(
        self,
        title: str,
        about: str,
        value: str = "",
        read: Callable[[str], object] = str,
        label: str = "",
    ) -> None:
        entry = Input(one_line(value))
        super().__init__(title, "Enter confirms · Esc cancels", Static(plain(about)), entry)
        self._read, self._label = read, label

    @job
    async def on_input_submitted(self, message: Input.Submitted) -> None:
        typed = message.value.strip()
        self.close(await in_thread(self._read, typed, failed=self.complain, label=self._label))
