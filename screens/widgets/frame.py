"""What surrounds every screen: the title, the tabs and the doubts above it, and the keys below."""

from collections.abc import Mapping
from functools import cache
from typing import Any

from rich import get_console
from rich.cells import cell_len
from rich.text import Text
from textual.binding import Binding
from textual.geometry import Size
from textual.reactive import reactive
from textual.screen import Screen
from textual.widget import Widget

from requal_tui.doubts import Fate, unresolved
from requal_tui.text import counted, one_line

from ..routes import TABS, Route
from ..session import Session
from ..theme import SHORT, cell, flat, pressing, stacked

SIGNED = "? Signed for:"
OF_ALL = ("candidates", "rollout")
"""The screens that are about every candidate."""
GAP = Text("  ")
ALWAYS = ("question_mark", "q")
"""The footer never leaves these keys out: the help page lists the ones that it did."""


class Words(Widget):
    """A text, which takes no room while it is empty."""

    text = reactive(Text(), layout=True, toggle_class="-said")

    def render(self) -> Text:
        return self.text


def wrap(text: Text, width: int) -> list[Text]:
    """Return the text's lines at that width."""
    return [*text.wrap(get_console(), max(width, 1))]


def first_lines(whole: Text, count: int, width: int) -> Text:
    """Return `count` lines at most. If any are left out, the last ends on the key to the rest."""
    lines = wrap(whole, width)
    if 0 < count < len(lines):
        last = wrap(lines[count - 1], width - len(" … i more"))[0]
        last.rstrip()
        lines[count - 1 :] = [Text.assemble(last, " … ", ("i more", "accent"))]
    return stacked(*lines)


class Excerpt(Widget):
    """As much of a text as its height allows."""

    text = reactive(Text())

    def render(self) -> Text:
        return first_lines(self.text, self.size.height, self.size.width)


def _verdict(session: Session, route: Route) -> tuple[Text, Text]:
    """Return the verdict's word alone, and the verdict with all that must stand beside it."""
    from requal_tui.report.wording.sentences import verdict_word

    found, result = session.outline, session.result
    if route.name in OF_ALL and session.lineup:
        found, result = session.whole_outline, session.lineup.nearest.result
    if not (found and result):
        unjudged = flat("DRAFT · candidate sealed", "muted")
        if session.frozen:
            unjudged = flat("? NOT JUDGED · gate frozen", "open")
        return unjudged, unjudged
    unpaired = "" if result.comparison.paired else " · UNPAIRED"
    is_amber = found.is_qualified or (unpaired and found.verdict == "pass")
    style = "open" if is_amber else found.verdict or "muted"
    word = verdict_word(result) or found.verdict_line
    return flat(word, style), flat(found.verdict_line + unpaired, style)


def _subject(session: Session, route: Route, room: int) -> str:
    """Return the study's name and its models. Where room is short, the name is cut first."""
    result, study = session.result, session.study
    name = session.settings.name or (study.folder.absolute().name if study else "")
    if not result:
        return name
    old, new = session.models
    if route.name in OF_ALL and session.lineup:
        new = counted(len(session.lineup.candidates), "candidate")
    models = f"{old} → {new}"
    spare = room - cell_len(models) - 3
    return f"{one_line(name, spare)} · {models}" if name and spare > 8 else models


def title_lines(session: Session, route: Route, size: Size) -> tuple[Text, Text]:
    """Return what is open with its verdict, and a line for the whole verdict if that needs one.

    A short screen has no line to spare, and there the verdict has first call on the title's.
    """
    (word, whole), width = _verdict(session, route), size.width - 2
    fits = cell_len(_subject(session, route, 2 * width)) + 2 + whole.cell_len <= width
    verdict = whole if fits or size.height < SHORT else word
    room = width - verdict.cell_len
    title = cell(_subject(session, route, room - 2), room - 2)
    title.truncate(room, pad=True)
    return title + verdict, Text() if verdict == whole else whole


