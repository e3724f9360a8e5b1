"""A gate's forecast on standard output."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from requal_tui.cli.printing import say

if TYPE_CHECKING:
    from requal_tui.plan.forecast_results import Forecast, Outlook
    from requal_tui.report.tables import Table
    from requal_tui.study import Study


def print_forecast(study: "Study", output_format: str) -> None:
    """The forecast of a study's gate, from its incumbent alone."""
    from requal_tui.plan.forecast import forecast
    from requal_tui.report.as_json import dumps

    found = forecast(study.baseline(), study.gate())
    if output_format == "json":
        print(dumps({"forecast": forecast_json(found)}))
    else:
        say_forecast(found)


def say_forecast(found: "Forecast") -> None:
    from requal_tui.report.tables import Page, Tone, print_table

    page = Page.of_stdout()
    print_table(_table(found))
    say("")
    sentences = filter(None, (found.summary, found.holdout_summary, found.assumption))
    lines = [line for sentence in sentences for line in page.prose(sentence)]
    for warning in found.warnings:
        lines += page.prose(warning, Tone.OPEN, lead="Warning: ")
    print("\n".join(lines))


def _table(found: "Forecast") -> "Table":
    from requal_tui.plan.forecast_results import RARELY
    from requal_tui.report.tables import Cell, Column, Line, Table, Tone, number

    columns = [
        Column("criterion"),
        number("limit"),
        number("n"),
        number("incumbent [95% CI]"),
        number("floor", optional=True),
        Column("equal model"),
        number("n for 80%"),
    ]
    lines = [
        Line(
            [
                f"{row.criterion.subject} {row.criterion.demand}",
                row.criterion.shown_limit,
                f"{row.n:,}",
                Cell(row.shown_value, aside=row.shown_interval),
                row.shown_floor,
                Cell(row.shown_chance, Tone.OPEN if row.chance < RARELY else Tone.PLAIN),
                row.shown_needed,
            ]
        )
        for row in found.rows
    ]
    return Table(columns, lines)


def forecast_json(found: "Forecast") -> dict[str, Any]:
    return {
        "chance": found.chance,
        "fail_chance": found.fail_chance,
        "n": found.n,
        "items_needed": found.needed,
        "looks": found.looks,
        "mix": found.mix,
        "criteria": [_outlook_json(row) for row in found.rows],
        "warnings": list(found.warnings),
        "holdout": forecast_json(found.holdout) if found.holdout else None,
    }


def _outlook_json(row: "Outlook") -> dict[str, Any]:
    return {
        "name": row.criterion.name,
        "limit": row.criterion.limit,
        "alarm_only": row.criterion.alarm_only,
        "n": row.n,
        "effective_n": row.effective_n,
        "incumbent": asdict(row.incumbent) if row.incumbent else None,
        "floor": row.floor,
        "chance": row.chance,
        "items_needed": row.needed,
        "discordance": row.discordance,
        "phi": row.phi,
        "measured": row.measured,
        "rough": row.rough,
        "obstacle": row.obstacle,
    }
