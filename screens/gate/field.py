"""The field in which a limit is typed, on the limit's own row."""

from collections.abc import Callable
from typing import ClassVar

from rich.text import Text
from textual.widgets import Input

from requal_tui.config import Edits
from requal_tui.errors import BadInputError
from requal_tui.planning.limits import GatePrompt

from ..theme import plain


class LimitField(Input):
    BINDINGS: ClassVar = [
        ("enter", "submit", "Save"),
        ("tab", "scope", "This slice or all"),
        ("escape", "cancel", "Cancel"),
    ]

    question: GatePrompt | None = None
    echo = Text()
    """How the typed text was read, or what is wrong with it."""

    def __init__(self, changed: Callable[[Edits], None]) -> None:
        """`changed` is called at each change, with the edits once they are saved and else none."""
        super().__init__(max_length=24, disabled=True)
        self.cursor_blink = False
        self.edits: Edits = {}
        self._changed = changed

    def ask(self, question: GatePrompt) -> None:
        self.question, self._for_all, self.disabled = question, False, False
        self.value = question.typed
        self.screen.set_focus(self)
        self.select_all()
        self.on_input_changed()

    def close(self) -> None:
        self.question, self.edits, self.disabled = None, {}, True

    def on_input_changed(self) -> None:
        if not self.question:
            return
        scope = "every slice with no limit of its own" if self._for_all else "this slice only"
        try:
            self.edits, echo = self.question.read(self.value, self._for_all)
            if self.question.inherited:
                echo += f", for {scope}. Tab changes that"
            self.echo = plain(f"{echo}.")
        except BadInputError as error:
            self.edits, self.echo = {}, plain(f"✗ {error}", "bad")
        self._changed({})

    def on_input_blurred(self) -> None:
        if self.app.app_focus and not self.has_focus:
            self.action_cancel()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "scope" or bool(self.question and self.question.inherited)

    def action_scope(self) -> None:
        self._for_all = not self._for_all
        self.on_input_changed()

    async def action_submit(self) -> None:
        if edits := self.edits:
            self.close()
            self._changed(edits)

    def action_cancel(self) -> None:
        if self.question:
            self.close()
            self._changed({})
