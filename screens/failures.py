"""Screen 4: from each requirement to its kinds of failure, and on to the failing outputs."""

from typing import ClassVar

from rich.text import Text
from textual import events, on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Static

from requal_tui import text
from requal_tui.triage.changed_fields import ChangedField, ChangedFields, changed_fields
from requal_tui.triage.filters import filtered
from requal_tui.triage.groups import FailureGroup
from requal_tui.triage.lists import Listing, Order, listing_of
from requal_tui.triage.notes import Subject
from requal_tui.triage.overview import Overview, RequirementFailures, overview_of
from requal_tui.triage.sheet import Cell, Sheet, sheet_of

from .failures_tree import FailureTree, MoreKinds, Node, nodes_of
from .items import FILTER_HELP, ItemScreen
from .jobs import cancel_job, progress, run_job
from .looks import plain, tone
from .virtual_list import VirtualList

INSIDE = "-inside"
"""The screen's class while a group's items have the keys."""


class FailuresScreen(ItemScreen):
    CSS_PATH = "items.tcss"
    AUTO_FOCUS = "#tree"
    HELP = (
        """
## Kinds of failure

Each requirement's failures are grouped by a signature, such as the schema rule that was broken or
the shape of the wrong value. **old** and **new** count the items that each run fails in that way,
and the biggest increase comes first. One output can break several requirements. Enter lists a
group's items, and a tag goes on the group until then.

Where a run records only pass or fail, the groups describe what the failed outputs look like. That
points to a cause without proving it. The counts are no test: the verdict rests on Slices and Gate.
Items that are held out, or that only one of two paired runs has a result for, are not counted.

At the end come the JSON fields whose values differ most often between the runs, right or wrong.
"""
        + FILTER_HELP
    )
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("w", "whole", "Slice/all", tooltip="Switch between the slice and the whole set"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self._tree = FailureTree()
        self._cause, self._heading = Static(id="cause"), Static(id="heading")
        self._about = Static(id="about")
        self._overview, self._fields = Overview(()), ChangedFields()
        self._opened: set[str] = set()
        self._listed: Node | None = None

    def compose_lead(self) -> ComposeResult:
        yield self._cause

    def compose_side(self) -> ComposeResult:
        yield from (self._heading, self._tree, self._about, self.item_list)

    def session_changed(self) -> None:
        super().session_changed()
        self._tree.notebook = self.notebook
        self._describe()

    def clear(self) -> None:
        for job in ("fields", "group"):
            cancel_job(self, job)
        self.remove_class(INSIDE)
        self._overview, self._fields, self._listed = Overview(()), ChangedFields(), None
        self._opened.clear()
        self._show_tree()

    def load(self) -> None:
        get_sheet, terms, notebook = self.sheet_loader(with_metric=False), self.terms, self.notebook

        def work() -> tuple[Sheet, Listing, Overview]:
            sheet = get_sheet()
            items = filtered(sheet, sheet.items_in(Cell.ALL), terms, notebook, progress=progress)
            overview = overview_of(sheet.comparison, items, sheet.requirement, progress=progress)
            return sheet, Listing(sheet, items, Order.DROP), overview

        cancel_job(self, "fields")
        run_job(self, "list", work, self._show, failed=self.load_failed, label="Grouping")

    def _show(self, found: tuple[Sheet, Listing, Overview]) -> None:
        sheet, among, overview = found
        same = overview == self._overview
        self.sheet, self._overview, self._fields, self._listed = (
            sheet,
            overview,
            ChangedFields(),
            None,
        )
        self._show_tree(self._tree.cursor if same else 1)

        def work() -> ChangedFields:
            return changed_fields(
                sheet.comparison, among.items, sheet.requirement, progress=progress
            )

        def add(fields: ChangedFields) -> None:
            self._fields = fields
            self._show_tree(self._tree.cursor)

        run_job(self, "fields", work, add)

    def _show_tree(self, cursor: int = 0) -> None:
        tree, requirements = self._tree, self._overview.requirements
        tree.largest = max((max(each.old, each.new) for each in requirements), default=0)
        tree.show_rows(list(nodes_of(self._overview, self._fields, self._opened)), cursor)
        if not tree.count:
            cancel_job(self, "group")
            self.remove_class(INSIDE)
            self.show_listing(None)
        self.call_after_refresh(self._describe)

    def on_resize(self) -> None:
        self.call_after_refresh(self._describe)

    def _describe(self) -> None:
        self._cause.update(self._main_cause())
        self._heading.update(self._tree.heading() if self._tree.count else "", layout=False)
        self._about.update(plain(self._about_words(self._tree.current)))

    def _main_cause(self) -> Text:
        sheet, main = self.sheet, self._overview.main_cause
        if sheet is None:
            return Text("Reading the failures…", tone(self, "muted"))
        if main:
            return Text.assemble("Main cause  ", plain(str(main), tone(self, "bad")), style="bold")
        if self._overview.requirements:
            return Text("No kind of failure is more common than before.")
        if self.terms:
            return Text("No failure matches the filter.")
        return Text(f"Neither run fails {'a listed' if sheet.held_back else 'an'} item here.")

    def _about_words(self, node: Node | None) -> str:
        match node:
            case FailureGroup():
                lead = f"{node}. " if node is not self._overview.main_cause else ""
                shown_apart = self.has_class(INSIDE) or self.has_class("-wide")
                return (lead if shown_apart else "") + " ".join(self._overview.remarks(node))
            case RequirementFailures(requirement=name):
                rubric = self.session.baseline.rubric
                meanings = {each.name: each.describe() for each in rubric.declared}
                return text.one_line(f"{name}: {meanings.get(name, 'as the runs record it')}", 200)
            case ChangedField():
                return text.one_line(f"{node.path} differs between the runs.", 200)
            case MoreKinds():
                return "Enter shows them."
        return ""

    def list_words(self) -> str:
        return self.position_words("")

    @on(VirtualList.Highlighted, "#tree")
    def _list_items(self) -> None:
        node, comparison = self._tree.current, self.comparison
        if isinstance(node, MoreKinds):
            node = node.failures
        self._describe()
        if node is None or node is self._listed or isinstance(node, ChangedFields):
            return
        self._listed, order = node, self.order or Order.DROP
        name = self.selection.requirement if isinstance(node, ChangedField) else node.requirement
        group = node

        def work() -> Listing:
            items = group.items
            sheet = sheet_of(comparison, requirement=name, items=items)
            return listing_of(sheet, items, order, progress=progress)

        run_job(self, "group", work, self.show_listing, label="Listing")

    @on(VirtualList.Selected, "#tree")
    def _open(self) -> None:
        if isinstance(node := self._tree.current, MoreKinds):
            self._opened.add(node.failures.requirement)
            self._show_tree(self._tree.cursor)
        else:
            self._go_inside(True)

    def _go_inside(self, inside: bool) -> None:
        self.set_class(inside, INSIDE)
        self.focus_list()
        self._describe()

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        if event.widget is self.focused and event.widget in (self._tree, self.item_list):
            self.set_class(event.widget is self.item_list, INSIDE)

    def focus_list(self) -> None:
        (self.item_list if self.has_class(INSIDE) else self._tree).focus()

    def action_step_back(self) -> None:
        if self.focused is self.item_list:
            self._go_inside(False)
        else:
            super().action_step_back()

    def _on_group(self) -> bool:
        return not (self.has_class(INSIDE) or self.has_class("-full"))

    def noted(self) -> Subject | None:
        if not self._on_group():
            return super().noted()
        node = self._tree.current
        return node.subject if isinstance(node, FailureGroup) else None

    def action_copy_item(self) -> None:
        if self._on_group() and isinstance(node := self._tree.current, FailureGroup):
            self.copy(str(node))
        else:
            super().action_copy_item()
