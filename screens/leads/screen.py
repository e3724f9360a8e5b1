"""The Leads screen: regressions that the declared slices hide."""

from functools import cache, partial

from rich.text import Text
from textual.reactive import var

from requal_tui import text
from requal_tui.comparison import WHOLE
from requal_tui.report.documents.leads import folded_sentence
from requal_tui.report.wording.sentences import row_sentences
from requal_tui.triage.finder import CAVEAT, Lead, Leads, search

from ..jobs import in_thread, job, progress
from ..session import ItemSet, Selection
from ..theme import flat, stacked
from ..view import ListScreen, Possible, cycled, keys
from ..widgets.lists import Cells


class LeadsScreen(ListScreen[Lead]):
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
    BINDINGS = keys(
        ("enter", "open", "Items", "List the lead's items"),
        ("right", "requirement(1)", "Requirement"),
        ("left", "requirement(-1)"),
    )

    found = var[Leads | None](None, init=False, always_update=True)

    def session_changed(self) -> None:
        self._search = cache(partial(search, self.result.comparison, progress=progress))
        self.found = None
        self.selection_changed()

    @job
    async def selection_changed(self) -> None:
        requirement = self.selection.requirement
        if not self.found or self.found.requirement != requirement:
            self.found = None
            self.say(f"Searching for a drop in {requirement}…")
            self.found = await in_thread(
                self._search, requirement, failed=self.say, label="Searching", hold=False
            )

    def draw(self) -> None:
        if found := self.found:
            summary = flat(f"Hidden slices · {found.requirement}: ", "bold") + flat(found.headline)
            self.summary.text = summary if found.leads else stacked(summary, self._small_print())
            self.tabulate(
                found.leads, _cells, lambda lead: lead.row.slice, spare=["p", "_standing"]
            )

    watch_found = draw

    def _small_print(self, *first: str) -> Text:
        assert self.found
        return Text("\n") + flat(" ".join([*first, self.found.method, *self.found.notes]), "muted")

    def describe(self, row: Lead) -> Text:
        where = "No declared slice shows this drop"
        if row.explained_by:
            where = f"The slice {row.explained_by.name} already shows this drop"
        standing = f"{where} (p = {text.p_value(row.p_value)}). {folded_sentence(row)}"
        return stacked(*map(flat, [*row_sentences(row.row), standing]), self._small_print(CAVEAT))

    def open(self, row: Lead) -> None:
        items = ItemSet(row.row.slice.name, row.items)
        self.shell.drill_down("pairs", Selection(WHOLE, row.row.requirement, items=items))

    def possible(self) -> Possible:
        return {"requirement": self.session.requirements[1:], "open": self.chosen}

    def action_requirement(self, step: int) -> None:
        following = cycled(self.session.requirements, self.selection.requirement, step)
        self.select(Selection(self.selection.slice, following))
        self.selection_changed()


def _cells(lead: Lead) -> Cells:
    return {
        "lead": lead.row.slice.name,
        "n": f"{lead.row.n:,}",
        "change [95% CI]": text.change(lead.row.delta),
        "p": text.p_value(lead.p_value),
        "_standing": flat("known", "muted") if lead.explained_by else flat("hidden", "open"),
    }
