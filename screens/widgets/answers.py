"""The four answers at the top of the first screen."""

from collections.abc import Collection

from rich.text import Text
from textual.message import Message
from textual.widget import Widget

from requal_tui.report.outline import NOW, SWITCH, WHY, WORSE, Outline
from requal_tui.report.wording.sentences import ruling_sentence
from requal_tui.text import one_line

from ..session import Session
from ..theme import cell, plain, tone
from .doubts import doubt_lines

LABEL_WIDTH = len(WORSE) + 2


def answer_lines(session: Session) -> dict[str, str]:
    """Each question that has an answer. Doubts and built-in blockers have places of their own."""
    if session.outline is None or session.result is None:
        return {}
    elsewhere = {words for _, words, _ in doubt_lines(session)}
    elsewhere |= {one_line(ruling_sentence(ruling)) for ruling in session.result.unsettled}
    said = joined(session.outline, elsewhere)
    if session.study is None and session.baseline.rubric.scores:
        first = session.outline.answers.get(NOW, [])[:1]
        # The key leads, since a long answer is cut at its end.
        said[NOW] = one_line(" ".join(["Ctrl+S makes a study, with a gate.", *first]))
    return said


def joined(found: Outline, without: Collection[str] = ()) -> dict[str, str]:
    """Each cause, and each of several candidates, begins a line."""
    listed = (WHY, WORSE) if found.candidates else (WHY,)
    return {
        question: ("\n" if question in listed else " ").join(
            line for line in map(one_line, said) if line not in without
        )
        for question, said in found.answers.items()
    }


def _first_lines(widget: Widget, lines: list[Text], count: int, width: int) -> list[Text]:
    """Where some are left out, the last ends on a whole word and the key to the rest."""
    if not 0 < count < len(lines):
        return lines
    last = lines[count - 1].wrap(widget.app.console, max(width - len(" … i more"), 1))[0]
    last.rstrip()
    return [*lines[: count - 1], Text.assemble(last, " … ", ("i more", tone(widget, "accent")))]


class Excerpt(Widget):
    """As much of a text as its height allows."""

    whole = Text()

    def show(self, whole: Text) -> None:
        self.whole = whole
        self.refresh()

    def render(self) -> Text:
        width, height = self.size
        lines = list(self.whole.wrap(self.app.console, max(width, 1)))
        return Text("\n").join(_first_lines(self, lines, height, width))


class AnswersPanel(Widget):
    """The longest answers are cut until all fit in about a quarter of the screen."""

    DEFAULT_CSS = """
    AnswersPanel { height: auto; padding: 0 1; }
    .-tall AnswersPanel { padding: 1; }
    """
    SCOPED_CSS = False

    class Resized(Message):
        """What stands below it has more room, or less."""

    def __init__(self) -> None:
        super().__init__()
        self._said: dict[str, str] = {}

    def on_resize(self) -> None:
        self.post_message(self.Resized())

    def show(self, said: dict[str, str]) -> None:
        self._said = said
        self.display = bool(self._said)
        self.refresh(layout=True)

    def render(self) -> Text:
        screen = self.app.size
        width = max(screen.width - 2 - LABEL_WIDTH, 10)
        wrapped = [list(plain(a).wrap(self.app.console, width)) for a in self._said.values()]
        kept = [len(lines) for lines in wrapped]
        # The first answer holds the caveats, so it may take more room, and more than the others.
        room = screen.height // 4 + min(sum(kept[:1]) - 1, screen.height // 12)
        while sum(kept) > max(room, len(kept)):
            longer = (at for at, count in enumerate(kept) if count > 1)
            kept[max(longer, key=lambda at: (kept[at] - (0 if at else 3), -at))] -= 1
        drawn = []
        for question, lines, count in zip(self._said, wrapped, kept, strict=True):
            for place, line in enumerate(_first_lines(self, lines, count, width)):
                line.stylize("bold" if question == SWITCH else "")
                label = cell("" if place else question, LABEL_WIDTH, tone(self, "muted"))
                drawn.append(Text.assemble(label, line))
        return Text("\n").join(drawn)
