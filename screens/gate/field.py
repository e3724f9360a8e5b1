"""The field in which a limit is typed."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.message import Message
from textual.widgets import Input, Label

from requal_tui.comparison.results import Slice
from requal_tui.config.gate_file import ANY, COST_CAP, Edits
from requal_tui.errors import BadInputError
from requal_tui.gate.criterion import Offer
from requal_tui.gate.units import LimitUnit
from requal_tui.planning import limits
from requal_tui.text import fold, one_line
from requal_tui.typed_numbers import read_amount, read_count, write_number

from ..theme import plain
from .rows import Line


@dataclass(frozen=True, slots=True)
class Question:
    label: str
    typed: str
    unit: str
    edits: Callable[[str, bool], Edits]
    """From what is typed, and whether it is meant for every slice. It may refuse the text."""
    inherited: bool = False
    echo: Callable[[str], str] | None = None
    """Says how the typed text was read: "5 points"."""

    @classmethod
    def of_line(cls, line: Line, editor: limits.Editor) -> Question:
        """For a criterion's limit, the cost cap or the number of looks."""
        criterion = line.criterion
        if line.setting == COST_CAP:
            return cls(
                line.name,
                write_number(editor.gate.cost_cap) if editor.gate.cost_cap else "",
                "a request; blank: default",
                lambda typed, _: {COST_CAP: read_amount(typed) if typed.strip() else None},
            )
        if criterion is None:
            return cls(
                line.name,
                str(editor.gate.looks),
                f"a number, or {ANY}",
                lambda typed, _: {
                    limits.LOOKS: ANY
                    if fold(typed) == ANY
                    else read_count(typed, limits.MOST_LOOKS)
                },
            )
        return cls._of_limit(
            line.name,
            criterion.kind.unit,
            criterion.limit,
            lambda limit, for_all: editor.limit(criterion, limit, for_all=for_all),
            inherited=criterion.default_keys is not None,
        )

    @classmethod
    def of_offer(cls, scope: Slice, offer: Offer) -> Question:
        label = f"{scope.name} {offer.label}"
        return cls._of_limit(label, offer.kind.unit, offer.limit, lambda new, _: {offer.keys: new})

    @classmethod
    def _of_limit(
        cls,
        label: str,
        unit: LimitUnit,
        limit: float,
        edits: Callable[[float, bool], Edits],
        *,
        inherited: bool = False,
    ) -> Question:
        return cls(
            label,
            unit.write(limit),
            unit.name,
            lambda typed, for_all: edits(unit.read(typed), for_all),
            inherited,
            lambda typed: unit.echo(unit.read(typed)),
        )


class LimitField(Vertical):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "save", "Save", priority=True),
        Binding("tab", "scope", "This slice or all", priority=True),
        Binding("escape", "cancel", "Cancel"),
    ]

    @dataclass
    class Typed(Message):
        edits: Edits

    @dataclass
    class Closed(Message):
        edits: Edits
        """Empty if it was cancelled."""

    def __init__(self) -> None:
        super().__init__()
        self.question: Question | None = None
        self._for_all = False
        self._input = Input(compact=True, max_length=24, disabled=True)

    def compose(self) -> ComposeResult:
        with Horizontal():
            yield Label(id="asked")
            yield self._input
            yield Label(id="unit")
            yield Label(id="wrong")
        yield Label(id="scope")

    def ask(self, question: Question) -> None:
        self.question, self._for_all = question, False
        self.display, self._input.disabled = True, False
        self.query_one("#asked", Label).update(plain(one_line(question.label)))
        self._input.value = question.typed
        self.screen.set_focus(self._input)
        self._input.select_all()
        self._preview()

    def close(self) -> None:
        self.question, self.display, self._input.disabled = None, False, True

    def on_input_changed(self) -> None:
        self._preview()

    def on_input_blurred(self) -> None:
        if self.app.app_focus and not self._input.has_focus:
            self.action_cancel()

    def _edits(self) -> Edits | None:
        if self.question is None:
            return None
        unit, wrong = self.query_one("#unit", Label), self.query_one("#wrong", Label)
        unit.update(self.question.unit)
        try:
            edits = self.question.edits(self._input.value, self._for_all)
        except BadInputError as error:
            wrong.update(plain(f"✗ {error}"))
            return None
        wrong.update("")
        if self.question.echo:
            unit.update(f"= {self.question.echo(self._input.value)}")
        return edits

    def _preview(self) -> None:
        if self.question is None:
            return
        scope = self.query_one("#scope", Label)
        scope.display = self.question.inherited
        scope.update(
            "For every slice without a limit of its own. Tab: this slice only."
            if self._for_all
            else "For this slice only. Tab: every slice without a limit of its own."
        )
        if (edits := self._edits()) is not None:
            self.post_message(self.Typed(edits))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "scope" or (self.question is not None and self.question.inherited)

    def action_scope(self) -> None:
        self._for_all = not self._for_all
        self._preview()

    def action_save(self) -> None:
        if (edits := self._edits()) is not None:
            self.close()
            self.post_message(self.Closed(edits))

    def action_cancel(self) -> None:
        if self.question:
            self.close()
            self.post_message(self.Closed({}))
