"""Several candidates as JSON."""

from collections.abc import Sequence

from requal_tui.candidates.lineup import Lineup
from requal_tui.report.json import Json
from requal_tui.report.json.result import result_json
from requal_tui.report.wording import candidates as words


def lineup_json(lineup: Lineup, candidates: Sequence[Json] | None = None) -> Json:
    """`candidates` are the single results, where they are not those of `--format json`."""
    return {
        "verdict": lineup.verdict,
        "recommended": lineup.recommended.name if lineup.recommended else None,
        "headline": " ".join([words.recommendation(lineup), *words.caveats(lineup)]),
        "contenders": list(lineup.contenders),
        "absent": list(lineup.absent),
        "candidates": list(map(result_json, lineup.results) if candidates is None else candidates),
    }
