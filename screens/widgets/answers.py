"""The outline on screen: the answer, texts that are cut to fit, and the next steps as keys."""

from collections.abc import Iterable, Mapping

from rich.text import Text
from textual.reactive import reactive
from textual.widget import Widget

from requal_tui.report.document import Tone
from requal_tui.report.outline import SINCE, SWITCH, Outline, each_verdict
from requal_tui.report.outline.answers import WARNING
from requal_tui.text import one_line

from ..session import Session
from ..theme import flat, pressing, stacked
from .frame import doubt_lines, wrap


def first_lines(whole: Text, count: int, width: int) -> Text:
    """Return `count` lines at most. If any are left out, the last ends on the key to the rest."""
    lines = wrap(whole, width)
    if 0 < count < len(lines):
        last = wrap(lines[count - 1], width - len(" … i more"))[0]
        last.rstrip()
        lines[count - 1 :] = [Text.assemble(last, " … ", ("i more", "accent"))]
    return stacked(*lines)


def answer(
    session: Session, outline: Outline, width: int, room: int, then: Iterable[str] = ()
) -> Text:
    """Return whether to switch, with the verdict's caveats and `then`, in about `room` lines.

    What changed since any previous attempt goes above it.
    """
    in_banner = doubt_lines(session)
    elsewhere = {lead + words for _, words in in_banner for lead in (WARNING, "")}
    elsewhere.add(one_line(each_verdict(outline.candidates)))  # in the table
    first, *rest = outline.said[SWITCH]
    nearest = session.lineup.nearest.name if session.lineup else ""
    is_amber = outline.candidates.get(nearest, outline).is_qualified
    lead = flat(first.text, "open" if is_amber else outline.verdict or "")
    lead.stylize("bold")
    parts = [flat(SWITCH, "muted"), lead]
    if len(outline.verdict_line) > width:  # the header has had to cut it
        parts.append(flat(f"{outline.verdict_line}."))
    for said in sorted(rest, key=lambda said: said.tone != Tone.OPEN):  # caveats are cut last
        if one_line(said.text) not in elsewhere:
            parts.append(flat(said.text, "open" if said.tone == Tone.OPEN else ""))
    texts = [Text(" ").join([*parts, *map(flat, then)])]
    if outline.said[SINCE]:
        texts.insert(0, flat(f"{SINCE}:", "muted") + " " + flat(" ".join(outline.answers[SINCE])))
    return stacked(*(first_lines(text, max(room, 2), width) for text in texts))


class Excerpt(Widget):
    """As much of a text as its height allows."""

    text = reactive(Text())

    def render(self) -> Text:
        return first_lines(self.text, self.size.height, self.size.width)


class NextSteps(Widget):
    """One line of keys: the last, and as many of the first as fit."""

    ALLOW_SELECT = False
    steps = reactive[Mapping[str, str]](dict)
    """What each key does."""

    def render(self) -> Text:
        parts, gap = [flat("Next", "muted")], Text("   ")
        for key, does in self.steps.items():
            shown = key.replace("enter", "⏎").replace("ctrl+", "^")
            parts.append(pressing(key, (shown, "key"), f" {does}"))
        if gap.join(parts).cell_len > self.size.width:
            parts, gap = parts[1:], Text("  ")
        while len(parts) > 1 and gap.join(parts).cell_len > self.size.width:
            del parts[-2]
        return gap.join(parts)
