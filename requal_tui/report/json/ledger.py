"""What was signed into the ledger, as JSON."""

from collections.abc import Sequence
from dataclasses import asdict

from requal_tui.report.json import Json
from requal_tui.report.json.result import event_json
from requal_tui.result import Result, Signed


def signed_json(signed: Signed) -> Json:
    rescored = [asdict(flip) for flip in signed.flips]
    return {"entry": event_json(signed.event), "rescored": rescored, **verdicts_json(signed.result)}


def all_accepted_json(accepted: Sequence[Signed]) -> Json:
    entries = [event_json(signed.event) for signed in accepted]
    return signed_json(accepted[-1]) | {"entries": entries}


def verdicts_json(result: Result | None) -> Json:
    return {
        "verdict": result and result.verdict,
        "original_verdict": result and result.original_verdict,
        "recorded_verdict": result and result.recorded_verdict,
    }
