"""The Slices screen: the answer, what bars a pass and why, and every slice, in one list."""

from functools import partial
from operator import attrgetter

from rich.text import Text
from textual.app import ComposeResult

from requal_tui import text
from requal_tui.comparison import OVERALL, WHOLE, Facet, Gap, Row
from requal_tui.frozen import Frozen, replace
from requal_tui.report.outline.answers import cause_in_items
from requal_tui.report.wording.behaviour import change_sentence
from requal_tui.report.wording.sentences import worst_first
from requal_tui.result import Result
from requal_tui.triage.concerns import Concern, by_axis, own_ruling
from requal_tui.triage.finder import other_facets, sliced_by

from ..dialogs import Choice, Picker, Sections, headed, tell
from ..gate.signing import sign
from ..jobs import Later, in_thread, job, toast
from ..session import ItemSet, Selection
from ..theme import SHORT, TALL, flat, stacked
from ..view import ListScreen, Possible, cycled, keys
from ..widgets.frame import NextSteps, doubt_lines
from ..widgets.lists import BLANK, ListLine, fixed, rule
from . import words
from .rows import (
    Causes,
    Group,
    Subject,
    concern_name,
    forest_table,
    grid_table,
    group_lines,
    groups_of,
    sealed_table,
    selection_of,
)

PREVIEW_FROM = 120
"""From this width, the right third describes the chosen row."""
FRAME = 5
"""The lines of the header, the answer, the next steps and the footer."""


class Showing(Frozen):
    """What the keys have chosen."""

    requirement: str = ""
    is_grid: bool = False
    axis: str | None = None
    explored: Result | None = None
    """The scores by a field that is no axis, with no gate."""
    unfolded: frozenset[str] = frozenset()


