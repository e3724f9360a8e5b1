"""A gate's forecast, for the terminal."""

from collections.abc import Iterator, Sequence

from requal_tui.planning.forecast.proposals import QUESTION, Answer
from requal_tui.planning.forecast.results import RARELY, Forecast
from requal_tui.report.render.terminal import Page, table_lines
from requal_tui.report.tables import Cell, Column, Line, Table, Tone, number
from requal_tui.report.wording.forecast import (
    TRADE_OFF,
    cap_sentence,
    chance_bar,
    discordance_sentence,
    outlook_cells,
)


def forecast_lines(found: Forecast, page: Page) -> Iterator[str]:
    yield from table_lines(_table(found), page)
    yield ""
    yield from page.paragraphs(
        found.summary, found.holdout_summary, discordance_sentence(found), cap_sentence(found)
    )
    for warning in found.warnings:
        yield from page.prose(warning, Tone.OPEN, lead="Warning: ")


def exposure_lines(found: Forecast, page: Page) -> Iterator[str]:
    if found.lets_through:
        yield ""
        yield from page.prose("What this gate lets through", Tone.STRONG)
        yield from page.paragraphs(*found.lets_through)


def trade_off_lines(answers: Sequence[Answer], page: Page) -> Iterator[str]:
    yield from page.prose(QUESTION, Tone.STRONG)
    yield from page.prose(TRADE_OFF)
    columns = [Column("tolerate"), Column("an equal model passes")]
    lines = [Line([answer.label, chance_bar(answer.chance)]) for answer in answers]
    yield from table_lines(Table(columns, lines), page)


def _table(found: Forecast) -> Table:
    columns = [
        Column("criterion"),
        number("n"),
        number("incumbent [95% CI]"),
        number("detection floor", optional=True),
        Column("equal model"),
        number("n for 80%"),
    ]
    lines = [
        Line(
            [
                str(row.criterion),
                f"{row.n:,}",
                Cell(shown.value, aside=shown.interval),
                shown.floor,
                Cell(shown.chance, Tone.OPEN if row.chance < RARELY else Tone.PLAIN),
                shown.needed,
            ]
        )
        for row, shown in zip(found.rows, map(outlook_cells, found.rows), strict=True)
    ]
    return Table(columns, lines)
