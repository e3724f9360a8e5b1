"""The four answers at the top of the first screen."""

from rich.text import Text
from textual.widget import Widget

from requal_tui.report.wording.answers import NOW, SWITCH, WHY, WORSE
from requal_tui.text import one_line

from ..session import Session
from ..theme import cell, plain, tone
from .doubts import doubt_lines

LABEL_WIDTH = len(WORSE) + 1


def answer_lines(session: Session) -> dict[str, str]:
    """Each question that has an answer. The doubts are left to their banner."""
    found = session.answers
    if found is None:
        return {}
    doubts = {words for _, words in doubt_lines(session)}
    caveats = [caveat for caveat in map(one_line, found.caveats) if caveat not in doubts]
    now = found.now
    if session.study is None and session.baseline.rubric.scores:
        now += " Ctrl+S makes a study, with a gate."
    said = {
        SWITCH: " ".join([found.switch, *caveats]),
        WORSE: found.worse,
        WHY: found.why,
        NOW: now,
    }
    return {question: one_line(answer.strip()) for question, answer in said.items() if answer}


class AnswersPanel(Widget):
    """The longest answers are cut until all fit in a third of the screen; `i` has them whole."""

    DEFAULT_CSS = """
    AnswersPanel { height: auto; padding-left: 1; }
    .-tall AnswersPanel { padding: 1 0 1 1; }
    """
    SCOPED_CSS = False

    def __init__(self) -> None:
        super().__init__()
        self._said: dict[str, str] = {}

    def show(self, session: Session) -> None:
        self._said = answer_lines(session)
        self.display = bool(self._said)
        self.refresh(layout=True)

    def render(self) -> Text:
        screen = self.app.size
        width = max(screen.width - 1 - LABEL_WIDTH, 10)
        wrapped = [list(plain(a).wrap(self.app.console, width)) for a in self._said.values()]
        kept = [len(lines) for lines in wrapped]
        while sum(kept) > max(screen.height // 3, len(kept)):
            kept[max(range(len(kept)), key=lambda at: (kept[at], at))] -= 1
        drawn = []
        for question, lines, count in zip(self._said, wrapped, kept, strict=True):
            if count < len(lines):
                lines[count - 1].rstrip()
                lines[count - 1].truncate(width - 8)
                lines[count - 1].append("… ").append("i more", tone(self, "accent"))
            for place, line in enumerate(lines[:count]):
                line.stylize("bold" if question == SWITCH else "")
                label = cell("" if place else question, LABEL_WIDTH, tone(self, "muted"))
                drawn.append(Text.assemble(label, line))
        return Text("\n").join(drawn)
