"""The dialog that takes a signature and, for each thing that is signed, what it says and does."""

import getpass
import subprocess
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

from rich.table import Table
from rich.text import Text
from textual.containers import Horizontal, VerticalScroll
from textual.widgets import Button, Input, Label, Static

from requal_tui import text
from requal_tui.comparison import Slice
from requal_tui.gate import COMPLETENESS, DROP, Ruling, Verdict, gate_verdict
from requal_tui.report.wording.record import FLIPS_SHOWN, open_sentences
from requal_tui.report.wording.sentences import ruling_detail
from requal_tui.result import Signed

from ..dialogs import Choice, Dialog, Picker, tell
from ..jobs import in_thread, job, toast
from ..theme import flat, plain
from ..view import View
from .draft import Draft

MOST_LISTED = 200


def usual_signer(folder: Path) -> str:
    """Return Git's user name, else the login name, else nothing."""
    try:
        command = ["git", "config", "user.name"]
        name = subprocess.run(command, cwd=folder, capture_output=True, timeout=2).stdout
    except (OSError, subprocess.TimeoutExpired):
        name = b""
    try:
        return text.one_line(name.decode(errors="replace").strip()) or getpass.getuser()
    except (OSError, KeyError):
        return ""


def bullets(points: Sequence[str], mark: str = "·") -> Table:
    """Return the points as a list that wraps, each after the mark."""
    grid = Table.grid(padding=(0, 1))
    for point in points[:MOST_LISTED]:
        grid.add_row(plain(mark, "open"), flat(point))
    if more := len(points[MOST_LISTED:]):
        grid.add_row("", f"and {more:,} more")
    return grid


class Confirm(Dialog[Any]):
    """A lead, and points that scroll while the focus stays on a field or the button."""

    BINDINGS: ClassVar = [
        ("up,pageup", "read(-2)"),
        ("down,pagedown", "read(2)"),
    ]

    def __init__(
        self, title: str, verb: str, lead: Text | str, points: Table, *fields: Horizontal
    ) -> None:
        self.lead, self.points = Static(lead, markup=False), Static(points)
        self.button = Button(verb, variant="primary")
        self._reading = VerticalScroll(self.points, id="reading", can_focus=False)
        keys = f"↑↓ scroll · Enter {verb.lower()}s · Esc cancels"
        super().__init__(title, keys, self.lead, self._reading, *fields, self.button)

    def action_read(self, lines: int) -> None:
        self._reading.scroll_relative(y=lines, animate=False)


class Signing(Confirm):
    """Runs `act(signer, reason)` and loads the study again, or else stays open with its refusal."""

    def __init__(
        self,
        view: View,
        title: str,
        lead: Text | str,
        points: Table,
        act: Callable[[str, str], object],
        *,
        needs_reason: bool = True,
    ) -> None:
        self._view, self._act = view, act
        self._verb = "Sign" if view.session.frozen else "Freeze"
        signer = "demo" if view.session.demo else usual_signer(view.study.folder)
        self._reason = Input("", "for the ledger", id="reason")
        self._signer = Input(view.shell.signer or signer, id="signer")
        fields = [Horizontal(Label("Signer"), self._signer)]
        if needs_reason:
            fields.insert(0, Horizontal(Label("Reason"), self._reason))
        super().__init__(title, self._verb, lead, points, *fields)

    def _refused(self, message: str) -> None:
        self.button.label, self.button.disabled = self._verb, False
        self.complain(message)

    @job
    async def on_input_submitted(self) -> None:
        for field in self.query(Input):
            if not field.value.strip():
                self.complain(f"The ledger needs a {field.id}.")
                field.focus()
                return
        self.button.label, self.button.disabled = "Signing…", True
        view, signer = self._view, self._signer.value
        view.shell.signer = signer
        answer = await in_thread(self._act, signer, self._reason.value, failed=self._refused)
        view.signed()
        self.dismiss()
        load = partial(view.shell.reload, "" if view.session.frozen else "slices")
        if not (isinstance(answer, Signed) and answer.flips):
            load()
            return
        flips = [
            f"{flip}: {text.listed(flip.ids, FLIPS_SHOWN)}" if flip.ids else str(flip)
            for flip in answer.flips
        ]
        page = tell({"Items rescored by the amendment that you signed": flips})
        view.app.call_later(view.app.push_screen, page, lambda _: load())

    on_button_pressed = on_input_submitted


def sign(view: View) -> None:
    """Sign for what is undecided, or for changed files. If there is nothing, say why."""
    session = view.session
    if session.result is None:
        amend(view)
    elif session.undecided:
        choose(view, session.undecided)
    elif session.result.failed:
        toast(view, "Nobody can sign for a broken limit, and a watched one needs no signature.")
    else:
        toast(view, "Nothing to sign: the gate already passes.")


