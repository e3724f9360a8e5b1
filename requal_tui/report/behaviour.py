"""Behaviour as a section of a document. It quotes only if the result says to."""

from requal_tui import text
from requal_tui.behaviour.results import Behaviour, Change, LabelTable
from requal_tui.comparison.results import WHOLE, Estimate, Rate
from requal_tui.report.document import Block, Section, remark
from requal_tui.report.tables import Cell, Column, Line, Table, number
from requal_tui.result import Result

SHOWN_WITH_SCORES, SHOWN_ALONE = 4, 12
TITLE = "Behaviour"
LABEL_WIDTH = 12
NO_CHANGE = "No change in behaviour was found."


def change_name(change: Change, *, quote: bool) -> str:
    label = change.trait.label(quote=quote)
    return label if change.slice is WHOLE else f"{label} ({change.slice.name})"


def change_sentence(change: Change, *, quote: bool) -> str:
    old, new = change.incumbent, change.candidate
    where = "" if change.slice is WHOLE else f"in {change.slice.name}, "
    if isinstance(old, Rate) and isinstance(new, Rate):
        span = f"{text.percent(old.rate)} (n={old.n:,}) to {text.percent(new.rate)} (n={new.n:,})"
        if old.n == new.n:
            counts = (f"{rate.passes:,.1f}".removesuffix(".0") for rate in (old, new))
            span = f"{' to '.join(counts)} of {text.counted(new.n, 'answer')}"
        return text.capital(f"{where}{change.trait.label(quote=quote)} went from {span}.")
    before, after = change.values
    verb = "grew" if change.rose else "collapsed" if change.collapsed else "shrank"
    return text.capital(
        f"{where}answers {verb} from a median of {before:,.0f} characters to {after:,.0f}."
    )


def side_value(side: Rate | Estimate) -> str:
    return text.percent(side.rate) if isinstance(side, Rate) else f"{side.value:,.0f} chars"


def change_value(change: Change) -> str:
    delta, (before, _) = change.delta, change.values
    if isinstance(change.incumbent, Rate):
        return text.change(delta.value, delta.low, delta.high)
    return f"{text.signed_points(delta.value / before)}%" if before else text.ABSENT


def coverage_sentence(behaviour: Behaviour) -> str:
    outputs = behaviour.outputs
    if outputs.identical is None:
        read, said = outputs.old.height + outputs.new.height, f"{outputs.total:,} unpaired outputs."
    else:
        pairs = text.counted(outputs.total, "pair")
        read, said = outputs.old.height, f"Identical outputs: {outputs.identical:,} of {pairs}."
    sample = f" Behaviour is from a seeded sample of {read:,}." if outputs.sampled else ""
    return said + sample


def behaviour_section(result: Result) -> Section:
    behaviour, scores = result.behaviour, result.comparison.baseline.rubric.scores
    if behaviour is None or (scores and not behaviour.moved and not behaviour.outputs.sampled):
        return Section(TITLE, [])
    shown = behaviour.moved[: SHOWN_WITH_SCORES if scores else SHOWN_ALONE]
    change = f"change [{text.level(1 - result.comparison.alpha)} CI]"
    columns = [Column("changed"), *map(number, ("n", "old", "new", change))]
    blocks: list[Block] = (
        [Table(columns, [_line(c, result.quotes) for c in shown])] if shown else []
    )
    if result.quotes and behaviour.labels and shown:
        blocks.append(label_table(behaviour.labels))
    said = [] if shown else ["No trait changed by more than chance."]
    if more := len(behaviour.moved) - len(shown):
        said.append(f"The app's Changes screen has {more:,} more.")
    if not result.quotes and any(change.trait.quoted for change in shown):
        said.append("--include-text names the phrases, keys and labels.")
    return Section(TITLE, [*blocks, remark(" ".join([*said, coverage_sentence(behaviour)]))])


def _line(change: Change, quote: bool) -> Line:
    def side(value: Rate | Estimate) -> Cell:
        show = text.points if isinstance(value, Rate) else "{:,.0f}".format
        return Cell(side_value(value), aside=text.interval(value.low, value.high, show))

    name = change_name(change, quote=quote)
    sides = side(change.incumbent), side(change.candidate)
    return Line([name, f"{change.n:,}", *sides, change_value(change)])


def label_table(labels: LabelTable) -> Table:
    """Rows and columns with no answers are left out."""
    names = [text.one_line(label, LABEL_WIDTH) for label in (*labels.labels, "(other)")]
    used = [i for i in range(len(names)) if any(row[i] for row in labels.counts)]
    lines = [
        Line([name, *(f"{row[i]:,}" for i in used)])
        for name, row in zip(names, labels.counts, strict=True)
        if any(row)
    ]
    return Table([Column("old ↓ new →"), *(number(names[i]) for i in used)], lines)
