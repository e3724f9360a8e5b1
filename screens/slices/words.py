"""What the Slices screen says in sentences, and the page that holds all of it."""

from collections.abc import Iterable, Mapping, Sequence

from rich.text import Text
from textual.app import ComposeResult
from textual.dom import DOMNode
from textual.widgets import Static

from requal_tui import text
from requal_tui.comparison.results import Gap, Row
from requal_tui.gate.verdicts import Ruling, Verdict
from requal_tui.report.document import Command
from requal_tui.report.sections.ways_on import ways_on
from requal_tui.report.wording import sentences
from requal_tui.report.wording.measures import bill_sentence, measure_sentence
from requal_tui.report.wording.review import label_sentences
from requal_tui.result import PromptRow, Result, gravity
from requal_tui.triage.failures.main_cause import main_cause

from ..dialogs.dialog import Page
from ..session import Session
from ..theme import plain, tone, verdict_style
from .measures import Measure

HELP = """\
Each row is one **slice** of the items, worst first. A total can rise while a slice breaks, so read
down the rows before you trust the top one.

- **old** and **new** are the incumbent's and the candidate's scores, in per cent.
- **change** is new minus old, in points, with the range that the true change probably lies in (a
  95% interval). The plot draws that range on one scale for all rows: if it crosses the zero line,
  the change could be noise.
- **floor** is the margin of error of the incumbent's score. Do not read much into a smaller change.
- **detectable drop**, before the freeze, is the smallest drop that this many items would find four
  times in five.
- **gate** is `✓ pass` when the whole interval is within the limit, `✗ FAIL` when it is clearly past
  it, and `? open` when these items cannot tell. Open is not a pass. `? suspect` would fail alone,
  `? alarm` need not pass, and `*` marks a slice that stands so on another criterion, which is
  named under the table.
- With no gate, a row has a **finding**: `▼` a regression or `▲` an improvement, after allowing for
  the number of slices; `▽` a drop that would count only if it were the one slice looked at.
- A `↳` row is the total, weighted to a traffic **mix**.

The **grid** has the change for every requirement; the sentences give the chosen cell's interval.

Under the slices are latency, cost and reliability, for the whole set and the chosen slice, gravest
first. A **gap** is evidence that is missing, such as items that the candidate did not answer.
"""


def row_words(row: Row, *, with_change: bool) -> list[str]:
    """`with_change` is for where no column gives the change with its interval."""
    first, *rest = sentences.row_sentences(row)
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


def measure_words(row: Measure) -> list[str]:
    if isinstance(row, Gap):
        where = f" in {row.slice.name}" if row.slice.parts else ""
        return [f"{text.counted(row.n, 'item')}{where} {row.description}."]
    return [measure_sentence(row), *filter(None, [bill_sentence(row)])]


def detail(
    node: DOMNode, words: Sequence[str], rulings: Iterable[Ruling], result: Result | None
) -> Text:
    """The text under the table. A ruling that is bad news goes above the row's sentences."""
    record, judgement = (result.record, result.judgement) if result else (None, None)
    widened = ""
    if record and judgement and judgement.looks > 1:  # so its interval is not the table's
        widened = f" {text.level(judgement.confidence)} CI, for round {record.round}."
    above, below = list[Text](), list[Text]()
    for ruling in rulings:
        standing = plain(ruling.standing, verdict_style(node, ruling.standing))
        said = plain(sentences.ruling_sentence(ruling))
        aside = (widened if "[" in ruling.measured else "", tone(node, "muted"))
        line = Text.assemble(standing, " ", said, aside)
        (above if ruling.verdict is Verdict.FAIL or ruling.suspect else below).append(line)
    return Text("\n").join([*above, plain(" ".join(words)), *below])


def footnote(others: Mapping[Row, Ruling]) -> str:
    """Names the criterion behind each starred verdict."""
    gravest = sorted(others.items(), key=lambda pair: gravity(pair[1]))
    names = [f"{row.slice.name} on {r.criterion.metric}" for row, r in gravest]
    return text.one_line(f"* {text.listed(names, 3)} ") if names else ""


