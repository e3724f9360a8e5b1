"""A draw from the logs as JSON."""

from dataclasses import asdict

from requal_tui.planning.sampling.sampler import Sample
from requal_tui.report.json import Json


def sample_json(drawn: Sample) -> Json:
    traffic = drawn.traffic
    return {
        "seed": drawn.seed,
        "items": drawn.items,
        "rows": len(drawn.rows),
        "requests": traffic.requests,
        "window": traffic.window,
        "outside_window": traffic.outside,
        "undated": traffic.undated,
        "excluded": drawn.excluded,
        "slices": [asdict(stratum) for stratum in drawn.strata],
    }
