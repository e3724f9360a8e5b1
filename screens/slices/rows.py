"""The rows of the Slices screen: what bars a pass, gaps and measures, and the slices' scores."""

from collections.abc import Iterator, Sequence

from rich.text import Text

from requal_tui import text
from requal_tui.comparison import COST, OVERALL, WHOLE, Finding, Gap, OperationalRow, Row
from requal_tui.frozen import Frozen
from requal_tui.gate import Ruling
from requal_tui.report.outline import Outline
from requal_tui.report.outline.answers import Mention
from requal_tui.report.plot import Scale, interval_plot
from requal_tui.report.tables import is_drop, rate_cell
from requal_tui.report.wording.sentences import measure_label, measure_value, ruling_cause
from requal_tui.result import AnyRow, Result
from requal_tui.triage.concerns import (
    Concern,
    against_limit,
    concern_of,
    own_ruling,
    rests_on_labels,
)
from requal_tui.triage.failures.causes import Cause
from requal_tui.triage.movements import slices_standing_out

from ..jobs import Later
from ..session import Selection
from ..theme import flat
from ..widgets.lists import Cells, ListLine, Tabulated, fixed, grid, rule

FIRST_FEW = 6
PLOT_CELLS, WIDEST_PLOT = 24, 61
_HEAVY = str.maketrans("─┼", "━┿")
_FEWER_WORDS = {
    "accepted": "signed",
    "watched only": "watched",
    "too few items": "too few",
    "too few labels": "too few",
    "too close to call": "too close",
    "signs of a drop": "worse?",
}
Causes = Later[AnyRow, Cause | None]


# What goes above and below the slices


class Group(Frozen):
    title: str
    facts: Sequence[Concern]
    shown: int
    """How many are listed while it is folded."""
    fold: str = ""
    """What stands for them all, where none is listed."""


Subject = Concern | Group
"""What a line of the list is about."""


def groups_of(result: Result, outline: Outline, *, roomy: bool) -> list[Group]:
    """Return the groups that go above the slices, and last the one that goes below."""
    first = [_as_judged(result, entry) for entry in outline.blockers]
    broken = [c for c in first if c.ruling and c.ruling.failed]
    undecided = [c for c in first if c.ruling and c.ruling.holds_open]
    worse = [c for c in first if not (c.ruling and c.ruling.bars_pass)]
    worse += [_as_judged(result, entry) for entry in outline.allowed]
    # A slice's own row shows its gravest limit on a score.
    above = {id(each.ruling) for each in (*first, *worse)}
    rulings = (r for r in result.gravest_first if not (id(r) in above or r.criterion.is_built_in))
    limits = [
        concern_of(result, ruling)
        for ruling in rulings
        if ruling is not result.ruling_on(ruling.criterion.slice) or rests_on_labels(result, ruling)
    ]
    listed = {each.source for each in (*first, *worse, *limits)}
    measures = [row for row in result.comparison.operational if row.slice is WHOLE]
    measures += slices_standing_out(result)
    gaps = result.comparison.gaps
    others = [
        concern_of(result, r) for r in result.rulings if r.accepted and r.criterion.is_built_in
    ]
    if broken:  # beside a broken limit, what bars no pass waits below
        others, worse = others + worse, []
    others += limits
    others += [Concern(gap) for gap in gaps if gap.slice is not WHOLE]
    others += [Concern(row) for row in measures if row not in listed]

    count = f"{len(undecided):,} limits are" if undecided[1:] else "1 limit is"
    shown = 0 if broken and not roomy else FIRST_FEW
    rest = "other limits and measures" if result.judgement else "other measures"
    return [
        Group("Broken", broken, FIRST_FEW),
        Group("Undecided", undecided, shown, f"{count} undecided"),
        Group("Also worse" if undecided else "Got worse", worse, FIRST_FEW - 2),
        Group("Gaps", [Concern(gap) for gap in gaps if gap.slice is WHOLE], FIRST_FEW),
        Group(rest, others, 0, f"{rest} ({len(others):,})"),
    ]


def _as_judged(result: Result, entry: Mention) -> Concern:
    """Return the entry as a concern. A limit on the total goes with the row of its weighting."""
    row = entry.row
    if entry.ruling and row is None:
        return concern_of(result, entry.ruling)
    if isinstance(row, Row) and entry.ruling and row.slice is WHOLE and not result.on_labels:
        judged = row.requirement, result.comparison.weights.name
        row = next((r for r in result.comparison.weighted if (r.requirement, r.mix) == judged), row)
    return Concern(row, entry.ruling, entry.got_worse)


def selection_of(fact: Concern, requirement: str = OVERALL) -> Selection:
    """Return the items that a concern is about. `requirement` is for one that is on no score."""
    source, ruling = fact.source, fact.ruling
    return Selection(
        source.slice if source else WHOLE,
        source.requirement if isinstance(source, Row) else requirement,
        source.metric if isinstance(source, OperationalRow) else None,
        criterion=ruling.criterion.name if ruling else None,
    )


def _ruling_look(ruling: Ruling) -> tuple[str, str]:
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
        mark = _ruling_look(fact.ruling)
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
) -> Iterator[ListLine[Subject]]:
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

    def lines(facts: Sequence[Concern]) -> Iterator[ListLine[Subject]]:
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


