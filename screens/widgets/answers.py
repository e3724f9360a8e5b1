"""The four answers at the top of the first screen."""

from rich.text import Text
from textual.message import Message
from textual.widget import Widget

from requal_tui.report.wording import candidates, sentences
from requal_tui.report.wording.answers import NOW, SWITCH, WHY, WORSE
from requal_tui.text import one_line

from ..session import Session
from ..theme import cell, plain, tone
from .doubts import doubt_lines

LABEL_WIDTH = len(WORSE) + 2


def answer_lines(session: Session) -> dict[str, str]:
    """Each question that has an answer. The doubts are left to their banner."""
    found = session.answers
    if found is None:
        return {}
    doubts = {words for _, words, _ in doubt_lines(session)}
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


def lineup_answers(session: Session) -> dict[str, list[str]]:
    """The same questions for several candidates. What got worse begins with the last ranked."""
    lineup, found = session.lineup, session.answers_by_name
    assert lineup
    each = [(c, found[c.result.comparison.name]) for c in reversed(lineup.ranked)]
    said = {
        SWITCH: [
            candidates.recommendation(lineup),
            candidates.caveat(lineup) or "",
            *(sentences.provisos(lineup.recommended.result) if lineup.recommended else ()),
            *candidates.doubt_sentences(lineup),
            candidates.contenders_sentence(lineup),
        ],
        WORSE: [
            " ".join([f"{c.name}:", a.worse, *sentences.gap_sentences(c.result)]) for c, a in each
        ],
        WHY: [f"{c.name}: {a.why}" for c, a in each if a.why],
        NOW: [found[candidates.nearest(lineup).result.comparison.name].now],
    }
    return {q: [*map(one_line, filter(None, told))] for q, told in said.items() if any(told)}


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
    """The longest answers are cut until all fit in a third of the screen; `i` has them whole."""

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
        while sum(kept) > max(screen.height // 3, len(kept)):
            # The first answer holds the caveats, so it may keep three lines more than the others.
            longer = (at for at, count in enumerate(kept) if count > 1)
            kept[max(longer, key=lambda at: (kept[at] - (0 if at else 3), at))] -= 1
        drawn = []
        for question, lines, count in zip(self._said, wrapped, kept, strict=True):
            for place, line in enumerate(_first_lines(self, lines, count, width)):
                line.stylize("bold" if question == SWITCH else "")
                label = cell("" if place else question, LABEL_WIDTH, tone(self, "muted"))
                drawn.append(Text.assemble(label, line))
        return Text("\n").join(drawn)
