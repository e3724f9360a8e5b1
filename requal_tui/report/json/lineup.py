"""Several candidates as JSON."""

from collections.abc import Callable
from typing import Generic, TypeVar

from msgspec import Struct

from requal_tui.candidates.lineup import Lineup
from requal_tui.gate.verdicts import Verdict
from requal_tui.report.json import Json, MaybeStr, Strings, document
from requal_tui.report.json.result import result_json
from requal_tui.report.outline import Outline, outline
from requal_tui.result import Result

T = TypeVar("T")


class LineupJson(Struct, Generic[T]):
    """Several candidates. `verdict` is the best of theirs, and the `absent` have no results yet."""

    verdict: Verdict | None
    recommended: MaybeStr
    headline: str
    contenders: Strings
    absent: Strings
    candidates: list[T]
    answers: dict[str, Strings]


def lineup_json(lineup: Lineup, each: Callable[[Result, Outline], Json] = result_json) -> Json:
    """`each` gives the entry of one candidate."""
    said = outline(lineup)
    return document(
        LineupJson,
        lineup,
        said,
        recommended=lineup.recommended and lineup.recommended.name,
        candidates=[each(c.result, said.candidates[c.name]) for c in lineup.candidates],
    )
