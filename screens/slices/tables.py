"""The Slices screen's tables of scores: the incumbent's alone, the forest plot, and the grid."""

from collections.abc import Sequence

from rich.text import Text

from requal_tui import text
from requal_tui.comparison import Finding, Row
from requal_tui.gate import Ruling
from requal_tui.report.plot import Scale, interval_plot
from requal_tui.report.tables import is_drop, rate_cell
from requal_tui.result import Result
from requal_tui.triage.concerns import RulingOf, against_limit

from ..jobs import Later
from ..theme import flat
from ..widgets.table import Cells, Tabulated, grid
from .limits import ruling_look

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


def _look(row: Row, ruling: Ruling | None = None) -> tuple[str, str]:
    """The mark and style, by the limit on this very score or, with none, by its finding."""
    if ruling and not (ruling.waived and is_drop(row)):
        return ruling_look(ruling)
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
    """Without its axis, which a heading gives."""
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


def forest_table(rows: Sequence[Row], ruling_of: RulingOf, width: int) -> Tabulated[Row]:
    """Return each row's scores, and its interval drawn against its limit."""
    judged = [against_limit(row, ruling_of(row)) for row in rows]
    limits = {limit for _, limit in judged} - {None}
    scale = Scale.of((change for change, _ in judged), *limits)
    if limits:  # they need cells of their own on either side of zero
        scale = Scale(min(scale.low, -scale.high / 5), max(scale.high, -scale.low / 5))
    digits = 5 if any(row.candidate and row.candidate.rate > 0.9994 for row in rows) else 4
    scores, legend = f"old → {'new':>{digits}}", "┊ limit" if limits else "_word"
    span = min(PLOT_CELLS, width // 3)

    def cells(row: Row) -> Cells:
        ruling = ruling_of(row)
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
    """A 0 above the zero line, and the scale's ends where they fit beside it."""
    before = scale.cell(0, width)
    after = width - before - 1
    low, high = text.signed_points(scale.low), text.signed_points(scale.high)
    left, right = low if before > len(low) else "", high if after > len(high) else ""
    return f"{left:<{before}}0{right:>{after}}"


def grid_table(
    result: Result,
    rows: Sequence[Row],
    cells: dict[object, Row],
    requirement: str,
    ruling_of: RulingOf,
    width: int,
) -> Tabulated[Row]:
    """Return slices × requirements. `cells` has the rows by their slice, mix and requirement."""
    names = result.comparison.baseline.rubric.names

    def change(row: Row, column: int) -> Text:
        found = cells.get((row.slice, row.mix, names[column]))
        if found is None:
            return flat(text.ABSENT, "faint")
        ruling = ruling_of(found)
        mark, style = _look(found, ruling if ruling and ruling.failed else None)
        return flat(mark.strip("·") + text.signed_points(found.change), style)

    return grid(rows, _name, names, names.index(requirement), change, width)
