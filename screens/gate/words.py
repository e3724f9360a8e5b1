"""What the Gate says above its list, and when it offers limits that fit."""

from collections.abc import Iterator, Sequence
from typing import ClassVar

from rich.text import Text
from textual.binding import Binding

from requal_tui import text
from requal_tui.comparison import OVERALL
from requal_tui.planning.forecast.forecast import BETTER_MODEL, BREAKAGE, Forecast
from requal_tui.planning.forecast.proposals import Proposal
from requal_tui.planning.limits import format_rules
from requal_tui.report.wording.record import record_sentences
from requal_tui.report.wording.sentences import verdict_line
from requal_tui.result import Result

from ..session import Session
from ..theme import NARROW, SHORT, flat, keyed, pressing, stacked
from ..view import View, cycled
from .draft import Draft
from .rows import chance_bar
from .signing import Confirm, bullets

HELP = """\
The **gate** is the limits that a candidate must be shown to meet. It is frozen before the results
are opened, so that no limit can be fitted to them.

- **in use** is the present model's result, and **floor** its margin of error.
- **chance if equal** is how often a model exactly as good passes that one limit. The bar above the
  list is its chance of passing them all. `~` marks a rough guide.
- **needs** is what would make that 80%.
- What is **watched** blocks a pass only on signs of a failure.

A limit passes if it holds across its whole interval, and is broken if it fails across all of it.
Anything else is undecided, which is no pass: add items, merge two slices, or sign for it.
The ledger is at the end of the list.
"""
WATCHED = (
    "Other limits may get looser or tighter. One with too few items is watched: "
    "it needs no proof, but a clear drop still blocks."
)


def of_draft(view: View, draft: Draft, found: Forecast) -> Text:
    """Return the control of the drop, the chance on the whole gate, and what qualifies that."""
    shown = "not set" if draft.drop is None else text.exact_points(draft.drop)
    is_narrow = view.width < NARROW
    control = Text.assemble(
        "Drop you can live with".ljust(24 if is_narrow else 32),
        pressing("left", ("◂ ", "key")),
        (shown.center(0 if is_narrow else 12), "bold"),
        pressing("right", (" ▸", "key")),
    )
    bar = Text("Equal model passes all  ") + chance_bar(found.chance, 6)
    if not is_narrow:
        control += keyed("    `←→` moves it", "muted")
        bar = Text("An equal model passes them all  ") + chance_bar(found.chance, 12)
        bar += keyed("" if found.likely_passes else "   `F` fits them to your items", "muted")
    lines = [control, bar]
    if found.demanding:
        limits = text.counted(len(found.demanding), "limit")
        lines.append(flat(f"! {BETTER_MODEL}, in {limits}.", "bad"))
    if view.height < SHORT:
        return stacked(*lines)
    if draft.unjudged:
        names = flat(f"Not judged: {text.listed(draft.unjudged, 3)}.", "open")
        lines.append(names + keyed(" `!` reads a grade or a latency.", "muted"))
    notes = (flat(note, "muted") for note in _notes(view.session, found))
    return stacked(keyed(_lead(view.session)), *lines, *notes)


def _notes(session: Session, found: Forecast) -> Iterator[str]:
    if found.holdout_summary:
        yield found.holdout_summary
    if found.doubted:
        yield "No model passes until the doubts are settled or signed for."
    if (count := len(session.settings.candidates)) > 1:
        yield f"{count} candidates share the risk, so each needs more evidence."
    if not session.is_scored:
        yield "Nothing is scored yet: your labels will decide, so the chances are a guess."
    if OVERALL in format_rules(session.baseline):
        yield "These limits check the answers' form, and not whether they are right."


def _lead(session: Session) -> str:
    if session.frozen:
        return "Amending. Nothing is written until `s` signs it; `Esc` abandons it."
    if session.demo:
        return "These limits decide the switch. Press `f`, then `Enter`, to freeze them and see."
    return "Set the limits now. The results stay sealed until `f` freezes them."


def of_result(session: Session, result: Result) -> Text:
    """Return the verdict with a count of what stands in its way, and how it was come by."""
    rulings, record = result.rulings, result.record
    assert record and result.verdict
    counts = {
        "broken": sum(ruling.failed for ruling in rulings),
        "undecided": len(session.undecided),
        "signed for": sum(ruling.accepted for ruling in rulings),
    }
    tally = "".join(f" · {count:,} {word}" for word, count in counts.items() if count)
    if any(ruling.evidence.more_labels for ruling in session.undecided):
        tally += " · `v` labels pairs"
    name = f"{result.comparison.name}: " if session.lineup else ""
    style = "open" if result.qualification else result.verdict
    said = [f"{text.capital(record.history.freeze.summary)}."]
    if record.look > 1 or record.candidates_tried > 1:
        said.append(record_sentences(result)[-1])
    if mix := result.comparison.weights.name:
        said.append(f"The total is weighted to {mix}.")
    verdict = flat(name + verdict_line(result), style) + keyed(tally)
    return stacked(verdict, flat(" ".join(said), "muted"))


class Fit(Confirm):
    """Offers gates that are fitted to the items. Its answer is the edits of the one taken."""

    BINDINGS: ClassVar = [Binding("up,down", "choose", priority=True)]

    def __init__(self, proposals: Sequence[Proposal], now: Forecast) -> None:
        super().__init__("Fit the limits to your items", "Take", "", bullets(()))
        self.box.border_subtitle = "↑↓ choose · PgDn reads on · Enter takes it · Esc cancels"
        self._proposals, self._now = proposals, now
        self._chosen = proposals[-1 if proposals[0].forecast.rarely_passes else 0]

    def on_mount(self) -> None:
        chosen = self._chosen
        lines = [
            flat("an equal model passes".rjust(62), "muted"),
            flat("  The gate as it is".ljust(45)) + chance_bar(self._now.chance, 12),
        ]
        for each in self._proposals:
            whose = "the least that fits" if each.is_tightest else "your drop"
            mark, style = ("●", "bold") if each is chosen else ("○", "")
            name = f"{mark} Fitted to {whose}, {text.exact_points(each.limit)}"
            lines.append(flat(name.ljust(45), style) + chance_bar(each.forecast.chance, 12))
        if chosen.limit > BREAKAGE:
            lines.append(flat("A limit this wide catches only breakage.", "open"))
        self.lead.update(stacked(*lines, Text(WATCHED)))
        changes = chosen.changes or ["Nothing changes."]
        self.points.update(bullets([*changes, *chosen.forecast.lets_through]))

    def action_choose(self) -> None:
        self._chosen = cycled(self._proposals, self._chosen)
        self.on_mount()

    def on_button_pressed(self) -> None:
        self.close(self._chosen.edits)
