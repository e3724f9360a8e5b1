"""What people's labels show, as JSON."""

from dataclasses import asdict
from typing import Any

from requal_tui.report.wording.privacy import ids_are_labels
from requal_tui.result import Result
from requal_tui.review.results import Corrected, ReviewedRow


def reviewed_json(result: Result) -> dict[str, Any] | None:
    if (reviewed := result.reviewed) is None:
        return None
    agreement = reviewed.agreement and asdict(reviewed.agreement)
    if agreement and not ids_are_labels(result):
        agreement["disagreements"] = []
    return {
        "mode": reviewed.mode,
        **_row(reviewed.whole),
        "confidence": 1 - reviewed.whole.alpha,
        "uncorrected": reviewed.uncorrected,
        "agreement": agreement,
        "by_slice": [{"slice": dict(row.slice.parts)} | _row(row) for row in reviewed.by_slice],
        "ties": reviewed.ties,
        "held_out": reviewed.held_out,
        "waiting": reviewed.waiting,
        "void": reviewed.void,
        "overlap": reviewed.overlap and asdict(reviewed.overlap),
    }


def _row(row: ReviewedRow) -> dict[str, Any]:
    def rate(found: Corrected | None) -> dict[str, Any] | None:
        if found is None:
            return None
        return {"n": row.n, "rate": found.value, "low": found.low, "high": found.high}

    return {
        "n": row.n,
        "labelled": row.labelled,
        "skipped": row.skipped,
        "delta": row.delta and asdict(row.delta),
        "incumbent": rate(row.incumbent),
        "candidate": rate(row.candidate),
    }
