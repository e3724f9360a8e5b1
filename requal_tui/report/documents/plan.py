"""A plan, for the terminal."""

from collections.abc import Iterator, Mapping, Sequence

from requal_tui import text
from requal_tui.planning.planned import Planned
from requal_tui.planning.sampling.coverage import AxisCoverage, Coverage, Standing
from requal_tui.planning.sizing import wording
from requal_tui.planning.sizing.answers import what_ifs
from requal_tui.planning.sizing.canary import Canary
from requal_tui.planning.sizing.labelling import LabellingPlan
from requal_tui.planning.sizing.needs import Need, drop_found
from requal_tui.planning.sizing.questions import Ask
from requal_tui.report.documents.forecast import forecast_lines
from requal_tui.report.render.terminal import Page, table_lines
from requal_tui.report.tables import Cell, Column, Line, Table, Tone, number


def plan_lines(planned: Planned, page: Page) -> Iterator[str]:
    yield from _answer_lines(planned, page)
    if planned.canary:
        yield ""
        yield from canary_lines(planned.canary, page)
    if planned.needs:
        yield from _heading("Each slice" + _rough(planned.needs), page)
        yield from table_lines(_needs_table(planned), page)
    if planned.forecast:
        yield from _heading("The gate, for a model that is exactly as good", page)
        yield from forecast_lines(planned.forecast, page)
    if planned.labelling:
        aim = "to settle the verdict" if planned.judged else "for an 80% chance on each criterion"
        yield from _heading(f"Labelling plan, {aim}", page)
        yield from _labelling_lines(planned.labelling, page)
    if planned.coverage:
        yield from _coverage_lines(planned.coverage, page)


def canary_lines(canary: Canary, page: Page) -> Iterator[str]:
    yield from page.prose(f"With {canary}:", Tone.STRONG)
    if seen := canary.resolution(canary.slice_share):
        share = text.percent(canary.slice_share)
        yield from page.prose(
            f"In a slice with {share} of the traffic, the smallest drop that shows is"
        )
        yield from _figure_lines(wording.canary_figures(seen, canary.power))
    else:
        yield from page.prose("The table below has the smallest drop that shows in each slice.")


def read_as_lines(read_as: Mapping[str, str], page: Page) -> Iterator[str]:
    if read_as:
        read = ", ".join(f"{flag} as {meaning}" for flag, meaning in read_as.items())
        yield from page.prose(f"Read {read}.", Tone.QUIET)


def _heading(title: str, page: Page) -> list[str]:
    return ["", *page.prose(title, Tone.STRONG)]


def _figure_lines(figures: Sequence[wording.Figure]) -> Iterator[str]:
    labels = max(len(figure.label) for figure in figures)
    values = max(len(figure.value) for figure in figures)
    for figure in figures:
        yield f"  {figure.label:<{labels}}  {figure.value:<{values}}  {figure.spending}".rstrip()


def _answer_lines(planned: Planned, page: Page) -> Iterator[str]:
    found = planned.answer
    question = found.question
    yield from page.paragraphs(wording.heading(question), tone=Tone.STRONG)
    yield from _figure_lines(wording.figures(found, planned.cost))
    yield from page.paragraphs(wording.chance_line(found))
    if cases := list(what_ifs(question)):
        yield ""
        yield from page.paragraphs(wording.basis_line(question), wording.repeats_line(question))
        what = wording.what_if_label(question)
        columns = [Column("disagreement"), *(number(text.percent(c.discordance)) for c in cases)]
        cells = (
            Cell(wording.what_if(case, question), Tone.STRONG if case.chosen else Tone.PLAIN)
            for case in cases
        )
        yield from table_lines(Table(columns, [Line([what, *cells])]), page)
    yield from page.paragraphs(*found.notes, *planned.notes, tone=Tone.OPEN)
    yield from read_as_lines(planned.read_as, page)


def _rough(needs: Sequence[Need]) -> str:
    if all(need.start.row.plain for need in needs):
        return ""
    return " (a rough guide, as the items are clustered, repeated or not pass-or-fail)"


def _needs_table(planned: Planned) -> Table:
    question = planned.answer.question
    columns = [Column("slice"), number("incumbent [95% CI]"), number("has")]
    if question.ask is not Ask.REACH:
        columns += [number("needs"), number("more")]
    columns += [number("disagreement", optional=True), number("set finds")]
    if planned.canary:
        columns += [number("traffic", optional=True), number("canary finds")]
    lines = []
    for need in planned.needs:
        start, asked = need.start, need.question
        rate = start.row.incumbent
        assert rate is not None
        cells: list[Cell | str] = [
            start.row.slice.name,
            f"{text.percent(rate.rate)} {text.interval(rate.low, rate.high)}",
            f"{need.has:,}",
        ]
        if question.ask is not Ask.REACH:
            more = Cell(f"{need.more:,}", Tone.OPEN) if need.more else text.ABSENT
            cells += [wording.size(need.needs), more]
        cells += [
            Cell(text.percent(asked.discordance), aside=asked.basis),
            wording.change(drop_found(question, start)),
        ]
        if planned.canary:
            seen = planned.resolution(start.traffic_share)
            found = wording.change(seen.at_power) if seen else text.ABSENT
            cells += [text.percent(start.traffic_share), found]
        lines.append(Line(cells))
    return Table(columns, lines)


def _labelling_lines(plan: LabellingPlan, page: Page) -> Iterator[str]:
    columns = [Column("slice"), *map(number, ("has", "add", "calls", "cost"))]
    lines = [
        Line(
            [
                a.slice.name,
                *(f"{count:,}" for count in (a.n, a.more, a.calls)),
                text.money(a.cost),
                str(a.criterion or ""),
            ]
        )
        for a in plan.additions
        if a.more
    ]
    if lines:
        yield from table_lines(Table([*columns, Column("for", optional=True)], lines), page)
    yield from page.paragraphs(*plan.sentences)


def _coverage_lines(coverage: Coverage, page: Page) -> Iterator[str]:
    window = f", {coverage.window}" if coverage.window else ""
    yield from _heading(f"Coverage of {text.counted(coverage.requests, 'request')}{window}", page)
    for axis in coverage.axes:
        yield from table_lines(_coverage_table(axis), page)
        yield ""
    yield from page.paragraphs(*coverage.sentences)


def _coverage_table(axis: AxisCoverage) -> Table:
    titles = ("items", "of the set", "requests", "of traffic")
    lines = [
        Line(
            [
                s.name,
                f"{s.items:,}",
                text.percent(s.item_share),
                f"{s.requests:,}",
                text.percent(s.traffic_share),
                "" if s.standing is Standing.COVERED else Cell(s.standing, Tone.OPEN),
            ]
        )
        for s in axis.shares
    ]
    return Table([Column(axis.axis), *map(number, titles), Column("")], lines)