def rule_with_keys(node: DOMNode, title: str, keys: Mapping[str, str], width: int) -> Text:
    """A title at the left of a rule, and at its right as many of the keys as fit."""
    left, right = plain(f"{title} ", "bold"), Text()
    for key, does in keys.items():
        hint = Text.assemble(" ", (key, tone(node, "accent")), (f" {does} ", tone(node, "muted")))
        if left.cell_len + right.cell_len + hint.cell_len + 3 <= width:
            right = Text.assemble(right, ("·" if right else "", tone(node, "faint")), hint)
    rule = "─" * (width - left.cell_len - right.cell_len)
    return Text.assemble(left, (rule, tone(node, "faint")), right)


def summary(session: Session) -> tuple[str, str]:
    """The headline, and the line under it."""
    result = session.result
    if result is None:
        lead = "No results are loaded." if session.frozen else "The candidate is sealed."
        return lead, "This is the incumbent alone, and how small a drop each slice can find."
    if result.judgement is None:
        return sentences.headline(result), sentences.pairing_sentence(result)
    rulings = sentences.unsettled(result)
    failed = [r.criterion.subject for r in rulings if r.verdict is Verdict.FAIL]
    if not failed:
        return sentences.headline(result), sentences.tally_sentence(result.judgement)
    more = f"; {len(rulings) - len(failed):,} inconclusive" if len(rulings) > len(failed) else ""
    return sentences.headline(result), f"Fails on {text.listed([*dict.fromkeys(failed)])}{more}."


def cause(session: Session) -> str:
    """A line for the main cause, which loading has found; or nothing."""
    found = session.result and main_cause(session.result.comparison)
    return f"{found}\n" if found else ""


def notes_of(session: Session) -> list[str]:
    if session.result is None:
        return list(session.baseline.notes)
    mixes = session.result.comparison.mixes.items()
    unsound = (f"The mix {mix} is inconclusive: {w.problem}." for mix, w in mixes if w.problem)
    return [*session.result.notes, *unsound]


def background(session: Session) -> Mapping[str, Sequence[str]]:
    """How the runs were read, paired and recorded, as sentences under headings."""
    result = session.result
    if result is None:
        meaning = [f"Overall: {session.baseline.rubric.overall}."]
        return {"Scoring": meaning, "Notes": notes_of(session)}
    return {
        "Ways on, cheapest first": [
            f"  {step.line}" if isinstance(step, Command) else step.text for step in ways_on(result)
        ],
        "Pairing": [sentences.pairing_sentence(result)],
        "People's labels": label_sentences(result.reviewed) if result.reviewed else [],
        "Gaps": sentences.gap_sentences(result),
        "Notes": notes_of(session),
        "Fields": sentences.reading_sentences(result),
        "Record": sentences.record_sentences(result),
    }


def rulings_for(result: Result, row: Row, unsettled: Iterable[Ruling]) -> list[Ruling]:
    """The row's own ruling, and the others on its slice that did not pass; failures first."""
    own = result.ruling_on_row(row)
    whole = not row.slice.parts
    others = (r for r in unsettled if not whole or r.criterion.metric == row.requirement)
    rulings = [*filter(None, [own]), *(ruling for ruling in others if ruling is not own)]
    return sorted(rulings, key=lambda ruling: ruling.verdict is not Verdict.FAIL)


class AboutPage(Page):
    def __init__(self, chosen: Text, session: Session) -> None:
        super().__init__("About these results")
        self._chosen, self._sections = chosen, background(session)

    def compose_body(self) -> ComposeResult:
        yield Static("The chosen row", classes="heading")
        yield Static(self._chosen)
        for title, lines in self._sections.items():
            if lines:
                yield Static(title, classes="heading")
                yield Static(plain("\n".join(lines)))
