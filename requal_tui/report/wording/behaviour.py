"""Changes in behaviour, as sentences and tables. With `quote` they hold users' private text."""

from collections.abc import Iterator
from itertools import compress

from requal_tui import text
from requal_tui.behaviour.results import Behaviour, Change, LabelTable
from requal_tui.behaviour.traits import LENGTH, Family
from requal_tui.comparison import Estimate, Rate
from requal_tui.report.document import Cell, Cells, Line, Part, TextTable, remark, table_of
from requal_tui.result import Result

SHOWN_WITH_SCORES, SHOWN_ALONE = 4, 12
LABEL_WIDTH = 12


def change_name(change: Change, *, quote: bool) -> str:
    """Return the trait that changed, with any that took its place, and the slice."""
    name = change.trait.label(quote=quote)
    if change.instead:
        name += f" → {change.instead.trait.label(quote=quote)}"
    return f"{name} ({change.slice.name})" if change.group else name


def change_sentence(change: Change, *, quote: bool) -> str:
    """Return a change as a sentence, with its counts."""
    said = _clause(change, quote)
    if change.instead:
        said += f", and {_clause(change.instead, quote)}"
    return text.capital(f"in {change.slice.name}, {said}." if change.group else f"{said}.")


def _clause(change: Change, quote: bool) -> str:
    """Return one change as a clause, with its counts or lengths before and after."""
    trait, old, new = change.trait, change.incumbent, change.candidate
    if isinstance(old, Estimate) or isinstance(new, Estimate):
        before, after = change.values
        fell = "collapsed" if change.collapsed else "shrank"
        verb = "grew" if change.rose else fell
        return f"answers {verb} from a median of {before:,.0f} characters to {after:,.0f}"
    count, label = "", trait.label(quote=quote)
    span = f"{side_value(old)} of {old.n:,} → {side_value(new)} of {new.n:,}"
    if change.are_counts:
        count = f"{abs(new.passes - old.passes):,.0f} "
        span = f"{old.passes:,.0f} → {new.passes:,.0f} of {new.n:,}"
    if trait.family is Family.KEY and not change.rose:
        more = "" if count and old.rate == 1 else "more "
        return f"{label} is missing from {count}{more}answers ({span})"
    more = "more" if change.rose else "fewer"
    return f"{count}{more} answers {trait.verb.format(label)} ({span})"


def side_value(side: Rate | Estimate) -> str:
    """Return one run's share of answers, or their length."""
    return text.percent(side.rate) if isinstance(side, Rate) else f"{side.value:,.0f} chars"


def change_value(change: Change) -> str:
    """Return a change in points with its interval, or one of length in per cent."""
    delta, before = change.delta, change.values[0]
    if change.trait is not LENGTH:
        return text.change(delta)
    return f"{text.signed_points(delta.value / before)}%" if before else text.ABSENT


def coverage_sentence(behaviour: Behaviour) -> str:
    """Return how many outputs are identical, and how many were read."""
    outputs = behaviour.outputs
    if outputs.identical is None:
        read, said = outputs.both.height, f"{outputs.total:,} unpaired outputs."
    else:
        pairs = text.counted(outputs.total, "pair")
        read, said = outputs.old.height, f"Identical outputs: {outputs.identical:,} of {pairs}."
    return f"{said} Behaviour is from a seeded sample of {read:,}." if outputs.sampled else said


def behaviour_tables(result: Result) -> Iterator[Part]:
    """Yield the largest changes. Beside scores, nothing is said if all was read and none moved."""
    behaviour, scores = result.behaviour, result.rubric.scores
    if behaviour is None or (scores and not behaviour.moved and not behaviour.outputs.sampled):
        return
    # Unquoted, several changes can have one name, and the largest stands for them.
    named: dict[tuple[str, bool], Change] = {}
    for each in behaviour.moved:
        named.setdefault((change_name(each, quote=result.quotes), each.rose), each)
    shown = list(named.values())[: SHOWN_WITH_SCORES if scores else SHOWN_ALONE]
    said, labels = coverage_sentence(behaviour), behaviour.labels
    yield table_of(_cells(each, result) for each in shown)
    if not shown:
        said = f"No trait changed by more than chance. {said}"
    elif labels and (result.quotes or (labels.public and not scores)):
        yield _label_table(labels)
    if more := len(behaviour.moved) - len(shown):
        said += f" The app's Pairs screen has {more:,} more."
    if not result.quotes and any(each.trait.is_private for each in shown):
        said += " --include-text quotes the outputs' own words."
    yield remark(said)


def _cells(change: Change, result: Result) -> Cells:
    show = "{:,.0f}".format if change.trait is LENGTH else text.points
    old, new = (
        Cell(side_value(side), aside=text.interval(side, show))
        for side in (change.incumbent, change.candidate)
    )
    name, moved = change_name(change, quote=result.quotes), change_value(change)
    return {"changed": name, "n": change.n, "old": old, "new": new, "change [95% CI]": moved}


def _label_table(labels: LabelTable) -> TextTable:
    """Return the items by old and new label, without the rows and columns that have none."""
    names = [text.one_line(label, LABEL_WIDTH) for label in labels.names]
    used = [*map(any, zip(*labels.counts, strict=True))]
    lines = [
        Line([name, *compress(row, used)])
        for name, row in zip(names, labels.counts, strict=True)
        if any(row)
    ]
    return TextTable(["old ↓ new →", *compress(names, used)], lines)
