"""A gate's forecast as JSON."""

from dataclasses import asdict

from requal_tui.planning.forecast.results import Forecast, Outlook
from requal_tui.report.json import Json


def forecast_json(found: Forecast) -> Json:
    return {
        "chance": found.chance,
        "fail_chance": found.fail_chance,
        "n": found.n,
        "items_needed": found.needed,
        "looks": found.looks,
        "mix": found.mix,
        "criteria": [_outlook_json(row) for row in found.rows],
        "warnings": list(found.warnings),
        "lets_through": list(found.lets_through),
        "holdout": forecast_json(found.holdout) if found.holdout else None,
    }


def _outlook_json(row: Outlook) -> Json:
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
        "cap": row.cap.amount if row.cap else None,
    }
