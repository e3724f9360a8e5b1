"""Behaviour as a section of a document, and as JSON. Both quote only if the result says to."""

from dataclasses import asdict
from typing import Any

from requal_tui import text
from requal_tui.behaviour.results import Change, LabelTable
from requal_tui.comparison.results import Estimate, Rate
from requal_tui.report.document import Block, Section, remark
from requal_tui.report.tables import Cell, Column, Line, Table, number
from requal_tui.report.wording import behaviour as words
from requal_tui.result import Result

SHOWN_WITH_SCORES, SHOWN_ALONE = 4, 12
TITLE = "Behaviour"
LABEL_WIDTH = 12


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
    return Section(TITLE, [*blocks, remark(" ".join([*said, words.coverage_sentence(behaviour)]))])


def _line(change: Change, quote: bool) -> Line:
    def side(value: Rate | Estimate) -> Cell:
        show = text.points if isinstance(value, Rate) else "{:,.0f}".format
        return Cell(words.side_value(value), aside=text.interval(value.low, value.high, show))

    name = words.change_name(change, quote=quote)
    sides = side(change.incumbent), side(change.candidate)
    return Line([name, f"{change.n:,}", *sides, words.change_value(change)])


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


def behaviour_json(result: Result) -> dict[str, Any]:
    behaviour = result.behaviour
    outputs, labels = behaviour and behaviour.outputs, behaviour and behaviour.labels
    return {
        "behaviour": [_row(row, result.quotes) for row in (behaviour.rows if behaviour else ())],
        "identical": outputs.identical if outputs else None,
        "behaviour_sample": {"read": outputs.new.height, "of": outputs.total}
        if outputs and outputs.sampled
        else None,
        "label_shift": {"labels": labels.labels if result.quotes else None, "counts": labels.counts}
        if labels
        else None,
    }


def _row(row: Change, quote: bool) -> dict[str, Any]:
    def side(value: Rate | Estimate) -> dict[str, Any]:
        return {key: number for key, number in asdict(value).items() if key != "alpha"}

    return {
        "name": row.trait.name,
        "description": row.trait.label(quote=quote),
        "slice": dict(row.slice.parts),
        "unit": "rate" if isinstance(row.incumbent, Rate) else "characters",
        "n": row.n,
        "incumbent": side(row.incumbent),
        "candidate": side(row.candidate),
        "delta": side(row.delta),
        "adjusted_p": row.adjusted_p,
        "finding": "changed" if row.changed else "inconclusive",
        "same_as": row.same_as and row.same_as.name,
    }
