"""What the two providers' batch files have in common."""

from collections.abc import Collection
from dataclasses import replace

from requal_tui.doubts import Doubt, resolved
from requal_tui.runs.sources.common.node import Node
from requal_tui.runs.sources.common.rows import Row
from requal_tui.text import listed


def start_row(line: Node, own_keys: Collection[str]) -> Row:
    """A row with the line's id, and any labels or grades that were added to the line later."""
    added = {key: value for key, value in line.data.items() if key not in own_keys}
    return Row(line.need("custom_id"), fields=added)


def error_text(error: object) -> str:
    if isinstance(error, dict):
        parts = [error.get("code") or error.get("type"), error.get("message")]
        return ": ".join(str(part) for part in parts if part)
    return str(error or "")


def name_models(rows: list[Row]) -> tuple[list[Row], list[Doubt]]:
    """Give each failed request a model, so that it is kept when one model is picked."""
    answered = {(row.id, row.model) for row in rows if row.model}
    models = sorted({model for _, model in answered})
    unnamed = [row for row in rows if not row.model]
    if len(models) < 2:
        for row in unnamed:
            row.model = next(iter(models), None)
        return rows, []
    charged = [
        replace(row, model=model)
        for row in unnamed
        for model in models
        if (row.id, model) not in answered
    ]
    cause = f"a failed request names no model, so it counts against {listed(models)}"
    doubts = [resolved("unnamed_model", cause)] if unnamed else []
    return [row for row in rows if row.model] + charged, doubts
