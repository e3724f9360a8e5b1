"""Reports that list the ids which passed or failed, as SWE-bench's do."""

import re
from collections.abc import Mapping
from typing import Any

from requal_tui.runs.frame import Listing
from requal_tui.runs.shape import Record
from requal_tui.runs.spellings import IDENTITY_ROLES, bare, roles_in

PASSING = ("resolved", "passed", "passing", "passes", "solved", "correct", "successes")
FAILING = ("unresolved", "failed", "failing", "failures", "unsolved", "incorrect", "wrong")
NO_ANSWER = ("emptypatch", "nogeneration")
ERRORS = ("error", "errors", "errored", "nologs")
WHOLE = ("submitted", "generated", "all")
NOT_RUN = ("incomplete", "skipped")
TOTALS = ("total", "totalcount", "totalinstances", "totalitems", "totaltests", "ntotal", "numtotal")


def kind_of(key: str) -> str:
    return re.sub(r"(ids|instances|tasks|items|cases|tests)$", "", bare(key))


def stated_total(header: Mapping[str, Any]) -> int | None:
    totals = (str(value) for key, value in header.items() if bare(key) in TOTALS)
    return next((int(total) for total in totals if re.fullmatch("[0-9]{1,12}", total)), None)


def listed_ids(document: Any) -> tuple[list[Record], Listing | None] | None:
    """A record for each id, and what is known of the ids that are not there, if any may not be.

    None if the document is not such a report.
    """
    if not isinstance(document, dict) or roles_in(document) & IDENTITY_ROLES:
        return None
    lists = {kind_of(key): ids for key, ids in document.items() if isinstance(ids, list)}
    if not all(type(each) in (str, int) for ids in lists.values() for each in ids):
        return None

    def under(*kinds: str) -> dict[str, None]:
        return {str(each): None for kind in kinds for each in lists.get(kind, ())}

    has_passes, has_failures = (not lists.keys().isdisjoint(kinds) for kinds in (PASSING, FAILING))
    verdicts = [lists[kind] for kind in (*PASSING, *FAILING) if kind in lists]
    if not verdicts or any(len(set(ids)) < len(ids) for ids in verdicts):
        return None
    passed, errors, failed = under(*PASSING), under(*ERRORS), under(*FAILING, *NO_ANSWER, *ERRORS)
    ids = passed | failed | under(*WHOLE)
    records = [
        {"id": each, "passed": each not in failed and (each in passed or not has_passes)}
        | ({"error": "error"} if each in errors else {})
        for each in ids
    ]
    if (has_passes and has_failures) or under(*WHOLE):
        return records, None
    total = stated_total(document)
    if total is not None:
        total -= len(under(*NOT_RUN))
    return records, Listing(others_pass=not has_passes, total=total)
