"""Moving through the items of the selection: the cells, the filter, the tree and the outputs."""

from collections.abc import Sequence

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.reactive import var
from textual.widgets import Input, Static

from requal_tui import text
from requal_tui.behaviour.results import Behaviour, Change
from requal_tui.errors import BadInputError
from requal_tui.report.wording.behaviour import change_sentence, change_value, coverage_sentence
from requal_tui.report.wording.sentences import measure_label
from requal_tui.triage.items.filters import Term, parse_query
from requal_tui.triage.items.sheet import Sheet, SheetCell
from requal_tui.triage.items.tree import Branch, BranchKind, Findings, findings_of, tree_of
from requal_tui.triage.items.values import own_values

from ..jobs import Later, cancel_job, in_thread, job, progress
from ..theme import NARROW, cell, flat, plain
from ..view import ListScreen, cycled
from ..widgets.frame import Words
from .item_view import Caption, ItemView, Wanted
from .tree import Rows, TreeRow, Values, cells_of, evidence_words, name_of, strip, two_by_two

FIRST_FEW, ALL = 3, 10**12
"""How many of a branch's items are listed."""
WIDE = 110
EXAMPLES = 'words  /regex/  field:value  fails:NAME  tag:"bad label"  -not'


class Browser(ListScreen[TreeRow]):
    is_full = var(False, init=False, toggle_class="-full")
    is_filtering = var(False, toggle_class="-filtering")
    findings: Findings | None = None
    _furthered: Findings | None = None
    _terms: tuple[Term, ...] = ()
    _wanted_cell: SheetCell | None = None
    """The cell that the user chose. None stands for the one with the bad news."""
    _cell = SheetCell.ALL
    """The cell that the tree lists."""
    _tree: Sequence[Branch] = ()
    _start: TreeRow | None = None
    """Where the cursor was put. Unless it is moved, it goes on to the main cause."""

    def compose_body(self) -> ComposeResult:
        self._opened: dict[object, int] = {}
        self._values: Values = Later(self, lambda block: own_values(*block), self.list.refresh)
        self.item_view, self._bad_filter = ItemView(), Words(id="bad-filter")
        self._strip, self._square = Words(id="strip"), Words(id="square")
        self._entry = Input(placeholder=EXAMPLES, select_on_focus=False)
        side = Vertical(self._square, self.heading, self.list, self.detail, id="side")
        yield from (self.summary, self._strip, Vertical(side, self.item_view, id="panes"))
        yield from (self._bad_filter, Horizontal(Static("/"), self._entry, id="filter"))

    # Loading

    def session_changed(self) -> None:
        self.notebook = self.shell.notebook
        self._read_notes()
        self.set_class(not self.session.is_scored, "-unscored")
        self._tree, self._wanted_cell, self.is_full = (), None, False
        self._show_rows(None)
        self.clear_filter()

    selection_changed = session_changed

    @job
    async def _read_notes(self) -> None:
        await in_thread(self.notebook.read, hold=False)
        self.show_tags()

    def _find_anew(self) -> None:
        cancel_job(self.shell.work_ahead)
        cancel_job(self._find_causes)
        self._start, self._furthered, self.findings = self.chosen, None, None
        self._grow()

    @job
    async def _grow(self) -> None:
        known, chosen, terms, which = self.findings, self.selection, self._terms, self._wanted_cell
        picked = chosen.items.items if chosen.items else chosen.slice
        asked = self.result, picked, chosen.requirement, chosen.metric, terms, self.notebook

        def grow() -> tuple[Findings, list[Branch]]:
            findings = known or findings_of(*asked, progress)
            return findings, tree_of(findings, which or findings.first_cell)

        label = "Listing" if terms else ""
        self.findings, self._tree = await in_thread(
            grow, failed=self._complain, label=label, hold=not terms
        )
        self._cell, at = which or self.findings.first_cell, self.chosen
        is_unmoved = at == self._start and not self.is_full
        if is_unmoved or (at and self._rows().place_of(at) is None):
            first = next(iter(self._tree[0].children), self._tree[0])
            self._opened = {first.key: ALL if first.kind is BranchKind.EVERY else FIRST_FEW}
            self._show_rows(TreeRow(first, 0))
            self._start = self.chosen
        else:
            self._show_rows(at)

    def on_item_view_shown(self) -> None:
        """Start on the next stage of causes, now that it cannot hold up the first output."""
        if self.findings and not (self.findings.is_complete or self.findings is self._furthered):
            self._furthered = self.findings
            self._find_causes(self.findings)

    @job
    async def _find_causes(self, known: Findings) -> None:
        self.findings = await in_thread(
            known.further, progress, label="Finding the causes", hold=False
        )
        self._grow()

    # Drawing

    def _rows(self) -> Rows:
        side = self.width if self.width < NARROW else min(self.width * 37 // 100, 52)
        return Rows(self._tree, self._opened, self._cell, self.notebook, self._values, side - 3)

    def draw(self) -> None:
        self._show_rows(self.chosen)

    def _show_rows(self, at: TreeRow | None) -> None:
        rows = self._rows()
        self.list.show_rows(rows, (at and rows.place_of(at)) or 0)
        self.heading.text = flat("failing: old→new" if rows.causes else " ", "muted")
        sheet = self._tree[0].listing.sheet if self._tree else None
        self.summary.text = self._scope(sheet)
        self._strip.text = self._square.text = Text()
        if sheet and sheet.table and self.width >= WIDE:
            self._square.text = two_by_two(sheet, self._cell)
        elif sheet and cells_of(sheet)[1:]:
            self._strip.text = strip(sheet, self._cell, self.width)

    def _scope(self, sheet: Sheet | None) -> Text:
        session, chosen, width = self.session, self.selection, self.width - 2
        is_narrowed = chosen.items or chosen.metric or chosen.slice.parts
        if session.outline and not (session.is_scored or is_narrowed):
            return flat(session.outline.headline, "bold")
        name = chosen.slice.name if chosen.slice.parts else "whole set"
        parts = [
            chosen.items.label if chosen.items else name,
            measure_label(chosen.metric) if chosen.metric else chosen.requirement,
        ]
        aside = ""
        if sheet and width > 50:
            held = f"{sheet.held_back:,} held back" if sheet.held_back else ""
            aside = " · ".join(filter(None, [held, evidence_words(sheet)]))
        title = cell(" › ".join(filter(None, parts)), width - len(aside), "bold")
        return title + flat(aside, "muted")

    def describe(self, row: TreeRow) -> Text:
        branch, behaviour = row.branch, self.result.behaviour
        about = branch.about
        if branch.change and behaviour:
            about = _change_words(behaviour, branch.change)
            if self.selection.slice.parts and not branch.change.group:
                about = f"In the whole set: {about}"
        elif behaviour and not (about or self.session.is_scored):
            about = coverage_sentence(behaviour)
        return flat(about[:2_000])

    def on_virtual_list_moved(self) -> None:
        row = self.chosen
        if not (row and row.entry):
            self.item_view.wanted = None
            return
        branch, sheet = row.branch, row.branch.listing.sheet
        place = f"{(row.index or 0) + 1:,} of {len(branch.listing):,}"
        if branch.is_of_cell and self._cell in sheet.table:
            place = f"{name_of(sheet, self._cell)}: {place}"
        tag = self.notebook.tag_on(row.entry.subject)
        marks = "trait" if branch.change else "fault"
        caption = Caption(self.session.models, tag, place, marks, sheet.has_own_ids)
        self.item_view.wanted = Wanted(branch, row.entry.item, caption)

    def show_tags(self) -> None:
        self.list.move_to(self.list.cursor)

    # Moving

    def action_choose(self, which: str) -> None:
        self._wanted_cell, self._start = SheetCell(which), self.chosen
        self._grow()

    def action_cell(self, step: int) -> None:
        assert self.findings
        cells = cells_of(self.findings.sheet)
        self.action_choose(cycled(cells, self._wanted_cell or self._cell, step))

    def open(self, row: TreeRow) -> None:
        if row.is_item:
            self.is_full = not self.is_full
            return
        is_open = self._rows().is_open(row.branch) and not row.is_more
        self._opened[row.branch.key] = 0 if is_open else ALL
        self._show_rows(row)

    def action_step(self, items: int) -> None:
        if row := self.chosen:
            branch = next(iter(row.branch.children), row.branch)
            self._opened |= {branch.key: ALL, row.branch.key: ALL}
            self._show_rows(TreeRow(branch, max((row.index or 0) + items, 0)))

    def watch_is_full(self) -> None:
        (self.item_view if self.is_full else self.list).focus()

    def action_step_back(self) -> None:
        if self.is_full:
            self.is_full = False
        else:
            self.clear_filter()

    # The filter

    def action_filter(self) -> None:
        self.is_full, self.is_filtering = False, True
        self._entry.focus()

    def clear_filter(self) -> None:
        with self.prevent(Input.Changed):
            self._entry.value = ""
        self._terms, self.is_filtering = (), False
        self._complain("")
        self.list.focus()
        self._find_anew()

    def _complain(self, problem: str) -> None:
        self._bad_filter.text = plain(problem)

    def on_input_changed(self) -> None:
        try:
            terms = parse_query(self._entry.value)
        except BadInputError as error:
            self._complain(str(error))
            return
        self._complain("")
        if terms or self._terms:
            self._terms = terms
            self._find_anew()

    def on_input_submitted(self) -> None:
        if not self._bad_filter.text:
            self.is_filtering = bool(self._terms)
            self.list.focus()


def _change_words(behaviour: Behaviour, change: Change) -> str:
    said = f"{change_sentence(change, quote=True)} Change: "
    said += f"{change_value(change)}, p = {text.p_value(change.adjusted_p)}."
    if slices := [row.slice.name for row in behaviour.slices_of(change)]:
        said += f" Clear in: {text.listed(slices, 3)}."
    if alike := [row.trait.label(quote=True) for row in behaviour.folded_into(change)]:
        said += f" With it: {text.listed(alike, 3)}."
    return f"{said} {coverage_sentence(behaviour)}"