def choose(view: View, undecided: list[Ruling]) -> None:
    """Ask which to sign for, with the chosen limit first, unless that is the only one."""
    undecided = sorted(
        undecided, key=lambda ruling: ruling.criterion.name != view.selection.criterion
    )
    if len(undecided) == 1:
        _accept(view, undecided)
        return
    choices = [Choice(str(r.criterion), [r], r.reason or r.cause) for r in undecided]
    every = f"all {len(undecided):,} of these" if undecided[2:] else "both"
    choices.append(Choice(every, undecided))
    Picker("Sign for which?", choices).ask(partial(_accept, view))


def _accept(view: View, chosen: list[Ruling]) -> None:
    names = [ruling.criterion.name for ruling in chosen]

    def as_listed(now: Sequence[Ruling]) -> bool:
        return list(open_sentences(now)) == list(open_sentences(chosen))

    accept = partial(view.study.accept, names, candidate=view.session.candidate, confirm=as_listed)
    others = [ruling for ruling in view.result.rulings if ruling.criterion.name not in names]
    lead = Text.assemble(
        "You accept what was not shown to hold, for these results only.\n",
        (_becomes(others), gate_verdict(others)),
    )
    title = f"Sign for {text.counted(len(chosen), 'undecided limit')}"
    Signing(view, title, lead, bullets([*map(_risk, chosen)], "?"), accept).ask()


def _risk(ruling: Ruling) -> str:
    said, found = ruling_detail(ruling), ruling.evidence.estimate
    if fallen := sorted(ruling.criterion.fallen, key=lambda row: -row.n):
        sizes = (
            f"{row.words} by {text.points(-row.change)} points (n={row.n:,})" for row in fallen
        )
        return f"No limit covers what fell: {text.listed(sizes, 4)}."
    has_dropped = ruling.criterion.kind is DROP and found and (found.high or 0) < 0
    if has_dropped and not ruling.suspect:  # of a suspect, `said` tells that it could be chance
        return f"{said} The score did drop; what is undecided is whether it is past the limit."
    return said


def _becomes(others: Sequence[Ruling]) -> str:
    """Return a sentence on what the verdict is, once only these rulings are unsigned."""
    left = [ruling.criterion.name for ruling in others if ruling.holds_open]
    if gate_verdict(others) is Verdict.FAIL:
        return "The verdict stays a FAIL: nobody can sign for a broken limit."
    if left == [COMPLETENESS]:  # it is judged again, with the signature
        return "It becomes a PASS, unless missing results could change that."
    if left:
        return f"The verdict stays INCONCLUSIVE, with {text.counted(len(left), 'other')} undecided."
    return "The verdict becomes a PASS, and says what you signed for."


@job
async def freeze(view: View, draft: Draft) -> None:
    """Ask for the signature that freezes the gate, with the warnings on it as it now is."""

    def act(signer: str, reason: str) -> object:
        draft.require_as_shown()
        return draft.study.freeze(signer)

    found = await in_thread(draft.forecaster.forecast, draft.gate)
    lead = "This locks the limits, then opens the results.\nAny later change is a signed amendment."
    if not found.rarely_passes:  # or the warnings say it
        lead += f"\n{found.summary}"
    if not found.likely_passes:
        lead += "\nTo fit the limits to your items first, press Esc, then F."
    points = bullets(found.warnings, "!")
    if view.is_active:
        Signing(view, "Freeze the gate", lead, points, act, needs_reason=False).ask()


@job
async def amend(view: View, edited: Draft | None = None) -> None:
    """Sign for a draft's edits, and for whatever has changed in the study's files."""
    draft = edited or await in_thread(Draft, view.session)
    edits = draft.changed

    def act(signer: str, reason: str) -> Signed:
        draft.require_as_shown()
        return draft.study.amend_limits(edits, signer, reason)

    changes = await in_thread(lambda: draft.changes + draft.study.changes())
    lead = "The results are judged anew. An earlier verdict stays in view."
    if not changes:
        toast(view, "Nothing to sign: the study is as it was last signed.")
    elif view.is_active:
        Signing(view, "Sign an amendment", lead, bullets(changes), act).ask()


def merge(view: View, piece: Slice) -> None:
    """Ask which slice to merge this one with, and then for the signature."""

    def ask(other: Slice) -> None:
        act = partial(view.study.merge, [piece.qualified, other.qualified])
        lead = "From now on these are one slice, with the stricter limits."
        names = bullets([piece.name, other.name])
        Signing(view, "Amend the gate: merge two slices", lead, names, act).ask()

    others = (s for s in view.session.slices if s.axis == piece.axis and s != piece)
    Picker(f"Merge {piece.name} with", (Choice(s.name, s) for s in others)).ask(ask)


def reveal(view: View) -> None:
    """Ask for the signature that reveals the holdout."""
    effects = [
        "Its items appear in lists and exports from now on.",
        "A re-tuned run that is judged later no longer counts as held out.",
    ]
    lead = "This cannot be undone."
    Signing(view, "Reveal the holdout", lead, bullets(effects), view.study.reveal).ask()
