"""What `monitor` finds, as JSON."""

from dataclasses import asdict

from requal_tui.monitoring.rollback import Monitoring
from requal_tui.report.json import Json
from requal_tui.report.json.result import row_json, ruling_json


def live_json(found: Monitoring, notes: list[str]) -> Json:
    live, qualified = found.live, found.qualified
    return {
        "verdict": found.judgement.verdict,
        "qualification": found.judgement.qualification or None,
        "unpaired": True,
        "qualified": {
            "candidate": qualified.comparison.name,
            "model": qualified.comparison.new.run.model,
            "verdict": qualified.verdict,
            "original_verdict": qualified.original_verdict,
        },
        "live": {
            "model": live.model,
            "fields": dict(live.origins),
            **{key: live.tallies[key] for key in ("requests", "errors", "retries", "matched")},
            "unscored": [{"slice": dict(s.parts), "n": n} for s, n in found.unscored.items()],
            "unplaced": dict(found.live.unplaced),
            "unknown_slices": dict(live.strangers.most_common()),
        },
        "mix_shift": asdict(shift) if (shift := live.shift) else None,
        "rows": [row_json(row) for row in found.judgement.comparison.rows],
        "criteria": [ruling_json(ruling) for ruling in found.judgement.rulings],
        "notes": notes,
    }
