"""The columns of the Slices screen's tables of scores."""

import math
from collections.abc import Callable, Mapping, Sequence

from rich.style import Style
from textual.dom import DOMNode

from requal_tui import text
from requal_tui.comparison.results import Estimate, Finding, Rate, Row, Slice
from requal_tui.gate.verdicts import Ruling, Verdict, gravity
from requal_tui.report.sections.score_tables import change_title, is_drop, rate_cell
from requal_tui.report.wording.sentences import finding_word, ruling_cause
from requal_tui.result import PromptRow, Result

from ..theme import Tone, tone, verdict_style
from ..widgets.columns import Column, Columns, Plot

WITH_CAUSES = 112
"""From this width, an inconclusive ruling says why."""
OLD_BESIDE_NAMES = 65
"""With less room than this beside the names, the old score gives way to the plot."""
IN_WORDS = 52
"""On a narrower line, a verdict is shown by its sign alone."""
_FINDINGS: dict[str, tuple[str, Tone]] = {
    Finding.REGRESSION: ("▼", "bad"),
    Finding.IMPROVEMENT: ("▲", "good"),
    "signs of a drop": ("▽", "open"),
}


def finding_mark(row: Row) -> str:
    return _FINDINGS.get(finding_word(row), ("·",))[0]


def finding_style(node: DOMNode, row: Row) -> Style:
    return tone(node, _FINDINGS.get(finding_word(row), ("", "muted"))[1])


def name_column() -> Column[Row]:
    return Column(
        "slice",
        lambda row: f"↳ {row.mix}" if row.mix else row.slice.name,
        lambda row: Style(bold=(not row.slice.parts and not row.mix) or None),
        right=False,
    )


def sealed_columns(
    node: DOMNode, rows: Sequence[Row], drop_of: Callable[[Row], str]
) -> Columns[Row]:
    """All that may be shown before the freeze. `drop_of` is asked only for rows that are drawn."""
    quiet = tone(node, "muted")
    columns = [
        name_column(),
        *_axis_column(rows, quiet),
        Column[Row]("n", lambda row: row.shown_n),
        Column[Row]("share", lambda row: text.percent(row.share), lambda row: quiet, needs=90),
        Column[Row]("incumbent", lambda row: rate_cell(row.incumbent).text),
        Column[Row]("[95% CI]", lambda row: rate_cell(row.incumbent).aside, right=False),
        Column[Row]("detection floor", _floor, needs=48),
        Column("detectable drop", drop_of, needs=74, fixed=True),
    ]
    return Columns(rows, columns)


def barring_rulings(result: Result, rows: Sequence[Row]) -> dict[Row, Ruling]:
    """The rows whose own ruling bars a pass."""
    ruled = ((row, result.ruling_on_row(row)) for row in rows)
    return {row: r for row, r in ruled if r and (r.holds_open or r.verdict is Verdict.FAIL)}


def barring_first(result: Result, rows: Sequence[Row]) -> list[Row]:
    barring = barring_rulings(result, rows)
    return sorted(rows, key=lambda row: gravity(barring[row]) if row in barring else math.inf)