def tab_line(session: Session, here: Route, activity: str, width: int) -> Text:
    """Return the tabs, with any that does not apply dimmed. A narrow line names only one."""
    line = Text()
    for key, route in TABS.items():
        style = "faint" if route.why_not(session) else "muted"
        if route.name == (here.under or here.name):
            style = "here"
        label = f" {key} {route.title} " if style == "here" or width >= 50 else f" {key} "
        line += pressing(key, (label, style))
    aside = flat(activity, "accent") or pressing("ctrl+p", ("^p commands", "muted"))
    if (room := width - line.cell_len - 1) > 10:
        aside.align("right", room)
        line += aside
    return line


def doubt_lines(session: Session) -> list[tuple[str, str]]:
    """Return, for each unresolved doubt, a label for its effect on the verdict and its sentence."""
    result = session.result
    signed = {r.criterion.name for r in result.rulings if r.accepted} if result else ()
    lines = []
    for doubt in result.open_doubts if result else unresolved(session.baseline.doubts):
        if doubt.criterion in signed:
            standing = SIGNED
        elif doubt.fate is Fate.ASKS and not session.frozen:
            standing = "? Needs an answer:"
        else:
            standing = "? Blocks a pass:" if session.study else "? In doubt:"
        lines.append((standing, f"{one_line(str(doubt))}."))
    return sorted(lines, key=lambda line: line[0] == SIGNED)


def banner(session: Session, size: Size) -> Text:
    """Return the doubts in full where they fit; otherwise a line each, and the key to the rest."""
    width, room = size.width - 3, max(2, size.height // 6)
    lines = [flat(standing, "open") + f" {words}" for standing, words in doubt_lines(session)]
    if not lines:
        return Text()
    whole = stacked(*lines) + pressing("exclamation_mark", (" Press ! to settle it.", "muted"))
    if len(wrap(whole, width)) <= room:
        return whole
    for line in lines:
        line.truncate(width, overflow="ellipsis")
    more = f"Press ! to read the {counted(len(lines), 'doubt')} in full."
    return stacked(*lines[: room - 1], pressing("exclamation_mark", (more[:width], "muted")))


@cache
def described_bindings(kind: type) -> list[Binding]:
    """Return a class's bindings that have a description, leaving out Textual's own."""
    ours = (base for base in kind.__mro__ if not base.__module__.startswith("textual."))
    declared = (binding for base in ours for binding in vars(base).get("BINDINGS", ()))
    return [binding for binding in Binding.make_bindings(declared) if binding.description]


def working_keys(screen: Screen[Any]) -> list[Binding]:
    """Return one key for each action that can be taken now: the screen's, then the app's."""
    active = {key.binding for key in screen.active_bindings.values()}
    by_action: dict[str, Binding] = {}
    for node in (screen.focused or screen).ancestors_with_self:
        for binding in described_bindings(type(node)):
            if binding in active:
                by_action.setdefault(binding.action, binding)
    return [*by_action.values()]


class Footer(Widget):
    """As many of the keys that work now as fit."""

    ALLOW_SELECT = False

    def on_mount(self) -> None:
        self.screen.bindings_updated_signal.subscribe(self, lambda _: self.refresh())

    def render(self) -> Text:
        shown = {}
        for binding in working_keys(self.screen):
            if binding.show:
                name = self.app.get_key_display(binding)
                shown[binding.key] = pressing(binding.key, (name, "key"), f" {binding.description}")
        spare = [key for key in shown if key not in (*ALWAYS, "escape")]
        spare.insert(2, "escape")  # it outlasts all but the screen's first two keys
        while spare and GAP.join(shown.values()).cell_len > self.size.width:
            shown.pop(spare.pop(), None)
        return GAP.join(shown.values())


class NextSteps(Widget):
    """One line of keys: the last, and as many of the first as fit."""

    ALLOW_SELECT = False
    steps = reactive[Mapping[str, str]](dict)
    """What each key does."""

    def render(self) -> Text:
        parts, gap = [flat("Next", "muted")], Text("   ")
        for key, does in self.steps.items():
            shown = self.app.get_key_display(Binding(key, ""))
            parts.append(pressing(key, (shown, "key"), f" {does}"))
        if gap.join(parts).cell_len > self.size.width:
            parts, gap = parts[1:], Text("  ")
        while len(parts) > 1 and gap.join(parts).cell_len > self.size.width:
            del parts[-2]
        return gap.join(parts)
