"""The rows above and below the slices: what bars a pass, gaps, and the other measures."""

from collections.abc import Iterator, Sequence

from rich.text import Text

from requal_tui import text
from requal_tui.comparison import COST, OVERALL, WHOLE, Gap, OperationalRow, Row
from requal_tui.frozen import Frozen
from requal_tui.gate import Ruling
from requal_tui.report.outline import Outline
from requal_tui.report.wording.measures import measure_label, measure_value
from requal_tui.report.wording.sentences import ruling_cause
from requal_tui.result import AnyRow, Result
from requal_tui.triage.concerns import Concern, concerns_of, rests_on_labels
from requal_tui.triage.failures.causes import Cause

from ..jobs import Later
from ..session import Selection
from ..theme import flat
from ..widgets.table import Cells, ListLine, Tabulated, fixed, rule

FIRST_FEW = 6
Causes = Later[AnyRow, Cause | None]


class Group(Frozen):
    title: str
    facts: Sequence[Concern]
    shown: int
    """How many are listed while it is folded."""
    fold: str = ""
    """What stands for them all, where none is listed."""


def groups_of(result: Result, outline: Outline, *, roomy: bool) -> list[Group]:
    """Return the groups that go above the slices, and last the one that goes below."""
    found = concerns_of(result, outline.blockers, outline.allowed)
    limits = f"{len(found.undecided):,} limits are" if found.undecided[1:] else "1 limit is"
    shown = 0 if found.broken and not roomy else FIRST_FEW
    others = "other limits and measures" if result.judgement else "other measures"
    return [
        Group("Broken", found.broken, FIRST_FEW),
        Group("Undecided", found.undecided, shown, f"{limits} undecided"),
        Group("Also worse" if found.undecided else "Got worse", found.worse, FIRST_FEW - 2),
        Group("Gaps", found.gaps, FIRST_FEW),
        Group(others, found.others, 0, f"{others} ({len(found.others):,})"),
    ]


def selection_of(fact: Concern, requirement: str = OVERALL) -> Selection:
    """Return the items that a concern is about. `requirement` is for one that is on no score."""
    source, ruling = fact.source, fact.ruling
    return Selection(
        source.slice if source else WHOLE,
        source.requirement if isinstance(source, Row) else requirement,
        source.metric if isinstance(source, OperationalRow) else None,
        criterion=ruling.criterion.name if ruling else None,
    )


def ruling_look(ruling: Ruling) -> tuple[str, str]:
    """Return its mark and style. What bars no pass and was not shown to hold is quiet."""
    return ("·", "muted") if ruling.waived else (ruling.verdict.sign, ruling.verdict)


def concern_name(fact: Concern) -> str:
    """Return a short name, such as "de_invoices score"."""
    row = fact.source
    if fact.ruling and (fact.is_built_in or row is None):
        return str(fact.ruling.criterion)
    assert row
    if isinstance(row, Gap):
        what = row.kind.replace("_", " ")
    elif isinstance(row, Row):
        what = "score" if row.requirement == OVERALL else row.requirement
    else:
        what = "cost per 1,000" if row.metric == COST else measure_label(row.metric)
    if row.slice.parts:
        return f"{row.slice.name} {what}"
    return "total score" if what == "score" else what


def _marked_name(fact: Concern) -> Text:
    mark = ("▼", "bad") if fact.got_worse else ("·", "muted")
    if fact.ruling:
        mark = ruling_look(fact.ruling)
    elif isinstance(fact.source, Gap):
        mark = "?", "open"
    return flat(*mark) + flat(f" {concern_name(fact)}")


def old_and_new(row: AnyRow | Gap | None) -> str:
    """Return the two runs' values, such as "4.1 → 8.2 s", or a gap's size."""
    if isinstance(row, Gap):
        return text.counted(row.n, "item")
    if isinstance(row, OperationalRow):
        old, new = (measure_value(side, row.unit) for side in (row.incumbent, row.candidate))
        unit = new.lstrip("0123456789.,")
        return f"{old.removesuffix(unit)} → {new}"
    if row and row.incumbent and row.candidate:
        return f"{text.points(row.incumbent.rate)} → {text.percent(row.candidate.rate)}"
    return f"{text.signed_points(row.change)} pt" if row and row.delta else ""


def _limit(ruling: Ruling) -> str:
    criterion = ruling.criterion
    if not criterion.compares:
        return f"{'min' if criterion.kind.at_least else 'max'} {criterion.shown_limit}"
    if not criterion.limit:
        return "no drop" if criterion.on_scores else "no rise"
    return f"max {'−' if criterion.on_scores else '+'}{criterion.shown_limit}"


def quoted(cause: Cause) -> str:
    """Return the outputs' words that a cause speaks of, to follow it. A report leaves them out."""
    return f' ("{text.one_line(cause.quote, 60)}")' if cause.quote else ""


def _remark(fact: Concern, result: Result, causes: Causes) -> str:
    row, ruling = fact.source, fact.ruling
    if fact.got_worse and isinstance(row, AnyRow) and (cause := causes.get(row)):
        return (cause.short or cause.sentence) + quoted(cause)
    if ruling is None:
        return row.description if isinstance(row, Gap) else ""
    if not ruling.reason:
        if ruling.holds_open and ruling.suspect:
            return f"{ruling.cause}, but it could be chance"
        if ruling.holds_open and ruling.settling and ruling.settling.more:
            return f"needs {ruling.settling.more:,} more items"
        if ruling.failed:
            return "" if fact.got_worse else "past its limit, but no worse"
    return ruling_cause(ruling, result) or ruling.reason or ""


def group_lines(
    result: Result, group: Group, causes: Causes, width: int, *, is_open: bool
) -> Iterator[ListLine[Concern | Group]]:
    """Yield its title, its first facts, and a fold with the rest under it if it `is_open`.

    Each fact has its cause beside it or, where that would not fit, on a line of its own.
    """

    def cells(fact: Concern) -> Cells:
        ruling, found = fact.ruling, old_and_new(fact.source)
        if ruling and rests_on_labels(result, ruling):
            estimate = ruling.evidence.estimate
            found = f"{ruling.criterion.found_parts(estimate)[0]} by labels" if estimate else ""
        limit = _limit(ruling) if ruling and fact.source else ""
        return {"_name": _marked_name(fact), "_found": found, "_limit": flat(limit, "muted")}

    def lines(facts: Sequence[Concern]) -> Iterator[ListLine[Concern | Group]]:
        for fact in facts:
            line = _marked_name(fact) if fact.is_built_in else table.draw(cells(fact))
            remark = flat(_remark(fact, result, causes), "" if fact.got_worse else "muted")
            if remark and line.cell_len + 2 + remark.cell_len > width:
                yield fixed(line, fact, fact)
                yield fixed(flat("  └ ", "faint") + remark)
            else:
                yield fixed(line + "  " + remark, fact, fact)

    first, rest = group.facts[: group.shown], group.facts[group.shown :]
    listed = [fact for fact in (group.facts if is_open else first) if not fact.is_built_in]
    table = Tabulated(listed, cells, width, left=["_limit"], spare=["_limit"], least=26)
    if first:
        yield rule(group.title, "", width)
    yield from lines(first)
    if rest:
        label = f"{len(rest):,} more" if first else group.fold
        style = "open" if group.title == "Undecided" else "muted"
        yield fixed(flat(f"{'▾' if is_open else '▸'} {label}", style), group, group.title)
        yield from lines(rest if is_open else ())