def result_columns(node: DOMNode, result: Result, rows: Sequence[Row]) -> Columns[Row]:
    quiet = tone(node, "muted")

    def standing(row: Row) -> str:
        ruling = result.ruling_on_row(row)
        if result.judgement is None:
            return f"{finding_mark(row)} {finding_word(row)}"
        if ruling is None:
            return f"{finding_mark(row) if is_drop(row) else '·'} no limit"
        within_limit = row.finding is Finding.REGRESSION and ruling.verdict is not Verdict.FAIL
        return f"{ruling.standing} {finding_mark(row)}" if within_limit else ruling.standing

    def with_cause(row: Row) -> str:
        ruling = result.ruling_on_row(row)
        cause = ruling_cause(ruling, result) if ruling else ""
        if not (ruling and cause):
            return standing(row)
        return standing(row).replace(ruling.standing, f"{ruling.standing}: {cause}")

    def bar_style(row: Row) -> Style:
        ruling = result.ruling_on_row(row)
        if ruling is None or (ruling.waived and is_drop(row)):
            return finding_style(node, row)
        return verdict_style(node, ruling.verdict, waived=ruling.waived)

    def standing_style(row: Row) -> Style:
        ruling = result.ruling_on_row(row)
        if result.judgement and not ruling and not is_drop(row):
            return quiet
        passed = ruling and ruling.verdict is Verdict.PASS
        return tone(node, "open") if passed and row.fell else bar_style(row)

    def change(row: Row) -> Estimate | None:
        return result.as_judged(row).delta

    def muted(
        title: str, read: Callable[[Row], str], needs: int, right: bool = True
    ) -> Column[Row]:
        return Column(title, read, lambda row: quiet, right, needs)

    def side(title: str, rate: Callable[[Row], Rate | None], needs: int) -> list[Column[Row]]:
        return [
            Column(title, lambda row: rate_cell(rate(row)).text, needs=needs),
            muted("", lambda row: rate_cell(rate(row)).aside, 170, right=False),
        ]

    moves = [
        muted("regressed", lambda row: f"{row.pairs.regressed:,}" if row.pairs else "", 130),
        muted("fixed", lambda row: f"{row.pairs.fixed:,}" if row.pairs else "", 130),
    ]
    longest = max((len(name_column().text(row)) for row in rows), default=0)
    title = "gate" if result.judgement else "finding"
    columns = [
        name_column(),
        *_axis_column(rows, quiet),
        Column[Row]("n", lambda row: row.shown_n, needs=70),
        muted("detection floor", _floor, 150),
        *side("old", lambda row: row.incumbent, OLD_BESIDE_NAMES + min(longest, 16)),
        *side("new", lambda row: result.as_judged(row).candidate, 62),
        *(moves if result.comparison.paired else []),
        _change_column(change_title(result), rows, change),
        Column(title, standing, standing_style, right=False, needs=IN_WORDS, below=WITH_CAUSES),
        Column(title, with_cause, standing_style, right=False, needs=WITH_CAUSES),
        Column[Row]("", lambda row: standing(row)[0], standing_style, below=IN_WORDS),
    ]
    return Columns(rows, columns, Plot(change, bar_style, tone(node, "faint")))


def prompt_columns(
    node: DOMNode, rows: Sequence[Row], prompts: Mapping[Slice, PromptRow]
) -> Columns[Row]:
    """Each prompt's change against the incumbent, and the gap between the two."""

    def change(title: str, pick: Callable[[PromptRow], Row], needs: int) -> Column[Row]:
        return _change_column(
            change_title(None, title),
            rows,
            lambda row: pick(prompts[row.slice]).delta,
            lambda row: finding_style(node, pick(prompts[row.slice])),
            needs,
        )

    columns = [
        name_column(),
        Column[Row]("n", lambda row: row.shown_n),
        Column[Row]("old", lambda row: rate_cell(row.incumbent).text, needs=90),
        change("existing", lambda both: both.existing, 56),
        change("re-tuned", lambda both: both.retuned, 0),
        change("gap", lambda both: both.gap, 76),
    ]
    return Columns(rows, columns)


def _change_column(
    title: str,
    rows: Sequence[Row],
    delta: Callable[[Row], Estimate | None],
    style: Callable[[Row], Style] | None = None,
    needs: int = 0,
) -> Column[Row]:
    """With the three numbers lined up from row to row."""

    def parts(row: Row) -> list[str]:
        found = delta(row)
        return [*map(text.signed_points, (found.value, found.low, found.high))] if found else []

    known = [found for found in map(parts, rows) if found]
    low, high = (max((len(found[i]) for found in known), default=0) for i in (1, 2))

    def shown(row: Row) -> str:
        found = parts(row)
        return f"{found[0]} [{found[1]:>{low}},{found[2]:>{high}}]" if found else text.ABSENT

    return Column(title, shown, style, needs=needs)


def _axis_column(rows: Sequence[Row], style: Style) -> list[Column[Row]]:
    several = len({row.slice.axis for row in rows if row.slice.parts}) > 1
    axis = Column[Row](
        "axis", lambda r: text.one_line(r.slice.axis, 14), lambda r: style, False, 120
    )
    return [axis] if several else []


def _floor(row: Row) -> str:
    return text.ABSENT if row.floor is None else f"±{text.points(row.floor)}"
