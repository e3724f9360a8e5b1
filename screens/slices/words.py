"""What the Slices screen says in sentences, and the page that holds all of it."""

from collections.abc import Iterable, Mapping, Sequence

from rich.text import Text
from textual.app import ComposeResult
from textual.dom import DOMNode
from textual.widgets import Static

from requal_tui import text
from requal_tui.comparison.results import Gap, Row
from requal_tui.gate.verdicts import Ruling, Verdict
from requal_tui.report.outline import NOW
from requal_tui.report.wording import sentences
from requal_tui.report.wording.measures import bill_sentences, measure_sentence
from requal_tui.report.wording.record import mix_sentences
from requal_tui.report.wording.review import label_sentences
from requal_tui.result import PromptRow, Result

from ..dialogs.dialog import Page
from ..session import Session
from ..theme import plain, tone, verdict_style
from .measures import Measure

HELP = """\
The first lines answer four questions. Each row under them is one **slice** of the items, worst
first. A total can rise while a slice breaks, so read down the rows before you trust the top one.

- **old** and **new** are the incumbent's and the candidate's scores, in per cent.
- **change** is new minus old, in points, with the range that the true change probably lies in (a
  95% interval). The plot draws that range on one scale for all rows: if it crosses the zero line,
  the change could be noise.
- The **detection floor** is the margin of error (±) of the incumbent's score. Do not read much
  into a smaller change.
- **detectable drop**, before the freeze, is the smallest drop that this many items would find four
  times in five.
- **gate** is `✓ pass` when the whole interval is within the limit, `✗ FAIL` when it is clearly past
  it, and `? inconclusive` when these items cannot tell, which is not a pass. It is grey where
  the limit is watched only, or was accepted. A slice's other
  limits have rows of their own in the lower list.
- With no gate, a row has a **finding**: `▼` a regression or `▲` an improvement, after allowing for
  the number of slices; `▽` a drop that would count only if it were the one slice looked at.
- A `↳` row is the total, weighted to a traffic **mix**.

The **grid** has the change for every requirement; the sentences give the chosen cell's interval.

The lower list has all else that bars a pass, then latency, cost and reliability for the whole set
and the chosen slice. Those that neither moved nor have a limit are folded. A **gap** is evidence
that is missing, such as items that the candidate did not answer.
"""


def row_words(row: Row, *, with_change: bool, ruled: bool) -> list[str]:
    """`with_change` is for where no column gives the change with its interval. A row that is
    `ruled` leaves it to the ruling to say how many items would settle it."""
    first, *rest = sentences.row_sentences(row)
    rest = rest[:-1] if ruled and row.delta and row.settling else rest
    if row.mix:
        first = f"Weighted to {row.mix}, {first}"
    if with_change and row.delta:
        change = text.change(row.delta.value, row.delta.low, row.delta.high)
        rest.insert(0, f"The change is {change}: {sentences.finding_word(row)}.")
    return [first, *rest]


def prompt_words(both: PromptRow) -> list[str]:
    gap = both.gap.delta
    if gap is None:
        return [f"{both.slice.name}: no held-out item was scored on both prompts."]
    return [
        f"{both.slice.name}: {both.existing.candidate} on the existing prompt, and "
        f"{both.retuned.candidate} re-tuned; "
        f"the gap is {text.change(gap.value, gap.low, gap.high)}.",
        f"The incumbent scores {both.retuned.incumbent} on the same items.",
    ]


def measure_words(measure: Measure, currency: str | None) -> list[str]:
    row = measure.source
    if row is None:
        return [] if measure.ruling else ["These have no limit, and no clear change."]
    if isinstance(row, Gap):
        where = f" in {row.slice.name}" if row.slice.parts else ""
        return [f"{text.counted(row.n, 'item')}{where} {row.description}."]
    if isinstance(row, Row):
        return row_words(row, with_change=True, ruled=measure.ruling is not None)
    return [measure_sentence(row), *bill_sentences([row], currency)]


def detail(
    node: DOMNode, words: Sequence[str], rulings: Iterable[Ruling], result: Result | None
) -> Text:
    """The text under the table. A ruling that is no pass goes above the row's sentences."""
    record, judgement = (result.record, result.judgement) if result else (None, None)
    widened = ""
    if record and judgement and judgement.is_stricter and not judgement.on_labels:
        widened = f" {text.level(judgement.confidence)} CI, for round {record.round.number}."
    above, below = list[Text](), list[Text]()
    for ruling in rulings:
        standing = plain(
            sentences.ruling_words(ruling, result), verdict_style(node, ruling.verdict)
        )
        said = plain(sentences.ruling_sentence(ruling))
        aside = (
            widened if ruling.evidence.estimate and ruling.criterion.is_test else "",
            tone(node, "muted"),
        )
        line = Text.assemble(standing, " · ", said, aside)
        (below if ruling.verdict is Verdict.PASS else above).append(line)
    return Text("\n").join(filter(None, [*above, plain(" ".join(words)), *below]))


def rule_with_keys(node: DOMNode, title: str, keys: Mapping[str, str]) -> Text:
    """A title at the left of a rule, and at its right as many of the keys as fit."""
    left, right, width = plain(f"{title} ", "bold"), Text(), node.app.size.width - 4
    for key, does in keys.items():
        hint = Text.assemble(" ", (key, tone(node, "accent")), (f" {does} ", tone(node, "muted")))
        if left.cell_len + right.cell_len + hint.cell_len + 3 <= width:
            right = Text.assemble(right, ("·" if right else "", tone(node, "faint")), hint)
    rule = "─" * (width - left.cell_len - right.cell_len)
    return Text.assemble(left, (rule, tone(node, "faint")), right)


def without_results(session: Session) -> Text:
    lead = "No results are loaded." if session.frozen else "The candidate is sealed."
    about = "\nThis is the incumbent alone, and how small a drop each slice can find."
    return Text.assemble((lead, "bold"), about)


def notes_of(session: Session) -> list[str]:
    if session.result is None:
        return list(session.baseline.notes)
    return [*session.result.notes, *mix_sentences(session.result)]


def background(session: Session) -> Mapping[str, Sequence[str]]:
    """How the runs were read, paired and recorded, as sentences under headings."""
    result = session.result
    if result is None:
        meaning = [f"Overall: {session.baseline.rubric.overall}."]
        return {"Scoring": meaning, "Notes": notes_of(session)}
    assert session.outline
    steps = [f"{step.text}\n  {step.command}".rstrip() for step in session.outline.steps]
    labels = label_sentences(result.reviewed) if result.reviewed else []
    return {
        **session.outline.answers,
        NOW: steps,
        "People's labels": labels,
        **session.outline.facts,
    }


class AboutPage(Page):
    def __init__(self, sections: Mapping[str, Sequence[str]], chosen: Text | None = None) -> None:
        super().__init__("About these results")
        self._chosen, self._sections = chosen, sections

    def compose_body(self) -> ComposeResult:
        if self._chosen:
            yield Static("The chosen row", classes="heading")
            yield Static(self._chosen)
        for title, lines in self._sections.items():
            if lines:
                yield Static(title, classes="heading")
                yield Static(plain("\n".join(lines)))
