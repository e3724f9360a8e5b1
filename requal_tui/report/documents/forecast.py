"""A gate's forecast, and the trade-off that a draft is fitted on."""

from collections.abc import Sequence

from requal_tui.planning.forecast.proposals import QUESTION, Answer
from requal_tui.planning.forecast.results import Forecast
from requal_tui.report.document import Block, Document, Paragraph, paragraphs
from requal_tui.report.tables import Tone, table_of
from requal_tui.report.wording import forecast as words

FORECAST = "The gate, for a new model that is exactly as good"


def forecast_blocks(found: Forecast) -> list[Block]:
    assumed = words.discordance_sentence(found), words.cap_sentence(found)
    return [
        *table_of(
            map(words.outlook_cells, found.rows), left=["equal model"], optional=["detection floor"]
        ),
        *paragraphs(found.summary, found.holdout_summary, *assumed),
        *(Paragraph(warning, Tone.OPEN, "Warning: ") for warning in found.warnings),
    ]


def trade_off_document(answers: Sequence[Answer]) -> Document:
    passes = "an equal model passes"
    rows = ({"tolerate": each.label, passes: words.chance_bar(each.chance)} for each in answers)
    return Document(QUESTION, None, [Paragraph(words.TRADE_OFF), *table_of(rows, [passes])], [])
