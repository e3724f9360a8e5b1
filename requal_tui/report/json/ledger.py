"""The ledger's entries, and what was just signed into it, as JSON."""

from collections.abc import Sequence

from msgspec import Struct

from requal_tui.gate.verdicts import Verdict
from requal_tui.ledger.history import Act, Event
from requal_tui.report.json import Json, MaybeStr, Strings, document
from requal_tui.result import Result, Signed


class EventJson(Struct, rename={"act": "kind"}):
    """An entry of the ledger."""

    act: Act
    time: str
    summary: str
    signer: MaybeStr
    reason: MaybeStr
    changes: Strings
    verdict_before: Verdict | None
    digest: str


class Verdicts(Struct):
    verdict: Verdict | None
    original_verdict: Verdict | None
    recorded_verdict: Verdict | None


def event_json(event: Event) -> Json:
    return document(EventJson, event)


def verdicts_json(result: Result | None) -> Json:
    return document(Verdicts, result)


def signed_json(signed: Signed) -> Json:
    entry = event_json(signed.event)
    return {"entry": entry, "rescored": signed.flips, **verdicts_json(signed.result)}


def all_accepted_json(accepted: Sequence[Signed]) -> Json:
    entries = [event_json(signed.event) for signed in accepted]
    return signed_json(accepted[-1]) | {"entries": entries}
