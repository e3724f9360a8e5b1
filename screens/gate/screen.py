"""The Gate: the limits with their forecast, the freeze, and then the verdicts and the ledger."""

from collections.abc import Mapping, Sequence
from functools import partial

from rich.text import Text
from textual.app import ComposeResult
from textual.reactive import var

from requal_tui import text
from requal_tui.comparison import OVERALL, WHOLE, Slice
from requal_tui.config import Edits
from requal_tui.frozen import replace
from requal_tui.gate import MIX, Criterion
from requal_tui.planning import limits
from requal_tui.planning.forecast.forecast import Forecast
from requal_tui.planning.forecast.proposals import proposals
from requal_tui.result import Result

from ..dialogs import Choice, Picker, Sections, unless_lost
from ..jobs import cancel_job, in_thread, job, toast
from ..session import Selection
from ..theme import TALL, flat, keyed, plain
from ..view import ListScreen, Possible, keys
from ..widgets.lists import fixed
from . import rows, signing, words
from .draft import Draft
from .field import LimitField
from .rows import GateRow


class GateScreen(ListScreen[GateRow]):
    HELP = words.HELP
    BINDINGS = keys(
        ("f", "freeze", "Freeze", "Freeze, and open the results"),
        ("s", "sign", "Sign", "Sign for what is undecided or new"),
        ("enter", "edit", "Edit", "Edit the chosen limit"),
        ("enter", "open"),
        ("F", "fit", "Fit", "Fit the limits to your items"),
        ("left", "slide(-1)", "", "Live with a smaller drop"),
        ("right", "slide(1)", "", "Live with a larger drop"),
        ("plus", "add", "Add", "Add a limit"),
        ("minus,delete", "remove", "Remove", "Remove the chosen limit"),
        ("u", "undo", "Undo"),
        ("W", "watch", "Watch", "Only watch this limit, or not"),
        ("escape", "abandon", "Abandon", "Abandon the amendment"),
        ("p", "plan", "Plan", "Plan the items that it needs"),
        ("e", "amend", "Amend", "Amend the limits"),
        ("M", "merge", "Merge", "Merge this slice with another"),
        ("R", "reveal", "Reveal", "Reveal the holdout"),
        ("slash", "find", "", "Find a limit"),
    )

    forecast = var[Forecast | None](None, init=False, always_update=True)
    opened = var[Mapping[object, bool]](dict, init=False)
    """The folds that the user has opened or shut."""

    amending = False
    _draft: Draft | None = None
    _last_draft: Draft | None = None
    """It outlives a reload that fails, and so do its unsigned changes."""
    _rows: Sequence[GateRow] = ()

    def compose_body(self) -> ComposeResult:
        self._field = LimitField(self._typed)
        return *super().compose_body(), self._field

    def on_mount(self) -> None:
        self.watch(self.list, "scroll_y", self._place_field, init=False)

    # Loading and forecasting

    @job
    async def session_changed(self) -> None:
        earlier = self._last_draft
        self._field.close()
        self.list.focus()
        cancel_job(self._forecast_anew)
        self._draft, self.forecast = None, None
        draft = await in_thread(Draft, self.session, failed=self._broken)
        if earlier and self.amending:
            draft.pending = earlier.pending
        if earlier and earlier.gate == draft.gate:
            draft.undo = earlier.undo
        self._draft = self._last_draft = draft
        self._forecast_anew()

    def _broken(self, message: str) -> None:
        if self._field.question:
            self.detail.text = plain(f"✗ {message}", "bad")
        else:
            self.forecast = None
            self.say(f"{message}\nMend it, then press Ctrl+R.")

    @job
    async def _forecast_anew(self) -> None:
        """Forecast the gate as typed. An overtaken one is shown too, or a held key shows none."""
        self.refresh_bindings()
        if self._judged or not (draft := self._draft):
            return
        gate, typed = draft.gate, self._field.edits

        def show(found: Forecast) -> None:
            if draft is self._draft:
                self.forecast = found

        def work() -> None:
            self.call_later(show, draft.forecaster.forecast(gate.edited(typed)))

        label = "" if self.forecast else "Forecasting"
        await in_thread(work, failed=self._broken, label=label, hold=bool(label))

    # Drawing

    def _summary(self) -> Text:
        draft = self._draft
        if self._judged:
            return words.of_result(self.session, self._judged)
        if draft and self.forecast and self._editable:
            return words.of_draft(self, draft, self.forecast)
        if draft and draft.in_files:
            return keyed("The files have changed. Restore them, or press `s` to sign the changes.")
        return Text()

    def watch_forecast(self, found: Forecast | None) -> None:
        session, draft, result = self.session, self._draft, self._judged
        changed = None
        if draft and self._editable:
            changed = draft.changed if self.amending else {}
        if result:
            gate = result.gate
            listed = [rows.verdict_row(session, ruling) for ruling in result.rulings]
        elif draft and found:
            gate = draft.gate
            listed = [rows.forecast_row(session, row, changed) for row in found.rows]
        else:
            return
        listed += rows.setting_rows(session, gate, found, changed) if gate else ()
        if session.history and not self._editable:
            listed += map(rows.ledger_row, session.history.entries)
        self._rows = listed
        self.draw()
        # A limit that is being added has a row only once it is in the forecast.
        edited = self._field.edits.keys()
        typed = [
            row
            for row in listed
            if row.criterion and edited & {row.criterion.keys, row.criterion.default_keys}
        ]
        if typed and self.chosen not in typed:
            self._unfold_to(typed[0])
        self.call_after_refresh(self._place_field)  # the summary may have moved the list

    def draw(self) -> None:
        self.summary.text = self._summary()
        before, table = self.chosen, rows.table_of(self._rows, self.width - 3)
        frame = 17 if self.height >= TALL else 12
        room = self.height - frame - self.summary.text.plain.count("\n")
        shown = [*rows.folded(self._rows, self.opened, room, before and before.key)]
        lines = [
            table.line(row, row.key) if row.cells else fixed(row.title, row, row.key)
            for row in shown
        ]
        self.show(lines, table.heading)
        if before is None and (listed := [row for row in shown if row.is_open is None]):
            self.go_to(min(listed, key=lambda row: row.ease if self._judged else 1).key)

    watch_opened = draw

    def _unfold_to(self, row: GateRow) -> None:
        """Put the cursor on a row, opening whatever hides it."""
        for fold in (row.topic, (row.topic, "more")):
            if all(line.key != row.key for line in self.list.rows):
                self.opened = {**self.opened, fold: True}
        self.go_to(row.key)

    def _place_field(self) -> None:
        if self._field.question:
            top = self.list.virtual_region.y + self.list.cursor - self.list.scroll_offset.y
            self._field.offset = self.heading.text.plain.find(rows.LIMIT) + 1, top

    def describe(self, row: GateRow) -> Text:
        return self._field.echo if self._field.question else flat(row.detail)

    def in_full(self) -> Sections:
        if self._judged or not (found := self.forecast):
            return {}
        return {
            "The gate": [found.summary, *found.warnings],
            "What it lets through": found.lets_through,
        }

    # What can be done now

    @property
    def draft(self) -> Draft:
        assert self._draft
        return self._draft

    @property
    def _judged(self) -> Result | None:
        """The result whose verdicts are listed. An amendment has its forecast in their place."""
        return None if self.amending else self.session.result

    @property
    def _editable(self) -> bool:
        return self.amending or not self.session.frozen

    @property
    def _criterion(self) -> Criterion:
        assert self.chosen and self.chosen.criterion
        return self.chosen.criterion

    def possible(self) -> Possible:
        session, draft, row = self.session, self._draft, self.chosen
        criterion = row and row.criterion
        editable = self._editable and self.forecast
        settled = draft and session.frozen and not self.amending
        possible = {
            "freeze": editable and not session.frozen,
            "sign": draft and (self.amending or draft.in_files or session.undecided),
            "edit": editable and row and row.is_open is None,
            "fit": editable,
            "slide": editable,
            "add": editable,
            "remove": editable and criterion,
            "watch": editable and criterion and limits.can_be_watched(criterion),
            "undo": editable and draft and draft.undo,
            "abandon": self.amending,
            "plan": criterion and session.is_scored,
            "amend": settled,
            "merge": settled and criterion and criterion.slice is not WHOLE,
            "reveal": settled and session.settings.holdout and not session.baseline.revealed,
        }
        return dict.fromkeys(possible) if self._field.question else possible

    def unsaved(self) -> list[str]:
        count = len(self._last_draft.changes) if self._last_draft and self.amending else 0
        return [f"{text.counted(count, 'unsigned change')} to the gate"] if count else []

    def open(self, row: GateRow) -> None:
        if row.is_open is not None:
            self.opened = {**self.opened, row.key: not row.is_open}
        elif row.criterion and not row.criterion.is_built_in and self.session.result:
            self.action_plan("slices")
        else:
            self.action_about()

    def action_plan(self, view: str = "planner") -> None:
        criterion = self._criterion
        requirement = criterion.metric if criterion.on_scores else OVERALL
        self.shell.drill_down(
            view, Selection(criterion.slice, requirement, criterion=criterion.name)
        )

    def action_find(self) -> None:
        Picker("Go to", (Choice(row.name, row) for row in self._rows)).ask(self._unfold_to)

    # Editing

    def action_edit(self) -> None:
        row = self.chosen
        assert row
        if row.key == MIX:
            mixes = [None, *self.session.settings.mixes]
            choices = (Choice[Edits](mix or "none: as sampled", {MIX: mix}) for mix in mixes)
            Picker("Weight the total", choices).ask(self._edit)
        else:
            self._ask(row.criterion or row.key)

    def _ask(self, about: object) -> None:
        self._field.ask(self.draft.editor.question(about))
        self._place_field()

    def _typed(self, edits: Edits) -> None:
        if not self._field.question:
            self.list.focus()
        self.show_detail()
        self._edit(edits)

    def action_add(self) -> None:
        editor, criterion = self.draft.editor, self.chosen and self.chosen.criterion
        scopes = editor.scopes(criterion.slice if criterion else WHOLE)
        names = {scope: "the total" if scope is WHOLE else scope.name for scope in scopes}

        def measure(scope: Slice) -> None:
            offers = (Choice(offer.label, offer) for offer in editor.offers(scope))
            Picker(f"A limit on {names[scope]}", offers).ask(self._ask)

        Picker("Add a limit on", map(Choice, names.values(), scopes)).ask(measure)

    def action_remove(self) -> None:
        criterion = self._criterion
        where = " from every slice" if criterion.default_keys else ""
        toast(self, f"Removed “{criterion}”{where}; u puts it back.")
        self._edit(self.draft.editor.limit(criterion, None))

    def action_watch(self) -> None:
        self._edit(self.draft.editor.watch(self._criterion, on=not self._criterion.alarm_only))

    def action_undo(self) -> None:
        self.draft.take_back()
        self._edit({})

    def action_slide(self, step: int) -> None:
        self.draft.slide(step)
        self._edit({})

    @job
    async def action_fit(self) -> None:
        forecaster, gate = self.draft.forecaster, self.draft.gate
        # After the freeze, slices are pooled by a signed merge.
        fit = partial(proposals, forecaster, gate, pool=not self.amending)
        offers = await in_thread(fit, label="Fitting")
        now = await in_thread(forecaster.forecast, gate)
        if self.is_active and self._draft and self._editable:
            words.Fit(offers, now).ask(self._edit)

    def _edit(self, edits: Edits) -> None:
        """Make the edits. A draft is saved at once, and an amendment only when it is signed."""
        self.draft.edit(edits)
        self._forecast_anew()
        if self.draft.pending and not self.amending:
            self._save(self.draft)

    @job
    async def _save(self, draft: Draft) -> None:
        gate = await in_thread(draft.save, failed=self._refused)
        is_pooled, is_as_shown = gate.pools != draft.saved.pools, gate == draft.gate
        draft.saved, draft.pending = gate, {}
        if is_pooled:
            self.shell.reload()
        elif not is_as_shown:
            self._forecast_anew()

    def _refused(self, message: str) -> None:
        toast(self, f"Not saved: {message}", error=True)
        self.session_changed()

    # Signing

    def action_freeze(self) -> None:
        signing.freeze(self, self.draft)

    def action_sign(self) -> None:
        if self.amending:
            signing.amend(self, self.draft)
        else:
            self.select(replace(self.selection, criterion=self.chosen and self.chosen.key))
            signing.sign(self)

    def signed(self) -> None:
        if self._editable:
            self._draft = self._last_draft = self.forecast = None
            self.amending = False
            self.show([])

    def action_amend(self) -> None:
        self.amending = True
        self._forecast_anew()

    def action_abandon(self) -> None:
        def abandon() -> None:
            self.signed()
            self.session_changed()

        unless_lost(self.unsaved(), "Abandon", abandon)

    def action_merge(self) -> None:
        signing.merge(self, self._criterion.slice)

    action_reveal = signing.reveal
