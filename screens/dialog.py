"""The frame of every dialog."""

from typing import ClassVar, TypeVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.screen import ModalScreen
from textual.widgets import Static

from .looks import plain

T = TypeVar("T")


class Dialog(ModalScreen[T | None]):
    """A titled box that scrolls if it must. Esc dismisses it with None.

    A subclass yields its widgets from `compose_body`, and calls `dismiss(value)`. Open it with
    `app.push_screen(dialog, callback)`. The box is `#dialog`, 72 columns wide at most unless a
    stylesheet says otherwise.
    """

    AUTO_FOCUS = "Input, VirtualList, OptionList, SelectionList, Select, Button"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "cancel", "Cancel")]

    def __init__(self, title: str, keys: str = "Enter confirms · Esc cancels") -> None:
        super().__init__(classes="dialog")
        self._heading, self._keys = title, keys

    def compose(self) -> ComposeResult:
        with VerticalScroll(id="dialog", can_focus=False) as box:
            box.border_title, box.border_subtitle = plain(self._heading), plain(self._keys)
            yield from self.compose_body()
            yield Static(id="complaint")

    def compose_body(self) -> ComposeResult:
        raise NotImplementedError

    def complain(self, message: str) -> None:
        """Show what is wrong at the foot of the box; an empty message clears it."""
        complaint = self.query_one("#complaint", Static)
        complaint.update(plain(message))
        complaint.display = bool(message)
        complaint.scroll_visible(animate=False)

    def action_cancel(self) -> None:
        if self.is_active:
            self.dismiss(None)


class Page(Dialog[None]):
    """A dialog that is only for reading: the arrow keys scroll it."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("q,enter", "cancel", show=False)]

    def __init__(self, title: str) -> None:
        super().__init__(title, "↑↓ scroll · Esc closes")

    def on_mount(self) -> None:
        box = self.query_one("#dialog")
        box.can_focus = True
        box.focus()
