"""A result as JSON: unrounded numbers, and null where one does not apply."""

from collections.abc import Sequence
from dataclasses import asdict

from requal_tui.comparison.results import Estimate, OperationalRow, Rate, Row, Settling
from requal_tui.gate.verdicts import Ruling
from requal_tui.ledger.history import Event
from requal_tui.report.json import Json
from requal_tui.report.json.behaviour import behaviour_json
from requal_tui.report.json.reviewed import reviewed_json
from requal_tui.report.outline import outline
from requal_tui.report.wording.evidence import largest_drop, rules_out
from requal_tui.report.wording.privacy import shown_ids
from requal_tui.result import Record, Result
from requal_tui.runs.frame import Run
from requal_tui.triage.failures.main_cause import main_cause


def result_json(result: Result) -> Json:
    comparison, judgement, record = result.comparison, result.judgement, result.record
    baseline, turnover = comparison.baseline, comparison.turnover
    return {
        "verdict": result.verdict,
        "original_verdict": result.original_verdict,
        "recorded_verdict": result.recorded_verdict,
        "accepted": list(judgement.accepted) if judgement else [],
        "basis": result.basis,
        "qualification": (judgement.qualification or None) if judgement else None,
        "headline": outline(result).headline,
        "main_cause": asdict(cause) if (cause := main_cause(comparison)) else None,
        "name": result.settings.name,
        "candidate": comparison.name,
        "unpaired": not comparison.paired,
        "holdout_only": baseline.on_holdout,
        "overall": baseline.rubric.overall if baseline.rubric.scores else None,
        "by": list(result.settings.by or ()),
        "runs": {
            "incumbent": _run(comparison.old.run),
            "candidate": _run(comparison.new.run),
            "items": _run(baseline.listed) if baseline.listed else None,
        },
        "pairing": asdict(comparison.pairing),
        "frozen": record is not None if judgement else None,
        "new_items": turnover and {"n": len(turnover.new), "ids": shown_ids(result, turnover.new)},
        "new_items_score": _rate(turnover.score) if turnover else None,
        "retired_items": turnover
        and {"n": len(turnover.retired), "ids": shown_ids(result, turnover.retired)},
        "gaps": [
            {
                "kind": gap.kind,
                "slice": dict(gap.slice.parts),
                "n": gap.n,
                "ids": shown_ids(result, gap.ids),
            }
            for gap in comparison.gaps
        ],
        "rows": rows_json(result, comparison.rows),
        "weighted": rows_json(result, result.weighted),
        "operational": [_operational(row) for row in comparison.operational],
        **behaviour_json(result),
        "criteria": [ruling_json(ruling) for ruling in judgement.rulings] if judgement else [],
        "criteria_confidence": judgement.confidence if judgement else None,
        "criteria_mix": judgement.weighting if judgement else None,
        "fair": [
            {
                "slice": dict(fair.slice.parts),
                "existing": row_json(fair.existing),
                "retuned": row_json(fair.retuned),
                "gap": _estimate(fair.gap.delta),
            }
            for fair in result.prompts
        ],
        "reviewed": reviewed_json(result),
        "dry_run": result.dry_run,
        "record": _record(result, record) if record else None,
        "doubts": [
            {"kind": doubt.kind, "fate": doubt.fate, "text": str(doubt)}
            for doubt in comparison.doubts
        ],
        "notes": list(result.notes),
    }


def rows_json(result: Result, rows: Sequence[Row]) -> list[Json]:
    """With `rules_out` at the level of the result's round."""
    return [
        row_json(row) | {"rules_out": drop} | ({"mix": row.mix} if row.mix else {})
        for row, drop in zip(rows, rules_out(result, rows), strict=True)
    ]


def row_json(row: Row) -> Json:
    pairs = row.pairs
    return {
        "slice": dict(row.slice.parts),
        "requirement": row.requirement,
        "n": row.n,
        "units": row.units,
        "incumbent": _rate(row.incumbent),
        "candidate": _rate(row.candidate),
        "delta": _estimate(row.delta),
        "rules_out": largest_drop(row.delta.low) if row.delta else None,
        "pairs": pairs
        and {
            "both": pairs.both,
            "regressed": pairs.regressed,
            "fixed": pairs.fixed,
            "neither": pairs.neither,
        },
        "mcnemar_p": row.mcnemar_p,
        "adjusted_p": row.adjusted_p,
        "finding": row.finding,
        "suspect": row.suspect,
        "floor": row.floor,
        "contribution": row.contribution,
        "to_settle": _settling(row.settling),
    }


def ruling_json(ruling: Ruling) -> Json:
    criterion, evidence = ruling.criterion, ruling.evidence
    tested = criterion.is_statistical or evidence.p_fail < 1
    return {
        "name": criterion.name,
        "limit": criterion.stated_limit,
        **(_estimate(evidence.estimate) or dict.fromkeys(("value", "low", "high"))),
        "verdict": ruling.verdict,
        "n": None if criterion.is_built_in else evidence.n,
        "p_pass": evidence.p_pass if tested else None,
        "p_fail": evidence.p_fail if tested else None,
        "suspect": ruling.suspect,
        "alarm_only": criterion.alarm_only,
        "accepted": ruling.accepted,
        "reason": ruling.reason,
        "cap": evidence.cap.amount if evidence.cap else None,
        "cap_source": evidence.cap.source if evidence.cap else None,
        "break_even_cap": evidence.cap.break_even if evidence.cap else None,
        "to_settle": _settling(ruling.settling),
    }


def event_json(event: Event) -> Json:
    return {
        "kind": event.act,
        "time": event.time,
        "summary": event.summary,
        "signer": event.signer,
        "reason": event.reason,
        "changes": list(event.changes),
        "verdict_before": event.verdict_before,
        "digest": event.digest,
    }


def _record(result: Result, record: Record) -> Json:
    return {
        "freeze": event_json(record.freeze),
        "amendments": [event_json(event) for event in record.amendments],
        "acceptances": [event_json(event) for event in record.acceptances],
        "rescored": [asdict(flip) | {"ids": shown_ids(result, flip.ids)} for flip in record.flips],
        "look": record.look,
        "looks": record.looks,
        "round": record.round.number,
        "shared_by": len(record.round.shared_by),
        "level": record.round.level,
        "failures": [
            {"candidate": entry.candidate, "look": entry.look, "criteria": entry.failed}
            for entry in record.failures
        ],
        "candidates_tried": record.candidates_tried,
    }


def _operational(row: OperationalRow) -> Json:
    return {
        "slice": dict(row.slice.parts),
        "metric": row.metric,
        "unit": row.unit,
        "n": row.n,
        "incumbent": _estimate(row.incumbent),
        "candidate": _estimate(row.candidate),
        "delta": _estimate(row.delta),
        "per_day": _estimate(row.per_day),
        "per_month": _estimate(row.per_month),
    }


def _run(run: Run) -> Json:
    return {
        "source": run.source,
        "format": run.format,
        "model": run.model,
        "fields": dict(run.origins),
    }


def _rate(rate: Rate | None) -> Json | None:
    if rate is None:
        return None
    return {
        "passes": rate.passes,
        "n": rate.n,
        "rate": rate.rate,
        "low": rate.low,
        "high": rate.high,
    }


def _estimate(estimate: Estimate | None) -> Json | None:
    if estimate is None:
        return None
    return {"value": estimate.value, "low": estimate.low, "high": estimate.high}


def _settling(settling: Settling | None) -> Json | None:
    return None if settling is None else {"more_items": settling.more, "heading": settling.heading}
