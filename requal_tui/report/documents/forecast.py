"""A gate's forecast: in words, which the app shares, as a document and as JSON."""

from collections.abc import Mapping
from typing import Literal

from msgspec import Struct

from requal_tui import text
from requal_tui.comparison import Estimate
from requal_tui.planning.forecast.forecast import RARELY, Forecast, Outlook, in_percent
from requal_tui.planning.forecast.proposals import QUESTION
from requal_tui.report.document import Cell, Cells, Document, Paragraph, Part, Tone, table_of
from requal_tui.report.json import Float, MaybeFloat, MaybeInt, MaybeStr, Strings, filled

FORECAST = "The gate, for a new model that is exactly as good"
TRADE_OFF = (
    "A tighter limit lets less through, but takes more items to show. With any answer but keep, "
    "what is too small to pass is only watched for signs of a drop."
)


def outlook_cells(row: Outlook) -> Cells:
    """Return one line of the forecast's table, by column."""
    criterion, value, interval = row.criterion, text.ABSENT, ""
    if row.incumbent and criterion.is_test:
        value = criterion.measure.show(row.incumbent.value)
        interval = criterion.measure.show_interval(row.incumbent)
    chance = f"passes {'~' * row.rough}{_percent(row)}"
    if criterion.alarm_only:
        chance = "watched only"
    if criterion.is_test and not row.n:
        chance = "no data"
    needed = ""
    if row.must_pass and row.more != 0:
        needed = "never" if row.needed is None else f"{row.needed:,}"
    return {
        "criterion": str(criterion),
        "n": row.n,
        "incumbent [95% CI]": Cell(value, aside=interval),
        "detection floor": "" if row.floor is None else f"±{text.points(row.floor)}",
        "equal model": Cell(chance, Tone.OPEN if row.chance < RARELY else Tone.PLAIN),
        "n for 80%": needed,
    }


def _percent(row: Outlook) -> str:
    """Return its chance. Only a count is ever sure to be met, or missed."""
    return in_percent(min(row.chance, 0.999)) if row.criterion.is_test else f"{row.chance:.0%}"


def outlook_detail(row: Outlook) -> str:
    """Return the chance, what would raise it, and what it assumes."""
    if row.obstacle:
        return f"It cannot pass: {row.obstacle}."
    criterion, chance = row.criterion, f"{_percent(row)} of the time"
    if not criterion.is_test:
        short = f", {row.more:,} too few" if row.more else ""
        return f"It has {text.counted(row.n, 'item')}{short}."
    if not criterion.in_gate:
        return f"For monitoring, not the verdict. An equal model clears it {chance}."
    if row.demands_better:
        why = "would only tie"
        if row.incumbent and not criterion.compares:
            why = f"has {criterion.measure.show(row.incumbent.value)}"
        return f"It demands a better model than the one in use, which {why}."
    said = f"An equal model passes {chance}"
    if criterion.alarm_only:
        said = f"It is watched only, for signs of a drop; an equal model shows none {chance}"
    elif row.more is None:
        said += ", and no number of items makes that 80%"
    elif row.more:
        said += f"; 80% takes {row.needed:,} items"
    said += f". On one request, {row.cap.assumption}." if row.cap else "."
    how = "Measured" if row.measured else "Assumed"
    if row.discordance is not None:
        said += f" {how}: the models disagree on {text.percent(row.discordance)}."
    elif row.phi is not None:
        said += f" {how}: the models' values correlate by {row.phi:.2g}."
    return f"{said} A rough guide, as for {row.effective_n:,} plain items." if row.rough else said


def cap_sentence(found: Forecast) -> str | None:
    """Return the cap that the first cost limit assumes; None with no such limit."""
    for row in found.rows:
        if row.cap:
            return (
                f"“{row.criterion}” allows for rare dear requests up to a cap; "
                f"{row.cap.assumption}. A lower cap takes fewer items."
            )
    return None


def _discordance_sentence(found: Forecast) -> str:
    """Return whether the rate at which the models disagree was measured or assumed."""
    if not found.paired:
        return "The runs are unpaired, so they are taken as independent samples."
    if any(row.measured for row in found.rows if row.discordance is not None):
        return "How often the models disagree is measured, wherever a slice has enough pairs."
    return "How often the models disagree is assumed, not measured."


def forecast_tables(found: Forecast) -> list[Part]:
    """Return an equal model's chance on each criterion, and what that assumes."""
    return [
        table_of(
            map(outlook_cells, found.rows), left=["equal model"], optional=["detection floor"]
        ),
        found.summary,
        found.holdout_summary,
        _discordance_sentence(found),
        cap_sentence(found),
        *(Paragraph(warning, Tone.OPEN, "Warning: ") for warning in found.warnings),
    ]


def trade_off_document(answers: Mapping[str, float]) -> Document:
    """Return the drops that might be tolerated, each with the chance of a pass."""
    passes = "an equal model passes"
    rows = ({"tolerate": drop, passes: _as_bar(chance)} for drop, chance in answers.items())
    return Document(QUESTION, [TRADE_OFF, table_of(rows, [passes])])


def _as_bar(chance: float, width: int = 20) -> str:
    """Return a bar and a percentage, which is never 100."""
    bar = "━" * round(chance * width)
    return f"{bar:·<{width}} {in_percent(min(chance, 0.999)):>4}"


class OutlookJson(Struct, rename={"needed": "items_needed"}):
    """One criterion, and the chance that a model equal to the incumbent passes it."""

    name: str
    limit: Float
    alarm_only: bool
    n: int
    effective_n: int
    incumbent: Estimate | None
    floor: MaybeFloat
    chance: Float
    needed: MaybeInt
    discordance: MaybeFloat
    phi: MaybeFloat
    measured: bool
    rough: bool
    obstacle: MaybeStr
    cap: MaybeFloat


class ForecastJson(Struct, rename={"needed": "items_needed"}):
    """The chances that a model equal to the incumbent passes the gate, and fails it."""

    chance: Float
    fail_chance: Float
    n: int
    needed: MaybeInt
    looks: int | Literal["any"]
    mix: MaybeStr
    criteria: list[OutlookJson]
    warnings: Strings
    lets_through: Strings
    holdout: "ForecastJson | None"


def forecast_json(found: Forecast) -> ForecastJson:
    """Return the chances of the gate and of each criterion."""
    return filled(
        ForecastJson,
        found,
        criteria=[
            filled(OutlookJson, row, row.criterion, cap=row.cap and row.cap.amount)
            for row in found.rows
        ],
        holdout=found.holdout and forecast_json(found.holdout),
    )