# The tables of scores


def _look(row: Row, ruling: Ruling | None) -> tuple[str, str]:
    """Return a mark and a style, by the limit on this score or, with none, by its finding."""
    if ruling and not (ruling.waived and is_drop(row)):
        return _ruling_look(ruling)
    if row.suspect:
        return "▽", "open"
    if row.fell:
        return "▼", "bad"
    return ("▲", "good") if row.finding is Finding.IMPROVEMENT else ("·", "muted")


def _word(row: Row, ruling: Ruling | None) -> str:
    if ruling is None:
        if row.delta is None:
            return "no data"
        if is_drop(row):
            return "worse" if row.fell else "worse?"
        if row.pairs and not (row.pairs.regressed or row.pairs.fixed or row.change):
            return "same"
        return "better" if row.finding is Finding.IMPROVEMENT else "unclear"
    if ruling.passed:
        return "pass ▼" if row.fell else "pass"
    if ruling.failed:
        return "broken"
    return _FEWER_WORDS.get(ruling.cause, "undecided")


def _name(row: Row) -> Text:
    """Return the slice's name without its axis, which a heading gives."""
    piece = row.slice
    if not piece.parts:
        return flat(f"↳ {row.mix}" if row.mix else piece.name, "bold")
    return flat(piece.name if piece.merged else piece.value)


def sealed_table(rows: Sequence[Row], drops: Later[Row, str], width: int) -> Tabulated[Row]:
    """Return all that may be shown before the freeze."""

    def cells(row: Row) -> Cells:
        rate = rate_cell(row.incumbent)
        return {
            "slice": _name(row),
            "n": row.shown_n,
            "incumbent": rate.text,
            "[95% CI]": rate.aside,
            "detection floor": text.ABSENT if row.floor is None else f"±{text.points(row.floor)}",
            "detectable drop": drops.get(row) or "…",
        }

    spare = "detectable drop", "detection floor", "[95% CI]"
    return Tabulated(rows, cells, width, left=["[95% CI]"], spare=spare)


def forest_table(result: Result, rows: Sequence[Row], width: int) -> Tabulated[Row]:
    """Return each row's scores, and its interval drawn against its limit."""
    judged = [against_limit(row, own_ruling(result, row)) for row in rows]
    limits = {limit for _, limit in judged} - {None}
    scale = Scale.of((change for change, _ in judged), *limits)
    if limits:  # they need cells of their own on either side of zero
        scale = Scale(min(scale.low, -scale.high / 5), max(scale.high, -scale.low / 5))
    digits = 5 if any(row.candidate and row.candidate.rate > 0.9994 for row in rows) else 4
    scores, legend = f"old → {'new':>{digits}}", "┊ limit" if limits else "_word"
    span = min(PLOT_CELLS, width // 3)

    def cells(row: Row) -> Cells:
        ruling = own_ruling(result, row)
        (mark, style), (change, limit) = _look(row, ruling), against_limit(row, ruling)
        old, new = (text.points(s.rate if s else None) for s in (row.incumbent, row.candidate))
        plot = flat(interval_plot(change, scale, span, limit).translate(_HEAVY), style)
        plot.highlight_words("│", "faint")
        plot.highlight_words("┊", "muted")
        return {
            "  slice": flat(f"{mark} ", style) + _name(row),
            "n": flat(row.shown_n, "muted"),
            scores: f"{old} → {new:>{digits}}",
            "change": text.signed_points(row.change if row.delta else None),
            "_plot": plot,
            legend: flat(_word(row, ruling), style),
        }

    spare = ("n", scores, "_plot") if width >= 50 else ("n", scores, legend, "_plot")
    table = Tabulated(rows, cells, width, left=[legend], spare=spare, least=16)
    if "_plot" in table.spans:  # it takes the room that is left
        span = table.spans["_plot"] = min(span + max(table.room, 0), WIDEST_PLOT)
        table.titles = [{**table.titles[0], "_plot": _axis(scale, span)}]
    return table


def _axis(scale: Scale, width: int) -> str:
    """Return the plot's heading: a 0 above the zero line, and the scale's ends if they fit."""
    before = scale.cell(0, width)
    after = width - before - 1
    low, high = text.signed_points(scale.low), text.signed_points(scale.high)
    left, right = low if before > len(low) else "", high if after > len(high) else ""
    return f"{left:<{before}}0{right:>{after}}"


def grid_table(
    result: Result, rows: Sequence[Row], cells: dict[object, Row], requirement: str, width: int
) -> Tabulated[Row]:
    """Return slices × requirements. `cells` has the rows by their slice, mix and requirement."""
    names = result.rubric.names

    def change(row: Row, column: int) -> Text:
        found = cells.get((row.slice, row.mix, names[column]))
        if found is None:
            return flat(text.ABSENT, "faint")
        ruling = own_ruling(result, found)
        mark, style = _look(found, ruling if ruling and ruling.failed else None)
        return flat(mark.strip("·") + text.signed_points(found.change), style)

    return grid(rows, _name, names, names.index(requirement), change, width)