class SlicesScreen(ListScreen[Subject]):
    HELP = words.HELP
    BINDINGS = keys(
        ("enter", "open", "", "Read the row's items"),
        ("right", "requirement(1)", "Requirement", "Next requirement"),
        ("left", "requirement(-1)"),
        ("g", "grid", "Grid", "Slices × requirements, or back"),
        ("b", "axis", "Slice by", "Slice by another field"),
        ("slash", "app.palette", "Find", "Find a slice by name"),
        ("i", "about", "Info", "Info: all of it in full"),
        ("y", "copy", "Copy", "Copy the row's score"),
        ("p", "plan", "", "Plan the items to add"),
        ("s", "sign", "", "Sign for what is undecided"),
        ("escape", "plain_list", "Back", "Back to the usual slices"),
    )

    _causes: Causes
    _explored_causes: Causes
    """The causes of the result, and of the one explored. Each is set whenever its result is."""
    showing = Showing()
    _has_results = False
    _is_roomy = False
    """There is room for all that is known of the chosen row."""

    def compose_body(self) -> ComposeResult:
        self._steps = NextSteps()
        self._drops = Later[Row, str](
            self, lambda row: text.points(row.detectable_drop), self.list.refresh
        )
        return *super().compose_body(), self._steps

    def session_changed(self) -> None:
        result, outline = self.session.result, self.session.outline
        self._groups = []
        if result and outline:
            self._groups = groups_of(result, outline, roomy=self.height >= TALL)
            self._causes = Later(self, partial(cause_in_items, result), self.draw)
            entries = *outline.blockers, *outline.allowed
            self._causes.found = {e.row: e.cause for e in entries if e.row and e.cause}
        if self._has_results and self.showing.requirement in self.session.requirements:
            self._change(axis=None, explored=None, is_grid=bool(result and self.showing.is_grid))
        else:
            self._show_selection()
            if any(group.facts for group in self._groups[:-1]):
                self.list.move_to(0)
            elif result and self.selection.slice is WHOLE:  # the total that the gate judged
                self.go_to((WHOLE, result.comparison.weights.name))
        self._has_results = bool(result)

    def selection_changed(self) -> None:
        if replace(self.selection, criterion=None) != replace(self._chosen(), criterion=None):
            self._show_selection()

    def _show_selection(self) -> None:
        wanted = self.selection
        axis = self.showing.axis if self.showing.axis == wanted.slice.axis else None
        self._change(requirement=wanted.requirement, axis=axis, explored=None)
        self.go_to((wanted.slice, None))

    def _change(self, **chosen: object) -> None:
        self.showing = replace(self.showing, **chosen)
        self.draw()

    # Drawing

    @property
    def _result(self) -> Result | None:
        """The result whose slices are listed."""
        return self.showing.explored or self.session.result

    def draw(self) -> None:
        session, showing, height = self.session, self.showing, self.height
        has_preview = self.width >= PREVIEW_FROM and session.is_scored and not showing.is_grid
        preview = self.width // 3 if has_preview else 0
        width, is_plain = self.width - preview - 3, not (showing.is_grid or showing.explored)
        parts, heading = list[list[ListLine[Subject]]](), None
        if session.result and is_plain:
            lines = partial(group_lines, session.result, causes=self._causes, width=width)
            parts = [[*lines(g, is_open=g.title in showing.unfolded)] for g in self._groups]
        if session.is_scored:
            slices, heading = self._slice_lines(width)
            parts.insert(-1, slices)
        parts = [part for part in parts if part]

        # Spare lines go to the answer, between the parts, and to the detail.
        spare = height - FRAME - bool(self.verdict.text) - sum(map(len, parts))
        spare -= height // 6 if doubt_lines(session) else 0
        spare -= 2 * (height >= TALL) + 2 * showing.is_grid
        has_rows = any(fact.got_worse for group in self._groups for fact in group.facts)
        said = words.summary(session, width + 1, max(height // 5, spare // 2), has_rows=has_rows)
        self.summary.text = words.EXPLORING if showing.explored else said
        spare -= self.summary.text.plain.count("\n")
        blank = []
        if is_plain and spare >= len(parts) + (0 if preview else 3):
            blank, spare = [BLANK], spare - len(parts)
        self._is_roomy = has_preview or spare >= 8
        self.set_class(has_preview, "-preview")
        self.detail.styles.width = preview or None
        self.detail.styles.height = "100%" if preview else max(spare - 1, 1 + (height >= SHORT))
        rows = [line for part in parts for line in (*blank, *part)]
        self.show(rows[len(blank) :] if height >= TALL else rows, heading)

    def _slice_lines(self, width: int) -> tuple[list[ListLine[Subject]], Text | None]:
        """Return the lines of the whole set and each axis, and any heading that stays in view."""
        showing, result, names = self.showing, self._result, self.session.requirements
        requirement = OVERALL if showing.is_grid else showing.requirement
        every = result.comparison.rows if result else self.session.baseline.rows
        whole, *parts = worst_first(every, requirement, showing.axis)
        totals = [whole]
        if showing.explored:
            parts = [row for row in parts if row.n]
        elif result:
            weighted, judged = result.comparison.weighted, result.comparison.weights.name
            mixed = (row for row in weighted if self.height >= TALL or row.mix == judged)
            totals += (row for row in mixed if row.requirement == requirement)
            every = (*every, *weighted)
        axes = by_axis(result, parts)
        rows = totals + [row for own in axes.values() for row in own]
        cells: dict[object, Row] = {}
        if result and showing.is_grid:
            cells = {(row.slice, row.mix, row.requirement): row for row in every if row.delta}
            table = grid_table(result, rows, cells, showing.requirement, width)
        elif result:
            table = forest_table(result, rows, width)
        else:
            table = sealed_table(rows, self._drops, width)

        def line(row: Row) -> ListLine[Subject]:
            shown = cells.get((row.slice, row.mix, showing.requirement)) if cells else row
            fact = Concern(shown, own_ruling(result, shown), shown.fell) if shown else Concern(None)
            return table.line(row, (row.slice, row.mix), fact)

        lines = [*map(line, totals)]
        for axis, own in axes.items():
            if len(axes) > 1:
                lines.append(fixed(flat(f"by {axis}", "muted")))
            lines += map(line, own)
        if showing.is_grid:
            return lines, table.heading
        title = f"Slices by {next(iter(axes))}" if len(axes) == 1 else "Slices"
        title = title.removesuffix(" by slice")
        if result and result.on_labels:
            title += ", on the judge's grades"
        others = text.counted(len(names) - (OVERALL in names), "requirement")
        link = "and" if requirement == OVERALL else "of"
        aside = f"‹ {text.one_line(requirement, 24)} › {link} {others}"
        return [rule(title, aside if names[1:] else "", width), fixed(table.heading), *lines], None

    # The chosen row

    @property
    def _fact(self) -> Concern:
        return self.chosen if isinstance(self.chosen, Concern) else Concern(None)

    def _chosen(self) -> Selection:
        chosen = selection_of(self._fact, self.showing.requirement)
        return replace(chosen, slice=WHOLE) if self.showing.explored else chosen

    def show_detail(self) -> None:
        self.select(self._chosen())
        fold = {"enter": "fold or unfold"} if isinstance(self.chosen, Group) else {}
        self._steps.steps = fold | words.steps(self.session, self._fact, self.width)
        super().show_detail()
        if (result := self._result) and not self.list.rows:  # nothing is scored or measured
            changes = [change_sentence(change, quote=True) for change in result.habits]
            self.detail.text = stacked(*headed({"What changed": changes}))

    @job
    async def on_virtual_list_moved(self) -> None:
        """Find this slice's cause for the next requirement, so that it is ready for that key."""
        result, source, names = self._result, self._fact.source, self.session.requirements
        if result and source and self.showing.requirement in names:
            ahead = source.slice, cycled(names, self.showing.requirement)
            for row in result.regressions:
                if (row.slice, row.requirement) == ahead:
                    await in_thread(cause_in_items, result, row, hold=False)

    def describe(self, row: Subject) -> Text:
        if isinstance(row, Group):
            names = [concern_name(each) for each in row.facts[row.shown :][:40]]
            return flat(f"{text.listed(names, 40)}.", "muted")
        if not (row.source or row.ruling):
            return flat(f"{self.showing.requirement} applies to none of these items.")
        lead, more = words.lead(row, self._result), self.in_full()
        if self._is_roomy:
            return stacked(lead, *headed(more))
        return stacked(lead, *map(flat, more.get("Why", ())))

    def in_full(self) -> Sections:
        if not (result := self._result):
            return {}
        causes = self._explored_causes if self.showing.explored else self._causes
        return words.particulars(self._fact, result, causes)

    # Actions

    def possible(self) -> Possible:
        session, showing = self.session, self.showing
        several, axes = session.requirements[1:], session.baseline.slicing.axes
        return {
            "open": session.result,
            "requirement": several,
            "grid": session.result and several,
            "axis": session.is_scored and (session.result or axes[1:]),
            "plan": session.is_scored,
            "sign": session.study and session.result,
            "plain_list": showing.explored or showing.axis or showing.is_grid,
        }

    def open(self, row: Subject) -> None:
        source, result, chosen = self._fact.source, self._result, self._chosen()
        if isinstance(row, Group):
            self._change(unfolded=self.showing.unfolded ^ {row.title})
            return
        if not (result and source):
            self.action_about()
            return
        if isinstance(source, Gap):
            label = words.sentences_of(Concern(source), result)[0].removesuffix(".")
            items = ItemSet(label, result.comparison.items_with(source))
            chosen = replace(chosen, slice=WHOLE, items=items)
        elif self.showing.explored and source.slice.parts:
            inside = result.comparison.baseline.slicing.items_in(source.slice)
            chosen = replace(chosen, items=ItemSet(source.slice.qualified, inside))
        self.shell.drill_down("pairs", chosen)

    def action_plan(self) -> None:
        """Open the Planner on the chosen limit if it is undecided, or on the first that is."""
        result, chosen = self.session.result, self._chosen()
        criterion: str | None = chosen.slice.key  # with no gate, on this slice's change
        if result and result.judgement:
            rulings, own = self.session.undecided, self._fact.ruling
            if own and (own.holds_open or own.waived):
                rulings = [own, *rulings]
            names = (r.criterion.name for r in rulings if not r.criterion.is_built_in)
            criterion = next(names, None)
        self.shell.drill_down("planner", replace(chosen, criterion=criterion))

    action_sign = sign

    def _change_table(self, **chosen: object) -> None:
        """Redraw, with the cursor on its slice in the table, so that Enter opens what is shown."""
        source, line = self._fact.source, self.list.current
        self._change(**chosen)
        if not (line and isinstance(line.key, tuple)):
            self.go_to((source.slice if source else WHOLE, None))

    def action_requirement(self, step: int) -> None:
        following = cycled(self.session.requirements, self.showing.requirement, step)
        self._change_table(requirement=following)

    def action_grid(self) -> None:
        self._change_table(is_grid=not self.showing.is_grid)

    def action_plain_list(self) -> None:
        self._change(is_grid=False, axis=None, explored=None)

    @job
    async def action_axis(self) -> None:
        result, axes = self.session.result, self.session.baseline.slicing.axes
        facets = await in_thread(other_facets, result.comparison) if result else {}
        choices: list[Choice[Facet | str]] = [
            Choice(axis.name, axis.name, "this axis alone") for axis in axes if axes[1:]
        ]
        choices += (Choice(f.name, f, f"{n:,} slices, to explore") for f, n in facets.items())
        if not choices:
            toast(self, "No other field describes the items and may be shown.")
        elif self.is_active:
            Picker("Slice by", choices).ask(self._slice_by)

    @job
    async def _slice_by(self, field: Facet | str) -> None:
        if isinstance(field, str):
            self._change(explored=None, axis=field)
            return
        result = self.result
        explored = Result(await in_thread(sliced_by, result.comparison, field, label="Slicing"))
        await in_thread(attrgetter("rows", "operational"), explored.comparison, label="Slicing")
        if self.session.result is result:
            self._explored_causes = Later(self, partial(cause_in_items, explored), self.show_detail)
            self._change(explored=explored, axis=None, is_grid=False)
            self.list.move_to(0)

    def action_about(self) -> None:
        lead = words.lead(self._fact, self._result).plain
        tell({"The chosen row": [lead], **self.in_full(), **words.background(self.session)}).ask()

    def action_copy(self) -> None:
        self.copy(next(iter(words.sentences_of(self._fact, self._result)), self.detail.text.plain))
