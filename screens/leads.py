"""The Leads screen: regressions that the declared slices hide."""

from typing import ClassVar

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.widgets import Static

from requal_tui import text
from requal_tui.compare.results import WHOLE
from requal_tui.report.leads import folded_sentence
from requal_tui.report.plot import Scale, interval_plot, plot_heading
from requal_tui.report.sentences import row_sentences
from requal_tui.triage.finder import CAVEAT, Lead, Leads, search

from .base import View
from .jobs import progress, run_job
from .looks import cell, plain, tone
from .session import ItemSet, Selection
from .virtual_list import VirtualList

FIGURES = (("n", 8), ("old", 6), ("new", 6), ("change [95% CI]", 23), ("", 9))
NARROWEST_NAME, WIDEST_NAME, WIDEST_PLOT = 36, 52, 41


class LeadsScreen(View):
    HELP = """\
The finder tries every value of the items' fields, every pair of values and bands of input length,
wherever 30 or more items (or clusters) share them. It uses nothing that a model's answer decides,
and no held-out item.

Among hundreds of slices some will look bad by luck. So the finder reverses the changed items at
random 999 times, to learn how bad the *worst* slice looks when the models are equal. A **lead**
beats that: equal models give any lead about one time in twenty at most. **p** is that chance.

A lead is **hidden** when no declared slice shows its drop, and **known** when one does. Slices that
fell only because they overlap a lead are folded into it.

A lead was picked for being the worst, so **its change is overstated**. It never changes a verdict.
Read its items; to gate on it, declare it as a slice and test it on new items.
"""
    CSS_PATH = "leads.tcss"
    NEEDS_RESULT = True
    TAB = "slices"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "open", "Items", tooltip="List the lead's items", priority=True),
        Binding("r", "next_requirement", "Requirement", tooltip="Search the next requirement"),
        Binding("y", "copy", "Copy", tooltip="Copy the lead's score"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self._found: Leads | None = None
        self._searches: dict[str, Leads] = {}
        self._searched: object = None
        self._scale = Scale.of([])
        self._list = VirtualList(self._line)

    def compose_body(self) -> ComposeResult:
        yield Static(id="summary")
        yield Static(id="heading")
        yield self._list
        with VerticalScroll(id="foot"):
            yield Static(id="detail")
            yield Static(id="notes")

    def session_changed(self) -> None:
        result, requirement = self.session.result, self.selection.requirement
        assert result is not None
        if result is not self._searched:
            self._searched, self._searches = result, {}
        known = self._searches.get(requirement)
        if known is None:
            self._clear(f"Searching for a drop in {requirement}…")
        run_job(
            self,
            "search",
            lambda: known or search(result.comparison, requirement, progress=progress),
            self._show,
            failed=self._clear,
            label=None if known else "Searching",
        )

    def _clear(self, message: str) -> None:
        self._found = None
        self._list.show_rows([])
        self.query_one("#summary", Static).update(plain(message[:1].upper() + message[1:]))
        for part in ("#heading", "#detail", "#notes"):
            self.query_one(part, Static).update("")
        self.refresh_bindings()

    def _show(self, found: Leads) -> None:
        cursor = self._list.cursor if found is self._found else 0
        self._found = self._searches[found.requirement] = found
        self._scale = Scale.of(lead.row.delta for lead in found.leads)
        summary = Text.assemble(plain(f"{found.requirement}: ", "bold"), plain(found.headline))
        self.query_one("#summary", Static).update(summary)
        notes = [*([CAVEAT] if found.leads else []), found.method, *found.notes]
        self.query_one("#notes", Static).update(plain("\n".join(map(text.one_line, notes))))
        self.query_one("#detail", Static).update("")
        self._list.show_rows(found.leads, cursor)
        self.on_resize()
        self.refresh_bindings()

    def on_resize(self) -> None:
        self.call_after_refresh(self._draw_heading)

    def _draw_heading(self) -> None:
        width = self._list.row_width
        heading = self._laid_out("lead", [title for title, _ in FIGURES], width)
        if plot := self._plot_width(width):
            heading.append("  " + plot_heading(self._scale, plot))
        self.query_one("#heading", Static).update(heading if self._list.count else "")

    @staticmethod
    def _shown_figures(width: int) -> list[int]:
        """A narrow terminal keeps n, and the change with its interval."""
        for kept in ([0, 1, 2, 3, 4], [0, 3, 4]):
            if width >= NARROWEST_NAME + sum(FIGURES[i][1] for i in kept):
                return kept
        return [0, 3]

    def _plot_width(self, width: int) -> int:
        room = width - WIDEST_NAME - sum(size for _, size in FIGURES) - 3
        return min(room, WIDEST_PLOT) if room >= 11 else 0

    def _laid_out(self, name: str, figures: list[str], width: int) -> Text:
        shown = [cell(figures[i], FIGURES[i][1], right=True) for i in self._shown_figures(width)]
        room = width - sum(part.cell_len for part in shown) - 1
        return Text.assemble(cell(name, min(room, WIDEST_NAME)), *shown)

    def _line(self, lead: Lead, width: int) -> Text:
        row, delta = lead.row, lead.row.delta
        assert delta and row.incumbent and row.candidate
        figures = [
            f"{row.n:,}",
            text.points(row.incumbent.rate),
            text.points(row.candidate.rate),
            text.change(delta.value, delta.low, delta.high),
            "known" if lead.explained_by else "hidden",
        ]
        line = self._laid_out(row.slice.name, figures, width)
        if plot := self._plot_width(width):
            line.append("  " + interval_plot(delta, self._scale, plot))
        line.stylize(tone(self, "muted" if lead.explained_by else "open"))
        return line

    @on(VirtualList.Highlighted)
    def _describe(self) -> None:
        if (lead := self._list.current) is None:
            return
        where = "No declared slice shows this drop"
        if lead.explained_by:
            where = f"The slice {lead.explained_by.name} already shows this drop"
        standing = f"{where} (p = {text.p_value(lead.p_value)}). {folded_sentence(lead)}"
        lines = map(text.one_line, [*row_sentences(lead.row), standing])
        self.query_one("#detail", Static).update(plain("\n".join(lines)))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if action in ("open", "copy"):
            return not self.sealed and self._list.count > 0
        if action == "next_requirement":
            return not self.sealed and len(self.session.baseline.rubric.names) > 1
        return super().check_action(action, parameters)

    @on(VirtualList.Selected)
    def action_open(self) -> None:
        if lead := self._list.current:
            items = ItemSet(lead.row.slice.name, lead.items)
            self.drill_down("pairs", Selection(WHOLE, lead.row.requirement, items=items))

    def action_next_requirement(self) -> None:
        names = self.session.baseline.rubric.names
        following = names[(names.index(self.selection.requirement) + 1) % len(names)]
        self.select(Selection(self.selection.slice, following))
        self.session_changed()

    def action_copy(self) -> None:
        if lead := self._list.current:
            self.copy(f"{row_sentences(lead.row)[0]} {CAVEAT}")
