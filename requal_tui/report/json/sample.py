"""A draw from the logs as JSON."""

from msgspec import Struct

from requal_tui.planning.sampling.sampler import Sample, Stratum
from requal_tui.report.json import Json, MaybeStr, document


class SampleJson(Struct, rename={"outside": "outside_window", "strata": "slices"}):
    """What `sample` drew, and the requests that it left out."""

    seed: int
    items: int
    rows: int
    requests: int
    window: MaybeStr
    outside: int
    undated: int
    excluded: int
    strata: list[Stratum]


def sample_json(drawn: Sample) -> Json:
    return document(SampleJson, drawn, drawn.traffic, rows=len(drawn.rows))
