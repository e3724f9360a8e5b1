"""The question that makes a gate, with its trade-off."""

from __future__ import annotations

from collections.abc import Sequence

from textual.app import ComposeResult
from textual.widgets import Static

from requal_tui import text
from requal_tui.errors import BadInputError
from requal_tui.plan.forecast.proposals import FIT, QUESTION, Answer, Tolerance, read_tolerance
from requal_tui.report.wording.forecast import TRADE_OFF, chance_bar

from ..dialogs.picker import Choice, Picker


class ToleranceDialog(Picker[Tolerance | None]):
    """Dismissed with the answer, or with None to keep the limits as they are."""

    def __init__(self, answers: Sequence[Answer]) -> None:
        self._answers = [Choice(a.label, a.tolerance, chance_bar(a.chance)) for a in answers]
        super().__init__(QUESTION, hint="Choose below, or type the points")
        self.add_class("tolerance")

    def compose_body(self) -> ComposeResult:
        yield Static(TRADE_OFF, id="lead")
        yield self._entry
        yield Static("an equal model passes", id="scale")
        yield self._list

    def offered(self, query: str) -> Sequence[Choice[Tolerance | None]]:
        self.complain("")
        if not query.strip():
            return self._answers
        word = query.strip().lower()
        if word.isalpha() and (named := [c for c in self._answers if c.label.startswith(word)]):
            return named
        try:
            tolerance = read_tolerance(query)
        except BadInputError as error:
            self.complain(str(error))
            return []
        known = [choice for choice in self._answers if choice.value == tolerance]
        return known or [
            Choice(FIT if tolerance == FIT else text.exact_points(tolerance), tolerance)
        ]
