"""The Gate screen's dialogs: a signature, and something to read."""

from __future__ import annotations

import getpass
import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import ClassVar, TypeVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, VerticalScroll
from textual.widgets import Button, Input, Label, Static

from requal_tui.text import counted, one_line

from ..dialogs.dialog import Dialog
from ..jobs import run_job
from ..theme import plain

T = TypeVar("T")
MOST_LISTED = 200


def usual_signer(folder: Path) -> str:
    """Git's user name, else the login name, else nothing."""
    try:
        command = ["git", "config", "user.name"]
        name = subprocess.run(command, cwd=folder, capture_output=True, timeout=2).stdout
    except (OSError, subprocess.TimeoutExpired):
        name = b""
    try:
        return one_line(name.decode(errors="replace").strip()) or getpass.getuser()
    except (OSError, KeyError):
        return ""


class _Reading(Dialog[T]):
    """Sentences and a list of points, which scroll while the focus stays on a field."""

    AUTO_FOCUS = "Input, Button"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,pageup", "read(-1)", "Scroll up", show=False, priority=True),
        Binding("down,pagedown", "read(1)", "Scroll down", show=False, priority=True),
    ]

    def __init__(
        self,
        title: str,
        verb: str,
        lead: str,
        points: Sequence[str],
        mark: str,
        keys: str = "",
        loud: int | None = None,
    ) -> None:
        """Only the first `loud` points are marked; the rest wait to be asked for."""
        super().__init__(title, keys or f"Enter {verb.lower()}s · Esc cancels")
        self.add_class("gate-dialog")
        self._verb, self._lead, self._mark, self._loud = verb, lead, mark, loud
        self._points = [one_line(point) for point in points[:MOST_LISTED]]
        if len(points) > MOST_LISTED:
            self._points.append(f"and {len(points) - MOST_LISTED:,} more")

    def compose_body(self) -> ComposeResult:
        with VerticalScroll(id="reading", can_focus=False):
            yield Static(plain(self._lead), id="lead")
            for place, point in enumerate(self._points):
                quiet = self._loud is not None and place >= self._loud
                with Horizontal(classes="point -quiet" if quiet else "point"):
                    yield Label("·" if quiet else self._mark, classes="mark", markup=False)
                    yield Static(plain(point))
            if self._loud is not None and (more := len(self._points) - self._loud) > 0:
                link = f"[@click=screen.read(0)]{counted(more, 'more warning')}[/]"
                yield Static(f"Press ↓ to read {link}.", id="more")

    def on_resize(self) -> None:
        # The fields and the button stay in view, however much there is to read.
        frame = 2 if self.size.height < 20 or self.size.width < 70 else 4
        kept = frame + 3 + len(self.query(Input))
        self.query_one("#reading").styles.max_height = max(2, self.size.height - kept)

    def action_read(self, direction: int) -> None:
        self.add_class("-unfolded")
        self.query_one("#reading").scroll_relative(y=2 * direction, animate=False)


class Confirm(_Reading[bool]):
    def compose_body(self) -> ComposeResult:
        yield from super().compose_body()
        yield Button(self._verb, variant="primary", compact=True)

    def on_button_pressed(self) -> None:
        if self.is_active:
            self.dismiss(True)


class Sign(_Reading[T]):
    """Runs `act(signer, reason)`, and stays open with its complaint if that is refused."""

    def __init__(
        self,
        title: str,
        verb: str,
        lead: str,
        points: Sequence[str] = (),
        *,
        signer: str,
        act: Callable[[str, str], T],
        mark: str = "·",
        loud: int | None = None,
        needs_reason: bool = True,
    ) -> None:
        super().__init__(title, verb, lead, points, mark, loud=loud)
        self._signer, self._act, self._needs_reason = signer, act, needs_reason
        self._signing = False

    def compose_body(self) -> ComposeResult:
        yield from super().compose_body()
        fields = {"reason": ""} if self._needs_reason else {}
        for name, value in {**fields, "signer": self._signer}.items():
            with Horizontal(classes="field"):
                yield Label(name.capitalize())
                yield Input(value, id=name, compact=True)
        yield Button(self._verb, variant="primary", compact=True)

    @on(Input.Submitted)
    @on(Button.Pressed)
    def _sign(self) -> None:
        fields = {field.id: field for field in self.query(Input)}
        if blank := next((f for f in fields.values() if not f.value.strip()), None):
            self.complain(f"The ledger needs a {blank.id}.")
            blank.focus()
        elif not self._signing:
            self._signing = True
            self.query_one(Button).label = "Signing…"
            signer = fields["signer"].value
            reason = fields["reason"].value if self._needs_reason else ""
            run_job(
                self,
                "sign",
                lambda: self._act(signer, reason),
                self.dismiss,
                failed=self._refused,
            )

    def _refused(self, message: str) -> None:
        self._signing = False
        self.query_one(Button).label = self._verb
        self.complain(message)

    def action_cancel(self) -> None:
        # An entry that is being written cannot be called back.
        if not self._signing:
            super().action_cancel()
